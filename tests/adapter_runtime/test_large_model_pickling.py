"""`pickle` has the same verdict for a large vocabulary as for a small one."""

import pytest
from tokenizers import Tokenizer, models
from tokenizers.pre_tokenizers import PreTokenizer, Whitespace
from transformers import BertTokenizer

from tests.fault_corpus.fixture_files import edit_json
from tokconform import check, load

BERT = "google-bert/bert-base-uncased"


class SpaceSplitter:
    def pre_tokenize(self, text):
        text.split(lambda _, part: part.split(" ", "removed"))


def check_pickle(tokenizer):
    return check(tokenizer, only="pickle", effort="quick")["pickle"]


def test_model_that_loses_a_token_when_serialized_fails():
    tokenizer = BertTokenizer.from_pretrained(BERT)
    vocabulary = tokenizer.get_vocab()
    tokenizer.backend_tokenizer.model = models.WordPiece(vocabulary | {"zqalias": vocabulary["hello"]})
    assert "tokens" in [finding.cause for finding in check_pickle(tokenizer).findings]


def test_file_with_two_tokens_for_one_id_fails(tmp_path):
    BertTokenizer.from_pretrained(BERT).save_pretrained(tmp_path)
    with edit_json(tmp_path / "tokenizer.json") as document:
        document["model"]["vocab"]["zqalias"] = document["model"]["vocab"]["hello"]
    assert "tokens" in [finding.cause for finding in check_pickle(tmp_path).findings]


def test_instance_with_an_unpicklable_attribute_fails():
    tokenizer = BertTokenizer.from_pretrained(BERT)
    tokenizer.callback = lambda: None
    assert check_pickle(tokenizer).status == "failed"


@pytest.mark.parametrize(("replaces_component", "expected"), [(False, "failed"), (True, "passed")])
def test_custom_component_needs_getstate(monkeypatch, replaces_component, expected):
    def set_custom_component(tokenizer):
        tokenizer.backend_tokenizer.pre_tokenizer = PreTokenizer.custom(SpaceSplitter())

    def get_state(self):
        self.backend_tokenizer.pre_tokenizer = Whitespace()
        state = vars(self) | {"_tokenizer": self.backend_tokenizer.to_str()}
        set_custom_component(self)
        return state

    def set_state(self, state):
        vars(self).update(state, _tokenizer=Tokenizer.from_str(state["_tokenizer"]))
        set_custom_component(self)

    if replaces_component:
        monkeypatch.setattr(BertTokenizer, "__getstate__", get_state, raising=False)
        monkeypatch.setattr(BertTokenizer, "__setstate__", set_state, raising=False)
    adapter = load(BERT)
    set_custom_component(adapter.wrapped)
    assert check_pickle(adapter).status == expected
