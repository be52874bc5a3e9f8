"""Find the pair of functions that save and load a wrapper, and the kind of path that they take."""

from __future__ import annotations

import inspect
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from inspect import Parameter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.code_coverage import pause_coverage
from tokconform.adapter_runtime.discovery.names import has_only_words, has_word, split_name
from tokconform.adapter_runtime.discovery.sandbox import CallBlocked, block_side_effects, copy_object
from tokconform.adapter_runtime.discovery.side_effects import has_side_effect_name, list_reachable_functions
from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.signatures import get_named_parameters, get_signature

_SAVE_WORDS = "save|dump|write|store|export|persist|serialize|to"
_LOAD_WORDS = "load|read|restore|deserialize|from"
_FORMAT_WORDS = "tokenizer|state|file|path|disk|dir|directory|json|pickle|dict|str|string|bytes"
"""A name with any other word, such as `save_model` or `save_to_hub`, may save only a part or use a network."""
_PATH_WORDS = r"path|\w*dir\w*|folder|file\w*|fname|prefix|dest\w*|out\w*|target|location|p"
_FILE_NAME = "tokenizer.json"
_PROBE_TEXT = "The cat, 12"


@dataclass(frozen=True)
class Persistence:
    saver: str
    """The name of a method, or else of a function in the wrapper's module. So is `loader`."""
    loader: str
    saved_name: str | None
    """The name, in a directory, of the path that `saver` gets. None if it returns a value instead."""
    loaded_name: str

    @property
    def description(self) -> str:
        return f"it is saved with {self.saver} and loaded with {self.loader}"

    def save(self, wrapper: Any, directory: str) -> None:
        function, arguments = _bind_saver(wrapper, self.saver)
        if self.saved_name is None:
            Path(directory, _FILE_NAME).write_bytes(pickle.dumps(function(*arguments)))
        else:
            function(*arguments, str(Path(directory, self.saved_name)))

    def load(self, wrapper: Any, directory: str) -> Any:
        path = Path(directory, self.loaded_name)
        source = pickle.loads(path.read_bytes()) if self.saved_name is None else str(path)
        instance = None
        function = getattr(type(wrapper), self.loader, None) or getattr(_get_module(wrapper), self.loader)
        if inspect.isfunction(inspect.getattr_static(type(wrapper), self.loader, None)):
            instance = _create_instance(wrapper)
            function = getattr(instance, self.loader)
        # A loader that takes a setting does not promise to restore it.
        settings = list(get_named_parameters(function))[1:]
        loaded = function(source, **{name: getattr(wrapper, name) for name in settings if hasattr(wrapper, name)})
        return loaded if instance is None or isinstance(loaded, type(wrapper)) else instance


def find_persistence(adapter: Adapter) -> Persistence | None:
    """Prefer `save_pretrained`, then a pair whose copy agrees on a probe, then one with matching names even if not."""
    wrapper = adapter.wrapped
    with suppress(AttributeError, TypeError):
        get_signature(type(wrapper).from_pretrained).bind("")
        get_signature(wrapper.save_pretrained).bind("")
        return Persistence("save_pretrained", "from_pretrained", "", "")
    broken_pair = None
    with pause_coverage(), suppress(CallBlocked):
        for persistence, directory in _generate_candidates(wrapper):
            with ExceptionCapture() as capture:
                with block_side_effects(allows_files=True):
                    loaded = persistence.load(wrapper, directory)
                if adapter.around(loaded).ids_of(_PROBE_TEXT) == adapter.ids_of(_PROBE_TEXT):
                    return persistence
            is_conventional = (persistence.saver, persistence.loader) == ("save", "load")
            if capture.error is None and split_name(persistence.saver)[1:] == split_name(persistence.loader)[1:]:
                broken_pair = persistence
            elif is_conventional and not isinstance(capture.error, NotImplementedError):
                broken_pair = broken_pair or persistence
    return broken_pair


def _generate_candidates(wrapper: Any) -> Iterator[tuple[Persistence, str]]:
    """Yield each way to load what a saver wrote, and the directory that it wrote to."""
    loaders = [name for name in _list_names(wrapper, _LOAD_WORDS) if _is_callable_with_path(wrapper, name)]
    for saver in _list_names(wrapper, _SAVE_WORDS) if loaders else ():
        for saved_name in _list_saved_names(wrapper, saver):
            with TemporaryDirectory() as directory:
                with ExceptionCapture() as capture:
                    copy = copy_object(wrapper)
                    with block_side_effects(allows_files=True):
                        Persistence(saver, "", saved_name, "").save(copy, directory)
                written_names = sorted(path.name for path in Path(directory).iterdir())
                if capture.error or not written_names:
                    continue
                for loaded_name in dict.fromkeys([_FILE_NAME if saved_name is None else saved_name, *written_names]):
                    for loader in loaders:
                        yield Persistence(saver, loader, saved_name, loaded_name), directory


def _list_names(wrapper: Any, verbs: str) -> list[str]:
    module = _get_module(wrapper)
    names = [name for name in dir(type(wrapper)) if inspect.isroutine(getattr(type(wrapper), name, None))]
    for name, value in vars(module).items() if module else ():
        if inspect.isfunction(value) and value.__module__ == type(wrapper).__module__:
            names.append(name)
    words = f"{verbs}|{_FORMAT_WORDS}"
    return [name for name in names if name[0] != "_" and has_word(name, verbs) and has_only_words(name, words)]


def _list_saved_names(wrapper: Any, saver: str) -> list[str | None]:
    function, arguments = _bind_saver(wrapper, saver)
    names = list(get_named_parameters(function))[len(arguments) :]
    if not names:  # it must return a value, and not write to a path of its own
        if not has_word(saver, "to|serialize") or has_word(saver, "file|disk"):
            return []
        return [] if has_side_effect_name(list_reachable_functions(wrapper, [function])) else [None]
    if not has_word(names[0], _PATH_WORDS):
        return []
    return [""] if has_word(names[0], r"\w*dir\w*|folder") else [_FILE_NAME, ""]


def _is_callable_with_path(wrapper: Any, loader: str) -> bool:
    function = getattr(wrapper, loader, None) or getattr(_get_module(wrapper), loader)
    parameters = list(get_named_parameters(function).values())
    return bool(parameters) and all(
        parameter.default is not Parameter.empty or hasattr(wrapper, parameter.name) for parameter in parameters[1:]
    )


def _bind_saver(wrapper: Any, name: str) -> tuple[Callable[..., Any], list[Any]]:
    """Return the function, and its arguments before the path."""
    if hasattr(type(wrapper), name):
        return getattr(wrapper, name), []
    return getattr(_get_module(wrapper), name), [wrapper]


def _create_instance(wrapper: Any) -> Any:
    """Prefer an empty instance, in which a setting that the loader omits is missing."""
    with ExceptionCapture():
        return type(wrapper)()
    return copy_object(wrapper)


def _get_module(wrapper: Any) -> Any:
    return sys.modules.get(type(wrapper).__module__)
