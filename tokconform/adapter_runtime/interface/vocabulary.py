"""The methods of `Adapter` that read the vocabulary."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inputs import AddedToken

SPECIAL_TOKEN_ROLES = ("bos", "eos", "pad", "unk", "cls", "sep", "mask")


class VocabularyInterface:
    spells_tokens_as_text = False
    """Whether tokens are decoded strings by design, so that the parts of multi-byte characters are all U+FFFD."""
    vocabulary_error = ""
    """If `has_vocabulary` is false because a library is missing, the error that says how to install it."""
    runtime_stop_ids: Sequence[int] = ()
    """The ids at which the tokenizer's own runtime stops generation, if it determines them without a model config."""

    def get_vocab(self) -> Mapping[str, int]:
        raise Unsupported("the tokenizer's vocabulary cannot be read")

    def size(self) -> int:
        """Return the vocabulary size that the tokenizer reports."""
        return len(self.vocabulary)

    def token_to_id(self, token: str) -> int | None:
        return self.vocabulary.get(token, self.special_ids.get("unk"))

    def id_to_token(self, id: int) -> str | None:
        return self.pieces.get(id)

    def tokens_to_ids(self, tokens: Sequence[str]) -> list[int | None]:
        return list(map(self.token_to_id, tokens))

    def ids_to_tokens(self, ids: Sequence[int]) -> list[str | None]:
        return list(map(self.id_to_token, ids))

    @cached_property
    def special_ids(self) -> Mapping[str, int]:
        """The id of every role in `SPECIAL_TOKEN_ROLES` that the tokenizer has."""
        return {}

    @cached_property
    def special_tokens(self) -> Mapping[str, str]:
        """The token of every role."""
        return {}

    @cached_property
    def added_tokens(self) -> Mapping[int, AddedToken]:
        return {}

    @cached_property
    def control_tokens(self) -> Mapping[str, int]:
        """The declared id of every special token, with or without a role."""
        return {token.content: id for id, token in self.added_tokens.items() if token.special}

    @cached_property
    def vocabulary(self) -> Mapping[str, int]:
        """The cached result of `get_vocab`."""
        return self.get_vocab()

    @cached_property
    def pieces(self) -> Mapping[int, str]:
        """The inverse of `vocabulary`, sorted by id."""
        pieces = dict(zip(self.vocabulary.values(), self.vocabulary, strict=True))
        if len(pieces) < len(self.vocabulary):  # a lossy vocabulary maps parts of characters to the unknown id
            entries = sorted(self.vocabulary.items(), key=lambda entry: ("\ufffd" not in entry[0], entry[0]))
            pieces = {id: token for token, id in entries}
        return {id: pieces[id] for id in sorted(pieces)}
