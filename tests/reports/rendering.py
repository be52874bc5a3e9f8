"""Functions that render reports and failures as plain text."""

from tokconform.reports import html, junit, markdown, terminal
from tokconform.reports import json as json_report
from tokconform.reports.failure import join_plain_text
from tokconform.reports.testcases import FailureLog, build_failure_text
from tokconform.results import Report

RENDERERS = {
    "terminal": lambda report: join_plain_text(terminal.render_report(report)),
    "json": json_report.render_report,
    "junit": junit.render_report,
    "markdown": markdown.render_report,
    "html": html.render_report,
}


def format_failure(result):
    return FailureLog().format_failure(build_failure_text(result, strict=False), result.id)


def render_terminal(*results, verbose=False, **fields):
    return join_plain_text(terminal.render_report(Report(results, **fields), verbose))
