"""Tokenizers with bugs. Release 0.2.0 wrote the suites in this directory with `record --baseline --effort quick`."""

import re
import unicodedata


class Reference:
    def encode(self, text):
        return list(self._corrupt_text(text).encode())

    def _corrupt_text(self, text):
        return text


class Composing(Reference):
    def _corrupt_text(self, text):
        return unicodedata.normalize("NFC", text)


class ComposingAndDroppingCharacter(Composing):
    def _corrupt_text(self, text):
        return super()._corrupt_text(text).replace("中", "")


class DroppingMarks(Reference):
    def _corrupt_text(self, text):
        return re.sub("(?<=[a-z])\u0301", "", text)


class Truncating(Reference):
    def _corrupt_text(self, text):
        return text[:100]


class TruncatingEarlier(Reference):
    def _corrupt_text(self, text):
        return text[:20]
