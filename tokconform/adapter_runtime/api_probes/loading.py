"""The probes of pickling, saving and loading, with and without loader arguments."""

from __future__ import annotations

import copy
import json
import pickle
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tokconform.adapter_runtime.api_probes import tokens
from tokconform.adapter_runtime.api_probes.behavior import (
    create_token,
    load_tokenizer,
    probe_behavior,
    probe_saved_copy,
    save_tokenizer,
)
from tokconform.adapter_runtime.api_probes.prober import Prober
from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.signatures import get_parameters

_LOADER_ARGUMENTS: tuple[dict[str, Any], ...] = (
    {},
    {"padding_side": "left", "truncation_side": "left", "model_max_length": 9, "pad_token": "<qz>"},
    {"split_special_tokens": True, "clean_up_tokenization_spaces": True, "add_bos_token": True, "max_len": 7},
    {"clean_up_tokenization_spaces": False, "add_eos_token": True, "additional_special_tokens": ["<qz>", "a"]},
    {**{f"{role}_token": f"<qz{role}>" for role in tokens.ROLES}, "add_bos_token": True, "add_eos_token": True},
    {"extra_special_tokens": ["<qz>"], "image_token": "<qzi>", "model_input_names": ["input_ids", "token_type_ids"]},
    {"extra_special_tokens": {"image_token": "<qz>"}, "add_prefix_space": True, "add_bos_token": False},
    {"pad_token": "a", "mask_token": None, "add_prefix_space": False, "add_eos_token": False, "verbose": True},
    {"padding_side": "invalid"},
    {"truncation_side": "invalid"},
    {"eos_token": 1},
    {"extra_special_tokens": "<qz>"},
    {"encode": 1},
)
_CLASS_ARGUMENTS: dict[str, Sequence[Any]] = {
    "strip_accents": (True, False),
    "never_split": (["HELLO", "it's", "caf\xe9"],),
    "extra_ids": (0, 1),
    "language_codes": ("multi",),
}
"""Values for the parameters of particular classes whose default is not a boolean."""
_SPECIAL_TOKENS_MAP = {"mask_token": {"content": "<qz>", "lstrip": True}, "extra_special_tokens": ["<qzi>"]}


def probe_pickling(prober: Prober) -> None:
    tokenizer = prober.tokenizer
    prober.evaluate(lambda: pickle.loads(pickle.dumps(tokenizer("a"))))
    for copy_value in (lambda value: pickle.loads(pickle.dumps(value)), copy.deepcopy):
        if (copied := prober.evaluate(partial(copy_value, tokenizer))) is not None:
            probe_behavior(prober, copied, call_count=10)


def probe_saving(prober: Prober) -> None:
    probe_saved_copy(prober)
    tokens.probe_tokens(prober, 30)


def list_language_settings(tokenizer: Any) -> list[dict[str, Any]]:
    """Return `src_lang` and `tgt_lang` for a multilingual tokenizer, as codes and as their short forms."""
    codes = sorted(getattr(tokenizer, "lang_code_to_id", ()))
    pairs = [(codes[0], codes[-1]), (codes[-1].strip("_"), codes[0].strip("_"))] if codes else []
    return [{"src_lang": source, "tgt_lang": target} for source, target in pairs]


def _generate_class_arguments(tokenizer: Any) -> Iterator[dict[str, Any]]:
    """Yield each boolean parameter of the class with the opposite of its default, and each of `_CLASS_ARGUMENTS`."""
    yield from list_language_settings(tokenizer)
    for name, parameter in sorted(get_parameters(type(tokenizer).__init__).items()):
        values = [not parameter.default] if isinstance(parameter.default, bool) else _CLASS_ARGUMENTS.get(name, ())
        for value in values:
            yield {name: value, "do_lower_case": False} if name == "strip_accents" and value else {name: value}


def _samples_tokens(tokenizer: Any, text: str) -> bool:
    """Return whether `tokenizer` encodes at random, as a loader argument may request."""
    with ExceptionCapture():
        return bool(tokenizer.encode(text) != tokenizer.encode(text))
    return False


def probe_loader_arguments(prober: Prober) -> None:
    """Load with each group of arguments, with and without the config, and check that a saved copy keeps them."""
    original = prober.tokenizer
    with TemporaryDirectory() as directory, TemporaryDirectory() as bare_directory:
        save_tokenizer(prober, directory)
        save_tokenizer(prober, bare_directory)
        Path(bare_directory, "tokenizer_config.json").unlink(missing_ok=True)
        token_arguments = [
            {"mask_token": create_token("<qz>", lstrip=True), "extra_special_tokens": [create_token("<qzi>")]},
            {"pad_token": {"__type": "AddedToken", "content": "<qz>", "rstrip": True}, "note": create_token("a")},
        ]
        for arguments in (*_LOADER_ARGUMENTS, *token_arguments, *_generate_class_arguments(original)):
            for source_directory in (bare_directory, directory):
                tokenizer = load_tokenizer(prober, source_directory, **arguments)
                if tokenizer is not None and not _samples_tokens(tokenizer, " ".join(prober.words)):
                    probe_behavior(prober, tokenizer, ["<qz>"])
                    probe_saved_copy(prober, ["<qz>"])
        Path(bare_directory, "special_tokens_map.json").write_text(json.dumps(_SPECIAL_TOKENS_MAP), "utf-8")
        if (tokenizer := load_tokenizer(prober, bare_directory)) is not None:
            probe_behavior(prober, tokenizer, ["<qz>"])
    with TemporaryDirectory() as directory:
        save_tokenizer(prober, directory, filename_prefix="a")
