"""Selection of the failures that the terminal and Markdown reports show, so that their length is bounded."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.text import Text

from tokconform.adapter_runtime.findings import Finding
from tokconform.reports.duplicates import Failure, group_errors, group_failures
from tokconform.reports.failure import (
    MAX_FINDINGS,
    build_line,
    render_details,
    render_error,
    render_heading,
    render_other_causes,
    select_failing_findings,
)
from tokconform.reports.finding_view import build_finding_view
from tokconform.reports.text import format_list, truncate_text
from tokconform.results import Report, Result

_MAX_FAILURES_PER_KIND = 10
"""The limit is per `Result.kind`, so that failing cases cannot displace the property that explains them."""
_MAX_SCORECARD_EXAMPLES = 3
"""The limit in a report with a scorecard, which lists the suites of the remaining failures."""
_MAX_OMITTED_NAMES = 20

type AdviceSet = set[tuple[str, str]]


def render_failures_and_errors(report: Report, verbose: bool = False) -> Iterator[list[Text]]:
    """Yield a paragraph for each failure and error that is shown in full, then one that lists the omitted checks."""
    show_tokenizer = report.has_several_tokenizers
    error_groups = group_errors(report)
    if verbose:
        for result in report.results:
            if result.is_failure(report.strict) and result.status != "skipped":
                findings = select_failing_findings(result, report.strict)
                yield list(render_findings(result, findings, show_tokenizer, verbose))
        for group in error_groups:
            yield list(render_error(group, show_tokenizer))
        return
    shown_failures, omitted_failures = _partition_failures(group_failures(report))
    case_advice: AdviceSet = set()
    for failure in shown_failures:
        yield list(render_failure(failure, show_tokenizer, case_advice if failure.result.kind == "case" else None))
    for group in error_groups[:_MAX_FAILURES_PER_KIND]:
        yield list(render_error(group, show_tokenizer))
    omitted_results = []
    for failure in omitted_failures:
        omitted_results += [failure.result, *failure.duplicate_results]
    for group in error_groups[_MAX_FAILURES_PER_KIND:]:
        omitted_results += group
    if omitted_results:
        distinct_results = list({id(result): result for result in omitted_results}.values())
        yield list(_render_omitted_results(distinct_results, show_tokenizer))


def render_findings(
    result: Result,
    findings: Sequence[Finding],
    show_tokenizer: bool,
    verbose: bool = False,
    shown_advice: AdviceSet | None = None,
) -> Iterator[Text]:
    """Render `findings` under the heading of `result`. Omit the advice in `shown_advice`, and add to it."""
    yield from render_heading(result, show_tokenizer, findings[0].outcome if findings else None)
    shown_advice = set() if shown_advice is None else shown_advice
    for finding in findings:
        view = build_finding_view(finding, result, verbose)
        yield from render_details(replace(view, advice=[entry for entry in view.advice if entry not in shown_advice]))
        shown_advice.update(view.advice)


def render_failure(failure: Failure, show_tokenizer: bool, shown_advice: AdviceSet | None = None) -> Iterator[Text]:
    max_findings = 1 if failure.result.topic else MAX_FINDINGS
    yield from render_findings(
        failure.result, failure.findings[:max_findings], show_tokenizer, shown_advice=shown_advice
    )
    yield from render_other_causes([finding.cause for finding in failure.findings[max_findings:]])
    causes_by_check: dict[str, list[str]] = defaultdict(list)
    for result, finding in failure.duplicates:
        causes_by_check[result.id].append(finding.cause)
    if causes_by_check:
        checks = [f"{check_id} [{format_list(causes)}]" for check_id, causes in causes_by_check.items()]
        text = f"  The same bug also fails {format_list(checks, 3000)}"
        for line in textwrap.wrap(text, 120, subsequent_indent="    ", break_on_hyphens=False):
            yield build_line((line, "red"))


def _partition_failures(failures: Sequence[Failure]) -> tuple[list[Failure], list[Failure]]:
    """Return the failures to show and the failures to omit.

    If several scorecard topics have failures, at most one per topic is shown. The first failing property of every
    tokenizer is shown, regardless of the limits.
    """
    failing_topics = {failure.result.topic for failure in failures} - {""}
    shown_failures: list[Failure] = []
    omitted_failures: list[Failure] = []
    shown_topics: set[str] = set()
    counts_by_kind: Counter[str] = Counter()
    tokenizers_with_shown_property: set[str] = set()
    for failure in failures:
        result = failure.result
        if result.topic and len(failing_topics) > 1:
            should_show = result.topic not in shown_topics and len(shown_topics) < _MAX_SCORECARD_EXAMPLES
            if should_show:
                shown_topics.add(result.topic)
        else:
            should_show = counts_by_kind[result.kind] < _MAX_FAILURES_PER_KIND
            counts_by_kind[result.kind] += 1
        if result.kind == "property" and result.tokenizer not in tokenizers_with_shown_property:
            tokenizers_with_shown_property.add(result.tokenizer)
            should_show = True
        if should_show:
            shown_failures.append(failure)
        else:
            omitted_failures.append(failure)
    return shown_failures, omitted_failures


def _render_omitted_results(results: Sequence[Result], show_tokenizer: bool) -> Iterator[Text]:
    yield build_line(f"{len(results):,} more did not pass. --verbose and --json show them all.")
    if topics := [result.topic for result in results if result.topic]:
        yield build_line(f"To run a single topic, check builtin:{topics[0]}.")
    unscored_results = [result for result in results if not result.topic]
    for result in unscored_results[:_MAX_OMITTED_NAMES]:
        location = next((finding.location for finding in result.findings if finding.location), result.location)
        suffix = f" ({truncate_text(result.tokenizer)})" if show_tokenizer else ""
        yield build_line("  ", (f"{location}: " if location else "", "dim"), truncate_text(result.id, 100), suffix)
