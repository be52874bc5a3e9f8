"""Evaluate a clause that has a `strategy`. Hypothesis shrinks its failures, so they stay within the strategy."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tokconform.adapter_runtime.attribution import describe_tokenizer_error
from tokconform.adapter_runtime.errors import InternalError, NotEvaluated, Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.hypothesis_engine.search import Verdict, search_strategy
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.process_state import suppress_diagnostics
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.properties.registry import Clause, list_empty_input
from tokconform.runner.clause_evaluation import evaluate_clause
from tokconform.runner.example_database import SearchParameters
from tokconform.triage.causes import MAX_CAUSES, Evaluation

_MAX_VALUE_LENGTH = 300
_TYPE_PROBE_COUNT = 20


@dataclass(frozen=True)
class _BoundClause(Clause):
    """Calls its function with `value`, whatever input represents that value in the journal and in findings."""

    value: Any = None

    def call_function(self, tokenizer: TokenizerUnderTest, argument: Any) -> Any:
        return super().call_function(tokenizer, self.value)


def _evaluate_value(clause: Clause, tokenizer: TokenizerUnderTest, value: Any) -> Evaluation:
    bound_clause = _BoundClause(
        clause.function, inputs=list_empty_input, takes=clause.takes, takes_adapter=clause.takes_adapter, value=value
    )
    input = value if isinstance(value, str | Input) else Input()
    evaluation = evaluate_clause(bound_clause, tokenizer, [input])
    findings = []
    for finding in evaluation.findings:
        if not isinstance(finding.input_or_text, str | Input):
            finding = replace(finding, input_or_text=input)
        if finding.kind == "raises-AssertionError":
            finding = replace(finding, message=finding.message.removeprefix("the tokenizer raised "))
        findings.append(finding)
    return replace(evaluation, findings=findings)


def _resolve_strategy(clause: Clause, tokenizer: TokenizerUnderTest) -> Any:
    if not callable(clause.strategy):
        return clause.strategy
    try:
        return clause.strategy(tokenizer.adapter)
    except Unsupported:
        raise
    except Exception as error:
        raise NotEvaluated(f"the strategy raised {describe_tokenizer_error(error)}") from None


def evaluate_given_value(clause: Clause, tokenizer: TokenizerUnderTest, value: Any) -> Evaluation:
    """Evaluate `clause` on `value`, or on its text, if the strategy generates values of that type."""
    type_names = set()

    def record_type(generated_value: Any, _: str) -> Verdict:
        type_names.add(type(generated_value).__name__)
        return "passed"

    search_strategy(_resolve_strategy(clause, tokenizer), record_type, _TYPE_PROBE_COUNT, "", False)
    if isinstance(value, Input) and value.is_single_text_only and "str" in type_names:
        value = value.text
    if type(value).__name__ not in type_names:
        return Evaluation(discard_reason="its strategy generates values of another type")
    with suppress_diagnostics():  # Hypothesis warns about `assume` outside its tests
        return _evaluate_value(clause, tokenizer, value)


class StrategyRun:
    """Searches the strategy of one clause, once for each kind of failure, so that one kind cannot hide another."""

    def __init__(self, clause: Clause, property_id: str, tokenizer: TokenizerUnderTest, shrinks: bool) -> None:
        self._clause, self._property_id, self._tokenizer, self._shrinks = clause, property_id, tokenizer, shrinks
        self.parameters_by_cause: dict[str, SearchParameters] = {}
        self._findings: list[Finding] = []
        self._evaluated_values: set[str] = set()
        self._discard_reason = ""
        self._error: InternalError | NotEvaluated | None = None
        self._current_finding: Finding | None = None
        """The smallest failure of the running search."""

    def run_searches(self, searches: Sequence[SearchParameters]) -> Evaluation:
        try:
            strategy = _resolve_strategy(self._clause, self._tokenizer)
            for parameters in searches:
                has_new_failure = True
                while has_new_failure and len(self._findings) < MAX_CAUSES and not self._error:
                    has_new_failure = self._find_new_failure(strategy, parameters)
        except Unsupported as error:
            self._discard_reason = str(error)
        except NotEvaluated as error:
            self._error = self._error or error
        return Evaluation(len(self._evaluated_values), self._findings, self._discard_reason, self._error)

    def _find_new_failure(self, strategy: Any, parameters: SearchParameters) -> bool:
        seed, example_count = parameters
        self._current_finding = None
        seed_key = f"{seed} {self._property_id} {self._clause.seed_key or self._clause.function.__name__}"
        notes = search_strategy(strategy, partial(self._classify_value, seed), example_count, seed_key, self._shrinks)
        if not (finding := self._current_finding):
            return False
        message = "; ".join([finding.message, *notes])
        self._findings.append(replace(finding, cause=finding.kind, message=message))
        self.parameters_by_cause[finding.kind] = parameters
        return True

    def _classify_value(self, seed: int, value: Any, representation: str) -> Verdict:
        if self._error:
            return "passed"
        evaluation = _evaluate_value(self._clause, self._tokenizer, value)
        self._error = evaluation.error
        self._discard_reason = self._discard_reason or evaluation.discard_reason
        if not evaluation.checked:
            return "discarded"
        self._evaluated_values.add(representation)
        for finding in evaluation.findings:
            is_new_kind = finding.kind not in self.parameters_by_cause
            if is_new_kind and finding.kind == (self._current_finding or finding).kind:
                self._current_finding = self._add_value(finding, value, representation, seed)
                return "failed"
        return "passed"

    def _add_value(self, finding: Finding, value: Any, representation: str, seed: int) -> Finding:
        """Return `finding` with `value` in its message and in a program, unless its input already is `value`."""
        input = Input(value) if isinstance(value, str) else value
        if isinstance(input, Input) and input == finding.input:
            return finding
        if isinstance(value, Input):
            representation = value.as_python()
        if isinstance(value, Input) or _is_literal(representation):
            call = f"try_property({self._property_id!r}, tok, {representation})"
            program = f"from tokconform import try_property\nassert not {call}"
        else:
            call = f"check(tok, only={self._property_id!r}, seed={seed})"
            program = f"from tokconform import check\nassert {call}.exit_status == 0"
        if len(representation) > _MAX_VALUE_LENGTH:
            representation = f"{representation[:_MAX_VALUE_LENGTH]} ..."
        message = f"for the value {representation}: {finding.message or 'the property is violated'}"
        return replace(finding, message=message, python=program)


def _is_literal(source: str) -> bool:
    try:
        ast.literal_eval(source)
    except ValueError, SyntaxError:
        return False
    return True
