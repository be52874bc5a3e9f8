"""Infer a normalizer that cannot be read from the tokenizer, by round-tripping probe texts."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from tokconform.adapter_runtime.inference.token_text import remove_whitespace

RoundTrip = Callable[[str], str | None]
"""Encodes and then decodes a text. Returns None if the text has unknown tokens."""


@dataclass(frozen=True)
class NormalizationRule:
    """A common, intentional normalization. Applying it to only some of the `probes` is a bug."""

    name: str
    probes: Sequence[str]
    normalize_text: Callable[[str], str]
    """Removes every difference that the rule could introduce."""
    build_probe: Callable[[str], str] | None = None
    """Builds a probe from a word, for a vocabulary that is too small to encode any of `probes`."""


def _remove_categories(text: str, *categories: str) -> str:
    """Remove the characters in the Unicode `categories`, except for tabs and newlines."""
    return "".join(
        character for character in text if character in "\t\n" or unicodedata.category(character) not in categories
    )


def _decompose_text(text: str) -> str:
    return unicodedata.normalize("NFD", text)


def _remove_control_characters(text: str) -> str:
    return _remove_categories(text, "Cc", "Cf", "Co", "Zl", "Zp").replace("\ufffc", "").replace("\ufffd", "")


def _strip_accents(text: str) -> str:
    return _remove_categories(_decompose_text(text), "Mn", "Mc", "Me")


def _add_accent(text: str) -> str:
    return unicodedata.normalize("NFC", f"{text}\u0301")


def _convert_to_fullwidth(text: str) -> str:
    return text.translate({code: code + 0xFEE0 for code in range(0x21, 0x7F)})


NORMALIZATION_RULES = (
    NormalizationRule(
        "drops control characters", ("a\x01a", "a\x02a", "a\x1ba"), _remove_control_characters, "{}\x01".format
    ),
    NormalizationRule(
        "folds compatibility forms", ("ａ", "ﬁ", "²"), partial(unicodedata.normalize, "NFKD"), _convert_to_fullwidth
    ),
    NormalizationRule("composes accents", ("e\u0301", "u\u0308", "a\u0300"), _decompose_text),
    NormalizationRule("decomposes accents", ("é", "ü", "à"), _decompose_text),
    NormalizationRule("lowercases", ("A", "E", "T"), lambda text: text.lower().casefold(), str.upper),
    NormalizationRule("strips accents", ("é", "ü", "à"), _strip_accents, _add_accent),
)


def infer_rules(round_trip: RoundTrip, word: str) -> list[NormalizationRule]:
    """Return the rules that are both necessary and sufficient to explain the round trip of each of their probes."""
    rules: list[NormalizationRule] = []
    for rule in NORMALIZATION_RULES:
        observations = _observe_probes(round_trip, rule.probes)
        if not observations and rule.build_probe:
            observations = _observe_probes(round_trip, [rule.build_probe(word)])
        if observations and all(
            _is_equivalent([*rules, rule], text, decoded) and not _is_equivalent(rules, text, decoded)
            for text, decoded in observations
        ):
            rules.append(rule)
    return rules


def _observe_probes(round_trip: RoundTrip, probes: Sequence[str]) -> list[tuple[str, str]]:
    return [(text, remove_whitespace(decoded)) for text in probes if (decoded := round_trip(text)) is not None]


_CLEANUPS = {
    "straightens quotes": ("\u201ca\u201d", '"a"'),
    "unescapes HTML": ("a &amp; a", "a & a"),
    "repairs mojibake": ("caf\xc3\xa9", "caf\xe9"),
    "removes terminal escapes": ("a\x1b[1ma", "aa"),
    "shortens dashes": ("a\u2014a", "a-a"),
    "transliterates": ("\u0434\u0430", "da"),
}
"""For each kind of cleanup, a probe text and its cleaned form."""
_MIN_CLEANUP_COUNT = 3


def find_cleanups(round_trip: RoundTrip, rules: Sequence[NormalizationRule]) -> list[str]:
    """Return the names of the tokenizer's text cleanups, or none if there are so few that they may be bugs."""
    names = [
        name
        for name, (text, cleaned) in _CLEANUPS.items()
        if _is_equivalent(rules, remove_whitespace(cleaned), remove_whitespace(round_trip(text) or ""))
    ]
    return names if len(names) >= _MIN_CLEANUP_COUNT else []


def _is_equivalent(rules: Sequence[NormalizationRule], text: str, decoded: str) -> bool:
    return apply_rules(rules, text) == apply_rules(rules, decoded)


def apply_rules(rules: Sequence[NormalizationRule], text: str) -> str:
    for rule in rules:
        text = rule.normalize_text(text)
    return text


def is_whitespace_preserved(round_trip: RoundTrip, word: str) -> bool:
    """Return whether at least two kinds of whitespace round-trip exactly, which implies that all kinds should."""
    texts = [f"{word}{space}{word}" for space in ("  ", "\n", "\t", "\n\n", "    ")]
    return sum((round_trip(text) or "").removeprefix(" ") == text for text in texts) >= 2


def has_stable_normalization(text: str) -> bool:
    """Return whether all Unicode versions since 3.2 normalize `text` alike, so that a rule's effect is known."""
    if text.isascii():
        return True
    if _decompose_text(text) != "".join(map(_decompose_text, text)):
        return False  # a normalizer may or may not reorder the combining marks
    if "\u0345" in _decompose_text(text):
        return False  # case folding makes this mark a letter, and lowercasing does not
    unicode_3_2 = unicodedata.ucd_3_2_0
    return all(
        unicode_3_2.category(character) == unicodedata.category(character) != "Cn"
        and unicode_3_2.category(character.lower()[0]) != "Cn"
        for character in text
    )


def remove_unstable_characters(text: str) -> str:
    """Return `text` without the characters whose normalization depends on the Unicode version or on their order."""
    return "".join(
        character for character in text if has_stable_normalization(character) and not unicodedata.combining(character)
    )
