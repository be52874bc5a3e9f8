"""A diff on a corpus of Python source, one line for each row: beside a plain loop, and on Spark.

The text is that of the standard library and the installed packages. Spark needs Java and pyspark.
"""

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from tokenizers import Tokenizer, normalizers

from benchmarks.timing import TOKCONFORM

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LOOP_SCRIPT = """
import sys
from tokenizers import Tokenizer
old, new = map(Tokenizer.from_file, sys.argv[1:3])
with open(sys.argv[3], encoding="utf-8") as file:
    rows = (line.removesuffix("\\n") for line in file)
    print(sum(old.encode(row).ids != new.encode(row).ids for row in rows if row))
"""


def write_corpus(path, megabytes):
    """Write the first `megabytes` of the Python files that are valid UTF-8."""
    directories = (Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib"))
    with path.open("w", encoding="utf-8") as file:
        for source in (source for directory in directories for source in sorted(directory.rglob("*.py"))):
            text = source.read_text("utf-8", errors="replace")
            if file.tell() < megabytes * 1e6 and "\ufffd" not in text:
                file.write(text)
    return path


def measure_process(*arguments):
    """Return the output, the wall seconds and the resource usage of a program, its workers included."""
    start_time = time.perf_counter()
    with subprocess.Popen(list(map(str, arguments)), stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        *_, usage = os.wait4(process.pid, 0)
    return output, time.perf_counter() - start_time, usage


def measure_diff(description, old, new, corpus):
    """Print the time of a diff beside that of a plain loop, and return the former."""
    megabytes, report = corpus.stat().st_size / 1e6, corpus.with_suffix(".json")
    _, seconds, usage = measure_process(
        *TOKCONFORM, "diff", old, new, "--corpus", corpus, "--jobs", 2, "--json", report
    )
    loop_output, loop_seconds, _ = measure_process(sys.executable, "-c", LOOP_SCRIPT, old, new, corpus)
    statistics = json.loads(report.read_text("utf-8"))["corpus"]
    assert statistics["differing"] == int(loop_output)
    print(
        f"  {description}, {megabytes:.0f} MB, {statistics['differing']:,} of {statistics['texts']:,} rows differ: "
        f"{seconds:.1f} s; a plain loop: {loop_seconds:.1f} s; {loop_seconds / seconds:.2f} times as fast\n"
        f"    {(usage.ru_utime + usage.ru_stime) / megabytes:.2f} core-seconds a MB; "
        f"{usage.ru_maxrss / 1024:.0f} MB in the largest process",
        flush=True,
    )
    return seconds


def measure_spark(old, new, corpus, local_seconds):
    from pyspark.sql import SparkSession

    from tokconform.spark import diff_dataframe

    os.environ["PYSPARK_PYTHON"] = sys.executable
    quiet_config = {"spark.log.level": "OFF", "spark.ui.showConsoleProgress": False}
    with SparkSession.builder.master("local[2]").config(map=quiet_config).getOrCreate() as spark:
        dataframe = spark.read.text(str(corpus), lineSep="\n")
        diff_dataframe(dataframe.limit(1), old, new)
        start_time = time.perf_counter()
        assert diff_dataframe(dataframe, old, new).ok
        seconds = time.perf_counter() - start_time
    print(f"  equal sides on Spark, once started: {seconds:.1f} s; the local run: {local_seconds:.1f} s")


def main(megabytes=24):
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        old, same, without_digits, prefixed = (directory / f"{name}.json" for name in ("old", "same", "new", "prefix"))
        tokenizer = Tokenizer.from_pretrained(MODEL)
        for path in (old, same):
            tokenizer.save(str(path))
        tokenizer.pre_tokenizer = tokenizer.pre_tokenizer[1]
        tokenizer.save(str(without_digits))
        tokenizer = Tokenizer.from_file(str(old))
        tokenizer.normalizer = normalizers.Prepend("~")
        tokenizer.save(str(prefixed))

        measure_diff("without Digits", old, without_digits, write_corpus(directory / "large.txt", megabytes))
        corpus = write_corpus(directory / "small.txt", megabytes / 3)
        measure_diff("with a prefix", old, prefixed, corpus)
        measure_spark(old, same, corpus, measure_diff("equal sides", old, same, corpus))
