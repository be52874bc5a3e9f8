"""Render a chat template in the Jinja environment that transformers defines, without importing transformers."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning")
_FIXED_DATE = datetime(2025, 1, 1)
_CALLBACK_KEY = "generation callback"
"""It is not an identifier, so a template cannot read or assign it."""


class _GenerationExtension(Extension):
    """The `{% generation %}` block, which is a call block, so that a variable that is set in it is local."""

    tags = {"generation"}

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.CallBlock(self.call_method("_render_block"), [], [], body).set_lineno(line)

    @jinja2.pass_context
    def _render_block(self, context: Context, caller: Callable[[], str]) -> str:
        text = caller()
        context[_CALLBACK_KEY](len(text))
        return text


class _Namespace(jinja2.utils.Namespace):
    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        for name, value in dict(*args, **kwargs).items():
            self[name] = value

    def __setitem__(self, name: str, value: Any) -> None:
        if str(name).startswith("_"):
            raise jinja2.exceptions.SecurityError(f"a namespace attribute cannot begin with an underscore: {name!r}")
        jinja2.utils.Namespace.__setitem__(self, name, value)


def _raise_template_error(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _format_json(
    value: Any, ensure_ascii: bool = False, indent: Any = None, separators: Any = None, sort_keys: bool = False
) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys)


ENVIRONMENT = ImmutableSandboxedEnvironment(
    trim_blocks=True, lstrip_blocks=True, extensions=[_GenerationExtension, loopcontrols]
)
ENVIRONMENT.filters["tojson"] = _format_json
ENVIRONMENT.globals.update(raise_exception=_raise_template_error, namespace=_Namespace)


@lru_cache(maxsize=16)
def compile_template(source: str) -> jinja2.Template:
    return ENVIRONMENT.from_string(source)


def render_template(
    source: str, messages: Sequence[Mapping[str, Any]], variables: Mapping[str, Any]
) -> tuple[str, list[range]]:
    """Return the text of `messages`, which reach the template unchanged, and the range of each generation block."""
    text, spans = "", []

    def record_span(length: int) -> None:
        spans.append(range(len(text), len(text) + length))

    defaults = {"tools": None, "documents": None, "add_generation_prompt": False, "strftime_now": _FIXED_DATE.strftime}
    context = {**defaults, **variables, "messages": messages, _CALLBACK_KEY: record_span}
    for chunk in compile_template(source).generate(context):
        text += chunk
    return text, spans
