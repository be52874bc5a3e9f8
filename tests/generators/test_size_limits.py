"""A tokenizer that fails `linear-time` receives no input that would not finish."""

import pytest

from tests.byte_tokenizer import ByteTokenizer
from tests.fault_corpus.faults.sizes import PrefixDecodeTokenizer, RowSearchTokenizer
from tests.generators.test_own_constants import create_workload
from tokconform import check


@pytest.mark.parametrize(("cls", "axis"), [(PrefixDecodeTokenizer, "characters"), (RowSearchTokenizer, "rows")])
def test_superlinear_axis_loses_its_largest_sizes(cls, axis):
    assert create_workload(cls()).list_sizes(axis)[-1] < create_workload(ByteTokenizer()).list_sizes(axis)[-1]


def test_long_run_is_shortened_without_linear_time():
    lengths = []

    class QuadraticSpacesTokenizer(ByteTokenizer):
        def encode(self, text):
            lengths.append(text.count("  "))
            sum(range(lengths[-1] ** 2))
            return super().encode(text)

    assert check(QuadraticSpacesTokenizer(), only="never-crashes", effort="quick").exit_status == 0
    assert max(lengths) < 5000
