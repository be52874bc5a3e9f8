"""Find the features of a shrunk input that are necessary for its failure. Their labels name the cause."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby

from tokconform.adapter_runtime.inputs import Input
from tokconform.generators import character_classes
from tokconform.generators.character_classes import ADDED_TOKEN_CODE, CharacterClass
from tokconform.triage.shrinking import is_plain_text, list_plain_texts, replace_text

_MAX_SHORT_TEXT_LENGTH = 8
_MAX_GENERALIZED_TEXT_COUNT = 16
_SHAPE_FIELDS = ("pair", "pairs", "batch", "batch_pair_words", "batch_words", "pair_words", "words", "conversations")


@dataclass(frozen=True)
class Trigger:
    """The features of an input that are necessary for one failure."""

    name: str
    patterns: tuple[re.Pattern[str], ...]
    """Patterns over character class codes. Each must match one of the input's texts."""
    field_names: tuple[str, ...]
    option_names: tuple[str, ...]


@dataclass(frozen=True)
class TriggerFinder:
    is_failing: Callable[[Input], bool]
    is_evaluated: Callable[[Input], bool]
    word: str
    """A plain word that the tokenizer can encode."""
    token_pattern: re.Pattern[str]
    """Matches the tokenizer's added tokens."""

    def find_trigger(self, input: Input) -> tuple[Input, Trigger]:
        """Return `input`, which is shrunk, with the most typical characters that fail, and its trigger."""
        class_names: list[str] = []
        patterns = []
        # If many texts remain after shrinking, the failure depends on their number.
        for index in range(len(input.texts)) if len(input.texts) <= _MAX_GENERALIZED_TEXT_COUNT else ():
            input, classes = self._generalize_text(input, index)
            text_class_names = [name for name, _ in classes if name]
            for _, run in groupby(text_class_names):
                class_names += list(run)[:2]  # a run of any length is named as a run of two
            if text_class_names:
                patterns.append(re.compile("".join(pattern for _, pattern in classes)))
        if len(input.texts) > 1:
            class_names = sorted(set(class_names))
        field_names = tuple(name for name in _SHAPE_FIELDS if getattr(input, name) is not None)
        options = format_options(input)
        labels = [*class_names, *field_names[:1]]
        if input.added_tokens:
            labels.append("added-tokens")
        if input.tokenizer_args:
            labels.append("loader-arguments")
        labels += options.values()
        return input, Trigger("+".join(labels), tuple(patterns), field_names, tuple(options))

    def _generalize_text(self, input: Input, text_index: int) -> tuple[Input, list[tuple[str, str]]]:
        """Replace each character of one text with an example of the widest class that still fails.

        Return the new input, and the name and pattern of each class.
        """
        text, word = input.texts[text_index], self.word
        if not text:
            plain_inputs = (replace_text(input, text_index, plain_text) for plain_text in list_plain_texts(word)[:2])
            if any(map(self.is_failing, plain_inputs)):
                return input, []
            return input, [("empty", "^$")]
        if is_plain_text(text, word) and (not input.is_single_text_only or (text == word and len(word) > 1)):
            return input, []
        codes = self.encode_classes(text, input)
        token_pattern = f"{ADDED_TOKEN_CODE}+"
        if len(re.sub(token_pattern, ".", codes)) > _MAX_SHORT_TEXT_LENGTH:
            name = "long-text" if " " in text.strip() else "long-word"
            return input, [(name, f".{{{len(text) // 2},}}")]
        classes = []
        for match in re.finditer(f"{token_pattern}|.", codes):
            if match[0].startswith(ADDED_TOKEN_CODE):
                classes.append(("added-token", token_pattern))
                continue
            character_class, character = self._find_widest_class(input, text_index, match.start())
            text = text[: match.start()] + character + text[match.end() :]
            input = replace_text(input, text_index, text)
            classes.append((character_class.name, character_class.pattern))
        return input, classes

    def _find_widest_class(self, input: Input, text_index: int, offset: int) -> tuple[CharacterClass, str]:
        """Return the widest class of the character at `offset` whose examples also fail, and a failing example."""
        text = input.texts[text_index]
        leaf = character_classes.get_narrowest_class(text[offset])
        superclasses = [candidate for candidate in character_classes.CHARACTER_CLASSES if leaf.name in candidate.leaves]
        for candidate in (*superclasses, leaf):
            variants = {
                example: replace_text(input, text_index, text[:offset] + example + text[offset + 1 :])
                for example in candidate.examples
            }
            evaluated = [example for example, variant in variants.items() if self.is_evaluated(variant)]
            failing = [example for example in evaluated if self.is_failing(variants[example])]
            if len(failing) >= max(candidate.min_failing_fraction * len(evaluated), min(2, len(candidate.examples))):
                return candidate, failing[0]
        if leaf.name == "punctuation":  # failures on different punctuation characters are usually different bugs
            leaf = replace(leaf, name=f"U+{ord(text[offset]):04X}")
        return leaf, text[offset]

    def encode_classes(self, text: str, input: Input) -> str:
        """Return the class codes of `text`, marking the tokenizer's added tokens and those of `input`."""
        pattern = self.token_pattern
        if input.added_tokens:
            alternatives = sorted((re.escape(token.content) for token in input.added_tokens), key=len, reverse=True)
            pattern = re.compile("|".join([*alternatives, pattern.pattern]))
        return character_classes.encode_classes_and_tokens(text, pattern)

    def has_trigger(self, trigger: Trigger, input: Input) -> bool:
        if any(getattr(input, name) is None for name in trigger.field_names):
            return False
        if trigger.option_names and not format_options(input).keys() >= set(trigger.option_names):
            return False
        if not trigger.patterns:
            return True
        codes = [self.encode_classes(text, input) for text in input.texts]
        return all(any(map(pattern.search, codes)) for pattern in trigger.patterns)

    def remove_trigger(self, trigger: Trigger, input: Input) -> Input:
        """Remove the matches of the trigger's first pattern from `input`, or else the trigger's last option."""

        def remove_matches(_: int, text: str) -> str:
            matches = list(trigger.patterns[0].finditer(self.encode_classes(text, input)))
            for match in reversed(matches):
                text = text[: match.start()] + text[match.end() :]
            return text

        if trigger.patterns:
            return input.map_texts(remove_matches)
        if trigger.option_names:
            return input.without_options(trigger.option_names[-1])
        return input


def format_options(input: Input) -> dict[str, str]:
    """Return each option's label in a cause. Numeric values are omitted, since they vary between inputs."""
    options = {**input.settings, **input.options, **input.decode_options}
    options |= dict.fromkeys(options.keys() & {"text_target", "text_pair_target"})  # a text varies too
    return {
        name: f"{name}={str(value).lower()}" if isinstance(value, str) or value is False else name
        for name, value in sorted(options.items())
    }
