"""The adapter for transformers 4.57 and 5, with any backend."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from typing import Any
from unittest.mock import patch

from tokconform.adapter_runtime.adapter import Reference
from tokconform.adapter_runtime.api_probes.parts import FrozenDatetime
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inputs import OPTIONAL_FIELDS, Input, Options
from tokconform.adapter_runtime.libraries import pretrained_files
from tokconform.adapter_runtime.libraries.transformers_copies import IS_VERSION_4, TransformersCopies
from tokconform.adapter_runtime.libraries.transformers_tokens import TransformersTokens
from tokconform.adapter_runtime.model_files import ModelFiles
from tokconform.adapter_runtime.outputs import CANONICAL_OUTPUT_NAMES, OUTPUT_FLAGS, TRANSFORMERS_OUTPUT_NAMES, Outputs
from tokconform.adapter_runtime.pipeline import Pipeline
from tokconform.adapter_runtime.probes import try_call_on_text

_CODING_METHODS = (
    *("__call__", "_call_one", "batch_encode_plus", "_batch_encode_plus", "_encode_plus", "_convert_encoding"),
    *("encode", "encode_plus", "decode", "batch_decode", "_decode"),
)
_PREPROCESSOR_NAMES = ("preprocess_text", "canonicalize_text", "normalizer", "moses_pipeline")


def _rename_outputs(outputs: Outputs) -> Outputs:
    return {TRANSFORMERS_OUTPUT_NAMES.get(name, name): value for name, value in outputs.items()}


class TransformersAdapter(TransformersTokens, TransformersCopies):
    library = "transformers"
    names_its_outputs = True
    has_call = True
    follows_transformers_options = True
    optional_input_fields: Collection[str] = tuple(OPTIONAL_FIELDS)

    def __init__(self, tokenizer: Any, args: Options | None = None) -> None:
        super().__init__(tokenizer, args)
        self.compiled = bool(getattr(tokenizer, "is_fast", False))
        self.pad_type_id = tokenizer.pad_token_type_id

    @property
    def padding_side(self) -> str:  # type: ignore[override]
        return str(self.wrapped.padding_side)

    @property
    def truncation_side(self) -> str:  # type: ignore[override]
        return str(self.wrapped.truncation_side)

    @cached_property
    def options(self) -> Collection[str]:
        """The keywords that have an effect. transformers silently ignores any other."""
        names = {"split_special_tokens", *self._get_method_parameters("__call__")}
        if not self.compiled and self._is_overridden("prepare_for_tokenization"):
            names.add("add_prefix_space")
        if self.takes_targets and not IS_VERSION_4:  # it is read from **kwargs
            names.add("max_target_length")
        return names

    def _is_overridden(self, method: str) -> bool:
        return sum(method in vars(cls) for cls in type(self.wrapped).__mro__) > 1

    def encode(self, text: str, **options: Any) -> list[int]:
        return self.wrapped.encode(text, **options)  # type: ignore[no-any-return]

    def ids_of(self, text: str, **options: Any) -> list[int]:
        self._require_plain_texts([text])
        return super().ids_of(text, **options)

    def encode_plain_batch(self, texts: Sequence[str], **options: Any) -> list[list[int]]:
        self._require_plain_texts(texts)
        return super().encode_plain_batch(texts, **options)

    def run_plain(self, input: Input, *outputs: str) -> Outputs:
        if self._fill_token:
            self._require_plain_texts(input.texts)
        return super().run_plain(input, *outputs)

    def tokenize(self, text: str) -> list[str]:
        self._require_plain_texts([text])
        return super().tokenize(text)

    @cached_property
    def _fill_token(self) -> str:
        return str(getattr(self.wrapped, "fill_token", None) or "")

    def _require_plain_texts(self, texts: Sequence[str]) -> None:
        if self._fill_token and any(self._fill_token in text for text in texts):
            raise Unsupported("a text with fill_token is a prompt for infilling, which has its own format")

    def encode_batch(self, texts: Sequence[str], **options: Any) -> list[list[int]]:
        return self.wrapped(texts, **options)["input_ids"]  # type: ignore[no-any-return]

    def round_trip_batch(self, texts: Sequence[str]) -> tuple[list[list[int]], list[str]]:
        """Call the backend, which computes no offsets and copies no lists, if the class adds nothing to it."""
        if not self._forwards_to_backend:
            return super().round_trip_batch(texts)
        self.encode_plain_batch([""], add_special_tokens=False)  # disables the backend's padding and truncation
        backend = self.wrapped.backend_tokenizer
        rows = [encoding.ids for encoding in backend.encode_batch_fast(texts, add_special_tokens=False)]
        return rows, backend.decode_batch(rows, skip_special_tokens=False)

    @property
    def _forwards_to_backend(self) -> bool:
        """Whether the backend is the library's own, and no subclass or patch replaces a method that calls it."""
        backend = self.wrapped.backend_tokenizer if self.compiled else None
        if type(backend).__module__ != "tokenizers" or getattr(backend, "__dict__", None):
            return False
        methods = [getattr(self.wrapped, name) for name in _CODING_METHODS if hasattr(self.wrapped, name)]
        modules = (getattr(method, "__globals__", {}).get("__name__", "") for method in methods)
        return all(module.startswith("transformers.tokenization_utils") for module in modules)

    def call(self, input: Input, outputs: Collection[str] = ()) -> Outputs:
        options = {**self._get_output_flags(outputs, input.options), **input.options}
        if input.is_split_into_words:
            if self._needs_prefix_space_for_words:
                raise Unsupported("is_split_into_words requires add_prefix_space=True")
            options["is_split_into_words"] = True
        return self._convert_outputs(self.wrapped(*input.sequences, **options), outputs)

    @property
    def default_outputs(self) -> Collection[str]:
        return [CANONICAL_OUTPUT_NAMES.get(name, name) for name in self.wrapped.model_input_names]

    @cached_property
    def _needs_prefix_space_for_words(self) -> bool:
        """Whether `is_split_into_words` fails an assertion, as in the fast byte-level classes of transformers 4."""
        has_assertion = self.compiled and IS_VERSION_4 and self.byte_level and self._is_overridden("_encode_plus")
        return has_assertion and not self.wrapped.add_prefix_space

    def _get_output_flags(self, outputs: Collection[str], options: Options) -> dict[str, bool]:
        names = set(outputs)
        if not self.compiled or "entity_spans" in options:
            names.discard("offsets")
        if not self.compiled and not options.get("add_special_tokens", True):  # transformers 4 would raise
            names.discard("type_ids")
        return {flag: True for name, flag in OUTPUT_FLAGS.items() if name in names}

    def _convert_outputs(self, encoded: Any, outputs: Collection[str]) -> Outputs:
        result = {CANONICAL_OUTPUT_NAMES.get(name, name): value for name, value in encoded.items()}
        requested_names = [name for name in ("tokens", "word_ids", "sequence_ids") if name in outputs]
        if not requested_names:
            return result
        ids = result["ids"].tolist() if hasattr(result["ids"], "tolist") else result["ids"]
        is_batch = bool(ids) and isinstance(ids[0], list)
        rows = ids if is_batch else [ids]
        if [encoding.ids for encoding in getattr(encoded, "encodings", None) or ()] == rows:
            extra_outputs = {name: list(map(getattr(encoded, name), range(len(rows)))) for name in requested_names}
        else:
            extra_outputs = {"tokens": list(map(self.ids_to_tokens, rows))}
        for name, values in extra_outputs.items():
            if name in outputs:
                result[name] = values if is_batch else values[0]
        return result

    def pad(self, rows: Outputs, **options: Any) -> Outputs:
        return self._convert_outputs(self.wrapped.pad(_rename_outputs(rows), **options), ())

    def pad_rows(self, rows: Sequence[Outputs], **options: Any) -> Outputs:
        return self._convert_outputs(self.wrapped.pad(list(map(_rename_outputs, rows)), **options), ())

    def chat(self, input: Input, outputs: Collection[str] = ()) -> Outputs:
        if not (self.wrapped.chat_template or "chat_template" in input.options):
            raise Unsupported("the tokenizer has no chat template")
        with patch("transformers.utils.chat_template_utils.datetime", FrozenDatetime):
            return self._apply_chat_template(input, outputs)

    def render_chats(self, inputs: Sequence[Input]) -> list[str | None]:
        with patch("transformers.utils.chat_template_utils.datetime", FrozenDatetime):
            return super().render_chats(inputs)

    def _render_chat(self, input: Input) -> str:
        return self.wrapped.apply_chat_template(input.messages, **input.options, tokenize=False)  # type: ignore[no-any-return]

    def _apply_chat_template(self, input: Input, outputs: Collection[str]) -> Outputs:
        options = dict(input.options)
        messages = input.messages if input.conversations is None else input.conversations
        encoded = self.wrapped.apply_chat_template(messages, **{**options, "tokenize": True, "return_dict": True})
        for name in ("return_assistant_tokens_mask", "sanitize_control_tokens", "return_tensors"):
            options.pop(name, None)
        rendered = self.wrapped.apply_chat_template(messages, **{**options, "tokenize": False, "return_dict": False})
        return {**self._convert_outputs(encoded, outputs), "rendered": rendered}

    @cached_property
    def chat_options(self) -> Collection[str]:
        names = set(self._get_method_parameters("apply_chat_template"))
        supports_assistant_mask = self.compiled and "endgeneration" in str(self.wrapped.chat_template)
        return names if supports_assistant_mask else names - {"return_assistant_tokens_mask"}

    @cached_property
    def pipeline(self) -> Pipeline | None:
        return Pipeline.from_backend(self.wrapped.backend_tokenizer) if self.compiled else None

    @cached_property
    def byte_level(self) -> bool:
        if self.pipeline:
            return self.pipeline.byte_level
        return hasattr(self.wrapped, "byte_encoder") and not any("</w>" in token for token in self.vocabulary)

    @cached_property
    def preprocessors(self) -> Mapping[str, Callable[[str], str]]:
        """A subclass's override is left out, since it is under test."""
        functions = {}
        for name in (*_PREPROCESSOR_NAMES, "prepare_for_tokenization"):
            member: Any = getattr(self.wrapped, name, None)
            if callable(member) and getattr(member, "__module__", "").startswith("transformers.models."):
                functions[name] = partial(member, lang="en") if name == "moses_pipeline" else member
        if getattr(self.wrapped, "normalize", None) is False:  # the option that enables `normalizer`
            functions.pop("normalizer", None)
        # Most classes use this hook to add a prefix. It is a normalizer only if it removes unknown characters.
        prepare = functions.pop("prepare_for_tokenization", None)
        if prepare and try_call_on_text(lambda text: prepare(text)[0], "ᚠ") == "":
            functions["prepare_for_tokenization"] = lambda text: prepare(text)[0]
        return functions

    @cached_property
    def postprocessor(self) -> Callable[[str], str] | None:  # type: ignore[override]
        method: Any = getattr(self.wrapped, "clean_up_tokenization", None)
        return method if getattr(method, "__module__", "").startswith("transformers.models.") else None

    @cached_property
    def files(self) -> ModelFiles | None:
        return pretrained_files.find_model_files(self.wrapped, self._args)

    @cached_property
    def references(self) -> Sequence[Reference]:
        return pretrained_files.load_references(self, self.files) if self.files else ()

    def get_special_token_count(self, pair: bool = False) -> int | None:
        return int(self.wrapped.num_special_tokens_to_add(pair=pair))

    def mark_special_tokens(self, ids: Sequence[int]) -> list[int]:
        mask = list(self.wrapped.get_special_tokens_mask(ids, already_has_special_tokens=True))
        if self._word_delimiter:  # a CTC tokenizer lists it as special, although it represents a space
            delimiter_id = self.token_to_id(self._word_delimiter)
            return [0 if id == delimiter_id else value for id, value in zip(ids, mask, strict=False)]
        return mask

    @property
    def versions(self) -> Mapping[str, str]:
        names = ["transformers", "tokenizers"] if self.compiled else ["transformers"]
        return {name: sys.modules[name].__version__ for name in names}
