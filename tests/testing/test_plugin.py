"""The pytest plugin."""

import re
import shutil
import sys
import xml.etree.ElementTree as ElementTree

import pytest

SUITE_SOURCE = """\
tokenizer: py:counting.py:create_tokenizer
properties: [framing, padding]
known_failures: [{check: known, reason: why}]
cases:
  - {name: passing, text: a, expect: {ids: [97]}}
  - name: failing
    text: a
    expect:
      decoded: a
      ids: [98]
  - {name: known, text: a, expect: {ids: []}}
"""
LOAD_COUNTING_SOURCE = """\
from pathlib import Path

class ByteTokenizer:
    def encode(self, text):
        return list(text.encode())

    def decode(self, ids):
        return bytes(ids).decode(errors="replace")

def create_tokenizer():
    with Path(__file__).with_name("load_log").open("a") as file:
        file.write(".")
    return ByteTokenizer()
"""
EXPECTED_OUTCOMES = {"passed": 2, "failed": 1, "xfailed": 1, "skipped": 1}


@pytest.fixture
def project(pytester):
    pytester.makefile(".tok.yaml", s=SUITE_SOURCE)
    pytester.makepyfile(counting=LOAD_COUNTING_SOURCE)
    return pytester


def test_each_check_is_an_item_and_failure_has_location(project):
    result = project.runpytest_subprocess("--junitxml=out.xml")
    result.assert_outcomes(**EXPECTED_OUTCOMES)
    result.stdout.fnmatch_lines(["*s.tok.yaml:10:12: wrong ids*"])
    assert "tokconform/" not in result.stdout.str()
    failure = ElementTree.parse(project.path / "out.xml").find(".//testcase[@name='failing']/failure")
    assert "s.tok.yaml:10:12" in failure.text
    assert (project.path / "load_log").read_text() == "."


def test_collection_loads_no_tokenizer(project):
    project.runpytest_subprocess("--collect-only", "-q").stdout.fnmatch_lines(
        ["s.tok.yaml::passing", "s.tok.yaml::framing"]
    )
    assert not (project.path / "load_log").exists()


def test_selection_and_last_failed_apply(project):
    project.runpytest_subprocess("-k", "passing").assert_outcomes(passed=1, deselected=4)
    project.runpytest_subprocess("s.tok.yaml::failing").assert_outcomes(failed=1)
    assert project.runpytest_subprocess("--lf").parseoutcomes().keys() - {"deselected"} == {"failed"}


def test_xdist_loads_once_per_worker(project):
    project.runpytest_subprocess("-n", "2", "--tokconform-seed", "random").assert_outcomes(**EXPECTED_OUTCOMES)
    assert (project.path / "load_log").read_text() == ".."


def test_pdb_opens_in_tokenizer_process(project):
    debugger_input = b"import sys; print('counting' in sys.modules, 'here')\nc\n"
    result = project.run(sys.executable, "-m", "pytest", "--pdb", "-k", "failing", stdin=debugger_input)
    result.stdout.fnmatch_lines(["*True here*"])


def test_invalid_suite_is_collection_error_without_traceback(pytester):
    pytester.makefile(".tok.yaml", s="tokenizer: t.json\ncase: []")
    result = pytester.runpytest_subprocess()
    result.stdout.fnmatch_lines(["*s.tok.yaml:2:1: unknown key 'case'*Did you mean 'cases'?"])
    assert (result.ret, "Traceback" in result.stdout.str()) == (2, False)


def test_load_error_is_one_failure(pytester):
    pytester.makefile(".tok.yaml", s="tokenizer: nowhere.json")
    result = pytester.runpytest_subprocess()
    assert result.parseoutcomes()["failed"] == 1
    result.stdout.fnmatch_lines(["*cannot load*no such file*"])


