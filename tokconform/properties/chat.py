"""Properties of chat templates: the rendered text contains every message, and the ids match it."""

import copy
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from tokconform.adapter_runtime.attribution import raise_if_internal_error
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported, describe_error
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.outputs import compare_values
from tokconform.generators.call_factors import find_pad_id
from tokconform.generators.call_results import STAGE_OPTIONS, get_call
from tokconform.generators.calls import list_chat_calls
from tokconform.generators.chat_templates import select_template
from tokconform.generators.drawing import Draw
from tokconform.generators.own_constants import find_template_keyword
from tokconform.generators.workload import Workload
from tokconform.properties.batches import compare_batch
from tokconform.properties.calls import discard_on_error
from tokconform.properties.conversations import (
    NAMED_TEMPLATE_OPTIONS,
    adapt_conversation,
    apply_template,
    find_template_markers,
    get_template_names,
    has_reserved_token,
    has_template_token,
    is_plain_conversation,
    register_chat_property,
    require_jinja_template,
)
from tokconform.properties.padding import compare_padding
from tokconform.properties.registry import InputDiscarded, assume
from tokconform.properties.tensors import compare_tensors, require_tensor_call
from tokconform.properties.truncation import compare_truncation

_CALL_OPTIONS = [name for names in STAGE_OPTIONS.values() for name in names]


def draw_conversation(draw: Draw) -> Input:
    return Input(messages=draw.draw_conversation())


