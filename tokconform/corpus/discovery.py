"""Expand the paths of a corpus. Every entry under a named directory is data, ignored, or unreadable."""

import glob
import json
import os
import re
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.adapter_runtime.loading.credentials import MASK, redact_url

STDIN = "-"
_AUXILIARY_NAME = re.compile(
    r"""
    \..* | ~\$.* | __(macosx|pycache)__ | thumbs\.db | desktop\.ini | makefile | requirements\.txt
    | (read_?me | licen[cs]e | copying)
      (([-_.][\w.-]*)?\.(md|rst|html|pdf)
       | ([-_.]([a-z]{2}([-_][a-z]{2})? | mit | bsd | apache | [al]?gpl)[\d.-]*)?(\.txt)?)
    | (?-i:README | LICEN[CS]E | COPYING)[-_.][\w.-]*
    | (notice | copyright | citation | changelog | authors | contributing | datasheet)(\.(md|txt|rst|cff|bib))?
    | (md5|sha\d+|check)sums?(\.txt)? | dataset_(infos?|dict)\.json
    | _(success | (common_|spark_)?metadata | temporary | delta_log | (started|committed)_\w+)
    """,
    re.VERBOSE | re.IGNORECASE,
)
"""Hidden files, documentation, checksums, and the metadata of `datasets`, Spark, Excel and file managers."""
_AUXILIARY_SUFFIX = re.compile(
    r"\.(py|pyc|sh|ipynb|ya?ml|toml|lock|crc|md5|sha\d+|png|jpe?g|gif|webp|svg|wav|mp[34]|flac|ogg)", re.IGNORECASE
)
"""Scripts, configuration, checksums and media."""
_DATA_SUFFIX = re.compile(r"\.(jsonl?|ndjson|[ct]sv|parquet|arrow|gz|zst|bz2|xz)$", re.IGNORECASE)


@dataclass
class Listing:
    data_files: list[str] = field(default_factory=list)
    """Deduplicated by real path."""
    ignored_paths: list[str] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)
    """A message for each path that may contain data and cannot be read."""


def list_files(paths: Sequence[str]) -> Listing:
    walker = _Walker()
    for path in map(os.path.expanduser, paths):
        previous_count = walker.found_count
        if path == STDIN or (os.path.exists(path) and not os.path.isdir(path)):
            walker.add_file(path)
        elif os.path.lexists(path):
            walker.visit_path(path)
        else:
            walker.visit_glob(path)
        if walker.found_count == previous_count:
            name = redact_url(path, MASK) if "://" in path else path
            message = f"--corpus: {name} names no text, JSON, CSV, Parquet or Arrow file."
            if ignored_paths := walker.listing.ignored_paths:
                message += f" Files such as {ignored_paths[-1]} are not data."
            raise TokconformError(message)
    return walker.listing


class _Walker:
    def __init__(self) -> None:
        self.listing = Listing()
        self.found_count = 0
        """The number of data files, errors and already visited directories found so far."""
        self._real_paths: set[str] = set()

    def add_file(self, path: str) -> None:
        self.found_count += 1
        if self._mark_path_visited(path):
            self.listing.data_files.append(path)

    def visit_path(self, path: str) -> None:
        """Follow symbolic links, but enter each directory only once, to break cycles."""
        try:
            mode = Path(path).stat().st_mode
            if stat.S_ISREG(mode):
                self.add_file(path)
            elif not stat.S_ISDIR(mode):
                self._add_error(path, "it is not a regular file")
            elif not self._mark_path_visited(path):
                self.found_count += 1
            else:
                for child in sorted(Path(path).iterdir()):
                    self._visit_data_path(child)
        except OSError as error:
            self._add_error(path, error.strerror)

    def visit_glob(self, pattern: str) -> None:
        literal_prefix = re.split(r"[*?\[]", Path(pattern).name)[0].rstrip("-_.")
        for match in sorted(glob.glob(pattern, recursive=True)):  # noqa: PTH207
            if _AUXILIARY_NAME.fullmatch(literal_prefix):  # `**/LICENSE*` explicitly selects such files
                self.visit_path(match)
            else:
                self._visit_data_path(Path(match), Path(pattern).suffix)
        for parent in Path(pattern).parents:  # `glob` skips a directory that it cannot list
            for directory in glob.glob(f"{parent}/", recursive=True):  # noqa: PTH207
                needs_read_access = glob.has_magic(Path(pattern).parts[len(parent.parts)])
                if not os.access(directory, os.R_OK | os.X_OK if needs_read_access else os.X_OK):
                    self._add_error(str(Path(directory)), "Permission denied")

    def _visit_data_path(self, path: Path, requested_suffix: str = "") -> None:
        has_auxiliary_suffix = path.suffix != requested_suffix and _AUXILIARY_SUFFIX.fullmatch(path.suffix)
        if _is_auxiliary_name(path) or (has_auxiliary_suffix and not os.path.isdir(path)) or _is_dataset_state(path):
            self.listing.ignored_paths.append(str(path))
        else:
            self.visit_path(str(path))

    def _mark_path_visited(self, path: str) -> bool:
        """Return whether this is the first visit."""
        real_path = os.path.realpath(path)
        is_new = real_path not in self._real_paths
        self._real_paths.add(real_path)
        return is_new

    def _add_error(self, path: str, cause: str | None) -> None:
        self.found_count += 1
        self.listing.errors[path] = f"cannot read {path}: {cause}."


def _is_auxiliary_name(path: Path) -> bool:
    """Return false for `license_texts.jsonl` or a directory `license/`, which contain data despite their prefix."""
    if not _AUXILIARY_NAME.fullmatch(path.name):
        return False
    if path.name.startswith((".", "_", "~", "dataset_")):
        return True
    return not (_DATA_SUFFIX.search(path.name) or os.path.isdir(path))


def _is_dataset_state(path: Path) -> bool:
    """Return whether `path` is the `state.json` of `Dataset.save_to_disk`, or a `map` cache file next to it."""
    if path.name != "state.json" and not path.match("cache-*.arrow"):
        return False
    try:
        state = json.loads(path.with_name("state.json").read_bytes())
        return all(entry["filename"] != path.name for entry in state["_data_files"])
    except OSError, ValueError, LookupError, TypeError:
        return False
