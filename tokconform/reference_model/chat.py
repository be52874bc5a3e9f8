"""Predict what a model is trained to generate in one conversation: the spans of its turns, and the loss mask."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any

from tokconform.adapter_runtime.attribution import raise_if_internal_error
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.model_files import MODEL_CONFIGS
from tokconform.adapter_runtime.sequences import find_first_mismatch
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.call_results import cache_by_owner
from tokconform.generators.chat_templates import select_template

MARKER_PATTERN = re.compile(r"<[|｜]?/?\w[\w▁-]*[|｜]?>|\[/?[A-Z][A-Z_]+\]")
"""Matches text that looks like a control token, such as `<think>`, `<|user|>` or `[INST]`."""
_SENTINEL_PATTERN = re.compile(r"qz(\d+)endzq")
_MAX_CACHED_CHATS = 1000
_MAX_CACHED_CHAT_LENGTH = 5000


@dataclass(frozen=True)
class Turn:
    """An assistant message. Each offset is a character index into the rendered chat."""

    message_index: int
    start: int
    """The end of the part that the generation prompt provides."""
    payload_end: int
    """The end of the message's text, or of the name of its last tool call."""
    end: int
    """The end of the stop token, or else of the marker that closes the turn."""
    limit: int
    """The start of the next message's text, or the end of the chat."""
    omitted_prompt: str
    """The end of the generation prompt, from the first character that the chat does not have at `start`."""


@dataclass(frozen=True)
class ChatLayout:
    rendered: str
    text_spans: Mapping[int, range]
    """The characters of each message's text, by message index. A text that cannot be located is omitted."""
    turns: Sequence[Turn]


@dataclass(frozen=True)
class TrainingExample:
    rendered: str
    ids: Sequence[int]
    offsets: Sequence[Sequence[int]]
    """The start and end of each token in `rendered`."""
    mask: Sequence[int]
    has_generation_tags: bool
    """Whether `mask` is transformers' `assistant_masks`. Otherwise that is all zeros, and `mask` is derived."""

    @property
    def spans(self) -> list[range]:
        """The runs of trained tokens, as indices into `ids`."""
        runs = (list(run) for is_trained, run in groupby(range(len(self.mask)), self.mask.__getitem__) if is_trained)
        return [range(run[0], run[-1] + 1) for run in runs]


def has_generation_tags(tokenizer: TokenizerUnderTest, input: Input) -> bool:
    """Return whether the tokenizer has a mask for `input`. Of several named templates, only some may have tags."""
    if "return_assistant_tokens_mask" not in tokenizer.adapter.chat_options:
        return False
    source = select_template(tokenizer, input).source
    return not source or "endgeneration" in source


def build_training_example(tokenizer: TokenizerUnderTest, input: Input) -> TrainingExample:
    """Return the ids and the loss mask of the conversation `input`. Raise what the chat template raises."""
    has_tags = has_generation_tags(tokenizer, input)
    outputs = tokenizer.run(input.with_options(return_assistant_tokens_mask=True) if has_tags else input)
    rendered, ids = outputs["rendered"], outputs["ids"]
    offsets = _find_offsets(tokenizer, rendered, ids)
    if has_tags:
        return TrainingExample(rendered, ids, offsets, outputs["assistant_masks"], True)
    mask, token_ends = [0] * len(ids), [end for _, end in offsets]
    for turn in locate_turns(tokenizer, input).turns:
        index = bisect_right(token_ends, turn.start)
        while index < len(ids) and offsets[index][0] < turn.end:
            mask[index] = 1
            index += 1
    return TrainingExample(rendered, ids, offsets, mask, False)


def _find_offsets(tokenizer: TokenizerUnderTest, rendered: str, ids: Sequence[int]) -> Sequence[Sequence[int]]:
    """Return the tokenizer's offsets. If it has none, search `rendered` for the decoded text of each token."""
    if "add_special_tokens" in tokenizer.adapter.options:
        outputs = tokenizer.run_plain(Input(rendered, options={"add_special_tokens": False}), "offsets")
        if outputs["ids"] == ids and "offsets" in outputs:
            return list(outputs["offsets"])
    offsets, end = [], 0
    for decoded in tokenizer.decode_batch_without_cleanup([[id] for id in ids]):
        text = decoded.strip()
        start = rendered.find(text, end)
        start, end = (end, end) if start < 0 else (start, start + len(text))
        offsets.append((start, end))
    return offsets


