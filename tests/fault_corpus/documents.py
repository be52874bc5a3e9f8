"""Builders of the transformers classes that take words, tables or entities. `cls` may be a subclass."""

import transformers

from tests.fault_corpus.fixture_files import FIXTURES, read_json

TAGS = {"html": 0, "body": 1, "div": 2, "li": 3, "span": 4}


def read_model(name):
    return read_json(FIXTURES / name)["model"]


def read_byte_bpe():
    model = read_model("pipelines/roberta.json")
    merges = [tuple(merge.split(" ") if isinstance(merge, str) else merge) for merge in model["merges"]]
    return {"vocab": model["vocab"], "merges": merges}


def read_unigram(name):
    return [tuple(entry) for entry in read_model(f"pipelines/{name}.json")["vocab"]]


def build_layoutlmv2(directory, cls=transformers.LayoutLMv2Tokenizer):
    return cls(vocab=read_model("wordpiece/tokenizer.json")["vocab"])


def build_layoutlmv3(directory, cls=transformers.LayoutLMv3Tokenizer):
    return cls(**read_byte_bpe())


def build_layoutxlm(directory, cls=transformers.LayoutXLMTokenizer):
    return cls(vocab=read_unigram("xlm-roberta"))


def build_udop(directory, cls=transformers.UdopTokenizer):
    return cls(vocab=read_unigram("t5"))


def build_markuplm(directory, cls=transformers.MarkupLMTokenizer):
    return cls(tags_dict=TAGS, **read_byte_bpe())


def build_tapas(directory, cls=transformers.TapasTokenizer):
    vocab = read_model("wordpiece/tokenizer.json")["vocab"]
    path = directory / "vocab.txt"
    path.write_text("\n".join([*sorted(vocab, key=vocab.get), "[EMPTY]", ""]), encoding="utf-8")
    return cls(str(path))


def build_luke(directory, cls=transformers.LukeTokenizer, **arguments):
    return cls.from_pretrained(str(FIXTURES / "luke"), **arguments)
