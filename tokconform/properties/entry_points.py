"""Clauses that compare the further entry points of a tokenizer with `encode`, and its derived values with theirs."""

from collections.abc import Iterator, Sequence
from typing import Any

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.interface.extensions import EntryPoint, Operation, Topic
from tokconform.adapter_runtime.journal import iterate_with_heartbeats
from tokconform.adapter_runtime.outputs import convert_to_plain_data, require_row_per_input
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.outputs import compare_entries, compare_values
from tokconform.generators.decoding_calls import list_decoding_calls
from tokconform.generators.drawing import Draw
from tokconform.generators.input_strategies import NEW_TOKENS
from tokconform.generators.workload import Workload
from tokconform.properties.registry import PROPERTIES, assume, list_empty_input
from tokconform.properties.vocabulary import compare_tokens_with_ids

_MAX_TEXT_LENGTH = 10_000


def select_entry_points(tokenizer: TokenizerUnderTest, operation: Operation) -> list[EntryPoint]:
    entry_points = [entry_point for entry_point in tokenizer.adapter.entry_points if entry_point.operation == operation]
    if not entry_points:
        raise Unsupported(f"the tokenizer has no further entry point that can {operation}")
    return entry_points


def select_options(entry_point: EntryPoint, options: Options) -> tuple[Options, Options]:
    """Return the `options` that `entry_point` takes, and the options of the equivalent `encode` or `decode`."""
    own_options = {name: value for name, value in options.items() if name in entry_point.parameters}
    return own_options, {**entry_point.implied_options, **own_options}


def call_on_rows(entry_point: EntryPoint, rows: Sequence[Any], options: Options) -> list[Any]:
    """Return the result of `entry_point` for each of `rows`, or no results if it does not support them."""

    def call_function() -> list[Any]:
        if entry_point.is_batched:
            return require_row_per_input(entry_point.function(list(rows), **options), rows)
        return [entry_point.function(row, **options) for row in iterate_with_heartbeats(rows)]

    return convert_to_plain_data(call_if_supported(call_function) or [])  # type: ignore[no-any-return]


def _draw_encoding_call(draw: Draw) -> Input:
    options = draw.choose_options({}, {"add_special_tokens": False}, {"add_special_tokens": True})
    if draw.draw_integer(0, 3) == 3:
        options = {**options, "split_special_tokens": True}
    texts = draw.draw_texts(1, 3)
    if len(texts) == 2 and texts[1]:
        return Input(texts[0], texts[1], options=options)
    return Input(batch=texts, options=options)


def _generate_large_calls(workload: Workload) -> Iterator[Input]:
    pools = workload.pools
    for size in workload.list_sizes("rows")[::-2]:  # a larger batch has every boundary that a smaller one has
        yield Input(batch=[pools.build_sentence(1 + index * 7 % 5, index) for index in range(size)])
    for size in workload.list_sizes("characters"):
        if size <= _MAX_TEXT_LENGTH:
            yield Input(batch=[pools.build_sentence(size // 2)[:size]])


def _iterate_encoded_rows(
    tokenizer: TokenizerUnderTest, operation: Operation, input: Input
) -> Iterator[tuple[EntryPoint, Any, list[int]]]:
    """Yield each entry point with its result for each row of `input`, and the ids that `encode` returns."""
    for entry_point in select_entry_points(tokenizer, operation):
        own_options, options = select_options(entry_point, input.options)
        if input.pair is not None and "pair" in entry_point.parameters:
            for result in call_on_rows(entry_point, input.texts[:1], {**own_options, "pair": input.pair}):
                yield entry_point, result, tokenizer.run_plain(Input(input.text, input.pair, options=options))["ids"]
        elif results := call_on_rows(entry_point, input.texts, own_options):
            for text, result in zip(input.texts, results, strict=True):
                if options == {"add_special_tokens": False}:  # this needs no such option
                    yield entry_point, result, tokenizer.encode_content(text)
                else:
                    yield entry_point, result, tokenizer.ids_of(text, **options)


_ENCODING_INPUTS: dict[str, Any] = {
    "inputs": _generate_large_calls,
    "draw": _draw_encoding_call,
    "share": 0.5,
    "takes": ("text", "batch"),
}


@PROPERTIES["batch-equals-single"].also(**_ENCODING_INPUTS)
def check_encoders_agree(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    for entry_point, actual, expected in _iterate_encoded_rows(tokenizer, "encode", input):
        if actual != expected:
            message = f"{entry_point.name} returns different ids than encode"
            yield Finding(input, message, expected, actual, "ids", entry_point.name)
            return


@PROPERTIES["tokens-match-ids"].also(**_ENCODING_INPUTS)
def check_tokens_agree(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    for entry_point, tokens, ids in _iterate_encoded_rows(tokenizer, "tokenize", input):
        for finding in compare_tokens_with_ids(tokenizer, input, tokens, ids, entry_point.name):
            yield finding
            return


def _check_derived_values(topic: Topic, tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    assume(input.row_count != 0)
    for value in tokenizer.adapter.find_inconsistent_values(topic, input):
        message = f"{value.name} disagrees with {value.source}"
        if isinstance(value.expected, dict):
            yield from compare_entries(input, value.expected, value.actual, message, value.name)
        else:
            yield from compare_values(input, "", value.expected, value.actual, message, cause=value.name)


def _add_derived_clause(property_id: str, topic: Topic, **clause_options: Any) -> None:
    def check_derived_values(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
        return _check_derived_values(topic, tokenizer, input)

    PROPERTIES[property_id].also(**clause_options)(check_derived_values)


def _list_template_inputs(workload: Workload) -> list[Input]:
    text, pair = workload.pools.build_sentence(2), workload.pools.build_sentence(3, 2)
    return [Input(text), Input(text, pair)]


def _draw_alignment_call(draw: Draw) -> Input:
    options = draw.choose_options(
        {}, {"padding": True}, {"padding": True, "padding_side": "left"}, {"truncation": True, "max_length": 12}
    )
    texts = draw.draw_texts(1, 3)
    pairs = [f"{draw.word()} {draw.text()}" for _ in texts] if draw.draw_boolean() else None
    input = Input(batch=texts, pairs=pairs, options=options)
    return input.get_row(0) if len(texts) == 1 else input


_add_derived_clause(
    "vocabulary-size", "vocabulary", inputs=lambda _: [Input(), Input(added_tokens=NEW_TOKENS)], shrinks=False
)
_add_derived_clause("special-ids", "special-tokens", inputs=list_empty_input)
_add_derived_clause("framing", "template", inputs=_list_template_inputs, takes=("text",), shrinks=False)
_add_derived_clause("vocabulary-bijective", "conversions", inputs=list_decoding_calls, takes=("ids",))
_add_derived_clause("special-tokens-mask", "mask", inputs=list_decoding_calls, takes=("ids",))
_add_derived_clause("round-trip", "cleanup", inputs=list_decoding_calls, takes=("ids",))
_add_derived_clause("offsets-match-text", "alignment", draw=_draw_alignment_call, share=0.25, takes=("text", "batch"))
