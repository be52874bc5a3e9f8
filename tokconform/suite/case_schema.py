"""The schema of a suite's `cases`."""

from collections import Counter
from dataclasses import fields, replace
from difflib import get_close_matches
from typing import Any

lazy from packaging.requirements import InvalidRequirement, Requirement

from tokconform.adapter_runtime.errors import SuiteError, format_suggestion
from tokconform.adapter_runtime.inputs import AddedToken, Input
from tokconform.adapter_runtime.libraries.detection import LIBRARIES
from tokconform.suite.chat_schema import CHAT_KEYS, parse_conversation
from tokconform.suite.model import Case, Expectation
from tokconform.suite.nodes import Document, IntegerList, Node, Scalar, get_child, is_blank, is_list, is_mapping
from tokconform.suite.option_schema import DECODE_OPTIONS, ENCODE_OPTIONS, KEYWORD_ARGUMENTS
from tokconform.suite.types import (
    ANY_VALUE,
    BOOLEAN,
    INTEGER,
    INTEGER_LIST,
    NONBLANK_TEXT,
    NULL,
    TEXT,
    TEXT_LIST,
    Converted,
    Either,
    Integer,
    ListOf,
    Record,
    Type,
    allow_null,
    allow_one_or_more,
    attach_location,
)
from tokconform.suite.write import format_flow

_INPUT_KEYS = ("text", "batch", "words", "batch_words", "messages", "conversations", "ids", "tokens")
_PAIR_KEYS = {"pair": "text", "pairs": "batch", "pair_words": "words", "batch_pair_words": "batch_words"}
_QUESTION_KEYS = {"pair_words": "text", "batch_pair_words": "batch"}
"""Split words may also follow a question that is not split."""
_BATCH_KEYS = ("batch", "batch_words", "conversations")
_INVALID_PACKAGE_NAMES = ("pytorch", "python_version", "python-version")
_MAX_DEFAULT_NAME_LENGTH = 60

_ADDED_TOKEN_FLAGS = {
    flag.name: (BOOLEAN, "As in tokenizers.AddedToken. False by default.") for flag in fields(AddedToken)[1:]
}
_ADDED_TOKEN = Either(
    is_mapping,
    Converted(
        Record({"content": (TEXT, "The text of the token."), **_ADDED_TOKEN_FLAGS}, required=("content",)),
        lambda values, *_: AddedToken(**values),
    ),
    Converted(TEXT, lambda content, *_: AddedToken(content)),
)
_SLICE = Record(
    {
        "range": (ListOf(INTEGER, length=2), "The start and stop indexes into the ids."),
        "decoded": (TEXT, "The decoded text of this slice."),
    },
    required=("range", "decoded"),
)


def _create_expectations(values: dict[str, Any], node: Node, document: Document) -> list[Expectation]:
    if "raises" in values and len(values) > 1:
        raise ValueError("a case that expects 'raises' can expect nothing else.")
    expectations = []
    for key, (value, location) in values.items():
        if key in ("fields", "shapes", "slices", "holds") and not value:  # `record` cannot fill in these keys
            raise SuiteError(f"{location}: {key!r} is empty. Fill it in, or remove it.")
        if key in ("fields", "shapes"):
            for name, (output_value, output_location) in value.items():
                expectations.append(Expectation(key, output_value, output_location, name))
        elif key == "slices" and isinstance(value[0], tuple):
            for slice_value, slice_location in value:
                expectations.append(Expectation(key, [slice_value], slice_location))
        elif value or key != "raises":
            expectations.append(Expectation(key, value, location))
    return expectations


def _build_recordable_type(value_type: Type) -> Type:
    """Return the type of an expected value, which has a location and may be left blank for `record` to fill in."""
    return attach_location(Either(is_blank, NULL, value_type))


