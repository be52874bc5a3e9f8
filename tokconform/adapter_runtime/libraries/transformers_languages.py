"""The methods of the transformers adapter that encode targets, and select a language or a task."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.inference.token_text import strip_language_affixes
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.outputs import Outputs
from tokconform.adapter_runtime.signatures import get_parameters

_SETTER_NAMES = {
    **dict.fromkeys(("language", "task", "predict_timestamps"), "set_prefix_tokens"),
    "target_lang": "set_target_lang",
}
"""The settings that take effect only through a method, and the name of that method."""
_CODE_TABLE_PATTERN = re.compile(r"_?lang(uage)?(_code)?s?_?(to|2)_?(id|token)s?")
_CODE_PATTERN = re.compile(r"[a-z]{2,3}([_-][A-Za-z]{2,4})?")
_SIDE_PATTERNS = {"source": "source|src", "target": "target|tgt"}
_MODEL_PATTERN = re.compile("vocab|spm?|encoder|decoder|model|tokenizer|bpe|merges")
_TASKS = ("transcribe", "translate")


class TransformersLanguages(Adapter):
    @cached_property
    def has_target_mode(self) -> bool:  # type: ignore[override]
        classes = [cls for cls in type(self.wrapped).__mro__ if not cls.__module__.startswith("transformers.token")]
        return any("_switch_to_target_mode" in vars(cls) for cls in classes)

    @cached_property
    def takes_targets(self) -> bool:  # type: ignore[override]
        parameters = get_parameters(type(self.wrapped).__call__)
        has_optional_text = "text" in parameters and parameters["text"].default is None
        if self.has_target_mode or not (has_optional_text and "text_target" in parameters):
            return self.has_target_mode
        with ExceptionCapture() as capture:
            if not type(self.wrapped).__call__.__module__.endswith("tokenization_utils_base"):  # that one accepts it
                self.wrapped(text_target="a")
        is_rejected = isinstance(capture.error, (ValueError, NotImplementedError)) and "target" in str(capture.error)
        return not is_rejected

    @cached_property
    def has_target_model(self) -> bool:  # type: ignore[override]
        names = [name.split("_") for name in vars(self.wrapped) if re.search(_SIDE_PATTERNS["target"], name)]
        return any(_MODEL_PATTERN.fullmatch(word) for words in names for word in words)

    def find_side_file(self, side: str, *suffixes: str) -> str | None:
        for key, name in self.wrapped.vocab_files_names.items():
            if name.endswith(suffixes) and re.search(_SIDE_PATTERNS[side], name):
                path = self.files.find_path(name) if self.files else self.wrapped.init_kwargs.get(key)
                return str(path) if path and Path(path).is_file() else None
        return None

    @cached_property
    def target_vocabulary(self) -> Mapping[str, int] | None:  # type: ignore[override]
        path = self.find_side_file("target", ".json") if getattr(self.wrapped, "separate_vocabs", True) else None
        vocabulary = json.loads(Path(path).read_bytes()) if path else {}
        return vocabulary if any(self.vocabulary.get(token) != id for token, id in vocabulary.items()) else None

    def run(self, input: Input, *outputs: str) -> Outputs:
        """Pass the texts of `input` as `text_target` and `text_pair_target` if it has the option `as_target`."""
        if "as_target" not in input.options or input.is_chat:
            return super().run(input, *outputs)
        if not input.options["as_target"]:
            return super().run(input.without_options("as_target"), *outputs)
        if "tgt_lang" in self.language_codes and self.wrapped.tgt_lang is None:
            raise Unsupported("a target needs the setting tgt_lang")
        options = dict(zip(("text_target", "text_pair_target"), input.sequences, strict=False))
        if input.is_split_into_words:
            options["is_split_into_words"] = True
        return super().run(Input(options=input.options).without_options("as_target").with_options(**options), *outputs)

    def _has_setter(self, name: str) -> bool:
        return name in _SETTER_NAMES and hasattr(self.wrapped, _SETTER_NAMES[name])

    def _get_language_settings(self) -> Options:
        names = ["src_lang", "tgt_lang", *filter(self._has_setter, _SETTER_NAMES)]
        settings = {name: getattr(self.wrapped, name) for name in names if hasattr(self.wrapped, name)}
        return {name: value for name, value in settings.items() if value or name != "target_lang"}

    def set_settings(self, settings: Options) -> None:
        for name, value in settings.items():
            if value is None and name.endswith("_lang") and getattr(self.wrapped, name) is None:
                continue  # a class need not accept the absence of a language as a value
            if value is None or not self._has_setter(name):  # to a setter, None means no change
                setattr(self.wrapped, name, value)
            if self._has_setter(name):
                getattr(self.wrapped, _SETTER_NAMES[name])(**{name: value})

    @cached_property
    def vocabulary_languages(self) -> Sequence[str]:  # type: ignore[override]
        return list(getattr(self.wrapped, "vocab", ())) if "target_lang" in self._get_language_settings() else []

    @cached_property
    def language_codes(self) -> Mapping[str, Sequence[str]]:  # type: ignore[override]
        settings = self._get_language_settings()
        names = [name for name in ("src_lang", "tgt_lang", "language") if name in settings]
        codes = self._list_language_codes([settings[name] for name in names]) if names else []
        if len(codes) < 2:
            return {}
        values: dict[str, Sequence[str]] = dict.fromkeys(names, codes)
        if "task" in settings and set(_TASKS) <= set(map(strip_language_affixes, self.control_tokens)):
            values["task"] = _TASKS
        return values

    def _list_language_codes(self, current_codes: Sequence[Any]) -> list[str]:
        """Return the keys of the tokenizer's table of languages, or else the codes that its special tokens name."""
        for name, table in vars(self.wrapped).items():
            if _CODE_TABLE_PATTERN.fullmatch(name) and isinstance(table, Mapping) and table:
                return list(map(str, table))
        tokens_by_affixes = defaultdict(list)
        for token in self.control_tokens:
            code = strip_language_affixes(token)
            if _CODE_PATTERN.fullmatch(code) and token not in self.special_tokens.values():
                tokens_by_affixes[token.replace(code, "{}")].append(token)
        tokens: list[str] = max(tokens_by_affixes.values(), key=len, default=[])
        has_affixes = any(code in tokens for code in current_codes)
        return tokens if has_affixes else list(map(strip_language_affixes, tokens))
