"""Stream the rows of JSON Lines, a JSON array, or concatenated JSON objects."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, count, islice
from typing import IO, Any

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.corpus.columns import (
    MALFORMED,
    SAMPLE_ROWS,
    Layout,
    Record,
    contains_text,
    is_conventional_name,
    select_columns,
)
from tokconform.corpus.files import Corpus
from tokconform.corpus.schemas import detect_schema

JSON, JSON_LINES = "JSON", "JSON Lines"
_DETECTION_LINES = 50
_BLOCK_SIZE = 1 << 18
_MAX_VALUE_SIZE = 1 << 25
"""A syntax error looks like an incomplete value, so the buffer must stop growing at some size."""
_DECODER = json.JSONDecoder(strict=False)
_WHITESPACE = re.compile(r"\s*")
_ELEMENT_END = re.compile(r"\s*(?:,|(?=\]))")
_STRING = r'"(?:[^"\\]|\\.)*'
_DOCUMENT_START = re.compile(rf'\s*(?:(?:\[\s*)?\{{\s*{_STRING}"\s*:|\[\s*{_STRING}"\s*[,\]])')


def parse_json(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except ValueError, RecursionError:
        return MALFORMED


def detect_json(head: str, is_complete: bool, has_json_suffix: bool) -> str:
    """Return the JSON format of a file that begins with `head`; empty if it is not JSON."""
    lines = head.split("\n", _DETECTION_LINES)
    lines = [line for line in lines[: _DETECTION_LINES if is_complete else -1] if line.strip()]
    # Without an escape sequence, a line in quotes may also be plain text.
    row_types = (dict, str) if has_json_suffix or "\\" in head else (dict,)
    row_count = sum(isinstance(parse_json(line), row_types) for line in lines if line.lstrip()[0] in '{"')
    starts_array = head.lstrip().startswith("[")
    if row_count > len(lines) / 2 and not starts_array:
        return JSON_LINES
    if _DOCUMENT_START.match(head) or (has_json_suffix and starts_array):
        first_line = head.lstrip().partition("\n")[0]
        is_one_line = parse_json(first_line) is not MALFORMED
        if not is_one_line and (has_json_suffix or _is_json_document(head, is_complete)):
            return JSON_LINES if row_count and not starts_array and first_line.strip() != "{" else JSON
        if is_one_line and starts_array and (has_json_suffix or len(lines) <= 1):
            return JSON
    return JSON_LINES if has_json_suffix else ""


def _is_json_document(head: str, is_complete: bool) -> bool:
    """Return whether `head` is one JSON value, several, or the beginning of one."""
    try:
        end = _DECODER.raw_decode(head.lstrip())[1]
    except json.JSONDecodeError as error:
        return not is_complete and (error.msg.startswith("Unterminated") or error.pos > len(error.doc) - 16)
    except ValueError, RecursionError:
        return True
    return head.lstrip()[end:].lstrip()[:1] in ("", "{", "[")


def read_json(name: str, file: IO[str], corpus: Corpus, layout: Layout) -> Iterator[Record]:
    rows: Iterator[tuple[int, Any]]
    if layout.format == JSON_LINES:
        rows = ((row_number, parse_json(line)) for row_number, line in enumerate(file, 1) if not line.isspace())
    else:
        rows = _read_values(name, file)
    return read_objects(name, rows, corpus, layout)


def read_objects(name: str, rows: Iterator[tuple[int, Any]], corpus: Corpus, layout: Layout) -> Iterator[Record]:
    """Yield the records of numbered `rows`, each of which is an object or a string."""
    sample = list(islice(rows, SAMPLE_ROWS))
    objects = [row for _, row in sample if isinstance(row, dict) and row]
    if not objects and not corpus.column and not corpus.stored_column:
        yield from ((row_number, row, None) for row_number, row in chain(sample, rows))
        return
    key_counts = Counter(chain.from_iterable(objects))
    names = list(key_counts)
    if not ("input_ids" in names or corpus.column or corpus.stored_column or corpus.is_compared):
        rows = _reject_input_ids(name, rows)
    if schema := detect_schema(names, objects, corpus, layout):
        yield from ((row_number, schema.serialize_row(row), None) for row_number, row in chain(sample, rows))
        return
    # A key that most rows do not share may be data, as in a mapping from persons to notes.
    min_count = max(2, len(objects) / 2)
    private_names = {key for key in names if key_counts[key] < min_count and not is_conventional_name(key)}
    text_samples = defaultdict(list)
    for row in objects:
        for key, value in row.items():
            if contains_text(value):
                text_samples[key].append(value)
    column, stored_column = (
        select_columns(name, names, text_samples, corpus, layout, private_names) if sample else ("", "")
    )
    # Some writers omit a null field. But a row that has text under an unexpected key is malformed, not null.
    expected_keys = {key for row in objects if column in row for key in row}
    for row_number, row in chain(sample, rows):
        if not isinstance(row, dict):
            yield row_number, None if row is None else MALFORMED, None
        elif column in row:
            yield row_number, row[column], row.get(stored_column) if stored_column else None
        else:
            has_other_text = contains_text([value for key, value in row.items() if key not in expected_keys])
            yield row_number, MALFORMED if has_other_text else None, None


def _reject_input_ids(name: str, rows: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    """Yield `rows` up to the first that has `input_ids`, which the schema of the sample would ignore."""
    for row_number, row in rows:
        if isinstance(row, dict) and row.get("input_ids") is not None:
            raise TokconformError(
                f"{name}: row {row_number:,} has input_ids and the first {SAMPLE_ROWS} rows do not, so the rest is "
                "not evaluated. Check the tokenized rows separately, or pass --column to omit the ids."
            )
        yield row_number, row


def _read_values(name: str, file: IO[str]) -> Iterator[tuple[int, Any]]:
    """Yield the top-level values with their row numbers. A top-level array is flattened into its elements."""
    buffer, index, is_in_array = "", 0, False
    row_numbers = count(1)

    def read_block() -> bool:
        nonlocal buffer, index
        pending_size = len(buffer) - index
        block = file.read(max(_BLOCK_SIZE, pending_size)) if pending_size < _MAX_VALUE_SIZE else ""
        buffer, index = buffer[index:] + block, 0
        return bool(block)

    while True:
        index = _WHITESPACE.match(buffer, index).end()  # type: ignore[union-attr]
        if index == len(buffer):
            if read_block():
                continue
            if not is_in_array:
                return
        elif buffer[index] == ("]" if is_in_array else "["):
            index, is_in_array = index + 1, not is_in_array
            continue
        try:
            value, end = _DECODER.raw_decode(buffer, index)
            separator = (_ELEMENT_END if is_in_array else _WHITESPACE).match(buffer, end)
        except ValueError, RecursionError:
            separator = None
        if separator:
            index = separator.end()
            yield next(row_numbers), value
        elif not read_block():
            raise TokconformError(
                f"{name}: JSON value {next(row_numbers):,} is malformed, truncated, too deeply nested or over "
                f"{_MAX_VALUE_SIZE:,} characters, so the rest of the file cannot be read."
            )
