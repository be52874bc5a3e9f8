"""The further entry points of a transformers tokenizer, which must agree with `encode` or `decode`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.interface.extensions import EntryPoint
from tokconform.adapter_runtime.libraries.tokenizers import list_stream_entry_points
from tokconform.adapter_runtime.outputs import convert_to_plain_data
from tokconform.adapter_runtime.sequences import split_into_batches

_MAX_STREAMED_IDS = 130
"""`TextStreamer` decodes the whole line again for each id."""


def list_entry_points(adapter: Adapter) -> list[EntryPoint]:
    tokenizer = adapter.wrapped
    create_decoder = partial(EntryPoint, operation="decode", parameters=adapter.decode_options)
    entry_points = [
        create_decoder("decode-array", function=partial(_decode_array, tokenizer)),
        create_decoder("batch_decode-array", function=partial(_decode_matrix, tokenizer), is_batched=True),
        *_list_tokenize_entry_points(adapter),
    ]
    # An override of `decode` often takes only a list or an array. If it takes another type, the text must be right.
    if _is_accepted(lambda: tokenizer.decode((0,))):
        entry_points.append(create_decoder("decode-tuple", function=partial(_decode_tuple, tokenizer)))
    if _is_accepted(lambda: isinstance(tokenizer.decode([[0]]), list) or None):
        entry_points.append(create_decoder("decode-rows", function=tokenizer.decode, is_batched=True))
    if _is_accepted(lambda: tokenizer.decode(0)):
        entry_points.append(create_decoder("decode-int", function=partial(_decode_integer, tokenizer)))
        for name, step_size in (("TextStreamer", 1), ("TextStreamer-several-ids", 3)):
            function = partial(_stream_text, tokenizer, step_size)
            entry_points.append(EntryPoint(name, "stream", function, parameters=adapter.decode_options))
    if adapter.compiled:
        entry_points += list_stream_entry_points(adapter, tokenizer.backend_tokenizer)
    return entry_points


def _is_accepted(call: Callable[[], object]) -> bool:
    with ExceptionCapture():
        return call() is not None
    return False


def has_own_encodings(tokenizer: Any) -> bool:
    """Return whether the `encodings` of a result describe its ids, which a subclass may replace by design."""
    with ExceptionCapture():  # the class may take no plain text
        encoded = tokenizer("a")
        rows = [encoding.ids for encoding in getattr(encoded, "encodings", None) or ()]
        return rows == [convert_to_plain_data(encoded["input_ids"])]
    return False


def _list_tokenize_entry_points(adapter: Adapter) -> list[EntryPoint]:
    tokenizer = adapter.wrapped
    parameters = [name for name in ("split_special_tokens",) if name in adapter.options]
    entry_points = []
    if adapter.input_format.first_argument == "text" and has_own_encodings(tokenizer):
        parameters += ["add_special_tokens", "pair"]
        function = partial(_get_batch_tokens, tokenizer)
        entry_points.append(EntryPoint("tokens", "tokenize", function, True, ("add_special_tokens",)))
    implied_options = {"add_special_tokens": False}
    return [*entry_points, EntryPoint("tokenize", "tokenize", tokenizer.tokenize, False, parameters, implied_options)]


def _get_batch_tokens(tokenizer: Any, texts: Sequence[str], **options: Any) -> list[list[str]]:
    encoded = tokenizer(list(texts), padding=False, truncation=False, **options)
    if not getattr(encoded, "encodings", None):
        raise Unsupported("the result of a batch call has no encodings")
    return list(map(encoded.tokens, range(len(texts))))


def _create_array(values: Sequence[Any]) -> Any:
    import numpy

    return numpy.array(values, dtype=numpy.int64)


def _decode_array(tokenizer: Any, ids: Sequence[int], **options: Any) -> Any:
    return tokenizer.decode(_create_array(ids), **options)


def _decode_matrix(tokenizer: Any, rows: Sequence[Sequence[int]], **options: Any) -> Any:
    if len(set(map(len, rows))) != 1 or not rows[0]:
        raise Unsupported("the rows of an array have the same, positive length")
    return tokenizer.batch_decode(_create_array(rows), **options)


def _decode_tuple(tokenizer: Any, ids: Sequence[int], **options: Any) -> Any:
    return tokenizer.decode(tuple(ids), **options)


def _decode_integer(tokenizer: Any, ids: Sequence[int], **options: Any) -> Any:
    if len(ids) != 1:
        raise Unsupported("an integer is one id")
    return tokenizer.decode(ids[0], **options)


def _stream_text(tokenizer: Any, step_size: int, ids: Sequence[int], **options: Any) -> list[str]:
    """Pass a prompt and then `ids` to a streamer, as `generate` does."""
    from transformers.generation.streamers import TextIteratorStreamer

    if len(ids) > _MAX_STREAMED_IDS:
        raise Unsupported("the ids are too many for TextStreamer")
    streamer = TextIteratorStreamer(tokenizer, skip_prompt=True, timeout=1, **options)
    streamer.put(_create_array([ids[:2]]))
    for step_ids in split_into_batches(ids, step_size):
        streamer.put(_create_array(step_ids))
    streamer.end()
    return list(streamer)
