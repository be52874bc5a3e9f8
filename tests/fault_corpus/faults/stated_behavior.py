"""Faults that affect every text alike, and that only the config, the vocabulary, the class or the files reveal."""

import base64
import re
import unicodedata
from pathlib import Path

import sentencepiece
from tokenizers import Tokenizer
from transformers import ByT5Tokenizer, GPT2Tokenizer, TokenizersBackend

from tests.byte_tokenizer import ByteTokenizer
from tests.fault_corpus.conforming.byte_level import LongestMatchTokenizer
from tests.fault_corpus.conforming.character_level import AlphabetTokenizer, build_alphabet_tokenizer
from tests.fault_corpus.conforming.models import build_gpt2
from tests.fault_corpus.conforming.ports import (
    PortedWordPieceTokenizer,
    RankBpeTokenizer,
    build_ported_wordpiece,
)
from tests.fault_corpus.conforming.source_ports import MergesFileTokenizer, build_merges_file_port
from tests.fault_corpus.conforming.tiktoken_wrappers import build_tiktoken_wrapper
from tests.fault_corpus.conforming.wrappers import BatchingWrapper, build_batching_wrapper
from tests.fault_corpus.fixture_files import FIXTURES, edit_json
from tests.fault_corpus.registry import register_fault


@register_fault(detected_by="round-trip", effort="quick")
def build_ignored_do_lower_case(directory):
    """Lowercase the text although the config sets `do_lower_case` to false."""
    build_ported_wordpiece(directory)
    with edit_json(directory / "tokenizer_config.json") as config:
        config["do_lower_case"] = False
    return PortedWordPieceTokenizer.from_pretrained(directory)


@register_fault(detected_by="round-trip", effort="quick")
def build_ignored_strip_accents(directory):
    """Strip accents although the loader argument `strip_accents` is false."""
    build_ported_wordpiece(directory)
    return PortedWordPieceTokenizer.from_pretrained(directory, strip_accents=False)


def build_preprocessing_port(directory, preprocess, tokens):
    """Return a port that applies `preprocess`, although its vocabulary has `tokens`."""

    class PreprocessingTokenizer(LongestMatchTokenizer):
        def encode(self, text):
            return super().encode(preprocess(text))

        def get_vocab(self):
            return {piece.decode(errors="backslashreplace"): token_id for piece, token_id in self.ids.items()}

    return PreprocessingTokenizer([bytes([byte]) for byte in range(256)] + [token.encode() for token in tokens])


@register_fault(detected_by="round-trip", effort="quick")
def build_nfkc_despite_vocabulary(directory):
    """Apply NFKC, although the vocabulary has tokens with compatibility characters."""
    return build_preprocessing_port(directory, lambda text: unicodedata.normalize("NFKC", text), [" …", "m²", "km²"])


@register_fault(detected_by="round-trip", effort="quick")
def build_collapsed_whitespace_despite_vocabulary(directory):
    """Collapse whitespace, although the vocabulary has tokens for indentation."""
    return build_preprocessing_port(directory, lambda text: " ".join(text.split()), ["  ", "    ", "\n  "])


@register_fault(detected_by="round-trip", effort="quick")
def build_stripped_accents_despite_vocabulary(directory):
    """Strip accents, although the vocabulary has words with them."""

    def strip_accents(text):
        return "".join(char for char in unicodedata.normalize("NFD", text) if unicodedata.category(char)[0] != "M")

    return build_preprocessing_port(directory, strip_accents, ["café", "für", "año"])


@register_fault(detected_by="round-trip", effort="quick")
def build_replaced_newlines_despite_vocabulary(directory):
    """Replace newlines and tabs with spaces, although the vocabulary has tokens for line ends."""
    return build_preprocessing_port(directory, lambda text: re.sub(r"\s+", " ", text), [".\n", "\n\n", ":\n"])


class AlwaysPrefixingTokenizer(ByteTokenizer):
    add_prefix_space = False

    def encode(self, text):
        return super().encode(f" {text}" if text else "")


