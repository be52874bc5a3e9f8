"""The JUnit XML report: one `testsuite` per suite or standalone tokenizer, and one `testcase` per check."""

from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tokconform.reports import summary
from tokconform.reports.failure import join_plain_text, select_failing_findings
from tokconform.reports.remarks import describe_known_failure
from tokconform.reports.selection import render_findings
from tokconform.reports.testcases import FailureLog, build_failure_text
from tokconform.reports.text import truncate_text
from tokconform.reports.tokenizers import render_header
from tokconform.results import Report, Result
from tokconform.suite.write import escape_invisible_characters


def render_report(report: Report) -> str:
    results_by_suite = defaultdict(list)
    for result in report.results:
        suite_name = escape_invisible_characters(result.location.path if result.location else result.tokenizer)
        results_by_suite[suite_name].append(result)
    root, log = Element("testsuites", name="tokconform"), FailureLog()
    root.extend(_build_suite_element(name, results, report.strict, log) for name, results in results_by_suite.items())
    if len(root):
        SubElement(root[0], "system-out").text = "\n".join(
            [join_plain_text(render_header(report)), *summary.list_summary_sentences(report)]
        )
    _set_counts(root, report.seconds)
    del root.attrib["skipped"]  # the JUnit schema allows this attribute only on a testsuite
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _build_suite_element(name: str, results: Sequence[Result], strict: bool, log: FailureLog) -> Element:
    suite = Element("testsuite", name=name)
    suite.extend(_build_case_element(name, result, strict, log) for result in results)
    _set_counts(suite, sum(result.seconds for result in results))
    return suite


def _set_counts(element: Element, seconds: float) -> None:
    for attribute, tag in {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        element.set(attribute, str(len(list(element.iter(tag)))))
    element.set("time", f"{seconds:.3f}")


def _build_case_element(suite_name: str, result: Result, strict: bool, log: FailureLog) -> Element:
    case = Element(
        "testcase", classname=suite_name, name=escape_invisible_characters(result.id), time=f"{result.seconds:.3f}"
    )
    if result.location:
        case.attrib.update(file=suite_name, line=str(result.location.line))
    if result.has_error or result.is_failure(strict):
        failing_findings = select_failing_findings(result, strict)
        message = truncate_text(failing_findings[0].message if failing_findings else result.reason)
        tag = "failure" if result.is_failure(strict) else "error"
        element = SubElement(case, tag, message=message, type=result.outcome)
        element.text = log.format_failure(build_failure_text(result, strict), truncate_text(result.id))
    elif result.status == "skipped":
        SubElement(case, "skipped", message=truncate_text(result.reason))
    elif result.outcome == "known":
        SubElement(case, "skipped", message=describe_known_failure(result))
    elif result.status == "warned":
        lines = (
            line for finding in result.findings for line in render_findings(result, [finding], show_tokenizer=True)
        )
        SubElement(case, "system-out").text = join_plain_text(lines)
    return case
