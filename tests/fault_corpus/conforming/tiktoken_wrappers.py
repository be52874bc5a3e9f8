"""Wrappers around tiktoken."""

import codecs
import threading

import tiktoken
from transformers.convert_slow_tokenizer import bytes_to_unicode

from tests.fault_corpus.fixture_files import FIXTURES, read_json
from tests.fault_corpus.registry import register_conforming_tokenizer


class TiktokenWrapper:
    """Encode all text as ordinary text, and emit control tokens only in `apply_chat_template`."""

    PATTERN = r"""'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"""

    def __init__(self, ranks, special_tokens):
        self.special_tokens = special_tokens
        self.model = tiktoken.Encoding(
            "tiny", pat_str=self.PATTERN, mergeable_ranks=ranks, special_tokens=special_tokens
        )
        self.vocab_size = self.model.n_vocab

    def encode(self, text):
        return self.model.encode_ordinary(text)

    def decode(self, ids):
        return self.model.decode(ids)

    def decode_stream(self, ids):
        return codecs.iterdecode(self.model.decode_tokens_bytes(ids), "utf-8", "replace")

    def encode_message(self, role, content):
        start, end = self.special_tokens["<|im_start|>"], self.special_tokens["<|im_end|>"]
        return [start, *self.encode(f"{role}\n{content}"), end]

    def apply_chat_template(self, messages):
        return [token_id for message in messages for token_id in self.encode_message(**message)]


@register_conforming_tokenizer
def build_tiktoken_wrapper(directory, cls=TiktokenWrapper):
    spec = read_json(FIXTURES / "byte-bpe/tokenizer.json")
    special = {token["content"]: token["id"] for token in spec["added_tokens"]}
    byte_decoder = {char: value for value, char in bytes_to_unicode().items()}
    vocab = spec["model"]["vocab"]
    return cls({bytes(map(byte_decoder.get, token)): vocab[token] for token in vocab if token not in special}, special)


class LockedCacheTokenizer(TiktokenWrapper):
    def __init__(self, *args):
        super().__init__(*args)
        self.lock, self.recent_ids = threading.Lock(), {}

    def encode(self, text):
        with self.lock:
            ids = self.recent_ids.pop(text, None) or tuple(super().encode(text))
            self.recent_ids[text] = ids
            if len(self.recent_ids) > 32:
                del self.recent_ids[next(iter(self.recent_ids))]
        return list(ids)

    def __getstate__(self):
        return {key: value for key, value in vars(self).items() if key not in ("lock", "recent_ids")}

    def __setstate__(self, state):
        vars(self).update(state, lock=threading.Lock(), recent_ids={})


@register_conforming_tokenizer
def build_locked_cache_tokenizer(directory):
    """Cache recent texts under a lock, return copies, and exclude the cache from pickling."""
    return build_tiktoken_wrapper(directory, LockedCacheTokenizer)


class ReservedIdsTokenizer:
    RESERVED_ID_COUNT = 100
    pad_id, bos_id, eos_id = 0, 1, 2

    def __init__(self, inner):
        self.inner = inner
        self.vocab_size = self.RESERVED_ID_COUNT + inner.vocab_size - len(inner.special_tokens)

    def encode(self, text, bos=False, eos=False):
        ids = [token_id + self.RESERVED_ID_COUNT for token_id in self.inner.encode(text)]
        if bos:
            ids.insert(0, self.bos_id)
        if eos:
            ids.append(self.eos_id)
        return ids

    def decode(self, ids):
        return self.inner.decode(
            [token_id - self.RESERVED_ID_COUNT for token_id in ids if token_id >= self.RESERVED_ID_COUNT]
        )


@register_conforming_tokenizer
def build_reserved_ids_tokenizer(directory):
    """Reserve the first 100 ids for control tokens that decode to the empty string, as Tekken does."""
    return ReservedIdsTokenizer(build_tiktoken_wrapper(directory))
