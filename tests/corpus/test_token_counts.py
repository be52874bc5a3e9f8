"""The unknown rate and the bytes per token of a corpus."""

import json

import pytest

from tests.corpus.inputs import write_lines
from tests.trained_tokenizers import build_trained_tokenizer
from tokconform import check, diff
from tokconform.reports import html, junit, markdown
from tokconform.reports.json import render_report

ENGLISH, RUSSIAN = "the file is not in the list", "файла нет в этом списке"


@pytest.fixture
def tokenizer():
    return build_trained_tokenizer("wordpiece")


def check_lines(tokenizer, path, lines, **options):
    return check(tokenizer, corpus=write_lines(path, lines), **{"only": "unknown-rate", **options})


@pytest.mark.parametrize(("russian_count", "status"), [(0, "passed"), (1, "passed"), (5, "warned"), (100, "failed")])
def test_status_depends_on_the_rate(tokenizer, tmp_path, russian_count, status):
    lines = [ENGLISH] * (100 - russian_count) + [RUSSIAN] * russian_count
    report = check_lines(tokenizer, tmp_path / "a.txt", lines)
    tokens = [token for line in lines for token in tokenizer.encode(line).tokens]
    [counts] = report.corpus.token_counts["Tokenizer"].values()
    assert (counts.token_count, counts.unknown_count) == (len(tokens), tokens.count("<unk>"))
    assert counts.bytes_per_token == len("".join(lines).encode()) / len(tokens)
    assert report["unknown-rate"].status == status
    assert all(finding.location.line == 101 - russian_count for finding in report["unknown-rate"].findings)


def test_large_file_does_not_hide_a_small_one(tokenizer, tmp_path):
    paths = [write_lines(tmp_path / "en.txt", [ENGLISH] * 5000), write_lines(tmp_path / "ru.txt", [RUSSIAN] * 3)]
    report = check(tokenizer, corpus=paths, only="unknown-rate", no_text=True)
    [finding] = report["unknown-rate"].findings
    assert report.exit_status == 1 and finding.location.path.endswith("ru.txt") and "100.0%" in finding.message


def test_unknown_token_in_the_text_is_not_counted(tokenizer, tmp_path):
    assert check_lines(tokenizer, tmp_path / "a.txt", ["the <unk> is <unk>"] * 20)["unknown-rate"].status == "passed"


def test_known_failure_accepts_the_rate(tokenizer, tmp_path):
    report = check_lines(tokenizer, tmp_path / "a.txt", [RUSSIAN] * 9, known_failures={"unknown-rate": "English only"})
    assert (report["unknown-rate"].status, report.exit_status) == ("known", 0)


def test_every_format_has_the_rates_whichever_checks_run(tokenizer, tmp_path):
    report = check_lines(tokenizer, tmp_path / "a.txt", [RUSSIAN], only="tokens-match-ids")
    for module in (html, junit, markdown):
        assert "100% unknown tokens, 8.40 bytes per token" in module.render_report(report)
    [encoding] = json.loads(render_report(report))["corpus"]["encodings"]
    assert (encoding["unknown_rate"], encoding["bytes_per_token"]) == (1, 8.4)


def test_diff_has_the_rates_of_both_sides(tokenizer, tmp_path):
    corpus = write_lines(tmp_path / "a.txt", [RUSSIAN])
    report = diff(tokenizer, build_trained_tokenizer("byte-level"), corpus=corpus)
    [old], [new] = (report.corpus.token_counts[side].values() for side in ("old", "new"))
    assert (old.unknown_rate, old.bytes_per_token, new.unknown_rate, new.bytes_per_token) == (1, 8.4, 0, 1)
