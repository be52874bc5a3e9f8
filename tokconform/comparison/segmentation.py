"""Split one word as BPE, Unigram and WordPiece specify. None depends on a normalizer or a pre-tokenizer."""

import math
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import pairwise

END_OF_WORD = "</w>"
CONTINUATION_PREFIX = "##"


class MergeTable:
    """BPE merges in the order of their ranks. An entry is a pair of symbols or, as in tiktoken, the merged symbol."""

    def __init__(self, entries: Iterable[Sequence[str]]) -> None:
        self._ranks = {tuple(entry): rank for rank, entry in enumerate(entries)}
        self.symbols = {"".join(entry) for entry in self._ranks}
        self._has_separate_suffix = any(entry[-1] == END_OF_WORD for entry in self._ranks)
        self._has_suffix = any(symbol.endswith(END_OF_WORD) for symbol in self.symbols)

    def _get_rank(self, pair: tuple[str, str]) -> float:
        return self._ranks.get(pair, self._ranks.get(("".join(pair),), math.inf))

    def split_word(self, word: str) -> list[str]:
        symbols = list(word)
        if self._has_separate_suffix:
            symbols.append(END_OF_WORD)
        elif self._has_suffix:
            symbols[-1] += END_OF_WORD
        while len(symbols) > 1:
            ranks = list(map(self._get_rank, pairwise(symbols)))
            if min(ranks) == math.inf:
                break
            index = ranks.index(min(ranks))
            symbols[index : index + 2] = [symbols[index] + symbols[index + 1]]
        return [symbol.removesuffix(END_OF_WORD) for symbol in symbols if symbol != END_OF_WORD]


def split_with_unigram(word: str, scores: Mapping[str, float]) -> list[str]:
    """Return the pieces of `word` with the highest sum of `scores`."""
    best_splits: list[tuple[float, list[str]]] = [(0.0, [])]
    for end in range(1, len(word) + 1):
        splits = [
            (score + scores.get(word[start:end], -math.inf), [*pieces, word[start:end]])
            for start, (score, pieces) in enumerate(best_splits)
        ]
        best_splits.append(max(splits))
    return best_splits[-1][1]


def split_with_wordpiece(word: str, vocabulary: Container[str]) -> list[str] | None:
    """Return the tokens of `word` by longest match from the left, or None if some part has no token."""
    tokens, prefix = [], ""
    while word:
        end = next((end for end in range(len(word), 0, -1) if prefix + word[:end] in vocabulary), None)
        if end is None:
            return None
        tokens.append(prefix + word[:end])
        word, prefix = word[end:], CONTINUATION_PREFIX
    return tokens
