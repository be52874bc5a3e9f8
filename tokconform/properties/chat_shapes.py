"""The property that a chat template preserves or rejects each shape of conversation, and the table of the outcomes."""

import copy
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any
from weakref import WeakKeyDictionary

from jinja2 import Undefined

from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inference.token_text import remove_whitespace
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.check_requirements import CheckRequirements
from tokconform.generators.call_results import cache_by_owner
from tokconform.generators.chat_templates import ChatTemplate, list_templates, select_template
from tokconform.generators.conversations import Shape, list_requirements, list_shapes
from tokconform.generators.workload import Workload
from tokconform.properties.conversations import is_plain_conversation, register_chat_property
from tokconform.properties.registry import InputDiscarded
from tokconform.reference_model.chat import try_run_chat
from tokconform.reference_model.chat_content import Defect
from tokconform.reference_model.shape_renderings import Rendering, get_shapes, render_input, render_shape, render_source

_TABLES: WeakKeyDictionary[TokenizerUnderTest, list[dict[str, Any]]] = WeakKeyDictionary()
_OTHER_DATE = datetime(2031, 7, 19, 13, 45)


def _generate_shape_inputs(workload: Workload) -> Iterator[Input]:
    """Yield the shapes of every template, and then store the tables."""
    tokenizer = workload.tokenizer
    templates = list_templates(tokenizer)
    inputs = [shape.input for template in templates for shape in list_shapes(template)]
    if not templates[0].source:
        with ExceptionCapture() as capture:
            tokenizer.run(list_shapes(templates[0])[0].prompt.without_options("add_generation_prompt"))
        if isinstance(capture.error, Unsupported):
            raise capture.error
        if not tokenizer.adapter.takes_whole_messages:
            yield from (input for input in inputs if is_plain_conversation(input) and not input.options)
            return
    yield from inputs
    _TABLES[tokenizer] = [_build_table(tokenizer, template) for template in templates]


