"""The message format that docs/protocol.md specifies. Everything that is read is validated."""

from __future__ import annotations

import json
import struct
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, pairwise
from typing import IO, Any

from tokconform.adapter_runtime.errors import TokconformError, Unsupported
from tokconform.adapter_runtime.outputs import convert_to_plain_data

VERSION = 1
MAX_LINE_BYTES = 256 << 20
"""Seven times the size of the tokenizer.json of the largest vocabularies."""
TIMEOUT_SECONDS = 20
"""Shorter than the supervisor's timeout, since only the adapter can report the program's stderr."""

Message = dict[str, Any]


class ProtocolError(TokconformError):
    """The peer has exited, has timed out, or has sent an invalid message."""


class HttpStatusError(ProtocolError):
    """The server responded with a status other than 200."""

    status = 0


def encode_line(message: Mapping[str, Any]) -> bytes:
    """Encode `message` as ASCII, so that neither a locale nor a reader that splits lines at U+2028 changes a text."""
    text = json.dumps(message, separators=(",", ":"), check_circular=False, default=convert_to_plain_data)
    return text.encode() + b"\n"


def check_serializable(request: Mapping[str, Any]) -> None:
    """Raise `Unsupported` if other languages' JSON parsers may reject `request`, which is no bug of a tokenizer."""
    try:
        json.dumps(request, ensure_ascii=False, allow_nan=False).encode()
    except UnicodeEncodeError:
        raise Unsupported("a lone surrogate cannot be sent to another process") from None
    except (TypeError, ValueError) as error:
        raise Unsupported(f"only JSON can be sent to another process: {error}") from None


def check_ids(rows: Sequence[Sequence[int]]) -> None:
    if any(row and (min(row) < 0 or max(row) >= 2**31) for row in rows):
        raise Unsupported("only ids from 0 to 2**31 - 1 can be sent to another process")


def pack_ids(rows: Sequence[Sequence[int]]) -> Message:
    """Encode `rows` as base64, which is several times as fast as JSON, if every id fits in 32 bits."""
    lengths = list(map(len, rows))
    try:
        data = struct.pack(f"<{sum(lengths)}i", *chain.from_iterable(rows))
    except struct.error:
        return {"ids": rows}
    return {"packed_ids": b64encode(data).decode(), "lengths": lengths}


def unpack_ids(response: Message) -> list[list[int]]:
    lengths = read_field(response, "lengths", [int])
    try:
        data = b64decode(read_field(response, "packed_ids", str), validate=True)
        ids = list(struct.unpack(f"<{sum(lengths)}i", data))
    except (ValueError, struct.error):
        ids = None
    if ids is None or min(lengths, default=0) < 0:
        raise ProtocolError("'packed_ids' is not base64 of as many ids as 'lengths' has")
    return [ids[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]


def read_line(stream: IO[bytes]) -> bytes:
    """Return the next line of `stream`, or empty bytes at its end."""
    line = stream.readline(MAX_LINE_BYTES + 1)
    if len(line) > MAX_LINE_BYTES:
        raise ProtocolError(f"a line is longer than {MAX_LINE_BYTES:,} bytes")
    return line


def parse_message(line: bytes) -> Message:
    try:
        message = json.loads(line.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ProtocolError(f"{format_excerpt(line)} is not UTF-8") from None
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        raise ProtocolError(f"{format_excerpt(line)} is not a JSON object")
    return message


def read_field(message: Message, name: str, shape: Any, default: Any = ...) -> Any:
    """Return the field `name`, which must match `shape`: a type, `[shape]` for a list, or `{str: shape}` for a dict."""
    value = message.get(name)
    if value is None and default is not ...:
        return default
    if value is None:
        raise ProtocolError(f"there is no {name!r}, only {format_excerpt(list(message))}")
    if not _has_shape([value], shape):
        raise ProtocolError(f"{name!r} should be {_describe_shape(shape)}, but is {format_excerpt(value)}")
    return value


def _has_shape(values: Any, shape: Any) -> bool:
    """Check `values` one nesting level at a time, so that no Python code runs per id."""
    if not isinstance(shape, list | dict):
        return shape is object or set(map(type, values)) <= {shape}
    values = list(values)
    if not _has_shape(values, type(shape)):
        return False
    if isinstance(shape, list):
        return _has_shape(chain.from_iterable(values), shape[0])
    return _has_shape(chain.from_iterable(map(dict.values, values)), shape[str])


def _describe_shape(shape: Any) -> str:
    if isinstance(shape, list):
        return f"[{_describe_shape(shape[0])}, ...]"
    if isinstance(shape, dict):
        return f"{{name: {_describe_shape(shape[str])}, ...}}"
    return {str: "string", int: "integer", bool: "boolean", dict: "object"}.get(shape, "value")


def format_excerpt(value: Any) -> str:
    try:
        text = ascii(value[:200].decode(errors="replace").strip() if isinstance(value, bytes) else value)
    except RecursionError:
        return "nested too deeply"
    return text if len(text) <= 80 else f"{text[:77]}..."
