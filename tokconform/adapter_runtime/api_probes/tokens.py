"""The probes of decoding, of the methods that take tokens or ids, and of the attributes."""

from __future__ import annotations

from functools import partial
from typing import Any

from tokconform.adapter_runtime.api_probes.encoding import ENCODING_OPTIONS, choose_call_options
from tokconform.adapter_runtime.api_probes.prober import OMITTED, Prober

ROLES = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")
_FLAG = (OMITTED, True, False)
_DECODING_OPTIONS = {
    "skip_special_tokens": _FLAG,
    "clean_up_tokenization_spaces": _FLAG,
    "spaces_between_special_tokens": (OMITTED, OMITTED, *_FLAG),
}
_CLEANUP_TEXT = "a . b ? c ! d , e ' f do n't I 'm it 's we 've you 're"
_ATTRIBUTES = (
    *(f"{role}_token{suffix}" for role in (*ROLES, "image") for suffix in ("", "_id")),
    *("vocab_size", "is_fast", "special_tokens_map", "added_tokens_encoder", "added_tokens_decoder"),
    *("model_max_length", "max_len_single_sentence", "max_len_sentences_pair", "model_input_names"),
    *("padding_side", "truncation_side", "pad_token_type_id", "split_special_tokens", "clean_up_tokenization_spaces"),
    *("add_bos_token", "add_eos_token", "add_prefix_space", "do_lower_case", "src_lang", "tgt_lang", "no_such_name"),
)
_LIST_ATTRIBUTES = ("all_special_tokens", "all_special_ids", "extra_special_tokens", "extra_special_tokens_ids")
"""Some classes build these from a set, so their order is not recorded."""


def _encode_text(prober: Prober) -> list[int]:
    text = prober.choose_text() if prober.choose_index(5) else _CLEANUP_TEXT
    return prober.call("encode", text) or []


def probe_decoding(prober: Prober, count: int = 250) -> None:
    import numpy

    for _ in range(count):
        choose_row = partial(_encode_text, prober) if prober.choose_index(2) else prober.choose_ids
        rows = prober.choose_list(choose_row, (1, 1, 2, 3))
        width = min(map(len, rows))
        matrix = [row[:width] for row in rows]
        ids: Any = prober.choose_item([*[rows[0]] * 4, rows, rows, tuple(rows[0]), matrix, prober.choose_id(), []])
        if ids is not rows and prober.choose_index(4) == 0:
            ids = numpy.array(ids)
        method = prober.choose_item(["decode", "decode", "batch_decode"])
        prober.call(method, ids, **prober.choose_options(_DECODING_OPTIONS))
    for ids in ({"input_ids": [prober.choose_id()]}, [prober.size], [prober.size + 9], [-1], None, [[]]):
        prober.call("decode", ids)
    prober.call("clean_up_tokenization", _CLEANUP_TEXT)


def probe_tokens(prober: Prober, count: int = 120) -> None:
    for _ in range(count):
        table = {
            "split_special_tokens": (OMITTED, *_FLAG),
            "add_special_tokens": (OMITTED, *_FLAG),
            "pair": (OMITTED, OMITTED, OMITTED, prober.choose_word()),
        }
        tokens = prober.call("tokenize", prober.choose_text(), **prober.choose_options(table))
        options = prober.choose_options({"skip_special_tokens": _FLAG})
        other_tokens = prober.call("convert_ids_to_tokens", prober.choose_ids(), **options)
        for token_list in (tokens, other_tokens):
            prober.call("convert_tokens_to_string", token_list)
            prober.call("convert_tokens_to_ids", token_list)
        prober.call("convert_tokens_to_ids", prober.choose_word())
        prober.call("convert_ids_to_tokens", prober.choose_id(), **options)
    for id in (*range(6), *range(prober.size - 3, prober.size + 2), -1):
        prober.call("convert_tokens_to_ids", prober.call("convert_ids_to_tokens", id))


def probe_sequences(prober: Prober, count: int = 150) -> None:
    """Call the methods that add special tokens to lists of ids, or truncate them."""
    for _ in range(count):
        rows = prober.choose_list(prober.choose_ids, (1, 2))
        prober.call("build_inputs_with_special_tokens", *map(list, rows))
        prober.call("create_token_type_ids_from_sequences", *map(list, rows))
        prober.call("get_special_tokens_mask", *rows, **prober.choose_options({"already_has_special_tokens": _FLAG}))
        options = choose_call_options(prober, {**ENCODING_OPTIONS, "prepend_batch_axis": (OMITTED, *_FLAG)})
        prober.call("prepare_for_model", *map(list, rows), **options)
        table = {
            "num_tokens_to_remove": (OMITTED, 0, 1, 1, 2, 3, 4, 5, 7),
            "truncation_strategy": (OMITTED, "longest_first", "only_first", "only_second", "do_not_truncate"),
            "stride": (OMITTED, 1, 2),
        }
        prober.call("truncate_sequences", *rows, **prober.choose_options(table))


def probe_attributes(prober: Prober) -> None:
    for name in _ATTRIBUTES:
        prober.evaluate(partial(_read_attribute, prober.tokenizer, name))
    for name in _LIST_ATTRIBUTES:
        prober.evaluate(partial(_read_sorted_attribute, prober.tokenizer, name))
    prober.call("get_added_vocab")
    prober.evaluate(partial(bool, prober.tokenizer))
    prober.call("num_special_tokens_to_add")
    prober.call("num_special_tokens_to_add", pair=True)


def _read_attribute(tokenizer: Any, name: str) -> Any:
    value = getattr(tokenizer, name)
    if name != "special_tokens_map":
        return value
    # In transformers 4 it has one of `_LIST_ATTRIBUTES`.
    return {key: sorted(map(str, item)) if isinstance(item, list) else item for key, item in value.items()}


def _read_sorted_attribute(tokenizer: Any, name: str) -> list[str]:
    return sorted(map(str, getattr(tokenizer, name)))
