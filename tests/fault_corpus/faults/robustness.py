"""Faults that raise an exception or take superlinear time."""

import re
import time
import timeit

from transformers import GPT2Tokenizer, TokenizersBackend
from transformers.convert_slow_tokenizer import bytes_to_unicode

from tests.fault_corpus.conforming.models import build_gpt2_with_added_words, build_roberta
from tests.fault_corpus.conforming.ports import RankBpeTokenizer
from tests.fault_corpus.conforming.sentencepiece_wrappers import SentencePieceTemplateWrapper
from tests.fault_corpus.conforming.tiktoken_wrappers import TiktokenWrapper, build_tiktoken_wrapper
from tests.fault_corpus.predicates import raises_error
from tests.fault_corpus.registry import register_fault

BYTE_DECODER = {char: value for value, char in bytes_to_unicode().items()}


class EmptyTextErrorTokenizer(TokenizersBackend):
    def _encode_plus(self, text, *args, **options):
        if isinstance(text, str):
            self.starts_with_space = text[0].isspace()
        return super()._encode_plus(text, *args, **options)


@register_fault(
    detected_by="never-crashes",
    is_present=lambda tokenizer: raises_error(tokenizer.encode, ""),
    report_url="https://github.com/huggingface/transformers/issues/3809",
)
def build_empty_text_error(directory):
    """Index the first character of the text, which raises for the empty text."""
    return build_roberta(directory, EmptyTextErrorTokenizer)


class TripleNewlineErrorTokenizer(SentencePieceTemplateWrapper):
    def encode(self, text, add_special_tokens=True):
        assert "\n\n\n" not in text
        return super().encode(text, add_special_tokens)


@register_fault(detected_by="never-crashes")
def build_triple_newline_error(directory):
    """Raise for a text that contains three consecutive newlines."""
    return TripleNewlineErrorTokenizer()


class IncompleteByteTableTokenizer(RankBpeTokenizer):
    def get_word_bytes(self, word):
        table = {byte: byte for byte in range(256) if byte != 0xAD}
        return bytes(table[byte] for byte in word.encode())


@register_fault(detected_by="never-crashes", is_present=lambda tokenizer: raises_error(tokenizer.encode, "día"))
def build_incomplete_byte_table(directory):
    """Omit 0xAD, the only unprintable byte in its range, from the byte table, so that "í" raises."""
    return build_tiktoken_wrapper(directory, IncompleteByteTableTokenizer)


class StrictUtf8DecodeTokenizer(RankBpeTokenizer):
    def decode(self, ids):
        return b"".join(self.pieces[token_id] for token_id in ids).decode()


@register_fault(
    detected_by="never-crashes",
    is_present=lambda tokenizer: raises_error(tokenizer.decode, tokenizer.encode("🦓")[:-1]),
)
def build_strict_utf8_decode(directory):
    """Raise when the ids end in the middle of a character."""
    return build_tiktoken_wrapper(directory, StrictUtf8DecodeTokenizer)


class AddedTokenDecodeErrorTokenizer(GPT2Tokenizer):
    def _decode(self, token_ids, *args, **options):
        added = self.added_tokens_decoder
        for token_id in [token_ids] if isinstance(token_ids, int) else token_ids:
            if token_id in added and (unmapped_characters := set(added[token_id].content) - BYTE_DECODER.keys()):
                raise KeyError(min(unmapped_characters))
        return super()._decode(token_ids, *args, **options)


@register_fault(
    detected_by="never-crashes",
    is_present=lambda tokenizer: raises_error(tokenizer.decode, tokenizer.encode("New York")),
    report_url="https://github.com/huggingface/transformers/issues/1133",
)
def build_added_token_decode_error(directory):
    """Decode added tokens through the byte table, which has no entry for a space."""
    return build_gpt2_with_added_words(directory, AddedTokenDecodeErrorTokenizer)


class RegexStackOverflowTokenizer(TiktokenWrapper):
    def encode(self, text):
        if any(len(run) > 26_000 for run in re.findall(r"[^\W\d]+|[^\w\s]+|\s+", text)):
            raise RecursionError("the split pattern ran out of stack")
        return super().encode(text)


@register_fault(
    detected_by="never-crashes",
    is_present=lambda tokenizer: raises_error(tokenizer.encode, "ab" * 15_000),
    report_url="https://github.com/ggml-org/llama.cpp/issues/27783",
)
def build_regex_stack_overflow(directory):
    """Raise RecursionError for a run of more than 26,000 characters of one class."""
    return build_tiktoken_wrapper(directory, RegexStackOverflowTokenizer)


class QuadraticSymbolRunTokenizer(TiktokenWrapper):
    def encode(self, text):
        for run in re.findall(r"[^\w\s]{64,}", text):
            pairs = list(range(len(run)))
            while pairs:
                pairs.remove(min(pairs))
        return super().encode(text)


def has_quadratic_run_time(tokenizer):
    def measure_seconds(length):
        return min(timeit.repeat(lambda: tokenizer.encode("-" * length), timer=time.process_time, number=1, repeat=3))

    # For 16 times the length, the expected ratio is 16 in linear time and 256 in quadratic time.
    return measure_seconds(8000) > max(64 * measure_seconds(500), 0.02)


@register_fault(
    detected_by="linear-time",
    is_present=has_quadratic_run_time,
    report_url="https://github.com/openai/harmony/issues/79",
    min_reproduction_probability=0.5,
)
def build_quadratic_symbol_run(directory):
    """Rescan a run of symbols for every merge, which takes quadratic time."""
    return build_tiktoken_wrapper(directory, QuadraticSymbolRunTokenizer)
