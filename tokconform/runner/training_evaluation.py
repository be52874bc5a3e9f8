"""Audit or compare the rows of one chunk of a training set, and add their statistics to its totals."""

from collections import Counter
from collections.abc import Sequence

from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.pair import Pair
from tokconform.corpus.chunks import Chunk
from tokconform.corpus.statistics import CorpusTotals
from tokconform.properties.comparisons.training_rows import compare_rows
from tokconform.properties.training import audit_rows, find_length_limit
from tokconform.properties.training.checks import RowAudit
from tokconform.results import TokenCounts


def audit_chunk(
    chunk: Chunk, texts: Sequence[str], tokenizer: TokenizerUnderTest, totals: CorpusTotals
) -> list[RowAudit]:
    """Return the audit of each of `texts`, which are rows of `chunk`."""
    totals.length_limit = find_length_limit(tokenizer, chunk.max_length)
    audits = audit_rows(tokenizer, texts, totals.length_limit[0])
    sequences = [sequence for audit in audits for sequence in audit.sequences]
    totals.counts_by_length = Counter(len(sequence.ids) for sequence in sequences)
    totals.counts["trained"] = sum(len(span) for sequence in sequences for span in sequence.trained)
    if byte_count := sum(audit.byte_count for audit in audits):
        id_rows = [sequence.ids for sequence in sequences]
        totals.add_token_counts("", chunk.file, _count_tokens(tokenizer, byte_count, id_rows))
    return audits


def compare_chunk(chunk: Chunk, texts: Sequence[str], pair: Pair, check: str, totals: CorpusTotals) -> list[RowAudit]:
    """Return the findings of the comparison `check` for each of `texts`, which are rows of `chunk`."""
    pair.reset_clients()
    audits, rows = compare_rows(pair, texts, check)
    totals.counts["differing"] = sum(
        bool(audit.findings) or any(item.has_outputs and item.old["ids"] != item.new["ids"] for item in row)
        for audit, row in zip(audits, rows, strict=True)
    )
    encoded = [item for row in rows for item in row if item.has_outputs and item.old["ids"]]
    if encoded and not totals.token_counts:
        for name, side in (("old", pair.old), ("new", pair.new)):
            outputs = [getattr(item, name) for item in encoded]
            byte_count = sum(len(output["rendered"].encode()) for output in outputs)
            totals.add_token_counts(
                name, chunk.file, _count_tokens(side, byte_count, [output["ids"] for output in outputs])
            )
    return audits


def _count_tokens(tokenizer: TokenizerUnderTest, byte_count: int, id_rows: Sequence[list[int]]) -> TokenCounts:
    unknown_id = tokenizer.tokens.unknown_id
    unknown_count = 0 if unknown_id is None else sum(ids.count(unknown_id) for ids in id_rows)
    return TokenCounts(byte_count, sum(map(len, id_rows)), unknown_count)
