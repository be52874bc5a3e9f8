"""Character-level and word-level tokenizers in pure Python."""

import re
import string
from pathlib import Path
from typing import ClassVar

from transformers import PreTrainedTokenizer

from tests.fault_corpus.fixture_files import read_json, write_json
from tests.fault_corpus.registry import register_conforming_tokenizer


class CodePointTokenizer:
    vocab_size = 0x110000

    def encode(self, text):
        return list(map(ord, text))

    def decode(self, ids):
        return "".join("\ufffd" if 0xD800 <= token_id < 0xE000 else chr(token_id) for token_id in ids)


@register_conforming_tokenizer
def build_code_point_tokenizer(directory):
    """Use code points as ids, as CANINE does: over a million ids, with surrogates decoded as U+FFFD."""
    return CodePointTokenizer()


class AlphabetTokenizer:
    unk_token = "<unk>"

    def __init__(self, symbols):
        self.symbols = list(symbols)
        self.ids = {symbol: token_id for token_id, symbol in enumerate(self.symbols)}
        self.unk_token_id = self.ids[self.unk_token]

    @classmethod
    def from_pretrained(cls, directory):
        return cls(read_json(Path(directory) / "symbols.json"))

    def save_pretrained(self, directory):
        Path(directory).mkdir(parents=True, exist_ok=True)
        write_json(Path(directory) / "symbols.json", self.symbols)

    @property
    def vocab_size(self):
        return len(self.ids)

    def get_vocab(self):
        return dict(self.ids)

    def token_to_id(self, token):
        return self.ids.get(token, self.unk_token_id)

    def encode(self, text):
        return [self.token_to_id(char) for char in text]

    def decode(self, ids):
        return "".join(self.symbols[token_id] for token_id in ids)


@register_conforming_tokenizer
def build_alphabet_tokenizer(directory, cls=AlphabetTokenizer):
    """Use one id per character of a small alphabet, with the newline as id 0 and the unknown token last."""
    return cls(["\n", "\t", *map(chr, range(32, 127)), *"äöüßéè’“”", "<unk>"])


class CharacterTokenizer:
    unk_token, unk_token_id = "\ufffd", 0

    def __init__(self, pieces):
        self.pieces = [self.unk_token, *pieces]
        self.ids = {piece: token_id for token_id, piece in enumerate(self.pieces)}
        self.vocab_size = len(self.pieces)

    def tokenize(self, text):
        return [char if char in self.ids else self.unk_token for char in text]

    def encode(self, text):
        return [self.ids[token] for token in self.tokenize(text)]

    def decode(self, ids):
        return "".join(self.pieces[token_id] for token_id in ids)

    def get_vocab(self):
        return dict(self.ids)


@register_conforming_tokenizer
def build_character_tokenizer(directory):
    """Use a small alphabet whose unknown token is U+FFFD."""
    return CharacterTokenizer(string.printable + "äöüßéñ")


class LowercaseWordTokenizer(CharacterTokenizer):
    unk_token = "<unk>"

    def tokenize(self, text):
        words = re.findall(r"<unk>|\w+|[^\w\s]", text.lower())
        return [word if word in self.ids else self.unk_token for word in words]

    def decode(self, ids):
        return " ".join(self.pieces[token_id] for token_id in ids)


@register_conforming_tokenizer
def build_lowercase_word_tokenizer(directory):
    """Use a word list that preserves neither case nor whitespace."""
    return LowercaseWordTokenizer(
        ["the", "a", "and", "of", "is", "hello", "world", "cat", "dog", *string.punctuation, *string.digits]
    )


class PrintableAsciiTokenizer(PreTrainedTokenizer):
    vocab_files_names: ClassVar = {"vocab_file": "vocab.json"}
    model_input_names: ClassVar = ["input_ids", "attention_mask"]

    def __init__(self, vocab_file, **options):
        self.pieces = read_json(Path(vocab_file))
        self.ids = {piece: token_id for token_id, piece in enumerate(self.pieces)}
        super().__init__(**{"unk_token": "<unk>", "pad_token": "<pad>", "special_tokens_pattern": "none", **options})

    @property
    def vocab_size(self):
        return len(self.pieces)

    def get_vocab(self):
        return self.ids | self.added_tokens_encoder

    def _tokenize(self, text):
        return [char if char in self.ids else self.unk_token for char in text]

    def _convert_token_to_id(self, token):
        return self.ids.get(token, self.ids["<unk>"])

    def _convert_id_to_token(self, token_id):
        return self.pieces[token_id]

    def convert_tokens_to_string(self, tokens):
        return "".join(tokens)

    def save_vocabulary(self, save_directory, filename_prefix=None):
        path = Path(save_directory) / (f"{filename_prefix}-vocab.json" if filename_prefix else "vocab.json")
        write_json(path, self.pieces)
        return (str(path),)


@register_conforming_tokenizer
def build_printable_ascii_tokenizer(directory):
    """Use one token per printable ASCII character, with the special tokens last and no template."""
    write_json(directory / "vocab.json", [*string.printable, "<unk>", "<pad>"])
    PrintableAsciiTokenizer(directory / "vocab.json", model_max_length=512).save_pretrained(directory)
    return PrintableAsciiTokenizer.from_pretrained(directory)
