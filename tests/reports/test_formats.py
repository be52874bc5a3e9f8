"""The report files and GitHub's annotations, parsed with the parsers that their consumers use."""

import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from junitparser import Error, Failure, JUnitXml, Skipped

from tests.reports.parsing import parse_markdown_tokens, parse_workflow_commands
from tests.reports.rendering import RENDERERS, format_failure
from tests.reports.sample_results import ESCAPING_EDGE_CASES, build_report_with_text
from tokconform.adapter_runtime.findings import Finding, Location
from tokconform.adapter_runtime.inputs import Input
from tokconform.reports import github, html, junit, markdown, terminal
from tokconform.reports import json as json_report
from tokconform.reports.failure import join_plain_text
from tokconform.results import Report, Result

SUITE_TEXT = """\
cases:
  - name: passing
    text: a
    expect: {ids: [64]}
  - name: "wrong, by 100%"
    text: a b
    expect:
      ids: [64, 65]
  - {name: known, text: a, expect: {ids: [1]}}
  - {name: conditional, when: no-such-package, text: a, expect: {ids: [1]}}
  - {name: blank, text: a}
known_failures: [{check: known, reason: it is on the list}]
properties: none
"""


@pytest.fixture
def suite(tmp_path, fixtures):
    path = tmp_path / "my, suite.tok.yaml"
    path.write_text(f"{SUITE_TEXT}tokenizer: {json.dumps(str(fixtures / 'byte-bpe/tokenizer.json'))}\n")
    return path.name


def test_one_run_writes_every_report(cli, suite, tmp_path):
    run = cli("check", suite, "--junit", "new/junit.xml", "--markdown", "report.md", "--html", "report.html")
    assert run.status == 1
    [cases] = JUnitXml.fromfile(str(tmp_path / "new/junit.xml"))
    assert (cases.tests, cases.failures, cases.errors, cases.skipped) == (5, 1, 1, 2)
    assert {case.name: [type(outcome) for outcome in case.result] for case in cases} == {
        "passing": [],
        "wrong, by 100%": [Failure],
        "known": [Skipped],
        "conditional": [Skipped],
        "blank": [Error],
    }
    for text in (
        run.stdout,
        *((tmp_path / name).read_text() for name in ("new/junit.xml", "report.md", "report.html")),
    ):
        assert f"{suite}:8:12" in text
        assert "irst mismatch at index 1" in text
    assert run.results["wrong, by 100%"]["findings"][0]["pieces"] == {"64": "a", "65": "b", "271": "Ġb"}


def test_annotations_are_default_in_github_actions_with_workspace_paths(cli, suite, tmp_path):
    env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(tmp_path.parent)}
    failure_annotation, error_annotation = parse_workflow_commands(cli("check", suite, env=env).stdout)
    file = f"{tmp_path.name}/{suite}"
    assert failure_annotation[:2] == ("error", {"file": file, "line": "8", "col": "12", "title": "wrong, by 100%"})
    assert '\n    input     "a b"\n' in failure_annotation[2]
    assert (error_annotation[1]["line"], error_annotation[1]["title"]) == ("11", "blank")
    assert parse_workflow_commands(cli("check", suite, "--no-annotations", env=env).stdout) == []
    assert parse_workflow_commands(cli("check", suite).stdout) == []


def test_warning_without_location_is_annotated_only_if_strict():
    stale = Finding("", "it is stale", cause="stale", severity="warned", location=Location("a.tok.yaml", 4))
    results = [
        Result("p", "t", "warned", findings=[stale]),
        Result("q", "t", "warned", findings=[replace(stale, location=None)]),
    ]
    assert [
        (command[0], command[1]["line"]) for command in parse_workflow_commands(github.render_report(Report(results)))
    ] == [("warning", "4")]
    assert [command[0] for command in parse_workflow_commands(github.render_report(Report(results, strict=True)))] == [
        "error",
        "error",
    ]


@pytest.mark.parametrize("strict", [False, True])
def test_junit_failures_match_exit_status(strict):
    warned = Result("p", "t", "warned", findings=[Finding("a", "odd", severity="warned")])
    unsupported = Result("c", "t", "skipped", "case", topic="models", reason="refused")
    root = ElementTree.fromstring(junit.render_report(Report([warned, unsupported], strict=strict)))
    assert [failure.get("message") for failure in root.iter("failure")] == (["odd", "refused"] if strict else [])


