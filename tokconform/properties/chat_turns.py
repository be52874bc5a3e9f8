"""The prefix property of a chat: a prompt is a prefix of its turn, and a turn is a prefix of the next prompt."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from tokconform.adapter_runtime.errors import ExceptionCapture, NotEvaluated
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inference.token_text import remove_whitespace
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.properties.chat import draw_conversation
from tokconform.properties.chat_clauses import (
    REASONING_MARKER_PATTERN,
    create_clause,
    draw_training_conversation,
    get_claimed_shapes,
    list_shape_inputs,
)
from tokconform.properties.conversations import apply_template, register_chat_property
from tokconform.properties.registry import InputDiscarded, assume, list_empty_input
from tokconform.reference_model.chat import (
    ChatLayout,
    Turn,
    find_common_prefix_end,
    get_message_text,
    get_prefix_input,
    locate_turns,
    try_run_chat,
)
from tokconform.triage.shrinking import replace_text

_TURN_KINDS = ("single-turn", "tool-call", "absent-content", "reasoning")
_ORDINARY_ROLES = (("user",), ("user", "assistant"), ("system", "user"), ("system", "user", "assistant"))


def check_prefixes(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """A prompt's text and ids are a prefix of those of its turn, and appending a turn does not rewrite the history."""
    layout, messages = locate_turns(tokenizer, input), input.messages or ()
    assume(layout.turns)
    previous_chat: Mapping[str, Any] = {}
    for turn in layout.turns:
        index = turn.message_index
        turn_input, previous_role = get_prefix_input(input, index + 1), messages[index - 1].get("role")
        prompt = try_run_chat(tokenizer, get_prefix_input(input, index, add_generation_prompt=True))
        chat = try_run_chat(tokenizer, turn_input)
        if previous_role == "assistant":  # no runtime prompts the model here
            prompt = {}
        # Many templates move a later system message to the start.
        if previous_chat and prompt and all(message.get("role") != "system" for message in messages[1:index]):
            for finding in _check_history_kept(tokenizer, get_prefix_input(input, index), previous_chat, prompt):
                yield replace(finding, input_or_text=input)
        previous_chat = chat
        if not (prompt and chat):
            continue
        findings = list(_check_last_turn(tokenizer, turn_input, prompt, chat))
        yield from findings
        if turn.omitted_prompt and not findings and not is_reasoning_prefill(layout, turn):
            message = f"once another turn follows, the assistant's header lacks {turn.omitted_prompt!r}"
            yield Finding(input, message, prompt["rendered"], layout.rendered, "rendered", cause="earlier-header")


def _check_history_kept(
    tokenizer: TokenizerUnderTest, input: Input, chat: Mapping[str, Any], prompt: Mapping[str, Any]
) -> Iterator[Finding]:
    """Check that `chat`, which ends with an assistant's turn, is a prefix of `prompt`, which is that of `input`."""
    eos = tokenizer.adapter.special_tokens.get("eos")
    if eos and try_run_chat(tokenizer, input).get("rendered", "").endswith(eos) and _is_prefix(tokenizer, chat, prompt):
        return  # EOS ends every conversation, so the model did not generate it
    output = "ids" if "ids" in chat and prompt["rendered"].startswith(chat["rendered"]) else "rendered"
    if prompt[output][: len(chat[output])] != chat[output]:
        kind = "user turn" if (input.messages or ())[-1].get("role") == "user" else "tool result"
        message = f"appending a {kind} changes the {'ids' if output == 'ids' else 'rendering'} of earlier messages"
        cause = f"{kind.replace(' ', '-')}-rewrites-history"
        yield Finding(input, message, chat[output], prompt[output], output, cause=cause, severity="warned")


def _is_prefix(tokenizer: TokenizerUnderTest, prefix: Mapping[str, Any], chat: Mapping[str, Any]) -> bool:
    """Compare the text only. Some templates append EOS to a finished conversation."""
    eos = tokenizer.adapter.special_tokens.get("eos", "")
    return bool(chat["rendered"].startswith(prefix["rendered"].removesuffix(eos)))


def is_reasoning_prefill(layout: ChatLayout, turn: Turn) -> bool:
    """Return whether the prompt and the turn diverge in a reasoning block, and not in the header before it."""
    header_start = max((span.stop for span in layout.text_spans.values() if span.stop <= turn.start), default=0)
    header = layout.rendered[header_start : turn.start]
    markers = REASONING_MARKER_PATTERN.finditer(header + turn.omitted_prompt.lstrip())
    return any(marker.start() <= len(header) for marker in markers)


