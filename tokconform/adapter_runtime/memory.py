"""Keep Python's cycle collector from rescanning millions of ids, which would double the time of a run."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def collect_garbage() -> None:
    """Run a full collection, which includes the objects that a worker has frozen."""
    gc.unfreeze()
    gc.collect()
    gc.collect()  # the first one released the values of weak dictionaries, which have cycles of their own
