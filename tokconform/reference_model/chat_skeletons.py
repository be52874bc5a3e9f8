"""Locate the turns of many conversations, with one rendering of each.

A skeleton is a conversation with a marker in place of each text, so most rows of a training set share a few. The turns
of a skeleton are located once, relative to its added tokens. A row has the same turns if it has the same ids there.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import batched, chain
from typing import Any

from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.libraries.jinja_environment import REASONING_FIELDS
from tokconform.adapter_runtime.outputs import Outputs
from tokconform.adapter_runtime.sequences import find_first_mismatch
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.call_results import cache_by_owner
from tokconform.generators.chat_templates import select_template
from tokconform.generators.conversations import DOCUMENTS, TOOLS, adapt_input
from tokconform.reference_model.chat import (
    ChatLayout,
    build_training_example,
    has_generation_tags,
    locate_turns,
    try_run_chat,
)
from tokconform.reference_model.chat_probe import Field, Probe

MESSAGE_KEYS = frozenset({"role", "content", "tool_calls", "name", "tool_call_id", *REASONING_FIELDS})
_FUNCTION_NAME = TOOLS[0]["function"]["name"]


class _TextRenderer(TokenizerUnderTest):
    def run(self, input: Input, *outputs: str) -> Outputs:
        if input.is_chat and "return_assistant_tokens_mask" not in input.options:
            [rendered] = self.adapter.render_chats([input])
            if rendered is not None:
                return {"rendered": rendered}
        return super().run(input, *outputs)


@cache_by_owner
def get_text_renderer(tokenizer: TokenizerUnderTest) -> TokenizerUnderTest:
    """Return a view of `tokenizer` whose chats have no ids unless a mask is requested, which is much faster."""
    return _TextRenderer(tokenizer.adapter)


def create_skeleton(input: Input) -> tuple[str, list[Field]]:
    """Return the skeleton of `input` as JSON, and the values of its messages."""
    probe, call_ids = Probe(input.with_fields(options={})), dict[str, str]()

    def replace_value(key: str, value: Any) -> Any:
        if key in ("id", "tool_call_id"):
            return call_ids.setdefault(str(value), f"call{len(call_ids):05}")
        if key == "name":
            return _FUNCTION_NAME
        if isinstance(value, list) and key in ("content", "tool_calls"):
            return [replace_value("function", item) for item in value]
        if isinstance(value, dict) and key == "function":
            return {name: replace_value(name, item) for name, item in value.items()}
        return value if key in MESSAGE_KEYS or key in ("type", "text", "arguments") else ""

    messages = [
        {
            key: value if key == "role" else replace_value(key, value)
            for key, value in message.items()
            if key in MESSAGE_KEYS
        }
        for message in probe.input.messages or ()
    ]
    options = {name: True if name in ("tools", "documents") else value for name, value in input.options.items()}
    return json.dumps([messages, options]), probe.fields


def parse_skeleton(skeleton: str) -> Input:
    messages, options = json.loads(skeleton)
    placeholders = {"tools": TOOLS, "documents": DOCUMENTS}
    return Input(messages=messages, options={name: placeholders.get(name, value) for name, value in options.items()})


def locate_sample_chat(tokenizer: TokenizerUnderTest) -> tuple[Input, ChatLayout] | None:
    """Return a plain conversation with two answers and its layout, or None if the tokenizer cannot render one."""
    if not (tokenizer.adapter.has_jinja_template and tokenizer.adapter.get_settings().get("chat_template")):
        return None
    input = Input(
        messages=[{"role": role, "content": tokenizer.tokens.sample_word} for role in ("user", "assistant") * 2]
    )
    input = adapt_input(select_template(tokenizer, input), input)
    if not try_run_chat(tokenizer, input):
        return None
    layout = locate_turns(tokenizer, input)
    return (input, layout) if (len(layout.turns), len(layout.text_spans)) == (2, 4) else None


@dataclass(frozen=True)
class TokenSpans:
    turns: Mapping[int, range]
    """The tokens that the model generates, through the stop token, by message index."""
    trained: Sequence[range]
    """The runs of the loss mask. Without generation tags, they are the turns."""
    merged_turns: Sequence[int] = ()
    """The index of each message that merges with the end of its prompt."""


def locate_token_spans(tokenizer: TokenizerUnderTest, input: Input, ids: Sequence[int]) -> TokenSpans:
    """Locate the turns of `input` in its `ids`. This renders and encodes the conversation again for each turn."""
    layout = locate_turns(tokenizer, input)
    prefixes = [layout.rendered[:offset] for turn in layout.turns for offset in (turn.start, turn.end)]
    prefix_rows = tokenizer.encode_content_batch(prefixes) if prefixes else []
    turns, merged_turns = {}, []
    for turn, (prompt_ids, turn_ids) in zip(layout.turns, batched(prefix_rows, 2, strict=True), strict=True):
        start = find_first_mismatch(prompt_ids, ids)
        turns[turn.message_index] = range(start, min(len(turn_ids), len(ids)))
        if start < len(prompt_ids) and not turn.omitted_prompt:
            merged_turns.append(turn.message_index)
    trained = list(turns.values())
    if has_generation_tags(tokenizer, input):
        trained = build_training_example(tokenizer, input).spans
    return TokenSpans(turns, trained, merged_turns)


class SpanAnchors:
    """The spans of a skeleton. Each boundary is an added token, which is its anchor, and the ids that follow that."""

    def __init__(self, tokenizer: TokenizerUnderTest, ids: list[int], spans: TokenSpans) -> None:
        added_tokens = tokenizer.tokens.added_tokens
        added_indexes = [
            index for index, id in enumerate(ids) if id in added_tokens and added_tokens[id].content.strip()
        ]
        boundaries = []
        for span in chain(spans.turns.values(), spans.trained):
            start, end = (max((i for i in added_indexes if i < index), default=0) for index in (span.start, span.stop))
            if end != span.stop - 1 and span.stop in (*added_indexes, len(ids)):  # a turn may end with its text
                end = span.stop
            boundaries += [(start, span.start), (end, span.stop)]
        self._anchor_ids = {ids[anchor] for anchor, _ in boundaries if anchor < len(ids)}
        anchors = self._find_anchors(ids)
        self._anchor_sequence = [ids[anchor] for anchor in anchors[:-1]]
        self._boundaries = [(anchors.index(anchor), ids[anchor:index]) for anchor, index in boundaries]
        self._spans = spans

    def _find_anchors(self, ids: list[int]) -> list[int]:
        anchor_ids = self._anchor_ids
        return [*(index for index, id in enumerate(ids) if id in anchor_ids), len(ids)]

    def match_spans(self, ids: list[int]) -> TokenSpans | None:
        """Return the spans of a row that has this skeleton, or None if its `ids` differ around a boundary."""
        anchors = self._find_anchors(ids)
        if self._spans.merged_turns or [ids[anchor] for anchor in anchors[:-1]] != self._anchor_sequence:
            return None
        indexes = []
        for anchor_index, following_ids in self._boundaries:
            indexes.append(end := anchors[anchor_index] + len(following_ids))
            if ids[anchors[anchor_index] : end] != following_ids:
                return None
        spans = [range(*pair) for pair in batched(indexes, 2, strict=True)]
        return TokenSpans(dict(zip(self._spans.turns, spans, strict=False)), spans[len(self._spans.turns) :])
