"""Select the sequences that fit the budget of copies, and evaluate them for one property."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input, Operation
from tokconform.adapter_runtime.probes import try_call_on_text
from tokconform.adapter_runtime.step_types import Copy, Load, Step, TokenAddition
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.call_results import cache_by_owner
from tokconform.generators.step_sequences import COMMON_ARGUMENTS, StepCatalog, count_copies
from tokconform.generators.workload import Workload
from tokconform.properties.registry import Property, assume
from tokconform.properties.state_machine.copying import get_reduced_copy
from tokconform.properties.state_machine.execution import SequenceRun, is_read_only
from tokconform.properties.state_machine.instances import InstanceFactory, Violation
lazy from tokconform.generators.state_machine import generate_walks

_COPIED_TOKEN_BUDGET = 500_000
"""The total size of the vocabularies that one round may copy. A copy of 150,000 tokens takes about a second."""
_MIN_COPY_COUNT, _MAX_COPY_COUNT = 4, 48
_SHRINKING_BUDGET_FACTOR = 4


class _Evaluator:
    """Runs sequences on one tokenizer. The properties share the results."""

    def __init__(self, tokenizer: TokenizerUnderTest) -> None:
        size = try_call_on_text(lambda _: tokenizer.adapter.size(), "") or 1
        self.copy_budget = min(max(_COPIED_TOKEN_BUDGET // size, _MIN_COPY_COUNT), _MAX_COPY_COUNT)
        self.factory = InstanceFactory(tokenizer)
        self.planned_key = ""
        """The generated sequence that is being evaluated. Any other is a candidate of the shrinker, or a replay."""
        self.shrinking_costs: Counter[str] = Counter()
        self.uses_control = True
        self.has_failed = False
        """Whether a sequence has failed since `generate_sequences` started."""
        self.copy_sequences: dict[tuple[str, int], list[list[Step]]] = {}
        self._results: dict[str, tuple[list[Violation], set[str]]] = {}

    def evaluate_steps(self, property_id: str, steps: Sequence[Step], tokenizer: TokenizerUnderTest) -> list[Finding]:
        uses_control = property_id == "stateless" and self.uses_control
        if f"{property_id} {steps}" != self.planned_key:
            self.shrinking_costs[property_id] += count_copies(steps) + uses_control
            is_first = self.shrinking_costs[property_id] == count_copies(steps) + uses_control
            assume(is_first or self.shrinking_costs[property_id] <= _SHRINKING_BUDGET_FACTOR * self.copy_budget)
            self.factory.discard_spares()  # so that a shrunk sequence fails without the earlier ones
        key = repr((steps, uses_control, self.factory.root.adapter.get_settings()))
        if key not in self._results and any(isinstance(step, Copy | Load) for step in steps):
            self._run_on_reduced_copy(key, steps, uses_control, tokenizer)
        if key not in self._results or is_read_only(steps):
            run = SequenceRun(self.factory, uses_control)
            self._results[key] = run.run(steps), run.evaluated_ids
        violations, evaluated_ids = self._results[key]
        findings = [finding for id, finding in violations if id == property_id]
        assume(findings or property_id in evaluated_ids)
        return findings

    def _run_on_reduced_copy(
        self, key: str, steps: Sequence[Step], uses_control: bool, tokenizer: TokenizerUnderTest
    ) -> None:
        """Store the result only if `steps` pass. Any violation must be reproduced with the real vocabulary."""
        if reduced_copy := get_reduced_copy(tokenizer):
            with ExceptionCapture():
                run = SequenceRun(InstanceFactory(reduced_copy), uses_control)
                if not run.run(steps) and run.evaluated_ids:
                    self._results[key] = [], run.evaluated_ids


@cache_by_owner
def _get_evaluator(tokenizer: TokenizerUnderTest) -> _Evaluator:
    return _Evaluator(tokenizer)


def _select_within_budget(sequences: Iterable[list[Step]], budget: int, extra_cost: int = 0) -> Iterator[list[Step]]:
    for steps in sequences:
        if steps and (cost := count_copies(steps) + extra_cost) <= budget:
            budget -= cost
            yield steps
        if budget <= extra_cost:
            return


def _append_walks(sequences: Iterable[list[Step]], catalog: StepCatalog) -> Iterator[list[Step]]:
    yield from sequences
    yield from generate_walks(catalog, catalog.workload.effort.example_count // 4 + 1, is_mutable=True)


def _generate_stateless_sequences(catalog: StepCatalog, copy_budget: int) -> Iterator[list[Step]]:
    effort = catalog.workload.effort
    if effort.example_count:
        yield from generate_walks(catalog, effort.example_count // 3 + 1, is_mutable=False)
    yield from catalog.generate_call_sequences()
    if effort.edge_case_rounds:
        sequences = _append_walks(catalog.generate_mutation_sequences(), catalog)
        yield from _select_within_budget(sequences, copy_budget * 2 // 3, extra_cost=1)


def _is_relevant(property_id: str, steps: Sequence[Step]) -> bool:
    kinds = {step.kind for step in steps if isinstance(step, Copy)}
    is_loaded = not kinds.isdisjoint(("saved", "overwritten")) or any(isinstance(step, Load) for step in steps)
    if property_id == "save-load":
        return is_loaded
    if property_id == "pickle":
        return not kinds.isdisjoint(("shallow", "deep", "pickled"))
    return not is_loaded and any(isinstance(step, TokenAddition) for step in steps)


def generate_sequences(property_id: str, workload: Workload) -> Iterator[Input]:
    """Yield the sequences that test `property_id`. They do not depend on which other properties run."""
    evaluator, catalog, effort = _get_evaluator(workload.tokenizer), StepCatalog(workload), workload.effort
    copy_budget = evaluator.copy_budget * effort.edge_case_rounds
    evaluator.shrinking_costs[property_id], evaluator.has_failed = 0, False
    sequences: Iterable[list[Step]] = ()
    if property_id == "stateless":
        evaluator.uses_control = bool(effort.edge_case_rounds)
        sequences = _generate_stateless_sequences(catalog, copy_budget)
    elif copy_budget:
        key = effort.name, workload.seed
        if key not in evaluator.copy_sequences:
            candidates = _append_walks(catalog.generate_copy_sequences(), catalog)
            evaluator.copy_sequences = {key: list(_select_within_budget(candidates, copy_budget))}
        sequences = (steps for steps in evaluator.copy_sequences[key] if _is_relevant(property_id, steps))
    for steps in sequences:
        if evaluator.has_failed and _list_uncommon_arguments(steps, workload.tokenizer.adapter):
            continue  # it would repeat the failure as a warning for each argument
        evaluator.planned_key = f"{property_id} {steps}"
        yield Input(steps=steps)
    evaluator.planned_key = ""
    evaluator.factory.discard_spares()


def check_sequence(property_id: str, tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Yield the findings of `input.steps` that belong to `property_id`."""
    assume(input.steps)
    evaluator = _get_evaluator(tokenizer)
    for finding in evaluator.evaluate_steps(property_id, input.steps, tokenizer):
        finding = _demote_library_argument(finding, tokenizer.adapter)
        evaluator.has_failed |= finding.severity == "failed"
        if finding.output and all(isinstance(step, Copy) for step in finding.input.steps):
            finding = replace(finding, former_cause_globs=(f"{finding.cause}:*",))  # the sample texts show it too
        yield _add_reproduction(finding, property_id)


