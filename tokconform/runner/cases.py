"""Evaluate one golden case: its expected values, and the properties that it lists under `holds`."""

from dataclasses import replace
from typing import Any

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.results import Result, Status
from tokconform.runner.plan import get_properties
from tokconform.runner.settings import Settings
from tokconform.suite.evaluation import evaluate_expectations
from tokconform.suite.model import Case, Expectation, Suite
lazy from tokconform.properties.registry import Property
lazy from tokconform.runner.property_evaluation import check_property_on_input
lazy from tokconform.suite.chat_schema import AMBIGUOUS_NULL_MESSAGE


def create_case_result(case: Case, suite: Suite, tokenizer_name: str, status: Status, **fields: Any) -> Result:
    topic = suite.get_case_topic(case)
    return Result(case.name, tokenizer_name, status, "case", location=case.location, topic=topic, **fields)


def evaluate_case(
    case: Case, suite: Suite, tokenizer_name: str, tokenizer: TokenizerUnderTest, settings: Settings
) -> Result:
    if not case.expect:
        return create_case_result(case, suite, tokenizer_name, "error", reason="it has nothing to expect")
    for expectation in case.expect:
        if expectation.value is None:
            reason = f"{expectation.label!r} has no expected value"
            result = create_case_result(case, suite, tokenizer_name, "error", reason=reason)
            return replace(result, location=expectation.location)

    values = [expectation for expectation in case.expect if expectation.key != "holds"]
    findings, unsupported_reasons = evaluate_expectations(tokenizer, case.input, values) if values else ([], {})
    is_evaluated = len(values) > len(unsupported_reasons)
    for expectation in case.expect:
        if expectation.key != "holds":
            continue
        for id in expectation.value:
            try:
                findings += _check_property_holds(get_properties(suite, settings)[id], case, expectation, tokenizer)
                is_evaluated = True
            except Unsupported as error:
                unsupported_reasons[id] = str(error)
    if case.has_ambiguous_null and findings:
        findings = [replace(finding, message=f"{finding.message}; {AMBIGUOUS_NULL_MESSAGE}") for finding in findings]
    elif case.has_ambiguous_null and not values:  # a value that matches shows that the text was intended
        findings = [Finding(case.input, AMBIGUOUS_NULL_MESSAGE, cause="ambiguous-null", severity="warned")]
    if case.disputed:
        findings = [replace(finding, severity="known", reason=f"disputed: {case.disputed}") for finding in findings]
    unevaluated_keys = list(unsupported_reasons)
    result = create_case_result(
        case, suite, tokenizer_name, "passed", checked=1, findings=findings, unevaluated_keys=unevaluated_keys
    )
    if not unevaluated_keys:
        return result

    first_reason = unsupported_reasons[unevaluated_keys[0]]
    message = f"{', '.join(unevaluated_keys)} cannot be evaluated: {first_reason}"
    if not (suite.is_port or suite.topic or case.disputed):
        hint = "Remove the keys that this tokenizer does not support, or add a 'when' to the case"
        return replace(result, status="error", checked=int(is_evaluated), reason=f"{message}. {hint}")
    if settings.strict and not (suite.topic or case.disputed):  # the scorecard has a column for unsupported cases
        finding = Finding(
            case.input, f"{message}, which fails under --strict", cause="unsupported", location=case.location
        )
        return replace(result, findings=[*findings, finding])
    return result if is_evaluated else replace(result, status="skipped", checked=0, reason=first_reason)


def _check_property_holds(
    property: Property, case: Case, expectation: Expectation, tokenizer: TokenizerUnderTest
) -> list[Finding]:
    """Return at most one finding of `property` on the input of `case`."""
    findings = check_property_on_input(property, tokenizer, case.input)
    if not findings:
        return []
    message = f"{property.id} does not hold: {findings[0].message}"
    return [replace(findings[0], message=message, cause=property.id, severity="failed", location=expectation.location)]
