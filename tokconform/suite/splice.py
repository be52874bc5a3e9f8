"""In-place rewriting of a suite. Only the source ranges of changed values are replaced; other bytes are preserved."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import yaml

from tokconform.adapter_runtime.errors import SuiteError
from tokconform.adapter_runtime.outputs import convert_to_plain_data
from tokconform.suite.format import parse_document
from tokconform.suite.model import Case, Expectation, KnownFailure, Observation, Suite
from tokconform.suite.nodes import Document, Node, Scalar, get_child, is_list, is_mapping
from tokconform.suite.write import (
    format_block,
    format_flow,
    format_inline_value,
    get_input_keys,
    should_use_block_style,
)

_BOM = "\ufeff"
_BLOCK_SCALAR_STYLES = ("|", ">")
_NEWLINE = re.compile(r"\r\n?|\n")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_COMMENT = re.compile(r"#[^\r\n]*")
_COLON = re.compile(r"[ \t]*:")
_BEFORE_COMMA = re.compile(r" *(?=[,}])")
_ANCHOR = re.compile(r"(?:![^\s,\[{]*\s+)?(&[\w-]+)")
_BEFORE_DASH = re.compile(r"(?:\s|[&!]\S*|#[^\r\n]*)*")


def parse_suite(path: str, text: str) -> Suite:
    return parse_document(Document(path, text.removeprefix(_BOM)))


def rewrite_suite(text: str, updated_suite: Suite) -> str:
    """Return `text` with the expected values, fingerprint, and appended cases and known failures of `updated_suite`.

    Raise SuiteError if the new text does not parse back to `updated_suite`.
    """
    path, body = str(updated_suite.path), text.removeprefix(_BOM)
    splicer = _Splicer(path, body)
    new_body = splicer.apply_changes(_get_rewritable_data(parse_suite(path, body)), _get_rewritable_data(updated_suite))
    _verify_rewrite(path, new_body, updated_suite)
    return _BOM + new_body if text.startswith(_BOM) else new_body


def _verify_rewrite(path: str, text: str, expected: Suite) -> None:
    try:
        actual = parse_suite(path, text)
    except SuiteError as error:
        raise _create_rewrite_error(path, f"would not parse ({str(error).partition(': ')[2]})") from None
    has_same_data = _get_rewritable_data(actual) == _get_rewritable_data(expected)
    if has_same_data and _remove_rewritable_fields(actual) == _remove_rewritable_fields(expected):
        return
    location = path
    for actual_case, expected_case in zip(actual.cases, expected.cases, strict=False):
        if _get_case_data(actual_case, expected) != _get_case_data(expected_case, expected):
            location = str(expected_case.location or path)
            break
    raise _create_rewrite_error(location, "would not parse to the intended values")


def _create_rewrite_error(location: str, reason: str) -> SuiteError:
    return SuiteError(
        f"{location}: the suite was not modified, because the rewritten file {reason}. "
        "If an alias refers to a value that changes, replace the alias with that value."
    )


def _remove_rewritable_fields(suite: Suite) -> Suite:
    properties = None if suite.properties is None else [(property_id, None) for property_id, _ in suite.properties]
    return replace(suite, properties=properties, cases=(), known_failures=(), fingerprint=None, location=None)


def _get_rewritable_data(suite: Suite) -> dict[str, Any]:
    """Return the rewritable fields of `suite` as plain data, with the structure of the YAML file."""
    fingerprint = None
    if suite.fingerprint and suite.fingerprint.parts:
        fingerprint = _omit_empty_values(**vars(replace(suite.fingerprint, location=None)))
    return _omit_empty_values(
        fingerprint=fingerprint,
        known_failures=list(map(_get_known_failure_data, suite.known_failures)),
        cases=[_get_case_data(case, suite) for case in suite.cases],
    )


def _get_known_failure_data(entry: KnownFailure) -> dict[str, Any]:
    data = {**_omit_empty_values(check=entry.check, cause=entry.cause), "reason": entry.reason}
    if observed := entry.observed:
        has_only_digest = observed == Observation(digest=observed.digest)
        data["observed"] = {"digest": observed.digest} if has_only_digest else dict(vars(observed))
    return data


def _get_case_data(case: Case, suite: Suite) -> dict[str, Any]:
    return {
        "name": case.name,
        **get_input_keys(case.input, suite.format),
        **_omit_empty_values(when=case.when, disputed=case.disputed, expect=_get_expect_data(case.expect)),
    }


def _get_expect_data(expect: Sequence[Expectation]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for key, value, _, name in expect:
        if name:
            data.setdefault(key, {})[name] = convert_to_plain_data(value)
        elif key == "slices":
            data[key] = data.get(key, []) + convert_to_plain_data(value)
        else:
            data[key] = convert_to_plain_data(value)
    return data


def _omit_empty_values(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


class _UnresolvedAliasDocument(Document):
    """A document in which an alias is a scalar at its own location, instead of the anchored node."""

    def _compose_nodes(self, parser: Any) -> Node:
        def get_event() -> Any:
            event = parser.get_event()
            if type(event) is yaml.AliasEvent:
                return yaml.ScalarEvent(None, None, (True, False), f"*{event.anchor}", event.start_mark, event.end_mark)
            return event

        return super()._compose_nodes(SimpleNamespace(get_event=get_event))


class _Splicer:
    """Computes and applies the text edits that change the data of one YAML document."""

    def __init__(self, path: str, text: str) -> None:
        self._text, self._root = text, _UnresolvedAliasDocument(path, text).root
        line_breaks = list(_NEWLINE.finditer(text))
        self._newline = line_breaks[0][0] if line_breaks else "\n"
        self._line_starts = [0, *(line_break.end() for line_break in line_breaks), len(text)]
        self._edits: list[tuple[int, int, str]] = []  # (start offset, end offset, replacement)

    def apply_changes(self, old: Any, new: Any) -> str:
        """Return the text, which represents the data `old`, edited to represent `new`."""
        self._update_mapping(self._root, old, new)
        segments: list[str] = []
        offset = 0
        # The sort is stable, so among the edits at one offset, that of the innermost node stays first.
        for start, end, replacement in sorted(self._edits, key=lambda edit: edit[0]):
            segments += self._text[offset:start], replacement
            offset = end
        return "".join(segments) + self._text[offset:]

    # Diffing

    def _update_node(self, parent: Node, key_node: Node, node: Node, old: Any, new: Any) -> None:
        """Change the value of `node` from `old` to `new`. `key_node` is None if `parent` is a list."""
        if old == new:
            return
        if old and is_mapping(node) and isinstance(new, dict) and old.keys() <= new.keys():
            self._update_mapping(node, old, new)
        elif old and is_list(node) and _can_update_by_item(old, new):
            for item_node, old_item, new_item in zip(node.items, old, new, strict=False):
                self._update_node(node, None, item_node, old_item, new_item)
            self._append_items(node, new[len(old) :])
        else:
            self._replace_node(parent, key_node, node, new)

    def _update_mapping(self, node: Node, old: dict[str, Any], new: dict[str, Any]) -> None:
        added_entries = {}
        for key, value in new.items():
            exact_matches = (child for key_node, child in node.iterate_pairs() if key_node.value == key)
            if value_node := next(exact_matches, None) or get_child(node, key):
                key_node = next(key_node for key_node, child in node.iterate_pairs() if child is value_node)
                self._update_node(node, key_node, value_node, old.get(key), value)
            elif value != old.get(key):
                added_entries[key] = value
        self._append_items(node, added_entries)

    # Editing

    def _replace_node(self, parent: Node, key_node: Node, node: Node, value: Any) -> None:
        """Replace `node` with `value`, preserving its anchor and the comments inside it."""
        key = key_node.value.lower() if key_node else ""
        start, end = self._get_offset(node.start_mark), self._find_node_end(node)
        anchor = f"{match[1]} " if (match := _ANCHOR.match(self._text, start, end)) else ""
        use_block_style = key_node and not parent.flow_style and should_use_block_style(key, value)
        comments = list(self._find_comments(node))
        inline_text = anchor + format_inline_value(key, value)
        is_inline = start < end and (type(node) is Scalar or node.flow_style) and not comments
        if (is_inline and not use_block_style) or not key_node:
            self._edits.append((start, end, self._format_value(comments, inline_text, node.start_mark.column)))
            return
        key_end = self._get_offset(key_node.end_mark)
        colon = _COLON.match(self._text, key_end)
        edit_start = colon.end() if colon else key_end
        if start >= end:  # the old value is blank
            end = _find_match_end(_BEFORE_COMMA, self._text, edit_start)
        comments = _COMMENT.findall(self._text, edit_start, min(start, end)) + comments
        indent = self._get_indent(parent) + 2
        if use_block_style:
            self._edits.append((edit_start, end, f" {anchor}".rstrip()))
            self._insert_lines(end, [*comments, *format_block(key, value)], indent)
        else:
            separator = " " if colon else ": "
            self._edits.append((edit_start, end, separator + self._format_value(comments, inline_text, indent)))

    def _append_items(self, node: Node, items: Any) -> None:
        """Append `items`, a list or a dict, to the collection `node`."""
        if not items:
            return
        if not node.flow_style:
            end = self._find_node_end(node, include_blank_lines=True)
            self._insert_lines(end, format_block("", items), self._get_indent(node))
            return
        last_node = node.items[-1]
        offset, separator = self._find_node_end(last_node), ", "
        if offset == self._get_offset(last_node.start_mark):  # the last value is blank
            offset, separator = self._find_colon_end(node.items[-2]), " , "
        self._edits.append((offset, offset, separator + format_flow(items, bare=False)[1:-1]))

    def _insert_lines(self, offset: int, lines: Sequence[str], indent: int) -> None:
        """Insert `lines` after the line that contains `offset`."""
        line_end = _find_match_end(_REST_OF_LINE, self._text, offset)
        self._edits.append((line_end, line_end, self._format_lines(lines, indent)))

    def _format_value(self, comments: Sequence[str], value_text: str, indent: int) -> str:
        return self._format_lines([*comments, value_text], indent).lstrip()

    def _format_lines(self, lines: Sequence[str], indent: int) -> str:
        return "".join(self._newline + " " * indent + line for line in lines)

    # Source offsets

    def _get_offset(self, mark: Any) -> int:
        return min(self._line_starts[mark.line] + int(mark.column), len(self._text))

    def _find_colon_end(self, key_node: Node) -> int:
        return _find_match_end(_COLON, self._text, self._get_offset(key_node.end_mark))

    def _find_node_end(self, node: Node, include_blank_lines: bool = False) -> int:
        """Return the offset after the last character of `node`. In block style, `end_mark` is at the next token."""
        if type(node) is not Scalar and not node.flow_style:
            return self._find_node_end(node.items[-1], include_blank_lines)
        start, end = self._get_offset(node.start_mark), self._get_offset(node.end_mark)
        if type(node) is Scalar and node.style in _BLOCK_SCALAR_STYLES:
            source_text = self._text[start:end]
            content = re.sub(r"(\r\n?|\n) *\Z", "", source_text) if include_blank_lines else source_text.rstrip()
            return start + len(content)
        return end

    def _get_indent(self, node: Node) -> int:
        """Return the column of a mapping's keys, or of a list's dashes."""
        if node.is_mapping:
            return int(node.items[0].start_mark.column)
        dash_offset = _find_match_end(_BEFORE_DASH, self._text, self._get_offset(node.start_mark))
        return dash_offset - max(start for start in self._line_starts if start <= dash_offset)

    def _find_comments(self, node: Node) -> Iterator[str]:
        """Yield the comments inside `node`. A comment begins at any # that is outside a scalar."""
        start = self._get_offset(node.start_mark)
        spans = [(start, start), *map(self._get_content_span, _list_scalars(node)), (self._find_node_end(node), 0)]
        for (_, gap_start), (gap_end, _) in pairwise(spans):
            yield from _COMMENT.findall(self._text, gap_start, gap_end)

    def _get_content_span(self, scalar: Node) -> tuple[int, int]:
        """Return the offsets of `scalar`, excluding the header line of a block scalar, which may have a comment."""
        start = self._get_offset(scalar.start_mark)
        if scalar.style in _BLOCK_SCALAR_STYLES:
            start = _find_match_end(_REST_OF_LINE, self._text, start)
        return start, self._find_node_end(scalar)


def _find_match_end(pattern: re.Pattern[str], text: str, start: int) -> int:
    return match.end() if (match := pattern.match(text, start)) else start


def _list_scalars(node: Node) -> list[Node]:
    return [node] if type(node) is Scalar else [scalar for item in node.items for scalar in _list_scalars(item)]


def _can_update_by_item(old: Any, new: Any) -> bool:
    """Return whether `old` and `new` are lists of mappings, and `new` is at least as long as `old`."""
    return isinstance(new, list) and len(old) <= len(new) and all(isinstance(item, dict) for item in (*old, *new))
