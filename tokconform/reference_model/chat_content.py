"""List what a chat template loses or damages in one conversation, which may have any messages, tools and documents.

The conversation is rendered twice. With a unique marker in place of each text, the result shows what is dropped,
repeated or reordered, however short or common the texts are. The actual rendering shows what is changed.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.chat_templates import select_template
from tokconform.generators.own_constants import find_template_keyword
from tokconform.reference_model.call_arguments import (
    PROBE_KEY,
    find_argument_defect,
    has_malformed_json,
    has_malformed_json_list,
)
from tokconform.reference_model.chat import try_run_chat
from tokconform.reference_model.chat_probe import FIELD_MARKER_PATTERN, Field, Probe

_REPR_PATTERN = re.compile(
    r"\[?\{'[\w$-]+': |\['[\w-]+'|(?<![A-Za-z] )None(?![a-pr-z]| [a-z])"
    r"|<(?:generator|map|filter) object|<(?:built-in|bound) method|<(?:class|Namespace|Macro) |dict_\w+\(\["
)
_TAG_PATTERN = re.compile(r"<[^\s<>]+>|\[[A-Z_]+\]")
_PROBLEMS = {
    "dropped": "is dropped",
    "repeated": "is rendered more than once",
    "reordered": "is rendered out of order",
    "changed": "is changed",
    "malformed": "is written as JSON that does not parse",
    "undelimited": "lacks a marker that opens it, or one that separates it from the reply",
    "encoded-twice": "is encoded as JSON twice",
    "python-repr": "is written as a Python repr",
    "escaped": "has non-ASCII characters as \\u escapes",
}


@dataclass(frozen=True)
class Defect:
    subject: str
    """A subject of `Field`, or `arguments`, `schema`, `media`, `list` or `prompt`."""
    kind: str
    """A key of `_PROBLEMS`."""
    location: str
    """Such as `messages[2].content`. It does not quote the conversation."""
    value: Any = None
    """What was passed in, or for the subject `prompt`, what was rendered."""

    @property
    def cause(self) -> str:
        return f"{self.subject}-{self.kind}"

    @property
    def message(self) -> str:
        return f"{self.location} {_PROBLEMS[self.kind]}"


def find_defects(tokenizer: TokenizerUnderTest, input: Input, rendered: str) -> list[Defect]:
    """Return the defects of `rendered`, the rendering of `input`. Render once more, and once for each textless item."""
    probe = Probe(input)
    probe_text = try_run_chat(tokenizer, probe.input).get("rendered")
    if probe_text is None:  # the template validates the texts
        return []
    offsets = {match[0]: match.start() for match in FIELD_MARKER_PATTERN.finditer(probe_text)}
    defects = list(
        _find_serialization_defects(select_template(tokenizer, input).literal_text, probe, probe_text, input, rendered)
    )
    for field in probe.fields:
        if (count := probe_text.count(field.marker)) != 1:
            defects.append(_create_defect(field, "repeated" if count else "dropped"))
    rendered_fields = [field for field in probe.fields if field.marker in offsets]
    defects += _find_reordered_fields(rendered_fields, offsets)
    rendered_fields.sort(key=lambda field: offsets[field.marker])
    defects += _find_changed_fields(tokenizer, rendered_fields, rendered, probe_text)
    if not any(defect.subject == "tool" for defect in defects):
        for index, tool in enumerate(probe.input.options.get("tools") or ()):
            missing_texts = (text for text in _list_schema_texts(tool) if _find_end(text, probe_text, 0, True) < 0)
            if text := next(missing_texts, None):
                defects.append(Defect("schema", "dropped", f"a name, description or enum of tools[{index}]", text))
    for field in rendered_fields:
        if field.subject == "reasoning" and _is_undelimited(tokenizer, field, probe_text):
            defects.append(_create_defect(field, "undelimited"))
    defects += _find_textless_defects(tokenizer, probe, probe_text)
    return defects


def _is_undelimited(tokenizer: TokenizerUnderTest, reasoning: Field, probe_text: str) -> bool:
    """Return whether `reasoning` has only a closing tag, or runs into the reply although the model has a think tag."""
    before, _, after = probe_text.partition(reasoning.marker)
    if tag := re.match(r"\s*</(\w+)>", after):
        return f"<{tag[1]}>" not in before
    texts = (before, *(token.content for token in tokenizer.adapter.added_tokens.values()))
    return bool(FIELD_MARKER_PATTERN.match(after.lstrip())) and any("<think>" in text for text in texts)


def _find_textless_defects(tokenizer: TokenizerUnderTest, probe: Probe, probe_text: str) -> Iterator[Defect]:
    """Compare `probe_text` with its rendering without each media part, and without each empty result."""
    markers = (field.marker for field in probe.fields if field.rank is not None and field.marker in probe_text)
    offsets = {marker: probe_text.find(marker) for marker in markers}
    for subject, location, reduced_input, (earlier_text, later_text) in probe.remove_each_textless_item():
        text = try_run_chat(tokenizer, reduced_input).get("rendered")
        if text == probe_text:
            yield Defect(subject, "dropped", location)
        elif text is not None and subject == "media":
            added_tags = Counter(_TAG_PATTERN.findall(probe_text)) - Counter(_TAG_PATTERN.findall(text))
            if min(added_tags.values(), default=0) > 1:
                yield Defect(subject, "repeated", location)
            start = max((offset for marker, offset in offsets.items() if marker in earlier_text), default=0)
            end = min((offset for marker, offset in offsets.items() if marker in later_text), default=None)
            if added_tags and not any(tag in probe_text[start:end] for tag in added_tags):
                yield Defect(subject, "reordered", location)


def _create_defect(field: Field, kind: str) -> Defect:
    return Defect(field.subject, kind, field.location, field.value)


def _find_serialization_defects(
    literal_text: str, probe: Probe, probe_text: str, input: Input, rendered: str
) -> Iterator[Defect]:
    """Yield a malformed JSON list, and a Python repr or JSON escape that neither the template nor `input` contains."""
    known_text = literal_text + "\n".join(list_strings([probe.input.messages, probe.input.options]))
    probe_text = probe_text.replace(f"{{'{PROBE_KEY}': ", "")  # reported for the call
    if leak := next((text for text in _REPR_PATTERN.findall(probe_text) if text not in known_text), None):
        yield Defect("prompt", "python-repr", f"the text that begins with {leak.strip()!r}", leak)
    if has_malformed_json_list(probe_text, FIELD_MARKER_PATTERN):
        yield Defect("list", "malformed", "a list of tools, calls or results")
    if escapes := set(re.findall(r"\\u(?!00[0-7])[0-9a-f]{4}", rendered)):
        known_text = literal_text + "\n".join(list_strings([input.messages, input.options]))
        if any(escape not in known_text for escape in escapes):
            yield Defect("prompt", "escaped", "the rendered chat")


def list_strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from list_strings(item)


def _list_schema_texts(schema: Any) -> Iterator[str]:
    """Yield the names, descriptions and enum values in a tool's JSON Schema."""
    if not isinstance(schema, Mapping):
        return
    yield from list_strings([schema.get("name"), schema.get("description"), schema.get("enum")])
    properties = schema.get("properties")
    properties = properties if isinstance(properties, Mapping) else {}
    yield from (name for name, value in properties.items() if value is not None)
    for child in (schema.get("function"), schema.get("parameters"), schema.get("items"), *properties.values()):
        yield from _list_schema_texts(child)


