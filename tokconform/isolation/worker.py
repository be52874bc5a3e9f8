"""The entry point of a worker process, which loads tokenizers and handles the supervisor's requests."""

import os
import pickle
import queue
import signal
import threading
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from tokconform.adapter_runtime import journal, process_state
from tokconform.adapter_runtime.attribution import describe_internal_error, raise_if_internal_error
from tokconform.adapter_runtime.errors import InternalError, LoadError, TokconformError
from tokconform.adapter_runtime.memory import pause_garbage_collection
from tokconform.adapter_runtime.processes import detach_standard_streams
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.isolation.crashing_inputs import build_crash_predicates, intercept_encode_calls
from tokconform.isolation.load_failures import skip_cases
from tokconform.isolation.messages import (
    CallFunction,
    ChecksCompleted,
    ChecksPlanned,
    ChunkEvaluated,
    EvaluateChunk,
    Event,
    FunctionReturned,
    LoadFailed,
    ReplayInputs,
    Request,
    RequestFailed,
    RequestFinished,
    RunChecks,
    Task,
    TokenizersDescribed,
)
from tokconform.isolation.sharding import occupies_every_core, select_checks
from tokconform.results import Result
from tokconform.runner.plan import get_check_name, get_check_reference
from tokconform.runner.session import Session
from tokconform.runner.settings import Settings
from tokconform.suite.model import Case, Suite
lazy from tokconform.remote.runtime_process import start_runtime
lazy from tokconform.runner.chunk_evaluation import evaluate_chunk
lazy from tokconform.runner.plan import Check
lazy from tokconform.runner.property_evaluation import check_property_on_input

_CASE_FLUSH_SECONDS = 0.1
"""Results of cases are sent in batches: rerunning a case after a crash costs less than one event for each case."""


def main(arguments: Sequence[str]) -> None:
    """Handle requests until stdin is closed.

    `arguments` are the path of the journal and, optionally, the command that starts the adapter runtime.
    """
    request_pipe, event_pipe = detach_standard_streams()
    journal_path, *runtime_command = arguments
    requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
    threading.Thread(target=_read_requests, args=(request_pipe, requests), daemon=True).start()
    if runtime_command:
        start_runtime(runtime_command)
    process_state.configure_worker(Path(journal_path))
    assert journal.current_journal
    handler = _RequestHandler(journal.current_journal)
    while True:
        try:
            for event in handler.handle_request(requests.get()):
                _send_event(event, event_pipe)
            _send_event(RequestFinished(), event_pipe)
        except TokconformError as error:
            _send_event(RequestFailed(error), event_pipe)
        except Exception as error:  # an exit would be reported as a crash of the tokenizer
            _send_event(RequestFailed(InternalError(describe_internal_error(error))), event_pipe)


def _send_event(event: Event, pipe: IO[bytes]) -> None:
    pickle.dump(event, pipe)
    pipe.flush()


def _read_requests(pipe: IO[bytes], requests: queue.SimpleQueue[Request]) -> None:
    """Queue the requests from `pipe`. When the supervisor exits or is killed, kill this process group."""
    try:
        while pipe.peek(1):  # type: ignore[attr-defined]
            with pause_garbage_collection():
                requests.put(pickle.load(pipe))
    except Exception:  # such as a MemoryError, which the supervisor reads from stderr
        traceback.print_exc()
    finally:
        if hasattr(os, "killpg"):
            os.killpg(0, signal.SIGKILL)
        os._exit(1)


