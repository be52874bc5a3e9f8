"""Run suites in worker processes, so that an abort or a hang is a finding, and the other checks still run."""

import itertools
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from tokconform.adapter_runtime.errors import InternalError
from tokconform.isolation.load_failures import create_load_error, skip_cases
from tokconform.isolation.messages import (
    ChecksCompleted,
    ChecksOmitted,
    ChecksPlanned,
    Event,
    LoadFailed,
    RunChecks,
    Task,
    TokenizersDescribed,
)
from tokconform.isolation.pool import Pool, wait_for_result
from tokconform.isolation.recovery import MAX_HANGS, stream_with_recovery
from tokconform.isolation.sharding import DEFAULT_JOB_COUNT, split_into_tasks
from tokconform.isolation.worker_process import WorkerCrashError
from tokconform.results import Report, Result, TokenizerDescription, merge_coverage
from tokconform.runner.plan import finish_selection, sort_results
from tokconform.runner.settings import Settings
from tokconform.runner.sides import list_caveats
from tokconform.suite.model import Suite

type ProgressCallback = Callable[[int, int, str], None]
"""Receives the number of completed checks, the number of planned checks, and the name of the running check."""


def create_pool(suites: Sequence[Suite], settings: Settings) -> Pool:
    """Default to one job for user code, which may not be safe to load in two processes concurrently."""
    default_job_count = 1 if any(suite.runs_user_code for suite in suites) else DEFAULT_JOB_COUNT
    return Pool(settings.jobs or default_job_count)


def run_supervised_suites(
    suites: Sequence[Suite], settings: Settings, pool: Pool, progress: ProgressCallback
) -> Report:
    start_time = time.monotonic()
    wait_for_report = start_suites(suites, settings, pool, progress, use_shards=True)
    report = wait_for_report()
    results = finish_selection(settings, report.results, suites)
    report = replace(report, results=results, notes=list(list_caveats(suites, report.tokenizers)))
    if settings.fuzz_seconds:
        report = _run_additional_seeds(report, pool, suites, settings, progress, start_time + settings.fuzz_seconds)
    return replace(report, notes=[*report.notes, *sorted(pool.notes)], seconds=time.monotonic() - start_time)


def start_suites(
    suites: Sequence[Suite], settings: Settings, pool: Pool, progress: ProgressCallback, use_shards: bool = False
) -> Callable[[], Report]:
    """Submit `suites` to `pool`, and return a function that waits for their report.

    Without `use_shards`, each suite is one task.
    """

    def report_progress(check_name: str) -> None:
        progress(sum(len(run.results) for run in all_runs), sum(run.check_count for run in all_runs), check_name)

    runs_by_suite = []
    for suite in suites:
        tasks = split_into_tasks(suite, settings) if use_shards else [Task(suite, settings)]
        runs: list[_TaskRun] = []
        runs += (_TaskRun(task, pool, runs, report_progress) for task in tasks)
        runs_by_suite.append(runs)
    all_runs = [run for runs in runs_by_suite for run in runs]
    futures = [pool.threads.submit(_run_tasks, runs) for runs in _group_runs(runs_by_suite, pool.jobs)]

    def wait_for_report() -> Report:
        for future in futures:
            wait_for_result(future)
        results = [result for runs in runs_by_suite for result in _collect_ordered_results(runs)]
        merged = merge_coverage([description for run in all_runs for description in run.descriptions])
        descriptions = {description.tokenizer: description for description in merged}
        seed = next((run.seed for run in all_runs if run.seed), settings.seed)
        return Report(results, list(descriptions.values()), settings.strict, seed)

    return wait_for_report


def _group_runs(runs_by_suite: Sequence[list[_TaskRun]], job_count: int) -> Iterator[list[_TaskRun]]:
    """With more sharded suites than jobs, load each in one worker. The last ones are shared, so that no job is idle."""
    remaining_count = sum(len(runs) > 1 for runs in runs_by_suite)
    has_many_suites = remaining_count > job_count
    for runs in runs_by_suite:
        if has_many_suites and remaining_count >= job_count:
            yield runs
        else:
            yield from ([run] for run in runs)
        remaining_count -= len(runs) > 1


def _run_tasks(runs: Sequence[_TaskRun]) -> None:
    """Run `runs` in order. The pool returns the worker that was released last, which has their tokenizer."""
    for run in runs:
        run.run_task()