def _check_last_turn(
    tokenizer: TokenizerUnderTest, input: Input, prompt: Mapping[str, Any], chat: Mapping[str, Any]
) -> Iterator[Finding]:
    layout, index = locate_turns(tokenizer, input), len(input.messages or ()) - 1
    history = try_run_chat(tokenizer, get_prefix_input(input, index))
    if not (history and layout.turns and layout.turns[-1].message_index == index):
        return
    turn, prompt_text, chat_text = layout.turns[-1], prompt["rendered"], chat["rendered"]
    mismatch = Finding(input, "", prompt_text, chat_text, "rendered")
    gap = chat_text[turn.start : layout.text_spans.get(index, range(0)).start]
    if get_message_text((input.messages or ())[index])[:1].isspace():
        gap = gap.rstrip()
    if not _is_prefix(tokenizer, history, prompt):
        message = "add_generation_prompt=True changes the rendering of earlier messages"
        yield Finding(input, message, history["rendered"], prompt_text, "rendered", cause="generation-prompt")
    elif turn.omitted_prompt:
        yield describe_omitted_prompt(mismatch, layout, turn)
    elif not chat_text.startswith(prompt_text):
        message = "appending a turn changes the rendering of earlier messages"
        yield replace(mismatch, message=message, cause="turn", severity="warned")
    elif "ids" in prompt and chat["ids"][: len(prompt["ids"])] != prompt["ids"]:
        message = "the end of the prompt merges with the turn, so the prompt's ids are not a prefix of the training ids"
        yield Finding(input, message, prompt["ids"], chat["ids"], "ids", cause="prompt-ids-merge")
    elif prompt_text.endswith("\n") and set(gap) == {"\n"}:
        message = "the generation prompt ends with fewer newlines than precede the assistant's text"
        yield replace(mismatch, message=message, cause="incomplete-prompt")
    elif prompt_text == history["rendered"]:
        if re.search(r"(?i)assistant|model|bot\b|response:", REASONING_MARKER_PATTERN.split(gap)[0]):
            message = "add_generation_prompt adds nothing, though the assistant's turn has a header"
            yield Finding(input, message, actual=prompt_text, output="rendered", cause="no-generation-prompt")
        elif (ending := chat_text[turn.end :]) and "assistant" in ending.lower() and prompt_text.endswith(ending):
            message = "the generation prompt is appended even with add_generation_prompt=False"
            yield replace(mismatch, message=message, cause="generation-prompt-always", severity="warned")


def describe_omitted_prompt(finding: Finding, layout: ChatLayout, turn: Turn) -> Finding:
    """Complete `finding` for a turn that does not begin with its prompt. It may lack a prefilled reasoning block."""
    generated_text, omitted_text = layout.rendered[turn.start :], remove_whitespace(turn.omitted_prompt)
    is_only_whitespace = remove_whitespace(generated_text).startswith(omitted_text)
    is_block_empty = not omitted_text and REASONING_MARKER_PATTERN.match(generated_text.lstrip())
    if is_reasoning_prefill(layout, turn) and (is_block_empty or not is_only_whitespace):
        message = "the generation prompt begins a reasoning block that the assistant's turn does not begin with"
        return replace(
            finding,
            message=message,
            cause="reasoning-prefill",
            severity="warned",
            former_causes=("prompt-unlike-turn",),
        )
    message = "the assistant's turn does not begin with the generation prompt"
    if is_only_whitespace:
        message = "the generation prompt has other whitespace than the start of the assistant's turn"
    return replace(finding, message=message, cause="prompt-unlike-turn")


check_chat_prefix = register_chat_property(
    "chat-prefix",
    inputs=list_shape_inputs,
    shrinks=False,
    affects="fine-tuning that masks the prompt by its length, and multi-turn RL",
)(create_clause(check_prefixes))
check_chat_prefix.also(draw=draw_training_conversation, seed_key="chat_prefix", share=0.1, takes=("messages",))(
    create_clause(check_prefixes)
)


