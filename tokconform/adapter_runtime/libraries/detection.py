"""Detect the library of a tokenizer object without importing any library."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter

LIBRARIES = frozenset({"transformers", "tokenizers", "sentencepiece", "tiktoken"})
_ADAPTER_FACTORIES = {
    "transformers.tokenization_utils_base:PreTrainedTokenizerBase": "transformers_loading:create_adapter",
    "tokenizers:Tokenizer": "tokenizers:create_adapter",
    "tokenizers:CompiledTokenizer": "tokenizers:create_adapter",
    "sentencepiece:SentencePieceProcessor": "sentencepiece:SentencePieceAdapter",
    "tiktoken:Encoding": "tiktoken:TiktokenAdapter",
}
"""Maps a library's `module:class` to the `module:factory` in this package that creates its adapter."""


def find_library_adapter(candidate: Any) -> Adapter | None:
    """Return an adapter for `candidate`, or None if it is neither an adapter nor a supported library's tokenizer."""
    if isinstance(candidate, Adapter):
        return candidate
    for class_path, factory_path in _ADAPTER_FACTORIES.items():
        library_module, _, class_name = class_path.partition(":")
        if isinstance(candidate, getattr(sys.modules.get(library_module), class_name, ())):
            adapter_module, _, factory_name = factory_path.partition(":")
            create_adapter = getattr(import_module(f".{adapter_module}", __package__), factory_name)
            adapter: Adapter = create_adapter(candidate)
            return adapter
    return None
