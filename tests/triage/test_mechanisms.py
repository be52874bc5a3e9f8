"""A cause names the mechanism of a bug, and triage does a bounded amount of work."""

import re
import unicodedata
from functools import partial

import pytest

from tests.byte_tokenizer import ByteTokenizer
from tests.comparison.quick_diffs import PortAdapter
from tokconform import check, diff, load
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.pair import Pair
from tokconform.triage.budget import TriageBudget
from tokconform.triage.causes import Evaluation, deduplicate_findings
from tokconform.triage.shrinking import standardize_call


@pytest.fixture
def byte_bpe(fixtures):
    return fixtures / "byte-bpe/tokenizer.json"


def compare_ids(old, new, **options):
    return diff(old, new, only="same-ids", effort="quick", **options)["same-ids"].findings


@pytest.mark.parametrize(
    ("preprocess", "cause"),
    [
        (partial(unicodedata.normalize, "NFC"), "ids:applies-NFC"),
        (partial(unicodedata.normalize, "NFKD"), "ids:applies-NFKD"),
        (str.casefold, "ids:uppercase"),
        (lambda text: " ".join(text.split()), "ids:whitespace"),
        (lambda text: text[:100], "ids:long-text"),
        (partial(re.sub, r"\w{60}", ""), "ids:long-word"),
        (partial(re.sub, r"<\|endoftext\|>", ""), "ids:dropped-special-token"),
        (partial(re.sub, r"<\|endoftext\|>", r"\g<0>\g<0>"), "ids:doubled-special-token"),
    ],
)
def test_one_bug_has_one_cause(byte_bpe, preprocess, cause):
    assert [finding.cause for finding in compare_ids(byte_bpe, PortAdapter(byte_bpe, preprocess))] == [cause]


def test_missing_normalization_is_named_and_hides_no_other_bug(byte_bpe):
    old = PortAdapter(byte_bpe, partial(unicodedata.normalize, "NFKC"))
    new = PortAdapter(byte_bpe, lambda text: text.replace("\t", ""))
    assert {finding.cause for finding in compare_ids(old, new)} == {"ids:omits-NFKC", "ids:tab"}


def test_reordering_of_new_marks_is_not_named_as_split(byte_bpe):
    """Unicode 7.0 added U+1AB0, so the NFC of an older release does not move it."""
    new = PortAdapter(byte_bpe, lambda text: text.replace("\u1ab0\u0323", "\u0323\u1ab0"))
    [finding] = Pair(TokenizerUnderTest(load(byte_bpe)), TokenizerUnderTest(new)).find_causes(["x \u1ab0\u0323"])
    assert (finding.cause, finding.former_causes) == ("ids:unicode-normalization", ("ids:split-at-new-characters",))


def test_dropped_token_of_wrapper_is_known_by_its_former_cause(byte_bpe):
    inner = load(byte_bpe)

    class Wrapper:
        def encode(self, text):
            return inner.encode(text.replace("<|endoftext|>", ""))

        def decode(self, ids):
            return inner.decode(ids)

    known_failures = [{"check": "same-ids", "cause": "ids:long-word", "reason": "why"}]
    [finding] = compare_ids(byte_bpe, Wrapper(), known_failures=known_failures)
    assert (finding.cause, finding.severity) == ("ids:dropped-special-token", "known")


def test_special_token_dropped_from_long_text_is_named():
    class Wrapper(ByteTokenizer):
        vocab_size, eos_token_id = 257, 256

        def encode(self, text, add_special_tokens=True):
            ids = super().encode(text)
            return [*ids, 256] if add_special_tokens and len(ids) < 64 else ids

        def decode(self, ids):
            return super().decode([id for id in ids if id < 256])

    findings = check(Wrapper(), only="framing", effort="quick")["framing"].findings
    assert [finding.cause for finding in findings] == ["ids:dropped-special-token"]


def test_work_is_bounded_if_nothing_shrinks():
    texts = ["".join(chr(0x4E00 + (start + index) % 9_000) for index in range(5_000)) for start in range(30)]
    findings = {text: Finding(text, symptom=f"kind-{index}") for index, text in enumerate(texts)}
    lengths = []

    def evaluate_inputs(inputs):
        lengths.extend(len(input.text) for input in inputs)
        return Evaluation(len(inputs), [findings[input.text] for input in inputs if input.text in findings])

    tokenizer = TokenizerUnderTest(load(ByteTokenizer()))
    assert len(deduplicate_findings(findings.values(), evaluate_inputs, tokenizer)) == len(texts)
    assert sum(lengths) < 1.5 * TriageBudget().remaining


def test_truncating_call_is_standardized():
    def is_failing(input):
        limit = input.options.get("max_length") or input.settings.get("model_max_length")
        return bool(limit and len(input.text.split()) > limit)

    expected = Input("a a", options={"max_length": 1, "truncation": True})
    assert standardize_call(Input("x ? !", settings={"model_max_length": 2}), is_failing, "a") == expected
