"""Parse a tokenizer spec into a scheme, a target and a path."""

from __future__ import annotations

import os
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tokconform.adapter_runtime.inputs import Options
from tokconform.adapter_runtime.loading.credentials import MASK, mask_command, redact_url, remove_credentials
from tokconform.adapter_runtime.loading.directories import find_standalone_file
from tokconform.adapter_runtime.loading.file_formats import get_file_scheme
from tokconform.adapter_runtime.python_spec import rebase_command


@dataclass(frozen=True)
class TokenizerSpec(ABC):
    """A spec such as `hf:org/model` or `tokenizer.json`, with the arguments of its loader."""

    spec: str = field(default="", repr=False)
    """May contain credentials, which `name` and `standalone_spec` mask."""
    args: Options = field(default_factory=dict)
    base: Path = Path()
    """The directory that paths are relative to."""
    class_name: str = ""
    vocab: Sequence[str] | None = None
    merges: Sequence[str] | None = None

    @property
    @abstractmethod
    def supported_schemes(self) -> Collection[str]:
        """The prefixes that select a loader, such as `hf`."""

    def __str__(self) -> str:
        return self.name

    @cached_property
    def name(self) -> str:
        if self.vocab is not None:
            return f"{self.class_name or 'a tokenizer'} with {len(self.vocab)} tokens"
        return self.standalone_spec

    @property
    def public_args(self) -> Options:
        """The loader arguments that contain no credential, and so may be printed or stored."""
        return remove_credentials(self.args)

    @property
    def scheme(self) -> str:
        return self._scheme_and_target[0]

    @property
    def target(self) -> str:
        """The spec without its scheme."""
        return self._scheme_and_target[1]

    @cached_property
    def _scheme_and_target(self) -> tuple[str, str]:
        scheme, colon, target = self.spec.partition(":")
        if colon and scheme.lower() in self.supported_schemes:
            return scheme.lower(), target
        return self._infer_scheme() or "hf", self.spec

    def _infer_scheme(self) -> str | None:
        if self.spec and os.path.isdir(directory := self.base / self.spec):
            path = None if self.class_name else find_standalone_file(directory)
            return get_file_scheme(path) if path else None
        return get_file_scheme(self.base / os.path.expanduser(self.spec))

    @property
    def runs_user_code(self) -> bool:
        return self.scheme in ("py", "cmd")

    @property
    def path(self) -> Path | None:
        """The file or directory that `target` refers to, or None if it does not exist."""
        path = self.base / os.path.expanduser(self.target)
        if self.target and not self.runs_user_code and os.path.exists(path):
            return _normalize_path(path)
        return None

    @property
    def file(self) -> Path | None:
        """`path`, or its only tokenizer file if `path` is a directory."""
        path = self.path
        return find_standalone_file(path) if path and path.is_dir() else path

    @property
    def standalone_spec(self) -> str:
        """The spec relative to the working directory, with its credentials masked."""
        if self.scheme in ("http", "https"):
            return redact_url(self.spec, MASK)
        return mask_command(self.rebased_spec) if self.runs_user_code else self.rebased_spec

    @property
    def rebased_spec(self) -> str:
        """The spec with its paths relative to the working directory instead of `base`."""
        scheme, target = self._scheme_and_target
        if self.base == Path():
            return self.spec
        if scheme == "py" and (file_match := re.match(r"[^\s:'\"]+\.py(?=:)", target)):
            path = _normalize_path(self.base / file_match[0])
            return f"py:{shlex.quote(str(path))}{target[file_match.end() :]}"
        if scheme == "cmd":
            return f"cmd:{rebase_command(target, self.base)}"
        return self.spec.removesuffix(target) + str(self.path) if self.path else self.spec


def _normalize_path(path: Path) -> Path:
    """Remove the `..` components of `path`. After a symbolic link, `..` is the parent of the link's target."""
    normalized_path, real_path = os.path.normpath(path), os.path.realpath(path)
    if os.path.realpath(normalized_path) == real_path:
        return Path(normalized_path)
    return Path(real_path) if path.name == ".." else Path(os.path.realpath(path.parent), path.name)
