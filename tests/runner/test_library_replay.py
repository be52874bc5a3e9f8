"""A finding is a library bug only if it reproduces with the library's own class."""

import sys

import pytest
import tiktoken
from transformers import BertTokenizer, PreTrainedTokenizer

from tokconform import Adapter, check
from tokconform import load as load_tokenizer


def remove_separator(text):
    return [remove_separator(item) for item in text] if isinstance(text, list) else text.removesuffix("[SEP]")


class PassThroughTokenizer(BertTokenizer):
    def _encode_plus(self, *texts, **options):
        return super()._encode_plus(*texts, **options)


class SeparatorDroppingTokenizer(BertTokenizer):
    def _encode_plus(self, text, text_pair=None, **options):
        adds_single_text_template = text_pair is None and options.get("add_special_tokens", True)
        return super()._encode_plus(remove_separator(text) if adds_single_text_template else text, text_pair, **options)


class Wrapper:
    def __init__(self, tokenizer, prepare=str):
        self.tokenizer, self.prepare = tokenizer, prepare

    def encode(self, text, add_special_tokens=True, truncation=False, max_length=None):
        text = self.prepare(text) if add_special_tokens else text
        options = {"add_special_tokens": add_special_tokens, "truncation": truncation, "max_length": max_length}
        return self.tokenizer.encode(text, **options)


class PurePythonTokenizer(PreTrainedTokenizer):
    """A byte-level model in pure Python, on a base class that implements no model."""

    vocab_size = 256

    def __init__(self, repeats_eos=True):
        self.repeats_eos = repeats_eos
        super().__init__(bos_token="<s>", eos_token="</s>", pad_token="<pad>")

    def get_vocab(self):
        return {chr(id): id for id in range(256)} | self.added_tokens_encoder

    def _tokenize(self, text):
        return list(text.encode().decode("latin-1"))

    def _convert_token_to_id(self, token):
        return ord(token)

    def _convert_id_to_token(self, id):
        return chr(id)

    def build_inputs_with_special_tokens(self, first_ids, second_ids=None):
        ids = [self.bos_token_id, *first_ids, *(second_ids or ())]
        return ids if not self.repeats_eos and ids[-1] == self.eos_token_id else [*ids, self.eos_token_id]


def load_wrapper(fixtures):
    return Wrapper(BertTokenizer.from_pretrained(f"{fixtures}/wordpiece"), remove_separator)


def get_outcomes(tokenizer, id):
    return {finding.cause: finding.outcome for finding in check(tokenizer, only=id, effort="quick")[id].findings}


def patch_instance(tokenizer):
    encode_plus = tokenizer._encode_plus
    tokenizer._encode_plus = lambda text, text_pair=None, **options: encode_plus(
        remove_separator(text) if options["add_special_tokens"] else text, text_pair, **options
    )
    return tokenizer


@pytest.mark.parametrize(
    "load",
    [
        SeparatorDroppingTokenizer.from_pretrained,
        lambda path: patch_instance(BertTokenizer.from_pretrained(path)),
        lambda path: Wrapper(BertTokenizer.from_pretrained(path), remove_separator),
        lambda path: Wrapper(SeparatorDroppingTokenizer.from_pretrained(path)),
        lambda _: PurePythonTokenizer(repeats_eos=False),
    ],
    ids=["subclass", "patched instance", "wrapper", "wrapped subclass", "pure Python"],
)
def test_bug_in_user_code_fails(fixtures, load):
    assert get_outcomes(load(fixtures / "wordpiece"), "framing")["eos-not-repeated"] == "failed"


@pytest.mark.parametrize(
    "load",
    [
        PassThroughTokenizer.from_pretrained,
        lambda path: Wrapper(BertTokenizer.from_pretrained(path)),
        lambda _: PurePythonTokenizer(),
    ],
    ids=["subclass", "wrapper", "pure Python"],
)
def test_inherited_bug_is_library_bug(fixtures, load):
    assert get_outcomes(load(fixtures / "wordpiece"), "truncation")["max-length-below-frame"] == "library-bug"


class LengthLimitingTokenizer(BertTokenizer):
    """Fixes the library bug that the output exceeds a `max_length` that is too small for the special tokens."""

    def _encode_plus(self, *texts, **options):
        if options.get("max_length") == 1:
            raise ValueError("max_length is less than the number of special tokens")
        return super()._encode_plus(*texts, **options)


class RegressedTokenizer(LengthLimitingTokenizer):
    _encode_plus = BertTokenizer._encode_plus


class NestedPassThroughTokenizer(PassThroughTokenizer):
    def _encode_plus(self, *texts, **options):
        return super()._encode_plus(*texts, **options)


@pytest.mark.parametrize(
    ("tokenizer_class", "outcome"), [(RegressedTokenizer, "failed"), (NestedPassThroughTokenizer, "library-bug")]
)
def test_bug_is_inherited_only_if_every_base_class_has_it(fixtures, tokenizer_class, outcome):
    tokenizer = tokenizer_class.from_pretrained(fixtures / "wordpiece")
    assert get_outcomes(tokenizer, "truncation")["max-length-below-frame"] == outcome


def test_served_wrapper_is_replayed_on_wrapped_tokenizer(fixtures):
    served = load_tokenizer(f"cmd:{sys.executable} -m tokconform serve 'py:{__file__}:load_wrapper {fixtures}'")
    assert get_outcomes(served, "framing")["eos-not-repeated"] == "failed"
    assert get_outcomes(served, "truncation")["max-length-below-frame"] == "library-bug"


def test_adapter_that_only_declares_library_version_has_no_library_bugs():
    class CustomAdapter(Adapter):
        versions = {"tiktoken": tiktoken.__version__}

        def encode(self, text):
            return [0] * len(text)

        def get_vocab(self):
            return {"a": 0, "b": 2}

    assert get_outcomes(CustomAdapter(), "vocabulary-bijective")["gap"] == "failed"
