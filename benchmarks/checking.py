"""The time and memory of a check, in loads: the time that a new process takes to import transformers and load once."""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from huggingface_hub import hf_hub_download
from hypothesis import given, settings, strategies
from tokenizers import Tokenizer
from transformers import AutoTokenizer

import tokconform
from benchmarks.timing import TOKCONFORM, create_command, measure_seconds, print_comparison
from scripts.download_tokenizers import download_tokenizers

GPT2 = "openai-community/gpt2"
HUB_MODELS = (
    *(GPT2, "google-bert/bert-base-uncased", "google-bert/bert-base-multilingual-cased", "google-t5/t5-small"),
    *("FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base", "HuggingFaceTB/SmolLM2-135M-Instruct"),
)
DOWNLOADED_MODELS = ("qwen3", "llama3.1", "gpt-oss")
IMPORT_PROGRAM = "from transformers import AutoTokenizer"


def measure_check(*arguments):
    """Return the seconds of `tokconform check`, the peak RSS of its largest process in MB, and its results."""
    with tempfile.TemporaryDirectory() as directory:
        report_path, start_time = Path(directory, "report.json"), time.perf_counter()
        process = subprocess.Popen([*TOKCONFORM, "check", *arguments, "--json", report_path], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)  # `usage` covers the workers too
        seconds, process.returncode = time.perf_counter() - start_time, os.waitstatus_to_exitcode(status)
        assert process.returncode in (0, 1), f"the check of {arguments} exited with status {process.returncode}"
        return seconds, usage.ru_maxrss / 1024, json.loads(report_path.read_bytes())["results"]


def measure_model(name, spec):
    program = f"{IMPORT_PROGRAM}; AutoTokenizer.from_pretrained({str(spec)!r})"
    [load_seconds] = measure_seconds(create_command(sys.executable, "-c", program), repeat=2)
    print(f"  {name}: one load takes {load_seconds:.1f} s")
    for effort in ("quick", "standard"):
        seconds, megabytes, results = measure_check(spec, "--effort", effort)
        text_count = next(result["checked"] for result in results if result["id"] == "round-trip")
        print(
            f"    {effort}: {seconds:.1f} s, {seconds / load_seconds:.1f} loads; largest process {megabytes:,.0f} MB; "
            f"{text_count:,} distinct texts",
            flush=True,
        )


def measure_several_models(specs):
    [import_seconds] = measure_seconds(create_command(sys.executable, "-c", IMPORT_PROGRAM), repeat=2)
    loads = [partial(AutoTokenizer.from_pretrained, spec) for spec in specs]
    load_seconds = sum(measure_seconds(*loads, repeat=2))
    seconds, megabytes, _ = measure_check(*specs, "--effort", "quick")
    print(
        f"  {len(specs)} models at quick: {seconds:.1f} s; largest process {megabytes:,.0f} MB; "
        f"one import: {import_seconds:.1f} s; the sum of their from_pretrained times: {load_seconds:.1f} s"
    )


def measure_round_trips():
    tokenizer, example_count, text_counts = Tokenizer.from_file(hf_hub_download(GPT2, "tokenizer.json")), 5_000, []

    @settings(max_examples=example_count, database=None, deadline=None)
    @given(strategies.text())
    def run_hypothesis_loop(text):
        assert tokenizer.decode(tokenizer.encode(text).ids, skip_special_tokens=False) == text

    def run_check():
        text_counts.append(tokconform.check(tokenizer, only="round-trip").results[0].checked)

    seconds, baseline_seconds = measure_seconds(run_check, run_hypothesis_loop, repeat=2)
    seconds, baseline_seconds = seconds / text_counts[0] * 1e5, baseline_seconds / example_count * 1e5
    print_comparison("100,000 round trips", seconds, baseline_seconds, "@given(st.text())")


def main():
    directory = download_tokenizers()
    for name, spec in {"GPT-2": GPT2, "Qwen3": directory / "qwen3", "Gemma 3": directory / "gemma3"}.items():
        measure_model(name, spec)
    measure_several_models([*HUB_MODELS, *(directory / name for name in DOWNLOADED_MODELS)])
    measure_round_trips()
