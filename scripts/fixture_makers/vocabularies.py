"""Small vocabularies, learned from `corpus.txt` with no randomness, so that ids are stable."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from pathlib import Path

from tokenizers import normalizers, pre_tokenizers

SENTENCES = Path(__file__).with_name("corpus.txt").read_text(encoding="utf-8").splitlines()
BYTE_ALPHABET = sorted(pre_tokenizers.ByteLevel.alphabet())
BYTE_PIECES = [f"<0x{byte:02X}>" for byte in range(256)]

Merge = tuple[str, str]


def assign_ids(tokens: Iterable[str]) -> dict[str, int]:
    """Map every distinct token to its index."""
    return {token: id for id, token in enumerate(dict.fromkeys(tokens))}


def split_words(splitter: pre_tokenizers.PreTokenizer, texts: Iterable[str] = SENTENCES) -> list[str]:
    return [word for text in texts for word, _ in splitter.pre_tokenize_str(text)]


def learn_merges(symbol_sequences: Iterable[Iterable[str]], count: int) -> list[Merge]:
    """Merge the most frequent pair of symbols, `count` times or until none is left. The first seen wins a tie."""
    pending = [list(symbols) for symbols in symbol_sequences]
    merges: list[Merge] = []
    while len(merges) < count and (pending := [word for word in pending if len(word) > 1]):
        [(pair, _)] = Counter(pair for word in pending for pair in pairwise(word)).most_common(1)
        merges.append(pair)
        for word in pending:
            for index, _ in enumerate(word):
                if tuple(word[index : index + 2]) == pair:
                    word[index : index + 2] = ["".join(pair)]
    return merges


def list_merged_tokens(merges: Iterable[Merge]) -> list[str]:
    return [left + right for left, right in merges]


def list_all_merges(tokens: list[str]) -> list[Merge]:
    """Return every pair of tokens that joins to a third, as converters from tiktoken and SentencePiece list them."""
    vocabulary = set(tokens)
    splits = [(token[:index], token[index:]) for token in tokens for index in range(1, len(token))]
    return [split for split in splits if vocabulary.issuperset(split)]


@cache
def learn_byte_merges(count: int) -> list[Merge]:
    """Return merges over the byte alphabet, including runs of whitespace, as a code model has."""
    whitespace_texts = ["a   b\n\n", "a     b\n\n"] * 2
    return learn_merges(
        split_words(pre_tokenizers.ByteLevel(add_prefix_space=False), SENTENCES + whitespace_texts), count
    )


def learn_word_pieces(normalizer: normalizers.Normalizer) -> list[str]:
    """Return every character and the most frequent fragments, as initial and as continuation pieces."""
    corpus_words = split_words(pre_tokenizers.BertPreTokenizer(), map(normalizer.normalize_str, SENTENCES))
    pieces = sorted(set("".join(corpus_words))) + list_merged_tokens(learn_merges(corpus_words, 250))
    return pieces + [f"##{piece}" for piece in pieces if piece.isalnum() and len(piece) <= 3]
