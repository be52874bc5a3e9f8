"""Schema types. Each parses a YAML node into a value, and converts itself to JSON Schema."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, Protocol

from tokconform.adapter_runtime.errors import SuiteError, format_suggestion
from tokconform.suite.nodes import Document, IntegerList, Node, Scalar, is_blank, is_list, is_mapping, is_null, is_plain

_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,39})")
_FLOAT = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_AMBIGUOUS_SCALAR = re.compile(r"[-+]?0[0-9]+|yes|no|on|off", re.IGNORECASE)
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_STRING_TAG = "tag:yaml.org,2002:str"


class Type(Protocol):
    def parse_node(self, node: Node, document: Document, name: str) -> Any:
        """Return the value of `node`. `name` is its key, for error messages."""

    def to_json_schema(self) -> dict[str, Any]: ...


def _create_type_error(node: Node, document: Document, name: str, expected: str) -> SuiteError:
    if node.tag:
        actual = f"the tag {node.tag!r}"
    elif is_blank(node):
        document.reject_hash_token(node.end_mark.line, node.end_mark.column)
        actual = "no value"
    elif type(node) is Scalar:
        actual = repr(node.value[:40])
    else:
        actual = "a mapping" if node.is_mapping else "a list"
    return document.create_error(node, f"{name!r} needs {expected} here, but has {actual}.")


class Text:
    """Any scalar, without implicit typing: `no`, `null` and `010` are strings."""

    def parse_node(self, node: Node, document: Document, name: str) -> str:
        if type(node) is not Scalar or node.tag not in (None, _STRING_TAG) or not (node.value or node.style):
            hint = "A bare [CLS] is a list, so put text" if is_list(node) else "Put text"
            raise SuiteError(f"{_create_type_error(node, document, name, 'text')} {hint} in double quotes.")
        if not node.style and "#" in (line := document.lines[node.end_line]):
            is_followed_by_comment = line[node.end_column :].lstrip().startswith("#")
            if is_followed_by_comment:
                document.reject_hash_token(node.end_line, node.end_column)
        return str(node.value)

    def to_json_schema(self) -> dict[str, Any]:
        return {"type": ["string", "number", "boolean", "null"]}  # an editor's YAML loader applies implicit typing


@dataclass
class Integer:
    nullable: bool = False

    def parse_node(self, node: Node, document: Document, name: str) -> int | None:
        if type(node) is Scalar and not (node.style or node.tag) and _INTEGER.fullmatch(node.value):
            return int(node.value)
        if self.nullable and is_null(node):
            return None
        raise _create_type_error(node, document, name, "an integer with no leading zero")

    def to_json_schema(self) -> dict[str, Any]:
        return {"type": ["integer", "null"] if self.nullable else "integer"}


class Choice:
    """One of `choices`, matched case-insensitively, or a boolean if `allows_boolean` is true."""

    def __init__(self, *choices: str, allows_boolean: bool = False) -> None:
        self._choices: list[str | bool] = [True, False, *choices] if allows_boolean else [*choices]
        self._values_by_text: dict[str, str | bool] = {choice: choice for choice in choices}
        if allows_boolean:
            self._values_by_text |= _BOOLEANS

    def parse_node(self, node: Node, document: Document, name: str) -> Any:
        if type(node) is Scalar and node.value.lower() in self._values_by_text:
            return self._values_by_text[node.value.lower()]
        raise _create_type_error(node, document, name, " or ".join(str(choice).lower() for choice in self._choices))

    def to_json_schema(self) -> dict[str, Any]:
        return {"enum": list(self._choices)}


@dataclass
class ListOf:
    item_type: Type
    length: int | None = None

    def parse_node(self, node: Node, document: Document, name: str) -> Any:
        if type(node) is IntegerList and type(self.item_type) is Integer and self.length in (None, len(node.values)):
            return list(node.values)
        if not is_list(node) or node.tag not in (None, "!tuple"):
            raise _create_type_error(node, document, name, "a list")
        if self.length not in (None, len(node.items)):
            raise document.create_error(node, f"{name!r} needs {self.length} values here, but has {len(node.items)}.")
        is_multiline_flow = node.flow_style and node.start_mark.line != node.end_mark.line
        if is_multiline_flow and isinstance(self.item_type, Text | AnyValue):
            _reject_comments_between_items(node, document)
        parse_item = self.item_type.parse_node
        values = [parse_item(item, document, name) for item in node.items]
        return tuple(values) if node.tag else values

    def to_json_schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": "array", "items": self.item_type.to_json_schema()}
        if self.length:
            schema |= {"minItems": self.length, "maxItems": self.length}
        return schema


def _reject_comments_between_items(node: Node, document: Document) -> None:
    """Reject an unquoted token such as `##ing` in a multiline flow sequence, which YAML would silently drop."""
    ends = [node.start_mark, *(item.end_mark for item in node.items)]
    starts = [*(item.start_mark for item in node.items), node.end_mark]
    for end, start in zip(ends, starts, strict=True):
        if end.line < node.start_mark.line:  # an alias has the marks of its anchor
            continue
        for line in range(end.line, start.line):
            document.reject_hash_token(line, end.column if line == end.line else 0)


def _create_duplicate_key_error(key_node: Node, first_key_node: Node, document: Document) -> SuiteError:
    first_line = first_key_node.start_mark.line + 1
    return document.create_error(key_node, f"the key {key_node.value!r} is repeated: it is also on line {first_line}.")


@dataclass
class Record:
    """A mapping. Its declared `keys` match case-insensitively; `get_additional_type` returns the type of other keys."""

    keys: Mapping[str, tuple[Type, str]] = field(default_factory=dict)
    """The type and the description of each declared key."""
    required: tuple[str, ...] = ()
    get_additional_type: Callable[[str], Type] | None = None
    allows_any_key: bool = False
    """Whether the keys are user data, in which case `<<` is an ordinary key."""

    def parse_node(self, node: Node, document: Document, name: str) -> dict[str, Any]:
        if not is_mapping(node) or node.tag:
            raise _create_type_error(node, document, name, "a mapping")
        values: dict[str, Any] = {}
        key_nodes: dict[str, Node] = {}
        for key_node, value_node in node.iterate_pairs():
            key = TEXT.parse_node(key_node, document, name)
            if key not in self.keys and key.lower() in self.keys:
                key = key.lower()
            if key in key_nodes:
                raise _create_duplicate_key_error(key_node, key_nodes[key], document)
            key_nodes[key] = key_node
            value_type = self.keys[key][0] if key in self.keys else self._resolve_key_type(key_node, document, name)
            values[key] = value_type.parse_node(value_node, document, key)
        for key in self.required:
            if key not in values:
                raise document.create_error(node, f"{key!r} is missing under {name!r}.")
        return values

    def _resolve_key_type(self, key_node: Node, document: Document, name: str) -> Type:
        """Return the type of an undeclared key, or raise SuiteError if the key is not allowed."""
        key = key_node.value
        if key == "<<" and not self.allows_any_key:
            raise document.create_error(key_node, "suites have no merge key '<<'. Use an alias for the whole value.")
        is_misspelled = bool(self.keys and get_close_matches(key, self.keys, n=1, cutoff=0.92))
        if self.get_additional_type is None or is_misspelled:
            hint = format_suggestion(key, self.keys) or f" The keys are {', '.join(self.keys)}."
            raise document.create_error(key_node, f"unknown key {key!r} under {name!r}.{hint}")
        return self.get_additional_type(key)

    def to_json_schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": "object"}
        if self.keys:
            schema["properties"] = {
                key: {**value_type.to_json_schema(), "description": description}
                for key, (value_type, description) in self.keys.items()
            }
        if self.required:
            schema["required"] = list(self.required)
        if self.get_additional_type:
            schema["additionalProperties"] = self.get_additional_type("").to_json_schema()
        else:
            schema["additionalProperties"] = False
        return schema


@dataclass
class Either:
    """A union of two types: `if_true` for a node that satisfies `predicate`, and `if_false` for any other."""

    predicate: Callable[[Node], bool]
    if_true: Type
    if_false: Type

    def parse_node(self, node: Node, document: Document, name: str) -> Any:
        return (self.if_true if self.predicate(node) else self.if_false).parse_node(node, document, name)

    def to_json_schema(self) -> dict[str, Any]:
        return {"anyOf": [self.if_true.to_json_schema(), self.if_false.to_json_schema()]}


@dataclass
class Converted:
    """A `base_type` value passed through `convert`. A ValueError from `convert` is reported at the node's location."""

    base_type: Type
    convert: Callable[[Any, Node, Document], Any]

    def parse_node(self, node: Node, document: Document, name: str) -> Any:
        value = self.base_type.parse_node(node, document, name)
        try:
            return self.convert(value, node, document)
        except ValueError as error:
            raise document.create_error(node, str(error)) from None

    def to_json_schema(self) -> dict[str, Any]:
        return self.base_type.to_json_schema()


