"""The rows of a chunk, their batches, and what the checks have recorded about them."""

import gc
from collections.abc import Iterable, Iterator

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.errors import (
    InternalError,
    NotEvaluated,
)
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.corpus.chunks import Chunk
from tokconform.corpus.long_texts import split_text
from tokconform.corpus.statistics import CorpusTotals
from tokconform.generators.samples import Samples
from tokconform.generators.workload import get_batch_size

_MAX_BATCH_CHARACTERS = 300_000
_MAX_SHARED_CHARACTERS = 1_000_000
"""Checks share the encodings of this many characters of a chunk. Only a chunk with a very long row has more."""
type Item = tuple[int, str]
"""The index of a row in its chunk, and the row's text or a part of it."""
type Batch = tuple[list[Item], Samples]


class ChunkState:
    def __init__(self, chunk: Chunk, tokenizer: TokenizerUnderTest) -> None:
        self.chunk, self.tokenizer = chunk, tokenizer
        self.totals = CorpusTotals(chunk.read_totals.keeps_all_rows)
        self.skipped: dict[int, str] = {}
        """The reason why a check did not evaluate a row, by row index."""
        self.crashing_indexes = {
            index
            for index, text in enumerate(chunk.texts)
            if journal.crash_predicates and journal.is_crashing_input(text)
        }
        self.rows = [(index, text) for index, text in enumerate(chunk.texts) if index not in self.crashing_indexes]
        self.parts = [
            (index, part) for index, text in self.rows for part in split_text(text) if not chunk.is_training_set
        ]
        self._shared_samples: dict[int, Samples] = {}
        self.unevaluated = {index for index, _ in self.rows}
        self.differing_indexes: set[int] = set()
        """The rows whose ids differ. With new tokens, that need not be a finding."""
        self.error: InternalError | NotEvaluated | None = None
        """The first error of the running check that did not come from the tokenizer."""
        self.indexes_by_cause: dict[str, set[int]] = {}
        """The rows with a finding of the running check. For a text, the key is the kind of the finding."""

    def iterate_part_batches(self) -> Iterator[Batch]:
        """Yield the parts of all rows. Every check receives the same `Samples`, up to `_MAX_SHARED_CHARACTERS`."""
        character_count = 0
        for index, (items, samples) in enumerate(self.iterate_batches(self.parts)):
            character_count += sum(map(len, samples.texts))
            if character_count <= _MAX_SHARED_CHARACTERS:
                yield items, self._shared_samples.setdefault(index, samples)
            else:
                gc.collect()
                yield items, samples

    def iterate_batches(self, items: Iterable[Item]) -> Iterator[Batch]:
        """Yield `items` in batches, lazily, so that the encodings of each are freed after its evaluation."""
        batches: list[list[Item]] = []
        max_count, character_count = get_batch_size(self.tokenizer), 0
        for item in items:
            character_count += len(item[1])
            if not batches or len(batches[-1]) == max_count or character_count > _MAX_BATCH_CHARACTERS:
                batches.append([])
                character_count = len(item[1])
            batches[-1].append(item)
        for batch in batches:
            yield batch, Samples(self.tokenizer, [text for _, text in batch])
