"""Evaluate a corpus on executors. Each partition returns its totals in one row, so a retried task counts once."""

import math
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow
from pyspark import TaskContext
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.adapter_runtime.inputs import Options
from tokconform.api import KnownFailures, create_settings
from tokconform.corpus.arrow_reader import list_sampled_columns, read_batches, select_arrow_columns
from tokconform.corpus.chunks import Chunk, read_chunks, split_into_chunks
from tokconform.corpus.columns import SAMPLE_ROWS, Layout
from tokconform.corpus.files import create_corpus, get_file_size
from tokconform.corpus.schemas import Schema
from tokconform.corpus.statistics import CorpusTotals
from tokconform.isolation.chunk_dispatch import evaluate_chunks
from tokconform.isolation.corpus_run import configure_corpus, run_corpus
from tokconform.isolation.pool import Pool
from tokconform.reports.rows import save_row_report
from tokconform.results import Report
from tokconform.runner.settings import Settings, convert_to_tuple
from tokconform.runner.sides import Side, open_diff_suite
from tokconform.runner.targets import configure_suites
from tokconform.source import Source
from tokconform.spark.distribution import create_executor_function, distribute_source, resolve_distributed_source
from tokconform.suite.model import Suite

_DATAFRAME_LABEL = "DataFrame"
_SPEC_REQUIRED = "executors load each tokenizer from its spec. Save the tokenizer, and pass its path."
_MAX_SHARDS_PER_FILE = 8
"""Each shard reads the whole file and evaluates every n-th chunk, so more shards mean more redundant reads."""
_PARTITION_BYTES = 256 << 20
_FileShard = tuple[str, str, int, int]
"""The file name, its absolute path, the shard index and the shard count."""


def diff_dataframe(
    frame: Any,
    old: str | Path,
    new: str | Path | None = None,
    *,
    column: str | None = None,
    no_text: bool = False,
    show_text: bool = False,
    corpus_encoding: str | None = None,
    max_skipped_rows: int | str | None = None,
    row_report: str | Path | None = None,
    old_args: Options | None = None,
    new_args: Options | None = None,
    args: Options | None = None,
    only: Sequence[str] = (),
    known_failures: KnownFailures = (),
    strict: bool = False,
) -> Report:
    """Run `tokconform.diff` with the DataFrame `frame` as the corpus. Rows are numbered from 1, in its order."""
    if not all(isinstance(spec, str | Path) for spec in (old, new or old)):
        raise TokconformError(_SPEC_REQUIRED)
    corpus = create_corpus(
        _DATAFRAME_LABEL, column, no_text, show_text, corpus_encoding, max_skipped_rows, None, row_report
    )
    settings = create_settings(only, known_failures, args, "standard", 0, strict, corpus)
    sides = Side(str(old), args=old_args or {}), Side(str(new or old), args=new_args or {})
    with open_diff_suite(*sides, settings) as suite:
        return save_row_report(_run_on_dataframe(frame, suite, settings), row_report)


def check_dataframe(
    frame: Any,
    tokenizer: str | Path,
    *,
    column: str | None = None,
    no_text: bool = False,
    show_text: bool = False,
    max_skipped_rows: int | str | None = None,
    max_length: int | None = None,
    row_report: str | Path | None = None,
    args: Options | None = None,
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    known_failures: KnownFailures = (),
    strict: bool = False,
) -> Report:
    """Run `tokconform.check` with the DataFrame `frame` as the corpus. Rows are numbered from 1, in its order."""
    if not isinstance(tokenizer, str | Path):
        raise TokconformError(_SPEC_REQUIRED)
    corpus = create_corpus(_DATAFRAME_LABEL, column, no_text, show_text, None, max_skipped_rows, max_length, row_report)
    settings = create_settings(only, known_failures, args, "standard", 0, strict, corpus)
    settings = replace(settings, skip=convert_to_tuple(skip))
    [suite] = configure_suites([Suite(Source(str(tokenizer)))], settings, ())
    return save_row_report(_run_on_dataframe(frame, suite, settings), row_report)


