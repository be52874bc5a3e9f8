"""The interface that a backend implements for one tokenizer library."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.declared_normalizer import DeclaredNormalizer, get_declared_normalizer
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.interface.calls import CallsInterface
from tokconform.adapter_runtime.interface.copies import CopyInterface
from tokconform.adapter_runtime.interface.declarations import DeclarationsInterface
from tokconform.adapter_runtime.interface.extensions import ExtensionsInterface
from tokconform.adapter_runtime.interface.vocabulary import VocabularyInterface
from tokconform.adapter_runtime.options import run_with_defaults, select_supported_options
from tokconform.adapter_runtime.outputs import Outputs, convert_to_list, require_row_per_input, require_text
from tokconform.adapter_runtime.signatures import get_parameter_names


@dataclass(frozen=True)
class Reference:
    """A second tokenizer, loaded from the same files, with which the tokenizer under test must agree."""

    name: str
    tokenizer: Adapter
    has_same_template: bool = True
    overridden_tokens: Collection[str] = ()
    """The added tokens that the config or the caller changed on purpose."""
    is_authoritative: bool = True
    """Whether a difference is a failure instead of a warning."""
    preprocess_text: Callable[[str], str] = str
    """What a wrapper applies to every text before it calls the library."""
    special_tokens_origin: str = ""
    """The file and key that declare the special tokens template."""


class Adapter(
    VocabularyInterface, DeclarationsInterface, CopyInterface["Adapter"], ExtensionsInterface, CallsInterface
):
    """A uniform interface to one tokenizer. A subclass needs only `encode`; every further method enables more checks.

    A method that the tokenizer lacks raises `Unsupported`, and the check is skipped with that reason.
    """

    declared_normalizer: DeclaredNormalizer | None = None
    sample_texts: Sequence[str] = ()
    """Texts that the tokenizer's author declares to be within the vocabulary."""
    checked_members: Collection[str] = ()
    """The names of the methods of `wrapped` that this adapter calls, which therefore need not be discovered."""

    def encode(self, text: str, **options: Any) -> list[int]:
        """Return the ids of `text`. An override receives only the options that its signature names."""
        return convert_to_list(self.call(Input(text, options=options))["ids"])

    def encode_batch(self, texts: Sequence[str], **options: Any) -> list[list[int]]:
        return [self.encode(text, **options) for text in journal.iterate_with_heartbeats(texts)]

    def call(self, input: Input, outputs: Collection[str] = ()) -> Outputs:
        """Encode any kind of `input`, and return `ids` and the supported `outputs`."""
        if type(self).encode is Adapter.encode:
            raise NotImplementedError(f"{type(self).__name__} must define encode")
        if input.pair is not None or input.pairs is not None:
            raise Unsupported("the tokenizer takes no pairs")
        if input.batch is not None:
            return {"ids": self.encode_batch(input.batch, **input.options)}
        if input.text is None:
            raise Unsupported("the tokenizer takes no split words")
        return {"ids": self.encode(input.text, **input.options)}

    def decode(self, ids: Sequence[int], **options: Any) -> str:
        raise Unsupported("the tokenizer cannot decode")

    def decode_batch(self, rows: Sequence[Sequence[int]], **options: Any) -> list[str]:
        return [self.decode(ids, **options) for ids in journal.iterate_with_heartbeats(rows)]

    def stream(self, prompt: Sequence[int], ids: Sequence[int]) -> list[str]:
        """Decode `ids` one at a time, as the continuation of `prompt`."""
        raise Unsupported("the tokenizer has no streaming decoder")

    def tokenize(self, text: str) -> list[str]:
        raise Unsupported("the tokenizer has no tokenize")

    def chat(self, input: Input, outputs: Collection[str] = ()) -> Outputs:
        """Apply the chat template, and return `rendered`, `ids` and the supported `outputs`."""
        raise Unsupported("the tokenizer has no chat template")

    def round_trip_batch(self, texts: Sequence[str]) -> tuple[list[list[int]], list[str]]:
        """Return the plain ids of `texts` without special tokens, and their decodings, faster than separate calls."""
        raise Unsupported("the tokenizer has no faster way than encode and decode")

    @property
    def takes_whole_messages(self) -> bool:
        """Whether `chat` takes tools and content parts. The user's own code or program may take only strings."""
        return bool(self.library)

    def is_chat_rejection(self, error: BaseException) -> bool:
        """Return whether `chat` raised `error` on purpose, as `raise_exception` does. Jinja's subclasses are bugs."""
        return type(error).__name__ == "TemplateError"

    @cached_property
    def options(self) -> Collection[str]:
        """The names of the supported encoding options."""
        return get_parameter_names(self.encode)

    @cached_property
    def decode_options(self) -> Collection[str]:
        return get_parameter_names(self.decode)

    @cached_property
    def chat_options(self) -> Collection[str]:
        return ()

    @cached_property
    def references(self) -> Sequence[Reference]:
        return ()

    # The methods below validate options and results. Only the built-in adapters override them.

    @property
    def type_name(self) -> str:
        return type(self if self.wrapped is None else self.wrapped).__name__

    def run(self, input: Input, *outputs: str) -> Outputs:
        """Encode `input` with the tokenizer's own defaults."""
        journal.record_heartbeat()
        self.require_input_fields(input)
        if input.is_chat:  # a template may modify its messages
            return self.chat(copy.deepcopy(input), outputs)
        if input.options:
            input = input.with_fields(options=select_supported_options(input.options, self.options))
        return self.call(input, outputs)

    def render_chats(self, inputs: Sequence[Input]) -> list[str | None]:
        """Return the text of each conversation, or None if the template raises. `run` then gives the exception."""
        texts: list[str | None] = [None] * len(inputs)
        for index, input in enumerate(journal.iterate_with_heartbeats(inputs)):
            with suppress(Exception):
                texts[index] = self._render_chat(input)
        return texts

    def _render_chat(self, input: Input) -> str:
        return require_text(self.run(input)["rendered"])

    def run_plain(self, input: Input, *outputs: str) -> Outputs:
        """Encode `input` with only the padding and truncation that its options request."""
        return run_with_defaults(self.plain_options, lambda plain_input: self.run(plain_input, *outputs), input)

    def run_decode(self, ids: Sequence[int], **options: Any) -> str:
        """Decode `ids` with the tokenizer's own defaults."""
        journal.record_heartbeat()
        if options:
            options = select_supported_options(options, self.decode_options)
        return require_text(self.decode(ids, **options))

    def run_decode_batch(self, rows: Sequence[Sequence[int]], **options: Any) -> list[str]:
        journal.record_heartbeat()
        texts = self.decode_batch(rows, **select_supported_options(options, self.decode_options))
        return list(map(require_text, require_row_per_input(texts, rows)))

    def ids_of(self, text: str, **options: Any) -> list[int]:
        """Return the ids of `text`, with only the padding and truncation that `options` request."""
        journal.record_heartbeat()
        return self.encode(text, **select_supported_options({**self.plain_options, **options}, self.options))

    def encode_plain_batch(self, texts: Sequence[str], **options: Any) -> list[list[int]]:
        options = select_supported_options({**self.plain_options, **options}, self.options)
        journal.record_heartbeat()
        return require_row_per_input(self.encode_batch(texts, **options), texts)

    def declare_normalizer(self, value: str | Callable[[str], str], base: Path = Path()) -> None:
        """Replace the normalizer that would be read or inferred. Call this before any check."""
        self.declared_normalizer = get_declared_normalizer(value, base)
