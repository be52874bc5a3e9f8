"""Serialization of values as YAML that all parsers interpret identically, with invisible characters escaped."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from tokconform.adapter_runtime.inputs import Input

_PLAIN_SCALAR = re.compile(
    r"(?!(?:(?i:y|n|yes|no|on|off|true|false|null)|None)\Z)[A-Za-zĠ▁](?:[A-Za-z0-9_ĠĊ▁-]| (?=[A-Za-z0-9]))*"
)
_NAMED_ESCAPES = {"\n": "\\n", "\t": "\\t", "\r": "\\r"}
_NOT_PRINTABLE_ASCII = re.compile(r"[^ -~]")
_INVISIBLE_CHARACTER = re.compile("[\u0300-\u036f\u1100-\u11ff\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
_MAX_LINE_LENGTH = 100
_ROW_KEYS = ("messages", "tools", "trained")
"""The lists that have one item on each line."""
_BLOCK_STYLE_KEYS = (
    *_ROW_KEYS,
    *("tokenizer", "fingerprint", "parts", "files", "evaluated", "known_failures", "cases", "expect"),
)
_UNQUOTED_VALUE_KEYS = ("name", "check", "library", "class", "options", "decode_options", "messages", "tools", "raises")


def escape_invisible_characters(text: str) -> str:
    """Escape the invisible characters and the terminal control characters in `text`."""
    return _NOT_PRINTABLE_ASCII.sub(_escape_character, text)


def _escape_character(match: re.Match[str]) -> str:
    character = match[0]
    previous_character = match.string[match.start() - 1 : match.start()]
    is_mark_after_ascii = unicodedata.category(character)[0] == "M" and previous_character.isascii()
    if character.isprintable() and not is_mark_after_ascii and not _INVISIBLE_CHARACTER.match(character):
        return character
    if character in _NAMED_ESCAPES:
        return _NAMED_ESCAPES[character]
    code_point = ord(character)
    if code_point < 0x100:
        return f"\\x{code_point:02x}"
    if code_point < 0x10000:
        return f"\\u{code_point:04x}"
    return f"\\U{code_point:08x}"


def quote_string(text: str) -> str:
    return '"' + escape_invisible_characters(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def format_flow(value: Any, bare: bool = True) -> str:
    """Format `value` in YAML flow style. If `bare` is true, a string that is a safe plain scalar is not quoted."""
    if isinstance(value, str):
        return value if bare and _PLAIN_SCALAR.fullmatch(value) else quote_string(value)
    if isinstance(value, Mapping):
        entries = (f"{format_flow(str(key))}: {format_flow(item, bare)}" for key, item in value.items())
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(format_flow(item, bare) for item in value) + "]"
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "null"}[value]
    return escape_invisible_characters(repr(value))


def get_input_keys(input: Input, suite_format: int | None = None) -> dict[str, Any]:
    """Return the keys of a case for `input`. If they need format 2 and `suite_format` is another, they include it."""
    keys = input.as_data()
    options, tools = dict(input.options), input.options.get("tools")
    if input.is_chat and isinstance(tools, list) and all(isinstance(tool, Mapping) for tool in tools):
        keys = {"tools": options.pop("tools"), **keys, "options": options}
        if not options:
            del keys["options"]
    contents = [message.get("content", "") for row in input.split_rows() for message in row.messages or ()]
    needs_format_2 = "tools" in keys or not all(isinstance(content, str) for content in contents)
    return {"format": 2, **keys} if needs_format_2 and suite_format != 2 else keys


def format_case(case: Mapping[str, Any]) -> str:
    """Format `case` as an item of a suite's `cases`."""
    lines = []
    for key, value in case.items():
        line = f"{key}: {format_flow(value)}"
        lines += _format_entry(key, value) if key in _ROW_KEYS and len(line) > _MAX_LINE_LENGTH else [line]
    return "- " + "\n  ".join(lines)


def format_inline_value(key: str, value: Any) -> str:
    """Format `value`, the value of the suite key `key`, on one line. Texts and tokens are always quoted."""
    return format_flow(value, bare=key in _UNQUOTED_VALUE_KEYS)


def should_use_block_style(key: str, value: Any) -> bool:
    return key in _BLOCK_STYLE_KEYS and isinstance(value, Mapping | list) and bool(value)


def format_block(key: str, value: Any) -> list[str]:
    """Return the unindented block-style lines of `value`, the mapping or list under `key`."""
    if isinstance(value, Mapping):
        if key in ("files", "evaluated"):  # their keys are user data, and must not be formatted as suite keys
            return [
                f"{format_flow(name)}: {format_flow(text, bare=key == 'evaluated')}" for name, text in value.items()
            ]
        return [line for name, item in value.items() for line in _format_entry(name, item)]
    lines = []
    for item in value:
        item_lines = [format_inline_value(key, item)] if key in _ROW_KEYS else format_block(key, item)
        for index, line in enumerate(item_lines):
            lines.append(f"  {line}" if index else f"- {line}")
    return lines


def _format_entry(key: str, value: Any) -> list[str]:
    if should_use_block_style(key, value):
        return [f"{format_flow(key)}:", *(f"  {line}" for line in format_block(key, value))]
    return [f"{format_flow(key)}: {format_inline_value(key, value)}"]
