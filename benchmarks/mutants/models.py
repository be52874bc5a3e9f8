"""Write a model directory with a small vocabulary for each tokenizer class that is mutated."""

import json
import string
from pathlib import Path

from benchmarks.mutants.calls import WORDS

FIXTURES = Path(__file__).parents[2] / "fixtures"


def build_bpe_tables():
    """Return the tokens and the merges of a BPE model that has `WORDS`, and marks a non-final token with `@@`."""
    symbols, merges = list(string.ascii_letters + string.digits + string.punctuation), []
    for word in WORDS:
        for index in range(1, len(word)):
            suffix = "</w>" if index == len(word) - 1 else ""
            merges.append(f"{word[:index]} {word[index]}{suffix}")
            symbols += [word[0], word[index], word[: index + 1]]
    tokens = [token for symbol in dict.fromkeys(symbols) for token in (symbol, f"{symbol}@@")]
    return tokens, list(dict.fromkeys(merges))


def format_lines(lines, suffix=""):
    return "".join(f"{line}{suffix}\n" for line in lines).encode()


def format_vocabulary(*tokens):
    return json.dumps({token: id for id, token in enumerate(tokens)}).encode()


def write_python_models(output_directory):
    """Return the directories of the models whose classes are in pure Python."""
    tokens, merges = build_bpe_tables()
    merges_file = format_lines(["#version: 0.2", *merges])
    wordpiece_ids = json.loads((FIXTURES / "wordpiece/tokenizer.json").read_bytes())["model"]["vocab"]
    unigram, byte_fallback, bpe = (
        (FIXTURES / f"sentencepiece/{name}.model").read_bytes() for name in ("unigram", "unigram-byte-fallback", "bpe")
    )
    files_by_class = {
        "BertTokenizerLegacy": {"vocab.txt": format_lines(sorted(wordpiece_ids, key=wordpiece_ids.get))},
        "BlenderbotSmallTokenizer": {
            "vocab.json": format_vocabulary("__null__", "__start__", "__end__", "__unk__", "__newln__", *tokens),
            "merges.txt": merges_file,
        },
        "ByT5Tokenizer": {},
        "CTRLTokenizer": {"vocab.json": format_vocabulary("<unk>", *tokens), "merges.txt": merges_file},
        "EsmTokenizer": {
            "vocab.txt": format_lines(["<cls>", "<pad>", "<eos>", "<unk>", *string.ascii_uppercase, "<mask>"])
        },
        "GPTSw3Tokenizer": {"spiece.model": byte_fallback},
        "PerceiverTokenizer": {},
        "PhobertTokenizer": {"vocab.txt": format_lines(tokens, " 1"), "bpe.codes": format_lines(merges, " 1")},
        "PLBartTokenizer": {"sentencepiece.bpe.model": bpe},
        "SiglipTokenizer": {"spiece.model": unigram},
    }
    for class_name, files in files_by_class.items():
        directory = output_directory / class_name
        directory.mkdir(parents=True)
        (directory / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": class_name}))
        for name, content in files.items():
            (directory / name).write_bytes(content)
    return [output_directory / class_name for class_name in files_by_class]
