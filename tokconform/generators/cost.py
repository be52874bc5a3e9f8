"""Measure how the CPU time of a call grows with the size of its input. No other module reads the tokenizer's clock.

A *unit* is a small input that is repeated to reach a size, which is counted in characters on every axis.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from random import Random
from statistics import median_low
from typing import Any
from weakref import WeakKeyDictionary

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.interpreter import get_cpu_time
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.call_results import cache_by_owner
from tokconform.generators.sizes import Axis

MAX_SLOWDOWN_FACTOR = 5
"""With quadratic complexity, one input takes ten times as long as ten inputs of a tenth of its size."""
MIN_CHARACTERS_PER_SECOND = 5_000
"""Tokenizers in pure Python are tens to hundreds of times faster."""
CHARACTERS_PER_ITEM: frozendict[Axis, int] = frozendict(
    {"characters": 1, "ids": 2, "rows": 8, "added-tokens": 8, "turns": 32}
)
RUN_UNITS = ("a", " ", "\n", "1", ".", "中", "😀", "\u0301", "a ", "ab")
WORDS_UNIT, LETTERS_UNIT, ROWS_UNIT = Input("a "), Input("ab"), Input(batch=["a "])
TURNS_UNIT = Input(messages=[{"role": "user", "content": "a"}, {"role": "assistant", "content": "a"}])
_MIN_SIZE = 125
_BASE_SIZE = 8_000
"""Every unit is measured up to this size, and beyond it only while the time per character grows."""
_WHITESPACE_BASE_SIZE = 32_000
"""The base size for encoding and decoding a text with spaces, since the other checks use much longer ones."""
_MAX_SIZE = 256_000
_MAX_DECODED_BYTE_COUNT = 128_000
"""A vocabulary of bytes has this many ids to decode, which is about the longest output of a model."""
_MIN_GROWTH = 1.6
_UNKNOWN_GROWTH = 2.0
"""This is enough to measure the next size, and too little to suspect superlinear time."""
_MIN_MEASURABLE_SECONDS = 0.04
_MAX_SECONDS = 1.0
_TRIAL_COUNT = 3
_SHORT_INPUT_COUNT = 3

type TimedCall = Callable[[], object]
type Operation = Callable[[TokenizerUnderTest, Input], TimedCall]
"""Prepares a call on an input. Only that call is timed."""


def _prepare_encode(tokenizer: TokenizerUnderTest, input: Input) -> TimedCall:
    if input.is_single_text_only:
        return partial(tokenizer.ids_of, input.texts[0])
    return partial(tokenizer.run_plain, input)


def _prepare_decode(tokenizer: TokenizerUnderTest, input: Input) -> TimedCall:
    if input.batch is not None:
        return partial(tokenizer.decode_batch_without_cleanup, tokenizer.encode_plain_batch(input.batch))
    decode = tokenizer.run_decode if input.decode_options else tokenizer.decode_without_cleanup
    return partial(decode, tokenizer.ids_of(input.texts[0]), **input.decode_options)


def _prepare_stream(tokenizer: TokenizerUnderTest, input: Input) -> TimedCall:
    return partial(tokenizer.adapter.stream, [], tokenizer.encode_content(input.texts[0]))


def _prepare_join(tokenizer: TokenizerUnderTest, input: Input) -> TimedCall:
    return partial(tokenizer.adapter.join_tokens, tokenizer.adapter.tokenize(input.texts[0]))


def _prepare_entry_point(name: str, tokenizer: TokenizerUnderTest, input: Input) -> TimedCall:
    entry_point = next(entry_point for entry_point in tokenizer.adapter.entry_points if entry_point.name == name)
    arguments: list[Any] = input.texts if entry_point.is_batched else input.texts[:1]
    if entry_point.operation == "decode":
        arguments = tokenizer.encode_content_batch(arguments)
    return partial(entry_point.function, arguments if entry_point.is_batched else arguments[0])


_OPERATIONS: frozendict[str, Operation] = frozendict(
    encode=_prepare_encode,
    decode=_prepare_decode,
    call=lambda tokenizer, input: partial(tokenizer.run_plain, input, "offsets", "special_tokens_mask", "type_ids"),
    tokenize=lambda tokenizer, input: partial(tokenizer.adapter.tokenize, input.texts[0]),
    join=_prepare_join,
    stream=_prepare_stream,
    chat=lambda tokenizer, input: partial(tokenizer.run, input),
)


@dataclass(frozen=True)
class Measurement:
    superlinear_size: int | None = None
    """The smallest size at which every trial was superlinear."""
    is_measured: bool = True
    """False if the call raised before it could be timed."""


_MEASUREMENTS: WeakKeyDictionary[TokenizerUnderTest, dict[tuple[str, str], Measurement]] = WeakKeyDictionary()


def measure_cost(tokenizer: TokenizerUnderTest, operation: str, unit: Input) -> Measurement:
    """Return the growth of `operation`, which may name an entry point, on repetitions of `unit`.

    The result is cached, so that `limit_size` lowers a size only where `linear-time` reports a finding.
    """
    measurements = _MEASUREMENTS.setdefault(tokenizer, {})
    key = operation, repr(unit)
    if key not in measurements:
        measurements[key] = _Timer(tokenizer, operation, unit).measure_growth()
    return measurements[key]


@cache_by_owner
def find_slow_operation(tokenizer: TokenizerUnderTest) -> str | None:
    """Return "encode" or "decode" if it stays below `MIN_CHARACTERS_PER_SECOND` on short texts of plain words."""
    for operation in ("encode", "decode") if tokenizer.adapter.in_process else ():
        timer = _Timer(tokenizer, operation, WORDS_UNIT)
        with ExceptionCapture():  # never-crashes reports an exception
            sizes = (_MIN_SIZE, 2 * _MIN_SIZE, 4 * _MIN_SIZE)
            if all(timer.measure_seconds(size) * MIN_CHARACTERS_PER_SECOND > size for size in sizes):
                return operation
    return None


def limit_size(tokenizer: TokenizerUnderTest, size: int, unit: Input, *operations: str) -> int:
    """Return `size`, or a smaller one that finishes quickly if one of `operations` is superlinear on `unit`."""
    if size <= _MIN_SIZE or not tokenizer.adapter.in_process:
        return size
    for operation in operations:
        if superlinear_size := measure_cost(tokenizer, operation, unit).superlinear_size:
            size = min(size, max(superlinear_size // 4, _MIN_SIZE))
    return size


def _scale_input(unit: Input, size: int, separator: str) -> Input:
    """Repeat `unit` to about `size` characters. A pair is repeated only if it equals the text."""
    if unit.messages:
        turn_count = size // CHARACTERS_PER_ITEM["turns"] // 2 * 2 + 2
        turns = zip(cycle(unit.messages), _list_numbers(turn_count))
        return replace(unit, messages=[{**turn, "content": f"{turn['content']} {number}"} for turn, number in turns])
    if unit.batch:
        return replace(unit, batch=_number_texts(list(unit.batch), size), pairs=None)
    if unit.words:
        return replace(unit, words=_number_texts(list(unit.words), size))
    # A run may be slow only at the start of a text, only at its end, or only before another character.
    count = size // len(unit.texts[0]) + 4
    outer_run, inner_run = unit.texts[0] * (count // 4), unit.texts[0] * (count - count // 4 * 2)
    text = separator.join([outer_run, inner_run, outer_run])
    scaled = replace(unit, text=text, pair=text if unit.pair == unit.text else unit.pair)
    return scaled.with_options(max_length=size) if unit.options.get("padding") == "max_length" else scaled


def _number_texts(texts: list[str], size: int) -> list[str]:
    numbers = _list_numbers(size // CHARACTERS_PER_ITEM["rows"] + 1)
    return [text + number for text, number in zip(cycle(texts), numbers)]


def _list_numbers(count: int) -> list[str]:
    """Return distinct numbers, since a search among the earlier rows would end at the first equal one.

    They depend on `count`, or a cache would serve a short input from the rows of a longer one.
    """
    start = Random(count).randrange(100_000, 900_000)
    return list(map(str, range(start, start + count)))


class _Timer:
    def __init__(self, tokenizer: TokenizerUnderTest, operation: str, unit: Input) -> None:
        self._tokenizer, self._unit = tokenizer, unit
        self._operation = _OPERATIONS.get(operation) or partial(_prepare_entry_point, operation)
        has_long_base = operation in ("encode", "decode") and unit in (WORDS_UNIT, Input(" "))
        self._base_size = _WHITESPACE_BASE_SIZE if has_long_base else _BASE_SIZE
        self._max_size = _MAX_SIZE
        if operation == "decode":
            text = unit.texts[0]
            self._max_size = _MAX_DECODED_BYTE_COUNT * len(text) // len(text.encode(errors="replace"))

    def measure_growth(self) -> Measurement:
        """Increase the size in small steps, so that no call takes much longer than a measurable time."""
        size = _MIN_SIZE
        rates: list[float] = []
        with ExceptionCapture():  # never-crashes reports an exception
            while True:
                start_time = get_cpu_time(self._tokenizer.adapter)
                seconds = self.measure_seconds(size)
                total_seconds = get_cpu_time(self._tokenizer.adapter) - start_time  # decoding needs an encoding first
                if seconds:  # a coarse clock reads 0 for a short call
                    rates.append(seconds / size)
                growth = rates[-1] / min(rates) if len(rates) > 1 else _UNKNOWN_GROWTH
                is_suspect = seconds > _MIN_MEASURABLE_SECONDS and growth > MAX_SLOWDOWN_FACTOR / 2
                if is_suspect and all(self._is_superlinear(size, trial) for trial in range(_TRIAL_COUNT)):
                    return Measurement(size)
                if not self._should_continue(size, seconds, total_seconds, growth):
                    return Measurement()
                is_cheap = total_seconds < _MIN_MEASURABLE_SECONDS / 8 and size * 4 <= self._base_size
                size *= 4 if is_cheap else 2
        return Measurement(is_measured=size > _MIN_SIZE)

    def _should_continue(self, size: int, seconds: float, total_seconds: float, growth: float) -> bool:
        if 2 * size > self._max_size or total_seconds > _MAX_SECONDS:
            return False
        if size < self._base_size:
            return True
        if seconds < _MIN_MEASURABLE_SECONDS / 40:  # too short to show any growth
            return total_seconds < _MIN_MEASURABLE_SECONDS / 4
        return growth > max(_MIN_GROWTH, 1 + 2 * MAX_SLOWDOWN_FACTOR * size / _MAX_SIZE)

    def _is_superlinear(self, size: int, trial: int) -> bool:
        # Every input has another size, so that the tokenizer cannot serve it from a cache.
        long_seconds = self.measure_seconds(size + size // 100 * (trial + 1))
        step = size // 300
        start = size // 10 - step * trial * _SHORT_INPUT_COUNT
        short_sizes = [start - step * index for index in range(_SHORT_INPUT_COUNT)]
        short_rate = median_low(self.measure_seconds(short_size) / short_size for short_size in short_sizes)
        if not short_rate:  # the clock is too coarse for this size
            return False
        return long_seconds > max(_MIN_MEASURABLE_SECONDS, MAX_SLOWDOWN_FACTOR * short_rate * size)

    def measure_seconds(self, size: int) -> float:
        input = _scale_input(self._unit, size, self._tokenizer.tokens.sample_word[0])
        if journal.is_crashing_input(input):
            raise Unsupported("the input crashed an earlier worker")
        with journal.record_temporary_entry([input]):
            call = self._operation(self._tokenizer, input)
            journal.record_heartbeat()
            start_time = get_cpu_time(self._tokenizer.adapter)
            call()
            return get_cpu_time(self._tokenizer.adapter) - start_time
