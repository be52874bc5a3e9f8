"""Group failing inputs by cause, with one shrunk example for each, named after its trigger."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

from tokconform.adapter_runtime.errors import InternalError, NotEvaluated
from tokconform.adapter_runtime.findings import Finding, merge_findings
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.triage.budget import TriageBudget, estimate_cost
from tokconform.triage.mechanisms import MAX_LITERAL_LENGTH, MechanismFinder, is_literal_mechanism, merge_by_mechanism
from tokconform.triage.shrinking import measure_size, shrink_input, standardize_call
from tokconform.triage.triggers import Trigger, TriggerFinder

MAX_CAUSES = 12
"""The maximum number of causes of one kind. Any further failures are merged into one finding."""
_MAX_ROUNDS = 40
_MAX_RETRIED_TEXTS = 1500
_MAX_RETRIED_STRUCTURED_INPUTS = 40
_MECHANISM_SAMPLE_SIZE = 10
_MAX_SAMPLED_SIZE = 5_000
_MIN_SHRINK_BUDGET = 100_000
"""Even after the budget is exhausted, the first example of a kind may use this much."""


@dataclass(frozen=True)
class Evaluation:
    """The number of inputs that were evaluated, and their findings."""

    checked: int = 0
    findings: Sequence[Finding] = ()
    discard_reason: str = ""
    """Why the other inputs were discarded."""
    error: InternalError | NotEvaluated | None = None
    """The first exception that did not come from the tokenizer."""


Evaluator = Callable[[Sequence[Input | str]], Evaluation]


def deduplicate_findings(
    findings: Iterable[Finding],
    evaluator: Evaluator,
    tokenizer: TokenizerUnderTest,
    shrinks: bool = True,
    budget: TriageBudget | None = None,
) -> list[Finding]:
    """Return one finding per cause, most frequent first. The calls for one property share a `budget`."""
    budget = budget or TriageBudget()
    findings_by_kind = defaultdict(list)
    for finding in findings:
        findings_by_kind[finding.kind].append(finding)
    unique_findings: list[Finding] = []
    for kind, group in findings_by_kind.items():
        group.sort(key=_measure_finding)
        deduplicator = _Deduplicator(kind, evaluator, tokenizer, budget)
        if not shrinks:
            unique_findings.append(replace(group[0], cause=kind, count=len(group)))
        elif group[0].cause:
            unique_findings.append(deduplicator.select_example(group))
        else:
            unique_findings += deduplicator.find_causes(group)
    return sorted(merge_by_mechanism(unique_findings), key=lambda finding: (-finding.count, finding.cause))


class _Deduplicator:
    """Shrinks and classifies the findings of one `kind`."""

    def __init__(self, kind: str, evaluator: Evaluator, tokenizer: TokenizerUnderTest, budget: TriageBudget) -> None:
        self.kind = kind
        self.evaluator = evaluator
        self.tokenizer = tokenizer
        self.budget = budget
        self._evaluations: dict[str, Evaluation] = {}
        self._mechanisms = MechanismFinder(self._list_findings, tokenizer)

    def evaluate_input(self, input: Input) -> Evaluation:
        if (key := repr(input)) not in self._evaluations:
            self.budget.charge_call([input])
            self._evaluations[key] = self.evaluator([input])
        return self._evaluations[key]

    def _list_findings(self, input: Input) -> Sequence[Finding] | None:
        evaluation = self.evaluate_input(input)
        return evaluation.findings if evaluation.checked else None

    def get_finding(self, input: Input) -> Finding | None:
        return next((finding for finding in self.evaluate_input(input).findings if finding.kind == self.kind), None)

    def is_failing(self, input: Input) -> bool:
        return self.get_finding(input) is not None

    def shrink_finding(self, finding: Finding) -> Finding:
        max_cost = max(self.budget.remaining // 2, _MIN_SHRINK_BUDGET)
        smallest = shrink_input(finding.input, self.is_failing, self.tokenizer.tokens.sample_word, max_cost)
        if smallest == finding.input:
            return finding
        return self.get_finding(smallest) or finding

    def remove_unused_added_tokens(self, finding: Finding) -> Finding:
        """Remove the added tokens that occur in none of the texts. This copies the tokenizer, so it runs last."""
        input = finding.input
        used_tokens = [token for token in input.added_tokens if any(token.content in text for text in input.texts)]
        if not used_tokens or len(used_tokens) == len(input.added_tokens):
            return finding
        return self.get_finding(replace(input, added_tokens=used_tokens)) or finding

    def select_example(self, findings: Sequence[Finding]) -> Finding:
        """Return the shrunk example for `findings`, sorted by size, whose cause the property has determined."""
        example = self.remove_unused_added_tokens(self.shrink_finding(findings[0]))
        mechanism = ""
        if example.cause.startswith(f"{example.output}:"):  # it names a trigger, as the causes of triage do
            mechanism = self._mechanisms.find_shared_mechanism(example.cause, [example, *_sample_findings(findings)])
        return replace(reduce(merge_findings, findings, example), count=len(findings), mechanism=mechanism)

    def find_causes(self, queue: list[Finding]) -> list[Finding]:
        """Shrink the smallest finding in `queue`, remove those that match its trigger, and repeat.

        An input that matches one trigger may also contain another, so it is retried with the trigger removed.
        """
        examples: dict[tuple[str, str], Finding] = {}
        """By cause and mechanism."""
        counts: Counter[tuple[str, str]] = Counter()
        is_at_limit = False
        for _ in range(_MAX_ROUNDS):
            if not queue or is_at_limit:
                break
            smallest, *queue = queue
            if self.is_failing(smallest.input):
                example, trigger = self._assign_cause(self.shrink_finding(smallest))
                matching, queue = self._partition_by_trigger(trigger, queue)
                queue += self._find_remaining_failures(trigger, [smallest, *matching])
                queue.sort(key=_measure_finding)
            else:
                example, matching = replace(smallest, cause=f"{self.kind}:only-among-other-texts"), []
            key = example.cause, example.mechanism
            examples[key] = merge_findings(examples.get(key, example), example)
            counts[key] += smallest.count + sum(finding.count for finding in matching)
            is_at_limit = self.budget.is_exhausted or len({cause for cause, _ in examples}) == MAX_CAUSES
        if queue:
            key = counts.most_common(1)[0][0]
            if is_at_limit:
                cause, example = f"{self.kind}:other", self.shrink_finding(queue[0])
                key = cause, self._mechanisms.find_shared_mechanism(cause, [example, *_sample_findings(queue)])
                examples[key] = example
            counts[key] += sum(finding.count for finding in queue)
        return [
            replace(
                self.remove_unused_added_tokens(example),
                cause=cause,
                mechanism=mechanism,
                former_causes=example.former_causes,
                count=max(counts[cause, mechanism], 1),
            )
            for (cause, mechanism), example in examples.items()
        ]

    def _assign_cause(self, shrunk: Finding) -> tuple[Finding, Trigger]:
        """Return `shrunk` with its cause and mechanism, and its trigger."""
        finding, trigger = self._name_finding(shrunk, self._triggers)
        standard_input = standardize_call(shrunk.input, self.is_failing, self.tokenizer.tokens.sample_word)
        if standard_input != shrunk.input and (standard := self.get_finding(standard_input)):
            standard, standard_trigger = self._name_finding(standard, self._triggers)
            if standard.cause != finding.cause:
                standard = replace(standard, former_causes=(finding.cause,))
            return standard, replace(trigger, patterns=standard_trigger.patterns)
        adapter, reserved_tokens = self.tokenizer.adapter, self.tokenizer.reserved_tokens
        declared = {*(token.content for token in adapter.added_tokens.values()), *adapter.special_tokens.values()}
        if "added-token" in finding.cause and not declared.issuperset(reserved_tokens.texts):
            # A token that was recovered through `decode` is named for its characters in older known failures.
            pattern = reserved_tokens.compile_pattern(sorted(declared, key=len, reverse=True))
            former, _ = self._name_finding(shrunk, replace(self._triggers, token_pattern=pattern))
            if former.cause != finding.cause:
                mechanism = former.mechanism or finding.mechanism
                return replace(finding, mechanism=mechanism, former_causes=(former.cause,)), trigger
        text = finding.input.text or ""
        if is_literal_mechanism(finding.mechanism) and 0 < len(text) <= MAX_LITERAL_LENGTH:
            trigger = replace(trigger, patterns=(re.compile(self._triggers.encode_classes(text, finding.input)),))
        return finding, trigger

    def _name_finding(self, finding: Finding, triggers: TriggerFinder) -> tuple[Finding, Trigger]:
        input, trigger = triggers.find_trigger(finding.input)
        finding = replace(self.get_finding(input) or finding, cause=f"{self.kind}:{trigger.name}".removesuffix(":"))
        return replace(finding, mechanism=self._mechanisms.find_mechanism(finding)), trigger

    @cached_property
    def _triggers(self) -> TriggerFinder:
        word, pattern = self.tokenizer.tokens.sample_word, self.tokenizer.reserved_tokens.pattern
        return TriggerFinder(self.is_failing, lambda input: self._list_findings(input) is not None, word, pattern)

    def _partition_by_trigger(self, trigger: Trigger, findings: list[Finding]) -> tuple[list[Finding], list[Finding]]:
        matching, remaining = [], []
        for finding in findings:
            if self._triggers.has_trigger(trigger, finding.input):
                matching.append(finding)
            else:
                remaining.append(finding)
        return matching, remaining

    def _find_remaining_failures(self, trigger: Trigger, findings: Sequence[Finding]) -> list[Finding]:
        """Retry a sample of `findings` without `trigger`. Failures get a count of 0, as they are already counted."""
        max_count = _MAX_RETRIED_TEXTS if findings[0].input.is_single_text_only else _MAX_RETRIED_STRUCTURED_INPUTS
        inputs, max_cost = {}, self.budget.remaining // 4
        for finding in findings[:: len(findings) // max_count + 1]:
            input = self._triggers.remove_trigger(trigger, finding.input)
            if input != finding.input and (cost := estimate_cost(input)) <= max_cost:
                inputs[repr(input)] = input
                max_cost -= cost
        self.budget.charge_call(inputs.values())
        evaluation = self.evaluator(list(inputs.values()))
        return [replace(finding, count=0) for finding in evaluation.findings if finding.kind == self.kind]


def _sample_findings(findings: Sequence[Finding]) -> list[Finding]:
    """Return a few evenly spaced `findings` that are cheap to evaluate."""
    cheap_findings = [finding for finding in findings if _measure_finding(finding) < _MAX_SAMPLED_SIZE]
    return cheap_findings[:: len(cheap_findings) // _MECHANISM_SAMPLE_SIZE + 1]


def _measure_finding(finding: Finding) -> int:
    return measure_size(finding.input_or_text)