def _run_additional_seeds(
    report: Report, pool: Pool, suites: Sequence[Suite], settings: Settings, progress: ProgressCallback, deadline: float
) -> Report:
    """Run further seeds until `deadline` or a failure. Each worker runs a whole seed, so none waits for another."""
    pending_reports: deque[Callable[[], Report]] = deque()
    last_seed = settings.seed
    seeds = itertools.count(last_seed + 1)
    while report.exit_status == 0:
        while len(pending_reports) < pool.jobs and time.monotonic() < deadline:
            seed_settings = replace(settings, seed=next(seeds), is_additional_seed=True)
            pending_reports.append(start_suites(suites, seed_settings, pool, progress))
        if not pending_reports:
            break
        wait_for_report = pending_reports.popleft()
        report = _merge_reports(report, wait_for_report())
        last_seed += 1
    if last_seed > settings.seed:
        note = f"Tested the seeds {settings.seed} to {last_seed}."
    else:
        note = f"Tested the seed {last_seed}."
    if report.exit_status == 1:
        note += f" To reproduce the failure, pass --seed {last_seed}."
    return replace(report, notes=[*report.notes, note])


def _merge_reports(earlier: Report, later: Report) -> Report:
    """Merge the reports of two seeds: keep the worse result of each check, and sum the properties' input counts."""
    if any(result.kind == "load" for result in later.results):
        return later
    results = []
    for old, new in zip(earlier.results, later.results, strict=True):
        is_worse = new.is_failure(later.strict) or (new.findings and not old.findings) or old.status == "skipped"
        checked_count = old.checked + new.checked if new.kind == "property" else old.checked
        results.append(replace(new if is_worse else old, checked=checked_count))
    return replace(earlier, results=results, seed=later.seed if later.exit_status == 1 else earlier.seed)


def _collect_ordered_results(runs: Sequence[_TaskRun]) -> list[Result]:
    """Return the results of one suite. If a task has only a load error, that error replaces all other results."""
    runs = [run for run in runs if run.load_error and not run.results] or runs
    load_errors = [run.load_error for run in runs if run.load_error]
    results: dict[int, Result] = {}
    omission_errors = []
    for run in runs:
        results |= run.results
        if run.omission_error:  # whether a later task has run depends on the number of workers
            omission_errors.append(run.omission_error)
            break
    return sort_results([*load_errors[-1:], *(results[index] for index in sorted(results)), *omission_errors])


class _TaskRun:
    """The state of one task, which persists when a crashed worker is replaced."""

    def __init__(
        self, task: Task, pool: Pool, suite_runs: Sequence[_TaskRun], report_progress: Callable[[str], None]
    ) -> None:
        self.results: dict[int, Result] = {}
        self.load_error: Result | None = None
        self.omission_error: Result | None = None
        self.descriptions: list[TokenizerDescription] = []
        self.seed = task.settings.seed
        self._task = task
        self._pool = pool
        self._suite_runs = suite_runs
        self._report_progress = report_progress
        self._plan = ChecksPlanned({}, {})
        self._has_plan = False

    @property
    def check_count(self) -> int:
        return len(self._plan.names) or len(self._task.suite.cases)

    def run_task(self) -> None:
        """Run the task, unless another task of the suite has failed to load the tokenizer or has hung repeatedly."""
        if any(run.load_error or run.omission_error for run in self._suite_runs):
            return
        try:
            for event in stream_with_recovery(RunChecks(self._task), self._pool):
                self._handle_event(event)
        except WorkerCrashError as crash:
            self._record_load_crash(crash)
        except InternalError as error:
            self._record_internal_error(str(error))

    def _handle_event(self, event: Event) -> None:
        match event:
            case ChecksPlanned():
                self._plan, self._has_plan = event, True
            case ChecksOmitted():
                reason = f"the tokenizer hung {MAX_HANGS} times, so the remaining checks did not run"
                self.omission_error = replace(create_load_error(self._task.suite, reason), id="remaining-checks")
            case ChecksCompleted(results):
                self.results.update(results)
            case LoadFailed(reason):
                self.load_error = create_load_error(self._task.suite, reason)
            case TokenizersDescribed(descriptions, seed):
                self.descriptions += descriptions
                self.seed = seed
        pending_names = (name for index, name in self._plan.names.items() if index not in self.results)
        self._report_progress(next(pending_names, ""))

    def _record_internal_error(self, reason: str) -> None:
        """Report `reason` for the checks that have no result. A failure takes precedence over an internal error."""
        suite = self._task.suite
        error = replace(create_load_error(suite, reason), is_internal_error=True)
        if not self._has_plan:
            self.load_error = error
            return
        case_names = {case.name for case in suite.cases}
        for index, name in self._plan.names.items():
            check_error = replace(
                error,
                id=name,
                kind="case" if name in case_names else "property",
                requirements=self._plan.requirements.get(name, error.requirements),
            )
            self.results.setdefault(index, check_error)

    def _record_load_crash(self, crash: WorkerCrashError) -> None:
        if self.results and (self.omission_error or len(self.results) >= len(self._plan.names)):  # none is pending
            return
        suite = self._task.suite
        reason = f"cannot load {suite.tokenizer}: {crash}"
        if suite.topic:
            cases = enumerate(suite.cases, self._task.first_case_index)
            pending_cases = {index: case for index, case in cases if index not in self.results}
            self.results.update(skip_cases(suite, reason, pending_cases))
        else:
            self.load_error = create_load_error(suite, reason)
