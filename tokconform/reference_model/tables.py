"""The expected encoding of a question about a table, with the seven type ids of TAPAS."""

import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple
lazy from unittest.mock import ANY

type Table = Sequence[Sequence[str]]
"""The header, and then the rows."""
type Cell = tuple[int, int]
"""The indices of a row and a column, where row 0 is the header."""


class CellToken(NamedTuple):
    id: int
    cell: Cell
    word_start: int
    """The index, within the cell, of the first token of this token's word."""


def truncate_table(tokens: list[CellToken], capacity: int, cell_trim_length: int) -> list[CellToken] | None:
    """Return the tokens that fit: cells lose their last words before the table loses its last rows."""
    longest = max((token.word_start + 1 for token in tokens), default=1)
    limits = [cell_trim_length] if cell_trim_length >= 0 else range(longest, 0, -1)
    for row_count in range(max((token.cell[0] for token in tokens), default=0), 0, -1):
        for limit in limits:
            kept = [token for token in tokens if token.cell[0] <= row_count and token.word_start < limit]
            if len(kept) <= capacity:
                return kept
    return None


def _parse_number(text: str) -> float | None:
    """Return the value of a number that is too short to be a year."""
    return float(text) if re.fullmatch(r"-?[0-9]{1,3}(\.[0-9])?", text) else None


def predict_number(table: Table, cell: Cell) -> Any:
    """Return the numeric value of `cell`, or `ANY` if its column has a word, which may name a number or a date."""
    numbers = [_parse_number(row[cell[1]]) for row in table[1:]]
    return ANY if None in numbers else numbers[cell[0] - 1]


def predict_type_ids(table: Table, cell: Cell, question: str, previous_answers: Collection[Cell]) -> list[Any]:
    """Return the segment, column, row, previous label, rank, inverse rank and numeric relation of `cell`."""
    row_index, column_index = cell
    position = [1, column_index + 1, row_index, int(cell in previous_answers)]
    if row_index == 0:
        return [*position, 0, 0, 0]
    if (value := predict_number(table, cell)) is ANY:
        return [*position, ANY, ANY, ANY]
    values, number = sorted({float(row[column_index]) for row in table[1:]}), _parse_number(question)
    relation = ANY if number is None else (number == value) + 2 * (number < value) + 4 * (number > value)
    return [*position, values.index(value) + 1, len(values) - values.index(value), relation]
