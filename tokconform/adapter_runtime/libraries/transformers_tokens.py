"""The methods of the transformers adapter that read the vocabulary, and convert between ids, tokens and text."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.ctc import find_ctc_tokens, is_named_ctc, separate_repeats
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inputs import AddedToken, Input, Options
from tokconform.adapter_runtime.interface.extensions import DerivedValue, EntryPoint, Topic
from tokconform.adapter_runtime.interface.vocabulary import SPECIAL_TOKEN_ROLES
from tokconform.adapter_runtime.libraries.tokenizers import decode_stream
from tokconform.adapter_runtime.libraries.transformers_derived import DERIVATIONS
from tokconform.adapter_runtime.libraries.transformers_entry_points import list_entry_points
from tokconform.adapter_runtime.signatures import get_parameter_names


class TransformersTokens(Adapter):
    flushes_stream = False

    @property
    def skips_prompt(self) -> bool:  # type: ignore[override]
        return hasattr(self.wrapped, "get_prompt_ids")

    @cached_property
    def entry_points(self) -> Sequence[EntryPoint]:
        entry_points = list_entry_points(self)
        if self._emulates_group_tokens:
            return [replace(point, parameters={*point.parameters} - {"group_tokens"}) for point in entry_points]
        return entry_points

    def find_inconsistent_values(self, topic: Topic, input: Input) -> list[DerivedValue]:
        return [value for value in DERIVATIONS[topic](self, input) if value.actual != value.expected]

    @cached_property
    def decode_options(self) -> Collection[str]:
        emulated_names = ["group_tokens"] if self._emulates_group_tokens else []
        return {"clean_up_tokenization_spaces", *self._list_decode_parameters(), *emulated_names}

    def _list_decode_parameters(self) -> list[str]:
        return [*self._get_method_parameters("decode"), *self._get_method_parameters("_decode")]

    @cached_property
    def _emulates_group_tokens(self) -> bool:
        """Whether a CTC class always merges repeats, so that only blanks between them let a text round-trip."""
        has_option = not {"group_tokens", "output_char_offsets"}.isdisjoint(self._list_decode_parameters())
        return is_named_ctc(type(self.wrapped)) and not has_option

    def _prepare_frames(self, rows: Sequence[Sequence[int]], options: dict[str, Any]) -> Sequence[Sequence[int]]:
        """Remove an emulated `group_tokens` from `options`, and apply it to `rows`."""
        if self._emulates_group_tokens and not options.pop("group_tokens", True) and (ctc := find_ctc_tokens(self)):
            return [separate_repeats(ids, ctc.blank_id) for ids in rows]
        return rows

    @cached_property
    def plain_decode_options(self) -> Options:  # type: ignore[override]
        if self.target_vocabulary:
            raise Unsupported("decode takes the ids of the target vocabulary, and not those of a source")
        return {**self.fingerprint_decode_options, **({"group_tokens": False} if self._emulates_group_tokens else {})}

    @cached_property
    def fingerprint_decode_options(self) -> Options:
        options = {
            "clean_up_tokenization_spaces": False,
            # With this option, Whisper decodes any token added after loading as a timestamp.
            "decode_with_timestamps": self.original is None,
            "group_tokens": False,  # by default, a CTC tokenizer merges repeated tokens
        }
        names = ("clean_up_tokenization_spaces", *self._list_decode_parameters())
        return {name: value for name, value in options.items() if name in names}

    def _get_method_parameters(self, method: str) -> list[str]:
        """Return the parameter names of `method` in every base class, because an override may forward `**kwargs`."""
        classes = type(self.wrapped).__mro__
        return [name for cls in classes if method in vars(cls) for name in get_parameter_names(getattr(cls, method))]

    def decode(self, ids: Sequence[int], **options: Any) -> str:
        (ids,) = self._prepare_frames([ids], options)
        return self.wrapped.decode(ids, **options)  # type: ignore[no-any-return]

    def decode_batch(self, rows: Sequence[Sequence[int]], **options: Any) -> list[str]:
        rows = self._prepare_frames(rows, options)
        return self.wrapped.batch_decode(rows, **options)  # type: ignore[no-any-return]

    def stream(self, prompt: Sequence[int], ids: Sequence[int]) -> list[str]:
        if not self.compiled:
            raise Unsupported("the tokenizer has no streaming decoder")
        return decode_stream(self.wrapped.backend_tokenizer, prompt, ids)

    def tokenize(self, text: str) -> list[str]:
        return list(self.wrapped.tokenize(text))

    def join_tokens(self, tokens: Sequence[str]) -> str:
        if self._emulates_group_tokens or "group_tokens" in self._get_method_parameters("convert_tokens_to_string"):
            raise Unsupported("convert_tokens_to_string merges the frames of a CTC model")
        if isinstance(joined := self.wrapped.convert_tokens_to_string(list(tokens)), Mapping):
            raise Unsupported("convert_tokens_to_string returns a CTC output mapping instead of a string")
        return str(joined)

    def get_vocab(self) -> Mapping[str, int]:
        vocabulary: dict[Any, int] = dict(self.wrapped.get_vocab())
        vocabulary.pop(None, None)  # the token of an id that has none, which vocabulary-bijective reports
        return vocabulary

    def size(self) -> int:
        return len(self.wrapped)

    def token_to_id(self, token: str) -> int | None:
        return self.wrapped.convert_tokens_to_ids(token)  # type: ignore[no-any-return]

    def id_to_token(self, id: int) -> str | None:
        if self.target_vocabulary:
            return self.pieces.get(id)
        return self.wrapped.convert_ids_to_tokens(id)  # type: ignore[no-any-return]

    def tokens_to_ids(self, tokens: Sequence[str]) -> list[int | None]:
        return list(self.wrapped.convert_tokens_to_ids(tokens))

    def ids_to_tokens(self, ids: Sequence[int]) -> list[str | None]:
        if self.target_vocabulary:
            return list(map(self.pieces.get, ids))
        return list(self.wrapped.convert_ids_to_tokens(ids))

    @cached_property
    def special_tokens(self) -> Mapping[str, str]:
        tokens_map = self.wrapped.special_tokens_map
        return {role: str(token) for role in SPECIAL_TOKEN_ROLES if (token := tokens_map.get(f"{role}_token"))}

    @cached_property
    def special_ids(self) -> Mapping[str, int]:
        ids = {role: getattr(self.wrapped, f"{role}_token_id") for role in self.special_tokens}
        return {role: id for role, id in ids.items() if id is not None}

    @cached_property
    def added_tokens(self) -> Mapping[int, AddedToken]:
        tokens = sorted(self.wrapped.added_tokens_decoder.items())
        # A CTC tokenizer lists its word delimiter and padding token as added tokens, but does not treat them as such.
        excluded_tokens = (self._word_delimiter, self.special_tokens.get("pad")) if self._word_delimiter else ()
        return {id: AddedToken.from_token(token) for id, token in tokens if token.content not in excluded_tokens}

    @cached_property
    def control_tokens(self) -> Mapping[str, int]:
        """Also the special tokens that have no role and are not added tokens, such as PLBart's language codes."""
        excluded_tokens = {*self.wrapped.added_tokens_encoder, *self.special_tokens.values(), self._word_delimiter}
        other_tokens = [token for token in self.wrapped.all_special_tokens if token not in excluded_tokens]
        return {
            **super().control_tokens,
            **{token: self.vocabulary[token] for token in other_tokens if token in self.vocabulary},
        }

    @cached_property
    def _word_delimiter(self) -> str:
        """The token that represents a space in a CTC tokenizer, or an empty string for other tokenizers."""
        return str(getattr(self.wrapped, "word_delimiter_token", None) or "")

    def normalize(self, text: str) -> str:
        if not self._word_delimiter:
            return super().normalize(text)
        if getattr(self.wrapped, "do_lower_case", False):
            text = text.lower()
        return text.replace(self._word_delimiter, " ")
