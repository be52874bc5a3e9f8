"""Byte-level adapters with configurable faults."""

from tokconform import Adapter


class ByteAdapter(Adapter):
    """Encodes the UTF-8 bytes of `transform(text)`."""

    def __init__(self, transform=str):
        super().__init__()
        self.transform = transform

    def encode(self, text):
        return list(self.transform(text).encode())

    def decode(self, ids):
        return bytes(ids).decode(errors="replace")


def create_raising_adapter(marker, error_type):
    def transform(text):
        if marker in text:
            raise error_type(f"cannot encode {text}")
        return text

    return ByteAdapter(transform)
