"""Isolate the modules of one suite from those of another suite in the same process."""

from __future__ import annotations

import ast
import os
import pkgutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

from tokconform.adapter_runtime.dispatch import run_in_runtime_process
from tokconform.adapter_runtime.loading.source import LocalSource
from tokconform.adapter_runtime.python_spec import ADDED_DIRECTORIES, split_words
from tokconform.adapter_runtime.user_code import is_installed_path, is_loading_suite_code

Import = tuple[str, Path]
"""A module's name or file, and the directory that it is relative to."""

_known_directories: set[str] = set()
"""The directories from which suites or test modules have imported."""
_shadowed_modules: dict[str, dict[str, ModuleType]] = defaultdict(dict)
"""By directory, the modules whose names another directory has in `sys.modules`."""


def list_source_imports(source: LocalSource | None) -> list[Import]:
    """Return the modules of a `py:` tokenizer and of a `py:` normalizer."""
    if source is None:
        return []
    targets = []
    if source.has_code_normalizer:
        targets.append((str(source.normalizer)[3:], source.normalizer_base or source.base))
    if source.scheme == "py":
        with suppress(ValueError):  # an open quote, which loading reports
            targets += ((word, source.base) for word in split_words(source.target)[:1])
    return [(target.rpartition(":")[0], base) for target, base in targets]


def enter_scope(imports: Iterable[Import], test_files: Iterable[str] = ()) -> AbstractContextManager[None]:
    """Return a context in which names resolve to the modules beside `imports`, and new properties are not global.

    pytest puts the directories of `test_files` on `sys.path`, so their modules may conflict too.
    """
    paths = []
    for name, base in imports:
        paths += [(base / name).parent] if name.endswith(".py") else [Path(), base]
    directories = tuple(dict.fromkeys(_resolve_directory(path.absolute()) for path in paths))
    return _enter_directories(directories, test_files) if directories else nullcontext()


@run_in_runtime_process
@contextmanager
def _enter_directories(directories: tuple[str, ...], test_files: Iterable[str]) -> Iterator[None]:
    _known_directories.update(directories, ADDED_DIRECTORIES, map(os.path.dirname, test_files))
    token = is_loading_suite_code.set(True)
    try:
        with _prefer_directories(directories):
            yield
    finally:
        is_loading_suite_code.reset(token)


@contextmanager
def _prefer_directories(directories: tuple[str, ...]) -> Iterator[None]:
    """Swap modules, since two suites may both have a `helper.py` and `sys.modules` has one entry per name."""
    owners, conflicting_directories = _find_conflicts(directories, frozenset(_known_directories))
    conflicts = {name for name in owners if _get_import_directory(name) in conflicting_directories}
    hidden_modules = _pop_modules(conflicts)
    for directory in directories:
        sys.modules.update(_shadowed_modules.pop(directory, {}))
    original_path = list(sys.path)
    if conflicting_directories:
        sys.path[:] = sorted(
            dict.fromkeys([*sys.path, *directories]),
            key=lambda entry: _is_in_directories(entry, conflicting_directories),
        )
    try:
        yield
    finally:
        if conflicting_directories:
            sys.path[:] = dict.fromkeys([*original_path, *(entry for entry in sys.path if entry not in directories)])
        for name, module in _pop_modules(conflicts).items():
            _shadowed_modules[owners[name.partition(".")[0]]][name] = module
        sys.modules.update(hidden_modules)


@cache
def _find_conflicts(directories: tuple[str, ...], known: frozenset[str]) -> tuple[dict[str, str], set[str]]:
    """Return the modules of `directories` whose names other directories have too, and those other directories."""
    owners = {name: directory for directory in reversed(directories) for name in _list_modules(directory)}
    shared_names = {directory: _list_modules(directory) & owners.keys() for directory in known.difference(directories)}
    conflicting_directories = {directory for directory, names in shared_names.items() if names}
    return {name: owners[name] for names in shared_names.values() for name in names}, conflicting_directories


@cache
def _list_modules(directory: str) -> set[str]:
    return {module.name for module in pkgutil.iter_modules([directory])} - {"__main__", "conftest", "tokconform"}


@cache
def _resolve_directory(absolute_path: Path) -> str:
    return os.path.realpath(absolute_path)


def _is_in_directories(path_entry: str, directories: set[str]) -> bool:
    return _resolve_directory(Path(path_entry).absolute()) in directories


def _get_import_directory(name: str) -> str:
    """Return the directory from which the top-level module `name` was imported, or an empty string."""
    if not (file := getattr(sys.modules.get(name), "__file__", None)):
        return ""
    path = Path(file).absolute()
    return _resolve_directory(path.parents[1] if path.stem == "__init__" else path.parent)


def _pop_modules(package_names: set[str]) -> dict[str, ModuleType]:
    names = [name for name in list(sys.modules) if name.partition(".")[0] in package_names] if package_names else []
    return {name: sys.modules.pop(name) for name in names}


@run_in_runtime_process
def find_imported_files(modules: Iterable[ModuleType | None]) -> set[str]:
    """Return the files of `modules` and of what they import. A module runs once, so its source is parsed."""
    files: set[str] = set()
    pending = list(modules)
    roots = {id(module) for module in pending}
    while pending:
        module = pending.pop()
        file = getattr(module, "__file__", None)
        if module is None or not file or os.path.realpath(file) in files:
            continue
        files.add(os.path.realpath(file))
        if id(module) in roots or not is_installed_path(file):
            pending += map(sys.modules.get, _parse_imports(file, module.__package__ or ""))
    return files


@cache
def _parse_imports(file: str, package: str) -> set[str]:
    """Return the names of the modules that `file` may import, with their parent packages."""
    names = [package]
    with suppress(OSError, SyntaxError, ValueError):  # an extension module has no source
        for node in ast.walk(ast.parse(Path(file).read_bytes())):
            if isinstance(node, ast.Import):
                names += (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                with suppress(ImportError):
                    parent = resolve_name("." * node.level + (node.module or ""), package)
                    names += (f"{parent}.{alias.name}" for alias in node.names)
    return {name.rsplit(".", count)[0] for name in names for count in range(name.count(".") + 1)}
