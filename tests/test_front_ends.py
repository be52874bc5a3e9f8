"""The CLI, the API, pytest and the mixin report the same statuses for a suite."""

import json
import sys
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from tests.pytest_projects import BYTE_TOKENIZER_SOURCE, run_pytest
from tokconform import check
from tokconform.properties import PROPERTIES

TOKENIZER_SOURCE = """\
import helper

class ByteTokenizer:
    def encode(self, text):
        return list(text.replace(helper.DROPPED, "").encode())

    def decode(self, ids):
        return bytes(ids).decode(errors="replace")
"""
PROPERTY_TEMPLATE = '''\
from tokconform import Finding, Input, register_property

@register_property("custom-rule", inputs=lambda _: [Input("a")])
def check_rule(tokenizer, input):
    """The id of a is {id}."""
    if tokenizer.encode("a") != [{id}]:
        yield Finding(input, "the id of a is unexpected")
'''
TOKENIZER_LINE = "tokenizer: py:tok.py:ByteTokenizer\n"
PROJECT_FILES = {
    # Both directories use the same module names and the same property id.
    "lossless/tok.py": TOKENIZER_SOURCE,
    "lossless/helper.py": 'DROPPED = ""',
    "lossless/rules.py": PROPERTY_TEMPLATE.format(id=97),
    "lossless/indirect.py": "import rules",
    "lossy/tok.py": TOKENIZER_SOURCE,
    "lossy/helper.py": 'DROPPED = "~"',
    "lossy/rules.py": PROPERTY_TEMPLATE.format(id=1),
    "lossless/cases.tok.yaml": TOKENIZER_LINE
    + """\
properties: none
known_failures: [{check: known, reason: why}]
require: [required]
cases:
  - {name: passing, text: "~", expect: {ids: [126]}}
  - {name: failing, text: a, expect: {ids: [1]}}
  - {name: known, text: a, expect: {ids: [1]}}
  - {name: old python, text: a, when: python<3, expect: {ids: [1]}}
  - {name: new python, text: a, when: python>=3, expect: {ids: [1]}}
  - {name: required, text: a, when: python<3, expect: {ids: [1]}}
  - {name: no offsets, text: a, expect: {ids: [97], offsets: [[0, 1]]}}
""",
    "lossless/direct.tok.yaml": TOKENIZER_LINE
    + "imports: rules.py\nproperties: [custom-rule, round-trip, chat-prefix]",
    "lossless/indirect.tok.yaml": TOKENIZER_LINE
    + "imports: indirect.py\nproperties: [custom-rule, padding]\nrequire: padding",
    "lossy/rules.tok.yaml": TOKENIZER_LINE
    + """\
imports: rules.py
properties: [custom-rule, round-trip, nothing-lost]
known_failures: [{check: nothing-lost, reason: why}]
cases: [{name: passing, text: "~", expect: {ids: [126]}}, {name: holds, text: a, expect: {holds: custom-rule}}]
""",
}
EXPECTED_STATUSES = {
    "lossless/cases": {
        "passing": "passed",
        "failing": "failed",
        "known": "known",
        "old python": "skipped",
        "new python": "failed",
        "required": "error",
        "no offsets": "error",
    },
    "lossless/direct": {"custom-rule": "passed", "round-trip": "passed", "chat-prefix": "skipped"},
    "lossless/indirect": {"custom-rule": "passed", "padding": "error"},
    "lossy/rules": {
        "custom-rule": "failed",
        "round-trip": "failed",
        "nothing-lost": "known",
        "passing": "failed",
        "holds": "failed",
    },
}
CLASS_TEMPLATE = """
class Test{index}(TokenizerTesterMixin):
    suites = ["{suite}.tok.yaml"]

    def get_tokenizer(self):
        return ByteTokenizer({dropped!r})
"""


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(content)


def read_statuses(junit_path):
    """Yield the class name, test name and status of each test case in `junit_path`."""
    for test in ElementTree.parse(junit_path).iter("testcase"):
        status = "passed"
        if (failure := test.find("failure")) is not None:
            status = "error" if "NOT EVALUATED" in failure.text else "failed"
        elif (skipped := test.find("skipped")) is not None:
            status = "known" if skipped.get("type") == "pytest.xfail" else "skipped"
        yield test.get("classname"), test.get("name"), status


def group_by_suite(rows):
    statuses = {}
    for path, id, status in rows:
        statuses.setdefault("/".join(Path(path).parts[-2:]).removesuffix(".tok.yaml"), {})[id] = status
    return statuses


def test_all_front_ends_agree(pytester):
    write_files(pytester.path, PROJECT_FILES)
    pytester.run(sys.executable, "-m", "tokconform", "check", ".", "--effort=quick", "--json=cli.json")
    results = json.loads((pytester.path / "cli.json").read_text())["results"]
    assert group_by_suite((result["file"], result["id"], result["status"]) for result in results) == EXPECTED_STATUSES

    results = check(pytester.path, effort="quick").results
    assert group_by_suite((result.location.path, result.id, result.status) for result in results) == EXPECTED_STATUSES

    run_pytest(pytester, "--junitxml=suites.xml")
    rows = read_statuses(pytester.path / "suites.xml")
    assert group_by_suite((name.replace(".", "/", 1), id, status) for name, id, status in rows) == EXPECTED_STATUSES

    classes = [
        CLASS_TEMPLATE.format(index=index, suite=suite, dropped="~" if suite.startswith("lossy") else "")
        for index, suite in enumerate(EXPECTED_STATUSES)
    ]
    pytester.makepyfile(test_classes="".join([BYTE_TOKENIZER_SOURCE, *classes]))
    selection = "case_ or custom_rule or round_trip or nothing_lost or chat_prefix or padding"
    run_pytest(pytester, "test_classes.py", "--junitxml=mixin.xml", "-k", selection)
    statuses = {(name, test): status for name, test, status in read_statuses(pytester.path / "mixin.xml")}
    for index, expected in enumerate(EXPECTED_STATUSES.values()):
        for id, status in expected.items():
            name, suffix = f"test_classes.Test{index}", id.replace("-", "_").replace(" ", "_")
            assert (statuses.get((name, f"test_case_{suffix}")) or statuses[name, f"test_{suffix}"]) == status, id
    assert statuses["test_classes.Test0", "test_custom_rule"] == "skipped"


