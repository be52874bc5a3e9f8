"""Faults in decoding and in `skip_special_tokens`."""

import re

import numpy as np
from transformers import GPT2Tokenizer, TokenizersBackend

from tests.fault_corpus.conforming.byte_level import ShiftedBytesTokenizer, build_shifted_bytes_tokenizer
from tests.fault_corpus.conforming.models import (
    build_gemma,
    build_gpt2,
    build_gpt2_with_added_words,
    build_llama_3,
    build_roberta,
)
from tests.fault_corpus.conforming.sentencepiece_wrappers import (
    SentencePieceTemplateWrapper,
    SentencePieceWrapper,
    build_sentencepiece_bpe,
)
from tests.fault_corpus.conforming.tiktoken_wrappers import TiktokenWrapper, build_tiktoken_wrapper
from tests.fault_corpus.fixture_files import edit_json, load_backend_fixture
from tests.fault_corpus.predicates import fails_round_trip
from tests.fault_corpus.registry import register_fault


class DroppedByteOrderMarkTokenizer(ShiftedBytesTokenizer):
    def decode(self, ids):
        return bytes(token_id - 3 for token_id in ids if token_id >= 3).decode("utf-8-sig", "replace")


@register_fault(detected_by="round-trip", is_present=lambda tokenizer: fails_round_trip(tokenizer, "\ufeffid,name"))
def build_dropped_byte_order_mark(directory):
    """Decode as utf-8-sig, which drops a leading U+FEFF."""
    return build_shifted_bytes_tokenizer(directory, DroppedByteOrderMarkTokenizer)


class LateControlFilterTokenizer(ShiftedBytesTokenizer):
    def decode(self, ids):
        values = (token_id - 3 for token_id in ids)
        return bytes(value for value in values if value > self.eos_id).decode(errors="replace")


@register_fault(detected_by="round-trip", is_present=lambda tokenizer: fails_round_trip(tokenizer, "a\x01b"))
def build_late_control_filter(directory):
    """Filter control ids after subtracting the offset, which also removes the bytes 0, 1 and 2."""
    return build_shifted_bytes_tokenizer(directory, LateControlFilterTokenizer)


class BlockwiseDecodeTokenizer(TiktokenWrapper):
    def decode(self, ids):
        return "".join(self.model.decode(ids[start : start + 1024]) for start in range(0, len(ids), 1024))


@register_fault(detected_by="round-trip", is_present=lambda tokenizer: fails_round_trip(tokenizer, "ᚠ" * 400))
def build_blockwise_decode(directory):
    """Decode in blocks of 1,024 ids, which corrupts a character that spans two blocks."""
    return build_tiktoken_wrapper(directory, BlockwiseDecodeTokenizer)


class PerTokenDecodeTokenizer(TiktokenWrapper):
    def decode(self, ids):
        return "".join(self.model.decode([token_id]) for token_id in ids)


@register_fault(detected_by="matches-files", is_present=lambda tokenizer: fails_round_trip(tokenizer, "🦓"))
def build_per_token_decode(directory):
    """Decode ids one at a time, which corrupts a character that spans several tokens."""
    return build_tiktoken_wrapper(directory, PerTokenDecodeTokenizer)


class DroppedTrailingBytesTokenizer(SentencePieceWrapper):
    def decode(self, ids):
        ids = list(ids)
        while ids and self.sp_model.is_byte(ids[-1]):
            ids.pop()
        return super().decode(ids)


@register_fault(
    detected_by="matches-files",
    is_present=lambda tokenizer: fails_round_trip(tokenizer, "snow ☃"),
    report_url="https://github.com/huggingface/swift-transformers/pull/358",
)
def build_dropped_trailing_bytes(directory):
    """Decode byte pieces only when an ordinary piece follows them."""
    return build_sentencepiece_bpe(directory, DroppedTrailingBytesTokenizer)


class JoinedDigitsTokenizer(SentencePieceTemplateWrapper):
    def decode(self, ids):
        return re.sub(r"(?<=\d) (?=\d)", "", super().decode(ids))


@register_fault(detected_by="reencode-stable")
def build_joined_digits(directory):
    """Remove the space between two digits in `decode`."""
    return JoinedDigitsTokenizer()


class JoinedContractionTokenizer(GPT2Tokenizer):
    def _decode(self, *args, **options):
        return super()._decode(*args, **options).replace(" n't", "n't")


@register_fault(detected_by="round-trip")
def build_joined_contraction(directory):
    """Remove the space before "n't" in `decode`."""
    return build_gpt2(directory, JoinedContractionTokenizer)


class ApostropheCleanupTokenizer(TokenizersBackend):
    def _decode(self, *args, **options):
        return super()._decode(*args, **options).replace(" ' ", "'")


@register_fault(
    detected_by="matches-files",
    is_present=lambda tokenizer: fails_round_trip(tokenizer, "a ' b", add_special_tokens=False),
    report_url="https://github.com/huggingface/transformers/issues/32575",
)
def build_apostrophe_cleanup(directory):
    """Apply the WordPiece cleanup that removes the spaces around a lone apostrophe."""
    return build_llama_3(directory, ApostropheCleanupTokenizer)


class ReplacedTabTokenizer(GPT2Tokenizer):
    def convert_tokens_to_string(self, tokens):
        return super().convert_tokens_to_string(tokens).replace("\t", " ")


