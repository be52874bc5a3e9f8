"""pytest with `[tool.tokconform]`, several tokenizers, `--tokconform-update` and `--tokconform-for`."""

import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from tests.pytest_projects import BYTE_TOKENIZER_SOURCE
from tokconform.suite.format import read_suite

PLUGIN_OPTIONS = ("--disable-plugin-autoload", "-p", "tokconform.plugin", "-p", "no:cacheprovider")
SUITE_SOURCE = """\
tokenizer: a
properties: none
cases:
  - {name: blank, text: a}  # a comment
  - {name: changed, text: b, expect: {ids: [1]}}
  - {name: deselected, text: c, expect: {ids: [2]}}
"""


MIXIN_SOURCE = f"""\
{BYTE_TOKENIZER_SOURCE}
class TestBytes(TokenizerTesterMixin):
    tokenizer_class = ByteTokenizer
    suites = ["cases.yaml"]
"""


@pytest.fixture(autouse=True)
def create_project(tmp_path, fixtures, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tok.py").write_text(BYTE_TOKENIZER_SOURCE.partition("\n")[2])
    for name in ("a", "b"):
        Path(name).mkdir()
        shutil.copy(fixtures / "byte-bpe/tokenizer.json", name)


@pytest.fixture
def run_pytest(capsys):
    """Return a function that runs pytest in this process. `pytester` would unload the lazily imported modules."""

    def run_main(*arguments):
        status = pytest.main([*PLUGIN_OPTIONS, "--import-mode=importlib", "--tokconform-effort=quick", *arguments])
        return status, "".join(capsys.readouterr())

    return run_main


def write_file(name, text):
    (path := Path(name)).parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def test_update_records_the_selected_cases_under_xdist(run_pytest):
    suite = write_file("s.tok.yaml", SUITE_SOURCE)
    mixin_suite = write_file("cases.yaml", SUITE_SOURCE.partition("\n")[2])
    write_file("test_updated_class.py", MIXIN_SOURCE)
    _, output = run_pytest("-rN", "-k", "blank or changed or deselected")
    assert "6 failed" in output and output.count("pass --tokconform-update") == 6
    status, output = run_pytest("--tokconform-update", "-p", "xdist.plugin", "-n2", "-k", "blank or changed")
    assert status == 0 and "4 passed" in output
    assert "replaced changed, ids: [1] -> [65]\nWrote s.tok.yaml: " in output
    expected_text = SUITE_SOURCE.replace("[1]", "[65]").replace(
        "a}", "a, expect: {ids: [64], tokens: [a], decoded: a}}"
    )
    assert suite.read_text().replace('"', "") == expected_text
    assert all(text in mixin_suite.read_text() for text in ("ids: [97]", "ids: [98]", "ids: [2]", "# a comment"))


@pytest.mark.parametrize(
    ("suite_name", "tokenizer", "message"),
    [
        ("s.tok.yaml", "[a, 'py:tok.py:ByteTokenizer']", "97"),
        ("cases.yaml", "a", "the suite has [64], and a mixin class returns [97]"),
    ],
)
def test_update_fails_if_another_tokenizer_still_differs(run_pytest, suite_name, tokenizer, message):
    cases = "cases: [{name: letter, text: a, expect: {ids: [1]}}]"
    suite = write_file(suite_name, f"tokenizer: {tokenizer}\nproperties: none\n{cases}")
    if suite_name == "cases.yaml":
        write_file("test_differing_class.py", MIXIN_SOURCE)
    status, _ = run_pytest("--tokconform-update", "--junit-xml=junit.xml", "-k", "letter")
    assert status == pytest.ExitCode.TESTS_FAILED and "ids: [64]" in suite.read_text()
    [error] = ElementTree.parse("junit.xml").iter("error")
    assert message in error.text


def test_update_of_a_blank_fingerprint_keeps_a_case_with_the_name_of_a_generated_one(run_pytest, fixtures):
    shutil.copy(fixtures / "models/word-level.json", "words.json")
    case = "{name: plain 1, text: b, expect: {ids: [7]}}"
    suite = write_file("s.tok.yaml", f"tokenizer: words.json\nproperties: none\nfingerprint:\ncases: [{case}]\n")
    assert run_pytest("--tokconform-update", "s.tok.yaml::fingerprint")[0] == 0
    assert case in suite.read_text() and read_suite(suite).fingerprint.parts


def test_configured_targets_are_collected_once_with_their_options(run_pytest):
    write_file("tests/inside.tok.yaml", "tokenizer: [../a, ../b]")
    write_file("outside.tok.yaml", "tokenizer: a")
    write_file(
        "pyproject.toml",
        """
        [tool.pytest.ini_options]
        testpaths = ["tests"]
        [tool.tokconform]
        targets = ["tests", "outside.tok.yaml", "b"]
        only = ["ids-in-*"]
        per-target."outside.tok.yaml" = {only = "padding", corpus = "texts.txt"}
        """,
    )
    assert sorted(line for line in run_pytest("--collect-only", "-q")[1].splitlines() if "::" in line) == [
        "outside.tok.yaml::checks",
        "pyproject.toml::b::ids-in-range",
        "tests/inside.tok.yaml::ids-in-range[../a]",
        "tests/inside.tok.yaml::ids-in-range[../b]",
    ]
    _, output = run_pytest("-q", "pyproject.toml::b::ids-in-range", "tests/inside.tok.yaml::ids-in-range[../b]")
    assert "2 passed" in output and "tokconform: Options from pyproject.toml: only, corpus." in output


@pytest.mark.parametrize(("line", "message"), [("skips = []", "Did you mean 'skip'"), ('skip = "pading"', "'padding'")])
def test_misspelled_configuration_stops_the_run_unless_other_tests_are_selected(run_pytest, line, message):
    write_file("pyproject.toml", f'[tool.tokconform]\ntargets = ["a"]\n{line}')
    write_file("test_unrelated.py", "def test_it(): pass")
    status, output = run_pytest()
    assert status > pytest.ExitCode.TESTS_FAILED and message in output and "plugin.py" not in output
    assert run_pytest("test_unrelated.py")[0] == 0


def test_each_tokenizer_option_has_its_own_test_ids(run_pytest):
    write_file("s.tok.yaml", "properties: [padding]")
    write_file("test_fixture.py", "def test_it(tokenizer): pass")
    _, output = run_pytest("--collect-only", "-q", "--tokenizer=a", "--tokenizer=b")
    assert output.splitlines()[:4] == [
        f"{name}[{spec}]" for name in ("s.tok.yaml::padding", "test_fixture.py::test_it") for spec in "ab"
    ]


def test_for_repeats_a_property_until_a_later_seed_fails():
    write_file(
        "few_values.py",
        """\
from hypothesis import strategies as st
from tokconform import Finding, register_property

values = set()

@register_property("few-values", strategy=st.integers(0, 10**9))
def check_few_values(tokenizer, value):
    '''It fails only after more values than one seed draws.'''
    values.add(value)
    if len(values) > 600:
        yield Finding("", "too many values", cause="many")
""",
    )
    write_file("s.tok.yaml", "tokenizer: py:tok.py:ByteTokenizer\nimports: few_values.py\nproperties: [few-values]")
    # The property must not stay registered in this process.
    command = [sys.executable, "-m", "pytest", *PLUGIN_OPTIONS, "--tokconform-effort=quick", "--tokconform-seed=1"]
    assert "1 passed" in subprocess.run(command, capture_output=True, text=True).stdout
    output = subprocess.run([*command, "--tokconform-for=2m"], capture_output=True, text=True).stdout
    assert "1 failed" in output and re.search(r"pass --tokconform-seed (?!1\.)\d+\.", output)


def test_configuration_without_targets_adds_no_test(run_pytest):
    write_file("pyproject.toml", '[tool.tokconform]\neffort = "quick"')
    write_file("test_unrelated.py", "def test_it(): pass")
    assert " 1 passed in " in run_pytest()[1]
