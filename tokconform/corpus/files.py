"""The paths and options that define a corpus."""

import codecs
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.corpus.discovery import STDIN, Listing, list_files

Paths = str | Path | Iterable[Any]
"""One path or several, or else rows."""


@dataclass(frozen=True)
class Corpus:
    paths: Sequence[str]
    """Files, directories, globs, or `-` for stdin."""
    column: str = ""
    no_text: bool = False
    """Whether to omit all texts, ids and tokens from the report."""
    show_text: bool = False
    """Whether the report may quote rows and exception messages."""
    encoding: str = ""
    """The canonical name of `--corpus-encoding`; empty if that was not passed."""
    max_skipped_rows: str = "0"
    """A count, or a percentage such as `1%`."""
    stored_column: str = ""
    """The column of ids that is one side of a diff."""
    max_length: int | None = None
    """The length at which a trainer truncates a row. The default is the model's limit."""
    keeps_all_rows: bool = False
    """Whether to collect the number of every row that has a finding, for a row report."""
    rows: Iterable[Any] | None = field(default=None, repr=False, compare=False)
    """The rows that a caller passes in place of `paths`. They are read once."""
    is_compared: bool = False
    is_training_set: bool = False
    """Whether the first rows are training examples instead of texts."""

    def list_files(self) -> Listing:
        return list_files(self.paths)

    def list_data_files(self) -> list[str]:
        return self.list_files().data_files

    def can_skip_rows(self, skipped_count: int, row_count: int) -> bool:
        limit = Fraction(self.max_skipped_rows.removesuffix("%"))
        if self.max_skipped_rows.endswith("%"):
            limit = limit * row_count / 100
        return skipped_count <= limit


def create_corpus(
    paths: Paths | None,
    column: str | None = None,
    no_text: bool = False,
    show_text: bool = False,
    encoding: str | None = None,
    max_skipped_rows: int | str | None = None,
    max_length: int | None = None,
    row_report: str | Path | None = None,
) -> Corpus | None:
    """Validate the corpus options of any front end. None represents an option that was not passed."""
    options = {
        "--column": column,
        "--no-text": no_text or None,
        "--show-text": show_text or None,
        "--corpus-encoding": encoding,
        "--max-skipped-rows": max_skipped_rows,
        "--max-length": max_length,
        "--row-report": row_report,
    }
    for option, value in options.items():
        if value is not None and paths is None:
            raise TokconformError(f"{option} needs --corpus.")
        if not str(value).strip():
            raise TokconformError(f"{option} is blank.")
    if paths is None:
        return None
    names, rows = _separate_rows(paths)
    if rows is None and not (names and all(map(str.strip, names))):
        raise TokconformError("--corpus is blank.")
    if max_length is not None and not (type(max_length) is int and max_length > 0):
        raise TokconformError(f"--max-length takes a number of tokens greater than zero, and got {max_length!r}.")
    if no_text and show_text:
        raise TokconformError("--no-text and --show-text contradict each other. Choose one.")
    limit = "0" if max_skipped_rows is None else _parse_skip_limit(str(max_skipped_rows))
    encoding = _parse_encoding(encoding) if encoding else ""
    return Corpus(names, column or "", no_text, show_text, encoding, limit, "", max_length, bool(row_report), rows)


def _separate_rows(corpus: Any) -> tuple[tuple[str, ...], Iterable[Any] | None]:
    """Return the paths in `corpus`, or else its rows. One mapping is a batch of a collator."""
    if isinstance(corpus, Mapping):
        if "input_ids" not in corpus:
            raise TokconformError("corpus= takes rows, and got a mapping. Select one split, or pass a list of rows.")
        return (), [corpus]
    if hasattr(corpus, "iterrows"):  # a pandas DataFrame iterates over its column names
        return (), corpus.astype(object).where(corpus.notna(), None).to_dict("records")
    items = iter([corpus] if isinstance(corpus, str | os.PathLike) else corpus)
    first_items = list(islice(items, 1))
    if all(isinstance(item, str | os.PathLike) for item in first_items):
        return tuple(map(str, chain(first_items, items))), None
    return (), chain(first_items, items)


def _parse_skip_limit(value: str) -> str:
    match = re.fullmatch(r"\s*(?:([0-9]+)|([0-9]*\.?[0-9]+) ?%)\s*", value)
    if not match or float(match[2] or 0) > 100:
        raise TokconformError(
            f"--max-skipped-rows takes a count such as 10, or a percentage up to 100% such as 1%, and got {value!r}."
        )
    return match[1] or f"{match[2]}%"


def _parse_encoding(name: str) -> str:
    try:
        "a".encode(name)  # unlike `codecs.lookup`, this rejects codecs that are not for text, such as base64
    except LookupError, ValueError:
        raise TokconformError(f"--corpus-encoding: {name!r} is not a text encoding such as cp1252 or utf-16.") from None
    return codecs.lookup(name).name


def get_file_size(file: str) -> int:
    """Return the size of `file` in bytes, or 0 for a pipe."""
    return 0 if file == STDIN else Path(file).stat().st_size
