"""Whether a tokenizer decodes the frames of a CTC model, and with which tokens."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.dispatch import run_in_owning_process
from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.probes import call_if_supported, try_call_on_text

_BLANK_ID_NAMES = ("blank_token_id", "blank_id", "blank_index", "blank_idx")
_BLANKS, _DELIMITERS = ("<blank>", "<blk>"), ("|", "<space>")


@dataclass(frozen=True)
class CtcTokens:
    blank_id: int
    delimiter_id: int | None
    delimiter_text: str
    """The text that the word delimiter decodes to."""


def is_named_ctc(cls: type) -> bool:
    return any("CTC" in base.__name__ or "Ctc" in base.__name__ for base in cls.__mro__)


def separate_repeats(ids: Sequence[int], blank_id: int) -> list[int]:
    """Return the frames that decode to `ids`: a blank is between each two equal ones."""
    frames: list[int] = []
    for id in ids:
        frames += [blank_id, id] if frames[-1:] == [id] else [id]
    return frames


def _list_declared_blank_ids(adapter: Adapter) -> list[int]:
    ids = [getattr(adapter.wrapped, name, None) for name in _BLANK_ID_NAMES]
    return [id for id in ids if isinstance(id, int)]


def is_ctc_decoder(adapter: Adapter) -> bool:
    """Return whether the class declares CTC. A blank alone does not, since a transducer's repeats are not merged."""
    if "group_tokens" in adapter.decode_options or is_named_ctc(type(adapter.wrapped)):
        return True
    for blank_id in _list_declared_blank_ids(adapter):
        id = blank_id // 2 or 5  # neither the blank nor one of the usual special tokens
        with ExceptionCapture():
            return adapter.decode([id, id]) == adapter.decode([id]) != adapter.decode([id, blank_id, id])
    return False


@run_in_owning_process
def find_ctc_tokens(adapter: Adapter) -> CtcTokens | None:
    if not is_ctc_decoder(adapter):
        return None
    tokenizer, vocabulary = adapter.wrapped, call_if_supported(lambda: adapter.vocabulary) or {}
    blank_ids = [*_list_declared_blank_ids(adapter), *map(vocabulary.get, _BLANKS), adapter.special_ids.get("pad")]
    if (blank_id := next((id for id in blank_ids if id is not None), None)) is None:
        return None
    delimiter = getattr(tokenizer, "word_delimiter_token", None)
    if not hasattr(tokenizer, "word_delimiter_token"):
        letter = next(filter(str.isalpha, vocabulary), "")
        space_ids = try_call_on_text(adapter.ids_of, f"{letter} {letter}") or ()
        delimiter = next((token for token in _DELIMITERS if vocabulary.get(token) in space_ids), None)
    delimiter_id = vocabulary.get(str(delimiter)) if delimiter else None
    return CtcTokens(blank_id, delimiter_id, getattr(tokenizer, "replace_word_delimiter_char", " "))
