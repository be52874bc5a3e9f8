"""Faults that appear only after a sequence of calls, mutations, copies or loads."""

import codecs
from functools import cached_property
from typing import ClassVar

from transformers import BertTokenizer, GPT2Tokenizer

from tests.fault_corpus.conforming.character_level import CodePointTokenizer, PrintableAsciiTokenizer
from tests.fault_corpus.conforming.models import build_bert, build_gpt2
from tests.fault_corpus.conforming.stateful import BoundedCacheTokenizer, CaseOptionTokenizer, build_with_class
from tests.fault_corpus.conforming.tiktoken_wrappers import TiktokenWrapper, build_tiktoken_wrapper
from tests.fault_corpus.conforming.wrappers import BatchingWrapper, build_batching_wrapper
from tests.fault_corpus.registry import register_fault


class CaseInsensitiveKeyTokenizer(BoundedCacheTokenizer):
    def get_key(self, text):
        return text.lower()


@register_fault(detected_by="stateless", is_present=lambda tokenizer: tokenizer.encode("Ab") == tokenizer.encode("ab"))
def build_case_insensitive_key(directory):
    """Cache ids by the lowercased text."""
    return CaseInsensitiveKeyTokenizer()


class StaleSlotTokenizer(CodePointTokenizer):
    def __init__(self):
        self.slot_by_text, self.slots = {}, {}

    def encode(self, text):
        if text not in self.slot_by_text:
            self.slot_by_text[text] = len(self.slot_by_text) % 700
            self.slots[self.slot_by_text[text]] = super().encode(text)
        return list(self.slots[self.slot_by_text[text]])


@register_fault(detected_by="stateless")
def build_stale_cache_slot(directory):
    """Reuse the slots of a ring buffer without evicting their keys."""
    return StaleSlotTokenizer()


class StaleTokensTokenizer(PrintableAsciiTokenizer):
    def tokenize(self, text, **options):
        cache, key = vars(self).setdefault("cache", {}), repr((text, options))
        if key not in cache:
            cache[key] = super().tokenize(text, **options)
        return list(cache[key])


@register_fault(detected_by="stateless")
def build_cache_that_survives_add_tokens(directory):
    """Keep the cached tokens of a text after `add_tokens`."""
    return build_with_class(directory, StaleTokensTokenizer)


class ClassLevelSideTokenizer(PrintableAsciiTokenizer):
    sides: ClassVar = {}

    @property
    def padding_side(self):
        return self.sides.get("padding", "right")

    @padding_side.setter
    def padding_side(self, side):
        self.sides["padding"] = side


@register_fault(detected_by="stateless")
def build_class_level_padding_side(directory):
    """Store `padding_side` in a dictionary that all instances share."""
    return build_with_class(directory, ClassLevelSideTokenizer)


class TotalCountTokenizer(GPT2Tokenizer):
    def add_tokens(self, new_tokens, special_tokens=False):
        super().add_tokens(new_tokens, special_tokens)
        return len(self.added_tokens_decoder)


@register_fault(detected_by="vocabulary-size", is_present=lambda tokenizer: tokenizer.add_tokens(["<new>"]) != 1)
def build_add_tokens_returns_total(directory):
    """Return the number of all added tokens from `add_tokens`."""
    return build_gpt2(directory, TotalCountTokenizer)


class CappedAdditionTokenizer(BertTokenizer):
    def _add_tokens(self, new_tokens, special_tokens=False):
        return super()._add_tokens(new_tokens[:200], special_tokens)


@register_fault(
    detected_by="vocabulary-size",
    is_present=lambda tokenizer: tokenizer.add_tokens([f"<{number}>" for number in range(300)]) < 300,
)
def build_capped_addition(directory):
    """Drop all but the first 200 tokens of one `add_tokens` call."""
    return build_bert(directory, CappedAdditionTokenizer)


class StaleSpecialIdsTokenizer(PrintableAsciiTokenizer):
    @cached_property
    def skipped_ids(self):
        return set(self.all_special_ids)

    def _decode(self, token_ids, skip_special_tokens=False, **options):
        kept_ids = [token_id for token_id in token_ids if not (skip_special_tokens and token_id in self.skipped_ids)]
        return super()._decode(kept_ids, **options)


