"""The interpreter and the library releases with which a tokenizer runs."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from tokconform.adapter_runtime.errors import TokconformError
lazy from tokconform.adapter_runtime.loading.source import LocalSource
lazy from tokconform.remote import installer

RUNTIME_MODULE = "tokconform.adapter_runtime.rpc.server"
_LIBRARY_BY_SCHEME = {
    "hf": "transformers",
    "tokenizers": "tokenizers",
    "spm": "sentencepiece",
    "tiktoken": "tiktoken",
    "tekken": "mistral-common",
    "gguf": "llama-cpp-python",
}
_OPTIONAL_DEPENDENCIES = {
    "transformers": ("jinja2", "protobuf", "sentencepiece"),
    "tokenizers": ("huggingface-hub", "numpy"),
}
"""The packages that a library needs to load real models, but does not require."""
_IMPLIED_BOUNDS = {"transformers": ">=4.34"}
"""Without a bound, a conflict resolves to a release so old that it accepts any version of tokenizers."""
_BOOTSTRAP_SCRIPT = Path(__file__).parents[1] / "adapter_runtime" / "bootstrap.py"
_PRINT_VERSION_SCRIPT = "import sys; print('%d.%d.%d' % sys.version_info[:3])"


@dataclass(frozen=True)
class Environment:
    """Without `python` and `requirements`, this is the environment of the current process."""

    python: str = ""
    requirements: tuple[str, ...] = ()
    """These are installed in a separate environment, and take precedence over the packages of `python`."""
    implied_requirements: tuple[str, ...] = ()
    fallback_python: str = ""
    """The older interpreter that was selected because a requirement has no wheel for the current one."""
    fallback_version: str = ""

    def __bool__(self) -> bool:
        return bool(self.python or self.requirements)

    def __str__(self) -> str:
        parts = []
        if self.python:
            parts.append(f"in {self.python}")
        if self.requirements:
            parts.append(f"with {', '.join(self.requirements)}")
        if self.fallback_version:
            parts.append(f"on Python {self.fallback_version}")
        return " ".join(parts)

    @property
    def notes(self) -> list[str]:
        if not self.fallback_version:
            return []
        return [f"Ran {self}, since a package has no wheel for Python {sys.version_info[0]}.{sys.version_info[1]}."]

    def format_options(self, prefix: str = "--") -> list[str]:
        """Return the command-line options that select this environment."""
        options = [f"{prefix}python={self.python}"] if self.python else []
        return options + [f"{prefix}with={requirement}" for requirement in self.requirements]

    def with_required_libraries(self, sources: Iterable[LocalSource | None]) -> Environment:
        """Return this environment with the libraries that `sources` need, since a new environment is empty."""
        requested = {_parse_package_name(requirement) for requirement in self.requirements}
        libraries = set(requested)
        if not self.python:
            schemes = {source.scheme for source in sources if source}
            libraries.update(library for scheme, library in _LIBRARY_BY_SCHEME.items() if scheme in schemes)
        packages = libraries.union(*(_OPTIONAL_DEPENDENCIES.get(library, ()) for library in libraries))
        implied = tuple(name + _IMPLIED_BOUNDS.get(name, "") for name in sorted(packages - requested))
        if self.python or not self.requirements:
            return replace(self, implied_requirements=implied)
        python, version = installer.select_interpreter((*self.requirements, *implied), self._is_pinned)
        return replace(
            self, implied_requirements=implied, fallback_python=python if version else "", fallback_version=version
        )

    @property
    def _is_pinned(self) -> bool:
        """Whether the requirements have exact versions, so that only the first installation needs the network."""
        return installer.are_pinned(self.requirements)

    def build_command(self, module: str, prepended_paths: Sequence[str] = ()) -> list[str]:
        """Return the command that calls `main` of `module` here, after uv has installed any missing requirements."""
        python = _resolve_interpreter(self.python) if self.python else self.fallback_python or sys.executable
        if self.requirements:
            requirements = (*self.requirements, *self.implied_requirements)
            venv_python, site_packages = installer.install_requirements(python, requirements, self._is_pinned)
            if self.python:
                prepended_paths = [*prepended_paths, site_packages]
            else:
                python = venv_python
        return build_bootstrap_command(python, module, prepended_paths)


def build_bootstrap_command(python: str, module: str, prepended_paths: Sequence[str]) -> list[str]:
    """Return the command that calls `main` of `module` in `python`, with `prepended_paths` first on `sys.path`."""
    # A worker's runtime process always needs the stub, which forwards `register_property` to the worker.
    uses_stub = python != sys.executable or module == RUNTIME_MODULE
    options = {"prepended_paths": prepended_paths, "uses_stub": uses_stub}
    return [python, str(_BOOTSTRAP_SCRIPT), json.dumps(options), module]


def _parse_package_name(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0].lower().replace("_", "-")


@cache
def _resolve_interpreter(name: str) -> str:
    """Return the absolute path of the interpreter `name`. Resolving links would leave a virtual environment."""
    path = os.path.expanduser(name)
    executable = installer.find_venv_interpreter(path) if os.path.isdir(path) else shutil.which(path)
    if not executable:
        raise TokconformError(f"{name} is neither a Python interpreter nor a virtual environment.")
    output = installer.run_program(
        [executable, "-c", _PRINT_VERSION_SCRIPT], f"{name} does not run as a Python interpreter"
    )
    version = output.strip().rpartition("\n")[2]
    if not re.fullmatch(r"\d+\.\d+\.\d+", version):
        raise TokconformError(f"{name} is not a Python interpreter.")
    if tuple(map(int, version.split("."))) < installer.MIN_PYTHON_VERSION:
        raise TokconformError(f"{name} is Python {version}, and tokconform needs 3.10 or later.")
    return str(Path(executable).absolute())
