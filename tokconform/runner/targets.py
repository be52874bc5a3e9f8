"""Resolve the user's targets to suites, without loading a tokenizer or running the user's code."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from tokconform.adapter_runtime.errors import SuiteError, TokconformError, format_suggestion
from tokconform.adapter_runtime.findings import Location
from tokconform.adapter_runtime.loading.directories import contains_tokenizer
from tokconform.results import Report, Result
from tokconform.runner.discovery import list_suites
from tokconform.runner.settings import Normalizer, Settings
from tokconform.runner.sides import isolate_reference, label_source
from tokconform.runner.trust import find_risks
from tokconform.source import Source
from tokconform.suite.format import read_suite
from tokconform.suite.model import Suite

_MAX_NOTE_COUNT = 10


def _get_builtin_suites_directory() -> Path:
    """Return the directory of the built-in suites: inside the package in a wheel, and next to it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "builtin/suites" if (package / "builtin").is_dir() else package.parent / "suites"


@dataclass
class Targets:
    suites: list[Suite] = field(default_factory=list)
    errors: list[Result] = field(default_factory=list)
    """One result for each suite or directory that was found and cannot be run."""
    notes: list[str] = field(default_factory=list)

    def add_to_report(self, report: Report) -> Report:
        return replace(report, results=[*report.results, *self.errors], notes=[*self.notes, *report.notes])


def resolve_targets(targets: Iterable[str], replaces_tokenizers: bool = False, base: Path = Path()) -> Targets:
    """Resolve `targets` from `base`. With `replaces_tokenizers`, a model directory yields only its suites."""
    resolver = _TargetResolver(replaces_tokenizers, base)
    for target in targets:
        resolver.add_target(target)
    errors = [
        Result("suite", str(path), "error", "load", reason=reason, location=Location(str(path)))
        for key, (path, reason) in resolver.errors.items()
        if key not in resolver.suites
    ]
    notes = [note for key, note in resolver.notes.items() if key not in resolver.suites]
    if len(notes) > _MAX_NOTE_COUNT:
        notes[_MAX_NOTE_COUNT:] = [f"{len(notes) - _MAX_NOTE_COUNT:,} more paths were not run for such reasons."]
    return Targets(list(resolver.suites.values()), errors, notes)


class _TargetResolver:
    def __init__(self, replaces_tokenizers: bool, base: Path) -> None:
        self.replaces_tokenizers, self.base = replaces_tokenizers, base
        self.suites: dict[object, Suite] = {}
        self.errors: dict[object, tuple[Path, str]] = {}
        self.notes: dict[object, str] = {}

    def add_target(self, target: str) -> None:
        path, (scheme, _, topic) = self.base / target, target.partition(":")
        if not target.strip():
            raise TokconformError("a target is blank.")
        if scheme.lower() == "builtin":
            for path in list_suites(_get_builtin_directory(topic)).suites:
                self.suites.setdefault(_get_suite_key(path), replace(read_suite(path), topic=path.parent.name))
        elif os.path.isdir(path):
            self._add_directory(target)
        elif path.suffix.lower() in (".yaml", ".yml") and not Source(target).runs_user_code:
            self.suites.setdefault(_get_suite_key(path), read_suite(path))
        else:
            self.suites[target] = Suite(Source(target, base=self.base))

    def _add_directory(self, target: str) -> None:
        directory, source, suites = self.base / target, Source(target, base=self.base), {}
        listing = list_suites(directory)
        errors = dict(listing.errors)
        for path, is_in_model_directory in listing.suites.items():
            suite = replace(read_suite(path), is_untrusted=is_in_model_directory)
            if is_in_model_directory and (risk := next(find_risks(suite, directory), "")):
                errors[path] = (
                    f"a suite in a model directory runs automatically only if it just reads local data, and {risk}. "
                    f"If you trust it, name it too: tokconform check {shlex.join([str(directory), str(path)])}"
                )
            else:
                suites[_get_suite_key(path)] = suite
        if directory not in errors and contains_tokenizer(directory):
            is_covered = any(self.replaces_tokenizers or _is_fully_checked(suite, source) for suite in suites.values())
            if not is_covered:
                self.suites[target] = Suite(source)
            elif not self.replaces_tokenizers:
                self._note_unloaded_files(source, suites.values())
        elif not (suites or errors):
            hint = f" Name a hidden one to run it: {listing.hidden_suites[0]}" if listing.hidden_suites else ""
            raise TokconformError(f"{directory} contains neither a tokenizer's files nor any *.tok.yaml suite.{hint}")
        for key, suite in suites.items():
            self.suites.setdefault(key, suite)
        self.errors |= {_get_suite_key(path): (path, reason) for path, reason in errors.items()}
        for path in listing.hidden_suites:
            self.notes[_get_suite_key(path)] = f"{path} is in a hidden directory, so it was not run. Name it to run it."
        for path in listing.broken_links:
            self.notes[_get_suite_key(path)] = f"{path} is a broken link, so it was not searched for suites."

    def _note_unloaded_files(self, source: Source, suites: Iterable[Suite]) -> None:
        """Add a note on the files of `source` that are not loaded, unless one of `suites` will report them."""
        suite_paths = {_get_real_path(suite.tokenizer) for suite in suites if suite.tokenizer}
        if _get_real_path(source) not in suite_paths:
            for note in source.describe_unloaded_files():
                self.notes[source.spec] = f"{source}: {note}"


