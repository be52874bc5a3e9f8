"""Continue a request after its worker crashes: the crash becomes a finding, and the next worker skips its input."""

from collections.abc import Iterator
from dataclasses import replace

from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.isolation.messages import ChecksCompleted, ChecksOmitted, ChecksPlanned, EvaluateChunk, Event, RunChecks
from tokconform.isolation.pool import Pool
from tokconform.isolation.worker_process import WorkerCrashError
lazy from tokconform.generators.character_classes import get_trigger_name

MAX_CRASHES = 3
"""The number of crashes after which a check, or a chunk, is not rerun. Every crash costs a new process."""
MAX_HANGS = 2
"""The number of hangs after which a task omits its remaining checks. Every hang costs several timeouts."""


def stream_with_recovery(request: RunChecks | EvaluateChunk, pool: Pool) -> Iterator[Event]:
    """Yield the events of `request`. Raise `WorkerCrashError` only for a crash outside a check that is evaluated."""
    plan = ChecksPlanned({}, {})
    while True:
        try:
            for event in pool.stream_events(request):
                if isinstance(event, ChecksPlanned):
                    plan = event
                elif isinstance(event, ChecksCompleted) and isinstance(request, RunChecks):
                    request = replace(request, completed_indexes={*request.completed_indexes, *event.results})
                yield event
            return
        except WorkerCrashError as crash:
            if crash.check_index not in plan.names or crash.check_index in request.abandoned_indexes:
                raise
            request = _add_crash(request, plan, crash, pool)
            if isinstance(request, RunChecks) and request.hang_count >= MAX_HANGS:
                yield ChecksOmitted()


def _add_crash[R: RunChecks | EvaluateChunk](request: R, plan: ChecksPlanned, crash: WorkerCrashError, pool: Pool) -> R:
    """Return `request` with the finding for `crash` in its task, and with the checks that are no longer rerun."""
    assert crash.check_index is not None
    task, check_index = request.task, crash.check_index
    check_name = plan.names[check_index]
    case = next((case for case in task.suite.cases if case.name == check_name), None)
    input = case.input if case else pool.minimize_crashing_input(task, check_index, crash)
    if isinstance(request, EvaluateChunk) and not request.chunk.show_text:  # the worker's stderr may quote a row
        crash = WorkerCrashError(crash.termination, check_index)
    finding = replace(
        _create_crash_finding(input, crash, task.settings.timeout), location=case.location if case else None
    )

    affected_names = {check_name}
    if isinstance(request, RunChecks) and not case:
        affected_names.update(id for id, requirements in plan.requirements.items() if requirements.receives_crashes)
    crashes = {**task.crashes, **{name: [*task.crashes.get(name, ()), finding] for name in affected_names}}

    crash_count, affected_indexes = len(crashes[check_name]), {check_index}
    if isinstance(request, EvaluateChunk):  # all checks of a chunk have the same inputs
        crash_count, affected_indexes = sum(map(len, crashes.values())), set(plan.names)
    abandoned_indexes = set(request.abandoned_indexes)
    if case or crash_count >= MAX_CRASHES or not input.is_single_text_only:
        abandoned_indexes |= affected_indexes
    if isinstance(request, RunChecks) and crash.is_timeout:
        request = replace(request, hang_count=request.hang_count + 1)
        if request.hang_count >= MAX_HANGS:
            abandoned_indexes |= {index for index, name in plan.names.items() if name in crashes}
            omitted_indexes = plan.names.keys() - abandoned_indexes
            request = replace(request, completed_indexes={*request.completed_indexes, *omitted_indexes})
    return replace(request, task=replace(task, crashes=crashes), abandoned_indexes=abandoned_indexes)


def _create_crash_finding(input: Input, crash: WorkerCrashError, timeout: float) -> Finding:
    if crash.is_timeout:
        cause, message = "hangs", f"the tokenizer timed out after {timeout:g} s"
    else:
        cause, message = "aborts", str(crash)
    if input.texts and (trigger_name := get_trigger_name(input.texts[0])):
        cause += f":{trigger_name}"
    return Finding(input, message, cause=cause)
