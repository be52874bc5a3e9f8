"""Find the tokenizer files of a directory."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from tokconform.adapter_runtime.loading.file_formats import get_file_scheme

_TRANSFORMERS_FILES = ("tokenizer.json", "tokenizer_config.json", "vocab.json", "vocab.txt", "tekken.json", "*.model")
_NATIVE_FILES = ("*.model.v[0-9]*", "*.tiktoken")
"""Files that transformers does not discover in a directory."""
_TRANSFORMERS_ONLY_FILES = (
    "chat_template.jinja",
    "chat_template.json",
    "additional_chat_templates/*.jinja",
    "special_tokens_map.json",
    "added_tokens.json",
)


def contains_tokenizer(directory: Path) -> bool:
    config_path = directory / "config.json"
    if config_path.is_file() and b"model_type" in config_path.read_bytes():
        return True
    return bool(_list_files(directory, [*_TRANSFORMERS_FILES, *_NATIVE_FILES, "*.gguf"]))


def list_native_files(directory: Path) -> list[Path]:
    """Return the SentencePiece and tiktoken files of `directory`, unless it has a file that transformers discovers."""
    if _list_files(directory, _TRANSFORMERS_FILES):
        return []
    return [path for path in _list_files(directory, _NATIVE_FILES) if get_file_scheme(path)]


def list_transformers_only_files(directory: Path) -> list[Path]:
    """Return the files of `directory` that transformers reads and the tokenizers library ignores."""
    return _list_files(directory, _TRANSFORMERS_ONLY_FILES)


def find_standalone_file(directory: Path) -> Path | None:
    """Return the only tokenizer file of `directory`, or None if there are several, none, or a config file."""
    if any(directory.glob("*config.json")):
        return None
    paths = _list_files(directory, ["tokenizer.json"]) or list_native_files(directory)
    return paths[0] if len(paths) == 1 else None


def _list_files(directory: Path, patterns: Sequence[str]) -> list[Path]:
    return [path for pattern in patterns for path in sorted(directory.glob(pattern))]
