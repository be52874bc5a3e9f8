"""Collect the strings, patterns and integers that a tokenizer's own code refers to."""

from __future__ import annotations

import dis
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import CodeType, FunctionType, ModuleType
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.dispatch import run_in_owning_process
from tokconform.adapter_runtime.introspection import get_attributes, get_closure_variables, unwrap_function
from tokconform.adapter_runtime.libraries.detection import LIBRARIES
from tokconform.adapter_runtime.own_code.source_files import SourceFiles, is_private_name

_MAX_TABLE_SIZE = 400
_MAX_VALUE_COUNT = 20_000
_MAX_STRING_LENGTH = 2_000
_MAX_LIBRARY_INTEGER = 4096
"""The larger integers of a library's class are code points and ids."""
_IGNORED_NAME_PATTERN = re.compile(r"^__|(vocab|merges|ranks|pieces|_id)$")
"""Python's own attributes, and the vocabulary, which has texts of its own."""
_MODEL_PACKAGE = "transformers.models."
_SHARED_PACKAGES = LIBRARIES | sys.stdlib_module_names | {"tokconform"}


@dataclass(frozen=True)
class Constants:
    """Values in the order in which they were found, starting from the most derived class."""

    string_groups: list[list[str]] = field(default_factory=list)
    """A group is one string, or the strings of one table."""
    patterns: list[str] = field(default_factory=list)
    integers: list[int] = field(default_factory=list)


@run_in_owning_process
def read_code_constants(adapter: Adapter) -> Constants:
    """Return the public constants of the modules that define the tokenizer, as far as its code refers to them."""
    objects = _list_tokenizer_objects(adapter)
    classes = [cls for instance in objects for cls in type(instance).__mro__ if _is_own_module(cls.__module__)]
    module_names = [cls.__module__ for cls in classes]
    members = []
    for instance in objects:
        for name, value in get_attributes(instance).items():
            function = unwrap_function(value)
            if isinstance(instance, ModuleType):
                module_names.append(instance.__name__)
                if "code" in name or "tokenize" in name:
                    members.append(function)
            elif isinstance(function, FunctionType) and _is_own_module(function.__module__):  # a patched method
                module_names.append(function.__module__)
                members.append(function)
    collector = _Collector(list(dict.fromkeys(module_names)))
    collector.collect_constants([*members, *classes], objects)
    return collector.constants


def _list_tokenizer_objects(adapter: Adapter) -> list[Any]:
    """Return `adapter`, its tokenizer, and the tokenizers that these two hold as attributes."""
    owners = [adapter] if adapter.wrapped is None else [adapter, adapter.wrapped]
    attributes = [value for owner in owners for value in get_attributes(owner).values()]
    inner = [value for value in attributes if hasattr(type(value), "encode") and not isinstance(value, str | Adapter)]
    return list({id(instance): instance for instance in (*owners, *inner)}.values())


def _is_own_module(name: str | None) -> bool:
    name = name or "builtins"
    return name == "__main__" or name.startswith(_MODEL_PACKAGE) or name.partition(".")[0] not in _SHARED_PACKAGES


