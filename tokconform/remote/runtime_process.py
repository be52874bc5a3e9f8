"""Start the process in which a worker runs the tokenizer and the user's code in another interpreter."""

import faulthandler
import os
import signal
import subprocess
import threading
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from tokconform.adapter_runtime import dispatch
from tokconform.adapter_runtime.rpc.connection import Connection


def start_runtime(command: Sequence[str]) -> None:
    """Start `command`, and send it the calls of the functions that `dispatch` decorates.

    The process shares the worker's stderr and process group, and the worker exits as it does. So the supervisor
    treats the two as one process.
    """
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdin and process.stdout
    exit_with_runtime = partial(_exit_with_process, process)
    # A forked child of the tokenizer may keep the pipe open after a crash.
    threading.Thread(target=exit_with_runtime, daemon=True).start()
    dispatch.runtime_connection = Connection(process.stdout, process.stdin, on_disconnect=exit_with_runtime)


def _exit_with_process(process: subprocess.Popen[bytes]) -> NoReturn:
    """Wait for `process`, and exit with the same status or signal."""
    status = process.wait()
    if status < 0:
        faulthandler.disable()  # its traceback would replace the tail of the runtime's stderr
        signal.raise_signal(-status)  # unlike `os.kill`, this delivers the signal before it returns
    os._exit(status if status >= 0 else 128 - status)
