"""The sizes of generated inputs, on every axis."""

from collections.abc import Iterable
from typing import Literal

from tokconform.generators.effort import Effort

type Axis = Literal["characters", "rows", "ids", "added-tokens", "turns"]

_MAX_POWERS: dict[Axis, int] = {"characters": 2**16, "rows": 2**10, "ids": 2**13, "added-tokens": 2**8, "turns": 2**6}
_MAX_QUICK_POWER = 2**6
_CONSTANT_BUDGET_FACTOR = 2
"""The sizes that come from constants total at most this many times the largest power of two, apart from one."""
_MAX_CONSTANT_FACTOR = 16
"""That one is at most this many times the largest power of two."""


def list_sizes(axis: Axis, effort: Effort, constants: Iterable[int] = ()) -> list[int]:
    """Return the sizes at which an implementation may split or cap its input, in ascending order.

    A size just above a threshold exposes a cap or a lost remainder, and a multiple exposes an empty last chunk.
    """
    max_power = _MAX_POWERS[axis] if effort.edge_case_rounds else _MAX_QUICK_POWER
    if axis in ("characters", "ids"):
        max_power = min(max_power, effort.max_text_length)
    powers = [2**exponent for exponent in range(3, max_power.bit_length())]
    sizes = {power + 1 for power in powers}
    if effort.edge_case_rounds:
        decimals = [10**exponent for exponent in range(1, len(str(max_power // 2)))]
        sizes |= {max_power // 4, decimals[-1], *(decimal + 1 for decimal in decimals)}
    return sorted(sizes | _select_constant_sizes(constants, max_power))


def list_boundaries(length: int, constants: Iterable[int]) -> list[int]:
    """Return the indices below `length` at which an implementation may split a text, in ascending order."""
    powers = (2**exponent for exponent in range(4, length.bit_length()))
    decimals = (digit * 10**exponent for exponent in range(2, len(str(length))) for digit in (1, 2, 3, 4, 5, 8))
    return sorted({index for index in (*powers, *decimals, *constants) if index < length})


def _select_constant_sizes(constants: Iterable[int], max_power: int) -> set[int]:
    """Return each constant with its neighbours while the budget lasts, and one size that exceeds them all."""
    candidates = [constant for constant in constants if constant <= _MAX_CONSTANT_FACTOR * max_power]
    sizes: set[int] = set()
    for offset in (1, 0, -1):
        for constant in candidates:
            if sum(sizes) + constant <= _CONSTANT_BUDGET_FACTOR * max_power:
                sizes.add(constant + offset)
    if candidates:
        sizes.add(max(candidates) + 1)
    return sizes
