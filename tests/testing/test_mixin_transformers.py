"""What the per-model test files of transformers expect of the mixin."""

import unittest

import pytest
from transformers import BertTokenizer, GPT2Tokenizer

from tests.fault_corpus import documents
from tests.properties.test_word_fields import PageTokenizer
from tests.testing.test_mixin_attributes import create_test_class, get_failure_message


@pytest.fixture
def bert_test(fixtures):
    return create_test_class(tokenizer_class=BertTokenizer, from_pretrained_id=fixtures / "wordpiece")("test_padding")


def test_missing_input_string_names_the_line_to_add():
    message = get_failure_message(create_test_class(integration_expected_token_ids=[97]), "test_integration")
    assert '\n    integration_test_input_string = "..."\n' in message
    assert "\n    from tests.test_tokenization_common import input_string as integration_test_input_string" in message


def test_integration_values_are_for_the_id_although_tmpdirname_has_files(bert_test):
    cls = type(bert_test)
    subclass = type("Case", (cls,), {"integration_test_input_string": "a .", "integration_expected_tokens": ["a", "."]})
    BertTokenizer().save_pretrained(subclass.tmpdirname)
    assert subclass.get_tokenizer().tokenize("a") == ["[UNK]"]
    assert not get_failure_message(subclass, "test_integration")


def test_overridden_integration_checks_run():
    def run_checks(self, tokenizer, tokenizer_type):
        self.assertEqual(tokenizer.encode("a"), self.integration_expected_token_ids)

    cls = create_test_class(integration_expected_token_ids=[98], _run_integration_checks=run_checks)
    assert "[97] != [98]" in get_failure_message(cls, "test_integration")


def test_hooks_may_be_skipped_or_return_words():
    cls = create_test_class(
        get_input_output_texts=unittest.skip("unused")(lambda self, tokenizer: None),
        get_clean_sequence=lambda self, tokenizer: (["a", "b"], [[0, 0, 1, 1]] * 2, [97, 98]),
    )
    assert not get_failure_message(cls, "test_round_trip")


def test_build_call_hook_applies(tmp_path):
    def build_call(self, words):
        return {"text": words, "corners": [[0, 0, 1, 9] for _ in words], "page_size": (1000, 1000)}

    tokenizer = documents.build_layoutlmv2(tmp_path, PageTokenizer)
    cls = create_test_class(get_tokenizer=lambda self: tokenizer, build_call=build_call)
    assert not get_failure_message(cls, "test_padding")


def test_flags_have_the_defaults_of_transformers(bert_test):
    assert bert_test.test_seq2seq and not (bert_test.space_between_special_tokens or bert_test.test_sentencepiece)


def test_tokenizers_list_has_each_id_and_its_own_arguments():
    cls = create_test_class(
        tokenizer_class=BertTokenizer, from_pretrained_id=["a", "b"], from_pretrained_kwargs={"x": 1}
    )
    cls.tokenizers_list[0][2]["x"] = 2
    assert cls.tokenizers_list == [(BertTokenizer, "a", {"x": 1}), (BertTokenizer, "b", {"x": 1})]


def test_get_rust_tokenizer_loads_the_rust_class(bert_test):
    type(bert_test).rust_tokenizer_class = rust_class = type("FastTokenizer", (BertTokenizer,), {})
    assert type(bert_test.get_rust_tokenizer()) is rust_class


@pytest.mark.parametrize("sequences", [None, ["the cat", "a"]])
def test_integration_util_compares_the_encoding(bert_test, sequences):
    encoding = dict(bert_test.get_tokenizer()(["the cat", "a"], padding=True))
    name = bert_test.from_pretrained_id
    bert_test.tokenizer_integration_test_util(encoding, name, sequences=sequences)
    encoding["attention_mask"][1][-1] = 1
    with pytest.raises(AssertionError, match="encoding"):
        bert_test.tokenizer_integration_test_util(encoding, name, sequences=sequences)


def test_integration_util_compares_the_decoded_texts(bert_test):
    encoding, name = bert_test.get_tokenizer()(["A"]), bert_test.from_pretrained_id
    with pytest.raises(AssertionError, match="do not decode"):
        bert_test.tokenizer_integration_test_util(encoding, name, sequences=["A"])
    bert_test.test_sentencepiece_ignore_case = True
    bert_test.tokenizer_integration_test_util(encoding, name, sequences=["A"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"input_ids": [[5, 6, 7], [5, 6, 0]]}, "numbers of padding tokens"),
        ({"input_ids": [[5, 6, 7], [5, 0]]}, "not max_length"),
        ({"attention_mask": [[1, 1, 1], [1, 1, 1]]}, "masks differ"),
    ],
)
def test_padded_batches_are_compared(bert_test, changes, message):
    batch = {"input_ids": [[5, 6, 7], [5, 0, 0]], "attention_mask": [[1, 1, 1], [1, 0, 0]]}
    bert_test.assert_batch_padded_input_match(batch, {**batch, "input_ids": [[7, 8, 9], [7, 0, 0]]}, 3, 0)
    with pytest.raises(AssertionError, match=message):
        bert_test.assert_batch_padded_input_match(batch, batch | changes, 3, 0)


def test_batch_is_converted_to_rows(bert_test):
    rows = bert_test.convert_batch_to_list_format({"input_ids": [[5], [6]], "length": [1, 1]})
    assert rows == [{"input_ids": [5], "length": 1}, {"input_ids": [6], "length": 1}]


def test_missing_padding_token_is_added(bert_test, fixtures):
    tokenizer = GPT2Tokenizer.from_pretrained(fixtures / "byte-bpe", pad_token=None)
    bert_test._check_no_pad_token_padding(tokenizer, ["a", "a b"])
    assert tokenizer.pad_token == "<PAD>"