def _list_uncommon_arguments(steps: Sequence[Step], adapter: Adapter, cause: str = "") -> list[str]:
    """Return the uncommon arguments that `steps` pass to a constructor that the user did not write."""
    if not adapter.has_library_constructor:
        return []
    names = [name for step in steps if isinstance(step, Load) for name in step.args]
    names = [name for name in names if name not in COMMON_ARGUMENTS or cause == f"ignores-{name}"]
    return [name for name in names if name == "pad_token" or name not in adapter.get_alternative_settings()]


def _demote_library_argument(finding: Finding, adapter: Adapter) -> Finding:
    """Return `finding` as a warning if it needs an uncommon argument of a library's constructor."""
    names = _list_uncommon_arguments(finding.input.steps, adapter, finding.cause)
    if not names:
        return finding
    cause = finding.cause if finding.cause.startswith("ignores-") else f"{finding.cause}:{names[-1]}"
    return replace(finding, cause=cause, severity="warned", affects=f"code that passes {names[-1]} to the loader")


def _add_reproduction(finding: Finding, property_id: str) -> Finding:
    source = finding.input.as_python()
    lines = [f"from tokconform import {'AddedToken, ' if 'AddedToken(' in source else ''}try_property"]
    if names := sorted({type(step).__name__ for step in finding.input.steps if isinstance(step, Operation)}):
        lines.append(f"from {Load.__module__} import {', '.join(names)}")
    lines.append(f"assert not try_property({property_id!r}, tok, {source})")
    return replace(finding, python="\n".join(lines))


def add_sequence_clause(property: Property) -> None:
    """Make `property` evaluate the sequences that mutate and copy the tokenizer."""

    @property.also(inputs=lambda workload: generate_sequences(property.id, workload), takes=("steps",), copies=True)
    def check_steps(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
        return check_sequence(property.id, tokenizer, input)
