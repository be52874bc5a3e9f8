"""Evaluate a property: generate its inputs, count the evaluated ones, and deduplicate its findings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tokconform.adapter_runtime.attribution import describe_tokenizer_error
from tokconform.adapter_runtime.errors import NotEvaluated, Unsupported
from tokconform.adapter_runtime.findings import Finding, merge_findings
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.drawing import Draw
from tokconform.generators.samples import Samples
from tokconform.generators.workload import Workload
from tokconform.properties.registry import STRATEGY_HINT, Clause, Property
from tokconform.runner.clause_evaluation import NO_COPIES_REASON, ClauseRun, evaluate_clause
from tokconform.runner.example_database import FailureHistory, mark_as_replayed
from tokconform.runner.generation import GenerationPlan
from tokconform.triage.budget import TriageBudget
from tokconform.triage.causes import Evaluation, deduplicate_findings
lazy from tokconform.runner.strategy_evaluation import StrategyRun, evaluate_given_value


def check_property(
    property: Property, workload: Workload, plan: GenerationPlan | None = None, history: FailureHistory | None = None
) -> Evaluation:
    """Evaluate every clause of `property` on the inputs of `workload`, and return one finding for each cause."""
    run = _PropertyRun(
        property, workload, plan or GenerationPlan(workload.effort, workload.seed), history or FailureHistory()
    )
    input_count, discard_reason, error = 0, "", None
    finding_by_cause: dict[str, Finding] = {}
    for index, clause in enumerate(property.clauses):
        evaluation = run.evaluate_clause(clause, f"{index} {clause.function.__name__}")
        input_count += evaluation.checked
        discard_reason = discard_reason or evaluation.discard_reason
        error = error or evaluation.error
        for finding in evaluation.findings:
            first = finding_by_cause.get(finding.cause) or property.annotate_finding(finding, workload.tokenizer)
            finding_by_cause[finding.cause] = merge_findings(first, finding)
    return Evaluation(input_count + len(run.evaluated_texts), list(finding_by_cause.values()), discard_reason, error)


def check_property_on_input(property: Property, tokenizer: TokenizerUnderTest, input: Input) -> list[Finding]:
    """Return the findings of every clause that applies to `input`. Raise `Unsupported` if none applies."""
    evaluations = []
    with tokenizer.use_variant(input) as variant:
        bare_input = replace(input, tokenizer_args={}, added_tokens=(), settings={})
        for clause in property.clauses:
            if clause.takes_samples:
                evaluations.append(evaluate_clause(clause, variant, [bare_input]))
            elif clause.strategy is not None:
                evaluations.append(evaluate_given_value(clause, tokenizer, input))
            else:
                evaluations.append(evaluate_clause(clause, tokenizer, [input]))
    return _collect_findings(property, evaluations)


def check_property_on_value(property: Property, tokenizer: TokenizerUnderTest, value: Any) -> list[Finding]:
    """Like `check_property_on_input`, for a text, an `Input` or any value of a strategy."""
    if isinstance(value, str | Input):
        return check_property_on_input(property, tokenizer, Input(value) if isinstance(value, str) else value)
    clauses = [clause for clause in property.clauses if clause.strategy is not None]
    return _collect_findings(property, [evaluate_given_value(clause, tokenizer, value) for clause in clauses])


def _collect_findings(property: Property, evaluations: list[Evaluation]) -> list[Finding]:
    for evaluation in evaluations:
        if evaluation.error:
            raise evaluation.error
    if not any(evaluation.checked for evaluation in evaluations):
        reasons = (evaluation.discard_reason for evaluation in evaluations if evaluation.discard_reason)
        raise Unsupported(next(reasons, f"{property.id} does not apply to this input"))
    return [finding for evaluation in evaluations for finding in evaluation.findings]


class _PropertyRun:
    """Evaluates the clauses of one property, each on its stored failures first."""

    def __init__(self, property: Property, workload: Workload, plan: GenerationPlan, history: FailureHistory) -> None:
        self._property, self._workload, self._plan, self._history = property, workload, plan, history
        self._tokenizer = workload.tokenizer
        self._budget = TriageBudget()
        self.evaluated_texts: set[str] = set()
        """Clauses share their texts, so these are counted once and not in `Evaluation.checked`."""

    def evaluate_clause(self, clause: Clause, name: str) -> Evaluation:
        """Return one finding for each cause. `name` identifies `clause` in the example database."""
        if clause.copies and not self._workload.makes_copies:
            return Evaluation(discard_reason=NO_COPIES_REASON)
        if clause.strategy is not None:
            return self._evaluate_strategy(clause, name)
        return self._evaluate_generated_inputs(clause, name)

    def _evaluate_strategy(self, clause: Clause, name: str) -> Evaluation:
        searches = self._history.fetch_examples(name, tuple)
        if example_count := round(self._plan.strategy_example_count * clause.share):
            searches.append((self._workload.seed, example_count))
        if not searches:
            return Evaluation(discard_reason="the Hypothesis profile generates no examples")
        shrinks = clause.shrinks and self._plan.shrinks_strategies
        run = StrategyRun(clause, self._property.id, self._tokenizer, shrinks)
        evaluation = run.run_searches(searches)
        findings = []
        for finding in evaluation.findings:
            seed, _ = parameters = run.parameters_by_cause[finding.cause]
            self._history.add_example(name, finding.cause, parameters)
            findings.append(finding if seed == self._workload.seed else mark_as_replayed(finding))
        return replace(evaluation, findings=findings)

    def _evaluate_generated_inputs(self, clause: Clause, name: str) -> Evaluation:
        evaluate_inputs = partial(evaluate_clause, clause, self._tokenizer)
        replay = evaluate_inputs(self._history.fetch_examples(name, Input))
        run = ClauseRun(clause, self._tokenizer, self._workload.makes_copies)
        if clause.takes_samples:
            run.evaluate_batches(self._iterate_batches(clause))
        else:
            run.evaluate_inputs(self._generate_inputs(clause))
        self.evaluated_texts.update(run.evaluated_texts)
        findings = self._deduplicate_findings(clause, run.findings)
        causes = {finding.cause for finding in findings}
        replayed_findings = self._deduplicate_findings(clause, replay.findings)
        findings += [mark_as_replayed(finding) for finding in replayed_findings if finding.cause not in causes]
        for finding in findings:
            # A clause may report another input than it received, or one that fails only among others.
            if self._history.is_enabled and evaluate_inputs([finding.input]).findings:
                self._history.add_example(name, finding.cause, finding.input)
        return Evaluation(replay.checked + run.input_count, findings, run.discard_reason, run.error)

    def _deduplicate_findings(self, clause: Clause, findings: Sequence[Finding]) -> list[Finding]:
        evaluate_inputs = partial(evaluate_clause, clause, self._tokenizer)
        return deduplicate_findings(findings, evaluate_inputs, self._tokenizer, clause.shrinks, self._budget)

    def _iterate_batches(self, clause: Clause) -> Iterator[Samples]:
        bulk = clause.bulk(self._tokenizer) if callable(clause.bulk) else clause.bulk
        yield from self._workload.iterate_batches(bulk)

    def _generate_inputs(self, clause: Clause) -> Iterator[Input]:
        list_inputs, draw_input = clause.inputs, clause.draw
        if clause.takes_adapter:
            list_inputs = list_inputs and partial(_list_user_inputs, list_inputs)
            draw_input = draw_input and partial(_draw_user_input, draw_input)
        if list_inputs:
            yield from list_inputs(self._workload)
        if draw_input:
            seed_key = f"{self._property.id} {clause.seed_key or clause.function.__name__}"
            yield from self._workload.draw_inputs(draw_input, seed_key, clause.share)


def _list_user_inputs(list_inputs: Callable[[Workload], Any], workload: Workload) -> list[Input]:
    return _call_user_generator("inputs", lambda: list(list_inputs(workload)))


def _draw_user_input(draw_input: Callable[[Draw], Any], draw: Draw) -> Input:
    return _call_user_generator("draw", lambda: [draw_input(draw)])[0]


def _call_user_generator(parameter: str, generate_values: Callable[[], list[Any]]) -> list[Input]:
    """Return the inputs of a user's `draw` or `inputs` function, whose exceptions are never the tokenizer's bugs."""
    try:
        values = generate_values()
    except Unsupported:
        raise
    except Exception as error:
        hint = f". {STRATEGY_HINT}" if isinstance(error, TypeError) else ""
        raise NotEvaluated(f"the function of {parameter}= raised {describe_tokenizer_error(error)}{hint}") from None
    for value in values:
        if not isinstance(value, Input):
            raise NotEvaluated(
                f"{parameter}= must generate an Input, and not a {type(value).__name__}. {STRATEGY_HINT}"
            )
    return values
