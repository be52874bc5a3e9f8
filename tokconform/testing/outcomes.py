"""Run one check as a test, and turn its result into the test's outcome."""

import sys
import time
import unittest
import warnings
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import NoReturn, TypedDict
from weakref import WeakKeyDictionary

import pytest

from tokconform.adapter_runtime.errors import LoadError
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.outcome import TokenizerWarning
from tokconform.reports.coverage import list_uncalled_methods
from tokconform.reports.remarks import describe_finding, describe_known_failure, select_nonfailing_findings
from tokconform.reports.testcases import FailureLog, FailureText, build_failure_text
from tokconform.reports.text import sanitize_text
from tokconform.reports.tokenizers import BUILTIN_LABEL, select_notes
from tokconform.results import Result
from tokconform.runner.example_database import is_replayed
from tokconform.runner.plan import Check, get_properties
from tokconform.runner.session import Session
from tokconform.suite.model import Suite

__unittest = True  # hides this module's frames in unittest tracebacks

ALL_SKIPPED_MESSAGE = "not evaluated: every check was skipped, so the run does not pass"
SETUP_FAILED_MESSAGE = "not evaluated: a tokenizer or a test class could not be set up, so the run does not pass"

_described_suites: WeakKeyDictionary[TokenizerUnderTest, Suite] = WeakKeyDictionary()
"""The suite for which each tokenizer was last described. Its further cases add no notes."""


class CoverageRecord(TypedDict):
    """What one process has measured so far. It is printed only once no property is pending in any process."""

    uncalled_methods: list[str]
    pending_ids: list[str]


class CheckRecord(TypedDict, total=False):
    """Data attached to a test's pytest report. It uses only built-in types, so that xdist can serialize it."""

    notes: list[str]
    coverage: dict[str, CoverageRecord]
    library_bugs: list[str]
    is_evaluated: bool
    seed: int
    setup_error: str
    failure: FailureText
    allows_update: bool
    update_hint: str
    update: tuple[str, list[str]]
    """The path of a suite, and the names of the checks to record in it. No names stands for all."""
    recording: bytes
    """The pickled `Recording` of a mixin class, whose tokenizer only its tests can load."""
    time_share: tuple[float, float]
    """When the tests began, and the fraction of `--tokconform-for` after which this one takes no more seeds."""


def run_check_as_test(
    session: Session,
    check: Check,
    suite: Suite,
    record: CheckRecord | None,
    tokenizer: TokenizerUnderTest | None = None,
    test_name: str = "",
    revise_result: Callable[[Result], Result] | None = None,
) -> None:
    """Run `check`, and raise the exception that fails or skips the test, if any.

    Under pytest, fill in `record` for the plugin's summary. Under unittest, `record` is None and `test_name` is set.
    """
    __tracebackhide__ = True
    is_under_pytest = record is not None
    strict = session.settings.strict
    try:
        result = session.run_check(check, suite, tokenizer)
        result = revise_result(result) if revise_result else result
    except LoadError as error:
        message = sanitize_text(f"{suite.location}: {error}")
        record_setup_error(record, message)
        if error.was_reported:
            skip_test("the tokenizer did not load", is_under_pytest)
        raise create_test_failure(message, is_under_pytest) from None
    seed = 0 if result.kind == "case" else session.generation_plan.seed
    if record and "time_share" in record and result.kind == "property" and result.status != "skipped":
        start_time, fraction = record["time_share"]
        deadline = start_time + fraction * session.settings.fuzz_seconds
        while time.monotonic() < deadline and not (result.has_error or result.is_failure(strict)):
            seed += 1
            seed_session = copy(session)
            seed_session.apply_settings(replace(session.settings, seed=seed, is_additional_seed=True))
            seed_result = seed_session.run_check(check, suite, tokenizer)
            if seed_result.has_error or seed_result.is_failure(strict):
                result = seed_result
            elif not seed_result.checked:  # its inputs do not depend on the seed
                break
    notes, coverage = _describe_tokenizers(session, suite, tokenizer, result)
    if record is None:
        run = _unittest_runs.setdefault(session, _UnittestRun())
        run.print_new_notes(notes)
        _unittest_statuses.add(result.status)
    else:
        record["notes"], record["coverage"] = notes, coverage
        record["is_evaluated"] = result.status != "skipped"
        record["library_bugs"] = [finding.reason for finding in result.findings if finding.outcome == "library-bug"]
    for _, finding in select_nonfailing_findings([result], "warned", strict):
        _emit_warning(f"{result.id} [{finding.cause}] {describe_finding(finding)}", result)
    if result.has_error or result.is_failure(strict):
        text = build_failure_text(result, strict)
        is_from_seed = result.has_error or not all(map(is_replayed, result.findings))
        if seed and is_under_pytest and result.kind == "property" and is_from_seed:
            text["error"] = f"{text['error']}\n  To see this again, pass --tokconform-seed {seed}.".lstrip("\n")
        if record is None:
            raise create_test_failure(run.failures.format_failure(text, test_name), is_under_pytest)
        text["error"] = (text["error"] + record.get("update_hint", "")).lstrip("\n")
        record["failure"], record["seed"] = text, seed
        raise create_test_failure(FailureLog().format_failure(text, result.id), is_under_pytest)
    if result.status == "skipped":
        skip_test(result.reason, is_under_pytest)
    if result.outcome == "known":
        reason = sanitize_text(describe_known_failure(result))
        if is_under_pytest:
            pytest.xfail(reason)
        skip_test(reason, is_under_pytest)
    if result.unevaluated_keys:
        _emit_warning(
            f"not compared, because the tokenizer has no such output: {', '.join(result.unevaluated_keys)}", result
        )


