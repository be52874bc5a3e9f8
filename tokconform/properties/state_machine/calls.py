"""Check that calls change neither their arguments nor the results of other calls."""

from collections.abc import Sequence
from dataclasses import replace

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input, format_python_literal
from tokconform.adapter_runtime.outputs import Outputs
from tokconform.adapter_runtime.step_types import Call, EncodeMany, InterleaveStreams, Step
from tokconform.adapter_runtime.steps import decode_streams_twice, encode_texts_twice, run_step_copy, run_steps
from tokconform.comparison.outputs import compare_entries
from tokconform.properties.state_machine.instances import Instance, compare_results

_CHANGED_MESSAGE = "the same call now returns a different result"


def check_calls(instance: Instance, steps: Sequence[Step], control: Adapter | None) -> list[Finding]:
    """Run `steps` with no probe between them, since a probe would reset a cache of the last call.

    `control` runs them in reverse order. If a cache confuses two calls, each order returns the result of its first.
    """
    calls = [step for step in steps if isinstance(step, Call)]
    if not calls:
        return _run_repeated_calls(instance.adapter, steps[0]) or check_record(instance)
    results = []
    for call in calls:
        outputs, arguments = run_step_copy(instance.adapter, call)
        results.append(outputs)
        if arguments != call:
            message = f"a call mutated its arguments: {format_python_literal(call)}"
            return [Finding(Input(), message, call.as_data(), arguments.as_data(), cause="changed")]
    findings = check_record(instance)
    if not findings:
        findings = _compare_each_result(calls, results, run_steps(instance.adapter, calls), _CHANGED_MESSAGE)
    if control and not findings:
        expected = run_steps(control, calls[::-1])[::-1]
        findings = _compare_each_result(calls, expected, results, "the order of the calls changes a result")
    return findings


def check_record(instance: Instance) -> list[Finding]:
    findings = instance.compare_records(instance.record, instance.read_record(), _CHANGED_MESSAGE, "changed")
    return [replace(finding, cause="vocabulary-grows") if finding.output == "size" else finding for finding in findings]


def _compare_each_result(
    calls: Sequence[Call], expected: Sequence[Outputs], actual: Sequence[Outputs], message: str
) -> list[Finding]:
    for call, expected_outputs, actual_outputs in zip(calls, expected, actual, strict=True):
        if expected_outputs != actual_outputs:
            return compare_results(call, expected_outputs, actual_outputs, message, "changed")
    return []


def _run_repeated_calls(adapter: Adapter, step: Step) -> list[Finding]:
    if isinstance(step, EncodeMany):
        message = "after many other calls, the same call returns a different result"
        return list(compare_entries(Input(), *encode_texts_twice(adapter, step.texts), message, "changed"))
    assert isinstance(step, InterleaveStreams)
    with ExceptionCapture():  # stream-equals-decode reports a stream that raises
        message = "streams that advance in turn decode differently from streams that run one after the other"
        return list(compare_entries(Input(), *decode_streams_twice(adapter, step.rows), message, "streams-share-state"))
    return []
