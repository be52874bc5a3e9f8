"""Construct a tokenizer class of transformers from a generated vocabulary, which its signature and files determine."""

import json
import shutil
import string
import sys
from collections import Counter
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path

from sentencepiece import SentencePieceProcessor
from tokenizers import pre_tokenizers
from transformers import TokenizersBackend

from tokconform.adapter_runtime.pipeline import Pipeline
from tokconform.adapter_runtime.signatures import get_parameters

ROOT = Path(__file__).parents[1]
SENTENCES = [*(ROOT / "scripts/fixture_makers/corpus.txt").read_text("utf-8").splitlines(), " ".join(string.printable)]
MERGE_COUNT = 150
ARGUMENTS = {
    "tags_dict": {"html": 0, "body": 1, "div": 2, "a": 3},
    "entity_vocab": {"[PAD]": 0, "[UNK]": 1, "[MASK]": 2, "[MASK2]": 3, "Asia": 4},
    "langs": ["en", "de"],
    "phonemize": False,
    "do_phonemize": False,
}
"""The value of each parameter whose default does not work, or needs a program that is not a Python package."""
JSON_FILES = {
    "emoji.json": {"emoji": {}, "emoji_inv": {}},
    "byte_maps.json": {"decompose_map": {}, "merge_map": {}},
}
"""The content of each JSON file that is not a vocabulary."""
JAPANESE_TOKENS = [
    *(f"<{name}>" for name in ("SP", "BR", "TAB", "BLOCK", "KIGOU", "U2000U2BFF")),
    *(f"<|byte{byte}|>" for byte in range(256)),
]


def select_arguments(cls):
    parameters = {name for base in cls.__mro__ for name in get_parameters(vars(base).get("__init__"))}
    return {name: value for name, value in ARGUMENTS.items() if name in parameters}, parameters


def list_language_tokens(tokenizer):
    """Return the tokens of languages and tasks that the config of a real model would list."""
    if hasattr(tokenizer, "set_prefix_tokens"):
        controls = ("translate", "transcribe", "startoflm", "startofprev", "nospeech", "notimestamps")
        return [
            f"<|{name}|>" for name in ("startoftranscript", *sys.modules[tokenizer.__module__].LANGUAGES, *controls)
        ]
    language = getattr(tokenizer, "src_lang", None) or ""
    if "eng" in language:
        return [language.replace("eng", code) for code in ("deu", "eng", "fra")]
    return list(getattr(tokenizer, "lang_token_to_id", ()))


@cache
def train_bpe(words, suffix="", alphabet=()):
    """Return the tokens and the merges for `words`. `suffix` marks the last token of a word."""
    characters = sorted({*"".join(words), *alphabet})
    tokens, merges = list(dict.fromkeys(char + end for char in characters for end in ("", suffix))), []
    counts = Counter((*word[:-1], word[-1] + suffix) for word in words if word)
    for _ in range(MERGE_COUNT):
        pair_counts = Counter(pair for word in counts.elements() for pair in pairwise(word))
        left, right = max(pair_counts, key=lambda pair: (pair_counts[pair], pair))
        merges.append((left, right))
        tokens.append(left + right)
        counts = Counter({merge_pair(word, left, right): count for word, count in counts.items()})
    return list(dict.fromkeys(tokens)), merges


def merge_pair(word, left, right):
    merged = []
    for symbol in word:
        if merged[-1:] == [left] and symbol == right:
            merged[-1] += right
        else:
            merged.append(symbol)
    return tuple(merged)


def index_tokens(*tokens):
    return {token: id for id, token in enumerate(dict.fromkeys(tokens))}


def list_word_pieces(words):
    characters = sorted(set("".join(words)))
    return [*characters, *(f"##{char}" for char in characters), *(word for word, _ in Counter(words).most_common(150))]


def list_special_tokens(cls):
    defaults = [
        parameter.default for name, parameter in get_parameters(cls.__init__).items() if name.endswith("_token")
    ]
    return [token for token in defaults if isinstance(token, str)]


def list_default_tokens(tokenizer):
    """Return the tokens of a class's default vocabulary, with any token at the id that its constructor assumes."""
    pipeline, ids = Pipeline.from_backend(tokenizer.backend_tokenizer), tokenizer.backend_tokenizer.get_vocab()
    fixed_ids = dict(pipeline.template_tokens)
    if pipeline.model["type"] == "Unigram":
        fixed_ids[tokenizer.unk_token] = pipeline.unknown_id
    tokens = [token for token in sorted(ids, key=ids.get) if token not in fixed_ids]
    for token in sorted(fixed_ids, key=fixed_ids.get):
        tokens.insert(fixed_ids[token], token)
    return tokens


