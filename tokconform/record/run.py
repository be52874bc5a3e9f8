"""Record a suite: compute its expected values, run the properties, and write the changes."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import format_python_literal
from tokconform.isolation.changed_texts import add_changed_texts, find_changed_texts
from tokconform.isolation.pool import Pool, wait_for_result
from tokconform.isolation.supervisor import ProgressCallback, create_pool, run_supervised_suites
from tokconform.isolation.worker_process import WorkerCrashError
from tokconform.properties.fingerprint import FINGERPRINT_CHECK_ID
from tokconform.record import files
from tokconform.record.baseline import create_entries, merge_entries, rename_entries
from tokconform.record.determinism import Sample, compute_sample_after_load, start_seeded_workers
from tokconform.record.values import Recording, find_affected_cases, record_values
from tokconform.results import Report
from tokconform.runner.known_failures import KnownFailureIndex, apply_known_failures
from tokconform.runner.plan import get_global_properties
from tokconform.runner.recorded_properties import includes_effort
from tokconform.runner.session import Session
from tokconform.runner.settings import Settings
from tokconform.runner.targets import configure_suite, expand_suites
from tokconform.suite.model import Case, KnownFailure, Suite
from tokconform.suite.splice import parse_suite, rewrite_suite


@dataclass(frozen=True)
class Outcome:
    original_suite: Suite
    recording: Recording
    baseline: Sequence[KnownFailure]
    """The known failures that were added, or whose observation was updated."""
    affected_cases: Mapping[str, Sequence[str]]
    """For each failing property, the cases with new values whose text violates it."""
    was_written: bool
    report: Report
    """The report that `check` would produce for the recorded suite."""
    settings: Settings
    """Its tokenizer, loader arguments and imports are those that the suite does not store."""
    changed_texts: Sequence[Finding]
    """Examples of the change that a replaced fingerprint accepts."""


def has_values_to_record(suite: Suite) -> bool:
    """Return false for a bare tokenizer, and for a suite that only selects properties or names a reference."""
    is_empty = suite.properties is None and not (suite.reference or suite.known_failures)
    return bool(suite.path and not suite.topic and (suite.cases or suite.fingerprint or is_empty))


def record_suite(
    path: Path,
    settings: Settings,
    overwrite: bool,
    baseline: bool,
    progress: ProgressCallback,
    *,
    specs: Sequence[str] = (),
    selected_names: Collection[str] | None = None,
    header: str = "",
) -> Outcome:
    """Record the suite's first tokenizer, or that of `settings`. Then check its other tokenizers, or `specs`.

    `selected_names` limits the cases and the fingerprint that may change. `header` is the start of a new suite.
    """
    start_time = time.monotonic()
    if settings.corpus:
        raise TokconformError(
            f"record takes no --corpus, since a suite stores no rows of one. Run: tokconform check {path} --corpus PATH"
        )
    text = original_text = files.read_existing_suite(path)
    if header:
        text = header
    elif not original_text.strip():
        text = files.create_suite_header(path, settings)
        settings = files.remove_stored_settings(settings)
    original_suite = parse_suite(str(path), text)
    recorded_names = {
        FINGERPRINT_CHECK_ID,
        *(case.name for case in original_suite.cases),
    } - get_global_properties().keys()
    for option in ("only", "skip", "require"):
        if names := recorded_names.intersection(getattr(settings, option)).difference(settings.matched_patterns):
            raise TokconformError(
                f"--{option}: record always computes every case and the fingerprint, "
                f"so it cannot select {min(names)!r}. Its --{option} selects among the properties."
            )
    suite = _select_checks(configure_suite(original_suite, settings), selected_names)
    with create_pool([suite], settings) as pool:
        recording, report = _record_and_check_suite(suite, settings, overwrite, pool, progress)
        if recording.fingerprint and recording.is_fingerprint_new:
            evaluated = _find_evaluated_properties(suite, settings, report, pool, progress)
            recording.fingerprint = replace(recording.fingerprint, evaluated=evaluated)
        affected_cases = _collect_affected_cases(suite, settings, recording, report, pool)
        results = [*recording.results, *report.results]
        entries = create_entries(results, _remove_cases(suite), settings, report.seed, pool) if baseline else []
    if not recording.cases and not original_suite.fingerprint:
        raise TokconformError(f"cannot record {suite.tokenizer}: the tokenizer returned no output for any case.")
    recording.cases = _merge_cases(original_suite, recording.cases) or recording.cases
    recording.fingerprint = recording.fingerprint or original_suite.fingerprint
    old_entries = rename_entries(original_suite.known_failures, results) if baseline else original_suite.known_failures
    updated_suite = replace(
        original_suite,
        cases=recording.cases,
        fingerprint=recording.fingerprint,
        known_failures=merge_entries(old_entries, entries),
    )
    new_text = rewrite_suite(text, updated_suite)
    if was_written := new_text != original_text:
        _require_determinism(suite, settings, recording.sample)
        files.write_suite(path, new_text, original_text)
    known_failure_index = KnownFailureIndex()
    results = [
        apply_known_failures(result, known_failure_index.get_entries(result.id, entries), False) for result in results
    ]
    results = add_changed_texts(results, [suite], settings)
    changed_texts = find_changed_texts(suite, settings) if recording.fingerprint != original_suite.fingerprint else []
    if specs or (suite.other_tokenizers and not settings.tokenizer):
        suites = expand_suites([_select_checks(parse_suite(str(path), new_text), selected_names)], settings, specs)
        ports = [port for port in suites if str(port.tokenizer) != str(suite.tokenizer)]
        with create_pool(ports, settings) as pool:
            port_report = run_supervised_suites(ports, settings, pool, progress)
        results += port_report.results
        report = replace(report, tokenizers=[*report.tokenizers, *port_report.tokenizers])
    report = replace(report, results=results, seconds=time.monotonic() - start_time)
    return Outcome(original_suite, recording, entries, affected_cases, was_written, report, settings, changed_texts)


def write_recordings(path: Path, recordings: Sequence[Recording]) -> Outcome:
    """Write `recordings`, each of which has one case of the suite at `path`. The last one of a case is used."""
    text = files.read_existing_suite(path)
    suite = parse_suite(str(path), text)
    recording = Recording(fingerprint=suite.fingerprint)
    for part in {part.cases[0].name: part for part in recordings}.values():
        recording.cases += part.cases
        recording.replaced += part.replaced
        recording.filled_count += part.filled_count
    files.write_suite(path, rewrite_suite(text, replace(suite, cases=_merge_cases(suite, recording.cases))), text)
    return Outcome(suite, recording, (), {}, True, Report([]), Settings(), ())


def _merge_cases(suite: Suite, recorded_cases: Sequence[Case]) -> list[Case]:
    cases_by_name = {case.name: case for case in recorded_cases}
    return [cases_by_name.get(case.name, case) for case in suite.cases]


def _record_and_check_suite(
    suite: Suite, settings: Settings, overwrite: bool, pool: Pool, progress: ProgressCallback
) -> tuple[Recording, Report]:
    """Record the values and run the properties concurrently."""
    recording = pool.threads.submit(_call_in_worker, partial(record_values, overwrite=overwrite), suite, settings, pool)
    keep_fingerprint = bool(suite.fingerprint and suite.fingerprint.parts) and not overwrite
    report = run_supervised_suites([_remove_cases(suite, keep_fingerprint)], settings, pool, progress)
    return wait_for_result(recording), report


def _remove_cases(suite: Suite, keep_fingerprint: bool = False, kept_names: Collection[str] = ()) -> Suite:
    """Return `suite` without its cases but `kept_names`, their known failures, and by default its fingerprint."""
    names = {case.name for case in suite.cases}.difference(get_global_properties(), kept_names)
    if not keep_fingerprint:
        suite, names = replace(suite, fingerprint=None), {*names, FINGERPRINT_CHECK_ID}
    return replace(
        suite,
        cases=[case for case in suite.cases if case.name in kept_names],
        known_failures=[entry for entry in suite.known_failures if entry.check not in names],
        removed_names=sorted({*suite.removed_names, *names}),
    )


def _select_checks(suite: Suite, names: Collection[str] | None) -> Suite:
    """Return `suite` with only the checks `names`. A fingerprint lists the evaluated properties, so it keeps them."""
    if names is None:
        return suite
    suite = _remove_cases(suite, FINGERPRINT_CHECK_ID in names, names)
    if suite.fingerprint:
        return suite
    entries = [entry for entry in suite.known_failures if entry.check in names]
    return replace(suite, properties=[], reference=None, require=(), known_failures=entries)


def _find_evaluated_properties(
    suite: Suite, settings: Settings, report: Report, pool: Pool, progress: ProgressCallback
) -> dict[str, str]:
    """Return each property that `report` evaluated, with the lowest effort at which it is known to be evaluated."""
    evaluated = dict.fromkeys(_get_evaluated_ids(report), settings.effort)
    if evaluated and settings.effort != "quick":
        quick_settings = replace(settings, effort="quick", fuzz_seconds=0)
        quick_report = run_supervised_suites([_remove_cases(suite)], quick_settings, pool, progress)
        evaluated |= dict.fromkeys(_get_evaluated_ids(quick_report), "quick")
    # This run has no information on a property that --only or --skip excluded, or that needs a higher effort.
    run_ids = {result.id for result in report.results}
    for id, effort in suite.fingerprint.evaluated.items() if suite.fingerprint else ():
        if not includes_effort(settings.effort, effort) or ((settings.only or settings.skip) and id not in run_ids):
            evaluated.setdefault(id, effort)
    return dict(sorted(evaluated.items()))


def _get_evaluated_ids(report: Report) -> list[str]:
    return [result.id for result in report.results if result.status not in ("skipped", "error")]


def _require_determinism(suite: Suite, settings: Settings, sample: Sample) -> None:
    """Raise an error if a process with another hash seed computes another `sample`."""
    for worker in start_seeded_workers(suite, settings):
        with Pool(1, [worker]) as pool:
            other_sample = _call_in_worker(compute_sample_after_load, suite, settings, pool)
        if names := [name for name in {**sample, **other_sample} if sample.get(name) != other_sample.get(name)]:
            raise TokconformError(
                f"cannot record {suite.tokenizer}: two processes returned different results for "
                f"{', '.join(names[:5])}. "
                "The usual causes are iterating over a set, calling hash() on a string, both of which depend on "
                "PYTHONHASHSEED, and sampling such as BPE dropout. Nothing was written."
            )


def _collect_affected_cases(
    suite: Suite, settings: Settings, recording: Recording, report: Report, pool: Pool
) -> dict[str, Sequence[str]]:
    """Return the new cases that violate each failing property, since their expected values may record a bug."""
    affected_cases: dict[str, Sequence[str]] = {
        result.id: () for result in report.results if result.status in ("failed", "known")
    }
    original_cases = {case.name: case for case in suite.cases}
    new_cases = [case for case in recording.cases if case != original_cases.get(case.name)]
    if not (affected_cases and new_cases):
        return {}
    with suppress(WorkerCrashError):  # the report already contains the crash
        affected_cases |= pool.call_function(
            partial(find_affected_cases, property_ids=affected_cases), replace(suite, cases=new_cases), settings
        )
    return affected_cases


def _call_in_worker[T](function: Callable[[Suite, Session], T], suite: Suite, settings: Settings, pool: Pool) -> T:
    """Return the result of `function`, which runs in a worker so that an abort or a hang is an error message."""
    try:
        return pool.call_function(function, suite, settings)
    except WorkerCrashError as crash:
        problem = f"timed out after {settings.timeout:g} s" if crash.is_timeout else "crashed"
        texts = [text for input in crash.entry for text in ([input] if isinstance(input, str) else input.texts)]
        if len(texts) == 1:
            problem += f" on {format_python_literal(texts[0])[:200]}"
        raise TokconformError(
            f"cannot record {suite.tokenizer}: the tokenizer {problem}. Run `tokconform check` for details."
        ) from None
