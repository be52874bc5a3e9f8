"""The Unicode release that added each character.

A character is new if Unicode 7.0 or later added it. Libraries built on different releases diverge on new characters.
"""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from functools import cache
from pathlib import Path

from tokconform.generators.character_classes import get_narrowest_class

_UNASSIGNED_KEY = "later"
_CATEGORY_NAMES = {"L": "letters", "M": "marks", "N": "numbers", "P": "punctuation", "S": "symbols", "Z": "spaces"}
_ASTRAL_SUBSTITUTES = {"M": "\U0001d167", "N": "\U0001d7ce", "P": "\U00010100", "S": "\U0001d11e"}


@cache
def _load_release_patterns() -> dict[str, re.Pattern[str]]:
    """Return a pattern for the characters of each release, and under `_UNASSIGNED_KEY` for the unassigned ones.

    scripts/make_ages.py generates the table.
    """
    table = json.loads(Path(__file__).with_name("ages.json").read_bytes())
    return {
        release: re.compile("[" + re.sub(r"(\w+) ?", lambda match: chr(int(match[1], 16)), ranges) + "]")
        for release, ranges in table.items()
    }


@cache
def _build_substitution_table() -> dict[int, str]:
    """Map each new code point to an old character of its class."""
    table = {}
    for pattern in _load_release_patterns().values():
        for first, last in re.findall("(.)-(.)", pattern.pattern):
            for code_point in range(ord(first), ord(last) + 1):
                table[code_point] = _get_substitute(chr(code_point))
    return table


def _get_substitute(character: str) -> str:
    character_class = get_narrowest_class(character)
    if character_class.name == "astral":
        return _ASTRAL_SUBSTITUTES.get(unicodedata.category(character)[0], character_class.examples)
    return character_class.examples


def find_numeric_characters(text: str) -> set[str]:
    return {character for character in set(text) if unicodedata.category(character)[0] == "N"}


def replace_new_characters(text: str) -> str:
    """Return `text` with each new character replaced by an old one of its class."""
    return text if text.isascii() else text.translate(_build_substitution_table())


def summarize_characters(characters: Collection[str]) -> str:
    """Describe the number, the Unicode releases and the categories of `characters`."""
    text = "".join(characters)
    patterns = _load_release_patterns()
    releases = [release for release in patterns if release != _UNASSIGNED_KEY]
    matching_releases = [release for release in releases if patterns[release].search(text)]
    ages = []
    if matching_releases:
        first, last = matching_releases[0], matching_releases[-1]
        ages.append(f"added in Unicode {first}" if first == last else f"added in Unicode {first} to {last}")
    if patterns[_UNASSIGNED_KEY].search(text):
        ages.append(f"unassigned in Unicode {releases[-1]}")
    noun = "code point" if len(text) == 1 else "code points"
    summary = f"{len(text):,} {noun} {' or '.join(ages)}"
    counts = Counter(_CATEGORY_NAMES.get(unicodedata.category(character)[0]) for character in sorted(text))
    categories = ", ".join(f"{name} {count:,}" for name, count in counts.most_common() if name)
    return f"{summary} (among them: {categories})" if categories else summary
