"""The generated calls cover the combinations of options, and every property shares their results."""

import shlex
import sys
from collections import Counter
from contextlib import closing
from itertools import combinations, product
from pathlib import Path

import pytest
from transformers import BertTokenizer

from tests.fault_corpus.conforming.models import build_bert
from tokconform import Input, check, load, try_property
from tokconform.generators.covering_array import build_covering_array

WORDPIECE = str(Path(__file__).parents[2] / "fixtures" / "wordpiece")
CALL_PROPERTIES = ["truncation", "overflow-windows", "padding", "output-fields"]


def test_covering_array_has_every_pair_and_the_crossed_product():
    factors = {"a": range(5), "b": range(3), "c": [None, None, True], "d": "wxyz", "e": range(7)}
    array = build_covering_array(factors, ("a", "b", "c"), "seed")
    for names in [*combinations(factors, 2), ("a", "b", "c")]:
        assert {tuple(row[name] for name in names) for row in array} == set(product(*map(factors.get, names)))
    assert len(array) < 60


def test_properties_execute_each_call_once_and_do_not_depend_on_each_other(tmp_path):
    call_counts = Counter()

    class CountingTokenizer(BertTokenizer):
        def __call__(self, *texts, **options):
            encoded = super().__call__(*texts, **options)
            if options.get("return_overflowing_tokens"):
                call_counts[repr((texts, options, self.padding_side, self.truncation_side, self.model_max_length))] += 1
            return encoded

    tokenizer = build_bert(tmp_path, CountingTokenizer)
    together = check(tokenizer, only=CALL_PROPERTIES, effort="quick")
    assert call_counts
    assert [call for call, count in call_counts.items() if count > 1] == []
    alone = check(tokenizer, only="padding", effort="quick")
    assert alone["padding"].checked == together["padding"].checked > 0


@pytest.mark.parametrize("spec", [WORDPIECE, f"{WORDPIECE}/tokenizer.json"])
def test_case_takes_pairs_and_batches_of_split_words(spec, tmp_path):
    path = tmp_path / "words.tok.yaml"
    path.write_text(
        """\
properties: none
cases:
  - words: [a, the]
    pair_words: [a]
    expect: {word_ids: [null, 0, 1, null, 0, null], holds: word-ids}
  - batch_words: [[a], [a, the]]
    batch_pair_words: [[the], [a]]
    options: {padding: true}
    expect: {attention_mask: [[1, 1, 1, 1, 1, 0], [1, 1, 1, 1, 1, 1]], holds: padding}
"""
    )
    assert [result.status for result in check(path, tokenizer=spec).results] == ["passed", "passed"]


def test_rejecting_a_max_length_that_is_no_multiple_is_valid():
    options = {"padding": True, "pad_to_multiple_of": 8, "truncation": True, "max_length": 5}
    assert try_property("padding", load(WORDPIECE), Input("a a a a a", options=options)) == []


def test_subclass_may_return_further_fields_by_default(tmp_path):
    class AligningTokenizer(BertTokenizer):
        def __call__(self, *texts, **options):
            return super().__call__(*texts, **{"return_offsets_mapping": True, "return_length": True, **options})

    report = check(build_bert(tmp_path, AligningTokenizer), only="output-fields", effort="quick")
    assert report["output-fields"].status == "passed"


def test_wrongly_truncated_batch_fails_only_truncation(tmp_path):
    class UntruncatedBatchTokenizer(BertTokenizer):
        def __call__(self, text, *texts, **options):
            if isinstance(text, list) and not options.get("is_split_into_words"):
                options["truncation"] = False
            return super().__call__(text, *texts, **options)

    tokenizer = load(build_bert(tmp_path, UntruncatedBatchTokenizer))
    input = Input(batch=["a a a", "a"], options={"truncation": True, "max_length": 4})
    assert [finding.output for finding in try_property("truncation", tokenizer, input)] == ["ids"]
    assert try_property("batch-equals-single", tokenizer, input) == []


def test_protocol_carries_pairs_and_batches_of_split_words():
    command = shlex.join([sys.executable, "-m", "tokconform", "serve", f"{WORDPIECE}/tokenizer.json"])
    pair = Input(words=["a", "the"], pair_words=["a"])
    local = load(f"{WORDPIECE}/tokenizer.json")
    with closing(load(f"cmd:{command}")) as served:
        for input in (pair, pair.with_rows([pair, pair]), Input(batch_words=[["a"], ["a", "the"]])):
            expected, actual = (adapter.run(input, "word_ids") for adapter in (local, served))
            assert (actual["ids"], actual["word_ids"]) == (expected["ids"], expected["word_ids"])
