"""Run a Hypothesis test with a seed, and with settings that no profile or environment variable changes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.strategies import SearchStrategy

from tokconform.adapter_runtime.hypothesis_engine.backend import use_seeded_backend


@contextmanager
def create_settings(seed: str, example_count: int, shrinks: bool, **overrides: Any) -> Iterator[hypothesis.settings]:
    """Yield the settings of a test that runs inside this context."""
    with use_seeded_backend(seed) as backend:
        yield hypothesis.settings(
            hypothesis.settings.get_profile("default"),
            max_examples=example_count,
            backend=backend,
            phases=[Phase.generate, Phase.shrink] if shrinks else [Phase.generate],
            database=None,
            deadline=None,
            derandomize=False,
            print_blob=False,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.normal,
            **overrides,
        )


def run_test(
    test: Callable[[Any], None], strategy: SearchStrategy[Any], example_count: int, seed: str, shrinks: bool = False
) -> None:
    """Call `test` on up to `example_count` values. If it raises, the last call has the minimal failing value."""
    with create_settings(seed, example_count, shrinks) as settings:

        @hypothesis.seed(seed)
        @settings
        @hypothesis.given(strategy)
        def call_test(value: Any) -> None:
            test(value)

        call_test()
