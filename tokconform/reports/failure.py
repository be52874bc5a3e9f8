"""Rendering of a failure as lines of text, for the terminal, pytest and the other report formats."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from rich.cells import cell_len
from rich.text import Text

from tokconform.adapter_runtime.findings import Finding, Outcome
from tokconform.reports.finding_view import Alignment, FindingView, Token
from tokconform.reports.text import format_list, sanitize_text, truncate_text
from tokconform.results import Result

OUTCOME_STYLES = {
    "failed": "bold red",
    "internal-error": "bold magenta",
    "not-evaluated": "bold yellow",
    "warned": "yellow",
    "library-bug": "dim",
    "known": "cyan",
    "passed": "green",
    "not-applicable": "dim",
    "skipped": "dim",
}
OUTCOME_LABELS: dict[Outcome, str] = {outcome: outcome.replace("-", " ") for outcome in get_args(Outcome)}
"""In order of decreasing severity."""
MAX_FINDINGS = 3
"""The maximum number of findings per check that are shown in full."""
INTERNAL_ERROR_MESSAGE = "tokconform itself failed. This is not a failure of the tokenizer."
_VALUE_STYLES = {"expected": "green", "actual": "red"}
_MAX_ALIGNMENT_WIDTH = 84
_ADVICE_WIDTH = 106

type Segment = str | tuple[str, str]
"""A string, or a pair of a string and its style."""


def build_line(*segments: Segment) -> Text:
    """Join `segments` into a line, escaping anything that a terminal or a CI runner would interpret."""
    line = Text.assemble(*map(_sanitize_segment, segments))
    if line.plain.lstrip().startswith("::"):  # GitHub Actions would parse the line as a workflow command
        colon_index = line.plain.index(":")
        return line[:colon_index] + r"\x3a" + line[colon_index + 1 :]
    return line


def _sanitize_segment(segment: Segment) -> Segment:
    if isinstance(segment, str):
        return sanitize_text(segment)
    text, style = segment
    return sanitize_text(text), style


def join_plain_text(lines: Iterable[Text]) -> str:
    return "\n".join(line.plain for line in lines)


def select_failing_findings(result: Result, strict: bool) -> list[Finding]:
    """Return the findings that make `result` fail."""
    if not result.is_failure(strict):
        return []
    outcomes = ("failed", "warned") if strict else ("failed",)
    return [finding for finding in result.findings if finding.outcome in outcomes]


def render_heading(result: Result, show_tokenizer: bool = False, outcome: Outcome | None = None) -> Iterator[Text]:
    description = f": {truncate_text(result.promise)}" if result.promise else ""
    yield _render_title(outcome or result.outcome, [result], show_tokenizer) + build_line(description)
    if result.reason and not result.has_error:
        yield _render_reason(result)


def render_error(results: Sequence[Result], show_tokenizer: bool = False) -> Iterator[Text]:
    """Render `results`, which were all left unevaluated for the same reason."""
    if results[0].is_internal_error:
        yield _render_title("internal-error", results, show_tokenizer) + build_line(f": {INTERNAL_ERROR_MESSAGE}")
    else:
        yield _render_title("not-evaluated", results, show_tokenizer)
    yield _render_reason(results[0])


def render_other_causes(causes: list[str]) -> Iterator[Text]:
    if causes:
        yield build_line(("  other causes: ", "dim"), format_list(causes, 400))


def _render_title(outcome: Outcome, results: Sequence[Result], show_tokenizer: bool) -> Text:
    check_ids = format_list((result.id for result in results), 240 if len(results) == 1 else 60)
    tokenizers = format_list((result.tokenizer for result in results), 240)
    title = build_line((OUTCOME_LABELS[outcome].upper(), OUTCOME_STYLES[outcome]), " ", (check_ids, "bold"))
    return title + build_line(f" ({tokenizers})" if show_tokenizer else "")


def _render_reason(result: Result) -> Text:
    location = f"{result.location}: " if result.location else ""
    return build_line("  ", (location, "bold"), truncate_text(result.reason, 700))


def render_details(view: FindingView) -> Iterator[Text]:
    yield build_line("  ", (f"{view.location}: " if view.location else "", "bold"), view.message)
    for label, value in view.fields:
        yield _render_labeled_line(label, (value, _VALUE_STYLES.get(label, "")))
    if view.alignment:
        yield from _render_alignment(view.alignment)
    if view.cause:
        yield _render_labeled_line("cause", (view.cause, "bold"), f" ({view.frequency})" if view.frequency else "")
    yield from render_advice(view.advice)
    for caption, lines in view.code_blocks:
        yield build_line((f"    {caption}", "dim"))
        yield from (build_line("      ", (line, "cyan")) for line in lines)


def render_advice(advice: Iterable[tuple[str, str]]) -> Iterator[Text]:
    """Wrap the sentences of `advice`. A command stays on one line, so that it can be pasted."""
    for label, text in advice:
        unbroken_text = re.sub("`.*?`", lambda match: match[0].replace(" ", "\0"), text)
        lines = textwrap.wrap(unbroken_text, _ADVICE_WIDTH, break_long_words=False, break_on_hyphens=False)
        for index, line in enumerate([text] if label == "measure" else lines):
            yield _render_labeled_line("" if index else label, line.replace("\0", " "))


def _render_labeled_line(label: str, *segments: Segment) -> Text:
    line = build_line((f"    {label:<9} ", "dim"), *segments)
    line.rstrip()
    return line


def _format_token(token: Token) -> str:
    return sanitize_text(f"{token.value} {token.piece}".strip())


def _render_alignment(alignment: Alignment) -> Iterator[Text]:
    cell_rows = [list(map(_format_token, row.tokens)) for row in alignment.rows]
    mismatch_column = (alignment.mismatch_index or 0) - alignment.start
    widths: list[int] = []
    for column in range(max(map(len, cell_rows))):
        width = max(cell_len(cells[column]) for cells in cell_rows if column < len(cells)) + 2
        if column > mismatch_column and sum(widths) + width > _MAX_ALIGNMENT_WIDTH:
            break
        widths.append(width)
    prefix = "... " if alignment.start else ""
    for row, cells in zip(alignment.rows, cell_rows, strict=True):
        segments = [
            (cell + " " * (width - cell_len(cell)), _VALUE_STYLES[row.label] if token.is_different else "")
            for token, cell, width in zip(row.tokens, cells, widths, strict=False)
        ]
        if not row.total_length:
            segments.append(("(none)", "dim"))
        elif row.total_length > alignment.start + len(segments):
            segments.append((f"... ({row.total_length:,} in total)", "dim"))
        yield _render_labeled_line(row.label, prefix, *segments)
    if alignment.mismatch_index is not None:
        indent = " " * (len(prefix) + sum(widths[:mismatch_column]))
        yield _render_labeled_line("", (f"{indent}^ first mismatch at index {alignment.mismatch_index:,}", "dim"))