def test_warning_fails_only_under_strict(pytester, fixtures):
    suite = f"tokenizer: {fixtures}/wordpiece/tokenizer.json\nproperties: [control-token-injection]"
    pytester.makefile(".tok.yaml", s=suite)
    pytester.runpytest_subprocess("-W", "error", "--tokconform-effort=quick").assert_outcomes(passed=1, warnings=1)
    pytester.runpytest_subprocess("--tokconform-strict", "--tokconform-effort=quick").assert_outcomes(failed=1)


def test_tokenizer_option_applies_to_suites_and_fixture(project, fixtures):
    project.makepyfile(
        test_custom="""
        from hypothesis import given, settings, strategies as st
        from tokconform import strategies

        @settings(deadline=None)
        @given(data=st.data())
        def test_round_trip(tokenizer, data):
            text = data.draw(strategies.clean_texts(tokenizer))
            assert tokenizer.decode(tokenizer.encode(text)) == text
        """
    )
    spec = fixtures / "byte-bpe/tokenizer.json"
    project.runpytest_subprocess("--tokenizer", spec, "-k", "round_trip or passing").assert_outcomes(
        passed=1, failed=1, deselected=4
    )
    project.runpytest_subprocess("test_custom.py").assert_outcomes(skipped=1)


def test_project_tokenizer_option_is_preserved(pytester):
    pytester.makeconftest("def pytest_addoption(parser): parser.addoption('--tokenizer')")
    pytester.makepyfile("def test_example(pytestconfig): assert pytestconfig.option.tokenizer == 'custom'")
    pytester.runpytest_subprocess("--tokenizer", "custom").assert_outcomes(passed=1)


