"""A Hypothesis backend whose choices depend on the seed alone.

The default backend mixes in the constants of every local module that has been imported, so its choices differ between
projects and between workers. It also prefers the first 256 elements of a sequence, such as a vocabulary.
`PrimitiveProvider` and `AVAILABLE_PROVIDERS` are Hypothesis's documented interface for alternative backends.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from random import Random
from typing import Any

from hypothesis.internal.conjecture.providers import AVAILABLE_PROVIDERS, PrimitiveProvider

_BACKEND_NAME = "tokconform"
_MAX_UNIFORM_RANGE = 2**21
"""Larger than any vocabulary, and than the number of code points."""
_INTEGER_BIT_COUNTS = (3, 3, 7, 7, 12, 16, 32, 64, 128)
_ALPHABET_PREFIX_LENGTHS = (0x80, 0x80, 0x250, 0x3400, 0x20000, 0x110000)
_MEAN_LENGTHS = (3, 6, 6, 16)
_MAX_EXTRA_LENGTH = 200
_SPECIAL_FLOATS = (0.0, -0.0, 1.0, -1.0, 0.5, math.inf, -math.inf, math.nan, sys.float_info.min, sys.float_info.max)

_current_random: ContextVar[Random] = ContextVar("current_random")


@contextmanager
def use_seeded_backend(seed: str) -> Iterator[str]:
    """Yield the `backend` setting of a Hypothesis test that runs inside this context and draws from `seed`."""
    AVAILABLE_PROVIDERS[_BACKEND_NAME] = _SeededProvider
    token = _current_random.set(Random(seed))
    try:
        yield _BACKEND_NAME
    finally:
        _current_random.reset(token)


class _SeededProvider(PrimitiveProvider):
    def __init__(self, conjecturedata: Any, /) -> None:
        super().__init__(conjecturedata)
        self._random = _current_random.get()

    def draw_boolean(self, p: float = 0.5) -> bool:
        return self._random.random() < p

    def draw_integer(
        self,
        min_value: int | None = None,
        max_value: int | None = None,
        *,
        weights: dict[int, float] | None = None,
        shrink_towards: int = 0,
    ) -> int:
        if weights and self.draw_boolean(sum(weights.values())):
            return self._random.choices(list(weights), list(weights.values()))[0]
        if min_value is not None and max_value is not None and max_value - min_value < _MAX_UNIFORM_RANGE:
            return self._random.randint(min_value, max_value)
        center = shrink_towards if min_value is None else max(shrink_towards, min_value)
        center = center if max_value is None else min(center, max_value)
        radius = 2 ** self._random.choice(_INTEGER_BIT_COUNTS)
        return self._random.randint(
            center - radius if min_value is None else max(min_value, center - radius),
            center + radius if max_value is None else min(max_value, center + radius),
        )

    def draw_float(
        self,
        *,
        min_value: float = -math.inf,
        max_value: float = math.inf,
        allow_nan: bool = True,
        smallest_nonzero_magnitude: float,
    ) -> float:
        def is_permitted(value: float) -> bool:
            if math.isnan(value):
                return allow_nan
            if value == 0:  # -0.0 is less than 0.0 as a bound
                return _get_sort_key(min_value) <= _get_sort_key(value) <= _get_sort_key(max_value)
            return min_value <= value <= max_value and abs(value) >= smallest_nonzero_magnitude

        fraction = self._random.random()
        offset = self.draw_integer() * fraction
        interpolated = min_value * (1 - fraction) + max_value * fraction
        candidates = [interpolated, offset, min_value + abs(offset), max_value - abs(offset)]
        values = [value for value in candidates if min_value < value < max_value and is_permitted(value)]
        if not values or self.draw_boolean(0.2):
            values = [value for value in (min_value, max_value, *_SPECIAL_FLOATS) if is_permitted(value)]
        return self._random.choice(values)

    def draw_string(self, intervals: Any, *, min_size: int = 0, max_size: int = sys.maxsize) -> str:
        if not intervals:
            return ""
        characters: list[str] = []
        for _ in range(self._draw_length(min_size, max_size)):
            if characters and self.draw_boolean(0.15):
                characters.append(characters[-1])
            else:
                limit = min(len(intervals), self._random.choice(_ALPHABET_PREFIX_LENGTHS))
                characters.append(chr(intervals[self._random.randrange(limit)]))
        return "".join(characters)

    def draw_bytes(self, min_size: int = 0, max_size: int = sys.maxsize) -> bytes:
        return self._random.randbytes(self._draw_length(min_size, max_size))

    def _draw_length(self, min_size: int, max_size: int) -> int:
        extra_length = round(self._random.expovariate(1 / self._random.choice(_MEAN_LENGTHS)))
        return min(min_size + min(extra_length, _MAX_EXTRA_LENGTH), max_size)


def _get_sort_key(value: float) -> tuple[float, float]:
    return value, math.copysign(1, value)
