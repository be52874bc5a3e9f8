"""Golden cases through the CLI and pytest, beside the same assertions as syrupy snapshots."""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from benchmarks.timing import PYTEST, TOKCONFORM, create_command, measure_seconds, print_comparison
from tokconform.generators.edge_cases import FRAGMENTS
from tokconform.suite.write import format_case

SNAPSHOT_TESTS = """
import json, pathlib, pytest, tokenizers

TOKENIZER = tokenizers.Tokenizer.from_file({path!r})

@pytest.mark.parametrize("text", json.loads(pathlib.Path("texts.json").read_text()))
def test_text(text, snapshot):
    ids = TOKENIZER.encode(text).ids
    assert {{"ids": ids, "decoded": TOKENIZER.decode(ids, skip_special_tokens=False)}} == snapshot
"""
PEAK_MEMORY_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)
"""


def write_suite(directory, path, count):
    tokenizer, generator = Tokenizer.from_file(path), random.Random(count)
    texts = [" ".join(generator.sample(FRAGMENTS, 3)) for _ in range(count)]
    cases = (
        format_case(
            {"name": f"case {index}", "text": text, "expect": {"ids": tokenizer.encode(text).ids, "decoded": text}}
        )
        for index, text in enumerate(texts)
    )
    suite = directory / f"{count}.tok.yaml"
    suite.write_text("\n".join([f"tokenizer: {path}", "properties: none", "cases:", *cases]), "utf-8")
    return suite, texts


def compare_with_syrupy(directory, path):
    suite, texts = write_suite(directory, path, 2_000)
    (directory / "texts.json").write_text(json.dumps(texts))
    (directory / "test_snapshots.py").write_text(SNAPSHOT_TESTS.format(path=path))
    create_command(*PYTEST, "test_snapshots.py", "--snapshot-update", cwd=directory)()
    cli_seconds, plugin_seconds, syrupy_seconds = measure_seconds(
        create_command(*TOKCONFORM, "check", suite),
        create_command(*PYTEST, suite, "-p", "no:syrupy", cwd=directory),
        create_command(*PYTEST, "test_snapshots.py", cwd=directory),
    )
    print_comparison("2,000 cases, CLI", cli_seconds, syrupy_seconds, "syrupy")
    print_comparison("2,000 cases, pytest", plugin_seconds, syrupy_seconds, "syrupy")


def measure_large_suite(directory, path):
    suite, _ = write_suite(directory, path, 20_000)
    start_time = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY_SCRIPT, *TOKCONFORM, "check", suite], text=True)
    print(f"  20,000 cases, CLI: {time.perf_counter() - start_time:.1f} s; {peak.strip()} MB in the largest process")


def main():
    path = hf_hub_download("openai-community/gpt2", "tokenizer.json")
    with tempfile.TemporaryDirectory() as directory:
        compare_with_syrupy(Path(directory), path)
        measure_large_suite(Path(directory), path)
