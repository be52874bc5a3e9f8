"""Character classes. Their names appear in causes, so they are a stored format and must never change."""

import re
import string
import unicodedata
from dataclasses import dataclass

_LEAF_EXAMPLES = {
    "space": " ",
    "tab": "\t",
    "newline": "\n",
    "return": "\r",
    "control": "\x01",
    "lowercase": "a",
    "uppercase": "A",
    "digit": "1",
    "punctuation": ".",
    "unicode-space": "\xa0",
    "c1-control": "\x80",
    "capital": "É",
    "latin": "é",
    "cjk": "中",
    "hangul": "한",
    "letter": "я",
    "mark": "\u0301",
    "number": "²",
    "unicode-punctuation": "—",
    "symbol": "€",
    "format": "\u200d",
    "private-use": "\ue000",
    "unassigned": "\u0378",
    "emoji": "😀",
    "astral": "𐍈",
    "astral-capital": "𐐀",
}
"""A representative character for each leaf class, which is a class with no subclasses."""
_CLASS_CODES = dict(zip(_LEAF_EXAMPLES, string.ascii_lowercase, strict=True))
_CLASS_BY_CATEGORY = {
    "Z": "unicode-space", "L": "letter", "M": "mark", "N": "number", "P": "unicode-punctuation", "S": "symbol",
    "Cc": "c1-control", "Cf": "format", "Co": "private-use",
}  # fmt: skip
_CLASS_RANGES = (
    ("emoji", range(0x1F000, 0x1FB00)), ("astral", range(0x10000, 0x110000)), ("cjk", range(0x3040, 0xA000)),
    ("hangul", range(0xAC00, 0xD800)), ("hangul", range(0x1100, 0x1200)), ("unicode-space", range(0x85, 0x86)),
)  # fmt: skip
_ASCII_CLASS_PREDICATES = {
    "lowercase": str.islower,
    "uppercase": str.isupper,
    "digit": str.isdigit,
    "punctuation": str.isprintable,
}
ADDED_TOKEN_CODE = "T"
_ADDED_TOKEN_PLACEHOLDER = "\udc00"


def classify_character(character: str) -> str:
    """Return the name of the leaf class of `character`."""
    if character.isascii():
        for name, example in _LEAF_EXAMPLES.items():
            if example == character:
                return name
        return next((name for name, predicate in _ASCII_CLASS_PREDICATES.items() if predicate(character)), "control")
    if character != character.lower():
        return "capital" if character <= "\uffff" else "astral-capital"
    for name, code_points in _CLASS_RANGES:
        if ord(character) in code_points:
            return name
    category = unicodedata.category(character)
    if category[0] == "L" and ord(character) < 0x250:
        return "latin"
    return _CLASS_BY_CATEGORY.get(category) or _CLASS_BY_CATEGORY.get(category[0], "unassigned")


class _ClassCodeTable(dict[int, str]):
    """A `str.translate` table from code point to class code, filled on demand."""

    def __missing__(self, code_point: int) -> str:
        return self.setdefault(code_point, _CLASS_CODES[classify_character(chr(code_point))])


_CLASS_CODE_TABLE = _ClassCodeTable({ord(_ADDED_TOKEN_PLACEHOLDER): ADDED_TOKEN_CODE})
_ASTRAL_PATTERN = re.compile("[\U00020000-\U0010ffff]")


def encode_classes_and_tokens(text: str, added_tokens: re.Pattern[str]) -> str:
    """Like `encode_classes`, but with `ADDED_TOKEN_CODE` for each character in a match of `added_tokens`."""
    return encode_classes(added_tokens.sub(lambda match: _ADDED_TOKEN_PLACEHOLDER * len(match[0]), text))


def encode_classes(text: str) -> str:
    """Replace each character with the one-letter code of its leaf class, which `CharacterClass.pattern` matches."""
    return _ASTRAL_PATTERN.sub(_LEAF_EXAMPLES["astral"], text).translate(_CLASS_CODE_TABLE)


def get_trigger_name(text: str) -> str:
    """Return a trigger name from the classes in `text`, for a failure that cannot be generalized by further calls."""
    return "+".join(sorted(set(map(classify_character, text)))) if len(text) <= 8 else "long-text"


@dataclass(frozen=True)
class CharacterClass:
    """A union of leaf classes. A failure generalizes to it if `min_failing_fraction` of the `examples` fail."""

    name: str
    leaves: tuple[str, ...]
    examples: str
    min_failing_fraction: float = 1

    @property
    def pattern(self) -> str:
        return f"[{''.join(_CLASS_CODES[name] for name in self.leaves)}]"


_LEAF_NAMES = tuple(_LEAF_EXAMPLES)
_SPACES = ("space", "tab", "newline", "return", "unicode-space")
_LETTERS = ("lowercase", "uppercase", "capital", "latin", "cjk", "hangul", "letter")
_NOT_ASCII = _LEAF_NAMES[_LEAF_NAMES.index("unicode-space") :]

CHARACTER_CLASSES = (
    CharacterClass("", _LEAF_NAMES, "a 1.é\n中"),
    CharacterClass("", tuple(name for name in _LEAF_NAMES if name not in _SPACES), "a1.é中"),
    CharacterClass("alphanumeric", (*_LETTERS, "digit", "number"), "aA1éя"),
    CharacterClass("ascii", _LEAF_NAMES[: _LEAF_NAMES.index("unicode-space")], "aA1."),
    CharacterClass("alphabetic", _LETTERS, "aAéя"),
    CharacterClass("non-ascii", _NOT_ASCII, "é中😀я한€ǂѯ龘ᚠ", min_failing_fraction=0.5),
    CharacterClass("astral", ("emoji", "astral", "astral-capital"), "😀𐍈𠮷🧬", min_failing_fraction=0.75),
    CharacterClass("whitespace", _SPACES, " \t\n"),
    CharacterClass("line-break", ("newline", "return"), "\n\r"),
    CharacterClass("uppercase", ("uppercase", "capital", "astral-capital"), "AÉЯ"),
    CharacterClass("digit", ("digit", "number"), "1²٣"),
    CharacterClass("punctuation", ("punctuation", "unicode-punctuation"), ".-!—"),
)
"""Widest first. The first two are unnamed, since a failure on them occurs on almost any character."""


def get_narrowest_class(character: str) -> CharacterClass:
    name = classify_character(character)
    return CharacterClass(name, (name,), _LEAF_EXAMPLES[name])
