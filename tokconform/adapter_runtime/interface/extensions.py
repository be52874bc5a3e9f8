"""The methods of `Adapter` that correspond to further entry points of a tokenizer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.outputs import Outputs

Operation = Literal["encode", "tokenize", "decode", "stream"]
Topic = Literal["vocabulary", "special-tokens", "template", "conversions", "mask", "cleanup", "alignment", "languages"]


@dataclass(frozen=True)
class EntryPoint:
    """A further public method of the tokenizer, which must agree with the adapter's `encode` or `decode`.

    | `operation` | `function` takes | and returns |
    | `encode` | a text | the ids that `Adapter.ids_of` returns |
    | `tokenize` | a text | the tokens of those ids |
    | `decode` | a list of ids | the text that `Adapter.run_decode` returns |
    | `stream` | a list of ids | chunks of text, whose concatenation is that text |
    """

    name: str
    """The method as a user calls it. It is part of the cause of a finding, so it has no spaces."""
    operation: Operation
    function: Callable[..., Any]
    is_batched: bool = False
    """Whether `function` takes a list of arguments, and returns one result for each."""
    parameters: Collection[str] = ()
    """The options of `encode` or `decode` that `function` accepts as keywords, with the same defaults."""
    implied_options: Options = field(default_factory=dict)
    """The options with which `encode` or `decode` is equivalent to `function`, unless the caller overrides them."""


@dataclass(frozen=True)
class DerivedValue:
    """The value of the attribute or method `name`, and the value that follows from `source`."""

    name: str
    actual: Any
    source: str
    expected: Any


class ExtensionsInterface:
    flushes_stream = True
    """Whether `stream` emits a final U+FFFD, instead of waiting for the rest of a character."""
    skips_prompt = False
    """Whether `skip_special_tokens` also removes a prompt that begins with a special token."""
    takes_targets = False
    """Whether a call takes `text_target`, and the option `as_target`, which passes its texts as the targets."""
    has_target_mode = False
    """Whether a target may have other ids than the same text as a source."""
    has_target_model = False
    """Whether targets are split by a model of their own."""
    target_vocabulary: Mapping[str, int] | None = None
    """The vocabulary of targets, if it is not that of sources. Decoding uses it, since a model outputs only targets."""
    language_codes: Mapping[str, Sequence[str]] = {}
    """The values of each setting that selects the special token of a language or a task."""
    vocabulary_languages: Sequence[str] = ()
    """The values of the setting `target_lang`, which selects a vocabulary."""

    @cached_property
    def entry_points(self) -> Sequence[EntryPoint]:
        return ()

    def find_inconsistent_values(self, topic: Topic, input: Input) -> list[DerivedValue]:
        """Return the derived values of `topic` that differ from their expected value for `input`."""
        raise Unsupported("the tokenizer has no derived attributes")

    def find_side_file(self, side: str, *suffixes: str) -> str | None:
        """Return the path of the file that only `side`, `source` or `target`, uses and that has one of `suffixes`."""
        return None

    def join_tokens(self, tokens: Sequence[str]) -> str:
        raise Unsupported("the tokenizer cannot join tokens into text")

    def pad(self, rows: Outputs, **options: Any) -> Outputs:
        """Pad a batch that is already encoded, as a data collator does."""
        raise Unsupported("the tokenizer cannot pad what is already encoded")

    def get_special_token_count(self, pair: bool = False) -> int | None:
        """Return the number of special tokens that the tokenizer reports for one text, or for a pair."""
        return None

    def mark_special_tokens(self, ids: Sequence[int]) -> list[int]:
        """Return the special tokens mask for `ids`, which already include special tokens."""
        raise Unsupported("the tokenizer has no mask for special tokens")
