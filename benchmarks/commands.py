"""Each command and front end, once, beside one load: importing transformers and loading GPT-2."""

import sys
import tempfile
from pathlib import Path

from benchmarks.timing import PYTEST, TOKCONFORM, create_command, get_child_cpu_time, measure_seconds
from scripts.download_tokenizers import download_tokenizers

GPT2 = "openai-community/gpt2"
LOAD_SCRIPT = f"import transformers; transformers.AutoTokenizer.from_pretrained({GPT2!r})"
API_SCRIPT = f"import tokconform; assert tokconform.check({GPT2!r}, effort='quick')"
MIXIN_MODULE = f"""
from tokconform import TokenizerTesterMixin

class TestGpt2(TokenizerTesterMixin):
    from_pretrained_id = {GPT2!r}
"""
REPORT_OPTIONS = [f"--{name}=report.{name}" for name in ("json", "junit", "markdown", "html")]


def list_commands():
    """Return the description, the arguments and the exit status of each command."""
    template = next(download_tokenizers().rglob("qwen3.jinja"))
    quick_check, quick_pytest = (*TOKCONFORM, "check", GPT2, "--effort=quick"), (*PYTEST, "--tokconform-effort=quick")
    return [
        ("list", (*TOKCONFORM, "list"), 0),
        ("show", (*TOKCONFORM, "show", GPT2, "Hello, world"), 0),
        ("check Qwen3's bare chat template", (*TOKCONFORM, "check", template), 0),
        ("a quick check, CLI with four report files", (*quick_check, *REPORT_OPTIONS), 0),
        ("a quick check, API", (sys.executable, "-c", API_SCRIPT), 0),
        ("a quick check, pytest", (*quick_pytest, "bare.tok.yaml"), 0),
        ("a quick check, mixin", (*quick_pytest, "test_mixin.py"), 0),
        ("diff with its tokenizer.json", (*TOKCONFORM, "diff", f"tokenizers:{GPT2}", GPT2), 0),
        ("record", (*TOKCONFORM, "record", "recorded.tok.yaml", "-t", GPT2), 0),
        ("check the recorded suite", (*TOKCONFORM, "check", "recorded.tok.yaml"), 0),
        ("fix SmolLM2", (*TOKCONFORM, "fix", "HuggingFaceTB/SmolLM2-135M-Instruct", "-o", "fixed"), 1),
    ]


def main():
    [load_seconds] = measure_seconds(create_command(sys.executable, "-c", LOAD_SCRIPT), repeat=2)
    print(f"  one load: {load_seconds:.2f} s")
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "bare.tok.yaml").write_text(f"tokenizer: {GPT2}")
        Path(directory, "test_mixin.py").write_text(MIXIN_MODULE)
        for description, arguments, status in list_commands():
            initial_cpu_seconds = get_child_cpu_time()
            [seconds] = measure_seconds(create_command(*arguments, expected_status=status, cwd=directory), repeat=1)
            cpu_seconds = get_child_cpu_time() - initial_cpu_seconds
            print(f"  {description}: {seconds:.2f} s, {seconds / load_seconds:.1f} loads; {cpu_seconds:.1f} CPU-s")
