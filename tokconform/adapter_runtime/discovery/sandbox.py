"""Call a method whose purpose is unknown: on a copy of the tokenizer, and with no access to files or networks."""

from __future__ import annotations

import atexit
import copy
import inspect
import io
import re
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from types import FrameType
from typing import Any

from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.introspection import get_attributes

_EXTERNAL_MODULES = ("_socket", "socket", "ssl", "_posixsubprocess", "_winapi", "_sqlite3", "sqlite3", "_ctypes")
_OS_MODULES = ("posix", "nt")
_PURE_OS_FUNCTIONS = ("fspath", "getpid", "cpu_count", "sched_getaffinity", "urandom")
_PROCESS_FUNCTIONS = re.compile(r"system|fork.*|exec[lv].*|.*spawn.*|kill.*|_exit|abort|input|breakpoint|sleep")
_NETWORK_FUNCTIONS = re.compile(r".*(download|pretrained).*", re.IGNORECASE)
_FILE_FUNCTIONS = re.compile(r"open|(?!_).*(save|train|from_?file).*", re.IGNORECASE)
_TRUSTED_PACKAGES = ("importlib", "_frozen_importlib", "linecache", "logging")
_MAX_EVENT_COUNT = 1_000_000
"""An argument of the wrong type can make a loop endless."""


class CallBlocked(BaseException):
    """A probe attempted a side effect. It is not an Exception, so that the method does not handle it."""


class _Guard:
    """A profile function, which can abort a call to a native function before it starts.

    Unlike an audit hook, it can be removed, and it sees the methods of a native library.
    """

    def __init__(self, allows_files: bool) -> None:
        self.allows_files, self.is_active = allows_files, True
        self.blocked_name = ""
        self._event_count = 0

    def __call__(self, frame: FrameType, event: str, function: Any) -> None:
        if not self.is_active:  # a thread that the probe started has outlived it
            sys.setprofile(None)
            return
        self._event_count += 1
        is_endless = self._event_count > _MAX_EVENT_COUNT and not self.allows_files
        if event == "c_call" and (is_endless or self._is_forbidden(function)) and not _is_trusted(frame):
            self.blocked_name = function.__name__
            raise CallBlocked(self.blocked_name)

    def _is_forbidden(self, function: Any) -> bool:
        name = function.__name__
        module = function.__module__ or type(function.__self__).__module__
        if module in _EXTERNAL_MODULES or _PROCESS_FUNCTIONS.fullmatch(name) or _NETWORK_FUNCTIONS.fullmatch(name):
            return True
        is_file_access = _FILE_FUNCTIONS.fullmatch(name) or (module in _OS_MODULES and name not in _PURE_OS_FUNCTIONS)
        return bool(is_file_access) and not self.allows_files


def _is_trusted(frame: FrameType) -> bool:
    """Return whether `frame` is part of an import, a warning or a log message that the probe started."""
    for caller, _ in traceback.walk_stack(frame):
        module = caller.f_globals.get("__name__", "")
        if module.startswith(("tokconform.", *_TRUSTED_PACKAGES)):
            return not module.startswith("tokconform.")
    return False


@contextmanager
def block_side_effects(allows_files: bool = False) -> Iterator[None]:
    """Raise `CallBlocked` if the block, or a thread that it starts, would use a socket, a process or a file."""
    guard = _Guard(allows_files)
    previous_function, previous_thread_function = sys.getprofile(), threading.getprofile()
    with redirect_stdout(io.StringIO()):
        threading.setprofile(guard)
        sys.setprofile(guard)
        try:
            yield
        finally:
            guard.is_active = False
            sys.setprofile(previous_function if callable(previous_function) else None)
            threading.setprofile(previous_thread_function)
            if guard.blocked_name:
                raise CallBlocked(guard.blocked_name)


def copy_object(original: Any) -> Any:
    """Copy each attribute of `original`, and share those that cannot be copied, such as a lock.

    This bypasses the class's own pickling, which may be missing or wrong.
    """
    with ExceptionCapture():
        clone = object.__new__(type(original))
        _prevent_finalization([clone])
        memo = {id(original): clone}
        for name, value in get_attributes(original).items():
            attribute_memo = dict(memo)  # a failed copy leaves incomplete objects in its memo
            with ExceptionCapture():
                value = _copy_deeply(value, attribute_memo)
                memo = attribute_memo
            if inspect.ismemberdescriptor(getattr(type(clone), name, None)):
                object.__setattr__(clone, name, value)
            else:
                vars(clone)[name] = value
        return clone
    with ExceptionCapture():  # a native class
        return _copy_deeply(original, {})
    raise Unsupported("the tokenizer cannot be copied")


def _copy_deeply(value: Any, memo: dict[int, Any]) -> Any:
    try:
        return copy.deepcopy(value, memo)
    finally:
        _prevent_finalization(memo.values())


def _prevent_finalization(copies: Iterable[object]) -> None:
    """Keep each of `copies` that has a finalizer alive, since that may delete what the original still uses."""
    for value in copies:
        if inspect.isfunction(getattr(type(value), "__del__", None)):
            atexit.register(_remove_finalizer, value)


def _remove_finalizer(value: object) -> None:
    with ExceptionCapture():
        members = {"__slots__": (), "__del__": lambda self: None}
        object.__setattr__(value, "__class__", type(type(value).__name__, (type(value),), members))
