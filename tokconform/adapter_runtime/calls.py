"""Execute one encoding call in the tokenizer's process, and return its result as validated plain data."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.dispatch import run_in_owning_process
from tokconform.adapter_runtime.errors import BadOutput
from tokconform.adapter_runtime.inputs import BATCH_FIELDS, Input, Options
from tokconform.adapter_runtime.outputs import (
    PER_TOKEN_OUTPUTS,
    Outputs,
    convert_to_list,
    convert_to_plain_data,
    is_sequence,
)

_TOKEN_FIELDS = ("ids", *PER_TOKEN_OUTPUTS, "assistant_masks")
_ROW_FIELDS = ("length", "overflow_to_sample_mapping", "overflowing_tokens", "num_truncated_tokens")
_ARGUMENT_FIELDS = (*BATCH_FIELDS, *BATCH_FIELDS.values())


@dataclass(frozen=True)
class CallResult:
    rows: list[Outputs]
    """For each row or overflowing window, the fields that have one value per token."""
    row_fields: Outputs
    """The fields that have one value per row, such as `length`."""
    has_batch_axis: bool
    dtypes: Mapping[str, str]
    """The element type of each field that is a tensor."""
    has_changed_arguments: bool = False

    def get_field(self, name: str) -> Any:
        """Return the per-token field `name` in the shape that the call returned, or None if it is missing."""
        if self.rows and name not in self.rows[0]:
            return None
        return [row[name] for row in self.rows] if self.has_batch_axis else self.rows[0][name]


@run_in_owning_process
def execute_call(adapter: Adapter, input: Input, outputs: Sequence[str]) -> CallResult:
    """Encode a copy of `input` with only the padding and truncation that its options request."""
    adapter.require_input_fields(input)
    arguments = {name: value for name in _ARGUMENT_FIELDS if (value := getattr(input, name)) is not None}
    copies = _copy_containers(arguments)
    run = adapter.run if input.is_chat else adapter.run_plain
    result = _convert_result(run(input.with_fields(**copies), *outputs), input.row_count is not None, input.options)
    is_unchanged = copies == arguments or copies == _copy_containers(arguments)  # a copy has lists for tuples
    return result if is_unchanged else replace(result, has_changed_arguments=True)


@run_in_owning_process
def execute_pad(adapter: Adapter, encoded: Outputs | list[Outputs], is_batch: bool, options: Options) -> CallResult:
    """Pad a copy of `encoded`, which is one row, a dictionary of columns or a list of rows."""
    argument = _copy_containers(encoded)
    pad = adapter.pad_rows if isinstance(argument, list) else adapter.pad
    result = _convert_result(pad(argument, **options), is_batch, options)
    return replace(result, has_changed_arguments=argument != encoded)


@run_in_owning_process
def execute_with_fields(adapter: Adapter, input: Input) -> CallResult:
    """Like `execute_call`, but the rows have the default outputs, including those that only this class returns."""
    options = copy.deepcopy(input.options)
    result = _convert_fields(adapter.run_plain(input.with_fields(options=options)))
    return replace(result, has_changed_arguments=options != input.options)


@run_in_owning_process
def execute_pad_with_fields(adapter: Adapter, rows: list[Outputs], options: Options) -> CallResult:
    return _convert_fields(adapter.pad_rows(_copy_containers(rows), **options))


def _convert_fields(outputs: Outputs) -> CallResult:
    columns = {name: convert_to_plain_data(value) for name, value in outputs.items()}
    row_fields = {name: columns.pop(name) for name in list(columns) if name in _ROW_FIELDS or "overflowing" in name}
    has_batch_axis = any(map(is_sequence, columns["ids"][:1]))
    rows: list[Outputs] = [{} for _ in columns["ids"]] if has_batch_axis else [{}]
    for name, column in columns.items():
        if not is_sequence(column):
            continue
        if has_batch_axis and len(column) != len(rows):
            raise BadOutput(f"the call returned {len(rows)} rows of ids, but {len(column)} of {name}", "shape")
        for row, values in zip(rows, column if has_batch_axis else [column], strict=True):
            if is_sequence(values):
                row[name] = [value if value == value else None for value in values]  # NaN is not equal to itself
    dtypes = {name: str(value.dtype) for name, value in outputs.items() if hasattr(value, "dtype")}
    return CallResult(rows, row_fields, has_batch_axis, dtypes)


def _copy_containers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copy_containers(item) for key, item in value.items()}
    if not isinstance(value, (list, tuple)):
        return value
    return list(map(_copy_containers, value)) if value and not isinstance(value[0], (str, int)) else list(value)


def _convert_result(outputs: Outputs, is_batch: bool, options: Options) -> CallResult:
    columns = {
        name: convert_to_list(outputs[name]) for name in _TOKEN_FIELDS if name in outputs and is_sequence(outputs[name])
    }
    if "ids" not in columns:
        raise BadOutput("the call returned no sequence of ids")
    has_batch_axis = is_batch
    if not is_batch and (options.get("return_tensors") or options.get("return_overflowing_tokens")):
        has_batch_axis = any(map(is_sequence, columns["ids"][:1]))
    if not has_batch_axis:
        columns = {name: [values] for name, values in columns.items()}
    for name, column in columns.items():
        if len(column) != len(columns["ids"]):
            raise BadOutput(f"the call returned {len(columns['ids'])} rows of ids, but {len(column)} of {name}")
        columns[name] = [_convert_row(name, values) for values in column]
    rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    row_fields = {name: convert_to_plain_data(outputs[name]) for name in _ROW_FIELDS if name in outputs}
    dtypes = {name: str(value.dtype) for name, value in outputs.items() if hasattr(value, "dtype")}
    return CallResult(rows, row_fields, has_batch_axis, dtypes)


def _convert_row(name: str, row: Any) -> list[Any]:
    """Return a copy of one row of the field `name`, with each span as a tuple."""
    if not is_sequence(row):
        raise BadOutput(f"{name} lacks the batch dimension", "shape")
    values = convert_to_list(row)
    if values and is_sequence(values[0]) != (name == "offsets"):
        raise BadOutput(f"{name} has the wrong number of dimensions", "shape")
    return list(map(tuple, values)) if name == "offsets" else list(values)
