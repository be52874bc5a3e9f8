"""The designs of translation tokenizers are not failures, and a similar bug in another tokenizer still is."""

from functools import partial

import pytest
from transformers import CLIPTokenizer, MarianTokenizer, TokenizersBackend

from tests.fault_corpus.conforming.models import build_roberta
from tests.fault_corpus.fixture_files import edit_json
from tests.fault_corpus.sequence_models import (
    build_m2m100,
    build_marian,
    build_mbart,
    build_nllb,
    build_whisper,
    write_vocabulary,
)
from tokconform import check, load
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.effort import EFFORTS
from tokconform.generators.workload import Workload
from tokconform.properties import PROPERTIES
from tokconform.properties.special_tokens import check_bos_eos_options
from tokconform.runner.clause_evaluation import evaluate_clause

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")


def list_failures(tokenizer, *property_ids):
    report = check(tokenizer, only=property_ids, effort="quick")
    assert all(result.checked for result in report.results)
    failures = [result for result in report.results if result.is_failure()]
    return [(result.id, finding.cause) for result in failures for finding in result.findings]


@pytest.mark.parametrize("build", [build_marian, build_m2m100, build_nllb])
def test_pair_without_separator_or_type_ids_passes(build, tmp_path):
    assert list_failures(build(tmp_path), "pair-framing", "truncation", "special-tokens-mask") == []


def test_pair_without_separator_fails_after_cls_although_sep_is_eos(tmp_path):
    tokenizer = build_roberta(tmp_path)
    with edit_json(tmp_path / "tokenizer.json") as spec:
        start, end = ({"SpecialToken": {"id": token, "type_id": 0}} for token in ("<s>", "</s>"))
        first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
        spec["post_processor"] = {
            "type": "TemplateProcessing",
            "single": [start, first, end],
            "pair": [start, first, second, end],
            "special_tokens": {
                token: {"id": token, "ids": [tokenizer.convert_tokens_to_ids(token)], "tokens": [token]}
                for token in ("<s>", "</s>")
            },
        }
    tokenizer = TokenizersBackend.from_pretrained(tmp_path, cls_token="<s>", sep_token="</s>", eos_token="</s>")
    assert list_failures(tokenizer, "pair-framing") == [("pair-framing", "no-separator")]


@pytest.mark.parametrize("pieces", [["▁the", "▁is", "▁a"], ["▁the", "▁is"]])
def test_normalizer_of_tiny_sentencepiece_vocabulary_is_inferred(pieces, tmp_path):
    build_marian(tmp_path)
    write_vocabulary(tmp_path / "vocab.json", "</s>", "<unk>", "<pad>", *pieces)
    tokenizer = MarianTokenizer.from_pretrained(tmp_path)
    assert tokenizer.encode("\x01") == tokenizer.encode("")
    assert list_failures(tokenizer, "nothing-lost", "round-trip") == []


def test_pickled_clip_tokenizer_still_fails():
    tokens = ["<|startoftext|>", "<|endoftext|>", "l", "o", "w", "w</w>", "lo", "low</w>"]
    tokenizer = CLIPTokenizer({token: id for id, token in enumerate(tokens)}, [("l", "o"), ("lo", "w</w>")])
    assert list_failures(tokenizer, "pickle")


@pytest.mark.parametrize(
    "build",
    [
        build_marian,
        build_m2m100,
        build_mbart,
        partial(build_nllb, legacy_behaviour=True),
        partial(build_whisper, language="french"),
    ],
)
def test_languages_of_library_class_pass(build, tmp_path):
    assert list_failures(build(tmp_path), "language-codes", "text-target", "save-load") == []


def test_separate_target_vocabulary_passes(tmp_path):
    tokenizer = build_marian(tmp_path, separate_vocabs=True)
    assert list_failures(tokenizer, "text-target", "ids-in-range", "vocabulary-bijective", "tokens-match-ids") == []


def test_language_template_need_not_obey_add_bos_token(tmp_path):
    workload = Workload(TokenizerUnderTest(load(build_nllb(tmp_path))), EFFORTS["standard"], 0)
    clause = next(clause for clause in PROPERTIES["framing"].clauses if clause.function is check_bos_eos_options)
    assert evaluate_clause(clause, workload.tokenizer, list(clause.inputs(workload))).findings == []


def test_check_leaves_target_language_unset(tmp_path):
    tokenizer = build_nllb(tmp_path)
    tokenizer.tgt_lang = None
    assert list_failures(tokenizer, "text-target", "padding") == []
    assert tokenizer.tgt_lang is None


def test_target_mode_after_error_is_library_bug(tmp_path):
    result = check(build_nllb(tmp_path), only="text-target", effort="quick")["text-target"]
    assert [(finding.cause, finding.outcome) for finding in result.findings] == [
        ("target-mode-after-error", "library-bug")
    ]


@pytest.mark.parametrize(("language", "exit_status"), [("deu_Latn", 0), ("fra_Latn", 1)])
def test_case_takes_targets_and_languages(language, exit_status, tmp_path):
    tokenizer = build_nllb(tmp_path)
    labels = tokenizer.convert_tokens_to_ids(["deu_Latn", *tokenizer.tokenize("010"), "</s>"])
    suite_path = tmp_path / "targets.tok.yaml"
    suite_path.write_text(f"""
properties: none
cases:
  - text: a
    options: {{text_target: 010}}
    settings: {{tgt_lang: {language}}}
    expect: {{fields: {{labels: {labels}}}}}
  - {{text: "010", options: {{as_target: true}}, settings: {{tgt_lang: {language}}}, expect: {{ids: {labels}}}}}
""")
    report = check(suite_path, tokenizer=tokenizer)
    assert [result.is_failure() for result in report.results] == [bool(exit_status)] * 2
    assert report.exit_status == exit_status
