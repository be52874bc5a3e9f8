"""Find the texts behind a changed fingerprint, by comparing the tokenizer with its files at the recorded commit."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.adapter_runtime.findings import Finding
from tokconform.isolation.supervisor import create_pool, run_supervised_suites
from tokconform.results import Result
from tokconform.runner.revision import check_out_revision, find_recorded_revision
from tokconform.runner.settings import Settings
from tokconform.runner.sides import label_source
from tokconform.suite.model import Suite

_MAX_EXAMPLE_COUNT = 2


def add_changed_texts(results: Sequence[Result], suites: Sequence[Suite], settings: Settings) -> list[Result]:
    """Return `results`, with examples added to the findings of each fingerprint that failed."""
    suites_by_key = {(suite.location, str(suite.tokenizer)): suite for suite in suites}
    explained_results = []
    for result in results:
        if result.requirements.compares_fingerprint and result.status == "failed" and not settings.corpus:
            examples = find_changed_texts(suites_by_key[result.location, result.tokenizer], settings)
            result = replace(result, findings=[*result.findings, *examples])
        explained_results.append(result)
    return explained_results


def find_changed_texts(suite: Suite, settings: Settings) -> list[Finding]:
    """Return examples of the change since the fingerprint of `suite` was committed. Without git, there are none."""
    if suite.is_port or not (suite.tokenizer and (revision := find_recorded_revision(suite))):
        return []
    settings = Settings(effort="quick", timeout=settings.timeout, runtime_command=settings.runtime_command)
    with tempfile.TemporaryDirectory(prefix="tokconform-") as directory:
        try:
            old_source, _ = check_out_revision(suite.tokenizer, revision, Path(directory))
            reference = label_source(old_source, f"{suite.tokenizer} at {revision}")
            comparison = Suite(suite.tokenizer, properties=[], reference=reference)
            with create_pool([comparison], settings) as pool:
                report = run_supervised_suites([comparison], settings, pool, lambda *_: None)
        except TokconformError:  # the fingerprint's own message gives the `diff` command, which reports the error
            return []
    examples = [
        # A known failure must name the fingerprint's cause, so an example has none.
        replace(finding, message=f"since commit {revision}: {finding.message}", cause="", case="", python="")
        for result in report.results
        for finding in result.findings
        if finding.severity == "failed"
    ]
    return sorted(examples, key=lambda finding: not finding.input.as_data())[:_MAX_EXAMPLE_COUNT]
