"""Load a `py:` spec, which refers to a factory, class or object in the user's code."""

from __future__ import annotations

import importlib
import importlib.util
import os
import shlex
import sys
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from tokconform.adapter_runtime.dispatch import run_in_runtime_process
from tokconform.adapter_runtime.errors import LoadError, format_suggestion
from tokconform.adapter_runtime.inputs import Options

ADDED_DIRECTORIES: list[str] = []
"""The entries that loading has added to `sys.path`, most recent first."""


def split_words(line: str) -> list[str]:
    """Split `line` with shell syntax, except that on Windows a backslash is part of a path."""
    return shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)


def rebase_command(line: str, base: Path) -> str:
    """Return the command `line` with `base` prepended to each argument that is an existing path in `base`."""
    try:
        program, *arguments = split_words(line)
    except ValueError:  # an unclosed quote or an empty command, which the loader reports
        return line
    if Path(program).name != program:  # a name without a directory is looked up in PATH
        program = _resolve_path_argument(program, base)
    return shlex.join([program, *(_resolve_path_argument(argument, base) for argument in arguments)])


def _resolve_path_argument(argument: str, base: Path) -> str:
    return str(base / argument) if argument and os.path.exists(base / argument) else argument


def load_object(target: str, base: Path, args: Options) -> Any:
    """Return the tokenizer for `target`, which is `MODULE:NAME [ARGUMENT]...`. A factory also receives `args`."""
    reference, *arguments = split_words(target) or [""]
    module_or_path, _, name = reference.rpartition(":")
    if not module_or_path or not name.replace(".", "_").isidentifier():
        raise LoadError("expected py:package.module:name or py:path/to/file.py:name")
    attribute = reduce(_get_attribute, name.split("."), import_code(module_or_path, base))
    if hasattr(attribute, "encode") and not isinstance(attribute, type):
        if arguments or args:
            raise LoadError(f"{name} is a tokenizer instance, so it accepts no arguments")
        return attribute
    if not callable(attribute):
        raise LoadError(f"{name} is neither a factory nor an object with an encode method")
    return attribute(*(_resolve_path_argument(argument, base) for argument in arguments), **args)


@run_in_runtime_process
def import_code(module_or_path: str, base: Path) -> Any:
    """Import a module name or a `.py` path relative to `base`, without writing `__pycache__`."""
    original_setting = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        if module_or_path.endswith(".py"):
            return _import_file(base / module_or_path)
        return _import_module(module_or_path, base)
    finally:
        sys.dont_write_bytecode = original_setting


def _get_attribute(owner: Any, name: str) -> Any:
    if not hasattr(owner, name):
        owner_name = getattr(owner, "__name__", "the object")
        raise LoadError(f"{owner_name} has no {name!r}.{format_suggestion(name, dir(owner))}")
    return getattr(owner, name)


@run_in_runtime_process
def get_base_import_path() -> list[str]:
    """Return `sys.path` without the current directory and the directories that loading a `py:` spec added."""
    return [entry for entry in sys.path if entry not in ("", str(Path.cwd()), *ADDED_DIRECTORIES)]


def _add_import_directory(directory: Path) -> None:
    """Insert `directory` into `sys.path` after the installed packages and before the previously added directories."""
    if str(directory) in sys.path and str(directory) not in ADDED_DIRECTORIES:
        return
    previous_directories = [entry for entry in ADDED_DIRECTORIES if entry != str(directory)]
    if previous_directories:
        _unload_shadowed_modules(directory, previous_directories)
    ADDED_DIRECTORIES[:] = [str(directory), *previous_directories]
    sys.path[:] = [*(entry for entry in sys.path if entry not in ADDED_DIRECTORIES), *ADDED_DIRECTORIES]


def _unload_shadowed_modules(directory: Path, previous_directories: list[str]) -> None:
    """Unload each module from `previous_directories` whose top-level package name also exists in `directory`."""
    for name, module in list(sys.modules.items()):
        module_path = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        package = name.partition(".")[0]
        prefixes = tuple(f"{entry}{os.sep}{package}{end}" for entry in previous_directories for end in (os.sep, "."))
        if not (module_path and module_path.startswith(prefixes)):
            continue
        if (directory / f"{package}.py").exists() or (directory / package / "__init__.py").exists():
            del sys.modules[name]


def _import_module(name: str, base: Path) -> ModuleType:
    for directory in (Path.cwd(), base.resolve()):
        _add_import_directory(directory)
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    """Import `path` under a unique name in `sys.modules`, so that pickle can resolve its classes."""
    path = path.resolve()
    if not path.is_file():
        raise LoadError(f"there is no file {path}")
    name = path.stem.replace(".", "_")
    while name in sys.modules:
        if Path(getattr(sys.modules[name], "__file__", None) or "").resolve() == path:
            return sys.modules[name]
        name += "_"
    _add_import_directory(path.parent)
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader  # always true for a .py file
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
