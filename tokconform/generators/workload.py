"""The texts and inputs of one run on one tokenizer."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.errors import NotEvaluated
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.sequences import split_into_batches
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators import cost, edge_cases, systematic
from tokconform.generators.drawing import Draw, generate_with_hypothesis, generate_with_texts
from tokconform.generators.effort import EFFORTS, Effort
from tokconform.generators.long_texts import LongTextBuilder, add_near_duplicates
from tokconform.generators.own_constants import OwnConstants, build_texts_with_string
from tokconform.generators.pools import TextPools
from tokconform.generators.samples import BulkSamples, Samples
from tokconform.generators.sizes import Axis, list_sizes

_EDGE_CASE_CONSTANT_COUNT = 32
"""The number of the tokenizer's own strings that every generator of calls receives."""
_SAMPLED_CONSTANT_COUNT = 80
_MAX_SAMPLED_LENGTH = 2**14
"""One text of this length is a sample. The other long samples have up to a quarter of it."""
_BOUNDARY_MARGIN = 64
"""The number of characters that follow the last boundary of a long text."""
_COST_PROBES: dict[Axis, tuple[Input, tuple[str, ...]]] = {
    "characters": (cost.WORDS_UNIT, ("encode", "decode")),
    "ids": (cost.WORDS_UNIT, ("encode", "decode")),
    "rows": (cost.ROWS_UNIT, ("encode", "decode")),
    "turns": (cost.TURNS_UNIT, ("chat",)),
}
"""The unit and the operations whose cost limits the sizes of each axis."""


def get_batch_size(tokenizer: TokenizerUnderTest) -> int:
    """Return a number of texts that `tokenizer` can encode within the timeout."""
    return 1024 if tokenizer.adapter.compiled else 128


