"""The state that every part of the wrapper's adapter shares."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.adapter_runtime.wrapper.encode_method import EncodeCaller
from tokconform.adapter_runtime.wrapper.inner_tokenizer import InnerTokenizer
from tokconform.adapter_runtime.wrapper.members import Members


class WrapperBase(Adapter):
    def __init__(self, wrapper: Any, opened_paths: Sequence[str] = ()) -> None:
        self.wrapped = wrapper
        self._members = Members(wrapper)
        self._caller = EncodeCaller(self._members)
        self._inner_candidate = candidate = InnerTokenizer.from_wrapper(self, self._members, opened_paths)
        self._attribute_tokenizer = candidate.tokenizer if candidate and candidate.attribute else None
        self.compiled = inspect.isbuiltin(wrapper.encode) or bool(
            self._attribute_tokenizer and self._attribute_tokenizer.compiled
        )

    @cached_property
    def prober(self) -> TokenizerUnderTest:
        """This adapter with its inferred behavior, for probing the wrapper's methods."""
        return TokenizerUnderTest(self)

    @property
    def _id_source(self) -> InnerTokenizer | None:
        """The inner tokenizer, if the wrapper's ids come from it."""
        return self._inner_candidate if self._inner_candidate and self._inner_candidate.is_id_source else None

    @cached_property
    def inner(self) -> Adapter | None:
        return self._id_source.tokenizer if self._id_source and self._id_source.is_explicit else None
