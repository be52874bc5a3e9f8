"""The files that a tokenizer was loaded from."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.errors import BadOutput, NotEvaluated
from tokconform.adapter_runtime.inputs import Options

WEIGHT_SUFFIXES = (".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".h5", ".msgpack", ".onnx", ".ot", ".tflite")
"""The suffixes of model weight files, which are large and which no tokenizer reads."""
MAX_FILE_BYTES = 100 << 20
MODEL_CONFIGS = ("config.json", "generation_config.json")
_TEXT_MODEL_SECTIONS = ("text_config", "llm_config", "language_config", "decoder")
"""The keys under which the config of a multimodal or encoder-decoder model nests that of its text model."""


@dataclass(frozen=True)
class ModelFiles:
    """A model's directory, or its snapshot in the Hugging Face Hub cache."""

    directory: Path
    repository: str = ""
    revision: str = ""
    """The snapshot's commit hash."""
    overrides: Options = field(default_factory=dict, repr=False)
    """The loader arguments, which override the values in the files."""
    _documents: dict[str, Mapping[str, Any]] = field(default_factory=dict, compare=False)

    def find_path(self, name: str) -> Path | None:
        """Return the path of the file `name`, or None if it does not exist."""
        return self.directory / name if (self.directory / name).is_file() else None

    def read_document(self, name: str) -> Mapping[str, Any]:
        """Return the JSON object in the file `name`, or an empty mapping if the file is missing or has another type."""
        if name not in self._documents:
            path = self.find_path(name)
            try:
                content = json.loads(path.read_bytes()) if path else {}
            except ValueError as error:
                raise BadOutput(f"{name} is not valid JSON: {error}", f"raises-{type(error).__name__}") from None
            self._documents[name] = content if isinstance(content, dict) else {}
        return self._documents[name]

    def read_lines(self, name: str) -> list[str]:
        """Return the lines of the text file `name`, or an empty list if it is missing."""
        path = self.find_path(name)
        return path.read_text("utf-8").removesuffix("\n").split("\n") if path else []

    @property
    def model_vocabulary_size(self) -> int | None:
        size = next(filter(None, self.get_model_values("config.json", "vocab_size").values()), None)
        if not isinstance(size, int | float | None):
            raise BadOutput(f"{self.vocabulary_size_origin} is {size!r}, and not a number", "raises-TypeError")
        return int(size) if size else None

    @property
    def vocabulary_size_origin(self) -> str:
        return next(iter(self.get_model_values("config.json", "vocab_size")), "config.json: vocab_size")

    def contains_token(self, token: str) -> bool:
        """Return whether `token` occurs in any of the tokenizer's files."""
        names = ("tokenizer.json", "tokenizer_config.json", "added_tokens.json", "vocab.json")
        if any(json.dumps(token) in json.dumps(self.read_document(name)) for name in names):
            return True
        return token in self.read_lines("vocab.txt")

    def get_role_tokens(self, role: str) -> dict[str, str]:
        """Return the token that each config file declares for `role`, such as `eos`, by file name."""
        tokens = {
            name: self.read_document(name).get(f"{role}_token")
            for name in ("tokenizer_config.json", "special_tokens_map.json")
        }
        return {name: get_token_text(token) for name, token in tokens.items() if token}

    @property
    def config(self) -> Mapping[str, Any]:
        """The content of tokenizer_config.json, updated with `overrides`."""
        return {**self.read_document("tokenizer_config.json"), **self.overrides}

    def find_key(self, key: str, *names: str) -> str:
        """Return `file: key` for the first of the JSON files `names` that sets `key`, or an empty string."""
        if key in self.overrides:
            return f"the loader argument {key}"
        for name in names:
            with suppress(BadOutput, NotEvaluated):  # reported by the check that reads the file
                if self.read_document(name).get(key) is not None:
                    return f"{name}: {key}"
        return ""

    @cached_property
    def unavailable_configs(self) -> dict[str, NotEvaluated]:
        """The download error of each model config that may exist but could not be downloaded."""
        errors = {}
        for name in MODEL_CONFIGS:
            try:
                self.find_path(name)
            except NotEvaluated as error:
                errors[name] = error
        return errors

    def require_configs(self) -> None:
        """Raise `NotEvaluated` if a config is unavailable. Call before reporting a failure that depends on configs."""
        for error in self.unavailable_configs.values():
            raise error

    def get_model_config(self, name: str) -> Mapping[str, Any]:
        return {} if name in self.unavailable_configs else self.read_document(name)

    def get_model_values(self, name: str, key: str) -> dict[str, Any]:
        """Return the values of `key` in the model config `name` by `file: key`: the top-level one, then nested ones."""
        config = self.get_model_config(name)
        values = {f"{name}: {key}": config.get(key)}
        for section in _TEXT_MODEL_SECTIONS:
            if isinstance(config.get(section), Mapping):
                values[f"{name}: {section}.{key}"] = config[section].get(key)
        return {origin: value for origin, value in values.items() if value is not None}

    def get_role_ids(self, role: str, names: Sequence[str] = MODEL_CONFIGS) -> dict[int, str]:
        """Map each id that the model configs `names` declare for `role`, such as `eos`, to its `file: key`."""
        origins: dict[int, str] = {}
        for name in names:
            # A top-level value overrides a nested one.
            for origin, value in list(self.get_model_values(name, f"{role}_token_id").items())[:1]:
                ids = value if isinstance(value, list) else [value]
                origins |= {id: origin for id in ids if isinstance(id, int) and id >= 0}
        return origins


def get_token_text(value: Any) -> Any:
    """Return the text of a token that is a string, a mapping or an `AddedToken`."""
    return value.get("content") if isinstance(value, Mapping) else getattr(value, "content", value)
