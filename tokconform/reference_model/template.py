"""The expected encoding of one row: the ids of each of its sequences, inside the special tokens template."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import Outputs
from tokconform.adapter_runtime.sequences import find_sublist
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.call_results import cache_by_owner, encode_sequences, get_call


@dataclass(frozen=True)
class RowTemplate:
    """The outputs for a sample text or pair, and the slice of them that each sequence occupies."""

    outputs: Outputs
    slices: Sequence[slice]

    def predict_field(self, name: str, sequences: Sequence[list[int]]) -> list[int]:
        """Return `ids` or `type_ids` for a row whose sequences have the ids `sequences`."""
        values = self.outputs[name]
        if name != "ids":
            sequences = [values[span][:1] * len(ids) for span, ids in zip(self.slices, sequences, strict=True)]
        return self._replace_slices(values, sequences)

    def surround_values(self, sequences: Sequence[Sequence[Any]]) -> list[Any]:
        """Return the per-token values of `sequences` in one list, with None for each special token."""
        return self._replace_slices([None] * len(self.outputs["ids"]), sequences)

    def predict_sequence_ids(self, sequences: Sequence[list[int]]) -> list[int | None]:
        return self.surround_values([[index] * len(ids) for index, ids in enumerate(sequences)])

    def _replace_slices(self, values: list[Any], sequences: Sequence[Sequence[Any]]) -> list[Any]:
        result, start = [], 0
        for span, sequence in zip(self.slices, sequences, strict=True):
            result += [*values[start : span.start], *sequence]
            start = span.stop
        return result + values[start:]


def get_sample_pair(tokenizer: TokenizerUnderTest) -> Input:
    words = tokenizer.tokens.sample_words or ["a"]
    return Input(words[0], words[-1])


def get_row_template(tokenizer: TokenizerUnderTest, row: Input) -> RowTemplate | None:
    """Return the template for the shape and options of `row`, or None if the ids of a sample pair lack its texts."""
    if row.is_chat:  # the rendered text already contains the special tokens
        return RowTemplate({"ids": []}, [slice(0, 0)])
    add_special_tokens, is_target = row.options.get("add_special_tokens", True), bool(row.options.get("as_target"))
    return _infer_template(tokenizer, len(row.sequences) == 2, add_special_tokens, is_target)


@cache_by_owner
def _infer_template(
    tokenizer: TokenizerUnderTest, is_pair: bool, add_special_tokens: bool, is_target: bool
) -> RowTemplate | None:
    sample = get_sample_pair(tokenizer) if is_pair else Input(tokenizer.tokens.sample_word)
    if is_target:
        sample = sample.with_options(as_target=True)
    call = get_call(tokenizer, sample if add_special_tokens else sample.with_options(add_special_tokens=False))
    sequences, actual = encode_sequences(tokenizer, call), call.run(("type_ids",)).rows[0]
    ids, start = actual["ids"], 0
    if not add_special_tokens:
        if is_pair and _infer_template(tokenizer, is_pair, True, is_target) is None:
            return None
        ids = [id for sequence in sequences for id in sequence]
    elif not (is_pair or is_target):
        ids, start = tokenizer.template.add_special_tokens(sequences[0]), len(tokenizer.template.prefix)
    slices = []
    for sequence in sequences:
        if (index := find_sublist(sequence, ids, start)) is None:
            return None
        start = index + len(sequence)
        slices.append(slice(index, start))
    has_type_ids = ids == actual["ids"] and "type_ids" in actual and len(actual["type_ids"]) == len(ids)
    return RowTemplate({"ids": ids, "type_ids": actual["type_ids"]} if has_type_ids else {"ids": ids}, slices)


@cache_by_owner
def find_unrepeated_eos(tokenizer: TokenizerUnderTest) -> int | None:
    """Return the EOS id, if the tokenizer does not append it to a text that already ends in it."""
    template, eos_token = tokenizer.template, tokenizer.adapter.special_tokens.get("eos")
    if eos_token and len(template.suffix) == 1:
        content_ids = tokenizer.encode_content(eos_token)
        if content_ids[-1:] == template.suffix and tokenizer.ids_of(eos_token) == template.prefix + content_ids:
            return template.suffix[0]
    return None
