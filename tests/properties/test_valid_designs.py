"""Valid designs that resemble a fault, advice that must work, and the check of a very slow wrapper."""

import time

import pytest
from transformers import BertTokenizer

from tests.byte_tokenizer import ByteTokenizer
from tests.fault_corpus.conforming.models import build_bert
from tests.fault_corpus.conforming.ports import build_ported_unigram
from tests.fault_corpus.conforming.sentencepiece_wrappers import build_sentencepiece_bpe
from tests.fault_corpus.faults.chat_turns import TAGS, build_chat_model
from tests.fault_corpus.faults.limits import LimitedWrapper
from tests.fault_corpus.faults.scores import ScoresOnlyTokenizer
from tests.fault_corpus.fixture_files import FIXTURES, edit_json
from tokconform import check, load


def list_causes(tokenizer, property_id):
    result = check(tokenizer, only=property_id, effort="quick")[property_id]
    assert result.checked and not result.has_error
    return [finding.cause for finding in result.findings if finding.outcome != "library-bug"]


def test_max_length_that_includes_bos_and_eos_passes(tmp_path):
    assert list_causes(build_sentencepiece_bpe(tmp_path, LimitedWrapper), "methods-agree") == []


def test_unigram_port_agrees_with_its_scores(tmp_path):
    assert list_causes(build_ported_unigram(tmp_path, ScoresOnlyTokenizer), "matches-files") == []


@pytest.mark.parametrize("name", ["bert", "nfkc", "precompiled", "replace-anchored"])
def test_offsets_of_a_library_normalizer_pass(name):
    assert list_causes(load(str(FIXTURES / "normalizers" / f"{name}.json")), "offsets-match-text") == []


@pytest.mark.parametrize(
    ("token", "expected"),
    [("<image>", []), ("<patch>", []), ("<|pad|>", ["id-of-named-token"]), ("a", ["id-of-ordinary-token"])],
)
def test_image_token_index_must_be_a_placeholder(tmp_path, token, expected):
    tokenizer = build_chat_model(tmp_path, tokens=[*TAGS, "<image>", "<patch>"])
    with edit_json(tmp_path / "config.json") as config:
        config["image_token_index"] = tokenizer.convert_tokens_to_ids(token)
    assert list_causes(tokenizer, "files-agree") == expected


@pytest.mark.parametrize(("tokens", "expected"), [([], []), (["<|image_pad|>"], ["id-of-named-token"])])
def test_image_delimiters_are_not_placeholders(tmp_path, tokens, expected):
    tokenizer = build_chat_model(tmp_path, tokens=[*TAGS, "<image>", "</image>", *tokens])
    with edit_json(tmp_path / "config.json") as config:
        config["image_token_id"] = tokenizer.pad_token_id
    assert list_causes(tokenizer, "files-agree") == expected


def test_reproducing_a_panic_prints_nothing(capfd):
    report = check(str(FIXTURES / "byte-bpe"), only="never-crashes", effort="quick")
    assert any("PanicException" in finding.message for result in report.results for finding in result.findings)
    assert "panicked" not in capfd.readouterr().err


class RejectedSplitTokenizer(BertTokenizer):
    def _encode_plus(self, *args, **options):
        if options.get("split_special_tokens"):
            raise ValueError("split_special_tokens is not supported")
        return super()._encode_plus(*args, **options)


def test_split_special_tokens_is_advised_only_where_it_prevents_an_injection(tmp_path):
    def is_advised(tokenizer):
        [finding] = check(tokenizer, only="control-token-injection", effort="quick").results[0].findings
        return "split_special_tokens" in finding.message

    assert is_advised(build_bert(tmp_path))
    assert not is_advised(build_bert(tmp_path, RejectedSplitTokenizer))


@pytest.mark.parametrize(("max_length", "is_truncated"), [(None, False), (512, True)])
def test_slow_wrapper_and_its_copies_get_no_long_probe(monkeypatch, max_length, is_truncated):
    lengths = []

    class CubicTokenizer(ByteTokenizer):
        def __init__(self):
            self.max_length = max_length

        def encode(self, text):
            lengths.append(len(text))
            return super().encode(text)[: self.max_length]

    monkeypatch.setattr(time, "process_time", lambda: sum(length**3 for length in lengths) / 1e9)
    adapter = load(CubicTokenizer())
    assert any("truncates to 512 ids" in note for note in adapter.notes) == is_truncated
    assert max(lengths) < 2000
    lengths.clear()
    adapter.copy().ids_of("a")
    assert max(lengths) < 100
