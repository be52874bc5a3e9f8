"""Load the SentencePiece model that a port was built from, in the interpreter that has the library."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.dispatch import run_in_runtime_process


@run_in_runtime_process
def load_sentencepiece_model(path: str) -> Adapter | None:
    """Return the model at `path`, or None if sentencepiece is not installed or the file has another format."""
    if not find_spec("sentencepiece"):
        return None

    from tokconform.adapter_runtime.libraries.sentencepiece import SentencePieceAdapter, load_file

    try:
        return SentencePieceAdapter(load_file(Path(path), {}))
    except (OSError, RuntimeError):
        return None
