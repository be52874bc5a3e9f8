"""Classes that take words with aligned data, tables or entities, or that have other defaults."""

from functools import partial

import pytest
from transformers import BertTokenizer, LayoutLMv2Tokenizer, LukeTokenizer, MarkupLMTokenizer

import tokconform
from tests.fault_corpus import documents
from tests.fault_corpus.conforming.models import build_bert
from tokconform import Input
from tokconform.adapter_runtime.step_types import AddSpecialToken, Copy, Load
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.properties import PROPERTIES
from tokconform.results import Result
from tokconform.runner.clause_evaluation import evaluate_clause
from tokconform.runner.known_failures import apply_known_failures
from tokconform.runner.library_replay import attribute_to_library
from tokconform.suite.model import KnownFailure
from tokconform.triage.budget import TriageBudget
from tokconform.triage.causes import deduplicate_findings

CALL_PROPERTIES = ["framing", "batch-equals-single", "padding", "truncation", "tensors", "output-fields"]


def assert_conforms(tokenizer, only):
    report = tokconform.check(tokenizer, only=only, effort="quick")
    conforming_ids = {result.id for result in report.results if result.outcome in ("passed", "library-bug")}
    assert conforming_ids == set(only), str(report)


@pytest.mark.parametrize(
    ("build", "only"),
    [
        (documents.build_layoutlmv2, ["word-fields", "pair-framing", "overflow-windows", *CALL_PROPERTIES]),
        (documents.build_tapas, ["table-fields"]),
    ],
)
def test_library_class_conforms(build, only, tmp_path):
    assert_conforms(build(tmp_path), only)


class RightPaddedBoxesTokenizer(LayoutLMv2Tokenizer):
    def _pad(self, encoded_inputs, **options):
        boxes = encoded_inputs.pop("bbox", None)
        padded = super()._pad(encoded_inputs, **options)
        if boxes is not None:
            padded["bbox"] = boxes + [self.pad_token_box] * (len(padded["input_ids"]) - len(boxes))
        return padded


class PaddedSubscriptTokenizer(MarkupLMTokenizer):
    def get_xpath_seq(self, xpath):
        tags, subscripts = super().get_xpath_seq(xpath)
        return tags, [self.pad_width if subscript == self.max_width else subscript for subscript in subscripts]


@pytest.mark.parametrize(
    ("build", "faulty_class", "message"),
    [
        (documents.build_layoutlmv2, RightPaddedBoxesTokenizer, "after pad(), bbox is wrong"),
        (documents.build_markuplm, PaddedSubscriptTokenizer, "xpath_subs_seq is wrong"),
    ],
)
def test_fault_in_a_padded_batch_is_detected(build, faulty_class, message, tmp_path):
    input = Input(batch_words=[["a"], ["a-b", "b", "a", "b", "a"]], options={"padding": True, "padding_side": "left"})
    assert not tokconform.try_property("word-fields", build(tmp_path), input)
    findings = tokconform.try_property("word-fields", build(tmp_path, faulty_class), input)
    assert any(message in finding.message for finding in findings)


class UnlabelledQuestionTokenizer(LayoutLMv2Tokenizer):
    """Fixes the labels of a question, and inherits the library's other bugs."""

    def _batch_encode_plus(self, *args, is_pair=None, **options):
        output = super()._batch_encode_plus(*args, is_pair=is_pair, **options)
        for labels, encoding in zip(output.get("labels", ()) if is_pair else (), output.encodings, strict=False):
            for index, sequence_id in enumerate(encoding.sequence_ids):
                if sequence_id == 0:
                    labels[index] = self.pad_token_label
        return output


def build_subclass(directory):
    return documents.build_layoutlmv2(directory, UnlabelledQuestionTokenizer)


