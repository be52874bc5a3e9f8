"""`column:NAME`: the ids that a corpus already contains, as one side of a diff."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import CANONICAL_OUTPUT_NAMES, Outputs, convert_to_list, require_row_per_input
from tokconform.adapter_runtime.sequences import find_first_mismatch
from tokconform.source import Source
lazy from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest

STORED_FIELDS = ("ids", "type_ids", "attention_mask")
_MISMATCH_DESCRIPTIONS = {
    "unframed": "lack the special tokens around the text",
    "truncated": "are truncated",
    "padded": "are padded",
}


class StoredIds(Adapter):
    """A placeholder for the column. The ids are read from each row, so `encode` returns none."""

    def encode(self, text: str, **options: Any) -> list[int]:
        return []


@dataclass(frozen=True)
class ColumnSource(Source):
    @property
    def name(self) -> str:
        return self.spec

    def load(self) -> Adapter:
        return StoredIds()


def is_stored_column(tokenizer: TokenizerUnderTest) -> bool:
    return isinstance(tokenizer.adapter, StoredIds)


def encode_stored_fields(tokenizer: TokenizerUnderTest, texts: Sequence[str]) -> list[Outputs]:
    """Return the `STORED_FIELDS` of each of `texts`, as if it were encoded alone and without options."""
    batch = tokenizer.run(Input(batch=texts), *STORED_FIELDS[1:]) if texts else {"ids": []}
    rows = []
    for index, ids in enumerate(require_row_per_input(batch["ids"], texts)):
        row = {name: convert_to_list(batch[name][index]) for name in STORED_FIELDS if name in batch}
        if 0 in row.get("attention_mask", ()):  # it may have been padded to the longest text of the batch
            row = tokenizer.run(Input(texts[index]), *STORED_FIELDS[1:])
            ids = row["ids"]
        rows.append({"type_ids": [0] * len(ids), "attention_mask": [1] * len(ids), **row})
    return rows


def parse_stored_fields(stored: Any) -> Mapping[str, Any]:
    """Return the `STORED_FIELDS` in `stored`, which is a mapping or a list of ids. `ids` defaults to None."""
    if not isinstance(stored, Mapping):
        return {"ids": stored}
    fields = {"ids": None}
    for name, value in stored.items():
        if (canonical_name := CANONICAL_OUTPUT_NAMES.get(name, name)) in STORED_FIELDS:
            fields[canonical_name] = value
    return fields


def compare_stored_fields(
    tokenizer: TokenizerUnderTest, computed: Outputs, stored: Mapping[str, Any], is_stored_old: bool
) -> Finding | None:
    """Stored ids cannot be shrunk, so a finding shows only the values at the first mismatch."""
    for name in STORED_FIELDS:
        if name not in stored or stored[name] == computed[name]:
            continue
        if not isinstance(stored[name], list):
            return Finding(Input(), f"a text has no list of stored {name}", output=name, cause=f"stored:no-{name}")
        old_values, new_values = (stored[name], computed[name]) if is_stored_old else (computed[name], stored[name])
        index = find_first_mismatch(old_values, new_values)
        expected, actual = _get_integer(old_values, index), _get_integer(new_values, index)
        cause = _classify_id_mismatch(tokenizer, computed["ids"], stored["ids"]) if name == "ids" else name
        description = _MISMATCH_DESCRIPTIONS.get(cause, "differ from the tokenizer's")
        message = f"the stored {name} {description}: first mismatch at index {index:,}"
        return Finding(Input(), message, expected, actual, name, cause=f"stored:{cause}")
    return None


def _get_integer(values: Sequence[Any], index: int) -> int | None:
    return values[index] if index < len(values) and type(values[index]) is int else None


def _classify_id_mismatch(tokenizer: TokenizerUnderTest, computed: list[int], stored: list[Any]) -> str:
    """Return a separate cause for each difference that may be intentional, so that it can be a known failure."""
    template = tokenizer.template
    content_ids = template.strip_special_tokens(computed)
    if stored == content_ids:
        return "unframed"
    is_shorter = len(template) < len(stored) < len(computed)
    if is_shorter and stored == template.add_special_tokens(content_ids[: len(stored) - len(template)]):
        return "truncated"
    pad_id = tokenizer.adapter.special_ids.get("pad")
    if (pad_count := len(stored) - len(computed)) > 0:
        right_padding = [stored[-1] if pad_id is None else pad_id] * pad_count
        left_padding = [stored[0] if pad_id is None else pad_id] * pad_count
        if stored in (computed + right_padding, left_padding + computed):
            return "padded"
    return "ids"