@register_fault(detected_by="round-trip", effort="quick")
def build_ignored_add_prefix_space(directory):
    """Add a leading space although `add_prefix_space` is false."""
    return AlwaysPrefixingTokenizer()


class WhitespaceCollapsingDecoder(ByteTokenizer):
    def decode(self, ids):
        return " ".join(super().decode(ids).split())


@register_fault(detected_by="round-trip", effort="quick")
def build_whitespace_collapsing_decoder(directory):
    """Encode whitespace exactly, and collapse it when decoding."""
    return WhitespaceCollapsingDecoder()


class IndentationDroppingTokenizer(ByteTokenizer):
    def encode(self, text):
        return super().encode(unicodedata.normalize("NFC", text).replace("\n ", "\n"))


@register_fault(detected_by="round-trip", effort="quick")
def build_dropped_indentation_after_nfc(directory):
    """Apply NFC intentionally, and drop a space after a newline."""
    return IndentationDroppingTokenizer()


class SpacedAddedTokensTokenizer(GPT2Tokenizer):
    def _decode(self, *args, **kwargs):
        return super()._decode(*args, **kwargs).replace("|><|", "|> <|")


@register_fault(detected_by="round-trip", effort="quick")
def build_space_between_added_tokens(directory):
    """Decode a space between two adjacent added tokens."""
    return build_gpt2(directory, SpacedAddedTokensTokenizer)


class TailAbsorbingTokenizer(AlphabetTokenizer):
    def encode(self, text):
        ids = super().encode(text)
        return ids[: ids.index(self.unk_token_id) + 1] if self.unk_token_id in ids else ids


@register_fault(detected_by="nothing-lost", effort="quick")
def build_unknown_token_absorbing_tail(directory):
    """Stop encoding at the first unknown character."""
    return build_alphabet_tokenizer(directory, TailAbsorbingTokenizer)


class UnknownByteTokenizer(MergesFileTokenizer):
    unk_token_id = 0

    def encode(self, text):
        return [self.unk_token_id] if max(text, default="") > "\uffff" else super().encode(text)


@register_fault(detected_by="known-words-known", effort="quick")
def build_unknown_token_despite_byte_alphabet(directory):
    """Encode a text with a character outside the BMP as the unknown token, although every byte has a token."""
    return build_merges_file_port(directory, UnknownByteTokenizer)


class EosOmittingTokenizer(ByT5Tokenizer):
    def build_inputs_with_special_tokens(self, token_ids_0, token_ids_1=None):
        return token_ids_0 + (token_ids_1 or [])


@register_fault(detected_by="framing", effort="quick", is_warning=True)
def build_eos_omitted_by_subclass(directory):
    """Never add the EOS token that the base class adds."""
    return EosOmittingTokenizer()


class SeparatorOmittingWrapper(BatchingWrapper):
    def encode(self, text, add_special_tokens=True):
        ids = super().encode(text, add_special_tokens)
        return ids[:-1] if add_special_tokens else ids


@register_fault(detected_by="framing", effort="quick")
def build_separator_omitted_by_wrapper(directory):
    """Never add the closing token that the inner tokenizer adds."""
    return build_batching_wrapper(directory, SeparatorOmittingWrapper)


class SeparatorOmittingPort(PortedWordPieceTokenizer):
    def build_inputs_with_special_tokens(self, token_ids_0, token_ids_1=None):
        return super().build_inputs_with_special_tokens(token_ids_0, token_ids_1)[:-1]


@register_fault(detected_by="framing", effort="quick")
def build_cls_without_sep(directory):
    """Add the CLS token, and never the final SEP token."""
    return build_ported_wordpiece(directory, SeparatorOmittingPort)


@register_fault(detected_by="framing", effort="quick")
def build_add_eos_token_ignored_by_port(directory):
    """Add no EOS token although the config sets `add_eos_token`."""
    build_ported_wordpiece(directory)
    return SeparatorOmittingPort.from_pretrained(directory, eos_token="[SEP]", bos_token="[CLS]", add_eos_token=True)


class LeftmostMergeTokenizer(MergesFileTokenizer):
    def get_rank(self, pair):
        return 0 if pair in self.ranks else super().get_rank(pair)


