"""The property of words with aligned data, such as boxes, labels and xpaths."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

from tokconform.adapter_runtime.calls import CallResult, execute_with_fields
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.outputs import PER_TOKEN_OUTPUTS, Outputs
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.call_results import Call, encode_sequences, get_call
from tokconform.generators.field_calls import list_word_calls
from tokconform.properties.calls import discard_on_error, require_call, require_result
from tokconform.properties.fields import Variant, check_call, compare_field, evaluate_variants
from tokconform.properties.registry import assume, register_property, require_value
from tokconform.properties.tensors import require_tensor_call
from tokconform.reference_model.sources import TokenRow, Window, predict_sources
from tokconform.reference_model.template import get_row_template
from tokconform.reference_model.word_fields import predict_default_value, predict_word_values


class _Row(NamedTuple):
    """A row before truncation."""

    tokens: TokenRow
    words: Sequence[str]
    token_counts: list[int]
    """The number of tokens of each word."""
    has_question: bool


@register_property("word-fields", inputs=list_word_calls)
def check_word_fields(tokenizer: TokenizerUnderTest, input: Input) -> list[Finding]:
    """Each token has the box, label or xpath of its word, and special tokens and padding have the declared values."""
    if not tokenizer.adapter.input_format.word_parameters:
        raise Unsupported("the tokenizer takes no data for each word")
    rows = input.split_rows()
    assume(rows and all(row.sequences and not isinstance(row.sequences[-1], str) for row in rows))
    return evaluate_variants(tokenizer, input, _check_variant)


def _check_variant(variant: Variant, input: Input) -> Iterator[Finding]:
    tokenizer, input_format = variant.tokenizer, variant.tokenizer.adapter.input_format
    call = require_call(tokenizer, input.without_options(*input_format.word_parameters))
    if "return_tensors" in input.options:
        call = require_tensor_call(tokenizer, call.input)
    rows = [_read_row(tokenizer, row) for row in call.get_stage("encoding").rows]
    assume(predict_sources(tokenizer.adapter, call.input, [row.tokens for row in rows], None))  # the options are valid
    result = require_result(call, "fields", ())
    windows = predict_sources(tokenizer.adapter, call.input, [row.tokens for row in rows], result)
    assume([window.ids for window in windows] == [row["ids"] for row in result.rows])  # other properties report that
    data_rows = [tokenizer.adapter.build_word_data(row.words, index) for index, row in enumerate(rows)]
    for names in dict.fromkeys((input_format.required_parameters, input_format.word_parameters)):
        columns = {name: [data[name] for data in data_rows] for name in names}
        if input.row_count is None:
            data = {name: input.options.get(name, column[0]) for name, column in columns.items()}
            columns = {name: [values] for name, values in data.items()}
        else:
            data = columns = {name: input.options.get(name, column) for name, column in columns.items()}
        compare_result = partial(_compare_result, variant, call.input, rows, windows, columns, set(result.rows[0]))
        yield from check_call(variant, call.input, data, compare_result)


def _read_row(tokenizer: TokenizerUnderTest, row: Call) -> _Row:
    words, ids = row.input.sequences[-1], require_result(row, "encoding", ()).rows[0]["ids"]
    with discard_on_error():
        template = require_value(get_row_template(tokenizer, row.input))
        word_ids = [encode_sequences(tokenizer, get_call(tokenizer, Input(words=[word])))[0] for word in words]
    sequences = [[id for ids in word_ids for id in ids]]
    if len(template.slices) == 2:  # the question has every other token
        start, other_count = template.slices[0].start, len(template.surround_values([[], sequences[0]]))
        sequences.insert(0, ids[start : start + len(ids) - other_count])
    assume(template.predict_field("ids", sequences) == ids)
    return _Row((ids, template.predict_sequence_ids(sequences)), words, list(map(len, word_ids)), len(sequences) == 2)


def _compare_result(
    variant: Variant,
    input: Input,
    rows: list[_Row],
    windows: list[Window],
    columns: Options,
    standard_names: set[str],
    actual: CallResult,
) -> Iterator[Finding]:
    expected_ids, actual_ids = [window.ids for window in windows], [row["ids"] for row in actual.rows]
    if expected_ids != actual_ids:
        yield Finding(input, "the ids depend on the data of the words", expected_ids, actual_ids, "ids")
        return
    for name in PER_TOKEN_OUTPUTS:
        if (name in standard_names) != (name in actual.rows[0]):
            yield Finding(input, f"whether the output has {name} depends on the data of the words", symptom="fields")
    sample_data = {name: column[0][:1] for name, column in columns.items()}
    names = list(_encode_word(variant, variant.tokenizer.tokens.sample_word, sample_data))
    for keyword, name in (("box", "bbox"), ("label", "labels")):
        is_declared = f"pad_token_{keyword}" in variant.settings and any(keyword in parameter for parameter in columns)
        if is_declared and not any(keyword in actual_name for actual_name in names):
            names.append(name)
    for name in names:
        predictions = [
            _predict_row(variant, name, row, {parameter: column[index] for parameter, column in columns.items()})
            for index, row in enumerate(rows)
        ]
        padding = "padding", predict_default_value(name, "pad", variant.settings)
        for window, actual_row in zip(windows, actual.rows, strict=True):
            entries = [padding if index is None else predictions[window.row_index][index] for index in window.indices]
            yield from _compare_window(input, name, entries, actual_row)


def _compare_window(input: Input, name: str, entries: list[tuple[str, Any]], actual_row: Outputs) -> list[Finding]:
    """Compare one field. The two mistakes in labels that transformers makes get causes of their own."""
    roles = ["word" if name != "labels" and role.endswith("subword") else role for role, _ in entries]
    first_index = next((index for index, role in enumerate(roles) if role.endswith("subword")), None)
    if first_index is not None and roles[first_index] == "later-subword":
        for index in takewhile(lambda index: roles[index] == "later-subword", range(first_index, len(roles))):
            roles[index] = "truncated-word"
    expected = [value for _, value in entries]
    findings = {finding.kind: finding for finding in compare_field(input, name, expected, actual_row, roles)}
    return [
        replace(finding, cause=kind) if kind in ("labels-of-question", "labels-of-truncated-word") else finding
        for kind, finding in findings.items()
    ]


def _encode_word(variant: Variant, word: str, data: Options) -> dict[str, list[Any]]:
    """Return the fields of `word` alone that only this class returns, and that have one value per token."""
    tokenizer = variant.tokenizer
    row = execute_with_fields(tokenizer.adapter, Input(words=[word], options=data)).rows[0]
    return {
        name: tokenizer.template.strip_special_tokens(values)
        for name, values in row.items()
        if name not in ("ids", *PER_TOKEN_OUTPUTS) and len(values) == len(row["ids"])
    }


def _predict_row(variant: Variant, name: str, row: _Row, data: Options) -> list[tuple[str, Any]]:
    """Return the role and the expected value of each token of `row`, for the field `name`."""
    word_entries: list[tuple[str, Any]] = []
    for index, (word, token_count) in enumerate(zip(row.words, row.token_counts, strict=True)):
        word_data = {parameter: values[index] for parameter, values in data.items()}
        values = predict_word_values(name, word_data, token_count, variant.settings)
        if values is None:
            values = _encode_word(variant, word, {key: [value] for key, value in word_data.items()}).get(name, [])
        assume(len(values) == token_count)
        word_entries += zip(["first-subword", *["later-subword"] * token_count], values, strict=False)
    remaining_entries, entries = iter(word_entries), []
    for index, sequence_id in enumerate(row.tokens[1]):
        if sequence_id == int(row.has_question):
            entries.append(next(remaining_entries))
        elif sequence_id is not None:
            entries.append(("question", predict_default_value(name, "pad", variant.settings)))
        else:
            token_role = "cls" if index < len(variant.tokenizer.template.prefix) else "sep"
            entries.append((f"{token_role}-token", predict_default_value(name, token_role, variant.settings)))
    return entries
