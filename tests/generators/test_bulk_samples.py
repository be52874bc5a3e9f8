"""The bulk texts bypass a class only if it adds nothing to its backend."""

import pytest
from transformers import AutoTokenizer, CLIPTokenizer

from tokconform import check
from tokconform.generators import systematic

RARE_CHARACTER = "\U0009abcd"


def drop_character(method):
    def call_method(*args, **kwargs):
        decoded = method(*args, **kwargs)
        return decoded.replace(RARE_CHARACTER, "")

    return call_method


@pytest.mark.parametrize("owner", ["instance", "base class"])
def test_patched_method_receives_bulk_texts(fixtures, monkeypatch, owner):
    monkeypatch.setattr(systematic, "ALL_CODE_POINTS", (range(0x9AB00, 0x9AC00),))
    tokenizer = AutoTokenizer.from_pretrained(fixtures / "byte-bpe")
    target = tokenizer if owner == "instance" else next(cls for cls in type(tokenizer).mro() if "_decode" in vars(cls))
    monkeypatch.setattr(target, "_decode", drop_character(target._decode))
    result = check(tokenizer, only="round-trip")["round-trip"]
    assert RARE_CHARACTER in [finding.input.text for finding in result.findings]


def test_class_that_patches_its_backend_is_not_bypassed():
    tokenizer = CLIPTokenizer({"<|startoftext|>": 0, "<|endoftext|>": 1, "a</w>": 2, "-</w>": 3}, [])
    assert check(tokenizer, only="round-trip", effort="quick").exit_status == 0
