"""Split a suite into tasks, and select the checks of each task."""

import os
from dataclasses import replace

from tokconform.adapter_runtime.sequences import split_into_batches
from tokconform.isolation.messages import Task
from tokconform.runner.plan import list_checks
from tokconform.runner.settings import Settings
from tokconform.suite.model import Case, Suite
lazy from tokconform.properties import Property
lazy from tokconform.runner.plan import Check

DEFAULT_JOB_COUNT = 2
_SHARD_COUNT = 10
_MIN_CASES_PER_TASK = 1000
_RESERVED_SHARD_COUNT = 4
"""The shards that `_get_shard_index` assigns by the kind of a property, and not by its position."""


def occupies_every_core(task: Task) -> bool:
    """Return whether the workers that share the suite of `task` leave no core for the threads of a library.

    A comparison runs almost entirely in one of them.
    """
    is_shared = task.shard_count > 1 and not (task.suite.reference or task.suite.runs_user_code)
    return is_shared and (task.settings.jobs or DEFAULT_JOB_COUNT) >= (os.process_cpu_count() or 1)


def split_into_tasks(suite: Suite, settings: Settings) -> list[Task]:
    """Return more tasks than there are workers, so that slow checks do not leave workers idle.

    A task skips the inputs on which it has crashed, so the split must not depend on the number of workers.
    """
    case_names = [case.name for case in suite.cases]
    batch_size = max(_MIN_CASES_PER_TASK, len(case_names) // _SHARD_COUNT + 1)
    first_batch, *other_batches = list(split_into_batches(suite.cases, batch_size)) or [()]
    is_bare_template = suite.tokenizer and suite.tokenizer.scheme == "jinja"
    shard_count = _SHARD_COUNT if suite.properties != [] and len(settings.only) != 1 and not is_bare_template else 1
    tasks = []
    for shard_index in range(shard_count):
        shard_suite = replace(suite, cases=first_batch if shard_index == 0 else ())
        tasks.append(Task(shard_suite, settings, shard_index, shard_count, case_names=case_names))

    failing_case_names = {entry.check for entry in suite.known_failures}.intersection(case_names)
    known_failures = [entry for entry in suite.known_failures if entry.check in failing_case_names]
    case_suite = replace(suite, properties=[], fingerprint=None, reference=None, known_failures=known_failures)
    for batch_index, batch in enumerate(other_batches, 1):
        batch_suite = replace(case_suite, cases=batch)
        tasks.append(Task(batch_suite, settings, first_case_index=batch_index * batch_size, case_names=case_names))
    return tasks


def select_checks(task: Task) -> dict[int, Check]:
    """Return the checks of `task`, by their index among the checks of the original suite."""
    checks = list_checks(task.suite, task.settings, task.case_names)
    cases = [check for check in checks if isinstance(check, Case)]
    properties = [check for check in checks if not isinstance(check, Case)]
    selected: dict[int, Check] = dict(enumerate(cases, task.first_case_index))
    first_property_index = max(len(task.case_names), len(cases))
    for index, property in enumerate(properties):
        if _get_shard_index(property, 1 - (index + 1) / len(properties), task.shard_count) == task.shard_index:
            selected[first_property_index + index] = property
    return selected


def _get_shard_index(property: Property, relative_position: float, shard_count: int) -> int:
    """Group the properties that share cached encodings or tokenizer copies. The slowest groups start first.

    `relative_position` counts from the end, since the chat properties are the slowest of the rest.
    """
    if shard_count == 1:
        return 0
    if property.requirements.needs_unmodified_tokenizer:
        return 0
    if any(clause.takes_samples and clause.bulk for clause in property.clauses):
        return 1
    if property.requirements.shares_calls:
        return 2
    if any(clause.copies for clause in property.clauses):
        return 3
    return _RESERVED_SHARD_COUNT + int(relative_position * (shard_count - _RESERVED_SHARD_COUNT))
