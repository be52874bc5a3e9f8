"""The schema of the keyword arguments in a suite: encoding options, decoding options and loader arguments."""

from typing import Any

from tokconform.suite.nodes import Node, Scalar, is_list, is_mapping, is_null
from tokconform.suite.types import (
    ANY_VALUE,
    BOOLEAN,
    INTEGER,
    TEXT,
    TEXT_LIST,
    Choice,
    Converted,
    Either,
    Integer,
    ListOf,
    Record,
    Type,
)


def _convert_spans_to_tuples(spans: Any) -> Any:
    """Convert each span in the nested sequence `spans` to a tuple."""
    if not isinstance(spans, list | tuple):
        return spans
    return type(spans)(tuple(item) if _is_span(item) else _convert_spans_to_tuples(item) for item in spans)


def _is_span(item: Any) -> bool:
    return isinstance(item, list) and bool(item) and not isinstance(item[0], list | tuple)


def get_keyword_type(name: str) -> Type:
    """Return the type of the keyword argument `name`, which the schema does not declare."""
    if name.endswith("_token") and not name.startswith("add_"):
        return Either(lambda node: is_null(node) or is_mapping(node), ANY_VALUE, TEXT)
    return ENTITY_VOCAB if name == "entity_vocab" else ANY_VALUE


def _allow_invalid_value(value_type: Type) -> Type:
    """Extend `value_type` to accept null and any quoted string, so that a case can test an invalid option value."""
    return Either(_should_skip_validation, ANY_VALUE, value_type)


def _should_skip_validation(node: Node) -> bool:
    if type(node) is Scalar and node.style:
        return node.value.lower() not in ("true", "false")
    return is_null(node)


ENTITY_VOCAB = Record(get_additional_type=lambda _: INTEGER, allows_any_key=True)
KEYWORD_ARGUMENTS = Record(get_additional_type=get_keyword_type)
_SPANS = Converted(ANY_VALUE, lambda spans, *_: _convert_spans_to_tuples(spans))
_TARGET = Either(is_list, ListOf(TEXT), TEXT)
_PADDING = Choice("longest", "max_length", "do_not_pad", allows_boolean=True)
_TRUNCATION = Choice(
    "longest_first", "only_first", "only_second", "do_not_truncate", "drop_rows_to_fit", allows_boolean=True
)

ENCODE_OPTIONS = Record(
    {
        "add_special_tokens": (BOOLEAN, "Whether to add special tokens. True by default."),
        "padding": (_allow_invalid_value(_PADDING), "The padding strategy."),
        "padding_side": (_allow_invalid_value(Choice("left", "right")), "The side on which to pad."),
        "pad_to_multiple_of": (Integer(nullable=True), "Round the padded length up to a multiple of this value."),
        "truncation": (_allow_invalid_value(_TRUNCATION), "The truncation strategy."),
        "max_length": (Integer(nullable=True), "The length to pad or truncate to."),
        "stride": (INTEGER, "The number of tokens by which overflowing windows overlap."),
        "return_tensors": (ANY_VALUE, "The tensor type: np or pt."),
        "add_generation_prompt": (BOOLEAN, "Whether to append the tokens that start an assistant message."),
        "text_target": (_TARGET, "The target of a translation, or one for each row. Its ids are the field labels."),
        "text_pair_target": (_TARGET, "The second text of the target, or one for each row."),
        "as_target": (BOOLEAN, "Whether to encode the case's own texts as targets. False by default."),
        "table": (ListOf(TEXT_LIST), "The table that 'text' is a question about: its header, and then its rows."),
        "entity_spans": (_SPANS, "The start and end offsets of each entity in 'text'."),
        "entity_spans_pair": (_SPANS, "The start and end offsets of each entity in 'pair'."),
    },
    get_additional_type=get_keyword_type,
)
DECODE_OPTIONS = Record(
    {
        "skip_special_tokens": (BOOLEAN, "Whether to omit special tokens. False by default."),
        "clean_up_tokenization_spaces": (BOOLEAN, "Whether to remove spaces before punctuation."),
    },
    get_additional_type=get_keyword_type,
)
