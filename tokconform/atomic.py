"""Replace a file atomically, so that a killed process or a full disk never leaves a partial file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def open_replacement(path: Path, mode: int | None = None) -> Iterator[IO[bytes]]:
    """Open a file that replaces `path` unless the block raises. A symbolic link stays a link.

    `mode` applies only if `path` does not exist; an existing file keeps its mode.
    """
    target = path.resolve()
    temporary_path = target.with_name(f".tokconform-{os.urandom(4).hex()}.tmp")
    mode = target.stat().st_mode if target.exists() else mode
    try:
        with temporary_path.open("xb") as file:
            if mode is not None:
                temporary_path.chmod(mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)
