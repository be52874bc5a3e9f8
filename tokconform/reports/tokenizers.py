"""Per-tokenizer report content: the header with notes on inferred behavior, and the table of tokenizers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from rich.text import Text

from tokconform.adapter_runtime.findings import Outcome
from tokconform.reports import summary
from tokconform.reports.coverage import describe_unreached_code
from tokconform.reports.failure import OUTCOME_LABELS, build_line
from tokconform.reports.text import format_list, truncate_text
from tokconform.results import Report, TokenizerDescription

_MAX_ROWS = 100
_ROWS_WHEN_TRUNCATED = 20
_MAX_SHARED_NOTES = 12
_SHAPE_OUTCOMES = ("preserved", "rejected", "dropped", "corrupted")
BUILTIN_LABEL = "built-in suites"


@dataclass(frozen=True)
class TokenizerRow:
    name: str
    class_name: str
    verdict: str
    exit_status: int
    counts: Counter[Outcome]


@dataclass(frozen=True)
class TokenizerTable:
    rows: list[TokenizerRow]
    outcomes: list[Outcome]
    """The outcomes that have a count column."""
    truncation_note: str
    """A sentence about the omitted tokenizers. Empty if every tokenizer has a row."""

    @property
    def cells(self) -> list[list[str]]:
        """The cell texts by row, starting with the heading row."""
        cells = [["tokenizer", "verdict", *(OUTCOME_LABELS[outcome] for outcome in self.outcomes), "class"]]
        for row in self.rows:
            counts = (f"{row.counts[outcome]:,}" for outcome in self.outcomes)
            cells.append([row.name, row.verdict, *counts, row.class_name])
        return cells


def build_tokenizer_table(report: Report) -> TokenizerTable | None:
    """Return the table, or None if it has fewer than two rows. Tokenizers that are in the scorecard get no row."""
    scored_tokenizers = _get_scored_tokenizers(report)
    results_by_tokenizer = defaultdict(list)
    for result in report.results:
        if result.tokenizer not in scored_tokenizers:
            results_by_tokenizer[result.tokenizer].append(result)
    if len(results_by_tokenizer) < 2:
        return None
    class_names = {description.tokenizer: description.type for description in report.tokenizers}
    rows = [
        _build_row(name, class_names.get(name, ""), replace(report, results=results, corpus=None))
        for name, results in results_by_tokenizer.items()
    ]
    shown_outcomes = {"failed", "warned", "passed"}.union(*(row.counts for row in rows))
    truncation_note = ""
    if len(rows) > _MAX_ROWS:
        rows = sorted(rows, key=lambda row: (row.exit_status == 0, not row.counts["warned"]))[:_ROWS_WHEN_TRUNCATED]
        truncation_note = (
            f"These are the worst {len(rows)} of {len(results_by_tokenizer):,} tokenizers. --json lists them all."
        )
    return TokenizerTable(rows, [outcome for outcome in OUTCOME_LABELS if outcome in shown_outcomes], truncation_note)


def _build_row(name: str, class_name: str, report: Report) -> TokenizerRow:
    """Return the row for the tokenizer `name`. `report` contains only the results of that tokenizer."""
    verdict = summary.describe_verdict(report).lower()
    if all(result.outcome == "skipped" for result in report.results):  # not an error in a run with other tokenizers
        verdict = "skipped"
    counts = Counter(summary.count_outcomes(report))
    return TokenizerRow(truncate_text(name), truncate_text(class_name, 60), verdict, report.exit_status, counts)


def select_notes(description: TokenizerDescription, verbose: bool = False) -> list[str]:
    """Return the notes to display. Like inapplicable checks, a wrapper's missing methods require `verbose`."""
    notes = [note for note in description.notes if verbose or not note.startswith("not found: ")]
    notes += (line for table in description.chat_template or () for line in _describe_shapes(table, verbose))
    notes += describe_unreached_code(description.unreached_code or (), verbose)
    return [truncate_text(note, 900) for note in notes]


def _describe_shapes(table: Mapping[str, Any], verbose: bool) -> Iterator[str]:
    """Yield a summary of one chat template, and its shapes by outcome. The preserved ones require `verbose`."""
    name = "chat template" if table["name"] == "default" else f"chat template {table['name']!r}"
    shapes: Mapping[str, str] = table["shapes"]
    preserved_count = list(shapes.values()).count("preserved")
    dependence = "depends" if table["depends_on_date"] else "does not depend"
    yield f"{name}: {preserved_count} of {len(shapes)} shapes of conversation preserved; it {dependence} on the date"
    if table["requires"]:
        yield f"{name} requires {' and '.join(table['requires'])}, so it was checked with that"
    for outcome in _SHAPE_OUTCOMES[0 if verbose else 1 :]:
        if names := [shape for shape, shape_outcome in shapes.items() if shape_outcome == outcome]:
            yield f"{name}, {outcome}: {format_list(names, 850 if verbose else 160)}"


def _collect_notes(report: Report, verbose: bool) -> Iterator[tuple[str, str]]:
    """Yield (tokenizer name, note) pairs. Notes from the built-in suites are merged, since each suite repeats them."""
    scored_tokenizers = _get_scored_tokenizers(report)
    shared_notes: dict[str, None] = {}
    for description in report.tokenizers:
        notes = select_notes(description, verbose)
        if description.tokenizer in scored_tokenizers:
            shared_notes.update(dict.fromkeys(notes))
        else:
            yield from ((truncate_text(description.tokenizer), note) for note in notes)
    for note in list(shared_notes)[: None if verbose else _MAX_SHARED_NOTES]:
        yield BUILTIN_LABEL, note


def render_header(report: Report, verbose: bool = False) -> Iterator[Text]:
    """Render the tokenizer's name and class, the library versions, and the notes."""
    heading_name = None
    if report.has_several_tokenizers:
        if libraries := _describe_libraries(report):
            yield build_line((libraries, "dim"))
    elif report.results:
        name = report.results[0].tokenizer
        heading_name = truncate_text(name)
        description = next((description for description in report.tokenizers if description.tokenizer == name), None)
        suffix = f" ({summary.format_description(description)})" if description else ""
        yield build_line((heading_name, "bold"), (suffix, "dim"))
    for name, note in _collect_notes(report, verbose):
        yield build_line(f"  {note}") if name == heading_name else build_line((f"{name}: ", "bold"), note)


def _describe_libraries(report: Report) -> str:
    versions = [" ".join(item) for description in report.tokenizers for item in description.versions.items()]
    return f"Libraries: {format_list(versions, 200)}." if versions else ""


def _get_scored_tokenizers(report: Report) -> set[str]:
    return {result.tokenizer for result in report.results if result.topic}
