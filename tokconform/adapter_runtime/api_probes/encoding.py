"""The probes of `__call__`, `encode` and `pad`, and of the alignment methods of an encoding."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from tokconform.adapter_runtime.api_probes.prober import OMITTED, Prober
from tokconform.adapter_runtime.errors import Unsupported

_FLAG = (OMITTED, OMITTED, True, False)
_RARE_FLAG = (OMITTED, OMITTED, OMITTED, True)
PADDING_OPTIONS = {
    "padding": (OMITTED, OMITTED, OMITTED, False, True, True, "longest", "max_length", "max_length", "do_not_pad"),
    "max_length": (OMITTED, OMITTED, OMITTED, OMITTED, 0, 1, 2, 3, 4, 5, 6, 7, 8, 8, 9, 12, 12, 16, 24, 48),
    "pad_to_multiple_of": (OMITTED, OMITTED, OMITTED, OMITTED, 2, 3, 4, 8),
    "padding_side": (OMITTED, OMITTED, "left", "right"),
    "return_attention_mask": _FLAG,
    "return_tensors": (OMITTED, OMITTED, OMITTED, OMITTED, "np"),
    "verbose": (OMITTED, OMITTED, OMITTED, False),
}
ENCODING_OPTIONS = {
    **PADDING_OPTIONS,
    "add_special_tokens": (OMITTED, OMITTED, True, False),
    "truncation": (*(OMITTED,) * 3, False, True, True, "longest_first", "only_first", "only_second", "do_not_truncate"),
    "stride": (OMITTED, OMITTED, OMITTED, 0, 1, 2, 3),
    "split_special_tokens": (OMITTED, OMITTED, *_FLAG),
    "return_token_type_ids": _FLAG,
    "return_overflowing_tokens": (OMITTED, OMITTED, True),
    "return_special_tokens_mask": _FLAG,
    "return_offsets_mapping": _RARE_FLAG,
    "return_length": _RARE_FLAG,
}
_TRUNCATION_OPTIONS = {
    "truncation": (True, True, "only_first", "only_second"),
    "max_length": tuple(range(3, 22)),
}
_ORDINARY_OPTIONS = {
    "add_special_tokens": (True, True, False),
    "padding": (False, True, "max_length"),
    "padding_side": ("left", "right"),
    "max_length": (16, 24, 32),
    "pad_to_multiple_of": (OMITTED, OMITTED, 8),
}
_INVALID_TEXTS: tuple[Any, ...] = (None, 1, [], [[]], [[[]]], [1], [[1]], [[[1]]], [["a", "b", "c"]], [[["a"], ["b"]]])
_MAX_PADDED_LENGTH = 512
_ALIGNMENT_METHODS = ("token_to_chars", "token_to_word", "token_to_sequence")
_SEQUENCE_ALIGNMENT_METHODS = ("char_to_token", "char_to_word", "word_to_tokens", "word_to_chars")


def choose_call_options(prober: Prober, table: dict[str, Any]) -> dict[str, Any]:
    """Choose from `table`, but never pad to a large `model_max_length`, and seldom without a padding token."""
    options = prober.choose_options(table)
    if prober.choose_index(4) and not prober.can_pad:
        options["padding"] = False
    if options.get("padding") == "max_length" and _MAX_PADDED_LENGTH < prober.tokenizer.model_max_length < 10**20:
        options.setdefault("max_length", 32)
    return options


def _choose_arguments(prober: Prober, choose_text: Callable[[], Any]) -> list[Any]:
    """Choose `text` and `text_pair`: one text, a pair, a batch, two batches, or a batch of pairs."""
    shape = prober.choose_item(["text", "text", "pair", "pair", "batch", "batch", "batches", "batches", "rows"])
    if shape in ("text", "pair"):
        return [choose_text()] if shape == "text" else [choose_text(), choose_text()]
    batch = prober.choose_list(choose_text, (1, 2, 2, 3))
    if shape == "batch":
        return [prober.choose_item([list, list, list, tuple])(batch)]
    pairs = [choose_text() for _ in batch]
    if shape == "batches":
        return [batch, pairs]
    return [list(map(prober.choose_item([list, tuple]), zip(batch, pairs, strict=True)))]


def _choose_words(prober: Prober) -> list[str]:
    return prober.choose_list(prober.choose_word, (0, 1, 1, 2, 2, 2, 3, 3, 5, 7))


def _choose_encoding_options(prober: Prober) -> dict[str, Any]:
    options = choose_call_options(prober, ENCODING_OPTIONS)
    if prober.choose_index(3):  # independent choices seldom truncate, and often conflict
        return options
    options.pop("pad_to_multiple_of", None)
    return options | prober.choose_options(_TRUNCATION_OPTIONS)


def probe_texts(prober: Prober, count: int = 700) -> None:
    for _ in range(count):
        method = prober.choose_item(["__call__", "__call__", "__call__", "encode"])
        prober.call(method, *_choose_arguments(prober, prober.choose_text), **_choose_encoding_options(prober))


def probe_split_words(prober: Prober) -> None:
    for _ in range(250):
        arguments = _choose_arguments(prober, partial(_choose_words, prober))
        options = _choose_encoding_options(prober) if prober.choose_index(2) else {}
        prober.call(prober.choose_item(["__call__"] * 5 + ["encode"]), *arguments, is_split_into_words=True, **options)


def probe_targets(prober: Prober, count: int = 150) -> None:
    for _ in range(count):
        options = _choose_encoding_options(prober) if prober.choose_index(3) else {}
        options |= prober.choose_options({"max_target_length": (OMITTED, OMITTED, 4, 9)})
        options |= zip(("text_target", "text_pair_target"), _choose_arguments(prober, prober.choose_text), strict=False)
        prober.call("__call__", *_choose_arguments(prober, prober.choose_text)[: prober.choose_index(3)], **options)
        prober.call("encode", "a")  # shows whether the call restored the input mode


def probe_unusual_arguments(prober: Prober) -> None:
    """Encode ids, tokens, mismatched pairs and invalid values."""
    word = prober.words[0]
    values = [*_INVALID_TEXTS, "", word, [word], [word, word], (word, word), [[word]], [[word], []], [[], [word]]]
    for text in values:
        for is_split in (False, True):
            prober.call_on_copies("encode", text, is_split_into_words=is_split)
            for pair in (None, 1, [], "", word, [word], [word, word], [[word]]):
                prober.call_on_copies("__call__", text, pair, is_split_into_words=is_split)
    for name in ("padding", "truncation", "padding_side", "return_tensors"):
        prober.call("__call__", [word, ""], **{"padding": True, name: "invalid"})
    prober.call("__call__", word, tokenizer_kwargs={"add_special_tokens": False, "return_length": True})
    for _ in range(20):
        prober.call("encode", prober.choose_ids(), **_choose_encoding_options(prober))


def _choose_ordinary_call(prober: Prober) -> tuple[list[Any], dict[str, Any]]:
    """Choose a valid call on a batch, with options whose meaning is the same in every release."""
    choose_text = partial(prober.choose_text, (2, 3, 5, 12))
    batch = prober.choose_list(choose_text, (1, 2, 3))
    options = prober.choose_options(_ORDINARY_OPTIONS)
    if not prober.can_pad:
        options["padding"] = False
    return [batch, [choose_text() for _ in batch] if prober.choose_index(2) else None], options


def _encode_outputs(prober: Prober, arguments: list[Any], options: dict[str, Any], *names: str) -> list[Any]:
    encoded = prober.tokenizer(*arguments, return_attention_mask=True, return_special_tokens_mask=True, **options)
    return [encoded.get(name) for name in ("input_ids", "attention_mask", "special_tokens_mask", *names)]


def probe_ordinary_batches(prober: Prober) -> None:
    for _ in range(60):
        arguments, options = _choose_ordinary_call(prober)
        prober.evaluate(partial(_encode_outputs, prober, arguments, {**options, "truncation": True}))


def probe_overflow_windows(prober: Prober) -> None:
    if not prober.read_attribute("is_fast"):
        raise Unsupported("a Python tokenizer returns no overflow windows")
    for _ in range(40):
        (batch, pairs), options = _choose_ordinary_call(prober)
        options |= {"truncation": "only_second" if pairs else True, "stride": prober.choose_index(4)}
        arguments = [["a"] * len(batch), pairs] if pairs else [batch]
        options["return_overflowing_tokens"] = True
        prober.evaluate(partial(_encode_outputs, prober, arguments, options, "overflow_to_sample_mapping"))


def probe_padding(prober: Prober, count: int = 250) -> None:
    import numpy

    for _ in range(count):
        names = [name for name in ("attention_mask", "token_type_ids", "special_tokens_mask") if prober.choose_index(2)]
        convert_row: Any = prober.choose_item([list, list, list, list, partial(numpy.array, dtype="int64")])
        rows = [
            {"input_ids": convert_row(ids), **{name: convert_row([1] * len(ids)) for name in names}}
            for ids in prober.choose_list(prober.choose_ids, (1, 1, 2, 2, 3))
        ]
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        features = prober.choose_item([rows, rows, columns, columns, rows[0]])
        prober.call("pad", features, **choose_call_options(prober, PADDING_OPTIONS))
    square_masks = [{"input_ids": [1, 2], "attention_mask": numpy.ones((2, 2), "int64")}] * 2
    mismatched_columns = {"input_ids": [[1], [2]], "attention_mask": [[1]]}
    for features in ([], {}, {"input_ids": []}, {"input_ids": None}, {"input_ids": ["a"]}, mismatched_columns):
        for returns_mask in (None, True):
            prober.call_on_copies("pad", features, return_attention_mask=returns_mask)
    for features in (square_masks, square_masks[:1], {"input_ids": [[], [1]]}, {"input_ids": [[], []]}):
        prober.call("pad", features)


def probe_alignment(prober: Prober) -> None:
    """Call every method of the result of `__call__`, with indices inside and outside of its range."""
    for _ in range(40):
        is_split = prober.choose_index(4) == 0
        arguments = _choose_arguments(prober, partial(_choose_words, prober) if is_split else prober.choose_text)
        options = _choose_encoding_options(prober) if prober.choose_index(2) else {}
        if (encoded := prober.call("__call__", *arguments, is_split_into_words=is_split, **options)) is None:
            continue
        for name in ("n_sequences", "is_fast", "encodings", "input_ids", "no_such_output"):
            prober.evaluate(partial(getattr, encoded, name))
        for key in (0, 1, slice(1), "input_ids"):
            prober.evaluate(partial(encoded.__getitem__, key))
        call_method = partial(_call_method, prober, encoded)
        for name in ("tokens", "word_ids", "sequence_ids"):
            call_method(name)
            call_method(name, 1)
        for name in (*_ALIGNMENT_METHODS, *_SEQUENCE_ALIGNMENT_METHODS) * 5:
            indices = [prober.choose_item([0, 0, 1, 1, -1]), prober.choose_item([-1, 0, 0, 1, 1, 2, 3, 5, 8])]
            table = {"sequence_index": (OMITTED, 1)} if name in _SEQUENCE_ALIGNMENT_METHODS else {}
            call_method(name, *indices[prober.choose_index(2) :], **prober.choose_options(table))
        call_method("convert_to_tensors", "np", **prober.choose_options({"prepend_batch_axis": _FLAG}))


def _call_method(prober: Prober, instance: Any, name: str, *args: Any, **kwargs: Any) -> None:
    prober.evaluate(lambda: getattr(instance, name)(*args, **kwargs))
