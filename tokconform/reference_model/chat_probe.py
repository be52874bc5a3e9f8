"""Replace each text of a conversation with a unique marker, and keep its structure."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.libraries.jinja_environment import REASONING_FIELDS
from tokconform.generators.chat_templates import MEDIA_TYPES
from tokconform.reference_model.call_arguments import PROBE_KEY

FIELD_MARKER_PATTERN = re.compile(r"qz\d+zq")
_INLINE_REASONING_PATTERN = re.compile(r"(\s*<think>)(.*?)(</think>)(.*)", re.DOTALL)
_SUBJECTS_BY_ROLE = {"system": "system", "developer": "system", "tool": "result", "ipython": "result"}


@dataclass(frozen=True)
class Field:
    """A value that a chat template must render."""

    subject: str
    """`content`, `system`, `reasoning`, `earlier-reasoning`, `call`, `result`, `tool` or `document`."""
    location: str
    value: Any
    """A text, or the function of a call."""
    marker: str
    rank: int | None
    """The index of its message, or None if a template may move it."""


class Probe:
    """`input` is the conversation with markers, and `fields` are the values that they replace."""

    def __init__(self, input: Input) -> None:
        self.fields: list[Field] = []
        self._messages = input.messages or ()
        self._rank: int | None = None
        options = dict(input.options)
        if options.get("tools"):
            options["tools"] = [self._mark_tool(tool, f"tools[{index}]") for index, tool in enumerate(options["tools"])]
        if options.get("documents"):
            options["documents"] = [
                self._mark_keys(document, ("title", "text"), "document", f"documents[{index}]")
                for index, document in enumerate(options["documents"])
            ]
        messages = [self._mark_message(index, message) for index, message in enumerate(self._messages)]
        self.input = input.with_fields(messages=messages, options=options)

    def remove_each_textless_item(self) -> Iterator[tuple[str, str, Input, tuple[str, str]]]:
        """Yield the subject and the location of each media part and empty result, and `input` without it.

        The last element has the markers that must precede and follow it. Media may move to the start of its message.
        """
        messages = list(self.input.messages or ())
        for index, message in enumerate(messages):
            before, content, after = messages[:index], message.get("content"), messages[index + 1 :]
            if content == "" and _SUBJECTS_BY_ROLE.get(str(message.get("role"))) == "result":
                yield "result", f"messages[{index}]", self.input.with_fields(messages=[*before, *after]), ("", "")
            for part_index, part in enumerate(parts := content if isinstance(content, list) else []):
                if isinstance(part, Mapping) and part.get("type") in MEDIA_TYPES:
                    reduced = {**message, "content": parts[:part_index] + parts[part_index + 1 :]}
                    reduced_input = self.input.with_fields(messages=[*before, reduced, *after])
                    location = f"the media part messages[{index}].content[{part_index}]"
                    yield "media", location, reduced_input, (repr(before), repr([parts[part_index:], after]))

    def _add_field(self, subject: str, location: str, value: Any) -> str:
        self.fields.append(Field(subject, location, value, f"qz{len(self.fields)}zq", self._rank))
        return self.fields[-1].marker

    def _mark_text(self, text: Any, subject: str, location: str) -> Any:
        return self._add_field(subject, location, text) if isinstance(text, str) and text.strip() else text

    def _mark_keys(self, value: Any, keys: Sequence[str], subject: str, location: str) -> Any:
        if not isinstance(value, Mapping):
            return value
        return {**value, **{key: self._mark_text(value[key], subject, location) for key in keys if key in value}}

    def _mark_tool(self, tool: Any, location: str) -> Any:
        if isinstance(tool, Mapping) and "function" in tool:
            return {**tool, "function": self._mark_tool(tool["function"], location)}
        return self._mark_keys(tool, ["description"], "tool", location)

    def _mark_message(self, index: int, message: Mapping[str, Any]) -> dict[str, Any]:
        marked, location, content = dict(message), f"messages[{index}]", message.get("content")
        subject = _SUBJECTS_BY_ROLE.get(str(message.get("role")), "content")
        self._rank = None if self._is_movable(index) else index
        if names := [name for name in REASONING_FIELDS if message.get(name)]:
            marker = self._mark_text(message[names[0]], self._classify_reasoning(index), f"{location}.{names[0]}")
            marked |= dict.fromkeys(names, marker)
        is_reply = message.get("role") == "assistant" and isinstance(content, str)
        if is_reply and (match := _INLINE_REASONING_PATTERN.match(str(content))):
            reasoning = self._mark_text(match[2], self._classify_reasoning(index), f"the <think> block of {location}")
            reply = self._mark_text(match[4], subject, f"{location}.content")
            marked["content"] = f"{match[1]}{reasoning}{match[3]}{reply}"
        elif isinstance(content, list | tuple):
            marked["content"] = [
                self._mark_keys(part, ["text"], subject, f"the text part {location}.content[{part_index}]")
                for part_index, part in enumerate(content)
            ]
        elif isinstance(content, Mapping):  # the result of a tool, of which only the presence is checked
            marked["content"] = {"value": self._add_field(subject, f"{location}.content", "")}
        elif content:
            marked["content"] = self._mark_text(content, subject, f"{location}.content")
        if isinstance(calls := message.get("tool_calls"), list | tuple):
            marked["tool_calls"] = [
                self._mark_call(call, f"{location}.tool_calls[{call_index}]") for call_index, call in enumerate(calls)
            ]
        return marked

    def _mark_call(self, call: Any, location: str) -> Any:
        if not isinstance(call, Mapping):
            return call
        if call.get("function"):
            return {**call, "function": self._mark_call(call["function"], location)}
        arguments = {PROBE_KEY: self._add_field("call", location, call)}
        return {**call, "arguments": json.dumps(arguments) if isinstance(call.get("arguments"), str) else arguments}

    def _classify_reasoning(self, index: int) -> str:
        """Many templates deliberately drop reasoning once a later question or a final reply follows it."""
        for message in self._messages[index + 1 :]:
            if message.get("role") in ("user", "assistant") and not message.get("tool_calls"):
                return "earlier-reasoning"
        return "reasoning"

    def _is_movable(self, index: int) -> bool:
        """Leading system messages may move to a user turn, and results may be sorted in the order of their calls."""
        messages = self._messages
        if all(message.get("role") in ("system", "developer") for message in messages[: index + 1]):
            return True
        if not (call_id := messages[index].get("tool_call_id")):
            return False
        for call_index in reversed(range(index)):
            if calls := messages[call_index].get("tool_calls"):
                ids = [call.get("id") for call in calls if isinstance(call, Mapping)]
                return call_id in ids and ids.index(call_id) != index - call_index - 1
        return False
