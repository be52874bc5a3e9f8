"""The members of `Adapter` that describe which calls the tokenizer accepts, and what they return."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tokconform.adapter_runtime.errors import LoadError, Unsupported
from tokconform.adapter_runtime.inputs import OPTIONAL_FIELDS, Input, Options
from tokconform.adapter_runtime.outputs import Outputs

CallBuilder = Callable[[list[str]], Options]
"""Returns the keyword arguments that encode a list of words. The first is the text or the words."""


@dataclass(frozen=True)
class InputFormat:
    """The arguments that a tokenizer takes in place of a text, or in addition to it."""

    first_argument: Literal["text", "words", "table"] = "text"
    word_parameters: tuple[str, ...] = ()
    """The parameters that take one value per word."""
    required_parameters: tuple[str, ...] = ()
    """The `word_parameters` that a call with words must have."""
    takes_pairs: bool = True
    empty_cell_id: int | None = None
    """The special token that replaces a table cell, or a text, that has no letter or digit."""
    problem: str = ""
    """If no call could be built, why, and how to resolve it."""


class CallsInterface:
    optional_input_fields: Collection[str] = ()
    """The fields among `OPTIONAL_FIELDS` of an `Input` that `call` and `chat` handle."""
    follows_transformers_options = False
    """Whether each option accepts every value, and has the default, that transformers documents."""

    @property
    def default_outputs(self) -> Collection[str] | None:
        """The outputs of a call with no `return_*` option, or None if such options do not select the outputs."""
        return None

    @property
    def input_format(self) -> InputFormat:
        return InputFormat()

    def declare_call(self, build_call: CallBuilder) -> Any:
        """Return an adapter for the same tokenizer that encodes with the arguments that `build_call` returns."""
        raise LoadError(
            "build_call needs a transformers class that overrides __call__. For any other, write an Adapter"
        )

    @property
    def text_adapter(self) -> Any:
        """An adapter that passes a text on as a user does, if this one converts it although it need not."""
        return None

    def build_word_data(self, words: Sequence[str], row_index: int) -> dict[str, list[Any]]:
        """Return one value per word for each of `input_format.word_parameters`."""
        return {}

    def get_field_settings(self) -> Options:
        """Return the attributes that determine the fields of words, tables and entities."""
        return {}

    def list_field_arguments(self) -> Sequence[Options]:
        """Return sets of loader arguments that change `get_field_settings`."""
        return ()

    def pad_rows(self, rows: Sequence[Outputs], **options: Any) -> Outputs:
        """Pad a batch that is already encoded, and has one dictionary for each row."""
        raise Unsupported("the tokenizer cannot pad a list of encoded rows")

    def require_input_fields(self, input: Input) -> None:
        """Raise `Unsupported` if `input` has an optional field that this adapter does not handle."""
        for name, description in OPTIONAL_FIELDS.items():
            if getattr(input, name) is not None and name not in self.optional_input_fields:
                raise Unsupported(f"the tokenizer takes no {description}")
