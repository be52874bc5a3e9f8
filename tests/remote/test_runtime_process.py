"""With `--python`, the worker calls the tokenizer in a runtime process, and every result stays the same."""

import ast
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import tokconform
from tests.isolation.processes import is_running
from tokconform.adapter_runtime import package_stub

PYTHON = os.environ.get("OLDEST_PYTHON", sys.executable)
RUNTIME_DIRECTORY = Path(__file__).parents[2] / "tokconform/adapter_runtime"
SAMPLES = Path(__file__).with_name("runtime_samples.py")
TOKENIZER_LIBRARIES = {
    *("huggingface_hub", "llama_cpp", "mistral_common", "sentencepiece", "tiktoken", "tiktoken_ext"),
    *("tokenizers", "transformers"),
}
OPTIONAL_PACKAGES = {*TOKENIZER_LIBRARIES, "hypothesis", "jinja2", "numpy", "pandas"}
"""Hypothesis is imported only for the user's strategy or profile, jinja2 for a template and pandas for a table."""


@pytest.fixture
def check_in_both(cli):
    """Run `check` with and without `--python`, assert that the reports are equal, and return the first run."""

    def run_checks(*arguments, python=PYTHON, env=()):
        run = cli("check", *arguments, "--effort=quick", "--jobs=1", f"--python={python}", env=env)
        expected = cli("check", *arguments, "--effort=quick", "--jobs=1", env=env)
        results = json.loads(json.dumps(run.report["results"]).replace(f" --python={python}", ""))  # in measure_command
        assert (run.status, results) == (expected.status, expected.report["results"])
        return run

    return run_checks


