"""Faults in caches, and other state that persists between calls."""

import copy

from transformers import BertTokenizer, GPT2Tokenizer, TokenizersBackend

from tests.byte_tokenizer import ByteTokenizer
from tests.fault_corpus.conforming.character_level import AlphabetTokenizer, build_alphabet_tokenizer
from tests.fault_corpus.conforming.models import build_bert, build_gpt2, build_llama_3
from tests.fault_corpus.conforming.ports import PortedBpeTokenizer, build_ported_bpe
from tests.fault_corpus.conforming.sentencepiece_wrappers import SentencePieceWrapper, build_sentencepiece_bpe
from tests.fault_corpus.conforming.tiktoken_wrappers import TiktokenWrapper, build_tiktoken_wrapper
from tests.fault_corpus.conforming.wrappers import BatchingWrapper, build_batching_wrapper
from tests.fault_corpus.predicates import fails_round_trip
from tests.fault_corpus.registry import register_fault


class AliasedCacheEntryTokenizer(ByteTokenizer):
    def __init__(self):
        self.cache = {}

    def encode(self, text):
        return self.cache.setdefault(text, super().encode(text))


@register_fault(detected_by="stateless")
def build_aliased_cache_entry(directory):
    """Return the cached list itself, which the caller can mutate."""
    return AliasedCacheEntryTokenizer()


class MutatedCacheEntryTokenizer(SentencePieceWrapper):
    def __init__(self, path):
        super().__init__(path)
        self.cache = {}

    def encode(self, text, add_bos=True, add_eos=False):
        ids = self.cache.setdefault((text, add_bos), super().encode(text, add_bos))
        if add_eos:
            ids.append(self.eos_id)
        return list(ids)


@register_fault(
    detected_by="framing", is_present=lambda tokenizer: tokenizer.encode("the", add_eos=True) == tokenizer.encode("the")
)
def build_mutated_cache_entry(directory):
    """Append the EOS token to the cached ids, so that later calls return it too."""
    return build_sentencepiece_bpe(directory, MutatedCacheEntryTokenizer)


class PartialCacheKeyTokenizer(TiktokenWrapper):
    def __init__(self, *args):
        super().__init__(*args)
        self.cached_ids = {}

    def encode(self, text):
        key = (len(text), text[:64], text[-64:])
        if key not in self.cached_ids:
            self.cached_ids[key] = super().encode(text)
        return list(self.cached_ids[key])


@register_fault(
    detected_by="round-trip",
    is_present=lambda tokenizer: any(
        fails_round_trip(tokenizer, f"{'Context. ' * 9}{digit}{' Answer.' * 9}") for digit in (1, 2)
    ),
)
def build_partial_cache_key(directory):
    """Key the cache on a text's length, prefix and suffix, so that texts that differ in the middle collide."""
    return build_tiktoken_wrapper(directory, PartialCacheKeyTokenizer)


class LowercaseCacheKeyTokenizer(PortedBpeTokenizer):
    def tokenize_word(self, word):
        if word.lower() not in self.cache:
            self.cache[word.lower()] = self.merge_word(word)
        return self.cache[word.lower()]


@register_fault(detected_by="round-trip", is_present=lambda tokenizer: fails_round_trip(tokenizer, "a Lake, a lake"))
def build_lowercase_cache_key(directory):
    """Key the word cache on the lowercased word, so that a word keeps the case of its first occurrence."""
    return build_ported_bpe(directory, LowercaseCacheKeyTokenizer)


class GrowingVocabularyTokenizer(AlphabetTokenizer):
    def token_to_id(self, token):
        return self.ids.setdefault(token, self.unk_token_id)


def grows_vocabulary(tokenizer):
    size = tokenizer.vocab_size
    tokenizer.encode("".join(chr(0x4E00 + size + step) for step in range(2)))
    return tokenizer.vocab_size != size


@register_fault(detected_by="stateless", is_present=grows_vocabulary)
def build_growing_vocabulary(directory):
    """Insert every unknown character into the vocabulary with the unknown id."""
    return build_alphabet_tokenizer(directory, GrowingVocabularyTokenizer)


