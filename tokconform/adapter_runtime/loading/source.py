"""Load the tokenizer of a spec in this process, and wrap it in an adapter."""

from __future__ import annotations

__lazy_modules__ = ["tokconform.adapter_runtime.wrapper.adapter"]

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.dispatch import run_in_owning_process, run_in_runtime_process
from tokconform.adapter_runtime.errors import ExceptionCapture, LoadError, describe_error
from tokconform.adapter_runtime.inputs import Options
from tokconform.adapter_runtime.libraries.detection import find_library_adapter
from tokconform.adapter_runtime.loading.directories import list_transformers_only_files
from tokconform.adapter_runtime.loading.loaders import LOCAL_LOADERS, Loader
from tokconform.adapter_runtime.loading.opened_files import record_opened_files
from tokconform.adapter_runtime.loading.spec import TokenizerSpec
from tokconform.adapter_runtime.wrapper.adapter import WrapperAdapter


@dataclass(frozen=True)
class LocalSource(TokenizerSpec):
    """A spec that can be loaded in this process, with an optional declared normalizer."""

    normalizer: str | Callable[[str], str] | None = None
    """The `value` argument of `get_declared_normalizer`."""
    normalizer_base: Path | None = None
    """The directory that `normalizer` is relative to, if it differs from `base`."""

    @property
    def loaders(self) -> Mapping[str, Loader]:
        """The loaders by scheme."""
        return LOCAL_LOADERS

    @property
    def supported_schemes(self) -> Collection[str]:
        return self.loaders.keys()

    @cached_property
    def identity(self) -> str:
        """A key that is equal for two sources that load the same tokenizer."""
        return repr(
            (
                self.rebased_spec,
                self.base if self.runs_user_code else False,
                self.args,
                self.class_name,
                self.vocab,
                self.merges,
                self.normalizer,
                self.normalizer_base,
            )
        )

    @property
    def has_code_normalizer(self) -> bool:
        return isinstance(self.normalizer, str) and self.normalizer.lower().startswith("py:")

    @property
    def loads_only_tokenizer_json(self) -> bool:
        """Whether `path` is a directory of which only tokenizer.json is loaded."""
        return self.scheme == "tokenizers" and bool(self.path and self.path.is_dir())

    def describe_unloaded_files(self) -> list[str]:
        """Return a note that lists the tokenizer files in `path` that are not loaded, or no note if there are none."""
        if not (self.path and self.loads_only_tokenizer_json):
            return []
        names = [path.name for path in list_transformers_only_files(self.path)]
        if not names:
            return []
        return [
            f"only its tokenizer.json is loaded, so no property evaluated {', '.join(names)}. "
            f"To load the whole directory, add a tokenizer_config.json or use the spec hf:{self.path}"
        ]

    def load(self) -> Adapter:
        with ExceptionCapture() as capture:
            adapter = self._run_loader()
            if self.normalizer is not None:
                adapter.declare_normalizer(self.normalizer, self.normalizer_base or self.base)
            if self.loaders[self.scheme].accepted_args is None:
                adapter.reload = lambda args: replace(self, args={**self.args, **args}).load()
            return adapter
        cause = str(capture.error) if isinstance(capture.error, LoadError) else describe_error(capture.error)
        raise LoadError(f"cannot load {self}: {cause}") from capture.error

    def _run_loader(self) -> Adapter:
        loader = self.loaders[self.scheme]
        if self.class_name and self.scheme not in ("hf", "py"):
            raise LoadError("'class' names a transformers class, so 'load' must be a model's name or directory")
        if not (self.path or loader.can_resolve_name(self.target) or self.vocab is not None):
            prefixes = ", ".join(f"{scheme}:" for scheme in self.loaders)
            raise LoadError(f"there is no such file or directory. Other specs are org/model, or begin with {prefixes}")
        loader.require_library()
        args = {name: value for name, value in self.args.items() if name != "trust_remote_code"}
        loader.validate_args(args)
        return create_adapter(loader.load(self, args))


def load_adapter(source_class: type[LocalSource], tokenizer: Any, args: Options) -> Adapter:
    """Return the adapter for a tokenizer object, or for a spec or path that `source_class` loads with `args`."""
    if isinstance(tokenizer, str | os.PathLike):
        return source_class(os.fspath(tokenizer), args).load()
    if args:
        raise LoadError("a tokenizer that is already loaded takes no loader arguments")
    return create_adapter(tokenizer)


@run_in_runtime_process
def run_local_loader(source: LocalSource, args: Options) -> Adapter:
    load_tokenizer = LOCAL_LOADERS[source.scheme].load
    if source.scheme != "py":
        return create_adapter(load_tokenizer(source, args))
    with record_opened_files(source.identity) as opened_paths:
        tokenizer = load_tokenizer(source, args)
    return create_adapter(tokenizer, opened_paths)


@run_in_owning_process
def create_adapter(tokenizer: Any, opened_paths: Sequence[str] = ()) -> Adapter:
    """Return the adapter for the tokenizer object `tokenizer`, which opened `opened_paths` while it loaded."""
    if adapter := find_library_adapter(tokenizer):
        return adapter
    if isinstance(tokenizer, str) or not callable(getattr(tokenizer, "encode", None)):
        raise LoadError(f"a {type(tokenizer).__name__} is not a tokenizer: it has no encode method that returns ids")
    return WrapperAdapter(tokenizer, opened_paths)
