"""The property of entity-aware tokenizers, such as LUKE's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any, NamedTuple
lazy from unittest.mock import ANY

from tokconform.adapter_runtime.calls import CallResult
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.field_calls import list_entity_calls
from tokconform.properties.calls import discard_on_error
from tokconform.properties.fields import Variant, check_call, compare_field, evaluate_variants
from tokconform.properties.registry import assume, register_property, require_value
from tokconform.reference_model.entities import MARKED_ENTITY_COUNTS, Entity, predict_entity_fields, predict_sequence
from tokconform.reference_model.options import read_truncation
from tokconform.reference_model.sources import TokenRow, predict_sources
from tokconform.reference_model.template import get_row_template

_SUFFIXES = ("", "_pair")
_ENTITY_OPTIONS = ("entity_spans", "entity_spans_pair", "entities", "entities_pair")


class _Row(NamedTuple):
    """A row before truncation."""

    tokens: TokenRow
    entities: list[Entity]


@register_property("entity-spans", inputs=list_entity_calls)
def check_entity_spans(tokenizer: TokenizerUnderTest, input: Input) -> list[Finding]:
    """`entity_position_ids` selects each entity's tokens, and all entity fields are padded and truncated alike."""
    if "entity_spans" not in tokenizer.adapter.options:
        raise Unsupported("the tokenizer has no option 'entity_spans'")
    assume(input.texts and not (input.is_split_into_words or input.is_chat))
    assume(all(text.strip() and tokenizer.is_clean_text(text) for text in input.texts))
    return evaluate_variants(tokenizer, input, _check_variant)


def _check_variant(variant: Variant, input: Input) -> Iterator[Finding]:
    assume(len(input.sequences) == 1 or not variant.settings.get("task"))
    rows: Sequence[Options]
    if "entity_spans" in input.options:
        assume(not variant.arguments)
        columns = {name: input.options[name] for name in _ENTITY_OPTIONS if name in input.options}
        values_by_row = [columns.values()] if input.row_count is None else zip(*columns.values(), strict=True)
        rows = [dict(zip(columns, values, strict=True)) for values in values_by_row]
        yield from _check_entities(variant, input, rows)
        return
    takes_names = "entity_vocab_sample" in variant.settings and not variant.settings.get("task")
    for has_names in (False, True) if takes_names else (False,):
        rows = [_generate_arguments(variant, row, index, has_names) for index, row in enumerate(input.split_rows())]
        yield from _check_entities(variant, input, rows)


def _generate_arguments(variant: Variant, row: Input, row_index: int, has_names: bool) -> Options:
    """Return spans of whole words, in any order. Without a task they may overlap, and a text may have none."""
    task = variant.settings.get("task")
    arguments: dict[str, list[Any]] = {}
    for suffix, text in zip(_SUFFIXES, row.texts, strict=False):
        words = [match.span() for match in re.finditer(r"\S+(?: *[^\S ]+ *\S+)*", text)]
        random = Random(f"{row_index} {suffix} {len(words)}")
        count = MARKED_ENTITY_COUNTS.get(task) or random.randint(0 if (row_index or suffix) and not task else 1, 4)
        assume(len(words) >= MARKED_ENTITY_COUNTS.get(task, 1))
        starts = random.sample(range(len(words)), min(count, len(words)))
        spans = []
        for start in starts:
            later_starts = [other for other in starts if other > start] if task else []
            stop = min([start + random.randint(1, 3), len(words), *later_starts])
            spans.append((words[start][0], words[stop - 1][1]))
        arguments[f"entity_spans{suffix}"] = spans
        if has_names:
            names = [*variant.settings["entity_vocab_sample"], "no such entity"]
            arguments[f"entities{suffix}"] = random.choices(names, k=len(spans))
    return arguments


def _check_entities(variant: Variant, input: Input, arguments_by_row: Sequence[Options]) -> Iterator[Finding]:
    adapter = variant.tokenizer.adapter
    rows = [_predict_row(variant, *pair) for pair in zip(input.split_rows(), arguments_by_row, strict=True)]
    windows = predict_sources(adapter, input, [row.tokens for row in rows], None)
    truncation, multiple = read_truncation(adapter, input), input.options.get("pad_to_multiple_of") or 1
    assume(windows and truncation and not (truncation.max_length or 0) % multiple)  # transformers rejects that
    fields = predict_entity_fields(adapter, input, variant.settings, windows, [row.entities for row in rows], None)
    assume(fields)
    if "return_tensors" in input.options:
        assume(len({len(window.ids) for window in windows}) == len({len(row["entity_ids"]) for row in fields}) == 1)
    data = arguments_by_row[0]
    if input.row_count is not None:
        data = {name: [arguments[name] for arguments in arguments_by_row] for name in data}
    yield from check_call(variant, input, data, partial(_compare_result, variant, input, rows))


