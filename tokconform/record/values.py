"""Compute a suite's expected values. They are taken from evaluating each case, so `record` and `check` agree."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.declarations.file_entries import read_declared_entries
from tokconform.adapter_runtime.errors import ExceptionCapture, SuiteError, TokconformError, describe_error
from tokconform.adapter_runtime.memory import pause_garbage_collection
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.properties.fingerprint import FINGERPRINT_CHECK_ID, create_fingerprint_check
from tokconform.record.cases import create_default_expectations, list_candidate_cases
from tokconform.record.determinism import Sample, take_sample
from tokconform.results import Result
from tokconform.runner.clause_evaluation import evaluate_clause
from tokconform.runner.plan import get_properties
from tokconform.runner.session import Session
from tokconform.suite.chat_schema import AMBIGUOUS_NULL_MESSAGE
from tokconform.suite.digests import compute_fingerprint
from tokconform.suite.model import Case, Expectation, Fingerprint, Suite
from tokconform.suite.write import format_flow

_UNRECORDED_SENTINEL = "\0not recorded"
"""An expected value that never matches, so that the finding contains the actual value."""
_UNRECORDABLE_VALUE = re.compile(r'"no such output, only |(?<!\\)(\\\\)*\\ud[89a-f]')
"""Matches the placeholder for a missing output, and a lone surrogate, which YAML cannot represent."""


@dataclass(frozen=True)
class Change:
    """An expected value that differs from the current output."""

    case: Case
    old: Expectation
    new: object


@dataclass
class Recording:
    """The updated cases and fingerprint of a suite, and a summary of the changes."""

    cases: list[Case] = field(default_factory=list)
    fingerprint: Fingerprint | None = None
    is_fingerprint_new: bool = False
    """Whether `fingerprint` was computed now, and not kept from the suite."""
    filled_count: int = 0
    """The number of expected values that were blank."""
    replaced: list[Change] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    """The results of the updated cases, and of a fingerprint that is kept because of a known failure."""
    sample: Sample = field(default_factory=dict)
    """The values that a process with another hash seed must reproduce."""


def record_values(suite: Suite, session: Session, overwrite: bool) -> Recording:
    """Record in a separate session, so that the properties later run on an unused tokenizer instance."""
    with ExceptionCapture() as capture, pause_garbage_collection():
        session = Session(session.settings)
        tokenizer = session.get_tokenizer(suite)
        sample = take_sample(suite, tokenizer)
        return replace(Recorder(suite, session, tokenizer, overwrite).record_suite(), sample=sample)
    if isinstance(capture.error, TokconformError):
        raise capture.error
    raise TokconformError(f"cannot record {suite.tokenizer}: the tokenizer raised {describe_error(capture.error)}")


class Recorder:
    def __init__(self, suite: Suite, session: Session, tokenizer: TokenizerUnderTest, overwrite: bool) -> None:
        self.suite, self.session, self.tokenizer, self.overwrite = suite, session, tokenizer, overwrite
        self.recording = Recording()
        self.known_checks = {entry.check for entry in (*suite.known_failures, *session.settings.known_failures)}

    def record_suite(self) -> Recording:
        suite, recording = self.suite, self.recording
        is_new = not (suite.cases or suite.removed_names or (suite.fingerprint and suite.fingerprint.parts))
        recording.cases = list(self._generate_new_cases() if is_new else map(self._update_case, suite.cases))
        for case, updated_case in zip(suite.cases, recording.cases, strict=False):
            if case.has_ambiguous_null and case != updated_case:
                raise SuiteError(f"{case.location}: {AMBIGUOUS_NULL_MESSAGE}. Nothing was written.")
        recording.results = [self._run_case(case, suite) for case in recording.cases]
        if is_new or suite.fingerprint:
            self._record_fingerprint()
        return recording

    def _run_case(self, case: Case, suite: Suite) -> Result:
        journal.record_entry([case.input])
        return self.session.run_check(case, suite, self.tokenizer)

    def _compute_actual_values(self, case: Case, expectations: Sequence[Expectation]) -> tuple[list[object], str]:
        """Return the actual value of each expectation, or None if it matches, and the name of any exception raised."""
        values: list[object] = []
        for expectation in expectations:
            query = expectation._replace(value=_UNRECORDED_SENTINEL) if expectation.value is None else expectation
            findings = self._run_case(replace(case, expect=[query]), replace(self.suite, known_failures=())).findings
            if findings and findings[0].cause.startswith("raises-"):
                return [None] * len(expectations), findings[0].cause.removeprefix("raises-")
            actual = findings[0].actual if findings else None
            values.append(None if _UNRECORDABLE_VALUE.search(format_flow(actual)) else actual)
        return values, ""

    def _fill_expectations(self, case: Case, blanks: Sequence[Expectation]) -> tuple[list[Expectation], str]:
        """Return those of `blanks` for which the tokenizer returns a value, and the name of any exception raised."""
        values, exception_name = self._compute_actual_values(case, blanks)
        filled = {
            expectation.key: expectation._replace(value=value)
            for expectation, value in zip(blanks, values, strict=True)
            if value is not None
        }
        # For an unknown token, or one that strips whitespace, some libraries return the matched text, not the token.
        ids, tokens = filled.get("ids"), filled.get("tokens")
        if ids and tokens and tokens.value != self._convert_ids_to_tokens(ids.value):
            del filled["tokens"]
        self.recording.filled_count += len(filled)
        return list(filled.values()), exception_name

    def _convert_ids_to_tokens(self, ids: Any) -> Any:
        with ExceptionCapture():
            if isinstance(ids, list):
                return list(map(self._convert_ids_to_tokens, ids))
            return self.tokenizer.adapter.id_to_token(ids)
        return None

    def _generate_new_cases(self) -> Iterator[Case]:
        for case in list_candidate_cases(self.tokenizer):
            expect, _ = self._fill_expectations(case, case.expect)
            if expect:
                yield replace(case, expect=expect)

    def _update_case(self, case: Case) -> Case:
        if not case.expect:
            blanks = create_default_expectations(self.tokenizer, case.input)
            expect, exception_name = self._fill_expectations(case, blanks)
            if exception_name:
                self.recording.filled_count += 1
                expect = [Expectation("raises", [exception_name])]
            return replace(case, expect=expect)
        # In such a case the expected value is correct, and the tokenizer's output is known to differ.
        is_protected = case.disputed or case.name in self.known_checks
        can_replace = self.overwrite and not is_protected
        expect = list(case.expect)
        for index, expectation in enumerate(case.expect):
            should_compute = expectation.value is None or (can_replace and expectation.key not in ("holds", "raises"))
            if should_compute and (value := self._compute_actual_values(case, [expectation])[0][0]) is not None:
                expect[index] = expectation._replace(value=value)
                if expectation.value is None:
                    self.recording.filled_count += 1
                else:
                    self.recording.replaced.append(Change(case, expectation, value))
        return replace(case, expect=expect)

    def _record_fingerprint(self) -> None:
        recorded = self.recording.fingerprint = self.suite.fingerprint
        if recorded and recorded.parts and (not self.overwrite or self._keep_known_fingerprint()):
            return
        files = read_declared_entries(self.tokenizer.adapter, self.suite.tokenizer)
        self.recording.fingerprint = compute_fingerprint(self.tokenizer, files=files)
        self.recording.is_fingerprint_new = True

    def _keep_known_fingerprint(self) -> bool:
        """Return whether a known failure covers the change in the fingerprint, and if so, add its result."""
        if FINGERPRINT_CHECK_ID not in self.known_checks:
            return False
        result = self.session.run_check(create_fingerprint_check(self.suite), self.suite, self.tokenizer)
        is_covered = any(finding.severity == "known" and finding.cause != "unjudged" for finding in result.findings)
        if is_covered:
            self.recording.results.append(result)
        return is_covered


def find_affected_cases(suite: Suite, session: Session, property_ids: Collection[str]) -> dict[str, list[str]]:
    """Return the names of the cases whose text violates each of `property_ids`. Only bulk clauses are evaluated."""
    tokenizer = session.get_tokenizer(suite)
    affected_cases = {}
    texts = [case.input.text for case in suite.cases if case.input.text is not None]
    properties = get_properties(suite, session.settings)
    for id in properties.keys() & property_ids:
        clauses = (clause for clause in properties[id].clauses if clause.takes_samples and clause.bulk)
        failing_texts = {
            finding.input.text for clause in clauses for finding in evaluate_clause(clause, tokenizer, texts).findings
        }
        affected_cases[id] = [case.name for case in suite.cases if case.input.text in failing_texts - {None}]
    return affected_cases
