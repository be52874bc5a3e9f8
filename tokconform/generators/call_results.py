"""A call and its stages, each executed once for a tokenizer and shared by all properties."""

from collections.abc import Callable, Hashable, Mapping
from functools import cached_property, wraps
from typing import Concatenate, Literal
from weakref import WeakKeyDictionary

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.calls import CallResult, execute_call
from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import OUTPUT_FLAGS, PER_TOKEN_OUTPUTS
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest

type Stage = Literal["encoding", "truncation", "overflow", "padding", "fields", "tensors"]

STAGE_OPTIONS: Mapping[Stage, tuple[str, ...]] = {
    "encoding": (),
    "truncation": ("truncation", "truncation_side", "max_length"),
    "overflow": ("stride", "return_overflowing_tokens"),
    "padding": ("padding", "padding_side", "pad_to_multiple_of"),
    "fields": (*OUTPUT_FLAGS.values(), "return_length"),
    "tensors": ("return_tensors",),
}
"""The stages of a call in order, and the options that each adds. Any other option belongs to `encoding`."""
_LATER_OPTIONS = {
    stage: frozenset().union(*list(STAGE_OPTIONS.values())[index + 1 :]) for index, stage in enumerate(STAGE_OPTIONS)
}

_MAX_CACHED_TOKENS = 2_000_000
_TOKENS_PER_ROW = 30
"""The memory overhead of one cached row, as a number of tokens."""


def cache_by_owner[O, **P, T](function: Callable[Concatenate[O, P], T]) -> Callable[Concatenate[O, P], T]:
    """Cache the results of `function` for as long as its first argument, to which they must not refer, is alive."""
    caches: WeakKeyDictionary[O, dict[Hashable, T]] = WeakKeyDictionary()

    @wraps(function)
    def get_cached_result(owner: O, /, *args: P.args, **kwargs: P.kwargs) -> T:
        cache, key = caches.setdefault(owner, {}), (args, *kwargs.items())
        if key not in cache:
            cache[key] = function(owner, *args, **kwargs)
        return cache[key]

    return get_cached_result


class _CallCache:
    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        self._calls: dict[str, Call] = {}
        self._calls_by_identity: dict[int, Call] = {}
        """The calls by the `id` of their own input, which they keep alive. This spares computing the key again."""
        self._token_count = 0

    def get_call(self, input: Input) -> Call:
        if call := self._calls_by_identity.get(id(input)):
            return call
        # Every input of one tokenizer has the same `added_tokens`, since they select that tokenizer.
        key = repr(
            [item for item in vars(input).items() if (item[1] or item[1] in ("", [])) and item[0] != "added_tokens"]
        )
        if key not in self._calls:
            self._calls[key] = self._calls_by_identity[id(input)] = Call(self, input)
        return self._calls[key]

    @cached_property
    def has_arbitrary_type_ids(self) -> bool:
        """Whether nothing defines the segments of a pair: no post-processor, no separator, and no model input."""
        adapter = self.adapter
        if adapter.pipeline or "type_ids" in (adapter.default_outputs or ["type_ids"]):
            return False
        with ExceptionCapture():  # pair-framing reports it
            return adapter.get_special_token_count(pair=True) == adapter.get_special_token_count() != 0
        return False

    def count_result(self, result: CallResult) -> None:
        self._token_count += sum(len(row["ids"]) + _TOKENS_PER_ROW for row in result.rows)
        if self._token_count > _MAX_CACHED_TOKENS:
            self._calls, self._calls_by_identity, self._token_count = {}, {}, 0


class Call:
    """One input, its results, and the simpler calls from which those are predicted."""

    def __init__(self, cache: _CallCache, input: Input) -> None:
        self._cache = cache
        self.input = input
        self._results: dict[tuple[str, ...], CallResult] = {}
        self._stages: dict[Stage, Call] = {}

    def run(self, outputs: tuple[str, ...] = PER_TOKEN_OUTPUTS) -> CallResult:
        """Return the result with the supported `outputs`, in addition to the default ones. Do not modify it."""
        if self.input.is_chat:
            outputs = ()
        if len(self.input.sequences) == 2 and self._cache.has_arbitrary_type_ids:
            outputs = tuple(name for name in outputs if name != "type_ids")
        if outputs not in self._results:
            self._results[outputs] = execute_call(self._cache.adapter, self.input, outputs)
            self._cache.count_result(self._results[outputs])
        return self._results[outputs]

    def get_stage(self, stage: Stage) -> Call:
        """Return this call without the options of the stages after `stage`."""
        if stage not in self._stages:
            options = self.input.options
            removed = options.keys() & _LATER_OPTIONS[stage]
            if "padding" in removed and "truncation" not in options and options.get("padding"):
                removed.add("max_length")  # without `padding`, it would request truncation
            if not (removed or self.input.decode_options):
                return self
            kept_options = {name: value for name, value in options.items() if name not in removed}
            self._stages[stage] = self._cache.get_call(self.input.with_fields(options=kept_options, decode_options={}))
        return self._stages[stage]

    @cached_property
    def rows(self) -> list[Call]:
        """The call for each row alone. Equal rows are one object."""
        return [self] if self.input.row_count is None else list(map(self._cache.get_call, self.input.split_rows()))

    @cached_property
    def sequences(self) -> list[Call]:
        """For a row, the call for each of its one or two sequences alone, without special tokens if possible."""
        input = self.get_stage("encoding").input.with_fields(pair=None, pair_words=None)
        if input.is_chat:
            return [self._cache.get_call(input)]
        if "add_special_tokens" in self._cache.adapter.options:
            input = input.with_options(add_special_tokens=False)
        input = input.with_fields(text=None, words=None)
        fields = [{"text" if isinstance(sequence, str) else "words": sequence} for sequence in self.input.sequences]
        return [self._cache.get_call(input.with_fields(**field)) for field in fields]

    @cached_property
    def words(self) -> list[Call]:
        """For one sequence of split words, the call for each word alone."""
        return [self._cache.get_call(self.input.with_fields(words=[word])) for word in self.input.words or ()]


@cache_by_owner
def _get_cache(tokenizer: TokenizerUnderTest) -> _CallCache:
    return _CallCache(tokenizer.adapter)


def get_call(tokenizer: TokenizerUnderTest, input: Input) -> Call:
    """Return the call for `input`. `tokenizer` must already have the settings and added tokens of `input`."""
    return _get_cache(tokenizer).get_call(input)


def encode_sequences(tokenizer: TokenizerUnderTest, row: Call) -> list[list[int]]:
    """Return the ids of each sequence of `row` alone, without the special tokens of the template."""
    sequences: list[list[int]] = [sequence.run(()).rows[0]["ids"] for sequence in row.sequences]
    if row.input.is_chat or "add_special_tokens" in tokenizer.adapter.options:
        return sequences
    return list(map(tokenizer.template.strip_special_tokens, sequences))
