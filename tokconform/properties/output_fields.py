"""The property of the fields that a call returns."""

from collections.abc import Iterator

from tokconform.adapter_runtime.calls import CallResult
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.library_class import has_user_code
from tokconform.adapter_runtime.outputs import OUTPUT_FLAGS
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.call_factors import find_pad_id
from tokconform.generators.call_results import Call, cache_by_owner, get_call
from tokconform.properties.calls import EVERY_CALL, SHARES_CALLS, compare_rows, require_call, require_result
from tokconform.properties.padding import check_content_unmasked
from tokconform.properties.registry import assume, register_property


@register_property("output-fields", requirements=SHARES_CALLS, **EVERY_CALL)
def check_output_fields(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """A call returns the fields that its `return_*` options select, with the same values, and changes no argument."""
    call = require_call(tokenizer, input).get_stage("fields")
    every_field = require_result(call, "padding")
    if every_field.has_changed_arguments:
        yield Finding(call.get_stage("padding").input, "the call modifies the caller's lists", symptom="arguments")
    if find_pad_id(tokenizer) is None:  # otherwise, padding reports this
        yield from check_content_unmasked(call.input, require_result(call, "overflow").rows)
    if tokenizer.adapter.default_outputs is not None:
        yield from _check_selected_fields(tokenizer, call, every_field)
        yield from _check_length(tokenizer, call)


@cache_by_owner
def _list_extra_defaults(tokenizer: TokenizerUnderTest) -> set[str]:
    """Return the fields that a subclass returns by default, among those that `model_input_names` does not select."""
    if not has_user_code(tokenizer.adapter):
        return set()
    sample = require_result(get_call(tokenizer, Input(tokenizer.tokens.sample_word)), "encoding", ())
    return {*sample.rows[0], *sample.row_fields} & {"offsets", "special_tokens_mask", "length"}


def _check_selected_fields(tokenizer: TokenizerUnderTest, call: Call, every_field: CallResult) -> Iterator[Finding]:
    input, available = call.input, every_field.rows[0]
    default_outputs = {*(tokenizer.adapter.default_outputs or ()), *_list_extra_defaults(tokenizer)}
    # Python backends reject a request for offsets, and in transformers 4 one for type ids without special tokens.
    assume(all(name in available or not input.options.get(OUTPUT_FLAGS[name]) for name in ("offsets", "type_ids")))
    if input.options.get("return_token_type_ids") and not input.options.get("add_special_tokens", True):
        require_result(call, "fields", ())
    actual = call.run(())
    actual_names = actual.rows[0].keys() if actual.rows else ()
    for name, flag in OUTPUT_FLAGS.items():
        is_expected = input.options.get(flag, name in default_outputs)
        reason = f"{flag}={is_expected}" if flag in input.options else "model_input_names"
        if is_expected and name not in actual_names and (name in available or flag in input.options):
            yield Finding(input, f"the output lacks {name}, contrary to {reason}", output=name, symptom="missing")
        elif not is_expected and name in actual_names:
            yield Finding(input, f"the output has {name}, contrary to {reason}", output=name, symptom="unrequested")
    expected_rows = [
        {name: row[name] for name in row if name == "ids" or name in actual_names} for row in every_field.rows
    ]
    yield from compare_rows(tokenizer, input, expected_rows, actual, "a field depends on which others are requested")


def _check_length(tokenizer: TokenizerUnderTest, call: Call) -> Iterator[Finding]:
    """Check `length`, which counts the padding in some backends, and may be a list for a single text."""
    result = call.run(())
    actual = result.row_fields.get("length")
    if not call.input.options.get("return_length", "length" in _list_extra_defaults(tokenizer)):
        if actual is not None:
            yield Finding(call.input, "the output has length, which was not requested", symptom="unrequested")
        return
    padded, unpadded = (
        [len(row["ids"]) for row in rows] for rows in (result.rows, require_result(call, "overflow").rows)
    )
    if (actual if result.has_batch_axis or isinstance(actual, list) else [actual]) not in (padded, unpadded):
        yield Finding(call.input, "length is not the number of ids in each row", padded, actual, "length")
