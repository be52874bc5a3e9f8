"""An adapter for a port whose methods have names of their own: splintr-rs, where `decode` drops special tokens."""

import splintr

from tokconform import Adapter


class Splintr(Adapter):
    compiled = True

    def __init__(self, file):
        self.wrapped = splintr.from_json(file)

    def encode(self, text, add_special_tokens=True):
        return self.wrapped.encode(text) if add_special_tokens else self.wrapped.encode_raw(text)

    def decode(self, ids, skip_special_tokens=False):
        return self.wrapped.decode(ids) if skip_special_tokens else self.wrapped.decode_with_special(ids)
