"""The server of the line protocol, for a tokenizer in this process."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from functools import lru_cache
from typing import IO, Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.declarations.settings import get_comparable_settings, get_file_entries
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.library_class import get_library_tokenizer, has_user_code
from tokconform.adapter_runtime.memory import pause_garbage_collection
from tokconform.adapter_runtime.options import select_supported_options
from tokconform.adapter_runtime.outputs import convert_to_plain_data
from tokconform.adapter_runtime.pipeline import Pipeline
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.protocol import wire
from tokconform.adapter_runtime.protocol.wire import Message, ProtocolError, read_field

_UNSERIALIZABLE_OPTIONS = {"return_tensors", "return_overflowing_tokens", "entity_spans", "entity_spans_pair"}
"""JSON has no tensors and no tuples, and a response has one row per text."""
_WORD_FIELDS = {"words": [str], "pair_words": [str], "batch_words": [[str]], "batch_pair_words": [[str]]}
"""The keys of an `encode` request that have split words, and their shapes."""
_OPTION_ATTRIBUTES = ("options", "decode_options", "chat_options")
_HELLO_ATTRIBUTES = (
    *("versions", "library", "compiled", "plain_options", "plain_decode_options"),
    *("padding_side", "truncation_side", "pad_type_id", "has_vocabulary", "vocabulary_error"),
)


def serve_requests(adapter: Adapter, stdin: IO[bytes], stdout: IO[bytes]) -> None:
    """Respond to every line of `stdin`. An invalid request gets an error response."""
    while line := wire.read_line(stdin):
        if not line.isspace():
            with pause_garbage_collection():
                stdout.write(_handle_request(adapter, line))
            stdout.flush()


def _handle_request(adapter: Adapter, line: bytes) -> bytes:
    seq = None
    with ExceptionCapture() as capture:
        request = wire.parse_message(line)
        seq = read_field(request, "seq", int, None)
        if (op := read_field(request, "op", str)) not in _OP_HANDLERS:
            raise Unsupported(f"the program does not support the op {op!r}")
        if library_class := read_field(request, "library_class", dict, None):
            adapter = _get_library_tokenizer(adapter, read_field(library_class, "keeps_model", bool))
        return wire.encode_line({"seq": seq, **_OP_HANDLERS[op](adapter, request)})
    if isinstance(capture.error, Unsupported | NotImplementedError):
        return wire.encode_line({"seq": seq, "unsupported": str(capture.error)})
    types = [cls.__name__ for cls in type(capture.error).__mro__ if cls not in Exception.__mro__[1:]]
    return wire.encode_line({"seq": seq, "error": str(capture.error), "types": types})


@lru_cache(maxsize=2)
def _get_library_tokenizer(adapter: Adapter, keeps_model: bool) -> Adapter:
    if library_tokenizer := get_library_tokenizer(adapter, keeps_model):
        return library_tokenizer
    raise Unsupported("the tokenizer is built on no library's tokenizer")


def _handle_hello(adapter: Adapter, request: Message) -> Message:
    if read_field(request, "protocol", int) != wire.VERSION:
        raise ProtocolError(f"this program uses protocol {wire.VERSION}")
    is_omitted = {
        # A library's pipeline determines the normalizer, which saves a request per text.
        "normalize": type(adapter).normalize is Adapter.normalize or (adapter.library and adapter.pipeline),
        "stage": not (adapter.pipeline and hasattr(adapter.pipeline.backend, "encode_batch_fast")),
    }
    return {
        "protocol": wire.VERSION,
        "ops": [op for op in _OP_HANDLERS if not is_omitted.get(op)],
        "inputs": ["pairs", "words", *(name for name in _WORD_FIELDS if name in adapter.optional_input_fields)],
        "chat_variables": True,
        "has_user_code": has_user_code(adapter),
        **{name: sorted(set(getattr(adapter, name)) - _UNSERIALIZABLE_OPTIONS) for name in _OPTION_ATTRIBUTES},
        **{name: convert_to_plain_data(getattr(adapter, name)) for name in _HELLO_ATTRIBUTES},
    }


def _handle_encode(adapter: Adapter, request: Message) -> Message:
    options, outputs = read_field(request, "options", dict, {}), read_field(request, "outputs", [str], [])
    pairs = read_field(request, "pairs", [str], None)
    words = {name: read_field(request, name, shape, None) for name, shape in _WORD_FIELDS.items()}
    if any(value is not None for value in words.values()):
        input = Input(**words, options=options)
    elif len(texts := read_field(request, "texts", [str])) == 1 and request.get("single"):
        input = Input(texts[0], pairs[0] if pairs else None, options=options)
    else:
        input = Input(batch=texts, pairs=pairs, options=options)
    if not request.get("plain"):
        result = convert_to_plain_data(adapter.run(input, *outputs))
    elif outputs or pairs is not None or input.is_split_into_words:
        result = convert_to_plain_data(adapter.run_plain(input, *outputs))
    elif input.batch is None:
        result = {"ids": convert_to_plain_data(adapter.ids_of(texts[0], **options))}
    elif request.get("packed"):
        return wire.pack_ids(adapter.encode_plain_batch(texts, **options))
    else:
        result = {"ids": adapter.encode_plain_batch(texts, **options)}
    return {name: [value] if input.row_count is None else value for name, value in result.items()}


def _handle_decode(adapter: Adapter, request: Message) -> Message:
    rows, options = read_field(request, "ids", [[int]]), read_field(request, "options", dict, {})
    if request.get("single"):
        return {"texts": [adapter.run_decode(ids, **options) for ids in rows]}
    return {"texts": adapter.decode_batch(rows, **select_supported_options(options, adapter.decode_options))}


def _handle_chat(adapter: Adapter, request: Message) -> Message:
    input = Input(messages=read_field(request, "messages", [dict]), options=read_field(request, "options", dict, {}))
    return dict(convert_to_plain_data(adapter.chat(input, read_field(request, "outputs", [str], []))))


def _handle_vocabulary(adapter: Adapter, request: Message) -> Message:
    return {"vocabulary": dict(adapter.vocabulary), "size": call_if_supported(adapter.size)}


def _handle_describe(adapter: Adapter, request: Message) -> Message:
    return {
        "special_ids": convert_to_plain_data(adapter.special_ids),
        "special_tokens": convert_to_plain_data(adapter.special_tokens),
        "added_tokens": [{"id": id, **asdict(token)} for id, token in adapter.added_tokens.items()],
        "byte_level": adapter.byte_level,
        "settings": get_comparable_settings(adapter),
    }


def _require_pipeline(adapter: Adapter) -> Pipeline:
    if adapter.pipeline is None:
        raise Unsupported("the tokenizer's pipeline cannot be read")
    return adapter.pipeline


def _handle_stage(adapter: Adapter, request: Message) -> Message:
    pipeline = _require_pipeline(adapter)
    stages: dict[str, Callable[[str], Any]] = {
        "normalizer": lambda text: pipeline.backend.normalizer.normalize_str(text),
        "pre_tokenizer": pipeline.pre_tokenize_text,
        "model": lambda word: [token.id for token in pipeline.backend.model.tokenize(word)],
    }
    return {"result": stages[read_field(request, "stage", str)](read_field(request, "text", str))}


_OP_HANDLERS: dict[str, Callable[[Adapter, Message], Message]] = {
    "hello": _handle_hello,
    "encode": _handle_encode,
    "decode": _handle_decode,
    "chat": _handle_chat,
    "vocabulary": _handle_vocabulary,
    "describe": _handle_describe,
    "normalize": lambda adapter, request: {"text": adapter.normalize(read_field(request, "text", str))},
    "pipeline": lambda adapter, request: {"document": _require_pipeline(adapter).document},
    "stage": _handle_stage,
    "file": lambda adapter, request: {"entries": get_file_entries(adapter, read_field(request, "name", str))},
}
