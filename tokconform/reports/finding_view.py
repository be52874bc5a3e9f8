"""The view model of a finding: its display content, bounded in length, which every report format renders."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from tokconform.adapter_runtime.findings import Finding, Location
from tokconform.adapter_runtime.inputs import format_python_literal
from tokconform.adapter_runtime.sequences import find_first_mismatch
from tokconform.reports.advice import get_advice
from tokconform.reports.text import truncate_text
from tokconform.results import Result
from tokconform.suite.write import format_flow, quote_string

_CONTEXT_TOKEN_COUNT = 3
"""The number of tokens shown before the first mismatch."""
_WINDOW_SIZE = 32
_MAX_CODE_LINES = 30
PROSE_LABELS = ("library", "known", "affects", "impact", "fix")
"""The labels of the fields that contain sentences rather than values."""
_INPUT_LABELS = {"decode_options": "decode", "added_tokens": "added", "tokenizer_args": "args"}


@dataclass(frozen=True)
class Token:
    """One list element: an id with its piece, a piece alone, or any other value. `piece` includes its quotes."""

    value: str
    piece: str
    is_different: bool


@dataclass(frozen=True)
class AlignmentRow:
    label: str
    tokens: Sequence[Token]
    total_length: int
    """The length of the whole list, of which `tokens` is a window."""


@dataclass(frozen=True)
class Alignment:
    """Windows of the expected and actual lists. Both begin at index `start`, just before the first mismatch."""

    rows: Sequence[AlignmentRow]
    start: int
    mismatch_index: int | None


@dataclass(frozen=True)
class FindingView:
    location: Location | None
    message: str
    fields: Sequence[tuple[str, str]]
    """(label, text) pairs: the context, the input, then the expected and actual values unless they are lists."""
    alignment: Alignment | None
    cause: str
    frequency: str
    advice: Sequence[tuple[str, str]]
    """(label, text) pairs: the impact, the fix, and the command that measures it."""
    code_blocks: Sequence[tuple[str, Sequence[str]]]
    """(caption, lines) pairs."""


def build_finding_view(finding: Finding, result: Result, verbose: bool = False) -> FindingView:
    expected, actual, row_indexes = _find_differing_rows(finding)
    fields = [*_format_context_fields(finding), *_format_input_fields(finding)]
    ids = finding.ids
    for index in row_indexes:
        ids = ids[index] if ids else ()
    if row_indexes:
        fields.append(("in", truncate_text(finding.output + "".join(f"[{index}]" for index in row_indexes))))
    alignment = None
    if isinstance(actual, list) and isinstance(expected, list | None):
        alignment = _build_alignment(expected, actual, ids, finding)
    else:
        fields += _format_value_fields(expected, actual)
    advice = get_advice(finding, result)
    advice_texts = {"impact": "" if finding.affects else advice.impact, "fix": advice.fix, "measure": advice.command}
    if result.status == "passed":  # `record` shows the texts of a change that it has accepted
        advice_texts = {}
    code_blocks = {"To reproduce:": finding.python}
    if verbose or not finding.python:
        code_blocks["To reproduce, add this to a suite's cases:"] = finding.case
    return FindingView(
        location=finding.location or (result.location if result.kind == "case" else None),
        message=truncate_text(finding.message, 500),
        fields=fields,
        alignment=alignment,
        cause="" if finding.cause == "stale" else truncate_text(finding.cause),
        frequency=_format_frequency(finding.count, result.checked),
        advice=[(label, truncate_text(text, 700)) for label, text in advice_texts.items() if text],
        code_blocks=[
            (caption, [truncate_text(line, 700) for line in code.split("\n")[:_MAX_CODE_LINES] if line])
            for caption, code in code_blocks.items()
            if code
        ],
    )


def _format_frequency(failure_count: int, input_count: int) -> str:
    if failure_count <= 1:
        return ""
    if failure_count > input_count:
        return f"{failure_count:,} inputs"
    return f"{failure_count:,} of {input_count:,} inputs"


def _format_context_fields(finding: Finding) -> Iterator[tuple[str, str]]:
    reason_label = "library" if finding.outcome == "library-bug" else "known"
    for label, text in ((reason_label, finding.reason), ("origin", finding.origin), ("affects", finding.affects)):
        if text:
            yield label, truncate_text(text, 700)


def _format_input_fields(finding: Finding) -> Iterator[tuple[str, str]]:
    for key, value in finding.input.as_data().items():
        if key == "text":
            yield "input", truncate_text(quote_string(value) if len(value) < 200 else format_python_literal(value))
        elif not finding.python:  # a reproduction script already shows the other fields
            yield _INPUT_LABELS.get(key, key), truncate_text(format_flow(value, bare=key.endswith("options")))


def _find_differing_rows(finding: Finding) -> tuple[Any, Any, list[int]]:
    """Return the first expected and actual rows that differ, and their index at each nesting level.

    Values that are not batches are returned whole, with no indexes.
    """
    expected, actual = finding.expected, finding.actual
    row_indexes = []
    while _are_lists(expected, actual) and len(expected) == len(actual) and expected != actual:
        index = find_first_mismatch(expected, actual)
        if finding.output != "trained" and not _are_lists(expected[index], actual[index]):
            break
        if finding.output == "offsets" and _is_span(expected[index]):
            break
        expected, actual = expected[index], actual[index]
        row_indexes.append(index)
    return expected, actual, row_indexes


def _are_lists(*values: Any) -> bool:
    return all(isinstance(value, list) for value in values)


def _is_span(value: list[Any]) -> bool:
    return bool(value) and isinstance(value[0], int)


def _format_value_fields(expected: Any, actual: Any) -> Iterator[tuple[str, str]]:
    start = 0
    if isinstance(expected, str) and isinstance(actual, str):
        start = max(find_first_mismatch(expected, actual) - 30, 0)
    end = start + 120
    for label, value in (("expected", expected), ("actual", actual)):
        if isinstance(value, str):
            prefix = "... " if start else ""
            suffix = " ..." if len(value) > end else ""
            yield label, prefix + quote_string(value[start:end]) + suffix
        elif value is not None:
            yield label, truncate_text(format_flow(value))


def _build_alignment(expected: list[Any] | None, actual: list[Any], ids: Sequence[Any], finding: Finding) -> Alignment:
    if expected is None or expected == actual:
        mismatch_index, start, prefix_length = None, 0, _CONTEXT_TOKEN_COUNT
    else:
        mismatch_index = find_first_mismatch(expected, actual)
        start = max(mismatch_index - _CONTEXT_TOKEN_COUNT, 0)
        prefix_length = mismatch_index - start
    values_by_label = {"actual": actual} if expected is None else {"expected": expected, "actual": actual}
    # Match twice the displayed window, so that shifted tokens at its end are not marked as different.
    window = slice(start, start + 2 * _WINDOW_SIZE)
    cell_rows = [_build_cells(values, ids, window, finding) for values in values_by_label.values()]
    blocks = SequenceMatcher(None, cell_rows[0][prefix_length:], cell_rows[-1][prefix_length:]).get_matching_blocks()
    rows = []
    for row_index, (label, values) in enumerate(values_by_label.items()):
        matching_columns = set(range(prefix_length))
        for block in blocks:
            block_start = prefix_length + block[row_index]
            matching_columns.update(range(block_start, block_start + block.size))
        tokens = [
            Token(value, piece, is_different=column not in matching_columns)
            for column, (value, piece) in enumerate(cell_rows[row_index][:_WINDOW_SIZE])
        ]
        rows.append(AlignmentRow(label, tokens, len(values)))
    return Alignment(rows, start, mismatch_index)


def _build_cells(values: list[Any], ids: Sequence[Any], window: slice, finding: Finding) -> list[tuple[str, str]]:
    """Return a (value, piece) pair for each element of `values[window]`.

    `ids` correspond to the actual values, so an expected list of a different length gets no pieces.
    """
    if not finding.ids:
        ids = values
    elif len(ids) != len(values):
        ids = [None] * len(values)
    return [_build_cell(value, token_id, finding) for value, token_id in zip(values[window], ids[window], strict=True)]


def _build_cell(value: Any, token_id: Any, finding: Finding) -> tuple[str, str]:
    if isinstance(value, str):
        return "", _format_piece(value)
    piece = finding.pieces.get(token_id) if isinstance(token_id, int) else None
    if isinstance(value, list) and len(value) > 400:  # a batch row: only its start and end are shown
        value = value[:200] + value[-200:]
    return truncate_text(format_flow(value, bare=False), 200), "" if piece is None else _format_piece(piece)


def _format_piece(text: str) -> str:
    return quote_string(text if len(text) <= 40 else f"{text[:24]} ... {text[-8:]}")
