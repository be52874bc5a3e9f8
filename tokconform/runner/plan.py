"""The checks of a suite, in the order in which they run."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from types import ModuleType

from tokconform.adapter_runtime.errors import (
    ExceptionCapture,
    SuiteError,
    TokconformError,
    describe_error,
    format_suggestion,
)
from tokconform.adapter_runtime.findings import Location
from tokconform.adapter_runtime.interpreter import get_executable, load_entry_points
from tokconform.adapter_runtime.python_spec import import_code
from tokconform.adapter_runtime.scopes import Import, enter_scope, find_imported_files, list_source_imports
from tokconform.results import Result
from tokconform.runner.selection import (
    EXCLUDED,
    find_excluding_option,
    is_required,
    matches_any_pattern,
    remove_placeholders,
)
from tokconform.runner.settings import Settings
from tokconform.source import Source
from tokconform.suite.model import Case, Suite
from tokconform.suite.patterns import has_match
lazy from tokconform.properties.comparisons import create_comparisons
lazy from tokconform.properties.fingerprint import create_fingerprint_check
lazy from tokconform.properties.registry import PROPERTIES, REGISTRATIONS, Property
lazy from tokconform.properties.training import TRAINING_PROPERTIES

type Check = Case | Property


def get_global_properties() -> dict[str, Property]:
    """Return the properties that apply to every suite: all but those that a suite's own code registered."""
    load_installed_properties()
    return PROPERTIES


@cache
def load_installed_properties() -> None:
    load_entry_points("tokconform.properties")


def list_imports(suite: Suite, settings: Settings) -> list[Import]:
    suite_directory = suite.path.parent if suite.path else Path()
    return [(name, Path()) for name in settings.imports] + [(name, suite_directory) for name in suite.imports]


def get_properties(suite: Suite, settings: Settings) -> dict[str, Property]:
    """Return the properties that exist for `suite`, regardless of the other suites that this process has run."""
    load_installed_properties()
    imports, source_imports = list_imports(suite, settings), list_source_imports(suite.tokenizer)
    with enter_scope([*imports, *source_imports], settings.test_files):
        modules = [_import_properties(name, base) for name, base in imports]
        for name, base in source_imports:
            with ExceptionCapture():  # an import error is reported when the tokenizer is loaded
                modules.append(import_code(name, base))
        if not REGISTRATIONS:
            return get_global_properties()
        files = find_imported_files([*modules, *map(sys.modules.get, settings.caller_modules)])
    properties = dict(get_global_properties())
    for registration in REGISTRATIONS.values():
        property = registration.property
        if not registration.files.isdisjoint(files):
            if properties.setdefault(property.id, property) is not property:
                raise SuiteError(f"{suite.location or '--import'}: two modules register the property {property.id!r}.")
        elif properties.get(property.id) is property and not registration.files.isdisjoint(settings.test_files):
            del properties[property.id]
    return properties


def _import_properties(name: str, base: Path) -> ModuleType:
    with ExceptionCapture() as capture:
        module: ModuleType = import_code(name, base)
        return module
    message = f"cannot import {name}: {describe_error(capture.error)}"
    if message.endswith("No module named 'hypothesis'"):
        message += f". strategy= needs Hypothesis in {get_executable()}: install it there, or pass --with hypothesis."
    raise TokconformError(message) from capture.error


