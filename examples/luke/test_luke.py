"""An entity-aware tokenizer, with the hooks that a test class for the transformers mixin has."""

import unittest
from pathlib import Path

from transformers import LukeTokenizer

from tokconform import TokenizerTesterMixin


class LukeTokenizerTest(TokenizerTesterMixin, unittest.TestCase):
    tokenizer_class = LukeTokenizer
    from_pretrained_id = "studio-ousia/luke-base"
    from_pretrained_kwargs = {"cls_token": "<s>"}
    suites = ["entities.tok.yaml"]

    def setUp(self):
        super().setUp()
        self.directory = Path(__file__).parents[2] / "fixtures/luke"

    def get_tokenizer(self, task=None, **kwargs):
        return LukeTokenizer.from_pretrained(self.directory, task=task, **kwargs)

    def get_clean_sequence(self, tokenizer, max_length=20):
        text = "The river runs past the mill"
        return text, tokenizer.encode(text, add_special_tokens=False)

    def test_pretokenized_inputs(self):
        self.skipTest("entity spans count characters, so the text cannot be split into words")
