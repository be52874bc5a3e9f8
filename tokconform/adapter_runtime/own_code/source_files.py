"""Decide from the source files of a tokenizer which values may become inputs.

An input can reach a report or a server. So a string is public only if it is too short to be a secret, or if a
source file spells it out under a harmless name. That excludes whatever was read from a file or the environment.
"""

from __future__ import annotations

import ast
import linecache
import re
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache

from tokconform.adapter_runtime.loading.credentials import mask_command, remove_credentials

_MAX_UNKNOWN_CHARACTERS = 3
"""The number of letters and digits that a public string may have outside the literals of the source files."""
_WORD_PATTERN = re.compile(r"[^\W_]+")
_PRIVATE_NAME_PATTERN = re.compile(
    r"(?i)secret|passw|passphrase|credential|licen[cs]e|api_?key"
    r"|(^|_)(pw|pwd|pass|pin|keys?|salt|pepper|nonce|hmac|signature|login|username|account|auth\w*|getenv|environ"
    r"|paths?|files?|dir|directory|url|uri|dsn|host|endpoint)($|_)"
)
_PRIVATE_VALUE_PATTERN = re.compile(
    r"""://\w | \w@\w+\.\w | (\d+\.){3}\d  # a URL, an email address or an IP address
    | (^|\s)[~.]*/[\w.-]+/ | ^[A-Za-z]:\\\w  # a path
    | (?=[A-Za-z]*\d)[A-Za-z\d]{16} | ^(?=.*\d)[A-Za-z\d][\w.~+/=%-]{15,}$  # a generated key
    | ^[A-Za-z\d][A-Za-z\d.~+/=%-]{15,}$  # a passphrase
    """,
    re.VERBOSE | re.ASCII,
)
_LOGGING_NAME_PATTERN = re.compile(r"print|debug|info|warn\w*|error|exception")
_MUTATING_METHODS = frozenset(("add", "append", "extend", "insert", "setdefault", "update"))


class SourceFiles:
    def __init__(self, paths: Iterable[str]) -> None:
        sources = ["".join(linecache.getlines(path)) for path in paths]
        trees = list(map(_parse_source, sources))
        self._literals = "\0".join(literal for tree in trees for literal in _iterate_public_literals(tree))
        self.variable_names = {name for tree in trees for name in _iterate_variable_names(tree)}
        """The names whose values depend on earlier calls, such as caches and counters."""
        self.code_points = {int(number, 16) for number in re.findall(r"\b0x[\da-fA-F]+", "".join(sources))}
        """The integers that are written in hexadecimal."""

    def is_public_string(self, value: str) -> bool:
        return self._has_only_public_parts(value, [value])

    def is_public_pattern(self, pattern: str) -> bool:
        """A pattern is often assembled from several literals, so look up each of its words."""
        return self._has_only_public_parts(pattern, _WORD_PATTERN.findall(re.sub(r"\\[A-Za-z]", " ", pattern)))

    def _has_only_public_parts(self, value: str, parts: Iterable[str]) -> bool:
        unknown_text = "".join(part for part in parts if part not in self._literals)
        if sum(map(str.isalnum, unknown_text)) > _MAX_UNKNOWN_CHARACTERS:
            return False
        return not _PRIVATE_VALUE_PATTERN.search(value) and mask_command(value) == value


@lru_cache(4096)
def is_private_name(name: str) -> bool:
    """Return whether `name` suggests a credential or a location."""
    return bool(_PRIVATE_NAME_PATTERN.search(name)) or not remove_credentials({name: ""})


def _parse_source(source: str) -> ast.AST:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about invalid escape sequences
            return ast.parse(source)
    except (SyntaxError, ValueError):
        return ast.parse("")


def _get_name(node: ast.AST) -> str:
    """Return the last identifier of a variable, an attribute or a parameter, or the text of a key."""
    if isinstance(node, ast.Subscript):
        return _get_name(node.slice)
    names = (getattr(node, field, None) for field in ("id", "attr", "arg", "value"))
    return next((name for name in names if isinstance(name, str)), "")


def _has_private_name(node: ast.AST) -> bool:
    """For an attribute, the name of its object counts too, as in `os.environ.get`."""
    return is_private_name(_get_name(node)) or (isinstance(node, ast.Attribute) and _has_private_name(node.value))


def _iterate_public_literals(tree: ast.AST) -> Iterator[str]:
    stack = [tree]
    while stack:
        node = stack.pop()
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            yield node.value if isinstance(node.value, str) else node.value.decode(errors="ignore")
        elif not _is_message(node):
            private_nodes = [value for name, value in _list_bindings(node) if _has_private_name(name)]
            stack += [child for child in ast.iter_child_nodes(node) if child not in private_nodes]


def _is_message(node: ast.AST) -> bool:
    """Return whether `node` is a docstring, an error or a log entry."""
    if isinstance(node, ast.Call):
        return bool(_LOGGING_NAME_PATTERN.fullmatch(_get_name(node.func)))
    return isinstance(node, ast.Raise) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _list_bindings(node: ast.AST) -> list[tuple[ast.AST, ast.AST | None]]:
    """Return the children of `node` that have a name, each after the node that names it."""
    if isinstance(node, ast.Assign):
        return [(name, node.value) for target in node.targets for name in getattr(target, "elts", [target])]
    if isinstance(node, ast.AnnAssign):
        return [(node.target, node.value)]
    if isinstance(node, ast.Compare):
        return [(node.left, comparator) for comparator in node.comparators]
    if isinstance(node, ast.keyword):
        return [(node, node.value)]
    if isinstance(node, ast.Call):
        return [(node.func, argument) for argument in (*node.args, *node.keywords)]
    if isinstance(node, ast.Dict):
        return [(key, value) for key, value in zip(node.keys, node.values, strict=True) if key]
    if isinstance(node, ast.arguments):
        positional = zip(reversed([*node.posonlyargs, *node.args]), reversed(node.defaults), strict=False)
        return [*positional, *zip(node.kwonlyargs, node.kw_defaults, strict=True)]
    return []


def _iterate_variable_names(tree: ast.AST) -> Iterator[str]:
    """Yield the attributes and globals that a function other than `__init__` assigns or modifies."""
    for function in ast.walk(tree):
        if not isinstance(function, ast.FunctionDef) or function.name == "__init__":
            continue
        yield function.name  # a cached property becomes an attribute on first use
        for node in ast.walk(function):
            is_assigned = isinstance(getattr(node, "ctx", None), ast.Store)
            is_modified = is_assigned or getattr(node, "attr", None) in _MUTATING_METHODS
            if isinstance(node, ast.Global):
                yield from node.names
            elif isinstance(node, ast.Attribute) and is_assigned:
                yield node.attr
            elif isinstance(node, ast.Attribute | ast.Subscript) and is_modified:
                yield _get_name(node.value)
