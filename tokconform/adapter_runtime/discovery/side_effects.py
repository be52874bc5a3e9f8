"""Find side effects in the bytecode of a method, before it is called.

Unlike the sandbox, this covers the branches that no probe takes, and the calls that a profile function cannot see.
"""

from __future__ import annotations

import dis
import inspect
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from types import CodeType, FunctionType
from typing import Any

from tokconform.adapter_runtime.discovery.names import has_word
from tokconform.adapter_runtime.introspection import (
    get_attributes,
    get_closure_variables,
    list_code_objects,
    unwrap_function,
)
from tokconform.adapter_runtime.user_code import is_installed_path

_SIDE_EFFECT_NAME_PATTERN = re.compile(
    r"""open|FileIO|write(lines|_text|_bytes)?|tofile|to_(csv|parquet|pickle)|dump|touch|mkdir|makedirs|chmod|rename
    |remove(dirs)?|unlink|rm(dir|tree)|shutil|(save|train|delete|upload|download)(_\w+)?|fit|push_to_hub
    |close|shutdown|terminate|kill|_?exit|[Pp]open|subprocess|ctypes|CDLL
    |socket|connect|send(all|to)?|urlopen|requests|httpx|post|publish|execute(many)?|commit""",
    re.VERBOSE,
)
_MUTATOR_NAME_PATTERN = re.compile(r"(add|append|extend|insert|update|put|pop|clear|discard|set|enable|no)(_\w+)?")


def list_reachable_functions(owner: Any, roots: Iterable[Any]) -> list[FunctionType]:
    """Return the user's functions among `roots`, and those that their code names, transitively."""
    attributes = get_attributes(owner)
    namespaces = [attributes, *_list_namespaces([owner, *attributes.values()])]
    package = str(type(owner).__module__).partition(".")[0]
    functions: list[FunctionType] = []
    values = list(roots)
    for value in values:  # the loop appends to it
        function = unwrap_function(inspect.getattr_static(value, "__init__") if inspect.isclass(value) else value)
        if not isinstance(function, FunctionType) or function in functions:
            continue
        is_in_package = str(function.__module__).partition(".")[0] == package
        if is_in_package or not is_installed_path(function.__code__.co_filename):
            functions.append(function)
            variables = _get_variables(function)
            for namespace in (variables, *namespaces, *_list_namespaces(variables.values())):
                values += (namespace[name] for name in _list_names(function) if name in namespace)
    return functions


def has_side_effect_name(functions: Sequence[FunctionType]) -> bool:
    """Return whether `functions` name an operation such as `unlink`, `train`, `close` or `send`."""
    names = {name for function in functions for name in _list_names(function)}
    return {"os", "system"} <= names or any(map(_SIDE_EFFECT_NAME_PATTERN.fullmatch, names))


def modifies_shared_state(functions: Sequence[FunctionType], shared_attributes: Mapping[str, Any]) -> bool:
    """Return whether `functions` call a method such as `clear` on a global or on one of `shared_attributes`."""
    for function in functions:
        shared_values = {**_get_variables(function), **shared_attributes}
        for code in list_code_objects(function):
            for receiver, method in _list_attribute_loads(code):
                is_shared = receiver in shared_values and not inspect.ismodule(shared_values[receiver])
                if is_shared and _MUTATOR_NAME_PATTERN.fullmatch(method) and not has_word(receiver, "cache|memo"):
                    return True
    return False


def uses_shared_state(functions: Sequence[FunctionType], shared_attributes: Mapping[str, Any]) -> bool:
    """Return whether `functions` name a container or a tokenizer that is a global or in `shared_attributes`."""
    for function in functions:
        shared_values = {**_get_variables(function), **shared_attributes}
        for value in map(shared_values.get, _list_names(function)):
            is_standard_type = str(type(value).__module__).partition(".")[0] in sys.stdlib_module_names
            if isinstance(value, (dict, list, set)) or not (is_standard_type or inspect.isroutine(value)):
                return True
    return False


def returns_value(function: FunctionType) -> bool:
    """Return False for a function that always returns None, and so exists only for its side effects."""
    for previous, instruction in pairwise(dis.get_instructions(function)):
        if instruction.opname == "RETURN_CONST" and instruction.argval is not None:
            return True
        returns_none = "_CONST" in previous.opname and previous.argval is None and not instruction.is_jump_target
        if instruction.opname == "RETURN_VALUE" and not returns_none:
            return True
    return inspect.isgeneratorfunction(function)


def _list_names(function: FunctionType) -> list[str]:
    return [*function.__code__.co_freevars, *(name for code in list_code_objects(function) for name in code.co_names)]


def _list_attribute_loads(code: CodeType) -> list[tuple[str, str]]:
    """Return the two names of each `receiver.attribute` whose receiver is not a local variable."""
    return [
        (receiver.argval, attribute.argval)
        for receiver, attribute in pairwise(dis.get_instructions(code))
        if receiver.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR")
        and attribute.opname in ("LOAD_ATTR", "LOAD_METHOD")
    ]


def _get_variables(function: FunctionType) -> dict[str, Any]:
    """Return the globals and the closure variables that `function` names."""
    variables = {**function.__globals__, **get_closure_variables(function)}
    return {name: variables[name] for name in _list_names(function) if name in variables}


def _list_namespaces(values: Iterable[Any]) -> list[Mapping[str, Any]]:
    """Return the namespaces in which the attributes of `values` are defined."""
    namespaces: list[Mapping[str, Any]] = []
    for value in values:
        owners = [value] if inspect.ismodule(value) else (value if inspect.isclass(value) else type(value)).__mro__
        namespaces += map(vars, owners)
    return namespaces
