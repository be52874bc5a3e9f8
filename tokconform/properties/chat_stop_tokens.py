"""Every turn that the model generates ends with a stop token, according to each file that a runtime reads."""

from collections.abc import Iterator
from dataclasses import replace

from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.properties.chat_clauses import create_clause, list_shape_inputs
from tokconform.properties.conversations import get_first_question, register_chat_property, require_jinja_template
from tokconform.properties.registry import assume
from tokconform.reference_model.chat import (
    get_message_text,
    get_prefix_input,
    get_stop_ids,
    get_stop_pattern,
    list_call_names,
    locate_turns,
    try_run_chat,
)

_READERS = {
    "generation_config.json": "transformers' generate()",
    "config.json": "code that reads the stop tokens from config.json",
    "eos_token": "runtimes and trainers that stop only at the tokenizer's eos_token",
}


def check_stop_tokens(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Each of the assistant's turns, a tool call included, ends with a stop token according to each file alone."""
    require_jinja_template(tokenizer)
    assume(any(get_stop_ids(tokenizer).values()), "the tokenizer has no EOS token")
    layout = locate_turns(tokenizer, input)
    assume(layout.turns)
    messages = list(input.messages or ())
    for turn in layout.turns:
        index, is_call = turn.message_index, bool(list_call_names(messages[turn.message_index]))
        early_stop = get_stop_pattern(tokenizer).search(layout.rendered, turn.start, turn.payload_end)
        if early_stop and not turn.omitted_prompt and early_stop[0] not in get_message_text(messages[index]):
            message = f"{early_stop[0]} stops generation before the end of the assistant's turn"
            yield Finding(input, message, actual=layout.rendered, output="rendered", cause="stops-early")
        if turn.payload_end == turn.start and _stops_at_next_header(tokenizer, input):
            continue  # an empty turn with no end marker cannot be told from its header
        next_messages = messages[index + 1 : index + 2] if is_call else get_first_question(input)
        # Only a payload and a text delimit the separator.
        next_messages = list(filter(get_message_text, next_messages)) if turn.payload_end > turn.start else []
        ending = _find_trailer(tokenizer, get_prefix_input(input, index + 1), index)
        separator = _find_trailer(tokenizer, input.with_fields(messages=messages[: index + 1] + next_messages), index)
        if ending is not None:
            for finding in _check_turn_ending(tokenizer, input, ending, separator if next_messages else None, is_call):
                if tokenizer.adapter.files and finding.severity == "failed":
                    tokenizer.adapter.files.require_configs()
                yield finding


def _find_trailer(tokenizer: TokenizerUnderTest, input: Input, index: int) -> str | None:
    """Return the text between the turn `index` and the next message, or None if the template rejects `input`."""
    if not try_run_chat(tokenizer, input):
        return None
    layout = locate_turns(tokenizer, input)
    turns = (turn for turn in layout.turns if turn.message_index == index)
    return next((layout.rendered[turn.payload_end : turn.limit] for turn in turns), None)


def _check_turn_ending(
    tokenizer: TokenizerUnderTest, input: Input, ending: str, separator: str | None, is_call: bool
) -> Iterator[Finding]:
    """Check what follows a turn's payload when the turn is the last (`ending`), and when it is not (`separator`)."""
    stop_ids_by_source = get_stop_ids(tokenizer)
    stop_ids = frozenset[int]().union(*stop_ids_by_source.values())
    ending_ids, separator_ids = tokenizer.encode_content_batch([ending, separator or ""])
    control_ids = [id for id in separator_ids if id in tokenizer.tokens.control_ids]
    final_stop_id = next((id for id in ending_ids if id in stop_ids), None)
    later_stop_id = next((id for id in separator_ids if id in stop_ids), None)
    message = f"no token that stops generation follows the assistant's {'tool call' if is_call else 'turn'}"
    cause = "call-does-not-stop" if is_call else "turn-does-not-stop"
    finding = Finding(input, message, sorted(stop_ids), separator_ids or ending_ids, "ids", cause=cause)
    if is_call and stop_ids_by_source.keys() == {"eos_token"}:
        finding = replace(finding, severity="warned", affects="tool calls, unless a generation_config.json is added")
    if final_stop_id is not None:
        # The last turn may have a stop token in place of its usual marker, but not after it.
        if later_stop_id is None and control_ids and control_ids[-1 if is_call else 0] in ending_ids:
            yield finding
        else:
            yield from _check_stop_id_declared(tokenizer, input, final_stop_id, is_call)
    elif not _stops_at_next_header(tokenizer, input):
        if later_stop_id is not None:
            message = "a token that stops generation follows every assistant turn except the last"
            finding = replace(finding, message=message, actual=ending_ids, cause="last-turn-does-not-stop")
        yield finding
    elif later_stop_id is not None and (is_call or later_stop_id in control_ids[:1] or not control_ids):
        yield from _check_stop_id_declared(tokenizer, input, later_stop_id, is_call)
    elif separator is not None:
        yield finding


def _stops_at_next_header(tokenizer: TokenizerUnderTest, input: Input) -> bool:
    """Return whether the header of a user's turn has a stop token, so that a turn needs no end marker."""
    user_input = input.with_fields(messages=get_first_question(input))
    if not (user_input.messages and try_run_chat(tokenizer, user_input)):
        return False
    layout = locate_turns(tokenizer, user_input)
    header = layout.rendered[: layout.text_spans.get(0, range(0)).start]
    last_token = "".join(tokenizer.reserved_tokens.pattern.findall(header)[-1:])
    is_bos = last_token == tokenizer.adapter.special_tokens.get("bos")
    return not is_bos and bool(get_stop_pattern(tokenizer).match(last_token))


def _check_stop_id_declared(tokenizer: TokenizerUnderTest, input: Input, id: int, is_call: bool) -> Iterator[Finding]:
    """Check that each file lists `id`. Only the first model config is decisive, and `eos_token` is a single token."""
    stop_ids_by_source, token = get_stop_ids(tokenizer), tokenizer.adapter.pieces.get(id)
    turn_kind = "tool call" if is_call else "turn"
    for index, (source, ids) in enumerate(stop_ids_by_source.items()):
        is_exempt = (source == "config.json" and not ids) or (source == "eos_token" and is_call)
        if id not in ids and not is_exempt:
            key = "eos_token" if source == "eos_token" else f"{source}: eos_token_id"
            message = f"the assistant's {turn_kind} ends with {token}, which {key} does not include"
            origin = tokenizer.find_origin(key) if source == "eos_token" else key
            cause = f"stop-token-not-in-{source}"
            finding = Finding(input, message, [id], sorted(ids), "ids", cause=cause, origin=origin)
            yield replace(finding, severity="warned", affects=_READERS[source]) if index else finding
    warning = Finding(input, actual=[id], output="ids", severity="warned")
    if id == tokenizer.adapter.special_ids.get("pad") != tokenizer.adapter.special_ids.get("eos"):
        affects = "fine-tuning with a collator that masks labels by pad_token_id: the model never learns to stop"
        message, origin = f"{token} ends the assistant's turn and is the pad_token", tokenizer.find_origin("pad_token")
        yield replace(warning, message=message, cause="stop-token-is-pad", affects=affects, origin=origin)
    if id not in tokenizer.tokens.control_ids:
        message = f"the stop token {token} is not special, so skip_special_tokens=True leaves it in the reply"
        yield replace(warning, message=message, cause="stop-token-not-special", affects="code that decodes replies")


def _find_stop_tokens_origin(tokenizer: TokenizerUnderTest) -> str:
    model_config_origin = tokenizer.find_origin("eos_token_id", "generation_config.json", "config.json")
    return model_config_origin or tokenizer.find_origin("eos_token")


register_chat_property("chat-stop-token", inputs=list_shape_inputs, shrinks=False, get_origin=_find_stop_tokens_origin)(
    create_clause(check_stop_tokens)
)
