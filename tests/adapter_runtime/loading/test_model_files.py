"""The files that a transformers tokenizer is compared with, and the arguments of its loader."""

import json
import shutil

import pytest
from tokenizers import Tokenizer, processors

from tests.adapter_runtime.loading.hub_cache import CONFIG, NEW_COMMIT, OLD_COMMIT, create_hub_cache
from tokconform import LoadError, check, load
from tokconform.source import Source


@pytest.fixture
def hub_cache_args(fixtures, tmp_path):
    return create_hub_cache(fixtures, tmp_path)


@pytest.mark.parametrize("subfolder", ["", "text"])
@pytest.mark.parametrize(("spec", "commit"), [("org/model@old", OLD_COMMIT), ("org/model", NEW_COMMIT)])
def test_files_match_loaded_revision(hub_cache_args, spec, commit, subfolder):
    tokenizer = load(spec, **hub_cache_args, subfolder=subfolder)
    assert (tokenizer.files.revision, tokenizer.files.directory.name) == (commit, subfolder or commit)
    report = check(tokenizer, only=["matches-files", "vocabulary-size"], effort="quick")
    assert {result.status for result in report.results} == {"passed"}


def test_unavailable_config_is_not_treated_as_absent(hub_cache_args, tmp_path):
    report = check("org/model", args=hub_cache_args, only="special-ids")
    assert report.ok and "generation_config.json could not be fetched" in report.tokenizers[0].notes[0]

    (tmp_path / "models--org--model/snapshots" / NEW_COMMIT / "config.json").write_text(
        '{"model_type": "llama", "eos_token_id": 1}'
    )
    result = check("org/model", args=hub_cache_args, only="special-ids")["special-ids"]
    assert result.outcome == "not-evaluated" and "generation_config.json" in result.reason

    (no_exist_directory := tmp_path / "models--org--model/.no_exist" / NEW_COMMIT).mkdir(parents=True, exist_ok=True)
    (no_exist_directory / "generation_config.json").touch()
    assert check("org/model", args=hub_cache_args, only="special-ids").exit_status == 1


def test_config_missing_from_hub_is_absent():
    assert load("google-bert/bert-base-uncased").files.unavailable_configs == {}


def test_python_backend_from_the_hub_has_files():
    assert load("facebook/wav2vec2-base-960h").files.find_path("vocab.json")


def test_versioned_tokenizer_file_is_the_reference(fixtures, tmp_path):
    shutil.copy(fixtures / "pipelines/qwen-2.json", tmp_path / "tokenizer.json")
    shutil.copy(fixtures / "byte-bpe/tokenizer.json", tmp_path / "tokenizer.4.0.0.json")
    (tmp_path / "tokenizer_config.json").write_text(
        json.dumps({**CONFIG, "fast_tokenizer_files": ["tokenizer.4.0.0.json"]})
    )
    assert check(tmp_path, only="matches-files", effort="quick")["matches-files"].status == "passed"


@pytest.mark.parametrize("name", ["add_prefix_spaces", "lowercase_everything", "pad_tokn"])
def test_argument_that_the_loader_ignores_is_rejected(fixtures, name):
    with pytest.raises(LoadError, match=f"ignores the argument '{name}'"):
        load(fixtures / "byte-bpe", **{name: True})


def test_arguments_that_the_loader_reads_are_accepted(fixtures):
    tokenizer = load(fixtures / "byte-bpe", add_prefix_space=True, use_fast=True, image_token="<i>", token=False)
    assert tokenizer.wrapped.image_token == "<i>"


def test_credentials_are_not_public_arguments():
    public_args = {"pad_token": "<pad>", "use_auth_token": True, "max_length": 3}
    secret_args = {"token": "a", "API_KEY": "b", "hf_token": "c", "proxies": {"https": "http://me:d@proxy"}}
    assert Source("org/model", {**public_args, **secret_args}).public_args == public_args


def test_add_eos_token_false_overrides_multi_token_template(fixtures, tmp_path):
    backend = Tokenizer.from_file(str(fixtures / "byte-bpe/tokenizer.json"))
    suffix_tokens = [(token, backend.token_to_id(token)) for token in ("<|im_end|>", "<|endoftext|>")]
    backend.post_processor = processors.TemplateProcessing("$A <|im_end|> <|endoftext|>", special_tokens=suffix_tokens)
    backend.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({**CONFIG, "add_eos_token": False}))
    findings = check(tmp_path, only="framing", effort="quick")["framing"].findings
    assert "tokenizer_config.json: add_eos_token" in [finding.origin for finding in findings]
