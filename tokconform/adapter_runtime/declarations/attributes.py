"""What the tokenizer object states about itself: its boolean options, its source files, its merges and its scores."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.dispatch import run_in_owning_process
from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.signatures import get_signature

_MAX_PATH_LENGTH = 1000


def _get_attributes(adapter: Adapter) -> dict[str, Any]:
    return dict(getattr(adapter.wrapped, "__dict__", {}))


def get_inner_adapter(adapter: Adapter) -> Adapter | None:
    """Return the adapter of a wrapper's inner tokenizer. In a user's adapter, `inner` may be any object."""
    inner = getattr(adapter, "inner", None)
    return inner if isinstance(inner, Adapter) else None


def _get_constructor_defaults(adapter: Adapter) -> dict[str, Any]:
    """Return the default of each constructor parameter, in the tokenizer's class and in its base classes."""
    classes = reversed(type(adapter.wrapped).__mro__[:-1])
    return {name: parameter.default for cls in classes for name, parameter in get_signature(cls).parameters.items()}


@run_in_owning_process
def has_constructor_parameter(adapter: Adapter, name: str) -> bool:
    return name in _get_constructor_defaults(adapter)


@run_in_owning_process
def has_default_special_tokens(adapter: Adapter) -> bool:
    """Return whether the tokenizer's class names its special tokens, so that it needs no config for them."""
    defaults = _get_constructor_defaults(adapter)
    return any(name.endswith("_token") and isinstance(default, str) for name, default in defaults.items())


@run_in_owning_process
def find_stated_option(adapter: Adapter, *names: str) -> tuple[str, bool] | None:
    """Return the first of the boolean options `names` that the config or the object sets, and its value."""
    for source in _list_option_sources(adapter, names):
        for name in names:
            if isinstance(source.get(name), bool):
                return name, source[name]
    return None


@run_in_owning_process
def is_option_none(adapter: Adapter, name: str) -> bool:
    """Return whether the constructor takes the option `name`, and the config or the object sets it to None."""
    sources = _list_option_sources(adapter, [name])
    return has_constructor_parameter(adapter, name) and any(source.get(name, False) is None for source in sources)


def _list_option_sources(adapter: Adapter, names: Sequence[str]) -> list[Mapping[str, Any]]:
    """Return the config, the attributes `names` and the constructor's arguments, in the order of precedence."""
    attributes = {}
    for name in names:
        with ExceptionCapture():  # the object may lack the attribute, or its property may raise
            attributes[name] = getattr(adapter.wrapped, name)
    if get_inner_adapter(adapter):  # the config of an inner tokenizer does not constrain its wrapper
        return [attributes]
    return [adapter.files.config if adapter.files else {}, attributes, _get_attributes(adapter).get("init_kwargs", {})]


@run_in_owning_process
def has_inherited_role(adapter: Adapter, role: str) -> bool:
    """Return whether a wrapper's inner tokenizer declares a special token for `role`."""
    inner = get_inner_adapter(adapter)
    return inner is not None and role in inner.special_ids


@run_in_owning_process
def list_source_files(adapter: Adapter) -> list[str]:
    """Return the files in the tokenizer's directory, and those that its attributes name or that are beside them."""
    values = [adapter.files.directory] if adapter.files else _get_attributes(adapter).values()
    paths: list[Path] = []
    for value in values:
        if isinstance(value, str | Path) and len(str(value)) < _MAX_PATH_LENGTH and os.path.exists(value):
            path = Path(value)
            if path.is_file():
                paths += [path, *path.parent.glob("merges.txt")] if path.name == "vocab.json" else [path]
            elif path.name:  # "." and "/" are more often tokens than directories
                with ExceptionCapture():
                    paths += sorted(path.iterdir())
    return [str(path) for path in paths]


@run_in_owning_process
def find_merge_table(adapter: Adapter) -> tuple[str, list[Any]] | None:
    """Return the name of the attribute that lists BPE merges, and its entries by rank.

    An entry is a pair of tokens or of ids, or the bytes of a merged token as in tiktoken.
    """
    for name, table in _get_attributes(adapter).items():
        if "rank" not in name and "merge" not in name:
            continue
        if isinstance(table, Mapping) and all(type(rank) is int for rank in table.values()):
            entries = sorted(table, key=table.__getitem__)
            if entries and "rank" in name and all(isinstance(entry, bytes) for entry in entries):
                return name, entries
            if "rank" not in name and entries != list(table):  # the values are ids, which need not follow the ranks
                continue
            table = entries
        if isinstance(table, list) and table and all(map(_is_token_pair, table)):
            return name, table
    return None


@run_in_owning_process
def find_score_table(adapter: Adapter) -> tuple[str, dict[str, float]] | None:
    """Return the name of the attribute that has the log probabilities of a Unigram model, and those by piece."""
    for name, table in _get_attributes(adapter).items():
        if not isinstance(table, dict | list | tuple):
            continue
        entries = map(_read_scored_piece, table.items() if isinstance(table, dict) else table)
        scores = dict(filter(None, takewhile(bool, entries)))
        # The scores of a BPE model are negative ranks.
        if sum(score < 0 and not score.is_integer() for score in scores.values()) > len(table) / 2:
            return name, scores
    return None


def _read_scored_piece(entry: object) -> tuple[str, float] | None:
    """Read `(piece, score)`. The score may be beside an id, as in `(piece, (id, score))`."""
    if not (isinstance(entry, tuple | list) and len(entry) > 1 and isinstance(entry[0], str)):
        return None
    values = entry[1] if isinstance(entry[1], tuple | list) else entry[1:]
    return next(((entry[0], value) for value in values if isinstance(value, float)), None)


def _is_token_pair(entry: object) -> bool:
    return isinstance(entry, tuple | list) and all(isinstance(token, str | bytes | int) for token in entry)
