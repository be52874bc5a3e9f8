"""Suites with a fingerprint, and inputs for tests that change a fingerprinted tokenizer."""

import json
from dataclasses import replace

from tokconform.adapter_runtime.declarations.file_entries import read_declared_entries
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.suite.digests import FEATURES, compute_fingerprint
from tokconform.suite.splice import parse_suite, rewrite_suite

RARE_RULE = {"type": "Replace", "pattern": {"String": "xq zj"}, "content": ""}
WRAPPER_SOURCE = """
class ByteTokenizer:
    eos_token_id = 256
    def encode(self, text): return list(text.encode())
    def decode(self, ids): return bytes(id for id in ids if id < 256).decode(errors="replace")
create = ByteTokenizer
"""


def write_fingerprint_suite(directory, spec, version=2, extra_keys="properties: none\n", **fields):
    """Write a suite with the quick parts of the fingerprint of `spec`. `fields` override the fingerprint's fields."""
    path, text = directory / "gate.tok.yaml", f"tokenizer: {json.dumps(str(spec))}\n{extra_keys}"
    suite = parse_suite(str(path), text)
    adapter = suite.tokenizer.load()
    files = read_declared_entries(adapter, suite.tokenizer) if version == 2 else {}
    fingerprint = compute_fingerprint(
        TokenizerUnderTest(adapter), {"normalizer", "defaults", *FEATURES}, version, files
    )
    path.write_text(rewrite_suite(text, replace(suite, fingerprint=replace(fingerprint, **fields))), "utf-8")
    return path
