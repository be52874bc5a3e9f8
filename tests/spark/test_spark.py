"""A run on Spark produces the same report as a local run."""

import json
import sys
from compression import zstd

import pytest
from tokenizers import Tokenizer

from tests.adapter_runtime.loading.hub_cache import create_hub_cache
from tests.corpus.inputs import BERT_SPEC, FIXTURES, NEW_SPEC, OLD_SPEC, generate_sentences, write_lines
from tokconform import TokconformError, diff

pytestmark = pytest.mark.needs("java", "pyspark")

FLAKY_LOADER_SOURCE = """
import os
from pathlib import Path
from tokenizers import Tokenizer

def load(file, marker_directory):
    '''Fail the first load on an executor, and record each later one as a file in `marker_directory`.'''
    if Path(__file__).parent != Path(marker_directory):
        try:
            Path(marker_directory, "failed").touch(exist_ok=False)
        except FileExistsError:
            Path(marker_directory, f"loaded-{os.getpid()}").touch()
        else:
            raise OSError("transient failure")
    return Tokenizer.from_file(file)
"""


def test_report_matches_local_run_after_task_retry(cli, tmp_path):
    (tmp_path / "flaky.py").write_text(FLAKY_LOADER_SOURCE)
    (tmp_path / "data").mkdir()
    write_lines(tmp_path / "data/a.txt", [*generate_sentences(14_000), "one\rrow 1"])
    with (tmp_path / "data/a.txt").open("ab") as file:
        file.write(b"\xff\n")
    (tmp_path / "data/b.json.zst").write_bytes(zstd.compress(b'[{"text": "low"}, {"text": '))
    arguments = "diff", OLD_SPEC, f"py:flaky.py:load {NEW_SPEC} {tmp_path}", "--corpus", "data"
    local_run = cli(*arguments)
    assert not (tmp_path / "failed").exists()
    spark_run = cli(*arguments, "--spark", "local-cluster[1,2,1024]")
    assert spark_run.status == 1 and spark_run.report == local_run.report, spark_run.stderr
    assert (local_run.report["corpus"]["texts"], local_run.report["corpus"]["undecodable"]) == (14_001, 1)
    assert list(local_run.report["corpus"]["unread_files"]) == ["data/b.json.zst"]
    assert (tmp_path / "failed").exists() and len(list(tmp_path.glob("loaded-*"))) == 2  # once per partition
    assert {path.name for path in tmp_path.iterdir() if "loaded" not in path.name} <= {
        "flaky.py",
        "data",
        "failed",
        "__pycache__",
    }


def test_executor_error_is_reported_without_traceback(cli, tmp_path):
    write_lines(tmp_path / "a.csv", ["title,body", "a,b"])
    run = cli("diff", OLD_SPEC, NEW_SPEC, "--corpus", "a.csv", "--spark", "local[2]")
    assert run.status == 2 and "a.csv: pass --column" in run.stderr and "Traceback" not in run.stderr


@pytest.fixture(scope="module")
def spark():
    from pyspark.sql import SparkSession

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        builder = SparkSession.builder.master("local[2]").config("spark.executorEnv.HF_HUB_OFFLINE", "1")
        with builder.getOrCreate() as session:
            yield session


def test_dataframe_statistics_and_rows_match_file(spark, tmp_path):
    from tokconform.spark import diff_dataframe

    texts = ["the cat"] * 700 + [None, "the low 1", "the water is low 1"]
    write_lines(tmp_path / "a.jsonl", (json.dumps({"text": text}) for text in texts))
    dataframe = spark.createDataFrame(list(enumerate(texts)), "n int, text string")
    spark_report, local_report = (
        diff_dataframe(dataframe, OLD_SPEC, NEW_SPEC),
        diff(OLD_SPEC, NEW_SPEC, corpus=tmp_path / "a.jsonl"),
    )
    assert dataframe.rdd.getNumPartitions() == 2
    assert (spark_report.corpus.texts, spark_report.corpus.differing, spark_report.corpus.tokens) == (
        702,
        2,
        local_report.corpus.tokens,
    )
    for side in ("old", "new"):
        [spark_counts], [local_counts] = (
            report.corpus.token_counts[side].values() for report in (spark_report, local_report)
        )
        assert spark_counts == local_counts
    assert spark_report.corpus.skipped_rows["nulls"][1].line == 701
    assert [(finding.location.line, finding.count) for finding in spark_report["same-ids"].findings] == [(702, 2)]


