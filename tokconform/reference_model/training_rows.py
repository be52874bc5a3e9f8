"""Parse a row of a training set, in any schema, into the examples that a trainer would encode."""

import ast
import json
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.sequences import find_first_mismatch

CONVERSATION_COLUMNS = ("messages", "conversations", "conversation")
EXAMPLE_COLUMNS = ("prompt", "completion", "chosen", "rejected", *CONVERSATION_COLUMNS)
OPTION_COLUMNS = ("system", "tools", "documents", "chat_template_kwargs")
LOSS_COLUMNS = ("labels", "completion_mask", "assistant_masks", "loss_mask")
TOKEN_COLUMNS = ("input_ids", *LOSS_COLUMNS, "attention_mask", "position_ids", "seq_lengths")
IGNORED_LABEL = -100
_SHAREGPT_ROLES = frozendict(
    human="user", gpt="assistant", function_call="assistant", observation="tool", function_response="tool"
)


class MalformedRow(Exception):
    """A row does not follow its schema. The message does not quote the row."""


@dataclass(frozen=True)
class Example:
    input: Input
    """A conversation, or the text of a prompt and its completion."""
    prompt_length: int | None = None
    """The number of messages or characters that are not trained. If it is None, the assistant's turns are trained."""
    side: str = ""
    """In a preference pair, `chosen` or `rejected`."""
    has_implicit_prompt: bool = False


def decode_cell(value: Any) -> Any:
    """Parse a list or an object that is stored as JSON, or as the Python literal that pandas writes to CSV."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
        with warnings.catch_warnings(action="ignore"), suppress(Exception):  # literal_eval raises five types
            return json.loads(json.dumps(ast.literal_eval(value.strip())))
    return value


def is_conversation(value: Any) -> bool:
    """Return whether `value` is a list of messages or one message, either of which may be JSON text."""
    if isinstance(value := decode_cell(value), str):  # `Dataset.to_csv` writes a NumPy repr, which is malformed
        return value.startswith("[{'") and value.endswith("}]") and ("'role': " in value or "'from': " in value)
    message = decode_cell(value[0]) if isinstance(value, list) and value else value
    return isinstance(message, Mapping) and ("role" in message or {"from", "value"} <= message.keys())


def split_batch(row: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Return the rows of a collator's batch, or `[row]` if `row` is not a batch."""
    batch = decode_cell(row.get("input_ids"))
    if not (isinstance(batch, list) and batch and isinstance(batch[0], list)):
        return [row]
    columns = {name: values for name in TOKEN_COLUMNS if isinstance(values := decode_cell(row.get(name)), list)}
    return [
        {name: values[index] if len(values) == len(batch) else [] for name, values in columns.items()}
        for index in range(len(batch))
    ]


def parse_columns(row: Mapping[str, Any]) -> dict[str, list[int]]:
    """Return the token columns of `row`, and as `trained` the conjunction of its masks."""
    columns = {name: decode_cell(row[name]) for name in TOKEN_COLUMNS if row.get(name) is not None}
    if not columns.get("input_ids"):
        raise MalformedRow("input_ids is empty")
    for name, values in columns.items():
        types = {int} if name in ("input_ids", "labels", "seq_lengths") else {int, bool, float}
        if not (isinstance(values, list) and types.issuperset(map(type, values))):
            raise MalformedRow(f"{name} is not a list of integers")
        if len(columns["input_ids"]) != (sum(values) if name == "seq_lengths" else len(values)):
            raise MalformedRow(f"{name} does not have the length of input_ids")
    attention_mask = columns.setdefault("attention_mask", [1] * len(columns["input_ids"]))
    masks = [columns[name] for name in LOSS_COLUMNS if name in columns]
    if "labels" in columns:
        masks[0] = [label != IGNORED_LABEL for label in columns["labels"]]
    return columns | {"trained": list(map(all, zip(*masks or [attention_mask], strict=True)))}


