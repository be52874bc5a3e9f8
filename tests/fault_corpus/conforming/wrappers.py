"""Wrappers and proxies around tokenizers and transformers."""

import re
import shutil
import threading
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from tests.fault_corpus.conforming.models import build_gpt2, build_gpt2_with_added_words, build_llama_3
from tests.fault_corpus.fixture_files import FIXTURES
from tests.fault_corpus.registry import register_conforming_tokenizer


class SplittingWrapper:
    """Match the added tokens in the wrapper, and pass the text between them to the model."""

    def __init__(self, path):
        self.tokenizer = Tokenizer.from_file(str(path))
        self.added_ids = {
            token.content: token_id for token_id, token in sorted(self.tokenizer.get_added_tokens_decoder().items())
        }

    def build_pattern(self):
        return "|".join(map(re.escape, sorted(self.added_ids, key=len, reverse=True)))

    def split_on_added_tokens(self, text):
        return re.split(f"({self.build_pattern()})", text)

    def encode_part(self, part):
        if part in self.added_ids:
            return [self.added_ids[part]]
        words = self.tokenizer.pre_tokenizer.pre_tokenize_str(part)
        return [token.id for word, _ in words for token in self.tokenizer.model.tokenize(word)]

    def encode(self, text):
        return [token_id for part in self.split_on_added_tokens(text) for token_id in self.encode_part(part)]

    def decode(self, ids):
        return self.tokenizer.decode(ids, skip_special_tokens=False)

    def get_vocab(self):
        return self.tokenizer.get_vocab()


@register_conforming_tokenizer
def build_splitting_wrapper(directory, cls=SplittingWrapper):
    build_gpt2_with_added_words(directory)
    return cls(directory / "tokenizer.json")


class BatchingWrapper:
    def __init__(self, path):
        self.tokenizer = Tokenizer.from_file(str(path))
        self.pad_token_id, self.cls_token_id, self.sep_token_id = map(
            self.tokenizer.token_to_id, ["<pad>", "<s>", "</s>"]
        )
        self.vocab_size = self.tokenizer.get_vocab_size()

    def get_vocab(self):
        return self.tokenizer.get_vocab()

    def encode(self, text, add_special_tokens=True):
        return self.tokenizer.encode(text, add_special_tokens=add_special_tokens).ids

    def encode_batch(self, texts, add_special_tokens=True):
        return [self.encode(text, add_special_tokens) for text in texts]

    def decode(self, ids, skip_special_tokens=False):
        return self.tokenizer.decode(list(ids), skip_special_tokens=skip_special_tokens)

    def truncate_ids(self, ids, max_length):
        if max_length < 2:
            raise ValueError("max_length leaves no room for the special tokens")
        return ids if len(ids) <= max_length else [*ids[: max_length - 1], ids[-1]]

    def build_attention_mask(self, row, width):
        return [0] * (width - len(row)) + [1] * len(row)

    def __call__(self, text, padding=False, truncation=False, max_length=None):
        rows = self.encode_batch([text] if isinstance(text, str) else text)
        if truncation and max_length is not None:
            rows = [self.truncate_ids(row, max_length) for row in rows]
        width = 0
        if padding == "max_length":
            width = max_length
        elif padding:
            width = max(map(len, rows), default=0)
        batch = {
            "input_ids": [[self.pad_token_id] * (width - len(row)) + row for row in rows],
            "attention_mask": [self.build_attention_mask(row, width) for row in rows],
        }
        return {key: value[0] for key, value in batch.items()} if isinstance(text, str) else batch

    @property
    def padding_side(self):
        return "left"


@register_conforming_tokenizer
def build_batching_wrapper(directory, cls=BatchingWrapper):
    """Implement truncation and padding in the wrapper, and always pad on the left."""
    return cls(shutil.copy(FIXTURES / "pipelines/roberta.json", directory / "tokenizer.json"))


@dataclass(frozen=True)
class LazyTupleTokenizer:
    path: Path

    @cached_property
    def backend(self):
        return Tokenizer.from_file(str(self.path))

    @property
    def vocab_size(self):
        return self.backend.get_vocab_size()

    def encode(self, text, *, add_special_tokens=True):
        return tuple(self.backend.encode(text, add_special_tokens=add_special_tokens).ids)

    def decode(self, ids, *, skip_special_tokens=False):
        return self.backend.decode(list(ids), skip_special_tokens=skip_special_tokens)

    def get_vocab(self):
        return self.backend.get_vocab()


@register_conforming_tokenizer
def build_lazy_tuple_tokenizer(directory):
    """Use a frozen dataclass that loads its file lazily, has keyword-only options and returns tuples."""
    return LazyTupleTokenizer(Path(shutil.copy(FIXTURES / "pipelines/llama-3.json", directory / "tokenizer.json")))


@dataclass(frozen=True)
class LazyArrayTokenizer:
    path: str

    @cached_property
    def backend(self):
        return Tokenizer.from_file(self.path)

    @property
    def n_vocab(self):
        return self.backend.get_vocab_size()

    def encode(self, text):
        return np.array(self.backend.encode(text).ids, dtype=np.uint16)

    def decode(self, ids):
        return self.backend.decode([int(token_id) for token_id in ids], skip_special_tokens=False)


@register_conforming_tokenizer
def build_lazy_array_tokenizer(directory):
    """Use a frozen dataclass that loads its file lazily and returns the ids as a uint16 array."""
    return LazyArrayTokenizer(str(shutil.copy(FIXTURES / "byte-bpe/tokenizer.json", directory)))


class PlainTextTokenizer:
    def __init__(self, tokenizer):
        self.tokenizer = tokenizer
        self.vocab_size = len(tokenizer)

    def encode(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    def decode(self, ids):
        return self.tokenizer.decode(ids, skip_special_tokens=True)


@register_conforming_tokenizer
def build_plain_text_tokenizer(directory):
    """Never encode or decode control tokens, as is appropriate for untrusted input."""
    return PlainTextTokenizer(build_llama_3(directory))


class LockingProxy:
    def __init__(self, inner):
        self._inner, self._lock = inner, threading.RLock()

    def __reduce__(self):
        return type(self), (self._inner,)

    def __getattr__(self, name):
        value = getattr(self._inner, name)
        if getattr(value, "__self__", None) is not self._inner:
            return value

        def call_with_lock(*args, **kwargs):
            with self._lock:
                return value(*args, **kwargs)

        return call_with_lock

    def __setattr__(self, name, value):
        if name in ("_inner", "_lock"):
            super().__setattr__(name, value)
        else:
            setattr(self._inner, name, value)

    def __call__(self, *args, **kwargs):
        with self._lock:
            return self._inner(*args, **kwargs)

    def __len__(self):
        return len(self._inner)


@register_conforming_tokenizer
def build_locking_proxy(directory):
    """Forward every attribute to the wrapped tokenizer, and serialize calls with a lock."""
    return LockingProxy(build_gpt2(directory))


class ForwardingProxy:
    def __init__(self, inner):
        vars(self)["inner"] = inner

    def __getattr__(self, name):
        if name == "inner" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.inner, name)

    def __setattr__(self, name, value):
        setattr(self.inner, name, value)

    def __call__(self, *args, **kwargs):
        return self.inner(*args, **kwargs)

    def __len__(self):
        return len(self.inner)


@register_conforming_tokenizer
def build_forwarding_proxy(directory):
    """Forward all attribute reads and writes to the wrapped tokenizer, as serving frameworks do."""
    return ForwardingProxy(build_gpt2(directory))