def test_unrelated_run_imports_no_dependencies(pytester):
    pytester.makepyprojecttoml('[dependency-groups]\ndev = ["tokconform"]')
    pytester.makepyfile(
        """
        import sys

        def test_example():
            dependencies = {"yaml", "hypothesis", "rich", "tokenizers", "transformers", "sentencepiece", "tiktoken"}
            assert dependencies.isdisjoint(sys.modules)
            assert {name for name in sys.modules if "tokconform" in name} == {"tokconform", "tokconform.plugin"}
        """
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_public_names_are_imported_lazily(pytester):
    script = pytester.makepyfile(
        """
        import pickle
        import sys

        import tokconform

        assert set(tokconform.__all__) <= set(dir(tokconform))
        assert [name for name in sys.modules if name.startswith("tokconform.")] == []

        from tokconform import *

        for name in tokconform.__all__:
            assert pickle.loads(pickle.dumps(globals()[name])) is getattr(tokconform, name)
        """
    )
    assert pytester.runpython(script).ret == 0


def test_custom_property_runs_in_every_front_end(project, cli):
    project.makepyfile(
        custom="""
        from tokconform import Finding, register_property

        @register_property("no-nul")
        def check_no_nul(tokenizer, samples):
            '''No id is 0.'''
            return (Finding(text, "an id is 0") for text, ids in samples if 0 in ids)
        """,
        test_class="""
        from counting import ByteTokenizer
        from tokconform import TokenizerTesterMixin

        class TestBytes(TokenizerTesterMixin):
            tokenizer_class = ByteTokenizer

        import custom
        """,
    )
    project.makefile(".tok.yaml", s="tokenizer: py:counting.py:create_tokenizer\nimports: custom.py")
    result = project.runpytest_subprocess("-k", "nul")
    assert result.parseoutcomes()["failed"] == 2
    assert cli("check", project.path / "s.tok.yaml", "--only", "no-nul").get_causes("no-nul") == ["wrong:control"]
    assert "No id is 0." in cli("list", "--import", project.path / "custom.py").stdout


def test_last_failed_finds_case_with_bracket_in_name(project):
    cases = "[{name: 'a [CLS] b', text: a, expect: {ids: [1]}}, {name: plain, text: a, expect: {ids: [%d]}}]"
    for token_id, outcomes in ((1, {"failed": 2}), (97, {"failed": 1, "passed": 1})):
        project.makefile(
            ".tok.yaml", s=f"tokenizer: py:counting.py:create_tokenizer\nproperties: none\ncases: {cases % token_id}"
        )
        project.runpytest_subprocess("--lf").assert_outcomes(**outcomes)


def test_nested_conftest_keeps_its_options(pytester, fixtures):
    conftest_template = "def pytest_addoption(parser): parser.addoption('%s')"
    pytester.makepyfile(
        **{"package/tests/conftest": conftest_template % "--tokenizer", "package/tests/test_example": "def test(): 1"}
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
    pytester.makepyfile(
        **{"tests/conftest": conftest_template % "--speed", "tests/test_fixture": "def test(tokenizer): 1"}
    )
    spec = shutil.copy(fixtures / "byte-bpe/tokenizer.json", pytester.path)
    pytester.runpytest_subprocess("--tokenizer", spec, "--speed=1", "--ignore=package").assert_outcomes(passed=1)


TWO_BUGS_SOURCE = """
import unittest
from tokconform import TokenizerTesterMixin

class RaisingTokenizer:
    def encode(self, text, add_special_tokens=True):
        if "@" in text:
            raise ValueError("an at sign")
        return list(text.encode())

    def decode(self, ids):
        if 9 in ids:
            raise TypeError("a tab")
        return bytes(ids).decode(errors="replace")

class TestFirst(TokenizerTesterMixin, unittest.TestCase):
    tokenizer_class, effort = RaisingTokenizer, "quick"

class TestSecond(TestFirst):
    pass
"""


@pytest.mark.parametrize(
    ("arguments", "report_count"),
    [
        (["pytest", "-rN", "s.tok.yaml", "--tokconform-effort=quick"], 1),
        (["pytest", "-rN", "s.tok.yaml", "--tokconform-effort=quick", "-n2"], 1),
        (["pytest", "-rN", "test_bugs.py", "-k", "round_trip or never_crashes or nothing_lost"], 2),
        (["unittest", "test_bugs.TestFirst", "-k", "round_trip", "-k", "never_crashes", "-k", "nothing_lost"], 1),
    ],
)
def test_bug_is_reported_in_full_once_per_tokenizer(pytester, arguments, report_count):
    pytester.makepyfile(test_bugs=TWO_BUGS_SOURCE)
    pytester.makefile(
        ".tok.yaml",
        s="tokenizer: py:test_bugs.py:RaisingTokenizer\nproperties: [round-trip, never-crashes, nothing-lost]",
    )
    result = pytester.run(sys.executable, "-m", *arguments)
    output = f"{result.stdout}\n{result.stderr}"
    assert result.ret == 1
    for message in ("ValueError: an at sign", "TypeError: a tab"):
        assert output.count(f"\n  the tokenizer raised {message}") == report_count
    assert len(re.findall(r"Same bug as in (?:\S+::|test_)", output)) >= 2 * report_count
    assert "understood: encode, decode" in output


def test_library_bugs_take_one_line_and_pass_under_strict(pytester, fixtures):
    suite = f"tokenizer: {fixtures}/wordpiece/tokenizer.json\nproperties: [truncation, never-crashes]"
    pytester.makefile(".tok.yaml", s=suite)
    result = pytester.runpytest_subprocess("--tokconform-strict", "--tokconform-effort=quick")
    result.assert_outcomes(passed=2, warnings=0)
    assert result.stdout.str().count("library bug") == 1


def test_warning_filter_can_name_the_released_module(pytester, fixtures):
    suite = f"tokenizer: {fixtures / 'wordpiece'}\nproperties: [control-token-injection]\n"
    pytester.makefile(".tok.yaml", model=suite)
    pytester.makeini("[pytest]\nfilterwarnings = default::tokconform.outcome.TokenizerWarning")
    pytester.runpytest_subprocess().assert_outcomes(passed=1, warnings=1)
