"""Faults in the tokenization algorithm."""

import math
import re

from transformers import TokenizersBackend

from tests.byte_tokenizer import ByteTokenizer
from tests.fault_corpus.conforming.byte_level import LongestMatchTokenizer, build_longest_match_tokenizer
from tests.fault_corpus.conforming.models import build_gemma
from tests.fault_corpus.conforming.ports import (
    PortedBpeTokenizer,
    PortedUnigramTokenizer,
    PortedWordPieceTokenizer,
    build_ported_bpe,
    build_ported_unigram,
    build_ported_wordpiece,
)
from tests.fault_corpus.conforming.sentencepiece_wrappers import SentencePieceWrapper, build_sentencepiece_bpe
from tests.fault_corpus.fixture_files import edit_json, load_backend_fixture
from tests.fault_corpus.predicates import differs_from_file, fails_round_trip
from tests.fault_corpus.registry import register_fault


class NonBacktrackingTrieTokenizer(LongestMatchTokenizer):
    def __init__(self, pieces):
        super().__init__(pieces)
        self.prefixes = {piece[:end] for piece in pieces for end in range(1, len(piece) + 1)}

    def find_match(self, data, start):
        end = start
        while end < len(data) and data[start : end + 1] in self.prefixes:
            end += 1
            if data[start:end] in self.ids:
                token_id = self.ids[data[start:end]]
        return token_id, end


@register_fault(
    detected_by="round-trip", is_present=lambda tokenizer: fails_round_trip(tokenizer, "one of them, two of ten")
)
def build_non_backtracking_trie(directory):
    """Resume after a partial match where the trie traversal stopped, not after the last complete token."""
    return build_longest_match_tokenizer(directory, NonBacktrackingTrieTokenizer)


class TruncatedLongWordTokenizer(ByteTokenizer):
    def encode(self, text):
        return super().encode(re.sub(r"([a-z]{90})[a-z]+", r"\1", text))


@register_fault(detected_by="round-trip")
def build_truncated_long_word(directory):
    """Truncate words to 90 letters."""
    return TruncatedLongWordTokenizer()


class DroppedLongWordTokenizer(PortedWordPieceTokenizer):
    def split_word(self, word):
        return [] if len(word) > 100 else super().split_word(word)


@register_fault(detected_by="round-trip", is_present=lambda tokenizer: tokenizer.tokenize("a" * 101) == [])
def build_dropped_long_word(directory):
    """Skip a word of more than 100 characters without emitting the unknown token."""
    return build_ported_wordpiece(directory, DroppedLongWordTokenizer)


@register_fault(detected_by="known-words-known")
def build_low_word_length_limit(directory):
    """Set `max_input_chars_per_word` to 4."""
    return load_backend_fixture("wordpiece", directory, lambda spec: spec["model"].update(max_input_chars_per_word=4))


class FalsyMergeRankTokenizer(PortedBpeTokenizer):
    def get_rank(self, pair):
        return self.ranks.get(pair) or math.inf


@register_fault(detected_by="matches-files", is_present=lambda tokenizer: differs_from_file(tokenizer, "in the text"))
def build_falsy_merge_rank(directory):
    """Treat rank 0 as missing, so that the first merge is never applied."""
    return build_ported_bpe(directory, FalsyMergeRankTokenizer)


class SwappedByteTableTokenizer(PortedBpeTokenizer):
    def build_byte_table(self):
        printable_bytes = [*range(33, 127), *range(161, 173), *range(174, 256)]
        remapped_bytes = [*range(33), *range(127, 160), 173, 160]
        return {byte: chr(byte) for byte in printable_bytes} | {
            byte: chr(256 + index) for index, byte in enumerate(remapped_bytes)
        }


@register_fault(detected_by="matches-files", is_present=lambda tokenizer: differs_from_file(tokenizer, "voilà"))
def build_swapped_byte_table(directory):
    """Swap bytes 0xA0 and 0xAD in the byte table: text round-trips, but the ids differ from the file's."""
    return build_ported_bpe(directory, SwappedByteTableTokenizer)


class ShortLatticeWindowTokenizer(PortedUnigramTokenizer):
    def __init__(self, directory):
        super().__init__(directory)
        self.max_piece_length -= 1


@register_fault(
    detected_by="matches-files",
    is_present=lambda tokenizer: differs_from_file(tokenizer, max(tokenizer.scores, key=len)),
)
def build_short_lattice_window(directory):
    """Make the lattice window one character too short, so that the longest pieces are never used."""
    return build_ported_unigram(directory, ShortLatticeWindowTokenizer)


class Latin1FallbackTokenizer(PortedUnigramTokenizer):
    def get_byte_tokens(self, char):
        return [f"<0x{ord(char):02X}>"] if ord(char) < 256 else super().get_byte_tokens(char)


@register_fault(detected_by="round-trip", is_present=lambda tokenizer: fails_round_trip(tokenizer, "5 £"))
def build_latin1_fallback(directory):
    """Encode an unknown character below U+0100 as its code point instead of its UTF-8 bytes."""
    return build_ported_unigram(directory, Latin1FallbackTokenizer)


class NulTerminatedTextTokenizer(SentencePieceWrapper):
    def encode(self, text, add_bos=True, add_eos=False):
        return super().encode(text.partition("\0")[0], add_bos, add_eos)


@register_fault(
    detected_by="matches-files",
    is_present=lambda tokenizer: tokenizer.encode("ab\0cd") == tokenizer.encode("ab"),
    report_url="https://github.com/leehack/llamadart/issues/608",
)
def build_nul_terminated_text(directory):
    """Truncate the text at the first NUL, like a C string."""
    return build_sentencepiece_bpe(directory, NulTerminatedTextTokenizer)


@register_fault(
    detected_by="round-trip",
    is_present=lambda tokenizer: fails_round_trip(tokenizer, "a ☃ b", add_special_tokens=False),
    report_url="https://github.com/ollama/ollama/pull/15232",
)
def build_dropped_unknown_characters(directory):
    """Emit neither byte pieces nor the unknown token for an out-of-vocabulary character."""
    build_gemma(directory)
    with edit_json(directory / "tokenizer.json") as spec:
        spec["model"].update(byte_fallback=False, unk_token=None)
    return TokenizersBackend.from_pretrained(directory)
