"""Findings for values that must be equal."""

from tokconform import Input
from tokconform.comparison.outputs import compare_entries


def test_shown_entries_do_not_depend_on_mapping_order():
    entries = [(token, id) for id, token in enumerate("abcdefghijkl")]
    [forward] = compare_entries(Input(), dict(entries), {}, "tokens differ", "tokens")
    [backward] = compare_entries(Input(), dict(reversed(entries)), {}, "tokens differ", "tokens")
    assert forward.expected == backward.expected == dict(entries[:4])
