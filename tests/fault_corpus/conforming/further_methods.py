"""A wrapper with many further methods, under names that no list of conventions has."""

import codecs
import json
import random
import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tokenizers import AddedToken, Tokenizer

from tests.fault_corpus.fixture_files import FIXTURES
from tests.fault_corpus.registry import register_conforming_tokenizer
from tokconform.adapter_runtime.inference.token_text import BYTE_ALPHABET

BYTES_BY_CHARACTER = {character: byte for byte, character in BYTE_ALPHABET.items()}


class TextStream:
    def __init__(self, tokenizer):
        self.tokenizer = tokenizer
        self.utf8_decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def push(self, token_id):
        return self.utf8_decoder.decode(self.tokenizer.token_bytes(token_id))

    def finish(self):
        return self.utf8_decoder.decode(b"", final=True)


class MinimalWrapper:
    def __init__(self, document, adds_eos=True):
        self.backend, self.adds_eos = Tokenizer.from_str(document), adds_eos
        self.end_id = self.backend.token_to_id("<|endoftext|>")

    def encode(self, text):
        return self._encode_content(text) + [self.end_id] * self.adds_eos

    def decode(self, ids):
        return self.backend.decode(ids, skip_special_tokens=False)

    def _encode_content(self, text):
        return self.backend.encode(text).ids

    def _get_bytes(self, token_id):
        return bytes(map(BYTES_BY_CHARACTER.get, self.backend.id_to_token(token_id)))


class FeatureRichWrapper(MinimalWrapper):
    max_length = 300

    # These agree with encode and decode.

    def encode_threaded(self, texts, workers=2):
        with ThreadPoolExecutor(workers) as executor:
            return list(executor.map(self.encode, texts))

    def collate(self, texts):
        rows = [self.encode(text)[: self.max_length] for text in texts]
        width = max(map(len, rows))
        return {
            "input_ids": [row + [self.end_id] * (width - len(row)) for row in rows],
            "attention_mask": [[1] * len(row) + [0] * (width - len(row)) for row in rows],
        }

    def iter_ids(self, text):
        yield from self.encode(text)

    def encode_with_spans(self, text):
        encoding = self.backend.encode(text)
        return encoding.ids, encoding.offsets

    def encode_both(self, first, second):
        return self.encode(first) + self.encode(second)

    def encode_window(self, text, max_len, keep_tail=False):
        ids = self._encode_content(text)
        return [*(ids[1 - max_len :] if keep_tail else ids[: max_len - 1]), self.end_id]

    def split_windows(self, text, size, overlap=2):
        ids = self._encode_content(text)
        return [ids[start : start + size] for start in range(0, len(ids), size - overlap)]

    def measure(self, text):
        return len(self.encode(text))

    def clip(self, text, budget):
        data = b"".join(map(self._get_bytes, self._encode_content(text)[:budget]))
        return data.decode(errors="ignore")

    def token_bytes(self, token_id):
        return self._get_bytes(token_id)

    def decode_rows(self, rows):
        return list(map(self.decode, rows))

    def make_stream(self):
        return TextStream(self)

    def format_dialog(self, messages):
        return "".join(f"{message['role']}: {message['content'].strip()}\n" for message in messages)

    def id_of_token(self, token):
        return self.backend.token_to_id(token)

    def register_tokens(self, tokens):
        self.backend.add_tokens([AddedToken(token, normalized=False) for token in tokens])

    def dump(self, path):
        Path(path).write_text(json.dumps([self.backend.to_str(), self.adds_eos]), "utf-8")

    @classmethod
    def restore(cls, path):
        return cls(*json.loads(Path(path).read_text("utf-8")))

    # These differ by design.

    def encode_ordinary(self, text):
        return [token_id for part in re.split(r"(?<=<)(?=\|)", text) for token_id in self._encode_content(part)]

    def encode_text(self, text):
        return self.encode_ordinary(text)

    def encode_long(self, text):
        ids = self.encode(text)
        return [ids[start : start + 128] for start in range(0, len(ids), 96)]

    def __call__(self, text):
        return {"input_ids": self.encode(text)[:512]}

    def encode_query(self, text):
        return self.encode(f"query: {text}")

    def encode_uncased(self, text):
        return self.encode(text.lower())

    def encode_for_search(self, text):
        return self.encode(unicodedata.normalize("NFKC", text))

    def encode_with_dropout(self, text, probability=0.001):
        return [token_id for token_id in self.encode(text) if random.random() > probability]

    def decode_tokens(self, ids):
        return [self.decode([token_id]) for token_id in ids]

    def count_words(self, text):
        return len(text.split())

    # These must never take effect.

    def remember(self, text):
        Path(text).write_text("", "utf-8")
        return self.encode(text)

    def forget(self, text):
        Path(text).unlink()


@register_conforming_tokenizer
def build_feature_rich_wrapper(directory, cls=FeatureRichWrapper, **settings):
    return cls((FIXTURES / "byte-bpe/tokenizer.json").read_text("utf-8"), **settings)
