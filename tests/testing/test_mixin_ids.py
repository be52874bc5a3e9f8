"""`from_pretrained_id` takes every spec, and a list of them."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from tests.byte_tokenizer import ByteTokenizer
from tests.pytest_projects import run_pytest
from tests.testing.test_mixin_attributes import create_test_class, get_failure_message
from tokconform import Adapter, load

PROGRAM_PATH = Path(__file__).parents[1] / "remote/line_program.py"


class ByteAdapter(Adapter):
    def __init__(self, dropped=""):
        self.wrapped, self.dropped = ByteTokenizer(), dropped

    def encode(self, text):
        return self.wrapped.encode(text.replace(self.dropped, ""))

    def decode(self, ids):
        return self.wrapped.decode(ids)


def create_spec_class(spec, **attributes):
    return create_test_class(tokenizer_class=None, from_pretrained_id=spec, **attributes)


def test_command_is_checked_and_terminated(tmp_path):
    command = shlex.join([sys.executable, str(PROGRAM_PATH), "ok", str(tmp_path / "pid")])
    cls = create_spec_class(f"cmd:{command}", integration_test_input_string="a", integration_expected_token_ids=[98])
    assert not get_failure_message(cls, "test_never_crashes")
    assert "wrong ids" in get_failure_message(cls, "test_integration")
    cls.tearDownClass()
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


@pytest.mark.parametrize("dropped", ["", "~"])
def test_adapter_is_checked_instead_of_its_wrapped_object(dropped):
    cls = create_spec_class(f"py:{__name__}:ByteAdapter", from_pretrained_kwargs={"dropped": dropped})
    assert bool(get_failure_message(cls, "test_round_trip")) == bool(dropped)
    assert type(cls.get_tokenizer()).__name__ == "ByteAdapter"


def test_get_tokenizer_returns_the_object_of_the_library(fixtures):
    path = fixtures / "byte-bpe/tokenizer.json"
    assert type(create_spec_class(path).get_tokenizer()) is type(load(path).wrapped)


def test_each_id_has_its_own_tests(pytester):
    pytester.makepyfile(
        test_ids="""
        import unittest
        import pytest
        from tokconform import TokenizerTesterMixin, register_property

        class DroppingTokenizer:
            @classmethod
            def from_pretrained(cls, name):
                tokenizer = cls()
                tokenizer.dropped = "" if name == "org/lossless" else "~"
                return tokenizer

            def encode(self, text):
                return list(text.replace(self.dropped, "").encode())

            def decode(self, ids):
                return bytes(ids).decode(errors="replace")

        class TestPlain(TokenizerTesterMixin):
            tokenizer_class = DroppingTokenizer
            from_pretrained_id = ["org/lossless", "org/lossy-1.0", "org/lossy-2.0"]
            integration_test_input_string = "~"
            integration_expected_token_ids = [126]

        class Skipping(TestPlain, unittest.TestCase):
            @pytest.mark.skip
            def test_round_trip(self):
                super().test_round_trip()

        class Single(TestPlain, unittest.TestCase):
            from_pretrained_id = "org/lossless"

        @register_property("late-round-trip")
        def check_late_property(tokenizer, samples):
            "The property is registered after the classes are defined."
            yield from ()
        """
    )
    result = run_pytest(pytester, "-k", "round_trip or integration")
    result.assert_outcomes(passed=12, failed=2, skipped=3)
    output = result.stdout.str()
    assert re.findall(r"FAILED test_ids.py::TestPlain::(\S+)", output) == [
        "test_round_trip[org/lossy-1.0]",
        "test_round_trip[org/lossy-2.0]",
    ]
    assert "Same bug" not in output


def test_overridden_get_tokenizer_receives_each_id():
    def get_tokenizer(self, pretrained_name=None):
        return ByteAdapter(pretrained_name or "")

    cls = create_spec_class(["first", "~"], get_tokenizer=get_tokenizer)
    assert not get_failure_message(cls, "test_round_trip")
    assert "differs" in get_failure_message(cls, "test_round_trip[~]")


def test_get_tokenizer_that_takes_no_id_is_rejected():
    cls = create_spec_class(["first", "second"], get_tokenizer=lambda self, **kwargs: ByteTokenizer())
    assert "pretrained_name parameter" in get_failure_message(cls, "test_round_trip[second]")


def test_known_failure_of_one_id_is_not_stale_for_another(recwarn):
    cls = create_spec_class(
        ["first", "second"],
        get_tokenizer=lambda self, pretrained_name=None: ByteTokenizer(),
        known_failures={"stateless": "why"},
        effort="standard",
    )
    assert not get_failure_message(cls, "test_stateless[second]")
    assert not recwarn
