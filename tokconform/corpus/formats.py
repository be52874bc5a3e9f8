"""Determine the format of a file, from its content first and its name second. No message here quotes a row."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.corpus.arrow_reader import ARROW_FILE, ARROW_STREAM, PARQUET, read_arrow
from tokconform.corpus.columns import Layout, Record
from tokconform.corpus.csv_reader import CSV, TSV, has_header, read_csv
from tokconform.corpus.files import Corpus
from tokconform.corpus.json_reader import JSON, JSON_LINES, detect_json, read_json
from tokconform.corpus.streams import HEAD_SIZE, Stream, decompress_stream, resolve_encoding

TEXT = "plain text"
_UNSUPPORTED = "unsupported"
_SIGNATURES = {
    PARQUET: re.compile(rb"PAR1[\x00-\x1f]"),
    ARROW_FILE: re.compile(rb"ARROW1\0\0"),
    ARROW_STREAM: re.compile(rb"\xff\xff\xff\xff...\0", re.DOTALL),
    _UNSUPPORTED: re.compile(  # zip and xlsx, xls, PDF, LZ4, Avro, SQLite, pickle, NumPy, tar, XML
        rb"PK\x03\x04|\xd0\xcf\x11\xe0|%PDF-|\x04\x22\x4d\x18|Obj\x01|SQLite format 3\0|\x80[\x02-\x05]|\x93NUMPY"
        rb"|.{257}ustar[\0 ]|(\xef\xbb\xbf)?<\?xml ",
        re.DOTALL,
    ),
}
_SUFFIXES = {
    **dict.fromkeys((".txt", ".text"), TEXT),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), JSON),
    **dict.fromkeys((".parquet", ".pq"), PARQUET),
    **dict.fromkeys((".arrow", ".arrows", ".feather"), ARROW_STREAM),
    **dict.fromkeys((".xml", ".rtf", ".orc", ".snappy", ".br", ".7z", ".bin", ".npy"), _UNSUPPORTED),
    ".csv": CSV,
    ".tsv": TSV,
}
_GIT_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def read_records(name: str, file: IO[bytes], corpus: Corpus, layout: Layout) -> Iterator[Record]:
    """Yield the rows of `file`, and describe it in `layout`. Blank lines are skipped."""
    try:
        raw_stream = Stream(file)
        stream = decompress_stream(raw_stream)
        if stream.head.startswith(_GIT_LFS_POINTER):
            raise TokconformError(f"{name} is a Git LFS pointer. Fetch its content with: git lfs pull")
        suffix_format = _SUFFIXES.get(Path(re.sub(r"\.(gz|zstd?|bz2|xz)$", "", name.lower())).suffix, "")
        layout.format = next(
            (format for format, signature in _SIGNATURES.items() if signature.match(stream.head)), suffix_format
        )
        if layout.format == ARROW_STREAM:
            yield from read_arrow(name, stream.open_binary(), corpus, layout)
        elif layout.format not in (PARQUET, ARROW_FILE):
            yield from _read_text_format(name, stream, corpus, layout)
        elif stream is raw_stream and file.seekable():
            yield from read_arrow(name, file, corpus, layout)
        else:
            with tempfile.TemporaryFile() as seekable_file:
                shutil.copyfileobj(stream, seekable_file)
                yield from read_arrow(name, seekable_file, corpus, layout)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "it is corrupt or truncated"
        raise TokconformError(f"cannot read {name}: {cause}.") from None


def _read_text_format(name: str, stream: Stream, corpus: Corpus, layout: Layout) -> Iterator[Record]:
    encoding = "utf-8" if layout.format == _UNSUPPORTED else resolve_encoding(name, stream, corpus.encoding)
    head = stream.decode_head(encoding)
    if layout.format == _UNSUPPORTED or (not layout.format and "\0" in head and _is_binary(head)):
        raise TokconformError(f"{name} is neither text, JSON, CSV, Parquet nor Arrow. Extract or convert it.")
    layout.uses_encoding = True
    if json_format := detect_json(head, len(stream.head) < HEAD_SIZE, layout.format == JSON):
        layout.format = json_format
    elif layout.format not in (CSV, TSV):
        has_text_suffix, column = layout.format == TEXT, corpus.stored_column or corpus.column
        layout.format = CSV if (column or not has_text_suffix) and has_header(head, corpus) else TEXT
        if layout.format == TEXT and head and (corpus.stored_column or (column and not has_text_suffix)):
            raise TokconformError(f"{name} is plain text, or a table that has no column {column!r}.")
    if layout.format in (JSON, JSON_LINES):
        yield from read_json(name, stream.open_text(encoding, "\n"), corpus, layout)
    elif layout.format in (CSV, TSV):
        yield from read_csv(name, stream.open_text(encoding, ""), head, corpus, layout)
    else:
        for line_number, line in enumerate(stream.open_text(encoding, "\n"), 1):
            if text := line.removesuffix("\n").removesuffix("\r"):
                yield line_number, text, None


def _is_binary(head: str) -> bool:
    """Return whether control characters and undecodable bytes are over 5% of `head`."""
    return len(re.findall("[\0-\x08\x0e-\x1a\udcff]", head)) > len(head) / 20