class MutatedDecodeArgumentTokenizer(SentencePieceWrapper):
    def decode(self, ids):
        if len(ids) and ids[0] == self.bos_id and isinstance(ids, list):
            del ids[0]
        return super().decode(ids)


def mutates_decode_argument(tokenizer):
    ids = tokenizer.encode("a")
    tokenizer.decode(ids)
    return ids != tokenizer.encode("a")


@register_fault(detected_by="stateless", is_present=mutates_decode_argument)
def build_mutated_decode_argument(directory):
    """Delete the BOS token from the caller's list in `decode`."""
    return build_sentencepiece_bpe(directory, MutatedDecodeArgumentTokenizer)


class PersistentPaddingSideTokenizer(TokenizersBackend):
    def _encode_plus(self, *args, padding_side=None, **kwargs):
        self.padding_side = padding_side or self.padding_side
        return super()._encode_plus(*args, **kwargs)


def keeps_padding_side(tokenizer):
    tokenizer = copy.deepcopy(tokenizer)
    tokenizer(["a", "a b"], padding=True, padding_side="left")
    return tokenizer(["a", "a b"], padding=True)["attention_mask"][0][0] == 0


@register_fault(detected_by="stateless", is_present=keeps_padding_side)
def build_persistent_padding_side(directory):
    """Store the `padding_side` argument of one call as the default for later calls."""
    return build_llama_3(directory, PersistentPaddingSideTokenizer)


class PaddingSideLeakTokenizer(BertTokenizer):
    def _encode_plus(self, text, padding_side=None, **kwargs):
        previous_side, self.padding_side = self.padding_side, padding_side or self.padding_side
        output = super()._encode_plus(text, **kwargs)
        self.padding_side = previous_side
        return output


def keeps_padding_side_after_error(tokenizer):
    try:
        tokenizer("a", "b c d e f g", padding_side="left", truncation="only_first", max_length=6)
    except Exception:  # The backend raises a plain Exception.
        return tokenizer.padding_side == "left"
    return False


@register_fault(detected_by="stateless", is_present=keeps_padding_side_after_error)
def build_padding_side_leak(directory):
    """Set `padding_side` for one call, and do not restore it when the call raises."""
    return build_bert(directory, PaddingSideLeakTokenizer)


class PersistentTruncationTokenizer(GPT2Tokenizer):
    def set_truncation_and_padding(self, **options):
        previous_truncation = self._tokenizer.truncation
        super().set_truncation_and_padding(**options)
        if previous_truncation and not self._tokenizer.truncation:
            self._tokenizer.enable_truncation(**previous_truncation)


def keeps_truncation_enabled(tokenizer):
    tokenizer.encode(" the" * 8, truncation=True, max_length=4)
    return len(tokenizer.encode(" the" * 8)) == 4


@register_fault(detected_by="stateless", is_present=keeps_truncation_enabled)
def build_persistent_truncation(directory):
    """Keep the truncation of one call enabled for later calls."""
    return build_gpt2(directory, PersistentTruncationTokenizer)


class PersistentWrapperTruncationTokenizer(BatchingWrapper):
    def __call__(self, text, padding=False, truncation=False, max_length=None):
        if truncation and max_length is not None:
            self.tokenizer.enable_truncation(max_length)
        return super().__call__(text, padding, truncation, max_length)


def keeps_wrapper_truncation_enabled(tokenizer):
    tokenizer = copy.deepcopy(tokenizer)
    tokenizer("a", truncation=True, max_length=4)
    return len(tokenizer.encode("a b c d e f")) == 4


@register_fault(detected_by="stateless", is_present=keeps_wrapper_truncation_enabled)
def build_persistent_wrapper_truncation(directory):
    """Enable truncation on the wrapped tokenizer for one call, and never disable it."""
    return build_batching_wrapper(directory, PersistentWrapperTruncationTokenizer)
