"""A finding and its location. A user's property creates findings, so they must exist in every interpreter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tokconform.adapter_runtime.inputs import Input

Severity = Literal["failed", "warned", "known"]
Outcome = Literal[
    "failed", "internal-error", "not-evaluated", "warned", "known", "library-bug", "passed", "not-applicable", "skipped"
]
"""The user-facing classification of a result, most severe first. `Status` is coarser, and is a stored format."""


@dataclass(frozen=True)
class Location:
    """A position in a suite. Lines and columns are 1-based."""

    path: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}"


@dataclass(frozen=True, order=True)
class Row(Location):
    """A position in a corpus: the line on which a row begins, or the row number if the format has no lines."""

    def __str__(self) -> str:
        return f"{self.path}, row {self.line}"


@dataclass(frozen=True)
class Finding:
    """One failure of a check. A property sets the fields up to `origin`; the runner sets the rest."""

    input_or_text: Input | str
    """The input, or just its text."""
    message: str = ""
    expected: Any = None
    actual: Any = None
    output: str = ""
    """The compared output, as a key of `expect`: `ids`, `decoded`, `offsets` and so on."""
    symptom: str = ""
    """An identifier for the failure, if `output` is not specific enough. The runner appends the trigger."""
    cause: str = ""
    """The stable key. A property sets it only when it can determine the cause itself."""
    exact: bool = False
    """Whether `expected` is the only correct value of `output`, so that a golden case can state it."""
    severity: Severity = "failed"
    affects: str = ""
    """For a warning, whom it affects: a noun phrase such as "fine-tuning with a collator that masks by pad id"."""
    origin: str = ""
    """The file and key responsible, such as `tokenizer_config.json: add_bos_token`, where they can be determined."""

    count: int = 1
    mechanism: str = ""
    """A cause that names what the tokenizer does wrong, if that was determined. It may differ from `cause`."""
    former_causes: tuple[str, ...] = ()
    """The causes that `cause` replaces, which stored known failures may still name."""
    former_cause_globs: tuple[str, ...] = ()
    """Globs for the causes that the same bug may have in stored known failures, where they cannot be listed."""
    reason: str = ""
    """The reason of a known failure or, with severity `warned`, a library bug as `LIBRARY: description`."""
    location: Location | None = None
    pieces: Mapping[int, str] = field(default_factory=dict)
    """The token for each id that is shown."""
    ids: Sequence[Any] = ()
    """If `output` has one value per token, as a mask does, the ids of those tokens. Shown only through `pieces`."""
    case: str = ""
    """YAML to paste into a suite."""
    python: str = ""
    """A program that reproduces the finding: with the library alone if possible, or else if `case` is empty."""

    @property
    def input(self) -> Input:
        return Input(self.input_or_text) if isinstance(self.input_or_text, str) else self.input_or_text

    @property
    def texts(self) -> list[str]:
        """The same as `input.texts`, but faster for a bare text."""
        return [self.input_or_text] if isinstance(self.input_or_text, str) else self.input_or_text.texts

    @property
    def outcome(self) -> Outcome:
        return "library-bug" if self.severity == "warned" and self.reason else self.severity

    @property
    def kind(self) -> str:
        """The failure type, which shrinking must preserve."""
        return self.cause or self.symptom or self.output.replace("_", "-") or "wrong"

    @property
    def cause_names(self) -> set[str]:
        """Every cause by which a known failure may refer to this finding."""
        return {self.cause, self.mechanism or self.cause, *self.former_causes}


def merge_findings(first: Finding, second: Finding) -> Finding:
    """Return `first`, with the former causes of `second` too, which has the same cause."""
    if not (second.former_causes or second.former_cause_globs):
        return first
    return replace(
        first,
        former_causes=tuple(sorted({*first.former_causes, *second.former_causes})),
        former_cause_globs=tuple(sorted({*first.former_cause_globs, *second.former_cause_globs})),
    )


def get_cause_kind(cause: str) -> str:
    """Return `cause` without its trigger: `decoded` for `decoded:space+digit`."""
    return cause.partition(":")[0]
