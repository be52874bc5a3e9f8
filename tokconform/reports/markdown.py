"""The Markdown report for a pull request. Untrusted text is formatted as code, which disables links and @mentions."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from tokconform.reports import summary
from tokconform.reports.failure import OUTCOME_LABELS, join_plain_text
from tokconform.reports.remarks import render_remarks
from tokconform.reports.scorecard import SCORE_COLUMNS, Score, build_scorecard, sum_scores
from tokconform.reports.selection import render_failures_and_errors
from tokconform.reports.text import format_list, sanitize_text
from tokconform.reports.tokenizers import TokenizerTable, build_tokenizer_table, render_header
from tokconform.results import Report

_MAX_BYTES = 60_000
"""A GitHub comment is limited to 65,536 characters."""
_ICON_BY_EXIT_STATUS = ("✅", "❌", "⚠️")
_PLAIN_WORD = re.compile(r"\(?[A-Za-z0-9'-]+([.,]\d+)*%?\)?[.,;:]?")


def render_report(report: Report) -> str:
    blocks = []
    byte_count = 0
    for block in _render_blocks(report):
        byte_count += len(block.encode()) + 2
        if byte_count > _MAX_BYTES:
            blocks.append("Truncated to fit in a comment. `--json` has the full report.")
            break
        blocks.append(block)
    return "\n\n".join(blocks) + "\n"


def _render_blocks(report: Report) -> Iterator[str]:
    yield f"## {_ICON_BY_EXIT_STATUS[report.exit_status]} tokconform: {summary.describe_verdict(report)}"
    outcome_counts = summary.count_outcomes(report)
    counts_text = ", ".join(f"{count:,} {OUTCOME_LABELS[outcome]}" for outcome, count in outcome_counts.items())
    yield f"**{counts_text or 'No checks'}**; {summary.format_run_statistics(report)}."
    yield from map(_escape_prose, summary.list_summary_sentences(report))
    if scores := build_scorecard(report):
        yield _format_table(_build_scorecard_rows(scores))
    if table := build_tokenizer_table(report):
        yield _format_table(_build_tokenizer_rows(table))
        if table.truncation_note:
            yield _escape_prose(table.truncation_note)
    for lines in (list(render_header(report)), *render_failures_and_errors(report), list(render_remarks(report))):
        if lines:
            yield _format_code_block(lines)


def _format_table(rows: Iterable[list[str]]) -> str:
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)


def _build_scorecard_rows(scores: Sequence[Score]) -> Iterator[list[str]]:
    yield ["Topic", *map(str.capitalize, SCORE_COLUMNS), "Failing suites"]
    yield ["---", *["---:"] * len(SCORE_COLUMNS), "---"]
    for score in (*scores, sum_scores(scores)):
        counts = (f"{count:,}" for count in score.counts.values())
        yield [_escape_prose(score.topic), *counts, _escape_prose(format_list(score.failing_suites, 60))]


def _build_tokenizer_rows(table: TokenizerTable) -> Iterator[list[str]]:
    headings, *rows = table.cells
    yield list(map(str.capitalize, headings))
    yield ["---", "---", *["---:"] * len(table.outcomes), "---"]
    for name, verdict, *counts, class_name in rows:
        yield [_format_inline_code(name), verdict, *counts, _format_inline_code(class_name) if class_name else ""]


def _escape_prose(text: str) -> str:
    return " ".join(word if _PLAIN_WORD.fullmatch(word) else _format_inline_code(word) for word in text.split())


def _format_inline_code(text: str) -> str:
    fence = _build_fence(text, min_length=1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{sanitize_text(text)}{padding}{fence}"


def _format_code_block(lines: Iterable[Text]) -> str:
    text = join_plain_text(lines)
    fence = _build_fence(text, min_length=3)
    return f"{fence}text\n{text}\n{fence}"


def _build_fence(text: str, min_length: int) -> str:
    """Return a run of at least `min_length` backticks that is longer than any run in `text`."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(min_length, longest_run + 1)
