"""The budgets of a run. They count inputs instead of time, so results do not depend on the machine's speed."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Effort:
    name: str
    edge_case_rounds: int
    """The number of passes over the edge cases, each with random options; 0 for one pass over a subset."""
    example_count: int
    """The number of inputs that Hypothesis draws for each property."""
    sequence_length: int
    """The maximum length of a sequence of character classes."""
    max_vocabulary_texts: int
    """The maximum number of texts into which the vocabulary is packed."""
    contexts: tuple[str, ...]
    """For each additional code point sweep, the separator between code points."""
    every_code_point: bool
    long_run_length: int
    max_text_length: int = 2**16
    """The largest power of two that is a size of a text."""

    def reduce_budget(self) -> Effort:
        """Return a smaller budget, for a pure Python or remote tokenizer."""
        return replace(
            self,
            sequence_length=min(self.sequence_length, 4 if self.name == "deep" else 3),
            max_vocabulary_texts=self.max_vocabulary_texts // 10,
            every_code_point=self.name == "deep",
            long_run_length=self.long_run_length // 50,
            max_text_length=self.max_text_length // (1 if self.name == "deep" else 4),
        )


EFFORTS = {
    "quick": Effort("quick", 0, 0, 2, 0, (), False, 10_000),
    "standard": Effort("standard", 1, 30, 4, 52_000, (), True, 1_000_000),
    "deep": Effort("deep", 6, 1_000, 5, 300_000, ("a", "  1", "'s\n"), True, 1_000_000),
}