class _Collector:
    def __init__(self, module_names: list[str]) -> None:
        self.constants = Constants()
        self._module_names = module_names
        paths = (getattr(sys.modules.get(name), "__file__", None) for name in module_names)
        self._files = SourceFiles(path for path in paths if path)
        self._is_library = all(name.startswith(_MODEL_PACKAGE) for name in module_names)
        self._visited: dict[int, Any] = {}
        self._referenced_names: set[str] = set()
        self._instances: list[Any] = []

    def collect_constants(self, definitions: list[Any], instances: list[Any]) -> None:
        """Visit `definitions`, and then those attributes of `instances` that the visited code names."""
        self._instances += instances
        for definition in definitions:
            self._visit_value(definition)
        for instance in self._instances:  # visiting may append to it
            for name, value in get_attributes(instance).items():
                if name in self._referenced_names:
                    self._visit_named_value(name, value)

    def _visit_named_value(self, name: str, value: Any) -> None:
        value = unwrap_function(value)
        is_excluded = _IGNORED_NAME_PATTERN.search(name) or name in self._files.variable_names or is_private_name(name)
        if isinstance(value, FunctionType | type) or not is_excluded:
            self._visit_value(value)

    def _visit_value(self, value: Any) -> None:
        if id(value) in self._visited or len(self._visited) > _MAX_VALUE_COUNT:
            return
        self._visited[id(value)] = value
        if isinstance(value, str | bytes):
            self._add_strings([value])
        elif type(value) is int:
            self._add_integer(value)
        elif type(value).__name__ == "Pattern":  # of `re` or `regex`
            self._add_pattern(value)
        elif isinstance(value, Mapping | list | tuple | set | frozenset):
            self._visit_table(value)
        elif isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, type):
            if value.__module__ in self._module_names:
                for name, member in vars(value).items():
                    self._visit_named_value(name, member)
        elif type(value).__module__ in self._module_names:
            self._visit_value(type(value))
            self._instances.append(value)

    def _visit_function(self, function: FunctionType) -> None:
        if function.__module__ not in self._module_names:
            return
        self._visit_code(function.__code__, function.__globals__)
        for default in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
            self._visit_value(default)
        for name, value in get_closure_variables(function).items():
            self._visit_named_value(name, value)

    def _visit_code(self, code: CodeType, namespace: Mapping[str, Any]) -> None:
        self._referenced_names.update(code.co_names)
        instructions = list(dis.get_instructions(code))
        for instruction, successor in zip(instructions, [*instructions[1:], instructions[-1]], strict=True):
            value = instruction.argval
            if isinstance(value, CodeType):
                self._visit_code(value, namespace)
            elif instruction.opname == "LOAD_GLOBAL" and value in namespace:
                self._visit_named_value(value, namespace[value])
            elif re.search("_CONST$|SMALL_INT", instruction.opname) and "_KW" not in successor.opname:
                self._visit_value(value)

    def _visit_table(self, table: Any) -> None:
        if len(table) > _MAX_TABLE_SIZE:
            return
        if isinstance(table, Mapping):
            items = list(_iterate_mapping_items(table))
        else:
            items = sorted(table, key=repr) if isinstance(table, set | frozenset) else list(table)
        self._add_strings([item for item in items if isinstance(item, str | bytes)])
        for item in items:
            if not isinstance(item, str | bytes):
                self._visit_value(unwrap_function(item))

    def _add_strings(self, values: list[str | bytes]) -> None:
        strings = (_decode_string(value) for value in values if len(value) <= _MAX_STRING_LENGTH)
        if group := [string for string in strings if string and self._files.is_public_string(string)]:
            self.constants.string_groups.append(group)

    def _add_pattern(self, pattern: Any) -> None:
        source = _decode_string(getattr(pattern, "pattern", ""))
        if source and len(source) <= _MAX_STRING_LENGTH and self._files.is_public_pattern(source):
            self.constants.patterns.append(f"(?x){source}" if pattern.flags & re.VERBOSE else source)

    def _add_integer(self, value: int) -> None:
        if value in self._files.code_points:
            self._add_strings([chr(point) for point in (value, value - 1, value + 1) if 0 <= point <= sys.maxunicode])
        elif value <= _MAX_LIBRARY_INTEGER or not self._is_library:
            self.constants.integers.append(value)


def _iterate_mapping_items(table: Mapping[Any, Any]) -> Iterator[Any]:
    """Yield the keys, then the values other than ids. An integer key is a code point, as in `str.translate`."""
    for key in table:
        yield chr(key) if type(key) is int and 0 <= key <= sys.maxunicode else key
    for key, value in table.items():
        if type(value) is not int and not (isinstance(key, str) and is_private_name(key)):
            yield value


def _decode_string(value: str | bytes) -> str:
    """Return `value` without invalid UTF-8 and surrogates."""
    return (value.encode(errors="ignore") if isinstance(value, str) else value).decode(errors="ignore")
