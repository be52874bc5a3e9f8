"""A tokenizer and its own file, as the two sides of a comparison."""

from collections.abc import Sequence

from tokconform.adapter_runtime.adapter import Reference
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.pair import OutputPair, Pair


class FilePair(Pair):
    """`old` is the tokenizer of `reference`, and `new` the tokenizer under test."""

    def __init__(self, reference: Reference, old: TokenizerUnderTest, new: TokenizerUnderTest) -> None:
        super().__init__(old, new)
        self.reference, self.old_name = reference, reference.name
        self.file_name = reference.name if reference.name.endswith(".json") and " " not in reference.name else ""

    def encode_texts(self, texts: Sequence[str]) -> list[OutputPair]:
        """Return the ids of both sides. The file receives each text after a wrapper's preprocessing."""
        preprocessed_texts = list(map(self.reference.preprocess_text, texts))
        rows = self.run_query(TokenizerUnderTest.encode_content_batch, preprocessed_texts, texts)
        return list(map(OutputPair, texts, *rows, strict=True))

    def list_unmatched_tokens(self) -> list[str]:
        """Return the added tokens of the file that the tokenizer does not list as added tokens."""
        contents = (token.content for token in self.old.adapter.added_tokens.values())
        return [content for content in contents if content not in self.new.tokens.added_ids]
