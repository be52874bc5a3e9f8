"""A test class written for the transformers mixin, migrated by changing its import."""

import json
import unittest
from pathlib import Path

from transformers import CTRLTokenizer

from tokconform import TokenizerTesterMixin


class CTRLTokenizerTest(TokenizerTesterMixin, unittest.TestCase):
    tokenizer_class = CTRLTokenizer
    from_pretrained_id = "Salesforce/ctrl"
    test_rust_tokenizer = False
    test_seq2seq = False

    integration_test_input_string = "stone tone"
    integration_expected_tokens = ["stone", "t@@", "one"]
    integration_expected_token_ids = [0, 2, 3]
    integration_expected_decoded_text = "stone tone"

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        vocabulary = ["stone", "st@@", "t@@", "one", "s@@", "e", "<unk>"]
        merges = ["#version: 0.2", "o n", "on e</w>", "s t", "st one</w>", "n o", ""]
        Path(cls.tmpdirname, "vocab.json").write_text(json.dumps({token: id for id, token in enumerate(vocabulary)}))
        Path(cls.tmpdirname, "merges.txt").write_text("\n".join(merges))

    @classmethod
    def get_tokenizer(cls, pretrained_name=None, **kwargs):
        return CTRLTokenizer.from_pretrained(pretrained_name or cls.tmpdirname, unk_token="<unk>", **kwargs)

    def get_input_output_texts(self, tokenizer):
        return "one  stone sstone tone", "one stone sstone tone"

    def test_token_outside_vocabulary_is_unknown(self):
        self.assertEqual(self.get_tokenizer().convert_tokens_to_ids(["one", "pebble"]), [3, 6])
