"""Compare a property's findings with what `record --baseline` observed."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from tokconform.adapter_runtime.errors import NotEvaluated
from tokconform.adapter_runtime.findings import Finding, get_cause_kind
from tokconform.generators.character_classes import CHARACTER_CLASSES
from tokconform.results import Result
from tokconform.runner.digests import compute_digest
from tokconform.runner.extent import ExtentProbe
from tokconform.suite.model import KnownFailure, Observation
from tokconform.triage.triggers import format_options

_CHARACTER_CLASS_NAMES = {name for group in CHARACTER_CLASSES for name in (group.name, *group.leaves)}
_SEPARATOR_CONTROLS = frozenset("\v\f\x1c\x1d\x1e\x1f")
"""The characters of the class `control` that Python treats as whitespace."""
_IMPLIED_LABELS = frozendict(
    {
        "pairs": ("batch", "pair"),
        "pair_words": ("pair", "words"),
        "batch_words": ("batch", "words"),
        "batch_pair_words": ("batch", "pair", "pairs", "words"),
    }
)
_DIGEST_PREFIX = "v2-"
"""Marks an observation that the current clauses made. One without it was made with fewer clauses and calls."""


def is_outdated(entry: KnownFailure) -> bool:
    """Return whether the observation of `entry`, a property's, predates some of the property's clauses and calls."""
    return bool(entry.observed and not entry.observed.digest.startswith(_DIGEST_PREFIX))


class Baseline:
    """The current failures of one property on one tokenizer. `run_property` takes an effort and a seed."""

    def __init__(self, probe: ExtentProbe, run_property: Callable[[str, int], Result]) -> None:
        self._probe, self._run_property = probe, run_property
        self._findings: dict[tuple[str, int], Sequence[Finding]] = {}

    def observe_failure(self, cause: str, effort: str, seed: int) -> Observation:
        failures = self._probe.count_failures(get_cause_kind(cause))
        return Observation(effort, seed, failures.total(), _DIGEST_PREFIX + compute_digest(sorted(failures)))

    def is_unchanged(self, entry: KnownFailure) -> bool:
        """Return whether the recorded probes fail, and no others except in clauses that the observation may lack."""
        assert entry.observed
        kind, digest = get_cause_kind(entry.cause), entry.observed.digest.removeprefix(_DIGEST_PREFIX)
        extents = (
            self._probe.iterate_partial_extents(kind) if is_outdated(entry) else [self._probe.count_failures(kind)]
        )
        return any(compute_digest(sorted(failures)) == digest for failures in extents)

    def describe_growth(self, entry: KnownFailure) -> str:
        """Return how the bug of `entry` has grown or changed, or an empty string if it has not."""
        assert entry.observed
        recorded_count, count = entry.observed.count, self._probe.count_failures(get_cause_kind(entry.cause)).total()
        if count < recorded_count or self.is_unchanged(entry):
            return ""
        if count > recorded_count:
            return f"has grown from {recorded_count:,} to {count:,} failing probes"
        return "now fails other probes"

    def find_recorded_causes(self, observation: Observation) -> set[str]:
        """Return the causes that currently fail at the effort and seed of `observation`."""
        return {cause for finding in self._rerun_observation(observation) for cause in finding.cause_names}

    def _rerun_observation(self, observation: Observation) -> Sequence[Finding]:
        key = observation.effort, observation.seed
        if key not in self._findings:
            result = self._run_property(*key)
            if result.has_error:
                raise NotEvaluated(result.reason)
            self._findings[key] = result.findings
        return self._findings[key]

    def find_same_bug(self, finding: Finding, entries: Sequence[KnownFailure]) -> KnownFailure | None:
        """Return the entry whose bug is that of `finding`, which has an unlisted cause, or None.

        A bug may have another cause at another seed or effort, or in a call that its observation did not make.
        """
        for outdated_entry in filter(is_outdated, entries):
            assert outdated_entry.observed
            is_consequence = self._is_consequence(finding, outdated_entry.cause)
            if is_consequence and outdated_entry.cause in self.find_recorded_causes(outdated_entry.observed):
                return outdated_entry
        kind, listed_causes = get_cause_kind(finding.cause), {entry.cause for entry in entries}
        candidates = [entry for entry in entries if entry.observed and get_cause_kind(entry.cause) == kind]
        if not candidates or any(map(self.describe_growth, candidates)):
            return None
        if entry := self._find_more_general_entry(finding, candidates):
            return entry
        separator_count = sum(character in _SEPARATOR_CONTROLS for text in finding.input.texts for character in text)
        causes = {*finding.cause_names, finding.cause.replace("control", "whitespace", separator_count)}
        variants = [entry for entry in candidates if any(_is_variant(cause, entry.cause) for cause in causes)]
        if not variants and finding.cause not in self._probe.find_causes(kind):
            return None
        entry = (variants or candidates)[0]
        assert entry.observed
        for recorded in self._rerun_observation(entry.observed):
            is_listed = recorded.cause_names & listed_causes or self._find_more_general_entry(recorded, candidates)
            if get_cause_kind(recorded.cause) == kind and not is_listed:
                return None
        return entry

    def _is_consequence(self, finding: Finding, cause: str) -> bool:
        """Return whether `finding` is in another output of a call whose ids have the truncation bug `cause`."""
        labels = _count_labels(cause)
        if get_cause_kind(cause) != "ids" or "max_length" not in labels or finding.output in ("", "ids"):
            return False
        return labels.keys() <= {*_count_labels(finding.cause), *format_options(finding.input).values()}

    def _find_more_general_entry(self, finding: Finding, entries: Sequence[KnownFailure]) -> KnownFailure | None:
        """Return an outdated entry whose trigger is that of `finding`, or lacks only some options or input fields.

        In the second case its own cause must still fail. Otherwise it was fixed, and `finding` is another bug.
        """
        own_labels = _count_required_labels(finding.cause)
        implied_labels = {implied for label in own_labels for implied in _IMPLIED_LABELS.get(label, ())}
        labels = own_labels | Counter(implied_labels)
        for entry in filter(is_outdated, entries):
            assert entry.observed
            entry_labels = _count_required_labels(entry.cause)
            if not entry_labels or not entry_labels <= labels or any(map(_is_text_label, labels - entry_labels)):
                continue
            causes = self.find_recorded_causes(entry.observed) if entry_labels != own_labels else {entry.cause}
            if any(_is_same_trigger(cause, entry.cause) for cause in causes):
                return entry
        return None


def _is_same_trigger(cause: str, other_cause: str) -> bool:
    is_same_kind = get_cause_kind(cause) == get_cause_kind(other_cause)
    return is_same_kind and _count_required_labels(cause) == _count_required_labels(other_cause)


def _count_required_labels(cause: str) -> Counter[str]:
    """Omit the labels that an outdated entry may have only because its run did not make the simpler call.

    That run padded few single texts, and evaluated the windows of a pair only for `only_first` and `only_second`.
    Its shrinker kept `add_special_tokens=False` where `max_length` had become too small for special tokens.
    """
    if "return_overflowing_tokens" in cause:
        cause = re.sub(r"truncation=only_\w+", "truncation", cause)
    labels = _count_labels(cause)
    if "padding" in labels:
        del labels["batch"]
    if "max_length" in labels:
        del labels["add_special_tokens=false"]
    return labels


def _count_labels(cause: str) -> Counter[str]:
    return Counter(re.findall(r"U\+\w+|[^+]+", cause.partition(":")[2]))


def _is_character_class(label: str) -> bool:
    return label in _CHARACTER_CLASS_NAMES or label.startswith("U+")


def _is_text_label(label: str) -> bool:
    return _is_character_class(label) or label == "empty" or "-" in label


def _is_variant(cause: str, other_cause: str) -> bool:
    """Return whether the triggers of two causes overlap, and differ in at most one character class.

    The trigger `other` represents all causes after the twelfth, so it overlaps with any trigger.
    """
    names, other_names = _count_labels(cause), _count_labels(other_cause)
    added, removed = names - other_names, other_names - names
    are_classes = all(map(_is_character_class, added + removed))
    return "other" in names or (bool(names & other_names) and are_classes and max(added.total(), removed.total()) <= 1)
