"""Read a tokenizer's BPE merges and Unigram scores in a library-independent format."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import Unsupported


def get_merges(tokenizer: Adapter) -> Sequence[Sequence[str]]:
    """Return the BPE merge pairs of `tokenizer` in rank order."""
    tokenizer = _unwrap_tokenizer(tokenizer)
    ranks: Any = getattr(tokenizer.wrapped, "bpe_ranks", {})  # the pure Python classes of transformers
    merges = tokenizer.pipeline.merges if tokenizer.pipeline else sorted(ranks, key=ranks.get)
    if not merges:
        raise Unsupported("the tokenizer does not expose its merges")
    return merges


def get_scores(tokenizer: Adapter) -> dict[int, str]:
    """Return the nonzero score of each token id, excluding added tokens, as a hexadecimal float32.

    sentencepiece stores only 32 bits, and JSON parsers round the remaining digits differently.
    """
    tokenizer = _unwrap_tokenizer(tokenizer)
    processor = getattr(tokenizer.wrapped, "sp_model", tokenizer.wrapped)
    if tokenizer.pipeline and tokenizer.pipeline.model["type"] == "Unigram":
        scores = [score for _, score in tokenizer.pipeline.model["vocab"]]
    elif not tokenizer.pipeline and hasattr(processor, "get_score"):
        scores = processor.get_score(list(range(processor.get_piece_size())))
    else:
        raise Unsupported("the tokenizer does not expose its scores")
    return {
        id: struct.pack(">f", max(score, -3e38)).hex()
        for id, score in enumerate(scores)
        if score and id not in tokenizer.added_tokens
    }


def _unwrap_tokenizer(tokenizer: Adapter) -> Adapter:
    return getattr(tokenizer, "inner", None) or tokenizer
