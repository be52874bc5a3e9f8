"""Run suites on a corpus: first the checks that take no texts, as in any run, and then every chunk of the corpus."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.corpus.chunks import Chunk, read_chunks, read_row_chunks
from tokconform.corpus.files import Corpus, get_file_size
from tokconform.corpus.privacy import remove_finding_text
from tokconform.corpus.skipping import describe_unevaluated_rows
from tokconform.corpus.statistics import CorpusTotals, merge_results
from tokconform.corpus.stored import ColumnSource
from tokconform.isolation.chunk_dispatch import (
    discard_mixed_rows,
    evaluate_chunks,
    get_chunk_settings,
    select_comparisons,
)
from tokconform.isolation.pool import Pool
from tokconform.isolation.supervisor import ProgressCallback, run_supervised_suites, start_suites
from tokconform.results import Report, Result
from tokconform.runner.plan import is_diff, list_checks
from tokconform.runner.selection import apply_requirement
from tokconform.runner.session import Session
from tokconform.runner.settings import Settings
from tokconform.runner.unknown_rate import evaluate_unknown_rate
from tokconform.suite.model import Suite
lazy from tokconform.properties.comparisons import ID_COMPARISON_NAME
lazy from tokconform.runner.chunk_evaluation import evaluate_chunk

type CorpusScanner = Callable[[Iterable[Chunk], Sequence[Suite], Settings], Sequence[CorpusTotals]]
"""Evaluates each suite on the whole corpus. It may read the corpus itself, instead of taking the chunks."""
type InitialRun = Callable[[Settings], Report]
"""Runs the checks that take no texts."""

_BYTES_PER_PRELOADED_WORKER = 1 << 20


def _ignore_progress(*_: object) -> None:
    pass


def run_corpus(
    suites: Sequence[Suite],
    settings: Settings,
    progress: ProgressCallback = _ignore_progress,
    scan: CorpusScanner | None = None,
) -> Report:
    """Run `suites` in supervised workers, which also evaluate the chunks unless `scan` is passed."""
    default_job_count = 1 if any(suite.runs_user_code for suite in suites) else os.cpu_count() or 1
    with Pool(settings.jobs or default_job_count) as pool:

        def run_initial_checks(settings: Settings) -> Report:
            assert settings.corpus
            if not scan and (settings.corpus.is_training_set or all(map(is_diff, suites))):
                # Their initial run only loads the tokenizers, so let the other workers load them concurrently.
                byte_count = sum(map(get_file_size, settings.corpus.list_data_files()))
                for _ in range(1, min(pool.jobs, byte_count // _BYTES_PER_PRELOADED_WORKER)):
                    start_suites(suites, settings, pool, progress)
            return run_supervised_suites(suites, settings, pool, progress)

        names = [str(suite.tokenizer) for suite in suites]
        scanner = scan or partial(evaluate_chunks, pool=pool)
        report = _build_corpus_report(suites, names, settings, run_initial_checks, scanner, progress)
        return replace(report, notes=[*report.notes, *sorted(pool.notes.difference(report.notes))])


def run_corpus_in_process(
    pairs: Sequence[tuple[Suite, TokenizerUnderTest]], session: Session, run_initial_checks: InitialRun
) -> Report:
    """Run each suite of `pairs` on its loaded tokenizer, in this process."""
    tokenizers = {id(suite): tokenizer for suite, tokenizer in pairs}

    def scan_in_process(chunks: Iterable[Chunk], suites: Sequence[Suite], settings: Settings) -> list[CorpusTotals]:
        suite_totals = [CorpusTotals() for _ in suites]
        for chunk in chunks:
            discard_mixed_rows(chunk, settings)
            for suite, totals in zip(suites, suite_totals, strict=True):
                checks = list_checks(suite, get_chunk_settings(chunk, suite, settings)) if chunk.texts else ()
                tokenizer = tokenizers[id(suite)]
                totals.merge_totals(chunk.read_totals)
                totals.merge_totals(evaluate_chunk(chunk, dict(enumerate(checks)), suite, tokenizer, session, {}))
        return suite_totals

    suites = [suite for suite, _ in pairs]
    names = [str(suite.tokenizer or tokenizer.adapter.type_name) for suite, tokenizer in pairs]
    return _build_corpus_report(suites, names, session.settings, run_initial_checks, scan_in_process)


def _build_corpus_report(
    suites: Sequence[Suite],
    tokenizer_names: Sequence[str],
    settings: Settings,
    run_initial_checks: InitialRun,
    scan: CorpusScanner,
    progress: ProgressCallback = _ignore_progress,
) -> Report:
    """Merge the initial run and the scan. `tokenizer_names` has the `Result.tokenizer` of each of `suites`."""
    start_time = time.monotonic()
    keys = {id(suite): (suite.location, name) for suite, name in zip(suites, tokenizer_names, strict=True)}
    for (_, name), count in Counter(keys.values()).most_common(1):
        if count > 1:
            raise TokconformError(f"{count} tokenizers are named {name}. With a corpus, check one at a time.")

    def is_result_of(suite: Suite, result: Result) -> bool:
        return result.kind == "property" and (result.location, result.tokenizer) == keys[id(suite)]

    corpus = configure_corpus(suites, settings)
    chunks, first_chunks = _read_chunks_with_progress(corpus, progress), list[Chunk]()
    for chunk in chunks:  # the first rows select the checks
        first_chunks.append(chunk)
        if chunk.texts:
            corpus = replace(corpus, is_training_set=chunk.is_training_set)
            break
    is_unread = first_chunks and not first_chunks[-1].texts
    if corpus.max_length and not is_unread and (corpus.is_compared or not corpus.is_training_set):
        raise TokconformError("--max-length is for the check of a training set, such as rows with messages.")
    # As with an additional seed, a known failure that does not occur in the corpus is not stale.
    settings = replace(settings, corpus=corpus, is_additional_seed=True)
    is_comparison = len(suites) == 1 and is_diff(suites[0])
    report = run_initial_checks(replace(settings, only=select_comparisons(settings)) if is_comparison else settings)
    results = list(report.results)
    loaded_suites = [suite for suite in suites if any(is_result_of(suite, result) for result in results)]
    if not loaded_suites:
        if any(result.kind == "load" for result in results):
            return report
        raise TokconformError("--corpus is for properties, and this run has only golden cases.")

    suite_totals = scan(chain(first_chunks, chunks), loaded_suites, settings)
    listing = corpus.list_files()
    for totals in suite_totals:
        totals.unread_files |= listing.errors
    _validate_reading(suite_totals[0], corpus)
    has_compared_ids = is_comparison and (corpus.is_training_set or ID_COMPARISON_NAME in suite_totals[0].results)
    statistics = max(suite_totals, key=_count_discarded_rows).to_statistics(has_compared_ids)
    totals_by_name = {keys[id(suite)][1]: totals for suite, totals in zip(loaded_suites, suite_totals, strict=True)}
    if is_comparison:
        token_counts = {side: suite_totals[0].get_file_counts(side) for side in ("old", "new")}
    else:
        token_counts = {name: totals.get_file_counts() for name, totals in totals_by_name.items()}
    token_counts = {name: counts_by_file for name, counts_by_file in token_counts.items() if counts_by_file}
    if not any(totals.results for totals in suite_totals):
        kind = "the rows of a training set" if corpus.is_training_set else "texts"
        raise TokconformError(f"--corpus: none of the chosen checks takes {kind}.")
    statistics = replace(
        statistics,
        is_training_set=corpus.is_training_set,
        causes=[cause for name, totals in totals_by_name.items() for cause in totals.list_cause_rows(name)],
        lengths={
            name: totals.get_length_statistics() for name, totals in totals_by_name.items() if totals.counts_by_length
        },
    )

    read_errors: dict[str, Result] = {}  # by reason, since all tokenizers have the same read errors
    for suite, totals in zip(loaded_suites, suite_totals, strict=True):
        for index, result in enumerate(results):
            if is_result_of(suite, result):
                merged_result = _merge_corpus_result(result, totals.results.get(result.id), is_comparison)
                if result.requirements.measures_corpus:
                    known_failures = [*suite.known_failures, *settings.known_failures]
                    merged_result = evaluate_unknown_rate(merged_result, totals.get_file_counts(), known_failures)
                results[index] = apply_requirement(merged_result, suite, settings)
        _, tokenizer_name = keys[id(suite)]
        for reason in describe_unevaluated_rows(totals, corpus):
            read_errors.setdefault(reason, Result("corpus", tokenizer_name, "error", "load", reason=reason))
    if corpus.no_text:
        results = [_remove_result_text(result) for result in results]
    return replace(
        report,
        results=[*results, *read_errors.values()],
        corpus=replace(statistics, ignored_paths=listing.ignored_paths, token_counts=token_counts),
        seconds=time.monotonic() - start_time,
    )


def _count_discarded_rows(totals: CorpusTotals) -> int:
    return sum(totals.counts[reason] for reason in totals.first_discarded_rows)


def _merge_corpus_result(initial_result: Result, corpus_result: Result | None, is_comparison: bool) -> Result:
    if corpus_result is None:
        return initial_result
    if initial_result.status == "skipped":
        return replace(corpus_result, tokenizer=initial_result.tokenizer)
    if is_comparison:  # a finding about the configuration must not add to the row count of the same cause
        corpus_causes = {finding.cause for finding in corpus_result.findings}
        findings = [finding for finding in initial_result.findings if finding.cause not in corpus_causes]
        initial_result = replace(initial_result, findings=findings)
    return replace(merge_results(initial_result, corpus_result), tokenizer=initial_result.tokenizer)


def _remove_result_text(result: Result) -> Result:
    findings = [remove_finding_text(finding, result.requirements) for finding in result.findings]
    return replace(result, findings=findings)


def _validate_reading(totals: CorpusTotals, corpus: Corpus) -> None:
    """Raise `TokconformError` if there was no text to evaluate, or if a read option applied to no file."""
    if not totals.counts["characters"]:
        reasons = " ".join(describe_unevaluated_rows(totals, replace(corpus, max_skipped_rows="0")))
        raise TokconformError(
            reasons if totals.unread_files else f"--corpus: none of its rows contains a text. {reasons}".strip()
        )
    if totals.unread_files:
        return
    if corpus.column and not any(layout.has_columns for layout in totals.layouts.values()):
        raise TokconformError(f"--column: the corpus is plain text, and has no column {corpus.column!r}.")
    if corpus.encoding not in ("", "utf-8") and not any(layout.uses_encoding for layout in totals.layouts.values()):
        raise TokconformError("--corpus-encoding: the corpus has only Parquet or Arrow strings, which are UTF-8.")


def configure_corpus(suites: Sequence[Suite], settings: Settings) -> Corpus:
    """Validate `settings.corpus`, and return it with the column of stored ids that `suites` name."""
    assert settings.corpus
    if settings.fuzz_seconds:
        raise TokconformError("--for generates texts, and --corpus reads them from files. Choose one.")
    settings.corpus.list_data_files()  # raises for an invalid path before any tokenizer is loaded
    sources = (source for suite in suites for source in (suite.tokenizer, suite.reference))
    columns = [source.spec.partition(":")[2] for source in sources if isinstance(source, ColumnSource)]
    if len(columns) > 1 or "" in columns or (columns and set(settings.only) - {ID_COMPARISON_NAME}):
        raise TokconformError(
            f"column:NAME names the stored ids that {ID_COMPARISON_NAME} compares with one tokenizer."
        )
    if columns and settings.allows_new_tokens:
        raise TokconformError("--allow-new-tokens compares two vocabularies, and column:NAME has none.")
    return replace(settings.corpus, stored_column=columns[0] if columns else "", is_compared=all(map(is_diff, suites)))


def _read_chunks_with_progress(corpus: Corpus, progress: ProgressCallback) -> Iterator[Chunk]:
    if corpus.rows is not None:
        yield from read_row_chunks(corpus)
    files = corpus.list_data_files()
    read_bytes, total_bytes = 0, sum(map(get_file_size, files))
    for file in files:
        for chunk in read_chunks(file, corpus):
            progress(read_bytes // 1024, total_bytes // 1024, f"kB of {chunk.file}")
            read_bytes += chunk.byte_count
            yield chunk
