"""Replay a finding on the library's own class, with the same state. Only if it reproduces is it a library bug."""

from dataclasses import replace

from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.findings import Finding, get_cause_kind
from tokconform.adapter_runtime.process_state import suppress_diagnostics
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.effort import EFFORTS
from tokconform.runner.library_bugs import LIBRARY_BUGS
lazy from tokconform.adapter_runtime.library_class import get_library_tokenizer, list_base_class_tokenizers
lazy from tokconform.generators.workload import Workload
lazy from tokconform.properties.registry import Property
lazy from tokconform.runner.property_evaluation import check_property, check_property_on_input


def attribute_to_library(finding: Finding, property: Property, tokenizer: TokenizerUnderTest) -> Finding:
    """Return `finding` as a library bug if it is one, and otherwise unchanged."""
    for bug in LIBRARY_BUGS:
        is_listed = bug.matches_finding(property.id, finding, tokenizer.adapter)
        if is_listed and _is_reproduced_by_library(finding, property, tokenizer):
            return replace(finding, severity="warned", reason=f"{bug.library}: {bug.reason}")
    return finding


def _is_reproduced_by_library(finding: Finding, property: Property, tokenizer: TokenizerUnderTest) -> bool:
    with ExceptionCapture(), suppress_diagnostics():
        keeps_model = not property.requirements.replays_on_base_class
        library_adapter = get_library_tokenizer(tokenizer.adapter, keeps_model=keeps_model)
        if library_adapter is None or library_adapter is tokenizer.adapter:
            return library_adapter is tokenizer.adapter
        if _is_fixed_by_base_class(finding, property, tokenizer):
            return False
        library_tokenizer = TokenizerUnderTest(library_adapter)
        try:
            findings = check_property_on_input(property, library_tokenizer, finding.input)
        except Unsupported:  # the input has an option that only the wrapper takes
            findings = list(check_property(property, Workload(library_tokenizer, EFFORTS["quick"], 0)).findings)
        return any(get_cause_kind(replayed.kind) == get_cause_kind(finding.cause) for replayed in findings)
    return False


def _is_fixed_by_base_class(finding: Finding, property: Property, tokenizer: TokenizerUnderTest) -> bool:
    """Return whether a user-defined base class passes, in which case the bug is not inherited from the library."""
    with ExceptionCapture():
        base_tokenizers = map(TokenizerUnderTest, list_base_class_tokenizers(tokenizer.adapter))
        return not all(check_property_on_input(property, base, finding.input) for base in base_tokenizers)
    return False
