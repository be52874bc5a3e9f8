"""A wrapper's interface is inferred by probing it."""

from pathlib import Path
from string import printable

import numpy
import pytest
from tokenizers import Tokenizer, decoders, models

from tokconform import check, diff, load
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inputs import AddedToken

EXAMPLES = Path(__file__).parents[3] / "examples"
BERT_SPEC = f"py:{EXAMPLES}/bert_wrapper/bert_wrapper.py:create_%stokenizer %s/wordpiece"
SENTENCEPIECE_SPEC = (
    f"py:{EXAMPLES}/sentencepiece_wrapper/piece_wrapper.py:%sPieceTokenizer %s/sentencepiece/no-bos.model"
)


def get_causes(report, severity="failed"):
    return {
        (result.id, finding.cause)
        for result in report.results
        for finding in result.findings
        if finding.severity == severity
    }


def get_evaluated_ids(report):
    return {result.id for result in report.results if result.checked}


@pytest.mark.needs("torch")
def test_transformers_wrapper_bugs_are_found(fixtures):
    report = check(BERT_SPEC % ("", fixtures), effort="quick")
    assert get_causes(report) == {("vocabulary-size", "added-tokens-not-counted")}
    assert ("truncation", "max-length-below-frame") in get_causes(report, "warned")
    assert len(get_evaluated_ids(report)) >= 15
    assert "get_vocab_size" in report.tokenizers[0].notes[0]
    assert check(BERT_SPEC % ("fixed_", fixtures), effort="quick").ok


def test_sentencepiece_wrapper_bugs_are_found(fixtures):
    report = check(SENTENCEPIECE_SPEC % ("", fixtures), effort="quick")
    assert get_causes(report) >= {("ids-in-range", "negative"), ("round-trip", "raises-IndexError:empty")}
    fixed_report = check(SENTENCEPIECE_SPEC % ("Fixed", fixtures), effort="quick")
    assert fixed_report.ok
    assert len(get_evaluated_ids(fixed_report)) >= 15


class BaseWrapper:
    def __init__(self, tokenizer):
        self.tokenizer = tokenizer

    def decode(self, ids):
        return self.tokenizer.decode(ids)


class AlwaysPads(BaseWrapper):
    def encode(self, text):
        return dict(self.tokenizer(text, padding="max_length", max_length=40, truncation=True, return_tensors="np"))


class AlwaysPadsLeftWithoutMask(BaseWrapper):
    def encode(self, text):
        return numpy.array(
            self.tokenizer.encode(text, padding="max_length", padding_side="left", max_length=40, truncation=True)
        )


class TreatsFalseAsDefault(BaseWrapper):
    def encode(self, text, padding=None, truncation=None, max_length=None):
        return self.tokenizer(
            text, padding=padding or "max_length", truncation=truncation or True, max_length=max_length or 40
        )


class ForwardsKeywords(BaseWrapper):
    def encode(self, text, **options):
        return self.tokenizer.encode(text, **options)

    def decode(self, ids, **options):
        return self.tokenizer.decode(ids, **options)


class PadsBatches(BaseWrapper):
    def encode(self, text):
        return self.tokenizer.encode(text)

    def encode_batch(self, texts):
        return dict(self.tokenizer(list(texts), padding=True)) if texts else {"input_ids": []}


class PadsBatchesWithoutMask(PadsBatches):
    def encode_batch(self, texts):
        return numpy.array(super().encode_batch(texts)["input_ids"])


class PreprocessesInput(BaseWrapper):
    def preprocess(self, text):
        return text.replace("ё", "e").replace("1", "0")

    def encode(self, text):
        return self.tokenizer.encode(self.preprocess(text))


class AddsPrompt(BaseWrapper):
    def encode(self, text):
        return self.tokenizer.encode("ask: " + text)


class ShiftsIds(BaseWrapper):
    def encode(self, text):
        return [id + 1 for id in self.tokenizer.encode(text)]

    def decode(self, ids):
        return self.tokenizer.decode([id - 1 for id in ids])


class OnlyEncodes:
    def __init__(self, tokenizer):
        self.encode = lambda text: tuple(tokenizer.encode(text))


@pytest.mark.parametrize(
    "wrapper_class",
    [
        AlwaysPads,
        AlwaysPadsLeftWithoutMask,
        TreatsFalseAsDefault,
        ForwardsKeywords,
        PadsBatches,
        PadsBatchesWithoutMask,
        PreprocessesInput,
        AddsPrompt,
        ShiftsIds,
        OnlyEncodes,
    ],
)
def test_conforming_wrapper_passes(wrapper_class, fixtures):
    report = check(wrapper_class(load(fixtures / "wordpiece").wrapped), effort="quick")
    assert get_causes(report) == set()
    assert get_evaluated_ids(report) >= {"framing", "nothing-lost", "ids-in-range", "batch-equals-single", "stateless"}


class DropsTabs(AlwaysPads):
    def encode(self, text):
        return super().encode(text.replace("\t", ""))


def test_wrapper_is_evaluated_instead_of_wrapped_tokenizer(fixtures):
    report = check(
        DropsTabs(load(fixtures / "wordpiece").wrapped), only=["round-trip", "matches-files"], effort="quick"
    )
    assert {id for id, _ in get_causes(report)} == {"round-trip", "matches-files"}


def test_truncating_wrapper_is_compared_on_texts_that_fit(fixtures):
    tokenizer = load(fixtures / "wordpiece").wrapped
    assert (
        diff(AlwaysPads(tokenizer), AlwaysPads(tokenizer), only="same-ids", effort="quick")["same-ids"].checked > 1000
    )
    assert diff(AlwaysPads(tokenizer), DropsTabs(tokenizer), only="same-ids", effort="quick").exit_status == 1


def test_eos_padding_is_distinguished_from_eos_in_text(fixtures):
    tokenizer = load(fixtures / "byte-bpe").wrapped
    tokenizer.pad_token = tokenizer.eos_token
    assert get_causes(check(PadsBatchesWithoutMask(tokenizer), effort="quick")) == set()


def test_token_that_preprocessing_changes_is_not_added():
    class LowercasingWrapper:
        def __init__(self):
            self.backend = Tokenizer(models.BPE({letter: id for id, letter in enumerate(printable)}, []))
            self.backend.decoder = decoders.Fuse()

        def encode(self, text):
            return self.backend.encode(text.lower()).ids

        def decode(self, ids):
            return self.backend.decode(ids)

    with pytest.raises(Unsupported, match="changes the text"):
        load(LowercasingWrapper()).add_tokens([AddedToken("<new>"), AddedToken("[NEW]")])