def _predict_row(variant: Variant, row: Input, arguments: Options) -> _Row:
    tokenizer, settings = variant.tokenizer, variant.settings
    with discard_on_error():
        template = require_value(get_row_template(tokenizer, row))
    sequences: list[list[int]] = []
    entities = []
    for sequence_id, (suffix, text) in enumerate(zip(_SUFFIXES, row.texts, strict=False)):
        spans, names = arguments.get(f"entity_spans{suffix}", []), arguments.get(f"entities{suffix}")
        assume(all(start < end <= len(text) and text[start:end].strip() for start, end in spans))
        assume(MARKED_ENTITY_COUNTS.get(settings.get("task"), len(spans)) == len(spans))
        ids, token_spans = predict_sequence(tokenizer, text, spans, settings)
        offset = template.predict_sequence_ids([*sequences, [0], [0]][: len(row.texts)]).index(sequence_id)
        for index, (start, stop) in enumerate(token_spans):
            assume(start < stop)
            entity_id = _predict_entity_id(settings, names, index)
            entities.append(Entity(entity_id, sequence_id, range(offset + start, offset + stop)))
        sequences.append(ids)
    return _Row((template.predict_field("ids", sequences), template.predict_sequence_ids(sequences)), entities)


def _predict_entity_id(settings: Options, names: Sequence[str] | None, index: int) -> Any:
    if not names:
        is_second = index and settings.get("task") == "entity_pair_classification"
        return settings.get("entity_mask2_token_id" if is_second else "entity_mask_token_id", ANY)
    if names[index] == "no such entity":
        return settings.get("entity_unk_token_id", ANY)
    return settings.get("entity_vocab_sample", {}).get(names[index], ANY)


def _compare_result(variant: Variant, input: Input, rows: list[_Row], actual: CallResult) -> Iterator[Finding]:
    adapter = variant.tokenizer.adapter
    windows = predict_sources(adapter, input, [row.tokens for row in rows], actual)
    assume(windows)
    expected_ids, actual_ids = [window.ids for window in windows], [row["ids"] for row in actual.rows]
    if expected_ids != actual_ids:
        yield Finding(input, "the ids are not those of the text", expected_ids, actual_ids, "ids")
        return
    predict_fields = partial(predict_entity_fields, adapter, input, variant.settings)
    entities = [row.entities for row in rows]
    expected_rows = predict_fields(windows, entities, actual)
    if any(window.indices[:1] == [None] for window in windows):
        unpadded = [
            replace(window, indices=[index for index in window.indices if index is not None]) for window in windows
        ]
        unshifted_rows = predict_fields(unpadded, entities, actual)
        expected, unshifted, positions = (
            [row.get("entity_position_ids") for row in side] for side in (expected_rows, unshifted_rows, actual.rows)
        )
        if expected != positions == unshifted:
            message = "entity_position_ids ignores the padding on the left"
            yield Finding(input, message, expected, positions, cause="left-padding")
            expected_rows = unshifted_rows
    for window, expected_row, actual_row in zip(windows, expected_rows, actual.rows, strict=False):
        if len(entity_ids := actual_row.get("entity_ids", ())) != (count := len(expected_row["entity_ids"])):
            symptom = "padding" if input.options.get("padding") else "entities"
            yield Finding(input, f"entity_ids does not have {count} values", actual=entity_ids, symptom=symptom)
            return
        roles = ["entity" if is_entity else "padding" for is_entity in expected_row["entity_attention_mask"]]
        for name, values in expected_row.items():
            is_expected = name != "entity_token_type_ids" or name in actual_row or "type_ids" in actual_row
            if is_expected and (findings := list(compare_field(input, name, values, actual_row, roles))):
                yield from findings
                return
        mask = [int(index is not None) for index in window.indices]
        yield from compare_field(input, "attention_mask", mask, actual_row, ["token"] * len(mask))
