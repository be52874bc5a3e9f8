"""A crash or a hang is a finding only if it reproduces. Resource exhaustion is never a finding."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.isolation.processes import is_running, wait_until
from tokconform.adapter_runtime.protocol.wire import ProtocolError
from tokconform.remote.protocol_adapter import ProtocolAdapter

TOKENIZER_SOURCE = '''
import os, signal, sys, tempfile, time
from pathlib import Path


class ByteTokenizer:
    def encode(self, text):
        return list(text.encode())

    def decode(self, ids):
        return bytes(ids).decode(errors="replace")


class SignallingTokenizer(ByteTokenizer):
    """The first `process_count` processes signal themselves, each at a later call than the previous one.

    Only texts with a space and a digit count, so that the call is in a batch and is not a probe of the tokenizer.
    """

    def __init__(self, signal_name, process_count):
        Path(f"{os.getpid()}.pid").touch()
        index = len(list(Path().glob("*.pid")))
        self.signal_number = signal.Signals[signal_name]
        self.remaining_calls = 10 + index if index <= int(process_count) else -1

    def encode(self, text):
        if " " in text and any(map(str.isdigit, text)):
            self.remaining_calls -= 1
            if not self.remaining_calls:
                os.kill(os.getpid(), self.signal_number)
        return super().encode(text)


class CrashingTokenizer(ByteTokenizer):
    def __init__(self, signal_name, message=""):
        self.signal_number, self.message = signal.Signals[signal_name], message

    def encode(self, text):
        if "中" in text:
            print(self.message, file=sys.stderr, flush=True)
            os.kill(os.getpid(), self.signal_number)
        return super().encode(text)


class LongTextCrashingTokenizer(ByteTokenizer):
    def encode(self, text):
        if len(text) > 3000:
            os.abort()
        return super().encode(text)


class SlowTokenizer(ByteTokenizer):
    def encode(self, text):
        time.sleep(0.01 if "x" in text else 0)
        return super().encode(text)


class SlowBatchTokenizer(SlowTokenizer):
    def encode_batch(self, texts):
        return list(map(self.encode, texts))


class CachingTokenizer(ByteTokenizer):
    def __init__(self):
        Path(tempfile.gettempdir(), "cache").read_text()
        self.directory, self.file = tempfile.TemporaryDirectory(), tempfile.NamedTemporaryFile()
'''

PORT_SOURCE = """
import json, os, pathlib, signal, sys, time
for line in sys.stdin:
    request = json.loads(line)
    texts = request.get("texts", [])
    if texts == ["block"]:
        pathlib.Path("pid.part").write_text(str(os.getpid()))
        pathlib.Path("pid.part").rename("pid")
        time.sleep(100)
    if texts == ["crash"] or (texts == ["crash_once"] and not os.path.exists("killed")):
        pathlib.Path("killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.02 * texts.count("slow"))
    ids = [list(text.encode()) for text in texts]
    response = {"protocol": 1} if request["op"] == "hello" else {"ids": ids}
    print(json.dumps({"seq": request["seq"], **response}), flush=True)
"""

OPTIONS = ("--only=round-trip", "--effort=quick")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("custom.py").write_text(TOKENIZER_SOURCE)
    Path("port.py").write_text(PORT_SOURCE)
    Path("corpus.txt").write_text("".join(f"row x {index}\n" for index in range(150)))


@pytest.mark.parametrize("corpus", [(), ("--corpus=corpus.txt",)], ids=["generated", "corpus"])
@pytest.mark.parametrize(
    ("signal_name", "process_count", "status"),
    [("SIGKILL", 3, 0), ("SIGSEGV", 1, 0), ("SIGSTOP", 1, 0), ("SIGTERM", 99, 2)],
)
def test_unreproducible_crash_is_not_finding(cli, corpus, signal_name, process_count, status):
    run = cli(
        "check", f"py:custom.py:SignallingTokenizer {signal_name} {process_count}", *OPTIONS, *corpus, "--timeout=2"
    )
    assert run.status == status, run.stdout + run.stderr
    assert len(list(Path().glob("*.pid"))) > 1
    assert ("Internal error" in run.stdout + run.stderr) == (status == 2)
    has_note = status == 0 and signal_name != "SIGSTOP"  # a batch that times out once is treated as slow
    assert ("That did not reproduce" in run.stdout) == has_note


def test_reproducible_kill_is_finding(cli):
    run = cli("check", "py:custom.py:CrashingTokenizer SIGKILL", *OPTIONS)
    assert (run.status, run.get_causes("round-trip")) == (1, ["aborts:cjk"])


def test_crash_during_cost_measurement_reports_measured_input(cli):
    run = cli("check", "py:custom.py:LongTextCrashingTokenizer", "--only=linear-time")
    assert run.status == 1, run.stdout + run.stderr
    assert set(run.get_causes("linear-time")) <= {"aborts:long-text", "aborts:long-word"}


def test_failed_allocation_is_internal_error_and_failure_takes_precedence(cli):
    spec = "py:custom.py:CrashingTokenizer SIGABRT 'memory allocation of 64 bytes failed'"
    Path("a.tok.yaml").write_text(f'tokenizer: "{spec}"\ncases: [{{name: wrong, text: a, expect: {{ids: [1]}}}}]')
    run = cli("check", "a.tok.yaml", *OPTIONS, "--only=wrong")
    assert (run.status, run.results["round-trip"]["outcome"]) == (1, "internal-error")


@pytest.mark.parametrize("class_name", ["SlowTokenizer", "SlowBatchTokenizer"])
def test_timeout_is_per_text(cli, class_name):
    run = cli("check", f"py:custom.py:{class_name}", *OPTIONS, "--corpus=corpus.txt", "--timeout=1")
    assert (run.status, run.results["round-trip"]["checked"]) == (0, 150), run.stdout


def test_worker_uses_and_cleans_temporary_directory(cli, tmp_path):
    (directory := tmp_path / "tmp").mkdir()
    (directory / "cache").touch()
    assert cli("check", "py:custom.py:CachingTokenizer", *OPTIONS, env={"TMPDIR": str(directory)}).status == 0
    assert [path.name for path in directory.iterdir()] == ["cache"]


@pytest.mark.parametrize(
    ("limit", "megabytes"), [("RLIMIT_FSIZE", 1), *(("RLIMIT_AS", size) for size in (30, 70, 110))]
)
def test_resource_limit_is_internal_error(fixtures, limit, megabytes):
    process = subprocess.run(
        [sys.executable, "-m", "tokconform", "check", fixtures / "byte-bpe/tokenizer.json", *OPTIONS],
        preexec_fn=lambda: resource.setrlimit(getattr(resource, limit), (megabytes << 20,) * 2),
        capture_output=True,
        text=True,
    )
    output = process.stdout + process.stderr
    assert (process.returncode, "Internal error" in output) in ((2, True), (0, False)), output


def test_request_is_retried_after_port_is_killed_once():
    port = ProtocolAdapter([sys.executable, "port.py"])
    assert port.ids_of("crash_once") == list(b"crash_once")
    assert Path("killed").exists()
    with pytest.raises(ProtocolError, match="killed by SIGKILL"):
        port.ids_of("crash")


def test_port_timeout_is_per_text():
    port = ProtocolAdapter([sys.executable, "port.py"], timeout=1)
    assert port.encode_plain_batch(["slow"] * 2) * 40 == port.encode_plain_batch(["slow"] * 80)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can terminate a child when its parent is killed")
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_port_exits_with_parent_process(signal_number):
    program = f"import tokconform; tokconform.load('cmd:{sys.executable} port.py').ids_of('block')"
    with subprocess.Popen([sys.executable, "-c", program]) as process:
        wait_until(Path("pid").exists)
        pid = int(Path("pid").read_text())
        process.send_signal(signal_number)
    try:
        wait_until(lambda: not is_running(pid))
    finally:
        if is_running(pid):
            os.kill(pid, signal.SIGKILL)
