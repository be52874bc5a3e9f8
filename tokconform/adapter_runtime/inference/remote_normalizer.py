"""A cache for the normalizer of an adapter in a runtime process, which saves a round trip for every text."""

from __future__ import annotations

from collections.abc import Sequence

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.dispatch import run_in_owning_process

_MAX_CACHED_CHARACTERS = 10_000_000


class RemoteNormalizer:
    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self._cache: dict[str, str] = {}
        self._cached_character_count = 0

    def __call__(self, text: str) -> str:
        return self._cache[text] if text in self._cache else self.normalize_batch([text])[0]

    def normalize_batch(self, texts: Sequence[str]) -> list[str]:
        if self._cached_character_count > _MAX_CACHED_CHARACTERS:
            self._cache.clear()
            self._cached_character_count = 0
        normalized_texts = _normalize_texts(self._adapter, texts)
        self._cache.update(zip(texts, normalized_texts, strict=True))
        self._cached_character_count += sum(map(len, texts))
        return normalized_texts


@run_in_owning_process
def _normalize_texts(adapter: Adapter, texts: Sequence[str]) -> list[str]:
    return list(map(adapter.declared_normalizer or adapter.normalize, texts))
