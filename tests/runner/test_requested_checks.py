"""A check that the user names or requires is evaluated, on the tokenizer that it is reported for."""

import shutil
import time

import pytest

from tests.byte_tokenizer import ByteTokenizer
from tests.fingerprint_suites import WRAPPER_SOURCE
from tests.json_files import edit_json
from tokconform import check, diff
from tokconform.adapter_runtime.errors import TokconformError
from tokconform.record.run import record_suite
from tokconform.runner.plan import list_checks
from tokconform.runner.selection import is_required
from tokconform.runner.settings import Settings
from tokconform.suite.model import Case, Suite


@pytest.fixture
def corpus(tmp_path):
    (path := tmp_path / "corpus.txt").write_text("the water\n")
    return path


@pytest.fixture
def files(tmp_path, fixtures):
    return [shutil.copy(fixtures / "byte-bpe/tokenizer.json", tmp_path / name) for name in ("old.json", "new.json")]


@pytest.mark.parametrize("options", [{"only": ["same-ids", "same-vocabulary"]}, {"require": "same-vocabulary"}])
def test_vocabulary_is_compared_with_a_corpus(files, corpus, options):
    edit_json(
        files[1],
        lambda document: document["added_tokens"].append({**document["added_tokens"][0], "id": 660, "content": "<x>"}),
    )
    report = diff(*files, corpus=corpus, **options)
    assert (report["same-ids"].status, report["same-vocabulary"].status) == ("passed", "failed")


@pytest.mark.parametrize("only", [(), "same-framing"])
def test_settings_are_compared_with_a_corpus(files, corpus, only):
    for path, direction in zip(files, ("Right", "Left"), strict=True):
        truncation = {"direction": direction, "max_length": 99, "strategy": "LongestFirst", "stride": 0}
        edit_json(path, lambda document, truncation=truncation: document.update(truncation=truncation))
    assert diff(*files, corpus=corpus, only=only)["same-framing"].findings[0].cause == "setting:truncation_side"


def test_class_rename_does_not_hide_missing_token():
    old_namespace, new_namespace = {}, {}
    exec(WRAPPER_SOURCE, old_namespace)
    exec(WRAPPER_SOURCE.replace("ByteTokenizer", "Renamed").replace("eos_token_id", "size"), new_namespace)
    report = diff(old_namespace["create"](), new_namespace["create"](), only="same-special-ids")
    assert report["same-special-ids"].findings[0].cause == "eos-token"


def test_corpus_findings_are_attributed_to_their_tokenizer(tmp_path, corpus):
    class LossyTokenizer(ByteTokenizer):
        def decode(self, ids):
            return super().decode(ids).replace("water", "wet")

    (suite := tmp_path / "s.tok.yaml").write_text("properties: [round-trip]")
    report = check(suite, tokenizer=[ByteTokenizer(), LossyTokenizer()], corpus=corpus)
    assert [result.status for result in report.results] == ["passed", "failed"]
    with pytest.raises(TokconformError, match="2 tokenizers are named ByteTokenizer"):
        check(suite, tokenizer=[ByteTokenizer(), ByteTokenizer()], corpus=corpus)


@pytest.mark.parametrize(("pattern", "expected_status"), [("chat-*", 2), ("chat-case", 0)])
def test_record_keeps_a_required_glob_that_matches_a_case(files, tmp_path, pattern, expected_status):
    (suite := tmp_path / "s.tok.yaml").write_text(
        f"tokenizer: old.json\nproperties: [chat-prefix]\nrequire: {pattern}\n"
        "cases: [{name: chat-case, text: a, expect: {ids: [64]}}]\n"
        "fingerprint: {version: 2, library: tokenizers, parts: {pad-id: '657'}}\n"
    )
    outcome = record_suite(suite, Settings(effort="quick"), False, False, lambda *_: None)
    assert (outcome.report["chat-prefix"].status == "error") == bool(expected_status)


def test_many_required_names_are_matched_quickly():
    names = [f"case {index}" for index in range(20_000)]
    suite = Suite(cases=[Case(name, None, ()) for name in names], require=[(name, None) for name in names])
    start_time, settings = time.process_time(), Settings()
    assert list_checks(suite, settings) and all(is_required(name, suite, settings) for name in names)
    assert time.process_time() - start_time < 5  # quadratic matching of names against patterns takes minutes
