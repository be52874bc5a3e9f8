"""Aggregate the results of corpus rows. Merging is independent of order, so it can be distributed."""

from array import array
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from tokconform.adapter_runtime.findings import Finding, Location, Row, merge_findings
from tokconform.corpus.columns import Layout
from tokconform.results import STATUSES_BY_SEVERITY, CauseRows, CorpusStatistics, LengthStatistics, Result, TokenCounts
from tokconform.triage.shrinking import measure_size

_MAX_FIRST_ROWS = 5
type _Cause = tuple[str, str, str]
"""A check, a cause and a status."""


@dataclass
class CorpusTotals:
    keeps_all_rows: bool = False
    """Whether `rows_by_cause` has every row, or only the first ones of each file."""
    counts: Counter[str] = field(default_factory=Counter)
    first_discarded_rows: dict[str, Row] = field(default_factory=dict)
    """The first discarded row, by reason."""
    unread_files: dict[str, str] = field(default_factory=dict)
    """An error message for each file that could not be read to its end."""
    layouts: dict[str, Layout] = field(default_factory=dict)
    """The layout of each file that was read to its end."""
    results: dict[str, Result] = field(default_factory=dict)
    token_counts: dict[tuple[str, str], TokenCounts] = field(default_factory=dict)
    """By side and file. The side is `old` or `new` in a diff, and otherwise empty."""
    cause_counts: Counter[_Cause] = field(default_factory=Counter)
    rows_by_cause: dict[tuple[_Cause, str], array[int]] = field(default_factory=dict)
    """The row numbers, by cause and file."""
    counts_by_length: Counter[int] = field(default_factory=Counter)
    """In a training set, the number of sequences of each length."""
    length_limit: tuple[int | None, str] = (None, "")
    """The length at which those are truncated, and its origin."""

    def add_cause_rows(self, cause: _Cause, file: str, row_numbers: Iterable[int], count: int = 1) -> None:
        self.cause_counts[cause] += count
        rows = self.rows_by_cause.setdefault((cause, file), array("q"))
        rows.extend(row_numbers)
        if not self.keeps_all_rows:
            rows[:] = array("q", sorted(rows)[:_MAX_FIRST_ROWS])

    def list_cause_rows(self, tokenizer_name: str) -> list[CauseRows]:
        """Return the rows of each cause, sorted by severity and then by count."""
        rows: dict[_Cause, dict[str, array[int]]] = {cause: {} for cause in self.cause_counts}
        for (cause, file), row_numbers in sorted(self.rows_by_cause.items()):
            rows[cause][file] = array("q", sorted(row_numbers))
        causes = [CauseRows(tokenizer_name, *cause, self.cause_counts[cause], rows[cause]) for cause in sorted(rows)]
        return sorted(causes, key=lambda cause: (STATUSES_BY_SEVERITY.index(cause.status), -cause.count))

    def get_length_statistics(self) -> LengthStatistics:
        return LengthStatistics(dict(sorted(self.counts_by_length.items())), self.counts["trained"], *self.length_limit)

    def add_token_counts(self, side: str, file: str, counts: TokenCounts) -> None:
        self.token_counts[side, file] = self.token_counts.get((side, file), TokenCounts()) + counts

    def get_file_counts(self, side: str = "") -> dict[str, TokenCounts]:
        return {file: counts for (name, file), counts in sorted(self.token_counts.items()) if name == side}

    def discard_row(self, reason: str, row: Row) -> None:
        self.counts[reason] += 1
        self.first_discarded_rows.setdefault(reason, row)
        if reason not in ("nulls", "inapplicable"):
            self.add_cause_rows(("corpus", reason, "error"), row.path, [row.line])

    def merge_totals(self, other: CorpusTotals) -> None:
        self.counts.update(other.counts)
        self.unread_files |= other.unread_files
        self.layouts |= other.layouts
        self.keeps_all_rows |= other.keeps_all_rows
        self.cause_counts.update(other.cause_counts)
        for (cause, file), row_numbers in other.rows_by_cause.items():
            self.add_cause_rows(cause, file, row_numbers, count=0)
        self.counts_by_length.update(other.counts_by_length)
        self.length_limit = other.length_limit if other.length_limit[0] else self.length_limit
        for (side, file), counts in other.token_counts.items():
            self.add_token_counts(side, file, counts)
        for reason, row in other.first_discarded_rows.items():
            self.first_discarded_rows[reason] = min(self.first_discarded_rows.get(reason, row), row)
        for id, result in other.results.items():
            self.results[id] = merge_results(self.results[id], result) if id in self.results else result

    def renumber_rows(self, offset: int) -> None:
        """Add `offset` to all row numbers, for a partition whose rows were numbered from 1."""

        def shift_row[T: Location](row: T) -> T:
            return replace(row, line=row.line + offset)

        self.first_discarded_rows = {reason: shift_row(row) for reason, row in self.first_discarded_rows.items()}
        for rows in self.rows_by_cause.values():
            rows[:] = array("q", (row + offset for row in rows))
        for key, counts in self.token_counts.items():
            if counts.first_unknown_row:
                self.token_counts[key] = replace(counts, first_unknown_row=shift_row(counts.first_unknown_row))
        for id, result in self.results.items():
            findings = []
            for finding in result.findings:
                assert finding.location
                findings.append(replace(finding, location=shift_row(finding.location)))
            self.results[id] = replace(result, findings=findings)

    def to_statistics(self, is_diff: bool) -> CorpusStatistics:
        counts = self.counts
        discarded_rows = {
            reason: (counts[reason], self.first_discarded_rows[reason]) for reason in sorted(self.first_discarded_rows)
        }
        layouts = {file: str(self.layouts[file]) for file in sorted(self.layouts)}
        statistics = CorpusStatistics(
            counts["texts"],
            counts["split_texts"],
            discarded_rows,
            layouts=layouts,
            unread_files=dict(sorted(self.unread_files.items())),
        )
        if not is_diff:
            return statistics
        old, new = (sum(self.get_file_counts(side).values(), TokenCounts()) for side in ("old", "new"))
        tokens, unknown = (old.token_count, new.token_count), (old.unknown_count, new.unknown_count)
        return replace(statistics, differing=counts["differing"], tokens=tokens, unknown=unknown)


