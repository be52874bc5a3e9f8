"""A large tokenizer is copied without serializing its model, and its faults are still detected."""

import json
import random
import re

import pytest
from tokenizers import AddedToken
from transformers import AutoTokenizer, BertTokenizer

from tokconform import check, load
from tokconform.adapter_runtime.large_models import read_pipeline
from tokconform.adapter_runtime.library_class import reduce_vocabulary
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest

BERT, GPT2 = "google-bert/bert-base-uncased", "openai-community/gpt2"


def list_failed_causes(report):
    return [finding.cause for result in report.results for finding in result.findings if finding.outcome == "failed"]


@pytest.mark.parametrize("name", [BERT, GPT2, "google-t5/t5-small"])
def test_copy_is_equal_and_independent(name):
    adapter = load(name)
    backend = adapter.wrapped.backend_tokenizer
    adapter.wrapped.add_tokens([AddedToken("zqword", lstrip=True), AddedToken("<zq>", special=True)])
    backend.enable_truncation(9, stride=2, direction="left")
    backend.enable_padding(length=12, pad_to_multiple_of=4)
    document = backend.to_str()
    copy = adapter.copy().wrapped
    assert copy.backend_tokenizer.to_str() == document
    assert read_pipeline(copy.backend_tokenizer, adapter.pipeline.model).document == json.loads(document)
    copy.add_tokens(["zqother"])
    copy.backend_tokenizer.normalizer = None
    assert backend.to_str() == document

    reduced = reduce_vocabulary(adapter)
    assert type(reduced.wrapped) is type(copy) and reduced.size() < 3_000
    assert reduced.tokenize("the zqword") == adapter.tokenize("the zqword")


def test_subclass_keeps_its_vocabulary():
    class Subclass(BertTokenizer):
        pass

    assert reduce_vocabulary(load(Subclass.from_pretrained(BERT))) is None


def test_library_class_that_pickles_wrongly_fails(monkeypatch):
    monkeypatch.setattr(BertTokenizer, "__getstate__", lambda self: vars(self) | {"padding_side": "left"}, False)
    assert "settings" in list_failed_causes(check(BERT, only="pickle", effort="quick"))


def test_library_class_that_ignores_a_loader_argument_fails(monkeypatch):
    from_pretrained = BertTokenizer.from_pretrained.__func__

    def ignore_padding_side(cls, *args, padding_side=None, **kwargs):
        return from_pretrained(cls, *args, **kwargs)

    monkeypatch.setattr(BertTokenizer, "from_pretrained", classmethod(ignore_padding_side))
    assert "side-ignored" in list_failed_causes(check(BERT, only="save-load"))


def test_file_with_one_other_merge_is_not_taken_for_the_loaded_model(tmp_path):
    AutoTokenizer.from_pretrained(GPT2).save_pretrained(tmp_path)
    tokenizer, path = AutoTokenizer.from_pretrained(tmp_path), tmp_path / "tokenizer.json"
    document = json.loads(path.read_bytes())
    del document["model"]["merges"][-1]
    path.write_text(json.dumps(document))
    report = check(tokenizer, only=["files-agree", "matches-files"], effort="quick")
    assert set(list_failed_causes(report)) == {"ranks-in-tokenizer.json", "model"}


def test_pattern_of_many_tokens_matches_like_an_alternation():
    generator, reserved_tokens = random.Random(0), TokenizerUnderTest(load("fixtures/byte-bpe")).reserved_tokens
    for _ in range(50):
        tokens = ["".join(generator.choices("ab|.", k=generator.randint(1, 5))) for _ in range(80)]
        tokens += ["c" * length for length in range(60, 0, -1)]
        text = "".join(generator.choices("ab|.c", k=300)) + "c" * 100
        expected = re.findall("|".join(map(re.escape, tokens)), text)
        assert reserved_tokens.compile_pattern(tokens).findall(text) == expected
