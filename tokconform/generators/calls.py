"""The encoding calls of one run, which every property of calls evaluates."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.inputs import Input
from tokconform.generators.call_factors import (
    CHAT_SHAPES,
    PAIR_SHAPES,
    TEXT_SHAPES,
    WORD_SHAPES,
    build_input,
    list_factors,
)
from tokconform.generators.call_options import CallPlan, build_call
from tokconform.generators.call_results import STAGE_OPTIONS, cache_by_owner
from tokconform.generators.covering_array import Factors, build_covering_array
from tokconform.generators.drawing import Draw, generate_with_texts
from tokconform.generators.input_strategies import SAMPLE_NEW_TOKENS
from tokconform.generators.workload import Workload

_SHAPES = (*TEXT_SHAPES, *PAIR_SHAPES, *WORD_SHAPES)
_RANDOM_BUDGETS = ((("text", "text", "batch"), 1), (("pair", "pair", "pair", "batch-of-pairs"), 1), (WORD_SHAPES, 0.2))
"""The shapes of each group of random calls, and the fraction of the edge case texts that it has."""
_CROSSED_FACTORS = ("shape", "truncation", "padding", "overflow")
"""At quick effort these are covered only pairwise, and every other factor is drawn at random."""
_MAX_STAGED_ROW_COUNT = 1100
"""A larger batch is only padded."""
_DISTINCT_ROW_COUNT = 13
"""A large batch repeats this many rows. It is prime, so that rows that are swapped by a chunk size differ."""


@cache_by_owner
def list_calls(workload: Workload) -> list[Input]:
    """Return the calls that cover every combination of options, then random calls, then calls of every size."""
    factors = list_factors(workload, _SHAPES)
    if not factors["shape"]:
        return []
    plans = list(_generate_covering_plans(workload, factors))
    budgets = _RANDOM_BUDGETS if workload.effort.edge_case_rounds else ((_SHAPES, 0.5),)
    for shapes, budget_fraction in budgets:
        if supported_shapes := [shape for shape in shapes if shape in factors["shape"]]:
            random_factors: Factors = {**factors, "shape": supported_shapes, "texts": ["drawn"]}
            draw_plan = partial(_draw_random_plan, workload, random_factors)
            plans += workload.draw_inputs(draw_plan, f"calls {shapes[0]}", budget_fraction)
    plans += _generate_large_batch_plans(workload, factors)
    if (adapter := workload.tokenizer.adapter).has_target_mode:
        plans += [replace(plan, input=convert_to_target(adapter, plan.input)) for plan in plans[::2]]
    calls = [build_call(workload.tokenizer, plan) for plan in plans]
    calls += _generate_boundary_calls(workload, factors)
    return [*calls, *_generate_long_calls(workload, factors), *_generate_left_truncations(workload, factors)]


@cache_by_owner
def list_chat_calls(workload: Workload) -> list[Input]:
    """Return conversations, and batches of them, with the options that `apply_chat_template` passes on."""
    factors = list_factors(workload, CHAT_SHAPES) | {"texts": ["words", "drawn", "duplicates"]}
    if not factors["shape"]:
        return []
    plans = list(_generate_covering_plans(workload, factors))[:: 1 if workload.effort.edge_case_rounds else 4]
    return [build_call(workload.tokenizer, plan) for plan in plans]


def list_field_calls(workload: Workload, shapes: tuple[str, ...], **fixed_factors: list[Any]) -> list[Input]:
    """Return the calls of `shapes` for the fields of words or entities. Most of their words have several tokens."""
    texts = ["subwords", "subwords", "drawn", "duplicates", "special-tokens"]
    unused_factors = {name: [None] for name in ("fields", "split_special_tokens", "added_tokens")}
    factors: Factors = {**list_factors(workload, shapes), "texts": texts, **unused_factors, **fixed_factors}
    return [build_call(workload.tokenizer, plan) for plan in _generate_covering_plans(workload, factors)]


def _generate_covering_plans(workload: Workload, factors: Factors) -> Iterator[CallPlan]:
    seed, rounds = f"{workload.seed} calls", workload.effort.edge_case_rounds
    combinations = []
    for round_index in range(rounds):
        combinations += build_covering_array(factors, _CROSSED_FACTORS, f"{seed} {round_index}")
    if not rounds:
        combinations = build_covering_array({name: factors[name] for name in _CROSSED_FACTORS}, (), seed)
    remaining = iter(combinations)

    def draw_plan(draw: Draw) -> CallPlan:
        return _draw_plan(workload, draw, _draw_choices(draw, factors) | next(remaining))

    return generate_with_texts(draw_plan, workload.pools, [None] * len(combinations), seed)


def _draw_choices(draw: Draw, factors: Factors) -> dict[str, Any]:
    return {name: draw.choose_item(values) for name, values in factors.items()}


def _draw_random_plan(workload: Workload, factors: Factors, draw: Draw) -> CallPlan:
    """Draw a call. Four of five have only the options of the encoding stage, since they are mostly about the text."""
    if draw.draw_integer(0, 4) < 4:
        factors = {name: factors[name] for name in ("shape", "texts", "add_special_tokens", "split_special_tokens")}
    return _draw_plan(workload, draw, _draw_choices(draw, factors))


def _draw_plan(workload: Workload, draw: Draw, choices: Mapping[str, Any]) -> CallPlan:
    shape = choices["shape"]
    row_count = draw.draw_integer(2, 3) if "batch" in shape and shape != "batch-of-one" else 1
    texts_per_row = 2 if "pair" in shape or "chat" in shape else 1
    texts = _draw_texts(workload, draw, choices, row_count * texts_per_row)
    rows = [[first, second] for first, second in zip(texts[:row_count], texts[-row_count:], strict=True)]
    if choices["texts"] == "duplicates":  # in a pair, also an equal first text with another second text
        rows += [rows[0], [rows[0][0], rows[-1][1]]]
    input = build_input(shape, rows)
    if "skip_special_tokens" in workload.tokenizer.adapter.decode_options and row_count > 1 and draw.draw_boolean():
        input = replace(input, decode_options={"skip_special_tokens": True})
    flag_count = len(STAGE_OPTIONS["fields"]) if choices.get("fields") == "mixed" else 0
    return CallPlan(input, choices, tuple(draw.choose_item([None, True, False]) for _ in range(flag_count)))


def _draw_texts(workload: Workload, draw: Draw, choices: Mapping[str, Any], count: int) -> list[str]:
    kind = choices["texts"]
    if kind == "drawn":
        texts = draw.draw_texts(count, count)
    elif kind == "long-tokens":
        texts = [
            " ".join([draw.choose_item(_list_long_words(workload))] * draw.draw_integer(3, 24)) for _ in range(count)
        ]
    elif kind == "subwords":
        texts = [" ".join(draw.draw_list(partial(draw_subwords, draw), 1, 6)) for _ in range(count)]
    else:
        texts = [draw.draw_words(1, 9) for _ in range(count)]
    if kind == "empty":
        texts[draw.draw_integer(0, count - 1)] = ""
    tokens = [token.content for token in SAMPLE_NEW_TOKENS] if choices.get("added_tokens") else []
    if kind == "special-tokens":
        tokens += [*workload.tokenizer.adapter.special_tokens.values(), *workload.pools.reserved[-2:]]
    for index, text in enumerate(texts):
        if tokens:
            texts[index] = _insert_words(draw, text, draw.choose_item(tokens))
        elif kind == "drawn" and choices.get("truncation") and draw.draw_boolean():
            texts[index] = _insert_words(draw, text, draw.draw_words(2, 6))
    return texts


def draw_subwords(draw: Draw) -> str:
    """Draw a string without spaces that often has several tokens."""
    return draw.choose_item(["", "-"]).join(draw.draw_list(draw.word, 1, 3))


def _insert_words(draw: Draw, text: str, words: str) -> str:
    return draw.choose_item([f"{text} {words}", f"{words} {text}", f"{text} {words} {draw.draw_words(1, 4)}"])


@cache_by_owner
def _list_long_words(workload: Workload) -> list[str]:
    """Return the words with the most characters per token, which defeat an estimate of a text's length."""
    words = [word for piece in workload.pools.pieces if (word := piece.strip()).isascii() and word.isalpha()]
    return sorted(words or workload.pools.words, key=len)[-8:]