def _build_expect_type(is_batch: bool) -> Type:
    def build_output_type(row_type: Type) -> Type:
        return ListOf(row_type) if is_batch else row_type

    def build_mapping_type(value_type: Type) -> Type:
        return Record(get_additional_type=lambda _: _build_recordable_type(value_type))

    def has_rows(node: Node) -> bool:
        return is_batch or (type(node) is not IntegerList and is_list(node) and any(map(is_list, node.items[:1])))

    integers = Either(has_rows, ListOf(INTEGER_LIST), INTEGER_LIST)
    offsets = ListOf(ListOf(INTEGER, length=2))
    slices = ListOf(ListOf(_SLICE)) if is_batch else ListOf(attach_location(_SLICE))
    keys: dict[str, tuple[Type, str]] = {
        "ids": (integers, "The token ids."),
        "tokens": (build_output_type(TEXT_LIST), "The token for each id."),
        "decoded": (build_output_type(TEXT), "The text that the ids decode to."),
        "offsets": (build_output_type(offsets), "The start and end of each token, in code points."),
        "word_ids": (build_output_type(ListOf(Integer(nullable=True))), "The word index of each token."),
        "type_ids": (integers, "The token type id of each token."),
        "attention_mask": (integers, "0 for padding, and 1 for other tokens."),
        "special_tokens_mask": (integers, "1 for inserted special tokens and padding, and 0 for other tokens."),
        "fields": (build_mapping_type(ANY_VALUE), "Any other output, by name."),
        "shapes": (build_mapping_type(INTEGER_LIST), "The shape of any output, by name."),
        "slices": (slices, "The text that slices of the ids decode to."),
        "rendered": (build_output_type(TEXT), "The text that the chat template renders for the messages."),
        "trained": (build_output_type(TEXT_LIST), "The text of each run of tokens whose assistant_masks is 1."),
        "raises": (allow_one_or_more(TEXT), "The name of the expected exception, or a list of acceptable names."),
        "holds": (allow_one_or_more(TEXT), "The id of a property that must hold on this input, or a list of ids."),
    }
    recordable_keys = {
        key: (_build_recordable_type(value_type), description) for key, (value_type, description) in keys.items()
    }
    return allow_null(Converted(Record(recordable_keys), _create_expectations))


def _validate_requirement(text: str, *_: Any) -> str:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        raise ValueError(f"{text!r} is not a requirement such as transformers>=5.") from None
    if requirement.extras or requirement.url:
        raise ValueError(f"'when' compares versions, so it cannot evaluate the extras or the URL of {text!r}.")
    name, known_names = requirement.name.lower(), {*LIBRARIES, "python", "torch"}
    if name not in known_names and (get_close_matches(name, known_names, cutoff=0.9) or name in _INVALID_PACKAGE_NAMES):
        raise ValueError(f"no package is named {requirement.name!r}.{format_suggestion(name, known_names)}")
    return text


def _create_case(values: dict[str, Any], node: Node, document: Document) -> Case:
    input_keys = [key for key in _INPUT_KEYS if key in values]
    if len(input_keys) != 1:
        actual_keys = " and ".join(input_keys) or "none"
        raise ValueError(f"a case needs exactly one of {', '.join(_INPUT_KEYS)}, but this case has {actual_keys}.")
    for key, required_key in _PAIR_KEYS.items():
        if key in values and _QUESTION_KEYS.get(key) in values and _PAIR_KEYS.keys() & values.keys() == {key}:
            required_key = _QUESTION_KEYS[key]
        if key in values and required_key not in values:
            usage = ", ".join(f"{pair_key!r} with {input_key!r}" for pair_key, input_key in _PAIR_KEYS.items())
            raise ValueError(f"{key!r} requires {required_key!r}: use {usage}.")
        if key in values and required_key in _BATCH_KEYS and len(values[key]) != len(values[required_key]):
            raise ValueError(f"{key!r} needs one text for each text of {required_key!r}.")
    has_ambiguous_null = parse_conversation(values, node, document)
    name = values.pop("name", "")
    expectations = values.pop("expect", None) or ()
    _reject_unused_keys(values, {expectation.key for expectation in expectations})
    when, disputed = values.pop("when", ""), values.pop("disputed", "")
    input = Input(**{key: value for key, value in values.items() if value is not None})
    return Case(name, input, expectations, when, disputed, document.locate_node(node), has_ambiguous_null)


