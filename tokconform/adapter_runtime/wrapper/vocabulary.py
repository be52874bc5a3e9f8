"""Read a wrapper's vocabulary and special tokens."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from itertools import islice

from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.inference.recovered_vocabulary import MARKER_PATTERN
from tokconform.adapter_runtime.inputs import AddedToken
from tokconform.adapter_runtime.probes import call_if_supported, try_call_on_text
from tokconform.adapter_runtime.wrapper.base import WrapperBase

_MAX_SEPARATE_TOKEN_COUNT = 4_096


class WrapperVocabulary(WrapperBase):
    def get_vocab(self) -> Mapping[str, int]:
        if self._wrapper_vocabulary is not None:
            return self._wrapper_vocabulary
        if self.inner:
            return self.inner.vocabulary
        if "id lookup" in self._members:
            tokens = ((self.id_to_token(id), id) for id in range(self.size()))
            return {token: id for token, id in tokens if token is not None}
        return super().get_vocab()

    @cached_property
    def _wrapper_vocabulary(self) -> Mapping[str, int] | None:
        table = call_if_supported(lambda: self._members.get_value("vocabulary"))
        if isinstance(table, list | tuple):
            table = {token: id for id, token in enumerate(table)}
        if isinstance(table, Mapping) and all(
            isinstance(key, str) and isinstance(id, int) for key, id in table.items()
        ):
            return {**table, **self._find_separate_tokens(set(table.values()))}
        return None

    def _find_separate_tokens(self, known_ids: set[int]) -> dict[str, int]:
        """Return the special tokens that a vocabulary attribute leaves to another table."""
        if callable(self._members["vocabulary"]):
            return {}
        table = call_if_supported(lambda: self._members.get_value("table of special tokens"))
        names = {id: name for name, id in table.items() if isinstance(id, int)} if isinstance(table, Mapping) else {}
        ids = range(int(self._members.get_value("size"))) if "size" in self._members else names
        missing_ids = (id for id in ids if id not in known_ids)
        tokens = {}
        for id in islice(missing_ids, _MAX_SEPARATE_TOKEN_COUNT):
            with ExceptionCapture():  # the id has no token, which a property reports
                tokens[self._members["decode"]([id]) or names[id]] = id
        return {token: id for token, id in tokens.items() if id in names or MARKER_PATTERN.fullmatch(str(token))}

    @cached_property
    def spells_tokens_as_text(self) -> bool:  # type: ignore[override]
        """Tokens may be decoded text, unless they are mapping keys, where collisions lose ids and are a bug."""
        return not isinstance(call_if_supported(lambda: self._members.get_value("vocabulary")), Mapping)

    def size(self) -> int:
        if "size" not in self._members and self._wrapper_vocabulary is not None:
            return len(self._wrapper_vocabulary)
        is_stored = self._members.names.get("size") in self._members.get_attributes()
        if self.original and is_stored and "add_tokens" not in self._members:
            raise Unsupported("the wrapper stores its size in an attribute and has no add_tokens method")
        return int(self._members.get_value("size"))

    def token_to_id(self, token: str) -> int | None:
        if "token lookup" not in self._members:
            return super().token_to_id(token)
        return self._members.look_up_key("token lookup", token)  # type: ignore[no-any-return]

    def id_to_token(self, id: int) -> str | None:
        if "id lookup" not in self._members and self._wrapper_vocabulary is not None:
            return super().id_to_token(id)
        token = self._members.look_up_key("id lookup", id)
        if isinstance(token, Mapping):
            token = next((token[key] for key in ("token", "piece") if key in token), b"")
        if not isinstance(token, str | None):
            raise Unsupported("the wrapper's id lookup does not return a string")
        return token

    @cached_property
    def special_ids(self) -> Mapping[str, int]:
        return {**(self.inner.special_ids if self.inner else {}), **self._members.get_declared_ids()}

    @cached_property
    def special_tokens(self) -> Mapping[str, str]:
        return self.inner.special_tokens if self.inner else {}

    @cached_property
    def added_tokens(self) -> Mapping[int, AddedToken]:
        """The inner tokenizer's added tokens, special or not, of each kind that the wrapper matches in text.

        A wrapper that matches no token of a kind is assumed to treat that kind as plain text by design.
        """
        tokens = self.inner.added_tokens if self.inner else {}

        def is_kind_matched(special: bool) -> bool:
            sample = [(id, token.content) for id, token in tokens.items() if token.special == special][:20]
            return any(id in (try_call_on_text(self.prober.encode_content, text) or ()) for id, text in sample)

        is_matched = {special: is_kind_matched(special) for special in (False, True)}
        return {id: token for id, token in tokens.items() if is_matched[token.special]}

    @cached_property
    def control_tokens(self) -> Mapping[str, int]:
        return self.inner.control_tokens if self.inner else {}