def list_checks(suite: Suite, settings: Settings, case_names: Sequence[str] = ()) -> list[Check]:
    """Return the selected checks of `suite`, and placeholders for the deselected ones that need a result.

    If `suite` has only a slice of the cases of a larger suite, `case_names` are the names of all of them.
    """
    is_later_slice = bool(case_names and suite.cases) and suite.cases[0].name != case_names[0]
    suite_properties = _build_suite_properties(suite, settings.allows_new_tokens)
    names = {*case_names, *(case.name for case in suite.cases), *(property.id for property in suite_properties)}
    references = list(_find_property_references(suite, names))
    needs_properties = suite.properties != [] or references or list_imports(suite, settings)
    # A suite that has only golden cases skips the cost of importing the properties.
    available = get_properties(suite, settings) if needs_properties or suite.require or settings.require else {}
    for id, location, kind in references:
        if id not in available and id not in _list_training_check_names():
            hint = format_suggestion(id, [*available, *names]) or " `tokconform list` shows the properties."
            raise SuiteError(f"{location or 'known_failures'}: there is no {kind} {id!r}.{hint}")
    training_names = _list_training_check_names() if suite.require else []
    requirable_names = {*available, *names, *suite.removed_names, *training_names}
    for pattern, location in suite.require:
        if not is_later_slice and not has_match(pattern, requirable_names):
            hint = format_suggestion(pattern, [*available, *names])
            raise SuiteError(f"{location or 'require'}: no check matches {pattern!r}.{hint}")
    properties = suite_properties
    if not (is_later_slice or is_diff(suite)):
        ordered = sorted(available.values(), key=lambda property: not property.requirements.needs_unmodified_tokenizer)
        properties = ordered + suite_properties
    if settings.corpus and settings.corpus.is_training_set:
        properties = _select_training_properties(properties, suite, settings, is_later_slice)
    if settings.corpus:
        properties = [_remove_text_clauses(property, suite) for property in properties]
    checks: list[Check] = [*suite.cases, *properties]
    planned: list[Check] = []
    for check in checks:
        if not (cause := _explain_deselection(check, suite, settings)):
            planned.append(check)
        elif _needs_placeholder(check, cause, suite, settings):
            planned.append(replace(check, deselected_by=cause))
    return planned


def _select_training_properties(
    properties: Sequence[Property], suite: Suite, settings: Settings, is_later_slice: bool
) -> list[Property]:
    """A training set replaces generated inputs. A bare tokenizer gets only the audit, and the properties it names."""
    if is_diff(suite):
        return [replace(item, clauses=[]) if item.requirements.takes_training_rows else item for item in properties]
    patterns = [*settings.only, *settings.require]
    selected = [item for item in properties if suite.path or matches_any_pattern(item.id, patterns)]
    return selected if is_later_slice else [*TRAINING_PROPERTIES, *selected]


def _list_training_check_names() -> list[str]:
    return [property.id for property in TRAINING_PROPERTIES]


def _remove_text_clauses(property: Property, suite: Suite) -> Property:
    """Return `property` without the clauses that run on each chunk of the corpus, or that the corpus replaces."""
    if is_diff(suite) and property.requirements.compares_token_ids:  # only differences on the corpus are reported
        return replace(property, clauses=[])
    clauses = [clause for clause in property.clauses if not (clause.takes_samples or clause.is_replaced_by_corpus)]
    if is_diff(suite):
        clauses = [clause for clause in clauses if not clause.uses_corpus_extremes]
    return replace(property, clauses=clauses)


def _needs_placeholder(check: Check, cause: str, suite: Suite, settings: Settings) -> bool:
    if settings.is_additional_seed and not settings.corpus:  # the first pass has reported it
        return False
    # Only the process that imported a property can determine that a pattern of `--skip` matches it.
    return is_required(get_check_name(check), suite, settings) or (cause == "--skip" and not isinstance(check, Case))


def _explain_deselection(check: Check, suite: Suite, settings: Settings) -> str:
    """Return the option or key that deselects `check`, or an empty string."""
    name = get_check_name(check)
    if option := find_excluding_option(name, settings):
        return option
    if is_suite_check(check) or suite.properties is None or name in _list_training_check_names():
        return ""
    return "" if any(id == name for id, _ in suite.properties) else "the suite's 'properties'"


def is_suite_check(check: Check) -> bool:
    """Return whether `check` is built from a suite's `cases`, `fingerprint` or `reference`."""
    return isinstance(check, Case) or check.requirements.compares_fingerprint or bool(check.reference)


def is_diff(suite: Suite) -> bool:
    """Return whether `suite` was built for `diff`, rather than read from a file."""
    return bool(suite.reference) and suite.path is None


