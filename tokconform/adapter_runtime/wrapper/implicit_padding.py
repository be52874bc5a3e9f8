"""Infer and remove the padding that a wrapper adds by default."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import compress, takewhile

from tokconform.adapter_runtime.outputs import Outputs


@dataclass(frozen=True)
class Padding:
    id: int
    is_left: bool

    @classmethod
    def from_rows(cls, short_row: list[int], long_row: list[int]) -> Padding | None:
        """Infer padding from the ids of one word and of three. Return None unless both have the same length."""
        if len(short_row) != len(long_row) or short_row == long_row or len(short_row) < 3:
            return None
        for padding in (cls(short_row[-1], is_left=False), cls(short_row[0], is_left=True)):
            if padding._count_pad_ids(short_row) > padding._count_pad_ids(long_row):
                return padding
        return None

    def unpad_row(self, row: Outputs, min_length: int) -> Outputs:
        """Remove the padding. Without an attention mask, keep `min_length` ids, as a real id may equal the pad id."""
        ids = row["ids"]
        pad_count = max(min(self._count_pad_ids(ids), len(ids) - min_length), 0)
        inferred_mask = [0] * pad_count + [1] * (len(ids) - pad_count)
        if not self.is_left:
            inferred_mask.reverse()
        mask = row.get("attention_mask") or inferred_mask
        return {name: list(compress(value, mask)) if isinstance(value, list) else value for name, value in row.items()}

    def _count_pad_ids(self, ids: list[int]) -> int:
        return len(list(takewhile(lambda id: id == self.id, ids if self.is_left else reversed(ids))))
