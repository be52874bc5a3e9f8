"""Render the generated shapes of conversation, each once for all checks, and find their defects."""

from dataclasses import dataclass, replace
from typing import Any

from tokconform.adapter_runtime.attribution import describe_tokenizer_error, raise_if_internal_error
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.libraries.jinja_environment import render_template
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.call_results import cache_by_owner
from tokconform.generators.chat_templates import ChatTemplate
from tokconform.generators.conversations import Shape, list_shapes
from tokconform.reference_model.chat_content import Defect, find_defects


@dataclass(frozen=True)
class Rendering:
    input: Input
    text: str | None = None
    """None if the template raised `error`."""
    error: str = ""
    is_crash: bool = False
    """Whether `error` is not a deliberate rejection."""
    defects: tuple[Defect, ...] = ()


def render_input(tokenizer: TokenizerUnderTest, input: Input) -> Rendering:
    with ExceptionCapture() as capture:
        text = tokenizer.run(input)["rendered"]
    if not capture.error:
        return Rendering(input, text, defects=tuple(find_defects(tokenizer, input, text)))
    raise_if_internal_error(capture.error)
    return _record_error(tokenizer, input, capture.error)


def _record_error(tokenizer: TokenizerUnderTest, input: Input, error: BaseException) -> Rendering:
    is_rejection = isinstance(error, Unsupported) or tokenizer.adapter.is_chat_rejection(error)
    return Rendering(input, error=describe_tokenizer_error(error), is_crash=not is_rejection)


def get_shapes(template: ChatTemplate) -> dict[str, Shape]:
    return {shape.name: shape for shape in list_shapes(template)}


@cache_by_owner
def render_shape(tokenizer: TokenizerUnderTest, template: ChatTemplate, name: str) -> list[Rendering]:
    """Render the shape `name` for training, and as a prompt. Omit the defects of any conversation with `tools`."""
    shape = get_shapes(template)[name]
    renderings = [render_input(tokenizer, input) for input in (shape.input, shape.prompt)]
    if name == "tools" or shape.feature == "tools" or not shape.input.options.get("tools"):
        return renderings
    schema_causes = {defect.cause for other in render_shape(tokenizer, template, "tools") for defect in other.defects}
    return [
        replace(rendering, defects=tuple(defect for defect in rendering.defects if defect.cause not in schema_causes))
        for rendering in renderings
    ]


def render_source(tokenizer: TokenizerUnderTest, template: ChatTemplate, input: Input, **variables: Any) -> Rendering:
    """Render `input` in Jinja alone, as an engine does that passes the messages on unchanged."""
    tokens = {f"{role}_token": token for role, token in tokenizer.adapter.special_tokens.items()}
    with ExceptionCapture() as capture:
        text, _ = render_template(template.source, input.messages or (), {**tokens, **input.options, **variables})
        return Rendering(input, text)
    assert capture.error
    return _record_error(tokenizer, input, capture.error)