def _describe_tokenizers(
    session: Session, suite: Suite, tokenizer: TokenizerUnderTest | None, result: Result
) -> tuple[list[str], dict[str, CoverageRecord]]:
    """Return the notes to print, and the coverage by tokenizer name."""
    if result.kind == "case" and not (tokenizer or result.checked):  # the tokenizer need not have been loaded
        return [], {}
    tokenizer = tokenizer or session.get_tokenizer(suite)
    if result.kind == "case" and _described_suites.get(tokenizer) is suite:
        return [], {}
    _described_suites[tokenizer] = suite
    notes, coverage = [], {}
    if suite.tokenizer and result.kind == "property":
        notes += [f"{suite.tokenizer}: {note}" for note in suite.tokenizer.describe_unloaded_files()]
    for description in session.describe_tokenizers(suite, tokenizer):
        label = BUILTIN_LABEL if suite.topic else description.tokenizer
        notes += [f"{label}: {note}" for note in select_notes(replace(description, unreached_code=None))]
        if description.unreached_code is not None and result.kind == "property":
            coverage[label] = CoverageRecord(
                uncalled_methods=list_uncalled_methods(description.unreached_code),
                pending_ids=[id for id in get_properties(suite, session.settings) if id != result.id],
            )
    return notes, coverage


class _UnittestRun:
    """The failures and notes of one class. unittest has no summary hook, so notes are printed immediately."""

    def __init__(self) -> None:
        self.failures = FailureLog()
        self._notes: set[str] = set()

    def print_new_notes(self, notes: list[str]) -> None:
        for note in notes:
            if note not in self._notes:
                print(sanitize_text(f"tokconform: {note}"), file=sys.stderr)
        self._notes.update(notes)


_unittest_runs: WeakKeyDictionary[Session, _UnittestRun] = WeakKeyDictionary()
"""Each test class has a separate `Session`."""
_unittest_statuses: set[str] = set()
"""The statuses of the checks that have run under unittest."""
_unittest_setup_errors: dict[str, None] = {}


def record_setup_error(record: CheckRecord | None, message: str) -> None:
    """Record `message` for the whole run, since the only test that fails with it may be an expected failure."""
    if record is None:
        _unittest_setup_errors[message] = None
    else:
        record["setup_error"] = message


def fail_if_not_evaluated(result: unittest.TestResult) -> None:
    """Make the unittest run of `result` fail after a setup error, or if every check is skipped and no test passed."""
    if "stopTestRun" in vars(result):
        return
    stop_test_run = result.stopTestRun
    _unittest_statuses.clear()
    _unittest_setup_errors.clear()

    def add_failure_and_stop() -> None:
        # A class that is skipped as a whole is listed, but is no TestCase and is not counted as run.
        skipped_count = sum(isinstance(test, unittest.TestCase) for test, _ in result.skipped)
        has_passed_test = result.testsRun > skipped_count + len(result.expectedFailures)
        placeholder = unittest.FunctionTestCase(add_failure_and_stop, description="tokconform")
        if result.wasSuccessful() and _unittest_setup_errors:
            result.failures.append((placeholder, "\n".join([SETUP_FAILED_MESSAGE, *_unittest_setup_errors])))
        elif _unittest_statuses == {"skipped"} and not has_passed_test:
            result.failures.append((placeholder, ALL_SKIPPED_MESSAGE))
        stop_test_run()

    result.stopTestRun = add_failure_and_stop  # type: ignore[method-assign]


def create_test_failure(text: str, is_under_pytest: bool) -> BaseException:
    """Return an exception that the test runner reports without tokconform's stack frames."""
    return pytest.fail.Exception(text, pytrace=False) if is_under_pytest else AssertionError(text)


def skip_test(reason: str, is_under_pytest: bool) -> NoReturn:
    if is_under_pytest:
        raise pytest.skip.Exception(sanitize_text(reason), _use_item_location=True)
    raise unittest.SkipTest(sanitize_text(reason))


def _emit_warning(message: str, result: Result) -> None:
    # `warnings` prints the source line of an existing file unescaped, so pass `path:line` as the file name.
    file_name, _, column = str(result.location or f"{result.tokenizer}:0").rpartition(":")
    with warnings.catch_warnings():
        warnings.simplefilter("always")  # a warning fails a run under --tokconform-strict, and not under -W error
        warnings.warn_explicit(sanitize_text(message), TokenizerWarning, sanitize_text(file_name), int(column))