def build_backend_class(cls):
    """Construct `cls` with its default vocabulary, followed by tokens that are trained on its own pipeline."""
    args, parameters = select_arguments(cls)
    if "vocab" not in parameters:
        try:
            return cls(**args)
        except ValueError:  # it has no pipeline of its own
            path = ROOT / "fixtures/pipelines/t5.json"
            return cls(tokenizer_file=str(path), pad_token="<pad>", unk_token="<unk>", eos_token="</s>")
    try:
        empty = cls(**args)
    except ValueError:  # its default vocabulary does not work
        empty = cls(vocab=[(token, 0.0) for token in list_special_tokens(cls)], **args)
    backend = empty.backend_tokenizer
    model, texts = json.loads(backend.to_str())["model"], SENTENCES
    if backend.normalizer:
        texts = map(backend.normalizer.normalize_str, texts)
    split_text = (backend.pre_tokenizer or pre_tokenizers.Metaspace(prepend_scheme="never")).pre_tokenize_str
    pieces = [piece for text in texts for piece, _ in split_text(text)]
    words = tuple(word for piece in pieces for word in piece.replace("▁", "\0▁").split("\0") if word)
    tokens = list_default_tokens(empty)
    if language_tokens := list_language_tokens(empty):
        args["extra_special_tokens"] = language_tokens
    if model["type"] == "WordPiece":
        return cls(vocab=index_tokens(*tokens, *list_word_pieces(words)), **args)
    alphabet = pre_tokenizers.ByteLevel.alphabet() if "ByteLevel" in str(backend.pre_tokenizer) else ()
    trained_tokens, merges = train_bpe(words, model.get("end_of_word_suffix") or "", tuple(sorted(alphabet)))
    if model.get("byte_fallback"):
        tokens += [f"<0x{byte:02X}>" for byte in range(256)]
    ids = index_tokens(*tokens, *trained_tokens)
    if model["type"] == "Unigram":
        return cls(
            vocab=[(token, -5 - id / 1000 if token in trained_tokens else 0.0) for token, id in ids.items()], **args
        )
    return cls(vocab=ids, merges=list(merges), **args)


def generate_tables(model_path):
    """Yield the tokens and the merges in each format that a class in Python may read."""
    if model_path:
        model = SentencePieceProcessor(model_file=str(model_path))
        yield model.id_to_piece(list(range(3, len(model)))), []
    split_text = pre_tokenizers.BertPreTokenizer().pre_tokenize_str
    for convert_case in (str, str.lower):
        words = tuple(word for text in SENTENCES for word, _ in split_text(convert_case(text)))
        tokens, merges = train_bpe(words, "</w>")
        yield list_word_pieces(words), []
        yield tokens, merges
        yield [token.removesuffix("</w>") if token.endswith("</w>") else f"{token}@@" for token in tokens], merges
        yield ["|", *sorted(set("".join(words)))], []
    split_text = pre_tokenizers.ByteLevel(add_prefix_space=False).pre_tokenize_str
    words = tuple(word for text in SENTENCES for word, _ in split_text(text))
    yield train_bpe(words, "", tuple(sorted(pre_tokenizers.ByteLevel.alphabet())))


def write_files(cls, directory, tokens, merges):
    """Write each file of `vocab_files_names`, in the format that its name implies."""
    ids = index_tokens(*list_special_tokens(cls), *tokens)
    if "emoji_file" in cls.vocab_files_names:
        ids = index_tokens(*ids, *JAPANESE_TOKENS)
    has_counts = not {"bpe.codes", "dict.txt"}.isdisjoint(cls.vocab_files_names.values())
    for key, name in cls.vocab_files_names.items():
        if "merges" in key:
            lines = [" ".join(pair) for pair in merges]
            lines = [f"{line} 1" for line in lines] if has_counts else ["#version: 0.2", *lines]
        elif name.endswith((".model", ".spm")) or name.startswith(("tokenizer", "target_vocab")):
            continue
        elif name.endswith(".json"):
            lines = [json.dumps(JSON_FILES.get(name, ids))]
        else:
            lines = [f"{token} 1" for token in tokens] if has_counts else ids
        (directory / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")


def is_vocabulary_usable(tokenizer, tokens, merges):
    """Return whether the tokenizer uses its merges, affixes and case, and round-trips a word of several tokens."""
    word_tokens = tokenizer.tokenize("w a t e r b e d" if hasattr(tokenizer, "do_phonemize") else "waterbed")
    ids = tokenizer.convert_tokens_to_ids(word_tokens)
    is_cased = tokenizer.tokenize("The") != tokenizer.tokenize("the")
    if bool(merges) != ("merges_file" in tokenizer.vocab_files_names) or {tokenizer.unk_token_id, None} & set(ids):
        return False
    if hasattr(tokenizer, "byte_encoder"):
        return "Ġ" in tokens
    if tokenizer.vocab_files_names and "##a" in tokens and not word_tokens[-1].startswith("##"):
        return False
    decoded = tokenizer.decode(ids).strip() if merges else tokenizer.decode(ids).replace(" ", "")
    return decoded == "waterbed" and (is_cased or "T" not in tokens or "▁" in tokens)


def build_python_class(cls, directory):
    """Load `cls` from the first generated files with which it works."""
    args, model_path = select_arguments(cls)[0], None
    error = ValueError("no generated vocabulary round-trips")
    for name in cls.vocab_files_names.values():
        if name.endswith((".model", ".spm")):
            model_path = shutil.copy(ROOT / "fixtures/sentencepiece/unigram.model", directory / name)
    for tokens, merges in generate_tables(model_path):
        write_files(cls, directory, tokens, merges)
        try:
            tokenizer = cls.from_pretrained(directory, **args)
            if language_tokens := list_language_tokens(tokenizer):
                tokenizer = cls.from_pretrained(directory, extra_special_tokens=language_tokens, **args)
            if is_vocabulary_usable(tokenizer, tokens, merges):
                return tokenizer
        except Exception as new_error:
            error = new_error
    raise error


def build_tokenizer(cls, directory):
    if issubclass(cls, TokenizersBackend):
        with suppress(Exception):  # the class may not work without files
            return build_backend_class(cls)
    return build_python_class(cls, directory)