def split_packed_row(columns: Mapping[str, list[int]], start: int, end: int) -> list[slice]:
    boundaries = {index for index, position in enumerate(columns.get("position_ids", ())) if position == 0}
    boundaries.update(accumulate(columns.get("seq_lengths", ())))
    return [slice(*pair) for pair in pairwise([start, *sorted(i for i in boundaries if start < i < end), end])]


def infer_blocks(sample: Iterable[Mapping[str, Any]]) -> dict[str, int]:
    """Infer from the first rows of a file, and not from each chunk, whether it was cut at a fixed `length`."""
    masks: dict[tuple[int, ...], bytes] = {}  # by ids, since a duplicate is no evidence of a fixed length
    for row in (row for batch in sample for row in split_batch(batch)):
        with suppress(MalformedRow):
            columns = parse_columns(row)
            is_attended, trained = bytes(map(bool, columns["attention_mask"])), bytes(columns["trained"])
            for span in split_packed_row(columns, is_attended.find(1), is_attended.rfind(1) + 1):
                masks[tuple(columns["input_ids"][span])] = trained[span]
    lengths = sorted(map(len, masks))
    max_length = max(lengths, default=0)
    share = lengths.count(max_length) / max(len(lengths) - 1, 1)  # one sequence may be a remainder
    # Truncated examples also have one length, but they begin with the same token, or are one prompt and one answer.
    has_varied_starts = 2 * max(Counter(ids[:1] for ids in masks).values(), default=1) <= len(masks)
    has_wrapped_mask = any(mask[1:2] == b"\1" or b"\1\0" in mask for mask in masks.values())
    length, is_wrapped = max_length if lengths.count(max_length) > 1 else 0, has_varied_starts and has_wrapped_mask
    return {"length": length, "is_stream": share >= 0.9, "is_wrapped": share > 0.5 and is_wrapped}


