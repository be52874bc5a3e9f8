"""Evaluate one chunk of a corpus in this process, for both local workers and Spark executors."""

import gc
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.attribution import describe_internal_error
from tokconform.adapter_runtime.errors import (
    InternalError,
    NotEvaluated,
    TokconformError,
    Unsupported,
)
from tokconform.adapter_runtime.findings import Finding, get_cause_kind
from tokconform.adapter_runtime.process_state import suppress_diagnostics
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.pair import Pair
from tokconform.corpus import stored
from tokconform.corpus.chunks import Chunk
from tokconform.corpus.privacy import redact_error, redact_finding, remove_finding_text
from tokconform.corpus.statistics import CorpusTotals, merge_findings_by_cause
from tokconform.properties import Property
from tokconform.properties.registry import ALL_DISCARDED_REASON
from tokconform.runner.chunk_clauses import evaluate_clauses
from tokconform.runner.chunk_ids import compare_stored_ids, count_compared_ids, count_encoded_rows
from tokconform.runner.chunk_state import ChunkState
from tokconform.runner.plan import is_diff
from tokconform.runner.session import Session
from tokconform.suite.model import Suite
from tokconform.triage.causes import Evaluation
lazy from tokconform.properties.training.checks import RowAudit
lazy from tokconform.runner.training_evaluation import audit_chunk, compare_chunk


def evaluate_chunk(
    chunk: Chunk,
    checks: Mapping[int, object],
    suite: Suite,
    tokenizer: TokenizerUnderTest,
    session: Session,
    crashes: Mapping[str, Sequence[Finding]],
    rerun: bool = True,
) -> CorpusTotals:
    """Evaluate the properties in `checks` that take texts on `chunk`.

    `crashes` has the crashes of earlier workers on this chunk, by check id. Without `rerun`, only those are reported.
    """
    # Tracebacks keep the last chunk's encodings in cycles. Long rows allocate too few objects to trigger a collection.
    gc.collect(generation=1)
    evaluator = _ChunkEvaluator(chunk, suite, tokenizer, session)
    for check_index, check in checks.items():
        if isinstance(check, Property) and _takes_chunk(check, chunk):
            if journal.current_journal:
                journal.current_journal.begin_check(check_index)
            with suppress_diagnostics():
                evaluator.run_check(check, crashes.get(check.id, ()), rerun)
    if evaluator.totals.results:
        for index in sorted(evaluator.unevaluated | evaluator.skipped.keys()):
            evaluator.totals.discard_row(evaluator.skipped.get(index, "inapplicable"), chunk.get_row(index))
    return evaluator.totals


def _takes_chunk(check: Property, chunk: Chunk) -> bool:
    if chunk.is_training_set:
        return check.requirements.takes_training_rows
    return check.requirements.measures_corpus or any(clause.takes_samples for clause in check.clauses)


