"""Each attribute of a mixin class takes effect, or is rejected."""

import shutil
import sys
import unittest
from pathlib import Path

import pytest

from tests.byte_tokenizer import ByteTokenizer
from tests.fingerprint_suites import RARE_RULE, write_fingerprint_suite
from tests.json_files import edit_json
from tests.lowercasing_tokenizer import LowercasingTokenizer
from tests.pytest_projects import BYTE_TOKENIZER_SOURCE, run_pytest
from tokconform import TokenizerTesterMixin, check


def create_test_class(*bases, **attributes):
    bases = bases or (TokenizerTesterMixin,)
    return type(
        "Case", (*bases, unittest.TestCase), {"tokenizer_class": ByteTokenizer, "effort": "quick", **attributes}
    )


def get_failure_message(cls, test_name="test_ids_in_range"):
    """Return the failure message of the test `test_name` of `cls`, or an empty string if it passes."""
    result = unittest.TestResult()
    cls(test_name).run(result)
    assert not (result.errors or result.skipped)
    return "".join(message for _, message in result.failures)


@pytest.fixture
def suite_factory(tmp_path):
    def write_suite(name, content):
        (path := tmp_path / f"{name}.tok.yaml").write_text(content)
        return path

    return write_suite


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"suite": []}, "Did you mean 'suites'?"),
        ({"known_failure": {}}, "Did you mean 'known_failures'?"),
        ({"Require": []}, "Did you mean 'require'?"),
        ({"normaliser": "none"}, "Did you mean 'normalizer'?"),
        ({"get_tokeniser": lambda self: ByteTokenizer()}, "Did you mean 'get_tokenizer'?"),
        ({"effort": ""}, "the effort is one of"),
        ({"normalizer": "NFX"}, "no normalizer is named"),
        ({"require": "chats-*"}, "no check matches 'chats-*'"),
        ({"require": "pickle", "test_pickle": None}, "pickle is required"),
        ({"require": "pickle", "test_pickle": unittest.skip("why")(lambda self: None)}, "marked as skipped"),
        ({"setUp": lambda self: setattr(type(self), "from_pretrained_id", ["a", "b"])}, "set it in its body"),
        ({"get_tokenizers": lambda self: [ByteTokenizer(), ByteTokenizer()]}, "returned 2 tokenizers"),
        ({"setUp": lambda self: setattr(self, "suites", ["late.yaml"])}, "in the body of the class"),
        ({"setUp": lambda self: setattr(self, "from_pretrained_id", "other")}, "on the class"),
    ],
)
def test_attribute_without_effect_is_rejected(attributes, message):
    assert message in get_failure_message(create_test_class(**attributes))


def test_attributes_of_transformers_mixin_are_accepted():
    names = "rust_tokenizer_class from_pretrained_filter from_pretrained_vocab_key space_between_special_tokens"
    assert not get_failure_message(
        create_test_class(**dict.fromkeys(names.split()), get_rust_tokenizer=lambda self: None)
    )


def test_integration_text_without_expected_value_does_not_pass():
    assert "nothing to expect" in get_failure_message(
        create_test_class(integration_test_input_string="a"), "test_integration"
    )


def test_required_check_that_does_not_apply_fails():
    assert "it is required" in get_failure_message(create_test_class(require=["chat-*"]), "test_chat_prefix")


@pytest.mark.parametrize(
    ("normalizer", "should_fail"), [(None, False), ("none", True), (lambda text: text.lower(), False)]
)
def test_declared_normalizer_applies(normalizer, should_fail, capsys):
    cls = create_test_class(tokenizer_class=LowercasingTokenizer, normalizer=normalizer)
    assert bool(get_failure_message(cls, "test_round_trip")) == should_fail
    assert normalizer or "lowercases" in capsys.readouterr().err


def test_suites_of_every_base_class_run(suite_factory):
    first, second = (
        type("Base", (), {"suites": [suite_factory(name, f"cases: [{{name: {name}, text: a, expect: {{ids: [1]}}}}]")]})
        for name in ("first", "second")
    )
    cls = create_test_class(first, TokenizerTesterMixin, second)
    assert "wrong ids" in get_failure_message(cls, "test_case_first")
    assert "wrong ids" in get_failure_message(cls, "test_case_second")
    assert not callable(type("Replacing", (cls,), {"suites": []}).test_case_first)


def test_hook_of_later_base_class_applies():
    cls = create_test_class(TokenizerTesterMixin, type("Base", (), {"require": "padding"}))
    assert "it is required" in get_failure_message(cls, "test_padding")


