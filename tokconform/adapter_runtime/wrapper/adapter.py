"""Adapt any object with an `encode` method. Its capabilities are detected by probing."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from tokconform.adapter_runtime.adapter import Reference
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inference.token_text import remove_whitespace
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.model_files import ModelFiles
from tokconform.adapter_runtime.options import select_supported_options
from tokconform.adapter_runtime.outputs import Outputs, convert_to_list
from tokconform.adapter_runtime.pipeline import Pipeline
from tokconform.adapter_runtime.probes import try_call_on_text
from tokconform.adapter_runtime.wrapper.copies import WrapperCopies
from tokconform.adapter_runtime.wrapper.decoding import WrapperDecoding
from tokconform.adapter_runtime.wrapper.encode_method import EncodeCaller
from tokconform.adapter_runtime.wrapper.inner_tokenizer import NORMALIZATION_PROBES
from tokconform.adapter_runtime.wrapper.members import MEMBER_ALIASES, convert_to_outputs, unwrap_single_row
from tokconform.adapter_runtime.wrapper.vocabulary import WrapperVocabulary


class WrapperAdapter(WrapperDecoding, WrapperVocabulary, WrapperCopies):
    # Encoding

    @cached_property
    def options(self) -> Collection[str]:
        return self._caller.options | (self._caller.call_method.options if self._caller.call_method else set())

    @cached_property
    def plain_options(self) -> Options:  # type: ignore[override]
        return self._caller.plain_options

    @cached_property
    def checked_members(self) -> Collection[str]:  # type: ignore[override]
        """A method whose conventional signature or result the adapter could not use is left to discovery."""
        is_used = {
            "tokenize": "tokenize" in self._members and self._tokenizes_to_pieces,
            "streaming decoder": "streaming decoder" in self._members and self._has_streaming_decoder,
            "add_tokens": self._attribute_tokenizer is not None,
        }
        names = [name for capability, name in self._members.names.items() if is_used.get(capability, True)]
        return [*names, "__call__"] if self._caller.call_method else names

    def _select_caller(self, input: Input) -> tuple[EncodeCaller, Input]:
        """Prefer `encode`, and use `__call__` only if `input` has options that `encode` lacks."""
        caller = self._caller
        if caller.call_method and not input.options.keys() <= caller.options:
            caller = caller.call_method
        return caller, replace(input, options=select_supported_options(input.options, caller.options))

    def call(self, input: Input, outputs: Collection[str] = ()) -> Outputs:
        caller, input = self._select_caller(input)
        return caller.call(input)

    def run_plain(self, input: Input, *outputs: str) -> Outputs:
        self.require_input_fields(input)
        if input.is_chat:
            return self.run(input)
        caller, input = self._select_caller(input)
        return caller.run_plain(input)

    def ids_of(self, text: str, **options: Any) -> list[int]:
        return convert_to_list(self.run_plain(Input(text, options=options))["ids"])

    def encode_plain_batch(self, texts: Sequence[str], **options: Any) -> list[list[int]]:
        return convert_to_list(self.run_plain(Input(batch=texts, options=options))["ids"])

    def chat(self, input: Input, outputs: Collection[str] = ()) -> Outputs:
        apply_template = self._members["chat template"]
        if self._delegates_to_missing_chat_template:
            raise Unsupported("the inner tokenizer has no chat template")
        options = select_supported_options(input.options, self._members.get_parameters("chat template"))
        result = apply_template(input.messages, **options)
        if isinstance(result, str):
            return {"rendered": result, "ids": self.prober.encode_content(result)}
        if not self.prober.normalizer.preserves_whitespace:
            raise Unsupported("the chat template returns only ids, which do not decode exactly")
        ids = unwrap_single_row(convert_to_outputs(result)["ids"])
        if not all(isinstance(id, int) for id in ids):
            raise Unsupported("the chat template returns neither text nor a list of ids")
        return {"rendered": self.prober.decode_without_cleanup(ids), "ids": ids}

    @cached_property
    def _delegates_to_missing_chat_template(self) -> bool:
        settings = self._attribute_tokenizer.get_settings() if self._attribute_tokenizer else {}
        if "chat_template" not in settings or settings["chat_template"] is not None:
            return False
        messages = [{"role": "user", "content": "a"}]
        return try_call_on_text(lambda _: self._members["chat template"](messages), "a") is None

    def tokenize(self, text: str) -> list[str]:
        if not self._tokenizes_to_pieces:
            raise Unsupported("the wrapper has no tokenize method that returns vocabulary tokens")
        return list(self._members["tokenize"](text))

    @cached_property
    def _tokenizes_to_pieces(self) -> bool:
        """False for a `tokenize` that returns ids or words, or that adds special tokens."""
        tokenize, word = self._members["tokenize"], self.prober.tokens.sample_word
        pieces = try_call_on_text(lambda text: list(tokenize(text)), word)
        if not pieces or not isinstance(pieces[0], str):
            return False
        return len(pieces) == len(self.prober.encode_content(word))

    # Declarations

    def normalize(self, text: str) -> str:
        if self._id_source and self.inner:
            return self.inner.normalize(self._id_source.preprocess_text(text))
        if not self._has_complete_normalizer:
            raise Unsupported("the tokenizer's normalizer cannot be read")
        return str(self._members["normalizer"](text))

    @cached_property
    def _has_complete_normalizer(self) -> bool:
        """Whether the wrapper's normalizer method explains every change that a round trip makes to the probes."""
        if "normalizer" not in self._members:
            return False
        normalize = self._members["normalizer"]

        def matches_round_trip(text: str) -> bool:
            decoded = self.prober.decode_round_trip(text)
            return decoded is None or remove_whitespace(decoded) == remove_whitespace(normalize(text))

        return all(try_call_on_text(matches_round_trip, text) for text in NORMALIZATION_PROBES)

    @cached_property
    def byte_level(self) -> bool:
        return bool(self.inner and self.inner.byte_level)

    @cached_property
    def pipeline(self) -> Pipeline | None:
        return self.inner.pipeline if self.inner else None

    @cached_property
    def files(self) -> ModelFiles | None:
        return self.inner.files if self.inner else None

    @cached_property
    def references(self) -> Sequence[Reference]:
        return self._id_source.get_references() if self._id_source else ()

    @property
    def padding_side(self) -> str:  # type: ignore[override]
        return (self._caller.call_method or self._caller).padding_side

    @property
    def truncation_side(self) -> str:  # type: ignore[override]
        return self.inner.truncation_side if self.inner else "right"

    @property
    def versions(self) -> Mapping[str, str]:
        return self._attribute_tokenizer.versions if self._attribute_tokenizer else {}

    @property
    def notes(self) -> Sequence[str]:
        options = ", ".join(sorted(self._caller.options - {"**"}))
        summary = f"understood: {', '.join(self._members.names.values())}"
        if options:
            summary += f"; encode options: {options}"
        notes = [summary, *self._caller.notes]
        if self._persistence:
            notes.append(self._persistence.description)
        if self._id_source:
            notes.append(self._id_source.describe_inference())
        if missing := [capability for capability in MEMBER_ALIASES if capability not in self._members]:
            notes.append(f"not found: {', '.join(missing)}")
        return notes
