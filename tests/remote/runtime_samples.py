"""Tokenizers and properties for tests of `--python`. They need only the standard library, and run on Python 3.10."""

import logging
import os
import re
import sys
import time
import warnings
from copy import copy
from dataclasses import replace
from pathlib import Path

from tokconform import Adapter, AddedToken, Finding, Input, Unsupported, assume, load, register_property


class ByteTokenizer:
    def encode(self, text):
        return list(text.encode())

    def decode(self, ids):
        return bytes(ids).decode(errors="replace")


class TabCharacterError(ValueError):
    pass


class CachingTokenizer(ByteTokenizer):
    """Return the cached list itself, which the caller may modify."""

    def __init__(self):
        self.cache = {}

    def encode(self, text):
        return self.cache.setdefault(text, super().encode(text))


class BrokenTokenizer(ByteTokenizer):
    """Raise on a tab, and keep the state of a decode call in an attribute."""

    def encode(self, text):
        if "\t" in text:
            raise TabCharacterError("tabs are not supported")
        return super().encode(text)

    def decode(self, ids):
        self.ids = ids
        return self.decode_stored_ids()

    def decode_stored_ids(self):
        return super().decode(self.ids)


class QuadraticTokenizer(ByteTokenizer):
    def encode(self, text):
        deadline = time.process_time() + text.count("1") ** 2 / 1e8
        while time.process_time() < deadline:
            pass
        return super().encode(text)


class InvalidPatternTokenizer(ByteTokenizer):
    def encode(self, text):
        return super().encode(re.sub("(", "", text))


class UppercaseBatchTokenizer(ByteTokenizer):
    def decode_batch(self, rows):
        return [self.decode(ids).upper() for ids in rows]


class NoisyTokenizer(ByteTokenizer):
    def encode(self, text):
        print("encoding")
        if "\t" in text:
            logging.error("a tab")
            warnings.warn("a tab", stacklevel=1)
        return super().encode(text)


class CrashingTokenizer(ByteTokenizer):
    def __init__(self, mode):
        self.mode = mode
        with Path("pids").open("a") as file:
            print(os.getpid(), file=file)

    def encode(self, text):
        if text == "boom":
            print("fatal error in encode", file=sys.stderr, flush=True)
            {"abort": os.abort, "exit": lambda: os._exit(7), "hang": lambda: time.sleep(60)}[self.mode]()
        return super().encode(text)


class ByteAdapter(Adapter):
    added_tokens = {0: AddedToken("\0", special=True)}

    def __init__(self):
        self.inner_adapter = load(ByteTokenizer())

    @property
    def versions(self):
        return {"python": "{}.{}".format(*sys.version_info)}

    def encode(self, text):
        return self.inner_adapter.ids_of(text)

    def decode(self, ids):
        return self.inner_adapter.run_decode(ids)

    def get_vocab(self):
        raise Unsupported("the vocabulary is private")


def remove_tabs(text):
    return text.replace("\t", "")


@register_property("one-id-per-character")
def check_one_id_per_character(tokenizer, samples):
    """Every character is one token."""
    for sample in samples.where(text.isalpha() for text in samples.texts):
        if len(sample.ids) != len(sample.text):
            yield Finding(sample.text, "a character is split", actual=sample.ids, output="ids")


@register_property("ascii-length", draw=lambda draw: Input(draw.text()), takes=("text",))
def check_ascii_length(tokenizer, input):
    assume(input.text.isascii())
    assert isinstance(tokenizer.wrapped, ByteTokenizer)
    assert len(tokenizer.ids_of(input.text)) == len(input.text)


@register_property("typo")
def check_typo(tokenizer, samples):
    return samples.missing_attribute


@register_property("own-adapter", inputs=lambda _: [Input("a")])
def check_own_adapter(tokenizer, input):
    assume(isinstance(tokenizer, ByteAdapter))
    yield replace(Finding(input), cause=type(copy(tokenizer)).__name__)


@register_property("own-bug", inputs=lambda _: [Input("a")])
def check_own_bug(tokenizer, input):
    return input.options["missing"]
