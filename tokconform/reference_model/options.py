"""The meaning of the options of a call, given the tokenizer's settings."""

from dataclasses import dataclass

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.inputs import Input
from tokconform.generators.call_options import NO_LENGTH_LIMIT


@dataclass(frozen=True)
class Truncation:
    strategy: str
    max_length: int | None
    """None if no row is truncated."""
    side: str
    stride: int


@dataclass(frozen=True)
class Padding:
    is_enabled: bool
    length: int | None
    """None for the length of the longest row."""
    multiple: int
    side: str


def read_truncation(adapter: Adapter, input: Input) -> Truncation | None:
    """Return the truncation that `input` requests, or None if its options have no agreed meaning for `adapter`."""
    options = input.options
    strategy, max_length = options.get("truncation"), _read_max_length(adapter, input)
    if strategy is None and "max_length" in options and options.get("padding", False) is False:
        if "truncation" in adapter.options and not adapter.follows_transformers_options:
            return None
        strategy = not input.is_chat  # `apply_chat_template` passes truncation=False
    if strategy in (None, False, "do_not_truncate"):
        max_length = None
    elif max_length is None and not adapter.follows_transformers_options:
        return None
    side = _read_side(adapter, input, "truncation_side")
    return Truncation(
        "longest_first" if strategy is True else str(strategy), max_length, side, options.get("stride", 0)
    )


def read_padding(adapter: Adapter, input: Input) -> Padding | None:
    """Return the padding that `input` requests, or None if its options have no agreed meaning for `adapter`."""
    options = input.options
    strategy, length = options.get("padding"), None
    is_enabled = strategy not in (None, False, "do_not_pad")
    if strategy == "max_length":
        length = _read_max_length(adapter, input)
        is_enabled = length is not None
    is_ambiguous = not is_enabled or (length is None and "max_length" in options and not options.get("truncation"))
    if is_ambiguous and not adapter.follows_transformers_options:
        return None
    return Padding(
        is_enabled, length, options.get("pad_to_multiple_of") or 1, _read_side(adapter, input, "padding_side")
    )


def make_options_explicit(adapter: Adapter, input: Input) -> Input:
    """Return `input` with the `truncation` and `max_length` that it only implies."""
    truncation, padding = read_truncation(adapter, input), read_padding(adapter, input)
    if truncation and truncation.max_length and "truncation" in adapter.options:
        return input.with_options(truncation=input.options.get("truncation", True), max_length=truncation.max_length)
    return input.with_options(max_length=padding.length) if padding and padding.length else input


def _read_side(adapter: Adapter, input: Input, name: str) -> str:
    return str(input.options.get(name) or input.settings.get(name) or getattr(adapter, name))


def _read_max_length(adapter: Adapter, input: Input) -> int | None:
    max_length = input.options.get("max_length") or input.settings.get("model_max_length")
    if not max_length and adapter.follows_transformers_options:
        max_length = adapter.get_settings().get("model_max_length")
    return int(max_length) if max_length and max_length <= NO_LENGTH_LIMIT else None
