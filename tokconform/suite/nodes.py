"""A YAML node tree with source locations. Scalars remain strings until the schema types them."""

import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import yaml

from tokconform.adapter_runtime.errors import SuiteError
from tokconform.adapter_runtime.findings import Location

MAX_BYTES = 50_000_000
MAX_DEPTH = 40
MAX_ALIASED_VALUES = 2_000_000
"""The maximum number of values that aliases expand to. Every 100 characters of a scalar count as one value."""

_MAX_DEPTH_MESSAGE = f"values may be nested {MAX_DEPTH} deep at most"
_MUST_BE_ESCAPED = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_HASH_TOKEN = re.compile(r"""^[^#"']*?(#+[^\s#][^\s,\]]*)""")
_INTEGER_LIST = re.compile(r"\[[0-9][0-9, ]*]")
_LIST_ITEMS = re.compile(r"(ids: \[|mask: \[)([0-9][0-9, ]*+)(?=])")
_SURROGATES = re.compile(r"\\u(d[89a-f][0-9a-f]{2})(?:\\u(d[c-f][0-9a-f]{2}))?", re.IGNORECASE)


class Mark(NamedTuple):
    """A position in the source text. `line` and `column` are 0-based."""

    line: int
    column: int


class Scalar:
    """A scalar node. It copies the fields that it needs from the parser's event, which uses four times the memory."""

    __slots__ = ("column", "end_column", "end_line", "line", "style", "tag", "value")

    def __init__(self, event: Any) -> None:
        self.value: str = event.value
        self.style: str | None = event.style
        self.tag: str | None = event.tag
        start, end = event.start_mark, event.end_mark
        self.line, self.column = start.line, start.column
        self.end_line, self.end_column = end.line, end.column

    @property
    def start_mark(self) -> Mark:
        return Mark(self.line, self.column)

    @property
    def end_mark(self) -> Mark:
        return Mark(self.end_line, self.end_column)


@dataclass(slots=True)
class Collection:
    """A sequence or mapping node. The `items` of a mapping alternate between keys and values."""

    is_mapping: bool
    tag: str | None
    flow_style: bool
    start_mark: Any
    end_mark: Any
    items: list[Any]

    def iterate_pairs(self) -> zip[tuple[Any, Any]]:
        items = iter(self.items)
        return zip(items, items, strict=True)


class IntegerList(Collection):
    """A list such as `[1, 2]`. These dominate a suite, so they are parsed as JSON and get item nodes lazily."""

    __slots__ = ("source_text", "values", "was_blanked")

    def __init__(self, source_text: str, start_mark: Any, events: Iterator[Any]) -> None:
        self.source_text, self.values = source_text, json.loads(source_text)
        self.is_mapping, self.tag, self.flow_style, self.start_mark = False, None, True, start_mark
        event = next(events)
        self.was_blanked = type(event) is yaml.SequenceEndEvent
        self.end_mark = (event if self.was_blanked else next(islice(events, len(self.values) - 1, None))).end_mark

    @property
    def items(self) -> list[Any]:  # type: ignore[override]
        def create_scalar(match: re.Match[str]) -> Scalar:
            start, end = (Mark(self.start_mark.line, self.start_mark.column + offset) for offset in match.span())
            return Scalar(SimpleNamespace(value=match[0], style=None, tag=None, start_mark=start, end_mark=end))

        return list(map(create_scalar, re.finditer(r"\d+", self.source_text)))


type Node = Any
"""A `Scalar` or a `Collection`."""


def is_plain(node: Node) -> bool:
    return type(node) is Scalar and not node.style and not node.tag


def is_blank(node: Node) -> bool:
    return is_plain(node) and not node.value


def is_null(node: Node) -> bool:
    return is_plain(node) and node.value in ("", "~", "null", "Null", "NULL")


def is_list(node: Node) -> bool:
    return isinstance(node, Collection) and not node.is_mapping


def is_mapping(node: Node) -> bool:
    return isinstance(node, Collection) and node.is_mapping


