"""The deliberate designs of transformers classes are not failures, and a similar bug in another class still is."""

import string

import pytest
from tokenizers.pre_tokenizers import PreTokenizer
from transformers import (
    AddedToken,
    BertTokenizer,
    ClvpTokenizer,
    CodeLlamaTokenizer,
    EsmcTokenizer,
    GPT2Tokenizer,
    GPTSw3Tokenizer,
    PLBartTokenizer,
    ProphetNetTokenizer,
    SiglipTokenizer,
    SplinterTokenizer,
    VitsTokenizer,
)

from tests.fault_corpus import FAULTS
from tests.fault_corpus.sequence_models import write_vocabulary
from tokconform import Input, check, try_property

TEXT_PROPERTIES = ["round-trip", "nothing-lost", "reencode-stable"]


def list_failed_ids(tokenizer, property_ids):
    results = check(tokenizer, only=property_ids, effort="quick").results
    assert all(result.checked for result in results)
    return [result.id for result in results if result.is_failure()]


@pytest.fixture
def model_path(fixtures):
    return str(fixtures / "sentencepiece/unigram.model")


@pytest.mark.parametrize("cls", [SiglipTokenizer, GPTSw3Tokenizer])
def test_preprocessing_of_library_class_is_a_normalizer(cls, model_path):
    assert list_failed_ids(cls(model_path), TEXT_PROPERTIES) == []


def test_preprocessing_of_subclass_is_under_test(model_path):
    class DroppingTokenizer(GPTSw3Tokenizer):
        def preprocess_text(self, text):
            return super().preprocess_text(text).replace(",", "")

    assert try_property("nothing-lost", DroppingTokenizer(model_path), Input("a, b"))


def test_accent_stripping_is_inferred_from_a_tiny_vocabulary(tmp_path):
    (path := tmp_path / "vocab.txt").write_text("[UNK]\n[SEP]\n[PAD]\nwant\n##ed\nlow\n")
    assert list_failed_ids(ProphetNetTokenizer(str(path)), TEXT_PROPERTIES[:2]) == []


@pytest.mark.parametrize("cls", [PLBartTokenizer, type("Subclass", (PLBartTokenizer,), {})])
def test_ignored_cleanup_option_is_one_library_bug(cls, model_path):
    assert list_failed_ids(cls(model_path), ["reencode-stable", "tokens-match-ids"]) == []


@pytest.mark.parametrize("max_length", [2, 3])
def test_truncated_empty_pair_has_its_own_cause(max_length, tmp_path):
    (path := tmp_path / "vocab.txt").write_text("[UNK]\n[SEP]\n[PAD]\nlow\n")
    input = Input("low low", "", options={"truncation": True, "max_length": max_length})
    findings = try_property("truncation", ProphetNetTokenizer(str(path), truncation_side="left"), input)
    assert [finding.cause for finding in findings] == ["empty-pair-loses-separator"]


def test_offsets_after_a_removed_first_character_have_their_own_cause(fixtures):
    findings = try_property("offsets-match-text", fixtures / "pipelines/t5.json", Input("\x1cthe"))
    assert {finding.cause for finding in findings} == {"first-character-removed"}


def test_tiny_byte_level_vocabulary_warns_of_missing_bytes():
    tokenizer = GPT2Tokenizer(vocab={token: id for id, token in enumerate("lowĠ")}, merges=[])
    [result] = check(tokenizer, only=["nothing-lost"], effort="quick").results
    assert (result.status, result.findings[0].cause) == ("warned", "missing-byte")


def test_normalizer_and_cleanup_of_tiny_byte_level_class_are_inferred(tmp_path):
    write_vocabulary(tmp_path / "vocab.json", "[UNK]", "[SPACE]", *"lowĠ")
    (tmp_path / "merges.txt").write_text("#version: 0.2\n")
    assert list_failed_ids(ClvpTokenizer.from_pretrained(tmp_path), ["pickle", *TEXT_PROPERTIES[:2]]) == []


