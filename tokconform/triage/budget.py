"""Limit the work of shrinking and classification. It is counted in characters, so that results are deterministic."""

from collections.abc import Iterable

from tokconform.adapter_runtime.inputs import Input

_PROPERTY_BUDGET = 6_000_000
CALL_COST = 200
_VARIANT_COST = 1_000
_QUADRATIC_COST_LENGTH = 10_000
"""The length at which a text costs twice its length. A faulty tokenizer may take quadratic time."""


class TriageBudget:
    """The work that remains for all findings of one property."""

    def __init__(self) -> None:
        self.remaining = _PROPERTY_BUDGET

    @property
    def is_exhausted(self) -> bool:
        return self.remaining <= 0

    def charge_call(self, inputs: Iterable[Input]) -> None:
        self.remaining -= CALL_COST + sum(map(estimate_cost, inputs))


def estimate_cost(input: Input) -> int:
    """Return the cost of evaluating `input`, apart from `CALL_COST`."""
    cost = sum(len(text) + len(text) ** 2 // _QUADRATIC_COST_LENGTH for text in input.texts)
    if input.is_single_text_only:  # it can be part of a batch
        return cost
    cost += CALL_COST * len(input.texts) + len(input.ids or ()) + len(input.tokens or ())
    cost += sum(_VARIANT_COST + len(repr(step)) for step in input.steps)
    return cost + _VARIANT_COST if input.added_tokens or input.tokenizer_args else cost
