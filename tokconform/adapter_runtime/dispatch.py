"""Decorators that select the process in which a function runs. Without a runtime process, they have no effect.

The runtime process is the subprocess in which a worker runs the tokenizer under `--python` or `--with`.
A decorated function is sent by name, so it must be defined in `adapter_runtime`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import wraps
from typing import Any, ParamSpec, Protocol, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Peer(Protocol):
    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any: ...

    def release(self, object_id: int) -> None: ...


class Handle:
    """A reference that keeps an object of `peer` alive until this is collected."""

    def __init__(self, peer: Peer, object_id: int) -> None:
        self.peer, self.object_id = peer, object_id

    def __del__(self) -> None:
        self.peer.release(self.object_id)


class RemoteObject:
    """The local proxy for an object or an exception of the other process."""

    _rpc_handle: Handle


runtime_connection: Peer | None = None
"""The connection to the runtime process, in a worker that has one."""


def run_in_owning_process(function: Callable[P, T]) -> Callable[P, T]:
    """Make `function` run in the process that owns its first argument."""

    @wraps(function)
    def dispatch_call(*args: Any, **kwargs: Any) -> Any:
        if isinstance(args[0], RemoteObject):
            return args[0]._rpc_handle.peer.call(dispatch_call, *args, **kwargs)
        return function(*args, **kwargs)

    return dispatch_call


def run_in_runtime_process(function: Callable[P, T]) -> Callable[P, T]:
    """Make `function` run in the interpreter that has the tokenizer's library and the user's code."""

    @wraps(function)
    def dispatch_call(*args: Any, **kwargs: Any) -> Any:
        if runtime_connection:
            return runtime_connection.call(dispatch_call, *args, **kwargs)
        return function(*args, **kwargs)

    return dispatch_call


def run_in_both_processes(function: Callable[P, None]) -> Callable[P, None]:
    """Make `function`, which changes the state of a process, run in this process and in the runtime process."""

    @wraps(function)
    def dispatch_call(*args: Any, **kwargs: Any) -> None:
        function(*args, **kwargs)
        if runtime_connection:
            runtime_connection.call(dispatch_call, *args, **kwargs)

    return dispatch_call


def enter_in_both_processes(
    function: Callable[P, AbstractContextManager[None]],
) -> Callable[P, AbstractContextManager[None]]:
    """Make the context manager that `function` returns apply to this process and to the runtime process."""

    @wraps(function)
    @contextmanager
    def enter_contexts(*args: Any, **kwargs: Any) -> Iterator[None]:
        with (
            function(*args, **kwargs),
            runtime_connection.call(enter_contexts, *args, **kwargs) if runtime_connection else nullcontext(),
        ):
            yield

    return enter_contexts
