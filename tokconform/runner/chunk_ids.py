"""Encode the rows of a chunk: count their tokens, and compare their ids with the other side's or with stored ones."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.errors import (
    ExceptionCapture,
)
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.client import DISCARDED, RaisedException, TokenizerClient
from tokconform.comparison.pair import OutputPair, Pair
from tokconform.corpus import stored
from tokconform.generators.samples import Samples
from tokconform.properties.comparisons.output_pairs import get_id_rows
from tokconform.results import TokenCounts
from tokconform.runner.chunk_state import ChunkState, Item
from tokconform.triage.bisection import map_supported_texts
from tokconform.triage.causes import Evaluation

type _EncodedRows = Sequence[tuple[Item, list[Any]]]


def count_encoded_rows(state: ChunkState) -> set[int]:
    """Count the tokens of the rows that can be encoded, and return those rows. The ids stay cached."""
    indexes: set[int] = set()
    unknown_text = ""
    with ExceptionCapture():
        unknown_text = state.tokenizer.tokens.unknown_text.strip()
    for items, samples in state.iterate_part_batches():
        journal.record_entry(samples.texts)
        with ExceptionCapture() as capture:  # the checks report an exception
            rows: Sequence[Any] = samples.ids
        if capture.error:
            encode = partial(TokenizerClient(state.tokenizer).run_query, TokenizerUnderTest.encode_content_batch)
            rows = map_supported_texts(encode, samples.texts)
        encoded_rows = [(item, ids) for item, ids in zip(items, rows, strict=True) if isinstance(ids, list)]
        _count_tokens(state, "", state.tokenizer, encoded_rows, unknown_text)
        indexes.update(index for (index, _), _ in encoded_rows)
    return indexes


def count_compared_ids(state: ChunkState, pair: Pair, counts_tokens: bool) -> None:
    """Record the rows whose ids differ, and those that have no ids to compare. The ids stay cached."""

    def get_rows(samples: Samples, texts: Sequence[str]) -> Sequence[OutputPair]:
        journal.record_entry(texts)
        return get_id_rows(pair, samples.get_sub_batch(texts))

    for items, samples in state.iterate_part_batches():
        encoded_rows = []
        rows = map_supported_texts(partial(get_rows, samples), samples.texts)
        for (index, text), row in zip(items, rows, strict=True):
            if row is None:
                state.skipped.setdefault(index, "unsupported")
            elif row.has_outputs:
                encoded_rows.append(((index, text), row))
                if row.is_different:
                    state.differing_indexes.add(index)
            elif not row.is_different:
                state.skipped.setdefault(index, "raised" if row.is_evaluated else "unjudged")
        if counts_tokens:
            _count_tokens(state, "old", pair.old, [(item, row.old) for item, row in encoded_rows])
            _count_tokens(state, "new", pair.new, [(item, row.new) for item, row in encoded_rows])


def compare_stored_ids(state: ChunkState, pair: Pair) -> Evaluation:
    is_stored_old = stored.is_stored_column(pair.old)
    tokenizer = pair.new if is_stored_old else pair.old
    stored_side, computed_side = ("old", "new") if is_stored_old else ("new", "old")
    encode = partial(TokenizerClient(tokenizer).run_query, stored.encode_stored_fields)
    findings, checked = [], 0
    for items, samples in state.iterate_batches(state.rows):
        journal.record_entry(samples.texts)
        stored_rows, computed_rows = [], []
        for (index, text), computed in zip(items, map_supported_texts(encode, samples.texts), strict=True):
            if computed is None or computed is DISCARDED:
                state.skipped[index] = "unsupported" if computed is None else "unjudged"
                continue
            checked += 1
            state.unevaluated.discard(index)
            stored_fields = stored.parse_stored_fields(state.chunk.stored_values[index])
            if isinstance(computed, RaisedException):
                cause = f"raises-{computed.name}" if is_stored_old else f"old-raises-{computed.name}"
                finding: Finding | None = Finding(Input(), f"the tokenizer raised {computed.description}", cause=cause)
            else:
                finding = stored.compare_stored_fields(tokenizer, computed, stored_fields, is_stored_old)
                stored_ids = stored_fields["ids"] if isinstance(stored_fields["ids"], list) else []
                stored_rows.append(((index, text), stored_ids))
                computed_rows.append(((index, text), computed["ids"]))
            if finding:
                state.indexes_by_cause.setdefault(finding.cause, set()).add(index)
                findings.append(replace(finding, location=state.chunk.get_row(index)))
        _count_tokens(state, stored_side, tokenizer, stored_rows)
        _count_tokens(state, computed_side, tokenizer, computed_rows)
    state.totals.counts["differing"] += len(findings)
    return Evaluation(checked, findings)


def _count_tokens(
    state: ChunkState, side: str, tokenizer: TokenizerUnderTest, rows: _EncodedRows, unknown_text: str = ""
) -> None:
    """Add `rows` to the totals. An unknown token is not counted where the text has `unknown_text` itself."""
    if not rows:
        return
    unknown_id, unknown_count, first_unknown_row = tokenizer.tokens.unknown_id, 0, None
    for (index, text), ids in rows if unknown_id is not None else ():
        literal_count = text.count(unknown_text) if unknown_text else 0
        if (count := ids.count(unknown_id) - literal_count) > 0:
            unknown_count += count
            first_unknown_row = first_unknown_row or state.chunk.get_row(index)
    byte_count = len("".join([text for (_, text), _ in rows]).encode())
    counts = TokenCounts(byte_count, sum(len(ids) for _, ids in rows), unknown_count, first_unknown_row)
    state.totals.add_token_counts(side, state.chunk.file, counts)
