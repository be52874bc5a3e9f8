"""The expected ids of a text with entities, and the expected fields of those entities."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple
lazy from unittest.mock import ANY

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.calls import CallResult
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.outputs import Outputs
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.reference_model.options import Truncation, read_padding, read_truncation
from tokconform.reference_model.sources import Window
from tokconform.reference_model.truncation import UntruncatedRow, predict_truncations

type Span = tuple[int, int]

MARKED_ENTITY_COUNTS: frozendict[Any, int] = frozendict(entity_classification=1, entity_pair_classification=2)
"""The tasks that surround each entity with a marker token, and their number of entities."""


class Entity(NamedTuple):
    id: Any
    sequence_id: int
    indices: Sequence[int]
    """The indices of its tokens."""


def predict_sequence(
    tokenizer: TokenizerUnderTest, text: str, spans: Sequence[Span], settings: Options
) -> tuple[list[int], list[Span]]:
    """Return the ids of `text`, which is split at the boundaries of `spans`, and the token span of each."""
    marker_ids = settings.get("marker_ids", []) if settings.get("task") in MARKED_ENTITY_COUNTS else []
    ids: list[int] = []
    starts, stops, previous_offset = {}, {}, 0
    for boundary in sorted({*chain.from_iterable(spans), len(text) + 1}):
        offset = boundary - (text[boundary - 1 : boundary] == " ")  # a space belongs to the next token
        if fragment := text[previous_offset:offset]:  # transformers 4 raises for a batch of only empty texts
            ids += tokenizer.encode_content(fragment)
        ids += [id for id, span in zip(marker_ids, spans, strict=False) if span[1] == boundary]
        starts[boundary] = stops[boundary] = len(ids)
        ids += [id for id, span in zip(marker_ids, spans, strict=False) if span[0] == boundary]
        previous_offset = offset
    return ids, [(starts[start], stops[end]) for start, end in spans]


def predict_entity_fields(
    adapter: Adapter,
    input: Input,
    settings: Options,
    windows: Sequence[Window],
    entities_by_row: Sequence[list[Entity]],
    actual: CallResult | None,
) -> list[Outputs]:
    """Return the entity fields of each row, or no rows if no result is valid. `actual` selects among valid ones."""
    truncation, padding = read_truncation(adapter, input), read_padding(adapter, input)
    limit = input.options.get("max_entity_length") or settings.get("max_entity_length")
    rows = []
    for window, entities in zip(windows, entities_by_row, strict=True):
        positions = {index: position for position, index in enumerate(window.indices)}
        kept = [
            entity._replace(indices=[positions[index] for index in entity.indices])
            for entity in entities
            if all(index in positions for index in entity.indices)
        ]
        if truncation and truncation.max_length:
            actual_positions = actual.rows[window.row_index].get("entity_position_ids", []) if actual else []
            if (truncated := _truncate_entities(kept, replace(truncation, max_length=limit), actual_positions)) is None:
                return []
            kept = truncated
        rows.append(kept)
    length = 0
    if padding and padding.is_enabled:
        length = (padding.length and limit) or max(map(len, rows))
        length += -length % padding.multiple
    return [_build_fields(row, length, padding.side if padding else "right", settings) for row in rows]


def _truncate_entities(entities: list[Entity], truncation: Truncation, actual: list[list[int]]) -> list[Entity] | None:
    row = UntruncatedRow({"ids": entities}, [entity.sequence_id for entity in entities])
    candidates: list[list[Entity]] = [outputs["ids"] for outputs in predict_truncations(row, truncation)]
    if candidates:  # which entities remain is not documented, so keeping the first ones is valid too
        candidates.append(entities[: len(candidates[0])])
    starts = [positions[0] for positions in actual if positions[0] >= 0]
    return max(candidates, key=lambda kept: [entity.indices[0] for entity in kept] == starts, default=None)


def _build_fields(entities: list[Entity], length: int, side: str, settings: Options) -> Outputs:
    width, pad_count = settings.get("max_mention_length"), length - len(entities)

    def build_positions(indices: Sequence[int]) -> Any:
        return [*indices, *[-1] * width][:width] if width else ANY

    columns: dict[str, tuple[list[Any], Any]] = {
        "entity_ids": ([entity.id for entity in entities], settings.get("entity_pad_token_id", ANY)),
        "entity_position_ids": ([build_positions(entity.indices) for entity in entities], build_positions([])),
        "entity_attention_mask": ([1] * len(entities), 0),
        "entity_token_type_ids": ([ANY] * len(entities), ANY),
    }
    if settings.get("task") == "entity_span_classification":
        columns["entity_start_positions"] = [entity.indices[0] for entity in entities], 0
        columns["entity_end_positions"] = [entity.indices[-1] for entity in entities], 0
    return {
        name: [pad_value] * pad_count + values if side == "left" else values + [pad_value] * pad_count
        for name, (values, pad_value) in columns.items()
    }
