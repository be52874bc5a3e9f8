"""A known failure covers what was observed when it was recorded, at any seed or effort."""

import re
from pathlib import Path

import pytest

from tokconform import check, load
from tokconform.adapter_runtime.errors import SuiteError
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.properties import PROPERTIES
from tokconform.properties.registry import list_empty_input
from tokconform.record.run import record_suite
from tokconform.runner import extent
from tokconform.runner.clause_evaluation import evaluate_clause
from tokconform.runner.digests import compute_digest
from tokconform.runner.settings import Settings
from tokconform.suite.format import read_suite

LOSSY_TOKENIZER_SOURCE = """
import re
class LossyTokenizer:
    def __init__(self, pattern): self.pattern = pattern
    def encode(self, text): return list(re.sub(self.pattern, "", text).encode())
    def decode(self, ids): return bytes(ids).decode(errors="replace")
"""
SUITE_PATH = Path("gate.tok.yaml")
SPACE_BEFORE_SYMBOL = r"(?<=\w)\s+(?=[^\w\s])"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lossy.py").write_text(LOSSY_TOKENIZER_SOURCE)
    SUITE_PATH.write_text("tokenizer: py:lossy.py:LossyTokenizer\nproperties: [round-trip]\ncases: [{text: a}]\n")


def record_baseline(pattern):
    outcome = record_suite(
        SUITE_PATH, Settings(args={"pattern": pattern}, effort="quick"), False, True, lambda *_: None
    )
    assert outcome.report.ok
    return read_suite(SUITE_PATH).known_failures


def check_pattern(pattern, effort="quick", **options):
    return check(SUITE_PATH, args={"pattern": pattern}, effort=effort, **options)


def test_grown_or_changed_bug_is_new_failure():
    record_baseline("[\x04\x1b中]")
    assert check_pattern("[\x04\x1b中]").ok
    assert check_pattern("[\x1b中]").ok
    for pattern, message in [
        ("[\x04\x05\x1b中]", "has grown from"),
        ("[\x04\x1b中丮]", "has grown from"),
        ("[\x05\x1b中]", "now fails other probes"),
    ]:
        result = check_pattern(pattern)["round-trip"]
        assert (result.status, message in result.findings[0].message) == ("failed", True), pattern


def test_rerecording_accepts_grown_bug_and_preserves_reason():
    [old_entry] = record_baseline("中")
    SUITE_PATH.write_text(re.sub("reason: .*", "reason: custom  # a comment", SUITE_PATH.read_text()))
    [new_entry] = record_baseline("[中丮]")
    assert (new_entry.reason, new_entry.observed.count) == ("custom", old_entry.observed.count + 1)
    assert "# a comment" in SUITE_PATH.read_text()
    assert check_pattern("[中丮]").ok


def test_same_bug_is_known_at_another_seed_and_effort():
    causes = {entry.cause for entry in record_baseline(SPACE_BEFORE_SYMBOL)}
    report = check_pattern(SPACE_BEFORE_SYMBOL, "standard", seed=2, strict=True)
    assert {finding.cause for finding in report["round-trip"].findings} - causes
    assert (report.ok, report["round-trip"].status) == (True, "known")


def test_different_bug_found_at_higher_effort_fails():
    pattern = "中|(?<=.{3000})e"
    assert [entry.cause for entry in record_baseline(pattern)] == ["decoded:cjk"]
    assert check_pattern(pattern, "standard").exit_status == 1


def test_cause_whose_entry_was_removed_fails():
    assert len(record_baseline(SPACE_BEFORE_SYMBOL)) > 1
    SUITE_PATH.write_text(re.sub(r"  - check: .*\n(    .*\n)+", "", SUITE_PATH.read_text(), count=1))
    assert check_pattern(SPACE_BEFORE_SYMBOL).exit_status == 1


def test_entry_without_observation_covers_any_extent():
    record_baseline("中")
    SUITE_PATH.write_text(re.sub(" +observed: .*\n", "", SUITE_PATH.read_text()))
    assert check_pattern("[中丮]").ok


def test_case_with_different_actual_value_is_new_failure():
    SUITE_PATH.write_text(
        "tokenizer: py:lossy.py:LossyTokenizer\nproperties: none\ncases: [{text: abc, expect: {ids: [97, 98, 99]}}]\n"
    )
    record_baseline("c")
    assert (check_pattern("c").exit_status, check_pattern("[bc]").exit_status) == (0, 1)


def test_observation_needs_a_cause():
    SUITE_PATH.write_text("known_failures: [{check: round-trip, reason: r, observed: {digest: abc}}]")
    with pytest.raises(SuiteError, match="1:18: 'observed' describes one cause"):
        read_suite(SUITE_PATH)


@pytest.mark.parametrize("name", ["wordpiece/tokenizer.json", "sentencepiece/bpe.model"])
def test_conforming_tokenizer_fails_no_call_probe(fixtures, name):
    tokenizer = TokenizerUnderTest(load(fixtures / name))
    for property_id, property in PROPERTIES.items():
        if property.requirements.is_timing_dependent or property.hazard:
            continue
        for clause in property.clauses:
            if not (clause.takes_samples or clause.inputs is list_empty_input):
                evaluation = evaluate_clause(clause, tokenizer, extent.list_call_probes())
                assert (evaluation.error, evaluation.findings) == (None, []), property_id


def test_probe_digest_is_stable():
    calls = [input.as_data() for input in extent.list_call_probes()]
    assert compute_digest([extent.list_probes(), calls]) == "e0017191"
