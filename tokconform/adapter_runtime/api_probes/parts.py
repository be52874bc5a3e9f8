"""The parts of the fingerprint that consist of API calls."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.api_probes import changes, chats, encoding, loading, tokens
from tokconform.adapter_runtime.api_probes.behavior import MAX_SMALL_VOCABULARY_SIZE
from tokconform.adapter_runtime.api_probes.prober import Prober
from tokconform.adapter_runtime.dispatch import run_in_owning_process
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.process_state import suppress_diagnostics, suppress_stderr

_MAX_COPIED_VOCABULARY_SIZE = 65_536


@dataclass(frozen=True)
class ApiPart:
    make_calls: Callable[[Prober], None]
    max_vocabulary_size: float = math.inf
    is_portable: bool = False
    """Whether it has only valid, ordinary calls, whose results no release of the library may change."""


API_PARTS = {
    "batch-options": ApiPart(encoding.probe_ordinary_batches, is_portable=True),
    "overflow-windows": ApiPart(encoding.probe_overflow_windows, is_portable=True),
    "text-calls": ApiPart(encoding.probe_texts),
    "split-word-calls": ApiPart(encoding.probe_split_words),
    "target-calls": ApiPart(encoding.probe_targets),
    "unusual-arguments": ApiPart(encoding.probe_unusual_arguments),
    "pad-calls": ApiPart(encoding.probe_padding),
    "alignment-calls": ApiPart(encoding.probe_alignment),
    "decode-calls": ApiPart(tokens.probe_decoding),
    "token-calls": ApiPart(tokens.probe_tokens),
    "sequence-calls": ApiPart(tokens.probe_sequences),
    "attributes": ApiPart(tokens.probe_attributes),
    "chat-calls": ApiPart(chats.probe_own_template),
    "template-engine": ApiPart(chats.probe_fixed_template),
    "after-add-tokens": ApiPart(changes.probe_added_tokens, _MAX_COPIED_VOCABULARY_SIZE),
    "after-add-special-tokens": ApiPart(changes.probe_special_tokens, _MAX_COPIED_VOCABULARY_SIZE),
    "after-settings": ApiPart(changes.probe_settings, _MAX_COPIED_VOCABULARY_SIZE),
    "after-saving": ApiPart(loading.probe_saving, _MAX_COPIED_VOCABULARY_SIZE),
    "after-pickling": ApiPart(loading.probe_pickling, MAX_SMALL_VOCABULARY_SIZE),
    "after-template-settings": ApiPart(changes.probe_template_settings, MAX_SMALL_VOCABULARY_SIZE),
    "after-several-changes": ApiPart(changes.probe_change_sequences, MAX_SMALL_VOCABULARY_SIZE),
    "loader-arguments": ApiPart(loading.probe_loader_arguments, MAX_SMALL_VOCABULARY_SIZE),
}


class FrozenDatetime(datetime):
    """A fixed clock, so that a chat template that renders the current date is deterministic."""

    @classmethod
    def now(cls, tz: Any = None) -> FrozenDatetime:
        return cls(2025, 1, 1, tzinfo=tz)


@run_in_owning_process
def run_api_probes(adapter: Adapter, name: str, words: Sequence[str]) -> list[str]:
    """Make the calls of the part `name`, and return their results. `words` are texts of the tokenizer's tokens."""
    from unittest.mock import patch  # it imports asyncio, which would slow every start

    part, tokenizer = API_PARTS[name], adapter.wrapped
    if adapter.library != "transformers" or tokenizer is None or len(adapter.vocabulary) > part.max_vocabulary_size:
        raise Unsupported("the part does not apply to this tokenizer")
    with (
        suppress_diagnostics(),
        suppress_stderr(),
        patch("transformers.utils.chat_template_utils.datetime", FrozenDatetime),
    ):
        _reset_call_state(tokenizer)
        try:
            prober = Prober(tokenizer, words, name)
            part.make_calls(prober)
        finally:
            _reset_call_state(tokenizer)
    return prober.results


def _reset_call_state(tokenizer: Any) -> None:
    """Undo what a call leaves behind in the tokenizer: its padding, its truncation and the mode for targets."""
    with ExceptionCapture():
        tokenizer("a")
