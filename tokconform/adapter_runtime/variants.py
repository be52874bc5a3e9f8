"""Copies of a tokenizer with other loader arguments, added tokens or settings. The user's object is not modified."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Generic, Protocol, TypeVar

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.dispatch import run_in_owning_process
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.inputs import AddedToken, Input, Options
from tokconform.adapter_runtime.large_models import find_large_backend, read_pipeline

_REVERSIBLE_SETTINGS = ("padding_side", "truncation_side", "model_max_length")
"""These are assigned and then restored. Any other setting is assigned on a copy."""
_MAX_CACHED_VARIANTS = 8
"""A variant may take hundreds of megabytes."""


class _HasAdapter(Protocol):
    adapter: Adapter


TokenizerT = TypeVar("TokenizerT", bound=_HasAdapter)


class Variants(Generic[TokenizerT]):
    def __init__(
        self, tokenizer: TokenizerT, create_tokenizer: Callable[[Adapter, TokenizerT | None], TokenizerT]
    ) -> None:
        self._tokenizer, self._create_tokenizer = tokenizer, create_tokenizer
        self._cache: dict[object, TokenizerT | str] = {}
        """The variants, least recently used first. A string is the reason why a variant is unsupported."""

    @contextmanager
    def use_variant(self, input: Input) -> Iterator[TokenizerT]:
        settings = self._tokenizer.adapter.get_settings() if input.settings else {}
        for name in input.settings:
            if name not in settings:
                raise Unsupported(f"the tokenizer has no setting {name!r}")
        reversible = {name: value for name, value in input.settings.items() if name in _REVERSIBLE_SETTINGS}
        irreversible = {name: value for name, value in input.settings.items() if name not in _REVERSIBLE_SETTINGS}
        variant = self._get_variant(input.tokenizer_args, input.added_tokens, irreversible)
        if reversible and variant is not self._tokenizer:
            settings = variant.adapter.get_settings()
        previous_settings = {name: settings[name] for name in reversible}
        try:
            variant.adapter.set_settings(reversible)
            yield variant
        finally:
            variant.adapter.set_settings(previous_settings)

    def _get_variant(self, args: Options, tokens: Sequence[AddedToken], settings: Options) -> TokenizerT:
        if not (args or tokens or settings):
            return self._tokenizer
        key = repr((args, settings)), tuple(tokens)
        try:
            variant = self._cache.pop(key) if key in self._cache else self._create_variant(args, tokens, settings)
        except Unsupported as error:
            variant = str(error)  # cached too, or every input would make another copy
        self._cache[key] = variant
        if len(self._cache) > _MAX_CACHED_VARIANTS:
            del self._cache[next(iter(self._cache))]
        if isinstance(variant, str):
            raise Unsupported(variant)
        return variant

    def _create_variant(self, args: Options, tokens: Sequence[AddedToken], settings: Options) -> TokenizerT:
        if not (tokens or settings):
            adapter = self._tokenizer.adapter
            if adapter.reload is None:
                raise Unsupported("the tokenizer cannot be loaded again with other arguments")
            reloaded = adapter.reload(args)
            reloaded.declared_normalizer = adapter.declared_normalizer
            return self._create_tokenizer(reloaded, None)
        original = self._get_variant(args, (), {})
        copy = original.adapter.copy()
        copy.original, copy.declared_normalizer = original.adapter, original.adapter.declared_normalizer
        copy.set_settings(settings)
        _reuse_pipeline(copy, original.adapter, bool(settings))
        if tokens:
            _warm_caches(copy.around(copy.wrapped))
            copy.add_tokens(tokens)
        return self._create_tokenizer(copy, original)


@run_in_owning_process
def _reuse_pipeline(copy: Adapter, original: Adapter, has_new_settings: bool) -> None:
    """Avoid serializing the model of `copy`. A setting may have changed any other stage."""
    if not has_new_settings:
        copy.pipeline = original.pipeline
    elif original.pipeline and (backend := find_large_backend(copy.wrapped)):
        copy.pipeline = read_pipeline(backend, original.pipeline.model)


def _warm_caches(adapter: Adapter) -> None:
    """Fill the tokenizer's caches, which adding tokens must then invalidate."""
    with ExceptionCapture():
        adapter.run_decode(adapter.encode("a"), skip_special_tokens=True)
