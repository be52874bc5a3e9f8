"""The stages of a tokenizer.json: normalizer, pre-tokenizer, model, post-processor and decoder."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from tokconform.adapter_runtime.errors import Unsupported

Component = Mapping[str, Any]

_SPACE_DROPPING_PRE_TOKENIZERS = {"Whitespace", "WhitespaceSplit", "BertPreTokenizer", "Metaspace"}


class Pipeline:
    """A view of a `tokenizers.Tokenizer`."""

    def __init__(self, backend: Any, document: Mapping[str, Any]) -> None:
        self.backend = backend
        self.document = document

    @classmethod
    def from_backend(cls, backend: Any) -> Pipeline | None:
        """Return the pipeline of `backend`, or None if it cannot be serialized, as with a custom Python component."""
        try:
            return cls(backend, json.loads(backend.to_str()))
        except Exception:  # tokenizers raises the base Exception class
            return None

    @property
    def model(self) -> Component:
        return dict(self.document["model"])

    def get_components(self, stage: str) -> list[Component]:
        """Return the components of `stage`, with `Sequence` components flattened."""
        return list(flatten_components(self.document.get(stage)))

    def get_component_types(self, stage: str) -> list[str]:
        return [component["type"] for component in self.get_components(stage)]

    @cached_property
    def uses_byte_alphabet(self) -> bool:
        return bool(self.model.get("byte_level")) or any(
            "ByteLevel" in self.get_component_types(stage) for stage in ("normalizer", "pre_tokenizer", "decoder")
        )

    @cached_property
    def byte_level(self) -> bool:
        """Whether the vocabulary is byte-level and no stage removes spaces by design."""
        pre_tokenizer_types = self.get_component_types("pre_tokenizer")
        has_space_splitter = not _SPACE_DROPPING_PRE_TOKENIZERS.isdisjoint(pre_tokenizer_types)
        drops_spaces = has_space_splitter or self.model.get("end_of_word_suffix")
        return self.uses_byte_alphabet and not drops_spaces

    @cached_property
    def adds_prefix_space(self) -> bool:
        components = self.get_components("pre_tokenizer") + self.get_components("piece_normalizer")
        return any(component.get("add_prefix_space") or component.get("prepend") for component in components)

    @cached_property
    def merges(self) -> Sequence[tuple[str, ...]]:
        merges = self.model.get("merges", ())
        return [tuple(merge.split(" ") if isinstance(merge, str) else merge) for merge in merges]

    @cached_property
    def unknown_id(self) -> int | None:
        if "unk_id" in self.model:
            return self.model["unk_id"]  # type: ignore[no-any-return]
        return self.model["vocab"].get(self.model.get("unk_token"))  # type: ignore[no-any-return]

    @property
    def template_tokens(self) -> Iterator[tuple[str, int]]:
        """The `(token, id)` pairs that the post-processor adds."""
        for processor in self.get_components("post_processor"):
            yield from (tuple(processor[role]) for role in ("cls", "sep") if role in processor)
            for special in processor.get("special_tokens", {}).values():
                yield from zip(special["tokens"], special["ids"], strict=False)

    def normalize_text(self, text: str) -> str:
        """Return `text` after normalization, without the characters that the pre-tokenizer removes."""
        if self._normalizer:
            text = self._normalizer(text)
        if self._removes_text:
            text = " ".join(self.pre_tokenize_text(text))
        return text

    def pre_tokenize_text(self, text: str) -> list[str]:
        pre_tokenizer = self.backend.pre_tokenizer
        return [word for word, _ in pre_tokenizer.pre_tokenize_str(text)] if pre_tokenizer else [text]

    @cached_property
    def _normalizer(self) -> Any:
        normalizer = self.backend.normalizer
        if normalizer is None:
            return None
        if not hasattr(normalizer, "normalize_str") or "ByteLevel" in self.get_component_types("normalizer"):
            raise Unsupported("the normalizer cannot be run separately from the other stages")
        return normalizer.normalize_str

    @cached_property
    def _removes_text(self) -> bool:
        return not self.uses_byte_alphabet and any(
            component.get("behavior") == "Removed" or component["type"] == "CharDelimiterSplit"
            for component in self.get_components("pre_tokenizer")
        )

    def find_first_differing_stage(
        self, other: Pipeline, text: str, map_other_ids: Callable[[list[int]], list[int]] = list
    ) -> str:
        """Return the first stage whose difference from `other` changes the ids of `text`, or "" if none is found.

        `map_other_ids` converts the ids of `other` to this pipeline's ids for the same tokens.
        """
        if not all(hasattr(pipeline.backend, "encode_batch_fast") for pipeline in (self, other)):
            return ""
        normalized_text, other_normalized_text = self._run_normalizer(text), other._run_normalizer(text)
        words, other_words = self.pre_tokenize_text(normalized_text), other.pre_tokenize_text(other_normalized_text)
        ids = self._encode_words(words)
        if ids == map_other_ids(other._encode_words(other_words)):
            return ""
        if words == other_words or self._encode_words(other_words) == ids:
            return "model"
        if self._encode_words(self.pre_tokenize_text(other_normalized_text)) == ids:
            return "pre_tokenizer"
        return "normalizer"

    def _run_normalizer(self, text: str) -> str:
        normalizer = self.backend.normalizer
        return str(normalizer.normalize_str(text)) if normalizer else text

    def _encode_words(self, words: Sequence[str]) -> list[int]:
        return [token.id for word in words for token in self.backend.model.tokenize(word)]


def flatten_components(component: Any) -> Iterator[Any]:
    if component and component.get("type") == "Sequence":
        for members in component.values():
            if isinstance(members, list):
                for member in members:
                    yield from flatten_components(member)
    elif component:
        yield component
