"""Parse the arguments of a tool call back from a rendered chat, in whatever syntax the template writes them."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

PROBE_KEY = "qzkeyzq"
"""The name of the only argument of the call from which the syntax is inferred."""
_SEPARATOR_PATTERN = re.compile(r'<!\[CDATA\[|\w+="\w+"|</?[A-Za-z_]+>|\W')
"""One element of the markup between a key and its value."""
_MAX_SEPARATORS = 32
_STRING_LITERAL_PATTERN = re.compile(r""""(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'""", re.DOTALL)
_DECODER = json.JSONDecoder()


def find_argument_defect(arguments: Mapping[str, Any], text: str, probe_text: str, probe_value: str) -> str:
    """Return the kind of defect if `text` does not contain `arguments`, and otherwise an empty string.

    `probe_text` is a rendering of a call with the arguments `{PROBE_KEY: probe_value}`.
    """
    if re.search(rf'{PROBE_KEY}\\+":\s*\\+"{probe_value}', probe_text):
        return "encoded-twice"
    if re.search(rf"'{PROBE_KEY}': '{probe_value}'", probe_text):
        return "python-repr"
    if re.search(rf'\{{\s*"{PROBE_KEY}"\s*:\s*"{probe_value}"\s*\}}', probe_text):
        starts = (match.start() for match in re.finditer(r"\{", text))
        return "" if any(_match_json(arguments, text, start) for start in starts) else "changed"
    is_quoted = bool(re.search(rf"""(["']){probe_value}\1""", probe_text))
    is_python = is_quoted and bool(re.search(rf"\({PROBE_KEY}\s*=", probe_text))
    if _Parser(text, is_quoted, is_python).match_value(arguments, 0) is not None:
        return ""
    return "changed" if _Parser(text, is_quoted, True).match_value(arguments, 0) is None else "python-repr"


def has_malformed_json(probe_text: str, probe_value: str) -> bool:
    """Return whether the call with `probe_value` begins as a JSON object or list, and does not parse."""
    opening = r"""(\[\s*)?\{\s*["']name["']\s*:[^{}]*"""
    match = re.search(rf'''{opening}\{{\s*"{PROBE_KEY}"\s*:\s*"{probe_value}"''', probe_text)
    return bool(match and not _find_json_end(probe_text, match.start()))


def has_malformed_json_list(text: str, marker_pattern: re.Pattern[str]) -> bool:
    """Return whether `text` has a JSON list that does not parse, although its first object does and has a marker."""
    matches = re.finditer(r'\[\s*(?=\{\s*")', text)
    object_starts = (match.end() for match in matches if not _find_json_end(text, match.start()))
    return any(marker_pattern.search(text, start, _find_json_end(text, start)) for start in object_starts)


def _find_json_end(text: str, start: int) -> int:
    """Return the end of the JSON value at `start`, or 0 if it does not parse."""
    with suppress(ValueError, RecursionError):
        return _DECODER.raw_decode(text, start)[1]
    return 0


def _match_json(value: Any, text: str, start: int) -> int | None:
    """Return the end of the JSON at `start` if it is `value`. `1`, `1.0` and `true` differ, and key order is free."""
    with suppress(ValueError, RecursionError):
        parsed, end = _DECODER.raw_decode(text, start)
        if parsed == value and json.dumps(parsed, sort_keys=True) == json.dumps(value, sort_keys=True):
            return end
    return None


@dataclass(frozen=True)
class _Parser:
    """Matches values in a syntax that writes each key before its value, such as XML or a Python call."""

    text: str
    is_quoted: bool
    """Whether a string is a literal with escapes, instead of raw text between delimiters."""
    allows_python: bool

    def match_value(self, value: Any, start: int) -> int | None:
        """Return the end of `value`, which follows `start`, or None. A mapping's keys may be anywhere after it."""
        for index in self._skip_separators(start):
            if (end := self._match_literal(value, index)) is not None:
                return end
            is_repr = isinstance(value, dict | list) and self.text.startswith(repr(value), index)
            if is_repr and value:
                return index + len(repr(value)) if self.allows_python else None
        if isinstance(value, Mapping):
            ends = [self._match_entry(str(key), item, start) for key, item in value.items()]
            return None if None in ends else max(filter(None, ends), default=start)
        if not isinstance(value, list | tuple):
            return None
        end = start
        for item in value:
            if (end := self.match_value(item, end)) is None:
                break
        return end

    def _match_entry(self, key: str, value: Any, start: int) -> int | None:
        keys = re.compile(rf"(?<!\w){re.escape(key)}(?!\w)").finditer(self.text, start)
        return next(filter(None, (self.match_value(value, match.end()) for match in keys)), None)

    def _skip_separators(self, index: int) -> Iterator[int]:
        for _ in range(_MAX_SEPARATORS):
            yield index
            if not (separator := _SEPARATOR_PATTERN.match(self.text, index)):
                return
            index = separator.end()

    def _match_literal(self, value: Any, index: int) -> int | None:
        if (end := _match_json(value, self.text, index)) is not None:
            return end
        if isinstance(value, str) and self.is_quoted:
            literal = _STRING_LITERAL_PATTERN.match(self.text, index)
            return literal.end() if literal and _parse_python_string(literal[0]) == value else None
        if isinstance(value, str) or (self.allows_python and isinstance(value, bool | None)):
            return index + len(str(value)) if self.text.startswith(str(value), index) else None
        return None


def _parse_python_string(literal: str) -> Any:
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError, ValueError):  # an unknown escape warns
        return ast.literal_eval(literal.replace("\n", r"\n"))
    return None
