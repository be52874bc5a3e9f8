"""The adapter for the mistral-common backend of transformers, which has no added tokens, pairs or Jinja template."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property
from importlib.metadata import version
from itertools import groupby
from typing import Any

from mistral_common.exceptions import MistralCommonException

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inputs import AddedToken, Input
from tokconform.adapter_runtime.libraries.transformers import TransformersAdapter
from tokconform.adapter_runtime.outputs import Outputs


class MistralCommonAdapter(TransformersAdapter):
    has_jinja_template = False
    spells_tokens_as_text = True
    optional_input_fields = ()

    @cached_property
    def options(self) -> Collection[str]:
        unsupported = {"split_special_tokens", "return_offsets_mapping", "return_token_type_ids"}
        return set(self._get_method_parameters("__call__")) - unsupported

    def call(self, input: Input, outputs: Collection[str] = ()) -> Outputs:
        if input.pair is not None or input.pairs is not None or input.words is not None:
            raise Unsupported("the mistral-common backend does not support text pairs or is_split_into_words")
        if input.options.get("truncation") in ("only_first", "only_second"):
            raise Unsupported("the mistral-common backend does not support only_first or only_second truncation")
        return super().call(input, [name for name in outputs if name != "type_ids"])

    def chat(self, input: Input, outputs: Collection[str] = ()) -> Outputs:
        """Render by decoding the ids, because `tokenize=False` returns SentencePiece pieces instead of text."""
        result = self._apply_chat_template(input, outputs)
        if input.options.get("return_tensors"):
            return result
        special_ids = set(self.control_tokens.values())
        groups = groupby(result["ids"], key=lambda id: id in special_ids)
        parts = (self.wrapped.decode(list(ids), skip_special_tokens=not is_special) for is_special, ids in groups)
        return {**result, "rendered": "".join(parts)}

    def is_chat_rejection(self, error: BaseException) -> bool:
        return isinstance(error, MistralCommonException)

    @cached_property
    def chat_options(self) -> Collection[str]:
        return {"add_generation_prompt", "continue_final_message", "truncation", "max_length"}

    @cached_property
    def added_tokens(self) -> Mapping[int, AddedToken]:
        return {}

    @cached_property
    def control_tokens(self) -> Mapping[str, int]:
        return {self.wrapped.convert_ids_to_tokens(id): id for id in self.wrapped.all_special_ids}

    @cached_property
    def special_tokens(self) -> Mapping[str, str]:
        """Only the tokens in the vocabulary. The backend declares a padding token even if the model has none."""
        return {role: token for role, token in super().special_tokens.items() if token in self.control_tokens}

    def join_tokens(self, tokens: Any) -> str:
        raise Unsupported("the mistral-common backend does not support convert_tokens_to_string")

    def add_tokens(self, tokens: Any) -> None:
        raise Unsupported("the mistral-common backend does not support add_tokens")

    def saved_settings(self) -> Collection[str]:
        """Return no settings, because `save_pretrained` only copies the tokenizer file."""
        return ()

    def variant_args(self) -> Mapping[str, Any]:
        return {}

    @property
    def versions(self) -> Mapping[str, str]:
        names = ["mistral-common", "tiktoken" if hasattr(self._model, "id_to_byte_piece") else "sentencepiece"]
        return {**super().versions, **{name: version(name) for name in names}}

    @property
    def _model(self) -> Any:
        return self.wrapped.tokenizer.instruct_tokenizer.tokenizer
