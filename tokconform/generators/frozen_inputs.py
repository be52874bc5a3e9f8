"""The probes of the fingerprint.

Suites store digests of tokenizers' outputs for these inputs, so they must never change: different probes require
a new version. Nothing here may depend on Unicode character properties, which vary with the Python version.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, product
from typing import Any

from tokconform.adapter_runtime.inference.token_text import BYTE_ALPHABET
from tokconform.adapter_runtime.sequences import split_into_batches

SENTENCES = (
    "",
    "Hello, World!",
    "The quick brown fox jumps over the lazy dog. It wasn't there , was it ? I do n't know !",
    "I'm sure they'll say we've done what you'd do; IT'S what THEY'RE for, isn’t it",
    "  two spaces before,   three within\tand a tab\nand two after  ",
    "one\r\ntwo\n\nthree\n\n\n    four \n",
    "In 1969, 3.14159 and 1,234,567.89 were 50% of $1000000000000 or 0x7F",
    "def area(r):\n\treturn 3.14 * r ** 2  # ``quoted'' // <b>&amp;</b> {x}[0]\n",
    "https://example.org/a_b-c?d=1&e=%20#f name@example.org C:\\dir snake_case camelCase",
    "Caf\xe9 cafe\u0301 Stra\xdfe \u0130stanbul \u01c5 \ufb01n \u212b x\xb2 \xbd \u2026 \uff21\uff42\uff11",
    "Vie\u0323\u0302t Vie\u0302\u0323t \u1112\u1161\u11ab \ud55c \u304b\u3099 \u304c \uff76\uff9e",
    "ΟΔΟΣ οδός Привет мир שלום مرحبا नमस्ते สวัสดี 你好，世界。こんにちは 안녕하세요",
    "\U0001f469\u200d\U0001f4bb \U0001f44d\U0001f3fd \U0001f1eb\U0001f1f7 \u2764\ufe0f \U0001d400",
    "a\x00b\x1b[0m\x7f \ufeffc\u200bd\xade\xa0f\u3000g\u2028h\ufffd",
    "##ing @@ \u2581a \u0120a </w> <0x41> <s> </s> <unk> [UNK] [CLS] <|endoftext|>",
)
_UNITS = (" ", "\n", "\t", "\r", "a", "the", "A", "1", ".", "-", "'s", "'T", "\xe9", "\u0301", "中", "\U0001f600")
_RUN_LENGTHS = (*range(2, 34), 49, 50, 51, 63, 64, 65, 99, 100, 101, 127, 128, 129, 199, 200, 201, 255, 256, 257, 1025)
_TOKEN_CONTEXTS = ("{}", "{0}{0}", "a{}b", "a {} b", "a  {}  b", " {} ", "a\n{}\nb", "1{}.", "{}\u0301", "\xe9{}\xe9")
_SWAPPED_CASE = {code: code ^ 0x20 for code in (*range(0x41, 0x5B), *range(0x61, 0x7B))}
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
_BYTES_BY_CHARACTER = {character: byte for byte, character in BYTE_ALPHABET.items()}

PAIRS = tuple(product(SENTENCES[1:5], repeat=2))
LONG_TEXT = "one two three " * 3000

_SYSTEM, _USER, _ASSISTANT, _SECOND_USER = (
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": " What is 2 + 2?\n"},
    {"role": "assistant", "content": "<think>\nAdd.\n</think>\n\nIt is 4. "},
    {"role": "user", "content": "Merci, 谢谢 <b>&"},
)
CONVERSATIONS: tuple[list[dict[str, Any]], ...] = (
    [_USER],
    [_SYSTEM, _USER],
    [_USER, _ASSISTANT],
    [_USER, _ASSISTANT, _SECOND_USER],
    [_SYSTEM, _USER, _ASSISTANT, _SECOND_USER, _ASSISTANT],
)


def list_probe_texts() -> list[str]:
    """Return the sentences, every sequence of up to three units, runs of each unit, and every ASCII character pair."""
    sequences = ("".join(units) for length in (1, 2, 3) for units in product(_UNITS, repeat=length))
    runs = (unit * length for unit in _UNITS for length in _RUN_LENGTHS)
    ascii_pairs = (" ".join(chr(first) + chr(second) for second in range(128)) for first in range(128))
    return [*SENTENCES, *sequences, *runs, *ascii_pairs]


def list_character_probes() -> list[str]:
    """Return texts with every code point between spaces, and those of the first two planes between letters too."""
    characters = list(map(chr, chain(range(0xD800), range(0xE000, 0x110000))))
    inside_words = [f"a{character}s" for character in characters[: 0x20000 - 0x800]]
    return [
        " ".join(group) for group in chain(split_into_batches(characters, 256), split_into_batches(inside_words, 256))
    ]


def list_vocabulary_probes(tokens: Iterable[str]) -> list[str]:
    """Return the texts of `tokens` in groups, joined by newlines, by spaces, and with no separator."""
    texts = list(map(_decode_token, tokens))
    return [
        separator.join(group)
        for separator, size in (("\n", 64), (" ", 64), ("", 8))
        for group in split_into_batches(texts, size)
    ]


def list_sample_words(tokens: Sequence[str]) -> list[str]:
    """Return the texts of about 200 evenly spaced `tokens`, without outer spaces and continuation markers."""
    words = (_decode_token(token).removesuffix("@@").strip(" ") for token in tokens[:: len(tokens) // 200 + 1])
    return [word for word in words if 0 < len(word) <= 16]


def _decode_token(token: str) -> str:
    try:
        text = bytes(_BYTES_BY_CHARACTER[character] for character in token).decode()
    except KeyError, UnicodeDecodeError:
        text = token.replace("\u2581", " ")
    return text.removeprefix("##").removesuffix("</w>")


def build_texts_with_tokens(tokens: Iterable[str]) -> list[str]:
    """Return each added token in contexts where its flags matter, and in forms that match only once normalized."""
    return [
        text
        for token in tokens
        for text in (
            *(context.format(token) for context in _TOKEN_CONTEXTS),
            f"{token.translate(_SWAPPED_CASE)} {token.translate(_FULL_WIDTH)} {token[:1]}\x01{token[1:]}",
        )
    ]
