"""Decoding for llama.cpp and its server, which concatenate token pieces as if they continued a preceding text."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.probes import try_call_on_text


class LlamaCppAdapter(Adapter):
    """An adapter that removes the SentencePiece prefix space after decoding, as other libraries do."""

    def join_pieces(self, ids: Sequence[int], **options: Any) -> str:
        raise NotImplementedError

    @cached_property
    def adds_prefix_space(self) -> bool:
        return try_call_on_text(lambda text: self.join_pieces(self.encode(text, add_special_tokens=False)), "a") == " a"

    def decode(self, ids: Sequence[int], **options: Any) -> str:
        text = self.join_pieces(ids, **options)
        return text.removeprefix(" ") if self.adds_prefix_space else text

    @property
    def notes(self) -> Sequence[str]:
        if self.adds_prefix_space:
            return ["the tokenizer adds a prefix space, which is removed after decoding"]
        return []
