"""Source code and a runner for the projects that tests create with `pytester`."""

BYTE_TOKENIZER_SOURCE = """\
from tokconform import TokenizerTesterMixin

class ByteTokenizer:
    def __init__(self, dropped=""):
        self.dropped = dropped

    def encode(self, text):
        return list(text.replace(self.dropped, "").encode())

    def decode(self, ids):
        return bytes(ids).decode(errors="replace")
"""


def run_pytest(pytester, *arguments):
    return pytester.runpytest_subprocess("--tokconform-effort=quick", "-p", "no:cacheprovider", *arguments)
