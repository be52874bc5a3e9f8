"""What the line protocol costs: GPT-2 through `tokconform serve`, beside the same tokenizer in this process."""

import shlex
import sysconfig
from pathlib import Path

from benchmarks.timing import TOKCONFORM, measure_seconds, print_comparison
from tokconform import load
from tokconform.adapter_runtime.memory import pause_garbage_collection

MODEL = "openai-community/gpt2"


def build_served_spec(spec):
    return f"cmd:{shlex.join([*TOKCONFORM, 'serve', spec])}"


def read_batches():
    """Return paragraphs of the standard library's source, in batches of the size that a check uses."""
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    texts = [text for file in files for text in file.read_text("utf-8").split("\n\n")][: 8 * 1024]
    return [texts[start : start + 1024] for start in range(0, len(texts), 1024)]


def create_encoder(spec, batches):
    tokenizer = load(spec)

    def encode_batches():
        with pause_garbage_collection():  # as in a check
            return [tokenizer.encode_plain_batch(texts) for texts in batches]

    return encode_batches


def main():
    batches = read_batches()
    for spec in (MODEL, f"tokenizers:{MODEL}"):
        encode_remotely, encode_locally = (
            create_encoder(build_served_spec(spec), batches),
            create_encoder(spec, batches),
        )
        assert encode_remotely() == encode_locally()
        seconds, baseline_seconds = measure_seconds(encode_remotely, encode_locally, repeat=2)
        print_comparison(f"ids of {spec} over the protocol", seconds, baseline_seconds, "in this process")