def _find_reordered_fields(fields: Sequence[Field], offsets: Mapping[str, int]) -> Iterator[Defect]:
    """Yield the first field that is rendered before one that must precede it.

    Within a message, calls may precede the text.
    """
    fields = [field for field in fields if field.rank is not None]
    for index, field in enumerate(fields):
        for earlier in fields[max(index - 8, 0) : index]:
            is_ordered = earlier.rank != field.rank or (earlier.subject, field.subject) != ("content", "call")
            if is_ordered and offsets[earlier.marker] > offsets[field.marker]:
                yield _create_defect(field, "reordered")
                return


def _find_changed_fields(
    tokenizer: TokenizerUnderTest, fields: Sequence[Field], rendered: str, probe_text: str
) -> Iterator[Defect]:
    """Search `rendered` for the value of each of `fields`, which are in the order of their rendering."""
    start = 0
    for field in fields:
        if field.subject == "call":
            yield from _check_call(field, rendered[start:], probe_text)
        elif (end := _find_end(field.value, rendered, start, field.subject in ("result", "tool", "document"))) >= 0:
            start = end
        elif not (field.subject == "system" and find_template_keyword(tokenizer, field.value)):  # such as /no_think
            yield _create_defect(field, "changed")


def _find_end(text: str, rendered: str, start: int, allows_json: bool) -> int:
    """Return the end of the first occurrence of `text` after `start`, or -1. A template may trim a text."""
    spellings = [text.strip()]
    if allows_json:
        spellings += [json.dumps(text.strip(), ensure_ascii=is_ascii)[1:-1] for is_ascii in (False, True)]
        spellings.append(repr(text.strip())[1:-1])  # reported as a repr
    ends = [index + len(spelling) for spelling in spellings if (index := rendered.find(spelling, start)) >= 0]
    return min(ends, default=-1)


def _check_call(field: Field, text: str, probe_text: str) -> Iterator[Defect]:
    name, arguments = str(field.value.get("name") or ""), field.value.get("arguments") or {}
    before, _, after = probe_text.partition(field.marker)
    probe_call = FIELD_MARKER_PATTERN.split(before)[-1] + field.marker + FIELD_MARKER_PATTERN.split(after)[0]
    if name not in probe_call or name not in text:
        yield Defect("call", "dropped", f"the name of {field.location}", name)
        return
    if has_malformed_json(probe_text, field.marker):
        yield Defect("call", "malformed", field.location)
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = json.loads(arguments)
    if isinstance(arguments, Mapping):
        kind = find_argument_defect(arguments, text, probe_call, field.marker)
    else:
        kind = "changed" if isinstance(arguments, str) and _find_end(arguments, text, 0, True) < 0 else ""
    if kind:
        yield Defect("arguments", kind, f"{field.location}.arguments", arguments)