def test_skipped_rows_of_a_dataframe_need_max_skipped_rows(spark):
    from tokconform.spark import diff_dataframe

    dataframe = spark.createDataFrame([("a1", b"low"), ("a2", b"caf\xe9")], "ref string, raw binary").coalesce(1)
    report = diff_dataframe(dataframe, OLD_SPEC, NEW_SPEC)
    assert report.exit_status == 2 and "DataFrame, row 2" in report["corpus"].reason
    assert report.corpus.layouts == {"DataFrame": "a Spark DataFrame, column raw"}
    assert diff_dataframe(dataframe, OLD_SPEC, NEW_SPEC, max_skipped_rows="50%").ok


def test_executors_receive_files_of_named_revision(spark, fixtures, tmp_path, monkeypatch):
    from tokconform.spark import TextEncoder

    hub_cache_args = create_hub_cache(fixtures, tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", hub_cache_args["cache_dir"])
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    old_ids, main_ids = (
        Tokenizer.from_file(path).encode("low 1").ids for path in (NEW_SPEC, str(FIXTURES / "pipelines/qwen-2.json"))
    )
    dataframe = spark.createDataFrame([("low 1",)], "text string").coalesce(1)
    encoded = TextEncoder(inputCol="text", outputCol="out", name="org/model@old").transform(dataframe)
    assert encoded.first().out.ids == old_ids != main_ids


def test_one_changed_id_in_100_000_rows_is_found_with_its_row(spark, cli, tmp_path):
    from pyspark.sql import functions

    from tokconform.spark import TextEncoder, diff_dataframe

    dataframe = spark.range(100_000).withColumn("text", functions.concat(functions.lit("low "), "id"))
    encoded = TextEncoder(inputCol="text", outputCol="out", name=BERT_SPEC).encode(dataframe).cache()
    assert encoded.dtypes[-1] == (
        "out",
        "struct<ids:array<bigint>,type_ids:array<bigint>,attention_mask:array<bigint>>",
    )
    ids = functions.transform(
        "out.ids",
        lambda id, index: functions.when((functions.col("id") == 77_776) & (index == 1), id + 1).otherwise(id),
    )
    changed = encoded.withColumn("out", functions.col("out").withField("ids", ids))
    report = diff_dataframe(changed, "column:out", BERT_SPEC)
    assert (report.corpus.texts, report.corpus.differing) == (100_000, 1)
    assert [(finding.cause, finding.location.line) for finding in report["same-ids"].findings] == [
        ("stored:ids", 77_777)
    ]
    changed.write.parquet(str(tmp_path / "out"))
    (finding,) = cli("diff", "column:out", BERT_SPEC, "--corpus", "out").results["same-ids"]["findings"]
    assert (finding["count"], finding["row"]) == (1, 27_777) and "part-00001" in finding["file"]


@pytest.mark.parametrize("name", ["openai-community/gpt2", "tokenizers:openai-community/gpt2"])
def test_executors_need_no_hub(spark, tmp_path, name):
    from tokconform.spark import TextEncoder

    dataframe = spark.createDataFrame([("Hello world",)], "text string").coalesce(1)
    assert TextEncoder(inputCol="text", outputCol="out", name=name).transform(dataframe).first().out.ids == [15496, 995]


def test_row_is_not_padded_to_batch_length(spark):
    from tokconform.spark import TextEncoder

    name, texts = str(FIXTURES / "padding/longest.json"), ["a", "the water is low"]
    dataframe = spark.createDataFrame([(text,) for text in texts], "text string").coalesce(1)
    rows = TextEncoder(inputCol="text", outputCol="out", name=name).transform(dataframe).collect()
    assert [row.out.ids for row in rows] == [Tokenizer.from_file(name).encode(text).ids for text in texts]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"inputCol": "n"}, "must be a string, and is int"),
        ({"inputCol": "body"}, "no column 'body'"),
        ({"outputCol": "n"}, "already a column"),
        ({"name": None}, "needs its name"),
        ({"name": "none.json"}, "cannot load none.json"),
    ],
)
def test_encoder_validates_params_before_running_tasks(spark, params, message):
    from tokconform.spark import TextEncoder

    encoder = TextEncoder(**{"inputCol": "text", "outputCol": "out", "name": BERT_SPEC, **params})
    with pytest.raises(TokconformError, match=message):
        encoder.transform(spark.createDataFrame([], "n int, text string"))