def _run_on_dataframe(frame: Any, suite: Suite, settings: Settings) -> Report:
    assert settings.corpus
    corpus = configure_corpus([suite], replace(settings, corpus=replace(settings.corpus, paths=())))

    def select_columns(names: Iterable[str]) -> Any:
        return frame.select(*(f"`{name.replace('`', '``')}`" for name in names))

    layout = Layout("a Spark DataFrame")
    schema = pyarrow.schema([(name, _get_arrow_type(spark_type)) for name, spark_type in frame.dtypes])
    sampled_names = list_sampled_columns(schema, corpus)
    sample = select_columns(sampled_names).limit(SAMPLE_ROWS).toArrow() if sampled_names else None
    columns = select_arrow_columns("the DataFrame", schema, sample, corpus, layout)
    selected_frame = select_columns(name for name in frame.columns if name in columns)

    def scan_dataframe(_: Iterable[Chunk], suites: Sequence[Suite], settings: Settings) -> list[CorpusTotals]:
        results = _collect_partition_results(selected_frame, _evaluate_row_partition, suites[0], settings, columns)
        totals = CorpusTotals()
        row_offset = 0
        for _index, row_count, partition_totals in sorted(results):
            partition_totals.renumber_rows(row_offset)
            totals.merge_totals(partition_totals)
            row_offset += row_count
        totals.layouts = {_DATAFRAME_LABEL: layout}
        return [totals]

    corpus = replace(corpus, is_training_set=isinstance(columns, Schema))
    return run_corpus([suite], replace(settings, corpus=corpus), scan=scan_dataframe)


def _get_arrow_type(spark_type: str) -> Any:
    """Approximate `spark_type` for selecting the text column. Spark's own conversion rejects some column types."""
    if spark_type == "binary":
        return pyarrow.binary()
    if spark_type.startswith(("string", "varchar", "char")):
        return pyarrow.string()
    return pyarrow.list_(pyarrow.string()) if "string" in spark_type else pyarrow.null()