def _build_suite_properties(suite: Suite, allows_new_tokens: bool = False) -> list[Property]:
    """Return the checks for the keys `fingerprint` and `reference` of `suite`."""
    properties: list[Property] = []
    if suite.fingerprint:
        properties.append(create_fingerprint_check(suite))
    if suite.reference:
        properties += create_comparisons(suite.reference, suite.tokenizer, allows_new_tokens)
    return properties


def sort_results(results: Sequence[Result]) -> list[Result]:
    """Return `results` in report order."""
    return sorted(results, key=lambda result: result.requirements.is_reported_last)


def finish_selection(settings: Settings, results: Sequence[Result], suites: Sequence[Suite]) -> list[Result]:
    """Return the results to report. Raise for a pattern that matches no check, so that a typo cannot pass."""
    ids = {result.id for result in results}
    for entry in settings.known_failures:
        # One file may serve several runs, so reject only a likely misspelling of a property id.
        is_unknown = entry.check not in ids and entry.check not in get_global_properties()
        if is_unknown and (similar_ids := get_close_matches(entry.check, get_global_properties(), n=1, cutoff=0.9)):
            location = entry.location or "known_failures"
            raise SuiteError(f"{location}: there is no property {entry.check!r}. Did you mean {similar_ids[0]!r}?")
    if suites and not any(result.kind == "load" for result in results):
        selected_ids = {result.id for result in results if result.reason != EXCLUDED}
        options = {"--only": settings.only, "--require": settings.require, "--skip": settings.skip}
        for option, patterns in options.items():
            for pattern in patterns:
                is_matched = has_match(pattern, ids if option == "--skip" else selected_ids)
                if not (is_matched or pattern in settings.matched_patterns):
                    _reject_pattern(option, pattern, settings, suites)
    return remove_placeholders(results)


def list_check_names(suites: Sequence[Suite]) -> list[str]:
    """Return the names of the checks of `suites` that are known without importing the user's code."""
    names = [check.id for suite in suites for check in _build_suite_properties(suite)]
    if not all(map(is_diff, suites)):
        names += [*get_global_properties(), *_list_training_check_names()]
        names += [case.name for suite in suites for case in suite.cases]
    return names


def _reject_pattern(option: str, pattern: str, settings: Settings, suites: Sequence[Suite]) -> None:
    """Raise for a `pattern` that matches no result, unless `--skip` did exclude a check with it."""
    names = list_check_names(suites)
    matched = [name for name in names if matches_any_pattern(name, [pattern])]
    if not matched:
        raise TokconformError(f"{option}: no check matches {pattern!r}.{format_suggestion(pattern, names)}")
    if option == "--skip":
        return
    has_training_set = settings.corpus and settings.corpus.is_training_set
    if not has_training_set and set(matched) <= set(_list_training_check_names()):
        raise TokconformError(f"{option}: {pattern!r} needs a training set as --corpus.")
    if settings.corpus and is_diff(suites[0]) and matches_any_pattern(pattern, settings.skip):
        return  # with a corpus, `only` may be a default that the user did not pass
    is_skipped = any(matches_any_pattern(name, settings.skip) for name in matched)
    cause = "--skip" if is_skipped else "the suite's `properties`"
    raise TokconformError(f"{option}: {cause} excludes every check that {pattern!r} matches.")


def get_check_name(check: Check) -> str:
    return check.name if isinstance(check, Case) else check.id


def get_check_reference(check: Check) -> Source | None:
    """Return the reference tokenizer of `check`, or None if it is not a comparison."""
    return None if isinstance(check, Case) else check.reference


def _find_property_references(suite: Suite, local_names: set[str]) -> Iterator[tuple[str, Location | None, str]]:
    """Yield the name, the location and the expected kind of each check that `suite` refers to."""
    yield from ((id, location, "property") for id, location in suite.properties or ())
    for entry in suite.known_failures:
        if entry.check not in local_names:
            yield entry.check, entry.location, "case or property"
    for case in suite.cases:
        for expectation in case.expect:
            if expectation.key == "holds":
                yield from ((id, expectation.location, "property") for id in expectation.value)
