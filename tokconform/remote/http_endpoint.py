"""JSON over HTTP, to one host. Credentials are sent only to that host, and never appear in a message."""

import os
import re
import ssl
import threading
import time
import weakref
from base64 import b64encode
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import unquote, urlsplit

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.errors import LoadError, NotEvaluated, describe_error
from tokconform.adapter_runtime.loading.credentials import MASK
from tokconform.adapter_runtime.protocol import wire
from tokconform.adapter_runtime.protocol.wire import HttpStatusError, Message, ProtocolError

API_KEY_VARIABLE = "TOKCONFORM_API_KEY"
_RETRYABLE_STATUSES = (429, 502, 503, 504)
_AUTHORIZATION_STATUSES = (401, 403)
_CONNECTION_CLOSED_ERRORS = (ConnectionError, ssl.SSLEOFError, ssl.SSLZeroReturnError)
_RETRY_DELAY_SECONDS = (0.5, 2, 5)
_MAX_FAILED_REQUESTS = 25
"""After this many distinct requests without a response, no more are sent. Every one may cost two timeouts."""


class Endpoint:
    def __init__(self, url: str, timeout: float) -> None:
        if re.search(r"//.*[/?#].*@", url):
            raise LoadError("write any /, ? or # in a password, and any @ after the host, with its % escape")
        try:
            parts = urlsplit(url)
            connection_class = HTTPSConnection if parts.scheme == "https" else HTTPConnection
            self._connection = connection_class(
                parts.hostname or "", parts.port or connection_class.default_port, timeout=timeout
            )
        except ValueError, HTTPException:
            parts = urlsplit("")
        if not parts.hostname or not re.fullmatch(r"[!-~]*", parts.path + parts.query):
            raise LoadError("write it as http://host:port or https://host:port, with a path if the server has one")
        weakref.finalize(self, self._connection.close)
        self._prefix = re.sub(r"(/v1)?(/tokenize)?/*$", "", parts.path, count=1)
        self._query = f"?{parts.query}" if parts.query else ""
        self._headers = {"Content-Type": "application/json"}
        credentials = os.environ.get(API_KEY_VARIABLE, "").strip()
        if parts.username is not None:
            credentials = b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode()).decode()
            self._headers["Authorization"] = f"Basic {credentials}"
        elif not re.fullmatch(r"[ -~]*", credentials):
            raise LoadError(f"{API_KEY_VARIABLE} contains a character that is invalid in a header")
        elif credentials:
            self._headers["Authorization"] = f"Bearer {credentials}"
        url_secrets = [parts.password or parts.username or "", *re.findall(r"=([^&]+)", parts.query)]
        self._secrets = sorted({credentials, *url_secrets, *map(unquote, url_secrets)} - {""}, key=len, reverse=True)
        self._lock = threading.Lock()
        self._health_check_request: tuple[str, Message | None] | None = None
        """The first successful request, which is repeated to check that the server is still up."""
        self._failed_requests: dict[str, str] = {}
        self._outage_message = ""

    def send_request(self, path: str, request: Message | None = None) -> Message:
        """POST `request` to `path`, or GET `path` if `request` is None."""
        wire.check_serializable(request or {})
        with self._lock:
            status, body = self._send_with_retry(path, request)
        if status != 200:
            status_error = HttpStatusError(f"{path} returned status {status}: {self._describe_response(status, body)}")
            status_error.status = status
            raise status_error
        try:
            return wire.parse_message(body)
        except ProtocolError:
            description = self._describe_response(status, body)
            raise ProtocolError(f"{path} did not return a JSON object: {description}") from None

    def _describe_response(self, status: int, body: bytes) -> str:
        if 300 <= status < 400:
            return "a redirect is not followed, so use its target URL"
        if status in _AUTHORIZATION_STATUSES:
            if "Authorization" in self._headers:
                return "the server rejects the credentials"
            return f"put a key in {API_KEY_VARIABLE}"
        return self.mask_secrets(" ".join(body[:100_000].decode(errors="replace").split()))[:300]

    def mask_secrets(self, text: str) -> str:
        """Mask the credentials in `text`, since a server may echo its request."""
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def _send_with_retry(self, path: str, request: Message | None) -> tuple[int, bytes]:
        """Send `request` up to twice. No response is the tokenizer's bug only if it recurs while the server is up."""
        key = repr((path, request))
        if key not in self._failed_requests:
            if self._outage_message:
                raise NotEvaluated(self._outage_message)
            for _ in range(2):
                try:
                    status, body = self._send_with_backoff(path, request)
                except ProtocolError as error:
                    message = str(error)
                    self._require_server(message)
                    continue
                if status == 200:
                    self._health_check_request = self._health_check_request or (path, request)
                elif status in _AUTHORIZATION_STATUSES and self._health_check_request:
                    # The key has expired, or a gateway filters some texts.
                    raise NotEvaluated(f"{path} returned status {status}: {self._describe_response(status, body)}")
                return status, body
            self._failed_requests[key] = message
            if len(self._failed_requests) >= _MAX_FAILED_REQUESTS:
                self._outage_message = f"{_MAX_FAILED_REQUESTS} requests got no response, so no more were sent"
        raise ProtocolError(self._failed_requests[key])

    def _require_server(self, message: str) -> None:
        """Raise if the server is down. `message` describes the request that has just failed."""
        if self._health_check_request is None:
            raise ProtocolError(message)
        with suppress(ProtocolError):
            if self._send_with_backoff(*self._health_check_request)[0] == 200:
                return
        self._outage_message = (
            f"{message}. The server has not responded since. Restart it; if this recurs, that request crashes it"
        )
        raise NotEvaluated(self._outage_message)

    def _send_with_backoff(self, path: str, request: Message | None) -> tuple[int, bytes]:
        """Raise ProtocolError if there is no response, or if the server stays busy."""
        try:
            for delay in (0, *_RETRY_DELAY_SECONDS):
                time.sleep(delay)
                try:
                    status, body = self._perform_request(path, request)
                except _CONNECTION_CLOSED_ERRORS:  # a server may close a connection that it kept alive
                    status, body = self._perform_request(path, request)
                if status not in _RETRYABLE_STATUSES:
                    return status, body
            cause = f"status {status}: {self._describe_response(status, body)}"
        except (OSError, HTTPException) as error:
            cause = describe_error(error) if isinstance(error, OSError) else "the response is not HTTP"
        raise ProtocolError(f"the server did not respond to {path} {wire.format_excerpt(request)}: {cause}")

    def _perform_request(self, path: str, request: Message | None) -> tuple[int, bytes]:
        method, data = ("GET", None) if request is None else ("POST", wire.encode_line(request))
        journal.record_heartbeat()
        try:
            self._connection.request(method, self._prefix + path + self._query, data, self._headers)
            with self._connection.getresponse() as response:
                body = response.read(wire.MAX_LINE_BYTES + 1)
            if len(body) > wire.MAX_LINE_BYTES:
                raise ProtocolError(f"the response of {path} is longer than {wire.MAX_LINE_BYTES:,} bytes")
        except BaseException:
            self._connection.close()
            raise
        return response.status, body
