"""Properties of robustness: no input causes a crash."""

from collections.abc import Iterator
from functools import partial
from itertools import product

from tokconform.adapter_runtime.attribution import raise_if_internal_error
from tokconform.adapter_runtime.errors import ExceptionCapture, NotEvaluated, Unsupported, describe_error
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.process_state import suppress_stderr
from tokconform.adapter_runtime.protocol.wire import HttpStatusError, ProtocolError
from tokconform.adapter_runtime.sequences import split_into_batches
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.check_requirements import CheckRequirements
from tokconform.generators import cost, input_strategies
from tokconform.generators.drawing import Draw
from tokconform.generators.samples import Samples
from tokconform.generators.workload import Workload
from tokconform.properties.registry import assume, register_property


@register_property("never-crashes", requirements=CheckRequirements(receives_crashes=True))
def check_never_crashes(tokenizer: TokenizerUnderTest, samples: Samples) -> None:
    """Any text encodes, any ids in the vocabulary decode, and invalid input raises an ordinary exception."""
    _ = samples.ids
    call_if_supported(lambda: samples.decoded)


@check_never_crashes.also(draw=lambda draw: Input(draw.text()), seed_key="encodes_one_text", takes=("text",))
def check_single_text_encodes(tokenizer: TokenizerUnderTest, input: Input) -> None:
    tokenizer.run(Input(input.text))
    ids = tokenizer.ids_of(input.texts[0])
    content_ids = tokenizer.template.strip_special_tokens(ids)
    if len(content_ids) > 1:
        for partial_ids in (content_ids[:-1], content_ids[1:]):  # generation may stop inside a multi-byte character
            call_if_supported(partial(tokenizer.run_decode, partial_ids))


def _generate_edge_case_ids(workload: Workload) -> Iterator[Input]:
    adapter = workload.tokenizer.adapter
    vocabulary_ids = call_if_supported(lambda: list(adapter.pieces)) or []
    for id in dict.fromkeys([*vocabulary_ids[:300], *vocabulary_ids[-20:], *adapter.special_ids.values()]):
        yield Input(ids=[id])
    yield Input(ids=[])
    if workload.effort.edge_case_rounds:
        batch_size = workload.limit_size("ids", 1000)
        yield from (Input(ids=ids) for ids in split_into_batches(vocabulary_ids, batch_size))


def _draw_ids(draw: Draw) -> Input:
    ids = draw.draw_list(lambda: draw.choose_item(draw.pools.ids), 1, 6) if draw.pools.ids else []
    return Input(ids=ids, decode_options={"skip_special_tokens": True} if draw.draw_boolean() else {})


@check_never_crashes.also(
    inputs=_generate_edge_case_ids, draw=_draw_ids, seed_key="decodes_any_ids", share=0.5, takes=("ids",)
)
def check_any_ids_decode(tokenizer: TokenizerUnderTest, input: Input) -> None:
    tokenizer.run_decode(input.ids or [], **input.decode_options)


def _generate_long_runs(workload: Workload) -> Iterator[Input]:
    length = workload.effort.long_run_length
    runs = [(unit, min(length // 2 * len(unit), 40_000 * len(unit) // len(unit.encode()))) for unit in cost.RUN_UNITS]
    for unit, run_length in [(" ", length), *runs]:
        yield Input(unit * (cost.limit_size(workload.tokenizer, run_length, Input(unit), "encode") // len(unit)) + "x")


@check_never_crashes.also(inputs=_generate_long_runs, takes=("text",), shrinks=False)
def check_long_runs_encode(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    text = input.texts[0]
    assume(len(text) >= 100)
    with ExceptionCapture() as capture:
        if not call_if_supported(lambda: tokenizer.adapter.round_trip_batch([text])):
            tokenizer.ids_of(text)
    assume(not isinstance(capture.error, Unsupported))
    raise_if_internal_error(capture.error)
    if error := capture.error:
        cause = "million-spaces" if text.startswith(" " * 999_000) else f"long-run-raises-{type(error).__name__}"
        yield Finding(input, f"the tokenizer raised {describe_error(error)}", cause=cause)


def _generate_invalid_inputs(workload: Workload) -> Iterator[Input]:
    yield from (Input(text) for text in ("\ud800", "a\udfffb"))
    yield from (Input(ids=[id]) for id in (-1, 2**31 - 1, 2**40))
    for max_length, stride in product(range(8), repeat=2):
        options = {"truncation": True, "max_length": max_length, "stride": stride}
        yield Input(workload.pools.build_sentence(9), options=options)


def _draw_arbitrary_options(draw: Draw) -> Input:
    candidate_options = {
        "truncation": draw.choose_item([True, "only_first", "only_second"]),
        "padding": draw.choose_item([True, "max_length"]),
        "stride": draw.draw_integer(1, 6),
        "pad_to_multiple_of": draw.draw_integer(1, 8),
    }
    options = {name: value for name, value in candidate_options.items() if draw.draw_boolean()}
    return input_strategies.draw_text_input(draw, 2).with_options(max_length=draw.draw_integer(0, 12), **options)


@check_never_crashes.also(
    inputs=_generate_invalid_inputs,
    draw=_draw_arbitrary_options,
    seed_key="refuses_politely",
    share=0.25,
    takes=("text", "batch", "ids"),
)
def check_invalid_input_raises(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    with ExceptionCapture() as capture, suppress_stderr():
        if input.ids is None:
            tokenizer.run(input)
        else:
            tokenizer.run_decode(input.ids)
    error = capture.error
    assume(not isinstance(error, Unsupported))
    if isinstance(error, NotEvaluated) or (isinstance(error, ProtocolError) and not isinstance(error, HttpStatusError)):
        raise error  # the program or the server crashed
    if error and not isinstance(error, Exception):
        cause = "stride-panic" if "`stride` must be" in str(error) else ""
        message = f"the tokenizer raised an error that `except Exception` does not catch: {describe_error(error)}"
        yield Finding(input, message, symptom=f"raises-{type(error).__name__}", cause=cause)
