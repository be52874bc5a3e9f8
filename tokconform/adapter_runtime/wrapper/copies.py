"""Copy, save and add tokens to a wrapper."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inputs import AddedToken
from tokconform.adapter_runtime.wrapper.base import WrapperBase
from tokconform.adapter_runtime.wrapper.persistence import Persistence, find_persistence


class WrapperCopies(WrapperBase):
    def add_tokens(self, tokens: Sequence[AddedToken]) -> int | None:
        """Add tokens without flags through the wrapper's `add_tokens`, if any, and the rest to the inner tokenizer."""
        inner = self._attribute_tokenizer
        is_private = self._inner_candidate and self._inner_candidate.attribute.startswith("_")
        if inner is None or (is_private and "add_tokens" not in self._members):
            raise Unsupported("the wrapper has no public tokenizer attribute to add tokens to")
        if "add_tokens" in self._members:
            return self._add_tokens_through_wrapper(inner, tokens)
        source = type(self)(self.wrapped)._id_source  # probing this adapter would cache the old vocabulary
        if source and any(source.preprocess_text(token.content) != token.content for token in tokens):
            raise Unsupported("the wrapper changes the text before its inner tokenizer can match an added token")
        inner.add_tokens(tokens)
        if not any(inner.vocabulary[token.content] in self.prober.encode_content(token.content) for token in tokens):
            raise Unsupported("the wrapper ignores tokens that are added to its inner tokenizer")
        return None

    def _add_tokens_through_wrapper(self, inner: Adapter, tokens: Sequence[AddedToken]) -> int | None:
        """Call the wrapper's `add_tokens` last, so that it refreshes whatever it derives from `inner`."""
        plain_tokens = [token for token in tokens if token == AddedToken(token.content, normalized=token.normalized)]
        old_size = inner.size()
        inner.add_tokens([token for token in tokens if token not in plain_tokens])
        size_name = self._members.names.get("size", "")
        if type(stored_size := self._members.get_attributes().get(size_name)) is int:  # it may only increment this
            setattr(self.wrapped, size_name, stored_size + inner.size() - old_size)
        count = self._call_add_tokens(self._members["add_tokens"], [token.content for token in plain_tokens])
        is_count = type(count) is int and count < old_size  # it may return the new size or an id instead
        return count if is_count and len(plain_tokens) == len(tokens) else None

    def around(self, wrapped: Any) -> Adapter:
        copy = type(self)(wrapped)
        copy._caller.original = self._caller.original or self._caller
        return copy

    @cached_property
    def _persistence(self) -> Persistence | None:
        return find_persistence(self)

    def save(self, directory: str) -> None:
        if not self._persistence:
            raise Unsupported("the wrapper has no pair of methods that save and load it")
        self._persistence.save(self.wrapped, directory)

    def restore(self, directory: str, **args: Any) -> Adapter:
        assert self._persistence
        return self.around(self._persistence.load(self.wrapped, directory))

    def pickled(self) -> Adapter:
        try:
            return super().pickled()
        except (AttributeError, TypeError, pickle.PicklingError) as error:  # pickling is optional for wrappers
            raise Unsupported(f"the wrapper cannot be pickled: {error}") from error
