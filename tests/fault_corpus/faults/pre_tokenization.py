"""Faults in split patterns and in other splitting of the input text."""

import re

from tokenizers import Regex, pre_tokenizers
from transformers import TokenizersBackend

from tests.fault_corpus.conforming.models import build_llama_3, build_qwen
from tests.fault_corpus.conforming.ports import PortedBpeTokenizer, RankBpeTokenizer, build_ported_bpe
from tests.fault_corpus.conforming.sentencepiece_wrappers import SentencePieceWrapper, build_sentencepiece_bpe
from tests.fault_corpus.conforming.tiktoken_wrappers import TiktokenWrapper, build_tiktoken_wrapper
from tests.fault_corpus.fixture_files import edit_json, load_fixture, read_json
from tests.fault_corpus.predicates import differs_from_file, fails_round_trip
from tests.fault_corpus.registry import register_fault


@register_fault(
    detected_by="round-trip",
    is_present=lambda tokenizer: fails_round_trip(tokenizer, "__init__", add_special_tokens=False),
)
def build_underscore_dropping_split(directory):
    """Keep only the matches of a split pattern whose punctuation class excludes the underscore."""
    build_llama_3(directory)
    with edit_json(directory / "tokenizer.json") as spec:
        split = spec["pre_tokenizer"]["pretokenizers"][0]
        pattern = split["pattern"]["Regex"].replace(r"[^\s\p{L}\p{N}]", r"[^\s\w]")
        split.update(pattern={"Regex": pattern}, behavior="Removed", invert=True)
    return TokenizersBackend.from_pretrained(directory)


@register_fault(
    detected_by="round-trip", is_present=lambda tokenizer: fails_round_trip(tokenizer, "x²", add_special_tokens=False)
)
def build_numeral_dropping_split(directory):
    """Keep only the matches of a split pattern whose digit class is ASCII, which drops other numerals."""
    build_qwen(directory)
    with edit_json(directory / "tokenizer.json") as spec:
        split = spec["pre_tokenizer"]["pretokenizers"][0]
        pattern = split["pattern"]["Regex"].replace(r"|\p{N}|", "|[0-9]|")
        split.update(pattern={"Regex": pattern}, behavior="Removed", invert=True)
    return TokenizersBackend.from_pretrained(directory)


class UnmatchedUnderscoreTokenizer(RankBpeTokenizer):
    def split_words(self, text):
        return re.findall(r" ?[^\W\d_]{1,64}| ?\d{1,3}| ?[^\s\w]{1,64}|\s", text)


@register_fault(detected_by="round-trip", is_present=lambda tokenizer: fails_round_trip(tokenizer, "snake_case"))
def build_unmatched_underscore(directory):
    """Port the split pattern to `re` so that no alternative matches an underscore."""
    return build_tiktoken_wrapper(directory, UnmatchedUnderscoreTokenizer)


class UnmatchedCombiningMarkTokenizer(PortedBpeTokenizer):
    pattern = r"""'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}\p{M}]+|\s+(?!\S)|\s+"""


@register_fault(detected_by="round-trip", is_present=lambda tokenizer: fails_round_trip(tokenizer, "हिन्दी"))
def build_unmatched_combining_mark(directory):
    """Use a split pattern in which no alternative matches a combining mark."""
    return build_ported_bpe(directory, UnmatchedCombiningMarkTokenizer)


class CaseInsensitiveSplitTokenizer(PortedBpeTokenizer):
    pattern = "(?i)" + PortedBpeTokenizer.pattern


@register_fault(detected_by="matches-files", is_present=lambda tokenizer: differs_from_file(tokenizer, "'The end'"))
def build_case_insensitive_split(directory):
    """Compile the split pattern case-insensitively, so that 'T is split off as a contraction."""
    return build_ported_bpe(directory, CaseInsensitiveSplitTokenizer)


@register_fault(detected_by="matches-files")
def build_extra_apostrophe_split(directory):
    """Add a split on apostrophes that tokenizer.json does not specify."""
    tokenizer = load_fixture("byte-bpe", directory)
    steps = [pre_tokenizers.Split("'", "isolated"), tokenizer.backend_tokenizer.pre_tokenizer]
    tokenizer.backend_tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    return tokenizer


