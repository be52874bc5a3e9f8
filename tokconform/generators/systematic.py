"""Exhaustive texts: sequences of character classes, every code point, and every vocabulary token."""

import math
import struct
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import product

from tokconform.adapter_runtime.sequences import split_into_batches

CODE_POINTS_PER_TEXT = 64
"""One call per code point would take 25 times as long."""

_CLASS_EXAMPLES = (" ", "a", "1", ".", "'s", "\n", "\t", "A", "é", "中", "\u0301", "😀", "\r", "-")
_RARE_CLASS_EXAMPLES = ("\xa0", "\x01", "\u200d", "²", "я", "한", "—", "€", "_", "\u3000", "#", "\u0903")

ALL_CODE_POINTS = (range(0xD800), range(0xE000, 0x110000))
PLANES_IN_USE = (range(0xD800), range(0xE000, 0x34000), range(0xE0000, 0xE0200))
COMMON_CODE_POINTS = (range(0x3400), range(0xFB00, 0x10000), range(0x1F300, 0x1FB00))
SAMPLED_CODE_POINTS = (range(0x3400, 0xD800, 7), range(0xE000, 0x34000, 31), range(0x34000, 0x110000, 509))


def generate_class_sequences(max_length: int) -> Iterator[str]:
    """Yield every sequence of character classes up to `max_length`. Longer sequences use fewer classes."""
    for length in range(1, max_length + 1):
        if length <= 2:
            examples: Sequence[str] = _CLASS_EXAMPLES + _RARE_CLASS_EXAMPLES
        elif length <= 4:
            examples = _CLASS_EXAMPLES
        else:
            examples = _CLASS_EXAMPLES[:10]
        yield from map("".join, product(examples, repeat=length))


@cache
def pack_code_points(ranges: tuple[range, ...], separator: str = "") -> list[str]:
    """Return the code points in `ranges` as texts of `CODE_POINTS_PER_TEXT` each, joined by `separator`."""
    encoded = b"".join(struct.pack(f"<{len(code_points)}I", *code_points) for code_points in ranges)
    texts = split_into_batches(encoded.decode("utf-32-le"), CODE_POINTS_PER_TEXT)
    return [separator.join(text) if separator else text for text in texts]


def generate_bytes_in_context() -> Iterator[str]:
    """Yield each code point below U+0180 between two letters, since a precondition may discard its packed text."""
    return (f"a{chr(code_point)}b" for code_point in range(0x180))


def pack_pieces(pieces: Sequence[str], max_texts: int) -> Iterable[str]:
    """Join `pieces` with spaces into at most `max_texts` texts, with as few pieces per text as possible."""
    if not (pieces and max_texts):
        return ()
    return map(" ".join, split_into_batches(pieces, math.ceil(len(pieces) / max_texts)))
