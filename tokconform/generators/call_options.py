"""Turn one combination of factors into the options and settings of a valid call."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.call_results import STAGE_OPTIONS, encode_sequences, get_call
from tokconform.generators.input_strategies import NEW_TOKENS

NO_LENGTH_LIMIT = 10**20
"""transformers treats a greater `model_max_length` as unset."""
_MAX_DEFAULT_LENGTH = 1024
"""A greater `model_max_length` is too costly as the padded length of every call."""
_OPTION_NAMES = frozendict(
    truncation=frozendict({None: "do_not_truncate", True: "longest_first"}),
    padding=frozendict({None: "do_not_pad", True: "longest"}),
)


@dataclass(frozen=True)
class CallPlan:
    """Everything that is drawn for a call. The lengths that depend on the tokenizer's output are resolved later."""

    input: Input
    choices: Mapping[str, Any]
    """The value of each factor. A missing factor has the value None."""
    flags: tuple[bool | None, ...] = ()
    """The value of each `return_*` option, if the factor `fields` is `mixed`."""


@dataclass(frozen=True)
class _RowLength:
    total: int
    sequences: list[int]

    def get_capacity(self, max_length: int, strategy: object) -> int:
        """Return the minimum number of tokens that `strategy` keeps of a sequence that it truncates."""
        capacity = max_length - (self.total - sum(self.sequences))
        if len(self.sequences) == 1:
            return capacity
        if strategy is True:
            return capacity // 2
        first_length, second_length = self.sequences
        return capacity - (second_length if strategy == "only_first" else first_length)


def build_call(tokenizer: TokenizerUnderTest, plan: CallPlan) -> Input:
    choices = dict.fromkeys(("truncation", "padding", "length_source"), None) | dict(plan.choices)
    names = [name for name in ("add_special_tokens", "split_special_tokens") if choices.get(name) is not None]
    input = _apply_sides(plan.input, choices).with_options(**{name: choices[name] for name in names})
    if choices.get("added_tokens"):
        input = replace(input, added_tokens=NEW_TOKENS)
    is_standard = tokenizer.adapter.follows_transformers_options
    if isinstance(choices["truncation"], str) and len(input.sequences) == 1:
        choices["truncation"] = "only_first" if is_standard and choices["truncation"] == "only_first" else True
    if not (choices["padding"] or is_standard):
        choices["pad_to_multiple_of"] = None
    if not (choices["truncation"] or is_standard):
        choices["stride"] = None
    is_limit_unused = choices.get("spelling") == "boolean"  # then `max_length` is passed, and must have no effect
    if choices["truncation"] or choices["padding"] == "max_length" or is_limit_unused:
        input = _apply_length(tokenizer, input, choices)
    options = {name: choices[name] for name in ("pad_to_multiple_of", "return_tensors") if choices.get(name)}
    if choices.get("overflow"):
        options["return_overflowing_tokens"] = True
        if not is_standard and "stride" in tokenizer.adapter.options:  # the default may come from a file
            options["stride"] = input.options.get("stride", 0)
    options |= {name: flag for name, flag in _select_flags(plan).items() if name in tokenizer.adapter.options}
    return input.with_options(**_format_strategies(tokenizer, input, choices), **options)


def _apply_sides(input: Input, choices: Mapping[str, Any]) -> Input:
    options, settings = dict(input.options), dict(input.settings)
    for stage in ("truncation", "padding"):
        name = f"{stage}_side"
        option, setting = choices.get(name) or (None, None)
        if option and choices[stage]:
            options[name] = option
        if setting and (choices["truncation"] or choices["padding"]):  # one side must not affect the other stage
            settings[name] = setting
    return replace(input, options=options, settings=settings)


def _format_strategies(tokenizer: TokenizerUnderTest, input: Input, choices: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options `truncation` and `padding`, in one of the equivalent ways to write them."""
    options, spelling = {}, choices.get("spelling")
    for name, strategy_names in _OPTION_NAMES.items():
        value = choices[name]
        if spelling == "name":
            options[name] = strategy_names.get(value, value)
        elif value or spelling == "boolean":
            options[name] = value or False
    if input.is_chat:
        return {name: value for name, value in options.items() if name in tokenizer.adapter.chat_options}
    is_implied = spelling == "implicit" and options == {"truncation": True} and "max_length" in input.options
    if is_implied or "truncation" not in tokenizer.adapter.options:
        options.pop("truncation", None)
    return options


def _select_flags(plan: CallPlan) -> dict[str, bool]:
    names, choice = STAGE_OPTIONS["fields"], plan.choices.get("fields")
    if choice == "mixed":
        return {name: flag for name, flag in zip(names, plan.flags, strict=True) if flag is not None}
    return dict.fromkeys(names, choice == "requested") if choice else {}


def _measure_rows(tokenizer: TokenizerUnderTest, input: Input) -> list[_RowLength]:
    """Return the length of each distinct row. If encoding raises, which a property reports, return any length."""
    if not journal.is_crashing_input(input):
        with ExceptionCapture(), journal.record_temporary_entry([input]), tokenizer.use_variant(input) as variant:
            return [
                _RowLength(len(row.run().rows[0]["ids"]), list(map(len, encode_sequences(variant, row))))
                for row in dict.fromkeys(get_call(variant, input).get_stage("encoding").rows)
            ]
    return [_RowLength(16, [8])]


def _apply_length(tokenizer: TokenizerUnderTest, input: Input, choices: Mapping[str, Any]) -> Input:
    """Return `input` with a maximum length, relative to that of its first row, and a stride that fits it."""
    source, strategy = choices["length_source"], choices["truncation"]
    if source is None:
        limit = tokenizer.adapter.get_settings().get("model_max_length") or NO_LENGTH_LIMIT
        if not _MAX_DEFAULT_LENGTH < limit <= NO_LENGTH_LIMIT:
            return input
    rows = _measure_rows(tokenizer, input)
    length = max(row.total for row in rows) if choices["length"] in ("longest-less-one", "more") else rows[0].total
    offsets = {"minimum": -length, "half": -length // 2, "equal": 0, "one-more": 1, "more": 5}
    max_length = max(length + offsets.get(choices["length"], -1), 1)
    min_capacity = 2 if choices.get("stride") else 1
    while strategy and min(row.get_capacity(max_length, strategy) for row in rows) < min_capacity:
        max_length += 1
    if strategy and choices["padding"] and (multiple := choices.get("pad_to_multiple_of")):
        max_length += -max_length % multiple  # transformers rejects any other
    if strategy and choices.get("stride"):
        capacity = min(row.get_capacity(max_length, strategy) for row in rows)
        capacity = min(capacity, max_length - len(tokenizer.template))
        stride = {"one": 1, "half": capacity // 2, "maximum": capacity - 1}[choices["stride"]]
        if stride > 0:
            input = input.with_options(stride=stride)
    if source == "setting":
        return replace(input, settings={**input.settings, "model_max_length": max_length})
    if source == "both":
        input = replace(input, settings={**input.settings, "model_max_length": max_length // 2 + 1})
    return input.with_options(max_length=max_length)