class Null:
    def parse_node(self, node: Node, document: Document, name: str) -> None:
        document.reject_hash_token(node.end_mark.line, node.end_mark.column)

    def to_json_schema(self) -> dict[str, Any]:
        return {"type": "null"}


class AnyValue:
    """A value whose type is inferred. A scalar that YAML 1.1 and YAML 1.2 type differently must be quoted."""

    def parse_node(self, node: Node, document: Document, name: str) -> Any:
        if is_mapping(node):
            return Record(get_additional_type=lambda _: self, allows_any_key=True).parse_node(node, document, name)
        if is_list(node):
            return ListOf(self).parse_node(node, document, name)
        text = TEXT.parse_node(node, document, name)
        return self._parse_plain_scalar(text, node, document) if is_plain(node) else text

    def _parse_plain_scalar(self, text: str, node: Node, document: Document) -> Any:
        if _AMBIGUOUS_SCALAR.fullmatch(text):
            raise document.create_error(
                node, f"{text!r} is ambiguous here. Write true, false or a plain number, or put text in double quotes."
            )
        if is_null(node) or text.lower() in _BOOLEANS:
            return _BOOLEANS.get(text.lower())
        if _INTEGER.fullmatch(text):
            return int(text)
        return float(text) if _FLOAT.fullmatch(text) else text

    def to_json_schema(self) -> dict[str, Any]:
        return {}


