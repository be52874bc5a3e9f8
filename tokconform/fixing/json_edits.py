"""Edit the members of a JSON file in place, so that every other byte stays as it is."""

import json
import re
from collections.abc import Iterator
from difflib import unified_diff
from typing import Any

REMOVED = object()
"""As the value of an edit, deletes the member."""
_DECODER = json.JSONDecoder()
_SEPARATOR = re.compile(r"\s*[,:{]?\s*")


def _skip_separator(text: str, index: int) -> int:
    """Return the index of the token after the separator at `index`."""
    return _SEPARATOR.match(text, index).end()  # type: ignore[union-attr]


def _locate_members(text: str) -> list[tuple[str, int, int, int]]:
    """Return the key of each member of the object `text`, its start, and the start and end of its value."""
    members = []
    index = _skip_separator(text, text.index("{"))
    while text[index] != "}":
        key, key_end = _DECODER.raw_decode(text, index)
        value_start = _skip_separator(text, key_end)
        _, value_end = _DECODER.raw_decode(text, value_start)
        members.append((key, index, value_start, value_end))
        index = _skip_separator(text, value_end)
    return members


def set_member(text: str, path: str, value: Any) -> str:
    """Return the JSON object `text` with `value` at `path`, whose keys are separated by dots."""
    key, _, nested_path = path.partition(".")
    members = _locate_members(text)
    body_start = text.index("{") + 1
    padding = text[body_start : members[0][1]] if members else "\n  "
    if value is not REMOVED:
        indent = 2 if "\n" in padding else None
        value_text = json.dumps(value, ensure_ascii=False, indent=indent).replace("\n", padding)
    for index, (name, start, value_start, value_end) in reversed(list(enumerate(members))):  # the last duplicate wins
        if name != key:
            continue
        if nested_path:
            value_text = set_member(text[value_start:value_end], nested_path, value)
        elif value is REMOVED and index:
            return text[: members[index - 1][3]] + text[value_end:]
        elif value is REMOVED:
            return text[:start] + text[_skip_separator(text, value_end) :]
        return text[:value_start] + value_text + text[value_end:]
    if value is REMOVED:
        return text
    end, comma = (members[-1][3], ",") if members else (body_start, "")
    return f"{text[:end]}{comma}{padding or ' '}{json.dumps(key)}: {value_text}{text[end:]}"


def diff_documents(name: str, old_text: str, new_text: str) -> Iterator[str]:
    """Yield a unified diff of the members that differ. A diff of the text could have a vocabulary on one line."""
    old, new = json.loads(old_text), json.loads(new_text)
    keys = [key for key in old | new if old.get(key, REMOVED) != new.get(key, REMOVED)]
    sides = [
        [
            line
            for key in keys
            if key in document
            for line in f'"{key}": {json.dumps(document[key], ensure_ascii=False, indent=2)}'.split("\n")
        ]
        for document in (old, new)
    ]
    lines = unified_diff(sides[0], sides[1], f"a/{name}", f"b/{name}", lineterm="", n=1000)
    return (line for line in lines if not line.startswith("@@"))
