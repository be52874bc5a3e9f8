"""Real tokenizers from the hub: the acceptance suites, conforming models, and known bugs."""

import os
import re
import shutil
from pathlib import Path

import pytest
import tiktoken
import tiktoken.load
from huggingface_hub import hf_hub_download
from tiktoken_ext.openai_public import r50k_pat_str

from tokconform import check, load

ACCEPTANCE_DIRECTORY = Path(__file__).parent / "acceptance"
GPT2, BERT, ROBERTA = "openai-community/gpt2", "google-bert/bert-base-uncased", "FacebookAI/roberta-base"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
ALTERATIONS = {
    "bert": ("[1, 1, 1, 1]]", "[1, 1, 1, 0]]"),
    "chat": ("26843", "26844"),
    "ctrl": ("[3, 6, 6]", "[3, 6, 5]"),
    "gpt2": ("[197, 338]", "[197, 6]"),
    "luke": ('" Warsaw"', '" Paris"'),
    "roberta": ("10859", "10860"),
}


@pytest.fixture
def altered_lines(tmp_path):
    """Copy the acceptance suites, alter one value in each, and return the (suite name, line number) pairs."""
    shutil.copytree(ACCEPTANCE_DIRECTORY, tmp_path, dirs_exist_ok=True)
    lines = set()
    for name, (old, new) in ALTERATIONS.items():
        text = (path := tmp_path / f"{name}.tok.yaml").read_text("utf-8")
        path.write_text(text.replace(old, new, 1), "utf-8")
        lines.add((name, str(text[: text.index(old)].count("\n") + 1)))
    return lines


def parse_failing_lines(output):
    return set(re.findall(r"(\w+)\.tok\.yaml:(\d+):\d+: wrong", output))


def test_acceptance_suites_pass(cli):
    run = cli("check", ACCEPTANCE_DIRECTORY)
    assert (run.status, run.report["counts"]) == (0, {"passed": 27, "known": 1})


@pytest.mark.needs("TRANSFORMERS4_PYTHON")
def test_transformers_4_differs_only_in_spaces_around_entity_markers(cli):
    run = cli("check", ACCEPTANCE_DIRECTORY, python=os.environ["TRANSFORMERS4_PYTHON"])
    assert run.report["counts"] == {"passed": 26, "failed": 1, "skipped": 1}
    assert "left <ent>  Warsaw" in run.results["entity classification marks its span"]["findings"][0]["actual"]


def test_altered_value_fails_at_its_line(cli, altered_lines, pytester, tmp_path):
    run = cli("check", ".")
    assert (run.status, parse_failing_lines(run.stdout)) == (1, altered_lines)
    result = pytester.runpytest_subprocess(tmp_path, "-n", "2")
    result.assert_outcomes(failed=6, passed=21, xfailed=1)
    assert parse_failing_lines(result.stdout.str()) == altered_lines


def create_tiktoken_gpt2():
    ranks = tiktoken.load.data_gym_to_mergeable_bpe_ranks(
        *(hf_hub_download(GPT2, name) for name in ("merges.txt", "vocab.json"))
    )
    return tiktoken.Encoding(
        "gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={"<|endoftext|>": 50256}
    )


@pytest.mark.parametrize("create_tokenizer", [lambda: hf_hub_download(GPT2, "tokenizer.json"), create_tiktoken_gpt2])
def test_suite_passes_on_every_backend(create_tokenizer):
    report = check(ACCEPTANCE_DIRECTORY / "gpt2.tok.yaml", tokenizer=create_tokenizer())
    assert {(result.status, *result.unevaluated_keys) for result in report.results} == {("passed",)}


@pytest.mark.parametrize("model", [GPT2, "sentence-transformers/all-MiniLM-L6-v2"])
def test_conforming_model_report_fits_eight_lines(cli, model):
    run = cli("check", model)
    assert run.status == 0, run.stdout
    assert len(run.stdout.splitlines()) <= 8
    assert run.results["never-crashes"]["checked"] >= (100_000 if model == GPT2 else 80_000)


def test_smollm2_bugs_are_reported_once_each(cli):
    run = cli("check", SMOLLM2, "--effort=quick")
    failed = [
        (id, finding)
        for id, result in run.results.items()
        for finding in result["findings"]
        if finding["status"] == "failed"
    ]
    assert run.status == 1
    assert [(id, finding["cause"]) for id, finding in failed] == [
        ("matches-files", "pre-tokenizer"),
        ("nothing-lost", "missing-byte"),
    ]
    assert [finding["input"]["text"] for _, finding in failed] == ["  1", "\x04"]
    assert (run.get_causes("pad-is-eos", "warned"), run.get_causes("control-token-injection", "warned")) == (
        ["same-id"],
        ["message"],
    )


def load_roberta_with_chat_template():
    template = "{{ bos_token }}{% for m in messages %}{{ m.content }}{{ eos_token }}{% endfor %}"
    return load(ROBERTA, chat_template=template)


@pytest.mark.parametrize(
    ("create_tokenizer", "expected"),
    [
        (lambda: "FacebookAI/xlm-roberta-base", {"unicode-forms": "nfd-unlike-nfc"}),
        (lambda: load(ROBERTA, add_prefix_space=True), {"added-token-spacing": "prefix-space-after-added-token"}),
        (lambda: ROBERTA, {"tokens-match-ids": "added-token-as-matched"}),
        (load_roberta_with_chat_template, {"double-bos": "template-and-frame"}),
        (lambda: GPT2, {"added-token-atomic": "read-as-bytes", "stream-equals-decode": "prompt-ends-inside-character"}),
        (create_tiktoken_gpt2, {"never-crashes": "million-spaces"}),
        (
            lambda: BERT,
            {
                "stateless": "assigning-add_bos_token",
                "thread-safe": "truncation",
                "never-crashes": "stride-panic",
                "batch-equals-single": "empty-batch",
            },
        ),
    ],
)
def test_library_bugs_are_found_and_do_not_fail(create_tokenizer, expected):
    is_found_quickly = {"prompt-ends-inside-character", "million-spaces"}.isdisjoint(expected.values())
    report = check(create_tokenizer(), only=list(expected), effort="quick" if is_found_quickly else "standard")
    assert report.ok
    for id, cause in expected.items():
        assert cause in [finding.cause for finding in report[id].findings]
