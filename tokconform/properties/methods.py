"""Properties of the further methods of the user's class, which are found by their behavior."""

from collections.abc import Iterator
from itertools import cycle, islice, pairwise

from tokconform.adapter_runtime.discovery.contract import Shape
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.probes import try_call_on_text
from tokconform.adapter_runtime.sequences import split_into_batches
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.workload import Workload
from tokconform.properties.registry import register_property

_WORK_BUDGET = 140_000
"""The bytes of sample text, and the length of the longest text, times the cost of the methods that get them."""
_MIN_LONGEST_SIZE = 8_200
_MAX_SAMPLE_LENGTH = 400
_MAX_VARIED_SIZE = 3_000
_ROWS_PER_BATCH = 7


def _get_shape(input: Input) -> Shape:
    if input.batch is not None:
        return "batch"
    if input.text is None:
        return "tokenizer"
    return "text" if input.pair is None else "pair"


def _list_short_texts(workload: Workload, cost: int) -> list[str]:
    """Return every edge case, and as many of the other sample texts as the budget allows."""
    texts = [text for samples in workload.sample_batches for text in samples.texts if len(text) <= _MAX_SAMPLE_LENGTH]
    byte_count = len("".join(texts).encode(errors="replace"))
    return list(dict.fromkeys([*workload.edge_case_texts, *texts[:: byte_count * cost // _WORK_BUDGET + 1]]))


def _select_sizes(sizes: list[int]) -> list[int]:
    """Return the largest size, which exceeds every threshold, and a few others, for a bug in a range of sizes."""
    return sizes[:: -(len(sizes) // 5 + 1)][::-1]


def _generate_long_texts(workload: Workload, cost: int) -> Iterator[str]:
    first, last = workload.pools.words[0], workload.pools.words[-1]
    unit = f"{first} {last}  {first}\n\n{last}, é中😀 1234 "
    if not try_call_on_text(workload.tokenizer.is_clean_text, unit):
        unit = f"{first} {last} "
    max_size = max(_WORK_BUDGET // cost, _MIN_LONGEST_SIZE)
    for size in _select_sizes([size for size in workload.list_sizes("characters") if size <= max_size]):
        text = (unit * (size // len(unit) + 1))[:size]
        yield text
        if size < _MAX_VARIED_SIZE:  # a cache may key on the ends of a text, and a chunker may need a space
            yield text[: size // 2] + "." * 5 + text[size // 2 + 5 :]
            yield ((first + last) * size)[:size]


def _generate_inputs(workload: Workload) -> Iterator[Input]:
    get_cost = workload.tokenizer.discovered_methods.get_cost
    yield Input("")
    if cost := get_cost("text"):
        yield from map(Input, (*filter(None, _list_short_texts(workload, cost)), *_generate_long_texts(workload, cost)))
    if cost := get_cost("pair"):
        yield from (Input(text, pair) for text, pair in pairwise(workload.edge_case_texts))
        yield from (Input(text, workload.pools.words[0]) for text in _generate_long_texts(workload, 2 * cost))
    if cost := get_cost("batch"):
        texts = _list_short_texts(workload, 2 * cost)
        yield from (Input(batch=list(batch)) for batch in split_into_batches(texts, _ROWS_PER_BATCH))
        yield from (Input(batch=[text, workload.pools.words[0]]) for text in _generate_long_texts(workload, 2 * cost))
        sentences = [workload.pools.build_sentence(1 + index % 5, index) for index in range(11)]
        for size in _select_sizes(workload.list_sizes("rows")):
            yield Input(batch=list(islice(cycle(sentences), size)))


@register_property("methods-agree", inputs=_generate_inputs)
def check_methods_agree(tokenizer: TokenizerUnderTest, input: Input) -> list[Finding]:
    """Each further method of the user's class that agrees with `encode` or `decode` on plain text does so on any."""
    methods = tokenizer.discovered_methods
    inputs_by_shape = {_get_shape(input): input}
    if input == Input(""):  # a case cannot be without a text
        inputs_by_shape["tokenizer"] = Input()
    if not any(map(methods.get_cost, inputs_by_shape)):
        raise Unsupported("the tokenizer's own class has no further method that agrees with encode or decode")
    return [finding for shape, call in inputs_by_shape.items() for finding in methods.check_input(shape, call)]