class JsonValue(AnyValue):
    """A value with the types of JSON. `no`, `on` and `010` are strings, since they are not JSON literals."""

    def _parse_plain_scalar(self, text: str, node: Node, document: Document) -> Any:
        if text == "None" or (_FLOAT.fullmatch(text) and not _JSON_NUMBER.fullmatch(text)):
            example = "null" if text == "None" else float(text)
            raise document.create_error(node, f"{text!r} is not JSON. Write {example}, or put text in double quotes.")
        return text if _AMBIGUOUS_SCALAR.fullmatch(text) else super()._parse_plain_scalar(text, node, document)


@dataclass
class Unparsed:
    """A node that the enclosing type parses, since its type depends on other keys. It is published as `base_type`."""

    base_type: Type

    def parse_node(self, node: Node, document: Document, name: str) -> Node:
        return node

    def to_json_schema(self) -> dict[str, Any]:
        return self.base_type.to_json_schema()


def allow_null(value_type: Type) -> Type:
    return Either(is_null, NULL, value_type)


def allow_one_or_more(item_type: Type) -> Type:
    """Return a list type that also accepts a single item."""
    return Either(is_list, ListOf(item_type), Converted(item_type, lambda value, *_: [value]))


def attach_location(value_type: Type) -> Type:
    """Return a type that parses a node into a (value, location) pair."""
    return Converted(value_type, lambda value, node, document: (value, document.locate_node(node)))


def build_version_type(label: str, latest_version: int) -> Type:
    """Return the type of an integer from 1 to `latest_version`. `label` names it in the error message."""

    def validate_version(version: int, *_: Any) -> int:
        if not 1 <= version <= latest_version:
            raise ValueError(
                f"this tokconform reads {label} 1 to {latest_version}, and the suite is in {label} {version}."
            )
        return version

    return Converted(INTEGER, validate_version)


def _reject_blank_text(text: str, *_: Any) -> str:
    if not text.strip():
        raise ValueError("this value is blank. Fill it in, or remove its key.")
    return text


TEXT = Text()
INTEGER = Integer()
BOOLEAN = Choice(allows_boolean=True)
NULL = Null()
ANY_VALUE = AnyValue()
JSON_VALUE = JsonValue()
NONBLANK_TEXT = Converted(TEXT, _reject_blank_text)
TEXT_LIST = ListOf(TEXT)
INTEGER_LIST = ListOf(INTEGER)
