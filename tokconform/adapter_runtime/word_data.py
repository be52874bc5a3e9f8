"""Deterministic values for the parameters that take one value per word, selected by the parameter's name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

_BOUNDARY_BOXES = {2: [0, 990, 1000, 1000], 4: [0, 0, 0, 0], 7: [500, 7, 500, 7]}
_REPEATED_INDEX = 3
"""This word has the same values as the word before it."""


def generate_word_values(parameter: str, word_count: int, row_index: int, tags: Sequence[str]) -> list[Any]:
    """Return the values of `parameter` for one row. They differ between rows. `tags` are the known HTML tags."""
    keys = [3 * row_index + index - (index == _REPEATED_INDEX) for index in range(word_count)]
    if "box" in parameter:
        return [_generate_box(key) for key in keys]
    if "xpath" in parameter:
        return [_generate_xpath(key, tags) for key in keys]
    return [(1 + 4 * key) % 5 + key // 5 % 7 for key in keys]


def _generate_box(key: int) -> list[int]:
    left, top = (511 + 389 * key) % 900, (23 + 257 * key) % 900
    return list(_BOUNDARY_BOXES.get(key, [left, top, left + 41, top + 13]))


def _generate_xpath(key: int, tags: Sequence[str]) -> str:
    """Return a path that may have an unknown tag, and may exceed the usual limits of depth and subscript."""
    tags = [*tags[:2], *tags[-2:], "unknown"]
    subscripts = ("", f"[{key + 1}]", "", "[12]", "[1234]")
    depth = 60 if key == 4 else 2 + key % 4
    return "".join(f"/{tags[(key + level) % len(tags)]}{subscripts[(key + 2 * level) % 5]}" for level in range(depth))