@pytest.mark.parametrize(
    ("build", "property_id", "input"),
    [
        (build_subclass, "framing", Input("a", options={"split_special_tokens": False})),
        (build_subclass, "word-fields", Input("a", pair_words=["a"], options={"add_special_tokens": False})),
        (build_subclass, "added-token-atomic", Input(steps=[AddSpecialToken("zqsep", "sep")])),
        (build_subclass, "pickle", Input(steps=[Load({"split_special_tokens": True}), Copy("pickled")])),
        (documents.build_tapas, "tokens-match-ids", Input("", options={"split_special_tokens": True})),
    ],
)
def test_inherited_bug_is_library_bug(build, property_id, input, tmp_path):
    tokenizer, property = TokenizerUnderTest(tokconform.load(build(tmp_path))), PROPERTIES[property_id]
    findings = []
    for clause in property.clauses:
        evaluate_inputs = partial(evaluate_clause, clause, tokenizer)
        findings += deduplicate_findings(
            evaluate_inputs([input]).findings, evaluate_inputs, tokenizer, clause.shrinks, TriageBudget()
        )
    assert {attribute_to_library(finding, property, tokenizer).outcome for finding in findings} == {"library-bug"}


class FirstEntitiesTokenizer(LukeTokenizer):
    """Keeps the first `max_entity_length` entities of a pair, where the library shortens the longer list."""

    kept_slice = slice(2)

    def prepare_for_model(self, ids, pair_ids=None, entity_ids=None, entity_token_spans=None, **options):
        if entity_ids and options.get("pair_entity_ids"):
            entity_ids, entity_token_spans = entity_ids[self.kept_slice], entity_token_spans[self.kept_slice]
            options |= {"pair_entity_ids": [], "pair_entity_token_spans": []}
        return super().prepare_for_model(ids, pair_ids, entity_ids, entity_token_spans=entity_token_spans, **options)


class MiddleEntitiesTokenizer(FirstEntitiesTokenizer):
    kept_slice = slice(1, 3)


@pytest.mark.parametrize(("cls", "conforms"), [(FirstEntitiesTokenizer, True), (MiddleEntitiesTokenizer, False)])
def test_truncation_may_keep_the_first_entities(cls, conforms, tmp_path):
    spans = {"entity_spans": [(0, 1), (2, 3), (4, 5)], "entity_spans_pair": [(0, 1)]}
    input = Input("a b a", "a", options={**spans, "truncation": True, "max_length": 32, "max_entity_length": 2})
    assert (not tokconform.try_property("entity-spans", documents.build_luke(tmp_path, cls), input)) == conforms


def test_entity_task_conforms(tmp_path):
    assert_conforms(
        documents.build_luke(tmp_path, task="entity_pair_classification"), ["entity-spans", "never-crashes"]
    )


@pytest.mark.parametrize(
    ("cause", "outcome"), [("entities:lowercase+entity_spans", "known"), ("raises-KeyError:entity_spans", "failed")]
)
def test_stored_cause_that_names_entity_spans_matches_the_same_bug(cause, outcome):
    finding = tokconform.Finding("a", cause="entity-position-ids-of-entity")
    result = Result("entity-spans", "", "failed", "property", findings=[finding])
    findings = apply_known_failures(result, [KnownFailure("entity-spans", "a reason", cause)], True).findings
    assert findings[0].outcome == outcome
    assert ("stale" in [finding.cause for finding in findings]) == (outcome == "failed")


class TaggedWordsTokenizer(BertTokenizer):
    """Takes plain texts, and optionally one tag for each split word."""

    word_offset = 0

    def __call__(self, text=None, text_pair=None, word_tags=None, return_tensors=None, **options):
        encoded = super().__call__(text, text_pair, **options)
        if word_tags is not None:
            is_batch = bool(encoded["input_ids"]) and isinstance(encoded["input_ids"][0], list)
            tags_by_row = word_tags if isinstance(word_tags[0], list) else [word_tags]
            row_indices = encoded.get("overflow_to_sample_mapping", range(len(tags_by_row)))
            rows = [
                [-1 if word is None else tags_by_row[row][word - self.word_offset] for word in encoded.word_ids(index)]
                for index, row in enumerate(row_indices)
            ]
            encoded["tag_ids"] = rows if is_batch else rows[0]
        return encoded.convert_to_tensors(return_tensors, prepend_batch_axis=not is_nested(encoded["input_ids"]))


class ShiftedTagsTokenizer(TaggedWordsTokenizer):
    word_offset = 1


def is_nested(ids):
    return bool(ids) and isinstance(ids[0], list)


def test_parameter_of_a_user_class_is_discovered(tmp_path):
    assert_conforms(build_bert(tmp_path, TaggedWordsTokenizer), ["word-fields"])
    shifted = build_bert(tmp_path, ShiftedTagsTokenizer)
    [finding, *_] = tokconform.try_property("word-fields", shifted, Input(words=["a", "b"]))
    assert "tag_ids is wrong at index 1" in finding.message


