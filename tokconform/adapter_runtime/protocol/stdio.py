"""Load a tokenizer and serve the line protocol on stdin and stdout."""

from __future__ import annotations

import gc
import json
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from tokconform.adapter_runtime.checkout import Checkout
from tokconform.adapter_runtime.errors import TokconformError
from tokconform.adapter_runtime.loading.source import LocalSource
from tokconform.adapter_runtime.process_state import GC_THRESHOLD
from tokconform.adapter_runtime.processes import detach_standard_streams
from tokconform.adapter_runtime.protocol.server import serve_requests

_KEEPALIVE_INTERVAL_SECONDS = 5


def main(arguments: Sequence[str]) -> int:
    """Serve one side of a diff. `arguments` are `[WORKING_TREE CHECKOUT_DIRECTORY] SPEC LOADER_ARGS_JSON`."""
    *checkout_paths, spec, args_json = arguments
    if checkout_paths:
        Checkout(*map(Path, checkout_paths)).redirect_imports()
    gc.set_threshold(GC_THRESHOLD)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        serve_source(LocalSource(spec, json.loads(args_json)))
    except TokconformError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


def serve_source(source: LocalSource) -> None:
    requests, responses = detach_standard_streams()
    with suppress(BrokenPipeError), requests, responses:
        with _send_keepalives(responses):
            adapter = source.load()
        serve_requests(adapter, requests, responses)


@contextmanager
def _send_keepalives(responses: IO[bytes]) -> Iterator[None]:
    """Write blank lines, so that the client does not time out during a long download."""
    stop_event = threading.Event()

    def write_blank_lines() -> None:
        while not stop_event.wait(_KEEPALIVE_INTERVAL_SECONDS):
            os.write(responses.fileno(), b"\n")

    thread = threading.Thread(target=write_blank_lines, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
