"""A training set gives the same audit in every format, and its reports keep its text private."""

import json
import sys

import pandas
import pytest
from datasets import Dataset

from tests.training_sets import create_row, generate_rows, list_causes, load_model, write_rows
from tokconform import TokconformError, check, diff
from tokconform.cli import main
from tokconform.reports import html, junit, markdown
from tokconform.reports import json as json_report
from tokconform.reports.corpus import serialize_statistics

SECRET = "Zyxwv"
ROWS = [
    {"tools": None, **row}
    for row in (*generate_rows(14, ("system", "tools", "reasoning")), create_row(f"{SECRET}<|pad|>", "b"))
]


def summarize_report(report):
    return list_causes(report), list(report.corpus.lengths.values())


@pytest.fixture(scope="module")
def expected(model):
    summary = summarize_report(check(model, corpus=ROWS))
    assert summary[0] == {"control-token": [15]} and any(row["tools"] for row in ROWS)
    return summary


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    load_model().save_pretrained(directory := tmp_path_factory.mktemp("model"))
    return directory


@pytest.mark.parametrize("options", [{}, {"on_mixed_types": "use_json"}])
def test_dataset_and_its_files_match_rows(model, expected, tmp_path, options):
    dataset = Dataset.from_list(ROWS, **options)
    dataset.to_parquet(tmp_path / "a.parquet")
    dataset.to_json(tmp_path / "a.jsonl")
    dataset.save_to_disk(tmp_path / "saved")
    for corpus in (
        dataset,
        dataset.to_iterable_dataset(),
        *(tmp_path / name for name in ("a.parquet", "a.jsonl", "saved")),
    ):
        assert summarize_report(check(model, corpus=corpus)) == expected, corpus


def test_json_text_and_csv_match_rows(model, expected, tmp_path):
    encoded_rows = [{name: json.dumps(value) for name, value in row.items()} for row in ROWS]
    for corpus in (encoded_rows, pandas.DataFrame(ROWS)):
        assert summarize_report(check(model, corpus=corpus)) == expected
        pandas.DataFrame(corpus).to_csv(tmp_path / "a.csv")
        assert summarize_report(check(model, corpus=tmp_path / "a.csv")) == ({"control-token": [16]}, expected[1])


def test_numpy_repr_in_csv_is_malformed(model, tmp_path):
    Dataset.from_list([create_row("a", "b")]).to_csv(tmp_path / "a.csv")
    assert list_causes(check(model, corpus=tmp_path / "a.csv")) == {"malformed-row": [2]}


def test_missing_values_are_ignored(model):
    parts = [{"type": "text", "text": "a", "image": None}]
    rows = [create_row(parts, "b"), {**create_row("a", "b"), "tools": [{"name": "add"}], "system": "Be brief."}]
    tokenizer = load_model(model.chat_template.replace("part.text", "'<image>' if 'image' in part else part.text"))
    assert list_causes(check(tokenizer, corpus=pandas.DataFrame(rows))) == {}


def test_messages_beside_whole_pair_are_not_its_prompt(model):
    pair = {"chosen": create_row("a", "b")["messages"], "rejected": create_row("a", "c")["messages"]}
    actual = summarize_report(check(model, corpus=[{**pair, "messages": pair["chosen"]}]))
    assert actual == summarize_report(check(model, corpus=[pair]))


def test_credentials_in_corpus_url_are_masked(model):
    with pytest.raises(TokconformError, match=r"s3://\*\*\*@bucket/a.jsonl\?\*\*\* names no"):
        check(model, corpus=f"s3://user:{SECRET}@bucket/a.jsonl?signature={SECRET}")


def test_sharegpt_matches_messages(model):
    function = {"name": "add", "arguments": {"a": 1}}
    turns = {"human": "Add.", "function_call": json.dumps(function), "observation": "2", "gpt": "Two."}
    row = {"system": "Be brief.", "conversations": [{"from": key, "value": value} for key, value in turns.items()]}
    roles = {"system": "Be brief.", "user": "Add.", "tool": "2", "assistant": "Two."}
    messages = [{"role": key, "content": value} for key, value in roles.items()]
    messages.insert(2, {"role": "assistant", "tool_calls": [{"type": "function", "function": function}]})
    report = check(model, corpus=[row])
    assert report.ok and summarize_report(report) == summarize_report(
        check(model, corpus=[{"chat": messages}], column="chat")
    )
    assert report.corpus.layouts == {"corpus": "Python objects, schema ShareGPT conversations with system"}