def _generate_large_batch_plans(workload: Workload, factors: Factors) -> Iterator[CallPlan]:
    """Yield a padded batch of each size, and of each shape. The last row is longest, so chunks pad differently."""
    pools, sizes = workload.pools, workload.list_sizes("rows")
    distinct_rows = [
        [pools.build_sentence(1 + index % 4, index), pools.build_sentence(1 + index % 3, index + 1)]
        for index in range(_DISTINCT_ROW_COUNT)
    ]
    longest_row = [" ".join(chain.from_iterable(distinct_rows[2:4])), distinct_rows[2][1]]
    padding = {"padding": True in factors["padding"]}
    every_stage = {
        **padding,
        "truncation": True in factors["truncation"],
        "length": "longest-less-one",
        "length_source": "option",
        "return_tensors": factors["return_tensors"][-1],
    }
    staged_sizes = [size for size in sizes if size <= _MAX_STAGED_ROW_COUNT]
    calls = [("batch", size, every_stage if size == staged_sizes[-1] else padding) for size in sizes]
    if workload.effort.edge_case_rounds:
        middle_size = staged_sizes[len(staged_sizes) * 2 // 3]
        calls += [(shape, middle_size, every_stage) for shape in ("batch-of-pairs", "batch-of-words")]
        calls += [("batch", middle_size, every_stage | {"overflow": factors["overflow"][-1]})]
    for shape, size, choices in calls:
        if shape in factors["shape"]:
            rows = [distinct_rows[index % _DISTINCT_ROW_COUNT] for index in range(size - 1)]
            yield CallPlan(build_input(shape, [*rows, longest_row]), choices)


def _generate_boundary_calls(workload: Workload, factors: Factors) -> Iterator[Input]:
    """Yield the degenerate batches, the smallest values of `max_length`, and the largest ids."""
    pools, adapter = workload.pools, workload.tokenizer.adapter
    word, options = pools.words[0], adapter.options
    padding = {"padding": True} if True in factors["padding"] else {}
    for batch in ([word] * 3, ["", ""], [word, "", pools.words[-1]], [word, word.upper(), f" {word}"]):
        yield Input(batch=batch, options=padding)
    if "truncation" in options and "max_length" in options:
        for max_length in range(1, 8):
            yield Input(pools.build_sentence(3), options={"truncation": True, "max_length": max_length})
    if "return_tensors" in options:
        yield Input(" ".join([*pools.pieces[-8:], *pools.reserved[:2]]), options={"return_tensors": "np"})


def _generate_long_calls(workload: Workload, factors: Factors) -> Iterator[Input]:
    """Yield calls with `max_length` and `stride` at each size, and one that exceeds `model_max_length`."""
    pools, adapter, sizes = workload.pools, workload.tokenizer.adapter, workload.list_sizes("ids")
    word = pools.words[0]
    if "max_length" not in adapter.options:
        return
    truncation = {"truncation": True} if "truncation" in adapter.options else {}
    for size in sizes if workload.effort.edge_case_rounds else sizes[-1:]:
        yield Input(pools.build_sentence(size + 9), options={**truncation, "max_length": size})
        if "max_length" in factors["padding"]:
            yield Input(word, options={"padding": "max_length", "max_length": size})
        if len(factors["stride"]) > 1 and size in sizes[: len(sizes) * 2 // 3]:
            options = {"max_length": size + size // 2 + 8, "stride": size, "return_overflowing_tokens": True}
            input = Input(pools.build_sentence(2 * size + 20))
            if "pair" in factors["shape"]:
                input = Input(word, input.text)
            yield input.with_options(truncation=input.pair is None or "only_second", **options)
    limit = adapter.get_settings().get("model_max_length")
    if truncation and isinstance(limit, int) and 0 < limit <= sizes[-1]:
        yield Input(batch=[word, pools.build_sentence(limit + 9)], options=truncation)


def _generate_left_truncations(workload: Workload, factors: Factors) -> Iterator[Input]:
    """Yield calls that keep only the end of a long text, which a limit on its characters would remove."""
    adapter, word, side = workload.tokenizer.adapter, workload.pools.words[0], {"truncation_side": "left"}
    if not {"truncation", "max_length"}.issubset(adapter.options):
        return
    for shape, divisor in (("text", 1), ("batch", 4), ("pair", 4)):
        if shape not in factors["shape"]:
            continue
        text = workload.long_texts.build_plain_text(workload.max_sample_length // divisor)
        input = build_input(shape, [[text, word], [word, word]]).with_options(truncation=True, max_length=32)
        if "truncation_side" in adapter.get_settings():
            yield replace(input, settings=side)
        elif "truncation_side" in adapter.options:
            yield input.with_options(**side)
        elif adapter.truncation_side == "left":
            yield input


def convert_to_target(adapter: Adapter, input: Input) -> Input:
    """Return `input` with the option `as_target`, and with a `tgt_lang` if the tokenizer needs one and has none."""
    settings = dict(input.settings)
    if "tgt_lang" in adapter.language_codes and not adapter.get_settings()["tgt_lang"]:
        settings["tgt_lang"] = adapter.get_alternative_settings()["tgt_lang"]
    return input.with_fields(settings=settings).with_options(as_target=True)