@register_fault(detected_by="tokens-match-ids")
def build_replaced_tab(directory):
    """Replace tabs with spaces in `convert_tokens_to_string`."""
    return build_gpt2(directory, ReplacedTabTokenizer)


class LiteralBytePiecesTokenizer(TokenizersBackend):
    def convert_tokens_to_string(self, tokens):
        return "".join(tokens).replace("▁", " ")


@register_fault(
    detected_by="tokens-match-ids",
    is_present=lambda tokenizer: tokenizer.convert_tokens_to_string(tokenizer.tokenize("a\nb")) != "a\nb",
)
def build_literal_byte_pieces(directory):
    """Leave byte pieces such as <0x0A> undecoded in `convert_tokens_to_string`."""
    return build_gemma(directory, LiteralBytePiecesTokenizer)


@register_fault(
    detected_by="reencode-stable",
    is_present=lambda tokenizer: fails_round_trip(tokenizer, "    return x", add_special_tokens=False),
)
def build_spurious_strip_decoder(directory):
    """Strip a leading space in the decoder, as Llama does, although the encoder adds none."""
    build_gemma(directory)
    with edit_json(directory / "tokenizer.json") as spec:
        spec["decoder"]["decoders"].append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    return TokenizersBackend.from_pretrained(directory)


@register_fault(detected_by="round-trip")
def build_missing_decoder(directory):
    """Remove the decoder from tokenizer.json."""
    return load_backend_fixture("wordpiece", directory, lambda spec: spec.update(decoder=None))


@register_fault(
    detected_by="round-trip", is_present=lambda tokenizer: fails_round_trip(tokenizer, "a\nb", add_special_tokens=False)
)
def build_missing_byte_fallback_decoder(directory):
    """Remove the ByteFallback decoder although the model emits byte pieces."""
    build_gemma(directory)
    with edit_json(directory / "tokenizer.json") as spec:
        spec["decoder"]["decoders"].pop(1)
    return TokenizersBackend.from_pretrained(directory)


@register_fault(
    detected_by="round-trip", is_present=lambda tokenizer: fails_round_trip(tokenizer, "a ☃", add_special_tokens=False)
)
def build_early_fuse_decoder(directory):
    """Run Fuse before ByteFallback, so that byte pieces are decoded as their names."""
    build_gemma(directory)
    with edit_json(directory / "tokenizer.json") as spec:
        replace, fallback, fuse = spec["decoder"]["decoders"]
        spec["decoder"]["decoders"] = [replace, fuse, fallback]
    return TokenizersBackend.from_pretrained(directory)


class TrimmedZeroIdsTokenizer(GPT2Tokenizer):
    def _decode(self, token_ids, skip_special_tokens=False, **kwargs):
        if skip_special_tokens and isinstance(token_ids, list):
            token_ids = np.trim_zeros(token_ids, "b")
        return super()._decode(token_ids, skip_special_tokens=skip_special_tokens, **kwargs)


@register_fault(
    detected_by="special-tokens-mask",
    is_present=lambda tokenizer: tokenizer.decode(tokenizer.encode("Hello!"), skip_special_tokens=True) != "Hello!",
)
def build_trimmed_zero_ids(directory):
    """Trim trailing zeros as padding under `skip_special_tokens`, although id 0 is "!"."""
    return build_gpt2(directory, TrimmedZeroIdsTokenizer)


class StringBasedSkipTokenizer(TokenizersBackend):
    def _decode(self, token_ids, skip_special_tokens=False, **kwargs):
        text = super()._decode(token_ids, **kwargs)
        for token in self.all_special_tokens if skip_special_tokens else []:
            text = text.replace(token, "")
        return text


def skips_ordinary_tokens(tokenizer):
    ids = tokenizer.encode("<s>old</s> price", split_special_tokens=True, add_special_tokens=False)
    return tokenizer.decode(ids, skip_special_tokens=True) != tokenizer.decode(ids)


@register_fault(detected_by="special-tokens-mask", is_present=skips_ordinary_tokens)
def build_string_based_skip(directory):
    """Remove special tokens from the decoded string, which also removes ordinary tokens with the same text."""
    return build_roberta(directory, StringBasedSkipTokenizer)


class SkippedAddedTokensTokenizer(GPT2Tokenizer):
    def _decode(self, token_ids, skip_special_tokens=False, **options):
        remaining_ids = [
            token_id for token_id in token_ids if not skip_special_tokens or token_id not in self.added_tokens_decoder
        ]
        return super()._decode(remaining_ids, **options)


@register_fault(detected_by="special-tokens-mask")
def build_skipped_added_tokens(directory):
    """Skip every added token under `skip_special_tokens`, including non-special ones."""
    return build_gpt2(directory, SkippedAddedTokensTokenizer)


class RangeBasedSkipTokenizer(GPT2Tokenizer):
    def _decode(self, token_ids, skip_special_tokens=False, **kwargs):
        if skip_special_tokens and isinstance(token_ids, list):
            token_ids = [token_id for token_id in token_ids if token_id < self.vocab_size]
        return super()._decode(token_ids, skip_special_tokens=skip_special_tokens, **kwargs)


@register_fault(
    detected_by="special-tokens-mask",
    is_present=lambda tokenizer: tokenizer.decode(tokenizer.encode("New York"), skip_special_tokens=True) != "New York",
)
def build_range_based_skip(directory):
    """Treat every id beyond the base vocabulary as special under `skip_special_tokens`."""
    return build_gpt2_with_added_words(directory, RangeBasedSkipTokenizer)
