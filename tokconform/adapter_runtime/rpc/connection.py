"""One end of the RPC."""

from __future__ import annotations

import struct
import threading
from array import array
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from typing import IO, Any, NoReturn

from tokconform.adapter_runtime.rpc.serialization import Serializer

_HEADER = struct.Struct("<BQQ")
"""The kind of message, the number of released object ids that follow, and the size of the pickle after those."""


class _Kind(IntEnum):
    REQUEST = 0
    RESULT = 1
    EXCEPTION = 2


class Connection:
    """`on_disconnect` must end this process: an exception would be attributed to the tokenizer."""

    def __init__(self, reader: IO[bytes], writer: IO[bytes], on_disconnect: Callable[[], NoReturn]) -> None:
        self._reader, self._writer, self._on_disconnect = reader, writer, on_disconnect
        self._serializer = Serializer(self)
        self._lock = threading.RLock()
        self._released_ids: deque[int] = deque()

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call `function` in the other process, and serve that process's requests until the call returns."""
        with self._lock:
            self._send_message(_Kind.REQUEST, self._serializer.serialize((function, args, kwargs)))
            kind, value = self._receive_message()
            while kind == _Kind.REQUEST:
                self._handle_request(*value)
                kind, value = self._receive_message()
        if kind == _Kind.RESULT:
            return value
        try:
            raise value
        finally:
            del value  # the reference cycle through the traceback would delay the release of the handle

    def release(self, object_id: int) -> None:
        """Release a handle with the next message. The garbage collector calls this, so it must not block."""
        self._released_ids.append(object_id)

    def serve_requests(self) -> NoReturn:
        while True:
            self._handle_request(*self._receive_message()[1])

    def _handle_request(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        try:
            kind, data = _Kind.RESULT, self._serializer.serialize(function(*args, **kwargs))
        except BaseException as error:  # a Rust panic is not an Exception
            kind, data = _Kind.EXCEPTION, self._serializer.serialize(error)
        self._send_message(kind, data)

    def _send_message(self, kind: _Kind, data: bytes) -> None:
        released_ids = array("Q", [self._released_ids.popleft() for _ in range(len(self._released_ids))])
        with suppress(OSError):  # the other process has ended, which the next read detects
            self._writer.write(_HEADER.pack(kind, len(released_ids), len(data)) + released_ids.tobytes())
            self._writer.write(data)
            self._writer.flush()

    def _receive_message(self) -> tuple[int, Any]:
        kind, released_count, size = _HEADER.unpack(self._read_bytes(_HEADER.size))
        released_ids = array("Q", self._read_bytes(8 * released_count))
        try:
            return kind, self._serializer.deserialize(self._read_bytes(size))
        finally:  # last, since the message may refer to an object whose proxy was collected after it was pickled
            self._serializer.release_objects(released_ids)

    def _read_bytes(self, size: int) -> bytes:
        data = self._reader.read(size)
        if len(data) < size:
            self._on_disconnect()
        return data
