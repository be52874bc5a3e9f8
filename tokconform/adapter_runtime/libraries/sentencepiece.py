"""The adapter for the sentencepiece library."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import sentencepiece

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.interface.extensions import EntryPoint
from tokconform.adapter_runtime.outputs import Outputs


def load_file(path: Path, args: Options) -> Any:
    return sentencepiece.SentencePieceProcessor(model_file=str(path), **args)


class SentencePieceAdapter(Adapter):
    """A SentencePiece model, which adds special tokens only if it was loaded with `add_bos` or `add_eos`."""

    library = "sentencepiece"
    compiled = True
    options = ("add_special_tokens", "add_bos", "add_eos")
    decode_options = ("skip_special_tokens",)

    def __init__(self, processor: Any) -> None:
        self.wrapped = processor

    def _encode_texts(self, texts: str | list[str], out_type: Any, options: Options) -> Any:
        kwargs = dict(options)
        if not kwargs.pop("add_special_tokens", True):
            kwargs |= {"add_bos": False, "add_eos": False}
        return self.wrapped.encode(texts, out_type=out_type, **kwargs)

    def encode(self, text: str, **options: Any) -> list[int]:
        return list(self._encode_texts(text, int, options))

    def encode_batch(self, texts: Sequence[str], **options: Any) -> list[list[int]]:
        return list(self._encode_texts(list(texts), int, options))

    def call(self, input: Input, outputs: Collection[str] = ()) -> Outputs:
        result = super().call(input)
        texts = input.text if input.text is not None else list(input.batch or ())
        if "tokens" in outputs:
            result["tokens"] = self._encode_texts(texts, str, input.options)
        if "offsets" in outputs and hasattr(self.wrapped, "encode_as_offset_mapping"):
            rows = [self._get_offsets(row) for row in input.split_rows()]
            result["offsets"] = rows[0] if input.batch is None else rows
        return result

    def _get_offsets(self, input: Input) -> list[tuple[int, int]]:
        encoded = self._encode_texts(input.texts[0], "offset_mapping", {"add_special_tokens": False})
        spans = iter(encoded["offsets"])
        ids = self.encode(input.texts[0], **input.options)
        return [(0, 0) if self.wrapped.is_control(id) else next(spans) for id in ids]

    def decode(self, ids: Sequence[int], **options: Any) -> str:
        """Decode `ids`, and reinsert the control tokens, which sentencepiece omits."""
        if options.get("skip_special_tokens"):
            return str(self.wrapped.decode([id for id in ids if id != self.special_ids.get("unk")]))
        text = str(self.wrapped.decode(ids))
        if self._control_ids.isdisjoint(ids):
            return text
        for index in reversed(range(len(ids))):
            if ids[index] in self._control_ids:
                offset = len(self.wrapped.decode(ids[:index]))
                text = text[:offset] + self.wrapped.id_to_piece(ids[index]) + text[offset:]
        return text

    @cached_property
    def _control_ids(self) -> set[int]:
        return set(filter(self.wrapped.is_control, range(self.size())))

    @cached_property
    def entry_points(self) -> Sequence[EntryPoint]:
        processor = self.wrapped
        create_decoder = partial(EntryPoint, operation="decode", implied_options={"skip_special_tokens": True})
        return [
            EntryPoint("encode_as_ids", "encode", lambda text: processor.encode_as_ids(text)),
            EntryPoint("encode-bytes", "encode", lambda text: processor.encode(text.encode(), out_type=int)),
            EntryPoint("encode_as_pieces", "tokenize", lambda text: processor.encode_as_pieces(text)),
            EntryPoint("encode-pieces-batch", "tokenize", lambda texts: processor.encode(texts, out_type=str), True),
            create_decoder("decode_ids", function=lambda ids: processor.decode_ids(self._require_known_ids(ids))),
            create_decoder("decode_pieces", function=lambda ids: processor.decode_pieces(self._get_pieces(ids))),
            create_decoder(
                "decode-batch",
                function=lambda rows: processor.decode(list(map(self._require_known_ids, rows))),
                is_batched=True,
            ),
        ]

    def _require_known_ids(self, ids: Sequence[int]) -> list[int]:
        if self.special_ids.get("unk") in ids:
            raise Unsupported("sentencepiece cannot skip the unknown token")
        return list(ids)

    def _get_pieces(self, ids: Sequence[int]) -> list[str]:
        return list(map(self.wrapped.id_to_piece, self._require_known_ids(ids)))

    def tokenize(self, text: str) -> list[str]:
        return list(self._encode_texts(text, str, {"add_special_tokens": False}))

    def join_tokens(self, tokens: Sequence[str]) -> str:
        return str(self.wrapped.decode(list(tokens)))

    def normalize(self, text: str) -> str:
        return str(self.wrapped.normalize(text)).replace("▁", " ")

    def get_vocab(self) -> Mapping[str, int]:
        return {piece: id for id, piece in enumerate(self.wrapped.id_to_piece(list(range(self.size()))))}

    def size(self) -> int:
        return int(self.wrapped.get_piece_size())

    def token_to_id(self, token: str) -> int | None:
        return int(self.wrapped.piece_to_id(token))

    @cached_property
    def special_ids(self) -> Mapping[str, int]:
        ids = {role: getattr(self.wrapped, f"{role}_id")() for role in ("bos", "eos", "pad", "unk")}
        return {role: id for role, id in ids.items() if id >= 0}

    @cached_property
    def special_tokens(self) -> Mapping[str, str]:
        return {role: self.wrapped.id_to_piece(id) for role, id in self.special_ids.items()}

    @property
    def versions(self) -> Mapping[str, str]:
        return {"sentencepiece": sentencepiece.__version__}

    def around(self, wrapped: Any) -> Adapter:
        return SentencePieceAdapter(wrapped)
