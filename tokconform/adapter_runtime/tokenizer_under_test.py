"""The object that checks call: an adapter, with everything that is inferred about it and cached for it."""

from __future__ import annotations

__lazy_modules__ = ["tokconform.adapter_runtime.discovery.discovery"]

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter, Reference
from tokconform.adapter_runtime.code_coverage import CoverageMonitor, create_coverage_monitor
from tokconform.adapter_runtime.discovery.discovery import DiscoveredMethods, discover_methods
from tokconform.adapter_runtime.inference.normalizer import NormalizerInfo
from tokconform.adapter_runtime.inference.reserved_tokens import ReservedTokens
from tokconform.adapter_runtime.inference.template import SpecialTokensTemplate, infer_template
from tokconform.adapter_runtime.inference.vocabulary import VocabularyInfo
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import Outputs
from tokconform.adapter_runtime.probes import try_call_on_text
from tokconform.adapter_runtime.variants import Variants


class TokenizerUnderTest:
    """`adapter` has what the tokenizer declares. `template`, `tokens` and `normalizer` are inferred on first use."""

    def __init__(self, adapter: Adapter, original: TokenizerUnderTest | None = None) -> None:
        self.adapter = adapter
        self.original = original
        """For a copy with added tokens, the tokenizer without them."""
        self.normalizer = NormalizerInfo(adapter, self.decode_round_trip, lambda: self.tokens.sample_word)
        self.tokens: VocabularyInfo = VocabularyInfo(
            adapter,
            self.encode_content,
            self.decode_without_cleanup,
            self.normalizer,
            original.tokens if original else None,
        )
        self.reserved_tokens = ReservedTokens(adapter, self.normalizer, self.tokens)
        self._variants = Variants(self, TokenizerUnderTest)

    # Encoding

    def run(self, input: Input, *outputs: str) -> Outputs:
        """Encode `input` with the tokenizer's own defaults."""
        return self.adapter.run(input, *outputs)

    def run_plain(self, input: Input, *outputs: str) -> Outputs:
        """Encode `input` with only the padding and truncation that its options request."""
        return self.adapter.run_plain(input, *outputs)

    def ids_of(self, text: str, **options: Any) -> list[int]:
        return self.adapter.ids_of(text, **options)

    def encode_plain_batch(self, texts: Sequence[str], **options: Any) -> list[list[int]]:
        return self.adapter.encode_plain_batch(texts, **options)

    def encode_content(self, text: str) -> list[int]:
        """Return the ids of `text` without the special tokens of the template."""
        return self.encode_content_batch([text])[0]

    def encode_content_batch(self, texts: Sequence[str]) -> list[list[int]]:
        if "add_special_tokens" in self.adapter.options:
            return self.adapter.encode_plain_batch(texts, add_special_tokens=False)
        return [self.template.strip_special_tokens(ids) for ids in self.adapter.encode_plain_batch(texts)]

    # Decoding

    def run_decode(self, ids: Sequence[int], **options: Any) -> str:
        """Decode `ids` with the tokenizer's own defaults."""
        return self.adapter.run_decode(ids, **options)

    def run_decode_batch(self, rows: Sequence[Sequence[int]], **options: Any) -> list[str]:
        return self.adapter.run_decode_batch(rows, **options)

    def decode_without_cleanup(self, ids: Sequence[int], **options: Any) -> str:
        """Decode `ids` with no clean-up of the text."""
        return self.adapter.run_decode(ids, **{**self.adapter.plain_decode_options, **options})

    def decode_batch_without_cleanup(self, rows: Sequence[Sequence[int]], **options: Any) -> list[str]:
        return self.run_decode_batch(rows, **{**self.adapter.plain_decode_options, **options})

    def decode_round_trip(self, text: str) -> str | None:
        """Return `text` encoded and decoded, or None if that raises or involves the unknown token."""
        ids = try_call_on_text(self.encode_content, text)
        if not ids or self.tokens.unknown_id in ids:
            return None
        return try_call_on_text(lambda _: self.decode_without_cleanup(ids), text)

    # Inference

    @cached_property
    def template(self) -> SpecialTokensTemplate:
        return infer_template(self.adapter, lambda: self.tokens.sample_word)

    def is_clean_text(self, text: str) -> bool:
        """Return whether `text` contains no added token, and encodes with no unknown token or missing byte."""
        if self.reserved_tokens.has_match(text) or self.tokens.has_missing_bytes(text):
            return False
        return self.tokens.unknown_id is None or self.tokens.unknown_id not in self.encode_content(text)

    @property
    def inference_notes(self) -> list[str]:
        """What was inferred about the tokenizer, and is assumed to be intended."""
        notes = [*self.normalizer.list_notes(), *self.tokens.list_notes(), *self.discovered_methods.list_notes()]
        for name in self.adapter.files.unavailable_configs if self.adapter.files else ():
            notes.append(f"{name} could not be fetched from the hub, so the special tokens were not compared with it")
        return notes

    @cached_property
    def discovered_methods(self) -> DiscoveredMethods:
        return discover_methods(self.adapter, TokenizerUnderTest)

    @cached_property
    def coverage_monitor(self) -> CoverageMonitor | None:
        """A context manager that records which lines of the user's own class run, if the tokenizer has one."""
        return create_coverage_monitor(self.adapter)

    # Related tokenizers and files

    def use_variant(self, input: Input) -> AbstractContextManager[TokenizerUnderTest]:
        """Provide the tokenizer with the loader arguments, added tokens and settings of `input`."""
        if input.tokenizer_args or input.added_tokens or input.settings:
            return self._variants.use_variant(input)
        return nullcontext(self)

    @cached_property
    def reference_tokenizers(self) -> list[tuple[Reference, TokenizerUnderTest]]:
        return [(reference, TokenizerUnderTest(reference.tokenizer)) for reference in self.adapter.references]

    def find_origin(self, key: str, *file_names: str) -> str:
        """Return `file: key` for the first of `file_names` that sets `key`. The default is the tokenizer's configs."""
        file_names = file_names or ("tokenizer_config.json", "special_tokens_map.json")
        return self.adapter.files.find_key(key, *file_names) if self.adapter.files else ""

    def find_stage_origin(self, key: str) -> str:
        """Return `tokenizer.json: key` if the pipeline was read from that file."""
        files = self.adapter.files
        has_file = files.find_path("tokenizer.json") if files else self.adapter.is_only_data
        return f"tokenizer.json: {key}" if self.adapter.pipeline and has_file else ""
