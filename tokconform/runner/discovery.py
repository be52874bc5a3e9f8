"""Find the suites under a directory. A path that may contain one and cannot be searched is reported."""

import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

from tokconform.adapter_runtime.loading.directories import contains_tokenizer
from tokconform.suite.model import is_suite_name

_IGNORED_DIRECTORIES = (".git", ".hg", ".svn", "__MACOSX", "node_modules", "site-packages")


@dataclass
class SuiteListing:
    suites: dict[Path, bool] = field(default_factory=dict)
    """For each suite, whether it is under a directory that contains a tokenizer's files."""
    errors: dict[Path, str] = field(default_factory=dict)
    """The reason for each suite or directory that cannot be read."""
    hidden_suites: list[Path] = field(default_factory=list)
    """The suites under hidden directories, where tools keep copies."""
    broken_links: list[Path] = field(default_factory=list)


def list_suites(directory: Path) -> SuiteListing:
    """Search `directory` recursively. Follow symbolic links, and visit each directory once."""
    listing, visited = SuiteListing(), set()
    # Hidden directories and links come last, so that a directory is listed under its own name if it has one.
    pending: list[tuple[Path, bool, bool]] = [(directory, False, False)]
    linked: list[tuple[Path, bool, bool]] = []
    hidden: list[tuple[Path, bool, bool]] = []
    while stack := pending or linked or hidden:
        path, is_in_model_directory, is_hidden = stack.pop()
        if (real_path := os.path.realpath(path)) in visited:
            continue
        visited.add(real_path)
        try:
            children = _list_children(path)
            is_in_model_directory = is_in_model_directory or contains_tokenizer(path)
        except OSError as error:
            if not is_hidden:
                listing.errors[path] = f"it cannot be searched for suites: {error.strerror}"
            continue
        for child in children:
            if not os.path.isdir(child):
                _add_file(listing, child, is_in_model_directory, is_hidden)
            elif child.name not in _IGNORED_DIRECTORIES and not os.path.exists(child / "pyvenv.cfg"):
                is_child_hidden = is_hidden or child.name.startswith(".")
                entry = child, is_in_model_directory, is_child_hidden
                if is_child_hidden:
                    hidden.append(entry)
                elif child.is_symlink():
                    linked.append(entry)
                else:
                    pending.append(entry)
    listing.suites = dict(sorted(listing.suites.items()))
    return listing


def _list_children(directory: Path) -> list[Path]:
    children = sorted(directory.iterdir(), reverse=True)
    if children:
        children[0].lstat()  # raises if the directory may be listed but not entered
    return children


def _add_file(listing: SuiteListing, path: Path, is_in_model_directory: bool, is_hidden: bool) -> None:
    if is_hidden:
        if is_discoverable_suite(path):
            listing.hidden_suites.append(path)
    elif is_discoverable_suite(path):
        try:
            if stat.S_ISREG(path.stat().st_mode):
                listing.suites[path] = is_in_model_directory
            else:
                listing.errors[path] = "it is not a regular file"
        except OSError as error:
            listing.errors[path] = f"it cannot be read: {error.strerror}"
    elif not os.path.exists(path) and not path.name.startswith("."):
        listing.broken_links.append(path)


def is_discoverable_suite(path: Path) -> bool:
    """Return whether `path` names a suite, and not its Emacs or Office lock file or its macOS AppleDouble file."""
    return is_suite_name(path) and not path.name.startswith((".#", "._", "~$"))
