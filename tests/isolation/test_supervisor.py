"""The supervised runner, with tokenizers that really panic, abort and hang."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest

from tests.isolation.processes import is_running, wait_until

TOKENIZER_SOURCE = '''
import os, re, subprocess, sys
from pathlib import Path


def trigger_panic():
    import tokenizers

    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({"a": 0}, []))
    tokenizer.encode("aaaa").truncate(1, stride=2)


def hang_in_regex():
    re.match("(a+)+b", "a" * 99)  # native code that holds the GIL


def spawn_child_and_hang():
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    Path("pids.part").write_text(f"{os.getpid()} {child.pid}")
    Path("pids.part").rename("pids")
    hang_in_regex()


def use_standard_streams():
    print("noise")
    os.write(1, b"\\x80 more noise")
    sys.stdin.read()


def raise_error():
    raise ValueError("no such thing")


FAULTS = {
    "abort": os.abort,
    "exit": lambda: os._exit(3),
    "panic": trigger_panic,
    "hang": hang_in_regex,
    "spawn": spawn_child_and_hang,
    "stdio": use_standard_streams,
    "raise": raise_error,
}


class FaultyTokenizer:
    """Conforms, except that `fault` occurs on a text that contains `trigger`, or at load if `trigger` is None."""

    def __init__(self, fault="", trigger=None):
        self.fault, self.trigger = fault, trigger
        if fault and trigger is None:
            FAULTS[fault]()

    def encode(self, text):
        if self.trigger and self.trigger in text:
            FAULTS[self.fault]()
        return list(text.encode("utf-8", "surrogatepass"))

    def decode(self, ids):
        return bytes(ids).decode("utf-8", "replace")
'''

SEED_PROPERTY_SOURCE = '''
from tokconform import Finding, Input, register_property


@register_property("seed-check", inputs=lambda workload: [Input(str(workload.seed))], shrinks=False)
def check_seed(tokenizer, input):
    """No seed ends in 3."""
    if input.text.endswith("3"):
        yield Finding(input, "the seed ends in 3")
'''

CAUSE_BY_FAULT = {"panic": "raises-PanicException", "abort": "aborts", "exit": "aborts", "hang": "hangs"}
QUICK_OPTIONS = ("--effort", "quick", "--timeout", "3")


@pytest.fixture(autouse=True)
def source_files(tmp_path):
    (tmp_path / "faulty.py").write_text(TOKENIZER_SOURCE)
    (tmp_path / "seed_property.py").write_text(SEED_PROPERTY_SOURCE)


def format_spec(*arguments):
    return " ".join(["py:faulty.py:FaultyTokenizer", *arguments])


@pytest.mark.parametrize("fault", CAUSE_BY_FAULT)
def test_crash_in_property_is_attributed_and_other_checks_run(cli, fault):
    run = cli(
        "check",
        format_spec(fault, "中"),
        *QUICK_OPTIONS,
        "--only=round-trip",
        "--only=batch-equals-single",
        "--only=pickle",
    )
    assert run.status == 1
    (finding,) = run.results["round-trip"]["findings"]
    assert finding["input"] == {"text": "中"}
    assert finding["cause"] == f"{CAUSE_BY_FAULT[fault]}:cjk"
    assert all(result["checked"] > 10 for result in run.report["results"])
    assert len(run.results) == 3
    assert "Traceback" not in run.stdout + run.stderr


@pytest.mark.parametrize("fault", CAUSE_BY_FAULT)
def test_crash_in_case_fails_only_that_case(cli, tmp_path, fault):
    (tmp_path / "a.tok.yaml").write_text(
        f"tokenizer: {format_spec(fault, 'x')}\nproperties: none\ncases:\n"
        "- {name: before, text: a, expect: {ids: [97]}}\n"
        "- {name: crashing, text: x, expect: {ids: [120]}}\n"
        "- {name: after, text: b, expect: {ids: [98]}}\n"
    )
    run = cli("check", "a.tok.yaml", *QUICK_OPTIONS)
    assert [(result["id"], result["status"]) for result in run.report["results"]] == [
        ("before", "passed"),
        ("crashing", "failed"),
        ("after", "passed"),
    ]
    assert run.results["crashing"]["findings"][0]["input"] == {"text": "x"}
    assert "a.tok.yaml:5:" in run.stdout


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("panic", "PanicException"),
        ("abort", "SIGABRT"),
        ("exit", "status 3"),
        ("raise", "no such thing"),
        ("hang", "hung"),
    ],
)
def test_crash_at_load_is_one_error_and_other_tokenizers_run(cli, fault, message):
    run = cli(
        "check",
        format_spec(fault),
        format_spec(),
        *QUICK_OPTIONS,
        "--load-timeout=6",
        "--only=round-trip",
        "--only=pickle",
        "--jobs=2",
    )
    assert run.status == 2
    assert [result["status"] for result in run.report["results"]] == ["error", "passed", "passed"]
    assert message in run.results["load"]["reason"]
    assert "Traceback" not in run.stdout + run.stderr


def test_run_terminates_when_most_inputs_crash(cli):
    ids = "never-crashes", "round-trip", "stateless"
    run = cli("check", format_spec("abort", "a"), "--effort=quick", *(f"--only={id}" for id in ids))
    assert run.status == 1
    assert run.results["never-crashes"]["findings"][0]["input"] == {"text": "a"}


def test_run_stops_after_repeated_hangs(cli, tmp_path):
    cases = "".join(f"  - {{name: case {index}, text: e{index}, expect: {{ids: [1]}}}}\n" for index in range(40))
    (tmp_path / "hangs.tok.yaml").write_text(f"tokenizer: {format_spec('hang', 'e')}\ncases:\n{cases}")
    run = cli("check", "hangs.tok.yaml", "--effort=quick", "--timeout=1")
    assert run.status == 1
    statuses = {id: result["status"] for id, result in run.results.items()}
    assert statuses == {"case 0": "failed", "case 1": "failed", "remaining-checks": "error"}
    assert "hung 2 times" in run.stdout


def test_tokenizer_standard_streams_are_isolated(cli):
    run = cli("check", format_spec("stdio", "e"), *QUICK_OPTIONS, "--only=round-trip")
    assert run.status == 0
    assert "noise" not in run.stdout + run.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can terminate a hung worker when its parent is killed")
@pytest.mark.parametrize("trigger", [(), ("e",)], ids=["at-load", "in-a-check"])
@pytest.mark.parametrize(("signal_name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
def test_signal_leaves_no_orphan_process(tmp_path, signal_name, status, trigger):
    (temporary_directory := tmp_path / "tmp").mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "tokconform", "check", format_spec("spawn", *trigger), "--effort=quick"],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(temporary_directory)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job ignores it
    ) as process:
        wait_until((tmp_path / "pids").exists)
        pids = list(map(int, (tmp_path / "pids").read_text().split()))
        assert all(map(is_running, pids))
        process.send_signal(getattr(signal, signal_name))
        assert process.wait(30) == status
        assert process.stderr.read() == b""
    try:
        wait_until(lambda: not any(map(is_running, pids)))
    finally:
        for pid in filter(is_running, pids):
            os.kill(pid, signal.SIGKILL)
    assert signal_name == "SIGKILL" or not list(temporary_directory.iterdir())


def test_report_is_deterministic_for_any_job_count(cli, fixtures):
    target = fixtures / "pipelines/smollm-2.json"
    reports = [
        cli("check", target, "--effort=quick", "--jobs", jobs, env={"PYTHONHASHSEED": str(hash_seed)}).report
        for hash_seed, jobs in enumerate((1, 1, 3))
    ]
    assert any(result["findings"] for result in reports[0]["results"])
    assert json.dumps(reports[0]) == json.dumps(reports[1]) == json.dumps(reports[2])


def test_jobs_are_processes(cli, tmp_path):
    (tmp_path / "counted.py").write_text(
        "import os, pathlib, faulty\n"
        "def load_tokenizer():\n    pathlib.Path(f'{os.getpid()}.pid').touch()\n    return faulty.FaultyTokenizer()\n"
    )
    assert cli("check", "py:counted.py:load_tokenizer", "--effort=quick", "--jobs=2").status == 0
    assert len(list(tmp_path.glob("*.pid"))) == 2


@pytest.mark.parametrize("jobs", [1, 2])
def test_for_option_stops_at_failing_seed_and_reports_it(cli, jobs):
    command = ("check", format_spec(), "--import=seed_property.py", "--only=seed-check", "--jobs", jobs)
    run = cli(*command, "--seed=105", "--for=10m")
    assert (run.status, run.report["seed"], run.results["seed-check"]["checked"]) == (1, 113, 9)
    assert "seed 113" in run.stdout
    assert cli(*command, "--seed=113").status == 1


def test_for_option_stops_at_deadline_and_counts_every_seed(cli):
    command = ("check", format_spec(), "--effort=quick", "--only=round-trip")
    single_run, timed_run = cli(*command), cli(*command, "--for=5s")
    assert timed_run.status == 0
    assert timed_run.results["round-trip"]["checked"] > single_run.results["round-trip"]["checked"]


def test_random_seed_is_printed(cli):
    runs = [
        cli("check", format_spec(), "--import=seed_property.py", "--only=seed-check", "--seed=random") for _ in range(3)
    ]
    assert len({run.report["seed"] for run in runs}) > 1
    for run in runs:
        assert re.search(rf"seed {run.report['seed']}\b", run.stdout)
        assert run.status == (run.report["seed"] % 10 == 3)
