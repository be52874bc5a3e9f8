"""Pre-tokenizers and split patterns, each with a BPE whose ids show where a text was split.

The vocabulary is grown from the suite's own texts until every piece, and every two neighbouring pieces
together, merge into one token. So an extra split and a missing split both change the ids.
"""

import string
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from tokenizers import Regex, Tokenizer, decoders, models
from tokenizers import pre_tokenizers as pre

from .parts import assemble_tokenizer, build_bpe
from .vocabularies import BYTE_ALPHABET, Merge, split_words

SUITES = Path(__file__).parents[2] / "suites"

CONTRACTION = "'s|'t|'re|'ve|'m|'ll|'d"
WORD_PREFIX = r"[^\r\n\p{L}\p{N}]?"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
PATTERNS = {
    "gpt-2": rf"{CONTRACTION}| ?\p{{L}}+| ?\p{{N}}+| ?[^\s\p{{L}}\p{{N}}]+|\s+(?!\S)|\s+",
    "gpt-4-llama-3": (
        rf"(?i:{CONTRACTION})|{WORD_PREFIX}\p{{L}}+|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{SPACES}"
    ),
    "gpt-4o": (
        rf"{WORD_PREFIX}{UPPER}*{LOWER}+(?i:{CONTRACTION})?|{WORD_PREFIX}{UPPER}+{LOWER}*(?i:{CONTRACTION})?"
        rf"|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{SPACES}"
    ),
    "qwen-2": rf"(?i:{CONTRACTION})|{WORD_PREFIX}\p{{L}}+|\p{{N}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{SPACES}",
    "qwen-3.5": (
        rf"(?i:{CONTRACTION})|{WORD_PREFIX}[\p{{L}}\p{{M}}]+|\p{{N}}| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{SPACES}"
    ),
    "tekken": (
        rf"{WORD_PREFIX}{UPPER}*{LOWER}+|{WORD_PREFIX}{UPPER}+{LOWER}*|\p{{N}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{SPACES}"
    ),
}


def build_pattern_splitter(name: str) -> pre.PreTokenizer:
    split = pre.Split(Regex(PATTERNS[name]), "isolated")
    return pre.Sequence([split, pre.ByteLevel(add_prefix_space=False, use_regex=False)])


def build_boundary_sensitive_bpe(
    suite: str, splitter: pre.PreTokenizer, alphabet: list[str], **options: Any
) -> models.BPE:
    cases = yaml.safe_load((SUITES / f"{suite}.tok.yaml").read_bytes())["cases"]
    split_texts = [split_words(splitter, case["text"].split("<s>")) for case in cases]
    alphabet = alphabet + [character for pieces in split_texts for character in "".join(pieces)]
    merges: list[Merge] = []
    for pieces in split_texts:
        for piece in [*pieces, *map("".join, pairwise(pieces))]:
            while len(tokens := build_bpe(alphabet, merges).tokenize(piece)) > 1:
                merges.append((tokens[0].value, tokens[1].value))
    return build_bpe(alphabet, merges, **options)


def build_byte_fixture(suite: str, splitter: pre.PreTokenizer) -> Tokenizer:
    model = build_boundary_sensitive_bpe(suite, splitter, BYTE_ALPHABET)
    return assemble_tokenizer(model, ["<s>"], pre_tokenizer=splitter, decoder=decoders.ByteLevel())


def build_character_fixture(suite: str, splitter: pre.PreTokenizer) -> Tokenizer:
    model = build_boundary_sensitive_bpe(suite, splitter, ["<unk>", "<s>", *string.ascii_lowercase], unk_token="<unk>")
    return assemble_tokenizer(model, ["<unk>", "<s>"], pre_tokenizer=splitter)


def build_split_pattern_fixtures() -> dict[str, Tokenizer]:
    return {name: build_byte_fixture(f"split-patterns/{name}", build_pattern_splitter(name)) for name in PATTERNS}


def build_pre_tokenizer_fixtures() -> dict[str, Tokenizer]:
    behaviors = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
    character_splitters = {
        "bert": pre.BertPreTokenizer(),
        "char-delimiter": pre.CharDelimiterSplit("|"),
        "digits": pre.Digits(),
        "digits-individual": pre.Digits(individual_digits=True),
        "fixed-length": pre.FixedLength(3),
        "metaspace": pre.Metaspace("▁"),
        "metaspace-first": pre.Metaspace("▁", prepend_scheme="first"),
        "metaspace-never": pre.Metaspace("▁", prepend_scheme="never"),
        "metaspace-no-split": pre.Metaspace("▁", split=False),
        "metaspace-replacement": pre.Metaspace("_"),
        **{f"punctuation-{behavior.replace('_', '-')}": pre.Punctuation(behavior) for behavior in behaviors},
        **{f"split-{behavior.replace('_', '-')}": pre.Split("-", behavior) for behavior in behaviors},
        "split-string": pre.Split("..", "isolated"),
        "split-regex": pre.Split(Regex(r"\d+|(?<=a)b|\bc"), "isolated"),
        "split-inverted": pre.Split(Regex("[a-z]{1,2}"), "removed", invert=True),
        "sequence": pre.Sequence([pre.WhitespaceSplit(), pre.Punctuation("merged_with_next"), pre.Digits()]),
        "unicode-scripts": pre.UnicodeScripts(),
        "whitespace": pre.Whitespace(),
        "whitespace-split": pre.WhitespaceSplit(),
    }
    byte_splitters = {
        "byte-level": pre.ByteLevel(add_prefix_space=False),
        "byte-level-prefix-space": pre.ByteLevel(add_prefix_space=True),
        "byte-level-no-regex": pre.ByteLevel(add_prefix_space=False, use_regex=False),
    }
    return {
        name: build_fixture(f"pre-tokenizers/{name}", splitter)
        for build_fixture, components in [
            (build_character_fixture, character_splitters),
            (build_byte_fixture, byte_splitters),
        ]
        for name, splitter in components.items()
    }
