"""Recognize a training set by its columns, and serialize its rows for the workers."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tokconform.corpus.columns import MALFORMED, Layout, is_text_name
from tokconform.corpus.files import Corpus
from tokconform.reference_model.training_rows import (
    CONVERSATION_COLUMNS,
    EXAMPLE_COLUMNS,
    LOSS_COLUMNS,
    OPTION_COLUMNS,
    TOKEN_COLUMNS,
    decode_cell,
    infer_blocks,
    is_conversation,
)


class TrainingRow(str):
    """The columns of a row that a trainer reads, as JSON."""


@dataclass(frozen=True)
class Schema:
    columns: Mapping[str, str]
    """The standard name of each column that is read, by its name in the file."""
    constants: Mapping[str, Any] = frozendict()
    """What is known of the whole file. Each serialized row has it."""

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def serialize_row(self, row: Any) -> Any:
        """Return a `TrainingRow`, or `MALFORMED` if `row` has none of the schema's main columns."""
        if not isinstance(row, Mapping):
            return MALFORMED
        values = {name: row[column] for column, name in self.columns.items() if column in row}
        if not values.keys() - OPTION_COLUMNS:
            return MALFORMED
        try:
            return TrainingRow(json.dumps({**values, **self.constants}, ensure_ascii=False, default=_serialize_object))
        except TypeError, ValueError, RecursionError:
            return MALFORMED


def _serialize_object(value: Any) -> Any:
    """Convert an array or a message object. A template never reads the value of another object, such as an image."""
    for method in ("tolist", "model_dump"):
        if hasattr(value, method):
            return getattr(value, method)()
    return dict(value) if isinstance(value, Mapping) else f"<{type(value).__name__}>"


def is_schema_column(name: str, corpus: Corpus) -> bool:
    return name.lower() in (*EXAMPLE_COLUMNS, *TOKEN_COLUMNS, "label", corpus.column.strip().lower())


def detect_schema(
    names: Sequence[str], sample: Sequence[Mapping[str, Any]], corpus: Corpus, layout: Layout
) -> Schema | None:
    """Return the schema of a file with the columns `names` and the first rows `sample`, if it is a training set."""
    if corpus.stored_column:
        return None

    def list_values(standard_name: str) -> list[Any]:
        return [row[name] for row in sample for name in names if name.lower() == standard_name and row.get(name)]

    def has_texts(name: str) -> bool:
        values = (value for row in sample for key, value in row.items() if str(key).lower() == name)
        return any(isinstance(value, str | list | dict) for value in values)

    def has_lists(name: str) -> bool:
        return any(isinstance(decode_cell(value), list) for value in list_values(name))

    def has_conversations(name: str) -> bool:
        values = list_values(name)
        return 2 * sum(map(is_conversation, values)) >= len(values) > 0

    def create_schema(description: str, standard_names: Sequence[str], **aliases: str) -> Schema:
        columns = {name: name.lower() for name in (*standard_names, *names) if name.lower() in standard_names}
        if extra_names := [name for name in OPTION_COLUMNS if name in standard_names and name in lowercase_names]:
            description += f" with {', '.join(extra_names)}"
        layout.has_columns = True
        layout.details.append(f"schema {description}")
        return Schema(columns | aliases)

    lowercase_names, column = [name.lower() for name in names], corpus.column.strip().lower()
    if column and has_conversations(column):
        aliases = {name: "messages" for name in names if name.lower() == column}
        return create_schema("messages", OPTION_COLUMNS, **aliases)
    descriptions = [
        " and ".join(pair) for pair in (("chosen", "rejected"), ("prompt", "completion")) if all(map(has_texts, pair))
    ]
    for name in filter(has_conversations, CONVERSATION_COLUMNS):
        is_sharegpt = re.search(r"""["']from\\*["']""", str(list_values(name)[0]))
        descriptions.append(f"ShareGPT {name}" if is_sharegpt else name)
    # A trainer receives the ids, whatever is beside them. But a text with a class label is for a classifier.
    labels = (value for row in sample for key, value in row.items() if str(key).lower() in ("label", "labels"))
    has_class_label = any(label is not None for label in labels) and not any(map(has_lists, LOSS_COLUMNS))
    if "input_ids" in lowercase_names and not corpus.is_compared and column in ("", "input_ids"):
        if column or descriptions or not (has_class_label and any(map(is_text_name, names))):
            sources = [] if column else descriptions[:1]
            description = ", ".join([*(name for name in TOKEN_COLUMNS if name in lowercase_names), *sources])
            description += " of a classifier" if has_class_label else ""
            schema = create_schema(description, TOKEN_COLUMNS + (EXAMPLE_COLUMNS + OPTION_COLUMNS if sources else ()))
            rows = ({schema.columns[key]: value for key, value in row.items() if key in schema} for row in sample)
            return Schema(schema.columns, {"blocks": infer_blocks(rows), "has_class_label": has_class_label})
        layout.details.append("without the input_ids of a classifier")
    if column or not descriptions:
        return None
    return create_schema(", else ".join(descriptions), (*EXAMPLE_COLUMNS, *OPTION_COLUMNS))
