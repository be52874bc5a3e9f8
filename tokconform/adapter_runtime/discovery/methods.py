"""List the public methods of the user's class that are safe to probe, and the options with which to call each."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from inspect import Parameter
from itertools import islice, product
from types import FunctionType
from typing import Any

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.discovery.names import has_word, is_neutral_name, is_transforming_name, is_unsafe_name
from tokconform.adapter_runtime.discovery.side_effects import list_reachable_functions, returns_value
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.introspection import unwrap_function
from tokconform.adapter_runtime.signatures import get_named_parameters

_MAX_ITEM_COUNT = 1_000_000
_CORE_METHODS = ("encode", "decode", "_tokenize")
_STREAM_CLASS_WORDS = r"stream\w*|incremental|detokenizer"
_TOKEN_FLAG_PATTERN = re.compile("((add|append|prepend|with)_)?(bos|eos|cls|sep)(_token)?")
_APPROXIMATION_PATTERN = re.compile(r"estimat|approxim|rough|heuristic|upper bound", re.IGNORECASE)


class MethodError(Exception):
    """The method raised `error`, as opposed to the `encode` or `decode` with which it is compared."""

    def __init__(self, error: BaseException) -> None:
        self.error = error


class Generated(list):  # type: ignore[type-arg]
    """The items of an iterator that a method returned."""


@dataclass(frozen=True)
class Method:
    """One way to call a method: `function` takes the tokenizer first, and `keywords` are the options."""

    name: str
    function: Callable[..., Any]
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    keywords: Mapping[str, object] = field(default_factory=dict)
    docstring: str = ""
    reachable_functions: Sequence[FunctionType] = ()
    """The user's functions that a call may run, except those that `encode` or `decode` may run too."""
    returns_value: bool = True

    @property
    def label(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.keywords.items())
        return f"{self.name}({options})" if options else self.name

    @property
    def is_neutral(self) -> bool:
        """Whether nothing in the name or the options suggests a deliberate difference from `encode` or `decode`."""
        return is_neutral_name(" ".join([self.name, *self.keywords]))

    @property
    def may_create_stream(self) -> bool:
        has_constructor = any(function.__name__ == "__init__" for function in self.reachable_functions)
        return not self.required_names and (has_constructor or has_word(self.name, _STREAM_CLASS_WORDS))

    @property
    def required_names(self) -> list[str]:
        return [
            name
            for name, parameter in self.parameters.items()
            if parameter.default is Parameter.empty and name not in self.keywords
        ]

    def call(self, owner: Any, *arguments: Any, **keywords: Any) -> Any:
        journal.record_heartbeat()
        with ExceptionCapture() as capture:
            result = self.function(owner, *arguments, **self.keywords, **keywords)
            if isinstance(result, Iterator) and not is_stream_object(result):
                return Generated(islice(result, _MAX_ITEM_COUNT))
            return result
        assert capture.error
        if isinstance(capture.error, NotImplementedError):
            raise Unsupported(f"{self.name} is not implemented")
        raise MethodError(capture.error)


def is_stream_object(value: object) -> bool:
    """Return whether `value` has methods of the user's, one of which may decode an id."""
    return bool(list_user_functions(type(value)))


def list_user_functions(cls: type, library: str = "") -> dict[str, Any]:
    """Return the Python functions of `cls`, except the names that `library` or the standard library defines."""
    user_members: dict[str, Any] = {}
    library_names: set[str] = set()
    for base in reversed(cls.__mro__):
        package = str(base.__module__).partition(".")[0]
        is_library_class = library.removesuffix("-python").replace("-", "_") == package
        if is_library_class or (package in sys.stdlib_module_names and not _is_shadowing(base)):
            library_names.update(vars(base))
        else:
            user_members.update(vars(base))
    return {
        name: unwrap_function(member)
        for name, member in user_members.items()
        if name not in library_names
        and not isinstance(member, (property, cached_property))
        and inspect.isfunction(unwrap_function(member))
    }


