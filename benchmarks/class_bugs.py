"""The bugs of transformers' classes that fail a check, each with a predicate that shows it with the library alone."""

import pickle
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from transformers import AddedToken


class ClassBug(NamedTuple):
    classes: str
    findings: str
    """`classes` matches the start of a class name, and `findings` that of `PROPERTY CAUSE`. Both are patterns."""
    description: str
    is_present: Callable


def is_raising(function, *args):
    try:
        function(*args)
    except Exception:
        return True
    return False


def reload_tokenizer(tokenizer):
    with tempfile.TemporaryDirectory() as directory:
        tokenizer.save_pretrained(directory)
        return type(tokenizer).from_pretrained(directory)


def is_quadratic(function, unit, max_count=8000):
    seconds = []
    for count in (max_count // 8, max_count):
        start = time.process_time()
        function(unit * count)
        seconds.append(time.process_time() - start)
    return seconds[1] > 24 * seconds[0]


def decode_round_trip(tokenizer, text):
    return tokenizer.decode(tokenizer.encode(text, add_special_tokens=False))


def is_changed_by_infilling(tokenizer):
    ids = tokenizer.encode(" a")
    tokenizer.encode(f"a{tokenizer.fill_token}a")
    return tokenizer.encode(" a") != ids


def is_left_in_target_mode(tokenizer):
    ids = tokenizer("a")["input_ids"]
    tokenizer.tgt_lang = tokenizer.tgt_lang
    return tokenizer.encode("a") != ids


def is_changed_by_split_target(tokenizer):
    encode_word = partial(tokenizer, [tokenizer.eos_token], boxes=[[0, 0, 0, 0]])
    ids = encode_word()["input_ids"]
    tokenizer(text_target="a", split_special_tokens=True)
    return encode_word()["input_ids"] != ids


# fmt: off
CLASS_BUGS = (
    ClassBug("Bertweet", "save-load ids", "save_vocabulary omits the last column of bpe.codes, so no merge is reloaded",
             lambda tokenizer: reload_tokenizer(tokenizer).encode("the") != tokenizer.encode("the")),
    ClassBug("BigBird|SeamlessM4T", "linear-time", "a pattern of the normalizer is quadratic in a run of spaces",
             lambda tokenizer: is_quadratic(lambda spaces: tokenizer.encode(f"a{spaces}a"), " ")),
    ClassBug("BlenderbotSmall", "(round-trip|nothing-lost) .*newline", "a newline decodes as __newln__",
             lambda tokenizer: "__newln__" in decode_round_trip(tokenizer, "a\n")),
    ClassBug("CLIP", "pickle|added-token-local", "a pickled copy decodes the end of a word as </w>",
             lambda tokenizer: decode_round_trip(pickle.loads(pickle.dumps(tokenizer)), "a") == "a</w>"),
    ClassBug("CLIP", "tokens-match-ids joined|stream", "convert_tokens_to_string and DecodeStream keep </w>",
             lambda tokenizer: tokenizer.convert_tokens_to_string(["a</w>"]) == "a</w>"),
    ClassBug("Clvp", "save-load", "merges.txt is saved without its header, so the first merge is lost",
             lambda tokenizer: reload_tokenizer(tokenizer).bpe_ranks != tokenizer.bpe_ranks),
    ClassBug("Clvp", "added-token-.* raises-KeyError", "decoding an added token with a space raises KeyError",
             lambda tokenizer: tokenizer.add_tokens("qz qz") and is_raising(decode_round_trip, tokenizer, "qz qz")),
    ClassBug("Clvp", "linear-time encode-digit", "spelling out a number is quadratic in its digits",
             lambda tokenizer: is_quadratic(tokenizer.encode, "1", 4000)),
    ClassBug("CodeLlama", "stateless changed", "one prompt for infilling changes the normalizer of every later call",
             is_changed_by_infilling),
    ClassBug("CpmAnt", "added-token-atomic decoded", "decode drops <s> although skip_special_tokens is False",
             lambda tokenizer: tokenizer.decode([tokenizer.bos_token_id]) == ""),
    ClassBug("CpmTokenizer", "tokens-match-ids|round-trip|reencode|stream", "decode removes every space between words",
             lambda tokenizer: decode_round_trip(tokenizer, "a a") == "aa"),
    ClassBug("CpmTokenizer|RoFormer", "pickle raises", "pickling raises",
             lambda tokenizer: is_raising(pickle.dumps, tokenizer)),
    ClassBug("RoFormer", "linear-time encode-space", "its pre-tokenizer is quadratic in the number of words",
             lambda tokenizer: is_quadratic(tokenizer.encode, "a ", 48_000)),
    ClassBug("CpmTokenizerFast|RemBert", "save-load", "a reloaded copy has other ids",
             lambda tokenizer: reload_tokenizer(tokenizer).encode("a") != tokenizer.encode("a")),
    ClassBug("Dia", "round-trip decoded", "decode returns bytes as Latin-1, and two bytes as speaker tags",
             lambda tokenizer: [decode_round_trip(tokenizer, text) for text in "é\x01"] == ["Ã©", "[S1]"]),
    ClassBug("Dia", "linear-time decode", "decode is quadratic in a run of non-ASCII bytes",
             lambda tokenizer: is_quadratic(tokenizer.decode, [0xF0] * 32)),
    ClassBug("DPR", "round-trip ignores-do_lower_case", "text is lowercased although do_lower_case is False",
             lambda tokenizer: not tokenizer.do_lower_case and tokenizer.encode("A") == tokenizer.encode("a")),
    ClassBug("Esmc|Nougat", "pair-framing unlike-single", "a pair gets none of the special tokens of a text",
             lambda tokenizer: tokenizer.encode("A")[0] not in tokenizer.encode("A", "A")),
    ClassBug("Flaubert", "linear-time", "Moses is quadratic in a run of periods",
             lambda tokenizer: is_quadratic(tokenizer.encode, ".")),
    ClassBug("GPTNeoXJapanese", "round-trip decoded:non-ascii", "each byte token is decoded alone, as U+FFFD",
             lambda tokenizer: "\ufffd" in decode_round_trip(tokenizer, "я")),
    ClassBug("GPTNeoXJapanese", "vocabulary-bijective id-to-token", "convert_ids_to_tokens returns U+FFFD for a byte",
             lambda tokenizer: tokenizer.convert_ids_to_tokens(tokenizer.get_vocab()["<|byte255|>"]) == "\ufffd"),
    ClassBug("GPTNeoXJapanese", "vocabulary-bijective token-to-id", "a comma in vocab.txt is loaded as an empty token",
             lambda tokenizer: tokenizer.convert_tokens_to_ids(",") != tokenizer.get_vocab()[","]),
    ClassBug("GPTNeoXJapanese", "round-trip decoded:whitespace", "decode drops the outer whitespace that the ids have",
             lambda tokenizer: tokenizer.encode("\ta") != tokenizer.encode("a")
             and decode_round_trip(tokenizer, "\ta") == "a"),
    ClassBug("GPTNeoXJapanese", r"(round-trip|nothing-lost) \w+:U\+003C", "the literal text <SP> becomes a space",
             lambda tokenizer: decode_round_trip(tokenizer, "a<SP>a") == "a a"),
    ClassBug("GPTNeoXJapanese", "tokens-match-ids joined", "convert_tokens_to_string keeps <SP> and byte tokens",
             lambda tokenizer: "<SP>" in tokenizer.convert_tokens_to_string(tokenizer.tokenize("a a"))),
    ClassBug("GPTNeoXJapanese", "split-special-tokens", "split_special_tokens is ignored",
             lambda tokenizer: tokenizer.bos_token in tokenizer.tokenize("<|startoftext|>", split_special_tokens=True)),
    ClassBug("MLuke", "vocabulary-size", "vocab_size counts ids that have no token, and get_vocab has the key None",
             lambda tokenizer: None in tokenizer.get_vocab()),
    ClassBug("Nougat", ".*specific-text", "the pre-tokenizer silently removes one literal text",
             lambda tokenizer: not tokenizer.tokenize("SPL1T-TH1S-Pl3A5E")),
    ClassBug("SeamlessM4T", "language-codes encode-", "assigning tgt_lang makes encode treat texts as targets",
             is_left_in_target_mode),
    ClassBug("Siglip", "added-token-atomic ids", "a single_word token is not matched at the start of a text",
             lambda tokenizer: tokenizer.add_tokens(AddedToken("qz", single_word=True))
             and "qz" not in tokenizer.tokenize("qz")),
    ClassBug("Udop", "text-target ids", "split_special_tokens of a call with text_target applies to later calls",
             is_changed_by_split_target),
    ClassBug("Vits", "round-trip with-added-tokens", "after an added token, decode returns the blanks and not the text",
             lambda tokenizer: tokenizer.add_tokens("qz") and "b" not in decode_round_trip(tokenizer, "qzb")),
    ClassBug("Vits", "added-token-atomic (ids|several):added-token.added-tokens",
             "the filter of unknown characters also removes those of an added token, which then never matches",
             lambda tokenizer: tokenizer.add_tokens("qzč") and "qzč" not in tokenizer.tokenize("qzč")),
    ClassBug("Wav2Vec2Phoneme", ".* raises-ValueError", "decoding no ids raises ValueError",
             lambda tokenizer: is_raising(tokenizer.decode, [])),
)
# fmt: on
