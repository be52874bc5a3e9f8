"""An adapter for tokie, whose `encode` adds no special tokens and whose `decode` takes a NumPy array."""

import numpy
import tokie

from tokconform import Adapter


class Tokie(Adapter):
    compiled = True

    def __init__(self, file):
        self.wrapped = tokie.Tokenizer.from_json(file)

    def encode(self, text, add_special_tokens=True):
        return (self.wrapped.encode_plus(text) if add_special_tokens else self.wrapped.encode(text)).tolist()

    def decode(self, ids, skip_special_tokens=False):
        return self.wrapped.decode(numpy.array(ids, numpy.uint32), skip_special_tokens)