def test_length_statistics_are_exact(model):
    rows = [{"input_ids": [5] * length, "labels": [5] * length} for length in (10, 64, 65, 300)]
    [data] = serialize_statistics(check(model, corpus=rows).corpus)["lengths"]
    assert (data["tokens"], data["trained_tokens"], data["percentiles"]["50"], data["percentiles"]["90"]) == (
        439,
        439,
        64,
        300,
    )
    histogram = [tuple(entry.values()) for entry in data["histogram"]]
    assert histogram == [(64, 2, 2, 237), (128, 1, 1, 172), (256, 0, 1, 44), (512, 1, 0, 0)]


@pytest.mark.parametrize("options", [{}, {"no_text": True}, {"show_text": True}])
def test_reports_quote_rows_only_with_show_text(options):
    tokenizer = load_model("{{ raise_exception(messages[0].content) if messages[2] }}{{ messages }}")
    rows = [ROWS[-1], {"messages": ROWS[-1]["messages"] * 2}, {"messages": [{"role": SECRET, SECRET: f"{SECRET}\n"}]}]
    report = check(tokenizer, corpus=rows, **options)
    for module in (html, json_report, junit, markdown):
        text = module.render_report(report)
        assert (
            (SECRET in text) == ("show_text" in options)
            and "rejected" in text
            and "are trained" in text.replace("trained_tokens", "are trained")
        )


def test_unreadable_and_mixed_rows_are_not_evaluated(model, tmp_path):
    (tmp_path / "a.jsonl").write_text(f'{json.dumps(ROWS[0])}\n{{"messages": [\n{json.dumps(ROWS[1])}\n')
    (tmp_path / "b.txt").write_text("the water\n")
    report = check(model, corpus=tmp_path)
    assert report.exit_status == 2 and list_causes(report) == {"malformed": [2], "mixed": [1]}
    with pytest.raises(TokconformError, match="--max-length is for"):
        check(model, corpus=tmp_path / "b.txt", max_length=5)
    with pytest.raises(TokconformError, match="would overwrite"):
        check(model, corpus=ROWS[:1], row_report=tmp_path / "a.jsonl")


def test_row_report_lists_failing_texts(fixtures, tmp_path):
    rows = [{"text": text} for text in ("the water", "we sold 1 cat", "low", "and 2 more")]
    diff(
        fixtures / "pipelines/smollm-2.json",
        fixtures / "byte-bpe/tokenizer.json",
        corpus=rows,
        only="same-ids",
        row_report=tmp_path / "rows.jsonl",
    )
    entries = list(map(json.loads, (tmp_path / "rows.jsonl").read_text().splitlines()))
    assert entries[0] == {
        "file": "corpus",
        "row": 2,
        "check": "same-ids",
        "cause": "pre-tokenizer:Digits",
        "status": "failed",
    }
    assert {entry["row"] for entry in entries} <= {2, 4}


def test_show_rejects_missing_row(model_directory, tmp_path, capsys):
    assert (
        main(["show", str(model_directory), "--corpus", str(write_rows(tmp_path / "a.jsonl", ROWS)), "--row", "16"])
        == 2
    )
    assert "has no row 16" in capsys.readouterr().err


@pytest.mark.needs("java", "pyspark")
def test_spark_matches_local_run(model, model_directory, expected, tmp_path, monkeypatch):
    from pyspark.sql import SparkSession

    from tokconform.spark import check_dataframe

    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    Dataset.from_list(ROWS).to_parquet(corpus := tmp_path / "a.parquet")
    spark = SparkSession.builder.master("local[1]").getOrCreate()
    assert summarize_report(check_dataframe(spark.read.parquet(str(corpus)), model_directory)) == expected
    outputs = [f"--json={tmp_path}/report.json", f"--row-report={tmp_path}/spark.jsonl"]
    assert main(["check", str(model_directory), "--corpus", str(corpus), "--spark", "local[1]", *outputs]) == 1
    local_report = check(model_directory, corpus=corpus, row_report=tmp_path / "local.jsonl")
    assert json.loads((tmp_path / "report.json").read_text()) == json.loads(json_report.render_report(local_report))
    assert (tmp_path / "spark.jsonl").read_text() == (tmp_path / "local.jsonl").read_text() != ""
