"""A finding of the state machine is minimal, serializable and reproducible."""

import json

import pytest
from transformers import PLBartTokenizer

from benchmarks.mutants.models import write_python_models
from tests.fault_corpus import FAULTS
from tests.fault_corpus.conforming.character_level import PrintableAsciiTokenizer
from tests.fault_corpus.conforming.stateful import BoundedCacheTokenizer, build_with_class
from tests.fault_corpus.conforming.wrappers import BatchingWrapper, build_batching_wrapper
from tokconform import AddedToken, Input, check, load, try_property
from tokconform.adapter_runtime.step_types import AddManyTokens, AddTokens, Copy, Load
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.properties import PROPERTIES
from tokconform.runner.library_replay import attribute_to_library


def test_sequence_is_shrunk_and_its_program_fails(tmp_path):
    tokenizer = FAULTS["build_unsaved_constructor_flag"].build(tmp_path)
    (finding,) = check(tokenizer, only="save-load")["save-load"].findings
    assert finding.input.steps == [Load({"folds_case": True}), Copy("saved")]
    assert json.loads(json.dumps(finding.input.as_data())) == {
        "steps": [{"load": {"args": {"folds_case": True}}}, {"copy": {"kind": "saved"}}]
    }
    with pytest.raises(AssertionError):
        exec(finding.python, {"your_tokenizer": tokenizer})


def test_tokenizer_under_test_is_not_modified(tmp_path):
    tokenizer = FAULTS["build_shared_backend_copy"].build(tmp_path)
    size, settings = len(tokenizer), load(tokenizer).get_settings()
    assert check(tokenizer, only="pickle")["pickle"].findings[0].cause == "deep-copy-shares"
    assert (len(tokenizer), load(tokenizer).get_settings()) == (size, settings)


def test_bounded_cache_is_stateless():
    assert check(BoundedCacheTokenizer(), only="stateless")["stateless"].status == "passed"


class FlagTokenizer(PrintableAsciiTokenizer):
    def __init__(self, vocab_file, telemetry=False, sample_splits=False, dump_bytes=False, split_cjk=False, **options):
        self.split_cjk = split_cjk
        super().__init__(vocab_file, split_cjk=split_cjk, **options)

    def _tokenize(self, text):
        if self.split_cjk:
            raise ImportError("split_cjk requires jieba")
        return super()._tokenize(text)


def test_only_safe_flags_are_changed_and_missing_package_is_no_failure(tmp_path):
    tokenizer = build_with_class(tmp_path, FlagTokenizer)
    assert load(tokenizer).variant_args().keys() & {"telemetry", "sample_splits", "dump_bytes", "split_cjk"} == {
        "split_cjk"
    }
    assert try_property("save-load", tokenizer, Input(steps=[Load({"split_cjk": True}), Copy("saved")])) == []


@pytest.mark.parametrize(
    ("property_id", "steps"),
    [
        ("vocabulary-size", [AddTokens([AddedToken("a", normalized=True)])]),
        ("save-load", [AddManyTokens(1), Copy("saved")]),
    ],
)
def test_added_token_bugs_of_plbart_are_library_bugs(property_id, steps, tmp_path):
    write_python_models(tmp_path)
    adapter = load(PLBartTokenizer.from_pretrained(tmp_path / "PLBartTokenizer"))
    (finding,) = try_property(property_id, adapter, Input(steps=steps))
    assert attribute_to_library(finding, PROPERTIES[property_id], TokenizerUnderTest(adapter)).outcome == "library-bug"


class ResizingWrapper(BatchingWrapper):
    def add_tokens(self, tokens):
        old_size = self.tokenizer.get_vocab_size()
        self.tokenizer.add_tokens(tokens)
        self.vocab_size += self.tokenizer.get_vocab_size() - old_size
        return self.vocab_size


class ConsumingWrapper(BatchingWrapper):
    def add_tokens(self, tokens):
        while tokens:
            self.vocab_size += self.tokenizer.add_tokens([tokens.pop(0)])


def test_wrapper_may_store_and_return_its_size(tmp_path):
    wrapper = build_batching_wrapper(tmp_path, ResizingWrapper)
    assert check(wrapper, only="vocabulary-size")["vocabulary-size"].status == "passed"


def test_wrapper_must_not_mutate_list_of_tokens(tmp_path):
    wrapper = build_batching_wrapper(tmp_path, ConsumingWrapper)
    (finding,) = try_property("stateless", wrapper, Input(steps=[AddManyTokens(2)]))
    assert finding.cause == "add-tokens-mutates-list"