class MissingLookaheadTokenizer(TokenizersBackend):
    PATTERN = (
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|"
        r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+"
    )

    @classmethod
    def from_pretrained(cls, *args, **options):
        tokenizer = super().from_pretrained(*args, **options)
        tokenizer.backend_tokenizer.pre_tokenizer[0] = pre_tokenizers.Split(Regex(cls.PATTERN), "isolated")
        return tokenizer


@register_fault(detected_by="matches-files", is_present=lambda tokenizer: differs_from_file(tokenizer, "a   the"))
def build_missing_lookahead(directory):
    """Omit the lookahead that assigns the last space of a run to the next word."""
    return build_llama_3(directory, MissingLookaheadTokenizer)


def build_qwen_with_pattern(directory, replacements):
    tokenizer = build_qwen(directory)
    pattern = read_json(directory / "tokenizer.json")["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"]
    for old, new in replacements.items():
        pattern = pattern.replace(old, new)
    tokenizer.backend_tokenizer.pre_tokenizer[0] = pre_tokenizers.Split(Regex(pattern), "isolated")
    return tokenizer


@register_fault(
    detected_by="matches-files",
    is_present=lambda tokenizer: differs_from_file(tokenizer, "का"),
    report_url="https://github.com/invergent-ai/surogate/issues/105",
)
def build_marks_as_letters_pattern(directory):
    """Use the split pattern of a later model, which keeps combining marks inside words."""
    return build_qwen_with_pattern(directory, {r"\p{L}+": r"[\p{L}\p{M}]+", r"[^\s\p{L}": r"[^\s\p{L}\p{M}"})


@register_fault(
    detected_by="matches-files",
    is_present=lambda tokenizer: differs_from_file(tokenizer, "1->2"),
    report_url="https://github.com/kekzl/imp/pull/660",
)
def build_fallback_split_pattern(directory):
    """Use a fallback split pattern that matches single symbols and groups of three digits."""
    return build_qwen_with_pattern(directory, {r"\p{N}]+[": r"\p{N}][", r"|\p{N}|": r"|\p{N}{1,3}|"})


@register_fault(
    detected_by="round-trip",
    is_present=lambda tokenizer: fails_round_trip(tokenizer, "one two 3", add_special_tokens=False),
)
def build_prefix_space_per_split(directory):
    """Add the ByteLevel prefix space after a Split, and thus before every number and punctuation mark."""
    build_llama_3(directory)
    with edit_json(directory / "tokenizer.json") as spec:
        spec["pre_tokenizer"]["pretokenizers"][1]["add_prefix_space"] = True
    return TokenizersBackend.from_pretrained(directory)


class DummyPrefixPerLineTokenizer(SentencePieceWrapper):
    def encode(self, text, add_bos=True, add_eos=False):
        lines = self.sp_model.encode(re.findall(r"[^\n]*\n|[^\n]+", text) or [""], num_threads=1)
        ids = [token_id for line in lines for token_id in line]
        if add_bos:
            ids.insert(0, self.bos_id)
        if add_eos:
            ids.append(self.eos_id)
        return ids


@register_fault(detected_by="matches-files", is_present=lambda tokenizer: fails_round_trip(tokenizer, "one\ntwo"))
def build_dummy_prefix_per_line(directory):
    """Encode a text as a batch of lines, so that SentencePiece prepends a space to every line."""
    return build_sentencepiece_bpe(directory, DummyPrefixPerLineTokenizer)


class InsertedSpaceTokenizer(TiktokenWrapper):
    def encode(self, text):
        return super().encode(re.sub(r"(\S{2000})(?=\S)", r"\1 ", text))


@register_fault(detected_by="round-trip", is_present=lambda tokenizer: fails_round_trip(tokenizer, "QUJD" * 600))
def build_inserted_space(directory):
    """Insert a space after 2,000 non-whitespace characters, to limit the load on the regex engine."""
    return build_tiktoken_wrapper(directory, InsertedSpaceTokenizer)


class OffByOneChunkTokenizer(TiktokenWrapper):
    def encode(self, text):
        encode = super().encode
        return [token_id for start in range(0, len(text), 2000) for token_id in encode(text[start : start + 1999])]


@register_fault(detected_by="matches-files", is_present=lambda tokenizer: fails_round_trip(tokenizer, "the dog " * 300))
def build_off_by_one_chunk(directory):
    """Encode text in chunks of 2,000 characters, and drop the last character of every chunk."""
    return build_tiktoken_wrapper(directory, OffByOneChunkTokenizer)
