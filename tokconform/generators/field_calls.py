"""The calls for the fields of words, tables and entities. A tokenizer without such inputs gets one empty call."""

from collections.abc import Mapping
from functools import partial
from random import Random
from typing import Any

from tokconform.adapter_runtime.inputs import Input
from tokconform.generators.call_factors import PAIR_SHAPES, QUESTION_SHAPES, TEXT_SHAPES, list_factors
from tokconform.generators.calls import draw_subwords, list_field_calls
from tokconform.generators.covering_array import Factors, build_covering_array
from tokconform.generators.drawing import Draw, generate_with_texts
from tokconform.generators.workload import Workload

_MAX_SIZE = 1100
"""The maximum number of words in a row, and of rows in a batch."""


def list_word_calls(workload: Workload) -> list[Input]:
    input_format = workload.tokenizer.adapter.input_format
    if not input_format.word_parameters:
        return [Input()]
    takes_questions = input_format.first_argument == "words" and input_format.takes_pairs
    shapes = ("words", "batch-of-words", *(QUESTION_SHAPES if takes_questions else ()))
    calls = list_field_calls(workload, shapes, fields=list_factors(workload, ())["fields"])
    first, last = workload.pools.words[0], workload.pools.words[-1]
    for word in ("", " ", "\u200b", f" {last}", f"{last} {last}", "\u4e2d\U0001f600", last * 120):  # no or many tokens
        calls.append(Input(words=[first, word, first, f"{first}-{last}", last]))
    words = [first, f"{last}-{first}-{last}", f"{first}-{last}", last]
    if {"truncation", "max_length", "stride", "return_overflowing_tokens"} <= set(workload.tokenizer.adapter.options):
        for capacity in range(2, 5):  # a window starts at each token of a word
            options = {"truncation": True, "max_length": capacity + len(workload.tokenizer.template)}
            calls.append(Input(words=words, options=options, settings={"truncation_side": "left"}))
            options = {**options, "stride": 1, "return_overflowing_tokens": True}
            calls.append(Input(batch_words=[words, words[::-1]], options=options))
    word_count, row_count = (
        max(size for size in workload.list_sizes(axis) if size <= _MAX_SIZE) + 1 for axis in ("ids", "rows")
    )
    calls.append(Input(words=workload.pools.build_sentence(word_count).split()))
    return [*calls, Input(batch_words=[[first, last][: 1 + index % 2] for index in range(row_count)])]


def list_entity_calls(workload: Workload) -> list[Input]:
    options = workload.tokenizer.adapter.options
    if "entity_spans" not in options:
        return [Input()]
    shapes, random, calls = (*TEXT_SHAPES, *PAIR_SHAPES), Random(workload.seed), []
    list_calls = partial(list_field_calls, workload, shapes, overflow=[None], stride=[None])
    for call in (*list_calls(truncation=[None]), *list_calls()):
        choices = {"max_entity_length": random.choice([None, None, 1, 2, 8])}
        choices["return_token_type_ids"] = "add_special_tokens" not in call.options and random.choice([False, True])
        calls.append(call.with_options(**{name: value for name, value in choices.items() if value and name in options}))
    overflow_options = {"truncation": True, "max_length": 16, "max_entity_length": 1, "return_overflowing_tokens": True}
    return calls + [Input(workload.pools.build_sentence(count), options=overflow_options) for count in (1, 3, 20)]


def list_table_calls(workload: Workload) -> list[Input]:
    if workload.tokenizer.adapter.input_format.first_argument != "table":
        return [Input()]
    standard_factors = list_factors(workload, ())
    factors: Factors = {
        **{name: standard_factors[name] for name in ("padding_side", "pad_to_multiple_of", "return_tensors")},
        "question_count": [None, 1, 3],
        "truncation": [None, True, "drop_rows_to_fit"],
        "padding": [None, "longest", "max_length"],
    }
    crossed_names = ("question_count", "truncation", "padding") if workload.effort.edge_case_rounds else ()
    combinations = build_covering_array(factors, crossed_names, str(workload.seed))
    remaining = iter(combinations)
    texts, seed = [None] * len(combinations), f"{workload.seed} tables"
    return list(generate_with_texts(lambda draw: _draw_table_call(draw, next(remaining)), workload.pools, texts, seed))


def _draw_table_call(draw: Draw, choices: Mapping[str, Any]) -> Input:
    def draw_text() -> str:
        return " ".join(draw.draw_list(lambda: draw_subwords(draw), 1, 2))

    def draw_number() -> str:
        return draw.choose_item(["9", "10", "10", "120", "2.5", "0", "-3"])

    def draw_cell() -> str:
        return "" if draw.draw_integer(0, 7) == 7 else draw_text()

    columns = draw.draw_list(lambda: draw.choose_item([draw_cell, draw_number]), 1, 3)
    row_count = draw.choose_item([1, 2, 3, 4, 12])
    table = [[draw_text() for _ in columns], *([draw_value() for draw_value in columns] for _ in range(row_count))]
    questions = [draw.choose_item([draw_text, draw_number])() for _ in range(choices["question_count"] or 1)]
    options = {name: choices[name] for name in ("truncation", "padding", "return_tensors") if choices[name]}
    cell_count = len(table) * len(columns)
    if choices["truncation"]:
        options["max_length"] = 8 * draw.draw_integer(2, 2 + cell_count // 2)
    elif choices["padding"] == "max_length":
        options["max_length"] = 8 * (cell_count + 3)
    option_side, setting_side = choices["padding_side"] or (None, None)
    if choices["padding"]:
        options |= {"padding_side": option_side, "pad_to_multiple_of": choices["pad_to_multiple_of"]}
    input = Input(batch=questions) if choices["question_count"] else Input(questions[0])
    options = {name: value for name, value in options.items() if value}
    return input.with_fields(
        options={"table": table, "return_special_tokens_mask": True, **options},
        settings={"padding_side": setting_side} if setting_side else {},
    )