@register_fault(detected_by="added-token-atomic")
def build_stale_special_ids(directory):
    """Compute the ids that decoding skips only once, so that a new special token is kept."""
    return build_with_class(directory, StaleSpecialIdsTokenizer)


class UnsavedFlagTokenizer(PrintableAsciiTokenizer):
    def __init__(self, vocab_file, folds_case=False, **options):
        self.folds_case = folds_case
        super().__init__(vocab_file, **options)

    def _tokenize(self, text):
        return super()._tokenize(text.lower() if self.folds_case else text)


@register_fault(detected_by="save-load")
def build_unsaved_constructor_flag(directory):
    """Do not pass a flag to the base class, so that it is missing from the saved config."""
    return build_with_class(directory, UnsavedFlagTokenizer)


class IgnoredLowercaseTokenizer(CaseOptionTokenizer):
    def _tokenize(self, text):
        return PrintableAsciiTokenizer._tokenize(self, text)


@register_fault(detected_by="save-load")
def build_ignored_lowercase_argument(directory):
    """Accept and save `do_lower_case`, but never apply it."""
    return build_with_class(directory, IgnoredLowercaseTokenizer)


class SortingAdditionTokenizer(PrintableAsciiTokenizer):
    def add_tokens(self, new_tokens, special_tokens=False):
        if isinstance(new_tokens, list):
            new_tokens.sort(key=lambda token: -len(str(token)))
        return super().add_tokens(new_tokens, special_tokens)


@register_fault(detected_by="stateless")
def build_add_tokens_sorts_argument(directory):
    """Sort the caller's list of tokens in place."""
    return build_with_class(directory, SortingAdditionTokenizer)


class LastCountWrapper(BatchingWrapper):
    def add_tokens(self, tokens):
        added_count = 0
        for token in tokens:
            added_count = self.tokenizer.add_tokens([token])
        self.vocab_size = self.tokenizer.get_vocab_size()
        return added_count


@register_fault(detected_by="vocabulary-size", is_present=lambda tokenizer: tokenizer.add_tokens(["<a>", "<b>"]) == 1)
def build_add_tokens_returns_last_count(directory):
    """Return only the count for the last token from a wrapper's `add_tokens`."""
    return build_batching_wrapper(directory, LastCountWrapper)


class ResettingStreamTokenizer(TiktokenWrapper):
    def decode_stream(self, ids):
        self.utf8_decoder = codecs.getincrementaldecoder("utf-8")("replace")
        for token_id in ids:
            yield self.utf8_decoder.decode(self.model.decode_single_token_bytes(token_id))
        yield self.utf8_decoder.decode(b"", final=True)


@register_fault(detected_by="stateless")
def build_stream_state_on_tokenizer(directory):
    """Store a stream's decoder on the tokenizer, so that only concurrent streams are corrupted."""
    return build_tiktoken_wrapper(directory, ResettingStreamTokenizer)


class StaleMultipleTokenizer(BertTokenizer):
    applied_settings = None

    def set_truncation_and_padding(self, **settings):
        key = settings | {"pad_to_multiple_of": bool(settings["pad_to_multiple_of"])}, self.truncation_side
        if key != self.applied_settings:
            super().set_truncation_and_padding(**settings)
        self.applied_settings = key


@register_fault(detected_by="stateless")
def build_settings_key_without_multiple(directory):
    """Skip updating the backend when only the value of `pad_to_multiple_of` has changed."""
    return build_bert(directory, StaleMultipleTokenizer)


class CollatingWrapper(BatchingWrapper):
    def encode_batch(self, texts):
        return [row.ids for row in self.tokenizer.encode_batch(texts)]

    def collate(self, texts):
        self.tokenizer.enable_padding()
        return [{"ids": row.ids, "attention_mask": row.attention_mask} for row in self.tokenizer.encode_batch(texts)]


@register_fault(detected_by="methods-agree")
def build_padding_left_enabled(directory):
    """Leave padding to the longest row enabled, which changes only later batches."""
    return build_batching_wrapper(directory, CollatingWrapper)
