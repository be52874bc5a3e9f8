"""The schema of a case's conversation, which is the only part that depends on the format version."""

import re
from collections.abc import Iterator
from typing import Any

from tokconform.suite.nodes import Document, Node, get_child, is_list, is_mapping, is_null, is_plain
from tokconform.suite.option_schema import get_keyword_type
from tokconform.suite.types import JSON_VALUE, TEXT, Either, ListOf, Record, Type, Unparsed, build_version_type

FORMAT = 2
"""The latest version of the suite format."""
FORMAT_VERSION = build_version_type("format", FORMAT)
AMBIGUOUS_NULL_MESSAGE = (
    "the suite states no format, so a message's 'content: null' is the text \"null\". "
    "For a JSON null, add the line 'format: 2' at the top of the suite. To keep the text, add 'format: 1'"
)


def _is_bracketed_token(node: Node) -> bool:
    """Return whether `node` is a token such as `[INST]` without quotes, which YAML parses as a list."""
    is_single_item = is_list(node) and node.flow_style and len(node.items) == 1
    return bool(is_single_item and is_plain(node.items[0]) and re.fullmatch("/?[A-Z_]+", node.items[0].value))


_ROLE = (TEXT, "The role, such as user, assistant or tool.")
_JSON_OBJECT = Record(get_additional_type=lambda _: JSON_VALUE, allows_any_key=True)
_CONTENT = Either(_is_bracketed_token, TEXT, JSON_VALUE)
_MESSAGE_BY_FORMAT = {
    1: Record({"role": _ROLE, "content": (TEXT, "")}, ("role",), get_keyword_type),
    2: Record(
        {
            "role": _ROLE,
            "content": (_CONTENT, "A text, a list of parts, or any other JSON value. In format 1, always a text."),
            "tool_calls": (JSON_VALUE, "The assistant's calls, each with a function's name and arguments."),
        },
        ("role",),
        lambda _: JSON_VALUE,
    ),
}


def _build_input_types(version: int) -> dict[str, Type]:
    messages = ListOf(_MESSAGE_BY_FORMAT[version])
    return {"messages": messages, "conversations": ListOf(messages)}


_INPUT_TYPES = {version: _build_input_types(version) for version in _MESSAGE_BY_FORMAT}
CHAT_KEYS: dict[str, tuple[Type, str]] = {
    "format": (FORMAT_VERSION, "The version of the format, for this case only."),
    "messages": (Unparsed(_INPUT_TYPES[FORMAT]["messages"]), "A conversation, for the chat template."),
    "conversations": (Unparsed(_INPUT_TYPES[FORMAT]["conversations"]), "A batch of conversations."),
    "tools": (ListOf(_JSON_OBJECT), "The JSON Schema of each tool that the conversation may call."),
}


def parse_conversation(values: dict[str, Any], case_node: Node, document: Document) -> bool:
    """Convert the `CHAT_KEYS` in a case's `values` to fields of `Input`. Return whether it has an ambiguous null.

    If no format is stated, a case that is valid in format 1 is in format 1, and any other is in format 2.
    """
    version = values.pop("format", None)
    key = next((key for key in _INPUT_TYPES[FORMAT] if key in values), None)
    if key is None:
        if "tools" in values:
            raise ValueError("'tools' requires 'messages' or 'conversations'.")
        return False
    if version is None and (version_node := get_child(document.root, "format")):
        version = FORMAT_VERSION.parse_node(version_node, document, "format")
    contents = list(_find_contents(values[key]))
    format_2_node = get_child(case_node, "tools") or next(filter(_is_structured_content, contents), None)
    if version == 1 and format_2_node:
        message = "format 1 has no 'tools', and its 'content' is text. Write 'format: 2' in the suite, or in this case."
        raise document.create_error(format_2_node, message)
    values[key] = _INPUT_TYPES[version or (2 if format_2_node else 1)][key].parse_node(values[key], document, key)
    if "tools" in values:
        options = values.get("options") or {}
        if "tools" in options:
            raise ValueError("'tools' is also under 'options'. Remove one of them.")
        values["options"] = {**options, "tools": values.pop("tools")}
    return not (version or format_2_node) and any(map(is_null, contents))


def _find_contents(node: Node) -> Iterator[Node]:
    """Yield the `content` of each message in `node`, a conversation or a batch of them."""
    if is_list(node):
        for item in node.items:
            yield from _find_contents(item)
    elif content := get_child(node, "content"):
        yield content


def _is_structured_content(node: Node) -> bool:
    return is_mapping(node) or (is_list(node) and all(map(is_mapping, node.items)))
