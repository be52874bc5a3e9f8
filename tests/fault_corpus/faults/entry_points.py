"""Faults in one entry point, or for one type of argument, of a tokenizer whose `encode` and `decode` are right."""

import numpy as np
import sentencepiece
import tiktoken
from transformers import BertTokenizer, GPT2Tokenizer

from tests.fault_corpus.fixture_files import FIXTURES, load_fixture
from tests.fault_corpus.registry import register_fault


class RowCachingTokenizer(GPT2Tokenizer):
    def batch_decode(self, sequences, **options):
        """Cache by the sum of the ids, so that rows with the same ids in another order get the same text."""
        cache = {}
        return [cache.setdefault(int(sum(ids)), self.decode(ids, **options)) for ids in sequences]


@register_fault(
    detected_by="batch-equals-single",
    is_present=lambda tokenizer: len(set(tokenizer.batch_decode([[64, 65], [65, 64]]))) == 1,
)
def build_batch_decoding_with_weak_cache_key(directory):
    return load_fixture("byte-bpe", directory, RowCachingTokenizer)


class NarrowArrayTokenizer(GPT2Tokenizer):
    def decode(self, token_ids, *args, **options):
        if isinstance(token_ids, np.ndarray):
            token_ids = token_ids.astype(np.uint8)
        return super().decode(token_ids, *args, **options)


@register_fault(
    detected_by="batch-equals-single",
    is_present=lambda tokenizer: tokenizer.decode(np.array([300])) != tokenizer.decode([300]),
)
def build_array_decoded_as_bytes(directory):
    return load_fixture("byte-bpe", directory, NarrowArrayTokenizer)


class SkipOnceTokenizer(GPT2Tokenizer):
    def _decode(self, token_ids, skip_special_tokens=False, **options):
        if skip_special_tokens and isinstance(token_ids, list):
            token_ids = list(token_ids)
            for special_id in set(self.added_tokens_decoder).intersection(token_ids):
                token_ids.remove(special_id)
            skip_special_tokens = False
        return super()._decode(token_ids, skip_special_tokens=skip_special_tokens, **options)


@register_fault(
    detected_by="special-tokens-mask",
    is_present=lambda tokenizer: tokenizer.decode([tokenizer.eos_token_id] * 2, skip_special_tokens=True),
)
def build_repeated_special_token_kept(directory):
    return load_fixture("byte-bpe", directory, SkipOnceTokenizer)


class OptionlessTokenizeTokenizer(BertTokenizer):
    def tokenize(self, text, *_, **__):
        return super().tokenize(text)


@register_fault(
    detected_by="tokens-match-ids",
    is_present=lambda tokenizer: "[CLS]" not in tokenizer.tokenize("a", add_special_tokens=True),
)
def build_tokenize_without_options(directory):
    return load_fixture("wordpiece", directory, OptionlessTokenizeTokenizer)


class UnskippedConversionTokenizer(GPT2Tokenizer):
    def convert_ids_to_tokens(self, ids, skip_special_tokens=False):
        return super().convert_ids_to_tokens(ids)


@register_fault(
    detected_by="vocabulary-bijective",
    is_present=lambda tokenizer: tokenizer.convert_ids_to_tokens([tokenizer.eos_token_id], skip_special_tokens=True),
)
def build_conversion_that_keeps_special_tokens(directory):
    return load_fixture("byte-bpe", directory, UnskippedConversionTokenizer)


class SettingOverridesOptionTokenizer(BertTokenizer):
    def _decode(self, token_ids, clean_up_tokenization_spaces=None, **options):
        cleans_up = self.clean_up_tokenization_spaces or clean_up_tokenization_spaces
        return super()._decode(token_ids, clean_up_tokenization_spaces=cleans_up, **options)


@register_fault(detected_by="round-trip")
def build_cleanup_setting_that_overrides_option(directory):
    return load_fixture("wordpiece", directory, SettingOverridesOptionTokenizer)


class ReversedEncodingsTokenizer(BertTokenizer):
    def _encode_plus(self, *args, **options):
        encoded = super()._encode_plus(*args, **options)
        encoded.encodings.reverse()
        return encoded


@register_fault(
    detected_by="offsets-match-text",
    is_present=lambda tokenizer: tokenizer(["a", "a a a"]).char_to_token(1, 4) is None,
)
def build_encodings_in_wrong_order(directory):
    return load_fixture("wordpiece", directory, ReversedEncodingsTokenizer)


class SpecialAddedVocabularyTokenizer(GPT2Tokenizer):
    def get_added_vocab(self):
        return {token: id for token, id in super().get_added_vocab().items() if token in self.all_special_tokens}


@register_fault(detected_by="vocabulary-size")
def build_added_vocabulary_with_only_special_tokens(directory):
    return load_fixture("byte-bpe", directory, SpecialAddedVocabularyTokenizer)


class MissingSpecialIdTokenizer(BertTokenizer):
    @property
    def all_special_ids(self):
        return super().all_special_ids[:-1]


@register_fault(
    detected_by="special-ids",
    is_present=lambda tokenizer: len(tokenizer.all_special_ids) < len(tokenizer.all_special_tokens),
)
def build_incomplete_special_ids(directory):
    return load_fixture("wordpiece", directory, MissingSpecialIdTokenizer)


class UnusedTemplateTokenizer(GPT2Tokenizer):
    def build_inputs_with_special_tokens(self, token_ids_0, token_ids_1=None):
        """The tokenizers backend never calls this, so no text gets the EOS token."""
        return [*token_ids_0, *(token_ids_1 or ()), self.eos_token_id]


@register_fault(detected_by="framing", is_present=lambda tokenizer: tokenizer.eos_token_id not in tokenizer.encode("a"))
def build_template_override_without_effect(directory):
    return load_fixture("byte-bpe", directory, UnusedTemplateTokenizer)


class EmptyIntegerTokenizer(GPT2Tokenizer):
    def decode(self, token_ids, *args, **options):
        """Decode an integer to nothing, so that `TextStreamer` repeats each newline."""
        return "" if isinstance(token_ids, int) else super().decode(token_ids, *args, **options)


@register_fault(detected_by="stream-equals-decode")
def build_streamer_that_repeats_newlines(directory):
    return load_fixture("byte-bpe", directory, EmptyIntegerTokenizer)


class StrippedPiecesProcessor(sentencepiece.SentencePieceProcessor):
    def decode_pieces(self, pieces):
        return "".join(pieces).replace("▁", " ").strip()


@register_fault(
    detected_by="batch-equals-single", is_present=lambda processor: processor.decode_pieces(["<0x41>"]) != "A"
)
def build_piece_decoding_without_byte_fallback(_):
    return StrippedPiecesProcessor(model_file=str(FIXTURES / "sentencepiece/unigram-byte-fallback.model"))


class SortedBatchEncoding(tiktoken.Encoding):
    def encode_ordinary_batch(self, text, **options):
        return super().encode_ordinary_batch(sorted(text, key=len), **options)


@register_fault(
    detected_by="batch-equals-single",
    is_present=lambda encoding: len(encoding.encode_ordinary_batch(["ab", "a"])[0]) == 1,
)
def build_ordinary_batch_sorted_by_length(_):
    ranks = {bytes([byte]): byte for byte in range(256)}
    return SortedBatchEncoding("bytes", pat_str=r"(?s).", mergeable_ranks=ranks, special_tokens={})
