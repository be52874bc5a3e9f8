"""The expected result of padding."""

from collections.abc import Sequence
from typing import Any

from tokconform.adapter_runtime.outputs import Outputs
from tokconform.reference_model.options import Padding

_PAD_VALUES: frozendict[str, Any] = frozendict(
    attention_mask=0, special_tokens_mask=1, offsets=(0, 0), word_ids=None, sequence_ids=None, assistant_masks=0
)


def predict_padded_length(rows: Sequence[Outputs], padding: Padding) -> int:
    """Return the length to which shorter rows are padded."""
    if not padding.is_enabled:
        return 0
    length = padding.length or max(len(row["ids"]) for row in rows)
    return length + -length % padding.multiple


def predict_padded_rows(rows: Sequence[Outputs], padding: Padding, pad_id: int, pad_type_id: int) -> list[Outputs]:
    """Return `rows` with every field padded, except a field that does not have one value per id."""
    length = predict_padded_length(rows, padding)
    pad_values = {**_PAD_VALUES, "ids": pad_id, "type_ids": pad_type_id}
    names = [name for name in rows[0] if all(len(row[name]) == len(row["ids"]) for row in rows)]

    def pad_field(name: str, values: list[Any]) -> list[Any]:
        added_values = [pad_values[name]] * (length - len(values))
        return added_values + values if padding.side == "left" else values + added_values

    return [{name: pad_field(name, row[name]) for name in names} for row in rows]
