"""Find where two chat templates differ, and generate conversations that exercise those branches."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any, NamedTuple

lazy import jinja2

from tokconform.adapter_runtime.declarations.file_entries import normalize_template
from tokconform.adapter_runtime.inputs import Input

_MAX_CONSTANTS = 40
_MAX_TURNS = 200
_MAX_CONTENT_LENGTH = 100_000
_EXCERPT_RADIUS = 6
"""The number of tokens that an excerpt shows on each side of a difference."""
_KEYWORDS = (
    *("if", "elif", "else", "endif", "for", "in", "endfor", "set", "endset", "not", "and", "or", "is", "macro"),
    *("endmacro", "true", "false", "none", "True", "False", "None", "loop", "generation", "endgeneration"),
)
_RESERVED_NAMES = ("messages", "conversation", "role", "content", "tools", "documents", "tool_calls")
_SYSTEM, _USER, _ASSISTANT = ({"role": role, "content": "a"} for role in ("system", "user", "assistant"))
_CONVERSATIONS = ([_USER], [_SYSTEM, _USER], [_USER, _ASSISTANT], [_USER, _ASSISTANT, _USER])
_TOOL_PARAMETERS = {
    "type": "object",
    "properties": {"city": {"type": "string", "description": "A city."}},
    "required": ["city"],
}
_TOOLS = [
    {"type": "function", "function": {"name": "get_time", "description": "Get it.", "parameters": _TOOL_PARAMETERS}}
]
_TOOL_CALL = {"id": "call00001", "type": "function", "function": {"name": "get_time", "arguments": {"city": "Oslo"}}}
_TOOL_RESULT = {"role": "tool", "name": "get_time", "tool_call_id": "call00001", "content": "noon"}
_TOOL_CONVERSATION = [_USER, {**_ASSISTANT, "content": "", "tool_calls": [_TOOL_CALL]}, _TOOL_RESULT, _ASSISTANT]


class Token(NamedTuple):
    kind: str
    value: Any


class TemplateDifference(NamedTuple):
    name: str
    old: str
    """An excerpt around the first difference. Empty if that side has no template of this name."""
    new: str
    tokens: Sequence[Token]
    """The names and literals of both templates, those nearest to a difference first."""


def find_template_differences(old: str | Mapping[str, str], new: str | Mapping[str, str]) -> list[TemplateDifference]:
    """Return the templates that differ in more than comments, quoting and whitespace that is not rendered."""
    old_templates, new_templates = (value if isinstance(value, Mapping) else {"default": value} for value in (old, new))
    differences = []
    for name in {**old_templates, **new_templates}:
        old_tokens = _tokenize_template(old_templates.get(name, ""))
        new_tokens = _tokenize_template(new_templates.get(name, ""))
        if old_tokens != new_tokens:
            differences.append(_diff_tokens(name, old_tokens, new_tokens))
    return differences


def _diff_tokens(name: str, old_tokens: Sequence[Token], new_tokens: Sequence[Token]) -> TemplateDifference:
    edits = [edit for edit in SequenceMatcher(None, old_tokens, new_tokens).get_opcodes() if edit[0] != "equal"]
    old_spans, new_spans = [edit[1:3] for edit in edits], [edit[3:5] for edit in edits]
    excerpts, constants_with_distance = [], []
    for tokens, spans in ((old_tokens, old_spans), (new_tokens, new_spans)):
        first_index = spans[0][0]
        nearby_tokens = tokens[max(first_index - _EXCERPT_RADIUS, 0) : first_index + _EXCERPT_RADIUS]
        excerpts.append(" ".join(str(token.value) for token in nearby_tokens))
        for index, token in _find_constants(tokens):
            distance = min(max(start - index, index - end, 0) for start, end in spans)
            constants_with_distance.append((distance, token))
    constants_with_distance.sort(key=lambda entry: entry[0])
    constants = list(dict.fromkeys(token for _, token in constants_with_distance))
    return TemplateDifference(name, excerpts[0], excerpts[1], constants)


def _tokenize_template(template: str) -> list[Token]:
    """Return Jinja's tokens under the settings of transformers. A template that cannot be tokenized is one token."""
    lexer = jinja2.Environment(trim_blocks=True, lstrip_blocks=True).lexer
    tokens: list[Token] = []
    with suppress(jinja2.TemplateSyntaxError):
        for _, kind, value in lexer.tokenize(template):
            if kind.endswith(("_begin", "_end")):
                value = value.strip().replace("-", "").replace("+", "")
            elif kind == "data" and tokens and tokens[-1].kind == "data":  # a comment was between the two
                value = tokens.pop().value + value
            tokens.append(Token(kind, value))
        return tokens
    return [Token("data", normalize_template(template))]


