"""What the properties of calls share. Each compares one stage of a call with the stage before it.

A stage whose predecessor raises is discarded, so that a bug fails only the property of the stage that has it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from tokconform.adapter_runtime.attribution import raise_if_internal_error
from tokconform.adapter_runtime.calls import CallResult
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import PER_TOKEN_OUTPUTS, Outputs
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.check_requirements import CheckRequirements
from tokconform.generators.call_results import Call, Stage, encode_sequences, get_call
from tokconform.generators.calls import list_calls
from tokconform.properties.registry import ALL_DISCARDED_REASON, InputDiscarded, assume, require_value
from tokconform.reference_model.options import make_options_explicit
from tokconform.reference_model.template import RowTemplate, find_unrepeated_eos, get_row_template

SHARES_CALLS = CheckRequirements(shares_calls=True)
EVERY_CALL: frozendict[str, Any] = frozendict(inputs=list_calls, takes=("text", "batch", "words", "batch_words"))
"""The options of a clause that evaluates the generated calls."""


@contextmanager
def discard_on_error() -> Iterator[None]:
    """Discard the input if the tokenizer raises, in a call that another property evaluates."""
    with ExceptionCapture() as capture:
        yield
    if isinstance(capture.error, Unsupported | NotImplementedError):
        raise capture.error
    raise_if_internal_error(capture.error)
    if capture.error:
        raise InputDiscarded(ALL_DISCARDED_REASON) from capture.error


def require_call(tokenizer: TokenizerUnderTest, input: Input) -> Call:
    """Return the call for `input`, or discard an input that has no rows or an empty list of words."""
    assume(input.row_count != 0 and all(sequence != [] for sequence in input.sequences))
    assume(all((*(input.batch_words or ()), *(input.batch_pair_words or ()))))
    return get_call(tokenizer, input)


def require_result(call: Call, stage: Stage, outputs: tuple[str, ...] = PER_TOKEN_OUTPUTS) -> CallResult:
    with discard_on_error():
        result = call.get_stage(stage).run(outputs)
    assume(result.rows)
    return result


def list_distinct_rows(tokenizer: TokenizerUnderTest, input: Input) -> list[Call]:
    """Return each row of `input` alone, with no truncation or padding."""
    return list(dict.fromkeys(require_call(tokenizer, input).get_stage("encoding").rows))


def require_row_outputs(row: Call, *names: str) -> Outputs:
    """Return the outputs of `row`. If the tokenizer raises only when asked for `names`, raise that exception."""
    with ExceptionCapture():
        return row.run().rows[0]
    require_result(row, "encoding", ())
    return row.run(names).rows[0]


def require_sequences(tokenizer: TokenizerUnderTest, row: Call) -> tuple[RowTemplate, list[list[int]]]:
    """Return the template of `row` and the ids of its sequences, or discard it if they cannot predict its ids."""
    with discard_on_error():
        template, sequences = get_row_template(tokenizer, row.input), encode_sequences(tokenizer, row)
        unrepeated_eos = None if row.input.is_chat else find_unrepeated_eos(tokenizer)
    assume(not any(unrepeated_eos in ids for ids in sequences))  # framing reports eos-not-repeated
    return require_value(template), sequences


def require_sequence_ids(tokenizer: TokenizerUnderTest, row: Call, token_count: int) -> list[int | None]:
    """Return the expected sequence ids of `row`, or discard the input unless there are `token_count` of them."""
    template, sequences = require_sequences(tokenizer, row)
    sequence_ids = template.predict_sequence_ids(sequences)
    assume(len(sequence_ids) == token_count)
    return sequence_ids


def evaluate_rows(
    tokenizer: TokenizerUnderTest, input: Input, check_row: Callable[[TokenizerUnderTest, Call], Iterator[Finding]]
) -> Iterator[Finding]:
    """Yield the findings of `check_row` on each row of `input`. Discard `input` only if every row is discarded."""
    is_evaluated = False
    for row in list_distinct_rows(tokenizer, input):
        try:
            yield from check_row(tokenizer, row)
            is_evaluated = True
        except InputDiscarded:
            continue
    assume(is_evaluated)


def compare_rows(
    tokenizer: TokenizerUnderTest, input: Input, expected_rows: Sequence[Outputs], actual: CallResult, message: str
) -> Iterator[Finding]:
    """Yield a finding for the ids if they differ, or else for each other field that differs."""
    if expected_rows == actual.rows:
        return
    for name in expected_rows[0]:
        expected_values = [row.get(name) for row in expected_rows]
        expected = expected_values if actual.has_batch_axis or len(expected_rows) > 1 else expected_values[0]
        actual_values = actual.get_field(name)
        if None in expected_values or (actual_values is None and not tokenizer.adapter.names_its_outputs):
            continue  # the methods of a wrapper may return different fields
        if expected != actual_values:
            yield Finding(input, message, expected, actual_values, name)
            if name == "ids":
                return


def report_on_canonical_form(
    tokenizer: TokenizerUnderTest,
    input: Input,
    check_input: Callable[[Input], Iterator[Finding]],
    prefers_batch: bool = False,
) -> list[Finding]:
    """Return the findings of `check_input`, on an equivalent call with explicit options if that fails too.

    A cause is named after the options of its input, so otherwise one bug would get a cause for each spelling.
    """
    findings = list(check_input(input))
    if not findings:
        return []
    canonical_input = make_options_explicit(tokenizer.adapter, input)
    if prefers_batch and input.row_count is None:
        canonical_input = canonical_input.with_rows([canonical_input])
    with suppress(InputDiscarded):
        return list(check_input(canonical_input)) or findings
    return findings


def assign_sequence_ids_cause(tokenizer: TokenizerUnderTest, finding: Finding) -> Finding:
    """Assign a cause to wrong `sequence_ids` if there is no post-processor, which sets them in `tokenizers`."""
    pipeline = tokenizer.adapter.pipeline if finding.output == "sequence_ids" else None
    if pipeline and not pipeline.get_component_types("post_processor"):
        return replace(finding, cause="no-post-processor")
    return finding
