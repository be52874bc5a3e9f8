"""`record --baseline`: add each failure as a known failure, with its observed extent."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.findings import Finding, get_cause_kind
from tokconform.isolation.pool import Pool
from tokconform.isolation.worker_process import WorkerCrashError
from tokconform.results import Result
from tokconform.runner.baseline import is_outdated
from tokconform.runner.digests import compute_digest
from tokconform.runner.plan import list_checks
from tokconform.runner.session import Session
from tokconform.runner.settings import Settings
from tokconform.suite.model import Case, KnownFailure, Observation, Suite

_MAX_REASON_LENGTH = 160
_CRASH_KINDS = ("aborts", "hangs")


def create_entries(
    results: Sequence[Result], suite: Suite, settings: Settings, seed: int, pool: Pool
) -> list[KnownFailure]:
    """Return a known failure for each failure in `results`.

    A changed fingerprint is excluded, since `--overwrite` accepts it, and so is a stale entry, which must be removed.
    """
    failures = [
        (result, finding)
        for result in results
        for finding in result.findings
        if not result.requirements.compares_fingerprint
        and finding.cause != "stale"
        and (finding.severity == "failed" or _has_outdated_entry(result, finding, suite.known_failures))
    ]
    kinds: dict[str, set[str]] = {}
    for result, finding in failures:
        kind = get_cause_kind(finding.cause)
        if result.kind == "property" and not result.requirements.is_timing_dependent and kind not in _CRASH_KINDS:
            kinds.setdefault(result.id, set()).add(kind)
    observations: dict[tuple[str, str], Observation] = {}
    for id in kinds:
        with suppress(WorkerCrashError):  # the entries of this property then have no observation
            observe = partial(observe_property, id=id, kinds=kinds[id], seed=seed)
            observations |= pool.call_function(observe, suite, settings)
    return [_create_entry(result, finding, observations) for result, finding in failures]


def _has_outdated_entry(result: Result, finding: Finding, entries: Sequence[KnownFailure]) -> bool:
    """Return whether `finding` is known through a former cause, or through an outdated observation."""
    if finding.severity != "known" or result.kind != "property":
        return False
    kind = get_cause_kind(finding.cause)
    entries = [entry for entry in entries if entry.check == result.id]
    if any(is_outdated(entry) and get_cause_kind(entry.cause) == kind for entry in entries):
        return True
    causes = {entry.cause for entry in entries}
    return finding.cause not in causes and not causes.isdisjoint(finding.former_causes)


def rename_entries(entries: Sequence[KnownFailure], results: Sequence[Result]) -> list[KnownFailure]:
    """Return `entries` with each former cause replaced by the current one, and without the resulting duplicates."""
    findings = [(result.id, finding) for result in results for finding in result.findings]
    renames = {(id, cause): finding.cause for id, finding in findings for cause in finding.former_causes}
    for id, finding in findings:
        renames.pop((id, finding.cause), None)
    keys = {(entry.check, entry.cause) for entry in entries}
    renamed_entries = []
    for entry in entries:
        cause = renames.get((entry.check, entry.cause))
        if cause is None:
            renamed_entries.append(entry)
        elif (entry.check, cause) not in keys:
            keys.add((entry.check, cause))
            renamed_entries.append(replace(entry, cause=cause))
    return renamed_entries


def observe_property(
    suite: Suite, session: Session, id: str, kinds: set[str], seed: int
) -> dict[tuple[str, str], Observation]:
    """Return the observed extent of each of `kinds`, keyed by `id` and kind. This runs in a worker."""
    tokenizer = session.get_tokenizer(suite)
    property = next(
        check for check in list_checks(suite, session.settings) if not isinstance(check, Case) and check.id == id
    )
    baseline = session.get_baseline(property, suite, tokenizer)
    if journal.current_journal:
        journal.current_journal.begin_check(0)
    return {(id, kind): baseline.observe_failure(kind, session.settings.effort, seed) for kind in kinds}


def _create_entry(
    result: Result, finding: Finding, observations: Mapping[tuple[str, str], Observation]
) -> KnownFailure:
    reason = finding.reason or f"baseline: {finding.message or result.promise}"[:_MAX_REASON_LENGTH]
    observed = observations.get((result.id, get_cause_kind(finding.cause)))
    if result.kind == "case" and finding.actual is not None:
        observed = Observation(digest=compute_digest(finding.actual))
    return KnownFailure(result.id, reason.encode(errors="backslashreplace").decode(), finding.cause, observed=observed)


def merge_entries(old_entries: Sequence[KnownFailure], new_entries: Sequence[KnownFailure]) -> list[KnownFailure]:
    """Append `new_entries`. An existing entry keeps its position and reason, but its observation is updated."""
    observations = {(entry.check, get_cause_kind(entry.cause)): entry.observed for entry in new_entries}
    updated_entries = [
        replace(entry, observed=observations.get((entry.check, get_cause_kind(entry.cause)), entry.observed))
        if entry.observed
        else entry
        for entry in old_entries
    ]
    existing_keys = {(entry.check, entry.cause) for entry in old_entries}
    return [*updated_entries, *(entry for entry in new_entries if (entry.check, entry.cause) not in existing_keys)]