def get_child(node: Node, key: str) -> Node:
    """Return the value node of the lowercase `key`, matched case-insensitively, or None if `node` has no such key."""
    if is_mapping(node):
        for key_node, value_node in node.iterate_pairs():
            if type(key_node) is Scalar and key_node.value.lower() == key:
                return value_node
    return None


class Document:
    """The source lines and the node tree of one suite. Every error that it raises includes a location."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.lines = re.split(r"\r\n?|\n", text)
        if _MUST_BE_ESCAPED.search(text):
            self._reject_raw_character()
        try:
            self.root = self._compose_blanked_text(text) or self._compose_nodes(yaml.CBaseLoader(text))
        except yaml.MarkedYAMLError as error:
            raise self._convert_yaml_error(error) from None

    @classmethod
    def read(cls, path: Path) -> Document:
        try:
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
            if len(data) > MAX_BYTES:
                raise SuiteError(f"{Location(str(path))}: a suite may be {MAX_BYTES // 10**6} MB at most. Split it.")
            return cls(str(path), data.decode("utf-8-sig"))
        except OSError as error:
            raise SuiteError(f"{path}: cannot be read: {error.strerror}") from None
        except UnicodeDecodeError as error:
            lines = error.object[: error.start].split(b"\n")
            location = Location(str(path), len(lines), len(lines[-1].decode()) + 1)
            raise SuiteError(f"{location}: the file is not UTF-8. Save it as UTF-8.") from None

    def locate_node(self, node: Node) -> Location:
        mark = node if type(node) is Scalar else node.start_mark
        return Location(self.path, mark.line + 1, mark.column + 1)

    def create_error(self, node: Node, message: str) -> SuiteError:
        return SuiteError(f"{self.locate_node(node)}: {message}")

    def reject_hash_token(self, line: int, start: int) -> None:
        """Raise SuiteError if `line` has, from column `start`, a token such as `##ing`, a comment to YAML."""
        if line < len(self.lines) and (match := _HASH_TOKEN.match(self.lines[line][start:])):
            location = Location(self.path, line + 1, start + match.start(1) + 1)
            raise SuiteError(
                f"{location}: YAML reads {match[1]!r} as a comment. If it is text, put it in double quotes; "
                "if it is a comment, put a space after the #."
            )

    def _compose_blanked_text(self, text: str) -> Node:
        """Parse `text` with spaces for the items of its id lists, since the parser creates an event for each item.

        `IntegerList` reads them from `lines`. Return None after an error, or if a match was not a list, as in a string.
        """
        blanked_text, self._blanked_count = _LIST_ITEMS.subn(lambda match: match[1] + " " * len(match[2]), text)
        with suppress(yaml.YAMLError, SuiteError):
            root = self._compose_nodes(yaml.CBaseLoader(blanked_text))
            return None if self._blanked_count else root
        return None

    def _compose_nodes(self, parser: Any) -> Node:
        """Build the node tree from the events of `parser`, enforcing `MAX_DEPTH` and `MAX_ALIASED_VALUES`.

        Sizes are in the unit of `MAX_ALIASED_VALUES`. The loop runs once per event, so its branches are inlined.
        """
        root_items: list[Node] = []
        items = root_items
        total_size = aliased_size = 0
        stack: list[tuple[Collection, str | None, int]] = []  # each open collection, its anchor, and the prior size
        anchors: dict[str, tuple[Node, int, int]] = {}  # each anchored node, its size, and its depth
        events = iter(parser.get_event, None)
        for event in events:
            event_type = type(event)
            if event_type is yaml.ScalarEvent:
                items.append(Scalar(event))
                node_size = 1 + len(event.value) // 100
                total_size += node_size
                if event.anchor:
                    anchors[event.anchor] = items[-1], node_size, 0
            elif event_type is yaml.SequenceStartEvent or event_type is yaml.MappingStartEvent:
                if len(stack) == MAX_DEPTH:
                    raise self.create_error(event, _MAX_DEPTH_MESSAGE)
                start = event.start_mark
                is_sequence = event_type is yaml.SequenceStartEvent
                if is_sequence and (match := _INTEGER_LIST.match(self.lines[start.line], start.column)):
                    try:
                        items.append(IntegerList(match[0], start, events))
                    except ValueError:  # invalid JSON, such as [01] or [1 2]
                        pass
                    else:
                        total_size += 1 + len(items[-1].values)
                        self._blanked_count -= items[-1].was_blanked
                        continue
                node = Collection(not is_sequence, event.tag, event.flow_style, start, None, [])
                items.append(node)
                stack.append((node, event.anchor, total_size))
                items = node.items
                total_size += 1
            elif event_type is yaml.SequenceEndEvent or event_type is yaml.MappingEndEvent:
                node, anchor, prior_size = stack.pop()
                node.end_mark = event.end_mark
                items = stack[-1][0].items if stack else root_items
                if anchor:
                    anchors[anchor] = node, total_size - prior_size, _get_depth(node)
            elif event_type is yaml.AliasEvent:
                if event.anchor not in anchors:
                    message = f"the alias {event.anchor!r} is undefined or recursive. If this is text, quote it."
                    raise self.create_error(event, message)
                node, node_size, depth = anchors[event.anchor]
                items.append(node)
                total_size += node_size
                aliased_size += node_size
                if aliased_size > MAX_ALIASED_VALUES:
                    raise self.create_error(event, f"aliases may expand to {MAX_ALIASED_VALUES:,} values at most")
                if len(stack) + depth > MAX_DEPTH:
                    raise self.create_error(event, f"with this alias, values are nested more than {MAX_DEPTH} deep")
            elif event_type is yaml.DocumentStartEvent and root_items:
                raise self.create_error(event, "a suite must be one YAML document, but a second begins here")
        if not root_items:
            raise SuiteError(f"{Location(self.path)}: the suite is empty")
        return root_items[0]

    def _reject_raw_character(self) -> None:
        for line_number, line in enumerate(self.lines, 1):
            if match := _MUST_BE_ESCAPED.search(line):
                code_point = ord(match[0])
                name = unicodedata.name(match[0], "a control character").lower()
                location = Location(self.path, line_number, match.start() + 1)
                raise SuiteError(
                    f"{location}: YAML does not preserve a raw U+{code_point:04X} ({name}). "
                    f"Write it as \\u{code_point:04x}, in double quotes."
                )

    def _convert_yaml_error(self, error: Any) -> SuiteError:
        mark, context_mark = error.problem_mark, error.context_mark or error.problem_mark
        location = Location(self.path, mark.line + 1, mark.column + 1)
        line = self.lines[min(mark.line, len(self.lines) - 1)]
        if "Unicode character escape" in error.problem and (match := _SURROGATES.search(line, max(mark.column - 2, 0))):
            character = bytes.fromhex(match[1] + (match[2] or "")).decode("utf-16-be", "ignore")
            hint = f"Write it as \\U{ord(character):08X}." if character else "A lone surrogate is not valid Unicode."
            location = Location(self.path, mark.line + 1, match.start() + 1)
            return SuiteError(f"{location}: YAML has no surrogate escapes such as {match[0]}. {hint}")
        if "nesting depth" in error.problem:  # newer parsers reach their own depth limit first, during lookahead
            return SuiteError(f"{location}: {_MAX_DEPTH_MESSAGE}")
        if "flow" in (error.context or ""):
            for line_index in range(max(context_mark.line - 3, 0), min(mark.line + 1, len(self.lines))):
                for match in re.finditer(r"[\[,]\s*#", self.lines[line_index]):
                    self.reject_hash_token(line_index, match.start())
        previous_line = self.lines[max(mark.line - 1, 0)]  # a first key is reported at the second
        if ":\xa0" in previous_line + line + self.lines[min(context_mark.line, len(self.lines) - 1)]:
            hint = "A no-break space (U+00A0) follows a colon, where YAML needs a plain space."
        elif "\t" in line[: mark.column + 1]:
            hint = "YAML is indented with spaces, not tabs."
        else:
            hint = "Text that contains punctuation needs double quotes."
        context = f" ({error.context}, from line {context_mark.line + 1})" if error.context else ""
        return SuiteError(f"{location}: {error.problem}{context}. {hint}")


def _get_depth(node: Node) -> int:
    return 0 if type(node) is Scalar else 1 + max(map(_get_depth, node.items), default=0)
