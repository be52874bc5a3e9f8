"""The texts on which two tokenizers are compared."""

from dataclasses import replace
from functools import cached_property

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.inputs import Input
from tokconform.comparison.pair import Pair
from tokconform.comparison.rules import generate_rule_texts
from tokconform.generators import frozen_inputs, systematic
from tokconform.generators.effort import Effort
from tokconform.generators.own_constants import OwnConstants, interleave
from tokconform.generators.pools import TextPools
from tokconform.generators.samples import Samples
from tokconform.generators.workload import Workload

_MAX_CHANGED_TOKENS = 100
_CONTEXTS = ("b a", "'s  ")
"""Separators for the code point sweep. The first detects punctuation, and the second letters and digits."""


class PairWorkload(Workload):
    """Draws from both vocabularies. It keeps the sweep of every code point even if one side is slow."""

    def __init__(self, pair: Pair, effort: Effort, seed: int) -> None:
        super().__init__(pair.new, effort, seed)
        self.pair = pair
        self._side_workloads = [Workload(side, effort, seed) for side in (pair.new, pair.old)]
        for side in self._side_workloads:  # no filter recognizes every secret, so source code stays on this machine
            side.includes_code_strings = not (pair.new.adapter.is_server or pair.old.adapter.is_server)
        lowest_effort = min((side.effort for side in self._side_workloads), key=lambda reduced: reduced.long_run_length)
        self.effort = replace(lowest_effort, every_code_point=effort.every_code_point)

    @cached_property
    def pools(self) -> TextPools:
        new, old = (side.pools for side in self._side_workloads)
        pieces, reserved = dict.fromkeys([*new.pieces, *old.pieces]), dict.fromkeys([*new.reserved, *old.reserved])
        ids = sorted({*new.ids} & {*old.ids}) or new.ids or old.ids
        return TextPools(new.words, list(pieces), list(reserved), ids, self.constants.strings)

    @cached_property
    def constants(self) -> OwnConstants:
        sides = [side.constants for side in self._side_workloads]
        return OwnConstants(interleave(side.strings for side in sides), interleave(side.sizes for side in sides))

    def _limit_length(self, length: int, unit: Input, *operations: str) -> int:
        return min(side._limit_length(length, unit, *operations) for side in self._side_workloads)

    @cached_property
    def edge_case_texts(self) -> list[str]:
        return list(dict.fromkeys(text for side in self._side_workloads for text in side.edge_case_texts))

    @cached_property
    def rule_texts(self) -> list[str]:
        """The texts that exercise the rules and the added tokens in which the two differ."""
        texts = generate_rule_texts(self.pair.rule_differences, self.tokenizer)
        texts += frozen_inputs.build_texts_with_tokens(
            new.content for _, new in self.pair.changed_added_tokens[:_MAX_CHANGED_TOKENS]
        )
        return [text for text in texts if not journal.is_crashing_input(text)]

    @cached_property
    def sample_batches(self) -> list[Samples]:
        batches = super().sample_batches
        return [*batches, *self._build_batches([self.rule_texts], (text for batch in batches for text in batch.texts))]

    @cached_property
    def bulk_batches(self) -> list[Samples]:
        reserved = systematic.pack_pieces(self.pools.reserved, 2000)
        if not self.effort.every_code_point:
            return [*super().bulk_batches, *self._build_batches([reserved])]
        sweeps = (systematic.pack_code_points(systematic.PLANES_IN_USE, context) for context in _CONTEXTS)
        return [
            *super().bulk_batches,
            *self._build_batches([reserved, *((f"a{text}b" for text in sweep) for sweep in sweeps)]),
        ]

    @property
    def _separator(self) -> str:
        return max(side._separator for side in self._side_workloads)
