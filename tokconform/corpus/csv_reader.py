"""Read CSV and TSV. Unlike pyarrow, the `csv` module accepts rows of any length and reports line numbers."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.corpus.columns import (
    MALFORMED,
    SAMPLE_ROWS,
    Layout,
    Record,
    is_conventional_name,
    is_metadata_name,
    is_number,
    is_text_name,
    select_columns,
)
from tokconform.corpus.files import Corpus
from tokconform.corpus.json_reader import parse_json
from tokconform.corpus.schemas import detect_schema
from tokconform.reference_model.training_rows import EXAMPLE_COLUMNS

CSV, TSV = "CSV", "TSV"
_NO_DELIMITER = "\ud800"
"""The delimiter of a single-column file, in which a comma is text. No codec decodes to this character."""
_MAX_TITLE_ROWS = 20
_DECLARED_DELIMITER = re.compile(r'\s*"?sep=([^\r\n])"?[,;\t]*[\r\n]', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'(?<![^\t\r\n])"[^"]*(?:""[^"]*)*(?:"(?![^\t\r\n])|(\Z))')
type _Row = tuple[int, Sequence[str]]
"""The line on which a row begins, and its cells. A row that cannot be parsed has none."""


def has_header(head: str, corpus: Corpus) -> bool:
    """Return whether a file that begins with `head`, and has no known suffix, is a table."""
    sample = _sample_rows(head, _detect_delimiter(head, CSV, corpus))
    if not sample or _DECLARED_DELIMITER.match(head):
        return bool(sample)
    index = _find_header(sample, corpus)
    header, rows = sample[index][1], sample[index + 1 :]
    if corpus.column or corpus.stored_column:
        return _has_known_name(header, corpus)
    has_plain_names = len(header) > 1 and all(re.fullmatch(r"(\w[\w.-]*( \w+){0,2})?", name) for name in header)
    is_rectangular = sum(len(cells) == len(header) for _, cells in rows) > len(rows) * 0.7
    return index == 0 and has_plain_names and is_rectangular and _is_header(header, rows, corpus)


def read_csv(name: str, file: IO[str], head: str, corpus: Corpus, layout: Layout) -> Iterator[Record]:
    delimiter = _detect_delimiter(head, layout.format, corpus)
    layout.format = TSV if delimiter == "\t" else CSV
    if delimiter not in ("\t", ",", _NO_DELIMITER):
        layout.details.append(f"delimiter {delimiter!r}")
    rows = _parse_rows(file, delimiter, layout)
    if _DECLARED_DELIMITER.match(head):
        next(rows)
    if not (sample := list(islice(rows, SAMPLE_ROWS))):
        return
    header_index = _find_header(sample[: 2 * _MAX_TITLE_ROWS], corpus)
    line, header = sample[header_index]
    sample = sample[header_index + 1 :]
    if header_index:
        layout.details.append(f"header on line {line}")
    names = [cell.strip() or f"unnamed_{number}" for number, cell in enumerate(header, 1)]
    if schema := detect_schema(names, [dict(zip(names, cells, strict=False)) for _, cells in sample], corpus, layout):
        width = max(index for index, name in enumerate(names) if name in schema.columns) + 1
        for line, cells in chain(sample, rows):
            is_complete = len(cells) >= width and not any(cells[len(names) :])
            yield line, schema.serialize_row(dict(zip(names, cells, strict=False)) if is_complete else None), None
        return
    is_header = _is_header(header, sample, corpus)
    if not is_header and not corpus.column:
        raise TokconformError(
            f"{name}:{line}: this row may be data. Add a header, or pass --column to select the text column."
        )
    columns = zip(*(cells for _, cells in sample if len(cells) >= len(names)), strict=False)
    text_samples = {column: cells for column, cells in zip(names, columns, strict=False) if _is_text_column(cells)}
    private_names = () if is_header else names
    column, stored_column = select_columns(name, names, text_samples, corpus, layout, private_names)
    text_index, stored_index = names.index(column), names.index(stored_column or column)
    width = max(text_index, stored_index, *(index for index, cell in enumerate(header) if cell.strip())) + 1
    for line, cells in chain(sample, rows):
        if len(cells) == len(names) or (len(cells) >= width and not any(cells[len(names) :])):
            yield line, cells[text_index], parse_json(cells[stored_index]) if stored_column else None
        else:
            yield line, MALFORMED, None


def _is_text_column(cells: Sequence[str]) -> bool:
    """A column that is mostly numbers is not text, although it may have a few cells such as `#N/A`."""
    values = [cell for cell in cells if cell]
    if any(value.strip().count(" ") > 1 and not is_number(value) for value in values):
        return True
    return 2 * sum(map(is_number, values)) < len(values)


def _parse_rows(file: Iterable[str], delimiter: str, layout: Layout) -> Iterator[_Row]:
    """Yield the rows that are not blank."""
    lines, offset, is_quoted = iter(file), 0, True
    if delimiter == "\t":  # whether a TSV file quotes its cells can only be detected from its first quote
        for line in lines:
            if '"' in line:
                sample = [line, *islice(lines, 5 * SAMPLE_ROWS)]
                lines, is_quoted = chain(sample, lines), _has_quoted_cells(sample, offset == 0)
                layout.details.append("quoted cells" if is_quoted else "literal quotes")
                break
            offset += 1
            if not line.isspace():
                yield offset, line.rstrip("\r\n").split("\t")
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(
        lines, delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE, strict=True
    )
    start = offset + 1
    while True:
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield start, cells
                start = offset + reader.line_num + 1
            return
        except csv.Error:  # an unpaired quote may have consumed many lines, each of which may be a row
            end = offset + reader.line_num + 1
            yield from ((number, ()) for number in range(start, end))
            start = end


def _has_quoted_cells(lines: Sequence[str], starts_with_header: bool) -> bool:
    """Return whether the quotes in TSV `lines` delimit cells, as in files from Excel, pandas and R."""
    text = "".join(lines)
    cells = list(_QUOTED_CELL.finditer(text))
    if not cells or '"' in _QUOTED_CELL.sub("", text):
        return False
    if cells[-1][1] is not None and len(lines) <= 5 * SAMPLE_ROWS:  # the file ends inside the cell
        return False
    widths = {line.count("\t") for line in lines if not line.isspace()}
    return starts_with_header or len(widths) > 1 or any('""' in cell[0][1:-1] for cell in cells)


def _sample_rows(head: str, delimiter: str) -> list[_Row]:
    return list(islice(_parse_rows(io.StringIO(head, newline=""), delimiter, Layout()), 2 * _MAX_TITLE_ROWS))


def _detect_delimiter(head: str, format: str, corpus: Corpus) -> str:
    """Prefer a delimiter that yields a known column name, then the one with the most rows of the header's width."""
    if declaration := _DECLARED_DELIMITER.match(head):
        return declaration[1]

    def score_delimiter(delimiter: str) -> tuple[bool, bool, int]:
        if not (sample := _sample_rows(head, delimiter)):
            return False, False, 0
        index = _find_header(sample, corpus)
        header = sample[index][1]
        if len(header) == 1 and delimiter != _NO_DELIMITER:
            return False, False, -1
        is_single_name = len(header) == 1 and re.fullmatch(r"[\w .-]+", header[0])
        is_known = (len(header) > 1 or bool(is_single_name)) and _has_known_name(header, corpus)
        return is_known, len(header) > 1, sum(len(cells) == len(header) for _, cells in sample[index:])

    delimiters = [delimiter for delimiter in ("\t,;|" if format == TSV else ",;\t|") if delimiter in head]
    return max([*delimiters, _NO_DELIMITER], key=score_delimiter)