def parse_examples(row: Mapping[str, Any]) -> list[Example]:
    """Return the example in `row`, or the two sides of a preference pair."""
    options = _parse_options(row)
    history_name = next((name for name in CONVERSATION_COLUMNS if row.get(name) is not None), "messages")
    system = [{"role": "system", "content": row["system"]}] if row.get("system") else []

    def add_system(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return messages if messages[0]["role"] == "system" else system + messages

    sides = ["chosen", "rejected"] if row.get("chosen") or row.get("rejected") else ["completion"]
    has_completion = row.get("completion") or (row.get("completion") == "" and not row.get(history_name))
    if sides == ["completion"] and not has_completion:
        return [Example(Input(messages=add_system(_parse_messages(row, history_name)), options=options))]
    prompt_name = "prompt" if row.get("prompt") or not row.get(history_name) else history_name
    if not any(is_conversation(row.get(name)) for name in (prompt_name, *sides)):
        return _parse_texts(row, sides)
    completions = [_parse_messages(row, name, "assistant") for name in sides]
    # Beside whole conversations, a prompt that is a string, or `messages`, only repeats their start.
    has_prompt = is_conversation(row.get("prompt")) or completions[0][0]["role"] == "assistant"
    prompt = _parse_messages(row, prompt_name, "user") if has_prompt or len(sides) == 1 else []
    conversations = [add_system(prompt + messages) for messages in completions]
    prompt_length = len(add_system(prompt)) if prompt else find_first_mismatch(*conversations)
    if not prompt and conversations[0] == conversations[1]:
        prompt_length -= 1
    return [
        Example(Input(messages=messages, options=options), prompt_length, side if len(sides) == 2 else "", not prompt)
        for side, messages in zip(sides, conversations, strict=True)
    ]


def _parse_texts(row: Mapping[str, Any], sides: list[str]) -> list[Example]:
    has_prompt = len(sides) == 1 or row.get("prompt") is not None
    for name in ("prompt", *sides) if has_prompt else sides:
        if not isinstance(row.get(name), str):
            raise MalformedRow(f"{name} is neither a string nor a list of messages")
    prompt = row["prompt"] if has_prompt else ""
    prompt_length = len(prompt) if has_prompt else find_first_mismatch(row["chosen"], row["rejected"])
    return [
        Example(Input(prompt + row[side]), prompt_length, side if len(sides) == 2 else "", not has_prompt)
        for side in sides
    ]


def _parse_options(row: Mapping[str, Any]) -> dict[str, Any]:
    variables = decode_cell(row.get("chat_template_kwargs")) or {}
    if not isinstance(variables, dict):
        raise MalformedRow("chat_template_kwargs is not an object")
    options = {name: value for name, value in variables.items() if value is not None}
    if name := next((name for name in ("chat_template", "tokenize", "add_generation_prompt") if name in options), ""):
        raise MalformedRow(f"chat_template_kwargs sets {name}, which is not a variable of the template")
    for name in ("tools", "documents"):
        if (values := decode_cell(row.get(name) or options.pop(name, None))) and values != "null":
            values = list(map(decode_cell, values)) if isinstance(values, list) else [None]
            if not all(isinstance(value, dict) for value in values):
                raise MalformedRow(f"{name} is not a list of objects")
            options[name] = _remove_nulls(values, kept_keys=("default", "const"))
    return options


def _parse_messages(row: Mapping[str, Any], name: str, string_role: str = "") -> list[dict[str, Any]]:
    """Return the messages in the column `name`. A plain string is one message of `string_role`, if that is passed."""
    if string_role and isinstance(row.get(name), str) and not is_conversation(row[name]):
        return [{"role": string_role, "content": row[name]}]
    messages = decode_cell(row.get(name))
    if string_role and isinstance(messages, dict):
        messages = [messages]
    if not (messages and isinstance(messages, list)):
        raise MalformedRow(f"{name} is empty, or is not a list of messages")
    messages = [_parse_message(decode_cell(message), f"{name}[{index}]") for index, message in enumerate(messages)]
    # Arrow gives each object the keys of all others. Only if a message or a part shows it are nulls removed.
    parts = [part for message in messages if isinstance(message.get("content"), list) for part in message["content"]]
    objects = (item for item in (*messages, *parts) if isinstance(item, dict))
    if any(value is None and key != "content" for item in objects for key, value in item.items()):
        return list(_remove_nulls(messages, kept_keys=("content",)))
    return list(messages)


def _parse_message(message: Any, location: str) -> dict[str, Any]:
    if isinstance(message, dict) and message.get("role") is None and isinstance(message.get("from"), str):
        message = dict(message)
        speaker, content = message.pop("from"), message.pop("value", None)
        message |= {"role": _SHAREGPT_ROLES.get(speaker.lower(), speaker.lower()), "content": content}
        if speaker == "function_call" and isinstance(calls := decode_cell(content), dict | list):
            functions = calls if isinstance(calls, list) else [calls]
            message |= {"content": "", "tool_calls": [{"type": "function", "function": call} for call in functions]}
    if not (isinstance(message, dict) and isinstance(message.get("role"), str)):
        raise MalformedRow(f"{location} is not an object with a role")
    if calls := message.get("tool_calls"):
        message["tool_calls"] = calls = decode_cell(calls)
        if not isinstance(calls, list) or not all(
            isinstance(call, dict) and isinstance(call.get("function") or call, dict) for call in calls
        ):
            raise MalformedRow(f"{location}.tool_calls is not a list of calls")
    return message


def _remove_nulls(value: Any, kept_keys: tuple[str, ...]) -> Any:
    if isinstance(value, list):
        return [_remove_nulls(item, kept_keys) for item in value]
    if not isinstance(value, dict):
        return value
    return {key: _remove_nulls(item, kept_keys) for key, item in value.items() if item is not None or key in kept_keys}
