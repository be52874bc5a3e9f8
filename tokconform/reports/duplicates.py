"""Deduplication of findings. One bug often fails several checks, and is reported in full only once."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tokconform.adapter_runtime.findings import Finding
from tokconform.reports.failure import MAX_FINDINGS, select_failing_findings
from tokconform.results import Report, Result

_EXCEPTION_TYPE = re.compile(r"(?:old-)?raises-\w+")
_EXCEPTION_LOCATION = re.compile(r"\(at ([^()]+:\d+)\)")
_PLACEHOLDER_TEXT = re.compile("[a-z ]*")
"""Matches the result of shrinking a text whose content is irrelevant to the bug."""


def get_signatures(finding: Finding, result: Result) -> list[str]:
    """Return the deduplication keys of `finding`.

    Two findings on one tokenizer that share a key are the same bug. The keys are conservative: they prefer a duplicate
    report to a false merge.
    """
    if finding.severity != "failed":
        return []
    exception_match = _EXCEPTION_TYPE.match(finding.cause)
    if exception_match and (locations := _EXCEPTION_LOCATION.findall(finding.message)):
        return [f"{exception_match[0]} at {locations[-1]}"]
    if result.kind != "property":
        return []
    if exception_match:  # raised in native code, so there is no source location
        return [f"{exception_match[0]}: {finding.message}"]
    input = finding.input
    symptom, _, trigger = finding.cause.partition(":")
    keys: list[object] = []
    if finding.expected is None:
        keys.append((input, finding.message, symptom))
    else:
        keys.append((input, (finding.expected, finding.actual), ""))
    if input.is_single_text_only and trigger:
        # Any word has this trigger, so it identifies a bug only together with the word.
        keys.append(("trigger", trigger, input.text if trigger == "lowercase" else ""))
    if input.is_single_text_only or trigger:
        keys += [("text", text) for text in input.texts if not _PLACEHOLDER_TEXT.fullmatch(text)]
    if ": " in finding.origin and not trigger:  # the same error in the same key of the same file
        keys.append((finding.cause, finding.message))
    return [repr((finding.origin, key)) for key in keys]


class BugIndex[Check]:
    """A map from each bug signature of one tokenizer to the check that first reported it."""

    def __init__(self) -> None:
        self._checks_by_signature: dict[str, Check] = {}

    def register_findings(self, check: Check, signature_lists: Iterable[Sequence[str]]) -> list[Check | None]:
        """Register the findings of `check`, each as its list of signatures.

        Return, for each finding, the check that already reported it, or None if the finding is new.
        """
        new_entries: dict[str, Check] = {}
        first_checks: list[Check | None] = []
        for signatures in signature_lists:
            known_checks = (self._checks_by_signature.get(signature, check) for signature in signatures)
            # A rerun of `check` is not a duplicate of its first run.
            first_check = next((known_check for known_check in known_checks if known_check != check), None)
            if first_check is None and not new_entries.keys().isdisjoint(signatures):
                first_check = check
            if first_check is None and first_checks.count(None) < MAX_FINDINGS:  # later findings show only a cause
                new_entries.update(dict.fromkeys(signatures, check))
            first_checks.append(first_check)
        self._checks_by_signature.update(new_entries)
        return first_checks


@dataclass(frozen=True, eq=False)
class Failure:
    """A failing check that is the first to report at least one bug."""

    result: Result
    findings: list[Finding] = field(default_factory=list)
    """The findings that duplicate no earlier finding."""
    duplicates: list[tuple[Result, Finding]] = field(default_factory=list)
    """Later findings of the same bugs."""

    @property
    def duplicate_results(self) -> list[Result]:
        """The distinct results in `duplicates`, except `result`."""
        return list({id(result): result for result, _ in self.duplicates if result is not self.result}.values())


def group_failures(report: Report) -> list[Failure]:
    """Group the failing checks by bug, omitting the unsupported cases that fail only under --strict.

    The first check of a group represents it, since the runner orders the most informative checks first.
    """
    failures = []
    indexes_by_tokenizer: dict[str, BugIndex[Failure]] = defaultdict(BugIndex)
    for result in report.results:
        if not result.is_failure(report.strict) or result.status == "skipped":
            continue
        failure = Failure(result)
        findings = select_failing_findings(result, report.strict)
        signature_lists = (get_signatures(finding, result) for finding in findings)
        first_failures = indexes_by_tokenizer[result.tokenizer].register_findings(failure, signature_lists)
        for finding, first_failure in zip(findings, first_failures, strict=True):
            if first_failure:
                first_failure.duplicates.append((result, finding))
            else:
                failure.findings.append(finding)
        if failure.findings or not findings:
            failures.append(failure)
    return failures


def group_errors(report: Report) -> list[list[Result]]:
    """Group by reason the checks that had an internal error or were not evaluated."""
    groups = defaultdict(list)
    for result in report.results:
        if result.has_error:
            groups[result.is_internal_error, result.reason].append(result)
    return list(groups.values())
