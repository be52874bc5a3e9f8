"""The outputs of a tokenizer call: their names, and their conversion to plain data."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sized
from typing import Any, TypeVar

from tokconform.adapter_runtime.errors import BadOutput

T = TypeVar("T")

Outputs = dict[str, Any]
"""Outputs by their names in a suite (`ids`, `offsets`, ...). For a batch, every output has one row per text."""

CANONICAL_OUTPUT_NAMES = {"input_ids": "ids", "token_type_ids": "type_ids", "offset_mapping": "offsets"}
TRANSFORMERS_OUTPUT_NAMES = {canonical_name: name for name, canonical_name in CANONICAL_OUTPUT_NAMES.items()}
PER_TOKEN_OUTPUTS = ("attention_mask", "type_ids", "special_tokens_mask", "offsets", "word_ids", "sequence_ids")
"""The outputs other than `ids` that have one entry per token."""
OUTPUT_FLAGS = {
    "type_ids": "return_token_type_ids",
    "attention_mask": "return_attention_mask",
    "special_tokens_mask": "return_special_tokens_mask",
    "offsets": "return_offsets_mapping",
}
"""The option of transformers that requests or refuses each output."""

_SCALAR_TYPES = frozenset((str, int, float, bool, type(None)))


def is_sequence(value: object) -> bool:
    """Return whether `value` is a list, a tuple or a tensor with at least one dimension."""
    return isinstance(value, (list, tuple)) or (hasattr(value, "tolist") and getattr(value, "ndim", 1) > 0)


def convert_to_list(value: Any) -> list[Any]:
    """Return a list, a tuple or any library's tensor as a list."""
    if isinstance(value, list):
        return value
    return list(value.tolist() if hasattr(value, "tolist") else value)


def convert_to_plain_data(value: Any) -> Any:
    """Return `value` with its tensors and tuples converted to lists, recursively."""
    if isinstance(value, (list, tuple)):
        return list(value) if _SCALAR_TYPES.issuperset(map(type, value)) else list(map(convert_to_plain_data, value))
    if type(value) in _SCALAR_TYPES:
        return value
    if isinstance(value, Mapping):
        return {str(key): convert_to_plain_data(item) for key, item in value.items()}
    return convert_to_plain_data(value.tolist()) if hasattr(value, "tolist") else str(value)


def require_row_per_input(rows: list[T], inputs: Collection[Any], output_name: str = "ids") -> list[T]:
    if isinstance(rows, Sized) and len(rows) == len(inputs):
        return rows
    actual = f"{len(rows)} rows" if isinstance(rows, Sized) else type(rows).__name__
    suffix = "" if output_name == "ids" else f" of {output_name}"
    raise BadOutput(f"a batch of {len(inputs)} returned {actual}{suffix}")


def require_text(decoded: object) -> str:
    if not isinstance(decoded, str):
        raise BadOutput(f"decode returned {type(decoded).__name__} instead of str", "not-text")
    return decoded
