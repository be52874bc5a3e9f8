"""The texts that a tokenizer encodes as one added or special token."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import cached_property

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.inference.normalizer import NormalizerInfo
from tokconform.adapter_runtime.inference.vocabulary import VocabularyInfo

_MAX_FLAT_ALTERNATIVES, _MAX_TRIE_DEPTH = 8, 32


def _format_alternatives(texts: Sequence[str], depth: int = 0) -> str:
    """Return a regex that prefers the earlier of `texts`. It is a trie, since `re` tries each alternative in turn."""
    if len(texts) <= _MAX_FLAT_ALTERNATIVES or depth == _MAX_TRIE_DEPTH:
        return "|".join(map(re.escape, texts))
    if "" in texts:  # it always matches, so no later text does
        return f"{_format_alternatives(texts[: texts.index('')], depth)}|"
    suffixes: dict[str, list[str]] = {}
    for text in texts:
        suffixes.setdefault(text[0], []).append(text[1:])
    return "|".join(f"{re.escape(key)}(?:{_format_alternatives(suffixes[key], depth + 1)})" for key in suffixes)


class ReservedTokens:
    def __init__(self, adapter: Adapter, normalizer: NormalizerInfo, tokens: VocabularyInfo) -> None:
        self._adapter, self._normalizer, self._tokens = adapter, normalizer, tokens

    @cached_property
    def texts(self) -> list[str]:
        """The text of every added or special token, longest first."""
        texts = {token.content for token in self._tokens.added_tokens.values()}
        texts.update(self._adapter.special_tokens.values())
        return sorted(texts - {""}, key=lambda text: (-len(text), text))

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return self.compile_pattern(self.texts)

    def compile_pattern(self, tokens: Collection[str]) -> re.Pattern[str]:
        """Return a pattern that matches `tokens`, before or after normalization."""
        texts = [*tokens, *(self._normalizer.normalize(token).strip("▁") for token in tokens)]
        return re.compile(_format_alternatives([text for text in dict.fromkeys(texts) if text]) or "(?!)")

    def has_match(self, text: str) -> bool:
        return bool(self.pattern.search(text) or self.pattern.search(self._normalizer.normalize(text)))
