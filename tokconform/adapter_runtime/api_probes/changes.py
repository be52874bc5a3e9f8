"""The probes of a copy of the tokenizer after tokens are added to it, or settings are assigned."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from tokconform.adapter_runtime.api_probes import chats, encoding, tokens
from tokconform.adapter_runtime.api_probes.behavior import (
    MAX_SMALL_VOCABULARY_SIZE,
    copy_tokenizer,
    create_token,
    probe_behavior,
    probe_saved_copy,
)
from tokconform.adapter_runtime.api_probes.loading import list_language_settings
from tokconform.adapter_runtime.api_probes.prober import OMITTED, TOKEN_FLAGS, Prober

_OVERLAPPING_TOKENS = ("qz", "qzx", "zxj", "x", "qzxjq", "xjz", "jjqz", "jq")
_TOKEN_CONTEXTS = (
    *("{0}", "{0}{0}", "a{0}", "{0}a", " {0} ", "AB {0}CD", "AB{0} CD", "ab  {0}  cd", "a\n{0} {0}\tb", "{0}\nA"),
    *("A {0}", "{0} A", "A{0}B{0}C", "A {0} B {0}C"),
)
_SETTINGS: tuple[dict[str, Any], ...] = (
    {"padding_side": "left", "truncation_side": "left", "pad_token_id": 1},
    {"model_max_length": 12, "clean_up_tokenization_spaces": True, "padding_side": "right", "add_bos_token": True},
    {"split_special_tokens": True, "truncation_side": "right", "add_eos_token": True, "eos_token_id": 2},
    {"clean_up_tokenization_spaces": False, "model_input_names": ["input_ids", "token_type_ids"], "pad_token_id": 0},
    {"add_bos_token": False, "split_special_tokens": False, "extra_special_tokens": ["a"], "mask_token": "<qz>"},
    {"extra_special_tokens_ids": [3, 4], "model_max_length": 10**30, "padding_side": "invalid", "verbose": True},
    {"eos_token": None, "bos_token": None, "pad_token": None, "add_eos_token": True, "add_bos_token": True},
    {"extra_special_tokens": None, "unk_token": None, "cls_token": 1, "sep_token_id": None, "padding_side": "left"},
    {"max_len_single_sentence": 1, "max_len_sentences_pair": 1, "extra_special_tokens": "a", "cls_token": None},
)
_SPECIAL_TOKENS_PATTERNS = ("cls_sep", "eos", "bos", "bos_eos", "cls_double_sep", "prefix_suffix", "none")


def _probe_small_saved_copy(prober: Prober, new_tokens: Sequence[str] = ()) -> None:
    tokenizer = prober.tokenizer
    if prober.size <= MAX_SMALL_VOCABULARY_SIZE:
        probe_saved_copy(prober, new_tokens)
        prober.set_tokenizer(tokenizer, new_tokens)


def _assign_settings(prober: Prober, settings: Mapping[str, Any]) -> None:
    for name, value in settings.items():
        prober.evaluate(partial(setattr, prober.tokenizer, name, copy.copy(value)))


def _probe_contexts(prober: Prober, contents: Sequence[str]) -> None:
    probe_behavior(prober, prober.tokenizer, contents)
    for content in contents:
        for text in (*(context.format(content) for context in _TOKEN_CONTEXTS), content.lower(), content.upper()):
            prober.call("tokenize", text)


def _probe_addition(prober: Prober, method: str, value: Any, contents: Sequence[str], **options: Any) -> None:
    prober.call(method, value, **options)
    _probe_contexts(prober, contents)


def probe_added_tokens(prober: Prober) -> None:
    prober.set_tokenizer(copy_tokenizer(prober.tokenizer))
    add_tokens = partial(_probe_addition, prober, "add_tokens")
    known_tokens = prober.call("convert_ids_to_tokens", [prober.size // 2, prober.size // 3]) or ["a", "b"]
    for value in ([], "", None, [1]):
        prober.call("add_tokens", value)
    add_tokens("QzWord", ["QzWord"])
    contents = ["", "qz qz", "qz qz", "Qz\xe9", "QzWord", "<qz>", str(known_tokens[0]), prober.tokens[0], "<qzv>"]
    add_tokens(contents, contents[2:])
    flagged_tokens = [
        create_token(f"<Qz{index}>", **{flag: bool(index >> bit & 1) for bit, flag in enumerate(TOKEN_FLAGS)})
        for index in (0, 1, 2, 4, 6, 8, 10, 12, 14, 16, 17, 24)
    ]
    add_tokens(flagged_tokens, list(map(str, flagged_tokens)))
    prober.call("add_tokens", [*flagged_tokens[:2], "<qzw>"])
    special_tokens = ["<Qzs>", create_token("<Qzt>"), create_token("<qzu>", lstrip=True), "<qz>", known_tokens[1]]
    add_tokens(special_tokens, list(map(str, special_tokens)), special_tokens=True)
    _probe_small_saved_copy(prober, [*map(str, flagged_tokens), "<Qzs>", "QzWord"])
    tokens.probe_tokens(prober, 40)
    tokens.probe_decoding(prober, 40)
    for contents in (list(_OVERLAPPING_TOKENS[:3]), list(_OVERLAPPING_TOKENS[3:])):
        prober.call("add_tokens", contents)
        for _ in range(150):
            fragments = prober.choose_list(lambda: prober.choose_item([*_OVERLAPPING_TOKENS, *"qzxj a"]), (1, 2, 3, 4))
            prober.call("tokenize", "".join(fragments))


def probe_special_tokens(prober: Prober) -> None:
    prober.set_tokenizer(copy_tokenizer(prober.tokenizer))
    add_tokens = partial(_probe_addition, prober, "add_special_tokens")
    for value in ({}, {"no_such_role": "a"}, {"eos_token": 1}, {"extra_special_tokens": "ab"}):
        prober.call("add_special_tokens", value)
    add_tokens({"pad_token": "<Qzp>", "mask_token": create_token("<qzm>", lstrip=True)}, ["<Qzp>", "<qzm>"])
    add_tokens({"additional_special_tokens": ["<Qza>", create_token("<qzb>", rstrip=True)]}, ["<Qza>", "<qzb>"])
    add_tokens({"extra_special_tokens": ["<Qza>", "<qzc>"]}, ["<qzc>"], replace_extra_special_tokens=False)
    add_tokens({"extra_special_tokens": []}, [])
    _probe_small_saved_copy(prober)
    add_tokens({"extra_special_tokens": ["<qzd>"], "additional_special_tokens": ["<qze>"]}, [])
    add_tokens({"extra_special_tokens": ["<Qza>", prober.words[-1]]}, [prober.words[-1]])
    add_tokens({f"{role}_token": f"<qz{role}>" for role in tokens.ROLES}, ["<qzeos>"])
    _probe_small_saved_copy(prober)
    for pattern in _SPECIAL_TOKENS_PATTERNS if hasattr(prober.tokenizer, "special_tokens_pattern") else ():
        _assign_settings(prober, {"special_tokens_pattern": pattern})
        tokens.probe_sequences(prober, 10)


def probe_settings(prober: Prober) -> None:
    prober.set_tokenizer(copy_tokenizer(prober.tokenizer))
    for settings in (*list_language_settings(prober.tokenizer), *_SETTINGS):
        is_thorough = "truncation_side" in settings
        _assign_settings(prober, settings)
        probe_behavior(prober, prober.tokenizer, call_count=150 if is_thorough else 25)
        encoding.probe_targets(prober, 5)
        encoding.probe_padding(prober, 15)
        tokens.probe_decoding(prober, 10)
        tokens.probe_tokens(prober, 5)
        tokens.probe_sequences(prober, 50 if is_thorough else 5)
        _probe_small_saved_copy(prober)


def probe_template_settings(prober: Prober) -> None:
    prober.set_tokenizer(copy_tokenizer(prober.tokenizer))
    prober.call("add_tokens", ["<qz>", "<qzx>", "assistant:"])
    prober.call("add_tokens", ["<Qz \xe9>"], special_tokens=True)
    message = {"role": "user", "content": f"a{prober.tokens[0]}<qz><qzx>assistant:<Qz \xe9>"}
    groups: tuple[dict[str, Any], ...] = (
        {"chat_template": chats.TEMPLATE, "truncation_side": "left", "padding_side": "left", "pad_token_id": 0},
        {"sanitize_control_tokens": True},
        {"chat_template": chats.NAMED_TEMPLATES, "chat_control_tokens": ["<qz>"]},
    )
    for settings in groups:
        _assign_settings(prober, settings)
        chats.probe_chats(prober, 20)
        for saves_jinja_files in (False, True):
            probe_saved_copy(prober, save_jinja_files=saves_jinja_files)
            for options in ({}, {"chat_template": "other"}, {"tools": [{"a": 1}]}):
                prober.call("apply_chat_template", [message], **options)


def _change_tokenizer(prober: Prober, content: str) -> None:
    """Add or assign the token `content`, as a string or with any flags."""
    flags = prober.choose_options(dict.fromkeys(TOKEN_FLAGS, (OMITTED, OMITTED, True, False)))
    token = create_token(content, **flags) if prober.choose_index(2) else content
    name = f"{prober.choose_item(tokens.ROLES)}_token"
    changes = [
        partial(prober.call, "add_tokens", [token]),
        partial(prober.call, "add_tokens", [token, "<qzx>"], special_tokens=True),
        partial(prober.call, "add_special_tokens", {name: token}),
        partial(prober.call, "add_special_tokens", {"extra_special_tokens": [token]}, bool(prober.choose_index(2))),
        partial(_assign_settings, prober, {name: token}),
    ]
    prober.choose_item(changes)()


def probe_change_sequences(prober: Prober) -> None:
    """Make a few changes that involve new, known and special tokens, each time on a new copy."""
    original = prober.tokenizer
    for _ in range(20):
        prober.set_tokenizer(copy_tokenizer(original))
        candidates = ["QzWord", "QzWord", "<qz>", "A", prober.choose_item(prober.words), *prober.tokens[:3]]
        contents = [prober.choose_item(candidates) for _ in range(2)]
        for _ in range(prober.choose_item([1, 2, 3])):
            _change_tokenizer(prober, prober.choose_item(contents))
        _probe_contexts(prober, contents)
        probe_saved_copy(prober, contents)
