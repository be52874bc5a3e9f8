"""Long texts whose content exposes chunking, caps and caches."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from random import Random

from tokconform.adapter_runtime.probes import try_call_on_text
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.pools import TextPools
from tokconform.generators.sizes import list_boundaries

_MULTI_BYTE_WORDS = ("café", "e\u0301e\u0301e\u0301", "привет", "中文字", "😀🧬", "한국어", "ᚠᚢᚦ")
_WHITESPACE_RUNS = (" " * 6, "\n" * 6, " \r\n\r\n ")


class LongTextBuilder:
    """Builds texts of an exact length. Their words are in a random order, so that no two chunks are equal."""

    def __init__(self, tokenizer: TokenizerUnderTest, pools: TextPools, constants: Sequence[int]) -> None:
        self._tokenizer, self._pools, self._constants = tokenizer, pools, constants
        self._words = list(pools.words[:12])

    def build_plain_text(self, length: int) -> str:
        """Return common words, with the longest across each boundary."""
        return self._build_text(length, self._words, [max(self._words, key=len)])

    def build_distinct_text(self, length: int) -> str:
        """Return words that rarely repeat, which overflow a cache of words."""
        letters = sorted(set("".join(self._words)))
        random = Random(length)
        words = ["".join(random.choices(letters, k=random.randint(3, 7))) for _ in range(length // 4 + 1)]
        return " ".join(words)[:length].strip().ljust(length, letters[0])

    def build_word(self, length: int) -> str:
        """Return a text without a space."""
        return "".join(Random(length).choices(self._words, k=length))[:length]

    def build_boundary_texts(self, length: int) -> list[str]:
        """Return texts with words of several ids, whitespace runs and added tokens, each across every boundary."""
        words, short_word = self._words, min(self._words, key=len)
        compounds = [first + second for first, second in zip(words[1:5], reversed(words), strict=False)]
        multi_byte_words = [word for word in _MULTI_BYTE_WORDS if try_call_on_text(self._tokenizer.is_clean_text, word)]
        runs = [f"{short_word}{run}{short_word}" for run in _WHITESPACE_RUNS]
        texts = [
            self._build_text(length, [*compounds, *multi_byte_words] or words, multi_byte_words or words),
            self._build_text(length, [*words, *runs], runs),
        ]
        if tokens := self._pools.reserved[:1]:
            texts.append(self._build_text(length, [*words, *tokens], tokens))
        return texts

    def _build_text(self, length: int, words: Sequence[str], markers: Sequence[str]) -> str:
        """Return `words`, with one of `markers` centred on each boundary."""
        random = Random(length)
        text = ""
        for boundary, marker in zip(list_boundaries(length, self._constants), cycle(markers)):
            gap = boundary - len(marker) // 2 - len(text)
            if gap > 1 and boundary + len(marker) < length:
                text += f"{self._fill_gap(gap - 1, words, random)} {marker} "
        return text + self._fill_gap(length - len(text), words, random)

    def _fill_gap(self, length: int, words: Sequence[str], random: Random) -> str:
        """Return exactly `length` characters: whole `words`, followed by plain ones of which the last may be cut."""
        parts, remaining = [], length
        while remaining > len(word := random.choice(words)) + 1:
            parts.append(word)
            remaining -= len(word) + 1
        tail = " ".join(random.choices(self._words, k=remaining))[:remaining]
        return " ".join([*parts, tail.rstrip().ljust(remaining, self._words[0][0])])


def add_near_duplicates(texts: Iterable[str]) -> list[str]:
    """Follow each text with one of the same length, prefix and suffix, which a cache may mistake for it."""
    return [variant for text in texts for variant in (text, _change_middle(text))]


def _change_middle(text: str) -> str:
    """Swap the first two different letters after the middle of `text`."""
    for index in range(len(text) // 2, len(text) - 1):
        first, second = text[index], text[index + 1]
        if first != second and first.isalpha() and second.isalpha():
            return f"{text[:index]}{second}{first}{text[index + 2 :]}"
    return text