def test_property_is_scoped_to_its_suite(pytester):
    write_files(pytester.path, {name: content for name, content in PROJECT_FILES.items() if name.startswith("lossy")})
    write_files(
        pytester.path,
        {"lossy/z.tok.yaml": TOKENIZER_LINE, "a/test_a.py": PROPERTY_TEMPLATE.format(id=1).replace("custom-", "test-")},
    )
    collected = run_pytest(pytester, "--collect-only", "-q").stdout.lines
    assert [line for line in collected if line.endswith("-rule")] == ["lossy/rules.tok.yaml::custom-rule"]
    report = check(pytester.path / "lossy", only="*-rule", effort="quick")
    assert [Path(result.location.path).name for result in report.results] == ["rules.tok.yaml"]


def test_property_of_tokenizer_module_runs_for_that_tokenizer(pytester):
    test_class = "from tokconform import TokenizerTesterMixin\nclass TestTokenizer(TokenizerTesterMixin):\n"
    write_files(
        pytester.path,
        {
            "tok.py": BYTE_TOKENIZER_SOURCE + PROPERTY_TEMPLATE.format(id=1),
            "s.tok.yaml": TOKENIZER_LINE,
            "test_tokenizer.py": f"{test_class}    from_pretrained_id = 'py:tok.py:ByteTokenizer'",
        },
    )
    assert run_pytest(pytester, "-k", "rule").parseoutcomes()["failed"] == 2
    assert check("s.tok.yaml", only="custom-rule").exit_status == 1
    assert "custom-rule" not in PROPERTIES


def test_conftest_property_applies_to_every_suite(pytester):
    pytester.makeconftest(PROPERTY_TEMPLATE.format(id=1))
    write_files(pytester.path, {"tok.py": BYTE_TOKENIZER_SOURCE, "s.tok.yaml": TOKENIZER_LINE})
    run_pytest(pytester, "s.tok.yaml::custom-rule").assert_outcomes(failed=1)


@pytest.mark.parametrize(
    "arguments", [["pytest", "s.tok.yaml"], ["pytest", "-n1", "-k", "chat"], ["unittest", "-kchat"]]
)
def test_run_of_only_skipped_checks_does_not_pass(pytester, arguments):
    test_class = "class TestTokenizer(TokenizerTesterMixin, unittest.TestCase): tokenizer_class = ByteTokenizer"
    source = f"{BYTE_TOKENIZER_SOURCE}import unittest\n{test_class}"
    suite = TOKENIZER_LINE + "properties: none\ncases: [{text: a, when: python<3, expect: {ids: [1]}}]"
    write_files(pytester.path, {"test_tokenizer.py": source, "tok.py": BYTE_TOKENIZER_SOURCE, "s.tok.yaml": suite})
    result = pytester.run(sys.executable, "-m", *arguments)
    assert (result.ret, "every check was skipped" in f"{result.stdout}{result.stderr}") == (1, True)


def test_failure_reports_seed_and_warning_is_escaped(pytester):
    suite = 'properties: [round-trip]\ncases: [{text: "##[error]", expect: {decoded: "##[error]", word_ids: [0]}}]'
    write_files(
        pytester.path, {"tok.py": BYTE_TOKENIZER_SOURCE.replace('dropped=""', 'dropped="~"'), "s.tok.yaml": suite}
    )
    result = run_pytest(pytester, "-q", "--tokconform-seed=random", "--tokenizer=py:tok.py:ByteTokenizer")
    result.assert_outcomes(passed=1, failed=1, warnings=1)
    result.stdout.re_match_lines([r".*pass --tokconform-seed \d+\.", r"tokconform: seed \d+"])
    assert "##[error]" not in result.stdout.str()


def test_pytest_ignores_lock_files_and_reports_broken_link(pytester):
    write_files(pytester.path, {"._s.tok.yaml": "\0\5\26\7"})
    (pytester.path / ".#s.tok.yaml").symlink_to("user@host.1")
    (pytester.path / "moved.tok.yaml").symlink_to("nowhere")
    result = run_pytest(pytester)
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*moved.tok.yaml: cannot be read*"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--tokenizer=a.json", "--tokconform-tokenizer", "b.json", "--tokconform-update"], "is repeated"),
        (["--tokconform-effort=deep"], "is repeated"),
        (["--tokenizer="], "is blank"),
        (["--tokenizer=a.json"], "names its own tokenizer"),
    ],
)
def test_pytest_rejects_option_without_effect(pytester, arguments, message):
    pytester.makepyfile(
        f"{BYTE_TOKENIZER_SOURCE}class TestTokenizer(TokenizerTesterMixin): tokenizer_class = ByteTokenizer"
    )
    result = run_pytest(pytester, *arguments)
    assert (result.ret, message in result.stderr.str()) == (pytest.ExitCode.USAGE_ERROR, True)