def _find_header(sample: Sequence[_Row], corpus: Corpus) -> int:
    """Return the index of the first row that is not a title. A title fills fewer cells than most rows."""
    filled_counts = [sum(bool(cell.strip()) for cell in cells) for _, cells in sample]
    modal_count = Counter(reversed(filled_counts)).most_common(1)[0][0]
    for index, (line, cells) in enumerate(sample[:_MAX_TITLE_ROWS]):
        if filled_counts[index] > 1 and _has_known_name(cells, corpus):
            return index
        if len(cells) == 1 and modal_count == 1:  # in a single column, only a blank line separates a title
            if _has_known_name(cells, corpus) and (index == 0 or line > sample[index - 1][0] + 1):
                return index
        elif cells and (filled_counts[index] >= modal_count or not cells[0].strip()):
            is_wider_below = any(count > filled_counts[index] for count in filled_counts[index + 1 : index + 3])
            if not (filled_counts[index] == 1 and cells[0].strip() and is_wider_below):
                return index
    return 0


def _has_known_name(cells: Sequence[str], corpus: Corpus) -> bool:
    names = [cell.strip() for cell in cells]
    if requested_name := (corpus.column or corpus.stored_column).strip().lower():
        return requested_name in map(str.lower, names)
    if any(name.lower() in (*EXAMPLE_COLUMNS, "input_ids") for name in names):
        return True
    return any(len(name.split()) <= 2 and (is_text_name(name) or is_metadata_name(name)) for name in names)


def _is_header(header: Sequence[str], rows: Sequence[_Row], corpus: Corpus) -> bool:
    """Return whether `header` is not a row of data: it has a known name, or a name above a column of numbers."""
    if (corpus.column or corpus.stored_column) and _has_known_name(header, corpus):
        return True
    # A phrase may end in a known name, as "good review" does. In a row with a number, even a known name may be data.
    has_number = any(re.search(r"\d", cell) and is_number(cell) for cell in header)
    names = [cell for cell in header if len(cell.split()) == 1 or cell.istitle() or is_conventional_name(cell)]
    if not has_number and _has_known_name(names, Corpus(())):
        return True
    columns = zip(header, *(cells for _, cells in rows if len(cells) == len(header)), strict=True)
    return any(
        (not name or not is_number(name)) and any(cells) and all(map(is_number, cells)) for name, *cells in columns
    )