class _ChunkEvaluator(ChunkState):
    def __init__(self, chunk: Chunk, suite: Suite, tokenizer: TokenizerUnderTest, session: Session) -> None:
        super().__init__(chunk, tokenizer)
        self.suite, self.session = suite, session
        self._encoded_indexes: set[int] | None = None
        """Outside a diff, the rows whose tokens were counted."""
        self._audits: list[RowAudit] | None = None

    def run_check(self, check: Property, crashes: Sequence[Finding], rerun: bool) -> None:
        start_time, self.error, self.indexes_by_cause = time.perf_counter(), None, {}
        pair = self.session.get_pair(check, self.tokenizer)
        try:
            evaluation = self._evaluate_check(check, pair) if rerun else self._skip_chunk("unjudged")
        except Unsupported:  # its message may quote a row
            evaluation = self._skip_chunk("unsupported")
        except NotEvaluated as error:
            evaluation, self.error = Evaluation(), error
        except Exception as error:
            if isinstance(error, TokconformError) and not isinstance(error, InternalError):
                raise
            evaluation, self.error = Evaluation(), InternalError(describe_internal_error(error))
        if check.requirements.compares_token_ids:
            self.totals.counts["differing"] += len(self.crashing_indexes)
        findings = merge_findings_by_cause([*self._locate_crashes(crashes), *evaluation.findings])
        result = self.session.run_check(check, self.suite, self.tokenizer, findings, rerun=False)
        findings = [finding for finding in result.findings if finding.location]
        self._record_cause_rows(check, findings)
        if self.chunk.is_training_set:
            findings = [self._redact_training_finding(finding, check) for finding in findings]
        elif not self.chunk.show_text:
            tokenizers = self._get_decoding_tokenizers(pair)
            findings = [redact_finding(finding, check.requirements, tokenizers) for finding in findings]
        checked = evaluation.checked + (len(self.crashing_indexes) if crashes else 0)
        if self.error:
            is_internal = isinstance(self.error, InternalError)
            reason = redact_error(str(self.error)) if is_internal and not self.chunk.show_text else str(self.error)
            result = replace(result, reason=reason, is_internal_error=is_internal)
            if result.status != "failed":
                result = replace(result, status="error")
        elif not (checked or findings):
            result = replace(result, status="skipped", reason=evaluation.discard_reason or ALL_DISCARDED_REASON)
        seconds = time.perf_counter() - start_time
        self.totals.results[check.id] = replace(
            result, checked=checked, findings=merge_findings_by_cause(findings), seconds=seconds
        )

    def _evaluate_check(self, check: Property, pair: Pair | None) -> Evaluation:
        if self.chunk.is_training_set:
            return self._evaluate_training_rows(check, pair)
        if pair and any(stored.is_stored_column(side) for side in (pair.old, pair.new)):
            return compare_stored_ids(self, pair)
        if pair:
            pair.reset_clients()
            count_compared_ids(self, pair, is_diff(self.suite) and not self.totals.token_counts)
        if not is_diff(self.suite) and self._encoded_indexes is None:
            self._encoded_indexes = count_encoded_rows(self)
        if check.requirements.measures_corpus and self._encoded_indexes:
            self.unevaluated -= self._encoded_indexes
            return Evaluation(len(self._encoded_indexes))
        bound_check = self.session.bind_property(check, self.tokenizer)
        return evaluate_clauses(self, bound_check, pair is not None, is_diff(self.suite))

    def _evaluate_training_rows(self, check: Property, pair: Pair | None) -> Evaluation:
        """One audit serves all checks. A cause has its count, and the finding of its first row."""
        texts = [text for _, text in self.rows]
        journal.record_entry(texts)
        if pair:
            self._audits = compare_chunk(self.chunk, texts, pair, check.id, self.totals)
        elif self._audits is None:
            self._audits = audit_chunk(self.chunk, texts, self.tokenizer, self.totals)
        findings: dict[str, Finding] = {}
        checked = 0
        for (index, _), audit in zip(self.rows, self._audits, strict=True):
            if audit.skip_reason:
                self.skipped[index] = audit.skip_reason
            elif check.id in audit.checks:
                checked += 1
                self.unevaluated.discard(index)
            for (check_id, cause), finding in audit.findings.items():
                if check_id == check.id:
                    self.indexes_by_cause.setdefault(cause, set()).add(index)
                    findings.setdefault(cause, replace(finding, location=self.chunk.get_row(index)))
        counted = [replace(finding, count=len(self.indexes_by_cause[cause])) for cause, finding in findings.items()]
        counted = [self._redact_training_finding(finding, check) for finding in counted]
        return Evaluation(checked, counted, "it applies to none of the rows")

    def _record_cause_rows(self, check: Property, findings: Sequence[Finding]) -> None:
        """A cause is determined for only some failing texts. If their kind has several, the others keep the kind."""
        if not (findings and (self.totals.keeps_all_rows or self.chunk.is_training_set)):
            return
        for name, indexes in self.indexes_by_cause.items():
            matches = [finding for finding in findings if finding.cause == name]
            matches = matches or [finding for finding in findings if get_cause_kind(finding.cause) == name]
            matches = matches or list(findings)
            cause = check.id, matches[0].cause if len(matches) == 1 else name, matches[0].severity
            row_numbers = [self.chunk.row_numbers[index] for index in indexes]
            self.totals.add_cause_rows(cause, self.chunk.file, row_numbers, len(indexes))

    def _redact_training_finding(self, finding: Finding, check: Property) -> Finding:
        if self.chunk.show_text:
            return replace(finding, case="", python="")
        return remove_finding_text(finding, replace(check.requirements, has_input_free_messages=True))

    def _get_decoding_tokenizers(self, pair: Pair | None) -> tuple[TokenizerUnderTest, TokenizerUnderTest]:
        """Return the tokenizers that decode the expected and the actual ids of a finding."""
        sides = [side for side in (pair.old, pair.new) if not stored.is_stored_column(side)] if pair else []
        return (sides[0], sides[-1]) if sides else (self.tokenizer, self.tokenizer)

    def _skip_chunk(self, reason: str) -> Evaluation:
        self.skipped = dict.fromkeys(range(len(self.chunk.texts)), reason)
        return Evaluation()

    def _locate_crashes(self, crashes: Sequence[Finding]) -> Iterator[Finding]:
        for crash in crashes:
            texts = crash.input.texts
            indexes = [index for index in self.crashing_indexes if texts and texts[0] in self.chunk.texts[index]]
            self.indexes_by_cause.setdefault(crash.cause, set()).update(indexes or [0])
            yield replace(crash, count=len(indexes) or 1, location=self.chunk.get_row(min(indexes, default=0)))