def _reject_unused_keys(values: dict[str, Any], expected_keys: set[str]) -> None:
    """Raise ValueError if a key in `values` cannot affect any of `expected_keys`.

    A property under `holds` may use any option, and `record` fills in a case that has no `expected_keys`.
    """
    if "ids" in values and expected_keys == {"ids"}:
        raise ValueError("a case whose input is 'ids' must expect something else, such as 'decoded'.")
    if "trained" in expected_keys and "messages" not in values and "conversations" not in values:
        raise ValueError("'trained' requires 'messages' or 'conversations'.")
    if "holds" in expected_keys:
        return
    if values.get("options") and ("ids" in values or "tokens" in values):
        raise ValueError("'options' are for encoding, and this case encodes nothing. Did you mean 'decode_options'?")
    if values.get("decode_options") and expected_keys and expected_keys.isdisjoint(("decoded", "slices", "raises")):
        raise ValueError("'decode_options' has no effect unless the case expects 'decoded' or 'slices'.")


def _build_case_type(is_batch: bool) -> Type:
    keys: dict[str, tuple[Type, str]] = {
        "name": (NONBLANK_TEXT, "The name of the case. Must be unique in the suite."),
        "text": (TEXT, "A text to encode."),
        "pair": (TEXT, "The second text of a pair."),
        "batch": (TEXT_LIST, "A batch of texts. Each expected value then has one row per text."),
        "pairs": (TEXT_LIST, "The second text of each row of a batch."),
        "words": (TEXT_LIST, "A text that is already split into words."),
        "pair_words": (TEXT_LIST, "The second text of a pair, split into words."),
        "batch_words": (ListOf(TEXT_LIST), "A batch of texts that are already split into words."),
        "batch_pair_words": (ListOf(TEXT_LIST), "The second text of each row of 'batch_words', split into words."),
        **CHAT_KEYS,
        "ids": (INTEGER_LIST, "Token ids to decode."),
        "tokens": (TEXT_LIST, "Tokens to convert to ids."),
        "options": (allow_null(ENCODE_OPTIONS), "Encoding options, named as in transformers."),
        "decode_options": (allow_null(DECODE_OPTIONS), "Decoding options."),
        "tokenizer_args": (allow_null(KEYWORD_ARGUMENTS), "Additional loader arguments, for this case only."),
        "settings": (allow_null(KEYWORD_ARGUMENTS), "Tokenizer attributes to set, for this case only."),
        "added_tokens": (ListOf(_ADDED_TOKEN), "Tokens to add to a copy of the tokenizer, for this case only."),
        "when": (
            Converted(TEXT, _validate_requirement),
            "A requirement such as transformers>=5 or python>=3.12. The case is skipped if it is not met.",
        ),
        "disputed": (NONBLANK_TEXT, "The reason why the expected value is uncertain. A disputed case never fails."),
        "expect": (_build_expect_type(is_batch), "The expected outputs."),
    }
    return Converted(Record(keys), _create_case)


def _has_batch_output(case_node: Node) -> bool:
    pairs = case_node.iterate_pairs() if is_mapping(case_node) else ()
    children = {key.value.lower(): value for key, value in pairs if type(key) is Scalar}
    if not children.keys().isdisjoint(_BATCH_KEYS):
        return True
    overflow_option = get_child(children.get("options"), "return_overflowing_tokens")
    return type(overflow_option) is Scalar and overflow_option.value.lower() == "true"


def _assign_case_names(cases: list[Case], *_: Any) -> list[Case]:
    """Name each unnamed case after its input, so that its id does not depend on its index. Reject duplicate names."""
    cases_by_name: dict[str, Case] = {}
    for case in cases:
        if case.name and (first_case := cases_by_name.setdefault(case.name, case)) is not case and first_case.location:
            raise SuiteError(
                f"{case.location}: the name {case.name!r} is repeated: it is also on line {first_case.location.line}."
            )
    name_counts = Counter(cases_by_name.keys())

    def generate_name(input: Input) -> str:
        input_value = next(value for key in _INPUT_KEYS if (value := getattr(input, key)) is not None)
        name = format_flow(input_value, bare=False)[:_MAX_DEFAULT_NAME_LENGTH]
        name_counts[name] += 1
        return name if name_counts[name] == 1 else f"{name} ({name_counts[name]})"

    return [case if case.name else replace(case, name=generate_name(case.input)) for case in cases]


_CASE = Either(_has_batch_output, _build_case_type(is_batch=True), _build_case_type(is_batch=False))
CASES = Converted(ListOf(_CASE), _assign_case_names)
