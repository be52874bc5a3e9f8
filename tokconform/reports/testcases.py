"""Failure messages for the formats in which each check is a separate test: pytest, unittest and JUnit XML."""

from collections import defaultdict
from typing import TypedDict

from tokconform.reports.duplicates import BugIndex, get_signatures
from tokconform.reports.failure import (
    MAX_FINDINGS,
    join_plain_text,
    render_details,
    render_error,
    render_heading,
    render_other_causes,
    select_failing_findings,
)
from tokconform.reports.finding_view import build_finding_view
from tokconform.reports.text import format_list, sanitize_text, truncate_text
from tokconform.results import Result


class FindingText(TypedDict):
    signatures: list[str]
    cause: str
    summary: str
    details: str


class FailureText(TypedDict):
    """A serializable failure. An xdist worker sends it to the controller, the only process that sees all failures."""

    tokenizer: str
    heading: str
    findings: list[FindingText]
    error: str
    internal_reason: str


def build_failure_text(result: Result, strict: bool) -> FailureText:
    return FailureText(
        tokenizer=result.tokenizer,
        heading=join_plain_text(render_heading(result)) if result.is_failure(strict) else "",
        findings=[
            FindingText(
                signatures=get_signatures(finding, result),
                cause=finding.cause,
                summary=truncate_text(finding.message),
                details=join_plain_text(render_details(build_finding_view(finding, result))),
            )
            for finding in select_failing_findings(result, strict)
        ],
        error=join_plain_text(render_error([result])) if result.has_error else "",
        internal_reason=truncate_text(result.reason) if result.is_internal_error else "",
    )


class FailureLog:
    """Deduplicates the failure messages of a sequence of tests: an already reported bug is reduced to one line."""

    def __init__(self) -> None:
        self._indexes_by_tokenizer: dict[str, BugIndex[str]] = defaultdict(BugIndex)
        self._first_test_by_internal_error: dict[str, str] = {}

    def format_failure(self, failure: FailureText, test_name: str) -> str:
        signature_lists = (finding["signatures"] for finding in failure["findings"])
        first_tests = self._indexes_by_tokenizer[failure["tokenizer"]].register_findings(test_name, signature_lists)
        new_findings = []
        duplicates_by_first_test = defaultdict(list)
        for finding, first_test in zip(failure["findings"], first_tests, strict=True):
            if first_test is None:
                new_findings.append(finding)
            else:
                duplicates_by_first_test[first_test].append(finding)
        lines = []
        if new_findings or not duplicates_by_first_test:
            lines += [failure["heading"], *(finding["details"] for finding in new_findings[:MAX_FINDINGS])]
            other_causes = [finding["cause"] for finding in new_findings[MAX_FINDINGS:]]
            lines.append(join_plain_text(render_other_causes(other_causes)))
        for first_test, duplicates in duplicates_by_first_test.items():
            causes = format_list([finding["cause"] for finding in duplicates], 200)
            if first_test == test_name:
                lines.append(sanitize_text(f"  The same bug also shows as [{causes}]"))
            else:
                lines.append(sanitize_text(f"Same bug as in {first_test}: {duplicates[0]['summary']} [{causes}]"))
        lines.append(self._format_error(failure, test_name))
        return "\n".join(line for line in lines if line)

    def _format_error(self, failure: FailureText, test_name: str) -> str:
        if reason := failure["internal_reason"]:
            first_test = self._first_test_by_internal_error.setdefault(reason, test_name)
            if first_test != test_name:
                return sanitize_text(f"Same internal error of tokconform as in {first_test}")
        return failure["error"]
