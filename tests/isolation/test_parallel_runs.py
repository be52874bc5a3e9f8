"""Results do not depend on how a run is distributed among workers."""

import subprocess
import sys

import pytest

TOKENIZER_SOURCE = """
import os

class ByteTokenizer:
    def __init__(self, crash_trigger=None):
        self.crash_trigger = crash_trigger

    def encode(self, text):
        if self.crash_trigger and self.crash_trigger in text:
            os.abort()
        return list(text.encode(errors="surrogatepass"))
"""
PROPERTY_SOURCE = """
from tokconform import Finding, register_property

@register_property("custom")
def check_custom(tokenizer, samples):
    yield Finding(samples.texts[0], "always fails")
"""
SPEC = "py:custom_tokenizer.py:ByteTokenizer"
CASES = "cases:\n" + "".join(
    f"- {{name: c {index}, text: a, expect: {{ids: [{98 if index == 1400 else 97}]}}}}\n" for index in range(2100)
)


@pytest.fixture
def suite_runner(cli, tmp_path):
    (tmp_path / "custom_tokenizer.py").write_text(TOKENIZER_SOURCE)
    (tmp_path / "custom_property.py").write_text(PROPERTY_SOURCE)

    def run_suites(*suites):
        """Run `suites` with one job and with two, assert equal reports, and return the (id, status) pairs."""
        for index, text in enumerate(suites):
            (tmp_path / f"{index}.tok.yaml").write_text(text, "utf-8")
        serial_report, parallel_report = (cli("check", ".", "--effort=quick", "--jobs", jobs).report for jobs in (1, 2))
        assert serial_report == parallel_report
        assert not list(tmp_path.glob("__pycache__"))
        return [(result["id"], result["status"]) for result in serial_report["results"]]

    return run_suites


def test_long_suite_keeps_order_and_known_failures(suite_runner):
    known_failures = "known_failures: [{check: c 1400, reason: why}, {check: same-ids, reason: why}]\n"
    results = suite_runner(f"tokenizer: {SPEC}\nreference: {SPEC}\nproperties: none\n{known_failures}{CASES}")
    assert results[:2100] == [(f"c {index}", "known" if index == 1400 else "passed") for index in range(2100)]
    assert results[2100] == ("same-ids", "passed")


def test_reference_load_error_is_only_result(suite_runner):
    assert suite_runner(f"tokenizer: {SPEC}\nreference: missing.json\n{CASES}") == [("load", "error")]


def test_imported_property_is_scoped_to_its_suite(suite_runner, fixtures):
    plain_suite = f"tokenizer: {fixtures}/byte-bpe/tokenizer.json\n"
    ids = [id for id, _ in suite_runner(f"{plain_suite}imports: custom_property.py\nproperties: [custom]", plain_suite)]
    assert (ids[0], ids.count("custom"), len(set(ids))) == ("custom", 1, len(ids))


def test_crash_fails_same_checks(suite_runner):
    assert ("never-crashes", "failed") in suite_runner(f"tokenizer: {SPEC} 😀")


@pytest.mark.parametrize(("command", "status"), [("schema | true", 0), ("list >/dev/full", 2), ("list >&-", 0)])
def test_unwritable_stdout_prints_no_traceback(command, status):
    process = subprocess.run(f"{sys.executable} -m tokconform {command}", shell=True, capture_output=True, text=True)
    assert (process.returncode, "Traceback" in process.stderr) == (status, False)
