"""An edit changes one member of a JSON file, and no other byte."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokconform.fixing.json_edits import REMOVED, set_member

KEYS = st.sampled_from(["a", "b", '"}', "é"])
VALUES = st.recursive(st.none() | st.integers() | st.text(',:{}"\\\n'), lambda values: st.dictionaries(KEYS, values))


@given(st.dictionaries(KEYS, VALUES), KEYS, VALUES | st.just(REMOVED), st.sampled_from([None, 0, 2, "\t"]))
def test_edit_equals_assignment(document, key, value, indent):
    expected = {name: item for name, item in {**document, key: value}.items() if item is not REMOVED}
    assert json.loads(set_member(json.dumps(document, indent=indent), key, value)) == expected


@pytest.mark.parametrize(
    ("text", "path", "expected"),
    [
        ('{"score":-1.50e-7,"a":1}', "a", '{"score":-1.50e-7,"a":2}'),
        ('{\r\n\t"b": "\\u00e9"\r\n}', "a", '{\r\n\t"b": "\\u00e9",\r\n\t"a": 2\r\n}'),
        ('{"a": 1, "text_config": {"a": 1}}', "text_config.a", '{"a": 1, "text_config": {"a": 2}}'),
    ],
)
def test_other_bytes_are_kept(text, path, expected):
    assert set_member(text, path, 2) == expected
