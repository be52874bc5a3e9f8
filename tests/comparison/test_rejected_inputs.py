"""A tokenizer that rejects or truncates some texts is never reported as equivalent."""

import json

import pytest

from tests.byte_tokenizer import ByteTokenizer
from tokconform import TokconformError, check, diff, load


class AsciiOnlyTokenizer(ByteTokenizer):
    def encode(self, text):
        if not text.isascii():
            raise NotImplementedError
        return super().encode(text)


class EncodeOnlyTokenizer(ByteTokenizer):
    def decode(self, ids):
        raise NotImplementedError


class RaisingTokenizer:
    def encode(self, text):
        raise RuntimeError


def test_not_implemented_fails_for_some_texts_and_skips_for_all():
    assert check(AsciiOnlyTokenizer(), only="round-trip", effort="quick").exit_status == 1
    assert check(EncodeOnlyTokenizer(), only="round-trip", effort="quick")["round-trip"].status == "skipped"


def test_not_implemented_on_one_side_is_difference(tmp_path):
    assert diff(ByteTokenizer(), AsciiOnlyTokenizer(), effort="quick")["same-ids"].status == "failed"
    (tmp_path / "texts.txt").write_text("hello\ncafé\n", "utf-8")
    assert diff(ByteTokenizer(), AsciiOnlyTokenizer(), corpus=[tmp_path / "texts.txt"]).corpus.differing == 1


def test_diff_of_two_raising_tokenizers_is_not_evaluated():
    assert diff(RaisingTokenizer(), RaisingTokenizer(), effort="quick").exit_status == 2


def test_long_default_truncation_is_difference(fixtures):
    path = fixtures / "byte-bpe/tokenizer.json"
    truncating_tokenizer = load(path).wrapped
    truncating_tokenizer.enable_truncation(16_000)
    [finding] = diff(path, truncating_tokenizer, only="same-framing", effort="quick")["same-framing"].findings
    assert finding.cause == "default-truncation"
    assert check(truncating_tokenizer, only="truncates-unasked").results[0].status == "warned"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("chat.jsonl", json.dumps({"id": "a1", "messages": [{"content": "a cat"}]}).encode(), "Pass --column"),
        ("bare.csv", b"we sold 1 cat\nand a dog\n", "Add a header"),
        ("empty.jsonl", b'{"text": ""}\n', "none of its rows contains a text"),
        ("wide.txt", "we sold 1 cat\n".encode("utf-16-le"), "UTF-16"),
    ],
)
def test_ambiguous_corpus_is_rejected(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(TokconformError, match=message):
        diff(ByteTokenizer(), AsciiOnlyTokenizer(), corpus=[tmp_path / name])
