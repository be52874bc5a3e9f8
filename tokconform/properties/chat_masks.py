"""The loss mask of a chat covers what the model must generate, and nothing else."""

import re
from collections.abc import Iterator

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.libraries.jinja_environment import REASONING_FIELDS
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.chat_templates import select_template
from tokconform.properties.chat_clauses import (
    REASONING_MARKER_PATTERN,
    create_clause,
    draw_training_conversation,
    list_shape_inputs,
)
from tokconform.properties.conversations import register_chat_property, require_jinja_template
from tokconform.properties.registry import assume
from tokconform.reference_model.chat import (
    MARKER_PATTERN,
    ChatLayout,
    build_training_example,
    list_call_names,
    locate_turns,
)

_SPAN_SEPARATOR = " | "
_MESSAGES = {
    "text-not-trained": "assistant_masks omits the assistant's text",
    "call-not-trained": "assistant_masks omits a part of a tool call",
    "reasoning-not-trained": "assistant_masks omits a part of the reasoning block",
    "markup-not-trained": "assistant_masks omits what the model generates between the prompt and its text",
    "stop-token-not-trained": "assistant_masks omits the token that ends the turn, so the model never learns to stop",
    "message-trained": "assistant_masks covers a message that is not the assistant's",
    "tool-result-trained": "assistant_masks covers a tool result",
    "header-trained": "assistant_masks covers a header, which the model never generates",
    "prefill-trained": "assistant_masks covers the end of the generation prompt, which the model never generates",
}


def check_loss_mask(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """`assistant_masks` covers the assistant's text, calls and stop token, and no header or other message."""
    require_jinja_template(tokenizer)
    source = select_template(tokenizer, input).source
    layout = locate_turns(tokenizer, input)
    rendered = layout.rendered
    assume(layout.turns)
    expected = _SPAN_SEPARATOR.join(rendered[turn.start : turn.end].strip() for turn in layout.turns)
    if source and "endgeneration" not in source:
        message = "the chat template has no {% generation %} tags, so transformers' assistant_masks is all zeros"
        affects = "fine-tuning with return_assistant_tokens_mask=True, such as trl's assistant_only_loss"
        yield Finding(input, message, expected, "", cause="no-generation-tags", severity="warned", affects=affects)
        return
    spans = _get_trained_spans(tokenizer, input)
    is_trained = bytearray(len(rendered))
    for start, end in spans:
        is_trained[start:end] = b"\1" * (end - start)
    actual = _SPAN_SEPARATOR.join(rendered[run.start() : run.end()].strip() for run in re.finditer(b"\1+", is_trained))
    for cause, start, end in _list_regions(tokenizer, input, layout):
        wrong_runs = re.compile(b"\0+" if cause.endswith("not-trained") else b"\1+").finditer(is_trained, start, end)
        wrong_text = "".join(rendered[run.start() : run.end()] for run in wrong_runs)
        if wrong_text.strip(" " if cause == "prefill-trained" else None):
            yield Finding(
                input,
                _MESSAGES[cause],
                expected,
                actual,
                cause=cause,
                severity="warned" if cause in ("prefill-trained", "markup-not-trained") else "failed",
                former_cause_globs=("assistant-masks*",),
            )


def _get_trained_spans(tokenizer: TokenizerUnderTest, input: Input) -> list[tuple[int, int]]:
    """Return the character ranges that the tokenizer's own mask covers."""
    if "return_assistant_tokens_mask" not in tokenizer.adapter.chat_options:
        raise Unsupported("the tokenizer cannot return assistant_masks")
    if not tokenizer.adapter.has_vocabulary:
        return list(tokenizer.run(input.with_options(return_assistant_tokens_mask=True))["generation_spans"])
    example = build_training_example(tokenizer, input)
    assume(len(example.offsets) == len(example.mask))
    return [(example.offsets[span[0]][0], example.offsets[span[-1]][1]) for span in example.spans]


def _list_regions(tokenizer: TokenizerUnderTest, input: Input, layout: ChatLayout) -> Iterator[tuple[str, int, int]]:
    """Yield the start and end of each part of the chat, after the cause of a finding if the mask is wrong there."""
    messages, rendered = input.messages or (), layout.rendered
    for index, span in layout.text_spans.items():
        role = messages[index].get("role")
        if role != "assistant":
            yield "tool-result-trained" if role in ("tool", "ipython") else "message-trained", span.start, span.stop
    for turn in layout.turns:
        earlier_ends = [span.stop for span in layout.text_spans.values()] + [other.end for other in layout.turns]
        header_start = max((end for end in earlier_ends if end <= turn.start), default=0)
        reasoning_marker = REASONING_MARKER_PATTERN.search(rendered, header_start, turn.start)
        header = rendered[header_start : reasoning_marker.start() if reasoning_marker else turn.start]
        header_end = header_start + len(header.rstrip())
        yield "header-trained", header_start, header_end
        if header_end > header_start and not turn.omitted_prompt:
            yield "prefill-trained", header_end, turn.start

        text_span = layout.text_spans.get(turn.message_index, range(turn.start, turn.start))
        markers = MARKER_PATTERN.finditer(rendered, turn.payload_end, turn.end)
        stop_start = next((marker.start() for marker in markers if marker.end() == turn.end), turn.end)
        yield "text-not-trained", max(text_span.start, turn.start), text_span.stop
        if not turn.omitted_prompt:
            has_reasoning = any(map(messages[turn.message_index].get, REASONING_FIELDS))
            yield "reasoning-not-trained" if has_reasoning else "markup-not-trained", turn.start, text_span.start
        if list_call_names(messages[turn.message_index]):
            yield "call-not-trained", turn.payload_end if turn.omitted_prompt else text_span.stop, stop_start
        if turn.limit < len(rendered) or tokenizer.adapter.has_vocabulary:  # else it may be an EOS after the stop token
            yield "stop-token-not-trained", stop_start, turn.end
        is_delimited = turn.start < turn.payload_end and turn.limit < len(rendered)  # an empty turn has no known end
        if is_delimited and all(turn.limit != other.start for other in layout.turns):
            yield "header-trained", turn.end, turn.limit


check_chat_assistant_mask = register_chat_property(
    "chat-assistant-mask", inputs=list_shape_inputs, shrinks=False, affects="fine-tuning on the assistant's turns only"
)(create_clause(check_loss_mask))
check_chat_assistant_mask.also(
    draw=draw_training_conversation, seed_key="chat_assistant_mask", share=0.25, takes=("messages",)
)(create_clause(check_loss_mask))
