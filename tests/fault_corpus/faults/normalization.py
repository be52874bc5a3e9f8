"""Faults in normalization."""

import re
import unicodedata

from tokenizers import Regex, normalizers
from transformers import BertTokenizer, TokenizersBackend

from tests.byte_tokenizer import ByteTokenizer
from tests.fault_corpus.conforming.byte_level import NormalizingTokenizer
from tests.fault_corpus.conforming.models import build_bert, build_qwen, build_roberta, build_t5
from tests.fault_corpus.conforming.sentencepiece_wrappers import SentencePieceWrapper, build_sentencepiece_unigram
from tests.fault_corpus.conforming.tiktoken_wrappers import TiktokenWrapper, build_tiktoken_wrapper
from tests.fault_corpus.fixture_files import edit_json, load_fixture
from tests.fault_corpus.predicates import differs_from_file, fails_round_trip
from tests.fault_corpus.registry import register_fault


@register_fault(
    detected_by="offsets-match-text",
    is_present=lambda tokenizer: "snews" in tokenizer.decode(tokenizer.encode("today's news")),
)
def build_greedy_apostrophe_rule(directory):
    """Normalize a possessive apostrophe with a pattern that also consumes the following space."""
    build_roberta(directory)
    with edit_json(directory / "tokenizer.json") as spec:
        spec["normalizer"] = {"type": "Replace", "pattern": {"Regex": r"['’]s\s"}, "content": "'s"}
    return TokenizersBackend.from_pretrained(directory)


class DroppedControlCharacterTokenizer(ByteTokenizer):
    def encode(self, text):
        return super().encode(text.replace("\x17", ""))


@register_fault(detected_by="nothing-lost")
def build_dropped_control_character(directory):
    """Remove U+0017 from the text."""
    return DroppedControlCharacterTokenizer()


class StrippedTrailingWhitespaceTokenizer(ByteTokenizer):
    def encode(self, text):
        return super().encode(text.rstrip())


@register_fault(detected_by="round-trip")
def build_stripped_trailing_whitespace(directory):
    """Strip trailing whitespace from the text."""
    return StrippedTrailingWhitespaceTokenizer()


class ExtraLetterFoldingTokenizer(NormalizingTokenizer):
    def encode(self, text):
        return super().encode(text.replace("ø", "o"))


@register_fault(detected_by="round-trip")
def build_extra_letter_folding(directory):
    """Replace "ø" with "o" in addition to the intended normalization."""
    return ExtraLetterFoldingTokenizer()


@register_fault(detected_by="matches-files")
def build_undeclared_normalizer(directory):
    """Apply NFC although tokenizer.json has no normalizer."""
    tokenizer = load_fixture("byte-bpe", directory)
    tokenizer.backend_tokenizer.normalizer = normalizers.NFC()
    return tokenizer


@register_fault(detected_by="case-fits-vocabulary")
def build_disabled_lowercasing(directory):
    """Disable lowercasing for an uncased vocabulary."""
    return load_fixture("wordpiece", directory, tokenizer_config=lambda config: config.update(do_lower_case=False))


class NfkcOverrideTokenizer(TokenizersBackend):
    @classmethod
    def from_pretrained(cls, *args, **options):
        tokenizer = super().from_pretrained(*args, **options)
        tokenizer.backend_tokenizer.normalizer = normalizers.NFKC()
        return tokenizer


@register_fault(detected_by="matches-files", is_present=lambda tokenizer: differs_from_file(tokenizer, "x²"))
def build_nfkc_override(directory):
    """Apply NFKC although tokenizer.json specifies NFC."""
    return build_qwen(directory, NfkcOverrideTokenizer)


class DisabledChineseSplittingTokenizer(BertTokenizer):
    @classmethod
    def from_pretrained(cls, *args, **options):
        tokenizer = super().from_pretrained(*args, **options)
        tokenizer.backend_tokenizer.normalizer.handle_chinese_chars = False
        return tokenizer


@register_fault(detected_by="matches-files", is_present=lambda tokenizer: differs_from_file(tokenizer, "你好世界"))
def build_disabled_chinese_splitting(directory):
    """Disable `handle_chinese_chars` although tokenizer.json enables it."""
    return build_bert(directory, DisabledChineseSplittingTokenizer)


@register_fault(
    detected_by="matches-files",
    is_present=lambda tokenizer: differs_from_file(tokenizer, "the\u200bdog"),
    report_url="https://github.com/huggingface/transformers/pull/44255",
)
def build_replaced_character_map(directory):
    """Replace the precompiled character map with NFKC, which differs on rare space characters."""
    tokenizer = build_t5(directory)
    tokenizer.backend_tokenizer.normalizer = normalizers.NFKC()
    return tokenizer


class UnboundedSurrogateFilterTokenizer(TiktokenWrapper):
    def encode(self, text):
        return super().encode(re.sub("[\ud800-\U0010ffff]", "\ufffd", text))


@register_fault(detected_by="matches-files", is_present=lambda tokenizer: fails_round_trip(tokenizer, "ok，😀"))
def build_unbounded_surrogate_filter(directory):
    """Replace every code point from U+D800 upwards, instead of only lone surrogates."""
    return build_tiktoken_wrapper(directory, UnboundedSurrogateFilterTokenizer)


@register_fault(
    detected_by="matches-files",
    is_present=lambda tokenizer: differs_from_file(tokenizer, "で"),
    report_url="https://github.com/huggingface/swift-transformers/pull/354",
)
def build_partial_accent_stripping(directory):
    """Strip accents as tokenizer.json specifies, except for the Japanese voicing marks."""
    tokenizer = build_bert(directory)
    marks = normalizers.Replace(Regex(r"(?![\x{3099}\x{309A}])\p{Mn}"), "")
    steps = [normalizers.BertNormalizer(strip_accents=False), normalizers.NFD(), marks]
    tokenizer.backend_tokenizer.normalizer = normalizers.Sequence(steps)
    return tokenizer


class DroppedCombiningMarkTokenizer(SentencePieceWrapper):
    def encode(self, text, add_bos=True, add_eos=False):
        characters = [
            char
            for previous_char, char in zip(" " + text, text, strict=False)
            if not unicodedata.combining(char) or unicodedata.is_normalized("NFKC", previous_char)
        ]
        return super().encode("".join(characters), add_bos, add_eos)


@register_fault(
    detected_by="matches-files",
    is_present=lambda tokenizer: tokenizer.encode("ª\u0301") == tokenizer.encode("ª"),
    report_url="https://github.com/huggingface/tokenizers/issues/2334",
)
def build_dropped_combining_mark(directory):
    """Drop a combining mark that follows a character that NFKC rewrites."""
    return build_sentencepiece_unigram(directory, DroppedCombiningMarkTokenizer)