@check_chat_prefix.also(inputs=list_empty_input, shrinks=False)
def check_prompt_completes_header(tokenizer: TokenizerUnderTest, _: Input) -> Iterator[Finding]:
    """Check the text that follows the prompt in every kind of turn. It is header text if the user's turn has it too."""
    shapes = [shape for _, shape in get_claimed_shapes(tokenizer).values() if shape.name in _TURN_KINDS]
    assume(shapes and try_run_chat(tokenizer, shapes[0].input))
    layout = locate_turns(tokenizer, shapes[0].input)
    assume(layout.turns and len(layout.text_spans) == 2 and not layout.turns[0].omitted_prompt)
    rendered, start = layout.rendered, layout.turns[0].start
    prompt, gap = rendered[:start], rendered[start : layout.text_spans[1].start]
    assume(not REASONING_MARKER_PATTERN.search(prompt, layout.text_spans[0].stop))
    for shape in shapes[1:]:
        if try_run_chat(tokenizer, shape.input) and (other := locate_turns(tokenizer, shape.input)).turns:
            gap = gap[: find_common_prefix_end(gap, 0, other.rendered[other.turns[0].start :])]
    reasoning_marker = REASONING_MARKER_PATTERN.search(gap)
    gap = gap[: reasoning_marker.start()] if reasoning_marker else gap
    # After a token that names the role, a model may generate a line of metadata, which can be empty.
    is_metadata_line = (
        gap.isspace() and prompt.lower().rstrip("|｜>").endswith("assistant") and not prompt[-1].isalpha()
    )
    is_header_text = rendered[: layout.text_spans[0].start].endswith(gap) or gap.isspace() or "assistant" in gap.lower()
    if gap.strip(" ") and is_header_text and not (is_metadata_line and reasoning_marker):
        message = f"the generation prompt ends inside the assistant's header, before {gap!r}"
        finding = Finding(shapes[0].input, message, prompt + gap, prompt, "rendered", cause="incomplete-prompt")
        if prompt != try_run_chat(tokenizer, get_prefix_input(finding.input, 1)).get("rendered") or gap.isspace():
            yield replace(finding, severity="warned") if is_metadata_line else finding


@check_chat_prefix.also(inputs=list_empty_input, shrinks=False)
def check_reasoning_switch_direction(tokenizer: TokenizerUnderTest, _: Input) -> Iterator[Finding]:
    """Check that the prompt closes the reasoning block when reasoning is off, and not when it is on."""
    prompts = {shape.name: shape.prompt for _, shape in get_claimed_shapes(tokenizer).values()}
    name = next((name for name in ("enable_thinking", "thinking") if f"{name}=true" in prompts), "")
    assume(f"{name}=false" in prompts)
    enabled, disabled = (
        try_run_chat(tokenizer, prompts[f"{name}={value}"]).get("rendered", "") for value in ("true", "false")
    )
    if disabled and enabled.rstrip().endswith("</think>") and not disabled.rstrip().endswith("</think>"):
        message = f"the generation prompt closes the reasoning block with {name}=True, and not with {name}=False"
        yield Finding(
            prompts[f"{name}=true"], message, disabled, enabled, "rendered", cause="reasoning-switch-inverted"
        )


@check_chat_prefix.also(inputs=list_empty_input, shrinks=False)
def require_accepted_conversation(tokenizer: TokenizerUnderTest, _: Input) -> None:
    """Raise `NotEvaluated` if the template rejects every ordinary conversation, so that no chat check has an input."""
    assume(tokenizer.adapter.get_settings().get("chat_template"), "the tokenizer has no chat template")
    reasons = []
    for roles in _ORDINARY_ROLES:
        messages = [{"role": role, "content": tokenizer.tokens.sample_word} for role in roles]
        with ExceptionCapture() as capture:  # the other clauses report any other exception
            apply_template(tokenizer, Input(messages=messages))
        assume(isinstance(capture.error, InputDiscarded))
        assert capture.error
        reasons.append(capture.error.__cause__)
    raise NotEvaluated(
        f"the chat template rejects every ordinary conversation ({reasons[0]}), so no chat check ran. "
        "If it takes only a special format, pass --skip 'chat-*'"
    )


@check_chat_prefix.also(draw=draw_conversation, seed_key="continues_the_last_message", share=0.25, takes=("messages",))
def check_continue_final_message(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    assume("continue_final_message" in tokenizer.adapter.chat_options and input.texts)
    final_text = f"qz{input.texts[-1]}"
    delimited_input = replace_text(input, len(input.texts) - 1, final_text)
    # Some backends accept a final assistant message only with continue_final_message.
    finished_outputs = call_if_supported(lambda: apply_template(tokenizer, delimited_input))
    assume(finished_outputs or not tokenizer.adapter.get_settings().get("chat_template"))
    # If the template moves reasoning or escapes a control token, transformers deliberately rejects the call.
    assume(finished_outputs is None or final_text.strip() in finished_outputs["rendered"])
    rendered = apply_template(tokenizer, delimited_input.with_options(continue_final_message=True))["rendered"]
    if not rendered.rstrip().endswith(final_text.rstrip()):
        message = "with continue_final_message=True, the rendered chat does not end with the final message"
        yield Finding(input, message, actual=rendered, output="rendered", cause="continued")
