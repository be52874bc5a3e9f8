"""A pool of worker processes, which are started on demand and replaced after a crash."""

import queue
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Self, cast

from tokconform.adapter_runtime.errors import InternalError, TokconformError
from tokconform.adapter_runtime.inputs import Input
from tokconform.isolation.messages import (
    CallFunction,
    ChecksCompleted,
    Event,
    FunctionReturned,
    ReplayInputs,
    Request,
    Task,
)
from tokconform.isolation.worker_process import Worker, WorkerCrashError, acquire_worker
from tokconform.runner.settings import Settings
from tokconform.suite.model import Suite
lazy from tokconform.runner.session import Session
lazy from tokconform.triage.shrinking import list_candidates_by_size, measure_size

MAX_ATTEMPTS = 5
"""The limit for a request whose worker crashes at a different call every time."""
_EXTERNAL_KILL_COUNT = 3
"""The OOM killer sends the same signal as a user. This many signals at one call are attributed to that call."""
_MAX_SHRINK_ROUNDS = 4


class Pool:
    def __init__(self, jobs: int, started_workers: Sequence[Worker] = ()) -> None:
        self.jobs = jobs
        self.threads = ThreadPoolExecutor(jobs)
        self._workers = list(started_workers)
        self._idle_workers: queue.LifoQueue[Worker | None] = queue.LifoQueue()
        """One item for each idle job. `None` stands for a worker that has not been started."""
        for _ in range(jobs - len(started_workers)):
            self._idle_workers.put(None)
        for worker in started_workers[-jobs:]:
            self._idle_workers.put(worker)
        self._is_closing = False
        self._reproduced_crashes: set[str] = set()
        self.notes: set[str] = set()
        """A message for each crash that did not reproduce."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closing = True
        for worker in self._workers:
            worker.kill()
        self.threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.close()

    def stream_events(self, request: Request, timeout: float = 0) -> Iterator[Event]:
        """Yield the events of `request`, and raise `WorkerCrashError` only for a crash that reproduces.

        After any other crash the request is retried, so an event may be repeated.
        """
        task = request.task
        timeout = timeout or task.settings.timeout
        crashes: list[WorkerCrashError] = []
        batch_seconds = 0.0
        while len(crashes) < MAX_ATTEMPTS:
            is_loaded = False
            try:
                for event in self._run_on_worker(request, timeout + batch_seconds):
                    is_loaded |= isinstance(event, ChecksCompleted)
                    yield event
            except WorkerCrashError as crash:
                key = repr((task.suite.tokenizer, crash.termination, crash.entry))
                is_repeat = key in self._reproduced_crashes and len(crash.entry) == 1 and not crash.is_external
                if is_repeat or _is_reproduced(crash, crashes, request, is_loaded):
                    self._reproduced_crashes.add(key)
                    raise
                crashes.append(crash)
                can_replay = not isinstance(request, CallFunction) and not crash.is_external
                if can_replay and crash.check_index is not None and len(crash.entry) > 1:
                    start_time = time.monotonic()
                    self._replay_inputs(ReplayInputs(task, crash.check_index, _get_inputs(crash)), timeout)
                    if crash.is_timeout:  # no single input timed out, so the batch needs a longer timeout
                        batch_seconds += 3 * (time.monotonic() - start_time)
                continue
            self.notes.update(
                f"A worker for {task.suite.tokenizer} {crash.termination}. "
                "That did not reproduce, so it is not a finding."
                for crash in crashes
                if not (batch_seconds and crash.is_timeout)
            )
            return
        raise InternalError(
            f"{MAX_ATTEMPTS} workers for {task.suite.tokenizer} exited at different inputs, and the last "
            f"{crashes[-1].termination}. Is another process killing them, or is the machine out of memory?"
        )

    def _replay_inputs(self, request: ReplayInputs, timeout: float) -> None:
        """Raise `WorkerCrashError` at the first input of `request` that crashes the worker."""
        list(self.stream_events(request, timeout))

    def _run_on_worker(self, request: Request, timeout: float) -> Iterator[Event]:
        task = request.task
        worker = self._idle_workers.get()
        try:
            if worker and not worker.can_run_suite(task.suite):
                worker.close()
                worker = None
            if worker is None:
                worker = acquire_worker(task.settings.runtime_command)
                self._workers.append(worker)
            if self._is_closing:
                raise TokconformError("interrupted")
            yield from worker.stream_events(request, timeout)
            if isinstance(request, CallFunction) and task.suite.runs_user_code:  # its state may survive a reload
                worker.close()
                worker = None
        except WorkerCrashError, InternalError:
            if worker and not self._is_closing:
                worker.close()
            worker = None
            raise
        finally:
            self._idle_workers.put(worker)

    def call_function[T](self, function: Callable[[Suite, Session], T], suite: Suite, settings: Settings) -> T:
        """Return `function(suite, session)`, called in a worker whose session has `settings`."""
        *_, event = self.stream_events(CallFunction(Task(suite, settings), function))
        assert isinstance(event, FunctionReturned)
        return cast("T", event.value)

    def minimize_crashing_input(self, task: Task, check_index: int, crash: WorkerCrashError) -> Input:
        """Return the smallest input found that crashes the check at `check_index`.

        Candidates are replayed in ascending order of size, so each round costs one worker.
        """
        inputs = _get_inputs(crash) or [Input()]
        if len(inputs) == 1:
            smallest_input = inputs[0]
            candidates = list_candidates_by_size(smallest_input)
        else:
            smallest_input = Input(batch=[text for input in inputs for text in input.texts])
            candidates = inputs
        for _ in range(_MAX_SHRINK_ROUNDS):
            if not candidates:
                break
            try:
                self._replay_inputs(ReplayInputs(task, check_index, candidates), task.settings.timeout / 3)
                break
            except WorkerCrashError as replay_crash:
                if len(replay_crash.entry) != 1:
                    break
                [smallest_input] = _get_inputs(replay_crash)
                candidates = list_candidates_by_size(smallest_input)
        return smallest_input


def _is_reproduced(
    crash: WorkerCrashError, earlier_crashes: Sequence[WorkerCrashError], request: Request, is_loaded: bool
) -> bool:
    """Return whether `crash` needs no further attempt."""
    similar_crashes = [
        earlier
        for earlier in earlier_crashes
        if (earlier.termination, earlier.check_index) == (crash.termination, crash.check_index)
    ]
    same_input_crashes = [earlier for earlier in similar_crashes if earlier.entry == crash.entry]
    if crash.is_external:
        same_call_count = 1 + sum(earlier.call_index == crash.call_index for earlier in same_input_crashes)
        return same_call_count >= _EXTERNAL_KILL_COUNT
    if crash.check_index is None and not is_loaded:  # a crash during loading is an error and not a finding
        return True
    if isinstance(request, ReplayInputs):  # a replay is itself the second attempt
        return True
    if crash.is_timeout:
        return bool(same_input_crashes)
    return bool(similar_crashes)  # a tokenizer that corrupts memory aborts at a different input every time


def _get_inputs(crash: WorkerCrashError) -> list[Input]:
    """Return the inputs that the worker was evaluating, smallest first."""
    return sorted((Input(item) if isinstance(item, str) else item for item in crash.entry), key=measure_size)


def wait_for_result[T](future: Future[T]) -> T:
    """Poll `future`, because on Windows Ctrl-C cannot interrupt a wait without a timeout."""
    while not wait([future], timeout=0.2).done:
        pass
    return future.result()
