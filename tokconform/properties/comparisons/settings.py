"""Compare the settings and the stop tokens that two tokenizers declare."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from tokconform.adapter_runtime.declarations.settings import get_file_entries
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.pair import Pair
from tokconform.properties.registry import assume

_ENCODING_SETTINGS = ("padding_side", "truncation_side", "model_max_length", "pad_token_type_id", "model_input_names")
_LENGTH_KEYS = {"truncation": {"max_length"}, "padding": {"strategy", "pad_to_multiple_of"}}
"""A difference in these keys has the same cause as in `check_same_default_length`, so it is reported once."""
_MAX_SHOWN_LENGTH = 300


def compare_encoding_settings(pair: Pair, input: Input) -> Iterator[Finding]:
    old, new = pair.settings
    shared = old.keys() & new.keys() & {*_ENCODING_SETTINGS, *_LENGTH_KEYS}
    assume(shared, "the two have no setting in common")
    for name in sorted(name for name in shared if old[name] != new[name]):
        finding = _create_setting_finding(pair, input, name)
        if name == "model_input_names" and not pair.is_same_release:
            finding = replace(finding, severity="warned", affects="code that passes every output to the model")
        if name not in _LENGTH_KEYS:
            yield finding
        elif not (old[name] and new[name]):
            yield replace(finding, cause=f"default-{name}")
        else:
            # `check_same_special_ids` compares the padding token.
            for key in sorted({*old[name], *new[name]} - {"pad_id", "pad_token"}):
                if old[name].get(key) != new[name].get(key):
                    cause = f"default-{name}" if key in _LENGTH_KEYS[name] else f"setting:{name}.{key}"
                    yield replace(finding, cause=cause, origin=f"{finding.origin}.{key}")


def compare_clean_up(pair: Pair, input: Input) -> Iterator[Finding]:
    old, new = (settings.get("clean_up_tokenization_spaces") for settings in pair.settings)
    assume(None not in (old, new) and old != new)
    yield replace(_create_setting_finding(pair, input, "clean_up_tokenization_spaces"), cause="decoded:clean-up")


def has_pipeline_settings(settings: Mapping[str, Any]) -> bool:
    """Return whether `settings` are those of a bare tokenizer.json, which stores its truncation and padding."""
    return _LENGTH_KEYS.keys() <= settings.keys()


def _create_setting_finding(pair: Pair, input: Input, name: str) -> Finding:
    old, new = (settings[name] for settings in pair.settings)
    if has_pipeline_settings(pair.settings[1]):
        origin = f"tokenizer.json: {name.removesuffix('_side')}"
    else:
        origin = ""
        for side in (pair.new, pair.old):
            if not origin and side.adapter.files:
                origin = side.adapter.files.find_key(name, "tokenizer_config.json")
    message = f"its {name} is {format_value(new)}, and that of {pair.old_name} is {format_value(old)}"
    return Finding(input, message, cause=f"setting:{name}", origin=origin)


def format_value(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False) if value not in (None, {}, []) else "not set"
    return text if len(text) <= _MAX_SHOWN_LENGTH else f"{text[:_MAX_SHOWN_LENGTH]}..."


def compare_generation_tokens(pair: Pair, input: Input) -> Iterator[Finding]:
    """Compare the stop tokens, and the other token settings that `generate` takes from the model's configs."""
    sides = pair.old, pair.new
    generation_configs = [get_file_entries(side.adapter, "generation_config.json") for side in sides]
    model_configs = [get_file_entries(side.adapter, "config.json") for side in sides]
    configs = [
        model_config if generation_config is None else generation_config
        for generation_config, model_config in zip(generation_configs, model_configs, strict=True)
    ]
    assume(configs != [None, None], "neither has a generation_config.json or a config.json")
    file_name = "config.json" if generation_configs == [None, None] else "generation_config.json"
    old, new = (_get_generation_tokens(side, config or {}) for side, config in zip(sides, configs, strict=True))
    # A directory that contains only a tokenizer declares nothing about the model.
    is_partial = None in configs and model_configs != [None, None]
    keys = ["eos_token_id"] if None in configs else sorted(old.keys() | new.keys())
    for key in keys:
        expected = sorted(pair.id_mapping(old[key])) if key.endswith("_token_id") and key in old else old.get(key)
        is_new_role = (
            key not in old and key.endswith("_token_id") and pair.allowed_ids.issuperset(new.get(key) or [None])
        )
        if expected == new.get(key) or is_new_role:
            continue
        label = "stop tokens" if key == "eos_token_id" else key
        old_description = _describe_tokens(pair.old, key, old.get(key))
        new_description = _describe_tokens(pair.new, key, new.get(key))
        yield Finding(
            input,
            f"its {label} for generation: {new_description}; those of {pair.old_name}: {old_description}",
            cause="stop-tokens" if key in ("eos_token_id", "stop_strings") else f"generation:{key}",
            origin=f"{file_name}: {key}",
            severity="warned" if is_partial else "failed",
            affects="generating with only the files of the side that has no config.json" if is_partial else "",
        )


def _get_generation_tokens(tokenizer: TokenizerUnderTest, config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries of `config` with each id as a list. An unset role defaults to the id in `tokenizer`."""
    defaults = {
        f"{role}_token_id": id for role, id in tokenizer.adapter.special_ids.items() if role in ("bos", "eos", "pad")
    }
    flattened = {key.removeprefix("text_config."): value for key, value in config.items()}
    values = {
        key: value for key, value in {**defaults, **flattened}.items() if "." not in key and "vocab_size" not in key
    }
    return {
        key: [value] if key.endswith("_token_id") and isinstance(value, int) else value for key, value in values.items()
    }


def _describe_tokens(tokenizer: TokenizerUnderTest, key: str, value: Any) -> str:
    if not (key.endswith("_token_id") and value):
        return format_value(value)
    pieces = call_if_supported(lambda: tokenizer.adapter.pieces) or {}
    return ", ".join(f"{id} {pieces.get(id, '')}".strip() for id in value)
