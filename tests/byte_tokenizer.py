"""A minimal conforming tokenizer, for use as a base class in tests."""


class ByteTokenizer:
    """Encode each UTF-8 byte as its own id."""

    vocab_size = 256

    def encode(self, text):
        return list(text.encode())

    def decode(self, ids):
        return bytes(ids).decode(errors="replace")
