"""`TokenizerTesterMixin` under pytest and unittest."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.pytest_projects import BYTE_TOKENIZER_SOURCE

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples"
TEST_MODULE_SOURCE = """\
import unittest
from pathlib import Path

class Hooks(TokenizerTesterMixin):
    effort = "quick"
    suites = ["cases.yaml"]

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        with Path(cls.tmpdirname, "dropped").open("x") as file:
            file.write(cls.dropped)

    def setUp(self):
        super().setUp()
        self.dropped_text = Path(self.tmpdirname, "dropped").read_text()

    def get_tokenizer(self, **kwargs):
        return ByteTokenizer(**{"dropped": self.dropped_text, **kwargs})

class TestPlain(Hooks):
    dropped = ""

class Conforming(Hooks, unittest.TestCase):
    dropped = ""

class Broken(Hooks, unittest.TestCase):
    dropped = "~"
    known_failures = {"nothing-lost": "it drops tildes"}

class Overriding(Hooks, unittest.TestCase):
    dropped = "~"
    suites = []
    test_nothing_lost = None

    @unittest.skip("it drops tildes")
    def test_round_trip(self):
        pass
"""
SUITE_SOURCE = """\
cases:
  - {name: a tilde, text: "~", expect: {ids: [126]}}
  - {name: other arguments, text: ab, tokenizer_args: {dropped: a}, expect: {ids: [98]}}
"""
EXPECTED_FAILURES = {("Broken", "test_round_trip"), ("Broken", "test_case_a_tilde")}


@pytest.fixture
def project(pytester):
    pytester.makepyfile(test_classes=BYTE_TOKENIZER_SOURCE + TEST_MODULE_SOURCE)
    pytester.makefile(".yaml", cases=SUITE_SOURCE)
    return pytester


@pytest.mark.parametrize("options", [(), ("-n", "2")])
def test_mixin_runs_under_pytest(project, options):
    output = project.runpytest_subprocess("-rfxp", *options).stdout.str()
    assert set(re.findall(r"FAILED test_classes.py::(\w+)::(\w+)", output)) == EXPECTED_FAILURES
    assert re.findall(r"XFAIL test_classes.py::(\S+)", output) == ["Broken::test_nothing_lost"]
    assert {"TestPlain::test_case_other_arguments", "Conforming::test_round_trip"} <= set(
        re.findall(r"PASSED test_classes.py::(\S+)", output)
    )
    assert "cases.yaml:2:" in output


def test_mixin_runs_under_unittest(project):
    output = project.run(sys.executable, "-m", "unittest", "-v").stderr.str()
    assert {
        (cls, test) for test, cls in re.findall(r"(?:FAIL|ERROR): (\w+) \(test_classes\.(\w+)", output)
    } == EXPECTED_FAILURES
    assert "known failure: it drops tildes" in output
    assert "tokconform/" not in output


@pytest.mark.parametrize(
    ("body", "pattern"),
    [
        ("pass", "*set tokenizer_class or from_pretrained_id*"),
        ("known_failures = {'roundtrip': 'why'}", "*no case or property 'roundtrip'. Did you mean 'round-trip'?"),
    ],
)
def test_invalid_class_is_one_failure(pytester, body, pattern):
    pytester.makepyfile(
        f"from tokconform import TokenizerTesterMixin\nclass TestTokenizer(TokenizerTesterMixin):\n    {body}"
    )
    result = pytester.runpytest_subprocess()
    assert result.parseoutcomes()["failed"] == 1
    result.stdout.fnmatch_lines([pattern])


def test_minimal_class_checks_golden_values(pytester, fixtures):
    pytester.makepyfile(
        f"""
        from transformers import BertTokenizer
        from tokconform import TokenizerTesterMixin

        class TestCorrect(TokenizerTesterMixin):
            tokenizer_class = BertTokenizer
            from_pretrained_id = [{str(fixtures / "wordpiece")!r}]
            integration_test_input_string = "A ."
            integration_expected_tokens = ["a", "."]

            def test_clean_sequence(self):
                tokenizer = self.get_tokenizer()
                text, ids = self.get_clean_sequence(tokenizer, max_length=6)
                assert 0 < len(ids) <= 6 and tokenizer.decode(ids) == text

        class TestIncorrect(TestCorrect):
            from_pretrained_kwargs = {{"do_lower_case": False}}
        """
    )
    result = pytester.runpytest_subprocess(
        "-k", "integration or clean_sequence or test_padding", "--tokconform-effort=quick"
    )
    assert (result.parseoutcomes()["passed"], result.parseoutcomes()["failed"]) == (5, 1)


@pytest.mark.parametrize(
    "python",
    [sys.executable, pytest.param("TRANSFORMERS4_PYTHON", marks=pytest.mark.needs("TRANSFORMERS4_PYTHON"))],
    ids=["5", "4"],
)
def test_ctrl_and_luke_examples_evaluate_properties(python):
    command = [
        os.environ.get(python, python),
        "-m",
        "pytest",
        "-rp",
        "-p",
        "no:cacheprovider",
        "--tokconform-effort=quick",
        EXAMPLES_DIRECTORY / "ctrl",
        EXAMPLES_DIRECTORY / "luke",
    ]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout
    for name in ("CTRLTokenizerTest", "LukeTokenizerTest"):
        assert len(re.findall(rf"PASSED \S+::{name}::test_(?!case_)", process.stdout)) >= 18


def test_suite_reference_is_compared_with_class_tokenizer(pytester, fixtures):
    pytester.makefile(".yaml", port=f"reference: {fixtures}/byte-bpe/tokenizer.json")
    pytester.makepyfile(
        f"""
        from tokconform import TokenizerTesterMixin

        class TestSame(TokenizerTesterMixin):
            from_pretrained_id = "{fixtures}/byte-bpe/tokenizer.json"
            suites = ["port.yaml"]

        class TestDifferent(TestSame):
            from_pretrained_id = "{fixtures}/wordpiece/tokenizer.json"
        """
    )
    pytester.runpytest_subprocess("-k", "same_ids", "--tokconform-effort=quick").assert_outcomes(passed=1, failed=1)
