"""`--corpus`: the counts equal those of a direct loop over the rows, and no report contains a row's text."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tokenizers import Tokenizer

from tests.corpus.inputs import BERT_SPEC, NEW_SPEC, OLD_SPEC, generate_sentences, write_lines
from tokconform import check, diff

SECRET_ROW = "the password of Zebulon is hunter"

FAULTY_TOKENIZER_SOURCE = f"""
import os, sys, time
from tokenizers import Tokenizer

class FaultyTokenizer:
    def __init__(self, fault=""):
        self.fault, self.backend = fault, Tokenizer.from_file({NEW_SPEC!r})

    def decode(self, ids):
        return self.backend.decode(ids, skip_special_tokens=False)

    def encode(self, text):
        if self.fault == "drops":
            text = text.replace("~", "").replace("\\t", " ")
        if self.fault == "whole" and text == {SECRET_ROW!r}:
            text = text[1:]
        if self.fault == "raises" and text == {SECRET_ROW!r}:
            raise ValueError(text)
        if (self.fault == "aborts" and "~" in text) or (self.fault == "aborts-whole" and text == {SECRET_ROW!r}):
            print(text, file=sys.stderr, flush=True)
            os.abort()
        if self.fault == "hangs" and "~" in text:
            time.sleep(60)
        return self.backend.encode(text).ids
