"""The property that running time is linear on every axis."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.check_requirements import CheckRequirements
from tokconform.generators import cost
from tokconform.generators.character_classes import classify_character
from tokconform.generators.sizes import Axis
from tokconform.generators.workload import Workload
from tokconform.properties.registry import assume, register_property

_MAX_ORDINARY_SIZE = 64_000
"""Superlinear time that is measurable only on a larger input is a warning."""
_ADDITIONAL_UNITS = ("A", "\t", "é")
_CONSTANT_UNIT_COUNT = 6
_TRUNCATION: Options = {"truncation": True, "max_length": 16}
_TEXT_OPTIONS: tuple[Options, ...] = (
    _TRUNCATION,
    {**_TRUNCATION, "return_overflowing_tokens": True, "stride": 2},
    {"padding": "max_length"},
)
_LINEAR_TEMPLATE = "{% for message in messages %}{{ message.content }} {% endfor %}"


def _generate_units(workload: Workload) -> Iterator[Input]:
    yield from map(Input, cost.RUN_UNITS)
    if not workload.effort.edge_case_rounds:
        return
    # A pattern such as `<[^>]*>` scans from every opening character to the end of the text.
    constants = workload.pools.constants[:_CONSTANT_UNIT_COUNT]
    units = [*_ADDITIONAL_UNITS, *constants, *(constant[0] for constant in constants)]
    yield from (Input(unit) for unit in dict.fromkeys(units) if unit not in cost.RUN_UNITS)
    for token in workload.pools.reserved[-1:]:
        yield Input(f"{token}a")
        yield Input(f"{token}a", decode_options={"skip_special_tokens": True})
    words = cost.WORDS_UNIT
    yield from (words.with_options(**options) for options in _TEXT_OPTIONS)
    long_pair = replace(words, pair=words.text)
    yield from (long_pair, replace(words, pair="a", options=_TRUNCATION))
    if workload.effort.edge_case_rounds > 1:  # tokenizers is quadratic here, which takes a second to confirm
        yield long_pair.with_options(**_TRUNCATION)
    yield Input(words=["a"])
    yield from (cost.ROWS_UNIT, cost.ROWS_UNIT.with_options(padding=True), cost.TURNS_UNIT)
    if workload.tokenizer.adapter.get_settings().get("chat_template"):
        yield cost.TURNS_UNIT.with_options(chat_template=_LINEAR_TEMPLATE)


@register_property(
    "linear-time",
    requirements=CheckRequirements(is_timing_dependent=True),
    inputs=_generate_units,
    takes=("text", "batch", "words", "messages"),
    shrinks=False,
)
def check_linear_time(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """The time of a call is linear in the number of characters, ids, rows or turns."""
    _require_measurable(tokenizer, input)
    if operation := cost.find_slow_operation(tokenizer):
        assume(input == cost.WORDS_UNIT)
        message = f"{operation} handles fewer than {cost.MIN_CHARACTERS_PER_SECOND:,} characters per CPU second"
        yield Finding(input, message, cause=f"{operation}-slow")
        return
    if input.messages:
        operations = ["chat"]
    elif input.decode_options:
        operations = ["decode"]
    elif input.options or input.pair is not None or input.words:
        operations = ["encode"]
    else:
        operations = ["encode", "decode"]
    if input != cost.WORDS_UNIT:
        operations = list(takewhile(lambda operation: not _is_slow_on_words(tokenizer, operation), operations))
        assume(operations)
    assume(cost.measure_cost(tokenizer, operations[0], input).is_measured, "the tokenizer raises on this input")
    for operation in operations:
        if finding := _find_superlinear_time(tokenizer, operation, input):
            yield finding
            return


@check_linear_time.also(
    inputs=lambda workload: [cost.WORDS_UNIT] if workload.effort.edge_case_rounds else [],
    takes=("text",),
    shrinks=False,
)
def check_entry_points_linear(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    _require_measurable(tokenizer, input)
    assume(not cost.find_slow_operation(tokenizer))
    assume(input == cost.WORDS_UNIT and not _is_slow_on_words(tokenizer, "encode", "decode"))
    units = dict.fromkeys(("call", "tokenize", "join", "stream"), input)
    for entry_point in tokenizer.adapter.entry_points:
        if entry_point.operation != "stream":  # a library's streamer decodes the whole line again, by design
            units[entry_point.name] = cost.ROWS_UNIT if entry_point.is_batched else input
    for operation, unit in units.items():
        if finding := _find_superlinear_time(tokenizer, operation, unit):
            yield replace(finding, input_or_text=input)


def _require_measurable(tokenizer: TokenizerUnderTest, input: Input) -> None:
    assume(tokenizer.adapter.in_process, "the tokenizer runs in another process, whose CPU time cannot be read")
    assume(input.texts and input.texts[0])


def _is_slow_on_words(tokenizer: TokenizerUnderTest, *operations: str) -> bool:
    """Return whether one of `operations` is superlinear on plain words, which would explain any further finding."""
    measured_operations = ("encode" if operation == "chat" else operation for operation in operations)
    return any(cost.measure_cost(tokenizer, name, cost.WORDS_UNIT).superlinear_size for name in measured_operations)


def _find_superlinear_time(tokenizer: TokenizerUnderTest, operation: str, unit: Input) -> Finding | None:
    size = cost.measure_cost(tokenizer, operation, unit).superlinear_size
    if size is None:
        return None
    axis: Axis = "turns" if unit.messages else "rows" if unit.batch or unit.words else "characters"
    count = size // cost.CHARACTERS_PER_ITEM[axis]
    message = (
        f"{operation} takes over {cost.MAX_SLOWDOWN_FACTOR} times as long on this input repeated to {count:,} "
        f"{'words' if unit.words else axis} as on ten inputs of {count // 10:,}"
    )
    finding = Finding(unit, message, cause=f"{operation}-{_describe_unit(tokenizer, operation, unit)}")
    if operation == "stream":  # decoding every prefix is a common design
        return replace(finding, severity="warned", affects="streaming a long output")
    if unit.messages and not unit.options:  # a template may look ahead from each turn
        return replace(finding, severity="warned", affects="conversations of hundreds of turns")
    if size > _MAX_ORDINARY_SIZE:
        return replace(finding, severity="warned", affects="very large inputs")
    return finding


def _describe_unit(tokenizer: TokenizerUnderTest, operation: str, unit: Input) -> str:
    """Return the shape and the options of `unit`, as the second part of a cause."""
    if unit.messages:
        shape = "turns"
    elif unit.batch:
        shape = "rows"
    elif unit.words:
        shape = "split-words"
    elif unit.pair is not None:
        shape = "long-pair" if unit.pair == unit.text else "pair"
    elif tokenizer.reserved_tokens.pattern.search(unit.texts[0]):
        shape = "added-token"
    elif unit.is_single_text_only and operation in ("encode", "decode"):
        shape = classify_character(unit.texts[0][-1])
    else:
        shape = "words"
    options = [name for name in (*unit.options, *unit.decode_options) if name not in ("max_length", "stride")]
    return "+".join([shape, *options])
