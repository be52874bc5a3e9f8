"""The tokenizer-specific values from which inputs are built."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators import edge_cases


@dataclass(frozen=True, eq=False)
class TextPools:
    words: Sequence[str] = ("a", "the", "cat")
    pieces: Sequence[str] = ()
    """The text of each vocabulary token."""
    reserved: Sequence[str] = ()
    """The text of each added or control token."""
    ids: Sequence[int] = ()
    constants: Sequence[str] = ()
    """The strings of the tokenizer's own code, pipeline and chat template."""

    @property
    def fragment_pools(self) -> list[Sequence[str]]:
        """The equally likely sources of a text's fragments, simplest first. An empty one means any character."""
        pools = [self.words, edge_cases.FRAGMENTS, self.pieces, edge_cases.FRAGMENTS, (), self.reserved]
        return [*pools, self.constants] if self.constants else pools

    def build_sentence(self, length: int, start: int = 0) -> str:
        """Join `length` words, cycling through `words` from index `start`."""
        return " ".join(islice(cycle(self.words), start, start + length))

    @classmethod
    def from_tokenizer(cls, tokenizer: TokenizerUnderTest) -> TextPools:
        pieces = [text for text in tokenizer.tokens.texts_by_id.values() if text]
        ids = list(call_if_supported(lambda: tokenizer.adapter.pieces) or ())
        return cls(tokenizer.tokens.sample_words or cls.words, pieces, tokenizer.reserved_tokens.texts, ids)
