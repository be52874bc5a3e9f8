"""Evaluate the clauses of a property on the texts of a chunk, and shrink their findings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from tokconform.adapter_runtime.findings import Finding
from tokconform.corpus.long_texts import MAX_WHOLE_LENGTH, get_spanning_texts
from tokconform.corpus.privacy import rewrite_example
from tokconform.corpus.statistics import merge_findings_by_cause
from tokconform.corpus.tracing import deduplicate_with_rows
from tokconform.properties import Property
from tokconform.properties.registry import Clause
from tokconform.runner.chunk_state import Batch, ChunkState, Item
from tokconform.runner.clause_evaluation import ClauseRun, evaluate_clause
from tokconform.triage.budget import TriageBudget
from tokconform.triage.causes import Evaluation


@dataclass
class _ClauseOutcome:
    """The outcome of one clause on the whole chunk. The sets contain row indexes."""

    items: list[Item] = field(default_factory=list)
    evaluated: set[int] = field(default_factory=set)
    failed: set[int] = field(default_factory=set)
    discarded: list[Item] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def evaluate_clauses(state: ChunkState, check: Property, has_pair: bool, is_diff: bool) -> Evaluation:
    findings: dict[str, Finding] = {}
    checked, reason, budget = 0, "", TriageBudget()
    for clause in check.clauses:
        if clause.takes_samples:
            outcome = _evaluate_rows(state, clause)
            if check.requirements.compares_token_ids:
                state.totals.counts["differing"] += len(outcome.failed | state.differing_indexes)
            if not has_pair:
                segments = _split_at_added_tokens(state, outcome.discarded)
                _evaluate_batches(state, clause, state.iterate_batches(segments), outcome)
            if not reason and not outcome.evaluated:  # the reason for a sample word cannot quote a row
                evaluation = evaluate_clause(clause, state.tokenizer, [state.tokenizer.tokens.sample_word])
                reason = evaluation.discard_reason.partition(": ")[0]
        elif is_diff and clause.uses_corpus_extremes:
            outcome = _evaluate_extreme_lengths(state, clause)
        else:
            continue
        checked = max(checked, len(outcome.evaluated))
        state.unevaluated -= outcome.evaluated
        for finding in _shrink_findings(state, clause, outcome, budget):
            # Two clauses may find the same cause on the same rows, which must not count twice.
            findings.setdefault(finding.cause, check.annotate_finding(finding, state.tokenizer))
    return Evaluation(checked, list(findings.values()), reason)


def _evaluate_rows(state: ChunkState, clause: Clause) -> _ClauseOutcome:
    """Evaluate a long text in parts, whose findings shrink quickly, and if none fails, across their boundaries."""
    outcome = _ClauseOutcome()
    _evaluate_batches(state, clause, state.iterate_part_batches(), outcome)
    if len(state.parts) > len(state.rows):
        passed_indexes = outcome.evaluated - outcome.failed
        passed_rows = [(index, text) for index, text in state.rows if index in passed_indexes]
        spans = [(index, span) for index, text in passed_rows for span in get_spanning_texts(text)]
        discarded_count = len(outcome.discarded)
        _evaluate_batches(state, clause, state.iterate_batches(spans), outcome)
        del outcome.discarded[discarded_count:]
    return outcome


def _evaluate_batches(state: ChunkState, clause: Clause, batches: Iterable[Batch], outcome: _ClauseOutcome) -> None:
    for items, samples in batches:
        run = ClauseRun(clause, state.tokenizer)
        run.evaluate_batches([samples])
        failed_texts = {text for finding in run.findings for text in finding.texts}
        evaluated_texts, unsupported_texts = failed_texts.union(run.evaluated_texts), set(run.unsupported_texts)
        state.error = state.error or run.error
        outcome.items += items
        outcome.findings += run.findings
        for index, text in items:
            if text in unsupported_texts:
                state.skipped.setdefault(index, "unsupported")
            elif text not in evaluated_texts:
                outcome.discarded.append((index, text))
            else:
                outcome.evaluated.add(index)
                if text in failed_texts:
                    outcome.failed.add(index)


def _split_at_added_tokens(state: ChunkState, items: Sequence[Item]) -> list[Item]:
    """Many preconditions discard a text that has an added token, but apply to the text around that token."""
    segments = []
    for index, text in items:
        if len(pieces := state.tokenizer.reserved_tokens.pattern.split(text)) > 1:
            segments += [(index, segment) for segment in pieces if segment]
    return segments


def _evaluate_extreme_lengths(state: ChunkState, clause: Clause) -> _ClauseOutcome:
    """Evaluate the shortest text, which reveals default padding, and the longest, for default truncation."""
    sorted_rows = sorted(state.rows, key=lambda row: len(row[1]))
    items = [(index, text[:MAX_WHOLE_LENGTH]) for index, text in dict(sorted_rows[:1] + sorted_rows[-1:]).items()]
    evaluation = evaluate_clause(clause, state.tokenizer, [text for _, text in items])
    state.error = state.error or evaluation.error
    return _ClauseOutcome(items, findings=list(evaluation.findings))


def _shrink_findings(state: ChunkState, clause: Clause, outcome: _ClauseOutcome, budget: TriageBudget) -> list[Finding]:
    if not outcome.findings:
        return []
    evaluate = partial(evaluate_clause, clause, state.tokenizer)
    failed_texts = {text for finding in outcome.findings for text in finding.texts}
    items = [min(outcome.items), *(item for item in outcome.items if item[1] in failed_texts)]
    rows = {text: state.chunk.get_row(index) for index, text in sorted(items, reverse=True)}
    if state.totals.keeps_all_rows:
        kinds_by_text = defaultdict(set)
        for finding in outcome.findings:
            kinds_by_text["".join(finding.texts[:1])].add(finding.kind)
        for index, text in outcome.items:
            for kind in kinds_by_text.get(text, ()):
                state.indexes_by_cause.setdefault(kind, set()).add(index)
    findings = merge_findings_by_cause(
        deduplicate_with_rows(outcome.findings, rows, evaluate, state.tokenizer, clause.shrinks, budget)
    )
    return findings if state.chunk.show_text else [rewrite_example(finding, evaluate) for finding in findings]
