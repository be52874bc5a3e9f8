"""Select the column that contains the text."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.corpus.files import Corpus

SAMPLE_ROWS = 200
"""The number of rows that are inspected to infer the column."""
MALFORMED = object()
type Record = tuple[int, Any, Any]
"""A row's number, text and stored ids. The text may also be a value of another type, or `MALFORMED`."""

_MAX_LISTED_NAMES = 20
_TEXT_NAME = re.compile(
    r"(.*_)?(text|content|body|sentence|document|review|comment|message|prompt|question|title|tweet)\d?"
)
_METADATA_NAME = re.compile(
    r"(.*_)?(id|ids|idx|uid|uuid|guid|hash|md5|sha\d*|url|uri|timestamp|date|label|lang|language)"
    r"|index|key|split|path|file_?name|meta|metadata|(doc|row|user)id|index_level_\d"
)
_NUMBER = re.compile(r"[\d\s.,:/%$€£+-]*(e[+-]?\d+)?|true|false|nan?|n/a|null", re.IGNORECASE)
_PROSE = re.compile(r"[A-Za-z][,.!?]?\s+[A-Za-z]|[^\x00-\x7f]")
_IDENTIFIER = re.compile(r"(?=\D*\d)[\w.:/<>+-]+", re.ASCII)


@dataclass
class Layout:
    """The detected format of one file."""

    format: str = ""
    details: list[str] = field(default_factory=list)
    has_columns: bool = False
    uses_encoding: bool = False

    def __str__(self) -> str:
        return ", ".join([self.format, *self.details])


def is_text_name(name: str) -> bool:
    return bool(_TEXT_NAME.fullmatch(_convert_to_snake_case(name)))


def is_metadata_name(name: str) -> bool:
    return bool(_METADATA_NAME.fullmatch(_convert_to_snake_case(name)))


def is_conventional_name(name: str) -> bool:
    """Return whether `name` consists of common column words: true for `review_text`, false for `café review`."""
    return all(is_text_name(word) or is_metadata_name(word) for word in _convert_to_snake_case(name).split("_"))


def is_number(cell: str) -> bool:
    """Return whether `cell` is blank, or a number, date, boolean or missing value in CSV notation."""
    return bool(_NUMBER.fullmatch(cell))


def _convert_to_snake_case(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).lower().strip("_")


def contains_text(value: Any) -> bool:
    """Return whether `value` is a string or has one at any depth."""
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str | bytes):
            return True
        pending += _get_children(value)
    return False


def _get_children(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()


def select_columns(
    file: str,
    names: Sequence[str],
    text_samples: Mapping[str, Sequence[Any]],
    corpus: Corpus,
    layout: Layout,
    private_names: Container[str] = (),
) -> tuple[str, str]:
    """Return the names of the text column and of the stored ids column, which is empty if `corpus` has none.

    `text_samples` maps the columns that contain text, nested or not, to sample values if any are available.
    `private_names` are the names that may be row data, and are therefore not printed by default.
    """

    def format_names(column_names: Sequence[str]) -> str:
        if corpus.show_text:
            return ", ".join(column_names[:_MAX_LISTED_NAMES])
        public_names = [name for name in column_names if name not in private_names]
        are_plain = all(re.fullmatch(r"[^\W\d][\w. -]{0,30}", name) for name in public_names)
        if corpus.no_text or not (public_names and are_plain):
            return ""
        suffix = ", and others" if len(public_names) < len(column_names) else ""
        return ", ".join(public_names[:_MAX_LISTED_NAMES]) + suffix

    def create_error(message: str, column_names: Sequence[str]) -> TokconformError:
        listed_names = format_names(column_names)
        return TokconformError(f"{message} It has {listed_names}." if listed_names else message)

    def find_column(requested_name: str) -> str:
        matches = [name for name in names if name == requested_name]
        if not matches:
            matches = [name for name in names if name.lower() == requested_name.strip().lower()]
        if not matches:
            raise create_error(f"{file} has no column {requested_name!r}.", names)
        if len(matches) > 1:
            positions = " and ".join(str(index) for index, name in enumerate(names, 1) if name in matches)
            raise TokconformError(f"{file}: columns {positions} have the same name. Rename all but one.")
        return matches[0]

    layout.has_columns = True
    stored_column = find_column(corpus.stored_column) if corpus.stored_column else ""
    if corpus.column:
        return find_column(corpus.column), stored_column
    # A column such as `text` is a candidate even if its first rows are null.
    candidates = [
        name
        for name in dict.fromkeys(names)
        if name != stored_column
        and not is_metadata_name(name)
        and (is_text_name(name) or (name in text_samples and not _are_identifiers(text_samples[name])))
    ]
    if len(candidates) == 1 and not is_text_name(candidates[0]):  # a metadata name may still contain the text
        candidates += (
            name
            for name, values in text_samples.items()
            if name != stored_column and is_metadata_name(name) and _contains_prose(values)
        )
    if len(candidates) != 1:
        error = create_error(f"{file}: pass --column to select the text column.", candidates or names)
        raise TokconformError(f"{error} A training set needs messages, prompt and completion, or chosen and rejected.")
    layout.details.append(f"column {format_names(candidates) or names.index(candidates[0]) + 1}")
    return find_column(candidates[0]), stored_column


def _contains_prose(values: Sequence[Any]) -> bool:
    """Return whether `values` have, at any depth, a key such as `text` or a string that is not a single ASCII word."""
    pending = list(values)
    while pending:
        value = pending.pop()
        if isinstance(value, str) and _PROSE.search(value):
            return True
        if isinstance(value, dict) and any(map(is_text_name, value)):
            return True
        pending += _get_children(value)
    return False


def _are_identifiers(values: Sequence[Any]) -> bool:
    return any(values) and all(isinstance(value, str) and _IDENTIFIER.fullmatch(value) for value in values if value)
