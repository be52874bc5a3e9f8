"""Faults that occur only beyond some size, and superlinear time on each axis."""

import re

from transformers import BertTokenizer, GPT2Tokenizer

from tests.byte_tokenizer import ByteTokenizer
from tests.fault_corpus.conforming.models import build_bert, build_gpt2
from tests.fault_corpus.conforming.tiktoken_wrappers import TiktokenWrapper, build_tiktoken_wrapper
from tests.fault_corpus.registry import register_fault


class FixedChunksTokenizer(TiktokenWrapper):
    chunk_length = 3 * 7919

    def encode(self, text):
        chunks = (text[start : start + self.chunk_length] for start in range(0, len(text), self.chunk_length))
        return [token_id for chunk in chunks for token_id in self.model.encode_ordinary(chunk)]


@register_fault(
    detected_by="length-independent",
    is_present=lambda tokenizer: tokenizer.encode(" the" * 6000) != tokenizer.encode(" the") * 6000,
)
def build_fixed_chunks(directory):
    """Encode a long text in chunks that may end inside a word. The text still round-trips."""
    return build_tiktoken_wrapper(directory, FixedChunksTokenizer)


class SampledCacheKeyTokenizer(ByteTokenizer):
    def __init__(self):
        self.last_key = self.last_ids = None

    def encode(self, text):
        key = len(text), text[:5000], text[-5000:]
        if key != self.last_key:
            self.last_key, self.last_ids = key, super().encode(text)
        return list(self.last_ids)


@register_fault(detected_by="length-independent")
def build_sampled_cache_key(directory):
    """Cache the last result under the length, the prefix and the suffix of its text."""
    return SampledCacheKeyTokenizer()


class LongBlockDecodeTokenizer(BertTokenizer):
    def _decode(self, token_ids, **options):
        decode = super()._decode
        if isinstance(token_ids, int):
            return decode(token_ids, **options)
        return " ".join(decode(token_ids[start : start + 3000], **options) for start in range(0, len(token_ids), 3000))


@register_fault(detected_by="length-independent")
def build_decode_in_long_blocks(directory):
    """Decode long ids in blocks, which separates a word from its continuation."""
    return build_bert(directory, LongBlockDecodeTokenizer)


class TrailingSpaceSearchTokenizer(GPT2Tokenizer):
    def _encode_plus(self, text, *args, **options):
        for row in [text] if isinstance(text, str) else text:
            if isinstance(row, str):
                re.search(r"\s+$", row)
        return super()._encode_plus(text, *args, **options)


@register_fault(detected_by="linear-time", min_reproduction_probability=0.5)
def build_trailing_space_search(directory):
    """Search for trailing whitespace with a pattern that rescans every run of whitespace inside the text."""
    return build_gpt2(directory, TrailingSpaceSearchTokenizer)


class PrefixDecodeTokenizer(ByteTokenizer):
    def decode(self, ids):
        text = ""
        for end in range(0, len(ids) + 8, 8):
            text = super().decode(ids[:end])
        return text


@register_fault(detected_by="linear-time", min_reproduction_probability=0.5)
def build_prefix_decode(directory):
    """Decode every eighth prefix of the ids."""
    return PrefixDecodeTokenizer()


class RowSearchTokenizer(ByteTokenizer):
    def encode_batch(self, texts):
        rows = [self.encode(text) for text in texts]
        return [list(rows[min(index for index, other in enumerate(texts) if other == text)]) for text in texts]


@register_fault(detected_by="linear-time", min_reproduction_probability=0.5)
def build_row_search(directory):
    """Search the whole batch for the first duplicate of each row."""
    return RowSearchTokenizer()


class TagSearchTokenizer(ByteTokenizer):
    def encode(self, text):
        self.has_tag = bool(re.search(r"\{[^}]*?\}", text))
        return super().encode(text)


@register_fault(detected_by="linear-time", min_reproduction_probability=0.5)
def build_tag_search(directory):
    """Search from every opening brace to the end of the text."""
    return TagSearchTokenizer()
