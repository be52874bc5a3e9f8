"""The adapter for the tiktoken library. Tokens are bytes, represented in the byte-level BPE alphabet."""

from __future__ import annotations

from base64 import b64decode
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import tiktoken

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import LoadError, Unsupported
from tokconform.adapter_runtime.inference.token_text import encode_byte_alphabet
from tokconform.adapter_runtime.inputs import AddedToken
from tokconform.adapter_runtime.interface.extensions import EntryPoint
from tokconform.adapter_runtime.libraries.split_patterns import get_split_pattern


def load_rank_file(path: Path, pattern: object = None, special_tokens: object = ()) -> Any:
    """Load the rank file at `path` as a `tiktoken.Encoding`.

    `special_tokens` is a mapping from token to id, or a list of tokens that are numbered after the highest rank.
    """
    expression, ranks = get_split_pattern(pattern), _read_ranks(path)
    if isinstance(special_tokens, list | tuple):
        special_tokens = {token: id for id, token in enumerate(special_tokens, max(ranks.values()) + 1)}
    if not isinstance(special_tokens, dict) or not all(type(id) is int for id in special_tokens.values()):
        raise LoadError(f"special_tokens must be a JSON list of tokens or a mapping to ids, not {special_tokens!r}")
    try:
        return tiktoken.Encoding(path.name, pat_str=expression, mergeable_ranks=ranks, special_tokens=special_tokens)
    except ValueError as error:
        raise LoadError(f"pattern={pattern!r} is not a regular expression: {error}") from None


def _read_ranks(path: Path) -> dict[bytes, int]:
    """Parse a rank file. tiktoken's reader caches by path, so it returns stale data after the file changes."""
    ranks: dict[bytes, int] = {}
    used_ranks: set[int] = set()
    for line_number, line in enumerate(path.read_text("utf-8-sig").split("\n"), 1):
        if not line.strip():
            continue
        try:
            encoded_token, digits = line.split()
            token, rank = b64decode(encoded_token, validate=True), int(digits)
        except ValueError:
            raise LoadError(f"line {line_number} is not a base64 token and its rank: {line[:60]!r}") from None
        if not 0 <= rank < 2**32:
            raise LoadError(f"line {line_number} has the rank {rank}, which is out of range")
        if token in ranks or rank in used_ranks:
            raise LoadError(f"line {line_number} repeats the token or the rank of an earlier line: {line[:60]!r}")
        ranks[token] = rank
        used_ranks.add(rank)
    if not ranks:
        raise LoadError("the rank file contains no tokens")
    return ranks


class TiktokenAdapter(Adapter):
    library = "tiktoken"
    compiled = True
    byte_level = True
    split_special_tokens_usage = "encode_ordinary"
    options: Collection[str] = ("add_special_tokens", "split_special_tokens")
    decode_options = ("skip_special_tokens",)

    def __init__(self, encoding: Any) -> None:
        self.wrapped = encoding

    def encode(self, text: str, **options: Any) -> list[int]:
        if options.get("split_special_tokens"):
            return list(self.wrapped.encode_ordinary(text))
        return list(self.wrapped.encode(text, allowed_special="all"))

    @cached_property
    def entry_points(self) -> Sequence[EntryPoint]:
        """The batch methods are here, and not in `encode_batch`, because their thread pool is slow."""
        encoding, ordinary = self.wrapped, {"split_special_tokens": True}
        encode_as_text = partial(encoding.encode, disallowed_special=())
        entry_points = [
            EntryPoint("encode_batch", "encode", partial(encoding.encode_batch, allowed_special="all"), True),
            EntryPoint("encode_ordinary_batch", "encode", encoding.encode_ordinary_batch, True, (), ordinary),
            EntryPoint("encode-ordinary", "encode", encode_as_text, implied_options=ordinary),
            EntryPoint("decode_batch", "decode", encoding.decode_batch, True),
            EntryPoint("decode_bytes", "decode", lambda ids: encoding.decode_bytes(ids).decode(errors="replace")),
            EntryPoint("decode_tokens_bytes", "decode", self._join_token_bytes),
            EntryPoint("decode_with_offsets", "decode", self._decode_with_offsets),
        ]
        if hasattr(encoding, "encode_to_numpy") and find_spec("numpy"):
            function = partial(encoding.encode_to_numpy, allowed_special="all")
            entry_points.append(EntryPoint("encode_to_numpy", "encode", function))
        return entry_points

    def _join_token_bytes(self, ids: Sequence[int]) -> str:
        return b"".join(self.wrapped.decode_tokens_bytes(ids)).decode(errors="replace")

    def _decode_with_offsets(self, ids: Sequence[int]) -> str:
        if "\ufffd" in self._join_token_bytes(ids):
            raise Unsupported("decode_with_offsets requires valid UTF-8")
        return str(self.wrapped.decode_with_offsets(ids)[0])

    def decode(self, ids: Sequence[int], **options: Any) -> str:
        if options.get("skip_special_tokens"):
            ids = [id for id in ids if id not in self.added_tokens]
        return str(self.wrapped.decode(ids))

    def normalize(self, text: str) -> str:
        return text

    def get_vocab(self) -> Mapping[str, int]:
        get_id = self.wrapped.encode_single_token
        ordinary_tokens = {encode_byte_alphabet(piece): get_id(piece) for piece in self.wrapped.token_byte_values()}
        return ordinary_tokens | dict(self.control_tokens)

    def size(self) -> int:
        return int(self.wrapped.n_vocab)

    @cached_property
    def added_tokens(self) -> Mapping[int, AddedToken]:
        return {id: AddedToken(text, special=True) for text, id in self.control_tokens.items()}

    @cached_property
    def control_tokens(self) -> Mapping[str, int]:
        return {text: self.wrapped.encode_single_token(text) for text in sorted(self.wrapped.special_tokens_set)}

    @property
    def versions(self) -> Mapping[str, str]:
        return {"tiktoken": version("tiktoken")}

    def around(self, wrapped: Any) -> Adapter:
        return TiktokenAdapter(wrapped)
