"""GGUF files, through the real llama-cpp-python."""

import os
import shlex

import pytest
from huggingface_hub import hf_hub_download

from tests.comparison.quick_diffs import get_causes, run_quick_diff
from tests.gguf_files import write_gguf
from tokconform import load
from tokconform.adapter_runtime.errors import LoadError
from tokconform.adapter_runtime.loading import loaders
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest

LLAMA_CPP_PYTHON = os.environ.get("LLAMA_CPP_PYTHON", "")
needs_llama_cpp = pytest.mark.needs("LLAMA_CPP_PYTHON")


def load_in_llama_cpp(path):
    return load(f"cmd:{shlex.join([LLAMA_CPP_PYTHON, '-m', 'tokconform', 'serve', str(path)])}")


@needs_llama_cpp
def test_converted_file_matches_original(fixtures, tmp_path):
    path = fixtures / "pipelines/llama-3.json"
    gguf_path = write_gguf(path, tmp_path / "model.gguf", "llama-bpe", add_bos=True)
    original, converted = TokenizerUnderTest(load(path)), TokenizerUnderTest(load_in_llama_cpp(gguf_path))
    texts = ["", "The cat's  1234 é😀\x00\r\n", "a <|begin_of_text|> b ."]
    for options in ({}, {"add_special_tokens": False}, {"split_special_tokens": True}):
        assert converted.encode_plain_batch(texts, **options) == original.encode_plain_batch(texts, **options)
    rows = original.encode_plain_batch(texts)
    for options in ({}, {"skip_special_tokens": True}):
        assert converted.decode_batch_without_cleanup(rows, **options) == original.decode_batch_without_cleanup(
            rows, **options
        )
    assert converted.adapter.vocabulary == original.adapter.vocabulary
    assert converted.adapter.added_tokens == original.adapter.added_tokens
    assert converted.adapter.special_tokens["bos"] == "<|begin_of_text|>"
    with pytest.raises(ValueError, match="not an id of the vocabulary"):
        converted.decode_without_cleanup([converted.adapter.size()])


@needs_llama_cpp
@pytest.mark.parametrize("template", ["{% generation %}{{ messages[0].content }}{% endgeneration %}", "{% unknown %}"])
def test_chat_template_is_not_compiled(fixtures, tmp_path, template):
    original = load(path := fixtures / "byte-bpe/tokenizer.json")
    converted = load_in_llama_cpp(write_gguf(path, tmp_path / "model.gguf", "gpt-2", chat_template=template))
    assert converted.ids_of("a cat") == original.ids_of("a cat")


@needs_llama_cpp
def test_chat_has_ids_and_stops_at_any_end_of_generation_token(cli, fixtures, tmp_path):
    template = (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    )
    write_gguf(fixtures / "pipelines/qwen-2.json", tmp_path / "model.gguf", "qwen2", chat_template=template)
    checks = ("--only", "chat-stop-token", "--only", "chat-ids-match-text")
    run = cli("check", "model.gguf", "--python", LLAMA_CPP_PYTHON, "--effort", "quick", *checks)
    assert (run.status, run.results["chat-ids-match-text"]["status"]) == (0, "passed"), run.stdout


@needs_llama_cpp
def test_lost_chat_template_fails(fixtures, tmp_path):
    original = load(fixtures / "byte-bpe", chat_template="{{ messages[0].content }}")
    converted = load_in_llama_cpp(write_gguf(fixtures / "byte-bpe/tokenizer.json", tmp_path / "model.gguf", "gpt-2"))
    assert get_causes(run_quick_diff(original, converted, only="same-chat")) == {"same-chat": ["template-lost"]}


@needs_llama_cpp
def test_long_piece_is_not_truncated(tmp_path):
    path = write_gguf(hf_hub_download("openai-community/gpt2", "tokenizer.json"), tmp_path / "gpt2.gguf", "gpt-2")
    tokenizer = load_in_llama_cpp(path)
    assert tokenizer.ids_of("-" * 64) == [10097]
    assert TokenizerUnderTest(tokenizer).decode_without_cleanup([10097]) == "-" * 64


@needs_llama_cpp
@pytest.mark.parametrize(
    ("name", "pre_tokenizer"), [("byte-bpe/tokenizer.json", "gpt-2"), ("sentencepiece/bpe.model", "default")]
)
def test_conforming_file_passes(cli, fixtures, tmp_path, name, pre_tokenizer):
    write_gguf(fixtures / name, tmp_path / "Model.GGUF", pre_tokenizer)
    run = cli("check", "Model.GGUF", "--python", LLAMA_CPP_PYTHON, "--effort", "quick")
    assert run.status == 0, run.stdout
    assert {run.results[id]["status"] for id in ("round-trip", "reencode-stable", "special-ids", "never-crashes")} == {
        "passed"
    }
    assert "llama-cpp-python" in run.report["tokenizers"][0]["versions"]


@needs_llama_cpp
@pytest.mark.parametrize(("pre_tokenizer", "expected_status"), [("smollm", 0), ("llama-bpe", 1)])
def test_wrong_pre_tokenizer_is_detected(cli, fixtures, tmp_path, pre_tokenizer, expected_status):
    write_gguf(original := fixtures / "pipelines/smollm-2.json", tmp_path / "model.gguf", pre_tokenizer)
    run = cli("diff", original, "model.gguf", "--new-python", LLAMA_CPP_PYTHON, "--effort", "quick")
    assert run.status == expected_status, run.stdout


@needs_llama_cpp
@pytest.mark.parametrize(
    ("corrupt_bytes", "message"),
    [
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "not a GGUF file"),
        (lambda data: data[:1000], "may be truncated"),
        (lambda data: data.replace(b"gpt-2", b"gpt-9"), "pre-tokenizer that this version does not support"),
    ],
)
def test_corrupt_file_is_reported(cli, fixtures, tmp_path, corrupt_bytes, message):
    path = write_gguf(fixtures / "byte-bpe/tokenizer.json", tmp_path / "model.gguf", "gpt-2")
    path.write_bytes(corrupt_bytes(path.read_bytes()))
    run = cli("check", "model.gguf", "--python", LLAMA_CPP_PYTHON)
    assert run.status == 2
    assert message in run.results["load"]["reason"]


def test_missing_file_or_library_is_reported(fixtures, tmp_path, monkeypatch):
    with pytest.raises(LoadError, match="no such file"):
        load(tmp_path / "model.gguf")
    write_gguf(fixtures / "byte-bpe/tokenizer.json", tmp_path / "model.gguf")
    monkeypatch.setattr(loaders, "is_module_installed", lambda name: False)
    with pytest.raises(LoadError, match="pip install llama-cpp-python"):
        load(tmp_path / "model.gguf")
