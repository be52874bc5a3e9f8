"""Call a tokenizer to learn about it, where a failure is a result and not a finding."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported

T = TypeVar("T")


def try_call_on_text(function: Callable[[str], T], text: str) -> T | None:
    """Return `function(text)`, or None if it raises. A property reports that exception."""
    if journal.is_crashing_input(text):
        return None
    with journal.record_temporary_entry([text]), ExceptionCapture():
        return function(text)
    return None


def call_if_supported(function: Callable[[], T]) -> T | None:
    """Return `function()`, or None if it raises `Unsupported`."""
    try:
        return function()
    except Unsupported:
        return None
