"""The attributes of a user's adapter do not collide with those of the built-in adapters."""

import pytest

import tokconform


class ByteAdapter(tokconform.Adapter):
    special_ids = {"eos": 1, "pad": 0}

    def __init__(self, attribute_name):
        setattr(self, attribute_name, object())

    def encode(self, text):
        return list(text.encode(errors="replace"))


@pytest.mark.parametrize("attribute_name", ["backend", "inner"])
def test_diff_ignores_attribute_that_holds_users_tokenizer(attribute_name):
    old, new = ByteAdapter(attribute_name), ByteAdapter(attribute_name)
    report = tokconform.diff(old, new, only=["same-framing"], effort="quick")
    assert report["same-framing"].status == "passed"
