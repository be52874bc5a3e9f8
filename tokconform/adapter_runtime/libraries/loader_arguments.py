"""Reject unknown or misspelled loader arguments, which transformers silently ignores."""

from __future__ import annotations

import re
import sys
from functools import cache
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.errors import LoadError, format_suggestion
from tokconform.adapter_runtime.inputs import Options

_KEYWORD = re.compile(r"""["'](\w+)["']|[(,]\s*(\w+)\s*[:=]""")
"""A string constant, such as in `kwargs.pop("name")`, or a parameter."""


def reject_unknown_arguments(tokenizer: Any, args: Options) -> None:
    """Raise LoadError for a name in `args` that is absent from the source of `tokenizer`'s class and AutoTokenizer."""
    # A model may have special tokens of any name.
    names = [name for name, value in args.items() if not (name.endswith("_token") and isinstance(value, str))]
    if not names:
        return
    modules = ["transformers.models.auto.tokenization_auto", *(cls.__module__ for cls in type(tokenizer).__mro__)]
    known_names = set().union(*map(_find_keywords, modules))
    for name in names:
        if name not in known_names:
            suggestion = format_suggestion(name, sorted(known_names))
            raise LoadError(f"{type(tokenizer).__name__} ignores the argument {name!r}.{suggestion}")


@cache
def _find_keywords(module_name: str) -> set[str]:
    path = Path(getattr(sys.modules.get(module_name), "__file__", None) or "")
    source = path.read_text("utf-8") if path.suffix == ".py" else ""
    return {constant or parameter for constant, parameter in _KEYWORD.findall(source)}
