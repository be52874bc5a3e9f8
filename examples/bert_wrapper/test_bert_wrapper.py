"""A wrapper is tested as it is, with no adapter. From the command line:

tokconform check py:bert_wrapper.py:create_tokenizer
"""

import pytest
from bert_wrapper import create_tokenizer

from tokconform import TokenizerTesterMixin


@pytest.mark.needs("torch")
class TestSearchTokenizer(TokenizerTesterMixin):
    suites = ["search.yaml"]
    known_failures = [
        {
            "check": "vocabulary-size",
            "cause": "added-tokens-not-counted",
            "reason": "get_vocab_size leaves out added tokens; FixedSearchTokenizer shows the fix",
        }
    ]

    def get_tokenizer(self):
        return create_tokenizer()
