"""`--only`, `--skip` and `--require`: which checks run, and which must be evaluated."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tokconform.results import Result
from tokconform.runner.settings import Settings
from tokconform.suite.model import Suite
from tokconform.suite.patterns import PatternSet

EXCLUDED = "--skip excludes it"
"""The reason of a placeholder result, which records that a pattern matched and is not reported."""
NOT_SELECTED = "it is required, and was not selected"


def matches_any_pattern(name: str, patterns: Iterable[str]) -> bool:
    return name in PatternSet(patterns)


def is_required(name: str, suite: Suite, settings: Settings) -> bool:
    return name in settings.required_patterns or name in suite.required_patterns


def find_excluding_option(name: str, settings: Settings) -> str:
    """Return the option that deselects the check `name`, or an empty string."""
    if matches_any_pattern(name, settings.skip):
        return "--skip"
    return "--only" if settings.only and not matches_any_pattern(name, settings.only) else ""


def report_deselection(result: Result, cause: str, suite: Suite, settings: Settings) -> Result:
    """Return `result` as the placeholder for a check that the option or key `cause` deselects."""
    if is_required(result.id, suite, settings):
        return replace(result, status="error", reason=f"{NOT_SELECTED}: {cause} excludes it")
    return replace(result, status="skipped", reason=EXCLUDED)


def apply_requirement(result: Result, suite: Suite, settings: Settings) -> Result:
    """Return `result`, as an error if its check is required and was not fully evaluated."""
    is_incomplete = result.status == "skipped" or (result.status == "passed" and result.unevaluated_keys)
    if not (is_incomplete and is_required(result.id, suite, settings)):
        return result
    reason = result.reason or f"the tokenizer has no output for {', '.join(result.unevaluated_keys)}"
    return replace(result, status="error", reason=f"it is required, and was not evaluated: {reason}")


def remove_placeholders(results: Sequence[Result]) -> list[Result]:
    """Remove the checks that `--skip` excludes, and a required one that another suite ran on the same tokenizer."""
    selected = [result for result in results if not result.reason.startswith((EXCLUDED, NOT_SELECTED))]
    executed_properties = {(result.id, result.tokenizer) for result in selected if result.kind == "property"}
    return [
        result
        for result in results
        if result.reason != EXCLUDED
        and not (result.reason.startswith(NOT_SELECTED) and (result.id, result.tokenizer) in executed_properties)
    ]
