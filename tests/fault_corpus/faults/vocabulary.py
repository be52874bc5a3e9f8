"""Faults in the vocabulary and in the mapping between tokens and ids."""

import copy
import re

from transformers import GPT2Tokenizer, TokenizersBackend

from tests.byte_tokenizer import ByteTokenizer
from tests.fault_corpus.conforming.byte_level import LongestMatchTokenizer, build_longest_match_tokenizer
from tests.fault_corpus.conforming.character_level import AlphabetTokenizer, build_alphabet_tokenizer
from tests.fault_corpus.conforming.models import build_gemma, build_gpt2, build_roberta, build_t5
from tests.fault_corpus.conforming.sentencepiece_wrappers import (
    FairseqWrapper,
    SentencePieceWrapper,
    build_fairseq_wrapper,
    build_sentencepiece_bpe,
)
from tests.fault_corpus.conforming.tiktoken_wrappers import TiktokenWrapper, build_tiktoken_wrapper
from tests.fault_corpus.fixture_files import edit_json, load_backend_fixture
from tests.fault_corpus.predicates import fails_round_trip
from tests.fault_corpus.registry import register_fault


class LossyVocabularyKeysTokenizer(LongestMatchTokenizer):
    def get_vocab(self):
        return {piece.decode(errors="replace"): token_id for piece, token_id in self.ids.items()}


@register_fault(
    detected_by="vocabulary-bijective",
    is_present=lambda tokenizer: not set(tokenizer.encode("ᚠ")) <= set(tokenizer.get_vocab().values()),
)
def build_lossy_vocabulary_keys(directory):
    """Decode the keys of `get_vocab` lossily, so that partial characters collide."""
    return build_longest_match_tokenizer(directory, LossyVocabularyKeysTokenizer)


@register_fault(
    detected_by="known-words-known", is_present=lambda tokenizer: tokenizer.unk_token_id in tokenizer.encode("\x1b[0m")
)
def build_renamed_byte_token(directory):
    """Rename the seemingly unused token <0x1B>, so that byte fallback fails on the escape character."""
    build_gemma(directory)
    with edit_json(directory / "tokenizer.json") as spec:
        vocab = spec["model"]["vocab"]
        vocab["<tool_call>"] = vocab.pop("<0x1B>")
    tokenizer = TokenizersBackend.from_pretrained(directory)
    tokenizer.add_tokens(["<tool_call>"])
    return tokenizer


@register_fault(
    detected_by="vocabulary-bijective",
    is_present=lambda tokenizer: tokenizer.convert_tokens_to_ids(tokenizer.convert_ids_to_tokens(5)) != 5,
)
def build_duplicate_piece(directory):
    """Append the pieces of a second language without removing duplicates."""
    build_t5(directory)
    with edit_json(directory / "tokenizer.json") as spec:
        spec["model"]["vocab"] += [["▁und", -7.0], ["▁the", -7.1], ["▁der", -7.2]]
    return TokenizersBackend.from_pretrained(directory)


class UndersizedVocabularyTokenizer(ByteTokenizer):
    vocab_size = 240


@register_fault(detected_by="ids-in-range")
def build_undersized_vocabulary(directory):
    """Report a `vocab_size` of 240 for 256 ids."""
    return UndersizedVocabularyTokenizer()


class UnshiftedVocabularySizeTokenizer(FairseqWrapper):
    def __init__(self, path):
        super().__init__(path)
        self.vocab_size = len(self.pieces)


@register_fault(
    detected_by="ids-in-range", is_present=lambda tokenizer: max(tokenizer.get_vocab().values()) >= tokenizer.vocab_size
)
def build_unshifted_vocabulary_size(directory):
    """Report the `vocab_size` of the inner model, so that the last id is out of range."""
    return build_fairseq_wrapper(directory, UnshiftedVocabularySizeTokenizer)


@register_fault(detected_by="vocabulary-bijective")
def build_shared_token_id(directory):
    """Assign one id to two tokens."""
    return load_backend_fixture(
        "wordpiece", directory, lambda spec: spec["model"]["vocab"].update(z=spec["model"]["vocab"]["y"])
    )


@register_fault(detected_by="nothing-lost")
def build_missing_byte_token(directory):
    """Remove the token of one byte from a byte-level vocabulary."""

    def rename(spec):
        vocabulary = spec["model"]["vocab"]
        vocabulary["<unused>"] = vocabulary.pop("ė")

    return load_backend_fixture("byte-bpe", directory, rename)


