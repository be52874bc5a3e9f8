"""Decompress and decode a corpus file. Nothing here seeks, so pipes are supported."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from tokconform.adapter_runtime.errors import TokconformError

HEAD_SIZE = 1 << 16
_COMPRESSION_SIGNATURES = {
    "gzip": re.compile(rb"\x1f\x8b"),
    "bz2": re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P)"),
    "lzma": re.compile(rb"\xfd7zXZ\0"),
    "compression.zstd": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),  # pzstd starts with a skippable frame
}
_UTF16_SIGNATURE = re.compile(rb"\xff\xfe|\xfe\xff|\0\0\xfe\xff|([ -~]\0){3}|(\0[ -~]){3}|([ -~]\0\0\0){2}")
_MARK_UNDECODABLE = "tokconform.mark"

# A lone surrogate marks the row as undecodable. `surrogateescape` would raise on some invalid UTF-16 and Shift JIS.
codecs.register_error(_MARK_UNDECODABLE, lambda error: ("\udcff", error.end))


@contextmanager
def _convert_decompression_errors() -> Iterator[None]:
    """Each compression module has its own exception type, and a Python build may lack any of those modules."""
    try:
        yield
    except OSError, MemoryError:
        raise
    except Exception as error:
        raise OSError(type(error).__name__) from None


class Stream(io.RawIOBase):
    """A binary stream whose first bytes, `head`, can be inspected before it is read."""

    def __init__(self, source: Any) -> None:
        with _convert_decompression_errors():
            self.head: bytes = source.read(HEAD_SIZE)
        self._unread_head, self._source = io.BytesIO(self.head), source

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _convert_decompression_errors():
            return self._unread_head.readinto(buffer) or int(self._source.readinto1(buffer))

    def open_binary(self) -> io.BufferedReader:
        return io.BufferedReader(self, HEAD_SIZE)

    def open_text(self, encoding: str, newline: str) -> io.TextIOWrapper:
        return io.TextIOWrapper(self.open_binary(), encoding, _MARK_UNDECODABLE, newline)

    def decode_head(self, encoding: str) -> str:
        return codecs.getincrementaldecoder(encoding)(_MARK_UNDECODABLE).decode(self.head)


def decompress_stream(stream: Stream) -> Stream:
    """Return `stream` itself unless it begins with the signature of a compression format."""
    for module_name, signature in _COMPRESSION_SIGNATURES.items():
        if signature.match(stream.head):
            module, options = import_module(module_name), {}
            if module_name == "compression.zstd":  # the default rejects files written with `zstd --long=31`
                parameter = module.DecompressionParameter.window_log_max
                options["options"] = {parameter: parameter.bounds()[1]}
            return Stream(module.open(stream.open_binary(), **options))
    return stream


def resolve_encoding(name: str, stream: Stream, encoding: str) -> str:
    """Return the codec for `--corpus-encoding`, which drops a BOM. Raise if the file's first bytes contradict it."""
    if _UTF16_SIGNATURE.match(stream.head) and not encoding.startswith(("utf-16", "utf-32")):
        raise TokconformError(f"{name} is in UTF-16 or UTF-32. Pass its encoding, as in --corpus-encoding utf-16.")
    if encoding in ("", "utf-8", "utf-8-sig"):
        return "utf-8-sig" if stream.head.startswith(codecs.BOM_UTF8) else "utf-8"
    if stream.head.startswith(codecs.BOM_UTF8):
        raise TokconformError(f"{name} begins with a UTF-8 BOM, but --corpus-encoding is {encoding}.")
    if encoding.startswith(("utf-16", "utf-32")):
        if encoding.endswith(("-le", "-be")):
            return encoding[:-3] if stream.head.startswith("\ufeff".encode(encoding)) else encoding
        boms = tuple("\ufeff".encode(encoding + order) for order in ("le", "be"))
        if stream.head and not stream.head.startswith(boms):
            raise TokconformError(f"{name} has no {encoding} BOM. Specify its byte order, as in {encoding}-le.")
    return encoding
