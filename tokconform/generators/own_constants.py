"""The strings and sizes that a tokenizer treats specially, from its code, its pipeline and its chat template."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest

lazy import jinja2

from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.own_code.constants import Constants, read_code_constants
from tokconform.adapter_runtime.pipeline import Component, Pipeline
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.regex_examples import generate_matches

_MAX_STRING_COUNT = 1_000
_MAX_STRING_LENGTH = 64
_MIN_SIZE = 5
_REGEX_SYNTAX_PATTERN = re.compile(r"\\[^\n]|\(\?|\[.+\]|.[+*?|]|\{\d|^\^.|.\$$")
_COMMON_STRING_PATTERN = re.compile(r"[a-z_][a-z\d_.-]+|[ -~]")
"""The names of keys and options, and single ASCII characters, which are the least likely to need a text."""
NON_TEXT_KEYS = ("type", "behavior", "prepend_scheme", "precompiled_charsmap")
"""The keys of a pipeline component whose string values do not occur in a text."""
_CONTEXTS = (
    *("{string}", "{word} {string} {word}", "{word}{string}{word}", "{string} {word}", "{word} {string}"),
    *("{string}{word}", "{word}{string}", "{string}{string}", "{string} {word} {string}", " {string} "),
    *("{word}\n{string}\n{word}", "{word}  {string}  {word}"),
)


@dataclass(frozen=True)
class OwnConstants:
    strings: list[str]
    """Literals and matches of patterns. Every table and pattern is represented near the start."""
    sizes: list[int]

    @classmethod
    def from_tokenizer(cls, tokenizer: TokenizerUnderTest, includes_code_strings: bool) -> OwnConstants:
        adapter = tokenizer.adapter
        sources = []
        with ExceptionCapture():  # the user's objects may raise when they are inspected
            constants = read_code_constants(adapter)
            sources.append(constants if includes_code_strings else Constants(integers=constants.integers))
        with ExceptionCapture():  # another property reports a pipeline or a setting that cannot be read
            if adapter.pipeline:
                sources.append(_read_pipeline(adapter.pipeline))
            sources += map(_read_template, _list_templates(tokenizer))
        strings = interleave(interleave(_list_string_groups(source)) for source in sources)
        reserved = set(tokenizer.reserved_tokens.texts)  # these have texts of their own
        strings = [string for string in strings if 0 < len(string) <= _MAX_STRING_LENGTH and string not in reserved]
        strings.sort(key=lambda string: bool(_COMMON_STRING_PATTERN.fullmatch(string)))
        sizes = dict.fromkeys(size for source in sources for size in source.integers if size >= _MIN_SIZE)
        return cls(strings[:_MAX_STRING_COUNT], list(sizes))


def interleave[T](groups: Iterable[Iterable[T]]) -> list[T]:
    """Return the first item of every group, then the second of every group, and so on, without duplicates."""
    return list(dict.fromkeys(item for items in zip_longest(*groups) for item in items if item is not None))


def build_texts_with_string(string: str, word: str) -> list[str]:
    """Return `string` alone, between words, in other positions, and in other cases."""
    texts = [context.format(string=string, word=word) for context in _CONTEXTS]
    return [*texts, *(f"{word} {variant} {word}" for variant in (string.upper(), string.lower(), string.title()))]


def _list_string_groups(constants: Constants) -> list[list[str]]:
    """A literal may be a pattern that is compiled where it is used, so its matches follow it."""
    groups = [generate_matches({"Regex": pattern}) for pattern in constants.patterns]
    for strings in constants.string_groups:
        groups.append(strings)
        groups += [generate_matches({"Regex": string}) for string in strings if _REGEX_SYNTAX_PATTERN.search(string)]
        if len(strings) == 1 and not re.search("[A-Za-z]", strings[0]):  # a set of characters, as for `str.strip`
            groups.append(list(strings[0]))
    return groups


def _read_pipeline(pipeline: Pipeline) -> Constants:
    constants = Constants()
    components: list[Component] = [pipeline.model]
    for stage in ("normalizer", "pre_tokenizer", "decoder"):
        components += pipeline.get_components(stage)
    for component in components:
        for key, value in component.items():
            if key == "pattern":
                constants.string_groups.append(generate_matches(value))
            elif isinstance(value, str) and key not in NON_TEXT_KEYS:
                constants.string_groups.append([value])
            elif type(value) is int and not key.endswith("_id"):
                constants.integers.append(value)
    return constants


def find_template_keyword(tokenizer: TokenizerUnderTest, text: str) -> str | None:
    """Return a literal of the chat template that has a word and occurs in `text`, such as `/no_think`."""
    literals = (
        literal for template in _list_templates(tokenizer) for literal in _read_template(template).string_groups[0]
    )
    return next((literal for literal in literals if literal in text and re.search("[A-Za-z]{4}", literal)), None)


def _list_templates(tokenizer: TokenizerUnderTest) -> list[str]:
    templates = tokenizer.adapter.get_settings().get("chat_template")
    values = templates.values() if isinstance(templates, Mapping) else [templates]
    return [template for template in values if isinstance(template, str)]


@cache
def _read_template(template: str) -> Constants:
    """Return the literals of a Jinja template, starting with those that it searches for in a value."""
    operands: list[str] = []
    outputs: list[str] = []
    integers = []
    tokens = list(_tokenize_template(template))
    for index, token in enumerate(tokens):
        if token.type == "integer":
            integers.append(int(token.value))
        elif token.type == "data":
            outputs += token.value.strip().splitlines()
        elif token.type == "string" and tokens[index - 2].value != "raise_exception":
            is_operand = tokens[index - 1].type in ("lparen", "eq", "ne") or tokens[index + 1].value in ("in", "not")
            (operands if is_operand else outputs).append(token.value)
    return Constants([[*operands, *outputs]], integers=integers)


def _tokenize_template(template: str) -> Iterator[jinja2.lexer.Token]:
    """Use the lexer, since the parser rejects the tags of a library's extensions."""
    with suppress(jinja2.TemplateSyntaxError):
        yield from jinja2.Environment().lexer.tokenize(template)
