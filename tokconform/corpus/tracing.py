"""Deduplicate the findings on corpus rows, and track the row from which each example was shrunk."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from tokconform.adapter_runtime.findings import Finding, Row
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.sequences import find_first_mismatch, is_subsequence
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.triage.budget import TriageBudget
from tokconform.triage.causes import Evaluation, Evaluator, deduplicate_findings
from tokconform.triage.shrinking import measure_size

_MIN_NARROWED_LENGTH = 2000


def deduplicate_with_rows(
    findings: Iterable[Finding],
    rows: Mapping[str, Row],
    evaluate: Evaluator,
    tokenizer: TokenizerUnderTest,
    shrinks: bool,
    budget: TriageBudget,
) -> Iterator[Finding]:
    """Yield one finding for each cause. `rows` maps each text to its location in the corpus."""
    findings_by_kind = defaultdict(list)
    for finding in findings:
        text = next(iter(finding.texts), "")
        findings_by_kind[finding.kind].append(replace(finding, location=rows.get(text) or min(rows.values())))
    for similar_findings in findings_by_kind.values():
        if shrinks and similar_findings[0].cause:  # only the smallest will be shrunk
            similar_findings.sort(key=lambda finding: measure_size(finding.input_or_text))
            similar_findings[0] = _narrow_to_mismatch(similar_findings[0], evaluate)
        tracer = _RowTracer(similar_findings, evaluate)
        yield from deduplicate_findings(similar_findings, tracer, tokenizer, shrinks, budget)


def _narrow_to_mismatch(finding: Finding, evaluate: Evaluator) -> Finding:
    """Return `finding` on the part of a long text near its first mismatch, if that fails too."""
    text, expected, actual = finding.input_or_text, finding.expected, finding.actual
    has_lists = isinstance(expected, list) and isinstance(actual, list)
    if not (has_lists and isinstance(text, str) and len(text) > _MIN_NARROWED_LENGTH):
        return finding
    offset, margin = len(text) * find_first_mismatch(expected, actual) // (len(expected) + 1), len(text) // 16
    narrowed_findings = evaluate([text[max(offset - margin, 0) : offset + margin]]).findings
    matches = (narrowed for narrowed in narrowed_findings if narrowed.kind == finding.kind)
    return replace(next(matches, finding), location=finding.location)


class _RowTracer:
    """An `Evaluator` that locates its findings at the row being shrunk: the last row that it received unmodified."""

    def __init__(self, findings: Sequence[Finding], evaluate: Evaluator) -> None:
        self._evaluate = evaluate
        self._rows = {text: finding.location for finding in reversed(findings) for text in finding.texts[:1]}
        self._row = min(findings, key=lambda finding: measure_size(finding.input_or_text)).location
        self._remaining_texts: set[str] = set()
        """Texts with the trigger of one cause removed. They are evaluated as a batch, and may be shrunk later."""

    def __call__(self, inputs: Sequence[Input | str]) -> Evaluation:
        texts = [input if isinstance(input, str) else "".join(input.texts[:1]) for input in inputs]
        if len(texts) != 1:
            self._remaining_texts.update(texts)
        elif texts[0] in self._rows:
            self._row = self._rows[texts[0]]
        elif texts[0] in self._remaining_texts and not self._is_row_subsequence(texts[0], self._row):
            self._row = next((row for text, row in self._rows.items() if is_subsequence(texts[0], text)), self._row)
        evaluation = self._evaluate(inputs)
        return replace(evaluation, findings=[replace(finding, location=self._row) for finding in evaluation.findings])

    def _is_row_subsequence(self, part: str, row: object) -> bool:
        return any(is_subsequence(part, text) for text, location in self._rows.items() if location == row)
