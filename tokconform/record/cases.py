"""Generate the cases of a new suite: few enough to review, and covering all of the tokenizer's features."""

from collections.abc import Iterator
from dataclasses import replace

from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.chat_templates import list_templates
from tokconform.generators.conversations import list_shapes
from tokconform.generators.edge_cases import EDGE_CASES
from tokconform.suite.model import Case, Expectation

_MAX_EDGE_CASES = 190
_MAX_TEXT_LENGTH = 110
_MAX_ADDED_TOKENS = 12
_DEFAULT_KEYS = ("ids", "tokens", "decoded")
_FIRST_TEXT, _SECOND_TEXT = "The quick brown fox jumps over the lazy dog.", "Where is it?"
_PADDING_OPTIONS: dict[str, Options] = {
    "to the longest": {"padding": True},
    "to a length": {"padding": "max_length", "max_length": 16},
    "to a multiple": {"padding": True, "pad_to_multiple_of": 8},
    "on the left": {"padding": True, "padding_side": "left"},
}
_OFFSET_TEXTS = {
    "words": _FIRST_TEXT,
    "spaces": "  two  words \n",
    "accents": "caf\xe9 cafe\u0301 \ufb01n",
    "wide characters": "中文 😀 ok",
}
_CHAT_MESSAGES = (
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "What is 2 + 2?"},
    {"role": "assistant", "content": "4."},
    {"role": "user", "content": " And\nin words? "},
)
_EXTRA_SHAPES = ("parallel-calls", "null-content", "arguments-as-string", "string-arguments", "earlier-reasoning")
"""The less common shapes of conversation that are recorded."""
_PROMPT_SHAPES = ("tools", "tool-result")
"""The shapes whose prompt is also recorded."""


def _create_blank_expectations(*keys: str) -> list[Expectation]:
    return [Expectation(key, None) for key in keys]


def create_default_expectations(tokenizer: TokenizerUnderTest, input: Input) -> list[Expectation]:
    """Return the expectations to record for a case that has no `expect`."""
    if input.is_chat:
        roles = {message["role"] for row in input.split_rows() for message in row.messages or ()}
        has_mask = "assistant" in roles and "return_assistant_tokens_mask" in tokenizer.adapter.chat_options
        if has_mask and not input.options.get("continue_final_message"):  # transformers rejects that combination
            return _create_blank_expectations("rendered", "trained", "ids")
        return _create_blank_expectations("rendered", "ids")
    return _create_blank_expectations(*(key for key in _DEFAULT_KEYS if getattr(input, key, None) is None))


def list_candidate_cases(tokenizer: TokenizerUnderTest) -> list[Case]:
    """Return cases without expected values. The caller drops those that `tokenizer` does not support.

    Every name contains a space, so that it cannot collide with a property id in a known failure.
    """
    return [
        *_generate_edge_cases(),
        *_generate_added_token_cases(tokenizer),
        *_generate_option_cases(),
        *_generate_chat_cases(tokenizer),
    ]


def _create_case(name: str, input: Input, *keys: str) -> Case:
    return Case(name, input, _create_blank_expectations(*(keys or _DEFAULT_KEYS)))


def _generate_edge_cases() -> Iterator[Case]:
    max_cases_per_topic = _MAX_EDGE_CASES // len(EDGE_CASES)
    for topic, texts in EDGE_CASES.items():
        short_texts = [text for text in texts if len(text) <= _MAX_TEXT_LENGTH]
        case_count = min(max_cases_per_topic, len(short_texts))
        for index in range(case_count):
            yield _create_case(f"{topic} {index + 1}", Input(short_texts[index * len(short_texts) // case_count]))


def _generate_added_token_cases(tokenizer: TokenizerUnderTest) -> Iterator[Case]:
    """Cover the named special tokens, one added token for each combination of flags, and the first added tokens."""
    added_tokens = list(tokenizer.adapter.added_tokens.values())
    tokens_by_flags = {replace(token, content=""): token.content for token in added_tokens}
    tokens = [
        *tokenizer.adapter.special_tokens.values(),
        *tokens_by_flags.values(),
        *(token.content for token in added_tokens[:4]),
    ]
    for token in list(dict.fromkeys(tokens))[:_MAX_ADDED_TOKENS]:
        spaced_input = Input(f"one {token} two")
        yield _create_case(f"{token} alone", Input(token))
        yield _create_case(f"{token} inside a word", Input(f"one{token}two"))
        yield _create_case(f"{token} between spaces", spaced_input, *_DEFAULT_KEYS, "offsets")
        skipping_input = replace(spaced_input, decode_options={"skip_special_tokens": True})
        yield _create_case(f"{token} with special tokens skipped", skipping_input, "decoded")


def _generate_option_cases() -> Iterator[Case]:
    text, pair, batch = Input(_FIRST_TEXT), Input(_FIRST_TEXT, _SECOND_TEXT), Input(batch=[_SECOND_TEXT, "Here.", ""])
    yield _create_case("with special tokens", text, "ids", "tokens", "special_tokens_mask")
    yield _create_case("without special tokens", text.with_options(add_special_tokens=False), "ids", "tokens")
    yield _create_case("a pair", pair, *_DEFAULT_KEYS, "type_ids", "special_tokens_mask")
    yield _create_case("a batch", batch, "ids")
    for name, options in _PADDING_OPTIONS.items():
        yield _create_case(f"padding {name}", batch.with_options(**options), "ids", "attention_mask")
    yield _create_case("truncation of a text", text.with_options(truncation=True, max_length=6), "ids", "tokens")
    yield _create_case("truncation of a pair", pair.with_options(truncation=True, max_length=10), "ids", "tokens")
    for name, offset_text in _OFFSET_TEXTS.items():
        yield _create_case(f"offsets of {name}", Input(offset_text), "ids", "offsets", "word_ids")
    yield _create_case("offsets of a pair", pair, "ids", "offsets", "word_ids")


def _generate_chat_cases(tokenizer: TokenizerUnderTest) -> Iterator[Case]:
    for name, input in (*_generate_plain_conversations(), *_generate_shape_conversations(tokenizer)):
        yield Case(f"chat with {name}", input, create_default_expectations(tokenizer, input))


def _generate_plain_conversations() -> Iterator[tuple[str, Input]]:
    for name, messages in {
        "one turn": _CHAT_MESSAGES[1:2],
        "a system prompt": _CHAT_MESSAGES[:2],
        "three turns": _CHAT_MESSAGES[1:],
    }.items():
        yield name, Input(messages=list(messages), options={"add_generation_prompt": True})
    yield "no generation prompt", Input(messages=list(_CHAT_MESSAGES[1:3]))


def _generate_shape_conversations(tokenizer: TokenizerUnderTest) -> Iterator[tuple[str, Input]]:
    """Yield a named conversation for each feature that a template claims, and a prompt for each value of a switch."""
    for template in list_templates(tokenizer):
        if template.options.get("chat_template") == template.source:  # the tokenizer did not load it
            continue
        suffix = "" if template.name == "default" else f", template {template.name}"
        for shape in list_shapes(template):
            is_claimed = shape.is_claimed_by(template)
            if is_claimed and (shape.usage != "less-common" or shape.name in _EXTRA_SHAPES):
                yield f"{shape.name}{suffix}", shape.input
            has_switch = not template.switches.keys().isdisjoint(shape.input.options)
            may_take_tools = "tools" in template.features or not template.source
            if has_switch or (may_take_tools and shape.name in _PROMPT_SHAPES):
                yield f"{shape.name}, as a prompt{suffix}", shape.prompt
