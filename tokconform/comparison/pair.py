"""The two tokenizers of a comparison: find the texts on which their ids differ, and then the cause."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

from tokconform.adapter_runtime.declarations.settings import get_comparable_settings
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import AddedToken, Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.character_causes import (
    NEW_CHARACTER_SPLIT_CAUSE,
    NEW_CHARACTERS_CAUSE,
    NORMALIZATION_CAUSE,
    NUMBER_SPLIT_CAUSE,
    CharacterCauseFinder,
)
from tokconform.comparison.chat_templates import TemplateDifference, find_template_differences
from tokconform.comparison.client import DISCARDED, BatchQuery, RaisedException, TokenizerClient
from tokconform.comparison.id_mapping import IdMapping
from tokconform.comparison.rules import RuleDifference, find_rule_differences
from tokconform.comparison.stages import StageComparator, StageDifference, UnigramScores
from tokconform.comparison.unicode_ages import summarize_characters
from tokconform.remote.protocol_adapter import ProtocolAdapter
from tokconform.triage.causes import Evaluation, deduplicate_findings
from tokconform.triage.mechanisms import NORMAL_FORMS

_MAX_NAME_LENGTH = 40
_MAX_CACHED_CHARACTERS = 600_000
_MIN_THREADED_INPUT_COUNT = 100
_UNICODE_VERSION_HINT = "as libraries built on different releases of Unicode do"
_NORMALIZATION_MESSAGE = "only one of the two reorders or composes these characters, as NFC or another normal form does"
_MESSAGE_FORMAT_BY_CAUSE = {
    NEW_CHARACTERS_CAUSE: f"the two encode new characters differently, {_UNICODE_VERSION_HINT}",
    NEW_CHARACTER_SPLIT_CAUSE: f"the two split a text differently at new characters, {_UNICODE_VERSION_HINT}",
    NUMBER_SPLIT_CAUSE: "it splits at numbers differently from {old_name}",
    "": "the ids are not those of {old_name}",
}


class OutputPair(NamedTuple):
    """The output of each side for one text. Either may be a `RaisedException`."""

    text: str
    old: Any
    new: Any

    @property
    def has_outputs(self) -> bool:
        return not (isinstance(self.old, RaisedException) or isinstance(self.new, RaisedException))

    @property
    def is_evaluated(self) -> bool:
        return self.old is not DISCARDED and self.new is not DISCARDED

    @property
    def is_different(self) -> bool:
        """Whether the outputs differ. If both sides raise, they agree."""
        if self.old == self.new:
            return False
        return self.is_evaluated and not (
            isinstance(self.old, RaisedException) and isinstance(self.new, RaisedException)
        )


class Pair:
    """Two tokenizers, called sides. `old` is the reference, which provides the expected values for `new`."""

    def __init__(
        self, old: TokenizerUnderTest, new: TokenizerUnderTest, old_name: str = "", allows_new_tokens: bool = False
    ) -> None:
        self.old, self.new, self.allows_new_tokens = old, new, allows_new_tokens
        self.old_name = old_name if 0 < len(old_name) <= _MAX_NAME_LENGTH else "the other tokenizer"
        self._clients = TokenizerClient(old), TokenizerClient(new)
        self._character_causes = CharacterCauseFinder(self._compare_texts)
        self._cached_rows: dict[str, OutputPair] = {}
        self._cached_character_count = 0
        self.differing_outputs: set[str] = set()
        """The names of the outputs, such as `decoded`, that have differed on some input."""

    def reset_clients(self) -> None:
        """Reset the crash counts of both sides, so that later results do not depend on earlier texts."""
        self._clients = TokenizerClient(self.old), TokenizerClient(self.new)

    def run_query(
        self, query: BatchQuery[Any, Any], inputs: Sequence[Any], new_inputs: Sequence[Any] = ()
    ) -> tuple[list[Any], list[Any]]:
        """Return the results of `query` on the old and on the new side. `new_inputs` defaults to `inputs`.

        A side that runs in another process is queried concurrently.
        """
        old_client, new_client = self._clients
        query_old = partial(old_client.run_query, query, inputs)
        query_new = partial(new_client.run_query, query, new_inputs or inputs)
        is_old_remote, is_new_remote = (isinstance(side.adapter, ProtocolAdapter) for side in (self.old, self.new))
        if not (is_old_remote or is_new_remote) or len(inputs) < _MIN_THREADED_INPUT_COUNT:
            return query_old(), query_new()
        with ThreadPoolExecutor(1) as executor:
            future = executor.submit(query_old if is_old_remote else query_new)
            if is_old_remote:
                new_results = query_new()
                return future.result(), new_results
            return query_old(), future.result()

    def query_both_sides(self, query: Callable[[TokenizerUnderTest], Any]) -> tuple[Any, Any]:
        """Return the result of `query`, or a `RaisedException`, for the old and for the new side."""
        (old,), (new,) = self.run_query(lambda side, _: [query(side)], [""])
        return old, new

    def encode_texts(self, texts: Sequence[str]) -> list[OutputPair]:
        """Return the ids of both sides for each of `texts`, without special tokens. Two bare files have a cache."""
        if not all(side.adapter.is_only_data and side.adapter.pipeline for side in (self.old, self.new)):
            return self._encode_uncached(texts)
        if self._cached_character_count > _MAX_CACHED_CHARACTERS:
            self._cached_rows, self._cached_character_count = {}, 0
        new_texts = [text for text in dict.fromkeys(texts) if text not in self._cached_rows]
        self._cached_rows.update(zip(new_texts, self._encode_uncached(new_texts), strict=True))
        self._cached_character_count += sum(map(len, new_texts))
        return [self._cached_rows[text] for text in texts]

    def _encode_uncached(self, texts: Sequence[str]) -> list[OutputPair]:
        rows = zip(texts, *self.run_query(lambda side, batch: side.encode_content_batch(batch), texts), strict=True)
        # Equal ids share one list, to save memory.
        return [OutputPair(text, old, old if old == new else new) for text, old, new in rows]

    def _compare_texts(self, texts: Sequence[str]) -> list[bool]:
        return [self.has_same_tokens(row) for row in self.encode_texts(texts)]

    def explain_differences(self, rows: Iterable[OutputPair]) -> Iterator[Finding]:
        """Yield a finding for each cause of each row that differs. Triage classifies those without a `cause`."""
        unexplained_rows = []
        for row in rows:
            if not row.is_different or (row.has_outputs and not self.allowed_ids.isdisjoint(row.new)):
                continue
            if not row.has_outputs:
                yield from self.compare_exceptions(row.text, row.old, row.new)
            elif self.has_same_tokens(row):
                yield self._create_finding(row, self.id_mapping.message, cause=f"ids:{self.id_mapping.cause}")
            elif self._is_tie(row):
                message = f"it breaks a tie differently from {self.old_name}: both splits have exactly the same score"
                yield self._create_finding(row, message, cause="ids:unigram-tie")
            elif difference := self._find_differing_stage(row.text):
                stage = difference.stage
                origin = f"tokenizer.json: {stage.replace('-', '_')}" if self._is_file_comparison else ""
                yield self._create_finding(
                    row, difference.message, symptom=stage, cause=difference.cause, origin=origin
                )
            else:
                unexplained_rows.append(row)
        causes = list(self._character_causes.classify_texts([row.text for row in unexplained_rows]))
        split_rows = [unexplained_rows[index] for index, cause in causes if cause == NEW_CHARACTER_SPLIT_CAUSE]
        normalized_texts = self._find_normalized_texts(split_rows)
        for index, cause in causes:
            row = unexplained_rows[index]
            if cause == NEW_CHARACTER_SPLIT_CAUSE and row.text in normalized_texts:
                yield self._create_finding(
                    row, _NORMALIZATION_MESSAGE, cause=NORMALIZATION_CAUSE, former_causes=(cause,)
                )
            else:
                message = _MESSAGE_FORMAT_BY_CAUSE[cause].format(old_name=self.old_name)
                yield self._create_finding(row, message, cause=cause)

    def _find_differing_stage(self, text: str) -> StageDifference | None:
        if not self._stages:
            return None
        is_caused_by_stage = self._differ_only_in_pipeline and not self.new.reserved_tokens.pattern.search(text)
        return self._stages.find_differing_stage(text, is_caused_by_stage)

    def _find_normalized_texts(self, rows: Sequence[OutputPair]) -> set[str]:
        """Return the texts of `rows` that one side encodes as both sides encode a normal form of the text."""
        candidates = [
            (row, normalized)
            for row in rows
            for normalized in dict.fromkeys(unicodedata.normalize(form, row.text) for form in NORMAL_FORMS)
            if normalized != row.text
        ]
        normalized_rows = self.encode_texts([normalized for _, normalized in candidates])
        return {
            row.text
            for (row, _), normalized in zip(candidates, normalized_rows, strict=True)
            if self.has_same_tokens(normalized) and (row.old == normalized.old or row.new == normalized.new)
        }

    def find_causes(self, texts: Sequence[str]) -> list[Finding]:
        """Return one shrunk finding for each cause among `texts`, with the number of texts that share it."""

        def evaluate_inputs(inputs: Sequence[Input | str]) -> Evaluation:
            rows = self.encode_texts([input if isinstance(input, str) else input.texts[0] for input in inputs])
            return Evaluation(len(rows), list(self.explain_differences(rows)))

        return self.prepare_findings(deduplicate_findings(evaluate_inputs(texts).findings, evaluate_inputs, self.new))

    def compare_exceptions(self, input: Input | str, old: Any, new: Any) -> Iterator[Finding]:
        """Yield a finding if exactly one of `old` and `new` is an exception."""
        if old is DISCARDED or new is DISCARDED or isinstance(old, RaisedException) == isinstance(new, RaisedException):
            return
        if isinstance(new, RaisedException):
            message = f"the tokenizer raised {new.description}, and {self.old_name} did not"
            yield Finding(input, message, symptom=f"raises-{new.name}")
        else:
            message = f"{self.old_name} raised {old.description}, and this tokenizer did not"
            yield Finding(input, message, symptom=f"old-raises-{old.name}")

    def has_same_tokens(self, row: OutputPair) -> bool:
        """Return whether both sides produce the same tokens in `row`, even if their ids differ."""
        if isinstance(row.old, RaisedException):
            return False
        expected = self.id_mapping(row.old) if self.id_mapping else row.old
        return bool(expected == row.new)

    def prepare_findings(self, findings: Iterable[Finding]) -> list[Finding]:
        """Return deduplicated `findings` ready for a report, with exceptions first regardless of their count."""
        return sorted(map(self._add_character_summary, findings), key=lambda finding: "raises-" not in finding.symptom)

    def _add_character_summary(self, finding: Finding) -> Finding:
        """Return `finding` with a summary of the new characters that have been attributed to its cause."""
        if characters := self._character_causes.list_characters(finding.cause):
            return replace(finding, message=f"{finding.message}: {summarize_characters(characters)}")
        return finding

    @cached_property
    def id_mapping(self) -> IdMapping:
        if self.are_files_equal_in("model", "added_tokens"):
            return IdMapping(is_complete=True)
        return IdMapping.from_tokenizers(self.old, self.new)

    def are_files_equal_in(self, *keys: str) -> bool:
        """Return whether both are a bare tokenizer.json of one release, with equal settings and values of `keys`."""
        if not (self.new.adapter.is_only_data and self._differ_only_in_pipeline):
            return False
        old, new = self.old.adapter.pipeline, self.new.adapter.pipeline
        return bool(old and new and all(old.document.get(key) == new.document.get(key) for key in keys))

    @cached_property
    def allowed_ids(self) -> set[int]:
        """With `allows_new_tokens`, the ids of the new tokens, new added tokens and results of new merges."""
        if not (self.allows_new_tokens and self.id_mapping.is_complete):
            return set()
        old, new = self.old.adapter, self.new.adapter
        tokens = new.vocabulary.keys() - old.vocabulary.keys()
        if old.pipeline and new.pipeline:
            tokens |= self.new.tokens.added_ids.keys() - self.old.tokens.added_ids.keys()
            prefix = new.pipeline.model.get("continuing_subword_prefix") or ""
            new_merges = set(new.pipeline.merges).difference(old.pipeline.merges)
            tokens |= {first + second.removeprefix(prefix) for first, second in new_merges}
        return {new.vocabulary[token] for token in tokens if token in new.vocabulary}

    def find_cause_in_stages(self, *stages: str) -> str:
        """Return the cause of the only difference between the pipelines, if it is in one of `stages`.

        Return an empty string otherwise, and if the library versions differ.
        """
        if not self._stages or self.old.adapter.versions != self.new.adapter.versions:
            return ""
        difference = self._stages.only_difference
        return difference.cause if difference and difference.stage in stages else ""

    @cached_property
    def settings(self) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
        return get_comparable_settings(self.old.adapter), get_comparable_settings(self.new.adapter)

    @property
    def is_same_library(self) -> bool:
        return self.old.adapter.library == self.new.adapter.library and not self.new.adapter.is_server

    @property
    def is_same_release(self) -> bool:
        return self.is_same_library and self.old.adapter.versions == self.new.adapter.versions

    @cached_property
    def _is_file_comparison(self) -> bool:
        return self.is_same_release and self.new.adapter.library == "tokenizers"

    @cached_property
    def _differ_only_in_pipeline(self) -> bool:
        """Whether both are objects of one class of a library, with equal settings."""
        old, new = self.old.adapter, self.new.adapter
        is_same_class = new.wrapped is not None and type(old.wrapped) is type(new.wrapped)
        return bool(new.library) and is_same_class and self.is_same_release and self.settings[0] == self.settings[1]

    @property
    def are_both_wrappers(self) -> bool:
        """Whether both are user-defined Python classes. Their names do not matter, since a class may be renamed."""
        return all(settings.get("wrapper_class") for settings in self.settings)

    @property
    def has_comparable_features(self) -> bool:
        """Whether a feature that only one side has is a regression, rather than a difference between libraries."""
        return self.old.adapter.library == self.new.adapter.library == "transformers" or self.are_both_wrappers

    @property
    def can_both_store_templates(self) -> bool:
        """Whether a chat template that only one side has was lost or added."""
        libraries = {self.old.adapter.library, self.new.adapter.library}
        return self.has_comparable_features or libraries <= {"transformers", "llama-cpp-python"}

    @property
    def has_comparable_pipelines(self) -> bool:
        """Whether both have a pipeline in the same format. tokenizers 1 serializes pipelines in a new format."""
        old, new = self.old.adapter.pipeline, self.new.adapter.pipeline
        return bool(old and new and old.document.get("version") == new.document.get("version"))

    @cached_property
    def rule_differences(self) -> Sequence[RuleDifference]:
        old, new = self.old.adapter.pipeline, self.new.adapter.pipeline
        differences = find_rule_differences(old, new) if old and new else []
        if self.allows_new_tokens:
            return [difference for difference in differences if difference.old or difference.key != "model.merges"]
        return differences

    @property
    def comparable_rule_differences(self) -> Sequence[RuleDifference]:
        return self.rule_differences if self.has_comparable_pipelines else ()

    @cached_property
    def changed_added_tokens(self) -> Sequence[tuple[AddedToken, AddedToken]]:
        """The old and the new form of each token whose flags differ. `normalized` counts only with a normalizer."""
        has_normalizer = any(
            side.adapter.pipeline and side.adapter.pipeline.get_components("normalizer")
            for side in (self.old, self.new)
        )
        old_tokens = {token.content: token for token in self.old.adapter.added_tokens.values()}
        changes = []
        for new in self.new.adapter.added_tokens.values():
            if old := old_tokens.get(new.content):
                expected = old if has_normalizer else replace(old, normalized=new.normalized)
                if new != expected:
                    changes.append((old, new))
        return changes

    @cached_property
    def template_differences(self) -> Sequence[TemplateDifference]:
        old, new = (settings.get("chat_template") for settings in self.settings)
        return find_template_differences(old, new) if old and new else ()

    def has_observed_difference(self, stage: str) -> bool:
        return bool(self._stages and self._stages.has_observed_difference(stage))

    def get_cause(self, stage: str) -> str:
        assert self._stages
        return self._stages.get_cause(stage)

    @cached_property
    def _stages(self) -> StageComparator | None:
        old, new = self.old.adapter.pipeline, self.new.adapter.pipeline
        return StageComparator(old, new, self.old_name, self.id_mapping) if old and new else None

    @cached_property
    def _scores(self) -> UnigramScores | None:
        pipeline = self.new.adapter.pipeline or (None if self.id_mapping else self.old.adapter.pipeline)
        return UnigramScores(pipeline) if pipeline else None

    def _is_tie(self, row: OutputPair) -> bool:
        return bool(self._scores and self._scores.is_tie(self.id_mapping(row.old), row.new))

    def _create_finding(self, row: OutputPair, message: str, **fields: Any) -> Finding:
        return Finding(row.text, message, row.old, row.new, "ids", exact=True, **fields)
