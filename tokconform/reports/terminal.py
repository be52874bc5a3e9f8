"""The terminal report: failures in full, and a summary of all other results."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from tokconform.reports import summary
from tokconform.reports.failure import OUTCOME_LABELS, OUTCOME_STYLES, build_line
from tokconform.reports.remarks import render_remarks, select_nonfailing_findings
from tokconform.reports.scorecard import SCORE_COLUMNS, Score, build_scorecard, sum_scores
from tokconform.reports.selection import render_failures_and_errors, render_findings
from tokconform.reports.text import format_list, truncate_text
from tokconform.reports.tokenizers import TokenizerTable, build_tokenizer_table, render_header
from tokconform.results import Report, Result

_COLUMN_STYLES = {"passed": "green", "wrong": "bold red", "unsupported": "yellow"}
_STYLE_BY_EXIT_STATUS = ("bold green", "bold red", "bold yellow")


def render_report(report: Report, verbose: bool = False) -> Iterator[Text]:
    for paragraph in _render_paragraphs(report, verbose):
        if paragraph:
            yield from paragraph
            yield build_line()
    yield from map(build_line, summary.list_summary_sentences(report))
    if scores := build_scorecard(report):
        yield build_line()
        yield from _render_scorecard(scores)
        yield build_line()
    yield _render_verdict(report)


def _render_paragraphs(report: Report, verbose: bool) -> Iterator[Sequence[Text]]:
    header = list(render_header(report, verbose))
    remarks = list(render_remarks(report, verbose))
    detail_paragraphs = list(render_failures_and_errors(report, verbose))
    if verbose:
        for outcome in ("warned", "library-bug"):
            for result, finding in select_nonfailing_findings(report.results, outcome, report.strict):
                lines = render_findings(result, [finding], report.has_several_tokenizers, verbose)
                detail_paragraphs.append(list(lines))
    if detail_paragraphs:
        yield from (header, *detail_paragraphs, remarks)
    else:
        yield header + remarks
    if verbose:
        passed_results = (result for result in report.results if result.outcome in ("passed", "library-bug"))
        yield [_render_passed_check(result, report.has_several_tokenizers) for result in passed_results]
    if table := build_tokenizer_table(report):
        yield list(_render_tokenizer_table(table))


def _render_passed_check(result: Result, show_tokenizer: bool) -> Text:
    tokenizer = f"{truncate_text(result.tokenizer)}: " if show_tokenizer else ""
    statistics = f" ({result.checked:,} in {result.seconds:.1f} s)"
    return build_line(("passed  ", "green"), (tokenizer, "bold"), truncate_text(result.id), (statistics, "dim"))


def _render_tokenizer_table(table: TokenizerTable) -> Iterator[Text]:
    headings, *text_rows = table.cells
    cell_rows = [[build_line((heading, "bold")) for heading in headings]]
    for row, texts in zip(table.rows, text_rows, strict=True):
        count_styles = (OUTCOME_STYLES[outcome] if row.counts[outcome] else "dim" for outcome in table.outcomes)
        styles = ["", _STYLE_BY_EXIT_STATUS[row.exit_status], *count_styles, "dim"]
        cell_rows.append([build_line(segment) for segment in zip(texts, styles, strict=True)])
    widths = [max(cell.cell_len for cell in column) for column in zip(*cell_rows, strict=True)]
    for cells in cell_rows:
        for index, cell in enumerate(cells[:-1]):
            cell.align("left" if index < 2 else "right", widths[index])
        line = Text("  ").join(cells)
        line.rstrip()
        yield line
    if table.truncation_note:
        yield build_line(table.truncation_note)


def _render_scorecard(scores: Sequence[Score]) -> Iterator[Text]:
    topic_width = max(len(score.topic) for score in scores)
    headings = "".join(f"   {column:>6}" for column in SCORE_COLUMNS)
    if any(score.failing_suites for score in scores):
        headings += "   failing suites"
    yield build_line((f"{'topic':<{topic_width}}{headings}", "bold"))
    for score in (*scores, sum_scores(scores)):
        cells = (
            (f"   {count:>{max(len(column), 6)},}", _COLUMN_STYLES[column] if count else "dim")
            for column, count in score.counts.items()
        )
        suites = f"   {format_list(score.failing_suites, 50)}" if score.failing_suites else ""
        yield build_line(f"{score.topic:<{topic_width}}", *cells, (suites, "dim"))


def _render_verdict(report: Report) -> Text:
    counts = [
        build_line((f"{count:,} {OUTCOME_LABELS[outcome]}", OUTCOME_STYLES[outcome]))
        for outcome, count in summary.count_outcomes(report).items()
    ]
    return (
        build_line((summary.describe_verdict(report), _STYLE_BY_EXIT_STATUS[report.exit_status]))
        + build_line(": ")
        + Text(", ").join(counts or [build_line("no checks")])
        + build_line(f"; {summary.format_run_statistics(report)}.")
    )
