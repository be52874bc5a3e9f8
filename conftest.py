"""Fixtures, markers and settings that all of the project's tests share."""

import gc
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["pytester"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")

# The tests' JVMs are too short-lived to gain from the optimizing compiler, which doubles their CPU time.
JVM_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
os.environ.setdefault(
    "SPARK_SUBMIT_OPTS", f'{JVM_OPTIONS} -Dspark.ui.enabled=false "-Dspark.executor.extraJavaOptions={JVM_OPTIONS}"'
)

# A test imports few of the modules that it installs.
os.environ.setdefault("PIP_COMPILE", "false")

# Most checks make tokenizers panic once, and a process's first backtrace takes 0.1 s.
os.environ.pop("RUST_BACKTRACE", None)

# The tests already use every core, so more threads only add CPU time.
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")

# httpcore2 2.19 raises OverflowError for a timeout above 24 days, which some mirrors of the hub recommend.
if etag_timeout := os.environ.get("HF_HUB_ETAG_TIMEOUT"):
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(etag_timeout), 24 * 60 * 60))

TOOL_DETECTORS = {
    "torch": lambda: find_spec("torch"),
    "node": lambda: shutil.which("node") and (Path(__file__).parent / "examples/port/node_modules").exists(),
    "java": lambda: shutil.which("java"),
    "pyspark": lambda: find_spec("pyspark"),
    "chromium": lambda: shutil.which("chromium") and shutil.which("chromedriver"),
    "actionlint": lambda: shutil.which("actionlint"),
    "llama-server": lambda: shutil.which("llama-server"),
    # Interpreters with other libraries. `.ci/environments` creates them.
    "TRANSFORMERS4_PYTHON": lambda: os.environ.get("TRANSFORMERS4_PYTHON"),
    "PORTS_PYTHON": lambda: os.environ.get("PORTS_PYTHON"),
    "LLAMA_CPP_PYTHON": lambda: os.environ.get("LLAMA_CPP_PYTHON"),
    "OLDEST_PYTHON": lambda: os.environ.get("OLDEST_PYTHON"),
    "TORCH_PYTHON": lambda: os.environ.get("TORCH_PYTHON"),
}
# tests/test_torch.py runs these in TORCH_PYTHON, so an environment without torch deselects those that need torch.
TORCH_TESTS = (
    "examples/bert_wrapper",
    "examples/luke/shapes.tok.yaml",
    "tests/adapter_runtime/wrapper/test_adapter.py::test_transformers_wrapper_bugs_are_found",
    "tests/test_torch.py::TestTensors",
    "tests/training/test_collators.py",
)


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*tools): skip the test if a tool is missing; in CI, fail it")


def get_required_tools(item):
    return [tool for mark in item.iter_markers("needs") for tool in mark.args]


def pytest_collection_modifyitems(items):
    if os.environ.get("TORCH_PYTHON") and not find_spec("torch"):
        items[:] = [
            item for item in items if not ("torch" in get_required_tools(item) and item.nodeid.startswith(TORCH_TESTS))
        ]


def pytest_collection_finish():
    gc.freeze()  # each full collection would scan all imported libraries and collected tests


def pytest_runtest_setup(item):
    for tool in get_required_tools(item):
        if not TOOL_DETECTORS[tool]():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the test requires {tool}")


@pytest.fixture(scope="session")
def fixtures():
    return Path(__file__).parent / "fixtures"


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    report: dict | None

    @property
    def results(self):
        return {result["id"]: result for result in self.report["results"]}

    def get_causes(self, id, status="failed"):
        return [finding["cause"] for finding in self.results[id]["findings"] if finding["status"] == status]


@pytest.fixture
def cli(tmp_path, tmp_path_factory):
    """Return a function that runs the CLI in `tmp_path` and reads its JSON report."""

    def run_cli(*arguments, python=sys.executable, env=(), stdin=None):
        report_path = tmp_path_factory.mktemp("report") / "report.json"
        report_options = ["--json", report_path] if arguments[0] in ("check", "diff") else []
        base_env = {name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")}
        process = subprocess.run(
            [python, "-m", "tokconform", *map(str, (*arguments, *report_options))],
            cwd=tmp_path,
            env={**base_env, **dict(env)},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
        )
        report = json.loads(report_path.read_text()) if report_path.exists() else None
        return Run(process.returncode, process.stdout, process.stderr, report)

    return run_cli
