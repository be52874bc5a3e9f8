"""Manage child processes: workers, and programs that implement the line protocol."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import weakref
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any

_EXTERNAL_SIGNALS = ("SIGKILL", "SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGXCPU")
_MAX_LOG_TAIL_BYTES = 8000


def detach_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Return duplicates of stdin and stdout, and redirect the originals, which a tokenizer may use even from C."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes


def start_process_group(argv: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """Start `argv` in a new process group. On Linux, the group is killed when this process exits for any reason.

    The kernel sends SIGKILL when the parent's end of a pipe closes, so this works even if the child hangs.
    """
    if sys.platform != "linux":
        return subprocess.Popen(argv, start_new_session=True, **options)
    import fcntl

    child_end, parent_end = os.pipe()
    try:
        process = subprocess.Popen(argv, start_new_session=True, pass_fds=[child_end], **options)
        fcntl.fcntl(child_end, fcntl.F_SETOWN, -process.pid)
        fcntl.fcntl(child_end, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(child_end, fcntl.F_SETFL, os.O_ASYNC)
    except BaseException:
        os.close(parent_end)
        raise
    finally:
        os.close(child_end)
    weakref.finalize(process, os.close, parent_end)
    return process


def is_external_signal(status: int) -> bool:
    """Return whether exit `status` is a signal that a user, a scheduler or the kernel's OOM killer would send.

    A shell or a JVM exits with 128 plus the signal's number.
    """
    return any(status in (-number, 128 + number) for number in signal.Signals if number.name in _EXTERNAL_SIGNALS)


def kill_process(process: subprocess.Popen[bytes], is_group_leader: bool) -> None:
    """Kill `process`, or its whole process group if `is_group_leader`."""
    with suppress(OSError):
        if is_group_leader and hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()


def describe_exit_status(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    signal_names = {number.value: number.name for number in signal.Signals}
    return "was killed by " + signal_names.get(-status, f"signal {-status}")


def read_last_lines(log: IO[bytes]) -> list[str]:
    log.seek(max(log.seek(0, os.SEEK_END) - _MAX_LOG_TAIL_BYTES, 0))
    return log.read().decode(errors="replace").strip().splitlines()
