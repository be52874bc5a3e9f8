"""The seeded backend generates only values that a strategy permits, and reaches all of a large sequence."""

import math

import pytest
from hypothesis import strategies as st

from tokconform.generators.engine import generate_values


@pytest.mark.parametrize(
    ("strategy", "is_permitted"),
    [
        (st.integers(min_value=-5), lambda value: value >= -5),
        (st.integers(max_value=-(10**30)), lambda value: value <= -(10**30)),
        (st.integers(-(2**40), 2**70), lambda value: -(2**40) <= value <= 2**70),
        (st.floats(0, 1, exclude_max=True), lambda value: math.copysign(1, value) == 1 and value < 1),
        (st.floats(allow_nan=False, allow_infinity=False), math.isfinite),
        (st.floats(max_value=-3), lambda value: value <= -3),
        (st.binary(min_size=2, max_size=5), lambda value: 2 <= len(value) <= 5),
        (st.text("xyz", min_size=3, max_size=9), lambda value: 3 <= len(value) <= 9 and not value.strip("xyz")),
    ],
)
def test_values_are_permitted_and_varied(strategy, is_permitted):
    values = generate_values(strategy, 100, "seed")
    assert all(map(is_permitted, values))
    assert len(set(values)) > 50


def test_large_sequence_is_sampled_uniformly():
    values = generate_values(st.sampled_from(range(100_000)), 100, "seed")
    assert 30 < sum(value >= 50_000 for value in values) < 70
