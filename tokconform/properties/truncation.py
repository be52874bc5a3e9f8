"""Properties of truncation and overflowing windows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tokconform.adapter_runtime.calls import CallResult
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import Outputs
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.outputs import compare_values
from tokconform.generators.call_results import Call
from tokconform.properties.calls import (
    EVERY_CALL,
    SHARES_CALLS,
    assign_sequence_ids_cause,
    compare_rows,
    report_on_canonical_form,
    require_call,
    require_result,
    require_sequence_ids,
)
from tokconform.properties.registry import assume, register_property, require_value
from tokconform.reference_model.options import Truncation, read_truncation
from tokconform.reference_model.truncation import (
    UntruncatedRow,
    predict_overflowing_ids,
    predict_truncations,
    predict_windows,
)


def _require_rows(tokenizer: TokenizerUnderTest, call: Call) -> tuple[list[UntruncatedRow], Truncation]:
    """Return the rows of `call` before truncation, and the truncation that it requests."""
    truncation = require_value(read_truncation(tokenizer.adapter, call.input))
    rows = []
    for row, outputs in zip(call.get_stage("encoding").rows, require_result(call, "encoding").rows, strict=False):
        rows.append(UntruncatedRow(outputs, require_sequence_ids(tokenizer, row, len(outputs["ids"]))))
    return rows, truncation


@register_property("truncation", requirements=SHARES_CALLS, **EVERY_CALL)
def check_truncation(tokenizer: TokenizerUnderTest, input: Input) -> list[Finding]:
    """Truncation keeps the special tokens and the tokens that fit in `max_length`, for each strategy and side."""
    if "max_length" not in tokenizer.adapter.options:
        raise Unsupported("the tokenizer does not support the options 'truncation' and 'max_length'")
    return report_on_canonical_form(tokenizer, input, partial(compare_truncation, tokenizer))


def compare_truncation(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    call = require_call(tokenizer, input).get_stage("truncation")
    assume(call is not call.get_stage("encoding"))
    rows, truncation = _require_rows(tokenizer, call)
    max_length = truncation.max_length
    if max_length and any(max_length <= len(row.template_indices) for row in rows):
        for finding in _check_max_length_within_template(call, rows, max_length):
            yield _assign_empty_pair_cause(finding, truncation)
        return
    candidates_by_row = [predict_truncations(row, truncation) for row in rows]
    assume(all(candidates_by_row))
    if max_length and not call.input.is_chat and "truncation" not in tokenizer.adapter.options:
        # Alone, `max_length` may also be a limit that raises, a length to pad to, or unused.
        assume(all(len(row.outputs["ids"]) > max_length for row in rows))
        assume(require_result(call, "truncation").rows != [row.outputs for row in rows])
    actual = call.run()
    expected_rows = list(map(_select_closest_candidate, candidates_by_row, actual.rows, strict=True))
    kept_end = "last" if truncation.side == "left" else "first"
    message = f"truncation does not keep the {kept_end} tokens that fit in max_length={max_length}"
    if max_length is None:
        message = "the output changes although the options request no truncation"
    for finding in compare_rows(tokenizer, call.input, expected_rows, actual, message):
        yield _assign_library_cause(tokenizer, _assign_empty_pair_cause(finding, truncation))


def _assign_empty_pair_cause(finding: Finding, truncation: Truncation) -> Finding:
    """Give a cause to ids that lack only their last tokens after an empty pair is truncated on the left."""
    has_empty_pair = any(row.pair == "" for row in finding.input.split_rows())
    if truncation.side == "left" and has_empty_pair and finding.output == "ids" and finding.expected and finding.actual:
        is_prefix = list(finding.expected[: len(finding.actual)]) == list(finding.actual)
        return replace(finding, cause="empty-pair-loses-separator") if is_prefix else finding
    return finding


def _select_closest_candidate(candidates: list[Outputs], actual: Outputs) -> Outputs:
    return max(candidates, key=lambda candidate: (candidate == actual, candidate["ids"] == actual["ids"]))


def _assign_library_cause(tokenizer: TokenizerUnderTest, finding: Finding) -> Finding:
    """Give a known bug of the library its own cause."""
    is_offsets = finding.output == "offsets" and finding.actual is not None
    if is_offsets and _is_first_space_kept(tokenizer) and _is_first_space_difference(finding.expected, finding.actual):
        return replace(finding, cause="first-space-not-trimmed")
    return assign_sequence_ids_cause(tokenizer, finding)


def _is_first_space_kept(tokenizer: TokenizerUnderTest) -> bool:
    """Return whether offsets exclude the leading space of every token but the first, where it is the prefix space."""
    pipeline = tokenizer.adapter.pipeline
    processors = pipeline.get_components("post_processor") if pipeline else ()
    return any(processor.get("trim_offsets") and processor.get("add_prefix_space") for processor in processors)


def _is_first_space_difference(expected_offsets: list[Any], actual_offsets: list[Any]) -> bool:
    """Return whether every span that differs starts one character earlier than expected."""
    if expected_offsets and isinstance(expected_offsets[0], list):
        expected_offsets = [span for row in expected_offsets for span in row]
        actual_offsets = [span for row in actual_offsets for span in row]
    return len(expected_offsets) == len(actual_offsets) and all(
        expected[0] - 1 == actual[0] and expected[1] - actual[1] <= 1
        for expected, actual in zip(expected_offsets, actual_offsets, strict=True)
        if expected != actual
    )


def _check_max_length_within_template(call: Call, rows: Sequence[UntruncatedRow], max_length: int) -> Iterator[Finding]:
    actual_rows: list[Outputs] = []
    with ExceptionCapture():  # rejecting such a max_length is valid
        actual_rows = call.run(()).rows
    for row, actual in zip(rows, actual_rows, strict=False):
        if len(actual["ids"]) > max_length:
            message = "the output exceeds a max_length that fits at most the special tokens"
            yield Finding(call.input, message, actual=actual["ids"], output="ids", cause="max-length-below-frame")
        elif len(row.template_indices) == max_length:
            message = "max_length fits only the special tokens, but the output differs from them"
            yield from compare_values(call.input, "ids", row.select_tokens([])["ids"], actual["ids"], message)


@register_property("overflow-windows", requirements=SHARES_CALLS, **EVERY_CALL)
def check_overflow_windows(tokenizer: TokenizerUnderTest, input: Input) -> list[Finding]:
    """With `return_overflowing_tokens`, the windows cover the text, and adjacent ones overlap by `stride` tokens."""
    if "return_overflowing_tokens" not in tokenizer.adapter.options:
        raise Unsupported("the tokenizer does not return overflowing windows")
    call = require_call(tokenizer, input).get_stage("overflow")
    assume(call is not call.get_stage("truncation"))
    return report_on_canonical_form(tokenizer, call.input, partial(_compare_overflow, tokenizer), prefers_batch=True)


def _compare_overflow(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    call = require_call(tokenizer, input)
    adapter = tokenizer.adapter
    assume("stride" in input.options or adapter.follows_transformers_options or "stride" not in adapter.options)
    rows, truncation = _require_rows(tokenizer, call)
    candidates_by_row = [predict_windows(row, truncation) for row in rows]
    # tokenizers limits `stride` by the template of a single text, even without special tokens.
    max_stride = (truncation.max_length or 0) - len(tokenizer.template)
    assume(all(candidates_by_row) and (truncation.max_length is None or truncation.stride < max(max_stride, 1)))
    truncated_rows = require_result(call, "truncation").rows
    windows_by_row = list(map(_select_windows, candidates_by_row, truncated_rows, strict=True))
    assume(all(windows_by_row))
    if not input.options.get("return_overflowing_tokens"):
        message = "stride changes the output of a call without return_overflowing_tokens"
        yield from compare_rows(tokenizer, input, truncated_rows, call.run(), message)
        return
    overflows = [len(candidates[0]) > 1 for candidates in windows_by_row]
    try:
        actual = call.run()
    except ValueError:
        if len(input.sequences) == 2 and truncation.strategy == "longest_first":
            return  # a valid rejection, since both sequences may overflow
        raise
    except AssertionError as error:
        if len(set(overflows)) == 1:
            raise
        message = f"a batch in which only some rows overflow raises AssertionError: {error}"
        yield Finding(input, message, cause="some-rows-overflow")
        return
    if "overflow_to_sample_mapping" in actual.row_fields:
        yield from _compare_windows(tokenizer, input, windows_by_row, truncated_rows, actual)
    elif "overflowing_tokens" in actual.row_fields or tokenizer.adapter.follows_transformers_options:
        message = "return_overflowing_tokens changes the tokens that are kept"
        yield from compare_rows(tokenizer, input, truncated_rows, actual, message)
        if any(overflows):
            yield from _compare_overflowing_ids(input, rows, truncation, actual)
    else:
        raise Unsupported("the tokenizer returns neither overflow_to_sample_mapping nor overflowing_tokens")


def _select_windows(candidates: list[list[Outputs]], truncated: Outputs) -> list[list[Outputs]]:
    """Return the candidates that start with the row `truncated`. If there is none, truncation reports that."""
    matching = [windows for windows in candidates if windows[0]["ids"] == truncated["ids"]]
    return [windows for windows in matching if windows[0] == truncated] or matching


def _compare_windows(
    tokenizer: TokenizerUnderTest,
    input: Input,
    candidates_by_row: list[list[list[Outputs]]],
    truncated_rows: list[Outputs],
    actual: CallResult,
) -> Iterator[Finding]:
    windows: list[Outputs] = []
    sample_mapping: list[int] = []
    for row_index, candidates in enumerate(candidates_by_row):
        actual_windows = actual.rows[len(windows) :]
        row_windows = max(candidates, key=partial(_count_equal_fields, actual_windows))
        # A field that truncation already has wrong is not reported again.
        windows += [truncated_rows[row_index], *row_windows[1:]]
        sample_mapping += [row_index] * len(row_windows)
    message = "the overflowing windows do not match max_length and stride"
    for finding in compare_rows(tokenizer, input, windows, actual, message):
        if finding.output == "type_ids" and _are_first_windows_equal(finding, sample_mapping):
            yield replace(finding, cause="type-ids-of-later-windows")
        else:
            yield _assign_library_cause(tokenizer, finding)
    if len(windows) == len(actual.rows):
        name = "overflow_to_sample_mapping"
        yield from compare_values(input, name, sample_mapping, actual.row_fields[name], message)


def _count_equal_fields(actual_windows: list[Outputs], windows: list[Outputs]) -> int:
    pairs = zip(windows, actual_windows, strict=False)
    return sum(values == actual.get(name) for expected, actual in pairs for name, values in expected.items())


def _are_first_windows_equal(finding: Finding, sample_mapping: list[int]) -> bool:
    first_indices = map(sample_mapping.index, set(sample_mapping))
    return bool(finding.actual) and all(finding.expected[index] == finding.actual[index] for index in first_indices)


def _compare_overflowing_ids(
    input: Input, rows: list[UntruncatedRow], truncation: Truncation, actual: CallResult
) -> Iterator[Finding]:
    """Compare the outputs of a backend that returns the removed ids instead of windows."""
    assume(len(input.sequences) == 1 or truncation.strategy != "longest_first")
    columns = zip(*(predict_overflowing_ids(row, truncation) for row in rows), strict=True)
    for name, values in zip(("overflowing_tokens", "num_truncated_tokens"), columns, strict=True):
        expected = list(values) if actual.has_batch_axis else values[0]
        actual_values = actual.row_fields.get(name)
        if name == "num_truncated_tokens":
            if actual_values is None:
                continue
            if isinstance(actual_values, list):  # transformers 4 gives a row that fits a negative count
                actual_values = [max(count, 0) for count in actual_values]
        yield from compare_values(input, name, expected, actual_values, f"{name} does not match max_length and stride")
