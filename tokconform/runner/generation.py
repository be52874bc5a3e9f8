"""Combine the settings of a run with the active Hypothesis profile."""

from dataclasses import dataclass, replace
from math import ceil

from tokconform.adapter_runtime.hypothesis_engine.profile import DEFAULT_MAX_EXAMPLES, Profile, read_profile
from tokconform.generators.effort import EFFORTS, Effort
from tokconform.runner.settings import Settings


@dataclass(frozen=True)
class GenerationPlan:
    """How a run generates its inputs."""

    effort: Effort
    seed: int
    strategy_example_count: int = DEFAULT_MAX_EXAMPLES
    """The number of values that are drawn from each `strategy=`."""
    shrinks_strategies: bool = True
    replays_failures: bool = False
    saves_failures: bool = False
    is_reduced: bool = False
    """Whether the profile draws fewer inputs than the effort does, so that a known failure need not occur."""
    notes: tuple[str, ...] = ()
    """What the profile changed."""


def plan_generation(settings: Settings) -> GenerationPlan:
    profile = read_profile() if settings.uses_profile else Profile()
    effort = EFFORTS[settings.effort]
    example_count = effort.example_count
    max_examples = profile.max_examples if profile.generates else 0
    notes = []
    if max_examples == DEFAULT_MAX_EXAMPLES:
        strategy_example_count = max(max_examples, example_count)
    else:
        strategy_example_count = max_examples
        example_count = ceil(example_count * max_examples / DEFAULT_MAX_EXAMPLES)
        notes.append(f"the Hypothesis profile sets the number of examples to {max_examples}")

    seed, is_random = settings.seed, settings.replays_failures
    if not (seed or settings.is_seed_explicit):
        if profile.forced_seed is not None:
            seed = profile.forced_seed
        elif profile.is_randomized:
            seed, is_random = settings.profile_seed, True
            notes.append(f"the Hypothesis profile is not derandomized, so the seed is {seed}")

    uses_database = settings.uses_profile and not settings.corpus  # a row of a corpus must never be stored
    return GenerationPlan(
        effort=replace(effort, example_count=example_count),
        seed=seed,
        strategy_example_count=strategy_example_count,
        shrinks_strategies=profile.shrinks,
        replays_failures=uses_database and is_random and profile.reuses and not settings.is_additional_seed,
        saves_failures=uses_database and seed != 0,
        is_reduced=max_examples < DEFAULT_MAX_EXAMPLES,
        notes=tuple(notes),
    )
