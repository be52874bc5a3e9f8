"""A report shows at most three characters of a corpus's row, unless `show_text` is set."""

import json
import re

import pytest
from tokenizers import Tokenizer

from tests.corpus.adapters import ByteAdapter, create_raising_adapter
from tests.corpus.inputs import BERT_SPEC, write_lines
from tokconform import Unsupported, check, diff
from tokconform.properties.registry import PROPERTIES, Clause, Property

PRIVATE_ROW = "Quentin Voss pays with 4929-7583 on the first of each month, as agreed"


@pytest.fixture
def corpus(tmp_path):
    return write_lines(tmp_path / "a.txt", ["the cat", PRIVATE_ROW])


def create_replacing_adapter(pattern):
    return ByteAdapter(lambda text: re.sub(pattern, "#", text))


def run_diff_and_check(tokenizer, **options):
    return diff(ByteAdapter(), tokenizer, **options), check(tokenizer, only="round-trip", **options)


@pytest.mark.parametrize(("pattern", "example"), [(r"\d{4}-\d{4}", "1111-1111"), (r"[A-Z][a-z]{6} [A-Z]", "Aaaaaaa A")])
def test_example_is_rewritten_to_plain_characters(corpus, pattern, example):
    for report in run_diff_and_check(create_replacing_adapter(pattern), corpus=corpus):
        [finding] = report.results[0].findings
        assert (finding.input.text, finding.location.line) == (example, 2) and example in finding.case
        assert finding.expected in (example, list(example.encode()))


def test_example_that_cannot_be_anonymized_needs_show_text(corpus):
    for report in run_diff_and_check(create_replacing_adapter("Voss"), corpus=corpus):
        [finding] = report.results[0].findings
        assert (finding.input.texts, finding.expected, finding.case, finding.pieces) == ([], None, "", {})
        assert "--show-text" in finding.message and "Voss" not in repr(report)
    for report in run_diff_and_check(create_replacing_adapter("Voss"), corpus=corpus, show_text=True):
        assert report.results[0].findings[0].input.text == "Voss"


def test_three_characters_are_shown(corpus):
    for report in run_diff_and_check(create_replacing_adapter("Vos"), corpus=corpus):
        assert report.results[0].findings[0].input.text == "Vos"


@pytest.mark.parametrize("error_type", [ValueError, Unsupported])
@pytest.mark.parametrize("no_text", [False, True])
def test_exception_message_is_hidden(tmp_path, error_type, no_text):
    path = write_lines(tmp_path / "a.txt", [PRIVATE_ROW])
    for report in run_diff_and_check(create_raising_adapter("Quentin", error_type), corpus=path, no_text=no_text):
        assert not report.ok and "Quen" not in repr(report)


def test_show_text_shows_the_exception_message(corpus):
    for report in run_diff_and_check(create_raising_adapter("Quentin", ValueError), corpus=corpus, show_text=True):
        assert "cannot encode Quentin" in report.results[0].findings[0].message


def test_internal_error_is_reported_without_its_message(corpus, monkeypatch):
    def look_up_text(tokenizer, samples):
        return [{}[text] for text in samples.texts if text == PRIVATE_ROW]

    monkeypatch.setitem(PROPERTIES, "look-up", Property("look-up", "", clauses=[Clause(look_up_text)]))
    report = check(ByteAdapter(), only="look-up", corpus=corpus)
    assert (report.exit_status, report["look-up"].outcome) == (2, "internal-error")
    assert report["look-up"].reason.startswith("KeyError (at test_privacy.py:") and "Quen" not in repr(report)


def test_another_row_in_the_output_is_hidden(tmp_path):
    """The cache is keyed by length, so a rewritten example gets the ids of a real row."""
    path = write_lines(tmp_path / "a.txt", ["Quentin Voss owes money", "A row of the same size."])
    cache = {}
    tokenizer = ByteAdapter(lambda text: cache.setdefault(len(text), text) if len(text) == 23 else text)
    for report in run_diff_and_check(tokenizer, corpus=path):
        assert report.exit_status == 1
        assert "Quen" not in repr(report) and str(list(b"Quen"))[1:-1] not in repr(report)


def test_stored_id_of_a_long_token_is_hidden(tmp_path):
    tokenizer = Tokenizer.from_file(BERT_SPEC)
    word = max(sorted(filter(str.isalpha, tokenizer.get_vocab())), key=len)
    path = write_lines(tmp_path / "a.jsonl", [json.dumps({"text": word, "ids": tokenizer.encode("a").ids})])
    [hidden], [shown] = (
        diff("column:ids", BERT_SPEC, corpus=path, show_text=show_text)["same-ids"].findings
        for show_text in (False, True)
    )
    assert (hidden.actual, hidden.pieces, shown.actual) == (None, {}, tokenizer.token_to_id(word))
