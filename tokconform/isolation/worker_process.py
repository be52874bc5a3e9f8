"""The supervisor's handle on one worker process."""

import os
import pickle
import queue
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tokconform.adapter_runtime import processes
from tokconform.adapter_runtime.errors import InternalError, describe_error
from tokconform.adapter_runtime.journal import Entry, Journal
from tokconform.remote.environment import Environment
lazy from tokconform.adapter_runtime.attribution import get_internal_error_message, is_resource_error
lazy from tokconform.isolation.messages import ChecksCompleted, Event, Request, RequestFailed, RequestFinished
lazy from tokconform.suite.model import Suite

_POLL_SECONDS = 0.1
_STDERR_TAIL_LINES = 3
_STDERR_TAIL_CHARACTERS = 300

_spare_workers: list[Worker] = []


class WorkerCrashError(Exception):
    """A worker process exited or timed out. `check_index`, `entry` and `call_index` come from its journal."""

    def __init__(
        self,
        termination: str,
        check_index: int | None,
        entry: Entry = (),
        stderr_tail: str = "",
        call_index: int = 0,
        is_external: bool = False,
    ) -> None:
        self.termination = termination
        """"hung", or a description of the exit status that completes the phrase "the process ..."."""
        self.check_index = check_index
        self.entry = entry
        self.stderr_tail = stderr_tail
        self.call_index = call_index
        self.is_external = is_external
        """Whether the signal is one that another process would send, such as SIGKILL."""

    @property
    def is_timeout(self) -> bool:
        return self.termination == "hung"

    def __str__(self) -> str:
        message = f"the process {self.termination}"
        return f"{message}: {self.stderr_tail}" if self.stderr_tail else message


class Worker:
    def __init__(self, runtime_command: Sequence[str] = ()) -> None:
        self._temporary_directory = tempfile.TemporaryDirectory(prefix="tokconform-", ignore_cleanup_errors=True)
        directory = Path(self._temporary_directory.name)
        self.journal = Journal(directory / "journal")
        self._log_path = directory / "log"
        self._is_closed = False
        self._user_modules: tuple[object, ...] = ()
        environment = {**os.environ, "HYPOTHESIS_STORAGE_DIRECTORY": str(directory)}
        # Files in the current directory must not shadow installed modules.
        import_paths = [path for path in sys.path if path not in ("", str(Path.cwd()))]
        command = Environment().build_command("tokconform.isolation.worker", prepended_paths=import_paths)
        with self._log_path.open("wb") as log:
            pipe = subprocess.PIPE
            self._process = processes.start_process_group(
                [*command, str(directory / "journal"), *runtime_command],
                stdin=pipe,
                stdout=pipe,
                stderr=log,
                env=environment,
            )
        self._events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        self._reader_thread = threading.Thread(target=self._read_events, daemon=True)
        self._reader_thread.start()

    def _read_events(self) -> None:
        """Queue the events from the worker's stdout, and `None` when the worker has exited."""
        try:
            while self._process.stdout:
                self._events.put(pickle.load(self._process.stdout))
        except EOFError, pickle.UnpicklingError:
            self._events.put(None)
        except Exception as error:
            self._events.put(RequestFailed(InternalError(get_internal_error_message(error) or describe_error(error))))
            self.kill()

    def can_run_suite(self, suite: Suite) -> bool:
        """Return false if the worker has imported other user modules, which may have registered properties."""
        return self._user_modules in ((), _list_user_modules(suite))

    def stream_events(self, request: Request, timeout: float) -> Iterator[Event]:
        """Send `request` and yield its events. Raise `WorkerCrashError` if the worker exits or times out.

        The timeout is enforced in this process, because a signal handler in the worker cannot interrupt native code.
        """
        assert self._process.stdin
        self._user_modules = _list_user_modules(request.task.suite)
        with suppress(OSError):  # the worker has exited, which the loop detects
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
        load_timeout = request.task.settings.load_timeout
        event_count, heartbeat_time = self.journal.event_count, time.monotonic()
        while True:
            try:
                event = self._events.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                current_timeout = load_timeout if self.journal.check_index is None else timeout
                if self._process.poll() is not None:  # a child process of the worker keeps the pipe open
                    self.kill()
                elif self.journal.event_count != event_count:
                    event_count, heartbeat_time = self.journal.event_count, time.monotonic()
                elif time.monotonic() - heartbeat_time > current_timeout:
                    raise self._create_crash_error("hung") from None
                continue
            match event:
                case None:
                    status = self._process.wait()
                    termination = processes.describe_exit_status(status)
                    raise self._create_crash_error(termination, processes.is_external_signal(status))
                case RequestFailed(error):
                    raise error
                case RequestFinished():
                    return
                case _:
                    if isinstance(event, ChecksCompleted):  # it is loaded, and only its description can follow
                        load_timeout = timeout
                    yield event

    def _create_crash_error(self, termination: str, is_external: bool = False) -> WorkerCrashError | InternalError:
        self.kill()
        self._process.wait()
        with self._log_path.open("rb") as log:
            lines = processes.read_last_lines(log)
        if is_resource_error("\n".join(lines)):
            return InternalError(
                f"the machine ran out of memory, disk space or file descriptors: a worker {termination}"
            )
        # Rust appends "note: run with `RUST_BACKTRACE=1`..." to a panic message.
        last_lines = [line.strip() for line in lines[-_STDERR_TAIL_LINES:] if not line.startswith("note: run with")]
        stderr_tail = "" if termination == "hung" else " ".join(last_lines)[-_STDERR_TAIL_CHARACTERS:]
        journal = self.journal
        return WorkerCrashError(
            termination, journal.check_index, journal.read_entry(), stderr_tail, journal.call_index, is_external
        )

    def kill(self) -> None:
        if not self._is_closed:  # after `close`, the pid may have been reused
            processes.kill_process(self._process, is_group_leader=True)

    def close(self) -> None:
        if self._is_closed:
            return
        self.kill()
        self._is_closed = True
        with suppress(OSError, ValueError), self._process:
            self._reader_thread.join(1)
        self.journal.close()
        self._temporary_directory.cleanup()
        directory = Path(self._temporary_directory.name)
        for path in directory.parent.glob(f"{directory.name}-*"):  # the prefix that `configure_worker` sets
            with suppress(OSError):
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()


@contextmanager
def start_spare_workers(count: int) -> Iterator[None]:
    """Start `count` workers for `acquire_worker`. Their start-up overlaps with this process's imports and parsing."""
    try:
        _spare_workers.extend(Worker() for _ in range(count))
        yield
    finally:
        while _spare_workers:
            _spare_workers.pop().close()


def acquire_worker(runtime_command: Sequence[str]) -> Worker:
    """Return the oldest spare worker, or else a new one. A spare worker has no `runtime_command`."""
    if not runtime_command:
        with suppress(IndexError):  # several threads call this
            return _spare_workers.pop(0)
    return Worker(runtime_command)


def _list_user_modules(suite: Suite) -> tuple[object, ...]:
    """Return the directory of `suite` and the user modules that it imports, or () if it imports none."""
    modules = list(suite.imports)
    for source in (suite.tokenizer, suite.reference):
        if source and source.scheme == "py":
            modules.append(re.split(r"(?<=..):", source.target)[0])  # not at the colon of a Windows drive
    if not modules:
        return ()
    return (suite.path.parent if suite.path else None, *modules)
