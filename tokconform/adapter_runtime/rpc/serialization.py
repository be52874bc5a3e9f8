"""Pickle messages for another release of Python, with handles in place of objects that are not plain data."""

from __future__ import annotations

import io
import pickle
import sys
from collections import Counter, namedtuple
from collections.abc import Iterable, KeysView, Mapping, Sequence
from dataclasses import is_dataclass
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from types import BuiltinFunctionType, FunctionType
from typing import Any
from weakref import WeakValueDictionary

from tokconform.adapter_runtime.dispatch import Handle, Peer, RemoteObject
from tokconform.adapter_runtime.errors import TokconformError
from tokconform.adapter_runtime.model_files import ModelFiles
from tokconform.adapter_runtime.rpc.proxies import ClassDescription, create_proxy_class, describe_class

_RUNTIME_PACKAGE = "tokconform.adapter_runtime."
_LIBRARIES_PACKAGE = f"{_RUNTIME_PACKAGE}libraries."
"""Its modules import tokenizer libraries, which the worker may not have."""
_VALUE_MODULES = ("datetime", "re")
_BASE_TYPES = {
    Integral: int,
    Real: float,
    list: list,
    tuple: tuple,
    set: set,
    frozenset: frozenset,
    KeysView: list,
}
"""An instance of a key, such as a NumPy integer, is sent as an instance of the value."""

Reduction = tuple[Any, ...]


class Serializer:
    """Owns the objects to which `peer` has handles, and the proxies for the objects of `peer`."""

    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._objects: dict[int, object] = {}
        self._handle_counts: Counter[int] = Counter()
        self._classes: dict[int, type] = {}
        self._proxies: WeakValueDictionary[int, RemoteObject] = WeakValueDictionary()
        self._proxy_classes: dict[int, type[RemoteObject]] = {}
        self._remote_class_ids: dict[type, int] = {}

    def serialize(self, value: object) -> bytes:
        stream = io.BytesIO()
        _Pickler(stream, self).dump(value)
        return stream.getvalue()

    def deserialize(self, data: bytes) -> Any:
        return _Unpickler(io.BytesIO(data), self).load()

    def release_objects(self, object_ids: Iterable[int]) -> None:
        for object_id in object_ids:
            self._handle_counts[object_id] -= 1
            if not self._handle_counts[object_id]:
                del self._handle_counts[object_id], self._objects[object_id]

    def reduce_value(self, value: Any) -> Any:
        """Return how to pickle `value`, as `__reduce__` does. `pickle` does not call this for built-in containers."""
        cls: Any = type(value)
        if issubclass(cls, RemoteObject):
            return Serializer.get_object, (value._rpc_handle.object_id,)
        if _is_value_class(cls) or _is_shared(value):
            return NotImplemented
        if issubclass(cls, type):
            if value in self._remote_class_ids:
                return Serializer.get_class, (self._remote_class_ids[value],)
            return Serializer.get_proxy_class, (self._export_class(value),)
        if issubclass(cls, BaseException):
            cause = value.__cause__ if isinstance(value, TokconformError) else None
            return Serializer.create_exception, (self._export_object(value), self._export_class(cls), str(value), cause)
        return _reduce_to_plain_data(value) or (
            Serializer.get_proxy,
            (self._export_object(value), self._export_class(cls)),
        )

    def _export_object(self, value: object) -> int:
        self._objects[id(value)] = value
        self._handle_counts[id(value)] += 1
        return id(value)

    def _export_class(self, cls: type) -> int:
        self._classes[id(cls)] = cls
        return id(cls)

    # A pickle names the following methods, and `_Unpickler` binds them to the receiver's serializer.

    def get_object(self, object_id: int) -> object:
        return self._objects[object_id]

    def get_class(self, class_id: int) -> type:
        return self._classes[class_id]

    def get_class_description(self, class_id: int) -> ClassDescription:
        return describe_class(self._classes[class_id], _is_shared)

    def get_proxy_class(self, class_id: int) -> type[RemoteObject]:
        if class_id not in self._proxy_classes:
            description = self._peer.call(Serializer.get_class_description, class_id)
            self._proxy_classes[class_id] = proxy_class = create_proxy_class(description, self._peer)
            self._remote_class_ids[proxy_class] = class_id
        return self._proxy_classes[class_id]

    def get_proxy(self, object_id: int, class_id: int) -> RemoteObject:
        """Return the one proxy for `object_id`, so that `is` works. A duplicate handle is released at once."""
        handle = Handle(self._peer, object_id)
        proxy = self._proxies.get(object_id)
        if proxy is None:
            proxy = self._proxies[object_id] = object.__new__(self.get_proxy_class(class_id))
            vars(proxy)["_rpc_handle"] = handle
        return proxy

    def create_exception(self, object_id: int, class_id: int, message: str, cause: BaseException | None) -> Any:
        cls: Any = self.get_proxy_class(class_id)
        error = cls.__new__(cls)
        error.args, error.__cause__, error._rpc_handle = (message,), cause, Handle(self._peer, object_id)
        return error