class _RequestHandler:
    """Handles all requests in one session, so that tokenizers stay loaded between them."""

    def __init__(self, worker_journal: journal.Journal) -> None:
        self._journal = worker_journal
        self._session = Session(Settings())

    def handle_request(self, request: Request) -> Iterator[Event]:
        self._journal.begin_check(None)
        self._configure_session(request.task)
        suite = request.task.suite
        if isinstance(request, CallFunction):
            yield FunctionReturned(request.function(suite, self._session))
            return

        checks = self._plan_checks(request.task)
        yield ChecksPlanned(
            names={index: get_check_name(check) for index, check in checks.items()},
            requirements={check.id: check.requirements for check in checks.values() if not isinstance(check, Case)},
        )
        match request:
            case RunChecks(completed_indexes=completed_indexes):
                checks = {index: check for index, check in checks.items() if index not in completed_indexes}
                if not checks:
                    return
            case ReplayInputs(check_index=check_index):
                checks = {check_index: checks[check_index]}

        try:
            tokenizer = self._load_tokenizers(suite, checks)
        except LoadError as error:
            raise_if_internal_error(error)
            yield self._create_load_failure_event(suite, checks, str(error))
            return

        match request:
            case RunChecks():
                yield from self._run_checks(request, checks, tokenizer)
            case ReplayInputs():
                self._replay_inputs(request, checks[request.check_index], tokenizer)
            case EvaluateChunk():
                yield self._evaluate_chunk(request, checks, tokenizer)

    def _configure_session(self, task: Task) -> None:
        """Apply the settings and crashes of `task`. Keep the cached encodings if only `settings.only` differs."""
        crashes = [crash for findings in task.crashes.values() for crash in findings]
        has_new_settings = replace(task.settings, only=self._session.settings.only) != self._session.settings
        if has_new_settings or crashes or journal.crash_predicates:
            self._session.apply_settings(task.settings)
        process_state.set_crash_predicates(build_crash_predicates(crashes))

    def _plan_checks(self, task: Task) -> dict[int, Check]:
        assert task.suite.tokenizer
        if task.suite.tokenizer.runs_user_code:  # which may register properties
            with suppress(LoadError):
                self._session.get_tokenizer(task.suite)
        return select_checks(task)

    def _load_tokenizers(self, suite: Suite, checks: Mapping[int, Check]) -> TokenizerUnderTest:
        """Load the references of `checks` and the tokenizer of `suite`, and return the latter."""
        tokenizer = self._session.get_tokenizer(suite)
        for check in checks.values():
            if reference := get_check_reference(check):
                self._session.load_tokenizer(reference)
        process_state.freeze_loaded_objects()
        return tokenizer

    def _create_load_failure_event(self, suite: Suite, checks: Mapping[int, Check], reason: str) -> Event:
        if all(isinstance(check, Case) and check.when for check in checks.values()):
            with suppress(LoadError):  # their conditions may skip them all, because the library is not installed
                return ChecksCompleted(
                    {index: self._session.run_check(check, suite) for index, check in checks.items()}
                )
        if suite.topic:
            return ChecksCompleted(skip_cases(suite, reason, checks))
        return LoadFailed(reason)

    def _run_checks(
        self, request: RunChecks, checks: Mapping[int, Check], tokenizer: TokenizerUnderTest
    ) -> Iterator[Event]:
        task = request.task
        if occupies_every_core(task):
            process_state.disable_library_parallelism()
        results: dict[int, Result] = {}
        flush_time = time.monotonic()
        for index, check in checks.items():
            self._journal.begin_check(index)
            crashes = task.crashes.get(get_check_name(check), ())
            rerun = index not in request.abandoned_indexes
            with nullcontext() if isinstance(check, Case) else intercept_encode_calls(tokenizer):
                results[index] = self._session.run_check(check, task.suite, tokenizer, crashes, rerun)
            if not isinstance(check, Case) or time.monotonic() > flush_time + _CASE_FLUSH_SECONDS:
                yield ChecksCompleted(results)
                results, flush_time = {}, time.monotonic()
        yield ChecksCompleted(results)
        self._journal.begin_check(None)
        descriptions = self._session.describe_tokenizers(task.suite, tokenizer)
        yield TokenizersDescribed(descriptions, self._session.generation_plan.seed)

    def _replay_inputs(self, request: ReplayInputs, check: Check, tokenizer: TokenizerUnderTest) -> None:
        assert not isinstance(check, Case)
        self._journal.begin_check(request.check_index)
        for input in request.inputs:
            with suppress(Exception), intercept_encode_calls(tokenizer, record_inputs=input.is_single_text_only):
                check_property_on_input(self._session.bind_property(check, tokenizer), tokenizer, input)

    def _evaluate_chunk(
        self, request: EvaluateChunk, checks: Mapping[int, Check], tokenizer: TokenizerUnderTest
    ) -> ChunkEvaluated:
        suite, crashes = request.task.suite, request.task.crashes
        assert suite.tokenizer
        if not suite.tokenizer.runs_user_code:  # every core has a worker, so more threads only add contention
            process_state.disable_library_parallelism()
        rerun = not request.abandoned_indexes
        totals = evaluate_chunk(request.chunk, checks, suite, tokenizer, self._session, crashes, rerun)
        return ChunkEvaluated(totals)
