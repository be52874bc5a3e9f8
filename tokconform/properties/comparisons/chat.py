"""Compare how two tokenizers apply their chat templates."""

from collections.abc import Iterator
from dataclasses import replace

from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.comparison.chat_differences import explain_conversation, list_chat_templates
from tokconform.comparison.chat_rewrites import TRIM_CAUSE
from tokconform.comparison.chat_templates import generate_conversations
from tokconform.comparison.pair import Pair
from tokconform.comparison.workload import PairWorkload
from tokconform.generators.chat_templates import ChatTemplate
from tokconform.generators.conversations import adapt_input, list_shapes
from tokconform.properties.comparisons.chat_shapes import (
    compare_shapes,
    is_accepted_only_by_other_engine,
    mark_as_uncommon,
    report_unexplained_difference,
)
from tokconform.properties.conversations import is_plain_conversation
from tokconform.properties.registry import assume

_EDGE_CHARACTERS = " \n\xa0\x85\x1c\u3000\ufeff"
"""Python, JavaScript and C each classify another subset of these as whitespace."""


def _generate_branch_inputs(pair: Pair, is_plain: bool) -> Iterator[Input]:
    """Yield the plain or the other conversations that exercise each template that both sides have and that differs."""
    parameters = {*pair.old.adapter.chat_options, *pair.new.adapter.chat_options}
    for difference in pair.template_differences:
        for input in generate_conversations(difference, parameters) if difference.old and difference.new else ():
            has_variables = bool(input.options.keys() - {"add_generation_prompt", "chat_template"})
            if is_plain == (is_plain_conversation(input) and not has_variables):
                yield input


def _surround_texts(input: Input, character: str) -> Input:
    return input.map_texts(lambda _, text: f"{character}{text}{character}")


def generate_plain_inputs(workload: PairWorkload) -> Iterator[Input]:
    for template in list_chat_templates(workload.pair) or [ChatTemplate("")]:
        for shape in list_shapes(template):
            if shape.usage == "plain":
                yield from (shape.input, shape.prompt)
            if shape.name == "multi-turn":
                yield from (_surround_texts(shape.prompt, character) for character in _EDGE_CHARACTERS)
    yield from _generate_branch_inputs(workload.pair, is_plain=True)


def check_same_chat(pair: Pair, input: Input) -> Iterator[Finding]:
    if templates := list_chat_templates(pair):
        input = adapt_input(templates[0], input)
    findings, renderings = explain_conversation(pair, input)
    for finding in findings:
        if finding.cause == TRIM_CAUSE:
            finding = mark_as_uncommon(pair, finding, "messages that begin or end with such a character")
        yield finding
    if not is_accepted_only_by_other_engine(pair, renderings):
        for finding in report_unexplained_difference(pair, renderings):
            yield replace(finding, input_or_text=input)


def generate_uncommon_inputs(workload: PairWorkload) -> Iterator[Input]:
    """Yield further conversations for a changed branch, unless a shape has already shown a difference."""
    if workload.pair.template_differences and not compare_shapes(workload.pair).has_differences:
        yield from _generate_branch_inputs(workload.pair, is_plain=False)


def check_same_uncommon_chat(pair: Pair, input: Input) -> Iterator[Finding]:
    assume(input.messages)
    for finding in check_same_chat(pair, input):
        yield mark_as_uncommon(pair, finding, "conversations with this role, field or variable")


def check_chat_template_presence(pair: Pair, input: Input) -> Iterator[Finding]:
    assume(pair.can_both_store_templates, "one of the two has no chat template")
    probe = Input(messages=[{"role": "user", "content": pair.new.tokens.sample_word}])
    old_has_template, new_has_template = pair.query_both_sides(
        lambda side: call_if_supported(lambda: side.run(probe)) is not None
    )
    assume(old_has_template or new_has_template, "neither has a chat template")
    if not (old_has_template and new_has_template):
        message = f"only {pair.old_name if old_has_template else 'this tokenizer'} has a chat template"
        yield Finding(Input(), message, cause="template-lost" if old_has_template else "template-gained")
