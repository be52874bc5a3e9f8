"""Read the attributes and the code of the user's objects, without calling them."""

from __future__ import annotations

import inspect
from contextlib import suppress
from functools import cached_property, partial
from types import CodeType, FunctionType, MethodType
from typing import Any

_WRAPPED_FUNCTION_NAMES = {
    MethodType: "__func__",
    staticmethod: "__func__",
    classmethod: "__func__",
    property: "fget",
    cached_property: "func",
    partial: "func",
}


def get_attributes(instance: Any) -> dict[str, Any]:
    """Return the instance attributes of `instance`, including slots."""
    members = (item for cls in type(instance).__mro__ for item in vars(cls).items())
    slots = [name for name, member in members if inspect.ismemberdescriptor(member) and not name.startswith("__")]
    attributes = {name: getattr(instance, name) for name in slots if hasattr(instance, name)}
    return {**attributes, **getattr(instance, "__dict__", {})}


def get_class_members(cls: type) -> dict[str, Any]:
    """Return the members of `cls`, including inherited ones, without invoking their descriptors."""
    return {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}


def unwrap_function(value: Any) -> Any:
    """Return the function inside a method, a property or a decorator, or else `value`."""
    name = _WRAPPED_FUNCTION_NAMES.get(type(value))
    inner = getattr(value, name) if name else callable(value) and inspect.getattr_static(value, "__wrapped__", None)
    return unwrap_function(inner) if inner else value


def get_closure_variables(function: FunctionType) -> dict[str, Any]:
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # the variable is not assigned yet
            variables[name] = cell.cell_contents
    return variables


def list_code_objects(function: FunctionType) -> list[CodeType]:
    """Return the code of `function` and of its nested functions, except the code that Python generates."""
    codes = [function.__code__]
    for parent in codes:
        codes += (child for child in parent.co_consts if isinstance(child, CodeType) and child.co_name[:2] != "__")
    return codes
