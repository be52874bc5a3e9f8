"""Generate values and sequences of steps with Hypothesis. They depend on the seed alone."""

from collections.abc import Callable

import hypothesis
from hypothesis.strategies import SearchStrategy
lazy from hypothesis import stateful

from tokconform.adapter_runtime.hypothesis_engine.running import create_settings, run_test


def generate_values[T](strategy: SearchStrategy[T], count: int, seed: str) -> list[T]:
    """Return up to `count` values, of which the first is the simplest."""
    values: list[T] = []
    run_test(values.append, strategy, count, seed)
    return values


def run_state_machine(
    create_machine: Callable[[], stateful.RuleBasedStateMachine], example_count: int, step_count: int, seed: str
) -> None:
    """Run `example_count` machines of up to `step_count` steps each. An exception of a rule propagates."""

    @hypothesis.seed(seed)
    def create_seeded_machine() -> stateful.RuleBasedStateMachine:
        return create_machine()

    with create_settings(seed, example_count, shrinks=False, stateful_step_count=step_count) as settings:
        stateful.run_state_machine_as_test(create_seeded_machine, settings=settings)  # type: ignore[arg-type]
