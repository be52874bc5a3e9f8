"""The property that a batch, a single call and `encode` agree."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from tokconform.adapter_runtime.calls import CallResult
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.outputs import compare_values
from tokconform.generators.call_results import Call, get_call
from tokconform.generators.samples import Samples
from tokconform.properties.calls import (
    EVERY_CALL,
    SHARES_CALLS,
    compare_rows,
    discard_on_error,
    require_call,
    require_result,
)
from tokconform.properties.registry import assume, register_property
lazy from tokconform.properties.truncation import compare_truncation

_ENCODE_MISMATCH_MESSAGE = "encode returns different ids than a batch call"
_MAX_ENCODED_ROWS = 4


@register_property("batch-equals-single", requirements=SHARES_CALLS, bulk=False)
def check_batch_equals_single(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    """Each row of a batch encodes and decodes as it does alone, in every output field."""
    for text, batch_ids in zip(samples.texts, samples.framed, strict=True):
        ids = tokenizer.ids_of(text)
        yield from compare_values(text, "ids", batch_ids, ids, _ENCODE_MISMATCH_MESSAGE, symptom="encode")
        if tokenizer.adapter.has_call:
            ids = tokenizer.run_plain(Input(text))["ids"]
            message = "a call with one text returns different ids than a batch call"
            yield from compare_values(text, "ids", batch_ids, ids, message, symptom="call")
    for sample, batch_decoded in zip(samples, call_if_supported(lambda: samples.decoded) or (), strict=False):
        message = "decode returns different text than batch decoding"
        decoded = tokenizer.decode_without_cleanup(sample.ids)
        yield from compare_values(sample.text, "decoded", batch_decoded, decoded, message)


@check_batch_equals_single.also(inputs=EVERY_CALL["inputs"], takes=("batch", "batch_words"))
def check_rows_equal_singles(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    call = require_call(tokenizer, input)
    untruncated, truncated = call.get_stage("encoding"), call.get_stage("truncation")
    findings = list(compare_batch(tokenizer, untruncated))
    yield from findings
    yield from _compare_decoded_rows(tokenizer, input, untruncated.run())
    if findings:
        return
    if truncated is untruncated:
        yield from _compare_encoded_rows(tokenizer, untruncated)
        return
    with ExceptionCapture() as capture:
        truncated.run()
    if not capture.error:  # truncation reports an exception, and a batch that is truncated wrongly
        findings = list(compare_batch(tokenizer, truncated)) or list(_compare_encoded_rows(tokenizer, truncated))
        if findings and not _is_truncated_wrongly(tokenizer, truncated.input):
            yield from findings


def _is_truncated_wrongly(tokenizer: TokenizerUnderTest, input: Input) -> bool:
    with suppress(Unsupported):
        return any(compare_truncation(tokenizer, input))
    return False


def _compare_encoded_rows(tokenizer: TokenizerUnderTest, batch: Call) -> Iterator[Finding]:
    input = batch.input
    if tokenizer.adapter.has_call and len(input.sequences) == 1 and not input.is_split_into_words:
        actual = [tokenizer.ids_of(text, **input.options) for text in input.texts[:_MAX_ENCODED_ROWS]]
        expected = batch.run().get_field("ids")[:_MAX_ENCODED_ROWS]
        yield from compare_values(input, "ids", expected, actual, _ENCODE_MISMATCH_MESSAGE, symptom="encode")


def compare_batch(tokenizer: TokenizerUnderTest, batch: Call) -> Iterator[Finding]:
    with discard_on_error():
        expected_rows = [row.run().rows[0] for row in batch.rows]
    actual = batch.run()
    message = "a row of the batch differs from the same text encoded alone"
    for finding in islice(compare_rows(tokenizer, batch.input, expected_rows, actual, message), 1):
        rows = zip(batch.rows, expected_rows, actual.rows, strict=False)
        pairs = {row.input.pair for row, expected, actual_row in rows if expected != actual_row}
        yield replace(finding, cause="empty-pair-is-no-pair") if pairs == {""} else finding


def _compare_decoded_rows(tokenizer: TokenizerUnderTest, input: Input, result: CallResult) -> Iterator[Finding]:
    rows = result.get_field("ids")
    batch_decoded = call_if_supported(lambda: tokenizer.run_decode_batch(rows, **input.decode_options))
    if batch_decoded is not None:
        decoded = [tokenizer.run_decode(ids, **input.decode_options) for ids in rows]
        message = "a row of the batch decodes differently than the same ids alone"
        yield from compare_values(input, "decoded", decoded, batch_decoded, message)


@check_batch_equals_single.also(inputs=EVERY_CALL["inputs"], takes=("text",))
def check_encode_equals_call(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Check `encode` with options and with a pair. The first clause checks it with a text alone."""
    assume(tokenizer.adapter.has_call and (input.pair is None or "text_pair" in tokenizer.adapter.options))
    call = require_call(tokenizer, input.without_options("stride", "return_overflowing_tokens")).get_stage("padding")
    text, options = input.texts[0], dict(call.input.options)
    if input.pair is not None:
        options["text_pair"] = input.pair
    assume(options or input.settings)
    expected = require_result(call, "padding").rows[0]["ids"]
    if (actual := list(tokenizer.ids_of(text, **options))) != expected:
        plain_call = get_call(tokenizer, replace(call.input, pair=None, options={}))
        assume(tokenizer.ids_of(text) == plain_call.run().rows[0]["ids"])
        message = "encode returns different ids than a call with the same options"
        yield Finding(call.input, message, expected, actual, "ids", symptom="encode")


@check_batch_equals_single.also(inputs=lambda _: [Input(batch=[])], takes=("batch",), shrinks=False)
def check_empty_batch(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    assume(not input.batch)
    try:
        tokenizer.run_plain(input)
    except IndexError as error:
        yield Finding(input, f"an empty batch raises IndexError: {error}", cause="empty-batch")
    except ValueError:
        return  # a deliberate rejection
