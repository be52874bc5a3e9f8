"""The config, the vocabulary and the files decide what is intended, and a deliberate design does not fail."""

import re
import string
import unicodedata

import pytest
from transformers import GPT2Tokenizer

from tests.byte_tokenizer import ByteTokenizer
from tests.fault_corpus import FAULTS
from tests.fault_corpus.conforming.character_level import CharacterTokenizer
from tests.fault_corpus.conforming.models import build_bert, build_gpt2
from tests.fault_corpus.conforming.source_ports import MergesFileTokenizer, build_merges_file_port
from tests.fault_corpus.fixture_files import copy_pipeline
from tokconform import check, load
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.properties import PROPERTIES


def list_causes(tokenizer, property_id):
    result = check(tokenizer, only=property_id, effort="quick")[property_id]
    assert not result.has_error, result.reason
    return [finding.cause for finding in result.findings]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("build_ignored_add_prefix_space", "ignores-add_prefix_space"),
        ("build_stripped_accents_despite_vocabulary", "undeclared-accent-stripping"),
        ("build_replaced_newlines_despite_vocabulary", "undeclared-newline-replacement"),
        ("build_unknown_token_despite_byte_alphabet", "no-byte-fallback"),
        ("build_separator_omitted_by_wrapper", "no-sep-token"),
    ],
)
def test_fault_has_its_cause(name, cause, tmp_path):
    assert cause in list_causes(FAULTS[name].build(tmp_path), FAULTS[name].detected_by)


class PrefixingWrapper:
    def __init__(self, tokenizer, prefix=(), preprocess=str):
        self.tokenizer, self.prefix, self.preprocess = tokenizer, prefix, preprocess

    def encode(self, text):
        return [*self.prefix, *self.tokenizer.encode(self.preprocess(text), add_special_tokens=False)]

    def decode(self, ids):
        return self.tokenizer.decode(ids, clean_up_tokenization_spaces=False)


@pytest.mark.parametrize("roles", [[], ["cls"], ["sep"]])
def test_wrapper_may_choose_its_special_tokens(roles, tmp_path):
    bert = build_bert(tmp_path)
    prefix = [getattr(bert, f"{role}_token_id") for role in roles]
    assert list_causes(PrefixingWrapper(bert, prefix), "framing") == []


def test_inner_config_does_not_constrain_wrapper(tmp_path):
    tokens = {f"{role}_token": f"[{role.upper()}]" for role in ("cls", "sep", "unk")}
    copy_pipeline(tmp_path, "bert-cased", do_lower_case=False, add_eos_token=True, eos_token="[SEP]", **tokens)
    bert = load(tmp_path).wrapped
    wrapper = PrefixingWrapper(bert, [bert.cls_token_id], str.lower)
    assert list_causes(wrapper, "round-trip") == list_causes(wrapper, "framing") == []


class CleaningWrapper(PrefixingWrapper):
    def decode(self, ids):
        return self.tokenizer.decode(ids, clean_up_tokenization_spaces=True)


def test_wrapper_may_clean_up_spaces(tmp_path):
    wrapper = CleaningWrapper(build_bert(tmp_path))
    assert list_causes(wrapper, "round-trip") == list_causes(wrapper, "reencode-stable") == []


class AccentKeepingTokenizer(ByteTokenizer):
    def __init__(self, do_lower_case=True, strip_accents=False):
        self.do_lower_case = do_lower_case

    def encode(self, text):
        return super().encode(text.lower())


class NormalizingCharacterTokenizer(CharacterTokenizer):
    def tokenize(self, text):
        return super().tokenize(unicodedata.normalize("NFKC", text))


class SpacedWordTokenizer(CharacterTokenizer):
    def tokenize(self, text):
        return [word if word in self.ids else self.unk_token for word in re.findall(r"(?s) ?\w+|.", text)]


LATIN_CHARACTERS = list(map(chr, range(0x180)))


@pytest.mark.parametrize(
    ("tokenizer", "property_id"),
    [
        (AccentKeepingTokenizer(), "round-trip"),
        (NormalizingCharacterTokenizer(LATIN_CHARACTERS), "round-trip"),
        (CharacterTokenizer(LATIN_CHARACTERS), "known-words-known"),
        (SpacedWordTokenizer([*string.printable, " a", "the", "world", "hello"]), "nothing-lost"),
    ],
)
def test_valid_design_has_no_finding(tokenizer, property_id):
    assert list_causes(tokenizer, property_id) == []


class SmallerVocabularyTokenizer(MergesFileTokenizer):
    def read_merges(self, path):
        merges = super().read_merges(path)
        for pair in merges[-20:]:
            del self.tokens[self.vocab.pop("".join(pair))]
        return merges[:-20]


def test_port_may_use_only_the_first_merges(tmp_path):
    assert list_causes(build_merges_file_port(tmp_path, SmallerVocabularyTokenizer), "matches-files") == []


class DelegatingTokenizer(GPT2Tokenizer):
    def _encode_plus(self, *args, **kwargs):
        return super()._encode_plus(*args, **kwargs)


def test_files_get_bulk_texts_only_if_code_or_data_differs(tmp_path):
    def needs_bulk_texts(tokenizer):
        return PROPERTIES["matches-files"].clauses[0].bulk(TokenizerUnderTest(load(tokenizer)))

    tokenizer = build_gpt2(tmp_path)
    assert not needs_bulk_texts(tokenizer)
    assert needs_bulk_texts(DelegatingTokenizer.from_pretrained(tmp_path))
    assert needs_bulk_texts(PrefixingWrapper(tokenizer))
    tokenizer.backend_tokenizer.pre_tokenizer.use_regex = False
    assert needs_bulk_texts(tokenizer)
