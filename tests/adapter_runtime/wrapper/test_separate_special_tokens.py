"""A port may keep its special tokens out of its `vocab` attribute."""

import pytest

from tokconform import check


class LetterTokenizer:
    def __init__(self, **attributes):
        self.tokens = [*"abcdefghijklmnopqrstuvwxyz ", "<|end|>"]
        self.vocab = {token: token_id for token_id, token in enumerate(self.tokens[:-1])}
        vars(self).update(attributes)

    def encode(self, text):
        return [27] if text == "<|end|>" else [self.vocab[character] for character in text if character in self.vocab]

    def decode(self, ids):
        return "".join(self.tokens[token_id] for token_id in ids)


@pytest.mark.parametrize(
    ("attributes", "expected_status"),
    [
        ({"vocab_size": 28}, "passed"),
        ({"special_tokens": {"<|end|>": 27}}, "passed"),
        ({"vocab_size": 29}, "failed"),
    ],
)
def test_size_counts_separate_special_tokens(attributes, expected_status):
    report = check(LetterTokenizer(**attributes), only="vocabulary-size", effort="quick")
    assert report["vocabulary-size"].status == expected_status