@cache_by_owner
def get_stop_ids(tokenizer: TokenizerUnderTest) -> dict[str, frozenset[int]]:
    """Return the stop ids of each model config, of the runtime and of `eos_token`. The first takes precedence."""
    adapter, files, stop_ids = tokenizer.adapter, tokenizer.adapter.files, {}
    for name in reversed(MODEL_CONFIGS):
        if files and files.get_model_config(name):
            stop_ids[name] = frozenset(files.get_role_ids("eos", [name]))
    if adapter.runtime_stop_ids:
        stop_ids["runtime"] = frozenset(adapter.runtime_stop_ids)
    if "eos" in adapter.special_ids:
        stop_ids["eos_token"] = frozenset([adapter.special_ids["eos"]])
    return stop_ids


@cache_by_owner
def get_stop_pattern(tokenizer: TokenizerUnderTest) -> re.Pattern[str]:
    """Return a pattern that matches each added token that stops generation according to any file."""
    adapter = tokenizer.adapter
    ids = frozenset[int]().union(*get_stop_ids(tokenizer).values())
    tokens = {adapter.added_tokens[id].content for id in ids if id in adapter.added_tokens}
    tokens.add(adapter.special_tokens.get("eos", ""))
    return re.compile("|".join(re.escape(token) for token in sorted(tokens, reverse=True) if token) or "(?!)")


@lru_cache(maxsize=16)
def list_source_markers(source: str) -> tuple[str, ...]:
    """Return the distinct matches of `MARKER_PATTERN` in the template `source`, excluding Jinja comments."""
    return tuple(dict.fromkeys(MARKER_PATTERN.findall(re.sub(r"(?s)\{#.*?#\}", "", source))))


def get_prefix_input(input: Input, message_count: int, add_generation_prompt: bool = False) -> Input:
    """Return the first `message_count` messages of `input`."""
    prefix = input.with_fields(messages=(input.messages or ())[:message_count]).without_options("add_generation_prompt")
    return prefix.with_options(add_generation_prompt=True) if add_generation_prompt else prefix


@cache_by_owner
def _get_chat_cache(_: TokenizerUnderTest) -> dict[str, Mapping[str, Any]]:
    return {}


def try_run_chat(tokenizer: TokenizerUnderTest, input: Input) -> Mapping[str, Any]:
    """Return the outputs of the chat `input`, or no outputs if the template raises. Recent results are cached."""
    cache, key = _get_chat_cache(tokenizer), repr((input.messages, input.options))
    if (outputs := cache.get(key)) is None:
        outputs = {}
        with ExceptionCapture() as capture:
            outputs = tokenizer.run(input)
        if isinstance(capture.error, Unsupported):
            raise capture.error
        raise_if_internal_error(capture.error)
        if len(cache) >= _MAX_CACHED_CHATS or len(key) > _MAX_CACHED_CHAT_LENGTH:
            cache.clear()
        cache[key] = outputs
    return outputs


def get_message_text(message: Mapping[str, Any]) -> str:
    """Return the content of `message` if it is a string, and otherwise the text of its last part."""
    content = message.get("content")
    if content and isinstance(content, list | tuple) and isinstance(content[-1], Mapping):
        content = content[-1].get("text")
    return content if isinstance(content, str) else ""


def _append_sentinel(message: Mapping[str, Any], index: int) -> Mapping[str, Any]:
    """Insert a sentinel before the trailing whitespace of the message's text, which a template may trim."""
    text = get_message_text(message)
    if not (stripped := text.rstrip()):
        return message
    text = f"{stripped}qz{index}endzq{text[len(stripped) :]}"
    content = message["content"]
    return {**message, "content": text if isinstance(content, str) else [*content[:-1], {**content[-1], "text": text}]}


def _remove_sentinels(text: str) -> tuple[str, dict[int, int]]:
    """Return `text` without sentinels, and the offset at which each message's text ends in it."""
    ends, removed_length = {}, 0
    for match in _SENTINEL_PATTERN.finditer(text):
        ends[int(match[1])] = match.start() - removed_length
        removed_length += len(match[0])
    return _SENTINEL_PATTERN.sub("", text), ends


