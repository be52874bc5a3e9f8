"""Detect the format of a tokenizer file from its suffix, and from its content if the suffix is ambiguous."""

from __future__ import annotations

import os
import re
from pathlib import Path

SCHEMES_BY_SUFFIX = {
    ".json": "tokenizers",
    ".model": "spm",
    ".tiktoken": "tiktoken",
    ".gguf": "gguf",
    ".jinja": "jinja",
}
_VERSIONED_MODEL = re.compile(r"\.model\.v\d\w*$", re.IGNORECASE)
_RANK_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*[A-Za-z0-9+/]+={0,2} \d+\s*\n")
_TEKKEN_KEY = re.compile(rb'"(default_num_special_tokens|token_bytes)"\s*:')


def get_file_scheme(path: Path) -> str | None:
    """Return the scheme whose loader reads `path`, or None for an unknown format. `path` need not exist."""
    scheme = "spm" if _VERSIONED_MODEL.search(path.name) else SCHEMES_BY_SUFFIX.get(path.suffix.lower())
    if scheme in ("spm", "tokenizers") and os.access(path, os.R_OK) and path.is_file():
        with path.open("rb") as file:
            head = file.read(4096)
        if scheme == "spm" and _RANK_LINE.match(head):
            return "tiktoken"
        if scheme == "tokenizers" and _TEKKEN_KEY.search(head):
            return "tekken"
    return scheme
