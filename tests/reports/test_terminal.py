"""The terminal report: its content, its length, and its behaviour on each stream type."""

import os
import pty
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import pytest

from tests.reports.rendering import format_failure, render_terminal
from tokconform.adapter_runtime.findings import Finding, Location
from tokconform.adapter_runtime.inputs import Input
from tokconform.results import Result

SLOW_TOKENIZER_SOURCE = """
import time

class SlowTokenizer:
    def encode(self, text):
        time.sleep(1.5 if "語 é" in text else 0)
        return [1]
"""


def format_finding(**fields):
    return format_failure(Result("p", "t", "failed", findings=[Finding(**{"input_or_text": "a", **fields})]))


def build_failure(id, text, cause):
    return Result(id, "t", "failed", findings=[Finding(text, "wrong", cause=cause)])


def test_failure_layout():
    pieces = {4: "語", 5: "Ġ\u200b", 60: "Ġ"}
    finding = Finding("a \u200b", "wrong ids", [0, 1, 2, 3, 4, 5], [0, 1, 2, 3, 4, 60, 7], "ids", cause="ids:format")
    finding = replace(finding, count=812, pieces=pieces, case='- text: "a \\u200b"\n  expect: {holds: p}')
    assert format_failure(Result("p", "t", "failed", checked=31240, findings=[finding], promise="It holds.")) == (
        """\
FAILED p: It holds.
  wrong ids
    input     "a \\u200b"
    expected  ... 2  3  4 "語"  5 "Ġ\\u200b"
    actual    ... 2  3  4 "語"  60 "Ġ"       7
                                ^ first mismatch at index 5
    cause     ids:format (812 of 31,240 inputs)
    impact    Code that relies on this property gets wrong results for inputs like this one.
    fix       Change the tokenizer so that the property holds. To accept the failure, list its cause under
              known_failures.
    To reproduce, add this to a suite's cases:
      - text: "a \\u200b"
        expect: {holds: p}"""
    )


@pytest.mark.parametrize(
    ("fields", "expected_lines"),
    [
        ({"expected": [[1], [2, 3]], "actual": [[1], [2]], "output": "ids"}, ["in        ids[1]", "expected  2  3"]),
        ({"expected": [[0, 1], [1, 2]], "actual": [[0, 1], [1, 3]], "output": "offsets"}, ["actual    [0, 1]  [1, 3]"]),
        ({"expected": [1], "actual": []}, ["actual    (none)"]),
        ({"actual": [1, 2]}, ["actual    1  2"]),
        ({"expected": "a" * 999 + "b", "actual": "a" * 999}, [f'expected  ... "{"a" * 30}b"']),
        (
            {"input_or_text": Input("a", pair="b", options={"padding": True})},
            ['pair      "b"', "options   {padding: true}"],
        ),
    ],
)
def test_first_mismatch_is_visible(fields, expected_lines):
    assert set(expected_lines) <= {line.strip() for line in format_finding(**fields).splitlines()}


def test_large_finding_is_truncated():
    long_text = "".join(map(chr, range(50_000)))
    ids = list(range(100_000))
    text = format_finding(
        input_or_text=long_text,
        message=long_text,
        expected=ids,
        actual=[*ids[:70_000], 1],
        pieces=dict.fromkeys(ids, long_text),
        python=long_text,
    )
    assert "first mismatch at index 70,000" in text
    assert len(text) < 4000


def test_findings_are_grouped_by_bug():
    results = (
        build_failure("first", "\t", "ids:tab"),
        build_failure("other", "é", "ids:latin"),
        build_failure("second", "a\t", "lost:tab"),
    )
    text = render_terminal(*results)
    assert [line for line in text.splitlines() if line.startswith("FAILED")] == ["FAILED first", "FAILED other"]
    assert "The same bug also fails second [lost:tab]" in text
    assert "One bug seems to fail 2 checks: start with first." in text
    assert "FAILED second" in render_terminal(*results, verbose=True)
    assert "same bug" not in render_terminal(results[0], replace(results[2], tokenizer="another"))


def test_failures_on_different_words_are_not_merged():
    first = build_failure("first", "abort", "aborts:lowercase")
    assert "FAILED second" in render_terminal(first, build_failure("second", "q", "dropped:lowercase"))
    assert "FAILED second" not in render_terminal(first, build_failure("second", "abort", "ids:lowercase"))


