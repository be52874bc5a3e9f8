"""The extent of a bug: which of a fixed set of probes it fails.

Suites store extents, so the probes may never change. No seed, effort or release of Hypothesis affects them.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, combinations, pairwise

from tokconform.adapter_runtime.findings import Finding, get_cause_kind
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.process_state import suppress_diagnostics
from tokconform.adapter_runtime.sequences import split_into_batches
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators import frozen_inputs
from tokconform.properties.registry import Clause, Property, list_empty_input
from tokconform.runner.clause_evaluation import evaluate_clause
from tokconform.triage.causes import deduplicate_findings

_BATCH_SIZE = 128
_BLOCK_SIZE = 128
_MAX_SPLIT_BLOCKS = 32
"""The number of failing blocks that are evaluated per character. In the remaining ones, every character counts."""
LATER_CLAUSE_NAMES = frozenset(
    """check_call_ids_in_range check_chat_call check_derived_values check_encode_equals_call check_encoders_agree
    check_known_words_kept check_no_special_token_omitted check_normalization_is_intended check_offsets_match_in_call
    check_offsets_ordered_in_call check_padding_without_token check_pickled_copy check_round_trip_with_added_tokens
    check_rules_match_files check_saved_copy check_several_tokens_atomic check_template_with_options
    check_tokens_agree check_word_matches_source_model""".split()  # noqa: SIM905
)
"""The built-in clauses that apply to the probes, and that an outdated observation did not evaluate on all outputs."""
type _ClauseFindings = tuple[Clause, list[Finding]]


def list_probes() -> tuple[list[str], list[str]]:
    """Return the texts, and the blocks: the code points of the first two planes, separated by spaces."""
    characters = list(map(chr, chain(range(0x100, 0xD800), range(0xE000, 0x20000))))
    texts = list(dict.fromkeys([*frozen_inputs.list_probe_texts(), *map(chr, range(0x100))]))
    return texts, [" ".join(block) for block in split_into_batches(characters, _BLOCK_SIZE)]


def list_call_probes() -> list[Input]:
    """Return the inputs for a clause that takes one call. They have no options, which not every clause expects."""
    return [
        *(Input(text) for text in frozen_inputs.SENTENCES),
        *(Input(text, pair) for text, pair in frozen_inputs.PAIRS),
        *(Input(batch=list(texts)) for texts in pairwise(frozen_inputs.SENTENCES)),
        *(Input(messages=messages) for messages in frozen_inputs.CONVERSATIONS),
    ]


class ExtentProbe:
    """Evaluates one property of one tokenizer on the probes, once."""

    def __init__(self, property: Property, tokenizer: TokenizerUnderTest) -> None:
        self._tokenizer = tokenizer
        self._clauses = property.clauses
        self._texts, self._blocks = list_probes()
        self._failures: dict[str, Counter[str]] = {}

    def count_failures(self, kind: str) -> Counter[str]:
        """Return the probes that fail with `kind`, each with the number of inputs that it represents."""
        if kind not in self._failures:
            self._failures[kind] = self._count_clause_failures(kind, self._findings_by_clause)
        return self._failures[kind]

    def iterate_partial_extents(self, kind: str) -> Iterator[Counter[str]]:
        """Yield `count_failures`, and then the same without each subset of the clauses in `LATER_CLAUSE_NAMES`."""
        yield self.count_failures(kind)
        failing = [item for item in self._findings_by_clause if _list_failing_probes(item[1], kind)]
        required = [item for item in failing if not _is_later_clause(item[0])]
        optional = [item for item in failing if _is_later_clause(item[0])]
        for size in reversed(range(len(optional))):
            for subset in combinations(optional, size):
                yield self._count_clause_failures(kind, [*required, *subset])

    def _count_clause_failures(self, kind: str, clause_findings: Sequence[_ClauseFindings]) -> Counter[str]:
        text_probes: set[str] = set()  # two clauses may fail on one text
        call_probes: list[str] = []
        for clause, findings in clause_findings:
            if clause.takes_samples:
                text_probes.update(_list_failing_probes(findings, kind))
            else:
                call_probes += _list_failing_probes(findings, kind)
        blocks = [block for block in self._blocks if block in text_probes]
        characters = [character for block in blocks[:_MAX_SPLIT_BLOCKS] for character in block[::2]]
        for clause, _ in clause_findings:
            if clause.takes_samples:
                text_probes.update(_list_failing_probes(self._evaluate_clause(clause, characters), kind))
        failures = Counter([*text_probes, *call_probes])
        failures.update(dict.fromkeys(blocks[_MAX_SPLIT_BLOCKS:], _BLOCK_SIZE))
        return failures

    def find_causes(self, kind: str) -> set[str]:
        """Return the causes of the failing single-character probes, as a full run would classify them."""
        characters = [text for text in self.count_failures(kind) if len(text) == 1]
        causes: set[str] = set()
        for clause in (clause for clause in self._clauses if clause.takes_samples):
            findings = self._evaluate_clause(clause, characters)
            with suppress_diagnostics():
                classified = deduplicate_findings(
                    findings, partial(evaluate_clause, clause, self._tokenizer), self._tokenizer, clause.shrinks
                )
            causes.update(finding.cause for finding in classified)
        return causes

    @cached_property
    def _findings_by_clause(self) -> list[_ClauseFindings]:
        return [(clause, self._evaluate_clause(clause, self._list_clause_probes(clause))) for clause in self._clauses]

    def _list_clause_probes(self, clause: Clause) -> Sequence[Input | str]:
        if clause.takes_samples:
            return [*self._texts, *self._blocks]
        return [Input()] if clause.inputs is list_empty_input else list_call_probes()

    def _evaluate_clause(self, clause: Clause, inputs: Sequence[Input | str]) -> list[Finding]:
        findings: list[Finding] = []
        for batch in split_into_batches(inputs, _BATCH_SIZE):
            with suppress_diagnostics():
                evaluation = evaluate_clause(clause, self._tokenizer, batch)
            if evaluation.error:
                raise evaluation.error
            findings += evaluation.findings
        return findings


def _is_later_clause(clause: Clause) -> bool:
    return not clause.takes_adapter and clause.function.__name__ in LATER_CLAUSE_NAMES


def _list_failing_probes(findings: Sequence[Finding], kind: str) -> list[str]:
    inputs = (finding.input for finding in findings if get_cause_kind(finding.kind) == kind)
    return [
        input.texts[0] if input.is_single_text_only else json.dumps(input.as_data(), sort_keys=True) for input in inputs
    ]
