"""Evaluate `unknown-rate`, whose verdict depends on the totals of a corpus and not on any one row."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.results import Result, TokenCounts
from tokconform.runner.known_failures import apply_known_failures
from tokconform.suite.model import KnownFailure

_MIN_WARNING_RATE = 0.01
_MIN_FAILING_RATE = 0.2
_MIN_UNKNOWN_COUNT = 10
"""The rate of a file with fewer unknown tokens says little about the tokenizer."""


def evaluate_unknown_rate(
    result: Result, counts_by_file: Mapping[str, TokenCounts], known_failures: Sequence[KnownFailure]
) -> Result:
    """Return `result` with a finding for the file that has the highest unknown rate, if that is high."""
    file_counts = [
        counts
        for counts in counts_by_file.values()
        if counts.unknown_rate >= _MIN_WARNING_RATE and counts.unknown_count >= _MIN_UNKNOWN_COUNT
    ]
    if not file_counts:
        return result
    counts = max(file_counts, key=lambda counts: counts.unknown_rate)
    message = (
        f"{counts.unknown_rate:.1%} of this file's tokens are the unknown token "
        f"({counts.unknown_count:,} of {counts.token_count:,}), and this row has the first"
    )
    if len(file_counts) > 1:
        message += f". The rate is at least {_MIN_WARNING_RATE:.0%} in {len(file_counts):,} files"
    finding = Finding(Input(), message, cause="unknown-tokens", location=counts.first_unknown_row)
    if counts.unknown_rate < _MIN_FAILING_RATE:
        finding = replace(finding, severity="warned", affects="the text that they replace, which the model never sees")
    entries = [entry for entry in known_failures if entry.check == result.id]
    return apply_known_failures(replace(result, findings=[*result.findings, finding]), entries, is_thorough=False)