def _generate_long_conversations(workload: Workload) -> Iterator[Input]:
    """Yield a conversation of each size, extended to end with the assistant."""
    for size in workload.list_sizes("turns"):
        roles = ["user", "assistant"] * ((size + 1) // 2)
        contents = (workload.pools.build_sentence(1, index) for index in range(len(roles)))
        yield Input(messages=[{"role": role, "content": text} for role, text in zip(roles, contents, strict=True)])


def _draw_prompt(draw: Draw) -> Input:
    """Draw a conversation that ends with a user message, because some backends accept no other."""
    return Input(messages=draw.draw_conversation()[:-1], options={"add_generation_prompt": True})


def draw_conversation_or_prompt(draw: Draw) -> Input:
    return _draw_prompt(draw) if draw.draw_boolean() else draw_conversation(draw)


@register_chat_property(
    "chat-ids-match-text",
    inputs=_generate_long_conversations,
    draw=draw_conversation,
    seed_key="chat_ids_match_text",
    share=0.5,
)
def check_chat_ids_match_text(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """`apply_chat_template` returns the ids of its rendered text, with no duplicate BOS token."""
    require_jinja_template(tokenizer)
    assume(tokenizer.adapter.has_vocabulary, "a bare chat template has no vocabulary")
    outputs = apply_template(tokenizer, input)
    assume(
        tokenizer.adapter.encodes_rendered_chat,
        "a custom tokenizer may build the ids without encoding the rendered text",
    )
    ids, bos_id = outputs["ids"], tokenizer.adapter.special_ids.get("bos")
    expected = tokenizer.encode_content(outputs["rendered"])
    if has_reserved_token(tokenizer, input):  # the tokenizer may encode it as ordinary text, to prevent an injection
        assume(all(ids.count(id) >= expected.count(id) for id in tokenizer.tokens.added_tokens.keys() & expected))
    yield from compare_values(input, "ids", expected, ids, "the ids differ from those of the rendered text")
    if has_reserved_token(tokenizer, input):
        return
    if ids[:2] == [bos_id, bos_id]:
        yield Finding(input, "the conversation begins with two BOS tokens", actual=ids, output="ids", cause="two-bos")
    for token, count in Counter(tokenizer.reserved_tokens.pattern.findall(outputs["rendered"])).items():
        token_id = tokenizer.adapter.control_tokens.get(token)
        if ids.count(token_id) < count and token_id in tokenizer.encode_content(token):
            message = f"the chat template writes {token}, but beside a message it is encoded as ordinary text"
            yield Finding(input, message, actual=ids, output="ids", cause="special-token-split")


@check_chat_ids_match_text.also(inputs=list_chat_calls, takes=("messages", "conversations"))
def check_chat_call(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Check that a chat is batched, truncated, padded and converted to tensors as its ids would be in any call."""
    adapter = tokenizer.adapter
    assume("truncation" in adapter.chat_options and input.row_count != 0)
    rows = input.split_rows()
    for row in rows:  # discards a conversation that the template rejects
        with discard_on_error():
            token_count = len(apply_template(tokenizer, row.without_options(*_CALL_OPTIONS))["ids"])
    rows = [adapt_conversation(tokenizer, row) for row in rows]
    adapted = rows[0] if input.row_count is None else rows[0].with_rows(rows)
    if "return_assistant_tokens_mask" in adapter.chat_options:
        adapted = adapted.with_options(return_assistant_tokens_mask=True)
    variants = [adapted]
    if not input.options:
        max_lengths = range(max(token_count - 6, 1), token_count, 2)
        variants = [adapted.with_options(truncation=True, max_length=length) for length in max_lengths]
    for variant in variants:
        for symptom, compare_stage in _list_chat_stages(tokenizer, variant):
            with suppress(InputDiscarded):
                for finding in compare_stage():
                    yield replace(finding, input_or_text=input, symptom=symptom)
                    return


def _list_chat_stages(
    tokenizer: TokenizerUnderTest, input: Input
) -> Iterator[tuple[str, Callable[[], Iterator[Finding]]]]:
    """Yield the symptom and the comparison of each stage of the call `input`."""
    if input.row_count:
        yield "batch", lambda: compare_batch(tokenizer, get_call(tokenizer, input).get_stage("encoding"))
    yield "truncated", lambda: compare_truncation(tokenizer, input)
    if find_pad_id(tokenizer) is not None:
        yield "padded", lambda: compare_padding(tokenizer, input)
    yield "tensor", lambda: compare_tensors(tokenizer, require_tensor_call(tokenizer, input), ())


def _generate_content_inputs(workload: Workload) -> Iterator[Input]:
    yield from _generate_long_conversations(workload)
    for marker in find_template_markers(workload.tokenizer):
        yield Input(messages=[{"role": "user", "content": f"a {marker} b"}])


@register_chat_property(
    "chat-keeps-content", inputs=_generate_content_inputs, draw=draw_conversation, seed_key="chat_keeps_content"
)
def check_chat_keeps_content(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """The rendered chat contains every message once and in order; a template may strip outer whitespace."""
    return _check_messages_rendered(tokenizer, input)


@check_chat_keeps_content.also(draw=_draw_prompt, seed_key="chat_keeps_content", share=0.25, takes=("messages",))
def check_prompt_keeps_content(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    return _check_messages_rendered(tokenizer, input)


def _check_messages_rendered(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    assume(is_plain_conversation(input), "chat-shapes checks a conversation with tools, parts or reasoning")
    # The delimiters make each message unique, and protect its outer whitespace.
    delimited_input = input.map_texts(lambda index, text: f"qz{index}{text}{index}zq")
    rendered = _remove_escapes(apply_template(tokenizer, delimited_input)["rendered"])
    assume(not has_template_token(tokenizer, input))
    turns = [(message["role"], _remove_escapes(message["content"])) for message in delimited_input.messages or ()]
    last_user_text = [text for role, text in turns if role == "user"][-1]
    has_system_message = any(role == "system" and text in rendered for role, text in turns)
    search_start = 0
    for index, (role, text) in enumerate(turns):
        count = rendered.count(text)
        if role == "system" and has_system_message and f"qz{index}" not in rendered:
            message = "the chat template silently keeps only one of several system messages"
            finding = Finding(input, message, text, rendered, "rendered", cause="several-system-messages")
            yield replace(finding, severity="warned", affects="conversations with more than one system message")
        elif role == "system" and count == 1 and rendered.find(text) < rendered.rfind(last_user_text):
            continue  # some templates move the system message to the last user turn
        elif role != "user" and not count and find_template_keyword(tokenizer, text):
            continue  # the template interprets a keyword by design, such as `/no_think` in a system message
        elif count > 1 or rendered.find(text, search_start) < 0:
            problem = "repeated" if count > 1 else "missing, changed or out of order"
            message = f"the {role} message is {problem} in the rendered chat (sent with delimiters, as {text[:40]!r})"
            yield Finding(input, message, text, rendered, "rendered", role)
            return
        else:
            search_start = rendered.find(text, search_start) + len(text)


def _remove_escapes(text: str) -> str:
    """Undo the escaping of control tokens, as in `< |end|>`, which some templates apply to prevent injection."""
    return re.sub(r"(?<=<)[ \u200b]+", "", text)


def _generate_named_template_inputs(workload: Workload) -> Iterator[Input]:
    messages = [{"role": role, "content": workload.pools.words[0]} for role in ("user", "assistant", "user")]
    for name in get_template_names(workload.tokenizer):
        if name != "default":
            yield Input(messages=messages, options={"chat_template": name, **NAMED_TEMPLATE_OPTIONS})


@check_chat_keeps_content.also(inputs=_generate_named_template_inputs, takes=("messages",), shrinks=False)
def check_named_template(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    name = input.options.get("chat_template")
    assume(name in get_template_names(tokenizer))
    with ExceptionCapture() as capture:
        findings = list(_check_messages_rendered(tokenizer, input))
    assume(not isinstance(capture.error, Unsupported))
    raise_if_internal_error(capture.error)
    if capture.error:
        findings = [Finding(input, f"the tokenizer raised {describe_error(capture.error)}")]
    for finding in findings:
        message, origin = f"with the template {name!r}, {finding.message}", select_template(tokenizer, input).origin
        yield replace(finding, message=message, cause=f"template-{name}", origin=origin)


@check_chat_keeps_content.also(
    draw=draw_conversation_or_prompt, seed_key="keeps_repeated_messages", share=0.15, takes=("messages",)
)
def check_repeated_messages_kept(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    # A template may deduplicate system messages.
    assume(is_plain_conversation(input) and sum(message["role"] == "system" for message in input.messages or ()) < 2)
    rendered_distinct = apply_template(tokenizer, input.map_texts(lambda index, _: f"qzzq{index}."))["rendered"]
    rendered_identical = apply_template(tokenizer, input.map_texts(lambda *_: "qzzq."))["rendered"]
    expected = re.sub(r"qzzq\d+", "qzzq", rendered_distinct)
    message = "messages with identical content are rendered differently than distinct ones"
    yield from compare_values(input, "rendered", expected, rendered_identical, message, cause="repeated")


@check_chat_keeps_content.also(
    draw=draw_conversation_or_prompt, seed_key="leaves_the_messages_alone", share=0.1, takes=("messages",)
)
def check_messages_not_mutated(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    apply_template(tokenizer, input)  # discards a conversation that the template rejects
    adapted_input = adapt_conversation(tokenizer, input)
    argument = copy.deepcopy(adapted_input)
    tokenizer.adapter.chat(argument)
    if argument != adapted_input:
        message = "applying the chat template mutates the caller's messages"
        yield Finding(input, message, input.texts, argument.texts, cause="messages-changed")