def locate_turns(tokenizer: TokenizerUnderTest, input: Input) -> ChatLayout:
    """Locate the messages of `input` in its rendered text. This needs no vocabulary, and ignores generation tags.

    A turn starts where its prompt ends. A template may rewrite earlier turns, so the prompt is aligned with the chat at
    a sentinel in the preceding message. A turn whose prompt the template rejects is omitted.
    """
    messages = input.messages or ()
    rendered = (try_run_chat(tokenizer, input) or tokenizer.run(input))["rendered"]
    probe = input.with_fields(messages=[_append_sentinel(message, index) for index, message in enumerate(messages)])
    probe_text, ends = _remove_sentinels(try_run_chat(tokenizer, probe).get("rendered", ""))
    if probe_text != rendered:  # the template interprets the end of a text
        probe, ends = input, {}
    text_spans = {}
    for index, end in ends.items():
        text = get_message_text(messages[index]).strip() if index < len(messages) else ""
        length = find_first_mismatch(text[::-1], rendered[max(end - len(text), 0) : end][::-1])
        if length < len(text):  # the template removed a reasoning block, or escaped a character
            length = len(rendered[end - length : end].rpartition(">")[2])
        text_spans[index] = range(end - length, end)
    starts, omitted_prompts = {}, {}
    for index, message in enumerate(messages):
        is_turn = index and message.get("role") == "assistant"
        if is_turn and (outputs := try_run_chat(tokenizer, get_prefix_input(probe, index, add_generation_prompt=True))):
            prompt, prompt_ends = _remove_sentinels(outputs["rendered"])
            anchor = max((key for key in prompt_ends if key in ends), key=prompt_ends.__getitem__, default=-1)
            offset, header = ends.get(anchor, 0), prompt[prompt_ends.get(anchor, 0) :]
            starts[index] = find_common_prefix_end(rendered, offset, header)
            omitted_prompts[index] = header[starts[index] - offset :]
    turns = []
    for index, start in starts.items():
        later_starts = [span.start for key, span in text_spans.items() if key > index]
        later_starts += [offset for key, offset in starts.items() if key > index]
        limit = min((offset for offset in later_starts if offset >= start), default=len(rendered))
        payload_end = start
        for name in list_call_names(messages[index]):
            if (offset := rendered.find(name, payload_end, limit)) >= 0:
                payload_end = offset + len(name)
        if payload_end < ends.get(index, 0) <= limit:
            payload_end = ends[index]
        end = payload_end + _find_turn_end(tokenizer, input, index, rendered[payload_end:limit])
        turns.append(Turn(index, start, payload_end, end, limit, omitted_prompts[index]))
    return ChatLayout(rendered, text_spans, turns)


def list_call_names(message: Mapping[str, Any]) -> list[str]:
    calls = [call for call in message.get("tool_calls") or () if isinstance(call, Mapping)]
    functions = [call.get("function") or call for call in calls]
    return [str(function.get("name", "")) for function in functions if isinstance(function, Mapping)]


def find_common_prefix_end(rendered: str, start: int, expected: str) -> int:
    """Return the offset at which `rendered[start:]` diverges from `expected`, or the start of a marker around it."""
    end = start + find_first_mismatch(expected, rendered[start : start + len(expected)])
    marker = MARKER_PATTERN.match(rendered, max(rendered.rfind("<", start, end), start))
    return marker.start() if marker and marker.end() > end else end


def _find_turn_end(tokenizer: TokenizerUnderTest, input: Input, index: int, trailer: str) -> int:
    """Return how much of `trailer`, the text between the payload and the next message, belongs to the turn `index`."""
    if stop := get_stop_pattern(tokenizer).search(trailer):
        return stop.end()
    finished_chat = try_run_chat(tokenizer, get_prefix_input(input, index + 1)).get("rendered", "")
    last_marker = "".join(MARKER_PATTERN.findall(finished_chat)[-1:])
    if list_call_names((input.messages or ())[index]):  # the arguments follow
        return trailer.find(last_marker) + len(last_marker) if last_marker in trailer else len(trailer)
    marker = rf"\W*?(?:{MARKER_PATTERN.pattern})"
    match = re.match(rf"(?:{marker})*?\W*?{re.escape(last_marker)}|{marker}", trailer)
    return match.end() if match else 0
