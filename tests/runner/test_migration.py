"""Known failures that release 0.2.0 recorded keep their meaning where a cause has been renamed."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.byte_tokenizer import ByteTokenizer
from tests.fault_corpus import FAULTS
from tokconform import check, load
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.properties import PROPERTIES
from tokconform.properties.registry import Clause, Property, list_empty_input
from tokconform.record.run import record_suite
from tokconform.results import Result
from tokconform.runner.baseline import Baseline, is_outdated
from tokconform.runner.digests import compute_digest
from tokconform.runner.extent import LATER_CLAUSE_NAMES, ExtentProbe
from tokconform.runner.known_failures import apply_known_failures
from tokconform.runner.settings import Settings
from tokconform.suite.format import read_suite
from tokconform.suite.model import KnownFailure, Observation


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("stored_baselines"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def edit_suite(path, pattern, replacement):
    path.write_text(re.sub(pattern, replacement, path.read_text()))


def check_class(path, class_name):
    return check(path, tokenizer=f"py:faulty.py:{class_name}", only="same-ids", effort="quick")["same-ids"]


@pytest.mark.parametrize("has_observation", [True, False])
@pytest.mark.parametrize(("name", "cause"), [("Composing", "ids:applies-NFC"), ("Truncating", "ids:long-text")])
def test_former_causes_cover_same_bug(name, cause, has_observation):
    path = Path(f"{name}.yaml")
    if not has_observation:
        edit_suite(path, " +observed: .*\n", "")
    result = check_class(path, name)
    assert [(finding.cause, finding.severity) for finding in result.findings] == [(cause, "known")]
    thorough_result = apply_known_failures(result, read_suite(path).known_failures, is_thorough=True)
    assert "stale" not in [finding.cause for finding in thorough_result.findings]


@pytest.mark.parametrize(
    ("name", "class_name"), [("Composing", "ComposingAndDroppingCharacter"), ("Truncating", "TruncatingEarlier")]
)
def test_grown_bug_fails(name, class_name):
    assert check_class(Path(f"{name}.yaml"), class_name).status == "failed"


def test_one_former_cause_does_not_cover_wider_bug():
    path = Path("Composing.yaml")
    entry = "known_failures: [{check: same-ids, cause: 'ids:lowercase+mark', reason: why}]\n"
    edit_suite(path, "(?s)known_failures:.*", entry)
    assert (check_class(path, "DroppingMarks").status, check_class(path, "Composing").status) == ("known", "failed")


def test_recording_rewrites_former_causes():
    path = Path("Composing.yaml")
    edit_suite(path, "reason: .*", "reason: custom")
    assert record_suite(path, Settings(effort="quick"), False, True, lambda *_: None).report.ok
    [entry] = read_suite(path).known_failures
    assert (entry.cause, entry.reason, entry.observed.count) == ("ids:applies-NFC", "custom", 733)
    assert not is_outdated(entry)
    assert check_class(path, "Composing").status == "known"


def apply_entry(entry, findings, clauses=()):
    """Return the severity of each of `findings`, which a property with `clauses` reports at every effort."""
    result = Result(entry.check, "", "failed", findings=findings)
    probe = ExtentProbe(Property(entry.check, "", clauses=list(clauses)), TokenizerUnderTest(load(ByteTokenizer())))
    result = apply_known_failures(result, [entry], False, Baseline(probe, lambda *_: result))
    return {finding.cause: finding.severity for finding in result.findings}


@pytest.mark.parametrize(
    ("cause", "digest_prefix", "is_fixed", "severity"),
    [
        ("ids:pair+max_length+truncation+truncation_side=left", "", False, "known"),
        ("ids:pair+max_length+truncation+truncation_side=left", "", True, "failed"),
        ("ids:pair+max_length+truncation+truncation_side=left", "v2-", False, "failed"),
        ("ids:max_length+truncation", "", False, "failed"),
        ("ids:digit+max_length+truncation+truncation_side=left+emoji", "", False, "failed"),
    ],
)
def test_outdated_entry_covers_only_calls_with_further_options(cause, digest_prefix, is_fixed, severity):
    observed = Observation(digest=digest_prefix + compute_digest([]))
    entry = KnownFailure("truncation", "why", "ids:max_length+truncation+truncation_side=left", observed=observed)
    causes = [cause] if is_fixed else [cause, entry.cause]
    assert apply_entry(entry, [Finding("a", cause=cause) for cause in causes])[cause] == severity


@pytest.mark.parametrize(("name", "severity"), [("check_derived_values", "known"), ("check_framing", "failed")])
def test_outdated_entry_tolerates_growth_only_in_later_clauses(name, severity):
    def report_failure(tokenizer, input):
        yield Finding(input, cause="wrong")

    report_failure.__name__ = name
    entry = KnownFailure("framing", "why", "wrong", observed=Observation(digest=compute_digest([])))
    clauses = [Clause(report_failure, inputs=list_empty_input)]
    assert apply_entry(entry, [Finding("a", cause="wrong")], clauses) == {"wrong": severity}


def test_later_clauses_exist():
    names = {clause.function.__name__ for property in PROPERTIES.values() for clause in property.clauses}
    assert LATER_CLAUSE_NAMES - names == set()


@pytest.mark.parametrize(("cause", "severity"), [("ids", "known"), ("settings", "failed")])
def test_glob_covers_only_its_own_kind(cause, severity):
    entry = KnownFailure("save-load", "why", "ids:added-token+added-tokens")
    finding = Finding("a", cause=cause, former_cause_globs=("*:*added-tokens*",))
    assert apply_entry(entry, [finding]) == {cause: severity}


@pytest.mark.parametrize(
    ("name", "effort"), [("build_stripped_symbols", "quick"), ("build_path_only_pickle", "standard")]
)
def test_entries_of_copies_are_neither_stale_nor_incomplete(name, effort, tmp_path):
    fault, path = FAULTS[name], Path(f"{name}.yaml")
    report = check(fault.build(tmp_path), only=fault.detected_by, known_failures=path, effort=effort)
    result = report[fault.detected_by]
    assert {finding.severity for finding in result.findings} == {"known"}
    unclassified = replace(result, findings=[replace(finding, severity="failed") for finding in result.findings])
    entries = [replace(entry, observed=None) for entry in read_suite(path).known_failures]
    assert apply_known_failures(unclassified, entries, is_thorough=True).status == "known"
