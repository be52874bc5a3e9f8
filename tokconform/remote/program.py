"""One process of a program that responds to every input line with an output line."""

import math
import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from tokconform.adapter_runtime import journal, processes
from tokconform.adapter_runtime.protocol.wire import ProtocolError, read_line

_MAX_BLANK_LINES = 3600


class Program:
    def __init__(self, argv: Sequence[str], env: Mapping[str, str] | None, cwd: Path | str | None) -> None:
        # A worker's process group is killed with the worker. Otherwise the program needs a group for its children.
        self._has_group = journal.current_journal is None
        self._stderr = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (closed by `close`)
        pipe = subprocess.PIPE
        if os.name == "nt":  # on Windows, Popen neither searches `cwd` nor finds a script such as npx.cmd
            program = argv[0] if Path(argv[0]).name == argv[0] else str(Path(cwd or "", argv[0]))
            argv = [shutil.which(program) or program, *argv[1:]]
        start_process = processes.start_process_group if self._has_group else subprocess.Popen
        try:
            self._process: subprocess.Popen[bytes] = start_process(
                argv, stdin=pipe, stdout=pipe, stderr=self._stderr, env=env, cwd=cwd
            )
        except OSError as error:
            self._stderr.close()
            raise ProtocolError(f"{argv[0]!r} cannot be started: {error.strerror}") from error
        self.has_timed_out = False
        self.was_killed = False
        """Whether an external signal terminated the process."""
        self._deadline = math.inf
        self._closed = threading.Event()
        threading.Thread(target=self._enforce_deadline, daemon=True).start()

    def _enforce_deadline(self) -> None:
        """Kill the program at the deadline, which unblocks any pending read or write."""
        while not self._closed.wait(0.1):
            if time.monotonic() > self._deadline:
                self.has_timed_out = True
                processes.kill_process(self._process, self._has_group)

    def exchange_lines(self, request: bytes, timeout: float) -> bytes:
        """Write `request` and return the response line. A blank line from the program restarts `timeout`."""
        stdin, stdout = self._process.stdin, self._process.stdout
        assert stdin and stdout
        try:
            self._deadline = time.monotonic() + timeout
            with suppress(OSError):  # the program has exited, which the read detects
                stdin.write(request)
                stdin.flush()
            for _ in range(_MAX_BLANK_LINES):
                if not (line := read_line(stdout)).isspace():
                    break
                self._deadline = time.monotonic() + timeout
            if line.endswith(b"\n"):
                return line
            status = self._process.wait()
        finally:
            self._deadline = math.inf
        if self.has_timed_out:
            raise ProtocolError(
                f"no response within {timeout:g} s. Does the program end every response with a newline, and flush? "
                "--arg timeout=SECONDS allows longer"
            )
        self.was_killed = processes.is_external_signal(status)
        raise ProtocolError(f"the program {processes.describe_exit_status(status)}")

    def read_stderr_tail(self) -> str:
        """Return the last lines of stderr, without the indented lines of a stack trace."""
        lines = [line for line in processes.read_last_lines(self._stderr) if line.strip(" \t^{}")]
        lines = ([line for line in lines if not line[0].isspace()] or lines)[-4:]
        start = next((index for index, line in enumerate(lines) if re.match(r"[\w.]*Error\b", line)), -3)
        return " | ".join(line.strip()[:200] for line in lines[start:])[-320:]

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            processes.kill_process(self._process, self._has_group)
            with suppress(OSError), self._stderr, self._process:
                pass
            self._process.wait()
