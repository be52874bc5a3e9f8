"""A corpus conforms only if each of its rows and files was evaluated."""

import gzip
import json
import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tokenizers import Tokenizer

from tests.corpus.adapters import ByteAdapter, create_raising_adapter
from tests.corpus.inputs import BERT_SPEC, NEW_SPEC, OLD_SPEC, write_lines
from tokconform import TokconformError, Unsupported, check, diff
from tokconform.corpus import long_texts


@pytest.fixture
def mixed_corpus(tmp_path):
    """200 rows, of which rows 3 and 4 are in cp1252."""
    (tmp_path / "a.txt").write_bytes(b"a\nb\n\xe9\n\xe8\n" + b"c\n" * 196)
    return tmp_path / "a.txt"


@pytest.mark.parametrize(("limit", "status"), [(None, 2), (1, 2), (2, 0), ("2", 0), ("0.9%", 2), ("1%", 0)])
def test_max_skipped_rows_is_a_count_or_a_percentage(mixed_corpus, limit, status):
    report = diff(ByteAdapter(), ByteAdapter(), corpus=mixed_corpus, max_skipped_rows=limit)
    assert report.exit_status == status and report.corpus.skipped_rows["undecodable"][0] == 2


def test_report_states_a_failure_and_the_skipped_rows(cli, mixed_corpus):
    mixed_corpus.write_bytes(mixed_corpus.read_bytes() + b"low 1\n")
    run = cli("diff", OLD_SPEC, NEW_SPEC, "--corpus", "a.txt")
    assert (run.status, run.results["same-ids"]["status"], run.results["corpus"]["status"]) == (1, "failed", "error")
    output = " ".join(run.stdout.split())
    assert all(part in output for part in ("2 of 201", "not valid UTF-8", "a.txt, row 3", "--corpus-encoding"))
    assert "Read as plain text: a.txt." in output
    run = cli(
        "diff", NEW_SPEC, NEW_SPEC, "--corpus", "a.txt", "--corpus-encoding", "Windows-1252", "--max-skipped-rows", "0"
    )
    assert (run.status, run.report["corpus"]["texts"]) == (0, 201)


def test_null_and_blank_rows_are_neither_skipped_nor_counted(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", ['{"text": "a"}', *['{"text": null}', '{"text": ""}', "{}", "null"] * 5])
    assert diff(ByteAdapter(), ByteAdapter(), corpus=path).ok
    write_lines(path, [path.read_text(), '{"text": 1}'])
    assert "1 of 2" in diff(ByteAdapter(), ByteAdapter(), corpus=path, max_skipped_rows="49%")["corpus"].reason


@pytest.mark.parametrize("only", [(), "same-decoding"])
def test_rows_that_raise_on_both_sides_are_skipped(tmp_path, only):
    path = write_lines(tmp_path / "a.txt", ["a", "b ~", "~"])
    report = diff(
        create_raising_adapter("~", ValueError), create_raising_adapter("~", KeyError), corpus=path, only=only
    )
    count, first_location = report.corpus.skipped_rows["raised"]
    assert (report.exit_status, count, first_location.line) == (2, 2, 2)


@pytest.mark.parametrize("command", ["diff", "check", "audit"])
def test_unsupported_rows_are_skipped_and_hide_no_failure(tmp_path, command):
    rows = [{"text": text, "ids": list(text.encode())} for text in ["~"] * 50 + ["b", "a#"]]
    path = write_lines(tmp_path / "a.jsonl", map(json.dumps, rows))
    reject_tilde = create_raising_adapter("~", Unsupported).transform
    for transform, status in ((reject_tilde, 2), (lambda text: reject_tilde(text).replace("#", "$"), 1)):
        if command == "check":
            report = check(ByteAdapter(transform), corpus=path, only="round-trip")
        else:
            report = diff(ByteAdapter() if command == "diff" else "column:ids", ByteAdapter(transform), corpus=path)
        assert (report.exit_status, report.corpus.skipped_rows["unsupported"][0]) == (status, 50)
        assert report.results[0].checked == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [("b.txt.gz", gzip.compress(b"a\n" * 99, mtime=0)[:-9]), ("b.orc", b"ORC"), ("b.csv", b"title,body\na,b\n")],
    ids=["truncated", "unsupported", "ambiguous"],
)
def test_unread_file_is_error_and_failure_takes_precedence(tmp_path, name, content):
    write_lines(tmp_path / "a.txt", ["a"])
    (tmp_path / name).write_bytes(content)
    for new_tokenizer, status in ((ByteAdapter(), 2), (ByteAdapter(str.upper), 1)):
        report = diff(ByteAdapter(), new_tokenizer, corpus=tmp_path, max_skipped_rows="100%")
        assert report.exit_status == status and name in report["corpus"].reason


@pytest.mark.parametrize("pattern", ["data", "data/**/*.txt", "data/*/a.txt"])
def test_unreadable_directory_is_an_error(tmp_path, pattern):
    for name in ("public", "private"):
        (tmp_path / "data" / name).mkdir(parents=True)
        write_lines(tmp_path / "data" / name / "a.txt", ["a"])
    (tmp_path / "data/private").chmod(0)
    prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    command = [*prefix, sys.executable, "-m", "tokconform", "diff", OLD_SPEC, NEW_SPEC, "--corpus", pattern]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    (tmp_path / "data/private").chmod(0o700)
    assert process.returncode == 2 and "data/private: Permission denied" in process.stdout


