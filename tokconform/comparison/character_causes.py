"""Attribute a difference in ids to recently added Unicode characters, or to the rule that splits numbers."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from tokconform.comparison.unicode_ages import find_numeric_characters, replace_new_characters

NEW_CHARACTERS_CAUSE = "ids:new-characters"
NEW_CHARACTER_SPLIT_CAUSE = "ids:split-at-new-characters"
NORMALIZATION_CAUSE = "ids:unicode-normalization"
NUMBER_SPLIT_CAUSE = "ids:split-at-numbers"

_PROBE_FORMATS = (
    (NEW_CHARACTERS_CAUSE, "{0}"),
    (NEW_CHARACTER_SPLIT_CAUSE, "a{0}b"),
    (NEW_CHARACTER_SPLIT_CAUSE, "{0}'s  {0}"),
)


class CharacterCauseFinder:
    """Classifies mismatching texts by substituting characters and comparing again.

    `compare_texts` returns, for each text, whether both tokenizers produce the same tokens.
    """

    def __init__(self, compare_texts: Callable[[Sequence[str]], Sequence[bool]]) -> None:
        self._compare_texts = compare_texts
        self._cause_by_character: dict[str, str] = {}
        """For each probed character. The cause is empty if no probe mismatched because of the character."""

    def list_characters(self, cause: str) -> list[str]:
        """Return the characters that have been attributed to `cause` so far."""
        return [character for character, value in self._cause_by_character.items() if value == cause]

    def classify_texts(self, texts: Sequence[str]) -> Iterator[tuple[int, str]]:
        """Yield the index of each of `texts` with each of its causes, or with an empty string if none is found."""
        unicode_texts = self._find_unicode_mismatches(texts)
        characters = {character for text in unicode_texts for character in text}
        self._probe_characters(character for character in characters if replace_new_characters(character) != character)
        number_texts = self._find_number_mismatches([text for text in texts if text not in unicode_texts])
        for index, text in enumerate(texts):
            if text not in unicode_texts:
                yield index, NUMBER_SPLIT_CAUSE if text in number_texts else ""
        for index, text in enumerate(texts):
            if text in unicode_texts:
                causes = {self._cause_by_character.get(character, "") for character in text} - {""}
                for cause in sorted(causes) or [NEW_CHARACTER_SPLIT_CAUSE]:
                    yield index, cause

    def _select_matching_texts(self, texts: Sequence[str], probes: Sequence[str]) -> list[str]:
        """Return the `texts` on whose corresponding element of `probes` both tokenizers agree."""
        return [text for text, is_match in zip(texts, self._compare_texts(probes), strict=True) if is_match]

    def _find_unicode_mismatches(self, texts: Sequence[str]) -> set[str]:
        """Return the `texts` that match once each new character is replaced with an old one of its class."""
        probes = {text: probe for text in texts if (probe := replace_new_characters(text)) != text}
        return set(self._select_matching_texts(list(probes), list(probes.values())))

    def _find_number_mismatches(self, texts: Sequence[str]) -> set[str]:
        """Return the `texts` whose numerals match alone, and that match with letters or punctuation in their place.

        Split patterns differ most in their rule for numbers, which would be misreported for every character class.
        """
        numerals_by_text = {
            text: numerals for text in texts if (numerals := find_numeric_characters(replace_new_characters(text)))
        }
        all_numerals = sorted(set().union(*numerals_by_text.values()))
        matching_numerals = set(self._select_matching_texts(all_numerals, all_numerals))
        candidates = [text for text, numerals in numerals_by_text.items() if numerals <= matching_numerals]
        for substitute in "a.":
            probes = [
                replace_new_characters(text).translate(dict.fromkeys(map(ord, numerals_by_text[text]), substitute))
                for text in candidates
            ]
            candidates = self._select_matching_texts(candidates, probes)
        return set(candidates)

    def _probe_characters(self, characters: Iterable[str]) -> None:
        """Record which of `characters` mismatch alone, and which only next to other characters."""
        remaining = sorted(set(characters) - self._cause_by_character.keys())
        for cause, probe_format in _PROBE_FORMATS:
            probes = [probe_format.format(character) for character in remaining]
            matching = set(self._select_matching_texts(remaining, probes))
            control_by_character = {
                character: replace_new_characters(probe)
                for character, probe in zip(remaining, probes, strict=True)
                if character not in matching
            }
            controls = list(set(control_by_character.values()))
            matching_controls = set(self._select_matching_texts(controls, controls))
            for character, control in control_by_character.items():
                if control in matching_controls:
                    self._cause_by_character[character] = cause
            remaining = [character for character in remaining if character not in self._cause_by_character]
        self._cause_by_character |= dict.fromkeys(remaining, "")
