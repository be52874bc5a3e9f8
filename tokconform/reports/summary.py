"""The summary of a whole run, shared by all report formats."""

from collections import Counter
from collections.abc import Iterator

from tokconform.adapter_runtime.findings import Outcome
from tokconform.reports.duplicates import group_failures
from tokconform.reports.failure import OUTCOME_LABELS
from tokconform.reports.scorecard import get_score_column, remove_disputed_cases
from tokconform.reports.text import format_count, format_list, truncate_text
from tokconform.results import Report, TokenizerDescription
lazy from tokconform.reports.corpus import describe_corpus

_MAX_SHARED_BUGS = 3
"""The maximum number of sentences about a bug that fails several checks."""


def describe_verdict(report: Report) -> str:
    if report.exit_status == 2:
        return "Internal error" if any(result.is_internal_error for result in report.results) else "Not evaluated"
    return "Conforms" if report.ok else "Does not conform"


def count_statuses(report: Report) -> dict[str, int]:
    """Return the nonzero result counts by status, in the key order of the JSON report."""
    counts: Counter[str] = Counter(result.status for result in report.results)
    statuses = ("failed", "error", "warned", "known", "skipped", "passed")
    return {status: counts[status] for status in statuses if counts[status]}


def count_outcomes(report: Report) -> dict[Outcome, int]:
    """Return the nonzero result counts by outcome, in order of decreasing severity.

    A check whose only findings are library bugs counts as passed, since library bugs are summarized separately.
    """
    counts = Counter(result.outcome for result in report.results)
    counts["passed"] += counts.pop("library-bug", 0)
    return {outcome: counts[outcome] for outcome in OUTCOME_LABELS if counts[outcome]}


def format_run_statistics(report: Report) -> str:
    input_count = format_count(sum(result.checked for result in report.results), "input")
    seed = f", seed {report.seed}" if report.seed else ""
    return f"{input_count} checked in {report.seconds:.1f} s{seed}"


def format_description(description: TokenizerDescription) -> str:
    versions = (f"{library} {version}" for library, version in description.versions.items())
    return truncate_text(", ".join([description.type, *versions]))


def list_summary_sentences(report: Report) -> list[str]:
    return [truncate_text(sentence, 700) for sentence in (*report.notes, *_describe_results(report))]


def _describe_results(report: Report) -> Iterator[str]:
    if report.corpus:
        yield from describe_corpus(report.corpus)
    if not report.results:
        yield "No checks ran."
    failures_with_duplicates = [failure for failure in group_failures(report) if failure.duplicate_results]
    for failure in failures_with_duplicates[:_MAX_SHARED_BUGS]:
        tokenizer = f" of {failure.result.tokenizer}" if report.has_several_tokenizers else ""
        check_count = len(failure.duplicate_results) + 1
        yield f"One bug seems to fail {check_count} checks{tokenizer}: start with {failure.result.id}."

    unevaluated_keys: Counter[str] = Counter()
    causes: Counter[str] = Counter()
    for result in report.results:
        if result.unevaluated_keys and result.status != "skipped":
            unevaluated_keys.update(result.unevaluated_keys)
        if result.topic and get_score_column(result) == "wrong":
            causes.update(finding.cause for finding in result.findings)
    if unevaluated_keys:
        value_count = format_count(unevaluated_keys.total(), "expected value")
        yield f"{value_count} had no output to compare with: {_format_counts(unevaluated_keys)}."
    if causes:
        yield f"Wrong cases by cause: {_format_counts(causes)}."

    if disputed_count := len(report.results) - len(remove_disputed_cases(report.results)):
        yield f"The scorecard excludes {format_count(disputed_count, 'disputed case')}."
    failure_counts: Counter[str] = Counter(
        result.status for result in report.results if result.is_failure(report.strict)
    )
    for status, noun in (("warned", "warned check"), ("skipped", "unsupported case")):
        if failure_counts[status]:
            yield f"--strict fails {format_count(failure_counts[status], noun)}."


def _format_counts(counts: Counter[str]) -> str:
    return format_list([f"{name} ({count:,})" for name, count in counts.most_common()], 70)
