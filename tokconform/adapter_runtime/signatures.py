"""Inspect the signatures of third-party functions."""

from __future__ import annotations

import inspect
import sys
from typing import Any


def get_signature(function: Any) -> inspect.Signature:
    """Leave annotations unevaluated, since they may use names that are imported only for type checking."""
    if sys.version_info < (3, 14):
        return inspect.signature(function)
    from annotationlib import Format

    return inspect.signature(function, annotation_format=Format.STRING)


def get_parameters(function: Any) -> dict[str, inspect.Parameter]:
    """Return the parameters after the first. Any `**kwargs` is under the name `**`, and `*args` is omitted."""
    try:
        parameters = list(get_signature(function).parameters.values())[1:]
    except (TypeError, ValueError):  # native code may not have a signature
        return {}
    return {
        "**" if parameter.kind == parameter.VAR_KEYWORD else parameter.name: parameter
        for parameter in parameters
        if parameter.kind != parameter.VAR_POSITIONAL
    }


def get_named_parameters(function: Any) -> dict[str, inspect.Parameter]:
    """Return every parameter except `*args` and `**kwargs`."""
    try:
        parameters = get_signature(function).parameters.items()
    except (TypeError, ValueError):  # native code may not have a signature
        return {}
    return {name: value for name, value in parameters if value.kind not in (value.VAR_POSITIONAL, value.VAR_KEYWORD)}


def get_parameter_names(function: Any) -> list[str]:
    """Return the names of the parameters after the first."""
    return [name for name in get_parameters(function) if name != "**"]