class PageTokenizer(LayoutLMv2Tokenizer):
    def __call__(self, text, text_pair=None, *, page_size, corners, **options):
        assert page_size == (1000, 1000)
        return super().__call__(text, text_pair, boxes=corners, **options)


def test_undiscovered_inputs_get_one_message(tmp_path):
    report = tokconform.check(documents.build_layoutlmv2(tmp_path, PageTokenizer), effort="quick")
    [result] = [result for result in report.results if result.status != "skipped"]
    assert result.outcome == "not-evaluated"
    assert "page_size" in result.reason
    assert "build_call(words)" in result.reason


def test_hook_builds_the_call(tmp_path):
    def build_call(words):
        corners = [[index, 0, index + 1, 9] for index in range(len(words))]
        return {"text": words, "corners": corners, "page_size": (1000, 1000)}

    adapter = tokconform.load(documents.build_layoutlmv2(tmp_path, PageTokenizer)).declare_call(build_call)
    assert_conforms(adapter, ["word-fields", "pair-framing", "truncation"])


def test_failing_hook_is_reported(tmp_path):
    adapter = tokconform.load(documents.build_layoutlmv2(tmp_path, PageTokenizer))
    [result] = tokconform.check(adapter.declare_call(lambda words: {"text": words}), only=["padding"]).results
    assert "the call from build_call(['a', 'b', 'a']) raised TypeError" in result.reason


@pytest.mark.parametrize(
    "defaults",
    [
        {"padding": "max_length", "max_length": 16, "truncation": True},
        {"truncation": True},
        {"padding": True, "return_tensors": "np"},
    ],
)
def test_defaults_of_a_subclass_are_disabled(defaults, tmp_path):
    class DefaultsTokenizer(BertTokenizer):
        def __call__(self, *args, **options):
            return super().__call__(*args, **{**defaults, **options})

    assert_conforms(build_bert(tmp_path, DefaultsTokenizer), CALL_PROPERTIES)


def test_golden_cases_take_words_and_tables(tmp_path):
    documents.build_layoutlmv2(tmp_path).save_pretrained(tmp_path / "layout")
    documents.build_tapas(tmp_path).save_pretrained(tmp_path / "tapas")
    (tmp_path / "layout.tok.yaml").write_text(
        """
tokenizer: ./layout
properties: []
cases:
  - words: [a-b, b]
    options: {boxes: [[1, 2, 3, 4], [5, 6, 7, 8]], word_labels: [3, 0]}
    expect: {holds: word-fields, fields: {labels: [-100, 3, -100, -100, 0, -100]}}
  - text: a
    pair_words: [b]
    options: {boxes: [[1, 2, 3, 4]]}
    expect:
      fields: {bbox: [[0, 0, 0, 0], [0, 0, 0, 0], [1000, 1000, 1000, 1000], [1, 2, 3, 4], [1000, 1000, 1000, 1000]]}
"""
    )
    (tmp_path / "tapas.tok.yaml").write_text(
        """
tokenizer: ./tapas
properties: []
cases:
  - text: a
    options: {table: [[b], [1], [2]], answer_coordinates: [[1, 0]], answer_text: ["2"], truncation: drop_rows_to_fit}
    expect: {decoded: "[CLS] a [SEP] b 1 2", fields: {labels: [0, 0, 0, 0, 0, 1]}}
"""
    )
    report = tokconform.check(tmp_path / "layout.tok.yaml", tmp_path / "tapas.tok.yaml")
    assert [result.outcome for result in report.results] == ["passed"] * 3


def test_case_passes_a_text_as_a_user_does(tmp_path):
    tokenizer = documents.build_markuplm(tmp_path)
    ids = tokenizer("the cat")["input_ids"]
    assert ids != tokenizer(["the cat"], xpaths=["/html"])["input_ids"]
    (path := tmp_path / "nodes.tok.yaml").write_text(
        f"properties: []\ncases: [{{text: the cat, expect: {{ids: {ids}}}}}]"
    )
    assert [result.outcome for result in tokconform.check(path, tokenizer=tokenizer).results] == ["passed"]
