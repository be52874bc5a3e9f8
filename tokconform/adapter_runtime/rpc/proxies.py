"""Proxies for the objects and exceptions of the other process.

Each remote class gets a local class of the same name, since reports and suites refer to classes by name.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.dispatch import Peer, RemoteObject
from tokconform.adapter_runtime.model_files import ModelFiles
from tokconform.adapter_runtime.outputs import convert_to_plain_data
from tokconform.adapter_runtime.pipeline import Pipeline

_CACHED_CLASSES = (Adapter, ModelFiles, Pipeline)
"""Their attributes are constant unless assigned, except for `_VOLATILE_ATTRIBUTES`."""
_VOLATILE_ATTRIBUTES = frozenset(("padding_side", "truncation_side", "notes"))
_LOCAL_ATTRIBUTES = frozenset(("_rpc_handle", "__class__", "__dict__", "__reduce__", "__reduce_ex__"))
_SPECIAL_METHODS = frozenset(
    (
        *("__call__", "__repr__", "__str__", "__bool__", "__eq__", "__hash__", "__int__", "__index__"),
        *("__len__", "__contains__", "__getitem__", "__iter__", "__next__", "__enter__", "__exit__", "__deepcopy__"),
    )
)
"""Python looks these up on the class, so a proxy class defines those that the remote class defines."""


@dataclass(frozen=True)
class ClassDescription:
    module: str
    mro_names: Sequence[str]
    shared_bases: Sequence[type]
    """The classes in its MRO that both processes can import."""
    method_names: frozenset[str]


def describe_class(cls: type, is_shared: Callable[[type], bool]) -> ClassDescription:
    mro = cls.__mro__[:-1] or [object]
    members = {name: value for base in reversed(cls.__mro__[:-1]) for name, value in vars(base).items()}
    method_names = frozenset(name for name, value in members.items() if callable(value) and hasattr(value, "__get__"))
    return ClassDescription(
        getattr(cls, "__module__", ""), [base.__name__ for base in mro], list(filter(is_shared, mro)), method_names
    )


def create_proxy_class(description: ClassDescription, peer: Peer) -> type[RemoteObject]:
    shared_bases = description.shared_bases
    namespace: dict[str, Any] = {"__module__": description.module}
    if BaseException in shared_bases:
        base = type(RemoteException.__name__, (RemoteException, *shared_bases), {})
        for name in reversed(description.mro_names[1:]):
            base = type(name, (base,), {})
        return type(description.mro_names[0], (base,), namespace)
    for name in description.method_names & _SPECIAL_METHODS:
        namespace[name] = _create_special_method(name)
    namespace["__new__"] = lambda cls, /, *args, **kwargs: peer.call(cls, *args, **kwargs)
    namespace["_method_names"] = description.method_names
    namespace["_is_cached"] = any(base in _CACHED_CLASSES for base in shared_bases)
    bases = (Proxy, Adapter) if Adapter in shared_bases else (Proxy,)
    return type(description.mro_names[0], bases, namespace)


class Proxy(RemoteObject):
    """Forwards attribute reads, assignments and method calls. Each takes at most one round trip."""

    _method_names: frozenset[str]
    _is_cached: bool

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        """Do nothing, since `__new__` has initialized the remote object."""

    def __getattribute__(self, name: str) -> Any:
        cache = object.__getattribute__(self, "__dict__")
        if name in cache or name in _LOCAL_ATTRIBUTES:
            return cache[name] if name in cache else object.__getattribute__(self, name)
        peer = cache["_rpc_handle"].peer
        if name in type(self)._method_names:
            return partial(peer.call, call_method, self, name)
        value = peer.call(getattr, self, name)
        if type(self)._is_cached and name not in _VOLATILE_ATTRIBUTES and not isinstance(value, Iterator):
            cache[name] = value
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self).pop(name, None)
        self._rpc_handle.peer.call(setattr, self, name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as plain data for the supervisor, which may receive a proxy as a value of a finding."""
        return convert_to_plain_data, (convert_to_plain_data(self),)


class RemoteException(RemoteObject, BaseException):
    """An exception of the other process. The original keeps the traceback, so attribution runs in that process."""

    def __str__(self) -> str:
        return str(self.args[0])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._rpc_handle.peer.call(getattr, self, name)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as the nearest shared class for the supervisor, which cannot import a proxy class."""
        return next(cls for cls in type(self).__mro__ if not issubclass(cls, RemoteObject)), self.args


def call_method(instance: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    return getattr(instance, name)(*args, **kwargs)


def _create_special_method(name: str) -> Callable[..., Any]:
    def forward_call(proxy: Proxy, /, *args: Any, **kwargs: Any) -> Any:
        peer = proxy._rpc_handle.peer
        if name == "__iter__":  # one round trip for all items
            return iter(peer.call(list, proxy))
        if name == "__exit__":  # a traceback cannot be sent
            args = (None, None, None)
        return peer.call(call_method, proxy, name, *args, **kwargs)

    return forward_call
