"""A tokenizer with an undeclared normalizer."""

from tests.byte_tokenizer import ByteTokenizer


class LowercasingTokenizer(ByteTokenizer):
    def encode(self, text):
        return super().encode(text.lower())
