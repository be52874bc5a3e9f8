"""The module `tokconform` of a runtime process, from which the user's code imports the public names."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

_RUNTIME_MODULES = {
    "Adapter": "adapter",
    "Finding": "findings",
    **dict.fromkeys(("AddedToken", "Input"), "inputs"),
    **dict.fromkeys(("LoadError", "SuiteError", "TokconformError", "Unsupported"), "errors"),
}
_WORKER_NAMES = (
    *("Report", "Result", "Samples", "TokenizerTesterMixin"),
    *("__version__", "assume", "check", "diff", "register_property", "try_property"),
)

__all__ = [*_RUNTIME_MODULES, *_WORKER_NAMES, "load"]


class _Placeholder:
    """Accepts what a module does to register properties, which the server of the line protocol never runs."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __call__(self, *args: object, **kwargs: object) -> _Placeholder:
        return self

    also = __call__


get_worker_attribute: Callable[[str], Any] | None = None
"""Returns a proxy for an attribute of the real package, if this process serves a worker."""


def load(tokenizer: Any, /, **args: Any) -> Any:
    if get_worker_attribute:
        return get_worker_attribute("load")(tokenizer, **args)
    from tokconform.adapter_runtime.loading.source import LocalSource, load_adapter

    return load_adapter(LocalSource, tokenizer, args)


def __getattr__(name: str) -> Any:
    if name in _RUNTIME_MODULES:
        return getattr(import_module(f"tokconform.adapter_runtime.{_RUNTIME_MODULES[name]}"), name)
    if name in _WORKER_NAMES:
        return get_worker_attribute(name) if get_worker_attribute else _Placeholder
    # A later interpreter imports the module itself, so that its strategies can be combined with the user's.
    if name == "strategies" and get_worker_attribute and sys.version_info < (3, 15):
        return get_worker_attribute(name)
    raise AttributeError(f"module 'tokconform' has no attribute {name!r}")
