"""Distribute the chunks of a corpus over a pool of workers."""

from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import replace

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.corpus.chunks import Chunk
from tokconform.corpus.files import Corpus
from tokconform.corpus.statistics import CorpusTotals
from tokconform.isolation.messages import ChunkEvaluated, EvaluateChunk, LoadFailed, Task
from tokconform.isolation.pool import Pool, wait_for_result
from tokconform.isolation.recovery import stream_with_recovery
from tokconform.isolation.worker_process import WorkerCrashError
from tokconform.runner.plan import is_diff
from tokconform.runner.settings import Settings
from tokconform.suite.model import Suite
lazy from tokconform.properties.comparisons import (
    DEFAULT_CORPUS_COMPARISON_NAMES,
    DEFAULT_TRAINING_COMPARISON_NAMES,
    ID_COMPARISON_NAME,
    NEW_TOKEN_COMPARISONS,
)

_MAX_PENDING_CHUNKS_PER_JOB = 4
"""Limits the number of chunks in memory."""


def evaluate_chunks(
    chunks: Iterable[Chunk], suites: Sequence[Suite], settings: Settings, pool: Pool
) -> list[CorpusTotals]:
    """Return the totals of all `chunks` for each of `suites`."""
    suite_totals = [CorpusTotals() for _ in suites]
    pending: deque[tuple[CorpusTotals, Future[CorpusTotals]]] = deque()

    def merge_pending_totals(max_pending_count: int) -> None:
        while len(pending) > max_pending_count:
            totals, future = pending.popleft()
            totals.merge_totals(wait_for_result(future))

    for chunk in chunks:
        discard_mixed_rows(chunk, settings)
        for suite, totals in zip(suites, suite_totals, strict=True):
            totals.merge_totals(chunk.read_totals)
            if chunk.texts:
                request = EvaluateChunk(Task(suite, get_chunk_settings(chunk, suite, settings)), chunk)
                pending.append((totals, pool.threads.submit(_evaluate_in_worker, request, pool)))
                merge_pending_totals(_MAX_PENDING_CHUNKS_PER_JOB * pool.jobs)
    merge_pending_totals(0)
    return suite_totals


def discard_mixed_rows(chunk: Chunk, settings: Settings) -> None:
    """The first rows of a corpus select its checks, so rows of the other kind cannot be evaluated."""
    assert settings.corpus
    if chunk.is_training_set != settings.corpus.is_training_set:
        for index in range(len(chunk.texts)):
            chunk.read_totals.discard_row("mixed", chunk.get_row(index))
        chunk.read_totals.counts["texts"], chunk.texts = 0, []


def get_chunk_settings(chunk: Chunk, suite: Suite, settings: Settings) -> Settings:
    """Return the settings with which `chunk` is evaluated."""
    only = select_comparisons(settings, chunk.has_longest_text) if is_diff(suite) else settings.only
    return replace(settings, corpus=Corpus((), is_training_set=True) if chunk.is_training_set else None, only=only)


def select_comparisons(settings: Settings, has_longest_text: bool = True) -> Sequence[str]:
    """Return the ids of the comparisons that a diff runs on a corpus.

    Special tokens do not depend on the text, and truncation only on its length, so by default `same-framing` runs only
    on the chunks that have the longest text of their file so far.
    """
    assert settings.corpus
    if settings.only:
        return settings.only
    if settings.corpus.is_training_set:
        return (*DEFAULT_TRAINING_COMPARISON_NAMES, *settings.require)
    if settings.corpus.stored_column:
        return (ID_COMPARISON_NAME,)
    if has_longest_text and settings.allows_new_tokens:
        new_token_names = ("same-vocabulary", *(comparison.id for comparison in NEW_TOKEN_COMPARISONS))
        return (*DEFAULT_CORPUS_COMPARISON_NAMES, *new_token_names, *settings.require)
    if has_longest_text:
        return (*DEFAULT_CORPUS_COMPARISON_NAMES, *settings.require)
    return (ID_COMPARISON_NAME, *settings.require)


def _evaluate_in_worker(request: EvaluateChunk, pool: Pool) -> CorpusTotals:
    tokenizer = request.task.suite.tokenizer
    try:
        *_, event = stream_with_recovery(request, pool)
    except WorkerCrashError as crash:
        raise TokconformError(
            f"cannot evaluate the corpus with {tokenizer}: the process {crash.termination}."
        ) from None
    match event:
        case ChunkEvaluated(totals):
            return totals
        case LoadFailed(reason):
            raise TokconformError(reason)
        case _:
            raise TokconformError(f"{tokenizer} has no checks.")
