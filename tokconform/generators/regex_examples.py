"""Generate texts that a regular expression matches, or nearly matches."""

import re
import warnings
from collections.abc import Mapping, Sequence
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_MAX_EXAMPLES = 200
_MAX_REPEAT_COUNT = 5000
_UNICODE_PROPERTY = re.compile(r"\\[pP]\{[^}]*\}|\[:\^?\w+:\]")
_PROPERTY_EXAMPLES = {
    "l": "aA\u4e2d", "ll": "a", "lu": "A", "lt": "\u01c5", "lm": "\u02b0", "lo": "\u4e2d",
    "n": "1", "m": "\u0301", "p": ".", "s": "+", "z": " ", "c": "\x01",
    "upper": "A", "digit": "1", "punct": ".", "space": " ",
    "latin": "a", "cyrillic": "\u0436", "greek": "\u03b1", "arabic": "\u0628", "hebrew": "\u05d0", "thai": "\u0e01",
    "han": "\u4e2d", "hiragana": "\u3042", "katakana": "\u30a2", "hangul": "\ud55c", "devanagari": "\u0915",
}  # fmt: skip
_CATEGORY_EXAMPLES = {"CATEGORY_DIGIT": "1", "CATEGORY_SPACE": " \n\t", "CATEGORY_WORD": "a1_"}
_ANY_CHARACTERS = "a1 .\u4e2d"


def generate_matches(pattern: Mapping[str, Any]) -> list[str]:
    """Return examples for `pattern`, which is `{"String": ...}` or `{"Regex": ...}`, if it can be parsed."""
    if "String" in pattern:
        return [pattern["String"]]
    regex = pattern["Regex"] if isinstance(pattern["Regex"], str) else pattern["Regex"]["pattern"]
    try:
        with warnings.catch_warnings(action="ignore"):  # about nested sets, which Python reads as plain characters
            tree = _parser.parse(_translate_regex(regex))
    except re.error, OverflowError, RecursionError:
        return []
    return [text for text in _expand_sequence(tree) if text and not re.search("[\ud800-\udfff]", text)]


def _translate_regex(regex: str) -> str:
    """Rewrite Oniguruma's syntax as Python's, with a few members substituted for each Unicode property."""

    def replace_property(match: re.Match[str]) -> str:
        name = re.sub(r"^\\[pP]|\W", "", match[0]).lower()
        examples = _PROPERTY_EXAMPLES.get(name) or _PROPERTY_EXAMPLES.get(name[:1] if len(name) == 2 else "l", "a")
        members = re.escape(_ANY_CHARACTERS if "\\P" in match[0] or "^" in match[0] else examples)
        prefix = re.sub(r"\\.|\[:\^?\w+:\]", "", match.string[: match.start()])
        is_inside_class = prefix.count("[") > prefix.count("]")
        return members if is_inside_class else f"[{members}]"

    regex = re.sub(r"\\x\{(\w+)\}", lambda match: re.escape(chr(int(match[1], 16))), regex)
    regex = re.sub(r"\(\?<(\w+)>", "(", _UNICODE_PROPERTY.sub(replace_property, regex))
    return re.sub(r"\\.", lambda match: {r"\z": r"\Z", r"\h": "a", r"\R": r"\n"}.get(match[0], match[0]), regex)


def _expand_sequence(nodes: Sequence[tuple[Any, Any]]) -> list[str]:
    """Return the text of the first example of every node, and each text in which one node has another example."""
    choices = [_expand_node(str(operation), value) or [""] for operation, value in nodes]
    base = [examples[0] for examples in choices]
    variants = (
        "".join([*base[:index], example, *base[index + 1 :]])
        for index, examples in enumerate(choices)
        for example in examples[1:]
    )
    return list(dict.fromkeys(["".join(base), *variants]))[:_MAX_EXAMPLES]


def _expand_node(operation: str, value: Any) -> list[str]:
    if operation == "LITERAL":
        return [chr(value)]
    if operation == "RANGE":
        return list(map(chr, value))
    if operation == "CATEGORY":
        return list(_CATEGORY_EXAMPLES.get(str(value), _ANY_CHARACTERS))
    if operation in ("ANY", "NOT_LITERAL", "NEGATE"):
        return list(_ANY_CHARACTERS)
    if operation == "IN":
        return [example for member, argument in value for example in _expand_node(str(member), argument)]
    if operation == "BRANCH":
        branches = list(map(_expand_sequence, value[1]))
        return [branch[0] for branch in branches] + [example for branch in branches for example in branch[1:]]
    if operation in ("SUBPATTERN", "ATOMIC_GROUP"):
        return _expand_sequence(value[-1] if operation == "SUBPATTERN" else value)
    if operation in ("ASSERT", "ASSERT_NOT"):
        examples = _expand_sequence(value[1])
        return [*examples, ""] if operation == "ASSERT" else ["", *examples]
    if operation.endswith("_REPEAT"):
        min_count, max_count, body = value
        examples, default_count = _expand_sequence(body), max(min_count, 1)
        counts = [count for count in (min_count - 1, min_count, min_count + 1, max_count, max_count + 1) if count >= 0]
        repeated = [examples[0] * count for count in counts if count <= _MAX_REPEAT_COUNT]
        return [example * default_count for example in examples if default_count <= _MAX_REPEAT_COUNT] + repeated
    return []
