"""Compare expected and actual values, and yield a finding for a mismatch."""

from collections.abc import Iterator, Mapping
from typing import Any

from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import Outputs, convert_to_plain_data

_MAX_SHOWN_ENTRIES = 4


def compare_values(
    input: Input | str, output: str, expected: Any, actual: Any, message: str, **fields: Any
) -> Iterator[Finding]:
    """Yield a finding with `fields` unless `expected` equals `actual`."""
    if expected != actual and convert_to_plain_data(expected) != convert_to_plain_data(actual):
        yield Finding(input, message, expected, actual, output, **fields)


def compare_entries(
    input: Input, expected: Mapping[Any, Any], actual: Mapping[Any, Any], message: str, cause: str, origin: str = ""
) -> Iterator[Finding]:
    """Yield a finding with the first few entries in which `expected` and `actual` differ."""
    if expected == actual:
        return
    if keys := [key for key in {**expected, **actual} if expected.get(key) != actual.get(key)]:
        if len(keys) > _MAX_SHOWN_ENTRIES:  # the order of a library's vocabulary differs between runs
            keys.sort(key=str)
        expected_entries = {key: expected.get(key) for key in keys[:_MAX_SHOWN_ENTRIES]}
        actual_entries = {key: actual.get(key) for key in keys[:_MAX_SHOWN_ENTRIES]}
        yield Finding(input, message, expected_entries, actual_entries, cause=cause, origin=origin)


def compare_outputs(
    input: Input | str, expected: Outputs, actual: Outputs, message: str, **fields: Any
) -> Iterator[Finding]:
    """Yield a finding for the first output of `expected` that differs, starting with the ids."""
    for output in sorted(expected, key=lambda name: name != "ids"):
        for finding in compare_values(input, output, expected[output], actual.get(output), message, **fields):
            yield finding
            return