def _is_shadowing(cls: type) -> bool:
    """Return whether the module of `cls` only has the name of a standard one, such as a user's `tokenize`."""
    path = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return bool(path) and not str(path).startswith((sys.base_prefix, sys.prefix))


def list_methods(owner: Any, library: str = "") -> list[Method]:
    """Return the public methods of `owner`, except coroutines and those that `encode` or `decode` is built on.

    Such a helper may take only one word, and any bug in it already shows in its caller.
    """
    functions = list_user_functions(type(owner), library)
    if not functions:
        return []
    core_functions = list_reachable_functions(owner, (getattr(type(owner), name, None) for name in _CORE_METHODS))
    methods = []
    for name, function in functions.items():
        is_public = name == "__call__" or not name.startswith("_")
        # `encode` may call a method of the same name on the tokenizer inside it.
        is_core = function in core_functions and name not in _CORE_METHODS
        is_helper = is_core and not has_word(name, "batch|count|offsets")
        if is_public and not is_helper and not inspect.iscoroutinefunction(function):
            with ExceptionCapture():
                parameters = get_named_parameters(getattr(owner, name))
                reachable_functions = list_reachable_functions(owner, [function])
                callees = [callee for callee in reachable_functions if callee not in core_functions]
                call, docstring = _bind_name(name), function.__doc__ or ""
                methods.append(Method(name, call, parameters, {}, docstring, callees, returns_value(function)))
    return methods


def list_stream_classes(owner: Any, library: str) -> list[Method]:
    """Return the classes in the module of `owner` that may construct a streaming decoder from it."""
    module = sys.modules.get(type(owner).__module__)
    return [
        Method(name, cls, reachable_functions=list_reachable_functions(owner, [cls]))
        for name, cls in (vars(module) if module and list_user_functions(type(owner), library) else {}).items()
        if isinstance(cls, type)
        and cls.__module__ == type(owner).__module__
        and has_word(name, _STREAM_CLASS_WORDS)
        and not hasattr(cls, "encode")
    ]


def is_safe_to_probe(method: Method) -> bool:
    names = [method.name, *list(method.parameters)[:1]]
    is_approximate = _APPROXIMATION_PATTERN.search(method.docstring)
    return not (any(map(is_unsafe_name, names)) or is_transforming_name(method.name) or is_approximate)


def list_variants(method: Method, excluded_options: Collection[str]) -> Iterator[Method]:
    """Yield `method` with its defaults, each option that can be probed, and each combination of BOS and EOS flags."""
    options = dict(list(method.parameters.items())[1:])
    required_flags = {name: True for name in method.required_names[1:] if has_word(name, "bos|eos|specials?")}
    yield replace(method, keywords=required_flags)
    for name, parameter in options.items():
        value: object
        if isinstance(parameter.default, bool):
            value = not parameter.default
        elif has_word(name, "workers|threads|jobs") or name == "batch_size":
            value = 3
        elif has_word(name, "side|direction") and parameter.default in ("right", None):
            value = "left"
        elif has_word(name, "allowed"):
            value = "all"
        else:
            continue
        is_unsafe = is_unsafe_name(name.removeprefix("add_").removeprefix("append_"))
        if not (name in excluded_options or is_unsafe or is_transforming_name(name)):
            yield replace(method, keywords={**required_flags, name: value})
    flags = {
        name: required_flags.get(name, parameter.default)
        for name, parameter in options.items()
        if _TOKEN_FLAG_PATTERN.fullmatch(name) and (name in required_flags or isinstance(parameter.default, bool))
    }
    for values in product((False, True), repeat=len(flags)):
        changes = {name: value for name, value in zip(flags, values, strict=True) if value != flags[name]}
        if len(changes) > 1 or changes.keys() & required_flags:
            yield replace(method, keywords={**required_flags, **changes})


def _bind_name(name: str) -> Callable[..., Any]:
    return lambda owner, /, *arguments, **keywords: getattr(owner, name)(*arguments, **keywords)
