"""One-line summaries of warnings, library bugs, known failures, and skipped or inapplicable checks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from rich.text import Text

from tokconform.adapter_runtime.findings import Finding, Outcome
from tokconform.reports.failure import OUTCOME_STYLES, build_line, select_failing_findings
from tokconform.reports.scorecard import get_suite_name, remove_disputed_cases
from tokconform.reports.text import format_count, format_list, truncate_text
from tokconform.results import Report, Result

_MAX_REASONS = 12


def render_remarks(report: Report, verbose: bool = False) -> Iterator[Text]:
    """Render one line per reason, and one line for all library bugs.

    If `verbose` is true, omit warnings and library bugs, which the caller renders in full.
    """
    results = report.results if verbose else remove_disputed_cases(report.results)
    if not verbose:
        # There can be thousands of golden cases but only a few properties, so property warnings are never omitted.
        warnings = select_nonfailing_findings(results, "warned", report.strict)
        property_warnings = [(result, finding) for result, finding in warnings if result.kind == "property"]
        case_warnings = [(result, finding) for result, finding in warnings if result.kind != "property"]
        yield from _label_remarks("warned", _summarize_findings(property_warnings, report), show_all=True)
        yield from _label_remarks("warned", _summarize_findings(case_warnings, report))
    known_failures = select_nonfailing_findings(results, "known", report.strict)
    yield from _label_remarks("known", _summarize_findings(known_failures, report), verbose)

    skipped_results = [result for result in results if result.status == "skipped" and not result.topic]
    skipped_cases = [result for result in skipped_results if result.kind != "property"]
    yield from _label_remarks("skipped", _summarize_skipped_checks(skipped_cases, report, verbose), verbose)
    skipped_properties = [result for result in skipped_results if result.kind == "property"]
    if not verbose:
        # If no check applied to a tokenizer, the skip reasons are the only explanation of its exit status.
        checked_tokenizers = {result.tokenizer for result in results if result.status != "skipped"}
        skipped_properties = [result for result in skipped_properties if result.tokenizer not in checked_tokenizers]
    yield from _label_remarks("not-applicable", _summarize_skipped_checks(skipped_properties, report, verbose), verbose)
    yield from _label_remarks("unsupported", _summarize_unsupported_cases(results, verbose), verbose)

    reasons = {finding.reason for _, finding in select_nonfailing_findings(results, "library-bug", report.strict)}
    if reasons and not verbose:
        yield build_line((summarize_library_bugs(reasons), "dim"))


def select_nonfailing_findings(
    results: Sequence[Result], outcome: Outcome, strict: bool
) -> list[tuple[Result, Finding]]:
    """Return the findings with `outcome` that do not fail their check, each paired with its result."""
    return [
        (result, finding)
        for result in results
        for finding in result.findings
        if finding.outcome == outcome and finding not in select_failing_findings(result, strict)
    ]


def summarize_library_bugs(reasons: Collection[str]) -> str:
    libraries = format_list(sorted(reason.partition(":")[0] for reason in reasons))
    bug_count = format_count(len(reasons), "library bug")
    return f"{bug_count} ({libraries}), with no effect on ordinary use. --verbose has the details."


def describe_finding(finding: Finding) -> str:
    """Return a one-line description of a warning or a known failure."""
    if finding.reason:
        return truncate_text(finding.reason)
    text = truncate_text(f"{finding.location}: {finding.message}" if finding.location else finding.message, 400)
    if finding.origin not in finding.message:
        text += f" ({truncate_text(finding.origin)})"
    return f"{text.removesuffix('.')}. Affects {truncate_text(finding.affects)}." if finding.affects else text


def describe_known_failure(result: Result) -> str:
    reason = next(finding.reason for finding in result.findings if finding.outcome == "known")
    return f"known failure: {truncate_text(reason)}"


def _label_remarks(label: str, remarks: Iterable[Text], show_all: bool = False) -> Iterator[Text]:
    prefix = build_line((f"{label.replace('-', ' '):<7} ", OUTCOME_STYLES.get(label, "yellow")))
    lines = list(remarks)
    shown_lines = lines if show_all else lines[:_MAX_REASONS]
    yield from (prefix + line for line in shown_lines)
    if omitted_count := len(lines) - len(shown_lines):
        yield prefix + build_line(f"for {format_count(omitted_count, 'more reason')}, which --verbose shows")


def _summarize_findings(findings: Sequence[tuple[Result, Finding]], report: Report) -> Iterator[Text]:
    groups_by_description = defaultdict(list)
    for result, finding in findings:
        groups_by_description[describe_finding(finding)].append((result, finding))
    for description, group in groups_by_description.items():
        results = [result for result, _ in group]
        check_ids = format_list(result.id for result in results)
        causes = format_list(finding.cause for _, finding in group)
        yield build_line(_format_tokenizer_prefix(results, report), check_ids, (f" [{causes}] ", "dim"), description)


def _summarize_skipped_checks(results: Sequence[Result], report: Report, verbose: bool) -> Iterator[Text]:
    for reason, group in _group_by_skip_reason(results):
        check_ids = format_list((result.id for result in group), 2000 if verbose else 160)
        yield build_line(_format_tokenizer_prefix(group, report), (f"{check_ids}: {truncate_text(reason)}", "dim"))


def _summarize_unsupported_cases(results: Sequence[Result], verbose: bool) -> Iterator[Text]:
    for reason, group in _group_by_skip_reason([result for result in results if result.topic]):
        suites = format_list((f"{result.topic}/{get_suite_name(result)}" for result in group), 30)
        reason_text = truncate_text(reason, 700 if verbose else 200)
        yield build_line(format_count(len(group), "case"), (f" [{suites}] ", "dim"), reason_text)


def _format_tokenizer_prefix(results: Sequence[Result], report: Report) -> tuple[str, str]:
    if not report.has_several_tokenizers:
        return "", ""
    names = (result.tokenizer for result in results)
    return f"{format_list(names, 5000 if results[0].kind == 'property' else 240)}: ", "bold"


def _group_by_skip_reason(results: Sequence[Result]) -> list[tuple[str, list[Result]]]:
    """Group the skipped `results` by reason, largest group first.

    The tokenizer name is removed from load errors, so that files rejected for the same reason form one group.
    """
    groups = defaultdict(list)
    for result in results:
        if result.status == "skipped":
            groups[result.reason.replace(f"cannot load {result.tokenizer}:", "cannot load:")].append(result)
    return sorted(groups.items(), key=lambda item: -len(item[1]))
