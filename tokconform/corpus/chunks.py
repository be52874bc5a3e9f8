"""Split rows into chunks of bounded size. The boundaries depend only on the texts, so results are reproducible."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.adapter_runtime.findings import Row
from tokconform.corpus.columns import Layout, Record, contains_text
from tokconform.corpus.discovery import STDIN
from tokconform.corpus.files import Corpus
from tokconform.corpus.formats import read_records
from tokconform.corpus.json_reader import read_objects
from tokconform.corpus.long_texts import MAX_WHOLE_LENGTH, PART_LENGTH
from tokconform.corpus.schemas import TrainingRow
from tokconform.corpus.statistics import CorpusTotals
from tokconform.reference_model.training_rows import split_batch

ROWS_LABEL = "corpus"
"""The file name of rows that are passed from Python."""
_MAX_CHUNK_ROWS = 4096
_MAX_CHUNK_CHARACTERS = 200_000


@dataclass
class Chunk:
    file: str
    show_text: bool = False
    max_length: int | None = None
    is_training_set: bool = False
    """Whether each of `texts` is a row of a training set, as JSON."""
    has_longest_text: bool = False
    """Whether one of its texts is longer than every earlier text of the file."""
    texts: list[str] = field(default_factory=list)
    row_numbers: list[int] = field(default_factory=list)
    stored_values: list[Any] = field(default_factory=list)
    read_totals: CorpusTotals = field(default_factory=CorpusTotals)
    """The text counts and the discarded rows. The last chunk of a file also has the file's layout or read error."""
    byte_count: int = 0
    """The number of bytes of the file that were read for this chunk."""

    def get_row(self, index: int) -> Row:
        return Row(self.file, self.row_numbers[index])


def read_chunks(name: str, corpus: Corpus, path: str = "") -> Iterator[Chunk]:
    """Yield the chunks of the file `name`. If `path` is passed, open that, and use `name` only as a label."""
    label = "stdin" if name == STDIN else name
    layout = Layout()
    try:
        file_context = nullcontext(sys.stdin.buffer) if name == STDIN else Path(path or name).open("rb")  # noqa: SIM115
    except OSError as error:
        yield Chunk(label, read_totals=CorpusTotals(unread_files={label: f"cannot read {label}: {error.strerror}."}))
        return
    with file_context as file:
        offset, is_seekable = 0, file.seekable()
        for chunk in split_into_chunks(label, read_records(label, file, corpus, layout), corpus, layout):
            if is_seekable and not file.closed:
                chunk.byte_count = max(file.tell() - offset, 0)
                offset += chunk.byte_count
            yield chunk


def read_row_chunks(corpus: Corpus) -> Iterator[Chunk]:
    """Yield the chunks of `corpus.rows`. Each sequence of a collator's batch is a row."""

    def convert_rows() -> Iterator[Any]:
        for row in corpus.rows or ():
            if isinstance(row, Mapping):
                yield from split_batch(
                    {key: value.tolist() if hasattr(value, "tolist") else value for key, value in row.items()}
                )
            else:
                yield {"messages": row} if isinstance(row, list) else row

    layout = Layout("Python objects")
    return split_into_chunks(
        ROWS_LABEL, read_objects(ROWS_LABEL, enumerate(convert_rows(), 1), corpus, layout), corpus, layout
    )


def split_into_chunks(name: str, rows: Iterable[Record], corpus: Corpus, layout: Layout) -> Iterator[Chunk]:
    """If `rows` raises TokconformError, the last chunk records it, and keeps the rows that were already read."""

    def create_chunk() -> Chunk:
        return Chunk(name, corpus.show_text, corpus.max_length, read_totals=CorpusTotals(corpus.keeps_all_rows))

    chunk, character_count, max_length = create_chunk(), 0, -1
    has_stored_ids = bool(corpus.stored_column)
    try:
        for row_number, value, stored_value in rows:
            text = value if type(value) is str and value.isascii() else _decode_text(value, corpus.encoding)
            # With stored ids, an empty text is compared too, and a long text cannot be split.
            if text is None or (len(text) > MAX_WHOLE_LENGTH if has_stored_ids else not text):
                chunk.read_totals.discard_row(_get_skip_reason(value, text), Row(name, row_number))
                continue
            if character_count >= _MAX_CHUNK_CHARACTERS or len(chunk.texts) == _MAX_CHUNK_ROWS:
                yield _add_text_counts(chunk, has_stored_ids)
                chunk, character_count = create_chunk(), 0
            chunk.is_training_set = isinstance(text, TrainingRow)
            chunk.texts.append(str(text))
            chunk.row_numbers.append(row_number)
            chunk.stored_values.append(stored_value)
            character_count += len(text)
            if len(text) > max_length:
                chunk.has_longest_text, max_length = True, len(text)
    except TokconformError as error:
        chunk.read_totals.unread_files[name] = str(error)
    else:
        chunk.read_totals.layouts[name] = layout
    yield _add_text_counts(chunk, has_stored_ids)


def _add_text_counts(chunk: Chunk, has_stored_ids: bool) -> Chunk:
    counts, lengths = chunk.read_totals.counts, list(map(len, chunk.texts))
    row_count = len(lengths) + counts.total() - counts["nulls"]
    counts.update(rows=row_count, texts=len(lengths), characters=sum(lengths))
    if not (has_stored_ids or chunk.is_training_set) and max(lengths, default=0) > PART_LENGTH:
        counts["split_texts"] = sum(length > PART_LENGTH for length in lengths)
    return chunk


def _decode_text(value: object, encoding: str) -> str | None:
    try:
        text = value.decode(encoding or "utf-8") if isinstance(value, bytes) else value
        if isinstance(text, str):
            text.encode()  # a surrogate marks an invalid byte, or is an unpaired escape in JSON
            return text
    except UnicodeError:
        pass
    return None


def _get_skip_reason(value: object, text: str | None) -> str:
    if text:
        return "too_long"
    if value is None or text == "":
        return "nulls"
    if isinstance(value, str | bytes):
        return "undecodable"
    return "nested" if contains_text(value) else "malformed"
