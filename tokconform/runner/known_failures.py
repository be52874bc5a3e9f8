"""Apply known failures to the findings of a check, and compute its final status."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from tokconform.adapter_runtime.errors import InternalError, NotEvaluated
from tokconform.adapter_runtime.findings import Finding, Severity, get_cause_kind
from tokconform.adapter_runtime.inputs import Input
from tokconform.results import STATUSES_BY_SEVERITY, Result, Status
from tokconform.runner.digests import compute_digest
from tokconform.suite.model import KnownFailure
lazy from tokconform.runner.baseline import Baseline, is_outdated

_MAX_INDEXED_LISTS = 8
_ENTITY_KIND_PATTERNS = frozendict(entities="entities|padding|ids|.*position.*", lengths="entities|padding|.*-count")
"""For each kind of cause that `entity-spans` has in stored known failures, the kinds that replace it."""


class KnownFailureIndex:
    """Finds the entries of a check in constant time, since a suite may have as many entries as cases."""

    def __init__(self) -> None:
        self._indexes: dict[int, tuple[object, dict[str, list[KnownFailure]]]] = {}
        """By the id of a list of entries, which is stored too so that its id is not reused."""

    def get_entries(self, check_name: str, *entry_lists: Sequence[KnownFailure]) -> list[KnownFailure]:
        return [entry for entries in entry_lists for entry in self._get_index(entries).get(check_name, ())]

    def _get_index(self, entries: Sequence[KnownFailure]) -> dict[str, list[KnownFailure]]:
        if id(entries) not in self._indexes:
            if len(self._indexes) == _MAX_INDEXED_LISTS:
                self._indexes.clear()
            index = defaultdict(list)
            for entry in entries:
                index[entry.check].append(entry)
            self._indexes[id(entries)] = entries, index
        return self._indexes[id(entries)][1]


def apply_known_failures(
    result: Result, entries: Sequence[KnownFailure], is_thorough: bool, baseline: Baseline | None = None
) -> Result:
    """Return `result` with `entries`, the known failures of its check, applied.

    `is_thorough` is whether the run had enough inputs to show that an entry is stale. Without `baseline`, the
    `observed` data of a property's entries is ignored.
    """
    if result.status == "skipped" or not (entries or result.findings):
        return result
    try:
        findings = [_apply_entries(finding, result, entries, baseline) for finding in result.findings]
        findings = [_expand_globs(finding, entries) for finding in findings]
        findings += _find_stale_entries(replace(result, findings=findings), entries, is_thorough, baseline)
    except (InternalError, NotEvaluated) as error:
        is_internal = isinstance(error, InternalError)
        result = replace(result, status="error", reason=str(error), is_internal_error=is_internal)
        return apply_known_failures(result, entries, is_thorough)
    findings.sort(key=lambda finding: STATUSES_BY_SEVERITY.index(finding.severity))
    statuses: list[Status] = ["error" if result.has_error else "passed", *(finding.severity for finding in findings)]
    return replace(result, findings=findings, status=min(statuses, key=STATUSES_BY_SEVERITY.index))


def _apply_entries(
    finding: Finding, result: Result, entries: Sequence[KnownFailure], baseline: Baseline | None
) -> Finding:
    change = ""
    own_entries = [entry for entry in entries if entry.cause in ("", finding.cause, finding.mechanism)]
    for entry in own_entries or [entry for entry in entries if _is_former_entry(entry, finding, entries, baseline)]:
        if entry.observed and result.kind == "case":
            change = "" if entry.observed.digest == compute_digest(finding.actual) else "had another wrong value"
        else:
            change = baseline.describe_growth(entry) if entry.observed and baseline else ""
        if not change:
            return replace(finding, severity="known", reason=entry.reason)
    if change:
        note = f"The known failure {change}. `tokconform record --baseline` accepts that"
        return replace(finding, message=f"{finding.message.removesuffix('.')}. {note}".removeprefix(". "))
    if baseline and finding.severity == "failed" and (same_bug := baseline.find_same_bug(finding, entries)):
        return replace(finding, severity="known", reason=same_bug.reason)
    return finding


def _is_former_entry(
    entry: KnownFailure, finding: Finding, entries: Sequence[KnownFailure], baseline: Baseline | None
) -> bool:
    """Return whether `entry` refers to `finding` by a cause that the finding's cause replaces.

    One former cause describes only part of a merged finding, so at least half must be listed, or else the
    observation must show that the bug is the same. An entry that matches a glob covers only its own kind.
    """
    if _is_former_entity_entry(entry, finding):
        return True
    if entry.cause not in finding.former_causes:
        return get_cause_kind(entry.cause) == get_cause_kind(finding.cause) and _matches_glob(entry, finding)
    listed_causes = {other.cause for other in entries}.intersection(finding.former_causes)
    if 2 * len(listed_causes) >= len(finding.former_causes):
        return True
    return bool(baseline and entry.observed and baseline.is_unchanged(entry))


def _is_former_entity_entry(entry: KnownFailure, finding: Finding) -> bool:
    """A stored cause may name the option `entity_spans`, which the generated inputs leave to the property."""
    if entry.check != "entity-spans" or "entity_spans" not in entry.cause or finding.severity == "warned":
        return False
    kind = get_cause_kind(entry.cause)
    return bool(re.fullmatch(_ENTITY_KIND_PATTERNS.get(kind, re.escape(kind)), get_cause_kind(finding.cause)))


def _matches_glob(entry: KnownFailure, finding: Finding) -> bool:
    return any(fnmatchcase(entry.cause, glob) for glob in finding.former_cause_globs)


def _expand_globs(finding: Finding, entries: Sequence[KnownFailure]) -> Finding:
    """Add the `entries` that match a glob to the former causes, so that they are not stale and are renamed."""
    causes = [
        entry.cause for entry in entries if _matches_glob(entry, finding) or _is_former_entity_entry(entry, finding)
    ]
    return replace(finding, former_causes=(*finding.former_causes, *causes))


def _find_stale_entries(
    result: Result, entries: Sequence[KnownFailure], is_thorough: bool, baseline: Baseline | None
) -> list[Finding]:
    causes = {cause for finding in result.findings for cause in finding.cause_names}
    if causes:
        causes.add("")  # an entry without a cause matches any finding
    unmatched_entries = [entry for entry in entries if entry.cause not in causes and not result.has_error]
    if result.kind == "case":
        return [_create_stale_finding(entry, "failed") for entry in unmatched_entries if not result.unevaluated_keys]
    if result.kind != "property" or not is_thorough or result.requirements.is_timing_dependent:
        return []
    known_kinds = {get_cause_kind(finding.cause) for finding in result.findings if finding.severity == "known"}
    return [
        _create_stale_finding(entry, "warned")
        for entry in unmatched_entries
        if not (baseline and is_outdated(entry) and get_cause_kind(entry.cause) in known_kinds)
        if not (baseline and entry.observed and entry.cause in baseline.find_recorded_causes(entry.observed))
    ]


def _create_stale_finding(entry: KnownFailure, severity: Severity) -> Finding:
    change = f"no longer fails with the cause {entry.cause}" if entry.cause else "now passes"
    message = f"this known failure is stale: it {change}. Remove it from known_failures."
    return Finding(Input(), message, cause="stale", severity=severity, location=entry.location)