def _find_constants(tokens: Sequence[Token]) -> Iterator[tuple[int, Token]]:
    """Yield each string, integer, attribute and variable with its index, but no filter, test or function."""
    for index, token in enumerate(tokens):
        previous, following = tokens[index - 1].value, tokens[(index + 1) % len(tokens)].value
        is_identifier = token.kind == "name" and token.value not in _KEYWORDS
        if token.kind in ("string", "integer"):
            yield index, token
        elif is_identifier and previous not in ("|", "is", "for") and following != "(":
            yield index, Token("attribute" if previous == "." else "variable", token.value)


def generate_conversations(difference: TemplateDifference, parameters: Collection[str]) -> Iterator[Input]:
    """Yield conversations in which each constant is a content, a role, a key or a variable.

    `parameters` are those of `apply_chat_template`, which no template variable may be named after.
    """
    template_option = {} if difference.name == "default" else {"chat_template": difference.name}
    for messages, options in _vary_conversations(difference.tokens, parameters):
        for add_generation_prompt in (False, True):
            all_options = {**template_option, **options, "add_generation_prompt": add_generation_prompt}
            yield Input(messages=messages, options=all_options)


def _vary_conversations(
    tokens: Sequence[Token], parameters: Collection[str]
) -> Iterator[tuple[Any, Mapping[str, Any]]]:
    def select_values(kind: str) -> list[Any]:
        return [token.value for token in tokens if token.kind == kind][:_MAX_CONSTANTS]

    for messages in _CONVERSATIONS:
        yield messages, {}
        yield messages, {"tools": _TOOLS}
        yield messages, {"documents": [{"title": "a", "text": "b"}]}
    for length in range(2, len(_TOOL_CONVERSATION) + 1):
        yield _TOOL_CONVERSATION[:length], {"tools": _TOOLS}
    strings = select_values("string")
    for text in strings:
        yield [_USER, {"role": text, "content": "a"}], {}
        for messages in _generate_field_variants("content", text, f"a{text}b"):
            yield messages, {}
    for key in (*select_values("attribute"), *filter(str.isidentifier, strings)):
        if key not in _RESERVED_NAMES:
            for messages in _generate_field_variants(key, "b"):
                yield messages, {}
    for name in select_values("variable"):
        if name not in (*_RESERVED_NAMES, *parameters) and not name.endswith("_token"):
            for value in (True, False, *strings[:4]):
                yield from ((messages, {name: value}) for messages in _CONVERSATIONS[1:3])
    for count in (number + offset for number in select_values("integer") for offset in (0, 1)):
        if count <= _MAX_CONTENT_LENGTH:
            yield [{**_USER, "content": "a" * count}], {}
        if 0 < count <= _MAX_TURNS:
            yield ([_USER, _ASSISTANT] * count)[:count], {}


def _generate_field_variants(key: str, *values: str) -> Iterator[list[dict[str, str]]]:
    """Yield conversations in which a system, a user or an assistant message has `key` set to one of `values`."""
    for value in values:
        yield [{**_SYSTEM, key: value}, _USER]
        yield [{**_USER, key: value}]
        yield [_USER, {**_ASSISTANT, key: value}]
        yield [_USER, {**_ASSISTANT, key: value}, _USER]