class FalsySymbolIdTokenizer(AlphabetTokenizer):
    def token_to_id(self, token):
        return self.ids.get(token) or self.unk_token_id


@register_fault(detected_by="vocabulary-bijective", is_present=lambda tokenizer: fails_round_trip(tokenizer, "a\nb"))
def build_falsy_symbol_id(directory):
    """Treat id 0 as missing, so that the newline is encoded as the unknown token."""
    return build_alphabet_tokenizer(directory, FalsySymbolIdTokenizer)


class FalsyIdLookupTokenizer(GPT2Tokenizer):
    def _convert_token_to_id_with_added_voc(self, token):
        return self._tokenizer.token_to_id(token) or self.unk_token_id


@register_fault(
    detected_by="vocabulary-bijective",
    is_present=lambda tokenizer: tokenizer.convert_tokens_to_ids(tokenizer.convert_ids_to_tokens(0)) != 0,
)
def build_falsy_id_lookup(directory):
    """Return the unknown id from `convert_tokens_to_ids` for the token with id 0."""
    return build_gpt2(directory, FalsyIdLookupTokenizer)


class StaleVocabularyCacheTokenizer(TokenizersBackend):
    def get_vocab(self):
        if "_cached_vocab" not in vars(self):
            self._cached_vocab = super().get_vocab()
        return dict(self._cached_vocab)


def has_stale_vocabulary(tokenizer):
    tokenizer = copy.deepcopy(tokenizer)
    tokenizer.get_vocab()
    tokenizer.add_tokens(["<new>"])
    return "<new>" not in tokenizer.get_vocab()


@register_fault(detected_by="vocabulary-size", is_present=has_stale_vocabulary)
def build_stale_vocabulary_cache(directory):
    """Cache the result of `get_vocab`, and do not invalidate the cache in `add_tokens`."""
    return build_roberta(directory, StaleVocabularyCacheTokenizer)


class OverlappingReservedIdsTokenizer(TiktokenWrapper):
    def __init__(self, ranks, special_tokens):
        last = max(special_tokens.values())
        reserved = {f"<|reserved_{token_id}|>": token_id for token_id in range(last, last + 4)}
        super().__init__(ranks, special_tokens | reserved)


@register_fault(
    detected_by="special-ids",
    is_present=lambda tokenizer: len(set(tokenizer.special_tokens.values())) < len(tokenizer.special_tokens),
    report_url="https://github.com/openai/tiktoken/issues/457",
)
def build_overlapping_reserved_ids(directory):
    """Start the range of reserved tokens at an id that is already in use."""
    return build_tiktoken_wrapper(directory, OverlappingReservedIdsTokenizer)


class CollidingBytePiecesTokenizer(SentencePieceWrapper):
    def get_vocab(self):
        return {
            chr(int(piece[3:5], 16)) if re.fullmatch("<0x[0-7].>", piece) else piece: token_id
            for piece, token_id in super().get_vocab().items()
        }


@register_fault(
    detected_by="vocabulary-bijective",
    is_present=lambda tokenizer: len(tokenizer.get_vocab()) != tokenizer.vocab_size,
    report_url="https://github.com/ggml-org/llama.cpp/issues/413",
)
def build_colliding_byte_pieces(directory):
    """List byte pieces by their text, so that they collide with single-character pieces."""
    return build_sentencepiece_bpe(directory, CollidingBytePiecesTokenizer)


class ShiftedUnknownIdTokenizer(FairseqWrapper):
    def convert_piece_id(self, token_id):
        return token_id + 1


@register_fault(
    detected_by="round-trip", is_present=lambda tokenizer: tokenizer.pad_token_id in tokenizer.encode("a ☃")
)
def build_shifted_unknown_id(directory):
    """Shift the unknown id like an ordinary id, so that unknown characters are encoded as padding."""
    return build_fairseq_wrapper(directory, ShiftedUnknownIdTokenizer)


class LowercasedTokenListTokenizer(GPT2Tokenizer):
    def tokenize(self, text, **options):
        return super().tokenize(text if text.isascii() else text.lower(), **options)


@register_fault(detected_by="tokens-match-ids")
def build_lowercased_token_list(directory):
    """Lowercase non-ASCII text in `tokenize` but not in `encode`."""
    return build_gpt2(directory, LowercasedTokenListTokenizer)
