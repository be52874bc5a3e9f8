"""The per-topic scorecard at the end of a run of the built-in suites."""

import os
import re

import pytest

from tests.reports.parsing import parse_markdown_tokens
from tokconform.adapter_runtime.findings import Finding
from tokconform.reports.scorecard import build_scorecard
from tokconform.results import Report, Result

PORT_SOURCE = """
from tokenizers import Tokenizer

def load(file):
    if "word-level" in file:
        raise ValueError("no WordLevel here")
    tokenizer = Tokenizer.from_file(file)
    if "lowercase" in file:
        tokenizer.normalizer = None
    return tokenizer
"""


def parse_scorecard(stdout):
    rows = re.findall(r"^([a-z-]+) +(\d+) +(\d+) +(\d+)", stdout, re.MULTILINE)
    return {topic: list(map(int, counts)) for topic, *counts in rows}


def test_every_report_has_the_same_table(cli, tmp_path):
    (tmp_path / "port.py").write_text(PORT_SOURCE)
    topics = "builtin:normalizers", "builtin:models"
    run = cli("check", *topics, "-t", "py:port.py:load {file}", "--markdown", "a.md", "--html", "a.html")
    scored_results = [result for result in run.report["results"] if "topic" in result]
    expected_table = {
        topic: [
            sum(result["status"] == status and topic in (result["topic"], "total") for result in scored_results)
            for status in ("passed", "failed", "skipped")
        ]
        for topic in ("normalizers", "models", "total")
    }
    assert run.status == 1
    assert [[bool(number) for number in row] for row in expected_table.values()] == [[1, 1, 0], [1, 0, 1], [1, 1, 1]]
    assert len(scored_results) < len(run.report["results"])  # the disputed cases

    assert parse_scorecard(run.stdout) == expected_table
    assert re.search(r"^normalizers .* lowercase", run.stdout, re.MULTILINE)
    assert "[models/word-level] cannot load: ValueError: no WordLevel here" in run.stdout
    json_table = {row["topic"]: [row["passed"], row["wrong"], row["unsupported"]] for row in run.report["scorecard"]}
    assert {**json_table, "total": expected_table["total"]} == expected_table
    markdown_text = " ".join(
        token.content for token in parse_markdown_tokens((tmp_path / "a.md").read_text()) if token.content
    )
    html_text = re.sub("(<.*?>)+", " ", (tmp_path / "a.html").read_text())
    for topic, counts in expected_table.items():
        row = " ".join(map(str, [topic, *counts]))
        assert row in markdown_text
        assert row in html_text


def test_unsupported_case_fails_only_if_strict(cli, tmp_path):
    (tmp_path / "port.py").write_text(PORT_SOURCE)
    command = "check", "builtin:models", "-t", "py:port.py:load {file}"
    assert cli(*command).status == 0
    run = cli(*command, "--strict")
    assert run.status == 1
    assert f"--strict fails {parse_scorecard(run.stdout)['total'][2]} unsupported cases." in run.stdout


def test_invalid_spec_is_reported_once_in_24_lines(cli):
    run = cli("check", "builtin", "-t", "py:tokei:Tokenizer.from_json {file}")
    assert run.status == 2
    assert run.stdout.count("No module named 'tokei'") == 1
    assert len(run.stdout.splitlines()) <= 24


@pytest.mark.needs("PORTS_PYTHON")
@pytest.mark.parametrize("loader", ["tokie:Tokenizer.from_json", "kitoken:Kitoken.from_tokenizers_file"])
def test_real_port_report_is_short(cli, fixtures, loader):
    spec, env = f"py:{loader} {{file}}", {"PYTHONPATH": str(fixtures.parent)}
    run = cli("check", "builtin", "-t", spec, "--python", os.environ["PORTS_PYTHON"], env=env)
    assert parse_scorecard(run.stdout)["total"][1] == run.report["counts"]["failed"] > 100
    assert run.stdout.count("FAILED") == 3
    assert len(run.stdout.splitlines()) < 80


def test_known_failures_do_not_change_score():
    known = Result("a", "t", "known", "case", findings=[Finding("", cause="ids", severity="known")], topic="models")
    stale = Result("b", "t", "failed", "case", findings=[Finding("", cause="stale")], topic="decoders")
    counts = [list(score.counts.values()) for score in build_scorecard(Report([known, stale]))]
    assert counts == [[0, 1, 0], [1, 0, 0]]