"""


@pytest.fixture
def faulty_spec(tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY_TOKENIZER_SOURCE)
    return lambda fault: f"py:{tmp_path}/faulty.py:FaultyTokenizer {fault}"


def test_statistics_match_direct_loop_for_any_job_count(cli, tmp_path):
    texts = generate_sentences(10_000)
    write_lines(tmp_path / "a.txt", texts)
    old_rows, new_rows = (
        [encoding.ids for encoding in Tokenizer.from_file(spec).encode_batch(texts)] for spec in (OLD_SPEC, NEW_SPEC)
    )
    differing_rows = [
        row for row, (old_ids, new_ids) in enumerate(zip(old_rows, new_rows, strict=True), 1) if old_ids != new_ids
    ]
    serial_run, parallel_run = (cli("diff", OLD_SPEC, NEW_SPEC, "--corpus", "a.txt", "--jobs", jobs) for jobs in (1, 3))
    assert serial_run.status == 1 and serial_run.report == parallel_run.report
    statistics = serial_run.report["corpus"]
    assert (statistics["texts"], statistics["differing"]) == (10_000, len(differing_rows))
    assert statistics["tokens"] == {"old": sum(map(len, old_rows)), "new": sum(map(len, new_rows))}
    (finding,) = serial_run.results["same-ids"]["findings"]
    assert (finding["cause"], finding["count"]) == ("pre-tokenizer:Digits", len(differing_rows))
    assert finding["file"] == "a.txt" and finding["row"] in differing_rows and len(finding["input"]["text"]) == 2
    assert (
        f"{len(differing_rows):,} of 10,000" in serial_run.stdout
        and f"a.txt, row {finding['row']}" in serial_run.stdout
    )
    assert diff(OLD_SPEC, NEW_SPEC, corpus=tmp_path / "a.txt").corpus.differing == len(differing_rows)


def test_null_row_from_stdin_is_counted(cli):
    run = cli("diff", OLD_SPEC, NEW_SPEC, "--corpus", "-", "--column", "T", stdin='{"t": "a"}\n{"t": null}\n')
    assert (run.status, run.report["corpus"]["texts"], run.report["corpus"]["nulls"]) == (0, 1, 1)
    assert "1 row (null or blank). The first is stdin, row 2" in run.stdout


def test_unknown_tokens_and_different_special_tokens_template(tmp_path):
    tokenizer = Tokenizer.from_file(BERT_SPEC)
    tokenizer.post_processor = None
    report = diff(BERT_SPEC, tokenizer, corpus=write_lines(tmp_path / "a.txt", ["a ᚠ a a", "ᚠ"]))
    assert (report.corpus.differing, report.corpus.tokens, report.corpus.unknown) == (0, (5, 5), (2, 2))
    assert [result.status for result in report.results] == ["passed", "failed", "passed"]


def test_findings_have_one_example_row_per_cause(tmp_path, faulty_spec):
    texts = ["the water is low", "one ~ cat", "in the\twater and ~ the cat", "a ~ cat in the water"]
    findings = diff(NEW_SPEC, faulty_spec("drops"), corpus=write_lines(tmp_path / "a.txt", texts))["same-ids"].findings
    assert {finding.input.text: (finding.location.line, finding.count) for finding in findings} == {
        "~": (2, 3),
        "\t": (3, 1),
    }


def test_split_text_is_counted_once(tmp_path):
    statistics = diff(
        OLD_SPEC, NEW_SPEC, corpus=write_lines(tmp_path / "a.txt", ["a", ("water " * 999 + "1 ") * 20])
    ).corpus
    assert (statistics.texts, statistics.differing, statistics.split_text_count) == (2, 1, 1)


@pytest.mark.parametrize("command", ["diff", "check"])
@pytest.mark.parametrize("fault", ["whole", "raises", "aborts-whole"])
def test_unshrinkable_row_is_omitted_from_reports(cli, tmp_path, faulty_spec, fault, command):
    write_lines(tmp_path / "a.txt", ["the cat", SECRET_ROW, "low water"])
    arguments = [NEW_SPEC, faulty_spec(fault)] if command == "diff" else [faulty_spec(fault), "--only", "round-trip"]
    report_options = [f"--{format_name}=out/{format_name}" for format_name in ("html", "junit", "markdown")]
    run = cli(command, *arguments, "--corpus", "a.txt", "--annotations", "-v", *report_options)
    (finding,) = run.report["results"][0]["findings"]
    assert (run.status, finding["row"], finding["input"], finding["expected"]) == (1, 2, {}, None)
    assert run.report["results"][0]["checked"] == 3
    outputs = [
        run.stdout,
        run.stderr,
        json.dumps(run.report),
        *(path.read_text() for path in tmp_path.glob("out/*")),
    ]
    assert not any(word in output for output in outputs for word in ("Zebulon", "hunter"))


@pytest.mark.parametrize("fault", ["aborts", "hangs"])
def test_crashing_row_is_shrunk_and_other_rows_are_evaluated(cli, tmp_path, faulty_spec, fault):
    write_lines(tmp_path / "a.txt", ["the cat", f"{SECRET_ROW} ~", "low 1", f"~ {SECRET_ROW}"])
    run = cli(
        "diff",
        OLD_SPEC,
        faulty_spec(fault),
        "--corpus",
        "a.txt",
        "--only=same-ids",
        "--timeout",
        2 if fault == "hangs" else 30,
    )
    crash, mismatch = run.results["same-ids"]["findings"]
    assert (crash["cause"], crash["input"], crash["count"], crash["row"]) == (
        f"{fault}:punctuation",
        {"text": "~"},
        2,
        2,
    )
    assert (mismatch["row"], run.report["corpus"]["differing"]) == (3, 3) and "Zebulon" not in run.stdout


def test_no_text_omits_ids_and_pieces(cli, tmp_path):
    write_lines(tmp_path / "a.txt", ["the cat", "low 1"])
    (finding,) = cli("diff", OLD_SPEC, NEW_SPEC, "--corpus", "a.txt", "--no-text").results["same-ids"]["findings"]
    assert (finding["input"], finding["expected"], finding["actual"], finding["row"]) == ({}, None, None, 2)
    assert finding["cause"] == "pre-tokenizer:Digits" and not finding.keys() & {"pieces", "case", "python"}


def test_corpus_replaces_generated_texts(cli, tmp_path, faulty_spec):
    assert not check(faulty_spec("drops"), only="round-trip", effort="quick")
    report = check(
        faulty_spec("drops"), only="round-trip", corpus=write_lines(tmp_path / "clean.txt", generate_sentences(50))
    )
    assert report and report["round-trip"].checked == report.corpus.texts == 50
    write_lines(tmp_path / "a.txt", [*generate_sentences(5000), "one ~ cat"])
    run = cli("check", faulty_spec("drops"), "--corpus", "a.txt", "--only", "round-trip")
    assert [(finding["row"], finding["count"]) for finding in run.results["round-trip"]["findings"]] == [(5001, 1)]


def test_conforming_tokenizer_passes_every_property(cli, tmp_path):
    write_lines(tmp_path / "a.txt", generate_sentences(300))
    run = cli("check", NEW_SPEC, "--corpus", "a.txt", "--effort", "quick")
    assert (
        run.status == 0 and run.results["reencode-stable"]["checked"] == 300 and "differing" not in run.report["corpus"]
    )
    assert run.results["truncation"]["status"] == "passed"


def test_known_failure_applies_and_is_never_stale(tmp_path):
    known_failures = [
        {"check": "same-ids", "cause": cause, "reason": "intended"} for cause in ("pre-tokenizer:Digits", "ids:tab")
    ]
    report = diff(
        OLD_SPEC,
        NEW_SPEC,
        corpus=write_lines(tmp_path / "a.txt", ["low 1"]),
        known_failures=known_failures,
        strict=True,
    )
    assert report and report["same-ids"].status == "known" and report.corpus.differing == 1


@pytest.mark.parametrize("is_column_old", [True, False])
def test_stored_ids_are_audited(tmp_path, is_column_old):
    texts = ["the water is low"] * 6
    valid_ids = Tokenizer.from_file(BERT_SPEC).encode(texts[0]).ids
    pad_id = Tokenizer.from_file(BERT_SPEC).token_to_id("[PAD]")
    stored_ids = [
        valid_ids,
        valid_ids[1:-1],
        [*valid_ids[:2], valid_ids[-1]],
        [*valid_ids, pad_id, pad_id],
        [valid_ids[0], 7, *valid_ids[2:]],
        None,
    ]
    pq.write_table(pa.table({"text": texts, "ids": stored_ids}), tmp_path / "a.parquet")
    specs = ("column:ids", BERT_SPEC) if is_column_old else (BERT_SPEC, "column:ids")
    report = diff(*specs, corpus=tmp_path / "a.parquet")
    findings = {finding.cause.removeprefix("stored:"): finding for finding in report["same-ids"].findings}
    rows = {cause: finding.location.line for cause, finding in findings.items()}
    assert rows == {"unframed": 2, "truncated": 3, "padded": 4, "ids": 5, "no-ids": 6} and report.corpus.differing == 5
    assert [findings["ids"].expected, findings["ids"].actual] == (
        [7, valid_ids[1]] if is_column_old else [valid_ids[1], 7]
    )


def test_struct_is_audited_field_by_field(cli, tmp_path):
    ids = Tokenizer.from_file(BERT_SPEC).encode("low").ids
    valid_fields = {"ids": ids, "type_ids": [0] * len(ids), "attention_mask": [1] * len(ids)}
    rows = [
        valid_fields,
        valid_fields | {"type_ids": valid_fields["attention_mask"]},
        valid_fields | {"attention_mask": valid_fields["type_ids"]},
    ]
    write_lines(tmp_path / "a.jsonl", (json.dumps({"text": "low", "out": row}) for row in rows))
    findings = cli("diff", "column:out", BERT_SPEC, "--corpus", "a.jsonl").results["same-ids"]["findings"]
    assert {finding["cause"]: finding["row"] for finding in findings} == {
        "stored:type_ids": 2,
        "stored:attention_mask": 3,
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["diff", OLD_SPEC, NEW_SPEC, "--corpus", "none*.txt"], "names no text"),
        (["diff", OLD_SPEC, NEW_SPEC, "--corpus", "empty.txt"], "none of its rows contains a text"),
        (["diff", OLD_SPEC, NEW_SPEC, "--column", "text"], "--column needs --corpus"),
        (
            ["diff", OLD_SPEC, NEW_SPEC, "--corpus", "a.txt", "--column", "a", "--column", "b"],
            "--column: the option accepts one value",
        ),
        (["diff", "column:ids", NEW_SPEC], "needs --corpus"),
        (["diff", "column:ids", "--corpus", "a.txt"], "with one tokenizer"),
        (["diff", OLD_SPEC, NEW_SPEC, "--corpus", "a.txt", "--for", "1s"], "Choose one"),
        (
            ["diff", OLD_SPEC, NEW_SPEC, "--corpus", "a.txt", "--only", "same-pairs"],
            "none of the chosen checks takes texts",
        ),
        (["diff", OLD_SPEC, "none.json", "--corpus", "a.txt"], "cannot load none.json"),
    ],
)
def test_invalid_usage_exits_with_error(cli, tmp_path, arguments, message):
    write_lines(tmp_path / "a.txt", ["a"])
    write_lines(tmp_path / "empty.txt", [""])
    run = cli(*arguments)
    assert run.status == 2 and message in run.stdout + run.stderr and "Traceback" not in run.stderr


def test_timeout_is_passed_to_programs_and_servers():
    from tokconform.runner.settings import Settings
    from tokconform.runner.sides import Side, open_diff_suite
    from tokconform.runner.targets import configure_suite
    from tokconform.source import Source
    from tokconform.suite.model import Suite

    def get_loader_args(spec, **settings):
        with open_diff_suite(Side(spec), Side(NEW_SPEC), Settings(**settings)) as suite:
            assert suite.reference.args == configure_suite(Suite(Source(spec)), Settings(**settings)).tokenizer.args
            return suite.reference.args

    assert (
        get_loader_args("cmd:port", timeout=120)
        == get_loader_args("http://localhost:1", timeout=120)
        == {"timeout": 110}
    )
    assert get_loader_args("cmd:port") == get_loader_args(NEW_SPEC, timeout=120) == {}
    assert get_loader_args("cmd:port", timeout=120, args={"timeout": 5}) == {"timeout": 5}
