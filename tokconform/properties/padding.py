"""The property of padding, in a call and in `pad`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from tokconform.adapter_runtime.calls import execute_pad
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import Outputs
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.call_factors import find_pad_id, run_padded_sample
from tokconform.generators.call_results import STAGE_OPTIONS, Call
from tokconform.properties.calls import (
    EVERY_CALL,
    SHARES_CALLS,
    assign_sequence_ids_cause,
    compare_rows,
    report_on_canonical_form,
    require_call,
    require_result,
)
from tokconform.properties.registry import assume, list_empty_input, register_property, require_value
from tokconform.reference_model.options import Padding, read_padding, read_truncation
from tokconform.reference_model.padding import predict_padded_length, predict_padded_rows

_COLLATED_FIELDS = ("ids", "attention_mask", "type_ids", "special_tokens_mask")
_NO_PAD_TOKEN_REASON = "the tokenizer has no padding token"


@register_property("padding", requirements=SHARES_CALLS, **EVERY_CALL)
def check_padding(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Padding extends every output field to the requested length on `padding_side`, and changes nothing else."""
    if find_pad_id(tokenizer) is None:
        raise Unsupported(_NO_PAD_TOKEN_REASON)
    if "padding" not in tokenizer.adapter.options:
        raise Unsupported("the tokenizer has no option 'padding'")
    yield from report_on_canonical_form(tokenizer, input, partial(compare_padding, tokenizer))
    if input.options.get("padding"):
        call = require_call(tokenizer, input).get_stage("padding")
        findings = list(check_content_unmasked(call.input, require_result(call, "overflow").rows))
        check_pad_method = partial(_check_pad_method, tokenizer)
        yield from findings or report_on_canonical_form(tokenizer, input, check_pad_method, prefers_batch=True)


def _require_padding(tokenizer: TokenizerUnderTest, call: Call) -> tuple[Padding, list[Outputs], list[Outputs]]:
    """Return the padding that `call` requests, its rows before padding, and its expected rows."""
    adapter, pad_id = tokenizer.adapter, find_pad_id(tokenizer)
    padding = require_value(read_padding(adapter, call.input))
    assume(call.get_stage("padding") is not call.get_stage("overflow"))
    assert pad_id is not None
    rows = require_result(call, "overflow").rows
    if padding.length and "truncation" not in adapter.options:  # then `max_length` may also truncate
        assume(all(len(row["ids"]) <= padding.length for row in rows))
    return padding, rows, predict_padded_rows(rows, padding, pad_id, adapter.pad_type_id)


def compare_padding(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    call = require_call(tokenizer, input).get_stage("padding")
    padding, rows, expected_rows = _require_padding(tokenizer, call)
    try:
        actual = call.run()
    except ValueError:
        truncation = read_truncation(tokenizer.adapter, call.input)
        if truncation and (truncation.max_length or 0) % padding.multiple:
            return  # a valid rejection, since the padded length would exceed max_length
        raise
    if actual.rows and "attention_mask" in actual.rows[0] and "attention_mask" not in rows[0]:
        # Some tokenizers return it only when they pad.
        masks = [{"ids": row["ids"], "attention_mask": [1] * len(row["ids"])} for row in rows]
        padded_masks = predict_padded_rows(masks, padding, 0, 0)
        expected_rows = [mask | row for mask, row in zip(padded_masks, expected_rows, strict=True)]
    message = f"the output is not padded to length {predict_padded_length(rows, padding)} on the {padding.side}"
    if not padding.is_enabled:
        message = "the output changes although the options request no padding"
    for finding in islice(compare_rows(tokenizer, call.input, expected_rows, actual, message), 1):
        if finding.output == "ids" and finding.actual == rows[0]["ids"] == []:
            yield replace(finding, cause="no-ids")
        else:
            yield assign_sequence_ids_cause(tokenizer, finding)


def check_content_unmasked(input: Input, unpadded_rows: list[Outputs]) -> Iterator[Finding]:
    for row in unpadded_rows:
        if "attention_mask" in row and row["attention_mask"] != [1] * len(row["ids"]):
            message = "attention_mask masks a token that is not padding"
            yield Finding(input, message, None, row["attention_mask"], "attention_mask", symptom="content-masked")
            return


def _check_pad_method(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Check that `pad`, which data collators call, pads the unpadded rows as the call must."""
    adapter, call = tokenizer.adapter, require_call(tokenizer, input)
    _, rows, padded_rows = _require_padding(tokenizer, call)
    is_batch = require_result(call, "overflow").has_batch_axis
    if not (is_batch or rows[0]["ids"]):
        return  # the call reports no-ids
    options = {name: input.options[name] for name in (*STAGE_OPTIONS["padding"], "max_length") if name in input.options}
    names = [name for name in _COLLATED_FIELDS if name in padded_rows[0]]
    columns = {name: [row[name] for row in rows] if is_batch else rows[0][name] for name in names}
    variants: list[tuple[Outputs | list[Outputs], list[str], Outputs]] = [
        (columns, names, {"return_attention_mask": True})
    ]
    if is_batch:  # as a collator does: `pad` creates the attention mask, and may return tensors
        input_names = [name for name in names if name != "attention_mask"]
        has_mask = "attention_mask" in (adapter.default_outputs or ())
        is_rectangular = len({len(row["ids"]) for row in padded_rows}) == 1
        tensor_type = input.options.get("return_tensors") if is_rectangular else None
        features = [{name: row[name] for name in input_names} for row in rows]
        variants.append((features, names if has_mask else input_names, {"return_tensors": tensor_type}))
    for encoded, output_names, extra_options in variants:
        actual = call_if_supported(partial(execute_pad, adapter, encoded, is_batch, options | extra_options))
        if actual is None:
            return
        expected_rows = [{name: row[name] for name in output_names} for row in padded_rows]
        message = "pad() pads differently than a call with the same options"
        if is_batch and actual.has_changed_arguments:
            yield Finding(input, "pad() modifies the caller's rows", symptom="pad-changes-rows")
        elif extra_options.get("return_tensors") and "ids" not in actual.dtypes:
            yield Finding(input, "pad() ignores return_tensors", symptom="pad")
        for finding in islice(compare_rows(tokenizer, input, expected_rows, actual, message), 1):
            yield replace(finding, symptom="pad")
            return


@check_padding.also(inputs=list_empty_input, shrinks=False)
def check_padding_without_token(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Check that a tokenizer with no padding token rejects a padded call, instead of returning unusable rows."""
    assume(input == Input() or input == Input(""))
    assume(tokenizer.adapter.follows_transformers_options and find_pad_id(tokenizer) is None, _NO_PAD_TOKEN_REASON)
    sample, result = run_padded_sample(tokenizer)
    actual = require_value(result, _NO_PAD_TOKEN_REASON)
    message = f"with no padding token, padding=True neither raises nor pads the batch {sample.batch} with a valid id"
    yield Finding(input, message, actual=actual.get_field("ids"), cause="no-pad-token")
