"""Split a long text, since an encoding takes a hundred times the memory of its text."""

from itertools import pairwise

PART_LENGTH = 100_000
MAX_WHOLE_LENGTH = 2_000_000
"""The longest text that is encoded in one call."""
_MARGIN_CHARACTERS = 1000


def split_text(text: str) -> list[str]:
    """Split before a space where there is one, since that is where most tokenizers split too."""
    if len(text) <= PART_LENGTH:
        return [text]
    parts, start = [], 0
    while start < len(text):
        end = start + PART_LENGTH
        if end < len(text) and (space := text.rfind(" ", end - _MARGIN_CHARACTERS, end)) > 0:
            end = space
        parts.append(text[start:end])
        start = end
    return parts


def get_spanning_texts(text: str) -> list[str]:
    """Return texts that span the boundaries of `split_text`: `text` itself, or windows if it is too long."""
    if len(text) <= PART_LENGTH:
        return []
    if len(text) <= MAX_WHOLE_LENGTH:
        return [text]
    return [before[-_MARGIN_CHARACTERS:] + after[:_MARGIN_CHARACTERS] for before, after in pairwise(split_text(text))]