def assert_text_is_escaped(text):
    report = build_report_with_text(text)
    for verbose in (False, True):
        log = join_plain_text(terminal.render_report(report, verbose))
        assert parse_workflow_commands(log) == []
        assert log.replace("\n", "").isprintable()

    annotations = parse_workflow_commands(github.render_report(report))
    assert [level for level, _, _ in annotations] == ["error"] * 9 + ["warning"]
    assert all(list(properties) == ["file", "line", "col", "title"] for _, properties, _ in annotations)

    assert len(list(ElementTree.fromstring(junit.render_report(report).encode()).iter("testcase"))) == len(
        report.results
    )
    assert json.loads(json_report.render_report(report).encode())["results"][0]["id"] == text

    tokens = parse_markdown_tokens(markdown.render_report(report).encode().decode())
    assert not [token for token in tokens if token.type in ("html_inline", "link_open", "image", "em_open", "s_open")]
    assert not [token for token in tokens if token.type == "html_block"]
    assert sum(token.type == "td_open" for token in tokens) == 10 + 2 * 7
    assert not re.search(r"[@#|]|www\.|:smile", "".join(token.content for token in tokens if token.type == "text"))


@pytest.mark.parametrize("text", ESCAPING_EDGE_CASES, ids=ascii)
def test_special_characters_are_escaped(text):
    assert_text_is_escaped(text)


@settings(max_examples=30)
@given(st.lists(st.sampled_from([*ESCAPING_EDGE_CASES, *"`\\:#[ a"]), min_size=1, max_size=4).map("".join))
def test_combined_special_characters_are_escaped(text):
    assert_text_is_escaped(text)


def test_escaped_case_parses_to_same_value():
    finding = Finding("##[error]", case='- text: "##[error] ##["')
    case_yaml = format_failure(Result("p", "t", "failed", findings=[finding])).splitlines()[-1]
    assert "##[error]" not in case_yaml
    assert yaml.safe_load(case_yaml) == [{"text": "##[error] ##["}]


@pytest.mark.parametrize("name", RENDERERS)
def test_every_format_renders_notes_and_empty_report(name):
    assert "Two rows were blank" in RENDERERS[name](
        Report([Result("p", "t", "passed")], notes=["Two rows were blank."])
    )
    assert RENDERERS[name](Report([])).strip()


def test_html_lists_every_case_and_details_at_most_1000():
    case = Result("c", "t", "failed", "case", findings=[Finding("a", "wrong", [1], [2])])
    page = html.render_report(Report([*[case] * 1200, replace(case, kind="property")]))
    assert (page.count("<details"), page.count("<article")) == (1201, 1001)


def test_markdown_is_within_github_comment_limit():
    finding = Finding(Input("語" * 199, pair="語" * 999), "語" * 999, "語" * 999, "中" * 999, case="語" * 999)
    results = [
        Result(f"{index}", "t", "failed", kind, findings=[finding] * 9)
        for index in range(99)
        for kind in ("case", "load")
    ]
    text = markdown.render_report(Report(results))
    assert 30_000 < len(text.encode()) < 65_536
    assert text.endswith("has the full report.\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--html", "my, suite.tok.yaml"], "would overwrite"),
        (["--junit", "vocab.txt"], "would overwrite"),
        (["--html", "."], "cannot write"),
        (["--html", "vocab.txt/page.html"], "cannot write"),
        (["--html", "same", "--junit", "./same"], "--junit and --html both name same"),
    ],
)
def test_invalid_report_path_is_rejected_before_run(cli, suite, tmp_path, options, message):
    (tmp_path / "vocab.txt").write_text("[UNK]\n")
    original_contents = {path: path.read_bytes() for path in tmp_path.iterdir()}
    run = cli("check", suite, *options)
    assert (run.status, run.stdout) == (2, "")
    assert message in run.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == original_contents


def test_write_error_does_not_affect_other_reports(cli, suite, tmp_path):
    (tmp_path / "junit.xml").symlink_to("gone/junit.xml")
    run = cli("check", suite, "--junit", "junit.xml", "--html", "page.html")
    assert (run.status, run.stderr) == (2, "--junit: cannot write to junit.xml: No such file or directory.\n")
    assert "FAILED" in run.stdout
    assert (tmp_path / "page.html").exists()
