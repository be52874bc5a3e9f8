"""Distinguish the user's modules from tokconform's and from installed ones."""

from __future__ import annotations

import os
import sys
import sysconfig
import traceback
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from tokconform.adapter_runtime.dispatch import run_in_owning_process

_REGISTRATION_MODULES = (
    __name__,
    "tokconform.adapter_runtime.dispatch",
    "tokconform.adapter_runtime.rpc.",
    "tokconform.properties.registry",
)

is_loading_suite_code = ContextVar("is_loading_suite_code", default=False)
"""Whether the code that is running was named by a suite or by `--import`."""


@cache
def is_installed_path(path: str) -> bool:
    """Return whether `path` is in the standard library, in an installed package, or in tokconform."""
    real_path = Path(os.path.realpath(path))
    roots = (sysconfig.get_path("stdlib"), Path(__file__).parents[1])
    is_in_site_packages = not {"site-packages", "dist-packages"}.isdisjoint(real_path.parts)
    return is_in_site_packages or any(real_path.is_relative_to(os.path.realpath(root)) for root in roots)


@run_in_owning_process
def find_registering_files(function: object) -> tuple[frozenset[str], bool]:
    """Return the user's files that are registering the property `function`, and whether a suite named them.

    These are the files on the stack of `register_property`, up to the nearest frame of tokconform.
    """
    files: list[str] = []
    for frame, _ in traceback.walk_stack(sys._getframe()):
        module_name = frame.f_globals.get("__name__", "")
        if not files and module_name.startswith(_REGISTRATION_MODULES):
            continue
        if module_name.partition(".")[0] == "tokconform":
            break
        file = frame.f_globals.get("__file__") or frame.f_code.co_filename
        if not (files and is_installed_path(file)):
            files.append(os.path.realpath(file))
    return frozenset(files), is_loading_suite_code.get()
