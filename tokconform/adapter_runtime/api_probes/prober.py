"""Select the arguments of probe calls, and record their results."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any, TypeVar
from zlib import crc32

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.attribution import is_resource_error
from tokconform.adapter_runtime.errors import ExceptionCapture, NotEvaluated, Unsupported, describe_error

T = TypeVar("T")

OMITTED: Any = object()
"""The value of an option that is not passed."""
RAISES = "raises"
TOKEN_FLAGS = ("special", "lstrip", "rstrip", "single_word", "normalized")

_FRAGMENTS = (
    *("a", "I", "the", "The", "HELLO", "camelCase", "unbelievable", "aaa", "7", "2025", "3.14", "x_y", "@@", "##"),
    *(".", ",", "!", "?", "'", '"', "n't", "'s", "'m", "'ve", "'re", "it's", "(a)", "-", "$", "~", "<", "\u2014"),
    *("caf\xe9", "E\u0301", "Stra\xdfe", "\u0130", "\ufb01", "\uff21", "\u4e16\u754c", "\u043c\u0438\u0440"),
    *("\U0001f600", "\u2581", "\x00", "\u200b", "\xad", "\ufffd", ""),
)
_SEPARATORS = (" ", " ", " ", " ", "", "", "  ", "\n", "\t", " \n ", "\xa0")
_EDGES = ("", "", "", "", " ", "  ", "\n")


class Prober:
    """Calls `tokenizer`, and appends each result to `results` as JSON."""

    def __init__(self, tokenizer: Any, words: Sequence[str], part_name: str) -> None:
        self.words = words or ["a"]
        """Texts of tokens from the whole range of the vocabulary."""
        self.results: list[str] = []
        self._state = crc32(part_name.encode())
        self.set_tokenizer(tokenizer)

    def set_tokenizer(self, tokenizer: Any, new_tokens: Sequence[str] = ()) -> None:
        """Probe `tokenizer` from now on, with texts that contain its special and added tokens, and `new_tokens`."""
        self.tokenizer = tokenizer
        special_tokens = self.evaluate(lambda: sorted(tokenizer.all_special_tokens)) or []
        added_tokens = self.evaluate(lambda: sorted(tokenizer.get_added_vocab())) or []
        tokens = [*special_tokens[:5], *special_tokens[-5:], *added_tokens[:3], *added_tokens[-3:]]
        self.tokens = [*dict.fromkeys(tokens), *list(new_tokens) * 3] or ["<s>"]
        self.can_pad = self.read_attribute("pad_token") is not None
        self.size = self.evaluate(lambda: len(tokenizer)) or 1
        token_ids = self.evaluate(lambda: tokenizer.convert_tokens_to_ids(self.tokens)) or []
        self.token_ids = [id for id in token_ids if id is not None] or [0]

    def evaluate(self, function: Callable[[], T]) -> T | None:
        """Record and return `function()`. If it raises, record only that, and return None."""
        journal.record_heartbeat()
        with ExceptionCapture() as capture:
            result = function()
            self.results.append(json.dumps(result, sort_keys=True, default=_convert_to_json_value))
            return result
        if is_resource_error(description := describe_error(capture.error)):
            raise NotEvaluated(f"the machine ran out of memory, disk space or file descriptors: {description}")
        if isinstance(capture.error, ImportError):
            raise Unsupported("the call needs an optional package")
        self.results.append(RAISES)
        return None

    def call(self, method: str, /, *args: Any, **kwargs: Any) -> Any:
        return self.evaluate(lambda: getattr(self.tokenizer, method)(*args, **kwargs))

    def call_on_copies(self, method: str, /, *args: Any, **kwargs: Any) -> Any:
        """Call a method that may modify its arguments."""
        return self.call(method, *deepcopy(args), **deepcopy(kwargs))

    def read_attribute(self, name: str) -> Any:
        return self.evaluate(lambda: getattr(self.tokenizer, name))

    def choose_index(self, count: int) -> int:
        """Return the next value below `count` of a linear congruential generator."""
        self._state = (self._state * 6364136223846793005 + 1442695040888963407) % 2**64
        return (self._state >> 33) % count

    def choose_item(self, items: Sequence[T]) -> T:
        return items[self.choose_index(len(items))]

    def choose_options(self, table: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
        options = {name: self.choose_item(values) for name, values in table.items()}
        return {name: value for name, value in options.items() if value is not OMITTED}

    def choose_list(self, choose_element: Callable[[], T], lengths: Sequence[int]) -> list[T]:
        return [choose_element() for _ in range(self.choose_item(lengths))]

    def choose_word(self) -> str:
        pools: list[Sequence[str]] = [self.words, self.words, _FRAGMENTS, _FRAGMENTS, self.tokens]
        return self.choose_item(self.choose_item(pools))

    def choose_text(self, lengths: Sequence[int] = (0, 1, 1, 2, 2, 3, 3, 4, 6, 9)) -> str:
        text = self.choose_item(_EDGES)
        for index in range(self.choose_item(lengths)):
            text += (self.choose_item(_SEPARATORS) if index else "") + self.choose_word()
        return text + self.choose_item(_EDGES)

    def choose_id(self) -> int:
        return self.choose_index(self.size) if self.choose_index(3) else self.choose_item(self.token_ids)

    def choose_ids(self) -> list[int]:
        return self.choose_list(self.choose_id, (0, 1, 1, 2, 3, 4, 5, 8, 13))


def _convert_to_json_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "dtype"):
        return {"array": value.tolist(), "kind": value.dtype.kind}
    if hasattr(value, "single_word"):
        return [value.content, *(getattr(value, flag) for flag in TOKEN_FLAGS)]
    return getattr(value, "ids", "object")  # its text may contain an address, and its class may be renamed