def list_imported_modules(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def write_suite(directory, spec, cases):
    (directory / "suite.tok.yaml").write_text(f"tokenizer: {spec}\nproperties: []\ncases:\n{cases}")
    return "suite.tok.yaml"


def test_runtime_imports_only_standard_library_and_tokenizer_libraries():
    modules = {module for path in RUNTIME_DIRECTORY.rglob("*.py") for module in list_imported_modules(path)}
    packages = {module.partition(".")[0] for module in modules if not module.startswith("tokconform.adapter_runtime")}
    assert packages - sys.stdlib_module_names <= OPTIONAL_PACKAGES


@pytest.mark.needs("OLDEST_PYTHON")
def test_runtime_imports_on_python_3_10_without_rest_of_package(tmp_path):
    shutil.copytree(RUNTIME_DIRECTORY, tmp_path / "tokconform/adapter_runtime")
    script = """
import importlib, pkgutil, tokconform.adapter_runtime as runtime
for module in pkgutil.walk_packages(runtime.__path__, "tokconform.adapter_runtime."):
    try:
        importlib.import_module(module.name)
    except ModuleNotFoundError as error:
        print(error.name.partition(".")[0])
"""
    output = subprocess.check_output([PYTHON, "-E", "-S", "-c", script], cwd=tmp_path, text=True)
    assert {"tokenizers"} <= set(output.split()) <= OPTIONAL_PACKAGES


def test_package_stub_has_every_public_name():
    assert set(package_stub.__all__) == {*tokconform.__all__, "__version__"}


def test_transformers_directory_has_same_results(check_in_both, fixtures):
    run = check_in_both(fixtures / "wordpiece", python=sys.executable)
    assert all(run.results[id]["checked"] for id in ("tensors", "thread-safe", "matches-files", "save-load", "pickle"))
    assert run.results["thread-safe"]["outcome"] == "library-bug"


def test_broken_wrapper_has_same_results(check_in_both):
    run = check_in_both(f"py:{SAMPLES}:BrokenTokenizer", "--skip=own-bug", "--skip=typo")
    assert "TabCharacterError: tabs are not supported (at runtime_samples.py:" in run.stdout
    assert "decode" in run.get_causes("thread-safe")


def test_shared_result_list_is_detected(cli):
    run = cli("check", f"py:{SAMPLES}:CachingTokenizer", "--only=stateless", "--effort=quick", f"--python={PYTHON}")
    assert run.get_causes("stateless")


def test_custom_properties_run_in_runtime(check_in_both):
    ids = ("one-id-per-character", "ascii-length", "own-bug")
    run = check_in_both(f"py:{SAMPLES}:ByteTokenizer", *(f"--only={id}" for id in ids))
    assert [run.results[id]["outcome"] for id in ids] == ["failed", "passed", "internal-error"]
    assert run.results["one-id-per-character"]["promise"] == "Every character is one token."


def test_custom_property_gets_users_adapter(check_in_both):
    run = check_in_both(f"py:{SAMPLES}:ByteAdapter", "--only=own-adapter")
    assert run.get_causes("own-adapter") == ["ByteAdapter"]


def test_typo_in_custom_property_is_not_tokenizer_bug(cli):
    run = cli("check", f"py:{SAMPLES}:ByteTokenizer", "--only=typo", "--effort=quick", f"--python={PYTHON}")
    assert run.results["typo"]["outcome"] == "internal-error"


@pytest.mark.needs("OLDEST_PYTHON")
def test_exception_keeps_its_name_in_older_python(cli, tmp_path):
    suite = write_suite(tmp_path, f"py:{SAMPLES}:InvalidPatternTokenizer", "  - {text: a, expect: {raises: error}}")
    assert cli("check", suite, f"--python={PYTHON}").status == 0


def test_custom_adapter_and_normalizer_run_in_runtime(check_in_both):
    run = check_in_both(
        f"py:{SAMPLES}:ByteAdapter",
        f"--normalizer=py:{SAMPLES}:remove_tabs",
        "--only=round-trip",
        "--only=vocabulary-bijective",
    )
    version = "3.10" if "OLDEST_PYTHON" in os.environ else "{}.{}".format(*sys.version_info)
    assert run.report["tokenizers"][0]["versions"] == {"python": version}
    assert run.results["round-trip"]["checked"]
    assert run.results["vocabulary-bijective"]["reason"] == "the vocabulary is private"


def test_linear_time_reads_cpu_time_of_runtime(cli):
    run = cli("check", f"py:{SAMPLES}:QuadraticTokenizer", "--only=linear-time", f"--python={PYTHON}")
    assert run.get_causes("linear-time") == ["encode-digit"]


def test_output_and_warnings_do_not_affect_results(cli):
    command = "check", f"py:{SAMPLES}:NoisyTokenizer", "--only=round-trip", "--effort=quick", f"--python={PYTHON}"
    assert cli(*command, env={"PYTHONWARNINGS": "error::UserWarning"}).status == 0


def test_module_with_properties_is_one_side_of_diff(cli):
    assert cli("diff", f"py:{SAMPLES}:ByteAdapter", f"--old-python={PYTHON}", "--effort=quick").status == 0


@pytest.mark.needs("OLDEST_PYTHON")
def test_conditions_and_exception_classes_are_those_of_runtime(cli, tmp_path):
    cases = """
  - {name: old, when: python<3.11, text: "\\t", expect: {raises: ValueError}}
  - {name: new, when: python>=3.11, text: a, expect: {ids: [97]}}
  - {name: marker, when: "python; python_version == '3.10'", text: a, expect: {ids: [97]}}
  - {name: package, when: rich, text: a, expect: {ids: [97]}}
"""
    run = cli("check", write_suite(tmp_path, f"py:{SAMPLES}:BrokenTokenizer", cases), f"--python={PYTHON}")
    assert [result["status"] for result in run.report["results"]] == ["passed", "skipped", "passed", "skipped"]


@pytest.mark.parametrize(
    ("mode", "message"),
    [
        ("abort", "was killed by SIGABRT: fatal error in encode"),
        ("exit", "exited with status 7: fatal error in encode"),
        ("hang", "timed out after 1 s"),
    ],
)
def test_crash_is_finding_and_leaves_no_process(cli, tmp_path, mode, message):
    cases = """
  - {name: crash, text: boom, expect: {ids: [1]}}
  - {name: later, text: a, expect: {ids: [97]}}
"""
    suite = write_suite(tmp_path, f"py:{SAMPLES}:CrashingTokenizer {mode}", cases)
    run = cli("check", suite, f"--timeout={1 if mode == 'hang' else 30}", f"--python={PYTHON}")
    assert message in run.results["crash"]["findings"][0]["message"]
    assert run.results["later"]["status"] == "passed"
    deadline = time.monotonic() + 10
    while any(map(is_running, (tmp_path / "pids").read_text().split())):
        assert time.monotonic() < deadline
