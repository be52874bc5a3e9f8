"""A property that was evaluated when the fingerprint was recorded must still be evaluated."""

from dataclasses import replace

from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.effort import EFFORTS
from tokconform.results import Result
from tokconform.runner.plan import get_properties
from tokconform.runner.settings import Settings
from tokconform.suite.model import Suite
lazy from tokconform.properties.comparisons import COMPARISONS
lazy from tokconform.properties.fingerprint import is_other_implementation

_FIX_HINT = "If that is intended, run tokconform record --overwrite, or delete {} under the fingerprint's 'evaluated'"


def require_evaluation(result: Result, suite: Suite, tokenizer: TokenizerUnderTest, settings: Settings) -> Result:
    """Return `result`, as an error if it is skipped but was evaluated at this effort when `suite` was recorded."""
    # A corpus and an additional seed cover only some of a property's inputs.
    if not (suite.fingerprint and suite.fingerprint.evaluated) or settings.corpus or settings.is_additional_seed:
        return result
    required_ids = [
        id for id, effort in suite.fingerprint.evaluated.items() if includes_effort(settings.effort, effort)
    ]
    if is_other_implementation(suite, tokenizer):
        return result
    if result.status == "skipped" and result.id in required_ids:
        reason = (
            f"it ran when the suite was recorded, and is now skipped: {result.reason}. {_FIX_HINT.format('its line')}"
        )
    elif (
        result.requirements.compares_fingerprint
        and not result.findings
        and (missing_ids := _find_unregistered_ids(suite, settings, required_ids))
    ):
        reason = (
            f"these checks ran when the suite was recorded, and no longer exist: {', '.join(missing_ids)}. "
            f"Check the suite's 'imports' and 'reference'. {_FIX_HINT.format('their lines')}"
        )
    else:
        return result
    return replace(result, status="error", reason=reason, location=suite.fingerprint.location)


def includes_effort(effort: str, min_effort: str) -> bool:
    """Return whether `effort` is `min_effort` or a higher one."""
    return list(EFFORTS).index(effort) >= list(EFFORTS).index(min_effort)


def _find_unregistered_ids(suite: Suite, settings: Settings, ids: list[str]) -> list[str]:
    """Return the `ids` for which `suite` has no property or comparison."""
    if suite.properties is not None:  # a suite that lists its properties has deselected the others
        return []
    comparisons = [comparison.id for comparison in COMPARISONS] if suite.reference else []
    properties = get_properties(suite, settings)
    return [id for id in ids if id not in properties and id not in comparisons]
