"""Query the interpreter that runs the tokenizer, which with `--python` or `--with` is not the worker's."""

from __future__ import annotations

import platform
import shutil
import sys
import time
from functools import cache
from importlib.util import find_spec

from tokconform.adapter_runtime.dispatch import run_in_owning_process, run_in_runtime_process
from tokconform.adapter_runtime.errors import NotEvaluated


@run_in_runtime_process
def get_executable() -> str:
    return sys.executable


@run_in_runtime_process
def is_module_installed(name: str) -> bool:
    return find_spec(name) is not None


@run_in_owning_process
def get_cpu_time(adapter: object) -> float:
    """Return the CPU time, in seconds, of the process in which `adapter` runs."""
    return time.process_time()


@run_in_runtime_process
def load_entry_points(group: str) -> None:
    from importlib import metadata  # slow to import

    for entry_point in metadata.entry_points(group=group):
        entry_point.load()


@run_in_runtime_process
def get_marker_variables() -> dict[str, str]:
    """Return the variables of PEP 508 markers that differ between the interpreters of one machine."""
    return {
        "python_version": ".".join(platform.python_version_tuple()[:2]),
        "python_full_version": platform.python_version(),
        "implementation_name": sys.implementation.name,
        "implementation_version": ".".join(map(str, sys.implementation.version[:3])),
        "platform_python_implementation": platform.python_implementation(),
    }


@run_in_runtime_process
@cache
def get_installed_version(name: str) -> str | None:
    """Return the version of the package `name`, or None if it is not installed.

    Raise `NotEvaluated` if `name` is a module or a program, whose version cannot be read.
    """
    if name == "python":
        return platform.python_version().removesuffix("+")
    from importlib import metadata  # slow to import

    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        module = name.replace("-", "_")
    spec = find_spec(module)
    if spec and spec.origin:  # any directory is a namespace package, which has no origin
        hint = "".join(f" Write {package}" for package in metadata.packages_distributions().get(module, [])[:1])
        raise NotEvaluated(f"'when' takes a package's name, and {module} is a module's.{hint}")
    if shutil.which(name):
        raise NotEvaluated(f"'when' takes python or a Python package, and {name} is a program")
    return None
