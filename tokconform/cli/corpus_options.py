"""The options that describe a corpus."""

from argparse import ArgumentParser, Namespace
from functools import partial
from importlib.util import find_spec

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.corpus.files import Corpus, create_corpus
lazy from tokconform.isolation.corpus_run import CorpusScanner
lazy from tokconform.spark.comparison import scan_files


def add_corpus_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument_group("corpus").add_argument
    add_argument(
        "--corpus",
        action="append",
        metavar="PATH",
        help="a text, JSON, CSV, Parquet or Arrow file, a directory, a glob, or - for stdin",
    )
    add_argument("--column", metavar="NAME", help="the column that contains the text or the conversation")
    add_argument(
        "--corpus-encoding", metavar="NAME", help="the encoding of the corpus, such as cp1252 (default: UTF-8)"
    )
    add_argument("--max-skipped-rows", metavar="N|N%", help="the maximum number of unevaluated rows (default: 0)")
    add_argument(
        "--max-length",
        type=int,
        metavar="N",
        help="the length at which training truncates (default: the model's limit)",
    )
    add_argument("--row-report", metavar="FILE", help="write each finding on each row as JSON Lines")
    add_argument(
        "--show-text", action="store_true", help="show corpus text verbatim in examples and exception messages"
    )
    add_argument("--no-text", action="store_true", help="omit all texts, ids and tokens from the reports")


def create_spark_scanner(master: str, corpus: Corpus | None) -> CorpusScanner:
    if not corpus:
        raise TokconformError("--spark needs --corpus.")
    if not all(map(find_spec, ("pyspark", "pyarrow", "pandas"))):
        raise TokconformError(
            "--spark needs pyspark, pyarrow and pandas. Install them with: pip install pyspark pyarrow pandas"
        )
    return partial(scan_files, master)


def parse_corpus_options(arguments: Namespace) -> Corpus | None:
    return create_corpus(
        arguments.corpus,
        arguments.column,
        arguments.no_text,
        arguments.show_text,
        arguments.corpus_encoding,
        arguments.max_skipped_rows,
        arguments.max_length,
        arguments.row_report,
    )