def test_each_suite_keeps_its_reference_and_known_failures(suite_factory, tmp_path, fixtures):
    shutil.copy(fixtures / "byte-bpe/tokenizer.json", tmp_path / "same.json")
    shutil.copy(fixtures / "wordpiece/tokenizer.json", tmp_path / "different.json")
    case = "cases: [{name: first, text: a, expect: {ids: [1]}}]\n"
    suite_factory("a", f"reference: same.json\n{case}known_failures: [{{check: first, reason: why}}]")
    suite_factory("b", f"reference: different.json\n{case}")
    cls = create_test_class(tokenizer_class=None, from_pretrained_id=tmp_path / "same.json", suites=tmp_path)
    assert not get_failure_message(cls, "test_same_vocabulary")
    assert get_failure_message(cls, "test_same_vocabulary_2") and get_failure_message(cls, "test_case_first_2")


def test_fingerprint_of_later_suite_is_checked(suite_factory):
    recorded_directory = Path(__file__).parents[1] / "recorded"
    suites = [
        suite_factory("a", f"reference: {recorded_directory / 'unigram.json'}"),
        recorded_directory / "byte-bpe.yaml",
    ]
    assert "changed" in get_failure_message(create_test_class(suites=suites), "test_fingerprint")


def test_fixture_parameters_and_effort_option_apply(pytester):
    pytester.makepyfile(
        BYTE_TOKENIZER_SOURCE
        + """
import pytest

class TestTokenizer(TokenizerTesterMixin):
    effort = "quick"

    @pytest.fixture(autouse=True, params=["", "\\u0f43"], ids=["lossless", "lossy"])
    def dropped_text(self, request):
        self.dropped = request.param

    def get_tokenizer(self):
        return ByteTokenizer(self.dropped)
"""
    )
    run_pytest(pytester, "-k", "round_trip").assert_outcomes(passed=2)
    result = pytester.runpytest_subprocess("-k", "round_trip", "--tokconform-effort=standard")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["tokconform: *understood: encode, decode*", "FAILED*[[]lossy[]]*"])


@pytest.mark.parametrize(
    ("mark", "should_fail"),
    [
        (pytest.mark.skip, True),
        (pytest.mark.skipif(True, reason=""), True),
        (pytest.mark.skipif(False, reason=""), False),
    ],
)
def test_required_test_cannot_be_marked_as_skipped(mark, should_fail):
    @mark
    def test_override(self):
        pass

    cls = create_test_class(require="round-trip", test_round_trip=test_override)
    assert ("marked as skipped" in get_failure_message(cls)) == should_fail


def test_normalizer_of_suite_applies_to_replacement(suite_factory, tmp_path):
    (tmp_path / "unchanged_text.py").write_text("def normalize(text): return text")
    tokenizer = "{load: missing.json, normalizer: 'py:unchanged_text:normalize'}"
    suite = suite_factory("a", f"tokenizer: {tokenizer}\nproperties: [round-trip]")
    assert get_failure_message(create_test_class(tokenizer_class=LowercasingTokenizer, suites=suite), "test_round_trip")
    assert not get_failure_message(
        create_test_class(tokenizer_class=LowercasingTokenizer, suites=suite, normalizer=str.lower), "test_round_trip"
    )
    for replacement in (LowercasingTokenizer(), f"py:{__name__}:LowercasingTokenizer"):
        reports = [check(suite, tokenizer=replacement, normalizer=value, effort="quick") for value in (None, str.lower)]
        assert [report.exit_status for report in reports] == [1, 0]


def test_fingerprint_reads_the_file_of_the_class(tmp_path, fixtures):
    suite = write_fingerprint_suite(tmp_path, fixtures / "byte-bpe/tokenizer.json", versions={"tokenizers": "0.1"})
    path = shutil.copy(fixtures / "byte-bpe/tokenizer.json", tmp_path / "custom.json")
    edit_json(path, lambda document: document.update(normalizer=RARE_RULE))
    cls = create_test_class(tokenizer_class=None, from_pretrained_id=path, suites=suite)
    assert "tokenizer.json: normalizer" in get_failure_message(cls, "test_fingerprint")


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
@pytest.mark.parametrize(
    ("body", "expected_status"),
    [
        ("tokenizer_class = ByteTokenizer\n    def test_chat_ordinary(self): self.assertTrue(ByteTokenizer())", 0),
        (
            "from_pretrained_id = 'missing.json'\n    @unittest.expectedFailure\n"
            "    def test_chat_a(self): self.test_round_trip()",
            1,
        ),
    ],
    ids=["ordinary test passes", "setup error is expected"],
)
def test_exit_status_when_checks_are_skipped(pytester, runner, body, expected_status):
    test_class = f"class TestTokenizer(TokenizerTesterMixin, unittest.TestCase):\n    {body}"
    pytester.makepyfile(test_tokenizer=f"{BYTE_TOKENIZER_SOURCE}import unittest\n{test_class}")
    result = pytester.run(sys.executable, "-m", runner, "-kchat")
    assert result.ret == expected_status
    assert ("missing.json" in f"{result.stdout}{result.stderr}") == bool(expected_status)
