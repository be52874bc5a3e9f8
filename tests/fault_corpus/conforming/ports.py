"""Python ports of BPE, Unigram and WordPiece."""

import math
import re
import shutil
import string
import unicodedata
from itertools import pairwise
from pathlib import Path

from tokenizers import Regex
from tokenizers.normalizers import BertNormalizer
from tokenizers.pre_tokenizers import Split
from transformers import PreTrainedTokenizer
from transformers.convert_slow_tokenizer import bytes_to_unicode

from tests.fault_corpus.conforming.tiktoken_wrappers import TiktokenWrapper
from tests.fault_corpus.fixture_files import FIXTURES, edit_json, read_json, write_json
from tests.fault_corpus.registry import register_conforming_tokenizer


class TokenizerJsonPort:
    """The base class for ports of a tokenizer.json: vocabulary lookup and added token matching."""

    def __init__(self, directory, vocab, added_tokens):
        self.name_or_path = str(directory)
        self.special_tokens = {token["content"]: token["id"] for token in added_tokens}
        self.vocab = vocab | self.special_tokens
        self.tokens = {token_id: token for token, token_id in self.vocab.items()}
        self.vocab_size = len(self.vocab)

    def get_vocab(self):
        return dict(self.vocab)

    def tokenize(self, text):
        parts = re.split(f"({'|'.join(map(re.escape, self.special_tokens))})", text)
        return [
            token for part in parts for token in ([part] if part in self.special_tokens else self.segment_text(part))
        ]

    def encode(self, text):
        return [self.vocab[token] for token in self.tokenize(text)]


class PortedBpeTokenizer(TokenizerJsonPort):
    pattern = TiktokenWrapper.PATTERN

    def __init__(self, directory):
        spec = read_json(directory / "tokenizer.json")
        super().__init__(directory, spec["model"]["vocab"], spec["added_tokens"])
        self.ranks = {tuple(pair): rank for rank, pair in enumerate(spec["model"]["merges"])}
        self.byte_encoder = self.build_byte_table()
        self.byte_decoder = {char: byte for byte, char in self.byte_encoder.items()}
        self.cache = {}
        # Use the regex engine of tokenizers, so that the port and the library agree on the Unicode categories.
        self.splitter = Split(Regex(self.pattern), "removed", invert=True)

    def build_byte_table(self):
        return bytes_to_unicode()

    def get_rank(self, pair):
        return self.ranks.get(pair, math.inf)

    def merge_word(self, word):
        parts = [self.byte_encoder[byte] for byte in word.encode()]
        while len(parts) > 1:
            best = min(pairwise(parts), key=self.get_rank)
            if self.get_rank(best) == math.inf:
                break
            merged = []
            for part in parts:
                if merged and (merged[-1], part) == best:
                    merged[-1] += part
                else:
                    merged.append(part)
            parts = merged
        return tuple(parts)

    def tokenize_word(self, word):
        if word not in self.cache:
            self.cache[word] = self.merge_word(word)
        return self.cache[word]

    def segment_text(self, text):
        return [token for word, _ in self.splitter.pre_tokenize_str(text) for token in self.tokenize_word(word)]

    def decode(self, ids):
        return bytes(self.byte_decoder[char] for token_id in ids for char in self.tokens[token_id]).decode(
            errors="replace"
        )


@register_conforming_tokenizer
def build_ported_bpe(directory, cls=PortedBpeTokenizer):
    """Port byte-level BPE, with a word cache."""
    shutil.copy(FIXTURES / "byte-bpe/tokenizer.json", directory)
    return cls(directory)


class PortedUnigramTokenizer(TokenizerJsonPort):
    """Unigram without a dummy prefix. The pieces contain literal spaces, so that no character is reserved."""

    def __init__(self, directory):
        spec = read_json(directory / "tokenizer.json")
        pieces = spec["model"]["vocab"]
        super().__init__(
            directory, {piece: token_id for token_id, (piece, _) in enumerate(pieces)}, spec["added_tokens"]
        )
        self.bytes = {f"<0x{byte:02X}>": bytes([byte]) for byte in range(256)}
        self.scores = {
            piece: score for piece, score in pieces if piece not in self.bytes and piece not in self.special_tokens
        }
        self.max_piece_length = max(map(len, self.scores))
        self.unknown_score = min(self.scores.values()) - 10

    def find_best_path(self, text):
        best = [(0.0, 0)] + [(-math.inf, 0)] * len(text)
        for end in range(1, len(text) + 1):
            for start in range(max(0, end - self.max_piece_length), end):
                score = self.scores.get(text[start:end], self.unknown_score if end - start == 1 else -math.inf)
                if best[start][0] + score > best[end][0]:
                    best[end] = (best[start][0] + score, start)
        path, end = [], len(text)
        while end:
            path.append(text[best[end][1] : end])
            end = best[end][1]
        return path[::-1]

    def get_byte_tokens(self, char):
        return [f"<0x{byte:02X}>" for byte in char.encode()]

    def segment_text(self, text):
        path = self.find_best_path(text)
        return [token for piece in path for token in ([piece] if piece in self.scores else self.get_byte_tokens(piece))]

    def decode(self, ids):
        tokens = (self.tokens[token_id] for token_id in ids)
        return b"".join(self.bytes.get(token, token.encode()) for token in tokens).decode(errors="replace")


