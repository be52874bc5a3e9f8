"""Escaping, truncation and formatting of untrusted text for display."""

import re
from collections.abc import Iterable

from tokconform.suite.write import escape_invisible_characters

_LOG_COMMAND = re.compile(r"(##[a-z]*)\[(?=[A-Za-z])")


def sanitize_text(text: str) -> str:
    """Escape invisible characters in `text`, and any `##[command]`, which GitHub Actions executes anywhere in a line.

    The escape sequences are valid in both YAML and Python, so a reproduction can still be pasted.
    """
    return _LOG_COMMAND.sub(r"\1\\x5b", escape_invisible_characters(text))


def truncate_text(text: str, max_length: int = 240) -> str:
    """Escape invisible characters in `text`, and shorten it to `max_length` by removing the middle.

    The end is kept because it is the most informative part of a path or an error message.
    """
    text = escape_invisible_characters(text if len(text) <= 2 * max_length else text[:max_length] + text[-max_length:])
    if len(text) <= max_length:
        return text
    tail_length = max_length // 5
    return f"{text[: max_length - tail_length - 5]} ... {text[-tail_length:]}"


def format_count(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def format_list(names: Iterable[str], width: int = 100) -> str:
    """Join the distinct `names` that fit in `width` characters, followed by the number of omitted names."""
    distinct_names = dict.fromkeys(names)
    shown_names: list[str] = []
    for name in distinct_names:
        if shown_names and len(", ".join([*shown_names, name])) > width:
            return f"{', '.join(shown_names)} and {len(distinct_names) - len(shown_names):,} more"
        shown_names.append(truncate_text(name, width))
    return ", ".join(shown_names)
