"""The adapter for Mistral's tekken.json, read by mistral-common. Tokens use the byte-level BPE alphabet."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mistral_common.tokens.tokenizers.base import SpecialTokenPolicy
from mistral_common.tokens.tokenizers.tekken import Tekkenizer

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.inference.token_text import encode_byte_alphabet


def load_file(path: Path) -> Adapter:
    return TekkenAdapter(Tekkenizer.from_file(path))


class TekkenAdapter(Adapter):
    """A Tekkenizer, which adds BOS. It never matches special tokens in text, so `added_tokens` is empty."""

    library = "mistral-common"
    compiled = True
    byte_level = True
    is_only_data = True
    options: Collection[str] = ("add_special_tokens",)
    decode_options: Collection[str] = ("skip_special_tokens",)

    def __init__(self, tekkenizer: Any) -> None:
        self.wrapped = tekkenizer

    def encode(self, text: str, **options: Any) -> list[int]:
        return list(self.wrapped.encode(text, bos=options.get("add_special_tokens", True), eos=False))

    def decode(self, ids: Sequence[int], **options: Any) -> str:
        policy = SpecialTokenPolicy.IGNORE if options.get("skip_special_tokens") else SpecialTokenPolicy.KEEP
        return str(self.wrapped.decode(list(ids), special_token_policy=policy))

    def normalize(self, text: str) -> str:
        return text

    def get_vocab(self) -> Mapping[str, int]:
        ordinary_ids = range(self.wrapped.num_special_tokens, self.size())
        return {
            **self.control_tokens,
            **{encode_byte_alphabet(self.wrapped.id_to_byte_piece(id)): id for id in ordinary_ids},
        }

    def size(self) -> int:
        return int(self.wrapped.n_words)

    @cached_property
    def control_tokens(self) -> Mapping[str, int]:
        return {_get_piece_text(self.wrapped.id_to_piece(id)): id for id in range(self.wrapped.num_special_tokens)}

    @cached_property
    def special_ids(self) -> Mapping[str, int]:
        return {role: getattr(self.wrapped, f"{role}_id") for role in ("bos", "eos", "pad", "unk")}

    @property
    def versions(self) -> Mapping[str, str]:
        return {name: version(name) for name in ("mistral-common", "tiktoken")}

    def around(self, wrapped: Any) -> Adapter:
        return TekkenAdapter(wrapped)


def _get_piece_text(piece: Any) -> str:
    """Return `piece` as a string. mistral-common represents some special tokens as Enum members."""
    return str(getattr(piece, "value", piece))
