"""The results of a suite whose tokenizer cannot be loaded."""

from collections.abc import Mapping

from tokconform.results import Result
from tokconform.suite.model import Case, Suite
lazy from tokconform.runner.cases import create_case_result


def create_load_error(suite: Suite, reason: str) -> Result:
    """Return the single error that replaces the results of all checks of a user's suite."""
    return Result("load", str(suite.tokenizer), "error", "load", reason=reason, location=suite.location)


def skip_cases(suite: Suite, reason: str, checks: Mapping[int, object]) -> dict[int, Result]:
    """Return a skipped result for each case in `checks`. For a built-in suite, a load failure is not an error."""
    return {
        index: create_case_result(check, suite, str(suite.tokenizer), "skipped", reason=reason)
        for index, check in checks.items()
        if isinstance(check, Case)
    }
