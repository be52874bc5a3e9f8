"""What the name of a method or parameter says: whether it is safe to call, and whether it may differ from `encode`."""

from __future__ import annotations

import re

_UNSAFE_WORDS = re.compile(
    r"""add|append|insert|extend|register|set|update|remove|delete|del|drop|pop|prune|resize|clear|reset|purge|wipe
    |erase|destroy|evict|invalidate|enable|disable|train|fit|learn|save|write|dump|export|store|persist|sync|commit
    |(re|down|up|un)?load|read|open|close|shutdown|stop|start|kill|exit|quit|run|exec|execute|install|push|pull
    |publish|send|post|fetch|request|connect|serve|log|print|file(name)?s?|paths?|dir|directory|folder|url|uri|hub
    |repo|remote|host|pretrained""",
    re.VERBOSE,
)
_TRANSFORMING_WORDS = re.compile(
    r"""sampl\w+|dropout|random\w*|nois[ey]|augment\w*|estimat\w+|approx\w*|rough\w*|normaliz\w+|clean\w*|saniti\w+
    |lower\w*|strip\w*|redact\w*|masked|escape\w*|filter\w*|legacy|greedy|lossy|display|pretty|unique|distinct""",
    re.VERBOSE,
)
_NEUTRAL_WORDS = re.compile(
    r"""(en|de)cod(e|er|ing)|(de)?tokeni[sz]er?|call|convert|get|to|as|from|with|of|in|by|and|plus|use|return|add
    |include|new|create|make|texts?|str|strings?|tokens?|ids?|pieces|bytes|utf8|lists?|rows?|arrays?|numpy|np|tensors?|pt
    |batch(e[sd])?|many|all|bulk|multi\w*|parallel|threaded|threads|workers|jobs|concurrent\w*|fast|cached?|long|large
    |chunked|iter\w*|lazy|lazily|stream\w*|incremental\w*|step|count|counts|num|number|n|len|length|lengths|total|size
    |offsets?|mapping|spans?|pairs?|special|specials|bos|eos|pad|padded|padding|truncat\w+|max|limit|budget""",
    re.VERBOSE,
)


def split_name(name: str) -> list[str]:
    """Return the lowercase words of a name in snake case or camel case."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z][a-z0-9]*", name)]


def has_word(name: str, pattern: str | re.Pattern[str]) -> bool:
    return any(re.fullmatch(pattern, word) for word in split_name(name))


def has_only_words(name: str, pattern: str | re.Pattern[str]) -> bool:
    return all(re.fullmatch(pattern, word) for word in split_name(name))


def is_unsafe_name(name: str) -> bool:
    """Return whether `name` suggests a side effect, a file or a network."""
    return has_word(name, _UNSAFE_WORDS)


def is_transforming_name(name: str) -> bool:
    """Return whether `name` says that the result differs from that of `encode` or `decode` on purpose."""
    return has_word(name, _TRANSFORMING_WORDS)


def is_neutral_name(name: str) -> bool:
    """Return whether `name` describes only the shape of the arguments or the result, or how they are computed."""
    return has_only_words(name, _NEUTRAL_WORDS)
