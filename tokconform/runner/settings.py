"""The settings of a run, and the parsing of their values."""

import secrets
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from tokconform.adapter_runtime.declared_normalizer import get_declared_normalizer
from tokconform.adapter_runtime.errors import TokconformError
from tokconform.adapter_runtime.hypothesis_engine.profile import get_storage_directory
from tokconform.adapter_runtime.inputs import Options
from tokconform.corpus.files import Corpus
from tokconform.generators.effort import EFFORTS
from tokconform.suite.model import KnownFailure
from tokconform.suite.patterns import PatternSet

Normalizer = str | Callable[[str], str]
type SeedOption = int | Literal["random"] | None


def generate_seed() -> int:
    return 1 + secrets.randbelow(10**6)


@dataclass(frozen=True)
class Settings:
    tokenizer: str | None = None
    """A spec that replaces the tokenizer of each suite."""
    args: Options = field(default_factory=dict)
    normalizer: Normalizer | None = None
    only: Sequence[str] = ()
    """Names of checks, or globs, as are `skip` and `require`."""
    skip: Sequence[str] = ()
    require: Sequence[str] = ()
    matched_patterns: Collection[str] = ()
    """The patterns that are known to match a check, which may belong to a suite that runs separately."""
    known_failures: Sequence[KnownFailure] = ()
    imports: Sequence[str] = ()
    caller_modules: Sequence[str] = ()
    """The modules that define the test class or call the API. The properties that they import apply."""
    test_files: Collection[str] = ()
    """pytest's test modules. A property that one of them registered does not apply to the others, or to suites."""
    effort: str = "standard"
    seed: int = 0
    is_seed_explicit: bool = False
    """Whether the user chose `seed`, which then overrides `--hypothesis-seed` and the Hypothesis profile."""
    profile_seed: int = field(default_factory=generate_seed)
    """The seed if the Hypothesis profile is randomized. It is chosen once, so that all workers agree."""
    replays_failures: bool = False
    """Whether to evaluate the failures in Hypothesis's example database first."""
    uses_profile: bool = True
    """Whether the Hypothesis profile and its example database apply."""
    storage_directory: str = field(default_factory=get_storage_directory)
    strict: bool = False
    allows_new_tokens: bool = False
    """Whether a diff accepts the tokens and merges that only the new tokenizer has."""
    fuzz_seconds: float = 0
    """How long to continue with additional seeds."""
    is_additional_seed: bool = False
    """Whether an earlier pass has already evaluated the texts that do not depend on the seed."""
    corpus: Corpus | None = None
    """The user's own texts, which replace the generated ones."""
    jobs: int | None = None
    timeout: float = 30
    """The timeout of one call to the tokenizer, in seconds."""
    load_timeout: float = 600
    """The timeout of loading a tokenizer, in seconds. Loading may include a download."""
    runtime_command: Sequence[str] = ()
    """The command with which a worker starts its runtime process, if the tokenizer runs in another environment."""
    command_words: Sequence[str] = ()
    """For the commands that reports suggest: the options that select the environment, or all of a diff's arguments."""

    @cached_property
    def required_patterns(self) -> PatternSet:
        return PatternSet(self.require)

    def with_seed(self, seed: SeedOption) -> Settings:
        """Return a copy with the value of `--seed`, which is None if the option is absent."""
        if seed is None:
            return self
        if seed == "random":
            return replace(self, seed=self.profile_seed, is_seed_explicit=True, replays_failures=True)
        return replace(self, seed=seed, is_seed_explicit=True)

    def __post_init__(self) -> None:
        if self.effort not in EFFORTS:
            raise TokconformError(f"the effort is one of {', '.join(EFFORTS)}, and not {self.effort!r}.")
        if not isinstance(self.seed, int):
            raise TokconformError(f"the seed is an integer or 'random', and not {self.seed!r}.")
        for name in ("only", "skip", "require"):
            for pattern in getattr(self, name):
                if not (isinstance(pattern, str) and pattern.strip()):
                    raise TokconformError(f"{name} takes names of checks or globs, and got {pattern!r}.")
        if self.normalizer is not None and not str(self.normalizer).lower().startswith("py:"):
            get_declared_normalizer(self.normalizer)


def convert_to_tuple(values: Any) -> tuple[Any, ...]:
    """Return `values` as a tuple. A string or a non-iterable value becomes its only element."""
    return tuple(values) if isinstance(values, Iterable) and not isinstance(values, str) else (values,)


def parse_known_failures(entries: Mapping[str, str] | Sequence[Mapping[str, str]]) -> list[KnownFailure]:
    """Parse a mapping from check names to reasons, or a sequence of entries in the format of a suite."""
    if isinstance(entries, Mapping):
        return [KnownFailure(check, reason) for check, reason in entries.items()]
    for entry in entries:
        if not isinstance(entry, Mapping) or not {"check", "reason"} <= entry.keys() <= {"check", "reason", "cause"}:
            raise TokconformError(f"a known failure has a check, a reason and an optional cause, unlike {entry!r}.")
    return [KnownFailure(entry["check"], entry["reason"], entry.get("cause", "")) for entry in entries]


def parse_seed(text: str) -> SeedOption:
    """Parse the value of `--seed`: an integer, or `random`."""
    return "random" if text.lower() == "random" else int(text)
