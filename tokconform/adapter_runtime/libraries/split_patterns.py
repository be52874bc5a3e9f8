"""Named pre-tokenization regular expressions for tiktoken rank files."""

from __future__ import annotations

import re

from tokconform.adapter_runtime.errors import LoadError, format_suggestion

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_WORD_PREFIX = r"[^\r\n\p{L}\p{N}]?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_GPT_2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_LLAMA_3 = rf"{_CONTRACTION}|{_WORD_PREFIX}\p{{L}}+|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{_SPACES}"
_O200K = (
    rf"{_WORD_PREFIX}{_UPPER}*{_LOWER}+{_CONTRACTION}?|{_WORD_PREFIX}{_UPPER}+{_LOWER}*{_CONTRACTION}?"
    rf"|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{_SPACES}"
)
_QWEN_2 = _LLAMA_3.replace(r"\p{N}{1,3}", r"\p{N}")

SPLIT_PATTERNS = {
    "gpt2": _GPT_2,
    "r50k": _GPT_2,
    "p50k": _GPT_2,
    "cl100k": _LLAMA_3.replace(_SPACES, rf"\s+$|{_SPACES}"),  # tiktoken keeps trailing whitespace together
    "o200k": _O200K,
    "llama3": _LLAMA_3,
    "llama4": _O200K,
    "qwen": _QWEN_2,
    "qwen2": _QWEN_2,
    "qwen3": _QWEN_2,
    "qwen3.5": _QWEN_2.replace(r"\p{L}+", r"[\p{L}\p{M}]+").replace(r"[^\s\p{L}\p{N}]", r"[^\s\p{L}\p{M}\p{N}]"),
}


def get_split_pattern(pattern: object) -> str:
    """Return the regular expression that `pattern` names, or `pattern` itself if it is a regular expression."""
    choices = f"one of {', '.join(SPLIT_PATTERNS)}, or a regular expression"
    if not isinstance(pattern, str) or not pattern.strip():
        raise LoadError(f"a rank file does not contain its split pattern. Add --arg pattern=NAME, with {choices}")
    if not re.fullmatch(r"[\w .-]+", pattern):
        return pattern
    name = re.sub(r"[ _-]|base$", "", pattern.lower())
    if name not in SPLIT_PATTERNS:
        suggestion = format_suggestion(name, SPLIT_PATTERNS)
        raise LoadError(f"no split pattern is named {pattern!r}.{suggestion} Specify {choices}")
    return SPLIT_PATTERNS[name]
