"""Redirect paths and imports from a git working tree to a copy of another revision."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

_INSTALL_DIRECTORIES = {"site-packages", "dist-packages", "node_modules"}


@dataclass(frozen=True)
class Checkout:
    """A copy of one revision of a repository."""

    working_tree: Path
    directory: Path

    def translate_path(self, path: str) -> str:
        """Return the copy's counterpart of an absolute `path` in the working tree, and any other `path` unchanged."""
        if not Path(path).is_absolute():
            return path
        resolved = Path(os.path.realpath(path))
        is_in_working_tree = resolved.is_relative_to(self.working_tree) and not resolved.is_relative_to(self.directory)
        is_installed = _INSTALL_DIRECTORIES.intersection(resolved.parts[len(self.working_tree.parts) :])
        if not is_in_working_tree or is_installed or resolved.is_relative_to(Path(os.__file__).resolve().parent):
            return path
        return str(self.directory / resolved.relative_to(self.working_tree))

    def get_variables(self) -> dict[str, str]:
        """Return the search paths with which a program finds its modules in the copy."""
        variables = {}
        for name in ("PYTHONPATH", "NODE_PATH", "PATH"):
            entries = [entry for entry in os.environ.get(name, "").split(os.pathsep) if entry]
            translated = list(map(self.translate_path, entries))
            if name == "PATH":  # it may name a virtual environment in the working tree, which git does not have
                translated = [new if os.path.isdir(new) else old for old, new in zip(entries, translated, strict=True)]
            elif name == "PYTHONPATH":  # an editable install adds its directory to sys.path
                translated += (new for old in sys.path if (new := self.translate_path(old)) != old)
            variables[name] = os.pathsep.join(dict.fromkeys(translated))
        return variables

    def redirect_imports(self) -> None:
        sys.path[:] = map(self.translate_path, sys.path)
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        """Redirect to the copy a module that an editable install or `sys.path` finds in the working tree."""
        if name.partition(".")[0] == "tokconform":
            return None
        finders = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        specs = (finder.find_spec(name, path, target) for finder in finders)
        spec = next((spec for spec in specs if spec is not None), None)
        if spec is None:
            return None
        origins = [spec.origin] if spec.origin and spec.has_location else []
        locations = list(spec.submodule_search_locations or origins)
        translated = [self.translate_path(location) for location in locations]
        if translated == locations:
            return spec
        if redirected_spec := PathFinder.find_spec(name, [str(Path(location).parent) for location in translated]):
            return redirected_spec
        raise ModuleNotFoundError(f"the module {name} is in the working tree, but not in that revision", name=name)
