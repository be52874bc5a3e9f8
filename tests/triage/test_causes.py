"""Findings are shrunk, each cause yields one finding, and the cause's key is stable."""

import re

import pytest

from tests.byte_tokenizer import ByteTokenizer
from tokconform import check


class CorruptingTokenizer(ByteTokenizer):
    def __init__(self, *patterns):
        self.pattern = re.compile("|".join(patterns), re.DOTALL)

    def decode(self, ids):
        return self.pattern.sub(lambda match: match[0] + "?", super().decode(ids))


def get_round_trip_findings(*patterns, **options):
    return check(CorruptingTokenizer(*patterns), only="round-trip", **options)["round-trip"].findings


@pytest.mark.parametrize(
    ("pattern", "cause", "text"),
    [
        (r"^", "decoded", ""),
        (r".$", "decoded", "a"),
        (r"  [0-9]", "decoded:space+space+digit", "  1"),
        (r"[^\x00-\x7f]$", "decoded:non-ascii", "é"),
        (r"[\U00010000-\U0010ffff]", "decoded:astral", "😀"),
        (r"\r\n", "decoded:return+newline", "\r\n"),
        (r"\\", "decoded:U+005C", "\\"),
        (r"\w{60}", "decoded:long-word", None),
    ],
)
def test_one_bug_yields_one_minimal_finding(pattern, cause, text):
    [finding] = get_round_trip_findings(pattern)
    assert finding.cause == cause
    assert finding.input.text == text or len(finding.input.text) == 60


@pytest.mark.parametrize("options", [{"seed": 1}, {"seed": 2}, {"effort": "quick"}])
def test_cause_is_independent_of_seed_and_effort(options):
    assert {finding.cause for finding in get_round_trip_findings(r"\t[a-z]", r"[\u0300-\u036f]", **options)} == {
        "decoded:tab+lowercase",
        "decoded:mark",
    }


def test_known_cause_does_not_hide_rare_cause():
    known_failures = [{"check": "round-trip", "cause": "decoded:space", "reason": "why"}]
    assert [finding.severity for finding in get_round_trip_findings(" ", known_failures=known_failures)] == ["known"]
    findings = get_round_trip_findings(" ", "ﷺ", known_failures=known_failures)
    assert [(finding.severity, finding.input.text) for finding in findings] == [("failed", "ﷺ"), ("known", " ")]
