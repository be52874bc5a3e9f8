"""Byte-level tokenizers in pure Python."""

import re
import unicodedata
from pathlib import Path

from tests.byte_tokenizer import ByteTokenizer
from tests.fault_corpus.conforming.tiktoken_wrappers import build_tiktoken_wrapper
from tests.fault_corpus.fixture_files import read_json, write_json
from tests.fault_corpus.registry import register_conforming_tokenizer


@register_conforming_tokenizer
def build_byte_tokenizer(directory):
    return ByteTokenizer()


class NormalizingTokenizer(ByteTokenizer):
    def encode(self, text):
        return super().encode(" ".join(unicodedata.normalize("NFKC", text).lower().split()))


@register_conforming_tokenizer
def build_normalizing_tokenizer(directory):
    """Normalize the text intentionally, without declaring a normalizer."""
    return NormalizingTokenizer()


class ShiftedBytesTokenizer:
    pad_id, bos_id, eos_id = 0, 1, 2
    vocab_size = 259

    def encode(self, text, add_special_tokens=True):
        ids = [byte + 3 for byte in text.encode()]
        return [self.bos_id, *ids, self.eos_id] if add_special_tokens else ids

    def decode(self, ids):
        return bytes(token_id - 3 for token_id in ids if token_id >= 3).decode(errors="replace")

    def get_vocab(self):
        return {"<pad>": 0, "<bos>": 1, "<eos>": 2} | {f"<0x{byte:02X}>": byte + 3 for byte in range(256)}


@register_conforming_tokenizer
def build_shifted_bytes_tokenizer(directory, cls=ShiftedBytesTokenizer):
    """Offset UTF-8 bytes by three control ids, which no text produces and which decode to the empty string."""
    return cls()


class CaseFlagTokenizer:
    """Encode an uppercase ASCII letter as `FLAG_ID` followed by the lowercase letter, and any other byte as one id."""

    BYTES = bytes(byte for byte in range(256) if not 65 <= byte <= 90)
    FLAG_ID = len(BYTES)
    vocab_size = FLAG_ID + 1

    def encode(self, text):
        ids = []
        for byte in text.encode():
            ids += [self.FLAG_ID, self.BYTES.index(byte + 32)] if 65 <= byte <= 90 else [self.BYTES.index(byte)]
        return ids

    def decode(self, ids):
        data, is_uppercase = bytearray(), False
        for token_id in ids:
            piece = self.BYTES[token_id : token_id + 1]
            data += piece.upper() if is_uppercase else piece
            is_uppercase = token_id == self.FLAG_ID
        return data.decode(errors="replace")


@register_conforming_tokenizer
def build_case_flag_tokenizer(directory):
    """Encode losslessly with a token that has no text and capitalizes the next one."""
    return CaseFlagTokenizer()


class LongestMatchTokenizer:
    def __init__(self, pieces):
        self.pieces = pieces
        self.ids = {piece: token_id for token_id, piece in enumerate(pieces)}
        self.max_piece_length = max(map(len, pieces))
        self.vocab_size = len(pieces)

    def find_match(self, data, start):
        ends = range(min(len(data), start + self.max_piece_length), start, -1)
        return next((self.ids[data[start:end]], end) for end in ends if data[start:end] in self.ids)

    def encode(self, text):
        data, start, ids = text.encode(), 0, []
        while start < len(data):
            token_id, start = self.find_match(data, start)
            ids.append(token_id)
        return ids

    def decode(self, ids):
        return b"".join(self.pieces[token_id] for token_id in ids).decode(errors="replace")

    def get_vocab(self):
        return dict(self.ids)


@register_conforming_tokenizer
def build_longest_match_tokenizer(directory, cls=LongestMatchTokenizer):
    """Match greedily as RWKV does: no merges, no pre-tokenizer, and `bytes` keys in the vocabulary."""
    return cls([*build_tiktoken_wrapper(directory).model.token_byte_values(), b"...", b"\n\n\n\n", b" of the"])


class WordOrBytesTokenizer:
    PATTERN = re.compile(r" ?\w+|.", re.DOTALL)

    def __init__(self, words):
        self.words = list(words)
        self.ids = {word: token_id for token_id, word in enumerate(self.words, 256)}

    @property
    def vocab_size(self):
        return 256 + len(self.words)

    def encode_word(self, word):
        return [self.ids[word]] if word in self.ids else list(word.encode())

    def encode(self, text):
        return [token_id for word in self.PATTERN.findall(text) for token_id in self.encode_word(word)]

    def decode(self, ids):
        parts = (bytes([token_id]) if token_id < 256 else self.words[token_id - 256].encode() for token_id in ids)
        return b"".join(parts).decode(errors="replace")

    def get_vocab(self):
        return {f"<0x{byte:02X}>": byte for byte in range(256)} | self.ids

    def save_pretrained(self, directory):
        Path(directory).mkdir(parents=True, exist_ok=True)
        write_json(Path(directory) / "words.json", self.words)

    @classmethod
    def from_pretrained(cls, directory):
        return cls(read_json(Path(directory) / "words.json"))


@register_conforming_tokenizer
def build_word_or_bytes_tokenizer(directory, cls=WordOrBytesTokenizer):
    """Encode a known word as one token and any other as bytes, and save in a custom file format."""
    return cls(["The", " the", " of", " and", "hello", " world", "Hello", " café", "日本語", "—", " a", " is"])
