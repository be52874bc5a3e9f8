"""The data model of a parsed suite."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from tokconform.adapter_runtime.findings import Location
from tokconform.adapter_runtime.inputs import Input
from tokconform.source import Source
from tokconform.suite.patterns import PatternSet


class Expectation(NamedTuple):
    key: str
    """The key under `expect`."""
    value: Any
    """The expected value, or None if it has not been recorded yet."""
    location: Location | None = None
    name: str = ""
    """The output name, if `key` is `fields` or `shapes`."""

    @property
    def label(self) -> str:
        return f"{self.key}.{self.name}" if self.name else self.key


@dataclass(frozen=True)
class Case:
    name: str
    input: Input
    expect: Sequence[Expectation]
    when: str = ""
    disputed: str = ""
    location: Location | None = None
    has_ambiguous_null: bool = False
    """Whether a message has `content: null`, which was parsed as text because the suite states no format."""
    deselected_by: str = ""
    """The option that excludes the case from a run plan, if any."""


@dataclass(frozen=True)
class Observation:
    """The extent of a failure, as measured by `record --baseline`."""

    effort: str = "standard"
    seed: int = 0
    count: int = 0
    """The number of fixed probe inputs that fail with this cause."""
    digest: str = ""
    """A digest of those inputs. For a case, a digest of the actual value, and the only field that is set."""


@dataclass(frozen=True)
class KnownFailure:
    check: str
    reason: str
    cause: str = ""
    location: Location | None = None
    observed: Observation | None = None


@dataclass(frozen=True)
class Fingerprint:
    """Digests of a tokenizer's behavior, and the library versions that produced them."""

    version: int
    library: str = ""
    versions: Mapping[str, str] = field(default_factory=dict)
    revision: str = ""
    """The model's commit on the Hugging Face Hub."""
    parts: Mapping[str, str] = field(default_factory=dict)
    """The digests by part name. Empty if the fingerprint has not been recorded yet."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Since version 2: the digest of each entry of the tokenizer's files, by `FILE: KEY`."""
    evaluated: Mapping[str, str] = field(default_factory=dict)
    """Since version 2: the lowest effort at which each property was evaluated."""
    location: Location | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Suite:
    """A tokenizer and the checks to run on it. A standalone tokenizer is a suite with no `path` and no `cases`."""

    tokenizer: Source | None = None
    properties: Sequence[tuple[str, Location | None]] | None = None
    """The property ids to run, each with its location, or None for all properties."""
    cases: Sequence[Case] = ()
    known_failures: Sequence[KnownFailure] = ()
    reference: Source | None = None
    imports: Sequence[str] = ()
    """Modules or files that register properties."""
    path: Path | None = None
    location: Location | None = None
    """The location of the `tokenizer` value."""
    topic: str = ""
    """The scorecard topic of a built-in suite. If set, a rejected tokenizer file is unsupported, not an error."""
    fingerprint: Fingerprint | None = None
    own_tokenizer: Source | None = None
    """The tokenizer that the suite file declares. It is unchanged when a run overrides `tokenizer`."""
    is_port: bool = False
    """Whether `tokenizer` is overridden, as by `-t`. The replacement may lack an output that a case expects."""
    require: Sequence[tuple[str, Location | None]] = ()
    """The names or globs of the checks that must be evaluated."""
    removed_names: Sequence[str] = ()
    """The checks in the suite file that run separately. A `require` pattern that matches only these is valid."""
    other_tokenizers: Sequence[Source] = ()
    """The elements after the first, if the suite file declares a list of tokenizers."""
    is_untrusted: bool = False
    """Whether the suite was discovered in a model directory, and so may have been downloaded with the model."""
    format: int | None = None
    """The format version that the suite file states."""

    @cached_property
    def required_patterns(self) -> PatternSet:
        return PatternSet(pattern for pattern, _ in self.require)

    @property
    def runs_user_code(self) -> bool:
        return any(source and source.runs_user_code for source in (self.tokenizer, self.reference))

    def get_case_topic(self, case: Case) -> str:
        """Return the scorecard topic of `case`. A disputed case has none."""
        return "" if case.disputed else self.topic


def is_suite_name(path: Path) -> bool:
    return path.name.lower().endswith((".tok.yaml", ".tok.yml"))
