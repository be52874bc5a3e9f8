"""Rewrites of a conversation that identify why two engines render it differently."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from tokconform.adapter_runtime.inputs import Input
from tokconform.generators.chat_templates import ChatTemplate

TRIM_CAUSE = "trim"
_COMMON_WHITESPACE = " \t\r\n"
_RARE_WHITESPACE = "\ufeff" + "".join(
    character for character in map(chr, range(0x3001)) if character.isspace() and character not in _COMMON_WHITESPACE
)
_SPACE_TABLE = str.maketrans(dict.fromkeys(_RARE_WHITESPACE, " "))
_MAX_EXACT_INTEGER = 2**53


@dataclass(frozen=True)
class Rewrite:
    """It explains a difference if both sides agree better on the rewritten conversation."""

    cause: str
    description: str
    rewrite_input: Callable[[Input], Input]
    is_performed_by_one_side: bool = True
    """Whether the output of one side must not change. `description` is then a verb phrase for that side."""


def _map_values(transform: Callable[[Any], Any], input: Input) -> Input:
    """Apply `transform` to every value in the messages of `input`, innermost first."""

    def map_value(value: Any) -> Any:
        if isinstance(value, Mapping):
            return transform({key: map_value(item) for key, item in value.items()})
        return transform(list(map(map_value, value)) if isinstance(value, list | tuple) else value)

    return input.with_fields(messages=map_value(input.messages))


def _parse_arguments(value: Any) -> Any:
    match value:
        case {"name": _, "arguments": str(arguments)}:
            with suppress(ValueError):
                return {**value, "arguments": json.loads(arguments)}
    return value


def _join_parts(value: Any) -> Any:
    match value:
        case {"role": _, "content": list(parts)} if all(isinstance(part, dict) and "text" in part for part in parts):
            return {**value, "content": "\n".join(part["text"] for part in parts)}
    return value


def _fill_content(value: Any) -> Any:
    match value:
        case {"role": _} if value.get("content") is None:
            return {**value, "content": ""}
    return value


def _rename_developer(value: Any) -> Any:
    match value:
        case {"role": "developer"}:
            return {**value, "role": "system"}
    return value


def _convert_integral_float(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _replace_large_integer(value: Any) -> Any:
    return 1 if isinstance(value, int) and abs(value) > _MAX_EXACT_INTEGER else value


def _replace_edge_whitespace(_: int, text: str) -> str:
    """Replace the rare whitespace characters at both ends of `text` with spaces, which every `trim` strips."""
    whitespace = _COMMON_WHITESPACE + _RARE_WHITESPACE
    start = len(text) - len(text.lstrip(whitespace))
    end = max(start, len(text.rstrip(whitespace)))
    return text[:start].translate(_SPACE_TABLE) + text[start:end] + text[end:].translate(_SPACE_TABLE)


def _enclose_edge_whitespace(_: int, text: str) -> str:
    return text if text == text.strip(_COMMON_WHITESPACE + _RARE_WHITESPACE) else f"a{text}a"


def _set_default(name: str, value: Any, input: Input) -> Input:
    return input if name in input.options else input.with_options(**{name: value})


def list_rewrites(templates: Iterable[ChatTemplate]) -> Iterator[Rewrite]:
    """Yield the rewrites in the order in which they are tried, including a default for each template switch."""
    for cause, description, transform in (
        ("repaired:arguments-as-string", "parses arguments that are a JSON string", _parse_arguments),
        ("repaired:parts", "joins the parts of a content into one string", _join_parts),
        ("repaired:null-content", "replaces a null or absent content with an empty string", _fill_content),
        ("repaired:developer", "renders the role developer as system", _rename_developer),
        ("number:float", "writes the number 1.0 as 1", _convert_integral_float),
    ):
        yield Rewrite(cause, description, partial(_map_values, transform))
    description = "the two write an integer above 2**53 differently"
    yield Rewrite("number:large-integer", description, partial(_map_values, _replace_large_integer), False)
    description = "the two trim different whitespace characters from the ends of a message"
    yield Rewrite(TRIM_CAUSE, description, lambda input: input.map_texts(_replace_edge_whitespace), False)
    description = "only one of the two trims spaces or line breaks from the ends of a message"
    yield Rewrite("rendered:trim", description, lambda input: input.map_texts(_enclose_edge_whitespace), False)
    switches = {name: values for template in templates for name, values in template.switches.items()}
    for name, values in switches.items():
        for value in values:
            description = f"sets {name} to {json.dumps(value)} by default"
            yield Rewrite(f"default:{name}", description, partial(_set_default, name, value))
