"""A tokenizer with only `encode` and `decode` gets its vocabulary and special tokens recovered."""

import pytest
from tokenizers import Tokenizer

from tests.byte_tokenizer import ByteTokenizer
from tokconform import check, diff, load
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.suite.digests import compute_fingerprint


class OpaqueTokenizer:
    def __init__(self, path, new_tokens=(), skips_special_tokens=False):
        backend = Tokenizer.from_file(str(path))
        backend.add_tokens(list(new_tokens))
        self.encode = lambda text: backend.encode(text).ids
        self.decode = lambda ids: backend.decode(ids, skip_special_tokens=skips_special_tokens)


@pytest.mark.parametrize("name", ["byte-bpe/tokenizer.json", "pipelines/roberta.json", "wordpiece/tokenizer.json"])
def test_recovered_tokens_are_those_of_file(name, fixtures):
    declared = TokenizerUnderTest(load(fixtures / name)).tokens
    recovered = TokenizerUnderTest(load(OpaqueTokenizer(fixtures / name))).tokens
    expected_texts = {id: text.strip() for id, text in declared.texts_by_id.items()}
    assert {id: text.strip() for id, text in recovered.texts_by_id.items()} == expected_texts
    assert recovered.added_ids == {text: id for text, id in declared.added_ids.items() if id != declared.unknown_id}


@pytest.mark.parametrize("skips_special_tokens", [False, True])
@pytest.mark.parametrize("name", ["pipelines/roberta.json", "wordpiece/tokenizer.json"])
def test_recovered_special_tokens_pass(name, skips_special_tokens, fixtures):
    tokenizer = OpaqueTokenizer(fixtures / name, skips_special_tokens=skips_special_tokens)
    report = check(tokenizer, only=["added-token-atomic", "added-token-spacing"], effort="quick")
    assert [result.status for result in report.results] == ["passed", "passed"]


@pytest.mark.parametrize("get_piece", [lambda id: bytes([id % 256]), lambda id: f"<extra {id}>".encode()])
def test_scan_ends_if_decode_never_raises(get_piece):
    class LenientTokenizer:
        encode = ByteTokenizer.encode

        def decode(self, ids):
            return b"".join(bytes([id]) if id < 256 else get_piece(id) for id in ids).decode(errors="replace")

    assert list(TokenizerUnderTest(load(LenientTokenizer())).tokens.recovered_texts) == list(range(128))


def test_recovered_vocabularies_are_compared(fixtures):
    path = fixtures / "byte-bpe/tokenizer.json"
    result = diff(OpaqueTokenizer(path, ["zyzzyva"]), OpaqueTokenizer(path), only="same-vocabulary")["same-vocabulary"]
    assert [(finding.cause, list(finding.expected)) for finding in result.findings] == [("missing-tokens", ["zyzzyva"])]
    assert diff(path, OpaqueTokenizer(path, skips_special_tokens=True), only="same-vocabulary").ok


def test_recovered_vocabulary_is_not_fingerprinted(fixtures):
    tokenizer = TokenizerUnderTest(load(OpaqueTokenizer(fixtures / "byte-bpe/tokenizer.json")))
    assert tokenizer.tokens.added_tokens
    assert compute_fingerprint(tokenizer, ["vocabulary", "added-tokens", "eos-id"]).parts == {}
