"""The special tokens that a tokenizer adds around one text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.probes import try_call_on_text
from tokconform.adapter_runtime.sequences import find_first_mismatch, find_sublist


@dataclass(frozen=True)
class SpecialTokensTemplate:
    prefix: list[int]
    suffix: list[int]

    def __len__(self) -> int:
        return len(self.prefix) + len(self.suffix)

    def add_special_tokens(self, content_ids: Sequence[int]) -> list[int]:
        return [*self.prefix, *content_ids, *self.suffix]

    def strip_special_tokens(self, ids: list[int]) -> list[int]:
        return ids[len(self.prefix) : len(ids) - len(self.suffix)]


def infer_template(adapter: Adapter, get_sample_word: Callable[[], str]) -> SpecialTokensTemplate:
    encode = adapter.ids_of
    if "add_special_tokens" in adapter.options:
        ids, content_ids = encode(get_sample_word()), encode(get_sample_word(), add_special_tokens=False)
        start = find_sublist(content_ids, ids) or 0
        return SpecialTokensTemplate(ids[:start], ids[start + len(content_ids) :])
    empty_ids, ids = try_call_on_text(encode, ""), encode("a")
    if empty_ids is None:  # `never-crashes` reports that, so use the ids that unrelated texts have in common
        rows = [ids, encode("1"), encode("the")]
        prefix_length = min(find_first_mismatch(ids, row) for row in rows)
        suffix_length = min(find_first_mismatch(ids[prefix_length:][::-1], row[::-1]) for row in rows)
        return SpecialTokensTemplate(ids[:prefix_length], ids[len(ids) - suffix_length :])
    for prefix_length in range(len(empty_ids), -1, -1):
        template = SpecialTokensTemplate(empty_ids[:prefix_length], empty_ids[prefix_length:])
        if template.add_special_tokens(template.strip_special_tokens(ids)) == ids:
            return template
    return SpecialTokensTemplate([], [])