def merge_results(first: Result, second: Result) -> Result:
    """Merge two results of the same check on different inputs."""
    worse_result = min(first, second, key=lambda result: (STATUSES_BY_SEVERITY.index(result.status), result.reason))
    if errors := [result for result in (first, second) if result.has_error]:  # a failure must not hide an error
        error = min(errors, key=lambda result: (not result.is_internal_error, result.reason))
        worse_result = replace(worse_result, reason=error.reason, is_internal_error=error.is_internal_error)
    findings = merge_findings_by_cause([*first.findings, *second.findings])
    return replace(
        worse_result, checked=first.checked + second.checked, seconds=first.seconds + second.seconds, findings=findings
    )


def merge_findings_by_cause(findings: Iterable[Finding]) -> list[Finding]:
    """Return the smallest example of each cause, with the total count, sorted by severity, crashes, then count."""
    merged: dict[tuple[str, str], Finding] = {}
    for finding in sorted(findings, key=_get_example_sort_key):
        key = (finding.cause, finding.severity)
        earlier = merged.get(key)
        merged[key] = (
            replace(merge_findings(earlier, finding), count=earlier.count + finding.count) if earlier else finding
        )
    return sorted(merged.values(), key=_get_report_sort_key)


def is_crash(finding: Finding) -> bool:
    return finding.cause.startswith(("raises-", "old-raises-", "aborts", "hangs"))


def _get_report_sort_key(finding: Finding) -> tuple[int, bool, int, str]:
    return STATUSES_BY_SEVERITY.index(finding.severity), not is_crash(finding), -finding.count, finding.cause


def _get_example_sort_key(finding: Finding) -> tuple[object, ...]:
    position = (finding.location.path, finding.location.line) if finding.location else ("", 0)
    return not finding.input.texts, measure_size(finding.input_or_text), position
