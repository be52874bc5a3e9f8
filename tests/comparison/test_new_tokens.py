"""`diff --allow-new-tokens`."""

import json
import shutil
import sys

import pytest
from transformers import AutoTokenizer

from tests.comparison.quick_diffs import get_causes, run_quick_diff
from tests.corpus.inputs import write_lines
from tests.trained_tokenizers import append_tokens, build_trained_tokenizer, prepend_pre_tokenizer
from tokconform import check

NEW_MERGES = [["e", "l"], ["el", "f"], ["Ġ", "z"], ["Ġz", "z"], ["r", "g"], ["i", "o"], ["t", "u"], ["Ð", "°"]]


def build_with_merges(is_first, edit=lambda document: None):
    def add_merges(document):
        model = document["model"]
        merges = [merge for merge in NEW_MERGES if "".join(merge) not in model["vocab"]]
        append_tokens(document, map("".join, merges))
        model["merges"] = merges + model["merges"] if is_first else model["merges"] + merges
        edit(document)

    return build_trained_tokenizer("byte-level", add_merges)


def diff_with_base(new, kind="byte-level", **options):
    return run_quick_diff(build_trained_tokenizer(kind), new, allow_new_tokens=True, **options)


def test_merges_placed_last_pass_and_report_the_changed_text():
    report = diff_with_base(build_with_merges(is_first=False))
    assert (get_causes(report), report.exit_status) == ({}, 0)
    assert (
        "are now split differently" in report.tokenizers[1].notes[-1] and ", 0 of" not in report.tokenizers[1].notes[-1]
    )


def test_merges_placed_first_make_old_tokens_unreachable():
    base, new = build_trained_tokenizer("byte-level"), build_with_merges(is_first=True)
    report = diff_with_base(new)
    assert get_causes(report) == {"same-reachability": ["old-tokens-unreachable"]}
    [finding] = report["same-reachability"].findings
    lost_count = sum(len(new.model.tokenize(token)) > 1 for token in base.get_vocab())
    assert lost_count > 10 and f" {lost_count} of the tokens" in finding.message
    assert "move them to the end" in finding.message


def swap_ids(document):
    vocabulary = document["model"]["vocab"]
    vocabulary["a"], vocabulary["b"] = vocabulary["b"], vocabulary["a"]


@pytest.mark.parametrize(
    ("edit", "check_id", "cause"),
    [
        (lambda document: append_tokens(document, ["Ġibuprofen"]), "same-reachability", "new-tokens-unreachable"),
        (lambda document: append_tokens(document, ["ĠÑ"]), "same-reachability", "new-tokens-unreachable"),
        (lambda document: document["model"]["merges"].pop(500), "same-reachability", "old-tokens-unreachable"),
        (swap_ids, "same-vocabulary", "renumbered"),
        (lambda document: document.update(normalizer={"type": "NFKC"}), "same-ids", "normalizer:NFKC"),
        (
            lambda document: prepend_pre_tokenizer(document, {"type": "Digits", "individual_digits": True}),
            "same-ids",
            "pre-tokenizer:Digits",
        ),
    ],
)
def test_other_change_fails(edit, check_id, cause):
    report = diff_with_base(build_with_merges(is_first=False, edit=edit), only=check_id)
    assert report.exit_status == 1 and cause in get_causes(report)[check_id]


@pytest.mark.parametrize("kind", ["byte-level", "metaspace", "wordpiece"])
def test_added_token_fails_only_if_it_shadows_old_tokens(kind):
    new = build_trained_tokenizer(kind)
    new.add_tokens(["ibuprofen"])
    new.add_special_tokens(["<pad>"])
    assert get_causes(diff_with_base(new, kind)) == {}
    new.add_tokens(["rror"])
    assert get_causes(diff_with_base(new, kind, only="same-reachability")) == {
        "same-reachability": ["old-tokens-unreachable"]
    }


def test_command_counts_the_changed_rows_of_a_corpus(cli, tmp_path):
    build_trained_tokenizer("byte-level").save(str(tmp_path / "base.json"))
    build_with_merges(is_first=False).save(str(tmp_path / "new.json"))
    write_lines(tmp_path / "a.txt", ["the file", "a zz", "the name", "the list"])
    run = cli("diff", "base.json", "new.json", "--allow-new-tokens", "--corpus", "a.txt")
    assert run.status == 0 and "Texts whose ids differ: 1 of 4 (25%)" in run.stdout
    assert run.results["same-reachability"]["status"] == run.results["same-vocabulary"]["status"] == "passed"


def test_stage_that_save_pretrained_drops_is_reported(fixtures, tmp_path):
    """SmolLM2 names `GPT2Tokenizer`, which rebuilds the pre-tokenizer without the `Digits` step of its file."""
    base, new = tmp_path / "base", tmp_path / "new"
    base.mkdir()
    shutil.copy(fixtures / "pipelines/smollm-2.json", base / "tokenizer.json")
    (base / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "GPT2Tokenizer"}))
    tokenizer = AutoTokenizer.from_pretrained(base)
    tokenizer.add_tokens(["ibuprofen"])
    tokenizer.save_pretrained(new)
    assert check(new, only="matches-files", effort="quick").ok
    report = run_quick_diff(base, new, allow_new_tokens=True)
    assert [result.id for result in report.results if result.is_failure()] == ["same-file-pipeline"]
    assert get_causes(report)["same-file-pipeline"] == ["pre-tokenizer:Digits"]
    remote_report = run_quick_diff(base, new, allow_new_tokens=True, old_python=sys.executable, only="same-file-*")
    assert remote_report.exit_status == 2 and "Pass those two files" in remote_report["same-file-pipeline"].reason
