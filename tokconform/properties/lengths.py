"""The property that a result does not depend on the length of the text, as it does after a split into chunks."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import accumulate, chain

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.sequences import find_first_mismatch
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.long_texts import add_near_duplicates
from tokconform.generators.workload import Workload
from tokconform.properties.registry import assume, register_property

_SEPARATOR_PATTERN = re.compile(r"(?<=\S) (?=\S)")
_WINDOW_RADIUS = 4
"""A window has this many words on each side of one word. It is too short to be split into chunks."""
_SAMPLED_WINDOW_COUNT = 40
_NOT_LOCAL_REASON = "the tokens of a word depend on its neighbours even in a short text"

type Function = Callable[[str], Sequence[object]]


def _generate_long_inputs(workload: Workload) -> Iterator[Input]:
    builder, tokenizer = workload.long_texts, workload.tokenizer
    yield Input(batch=add_near_duplicates([builder.build_plain_text(workload.max_text_length)]))
    if not workload.effort.edge_case_rounds:
        return
    yield from map(Input, builder.build_boundary_texts(workload.max_sample_length))
    for word in workload.pools.words:
        if len(tokenizer.encode_content(f"{word} {word}")) == 2:  # the number of ids is the number of words
            yield from (Input(" ".join([word] * size)) for size in workload.list_sizes("ids"))
            return


@register_property("length-independent", inputs=_generate_long_inputs, takes=("text", "batch"), shrinks=False)
def check_length_independent(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """A word has the same ids, tokens and decoded text in a long text as in a short one."""
    encode = cache(partial(tokenizer.ids_of, add_special_tokens=False))
    if "add_special_tokens" not in tokenizer.adapter.options:
        encode = cache(tokenizer.encode_content)
    for text in input.texts:  # a cache of one entry confuses only consecutive texts
        encode(text)
    functions: dict[str, Function] = {
        "ids": encode,
        "decoded": lambda text: tokenizer.decode_without_cleanup(encode(text)),
    }
    if input.batch is None:
        functions["tokens"] = tokenizer.adapter.tokenize
    for output, function in functions.items():
        try:
            finding = _find_changed_word(input, output, function)
        except Unsupported:
            if output == "ids":
                raise
            continue
        if finding:
            yield finding
            return


def _find_changed_word(input: Input, output: str, function: Function) -> Finding | None:
    for text_index, text in enumerate(input.texts):
        words = _SEPARATOR_PATTERN.split(text)
        predictor = _Predictor(function, words[0])
        if (index := predictor.find_mismatch(words)) is None:
            continue
        sampled_indices = range(0, len(words), len(words) // _SAMPLED_WINDOW_COUNT + 1)
        windows = [words[max(0, center - _WINDOW_RADIUS) : center + _WINDOW_RADIUS + 1] for center in sampled_indices]
        window = words[max(0, index - _WINDOW_RADIUS) : index + _WINDOW_RADIUS + 1]
        assume(all(predictor.find_mismatch(short) is None for short in (window, *windows)), _NOT_LOCAL_REASON)
        shortened_words = words[: index + _WINDOW_RADIUS + 1]
        if text_index == 0 and predictor.find_mismatch(shortened_words) is not None:
            words = shortened_words
        text = " ".join(words)
        expected, actual = predictor.predict(words), function(text)
        if isinstance(actual, str):
            expected = "".join(map(str, expected))  # type: ignore[assignment]
        position = len(" ".join(words[:index]))
        message = f"the result changes near character {position:,}, but is correct for the same words in a short text"
        return Finding(input if text_index else text, message, expected, actual, output, cause=f"long-text-{output}")
    return None


class _Predictor:
    """Predicts the result of `function` on a text from its result on each word after the word `anchor`."""

    def __init__(self, function: Function, anchor: str) -> None:
        self._function = function
        anchor_length = len(function(anchor))
        self._get_continuation = cache(lambda word: function(f"{anchor} {word}")[anchor_length:])

    def _list_parts(self, words: Sequence[str]) -> list[Sequence[object]]:
        return [self._function(words[0]), *map(self._get_continuation, words[1:])]

    def predict(self, words: Sequence[str]) -> list[object]:
        return list(chain.from_iterable(self._list_parts(words)))

    def find_mismatch(self, words: Sequence[str]) -> int | None:
        """Return the index of the first word whose result differs from the prediction, or None."""
        expected, actual = self.predict(words), list(self._function(" ".join(words)))
        if expected == actual:
            return None
        mismatch_index = find_first_mismatch(expected, actual)
        ends = accumulate(map(len, self._list_parts(words)))
        return min(sum(end <= mismatch_index for end in ends), len(words) - 1)