def test_property_with_distinct_finding_is_not_merged():
    both = Result("both", "t", "failed", findings=[Finding("\t", cause="ids:tab"), Finding("é", cause="ids:latin")])
    assert "FAILED both" in render_terminal(build_failure("first", "\t", "ids:tab"), both)


@pytest.mark.parametrize("tokenizer_count", [1, 10_000])
@pytest.mark.parametrize("status", ["passed", "failed", "error", "warned", "known", "skipped"])
def test_report_of_10_000_cases_is_short(status, tokenizer_count):
    def build_case_result(index):
        findings = []
        if status in ("failed", "warned", "known"):
            findings.append(Finding("a", "wrong", [1], [2], severity=status, reason=f"{index}"))
        location = Location("a.tok.yaml", index + 1)
        return Result(
            f"case {index}",
            f"t{index % tokenizer_count}",
            status,
            "case",
            1,
            findings,
            reason=f"{index}",
            location=location,
        )

    text = render_terminal(*map(build_case_result, range(10_000)), build_failure("the-property", "\t", "ids:tab"))
    assert len(text.splitlines()) < 150
    assert "FAILED the-property" in text
    assert ("9,990 more did not pass" in text) == (status in ("failed", "error"))


def test_strict_shows_a_warning_as_a_failure():
    warned = Result("p", "t", "warned", findings=[Finding("a", "odd", cause="x", severity="warned")])
    assert "warned  p [x] odd" in render_terminal(warned)
    assert "WARNED p\n  odd" in render_terminal(warned, strict=True)
    assert "--strict fails 1 warned check.\nDoes not conform" in render_terminal(warned, strict=True)


def test_conforming_model_fits_eight_lines(cli, fixtures):
    run = cli("check", fixtures / "byte-bpe", "--effort", "quick")
    assert run.status == 0
    assert len(run.stdout.splitlines()) <= 8


@pytest.fixture
def check_launcher(tmp_path, fixtures):
    """A function that starts `tokconform check` on a failing suite in a subprocess."""
    (tmp_path / "slow.py").write_text(SLOW_TOKENIZER_SOURCE)
    (tmp_path / "a.tok.yaml").write_text("properties: none\ncases: [{text: 語 é, expect: {ids: [2]}}]", "utf-8")
    base_env = {name: value for name, value in os.environ.items() if "COLOR" not in name and "GITHUB" not in name}

    def start_check(stdout, stderr, spec=fixtures / "byte-bpe/tokenizer.json", **env):
        command = [sys.executable, "-m", "tokconform", "check", "a.tok.yaml", "-t", spec]
        return subprocess.Popen(
            command, cwd=tmp_path, env={**base_env, "TERM": "xterm", **env}, stdout=stdout, stderr=stderr
        )

    return start_check


def capture_pty_output(check_launcher, **options):
    master_fd, slave_fd = pty.openpty()
    output = b""
    with check_launcher(slave_fd, slave_fd, **options), os.fdopen(master_fd, "rb", 0) as master_file, suppress(OSError):
        os.close(slave_fd)
        while chunk := master_file.read(4096):
            output += chunk
    return output.decode()


def test_terminal_output_is_coloured_unless_no_color(check_launcher):
    assert "\x1b[1;31mFAILED" in capture_pty_output(check_launcher)
    assert "\r\nFAILED " in capture_pty_output(check_launcher, NO_COLOR="1")


def test_progress_bar_is_cleared_before_report(check_launcher):
    progress_output, _, report_output = capture_pty_output(check_launcher, spec="py:slow.py:SlowTokenizer").rpartition(
        "\x1b[2K"
    )
    assert "0/1" in progress_output
    assert "\x1b[?25h" in progress_output  # the cursor is visible again
    assert "FAILED" in report_output
    assert "0/1" not in report_output


@pytest.mark.parametrize("env", [{}, {"LC_ALL": "C"}, {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}])
def test_piped_output_is_plain_in_any_locale(check_launcher, env):
    process = check_launcher(subprocess.PIPE, subprocess.PIPE, **env)
    stdout, stderr = process.communicate()
    assert (process.returncode, stderr) == (1, b"")
    assert b"\x1b" not in stdout
    assert ('"\\u8a9e \\xe9"' if "PYTHONUTF8" in env else '"語 é"') in stdout.decode()
    assert b"a.tok.yaml:2:" in stdout


def test_closed_pipe_does_not_change_exit_status(check_launcher):
    with check_launcher(subprocess.PIPE, subprocess.PIPE, GITHUB_ACTIONS="true") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)
