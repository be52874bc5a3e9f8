"""Record the JSON files that the user's code opens while it loads, since one may be the wrapper's reference."""

from __future__ import annotations

import builtins
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_paths_by_identity: dict[str, list[str]] = {}
"""A module reads its files only when it is first imported, so a later load of the same spec keeps them."""


class _RecordingOpen:
    """Replaces `open`. Unlike an audit hook, it can be removed, so it is safe in the user's own process."""

    def __init__(self, open_file: Callable[..., Any], paths: list[str]) -> None:
        self._open_file = open_file
        self.paths = paths

    def __call__(self, file: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(file, (str, os.PathLike)) and str(file).endswith(".json"):
            path = os.path.realpath(file)
            if path not in self.paths:
                self.paths.append(path)
        return self._open_file(file, *args, **kwargs)


@contextmanager
def record_opened_files(identity: str) -> Iterator[list[str]]:
    """Provide the list of paths for the source with `identity`, which grows as the block opens files."""
    paths = _paths_by_identity.setdefault(identity, [])
    original_functions = builtins.open, io.open
    builtins.open = io.open = recording_open = _RecordingOpen(builtins.open, paths)
    try:
        yield paths
    finally:
        builtins.open, io.open = original_functions
        recording_open.paths = []  # a module that was imported meanwhile may have kept it
