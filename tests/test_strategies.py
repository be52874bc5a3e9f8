"""The public Hypothesis strategies reach a tokenizer's own tokens, and shrink to minimal examples."""

from random import Random

import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

from tokconform import load, strategies


def find_example(strategy, condition):
    return find(strategy, condition, random=Random(0), settings=settings(max_examples=1000))


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (lambda text: any(map(str.isdigit, text)), "0"),
        (lambda text: "  " in text, "  "),
        (lambda text: not text.isascii(), "\x80"),
        (lambda text: text != text.lower(), "A"),
    ],
)
def test_text_shrinks_to_minimal_example(condition, expected):
    assert find_example(strategies.texts(), condition) == expected


def test_text_contains_added_token(fixtures):
    strategy = strategies.texts(fixtures / "byte-bpe/tokenizer.json")
    assert find_example(strategy, lambda text: "<|im_start|>" in text) == "<|im_start|>"


def test_structures_shrink_to_minimal_examples():
    assert find_example(strategies.pairs(), lambda pair: pair[1]) == ("", "0")
    assert find_example(strategies.batches(max_size=3), lambda batch: len(batch) >= 3) == ["", "", ""]
    messages = find_example(strategies.conversations(), lambda messages: messages[0]["role"] == "system")
    assert messages == [{"role": role, "content": ""} for role in ("system", "user", "assistant")]


def test_clean_text_has_no_unknown_token_in_small_vocabulary(fixtures):
    adapter = load(fixtures / "models/word-level.json")
    strategy = strategies.clean_texts(adapter)

    @given(st.data())
    def check_texts(data):
        assert adapter.token_to_id("<unk>") not in adapter.ids_of(data.draw(strategy))

    check_texts()
    assert find_example(strategy, lambda text: len(adapter.ids_of(text)) >= 3)
