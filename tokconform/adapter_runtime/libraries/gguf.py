"""The vocabulary of a GGUF file, as llama.cpp reads it. No weights are loaded."""

from __future__ import annotations

import ctypes
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import llama_cpp
from llama_cpp._internals import LlamaModel
from llama_cpp._logger import set_verbose

from tokconform.adapter_runtime.errors import LoadError
from tokconform.adapter_runtime.inputs import AddedToken, Input, Options
from tokconform.adapter_runtime.libraries.gguf_template import ROLE_KEYS, GgufTemplateAdapter
from tokconform.adapter_runtime.libraries.llama_cpp_decoding import LlamaCppAdapter
from tokconform.adapter_runtime.outputs import Outputs

_SPECIAL_TOKEN_FLAGS = llama_cpp.LLAMA_TOKEN_ATTR_CONTROL | llama_cpp.LLAMA_TOKEN_ATTR_UNKNOWN


class GgufAdapter(LlamaCppAdapter):
    library = "llama-cpp-python"
    options: Collection[str] = ("add_special_tokens", "split_special_tokens")
    decode_options = ("skip_special_tokens",)

    def __init__(self, path: Path) -> None:
        self._template = GgufTemplateAdapter(path)
        self.chat_options = self._template.chat_options if self._template.templates else ()
        # `Llama` would also compile the chat template, and before 0.3.24 it raises on one with `{% generation %}`.
        set_verbose(False)
        llama_cpp.llama_backend_init()
        parameters = llama_cpp.llama_model_default_params()
        parameters.vocab_only = True
        try:
            self._model = LlamaModel(path_model=str(path), params=parameters, verbose=False)
        except ValueError as error:
            raise LoadError(
                f"llama-cpp-python {llama_cpp.__version__} rejects the file. It may be truncated, "
                "or use an architecture or pre-tokenizer that this version does not support"
            ) from error
        self._vocab = llama_cpp.llama_model_get_vocab(self._model.model)
        self._metadata = self._model.metadata()
        self.runtime_stop_ids = [id for id in range(self.size()) if llama_cpp.llama_vocab_is_eog(self._vocab, id)]
        self._piece_cache: dict[tuple[int, bool], bytes] = {}

    def encode(self, text: str, **options: Any) -> list[int]:
        add_bos = options.get("add_special_tokens", True)
        parse_special = not options.get("split_special_tokens", False)
        return list(self._model.tokenize(text.encode(), add_bos=add_bos, special=parse_special))

    def join_pieces(self, ids: Sequence[int], **options: Any) -> str:
        """Decode one id at a time, like llama-server. `Llama.detokenize` drops pieces longer than 32 bytes."""
        include_special = not options.get("skip_special_tokens")
        return b"".join(self._get_piece_bytes(id, include_special) for id in ids).decode(errors="replace")

    def chat(self, input: Input, outputs: Collection[str] = ()) -> Outputs:
        rendered = self._template.chat(input)["rendered"]
        return {"rendered": rendered, "ids": self.encode(rendered, add_special_tokens=False)}

    def get_settings(self) -> Options:
        return self._template.get_settings()

    def set_settings(self, settings: Options) -> None:
        self._template.set_settings(settings)

    def _get_piece_bytes(self, id: int, include_special: bool) -> bytes:
        if (id, include_special) not in self._piece_cache:
            if not 0 <= id < self.size():  # llama.cpp would abort
                raise ValueError(f"{id} is not an id of the vocabulary")
            length = -llama_cpp.llama_token_to_piece(self._vocab, id, None, 0, 0, include_special)
            buffer = ctypes.create_string_buffer(length)
            llama_cpp.llama_token_to_piece(self._vocab, id, buffer, length, 0, include_special)
            self._piece_cache[id, include_special] = buffer.raw
        return self._piece_cache[id, include_special]

    def _get_token_text(self, id: int) -> str:
        return str(llama_cpp.llama_vocab_get_text(self._vocab, id).decode(errors="backslashreplace"))

    def get_vocab(self) -> Mapping[str, int]:
        return {self._get_token_text(id): id for id in range(self.size())}

    def size(self) -> int:
        return int(self._model.n_vocab())

    @cached_property
    def special_ids(self) -> Mapping[str, int]:
        """The ids that the metadata declares. The llama.cpp defaults for other roles may be ordinary tokens."""
        ids = {role: self._metadata.get(f"tokenizer.ggml.{key}_token_id") for role, key in ROLE_KEYS.items()}
        return {role: int(id) for role, id in ids.items() if id is not None}

    @cached_property
    def special_tokens(self) -> Mapping[str, str]:
        return {role: self._get_token_text(id) for role, id in self.special_ids.items() if 0 <= id < self.size()}

    @cached_property
    def added_tokens(self) -> Mapping[int, AddedToken]:
        attributes = {id: llama_cpp.llama_vocab_get_attr(self._vocab, id) for id in range(self.size())}
        return {
            id: AddedToken(
                self._get_token_text(id),
                special=bool(flags & _SPECIAL_TOKEN_FLAGS),
                lstrip=bool(flags & llama_cpp.LLAMA_TOKEN_ATTR_LSTRIP),
                rstrip=bool(flags & llama_cpp.LLAMA_TOKEN_ATTR_RSTRIP),
            )
            for id, flags in attributes.items()
            if flags & (_SPECIAL_TOKEN_FLAGS | llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED)
        }

    @cached_property
    def byte_level(self) -> bool:
        return bool(self._metadata.get("tokenizer.ggml.model") == "gpt2")

    def normalize(self, text: str) -> str:
        return text if self.byte_level else super().normalize(text)

    @property
    def versions(self) -> Mapping[str, str]:
        return {self.library: llama_cpp.__version__}

    @property
    def notes(self) -> Sequence[str]:
        keys = ("tokenizer.ggml.model", "tokenizer.ggml.pre")
        return [*(f"{key} is {self._metadata.get(key, 'not set')}" for key in keys), *super().notes]