@register_conforming_tokenizer
def build_ported_unigram(directory, cls=PortedUnigramTokenizer):
    """Port Unigram losslessly, with byte fallback and no word boundary marker."""
    shutil.copy(FIXTURES / "pipelines/t5.json", directory / "tokenizer.json")
    with edit_json(directory / "tokenizer.json") as spec:
        pieces = [[piece.replace("▁", " "), score] for piece, score in spec["model"]["vocab"]]
        # With this score, the literal text <0x41> is always encoded as characters, never as the byte piece.
        pieces += [[f"<0x{byte:02X}>", -1000.0] for byte in range(256)]
        pieces += [[char, -12.0] for char in "<>x0123456789ABCDEF" if char not in dict(pieces)]
        spec["model"].update(vocab=pieces, byte_fallback=True)
        spec.update(normalizer=None, pre_tokenizer=None, post_processor=None)
        spec["decoder"] = {"type": "Sequence", "decoders": [{"type": "ByteFallback"}, {"type": "Fuse"}]}
    return cls(directory)


class PortedWordPieceTokenizer(PreTrainedTokenizer):
    vocab_files_names = {"vocab_file": "vocab.txt"}
    model_input_names = ["input_ids", "token_type_ids", "attention_mask"]

    def __init__(self, vocab_file, **kwargs):
        self.pieces = Path(vocab_file).read_text(encoding="utf-8").removesuffix("\n").split("\n")
        self.vocab = {piece: token_id for token_id, piece in enumerate(self.pieces)}
        super().__init__(**kwargs)

    @property
    def vocab_size(self):
        return len(self.vocab)

    def get_vocab(self):
        return self.vocab | self.added_tokens_encoder

    def pre_tokenize(self, text):
        text = BertNormalizer().normalize_str(text)
        return "".join(
            f" {char} " if char in string.punctuation or unicodedata.category(char)[0] == "P" else char for char in text
        ).split()

    def split_word(self, word):
        if len(word) > 100:
            return [self.unk_token]
        pieces, prefix = [], ""
        while word:
            end = next((end for end in range(len(word), 0, -1) if prefix + word[:end] in self.vocab), None)
            if end is None:
                return [self.unk_token]
            pieces.append(prefix + word[:end])
            word, prefix = word[end:], "##"
        return pieces

    def _tokenize(self, text):
        return [piece for word in self.pre_tokenize(text) for piece in self.split_word(word)]

    def _convert_token_to_id(self, token):
        return self.vocab.get(token, self.vocab["[UNK]"])

    def _convert_id_to_token(self, token_id):
        return self.pieces[token_id]

    def convert_tokens_to_string(self, tokens):
        return " ".join(tokens).replace(" ##", "")

    def build_inputs_with_special_tokens(self, token_ids_0, token_ids_1=None):
        second = [] if token_ids_1 is None else [*token_ids_1, self.sep_token_id]
        return [self.cls_token_id, *token_ids_0, self.sep_token_id, *second]

    def get_special_tokens_mask(self, token_ids_0, token_ids_1=None, already_has_special_tokens=False):
        if already_has_special_tokens:
            return super().get_special_tokens_mask(token_ids_0, token_ids_1, already_has_special_tokens=True)
        second = [] if token_ids_1 is None else [0] * len(token_ids_1) + [1]
        return [1, *[0] * len(token_ids_0), 1, *second]

    def save_vocabulary(self, save_directory, filename_prefix=None):
        path = Path(save_directory) / (f"{filename_prefix}-vocab.txt" if filename_prefix else "vocab.txt")
        path.write_text("\n".join(self.pieces) + "\n", encoding="utf-8")
        return (str(path),)


@register_conforming_tokenizer
def build_ported_wordpiece(directory, cls=PortedWordPieceTokenizer):
    """Port uncased WordPiece to the Python base class of transformers."""
    vocab = read_json(FIXTURES / "wordpiece/tokenizer.json")["model"]["vocab"]
    (directory / "vocab.txt").write_text("\n".join(sorted(vocab, key=vocab.get)) + "\n", encoding="utf-8")
    names = {f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "cls", "sep", "mask")}
    write_json(directory / "tokenizer_config.json", {"model_max_length": 512, **names})
    return cls.from_pretrained(directory)


class RankBpeTokenizer:
    """Rank-based BPE that splits whitespace into single characters and words into runs of at most 64."""

    def __init__(self, ranks, special_tokens):
        self.ranks = ranks
        self.pieces = {token_id: piece for piece, token_id in ranks.items()}
        self.pieces |= {token_id: token.encode() for token, token_id in special_tokens.items()}
        self.vocab_size = len(self.pieces)

    def split_words(self, text):
        return re.findall(r" ?\w{1,64}| ?[^\s\w]{1,64}|\s", text)

    def get_word_bytes(self, word):
        return word.encode()

    def merge_word(self, word):
        parts = [bytes([byte]) for byte in self.get_word_bytes(word)]
        while pairs := [index for index in range(len(parts) - 1) if parts[index] + parts[index + 1] in self.ranks]:
            index = min(pairs, key=lambda index: self.ranks[parts[index] + parts[index + 1]])
            parts[index : index + 2] = [parts[index] + parts[index + 1]]
        return parts

    def encode(self, text):
        return [self.ranks[part] for word in self.split_words(text) for part in self.merge_word(word)]

    def decode(self, ids):
        return b"".join(self.pieces[token_id] for token_id in ids).decode(errors="replace")