class Workload:
    def __init__(self, tokenizer: TokenizerUnderTest, effort: Effort, seed: int) -> None:
        self.tokenizer = tokenizer
        if not tokenizer.adapter.has_vocabulary and effort.name == "standard":  # texts matter little to a template
            effort = EFFORTS["quick"]
        self.effort = effort if tokenizer.adapter.compiled else effort.reduce_budget()
        self.seed = seed
        self.makes_copies = bool(effort.edge_case_rounds) or not tokenizer.adapter.is_only_data
        """Whether checks may copy the tokenizer. Copying a large vocabulary would dominate a quick run."""
        self.includes_code_strings = True
        """Whether the strings of the tokenizer's source code may become texts."""
        self.is_additional_seed = False
        """Whether an earlier seed has already evaluated the texts that do not depend on the seed."""

    @cached_property
    def constants(self) -> OwnConstants:
        return OwnConstants.from_tokenizer(self.tokenizer, self.includes_code_strings)

    @cached_property
    def pools(self) -> TextPools:
        return replace(TextPools.from_tokenizer(self.tokenizer), constants=self.constants.strings)

    @cached_property
    def edge_case_texts(self) -> list[str]:
        """The built-in edge cases, plus texts made of the tokenizer's words, added tokens and own strings."""
        adapter, words = self.tokenizer.adapter, self.pools.words
        vocabulary_texts = [
            *adapter.sample_texts,
            *words[:8],
            *(separator.join(words[:3]) for separator in (" ", "  ", "\n", "\t", "")),
        ]
        token_by_flags = {
            (token.special, token.lstrip, token.rstrip, token.normalized): token.content
            for token in self.tokenizer.tokens.added_tokens.values()
        }
        tokens = dict.fromkeys(
            [*adapter.special_tokens.values(), *token_by_flags.values(), *self.tokenizer.reserved_tokens.texts[-2:]]
        )
        token_texts = (text for token in tokens for text in edge_cases.build_texts_with_token(token, words[0]))
        constant_texts = self._build_constant_texts(_EDGE_CASE_CONSTANT_COUNT, context_count=2)
        return list(dict.fromkeys(chain(edge_cases.TEXTS, vocabulary_texts, token_texts, constant_texts)))

    def _build_constant_texts(self, string_count: int | None = None, context_count: int | None = None) -> list[str]:
        strings, word = self.pools.constants[:string_count], self.pools.words[0]
        return [text for string in strings for text in build_texts_with_string(string, word)[:context_count]]

    def require_speed(self) -> None:
        """Raise `NotEvaluated` if the tokenizer is too slow for this effort, which `linear-time` reports."""
        if self.effort.edge_case_rounds and (operation := cost.find_slow_operation(self.tokenizer)):
            raise NotEvaluated(f"{operation} is too slow for this effort: see linear-time, or pass --effort quick")

    def list_sizes(self, axis: Axis) -> list[int]:
        """Return the sizes to generate on `axis`, in ascending order, without those that would not finish."""
        sizes = list_sizes(axis, self.effort, self.constants.sizes)
        max_size = self.limit_size(axis, sizes[-1])
        return [size for size in sizes if size <= max_size] or sizes[:1]

    def limit_size(self, axis: Axis, size: int) -> int:
        """Return `size`, or a smaller one if the tokenizer fails `linear-time` on `axis`."""
        if axis not in _COST_PROBES or not self.effort.edge_case_rounds:
            return size
        if axis == "characters":  # a check may reach a size with a run of spaces
            size = self._limit_length(size, Input(" "), "encode")
        unit, operations = _COST_PROBES[axis]
        item_length = cost.CHARACTERS_PER_ITEM[axis]
        return self._limit_length(size * item_length, unit, *operations) // item_length

    def _limit_length(self, length: int, unit: Input, *operations: str) -> int:
        return cost.limit_size(self.tokenizer, length, unit, *operations)

    @cached_property
    def long_texts(self) -> LongTextBuilder:
        return LongTextBuilder(self.tokenizer, self.pools, self.constants.sizes)

    @cached_property
    def max_text_length(self) -> int:
        """A length that exceeds every size of a text."""
        return self.list_sizes("characters")[-1] + _BOUNDARY_MARGIN

    @cached_property
    def max_sample_length(self) -> int:
        """A length that exceeds the most common sizes of a text, and every constant of the tokenizer's code."""
        constants = [size for size in self.constants.sizes if size < self.max_text_length]
        return min(self.max_text_length, max([_MAX_SAMPLED_LENGTH, *constants]) + _BOUNDARY_MARGIN)

    def _list_long_samples(self) -> list[str]:
        builder = self.long_texts
        sizes = [size for size in self.list_sizes("characters") if size <= _MAX_SAMPLED_LENGTH // 8]
        return [
            *add_near_duplicates(map(builder.build_plain_text, sizes)),
            *add_near_duplicates(self._build_long_words(sizes[-1] // 2)),
            *builder.build_boundary_texts(2 * sizes[-1] + _BOUNDARY_MARGIN),
            builder.build_plain_text(self.max_sample_length),
        ]

    def _build_long_words(self, max_length: int) -> list[str]:
        """Return a word of each size up to `max_length`."""
        max_length = self._limit_length(max_length, cost.LETTERS_UNIT, "encode")
        return [self.long_texts.build_word(size) for size in self.list_sizes("characters") if size <= max_length]

    def draw_inputs[T](self, draw_input: Callable[[Draw], T], seed_key: str, budget_fraction: float = 1) -> Iterator[T]:
        """Yield inputs built around the edge case texts, then inputs drawn by Hypothesis."""
        seed = f"{self.seed} {seed_key}"
        rounds = self.effort.edge_case_rounds
        texts = self.edge_case_texts * rounds if rounds else self.edge_case_texts[::12]
        yield from generate_with_texts(draw_input, self.pools, texts[:: round(1 / budget_fraction)], seed)
        if self.seed:
            yield from generate_with_texts(
                draw_input, self.pools, [None] * round(30 * budget_fraction), f"{seed} random"
            )
        example_count = round(self.effort.example_count * budget_fraction)
        yield from generate_with_hypothesis(draw_input, self.pools, example_count, seed)

    def iterate_batches(self, bulk: bool) -> Iterator[Samples]:
        if not self.is_additional_seed:
            yield from self.sample_batches
            if bulk:
                yield from self.bulk_batches
        if self.seed:
            yield from self.random_batches

    @cached_property
    def sample_batches(self) -> list[Samples]:
        """The texts for every entry point, few enough for one call per text."""
        effort = self.effort
        sources: list[Iterable[str]] = [
            self.edge_case_texts,
            generate_with_hypothesis(Draw.text, self.pools, effort.example_count * 10, str(self.seed)),
        ]
        if effort.edge_case_rounds:
            sources += [
                systematic.generate_class_sequences(2),
                generate_with_texts(Draw.text, self.pools, [None] * 200 * effort.edge_case_rounds, str(self.seed)),
                systematic.pack_code_points(systematic.COMMON_CODE_POINTS, self._separator),
                systematic.pack_pieces(self.pools.pieces[:: len(self.pools.pieces) // 2000 + 1], 100),
                self._build_constant_texts(_SAMPLED_CONSTANT_COUNT),
                self._list_long_samples(),
            ]
        return self._build_batches(sources)

    @cached_property
    def bulk_batches(self) -> list[Samples]:
        """Additional texts, which are encoded only in batches."""
        effort = self.effort
        sources: list[Iterable[str]] = [
            systematic.generate_class_sequences(effort.sequence_length),
            systematic.generate_bytes_in_context(),
            generate_with_hypothesis(Draw.text, self.pools, effort.example_count * 30, f"{self.seed} bulk"),
        ]
        if effort.edge_case_rounds:
            ranges = systematic.ALL_CODE_POINTS if effort.every_code_point else systematic.SAMPLED_CODE_POINTS
            sources += [
                systematic.pack_pieces(self.pools.pieces, effort.max_vocabulary_texts),
                systematic.pack_code_points(ranges, self._separator),
                *(systematic.pack_code_points(systematic.PLANES_IN_USE, context) for context in effort.contexts),
                self._build_constant_texts(),
                self._build_long_words(effort.max_text_length // 8 + 1),
                [self.long_texts.build_distinct_text(self.max_text_length)],
            ]
        sample_texts = {text for samples in self.sample_batches for text in samples.texts}
        return self._build_batches(sources, sample_texts, BulkSamples)

    @cached_property
    def random_batches(self) -> list[Samples]:
        """The additional texts of any seed but the default one."""
        seed = f"{self.seed} random"
        drawn_texts = generate_with_hypothesis(Draw.text, self.pools, self.effort.example_count * 10, seed)
        return self._build_batches([drawn_texts, generate_with_texts(Draw.text, self.pools, [None] * 3000, seed)])

    @property
    def _separator(self) -> str:
        """Without spaces, one unknown character can make a whole text one unknown token."""
        return "" if self.tokenizer.tokens.unknown_id is None else " "

    def _build_batches(
        self, sources: Iterable[Iterable[str]], excluded: Iterable[str] = (), batch_class: type[Samples] = Samples
    ) -> list[Samples]:
        excluded_texts = set(excluded)
        texts = [text for text in dict.fromkeys(chain.from_iterable(sources)) if text not in excluded_texts]
        if journal.crash_predicates:
            texts = [text for text in texts if not journal.is_crashing_input(text)]
        batch_size = self.limit_size("rows", get_batch_size(self.tokenizer))
        return [batch_class(self.tokenizer, batch) for batch in split_into_batches(texts, batch_size)]
