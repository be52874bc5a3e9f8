"""The audit of a training set: its findings, its speed beside a plain script, and its memory as the data grows tenfold.

The model is Qwen3. AUDIT_ROWS sets the number of conversations (default: 100,000).
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from transformers import AutoTokenizer

from benchmarks.timing import TOKCONFORM, get_child_cpu_time, print_comparison
from scripts.download_tokenizers import download_tokenizers
from tests.training_sets import generate_rows, inject_rows, list_faulty_rows, write_rows

MAX_LENGTH = 2048
FEATURES = ("system", "whitespace", "tools", "reasoning")

# One rendering and encoding of the row, one more for each prompt, and one decoding: the least that these checks need.
PLAIN_SCRIPT = """
import json, sys
from transformers import AutoTokenizer

tokenizer, max_length = AutoTokenizer.from_pretrained(sys.argv[1]), int(sys.argv[3])
control_tokens = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]

def find_faults(messages, tools):
    text = tokenizer.apply_chat_template(messages, tools=tools, tokenize=False)
    ids = tokenizer.encode(text, add_special_tokens=False)
    decoded, trained_count = tokenizer.decode(ids), 0
    for index, message in enumerate(messages):
        values = [message["content"], message.get("reasoning_content", "")]
        values += [json.dumps(call["function"], ensure_ascii=False) for call in message.get("tool_calls", ())]
        yield any(value.strip() not in decoded or any(token in value for token in control_tokens) for value in values)
        if message["role"] == "assistant":
            prompt = tokenizer.apply_chat_template(messages[:index], tools=tools, add_generation_prompt=True)
            start = len(prompt["input_ids"])
            end = ids.index(tokenizer.eos_token_id, start) + 1
            trained_count += end - start
            yield ids[:start] != prompt["input_ids"] or end > max_length or not any(values)
    yield not trained_count

faulty_count = 0
for line in open(sys.argv[2], encoding="utf-8"):
    row = json.loads(line)
    try:
        faulty_count += any(find_faults(row["messages"], row.get("tools")))
    except Exception:
        faulty_count += 1
print(faulty_count)
"""
PEAK_MEMORY_SCRIPT = """
import resource, subprocess, sys
assert subprocess.run(sys.argv[1:], capture_output=True).returncode == 1
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure_script(*arguments):
    """Return the wall seconds, the CPU seconds, and the number that the script prints."""
    start, start_cpu_time = time.perf_counter(), get_child_cpu_time()
    output = subprocess.check_output([sys.executable, "-c", *map(str, arguments)], stderr=subprocess.DEVNULL)
    return time.perf_counter() - start, get_child_cpu_time() - start_cpu_time, int(output)


def measure_audit(model, corpus, row_count, faulty_rows):
    """Audit `row_count` conversations, and assert that exactly the injected rows are reported."""
    rows, expected = inject_rows(generate_rows(row_count, FEATURES), row_count, faulty_rows)
    write_rows(corpus, rows)
    row_report, actual = corpus.with_name("rows.jsonl"), {}
    options = "--corpus", corpus, "--max-length", MAX_LENGTH, "--row-report", row_report, "--jobs", 2
    seconds, cpu_seconds, peak_kilobytes = measure_script(PEAK_MEMORY_SCRIPT, *TOKCONFORM, "check", model, *options)
    for entry in map(json.loads, row_report.read_text().splitlines()):
        actual.setdefault(entry["cause"], []).append(entry["row"])
    assert actual == expected, actual
    print(
        f"  {row_count:,} rows ({corpus.stat().st_size / 1e6:.0f} MB): the {len(faulty_rows)} injected rows are "
        f"reported, and no other; {peak_kilobytes / 1024:.0f} MB in the largest process",
        flush=True,
    )
    return seconds, cpu_seconds


def main():
    row_count, model = int(os.environ.get("AUDIT_ROWS", 100_000)), download_tokenizers() / "qwen3"
    faulty_rows = list_faulty_rows(AutoTokenizer.from_pretrained(model), MAX_LENGTH)
    with tempfile.TemporaryDirectory() as directory:
        corpus = Path(directory, "sft.jsonl")
        measure_audit(model, corpus, row_count // 10, faulty_rows)
        seconds, cpu_seconds = measure_audit(model, corpus, row_count, faulty_rows)
        plain_seconds, plain_cpu_seconds, faulty_count = measure_script(PLAIN_SCRIPT, model, corpus, MAX_LENGTH)
    print_comparison("wall time, with two workers", seconds, plain_seconds, "a plain script")
    print_comparison("CPU time", cpu_seconds, plain_cpu_seconds, "the script")
    print(f"  the script reports {faulty_count} rows")
