"""The property of questions about a table."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from tokconform.adapter_runtime.calls import CallResult, execute_with_fields
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.call_results import cache_by_owner
from tokconform.generators.field_calls import list_table_calls
from tokconform.properties.fields import Variant, check_call, compare_field, evaluate_variants
from tokconform.properties.registry import assume, register_property
from tokconform.reference_model.sources import Window, predict_sources
from tokconform.reference_model.tables import Cell, CellToken, predict_number, predict_type_ids, truncate_table

_TYPE_ID_COUNT = 7


@register_property("table-fields", inputs=list_table_calls)
def check_table_fields(tokenizer: TokenizerUnderTest, input: Input) -> list[Finding]:
    """Each token of a table has the row, column, rank and label of its cell, after truncation and padding too."""
    if tokenizer.adapter.input_format.first_argument != "table" or not _has_table_type_ids(tokenizer):
        raise Unsupported("the tokenizer takes no table, or does not return the type ids of its cells")
    table = input.options.get("table", ())
    assume(len(table) > 1 and input.texts and len(input.sequences) == 1)
    return evaluate_variants(tokenizer, input.without_options("answer_coordinates", "answer_text"), _check_variant)


@cache_by_owner
def _has_table_type_ids(tokenizer: TokenizerUnderTest) -> bool:
    row = execute_with_fields(tokenizer.adapter, Input("a", options={"table": [["a"], ["a"]]})).rows[0]
    return any(isinstance(value, list) and len(value) == _TYPE_ID_COUNT for value in row.get("type_ids", ()))


@cache_by_owner
def _encode_cell(tokenizer: TokenizerUnderTest, text: str) -> list[tuple[int, int]]:
    """Return the id of each token of `text`, and the index at which its word starts."""
    tokens, word_start = [], 0
    for index, id in enumerate(tokenizer.encode_content(text)):
        if not tokenizer.adapter.pieces.get(id, "").startswith("##"):
            word_start = index
        tokens.append((id, word_start))
    return tokens


def _check_variant(variant: Variant, input: Input) -> Iterator[Finding]:
    tokenizer, options, table = variant.tokenizer, input.options, input.options["table"]
    tokens = [
        CellToken(id, (row_index, column_index), word_start)
        for row_index, row in enumerate(table)
        for column_index, text in enumerate(row)
        for id, word_start in _encode_cell(
            tokenizer, text if row_index or not variant.settings.get("strip_column_names") else ""
        )
    ]
    max_length = options.get("max_length") or tokenizer.adapter.get_settings()["model_max_length"]
    rows, cells_by_row = [], []
    for question in input.texts:
        question_ids, kept = tokenizer.ids_of(question), tokens
        if options.get("truncation"):
            assume("cell_trim_length" in variant.settings)
            kept = truncate_table(tokens, max_length - len(question_ids), variant.settings["cell_trim_length"]) or []
        ids = question_ids + [token.id for token in kept]
        assume(kept and len(ids) <= max_length and options.get("add_special_tokens", True))
        rows.append((ids, [0] * len(ids)))
        cells_by_row.append([None] * len(question_ids) + [token.cell for token in kept])
    windows = predict_sources(tokenizer.adapter, input.with_options(truncation=False), rows, None)
    assume(windows and ("return_tensors" not in options or len({len(window.ids) for window in windows}) == 1))
    compare_result = partial(_compare_result, input, windows, cells_by_row)
    yield from check_call(variant, input, {}, partial(compare_result, None))
    # The answers of one question are also the previous labels of the next, so every row must have them.
    cells = sorted(cell for cell in set.intersection(*map(set, cells_by_row)) if cell and cell[0])
    if cells and "answer_coordinates" in tokenizer.adapter.options:
        answers = [cells[::-1][index % len(cells) :: 3] for index in range(len(rows))]
        data: dict[str, Any] = {
            "answer_coordinates": [[(row - 1, column) for row, column in answer] for answer in answers],
            "answer_text": [[table[row][column] for row, column in answer] for answer in answers],
        }
        if input.row_count is None:
            data = {name: values[0] for name, values in data.items()}
        yield from check_call(variant, input, data, partial(compare_result, answers))


def _compare_result(
    input: Input,
    windows: list[Window],
    cells_by_row: list[list[Cell | None]],
    answers: list[list[Cell]] | None,
    actual: CallResult,
) -> Iterator[Finding]:
    expected_ids, actual_ids = [window.ids for window in windows], [row["ids"] for row in actual.rows]
    if expected_ids != actual_ids:
        yield Finding(input, "the ids are not those of the question and the table", expected_ids, actual_ids, "ids")
        return
    table = input.options["table"]
    for row_index, (window, actual_row) in enumerate(zip(windows, actual.rows, strict=True)):
        cells = [None if index is None else cells_by_row[row_index][index] for index in window.indices]
        roles = [
            "padding" if index is None else "cell" if cell else "question"
            for index, cell in zip(window.indices, cells, strict=True)
        ]
        question, previous_answers = input.texts[row_index], answers[row_index - 1] if answers and row_index else ()
        fields: dict[str, list[Any]] = {
            "attention_mask": [int(index is not None) for index in window.indices],
            "type_ids": [
                predict_type_ids(table, cell, question, previous_answers) if cell else [0] * _TYPE_ID_COUNT
                for cell in cells
            ],
        }
        if "special_tokens_mask" in actual_row:
            remaining = iter([1, *[0] * (roles.count("question") - 2), 1])
            fields["special_tokens_mask"] = [
                next(remaining) if role == "question" else int(role == "padding") for role in roles
            ]
        if answers:
            token_counts = Counter(cells)
            fields["labels"] = [int(cell in answers[row_index]) for cell in cells]
            fields["numeric_values"] = [predict_number(table, cell) if cell and cell[0] else None for cell in cells]
            fields["numeric_values_scale"] = [token_counts[cell] if cell and cell[0] else 1 for cell in cells]
        for name, expected in fields.items():
            yield from compare_field(input, name, expected, actual_row, roles)
