"""Measure which lines of the user's own tokenizer class the checks execute."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from types import CodeType
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.dispatch import run_in_owning_process
from tokconform.adapter_runtime.introspection import list_code_objects, unwrap_function
from tokconform.adapter_runtime.user_code import is_installed_path

_TOOL_IDS = (3, 4)
"""`sys.monitoring` reserves the other ids for debuggers, coverage.py, profilers and optimizers."""
_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
_monitoring: Any = getattr(sys, "monitoring", None)
_is_paused = False


@dataclass(frozen=True)
class UnreachedCode:
    """The lines of one method that no check executed."""

    method: str
    """The qualified name."""
    file: str
    lines: Sequence[int]
    is_called: bool


def intersect_unreached_code(first: Sequence[UnreachedCode], second: Sequence[UnreachedCode]) -> list[UnreachedCode]:
    """Return the code that is unreached in both `first` and `second`."""
    second_by_method = {(code.file, code.method): code for code in second}
    intersection = []
    for code in first:
        other = second_by_method.get((code.file, code.method))
        if other and (lines := sorted(set(code.lines).intersection(other.lines))):
            intersection.append(replace(code, lines=lines, is_called=code.is_called or other.is_called))
    return intersection


@contextmanager
def pause_coverage() -> Iterator[None]:
    """Do not count the lines that the block executes."""
    global _is_paused
    was_paused, _is_paused = _is_paused, True
    try:
        yield
    finally:
        _is_paused = was_paused


class CoverageMonitor:
    """A reusable context manager that records the executed lines of `methods`. Each line raises one event."""

    def __init__(self, methods: dict[str, list[CodeType]]) -> None:
        self._methods = methods
        self._unreached_lines = {code: _list_lines(code) for codes in methods.values() for code in codes}
        self._tool_id: int | None = None
        self._is_complete = True

    def __enter__(self) -> None:
        self._tool_id = next((id for id in _TOOL_IDS if _monitoring.get_tool(id) is None), None)
        if self._tool_id is None:
            self._is_complete = False
            return
        _monitoring.use_tool_id(self._tool_id, "tokconform")
        _monitoring.register_callback(self._tool_id, _monitoring.events.LINE, self._record_line)
        for code, lines in self._unreached_lines.items():
            if lines:
                _monitoring.set_local_events(self._tool_id, code, _monitoring.events.LINE)

    def __exit__(self, *_: object) -> None:
        if self._tool_id is not None:
            for code in self._unreached_lines:
                _monitoring.set_local_events(self._tool_id, code, 0)
            _monitoring.register_callback(self._tool_id, _monitoring.events.LINE, None)
            _monitoring.free_tool_id(self._tool_id)

    def _record_line(self, code: CodeType, line: int) -> object:
        if _is_paused:
            return None
        self._unreached_lines.get(code, set()).discard(line)
        return _monitoring.DISABLE

    def list_unreached_code(self) -> list[UnreachedCode] | None:
        """Return the methods with unreached lines, or None if other tools held every tool id."""
        if not self._is_complete:
            return None
        unreached_code = []
        for name, codes in self._methods.items():
            if lines := sorted({line for code in codes for line in self._unreached_lines[code]}):
                is_called = any(self._unreached_lines[code] != _list_lines(code) for code in codes)
                unreached_code.append(UnreachedCode(name, _shorten_path(codes[0].co_filename), lines, is_called))
        return unreached_code


@run_in_owning_process
def create_coverage_monitor(adapter: Adapter) -> CoverageMonitor | None:
    """Return None if the tokenizer has no class of the user's, or the interpreter has no `sys.monitoring`."""
    members: dict[str, tuple[type, object]] = {}
    for owner in (adapter, adapter.wrapped):
        for cls in reversed(type(owner).__mro__):
            members.update({name: (cls, member) for name, member in vars(cls).items()})
    codes_by_name = {name: _list_user_code(member) for name, (_, member) in members.items()}
    # The constructor, and what it calls, ran before the monitor started.
    excluded_names = list(_CONSTRUCTORS)
    for name in excluded_names:
        for code in codes_by_name.pop(name, ()):
            excluded_names += code.co_names
    methods = {f"{members[name][0].__name__}.{name}": codes for name, codes in codes_by_name.items() if codes}
    return CoverageMonitor(methods) if methods and _monitoring else None


def _list_user_code(member: object) -> list[CodeType]:
    """Return the code of a method or property and of its nested functions, unless it is installed or generated."""
    function = unwrap_function(member)
    if not inspect.isfunction(function) or function.__code__.co_name.startswith("__annotate"):
        return []
    path = function.__code__.co_filename
    return [] if path.startswith("<") or is_installed_path(path) else list_code_objects(function)


def _list_lines(code: CodeType) -> set[int]:
    """Return the lines of the body. The first line raises no event unless the body is on it."""
    lines = {line for _, _, line in code.co_lines() if line}
    return lines - {code.co_firstlineno}


def _shorten_path(path: str) -> str:
    return str(Path(path).relative_to(Path.cwd())) if Path(path).is_relative_to(Path.cwd()) else path
