"""GitHub Actions workflow commands that annotate each failure at its line in the suite."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from rich.text import Text

from tokconform.adapter_runtime.findings import Location
from tokconform.reports.duplicates import group_errors, group_failures
from tokconform.reports.failure import (
    join_plain_text,
    render_details,
    render_error,
    render_heading,
    select_failing_findings,
)
from tokconform.reports.finding_view import build_finding_view
from tokconform.reports.remarks import select_nonfailing_findings
from tokconform.reports.selection import render_failure
from tokconform.reports.text import sanitize_text, truncate_text
from tokconform.results import Report, Result

_MAX_ANNOTATIONS = 50
"""GitHub displays the first ten annotations of a step. The rest appear only in the log."""
_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def render_report(report: Report) -> str:
    return "".join(islice(_generate_annotations(report), _MAX_ANNOTATIONS))


def _generate_annotations(report: Report) -> Iterator[str]:
    def format_error(result: Result, location: Location | None, lines: Iterable[Text]) -> str:
        return _format_command("error", result, location, join_plain_text(lines), report)

    failures_by_result_id = {id(failure.result): failure for failure in group_failures(report)}
    for result in report.results:
        failing_findings = select_failing_findings(result, report.strict)
        if result.kind == "case" and failing_findings:
            for finding in failing_findings:
                view = build_finding_view(finding, result)
                yield format_error(result, view.location, render_details(view))
        elif failure := failures_by_result_id.get(id(result)):
            location = next((finding.location for finding in failing_findings if finding.location), result.location)
            yield format_error(result, location, render_failure(failure, show_tokenizer=False))
        elif result.status == "skipped" and result.is_failure(report.strict):
            yield format_error(result, result.location, render_heading(result))
    for results in group_errors(report):
        if results[0].is_internal_error:  # not caused by any line of a suite, so one annotation is enough
            yield format_error(results[0], results[0].location, render_error(results))
        else:
            for result in results:
                yield format_error(result, result.location, render_error([result]))
    for result, finding in select_nonfailing_findings(report.results, "warned", report.strict):
        if finding.location:  # a warning without a location would be repeated on every pull request
            message = sanitize_text(truncate_text(finding.message))
            yield _format_command("warning", result, finding.location, message, report)


def _format_command(level: str, result: Result, location: Location | None, message: str, report: Report) -> str:
    properties = {}
    if location:
        path = _get_workspace_path(location.path)
        properties = {"file": path, "line": str(location.line), "col": str(location.column)}
    show_tokenizer = report.has_several_tokenizers or not location
    properties["title"] = truncate_text(f"{result.id} ({result.tokenizer})" if show_tokenizer else result.id)
    property_text = ",".join(
        f"{key}={sanitize_text(value).translate(_PROPERTY_ESCAPES)}" for key, value in properties.items()
    )
    return f"::{level} {property_text}::{message.lstrip().translate(_MESSAGE_ESCAPES)}\n"


def _get_workspace_path(file: str) -> str:
    """Return `file` relative to the checkout root, which GitHub requires regardless of the working directory."""
    path, root = Path(file).resolve(), Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
