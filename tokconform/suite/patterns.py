"""Glob matching of check names. A case name may contain `[`, so a pattern also matches literally."""

from collections.abc import Iterable
from collections.abc import Set as AbstractSet
from fnmatch import fnmatchcase


class PatternSet:
    """The set of names that match any of `patterns`. Literal patterns are looked up in constant time."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = set(patterns)
        self._globs = [pattern for pattern in self._patterns if not set("*?[").isdisjoint(pattern)]

    def __contains__(self, name: str) -> bool:
        return name in self._patterns or any(fnmatchcase(name, glob) for glob in self._globs)


def has_match(pattern: str, names: AbstractSet[str]) -> bool:
    return pattern in names or any(fnmatchcase(name, pattern) for name in names)