@register_chat_property(
    "chat-shapes", inputs=_generate_shape_inputs, shrinks=False, requirements=CheckRequirements(is_reported_last=True)
)
def check_chat_shapes(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Tools, calls, results, reasoning and parts are rendered once, in order and undamaged, or else rejected."""
    template = select_template(tokenizer, input)
    shape = next((shape for shape in list_shapes(template) if input in (shape.input, shape.prompt)), None)
    if shape is None:  # the user's own conversation
        rendering = render_input(tokenizer, input)
        if rendering.error and not rendering.is_crash:
            raise InputDiscarded(f"the chat template rejects the conversation: {rendering.error}")
        yield from _report_rendering(rendering)
    elif shape.is_claimed_by(template):
        for finding in _list_new_findings(tokenizer, template, shape):
            finding = replace(finding, cause=f"{finding.cause}/{shape.name}", origin=template.origin)
            if template.name != "default":
                message = f"with the template {template.name!r}, {finding.message}"
                finding = replace(finding, message=message, cause=f"{finding.cause}/{template.name}")
            if shape.usage == "less-common" or finding.severity == "warned":
                finding = replace(finding, severity="warned", affects=f"conversations of the shape {shape.name!r}")
            if finding.severity == "failed" or not finding.cause.startswith("raises"):
                yield finding


def _report_rendering(rendering: Rendering) -> Iterator[Finding]:
    if rendering.is_crash:
        yield Finding(rendering.input, f"the chat template raised {rendering.error}", cause="raises")
    for defect in rendering.defects:
        if defect.subject != "earlier-reasoning":  # chat-prefix reports it as rewritten history
            expected = None if defect.subject == "prompt" else defect.value
            yield Finding(
                rendering.input, defect.message, expected, _get_excerpt(rendering, defect), cause=defect.cause
            )


def _get_excerpt(rendering: Rendering, defect: Defect) -> str:
    """Return the rendered text without its preamble, which reports would show in place of `defect`."""
    messages = [message for message in rendering.input.messages or () if message.get("role") == "user"]
    anchors = [defect.value] if defect.subject == "prompt" else Input(messages=messages).texts
    text = rendering.text or ""
    if defect.subject in ("system", "tool", "schema", "document") or not (anchors and anchors[0]):
        return text
    return text[max(text.find(anchors[0]), 0) :]


def _list_new_findings(tokenizer: TokenizerUnderTest, template: ChatTemplate, shape: Shape) -> list[Finding]:
    """Return one finding of `shape` for each cause that no simpler shape has."""
    if template.name != "default" and render_shape(tokenizer, template, "single-turn")[0].is_crash:
        return []  # it takes tools or documents in a custom format
    names = [] if shape.usage == "plain" else ["system", "special-characters"]
    if shape.has_parts and shape.name != "parts":
        names.append("parts")
    shapes, base = get_shapes(template), shape
    if shape.name.endswith("null-content") and "tool_calls" in template.features:
        names += {"absent-content", "null-content"} - {shape.name}
    while base.base:
        names.append(base.base)
        base = shapes[base.base]
    known_causes = {finding.cause for name in names for finding in _list_findings(tokenizer, template, name)}
    new_findings: dict[str, Finding] = {}
    for finding in _list_findings(tokenizer, template, shape.name):
        # A template that loses the parts of a user's message loses those of any role.
        causes = {finding.cause, re.sub("^(system|result)-", "content-", finding.cause) if shape.has_parts else ""}
        if known_causes.isdisjoint(causes):
            new_findings.setdefault(finding.cause, finding)
    return list(new_findings.values())


@cache_by_owner
def _list_findings(tokenizer: TokenizerUnderTest, template: ChatTemplate, name: str) -> list[Finding]:
    shape, renderings = get_shapes(template)[name], render_shape(tokenizer, template, name)
    findings = [finding for rendering in renderings for finding in _report_rendering(rendering)]
    if shape.is_equivalent and not any(rendering.defects for rendering in renderings):
        findings += _compare_representations(tokenizer, template, shape)
    if renderings[0].text is not None and not findings:
        findings += _find_ignored_values(tokenizer, template, shape)
        findings += _find_misattributed_results(shape, renderings[0].text)
    return findings


def _find_misattributed_results(shape: Shape, text: str) -> Iterator[Finding]:
    """Each call has one result and its own tool, so `text` must contain each id, and each name, equally often."""
    results = [message for message in shape.input.messages or () if message.get("role") == "tool"]
    turns = text.partition(shape.input.texts[0])[2]  # the instructions for tools may have an example
    for key in ("tool_call_id", "name"):
        if len({turns.count(result[key]) for result in results}) > 1:
            message = f"a result is rendered with the {key} of another call"
            yield Finding(shape.input, message, actual=text, output="rendered", cause="result-misattributed")


def _has_null_fields(shape: Shape) -> bool:
    return any(None in message.values() for message in shape.input.messages or ())


def _compare_representations(tokenizer: TokenizerUnderTest, template: ChatTemplate, shape: Shape) -> Iterator[Finding]:
    renderings, base_renderings = (render_shape(tokenizer, template, name) for name in (shape.name, shape.base))
    comparisons = [("", base, rendering) for base, rendering in zip(base_renderings, renderings, strict=True)]
    messages = shape.input.messages or ()
    if template.source and _has_null_fields(shape):
        base, rendering = (render_source(tokenizer, template, pair[0].input) for pair in (base_renderings, renderings))
        comparisons.append((" where null fields are not dropped first", base, rendering))
    if template.source and shape.name == "empty-tools":
        input = base_renderings[0].input
        base, rendering = (render_source(tokenizer, template, input, tools=value) for value in (None, Undefined()))
        comparisons.append((" where tools is undefined instead of None", base, rendering))
    # The caller chooses the whitespace of arguments that are a string.
    normalize = remove_whitespace if shape.name == "arguments-as-string" else str
    for condition, base, rendering in comparisons:
        if base.text is None:
            continue
        if rendering.text is None:
            # Any other crash is a rejection of the representation. These two are what clients send with a call.
            if rendering.is_crash and any(message.get("content") is None or condition for message in messages):
                message = f"the chat template raised {rendering.error}{condition}"
                yield Finding(rendering.input, message, cause="representation-raises", severity="warned")
        elif normalize(base.text) != normalize(rendering.text):
            message = f"the text differs from that of the equivalent shape {shape.base}{condition}"
            yield Finding(rendering.input, message, base.text, rendering.text, "rendered", cause="representation")


def _find_ignored_values(tokenizer: TokenizerUnderTest, template: ChatTemplate, shape: Shape) -> Iterator[Finding]:
    """Yield a finding if a value that is not a text has no effect: a schema keyword, a call id or a switch."""

    def render_text(input: Input) -> str | None:
        return try_run_chat(tokenizer, input).get("rendered")

    variants: dict[str, Input] = {}
    text = render_shape(tokenizer, template, shape.name)[1].text
    if shape.name == "tools":
        first, second = (copy.deepcopy(shape.input.options["tools"]) for _ in range(2))
        first[0]["function"]["parameters"]["required"] = ["days"]
        second[0]["function"]["parameters"]["properties"]["days"]["type"] = "boolean"
        variants["which parameters are required"] = shape.prompt.with_options(tools=first)
        variants["the type of a parameter"] = shape.prompt.with_options(tools=second)
    *history, result = shape.prompt.messages or [{}]
    if shape.name == "tool-result" and result["tool_call_id"] in str(text):
        variant = shape.prompt.with_fields(messages=[*history, {**result, "tool_call_id": "call99999"}])
        variants["the tool_call_id of a result, although it has the id of the call"] = variant
    name, _, value = shape.name.partition("=")
    # Another switch may matter only to a conversation that is not generated, unless setting it has an effect.
    if value == "false" and (name == "enable_thinking" or text != render_text(shape.prompt.without_options(name))):
        inputs = (input for other in list_shapes(template) for input in (other.prompt, other.input))
        pairs = ([render_text(input.with_options(**{name: value})) for value in (True, False)] for input in inputs)
        if all(first == second for first, second in pairs):
            variants[f"whether {name} is true or false"] = shape.prompt.with_options(**{name: True})
    for description, variant in variants.items():
        if text is not None and text == render_text(variant):
            message = f"the prompt does not depend on {description}"
            yield Finding(shape.prompt, message, actual=text, output="rendered", cause="ignored", severity="warned")


def get_shape_tables(tokenizer: TokenizerUnderTest) -> list[dict[str, Any]] | None:
    """Return what each template does with each shape, or None if `chat-shapes` has not run on `tokenizer`."""
    return _TABLES.get(tokenizer)


def _build_table(tokenizer: TokenizerUnderTest, template: ChatTemplate) -> dict[str, Any]:
    return {
        "name": template.name,
        "shapes": {name: _classify_shape(tokenizer, template, name) for name in _list_table_rows(template)},
        "requires": list_requirements(template),
        "depends_on_date": _depends_on_date(tokenizer, template),
    }


def _list_table_rows(template: ChatTemplate) -> list[str]:
    """Return the names of the shapes, with only the first one of a feature that `template` does not claim."""
    shapes = get_shapes(template)
    claimed_names = {name for name, shape in shapes.items() if shape.is_claimed_by(template)}
    listed_names = {*claimed_names, "tool-call", "tool-result"}
    listed_bases = claimed_names & {"single-turn", "reasoning"}
    return [name for name, shape in shapes.items() if name in listed_names or shape.base in listed_bases]


def _classify_shape(tokenizer: TokenizerUnderTest, template: ChatTemplate, name: str) -> str:
    renderings = render_shape(tokenizer, template, name)
    reply = Input(messages=(renderings[0].input.messages or ())[-1:])
    is_plain_reply = is_plain_conversation(reply) and "<think>" not in reply.texts[0]
    # Some backends render only prompts.
    uses_prompt = is_plain_reply and render_shape(tokenizer, template, "single-turn")[0].text is None
    if renderings[1 if uses_prompt else 0].text is None:
        return "rejected"
    shape = get_shapes(template)[name]
    if template.source and _has_null_fields(shape) and render_source(tokenizer, template, shape.input).error:
        return "rejected"
    kinds = {defect.kind for rendering in renderings for defect in rendering.defects}
    if "dropped" in kinds:
        return "dropped"
    differs = any(finding.cause == "representation" for finding in _list_findings(tokenizer, template, name))
    return "corrupted" if kinds or differs else "preserved"


def _depends_on_date(tokenizer: TokenizerUnderTest, template: ChatTemplate) -> bool:
    if "strftime_now" not in template.source:
        return False
    prompts = [get_shapes(template)[name].prompt for name in ("single-turn", "system", "tools")]
    return any(
        render_source(tokenizer, template, prompt)
        != render_source(tokenizer, template, prompt, strftime_now=_OTHER_DATE.strftime)
        for prompt in prompts
    )
