"""Search a user's strategy for a failing value, in the process that owns the strategy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

from tokconform.adapter_runtime.attribution import describe_tokenizer_error
from tokconform.adapter_runtime.dispatch import run_in_owning_process
from tokconform.adapter_runtime.errors import NotEvaluated, describe_error

Verdict = Literal["passed", "failed", "discarded"]


class _ValueFailed(Exception):
    """Makes Hypothesis shrink the current value."""


@run_in_owning_process
def search_strategy(
    strategy: Any, evaluate_value: Callable[[Any, str], Verdict], example_count: int, seed: str, shrinks: bool
) -> list[str]:
    """Pass each value and its `repr` to `evaluate_value`, and return the notes of the minimal failing value.

    Raise `NotEvaluated` if `strategy` raises, or generates nothing.
    """
    try:
        import hypothesis

        from tokconform.adapter_runtime.hypothesis_engine.running import run_test
    except ImportError as error:
        raise NotEvaluated(f"strategy= needs a current release of Hypothesis: {describe_error(error)}") from None
    if not isinstance(strategy, hypothesis.strategies.SearchStrategy):
        raise NotEvaluated(
            "strategy= takes a Hypothesis strategy, or a function from the tokenizer to one, "
            f"and got a {type(strategy).__name__}"
        )
    verdicts: list[Verdict] = []

    def test_value(value: Any) -> None:
        verdicts.append(evaluate_value(value, repr(value)))
        hypothesis.assume(verdicts[-1] != "discarded")
        if verdicts[-1] == "failed":
            raise _ValueFailed

    try:
        run_test(test_value, strategy, example_count, seed, shrinks)
    except _ValueFailed as failure:
        return list(getattr(failure, "__notes__", ())[1:])  # the first note is the call of the test
    except Exception as error:
        is_flaky_failure = isinstance(error, hypothesis.errors.Flaky) and "failed" in verdicts
        is_all_discarded = isinstance(error, hypothesis.errors.Unsatisfiable) and bool(verdicts)
        if not (is_flaky_failure or is_all_discarded):
            raise NotEvaluated(f"the strategy raised {describe_tokenizer_error(error)}") from None
    return []
