"""The results of a run. Every report is a function of these values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from tokconform.adapter_runtime.code_coverage import UnreachedCode, intersect_unreached_code
from tokconform.adapter_runtime.findings import Finding, Location, Outcome, Row
from tokconform.check_requirements import DEFAULT_REQUIREMENTS, CheckRequirements

Status = Literal["passed", "failed", "warned", "known", "skipped", "error"]
STATUSES_BY_SEVERITY = ("failed", "error", "warned", "known", "passed", "skipped")


@dataclass(frozen=True)
class Result:
    """The result of one check on one tokenizer."""

    id: str
    tokenizer: str
    status: Status
    kind: Literal["case", "property", "load"] = "property"
    checked: int = 0
    findings: Sequence[Finding] = ()
    promise: str = ""
    reason: str = ""
    """Why the check was skipped or not evaluated, or the message of an internal error."""
    unevaluated_keys: Sequence[str] = ()
    """The keys of `expect` for which the tokenizer returns no value."""
    location: Location | None = None
    topic: str = ""
    """For a case of a built-in suite, unless it is disputed: its row in the scorecard."""
    seconds: float = 0
    is_internal_error: bool = False
    """Whether tokconform itself raised, or the machine ran out of memory or disk. Status is `error` or `failed`."""
    measure_command: str = ""
    """If the check has findings and takes the user's data, the command that measures them on it."""
    requirements: CheckRequirements = field(default=DEFAULT_REQUIREMENTS, repr=False, compare=False)

    @property
    def outcome(self) -> Outcome:
        if self.status == "error":
            return "internal-error" if self.is_internal_error else "not-evaluated"
        if self.status == "skipped":
            return "skipped" if self.kind == "case" and not self.unevaluated_keys else "not-applicable"
        outcomes = {finding.outcome for finding in self.findings}
        if self.status == "warned" and "library-bug" in outcomes and "warned" not in outcomes:
            return "known" if "known" in outcomes else "library-bug"
        return self.status

    @property
    def has_error(self) -> bool:
        """Whether part of the check was not evaluated, for `reason`. The check may also have failed."""
        return self.status == "error" or self.is_internal_error

    def is_failure(self, strict: bool = False) -> bool:
        if strict and self.topic and self.status == "skipped":
            return True
        has_warning = self.outcome == "warned" or any(finding.outcome == "warned" for finding in self.findings)
        return self.status == "failed" or (strict and has_warning and not self.requirements.is_timing_dependent)


@dataclass(frozen=True)
class TokenizerDescription:
    """A loaded tokenizer, with notes on its detected and inferred features."""

    tokenizer: str
    type: str
    versions: Mapping[str, str]
    notes: Sequence[str] = ()
    unreached_code: Sequence[UnreachedCode] | None = None
    """The lines of the user's own class that no check executed. None unless every property ran and was measured."""
    chat_template: Sequence[Mapping[str, Any]] | None = None
    """For each chat template, what it does with each shape of conversation. None unless that was evaluated."""


def merge_coverage(descriptions: Sequence[TokenizerDescription]) -> list[TokenizerDescription]:
    """Return `descriptions`, each with the code that is unreached in every description of the same tokenizer."""
    merged: dict[str, Sequence[UnreachedCode] | None] = {}
    for description in descriptions:
        first, second = merged.get(description.tokenizer, description.unreached_code), description.unreached_code
        merged[description.tokenizer] = (
            None if first is None or second is None else intersect_unreached_code(first, second)
        )
    tables = {entry.tokenizer: entry.chat_template for entry in descriptions if entry.chat_template}
    return [
        replace(entry, unreached_code=merged[entry.tokenizer], chat_template=tables.get(entry.tokenizer))
        for entry in descriptions
    ]


@dataclass(frozen=True)
class TokenCounts:
    """How one tokenizer encodes some rows of a corpus."""

    byte_count: int = 0
    token_count: int = 0
    unknown_count: int = 0
    first_unknown_row: Row | None = None

    def __add__(self, other: TokenCounts) -> TokenCounts:
        return TokenCounts(
            self.byte_count + other.byte_count,
            self.token_count + other.token_count,
            self.unknown_count + other.unknown_count,
            min(filter(None, (self.first_unknown_row, other.first_unknown_row)), default=None),
        )

    @property
    def unknown_rate(self) -> float:
        return self.unknown_count / max(self.token_count, 1)

    @property
    def bytes_per_token(self) -> float:
        return self.byte_count / max(self.token_count, 1)


@dataclass(frozen=True)
class CauseRows:
    """The rows of a corpus that have one cause."""

    tokenizer: str
    check: str
    cause: str
    status: str
    count: int
    rows: Mapping[str, Sequence[int]]
    """The sorted row numbers, by file: all of them for a row report, and otherwise the first few."""


@dataclass(frozen=True)
class LengthStatistics:
    """The sequences of a training set, before truncation."""

    counts_by_length: Mapping[int, int]
    trained_count: int
    max_length: int | None
    max_length_origin: str


@dataclass(frozen=True)
class CorpusStatistics:
    """Totals for a corpus. Only a diff sets `differing`, `tokens` and `unknown`; each pair is (old, new)."""

    texts: int
    split_text_count: int
    """The number of texts that were split into chunks because of their length."""
    skipped_rows: Mapping[str, tuple[int, Row]]
    """For each reason, the number of skipped rows and the first skipped row."""
    differing: int | None = None
    tokens: tuple[int, int] = (0, 0)
    unknown: tuple[int, int] = (0, 0)
    layouts: Mapping[str, str] = field(default_factory=dict)
    """For each file that was read, its format and other inferred settings."""
    unread_files: Mapping[str, str] = field(default_factory=dict)
    """An error message for each file or directory that could not be read to its end."""
    ignored_paths: Sequence[str] = ()
    """The files and directories that contain no data, such as a README."""
    token_counts: Mapping[str, Mapping[str, TokenCounts]] = field(default_factory=dict)
    """By tokenizer, and then by file. The tokenizers of a diff are `old` and `new`."""
    is_training_set: bool = False
    causes: Sequence[CauseRows] = ()
    lengths: Mapping[str, LengthStatistics] = field(default_factory=dict)
    """By tokenizer."""


@dataclass(frozen=True)
class Report:
    """All the results of a run."""

    results: Sequence[Result]
    tokenizers: Sequence[TokenizerDescription] = ()
    strict: bool = False
    seed: int = 0
    seconds: float = 0
    notes: Sequence[str] = ()
    """Messages about the run as a whole."""
    corpus: CorpusStatistics | None = None

    @property
    def exit_status(self) -> int:
        """0 if the run passed, 1 if a check failed, 2 if a check was not evaluated or had an internal error."""
        if any(result.is_failure(self.strict) for result in self.results):
            return 1
        statuses = {result.status for result in self.results}
        return 2 if "error" in statuses or statuses <= {"skipped"} else 0

    @cached_property
    def has_several_tokenizers(self) -> bool:
        return len({result.tokenizer for result in self.results}) > 1

    @property
    def ok(self) -> bool:
        return self.exit_status == 0

    def __bool__(self) -> bool:
        return self.ok

    def __getitem__(self, id: str) -> Result:
        """Return the first result with this `id`."""
        return {result.id: result for result in reversed(self.results)}[id]
