"""How a tokenizer changes text on purpose: its normalizer, and its treatment of whitespace."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.dispatch import RemoteObject
from tokconform.adapter_runtime.inference.normalization_rules import (
    NormalizationRule,
    apply_rules,
    find_cleanups,
    infer_rules,
    is_whitespace_preserved,
)
from tokconform.adapter_runtime.inference.remote_normalizer import RemoteNormalizer
from tokconform.adapter_runtime.inference.token_text import remove_whitespace
from tokconform.adapter_runtime.probes import call_if_supported


class NormalizerInfo:
    def __init__(
        self, adapter: Adapter, decode_round_trip: Callable[[str], str | None], get_sample_word: Callable[[], str]
    ) -> None:
        self._adapter, self._decode_round_trip, self._get_sample_word = adapter, decode_round_trip, get_sample_word

    @cached_property
    def is_declared(self) -> bool:
        """Whether the user or the tokenizer declares the normalizer, so that it need not be inferred."""
        adapter = self._adapter
        return bool(adapter.declared_normalizer) or call_if_supported(lambda: adapter.normalize("")) is not None

    @property
    def is_declared_lossless(self) -> bool:
        return bool(self._adapter.declared_normalizer and not self._adapter.declared_normalizer.steps)

    @cached_property
    def inferred_rules(self) -> list[NormalizationRule]:
        if self.is_declared:
            return []
        own_rules = [
            NormalizationRule(f"calls {name}", (), preprocess)
            for name, preprocess in self._adapter.preprocessors.items()
        ]
        # The tokenizer's own rules also come last, since the decoded text has been through the others.
        return [*own_rules, *infer_rules(self._decode_round_trip, self._get_sample_word()), *own_rules]

    @cached_property
    def cleanups(self) -> list[str]:
        """The kinds of clean-up that indicate a normalizer too complex to infer, such as ftfy."""
        return [] if self.is_declared else find_cleanups(self._decode_round_trip, self.inferred_rules)

    @cached_property
    def normalize(self) -> Callable[[str], str]:
        if self.is_declared and isinstance(self._adapter, RemoteObject):
            return RemoteNormalizer(self._adapter)
        if self.is_declared:
            return self._adapter.declared_normalizer or self._adapter.normalize
        return partial(apply_rules, self.inferred_rules)

    def normalize_batch(self, texts: Sequence[str]) -> list[str]:
        if isinstance(self.normalize, RemoteNormalizer):
            return self.normalize.normalize_batch(texts)
        return list(map(self.normalize, texts))

    def normalize_for_comparison(self, text: str) -> str:
        """Return the part of `text` that every tokenizer must preserve: normalized, and without whitespace."""
        return remove_whitespace(self.normalize(text))

    @cached_property
    def preserves_whitespace(self) -> bool:
        """Whether whitespace must round-trip exactly."""
        if self._adapter.declared_normalizer and not self._adapter.byte_level:
            return self.is_declared_lossless or self._probe_whitespace()
        if self.is_declared:
            return self._adapter.byte_level
        return not self.inferred_rules and self._probe_whitespace()

    @cached_property
    def preserves_inner_whitespace(self) -> bool:
        """Whether the spaces, tabs and newlines between ASCII words must round-trip, despite an inferred rule."""
        return bool(self.inferred_rules) and not self.cleanups and self._probe_whitespace()

    def _probe_whitespace(self) -> bool:
        return is_whitespace_preserved(self._decode_round_trip, self._get_sample_word())

    @cached_property
    def preserves_word_boundaries(self) -> bool:
        word = self._get_sample_word()
        return len((self._decode_round_trip(f"{word} {word}") or "").split()) == 2 or bool(self._adapter.pipeline)

    def is_prefix_space_difference(self, text: str, decoded: str) -> bool:
        """Return whether `decoded` is `text` except for the prefix space that some tokenizers add or remove."""
        if self.is_declared_lossless:
            return False
        if self.is_declared and not self._adapter.declared_normalizer:
            return bool(self._adapter.pipeline and self._adapter.pipeline.adds_prefix_space) and decoded == f" {text}"
        if self._decodes_marker_as_space and not self._adapter.byte_level:
            return text.replace("▁", " ") in (decoded, f" {decoded}")
        return decoded == f" {text}" and self._adds_prefix_space

    @cached_property
    def _adds_prefix_space(self) -> bool:
        word = self._get_sample_word()
        return self._decode_round_trip(word) == f" {word}"

    @cached_property
    def _decodes_marker_as_space(self) -> bool:
        word = self._get_sample_word()
        return self._decode_round_trip(f"{word}▁{word}") == f"{word} {word}"

    def list_notes(self) -> list[str]:
        """Return the report's notes on an inferred or declared normalizer."""
        notes = []
        if self.inferred_rules:
            names = ", ".join(dict.fromkeys(rule.name for rule in self.inferred_rules))
            notes.append(f"inferred normalizer: it {names}. If it should not, pass --normalizer none")
        elif (
            not self.is_declared and self._decode_round_trip(self._get_sample_word()) and not self.preserves_whitespace
        ):
            notes.append("inferred normalizer: it does not keep whitespace. If it should, pass --normalizer none")
        if self._adapter.declared_normalizer:
            notes.append(f"declared normalizer: {self._adapter.declared_normalizer.name}")
        return notes
