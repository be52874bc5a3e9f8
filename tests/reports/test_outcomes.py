"""How each outcome is reported, for one tokenizer and for several."""

import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from tests.reports.parsing import parse_workflow_commands
from tests.reports.rendering import RENDERERS, format_failure, render_terminal
from tests.reports.sample_results import FAILURE, RESULTS, WARNING
from tokconform import Input, check, load
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.reports import github, terminal
from tokconform.reports.failure import join_plain_text
from tokconform.results import Report, Result, TokenizerDescription
from tokconform.runner.known_failures import apply_known_failures
from tokconform.runner.reproduction import add_pieces
from tokconform.suite.model import KnownFailure


def build_failure(id, *findings):
    return Result(id, "one", "failed", findings=findings)


def test_json_has_outcome_and_status():
    document = json.loads(RENDERERS["json"](Report(list(RESULTS.values()))))
    assert [result["outcome"] for result in document["results"]] == list(RESULTS)
    assert document["counts"] == {"failed": 1, "error": 2, "warned": 2, "known": 1, "skipped": 2, "passed": 1}
    assert document["results"][0]["findings"][0]["origin"] == FAILURE.origin
    warning, bug = document["results"][3]["findings"]
    assert (warning["outcome"], warning["affects"]) == ("warned", "fine-tuning")
    assert (bug["status"], bug["outcome"]) == ("warned", "library-bug")


@pytest.mark.parametrize(
    ("outcome", "default", "strict"),
    [("failed", 1, 1), ("internal-error", 2, 2), ("not-evaluated", 2, 2), ("warned", 0, 1), ("library-bug", 0, 0)],
)
def test_exit_status(outcome, default, strict):
    assert [Report([RESULTS[outcome]], strict=value).exit_status for value in (False, True)] == [default, strict]


def test_non_failures_are_summarized_unless_verbose():
    results = [RESULTS[outcome] for outcome in ("warned", "library-bug", "passed", "not-applicable")]
    assert render_terminal(*results).splitlines() == [
        "one",
        "warned  w [same-id] pad is EOS. Affects fine-tuning.",
        "2 library bugs (tiktoken, tokenizers), with no effect on ordinary use. --verbose has the details.",
        "",
        "Conforms: 1 warned, 2 passed, 1 not applicable; 0 inputs checked in 0.0 s.",
    ]
    verbose = render_terminal(*results, verbose=True)
    for text in ("LIBRARY BUG w", "tokenizers: a panic", '"odd input"', "WARNED w", "n: it has no chat template"):
        assert text in verbose
    assert "odd input" not in render_terminal(*results, strict=True)
    assert "it has no chat template" in render_terminal(RESULTS["not-applicable"])


@pytest.mark.parametrize("format_name", [*RENDERERS, "github"])
def test_failure_and_unevaluated_check_are_both_reported(format_name):
    report = Report(list(RESULTS.values()))
    text = {**RENDERERS, "github": github.render_report}[format_name](report)
    assert report.exit_status == 1
    assert all(part in text for part in (FAILURE.origin, "it has nothing to expect", "KeyError"))
    assert format_name == "json" or "tokconform itself failed" in text


def test_internal_error_is_reported_once_and_hides_no_finding():
    errors = [replace(RESULTS["internal-error"], id=f"check-{index}") for index in range(30)]
    assert render_terminal(*errors).splitlines()[-1].startswith("Internal error: 30 internal error")
    report = Report([*errors, replace(errors[0], id="both", status="failed", findings=[FAILURE])])
    for text in (RENDERERS["terminal"](report), RENDERERS["markdown"](report), github.render_report(report)):
        assert (text.count("KeyError"), text.count("wrong ids")) == (1, 1)
    assert RENDERERS["junit"](report).count("Same internal error") == 30


def test_known_failure_does_not_hide_an_internal_error():
    result = replace(RESULTS["internal-error"], status="failed", findings=[FAILURE])
    entries = [KnownFailure(check="i", reason="accepted", cause=cause) for cause in ("ids", "not-reached")]
    result = apply_known_failures(result, entries, is_thorough=True)
    assert (result.outcome, [finding.outcome for finding in result.findings]) == ("internal-error", ["known"])


def test_multiple_models_have_table_rows_and_labelled_findings():
    names = [f"org/model-{index}" for index in range(30)]
    results = [replace(RESULTS["failed"], tokenizer=name) for name in names[:15]]
    results += [Result("w", name, "warned", findings=[replace(WARNING, message=f"odd {name}")]) for name in names[15:]]
    results += [replace(RESULTS["warned"], tokenizer=name) for name in names[-2:]]
    descriptions = [TokenizerDescription(name, "Fast", {}, ["it lowercases", "not found: pad"]) for name in names]
    report = Report(results, descriptions)
    text = RENDERERS["terminal"](report)
    assert re.findall(r"^FAILED f \((.*)\)", text, re.MULTILINE) == names[:15]
    assert re.findall(r"^warned  (\S+): w \[same-id\] odd \1\.", text, re.MULTILINE) == names[15:]
    assert "warned  org/model-28, org/model-29: w [same-id] pad is EOS" in text
    assert re.findall(r"^(\S+) +does not conform +1 +0 +0  Fast$", text, re.MULTILINE) == names[:15]
    assert re.findall(r"^(\S+) +conforms +0 +[12] +0  Fast$", text, re.MULTILINE) == names[15:]
    assert "| `org/model-29` | conforms | 0 | 2 | 0 | `Fast` |" in RENDERERS["markdown"](report)
    assert RENDERERS["html"](report).count("<tr>") == 31
    for format_name in ("terminal", "markdown", "junit"):
        assert re.findall(r"(org/\S+): it lowercases", RENDERERS[format_name](report)) == names
    assert "not found" not in text
    assert "not found: pad" in join_plain_text(terminal.render_report(report, verbose=True))


