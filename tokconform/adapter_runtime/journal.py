"""Record a worker's next tokenizer input in shared memory, so that the supervisor can read it after a crash.

In an unsupervised process, nothing is recorded and no input is known to crash.
"""

from __future__ import annotations

import mmap
import os
import pickle
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from tokconform.adapter_runtime.inputs import Input

T = TypeVar("T")
Entry = Sequence[Input | str]

_HEADER = struct.Struct("QqQQ")
"""The event count, the running check's index plus 1, the entry's size, and the event count at the entry's write."""
_JOURNAL_BYTES = 16 << 20


class Journal:
    """The latest entry, in a file that both processes map into memory."""

    def __init__(self, path: Path) -> None:
        with path.open("a+b") as file:
            if not file.tell():
                # On a full disk, writing to a mapped page of a sparse file raises SIGBUS instead of OSError.
                if hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(file.fileno(), 0, _JOURNAL_BYTES)
                else:
                    file.truncate(_JOURNAL_BYTES)
            self._memory = mmap.mmap(file.fileno(), _JOURNAL_BYTES)

    @property
    def event_count(self) -> int:
        """A counter that increases as long as the worker makes progress."""
        return int(_HEADER.unpack_from(self._memory)[0])

    @property
    def check_index(self) -> int | None:
        """The index of the running check in the plan, or None while the tokenizer loads."""
        check_number = int(_HEADER.unpack_from(self._memory)[1])
        return check_number - 1 if check_number else None

    @property
    def call_index(self) -> int:
        """The number of heartbeats since the latest entry."""
        return self.event_count - int(_HEADER.unpack_from(self._memory)[3])

    def begin_check(self, check_index: int | None) -> None:
        event_count = self.event_count + 1
        check_number = 0 if check_index is None else check_index + 1
        _HEADER.pack_into(self._memory, 0, event_count, check_number, 0, event_count)

    def write_entry(self, entry: Entry) -> None:
        event_count, check_number, *_ = _HEADER.unpack_from(self._memory)
        data = pickle.dumps(entry, protocol=4)
        if len(data) > _JOURNAL_BYTES - _HEADER.size:
            data = b""
        # Clear the size first, so that a worker killed during the write leaves no partial entry.
        _HEADER.pack_into(self._memory, 0, event_count, check_number, 0, event_count)
        self._memory[_HEADER.size : _HEADER.size + len(data)] = data
        _HEADER.pack_into(self._memory, 0, event_count + 1, check_number, len(data), event_count + 1)

    def record_heartbeat(self) -> None:
        struct.pack_into("Q", self._memory, 0, self.event_count + 1)

    def read_entry(self) -> Entry:
        size = _HEADER.unpack_from(self._memory)[2]
        entry: Entry = pickle.loads(self._memory[_HEADER.size : _HEADER.size + size]) if size else []
        return entry

    def close(self) -> None:
        self._memory.close()


current_journal: Journal | None = None
crash_predicates: list[Callable[[Input | str], bool]] = []
"""Predicates that match the inputs that crashed an earlier worker, which this worker must skip."""


def record_entry(entry: Entry) -> None:
    if current_journal:
        current_journal.write_entry(entry)


def record_heartbeat() -> None:
    """Restart the timeout, which applies to one call. One entry may require many calls."""
    if current_journal:
        current_journal.record_heartbeat()


def iterate_with_heartbeats(items: Iterable[T]) -> Iterator[T]:
    """Yield `items` with a heartbeat before each, for a loop that calls the tokenizer once per item."""
    for item in items:
        record_heartbeat()
        yield item


@contextmanager
def record_temporary_entry(entry: Entry) -> Iterator[None]:
    """Record `entry` for the duration of the block, then restore the previous entry."""
    previous_entry = current_journal.read_entry() if current_journal else []
    record_entry(entry)
    try:
        yield
    finally:
        record_entry(previous_entry)


def is_crashing_input(input: Input | str) -> bool:
    return any(predicate(input) for predicate in crash_predicates)