def test_rows_outside_every_precondition_are_counted(tmp_path):
    report = check(BERT_SPEC, corpus=write_lines(tmp_path / "a.txt", ["low", "ᚠ"]), only="round-trip")
    assert report.ok and report.corpus.skipped_rows["inapplicable"][0] == 1
    report = check(
        BERT_SPEC, corpus=write_lines(tmp_path / "a.txt", ["ᚠ"]), only=["round-trip", "truncation"], effort="quick"
    )
    assert report.exit_status == 2 and "No row was evaluated" in report["corpus"].reason


def test_nested_texts_are_not_evaluated(tmp_path):
    rows = [{"id": "first", "sections": [{"title": "b", "content": "a"}]}]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    with pytest.raises(TokconformError, match="a list or an object"):
        diff(ByteAdapter(), ByteAdapter(), corpus=tmp_path / "a.parquet")


def test_text_between_added_tokens_is_evaluated(tmp_path):
    document = json.loads(Tokenizer.from_file(NEW_SPEC).to_str())
    document["decoder"] = {
        "type": "Sequence",
        "decoders": [document["decoder"], {"type": "Replace", "pattern": {"String": "~"}, "content": "-"}],
    }
    path = write_lines(tmp_path / "a.txt", ["a<|endoftext|>b", "<|endoftext|>c<|endoftext|>d~<|endoftext|>"])
    result = check(Tokenizer.from_str(json.dumps(document)), corpus=path, only="round-trip")["round-trip"]
    assert result.checked == 2
    assert [(finding.input.text, finding.location.line) for finding in result.findings] == [("~", 2)]


@pytest.mark.parametrize("max_whole_length", [5000, 1_000_000])
def test_difference_across_the_split_of_a_long_text_is_found(tmp_path, monkeypatch, max_whole_length):
    monkeypatch.setattr(long_texts, "PART_LENGTH", 2000)
    monkeypatch.setattr(long_texts, "MAX_WHOLE_LENGTH", max_whole_length)
    path = write_lines(tmp_path / "a.txt", ["a" * 1999 + "<>" + "a" * 4000])
    report = diff(ByteAdapter(), ByteAdapter(lambda text: text.replace("<>", "!=")), corpus=path)
    assert (report.corpus.differing, report.corpus.tokens) == (1, (6001, 6001))
    assert [finding.input.text for finding in report["same-ids"].findings] == ["<>"]


def test_difference_that_needs_the_whole_long_text_is_found(tmp_path):
    path = write_lines(tmp_path / "a.txt", ["water " * 20_000])
    assert (
        diff(ByteAdapter(), ByteAdapter(lambda text: text[:110_000]), corpus=path, only="same-ids").corpus.differing
        == 1
    )


def test_default_truncation_finding_names_truncated_row(tmp_path):
    truncating_tokenizer = Tokenizer.from_file(NEW_SPEC)
    truncating_tokenizer.enable_truncation(64)
    [finding] = diff(NEW_SPEC, truncating_tokenizer, corpus=write_lines(tmp_path / "a.txt", ["low"]))[
        "same-framing"
    ].findings
    assert (finding.cause, finding.location) == ("default-truncation", None)
    report = diff(
        NEW_SPEC, truncating_tokenizer, corpus=write_lines(tmp_path / "a.txt", ["low"] * 5000 + ["low " * 100])
    )
    assert [(finding.cause, finding.location.line) for finding in report["same-framing"].findings] == [
        ("default-truncation", 5001)
    ]


@pytest.mark.parametrize(
    "option",
    [{"column": "a"}, {"no_text": True}, {"show_text": True}, {"corpus_encoding": "ascii"}, {"max_skipped_rows": 0}],
)
def test_option_needs_a_corpus(option):
    with pytest.raises(TokconformError, match=f"--{next(iter(option)).replace('_', '-')} needs --corpus"):
        check(ByteAdapter(), **option)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"corpus": ""}, "--corpus is blank"),
        ({"corpus": []}, "--corpus is blank"),
        ({"column": " "}, "--column is blank"),
        ({"corpus_encoding": ""}, "--corpus-encoding is blank"),
        ({"max_skipped_rows": ""}, "--max-skipped-rows is blank"),
        ({"no_text": True, "show_text": True}, "contradict"),
        ({"corpus_encoding": "base64"}, "not a text encoding"),
        *(({"max_skipped_rows": limit}, "a count such as") for limit in (-1, 0.01, "101%", "nan%", True)),
        ({"column": "text"}, "plain text, and has no column"),
        ({"corpus": "a.parquet", "corpus_encoding": "cp1252"}, "only Parquet or Arrow strings"),
    ],
)
def test_invalid_option_is_rejected(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "a.txt", ["a"])
    pq.write_table(pa.table({"text": ["a"]}), "a.parquet")
    with pytest.raises(TokconformError, match=message):
        diff(ByteAdapter(), ByteAdapter(), **{"corpus": "a.txt", **options})
