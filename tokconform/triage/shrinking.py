"""Shrink a failing input, regardless of which generator produced it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.step_types import AddManyTokens, EncodeMany, Step
from tokconform.triage.budget import CALL_COST, estimate_cost

_MAX_ATTEMPTS = 600
_MAX_COST = 1_500_000
"""The budget for shrinking one input, in the units of `estimate_cost`."""
_MAX_STANDARDIZING_COST = 100_000
_TEMPLATE_LENGTHS = range(1, 5)
_MAPPING_FIELDS = ("tokenizer_args", "settings", "options", "decode_options")
_SIMPLEST_OPTIONS = {"padding": True, "truncation": True}
_OVERFLOW_OPTIONS = ("stride", "return_overflowing_tokens")
_OPTION_GROUPS = (
    ("padding", "padding_side", "pad_to_multiple_of"),
    _OVERFLOW_OPTIONS,
    ("truncation", "max_length", "truncation_side", *_OVERFLOW_OPTIONS),
)
"""Options that depend on each other, so that a call may be valid only with all or none of them."""


def shrink_input(input: Input, is_failing: Callable[[Input], bool], word: str, max_cost: int = _MAX_COST) -> Input:
    """Return the smallest variant of `input` found to fail. `word` is a plain word that the tokenizer can encode."""
    seen = {repr(input)}
    cost = 0
    while True:
        for candidate in _generate_candidates(input, word):
            if (key := repr(candidate)) in seen:
                continue
            seen.add(key)
            cost += CALL_COST + estimate_cost(candidate)
            if len(seen) > _MAX_ATTEMPTS or cost > min(max_cost, _MAX_COST):
                return input
            if is_failing(candidate):
                input = candidate
                break
        else:
            return input


def standardize_call(input: Input, is_failing: Callable[[Input], bool], word: str) -> Input:
    """Return the usual form of a shrunk call that truncates, if it fails too, so that one bug gets one cause.

    That form has explicit `truncation` and `max_length` options, special tokens, and plain texts.
    """
    settings = dict(input.settings)
    if (limit := settings.pop("model_max_length", None)) and "max_length" not in input.options:
        explicit = replace(input, settings=settings).with_options(max_length=limit)
        if is_failing(explicit):
            input = shrink_input(explicit, is_failing, word, _MAX_STANDARDIZING_COST)
    if "max_length" not in input.options:
        return input
    if input.options.get("add_special_tokens") is False:  # the shrunk `max_length` leaves no room for them
        with_template, limit = input.without_options("add_special_tokens"), input.options["max_length"] or 0
        longer_calls = (with_template.with_options(max_length=limit + count) for count in _TEMPLATE_LENGTHS)
        input = next(filter(is_failing, longer_calls), input)
    if len(input.texts) <= 2 and not all(is_plain_text(text, word) or not text for text in input.texts):
        candidates = (
            input.map_texts(partial(_repeat_word, word, count)).with_options(max_length=max_length)
            for count in (1, 2, 3, 6)
            for max_length in range(count, 2 * count + 5)
        )
        if plain := next(filter(is_failing, candidates), None):
            input = shrink_input(plain, is_failing, word, _MAX_STANDARDIZING_COST)
    if input.options.keys().isdisjoint(("truncation", "padding")) and is_failing(input.with_options(truncation=True)):
        return input.with_options(truncation=True)
    return input


def list_candidates_by_size(input: Input) -> list[Input]:
    """Return smaller variants of `input`, smallest first, so that shrinking a crash can stop at the first failure."""
    if not input.is_single_text_only:
        size = measure_size(input)
        candidates = [candidate for candidate in _generate_candidates(input, "a") if measure_size(candidate) < size]
        return sorted(candidates, key=measure_size)[:_MAX_ATTEMPTS]
    text = input.texts[0]
    substrings = []
    for length in range(min(len(text), 7)):
        substrings += [text[start : start + length] for start in range(min(len(text), 300))]
    for step in range(1, 40):
        substrings += [text[: len(text) * step // 40], text[-len(text) * step // 40 :]]
    return [Input(substring) for substring in sorted(dict.fromkeys(substrings), key=len) if len(substring) < len(text)]


def measure_size(input: Input | str) -> int:
    """Return the escaped length of the texts in `input`, plus the number of its ids, tokens, steps and options."""
    if isinstance(input, str):
        return len(ascii(input))
    collections = (input.ids, input.tokens, input.steps, *(getattr(input, name) for name in _MAPPING_FIELDS))
    tools_size = len(str(input.options.get("tools") or ""))  # so that a chat without tools is preferred
    return sum(map(measure_size, input.texts)) + sum(len(collection or ()) for collection in collections) + tools_size


def list_plain_texts(word: str) -> list[str]:
    """Return repetitions of `word` that differ only in length."""
    return [" ".join([word] * count) for count in (1, 2, 3, 4, 6, 9, 16, 40)]


def is_plain_text(text: str, word: str) -> bool:
    """Return whether `text` consists only of repetitions of `word`, separated by spaces."""
    return bool(text) and set(text.split(" ")) == {word}


def replace_text(input: Input, index: int, new_text: str) -> Input:
    return input.map_texts(lambda text_index, text: new_text if text_index == index else text)


def _repeat_word(word: str, count: int, *_: object) -> str:
    return " ".join([word] * count)


def _generate_candidates(input: Input, word: str) -> Iterator[Input]:
    if input.added_tokens:
        yield replace(input, added_tokens=())
    if input.row_count is not None:
        rows = input.split_rows()
        yield from rows[:8]
        yield from map(input.with_rows, _remove_chunks(rows))
    yield from input.list_simpler_shapes()
    for name in ("steps", "messages", "words", "pair_words", "ids", "tokens"):
        for items in _remove_chunks(list(getattr(input, name) or ())):
            yield replace(input, **{name: items})  # type: ignore[arg-type]
    yield from _simplify_steps(input)
    yield from _simplify_options(input)
    yield from _simplify_texts(input, word)
    yield from _reduce_numbers(input)


def _simplify_steps(input: Input) -> Iterator[Input]:
    """Yield `input` with fewer options in one of its calls, or with half the count in one of its bulk steps."""
    for index, step in enumerate(input.steps):
        simpler_steps: list[Step] = []
        if isinstance(step, Input):
            simpler_steps += (simpler for simpler in _simplify_options(step) if simpler != step)
        elif isinstance(step, EncodeMany | AddManyTokens) and step.count > 1:
            simpler_steps.append(replace(step, count=step.count // 2))
        for simpler_step in simpler_steps:
            yield replace(input, steps=[*input.steps[:index], simpler_step, *input.steps[index + 1 :]])


def _simplify_options(input: Input) -> Iterator[Input]:
    if input.tokenizer_args:  # each combination requires a reload, so remove all or none
        yield replace(input, tokenizer_args={})
    yield from (input.without_options(*names) for names in _OPTION_GROUPS)
    for name in _MAPPING_FIELDS[1:]:
        mapping = getattr(input, name)
        for removed_key in mapping:
            remaining = {key: value for key, value in mapping.items() if key != removed_key}
            yield replace(input, **{name: remaining})  # type: ignore[arg-type]
    for name, value in input.options.items():
        if name in _SIMPLEST_OPTIONS and isinstance(value, str):
            yield input.with_options(**{name: _SIMPLEST_OPTIONS[name]})
        elif isinstance(value, list):
            yield from (input.with_options(**{name: items}) for items in _remove_chunks(value))


def _simplify_texts(input: Input, word: str) -> Iterator[Input]:
    # With options, often only a text's length matters. For a bare text, a failing plain text is a different bug.
    length_may_matter = not input.is_single_text_only
    for index, text in enumerate(input.texts):
        if length_may_matter and is_plain_text(text, word):
            for word_count in range(1, text.count(" ") + 1):
                yield replace_text(input, index, " ".join([word] * word_count))
            continue
        if length_may_matter:
            yield from (replace_text(input, index, plain_text) for plain_text in list_plain_texts(word))
        yield from (replace_text(input, index, shorter_text) for shorter_text in _remove_chunks(text))
        if len(text) > 8:
            for character in dict.fromkeys(text):
                if character != word[0] and character.isalnum():
                    yield replace_text(input, index, text.replace(character, word[0]))


def _reduce_numbers(input: Input) -> Iterator[Input]:
    for name, value in input.options.items():
        if type(value) is int:
            for smaller_value in (value // 2, value - 1):
                if smaller_value > 0:
                    yield input.with_options(**{name: smaller_value})


def _remove_chunks[S: (str, list[Any])](items: S) -> Iterator[S]:
    """Yield `items` with one chunk removed: everything, then each half, each quarter, down to each item."""
    size = len(items)
    while size:
        yield from (items[:start] + items[start + size :] for start in range(0, len(items), size))
        size = size // 2 if size > 4 else size - 1
