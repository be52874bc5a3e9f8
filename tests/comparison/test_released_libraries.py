"""Differences between released libraries, on real models. The package has no special case for any of them."""

import os
import shlex
import sys

import pytest
import tiktoken
from huggingface_hub import hf_hub_download
from tiktoken.load import data_gym_to_mergeable_bpe_ranks
from tiktoken_ext.openai_public import r50k_pat_str

from tests.gguf_files import write_gguf
from tests.llama_server import run_llama_server
from tokconform import diff

GPT2, SMOLLM2 = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"
PORTS_SOURCE = """
def load_tokie(path):
    import tokie
    return tokie.Tokenizer.from_json(path)

def load_kitoken(path):
    import kitoken
    return kitoken.Kitoken.from_tokenizers_file(path)
"""


def download_tokenizer_file(model):
    return hf_hub_download(model, "tokenizer.json")


def get_inputs_by_cause(result):
    return {finding.cause: finding.input.text for finding in result.findings}


@pytest.mark.parametrize(
    ("model", "check", "expected"),
    [
        (SMOLLM2, "same-ids", {"pre-tokenizer:Digits": "  1"}),
        ("openai/whisper-tiny", "same-decoding", {"decoded:clean-up": " ."}),
        ("FacebookAI/xlm-roberta-base", "same-offsets", {"offsets:whitespace+added-token": " <mask>"}),
    ],
)
def test_transformers_5_changes_are_detected(model, check, expected):
    report = diff(model, old_with="transformers==4.57.6", only=check, effort="quick")
    assert get_inputs_by_cause(report[check]) == expected
    assert [tokenizer.versions["transformers"] for tokenizer in report.tokenizers] == ["4.57.6", "5.27.1"]


def diff_against_port(tmp_path, model, factory, **options):
    (tmp_path / "ports.py").write_text(PORTS_SOURCE)
    spec = "py:" + shlex.join([f"{tmp_path}/ports.py:{factory}", download_tokenizer_file(model)])
    return diff(download_tokenizer_file(model), spec, new_python=os.environ["PORTS_PYTHON"], **options)


@pytest.mark.needs("PORTS_PYTHON")
def test_tokie_splits_a_contraction_after_a_tab(tmp_path):
    report = diff_against_port(
        tmp_path, GPT2, "load_tokie", new_with=["tokie==0.1.4"], only=["same-ids", "same-vocabulary"], effort="quick"
    )
    assert get_inputs_by_cause(report["same-ids"])["ids:tab+U+0027+lowercase"] == "\t's"
    assert report["same-vocabulary"].status == "skipped"


@pytest.mark.needs("PORTS_PYTHON")
def test_run_continues_after_kitoken_aborts(tmp_path):
    result = diff_against_port(tmp_path, "google-t5/t5-small", "load_kitoken", only="same-ids")["same-ids"]
    assert result.findings[0].input.text == "\U0002fa2f"
    assert "SIGABRT" in result.findings[0].message
    assert result.checked > 90_000


@pytest.mark.needs("PORTS_PYTHON")
def test_tokenizers_1_splits_at_newer_punctuation():
    report = diff(
        download_tokenizer_file("google-bert/bert-base-uncased"), new_python=os.environ["PORTS_PYTHON"], only="same-ids"
    )
    finding = report["same-ids"].findings[0]
    assert finding.cause == "ids:split-at-new-characters"
    assert len(finding.input.text) <= 3
    assert "punctuation" in finding.message


def test_gpt2_matches_between_tokenizers_and_tiktoken(monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    ranks = data_gym_to_mergeable_bpe_ranks(*(hf_hub_download(GPT2, name) for name in ("merges.txt", "vocab.json")))
    special_tokens = {"<|endoftext|>": len(ranks)}
    encoding = tiktoken.Encoding("gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens=special_tokens)
    report = diff(download_tokenizer_file(GPT2), encoding, effort="quick")
    id_report = diff(download_tokenizer_file(GPT2), encoding, only="same-ids")
    assert report.ok and id_report.ok
    assert id_report["same-ids"].checked > 100_000
    assert report["same-vocabulary"].status == report["same-decoding"].status == "passed"


@pytest.mark.parametrize(
    "name", ["byte-bpe", "luke", "pipelines/t5.json", "padding/fixed.json", "sentencepiece/unigram.model"]
)
def test_tokenizer_matches_itself_over_protocol(fixtures, name):
    command = shlex.join([sys.executable, "-m", "tokconform", "serve", str(fixtures / name)])
    assert diff(fixtures / name, f"cmd:{command}", effort="quick").ok


@pytest.fixture(scope="module")
def mislabeled_gguf(tmp_path_factory):
    return write_gguf(download_tokenizer_file(SMOLLM2), tmp_path_factory.mktemp("gguf") / "model.gguf", "gpt-2")


@pytest.mark.needs("LLAMA_CPP_PYTHON")
def test_wrong_pre_tokenizer_in_gguf_is_detected(mislabeled_gguf):
    report = diff(
        download_tokenizer_file(SMOLLM2), mislabeled_gguf, new_python=os.environ["LLAMA_CPP_PYTHON"], effort="quick"
    )
    assert get_inputs_by_cause(report["same-ids"])["ids:split-at-numbers"] in ("  1", " ²")


@pytest.mark.needs("llama-server")
def test_wrong_pre_tokenizer_in_server_is_detected(mislabeled_gguf):
    with run_llama_server(mislabeled_gguf) as url:
        assert "ids:split-at-numbers" in get_inputs_by_cause(
            diff(download_tokenizer_file(SMOLLM2), url, effort="quick")["same-ids"]
        )
