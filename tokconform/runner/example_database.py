"""Keep the failures of randomized runs in Hypothesis's example database, so that the next run evaluates them first."""

import io
import os
import pickle
import zlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, is_dataclass, replace
from enum import EnumType
from typing import Any

from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.hypothesis_engine.profile import open_database, open_runtime_database
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.interpreter import is_module_installed
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.runner.generation import GenerationPlan
from tokconform.runner.settings import Settings
from tokconform.suite.model import Suite
from tokconform.version import __version__

_INPUT_MODULES = ("tokconform.adapter_runtime.inputs", "tokconform.adapter_runtime.step_types")
_REPLAY_REMARK = "(replayed from the example database)"
_HEADER = f"tokconform {__version__}\n".encode()
"""The fields of `Input` may differ in another release."""

type SearchParameters = tuple[int, int]
"""The seed and the number of examples with which a search of a strategy fails. Its values may not be serializable."""
type Example = Input | SearchParameters


@dataclass(frozen=True)
class _Entry:
    key: bytes
    value: bytes


class FailureHistory:
    """The stored failures of one property on one tokenizer. Without a `database`, it has no effect."""

    def __init__(self, database: Any = None, key_prefix: str = "", replays: bool = False) -> None:
        self._database, self._key_prefix, self._replays = database, key_prefix, replays
        self._fetched_entries: set[_Entry] = set()
        self._entry_by_cause: dict[str, _Entry] = {}

    @property
    def is_enabled(self) -> bool:
        return self._database is not None

    def fetch_examples[T](self, clause_name: str, example_type: type[T]) -> list[T]:
        """Return the stored examples of one clause, without the corrupt ones."""
        if not (self.is_enabled and self._replays):
            return []
        key = self._build_key(clause_name)
        values = sorted(self._database.fetch(key))
        self._fetched_entries.update(_Entry(key, value) for value in values)
        return [example for example in map(_decode_example, values) if isinstance(example, example_type)]

    def add_example(self, clause_name: str, cause: str, example: Example) -> None:
        """Note that `example` fails with `cause`. `commit_failures` decides whether it is stored."""
        with suppress(pickle.PicklingError, TypeError, AttributeError):  # a user's option may be any object
            value = zlib.compress(_HEADER + pickle.dumps(example))
            self._entry_by_cause.setdefault(cause, _Entry(self._build_key(clause_name), value))

    def commit_failures(self, failing_causes: Collection[str], is_complete: bool) -> None:
        """Store an example of each of `failing_causes`. If `is_complete`, delete the other fetched entries."""
        if not self.is_enabled:
            return
        entries = {entry for cause, entry in self._entry_by_cause.items() if cause in failing_causes}
        for entry in entries - self._fetched_entries:
            self._database.save(entry.key, entry.value)
        if is_complete:
            for entry in self._fetched_entries - entries:
                self._database.delete(entry.key, entry.value)

    def _build_key(self, clause_name: str) -> bytes:
        return ascii(("tokconform", self._key_prefix, clause_name)).encode()


def open_history(
    property_id: str, suite: Suite, tokenizer: TokenizerUnderTest, settings: Settings, plan: GenerationPlan
) -> FailureHistory:
    if not (plan.replays_failures or plan.saves_failures):
        return FailureHistory()
    open_function = open_runtime_database if is_module_installed("hypothesis") else open_database
    key_prefix = repr((property_id, _identify_tokenizer(suite, tokenizer, settings), str(suite.reference)))
    return FailureHistory(open_function(settings.storage_directory), key_prefix, plan.replays_failures)


def _identify_tokenizer(suite: Suite, tokenizer: TokenizerUnderTest, settings: Settings) -> list[object]:
    """Return values that are equal in every run, also after the tokenizer's code has been fixed."""
    if source := suite.tokenizer:
        return [str(source), str(source.base.resolve()), source.public_args]
    identity: list[object] = [tokenizer.adapter.type_name, settings.caller_modules]
    identity.append(os.environ.get("PYTEST_CURRENT_TEST"))
    with ExceptionCapture():  # the checks report it
        identity += [len(tokenizer.tokens.texts_by_id), tokenizer.tokens.sample_words]
    return identity


def mark_as_replayed(finding: Finding) -> Finding:
    """Return `finding` with a remark, since the seed of this run does not reproduce it."""
    return replace(finding, message=f"{finding.message} {_REPLAY_REMARK}".lstrip())


def is_replayed(finding: Finding) -> bool:
    return _REPLAY_REMARK in finding.message


def _decode_example(value: bytes) -> object:
    """Return the example in `value`, or None if it is corrupt or from another release."""
    with suppress(Exception):
        data = zlib.decompress(value)
        if data.startswith(_HEADER):
            return _InputUnpickler(io.BytesIO(data.removeprefix(_HEADER))).load()
    return None


class _InputUnpickler(pickle.Unpickler):
    """Constructs only inputs: a database may be shared, so an entry must not be able to run code."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("builtins", "frozendict"):
            return frozendict
        if module in _INPUT_MODULES and name.isidentifier():
            cls = super().find_class(module, name)
            if is_dataclass(cls) or isinstance(cls, EnumType):
                return cls
        raise pickle.UnpicklingError(f"{module}.{name} is not part of an input")
