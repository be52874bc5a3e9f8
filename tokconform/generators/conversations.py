"""The shapes of conversation that clients and data sets send, in each representation that is in use."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.libraries.jinja_environment import REASONING_FIELDS, render_template
from tokconform.generators.chat_templates import MEDIA_TYPES, ChatTemplate

type Message = Mapping[str, Any]
type Usage = Literal["plain", "simplest", "less-common"]


@dataclass(frozen=True)
class Shape:
    name: str
    input: Input
    """A conversation that ends with the assistant. Its options are `tools`, `documents` and template variables."""
    usage: Usage = "less-common"
    """`simplest` is the simplest use of `feature`."""
    feature: str = ""
    """The element of `ChatTemplate.features` that it needs, if any."""
    base: str = "single-turn"
    """The name of the simpler shape that it extends, and so whose defects it shares."""
    is_equivalent: bool = False
    """Whether it is another representation of the conversation of `base`."""

    @property
    def prompt(self) -> Input:
        """The call that prompts the model for the last message."""
        messages = list(self.input.messages or ())[:-1]
        return self.input.with_fields(messages=messages).with_options(add_generation_prompt=True)

    @property
    def has_parts(self) -> bool:
        return any(isinstance(message.get("content"), list) for message in self.input.messages or ())

    def is_claimed_by(self, template: ChatTemplate) -> bool:
        return not self.feature or self.feature in template.features


def _create_tool(name: str, description: str, required: list[str], **properties: Any) -> dict[str, Any]:
    parameters = {"type": "object", "properties": properties, "required": required}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def _create_property(type_name: str, description: str, **keywords: Any) -> dict[str, Any]:
    return {"type": type_name, "description": description, **keywords}


def _create_call(number: int, name: str, **arguments: Any) -> dict[str, Any]:
    """Some templates require an id of nine letters and digits."""
    return {"id": f"call{number:05}", "type": "function", "function": {"name": name, "arguments": arguments}}


def _create_call_message(*calls: Mapping[str, Any]) -> Message:
    return {"role": "assistant", "content": "", "tool_calls": list(calls)}


def _create_result(call: Mapping[str, Any], content: str) -> Message:
    return {"role": "tool", "name": call["function"]["name"], "tool_call_id": call["id"], "content": content}


def _create_input(*messages: Message, **options: Any) -> Input:
    return Input(messages=list(messages), options=options)


_SYSTEM = {"role": "system", "content": "Answer briefly."}
_DEVELOPER = {"role": "developer", "content": "Use metric units."}
_QUESTION = {"role": "user", "content": "Will it rain in Oslo?"}
_ANSWER = {"role": "assistant", "content": "Expect some showers."}
_SECOND_QUESTION = {"role": "user", "content": "And in Lima?"}
_SECOND_ANSWER = {"role": "assistant", "content": "Lima stays dry."}
_REASONING = "Oslo lies on a fjord."
_SPECIAL_TEXT = 'It\'s "Tromsø" & 東京 <b>🙂</b>,\n\n\tat C:\\new  {{ x }} 5%'
_CITY = _create_property("string", "Name of the city.")
_WEATHER_TOOL = _create_tool(
    "get_weather", "Get a forecast.", ["city"], city=_CITY, days=_create_property("integer", "Days ahead.")
)
TOOLS = [_WEATHER_TOOL, _create_tool("get_time", "Read a clock.", [], zone=_create_property("string", "A time zone."))]
DOCUMENTS = [{"title": "Fjords", "text": "The coast is wet."}, {"title": "Andes", "text": "The desert is arid."}]
_NESTED_TOOL = _create_tool(
    "plan_trip",
    'Plan a "trip" to Tromsø,\nby rail & sea.',
    ["route"],
    route=_create_property("object", "The route.", properties={"origin": _CITY}, required=["origin"]),
    cabins=_create_property("array", "The cabins.", items={"type": "string", "enum": ["aft", "bow"]}),
    stops=_create_property("array", "The stops.", items={"type": "object", "properties": {"harbour": _CITY}}),
    remark=_create_property("string", "A remark.", type=["string", "null"], default=None),
    fare=_create_property("string", "The fare.", enum=["economy", "première"]),
)
_CALL = _create_call(1, "get_weather", city="Oslo", days=3)
_SECOND_CALL = _create_call(2, "get_time", zone="America/Lima")
_CALL_MESSAGE = _create_call_message(_CALL)
_RESULT, _SECOND_RESULT = _create_result(_CALL, "Rain, 9 degrees"), _create_result(_SECOND_CALL, "Half past two")
_ARGUMENTS: dict[str, dict[str, Any]] = {
    "empty": {},
    "number": {"ratio": 1.0, "offset": -2.5, "count": 0, "serial": 12345678901234567890},
    "boolean-and-null": {"hourly": True, "cached": False, "cursor": None},
    "string": {"note": _SPECIAL_TEXT, "code": "  indented\n", "label": "", "postcode": "0150"},
    "nested": {"route": {"origin": "Bodø", "stops": [1, {"ferry": True}]}, "cabins": ["aft", "bow"], "extras": []},
}
_MAX_CALL_COUNT = 33
_MIN_LONG_LENGTH, _MAX_LONG_LENGTH = 300, 100_000
_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", dict: "object", list: "array"}


@lru_cache(maxsize=16)
def list_shapes(template: ChatTemplate) -> list[Shape]:
    """Return every shape, each after its base, with the options and the representation that `template` requires."""
    options = dict(template.options)
    if _is_named(template):
        values = {"tools": TOOLS, "documents": DOCUMENTS}  # a named template usually requires one of them
        options |= {name: value for name, value in values.items() if name in template.features}
    shapes = []
    generators = (_generate_text_shapes, _generate_tool_shapes, _generate_reasoning_shapes, _generate_extension_shapes)
    for generate_shapes in generators:
        for shape in generate_shapes(template):
            input = shape.input.with_fields(options={**options, **shape.input.options})
            shapes.append(replace(shape, input=adapt_input(template, input, keeps_arguments=shape.name == "tool-call")))
    return shapes


def _is_named(template: ChatTemplate) -> bool:
    return template.name != "default" and template.options.get("chat_template") == template.name


def _generate_text_shapes(template: ChatTemplate) -> Iterator[Shape]:
    two_turns = (_QUESTION, _ANSWER, _SECOND_QUESTION, _SECOND_ANSWER)
    special_messages = [{**message, "content": f"{message['content']} {_SPECIAL_TEXT}"} for message in two_turns[:2]]
    yield Shape("single-turn", _create_input(_QUESTION, _ANSWER), "plain", base="")
    yield Shape("multi-turn", _create_input(*two_turns), "plain")
    yield Shape("system", _create_input(_SYSTEM, *two_turns), "plain", base="multi-turn")
    yield Shape("special-characters", _create_input(*special_messages), "plain")
    yield Shape("later-system", _create_input(*two_turns[:2], _SYSTEM, *two_turns[2:]), base="system")
    yield Shape("empty-reply", _create_input(_QUESTION, {**_ANSWER, "content": ""}, *two_turns[2:]), base="multi-turn")
    yield Shape("null-reply", _create_input(_QUESTION, {**_ANSWER, "content": None}, *two_turns[2:]), base="multi-turn")
    yield Shape("consecutive-user", _create_input(_QUESTION, _SECOND_QUESTION, _ANSWER))
    yield Shape("consecutive-assistant", _create_input(_QUESTION, _ANSWER, _SECOND_ANSWER))
    yield Shape("assistant-first", _create_input(*two_turns[1:]))
    yield Shape("developer", _create_input(_DEVELOPER, _QUESTION, _ANSWER), "simplest", "developer")
    both = _create_input(_SYSTEM, _DEVELOPER, _QUESTION, _ANSWER)
    yield Shape("system-and-developer", both, feature="developer", base="developer")
    null_answer = {**_ANSWER, **dict.fromkeys(("tool_calls", "name", *REASONING_FIELDS))}
    yield Shape("null-fields", _create_input(_QUESTION, null_answer), is_equivalent=True)
    yield Shape("empty-tool-calls", _create_input(_QUESTION, {**_ANSWER, "tool_calls": []}), is_equivalent=True)
    usage: Usage = "simplest" if "parts" in template.features else "less-common"
    yield Shape("parts", _create_input(_convert_to_parts(_QUESTION), _ANSWER), usage, is_equivalent=True)
    yield Shape("reply-as-parts", _create_input(_QUESTION, _convert_to_parts(_ANSWER)), is_equivalent=True)
    system_input = _create_input(_convert_to_parts(_SYSTEM), *two_turns)
    yield Shape("system-as-parts", system_input, base="system", is_equivalent=True)
    parts = [{"type": "text", "text": message["content"]} for message in (_QUESTION, _SECOND_QUESTION)]
    yield Shape("several-parts", _create_input({**_QUESTION, "content": parts}, _ANSWER), base="parts")


def _generate_tool_shapes(template: ChatTemplate) -> Iterator[Shape]:
    def create_shape(name: str, *messages: Message, tools: Any = TOOLS, **fields: Any) -> Shape:
        input = _create_input(_QUESTION, *messages, tools=tools)
        return Shape(name, input, **{"feature": "tool_calls", "base": "tool-call", **fields})

    if "tools" in template.features:
        yield create_shape("tools", _ANSWER, usage="simplest", feature="tools", base="single-turn")
    else:  # a template that renders only calls expects the schemas in the system message
        yield create_shape("tools", _ANSWER, base="single-turn")
    with_system = _create_input(_SYSTEM, _QUESTION, _ANSWER, tools=TOOLS)
    yield Shape("tools-and-system", with_system, "simplest", "tools", "tools")
    nested_tools = [_NESTED_TOOL, _create_tool("list_ports", "List the ports.", [])]
    yield create_shape("nested-schema", _ANSWER, tools=nested_tools, feature="tools", base="tools")
    if not _is_named(template):
        yield create_shape("empty-tools", _ANSWER, tools=[], feature="tools", base="single-turn", is_equivalent=True)
    yield create_shape("tool-call", _CALL_MESSAGE, usage="simplest", base="tools")
    yield create_shape("text-beside-call", {**_CALL_MESSAGE, "content": "Let me look."})
    yield create_shape("call-without-id", _create_call_message({"type": "function", "function": _CALL["function"]}))
    yield create_shape("arguments-as-string", _serialize_arguments(_CALL_MESSAGE), is_equivalent=True)
    yield create_shape("absent-content", {"role": "assistant", "tool_calls": [_CALL]}, is_equivalent=True)
    yield create_shape("null-content", {**_CALL_MESSAGE, "content": None}, is_equivalent=True)
    for name, arguments in _ARGUMENTS.items():
        types = {key: _JSON_TYPES.get(type(value), "string") for key, value in arguments.items()}
        properties = {key: _create_property(type_name, "A setting.") for key, type_name in types.items()}
        tools = [_create_tool("book_trip", "Book a trip.", [], **properties)]
        call_message = _create_call_message(_create_call(1, "book_trip", **arguments))
        yield create_shape(f"{name}-arguments", call_message, tools=tools)

    round_trip = (_CALL_MESSAGE, _RESULT, _ANSWER)
    yield create_shape("tool-result", *round_trip, usage="simplest", feature="tool_results")
    results = {
        "json-result": {**_RESULT, "content": json.dumps({"sky": _SPECIAL_TEXT, "wind": 1.0}, ensure_ascii=False)},
        "multiline-result": {**_RESULT, "content": _SPECIAL_TEXT},
        "empty-result": {**_RESULT, "content": ""},
        "result-as-parts": _convert_to_parts(_RESULT),
    }
    for name, result in results.items():
        yield create_shape(name, _CALL_MESSAGE, result, _ANSWER, feature="tool_results", base="tool-result")
    commented_call = {**_CALL_MESSAGE, "content": "Let me look."}
    yield create_shape("text-beside-call-and-result", commented_call, _RESULT, _ANSWER, base="text-beside-call")
    if "ipython" in template.features:
        yield create_shape("ipython-role", _CALL_MESSAGE, {**_RESULT, "role": "ipython"}, _ANSWER, base="tool-result")
    yield create_shape("turn-after-tools", *round_trip, _SECOND_QUESTION, _SECOND_ANSWER, base="tool-result")
    second_round = (_create_call_message(_SECOND_CALL), _SECOND_RESULT, _ANSWER)
    yield create_shape("sequential-calls", _CALL_MESSAGE, _RESULT, *second_round, base="tool-result")
    both_calls = _create_call_message(_CALL, _SECOND_CALL)
    yield create_shape("parallel-calls", both_calls, _RESULT, _SECOND_RESULT, _ANSWER, base="tool-result")

    count = max([3, *(limit for limit in template.integers if limit < _MAX_CALL_COUNT)]) + 1
    tools = [_create_tool(f"read_gauge_{index}_", f"Read gauge {index}.", [], city=_CITY) for index in range(count)]
    calls = [_create_call(index, f"read_gauge_{index}_", city=f"Town {index}") for index in range(count)]
    messages = [_create_call_message(*calls), *(_create_result(call, f"Level of {call['id']}") for call in calls)]
    yield create_shape("many-tools", _ANSWER, tools=tools, feature="tools", base="tools")
    yield create_shape("many-calls", *messages, _ANSWER, tools=tools, base="parallel-calls")

    text = _create_long_text(template)
    tools = [_create_tool("getWeather", f"Tool {text}", [], city=_CITY)]
    call = _create_call(1, "getWeather", city=f"City {text}")
    call_message, result = _create_call_message(call), _create_result(call, f"Result {text}")
    yield create_shape("long-tool-texts", call_message, result, _ANSWER, tools=tools, base="tool-result")


def _create_long_text(template: ChatTemplate) -> str:
    """Return a text that is longer than each integer constant of `template`."""
    length = max([_MIN_LONG_LENGTH, *(limit for limit in template.integers if limit < _MAX_LONG_LENGTH)])
    return " ".join(map(str, range(1000, 1002 + length // 4)))


def _generate_reasoning_shapes(template: ChatTemplate) -> Iterator[Shape]:
    field, switch = _get_reasoning_field(template), _find_reasoning_switch(template)

    def create_shape(name: str, *messages: Message, **fields: Any) -> Shape:
        input = _create_input(_QUESTION, *messages).with_options(**switch)
        return Shape(name, input, **{"feature": field, "base": "reasoning", **fields})

    answer, call_message = {**_ANSWER, field: _REASONING}, {**_CALL_MESSAGE, field: _REASONING}
    # Some templates read reasoning only to keep it between the calls of one turn.
    renders_in_reply, renders_beside_call = (
        _REASONING in _try_render(template.source, _QUESTION, *messages, **switch)
        for messages in ([answer], [call_message, _RESULT])
    )
    usage = "less-common" if renders_beside_call and not renders_in_reply else "simplest"
    yield create_shape("reasoning", answer, usage=usage, base="single-turn")
    for name in REASONING_FIELDS:
        if name != field:
            yield create_shape(f"reasoning-as-{name.replace('_', '-')}", {**_ANSWER, name: _REASONING}, feature=name)
    yield create_shape("long-reasoning", {**answer, field: f"{_SPECIAL_TEXT} {_create_long_text(template)}"})
    yield create_shape("reasoning-only", {**answer, "content": ""})
    null_answer = {**answer, "content": None}
    yield create_shape("reasoning-and-null-content", null_answer, base="reasoning-only", is_equivalent=True)
    second_answer = {**_SECOND_ANSWER, field: "Lima lies in a desert."}
    yield create_shape("earlier-reasoning", answer, _SECOND_QUESTION, second_answer)
    if "tool_calls" in template.features:
        round_trip, next_turn = (call_message, _RESULT, _ANSWER), (_SECOND_QUESTION, _SECOND_ANSWER)
        for shape in (
            create_shape("reasoning-beside-call", *round_trip, base="tool-result"),
            create_shape("earlier-reasoning-beside-call", *round_trip, *next_turn, base="turn-after-tools"),
        ):
            yield replace(shape, input=shape.input.with_options(tools=TOOLS))
    inline_answer = {**_ANSWER, "content": f"<think>\n{_REASONING}\n</think>\n\n{_ANSWER['content']}"}
    yield Shape("reasoning-in-content", _create_input(_QUESTION, inline_answer).with_options(**switch))


def _get_reasoning_field(template: ChatTemplate) -> str:
    return next((name for name in REASONING_FIELDS if name in template.features), REASONING_FIELDS[0])


def _find_reasoning_switch(template: ChatTemplate) -> dict[str, Any]:
    """Return the switch without which `template` renders no reasoning, if there is one."""
    answer = {**_ANSWER, _get_reasoning_field(template): _REASONING}
    switches = [{}, *({name: value} for name, values in template.switches.items() for value in values)]
    matches = (switch for switch in switches if _REASONING in _try_render(template.source, _QUESTION, answer, **switch))
    return next(matches, {})


def _generate_extension_shapes(template: ChatTemplate) -> Iterator[Shape]:
    """Yield the shapes with media, documents and the template's switches."""
    text_part = {"type": "text", "text": _QUESTION["content"]}
    for kind in MEDIA_TYPES:
        part = {"type": kind, kind: {"url": "sky.png"}} if kind == "image_url" else {"type": kind}
        if kind == "image" or kind in template.features:
            input = _create_input({**_QUESTION, "content": [part, text_part]}, _ANSWER)
            yield Shape(kind.replace("_", "-"), input, "simplest", kind)
    image = {"type": "image"}
    second_parts = [image, {"type": "text", "text": _SECOND_QUESTION["content"]}]
    questions = {**_QUESTION, "content": [image, text_part, image]}, {**_SECOND_QUESTION, "content": second_parts}
    input = _create_input(questions[0], _ANSWER, questions[1], _SECOND_ANSWER)
    yield Shape("several-images", input, feature="image", base="image")
    yield Shape("documents", _create_input(_QUESTION, _ANSWER, documents=DOCUMENTS), "simplest", "documents")

    base = "tools-and-system" if "tools" in template.features else "system"
    options = {"tools": TOOLS} if "tools" in template.features else {}
    for name, values in template.switches.items():
        for value in values:
            input = _create_input(_SYSTEM, _QUESTION, _ANSWER, **options).with_options(**{name: value})
            yield Shape(f"{name}={json.dumps(value, ensure_ascii=False)}", input, base=base)


