"""The two registries, keyed by builder name. A builder takes an empty directory and returns a tokenizer."""

from collections.abc import Callable
from dataclasses import dataclass

CONFORMING = {}
FAULTS = {}


@dataclass(frozen=True)
class Fault:
    build: Callable
    detected_by: str
    """The id of the property that must detect the fault."""
    is_present: Callable | None = None
    """A predicate on the tokenizer that proves the fault without tokconform."""
    report_url: str = ""
    """The public bug report that the fault reproduces."""
    is_warning: bool = False
    """Whether the expected status is "warned" although the property is not a hazard."""
    effort: str = "standard"
    """The effort of its test. "quick" suffices for a fault that affects every text, and takes less time."""
    min_reproduction_probability: float = 1.0
    """A lower bound on the probability that one run of a finding's case, or of `is_present`, shows the fault.

    It is below 1 for every fault that depends on random numbers, thread scheduling or timing.
    """


def register_conforming_tokenizer(build):
    assert build.__name__ not in CONFORMING
    CONFORMING[build.__name__] = build
    return build


def register_fault(**fields):
    def register_builder(build):
        assert build.__name__ not in FAULTS
        FAULTS[build.__name__] = Fault(build, **fields)
        return build

    return register_builder