def scan_files(master: str, _: Iterable[Chunk], suites: Sequence[Suite], settings: Settings) -> list[CorpusTotals]:
    """Evaluate the corpus files on `master`, in the same chunks as a local run, so that the reports are equal."""
    assert settings.corpus
    files = settings.corpus.list_data_files()
    if not files:  # each path is unreadable, which the caller reports
        return [CorpusTotals() for _suite in suites]
    if special_files := [file for file in files if not os.path.isfile(file)]:  # noqa: PTH113
        raise TokconformError(f"--spark needs files that every executor can read, unlike {special_files[0]}.")
    with _open_spark_session(master) as spark:
        core_count = settings.jobs or spark.sparkContext.defaultParallelism
        sizes = {file: get_file_size(file) or 1 for file in files}
        total_size = sum(sizes.values())
        partition_count = max(core_count, total_size // _PARTITION_BYTES)
        shards = []
        for file, size in sizes.items():
            shard_count = min(math.ceil(partition_count * size / total_size), _MAX_SHARDS_PER_FILE)
            shards += [(file, str(Path(file).absolute()), index, shard_count) for index in range(shard_count)]
        partition_count = min(partition_count, len(shards))
        partitions = spark.range(partition_count, numPartitions=partition_count)
        suite_totals = [CorpusTotals() for _suite in suites]
        for suite, totals in zip(suites, suite_totals, strict=True):
            for result in _collect_partition_results(
                partitions, _evaluate_file_partition, suite, settings, shards, partition_count
            ):
                totals.merge_totals(result[-1])
        return suite_totals


@contextmanager
def _open_spark_session(master: str) -> Iterator[Any]:
    """Open a session on `master`. Other settings come from Spark's configuration files and environment variables."""
    if master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    config = {"spark.log.level": "OFF", "spark.ui.showConsoleProgress": sys.stderr.isatty()}
    try:
        spark = SparkSession.builder.master(master).appName("tokconform").config(map=config).getOrCreate()
    except Exception as error:  # py4j and Spark raise unrelated exception types
        raise TokconformError(f"--spark: cannot start Spark on {master}: {_describe_spark_error(error)}") from None
    with spark:
        yield spark


def _collect_partition_results(
    dataframe: Any, function: Any, suite: Suite, settings: Settings, *arguments: Any
) -> list[tuple[int, int, CorpusTotals]]:
    """Run `function` on each partition of `dataframe`, and return each partition's index, row count and totals."""
    spark = dataframe.sparkSession
    suite = _map_sources(partial(distribute_source, spark), suite)
    try:
        executor_function = create_executor_function(spark, function, suite, settings, *arguments)
        rows = dataframe.mapInArrow(executor_function, "result binary").collect()
    except Exception as error:  # py4j and Spark raise unrelated exception types
        prefix = "" if "TokconformError: " in str(error) else "the Spark job failed: "
        raise TokconformError(prefix + _describe_spark_error(error)) from error
    return [pickle.loads(row.result) for row in rows]


def _map_sources(transform: Callable[[Source], Source], suite: Suite) -> Suite:
    assert suite.tokenizer
    tokenizer, reference = transform(suite.tokenizer), suite.reference and transform(suite.reference)
    return replace(suite, tokenizer=tokenizer, reference=reference)


def _describe_spark_error(error: Exception) -> str:
    """Return a tokconform or setup error in full, and otherwise only names, since Spark may quote corpus text."""
    text = str(error)
    if match := re.search(r"(?:TokconformError|ModuleNotFoundError): (.*)|(Could not parse Master URL)", text):
        return match[1] or match[2]
    names = re.findall(r"\b[A-Z]\w+(?:Error|Exception)\b", text)
    condition = error.getCondition() if isinstance(error, PySparkException) else None
    if condition:
        names.insert(0, condition)
    return ", ".join(dict.fromkeys([*names, type(error).__name__]))


# The functions below run on an executor.


def _evaluate_file_partition(
    batches: Any, suite: Suite, settings: Settings, shards: Sequence[_FileShard], partition_count: int
) -> Iterator[Any]:
    def read_shard_chunks() -> Iterator[Chunk]:
        assert settings.corpus
        for partition_index in (index for batch in batches for index in batch["id"].to_pylist()):
            for name, path, shard_index, shard_count in shards[partition_index::partition_count]:
                yield from islice(read_chunks(name, settings.corpus, path), shard_index, None, shard_count)

    yield _serialize_partition_result(0, _evaluate_in_worker(read_shard_chunks(), suite, settings))


def _evaluate_row_partition(
    batches: Any, suite: Suite, settings: Settings, columns: list[str] | Schema
) -> Iterator[Any]:
    batch_sizes = []

    def record_batch_sizes() -> Iterator[Any]:
        for batch in batches:
            batch_sizes.append(batch.num_rows)
            yield batch

    assert settings.corpus
    chunks = split_into_chunks(_DATAFRAME_LABEL, read_batches(record_batch_sizes(), columns), settings.corpus, Layout())
    totals = _evaluate_in_worker(chunks, suite, settings)
    yield _serialize_partition_result(sum(batch_sizes), totals)


def _evaluate_in_worker(chunks: Iterable[Chunk], suite: Suite, settings: Settings) -> CorpusTotals:
    """Evaluate `chunks` in a subprocess, so that a tokenizer crash is a finding and does not abort the job."""
    suite = _map_sources(resolve_distributed_source, suite)
    with Pool(1) as pool:
        return evaluate_chunks(chunks, [suite], settings, pool)[0]


def _serialize_partition_result(row_count: int, totals: CorpusTotals) -> Any:
    return pyarrow.record_batch({"result": [pickle.dumps((TaskContext.get().partitionId(), row_count, totals))]})
