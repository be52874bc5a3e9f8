"""The work that a corpus diff omits on bare files changes no count and no cause."""

import pytest
from tokenizers import Tokenizer, normalizers

from tests.corpus.inputs import BERT_SPEC, NEW_SPEC, OLD_SPEC, generate_sentences, write_lines
from tokconform import diff
from tokconform.adapter_runtime.libraries.tokenizers import TokenizersAdapter
from tokconform.adapter_runtime.pipeline import Pipeline
from tokconform.comparison.pair import Pair

DIGITS_PRE_TOKENIZER = Tokenizer.from_file(OLD_SPEC).pre_tokenizer


def summarize_diff(old, new, corpus):
    report = diff(old, new, corpus=corpus)
    findings = [(result.id, finding) for result in report.results for finding in result.findings]
    return report.corpus, [(id, finding.cause, finding.count, finding.location) for id, finding in findings]


@pytest.mark.parametrize(
    ("spec", "stage", "value"),
    [
        (NEW_SPEC, "pre_tokenizer", DIGITS_PRE_TOKENIZER),
        (NEW_SPEC, "normalizer", normalizers.NFD()),
        (BERT_SPEC, "post_processor", None),
    ],
)
def test_report_equals_that_of_sides_with_state(tmp_path, monkeypatch, spec, stage, value):
    new = Tokenizer.from_file(spec)
    setattr(new, stage, value)
    corpus = write_lines(tmp_path / "a.txt", [*generate_sentences(50) * 2, "<|endoftext|> 1 é"])
    summary = summarize_diff(spec, new, corpus)
    monkeypatch.setattr(TokenizersAdapter, "is_only_data", False)
    monkeypatch.setattr(Pair, "_differ_only_in_pipeline", False)
    assert summary[1] and summary == summarize_diff(spec, new, corpus)


def test_repeated_rows_are_encoded_once_and_stages_are_not_run(tmp_path, monkeypatch):
    texts, encode_batch = [], TokenizersAdapter.encode_batch

    def record_texts(self, batch, **options):
        texts.extend(batch)
        return encode_batch(self, batch, **options)

    monkeypatch.setattr(TokenizersAdapter, "encode_batch", record_texts)
    monkeypatch.delattr(Pipeline, "find_first_differing_stage")
    row = "the water is low " * 500 + "1 " + "the water is low " * 500
    new = Tokenizer.from_file(NEW_SPEC)
    new.pre_tokenizer = DIGITS_PRE_TOKENIZER
    [finding] = diff(NEW_SPEC, new, corpus=write_lines(tmp_path / "a.txt", [row] * 3))["same-ids"].findings
    assert (finding.cause, finding.count, finding.location.line) == ("pre-tokenizer:Digits", 3, 1)
    assert [text for text in texts if len(text) > len(row) // 4] == [row, row]
