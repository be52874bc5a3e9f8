"""Operations on sequences, such as texts and lists of ids."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

S = TypeVar("S", bound=Sequence[Any])


def split_into_batches(items: S, size: int) -> Iterator[S]:
    return (items[start : start + size] for start in range(0, len(items), size))  # type: ignore[misc]


def find_sublist(sublist: Sequence[int], ids: Sequence[int], start: int = 0) -> int | None:
    """Return the first index, from `start`, at which `sublist` occurs in `ids`, or None."""
    indices = range(start, len(ids) - len(sublist) + 1)
    return next((index for index in indices if ids[index : index + len(sublist)] == sublist), None)


def find_first_mismatch(expected: Sequence[Any], actual: Sequence[Any]) -> int:
    """Return the first index at which `expected` and `actual` differ, or the shorter length."""
    for index, (expected_item, actual_item) in enumerate(zip(expected, actual, strict=False)):
        if expected_item != actual_item:
            return index
    return min(len(expected), len(actual))


def is_subsequence(candidate: Sequence[object], sequence: Sequence[object]) -> bool:
    """Return whether deleting items from `sequence` can produce `candidate`."""
    items = iter(sequence)
    return all(item in items for item in candidate)