def list_requirements(template: ChatTemplate) -> list[str]:
    """Describe how the shapes were adapted to `template`."""
    requirements = [f"{name}={value!r} for reasoning" for name, value in _find_reasoning_switch(template).items()]
    if _requires_parts(template.source):
        requirements.append("content as a list of parts")
    if _requires_string_arguments(template.source):
        requirements.append("arguments as a JSON string")
    return requirements


def adapt_input(template: ChatTemplate, input: Input, keeps_arguments: bool = False) -> Input:
    """Convert content to parts, and arguments to JSON strings, if `template` takes no other representation."""
    messages = list(input.messages or ())
    if _requires_parts(template.source):
        messages = list(map(_convert_to_parts, messages))
    if not keeps_arguments and _requires_string_arguments(template.source):
        messages = list(map(_serialize_arguments, messages))
    return input.with_fields(messages=messages) if messages else input


def _convert_to_parts(message: Message) -> Message:
    content = message.get("content")
    return {**message, "content": [{"type": "text", "text": content}]} if isinstance(content, str) else message


def _serialize_arguments(message: Message) -> Message:
    calls = []
    for call in message.get("tool_calls") or ():
        if isinstance(arguments := call.get("function", {}).get("arguments"), Mapping):
            call = {**call, "function": {**call["function"], "arguments": json.dumps(arguments, ensure_ascii=False)}}
        calls.append(call)
    return {**message, "tool_calls": calls} if calls else message


def _try_render(source: str, /, *messages: Message, **variables: Any) -> str:
    with ExceptionCapture():
        return render_template(source, messages, {"bos_token": "", "eos_token": "", **variables})[0]
    return ""


@lru_cache(maxsize=16)
def _requires_parts(source: str) -> bool:
    """Return whether the template `source` renders content only if it is a list of parts."""
    text = _QUESTION["content"]
    return text not in _try_render(source, _QUESTION) and text in _try_render(source, _convert_to_parts(_QUESTION))


@lru_cache(maxsize=16)
def _requires_string_arguments(source: str) -> bool:
    is_rejected = not _try_render(source, _QUESTION, _CALL_MESSAGE)
    return is_rejected and bool(_try_render(source, _QUESTION, _serialize_arguments(_CALL_MESSAGE)))