def test_port_report_has_notes_once_and_no_file_table():
    results = [Result("c", f"file-{index}", "passed", "case", topic="models") for index in range(163)]
    descriptions = [TokenizerDescription(result.tokenizer, "Port", {}, ["understood: encode"]) for result in results]
    text = render_terminal(*results, tokenizers=descriptions)
    assert (text.count("understood"), text.count("file-")) == (1, 0)


def build_exception_finding(text, location, trigger):
    return Finding(
        text, f"the tokenizer raised ValueError: {text!r} (at {location})", cause=f"raises-ValueError:{trigger}"
    )


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        (
            build_exception_finding("", "a.py:3", "empty"),
            build_exception_finding(Input(batch=["x"]), "a.py:3", "batch"),
            True,
        ),
        (build_exception_finding("", "a.py:3", "empty"), build_exception_finding("", "a.py:9", "empty"), False),
        (build_exception_finding("\t", "a.py:3", "tab"), Finding("\t", "lost", cause="lost:tab"), False),
        (Finding("a", "no BOS", symptom="bos", cause="bos"), Finding("a", "range", symptom="id", cause="id"), False),
        (FAILURE, replace(FAILURE, message="in other words", cause="other"), True),
        (FAILURE, replace(FAILURE, origin="tokenizer.json: post_processor"), False),
        (
            Finding(Input("a", options={"padding": True}), "wrong", [1], [2], cause="ids:padding"),
            Finding(Input("a", options={"padding": True}), "wrong", [0], [1], cause="attention-mask:padding"),
            False,
        ),
    ],
)
def test_only_findings_of_the_same_bug_are_merged(first, second, is_same):
    report = Report([build_failure("first", first), build_failure("second", second)])
    for format_name in ("terminal", "markdown", "junit"):
        assert ("FAILED second" not in RENDERERS[format_name](report)) == is_same
    assert len(parse_workflow_commands(github.render_report(report))) == (1 if is_same else 2)


def test_summarized_bug_is_detailed_under_next_check():
    findings = [build_exception_finding("", f"a.py:{number}", "empty") for number in range(4)]
    text = render_terminal(build_failure("first", *findings), build_failure("second", *findings))
    assert [text.count(f"(at a.py:{number})") for number in range(4)] == [1, 1, 1, 1]


def test_junit_has_no_skipped_attribute_on_its_root():
    root = ElementTree.fromstring(RENDERERS["junit"](Report(list(RESULTS.values()))))
    assert set(root.attrib) == {"name", "tests", "failures", "errors", "time"}
    assert root[0].get("skipped") == "2"


PADDED_INPUT = Input(batch=["a b", "a"], options={"padding": True})


@pytest.mark.parametrize(
    ("input", "output", "expected", "actual", "line"),
    [
        ("a", "special_tokens_mask", [1, 1, 1], [1, 0, 1], 'actual 1 "[CLS]" 0 "a" 1 "[SEP]"'),
        ("a b", "offsets", [[0, 1], [1, 3]], [[0, 1], [2, 3]], 'expected [0, 1] "a" [1, 3] "b"'),
        ("a", "word_ids", [0], [None, 0, None], "expected 0"),
        (Input("a", "b"), "type_ids", [0] * 5, [0, 0, 0, 1, 1], 'actual 0 "[CLS]" 0 "a" 0 "[SEP]" 1 "b" 1 "[SEP]"'),
        (PADDED_INPUT, "attention_mask", [1] * 4, [1, 1, 1, 0], 'actual 1 "[CLS]" 1 "a" 1 "[SEP]" 0 "[PAD]"'),
        (
            PADDED_INPUT,
            "attention_mask",
            [[1] * 4] * 2,
            [[1] * 4, [1, 1, 1, 0]],
            'expected 1 "[CLS]" 1 "a" 1 "[SEP]" 1 "[PAD]"',
        ),
    ],
)
def test_mask_is_shown_with_its_tokens(fixtures, input, output, expected, actual, line):
    tokenizer = TokenizerUnderTest(load(fixtures / "wordpiece"))
    finding = add_pieces(Finding(input, "wrong", expected, actual, output), tokenizer)
    assert line in [" ".join(text.split()) for text in format_failure(build_failure("p", finding)).splitlines()]
    report_without_pieces = Report([build_failure("p", replace(finding, pieces={}))])
    assert '"[' not in RENDERERS["terminal"](report_without_pieces)
    assert "ids" not in json.loads(RENDERERS["json"](report_without_pieces))["results"][0]["findings"][0]


def test_assistant_mask_is_shown_with_its_tokens(fixtures):
    template = "{{ messages[0].content }} {% generation %}{{ messages[1].content }}{% endgeneration %}"
    tokenizer = TokenizerUnderTest(load(fixtures / "wordpiece", chat_template=template))
    input = Input(messages=[{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}])
    finding = add_pieces(Finding(input, "wrong", [1, 1], [0, 1], "assistant_masks"), tokenizer)
    assert 'actual    0 "a"  1 "b"' in format_failure(build_failure("p", finding))


def test_real_exception_is_reported_once():
    class RejectsEmptyText:
        def encode(self, text):
            if not text:
                raise ValueError("no text")
            return list(text.encode())

    report = check(RejectsEmptyText(), effort="quick")
    assert sum(result.status == "failed" for result in report.results) > 3
    assert RENDERERS["terminal"](report).count("FAILED") == 1
