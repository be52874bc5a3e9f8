"""The client of the line protocol, which restarts its program after a crash or a timeout."""

import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.protocol import wire
from tokconform.adapter_runtime.protocol.wire import Message, ProtocolError, read_field
from tokconform.remote.program import Program

MAX_RESTARTS = 200
_HANG_RESTART_COST = 8
"""A timeout is slow, so it counts as this many restarts."""
_MAX_KILL_RETRIES = 2
"""How often a request is retried after an external signal. If every retry is killed, the request is the cause."""
_MAX_RUNNING_PROGRAMS = 8
"""The built-in suites have 170 tokenizers, and each process may take hundreds of megabytes."""
_ROW_KEYS = ("texts", "ids")
_EXCEPTION_BASES = {"PanicException": BaseException, "IndexError": IndexError, "ValueError": ValueError}
"""The exceptions that properties catch by class."""
_open_connections: weakref.WeakKeyDictionary[Connection, None] = weakref.WeakKeyDictionary()


class RemoteError(Exception):
    """An exception that the tokenizer raised in the other process."""


class Connection:
    def __init__(self, start_program: Callable[[], Program], timeout: float) -> None:
        self._start_program, self._timeout = start_program, timeout
        self._lock = threading.RLock()
        self._program: Program | None = None
        self._seq = self._restart_cost = 0
        self._was_killed = False
        self._seconds_per_row: dict[str, float] = {}
        """By op, as measured on its latest response."""
        self._crashing_requests: dict[int, str] = {}
        self._crashing_texts: dict[tuple[bytes, str], str] = {}
        self.failures: list[str] = []
        self.hello = self._perform_handshake()

    def _perform_handshake(self) -> Message:
        for idle_connection in list(_open_connections)[: 1 - _MAX_RUNNING_PROGRAMS]:
            idle_connection.close()
        self._program = self._start_program()
        self._close_program = weakref.finalize(self, self._program.close)
        _open_connections[self] = None
        self._seq = 0
        hello = self._exchange_messages({"op": "hello", "protocol": wire.VERSION})
        if reason := hello.get("error") or hello.get("unsupported"):
            raise self._record_failure(f"the handshake failed: {str(reason)[:300]}")
        if hello.get("protocol") != wire.VERSION:
            version = wire.format_excerpt(hello.get("protocol"))
            raise self._record_failure(f"the program uses protocol {version} instead of {wire.VERSION}")
        return hello

    def close(self) -> None:
        """Terminate the program. The next request restarts it."""
        with self._lock:
            self._close_program()
            self._program = None
            _open_connections.pop(self, None)

    def send_request(self, request: Message) -> Message:
        wire.check_serializable(request)
        with self._lock:
            if self.failures:
                self._reject_crashing_request(request)
            try:
                response = self._send_with_retries(request)
            except ProtocolError as error:
                self._record_crashing_request(request, str(error))
                raise
        if response.get("unsupported") is not None:
            raise Unsupported(str(response["unsupported"])[:300])
        if response.get("error") is not None:
            raise _create_remote_error(response)
        return response

    def _send_with_retries(self, request: Message, retry_count: int = _MAX_KILL_RETRIES) -> Message:
        if self._restart_cost >= MAX_RESTARTS:
            raise Unsupported(f"the program was not restarted after {len(self.failures)} failures: {self.failures[0]}")
        try:
            if self._program is None:
                self._perform_handshake()
            return self._exchange_messages(request)
        except ProtocolError:
            if not (self._was_killed and retry_count):
                raise
        self._restart_cost -= 1  # external signals must not exhaust MAX_RESTARTS
        return self._send_with_retries(request, retry_count - 1)

    def _exchange_messages(self, request: Message) -> Message:
        """Send `request`. The timeout is for one row, plus three times the expected time of the other rows."""
        assert self._program
        seq, self._seq = self._seq, self._seq + 1
        row_count = max((len(request[key]) for key in _ROW_KEYS if request.get(key)), default=1)
        timeout = self._timeout + int(3 * (row_count - 1) * self._seconds_per_row.get(request["op"], 0))
        journal.record_heartbeat()
        start_time = time.monotonic()
        try:
            line = self._program.exchange_lines(wire.encode_line({"seq": seq, **request}), timeout)
            self._seconds_per_row[request["op"]] = (time.monotonic() - start_time) / row_count
            return _parse_response(line, seq)
        except ProtocolError as error:
            raise self._record_failure(str(error)) from None
        except BaseException:  # after an interrupt, the pending response would be read as the next request's
            self.close()
            raise

    def _record_failure(self, message: str) -> ProtocolError:
        """Terminate the program, whose responses are no longer in sequence, and return the error to raise."""
        assert self._program
        self._was_killed = self._program.was_killed
        self._restart_cost += _HANG_RESTART_COST if self._program.has_timed_out else 1
        self.failures.append(self.append_stderr_tail(message))
        self.close()
        return ProtocolError(self.failures[-1])

    def append_stderr_tail(self, message: str) -> str:
        with self._lock:
            stderr_tail = self._program.read_stderr_tail() if self._program else ""
        return f"{message}. Its stderr: {stderr_tail}" if stderr_tail else message

    # Every property uses the same texts, so a request that has crashed the program is not sent again.

    def _record_crashing_request(self, request: Message, error: str) -> None:
        self._crashing_requests[hash(wire.encode_line(request))] = error
        if len(texts := request.get("texts", ())) == 1 and texts[0]:
            self._crashing_texts[_get_request_key(request), self._find_crashing_substring(request, texts[0])] = error

    def _find_crashing_substring(self, request: Message, text: str) -> str:
        """Bisect `text` while one half still crashes the program."""
        middle = len(text) // 2
        for half in (text[:middle], text[middle:]) if middle else ():
            try:
                with suppress(Unsupported):
                    self._send_with_retries({**request, "texts": [half]})
            except ProtocolError:
                return self._find_crashing_substring(request, half)
        return text

    def _reject_crashing_request(self, request: Message) -> None:
        if error := self._crashing_requests.get(hash(wire.encode_line(request))):
            raise ProtocolError(error)
        request_key = _get_request_key(request)
        for (crashing_key, substring), error in self._crashing_texts.items():
            if crashing_key == request_key and any(substring in text for text in request.get("texts", ())):
                raise ProtocolError(error)


def _get_request_key(request: Message) -> bytes:
    return wire.encode_line({**request, "texts": None, "single": None})


def _parse_response(line: bytes, seq: int) -> Message:
    try:
        response = wire.parse_message(line)
    except ProtocolError as error:
        raise ProtocolError(f"stdout must contain only responses, but {error}") from None
    if response.get("seq") != seq:
        raise ProtocolError(f"the response does not repeat the 'seq' of the request: {wire.format_excerpt(line)}")
    return response


def _create_remote_error(response: Message) -> BaseException:
    """Return an exception with the class names of the remote one, on which `raises` and causes depend."""
    names = [name for name in read_field(response, "types", [str], [])[:20] if name.isascii() and name.isidentifier()]
    error_class: Any = next((_EXCEPTION_BASES[name] for name in names if name in _EXCEPTION_BASES), RemoteError)
    for name in reversed(names):
        error_class = type(name, (error_class,), {})
    error: BaseException = error_class(str(response["error"])[:1000])
    return error