def _get_suite_key(path: Path) -> tuple[str, str]:
    """Return the identity of a suite. Two links to one file are two suites, since paths are relative to the link."""
    return os.path.realpath(path.parent), path.name


def _get_real_path(source: Source) -> str | None:
    return os.path.realpath(source.path) if source.path else None


def _is_fully_checked(suite: Suite, source: Source) -> bool:
    """Return whether `suite` runs every property on `source`. A second run would lack its known failures."""
    declared = suite.tokenizer
    if not (declared and declared.path and source.path):
        return False
    if suite.properties is not None or declared.args or declared.class_name:
        return False
    paths = [source.path, source.file or source.path]
    return declared.scheme == source.scheme and any(map(declared.path.samefile, paths))


def _get_builtin_directory(topic: str) -> Path:
    topics = sorted(path.name for path in _get_builtin_suites_directory().iterdir() if path.is_dir())
    if topic and topic.lower() not in topics:
        hint = format_suggestion(topic, topics)
        raise TokconformError(f"there is no built-in topic {topic!r}.{hint} The topics are {', '.join(topics)}.")
    return _get_builtin_suites_directory() / topic.lower()


def is_replacement(specs: Sequence[str]) -> bool:
    """Return whether `specs`, the values of `-t`, name tokenizers that are unrelated to those of the targets."""
    return any("{file}" not in spec for spec in specs)


def configure_suites(suites: Sequence[Suite], settings: Settings, specs: Sequence[str]) -> list[Suite]:
    """Return each suite once for each of `specs`, or of its declared tokenizers if there are none."""
    for suite in suites:
        if suite.properties == [] and not (suite.cases or suite.reference or suite.fingerprint):
            raise SuiteError(f"{suite.location}: the suite has no cases and no properties.")
    if len(set(specs)) > 1 and any(suite.topic for suite in suites):
        raise TokconformError("-t is repeated, and the scorecard of builtin is for one port. Run it once for each.")
    return expand_suites(suites, settings, specs)


def expand_suites(suites: Sequence[Suite], settings: Settings, specs: Sequence[str]) -> list[Suite]:
    """Return a configured suite for each tokenizer. Those after the first of a declared list are treated as ports."""
    expanded = []
    unique_specs: Sequence[str | None] = list(dict.fromkeys(specs)) or [None]
    for spec, suite in product(unique_specs, suites):
        spec_settings = replace(settings, tokenizer=spec)
        expanded.append(configure_suite(suite, spec_settings))
        if spec and is_replacement([spec]):
            continue
        names = {str(expanded[-1].tokenizer)}
        for number, source in enumerate(suite.other_tokenizers, 2):
            port = configure_suite(replace(suite, tokenizer=source), spec_settings)
            assert port.tokenizer
            if port.tokenizer.name in names:  # it differs only in its arguments or class
                port = replace(port, tokenizer=label_source(port.tokenizer, f"{port.tokenizer} #{number}"))
            names.add(str(port.tokenizer))
            expanded.append(replace(port, is_port=True))
    return expanded


def configure_suite(suite: Suite, settings: Settings) -> Suite:
    """Return `suite` with the tokenizer, loader arguments and normalizer that `settings` specify."""
    source = declared = suite.tokenizer
    if settings.tokenizer:
        source = Source(settings.tokenizer).inherit_normalizer(declared)
        if "{file}" in settings.tokenizer:
            source = source.with_file(_get_tokenizer_file(suite, declared))
        elif suite.path is None:
            raise TokconformError(f"-t replaces a suite's tokenizer, but {declared} is a tokenizer, and not a suite.")
    if source is None:
        raise SuiteError(f"{suite.location}: the suite names no tokenizer. Add 'tokenizer', or give one for the run.")
    reference = suite.reference
    if reference and settings.args.get("trust_remote_code"):
        reference = replace(reference, args={**reference.args, "trust_remote_code": True})
    if settings.normalizer is not None:
        source = replace(source, normalizer=anchor_normalizer(settings.normalizer, Path()), normalizer_base=None)
    suite = replace(
        suite,
        tokenizer=replace(source, args={**source.args, **settings.args}).with_timeout(settings.timeout),
        reference=reference.with_timeout(settings.timeout) if reference else None,
        is_port=declared is None or source.standalone_spec != declared.standalone_spec,
    )
    return isolate_reference(suite, settings)


def anchor_normalizer(normalizer: Normalizer, base: Path) -> Normalizer:
    """Return `normalizer` with the absolute path of its file, if it names one relative to `base`."""
    if isinstance(normalizer, str) and (match := re.fullmatch(r"(?i)py:(.+\.py)(:\w+)", normalizer)):
        return f"py:{(base / match[1]).absolute()}{match[2]}"
    return normalizer


def _get_tokenizer_file(suite: Suite, source: Source | None) -> Path:
    path = source.path if source else None
    if path is None:
        raise SuiteError(f"{suite.location or source}: {{file}} needs a suite whose tokenizer is a file that exists.")
    return path / "tokenizer.json" if (path / "tokenizer.json").is_file() else path