@register_fault(detected_by="matches-files", effort="quick")
def build_leftmost_merge_first(directory):
    """Apply the leftmost merge instead of the one with the lowest rank."""
    return build_merges_file_port(directory, LeftmostMergeTokenizer)


class HeaderSkippingTokenizer(MergesFileTokenizer):
    def read_merges(self, path):
        return super().read_merges(path)[1:]


@register_fault(detected_by="matches-files", effort="quick")
def build_port_without_first_merge(directory):
    """Skip the first merge of merges.txt as well as its header."""
    return build_merges_file_port(directory, HeaderSkippingTokenizer)


class PunctuationSkippingTokenizer(MergesFileTokenizer):
    def read_merges(self, path):
        return [pair for pair in super().read_merges(path) if pair[1].isalnum()]


@register_fault(detected_by="matches-files", effort="quick")
def build_port_without_punctuation_merges(directory):
    """Skip each merge whose second token is not alphanumeric."""
    return build_merges_file_port(directory, PunctuationSkippingTokenizer)


class ShortMatchTokenizer(PortedWordPieceTokenizer):
    def split_word(self, word):
        pieces = super().split_word(word)
        if len(pieces) > 1 and f"##{pieces[-1][-1]}" in self.vocab and pieces[-1][:-1] in self.vocab:
            pieces[-1:] = [pieces[-1][:-1], f"##{pieces[-1][-1]}"]
        return pieces


@register_fault(detected_by="matches-files", effort="quick")
def build_non_greedy_wordpiece(directory):
    """Stop the last match of a word one character early."""
    return build_ported_wordpiece(directory, ShortMatchTokenizer)


class LongestMergeTokenizer(RankBpeTokenizer):
    def __init__(self, path):
        self.path = path
        rows = map(str.split, path.read_text().splitlines())
        super().__init__({base64.b64decode(token): int(rank) for token, rank in rows}, {})

    def merge_word(self, word):
        data, parts = word.encode(), []
        while data:
            parts.append(next(data[:end] for end in range(len(data), 0, -1) if data[:end] in self.ranks))
            data = data[len(parts[-1]) :]
        return parts


@register_fault(detected_by="matches-files", effort="quick")
def build_greedy_rank_file_port(directory):
    """Match the longest token of a tiktoken rank file, instead of merging by rank."""
    model = build_tiktoken_wrapper(directory).model
    lines = [
        f"{base64.b64encode(token).decode()} {model.encode_single_token(token)}" for token in model.token_byte_values()
    ]
    (directory / "ranks.tiktoken").write_text("\n".join(lines))
    return LongestMergeTokenizer(directory / "ranks.tiktoken")


class GreedyUnigramTokenizer:
    unk_token_id = 0

    def __init__(self, path):
        self.path = Path(path)
        model = sentencepiece.SentencePieceProcessor(model_file=str(path))
        self.vocab = {model.id_to_piece(token_id): token_id for token_id in range(len(model))}

    def encode(self, text):
        ids = []
        for word in (f"▁{word}" for word in text.split()):
            while word:
                end = next((end for end in range(min(len(word), 16), 0, -1) if word[:end] in self.vocab), 1)
                ids.append(self.vocab.get(word[:end], self.unk_token_id))
                word = word[end:]
        return ids


@register_fault(detected_by="matches-files", effort="quick")
def build_greedy_unigram_port(directory):
    """Match the longest piece of a SentencePiece model, instead of finding the best path."""
    return GreedyUnigramTokenizer(FIXTURES / "sentencepiece/unigram.model")


@register_fault(detected_by="matches-files", effort="quick")
def build_special_flag_lost(directory):
    """Load a special token of tokenizer.json as an ordinary added token."""
    build_gpt2(directory)
    tokenizer = TokenizersBackend(tokenizer_file=str(directory / "tokenizer.json"), name_or_path=str(directory))
    spec = Tokenizer.from_file(str(directory / "tokenizer.json")).to_str()
    head, _, tail = spec.rpartition('"special":true')
    tokenizer._tokenizer = Tokenizer.from_str(f'{head}"special":false{tail}')
    return tokenizer