class _Pickler(pickle.Pickler):
    def __init__(self, stream: io.BytesIO, serializer: Serializer) -> None:
        super().__init__(stream, protocol=4)
        self.reducer_override = serializer.reduce_value  # type: ignore[method-assign]


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO, serializer: Serializer) -> None:
        super().__init__(stream)
        self._serializer = serializer

    def find_class(self, module: str, name: str) -> Any:
        if module == __name__ and name.startswith("Serializer."):
            return getattr(self._serializer, name.removeprefix("Serializer."))
        return super().find_class(module, name)


def _is_shared(value: Any) -> bool:
    """Return whether `value` is a class or a function that both processes can import by name."""
    if not issubclass(type(value), type | FunctionType | BuiltinFunctionType):
        return False
    module_name, name = getattr(value, "__module__", None) or "", value.__qualname__
    is_runtime_module = module_name.startswith(_RUNTIME_PACKAGE) and not module_name.startswith(_LIBRARIES_PACKAGE)
    if not (is_runtime_module or module_name in ("builtins", *_VALUE_MODULES)):
        return False
    if module_name in _VALUE_MODULES and isinstance(value, type) and issubclass(value, BaseException):
        return False
    member: object = sys.modules.get(module_name)
    for attribute in name.split("."):
        member = getattr(member, attribute, None)
    return member is value and not name.endswith("ExceptionGroup")  # Python 3.10 has no exception groups


@cache
def _is_value_class(cls: type) -> bool:
    """`ModelFiles` is excluded because it may download files with the tokenizer's own libraries."""
    if issubclass(cls, BaseException):  # it needs its traceback and its class name, which differs between releases
        return False
    if cls in (range, slice, complex) or getattr(cls, "__module__", None) in _VALUE_MODULES:
        return True
    return is_dataclass(cls) and _is_shared(cls) and not issubclass(cls, ModelFiles)


def _reduce_to_plain_data(value: Any) -> Reduction | None:
    """Return the reduction of `value` to a type that both processes have, or None if it needs a handle."""
    if isinstance(value, str):
        return str, (str.__str__(value),)
    if isinstance(value, Path):  # its module differs between releases of Python
        return create_path, (str(value),)
    if hasattr(type(value), "encode"):  # a tokenizer may also be a container
        return None
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return create_named_tuple, (type(value).__name__, value._fields, tuple(value))
    if isinstance(value, Mapping):
        return dict, (dict(value),)
    for abstract_type, base_type in _BASE_TYPES.items():
        if isinstance(value, abstract_type):
            return base_type, (base_type(value),)
    return None


def create_path(text: str) -> Path:
    return Path(text)


def create_named_tuple(name: str, field_names: tuple[str, ...], values: Sequence[object]) -> object:
    return _create_named_tuple_class(name, field_names)(*values)


@cache
def _create_named_tuple_class(name: str, field_names: tuple[str, ...]) -> Any:
    return namedtuple(name, field_names, rename=True)