def test_interspersed_blanks_and_filtered_characters_pass(tmp_path):
    write_vocabulary(tmp_path / "vocab.json", "<pad>", "<unk>", *" <>", *string.ascii_lowercase)
    tokenizer = VitsTokenizer.from_pretrained(tmp_path, phonemize=False)
    assert list_failed_ids(tokenizer, ["nothing-lost", "added-token-spacing", "split-special-tokens"]) == []


def test_escape_sequence_with_unknown_tokens_passes_unless_the_decoder_changes_text(tmp_path):
    class EscapingTokenizer(ProphetNetTokenizer):
        def _tokenize(self, text):
            return list(text.replace("&", "&lo;"))

        def convert_tokens_to_string(self, tokens):
            return "".join(tokens).replace("&lo;", "&")

    class ReplacingTokenizer(EscapingTokenizer):
        def convert_tokens_to_string(self, tokens):
            return super().convert_tokens_to_string(tokens).replace("[UNK]w", "[UNK]o")

    (path := tmp_path / "vocab.txt").write_text("[UNK]\n[SEP]\n[PAD]\nl\no\nw\n")
    assert not try_property("nothing-lost", EscapingTokenizer(str(path)), Input("w&w"))
    assert try_property("nothing-lost", ReplacingTokenizer(str(path)), Input("w&w"))


def test_state_that_infilling_changes_is_not_attributed_to_assignments():
    tokenizer = CodeLlamaTokenizer(vocab={token: id for id, token in enumerate(["<unk>", "<s>", "</s>", *"▁ab"])})
    findings = check(tokenizer, only=["stateless"], effort="quick")["stateless"].findings
    [finding] = [finding for finding in findings if finding.outcome == "failed"]
    assert finding.cause == "changed"
    assert tokenizer.fill_token in finding.input.as_python()


def test_one_character_special_token_cannot_be_split():
    assert list_failed_ids(EsmcTokenizer(), ["split-special-tokens"]) == []


def test_longer_special_token_must_be_split(fixtures):
    class UnsplitTokenizer(BertTokenizer):
        def __call__(self, *args, split_special_tokens=None, **kwargs):
            return super().__call__(*args, **kwargs)

    tokenizer = UnsplitTokenizer.from_pretrained(fixtures / "wordpiece")
    tokenizer.add_tokens([AddedToken("||", special=True)])
    input = Input("||", options={"split_special_tokens": True, "add_special_tokens": False})
    assert try_property("split-special-tokens", tokenizer, input)


def test_save_that_corrupts_the_tokenizer_fails_one_check(tmp_path):
    tokenizer = FAULTS["build_escaping_in_place"].build(tmp_path)
    results = check(tokenizer, only=["save-load", "stateless", "vocabulary-bijective"]).results
    causes = [(result.id, finding.cause) for result in results for finding in result.findings]
    assert causes == [("save-load", "changed-by-saving")]
    assert " " in tokenizer.ids


def test_ordinary_token_of_pair_template_need_not_be_marked_from_ids():
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[QUESTION]", ".", "a", "the", "cat"]
    tokenizer = SplinterTokenizer({token: id for id, token in enumerate(tokens)})
    assert list_failed_ids(tokenizer, ["special-tokens-mask"]) == []


def test_inferred_lowercasing_does_not_decide_offsets_of_sharp_s():
    class SpaceSplitter:
        def pre_tokenize(self, text):
            text.split(lambda _, piece: piece.split(" ", "removed"))

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "the", "cat", "ß", "s", "##s", *"etéüà"]
    tokenizer = BertTokenizer({token: id for id, token in enumerate(tokens)})
    tokenizer.backend_tokenizer.pre_tokenizer = PreTokenizer.custom(SpaceSplitter())  # it hides the pipeline
    assert list_failed_ids(tokenizer, ["offsets-match-text"]) == []


def test_expanded_character_may_belong_only_to_its_last_token(model_path):
    assert list_failed_ids(model_path, ["offsets-match-text"]) == []
