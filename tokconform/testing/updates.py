"""`--tokconform-update`. A test requests an update, and after the last test only the controller writes."""

import os
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.reports.failure import join_plain_text
from tokconform.reports.selection import render_failures_and_errors
from tokconform.reports.text import sanitize_text
from tokconform.results import Result
from tokconform.runner.plan import Check
from tokconform.suite.format import read_suite
from tokconform.suite.model import Case, Suite
from tokconform.testing.outcomes import CheckRecord
lazy from tokconform.cli.record import render_outcome
lazy from tokconform.cli.runs import Project
lazy from tokconform.record.run import has_values_to_record, write_recordings
lazy from tokconform.record.values import Recorder, Recording
lazy from tokconform.suite.write import format_flow
lazy from tokconform.testing.mixin_base import ClassState


def can_be_recorded(check: Check, result: Result) -> bool:
    """Return whether `result` reports a blank or changed value."""
    if not isinstance(check, Case):
        return check.requirements.compares_fingerprint and result.status == "failed"
    if result.status == "error" and not check.deselected_by:
        return not check.expect or any(expectation.value is None for expectation in check.expect)
    labels = {expectation.label for expectation in check.expect} - {"raises"}
    return any(finding.severity == "failed" and finding.cause in labels for finding in result.findings)


def request_update(record: CheckRecord, suite: Suite, names: list[str]) -> bool:
    """Return whether the checks `names` of `suite` will be recorded."""
    if not has_values_to_record(suite):
        return False
    if not record["allows_update"]:
        record["update_hint"] = "\n  To record what the tokenizer returns now, pass --tokconform-update."
        return False
    record["update"] = os.path.abspath(str(suite.path)), names  # noqa: PTH100
    return True


def update_class_case(record: CheckRecord, state: ClassState, suite: Suite, case: Check, result: Result) -> Result:
    """Return `result`, or the result that `case` has with the values of a mixin class's tokenizer."""
    if not (isinstance(case, Case) and can_be_recorded(case, result) and request_update(record, suite, [case.name])):
        return result
    suite = replace(suite, cases=[case], fingerprint=None)
    recording = Recorder(suite, state.session, state.tokenizer, overwrite=True).record_suite()
    record["recording"] = pickle.dumps(replace(recording, results=[]))
    return recording.results[0]


def update_suite(project: Project, path: Path, records: Sequence[CheckRecord], verbose: bool) -> tuple[str, str]:
    """Record the suite's own tokenizer, or else a mixin class's. Return the output, and the failures that remain."""
    names = {name for record in records for name in record["update"][1]}
    recordings = [pickle.loads(record["recording"]) for record in records if "recording" in record]
    [spec] = project.explicit_options.get("specs") or [None]
    try:
        suite = read_suite(path)
        if suite.tokenizer or len(recordings) < len(records):
            run = project.create_run(suite)
            run = run.with_settings(tokenizer=spec, corpus=None, fuzz_seconds=0, matched_patterns=run.patterns)
            outcome = run.record_suite(True, False, lambda *_: None, names or None)
        else:
            outcome = write_recordings(path, recordings)
    except TokconformError as error:
        return "", sanitize_text(f"Did not record {path}: {error}")
    results = [result for result in outcome.report.results if result.id in names]  # others have their own tests
    failures = list(map(join_plain_text, render_failures_and_errors(replace(outcome.report, results=results))))
    failures += map(sanitize_text, _describe_conflicts(outcome.recording.cases, recordings))
    return join_plain_text(render_outcome(outcome, verbose)), "\n".join(failures)


def _describe_conflicts(cases: Sequence[Case], recordings: Sequence[Recording]) -> Iterator[str]:
    """Yield a message for each value of `recordings` that differs from the one in `cases`."""
    values = {(case.name, item.label): format_flow(item.value) for case in cases for item in case.expect}
    for [case] in (recording.cases for recording in recordings):
        for item in case.expect:
            actual = format_flow(item.value)
            if (expected := values.get((case.name, item.label), actual)) != actual:
                yield f"{case.name}, {item.label}: the suite has {expected}, and a mixin class returns {actual}."
