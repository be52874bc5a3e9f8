"""Make a clause of a function that checks one conversation, with the severity that the conversation's shape has."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import wraps

from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.call_results import cache_by_owner
from tokconform.generators.chat_templates import ChatTemplate, list_templates
from tokconform.generators.conversations import Shape, list_shapes
from tokconform.generators.drawing import Draw
from tokconform.generators.workload import Workload
from tokconform.properties.conversations import adapt_conversation, apply_template, has_template_token
from tokconform.properties.registry import InputDiscarded, assume
from tokconform.reference_model.chat import try_run_chat

type ConversationCheck = Callable[[TokenizerUnderTest, Input], Iterator[Finding]]

REASONING_MARKER_PATTERN = re.compile(r"(?i)[<\[][^\s<>\[\]]*(?:think|thought|reason)|<[^\s<>]+>(?:thought|analysis)")
"""Matches the start of a marker that opens or closes a reasoning block."""


@cache_by_owner
def get_claimed_shapes(tokenizer: TokenizerUnderTest) -> dict[str, tuple[ChatTemplate, Shape]]:
    """Return the shapes that each of the model's templates claims, by the `repr` of their input."""
    shapes: dict[str, tuple[ChatTemplate, Shape]] = {}
    for template in list_templates(tokenizer):
        for shape in list_shapes(template) if template.source else ():
            if shape.is_claimed_by(template):
                shapes.setdefault(repr(shape.input), (template, shape))
    return shapes


def is_ordinary_shape(template: ChatTemplate, shape: Shape) -> bool:
    return shape.usage != "less-common" or not template.switches.keys().isdisjoint(shape.input.options)


def list_shape_inputs(workload: Workload) -> list[Input]:
    """Return a conversation of each shape. A tokenizer without a Jinja template gets only a minimal one."""
    if inputs := [shape.input for _, shape in get_claimed_shapes(workload.tokenizer).values()]:
        return inputs
    return [Input(messages=[{"role": role, "content": workload.pools.words[0]} for role in ("user", "assistant")])]


def draw_training_conversation(draw: Draw) -> Input:
    """Draw a conversation whose replies begin with a letter. Other characters may merge with any prompt."""
    messages = draw.draw_conversation()
    for message in messages:
        if message["role"] == "assistant":
            message["content"] = f"a{message['content']}"
    return Input(messages=messages)


@cache_by_owner
def _list_ordinary_causes(tokenizer: TokenizerUnderTest, check: ConversationCheck) -> set[str]:
    causes: set[str] = set()
    for template, shape in get_claimed_shapes(tokenizer).values():
        if is_ordinary_shape(template, shape) and try_run_chat(tokenizer, shape.input):
            with suppress(InputDiscarded):
                causes.update(finding.cause for finding in check(tokenizer, shape.input))
    return causes


def create_clause(check: ConversationCheck) -> ConversationCheck:
    """Wrap `check`. On a less common shape a finding is a warning, and is omitted if an ordinary shape has it too."""

    @wraps(check)
    def evaluate_conversation(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
        if not (entry := get_claimed_shapes(tokenizer).get(repr(input))):
            apply_template(tokenizer, input)  # discards a conversation that the template rejects
            assume(not (tokenizer.adapter.has_vocabulary and has_template_token(tokenizer, input)))
            for finding in check(tokenizer, adapt_conversation(tokenizer, input)):
                yield replace(finding, input_or_text=input)
            return
        template, shape = entry
        assume(try_run_chat(tokenizer, input))  # the rendering properties report an exception
        for finding in check(tokenizer, input):
            located = replace(finding, origin=finding.origin or template.origin)
            if is_ordinary_shape(template, shape):
                yield located
            elif finding.cause not in _list_ordinary_causes(tokenizer, check):
                yield replace(located, severity="warned", affects=f"conversations of the shape {shape.name!r}")

    return evaluate_conversation
