"""What is reported for a newly trained tokenizer, and the valid designs that are not."""

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from tests.fault_corpus import FAULTS
from tests.trained_tokenizers import (
    append_tokens,
    build_trained_tokenizer,
    enable_byte_fallback,
    read_source_lines,
    train_sentencepiece,
)
from tokconform import check

PROPERTY_IDS = ["known-words-known", "tokens-reachable", "ascii-preserved"]


def list_findings(tokenizer, only=PROPERTY_IDS):
    report = check(tokenizer, only=only, effort="quick")
    assert not any(result.has_error for result in report.results)
    return [finding for result in report.results for finding in result.findings]


@pytest.mark.parametrize("kind", ["byte-level", "metaspace", "wordpiece"])
def test_unmodified_trained_tokenizer_has_no_findings(kind):
    assert list_findings(build_trained_tokenizer(kind)) == []


@pytest.mark.parametrize("missing_byte", [0x00, 0x85, 0xC2, 0xE0, 0xED, 0xF0, 0xF4])
def test_any_missing_byte_token_fails(missing_byte):
    byte_values = [byte for byte in range(256) if byte != missing_byte]
    tokenizer = build_trained_tokenizer("metaspace", lambda document: enable_byte_fallback(document, byte_values))
    [finding] = list_findings(tokenizer)
    assert (finding.cause, finding.severity) == ("no-byte-fallback", "failed")
    assert f"<0x{missing_byte:02X}>" in finding.message and missing_byte in finding.input.text.encode()


def test_byte_fallback_needs_no_token_for_a_known_character_or_an_invalid_byte():
    byte_values = [byte for byte in range(256) if byte not in (ord("a"), 0xC0, 0xFF)]
    tokenizer = build_trained_tokenizer("metaspace", lambda document: enable_byte_fallback(document, byte_values))
    assert list_findings(tokenizer) == []


def test_unreachable_tokens_are_counted_and_quoted(tmp_path):
    tokenizer = FAULTS["build_normalizer_added_after_training"].build(tmp_path)
    words = [token.removeprefix("##") for token in tokenizer.get_vocab()]
    cased_words = [word for word in words if len(word) > 1 and word != word.lower()]
    [finding] = list_findings(tokenizer)
    assert finding.severity == "warned"
    assert f"{len(cased_words)} of the 2,000 tokens" in finding.message
    assert sum(repr(word) in finding.message for word in set(cased_words)) >= 3


def test_reserved_tokens_need_not_be_reachable():
    placeholders = ["<reserved_1>", "[unused7]", "filler0001"]
    assert not list_findings(
        build_trained_tokenizer("byte-level", lambda document: append_tokens(document, placeholders))
    )


def test_default_sentencepiece_gets_one_warning():
    model = train_sentencepiece()
    [finding] = list_findings(model)
    prefix, _, characters = finding.message.partition(": ")
    assert finding.severity == "warned" and prefix.startswith("encoding loses newlines and indentation")
    assert {"J", "Q", "$"} <= set(characters.split())
    assert all(model.unk_id() in model.encode(character) for character in characters.split())


@pytest.mark.parametrize(
    ("options", "expected_causes"),
    [({}, ["lost-whitespace"]), ({"normalization_rule_name": "identity", "remove_extra_whitespaces": False}, [])],
)
def test_sentencepiece_for_source_code_must_keep_whitespace(options, expected_causes):
    findings = list_findings(train_sentencepiece(byte_fallback=True, model_type="bpe", **options))
    assert [finding.cause for finding in findings] == expected_causes


def test_subwords_without_a_word_suffix_are_reachable():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    trainer = trainers.BpeTrainer(vocab_size=2000, end_of_word_suffix="</w>", show_progress=False)
    tokenizer.train_from_iterator(read_source_lines(), trainer)
    assert list_findings(tokenizer, "tokens-reachable") == []


@pytest.mark.parametrize(
    ("name", "expected_causes"),
    [
        ("google-bert/bert-base-uncased", []),
        ("FacebookAI/roberta-base", []),
        ("google-t5/t5-small", ["unknown-characters"]),
    ],
)
def test_real_model(name, expected_causes):
    findings = list_findings(name, ["tokens-reachable", "ascii-preserved"])
    assert [finding.cause for finding in findings] == expected_causes
