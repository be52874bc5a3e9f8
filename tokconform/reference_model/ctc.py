"""The expected decoding of the frames of a CTC model."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple


class Span[T](NamedTuple):
    value: T
    start: int
    end: int
    """`start` and `end` are indices of frames."""


def collapse_frames(ids: Sequence[int], blank_id: int, groups_tokens: bool = True) -> list[Span[int]]:
    """Merge each run of equal ids, and then remove the blanks, so that a blank keeps a repetition."""
    spans: list[Span[int]] = []
    for index, id in enumerate(ids):
        if groups_tokens and spans and spans[-1].value == id:
            spans[-1] = Span(id, spans[-1].start, index + 1)
        else:
            spans.append(Span(id, index, index + 1))
    return [span for span in spans if span.value != blank_id]


def join_words(characters: Iterable[Span[str]], delimiter: str) -> list[Span[str]]:
    """Return the words between the delimiters, each from its first character to its last."""
    groups = groupby(characters, key=lambda span: span.value == delimiter)
    words = [list(spans) for is_delimiter, spans in groups if not is_delimiter]
    return [Span("".join(span.value for span in spans), spans[0].start, spans[-1].end) for spans in words]
