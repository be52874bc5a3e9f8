"""Copy, save and load a tokenizer, and record a sample of its behavior."""

from __future__ import annotations

import copy
import pickle
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tokconform.adapter_runtime.api_probes import encoding, tokens
from tokconform.adapter_runtime.api_probes.prober import Prober
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported

MAX_SMALL_VOCABULARY_SIZE = 5_000
"""A larger vocabulary is not copied or loaded again for each group of changes, since that would dominate the cost."""


def copy_tokenizer(tokenizer: Any) -> Any:
    with ExceptionCapture():
        return pickle.loads(pickle.dumps(tokenizer))
    with ExceptionCapture():
        return copy.deepcopy(tokenizer)
    raise Unsupported("the tokenizer cannot be copied")


def create_token(content: str, **flags: bool) -> Any:
    from transformers import AddedToken

    return AddedToken(content, **flags)


def probe_behavior(prober: Prober, tokenizer: Any, new_tokens: Sequence[str] = (), call_count: int = 3) -> None:
    """Make `tokenizer` the current one, and record a sample of every kind of call."""
    prober.set_tokenizer(tokenizer, new_tokens)
    tokens.probe_attributes(prober)
    if prober.size <= MAX_SMALL_VOCABULARY_SIZE:
        prober.call("get_vocab")
    text = f"{prober.choose_text([12])} HELLO Caf\xe9 it's , \u4e16\u754c {' '.join(dict.fromkeys(prober.tokens))}"
    encoded = prober.call("__call__", text, "a b", return_token_type_ids=True, return_special_tokens_mask=True) or {}
    for skips_special_tokens in (False, True):
        prober.call("decode", encoded.get("input_ids"), skip_special_tokens=skips_special_tokens)
    prober.call("tokenize", text)
    prober.call("__call__", [text, "a"], text_target=["a", "b c"], padding=prober.can_pad, truncation=True)
    encoding.probe_texts(prober, call_count)


def save_tokenizer(prober: Prober, directory: str, **options: Any) -> None:
    prober.call("__call__", "a")  # save_pretrained writes the padding and truncation of the last call
    prober.evaluate(lambda: sorted(Path(path).name for path in prober.tokenizer.save_pretrained(directory, **options)))


def load_tokenizer(prober: Prober, directory: str, **arguments: Any) -> Any:
    """Return the tokenizer in `directory`, or None if loading it raises."""
    return prober.evaluate(partial(type(prober.tokenizer).from_pretrained, directory, **copy.deepcopy(arguments)))


def probe_saved_copy(prober: Prober, new_tokens: Sequence[str] = (), **options: Any) -> None:
    """Save the current tokenizer with `options`, and make the loaded copy the current one."""
    with TemporaryDirectory() as directory:
        save_tokenizer(prober, directory, **options)
        if (tokenizer := load_tokenizer(prober, directory)) is not None:
            probe_behavior(prober, tokenizer, new_tokens)
