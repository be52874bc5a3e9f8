"""Process-wide settings, which a worker applies both to itself and to its runtime process."""

from __future__ import annotations

import gc
import logging
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.dispatch import enter_in_both_processes, run_in_both_processes
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.memory import pause_garbage_collection

GC_THRESHOLD = 200_000


@run_in_both_processes
def configure_worker(journal_path: Path) -> None:
    journal.current_journal = journal.Journal(journal_path)
    # A worker is killed, so the supervisor deletes its temporary files, which it finds by this prefix. A separate
    # TMPDIR would hide the caches that libraries such as tiktoken keep in the user's TMPDIR.
    tempfile.template = f"{journal_path.parent.name}-"
    gc.set_threshold(GC_THRESHOLD)


@run_in_both_processes
def set_crash_predicates(predicates: Sequence[Callable[[Input | str], bool]]) -> None:
    journal.crash_predicates[:] = predicates


@run_in_both_processes
@cache  # only the first call freezes; `gc.get_freeze_count` takes linear time
def freeze_loaded_objects() -> None:
    """Exclude the objects that the library imported from the garbage collections that Hypothesis triggers."""
    gc.freeze()


@run_in_both_processes
def disable_library_parallelism() -> None:
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")


@enter_in_both_processes
@contextmanager
def suppress_diagnostics() -> Iterator[None]:
    """Suppress logging and warnings. Properties trigger many, and `-W error` must not turn them into findings."""
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with pause_garbage_collection(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(level)


@enter_in_both_processes
@contextmanager
def suppress_stderr() -> Iterator[None]:
    """Redirect the file descriptor, since Rust prints every panic to it."""
    original_descriptor = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as null_device:
            os.dup2(null_device.fileno(), 2)
        yield
    finally:
        os.dup2(original_descriptor, 2)
        os.close(original_descriptor)
