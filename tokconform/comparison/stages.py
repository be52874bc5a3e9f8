"""Find the stage at which two pipelines diverge on a text, and the component that is responsible."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.pipeline import Component, Pipeline
from tokconform.comparison.id_mapping import IdMapping

_STAGES = ("normalizer", "pre_tokenizer", "model", "post_processor", "decoder")


class StageDifference(NamedTuple):
    stage: str
    change: str
    """The only component or field that differs. Empty if there are several, or none."""
    message: str

    @property
    def cause(self) -> str:
        return f"{self.stage}:{self.change}" if self.change else ""


class StageComparator:
    def __init__(self, old: Pipeline, new: Pipeline, old_name: str, id_mapping: IdMapping) -> None:
        self._old, self._new, self._old_name, self._id_mapping = old, new, old_name, id_mapping
        self._differences: dict[str, StageDifference] = {}
        self._examples: dict[str, str] = {}
        """For each stage, the first text whose ids it changed. The key is empty for a text that no stage explains."""

    def find_differing_stage(self, text: str, is_caused_by_stage: bool) -> StageDifference | None:
        """Return the first stage whose output for `text` differs, or None.

        If the ids differ and `is_caused_by_stage`, a stage that is the only one to differ as data need not be run.
        """
        stage = self._only_encoding_stage if is_caused_by_stage else ""
        with ExceptionCapture():  # a stage that runs alone may reject a text that the pipeline accepts
            stage = stage or self._new.find_first_differing_stage(self._old, text, self._id_mapping)
        self._examples.setdefault(stage, text)
        if stage and stage not in self._differences:
            self._differences[stage] = self._describe_difference(stage)
        return self._differences.get(stage)

    @cached_property
    def differing_keys(self) -> list[str]:
        old, new = self._old.document, self._new.document
        return [key for key in {**old, **new} if old.get(key) != new.get(key)]

    @cached_property
    def _only_encoding_stage(self) -> str:
        keys = [key for key in self.differing_keys if key not in ("post_processor", "decoder")]
        can_run_stages = hasattr(self._new.backend, "encode_batch_fast")
        return keys[0] if can_run_stages and len(keys) == 1 and keys[0] in _STAGES else ""

    def has_observed_difference(self, stage: str) -> bool:
        """Return whether `stage` has, or may have, produced different output for a text whose ids differ."""
        if stage in self._examples:
            return True
        pipelines = self._old, self._new
        if not all(hasattr(pipeline.backend, "encode_batch_fast") for pipeline in pipelines):
            return bool(self._examples)
        # An earlier stage masks a later one if a rule moved between the two.
        with ExceptionCapture():
            for text in self._examples.values():
                if stage == "normalizer" and _normalize_text(self._old, text) != _normalize_text(self._new, text):
                    return True
                if stage == "pre_tokenizer" and self._old.pre_tokenize_text(text) != self._new.pre_tokenize_text(text):
                    return True
        return False

    def get_cause(self, stage: str) -> str:
        """Return the cause of a difference in `stage`, the same as for a text that exercises it where possible."""
        return self._describe_difference(stage).cause or stage.replace("_", "-")

    @cached_property
    def only_difference(self) -> StageDifference | None:
        """The difference between the two pipelines, if they differ in exactly one component or field."""
        stages = self.differing_keys
        difference = self._describe_difference(stages[0]) if len(stages) == 1 and stages[0] in _STAGES else None
        return difference if difference and difference.change else None

    def _describe_difference(self, stage: str) -> StageDifference:
        name = stage.replace("_", "-")
        old, new = self._old.get_components(stage), self._new.get_components(stage)
        old_types = " + ".join(self._old.get_component_types(stage)) or "none"
        new_types = " + ".join(self._new.get_component_types(stage)) or "none"
        if old_types == new_types:
            changes = []
            for old_component, new_component in zip(old, new, strict=True):
                changes += _find_changed_fields(stage, old_component, new_component)
            message = f"its {name} does not behave like that of {self._old_name}"
            if changes:
                message += f": they differ in {', '.join(changes)}"
        else:
            changes = [component["type"] for component in old if not _has_equivalent(stage, component, new)]
            changes += [component["type"] for component in new if not _has_equivalent(stage, component, old)]
            if len(old) == len(new) == 1:  # the only component was replaced
                changes = ["-to-".join(changes)]
            message = f"{self._old_name} has the {name} {old_types}, but this tokenizer has {new_types}"
        if stage == "model":  # its fields change together, and no character class describes their effect
            changes = ["+".join(change.rpartition(".")[2] for change in changes)]
        return StageDifference(name, changes[0] if len(changes) == 1 else "", message)


def _normalize_text(pipeline: Pipeline, text: str) -> str:
    normalizer = pipeline.backend.normalizer
    return str(normalizer.normalize_str(text)) if normalizer else text


def _find_changed_fields(stage: str, old: Component, new: Component) -> list[str]:
    unused_fields = {"trim_offsets"} if old["type"] == "ByteLevel" and stage != "post_processor" else set()
    fields = sorted({*old, *new} - unused_fields)
    return [f"{old['type']}.{field}" for field in fields if (old.get(field) or None) != (new.get(field) or None)]


def _has_equivalent(stage: str, component: Component, candidates: Sequence[Component]) -> bool:
    return any(not _find_changed_fields(stage, component, candidate) for candidate in candidates)


class UnigramScores:
    """The scores of a Unigram model."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    @cached_property
    def _entries(self) -> Sequence[tuple[str, float]]:
        model = self._pipeline.model
        return model["vocab"] if model["type"] == "Unigram" else ()

    def is_tie(self, first_ids: Sequence[int], second_ids: Sequence[int]) -> bool:
        """Return whether the two id lists segment the same text with exactly the same score."""
        if not self._entries:
            return False
        texts_and_scores = set()
        for ids in (first_ids, second_ids):
            entries = [self._entries[id] if 0 <= id < len(self._entries) else (f"<{id}>", 0) for id in ids]
            texts_and_scores.add(("".join(piece for piece, _ in entries), math.fsum(score for _, score in entries)))
        return len(texts_and_scores) == 1
