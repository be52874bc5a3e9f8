"""Each model and its options, on vocabularies small enough to verify manually."""

from typing import Any

from tokenizers import Tokenizer, models, pre_tokenizers

from .parts import assemble_tokenizer, build_bpe
from .vocabularies import BYTE_PIECES, assign_ids

UNK = "<unk>"


def build_plain_bpe(extra: list[str], **options: Any) -> models.BPE:
    merges = [("b", "c"), ("a", "b"), ("a", "a"), ("c", "d"), ("bc", "d"), ("aa", "aa"), ("é", "😀")]
    return build_bpe([UNK, *"abcdé😀", "cab", *extra], merges, **options)  # no merge makes `cab`


def build_affixed_bpe(prefix: str = "", suffix: str = "") -> models.BPE:
    alphabet = [start + letter + end for letter in "abc" for start in ["", prefix] for end in ["", suffix]]
    merges = [("a", f"{prefix}b{suffix}"), (f"{prefix}b", f"{prefix}c{suffix}")]
    merged_tokens = [left + right.removeprefix(prefix) for left, right in merges]
    affixes = {"continuing_subword_prefix": prefix, "end_of_word_suffix": suffix}
    affix_options = {option: affix for option, affix in affixes.items() if affix}
    return models.BPE(assign_ids([UNK, *alphabet, *merged_tokens]), merges, unk_token=UNK, **affix_options)


def build_wordpiece(prefix: str = "##", **options: Any) -> models.WordPiece:
    tokens = [UNK, "a", "b", "é", "ab", "abc", *(prefix + piece for piece in ["a", "b", "c", "é", "cd", "bb"])]
    return models.WordPiece(assign_ids(tokens), unk_token=UNK, continuing_subword_prefix=prefix, **options)


def build_unigram(byte_fallback: bool) -> models.Unigram:
    # Whole numbers add up exactly in any precision, so a tie is a tie in every port.
    scores = dict.fromkeys("abcd", -3) | {"ab": -4, "bc": -2, "cd": -7, "abc": -9, "dd": -6, "xy": -8, "é": -3}
    pieces = [(UNK, 0.0), *scores.items(), *((piece, 0.0) for piece in BYTE_PIECES)]
    return models.Unigram(pieces, unk_id=0, byte_fallback=byte_fallback)


def build_model_fixtures() -> dict[str, Tokenizer]:
    partial_byte_pieces = ["<0x78>", "<0xC3>", "<0xB1>"]
    components = {
        "bpe": build_plain_bpe(partial_byte_pieces, unk_token=UNK),
        "bpe-ids-out-of-order": build_plain_bpe(["cd", "ab"], unk_token=UNK),
        "bpe-no-unknown": build_plain_bpe(partial_byte_pieces),
        "bpe-fuse-unknown": build_plain_bpe(partial_byte_pieces, unk_token=UNK, fuse_unk=True),
        "bpe-byte-fallback": build_plain_bpe(BYTE_PIECES, unk_token=UNK, fuse_unk=True, byte_fallback=True),
        "bpe-missing-bytes": build_plain_bpe(partial_byte_pieces, unk_token=UNK, byte_fallback=True),
        "bpe-ignore-merges": build_plain_bpe(partial_byte_pieces, unk_token=UNK, ignore_merges=True),
        "bpe-full-dropout": build_plain_bpe(partial_byte_pieces, unk_token=UNK, dropout=1.0),
        "bpe-prefix": build_affixed_bpe(prefix="##"),
        "bpe-suffix": build_affixed_bpe(suffix="</w>"),
        "bpe-prefix-and-suffix": build_affixed_bpe("##", "</w>"),
        "wordpiece": build_wordpiece(),
        "wordpiece-prefix": build_wordpiece("@@"),
        "wordpiece-word-limit": build_wordpiece(max_input_chars_per_word=4),
        "unigram": build_unigram(byte_fallback=False),
        "unigram-byte-fallback": build_unigram(byte_fallback=True),
        "word-level": models.WordLevel(assign_ids(["a", "b", "ab", UNK, "é", "constructor"]), unk_token=UNK),
    }
    split = pre_tokenizers.WhitespaceSplit()
    return {name: assemble_tokenizer(model, [UNK], pre_tokenizer=split) for name, model in components.items()}
