"""The settings and files that `diff` compares. Settings that a tokenizer does not declare are omitted."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.declarations.attributes import get_inner_adapter
from tokconform.adapter_runtime.declarations.file_entries import read_file
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.model_files import MODEL_CONFIGS
from tokconform.adapter_runtime.outputs import convert_to_plain_data
from tokconform.adapter_runtime.proxy import ProxyAdapter

_SETTING_TYPES = {
    "padding_side": str,
    "truncation_side": str,
    "model_max_length": int | float,
    "clean_up_tokenization_spaces": bool,
    "model_input_names": list,
    "pad_token_type_id": int,
    "chat_template": str | dict,
}
_UNLIMITED_LENGTH = 10**9


def get_comparable_settings(tokenizer: Adapter) -> Mapping[str, Any]:
    """Return the settings of `tokenizer` by their names in transformers, as in the protocol's `describe` reply."""
    if isinstance(tokenizer, ProxyAdapter):
        return tokenizer.declared_settings
    settings: dict[str, Any] = {}
    if inner := get_inner_adapter(tokenizer):
        # A wrapper exposes a setting of its inner tokenizer only through an option or a method.
        exposed = {"truncation_side": "truncation" in tokenizer.options, "chat_template": bool(tokenizer.chat_options)}
        settings = {name: value for name, value in get_comparable_settings(inner).items() if exposed.get(name)}
    if tokenizer.library == "tokenizers" and tokenizer.pipeline:
        for name in ("truncation", "padding"):
            settings[name] = dict(tokenizer.pipeline.document.get(name) or {})
            if direction := settings[name].pop("direction", None):
                settings[f"{name}_side"] = direction.lower()
    for name, expected_type in _SETTING_TYPES.items():
        with ExceptionCapture():  # a property may raise where a class has no such setting
            if isinstance(value := getattr(tokenizer.wrapped, name), expected_type):
                settings[name] = convert_to_plain_data(value)
    if tokenizer.wrapped is None and (template := tokenizer.get_settings().get("chat_template")):
        settings["chat_template"] = template
    if "model_max_length" in settings and settings["model_max_length"] >= _UNLIMITED_LENGTH:
        settings["model_max_length"] = "unlimited"
    if not tokenizer.library and tokenizer.wrapped is not None:
        settings["wrapper_class"] = tokenizer.type_name
    return settings


def get_file_entries(tokenizer: Adapter, name: str) -> Mapping[str, Any] | None:
    """Return the entries of the file `name` of a model's directory, or None if there is no such file.

    For tokenizer.json, the values are SHA-256 digests. Raise `Unsupported` if `tokenizer` has no directory.
    """
    if isinstance(tokenizer, ProxyAdapter):
        return tokenizer.get_file_entries(name)
    if not tokenizer.files or name not in ("tokenizer.json", *MODEL_CONFIGS):
        raise Unsupported("one of the two tokenizers was not loaded from a model's directory")
    if not (path := tokenizer.files.find_path(name)):
        return None
    entries = {origin.partition(": ")[2]: value for origin, value in read_file(name, path).items()}
    if name in MODEL_CONFIGS:
        return entries
    return {
        key: hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest() for key, value in entries.items()
    }
