"""A fingerprint of version 2 covers the tokenizer's files, and the properties that were evaluated."""

import json
import shutil

import pytest

from tests.fingerprint_suites import RARE_RULE, WRAPPER_SOURCE, write_fingerprint_suite
from tests.gguf_files import write_gguf
from tests.json_files import edit_json
from tokconform import Adapter, check
from tokconform.adapter_runtime.declarations.file_entries import read_declared_entries
from tokconform.adapter_runtime.errors import LoadError
from tokconform.source import Source


def read_declarations(path):
    return read_declared_entries(Adapter(), Source(f"hf:{path}"))


@pytest.fixture
def model(tmp_path, fixtures):
    directory = shutil.copytree(fixtures / "byte-bpe", tmp_path / "model")
    (directory / "generation_config.json").write_text('{"eos_token_id": [656, 659], "temperature": 0.6}')
    (directory / "config.json").write_text('{"text_config": {"vocab_size": 660, "hidden_size": 8}}')
    (directory / "chat_template.jinja").write_text("{{ messages[0].content }}\n.")
    return directory


@pytest.mark.parametrize(
    ("name", "values", "expected_change"),
    [
        ("tokenizer.json", {"normalizer": RARE_RULE}, "tokenizer.json: normalizer (added)"),
        ("tokenizer_config.json", {"add_bos_token": False}, "tokenizer_config.json: add_bos_token (added)"),
        ("tokenizer_config.json", {"chat_template": "shadowed"}, "tokenizer_config.json: chat_template (added)"),
        ("generation_config.json", {"eos_token_id": 656}, "generation_config.json: eos_token_id ([656, 659] to 656)"),
        ("generation_config.json", {"stop_strings": ["\n"]}, "generation_config.json: stop_strings (added)"),
        ("config.json", {"text_config": None}, "config.json: text_config.vocab_size (removed)"),
    ],
)
def test_edit_fails_on_another_release(tmp_path, model, name, values, expected_change):
    suite = write_fingerprint_suite(tmp_path, model, versions={"transformers": "4.0"})
    edit_json(model / name, lambda document: document.update(values))
    finding = check(suite)["fingerprint"].findings[0]
    assert (finding.severity, finding.origin) == ("failed", expected_change.partition(" (")[0])
    assert expected_change in finding.message


def test_edit_of_renamed_bare_file_fails_on_another_release(tmp_path, model):
    path = shutil.copy(model / "tokenizer.json", tmp_path / "custom.json")
    suite = write_fingerprint_suite(tmp_path, path, versions={"tokenizers": "0.1"})
    assert check(suite, tokenizer=model / "tokenizer.json")["fingerprint"].status == "passed"
    edit_json(path, lambda document: document.update(normalizer=RARE_RULE))
    assert check(suite)["fingerprint"].findings[0].cause == "tokenizer.json:normalizer"


def test_pipeline_without_files_is_compared_on_another_release(tmp_path, model):
    code = f"import tokenizers\ndef create(): return tokenizers.Tokenizer.from_file({str(model / 'tokenizer.json')!r})"
    (tmp_path / "built.py").write_text(code)
    suite = write_fingerprint_suite(tmp_path, "py:built.py:create", versions={"tokenizers": "0.1"})
    edit_json(model / "tokenizer.json", lambda document: document.update(normalizer=RARE_RULE))
    assert check(suite)["fingerprint"].findings[0].cause == "normalizer"


def test_deleted_configs_fail_despite_loader_fallback(tmp_path, model):
    suite = write_fingerprint_suite(tmp_path, model)
    for path in model.glob("*config.json"):
        path.unlink()
    finding = check(suite)["fingerprint"].findings[0]
    assert (finding.severity, "eos-id (removed)" in finding.message) == ("failed", True)


def test_other_implementation_may_lack_files_but_not_differ_in_one(tmp_path, model):
    suite = write_fingerprint_suite(tmp_path, model)
    result = check(suite, tokenizer=model / "tokenizer.json")["fingerprint"]
    assert (result.status, "generation_config.json" in result.findings[0].message) == ("warned", True)
    edit_json(model / "tokenizer.json", lambda document: document.update(normalizer=RARE_RULE))
    assert check(suite, tokenizer=model / "tokenizer.json")["fingerprint"].status == "failed"


def test_formatting_and_unrelated_keys_are_ignored(tmp_path, model):
    (model / "merges.txt").write_text("#version: 0.2\na b\nab c\n")
    (model / "ranks.tiktoken").write_text("YQ== 0\nYg== 1\n")
    expected = read_declarations(model)
    edit_json(model / "generation_config.json", lambda config: config.update(eos_token_id=[659, 656], temperature=1))
    edit_json(model / "config.json", lambda config: config["text_config"].update(hidden_size=16, vocab_size=660.0))
    padding_token = {"__type": "AddedToken", "content": "<|pad|>", "lstrip": False}
    edit_json(model / "tokenizer_config.json", lambda config: config.update(pad_token=padding_token, token="private"))
    (model / "merges.txt").write_text("a b\nab c")
    (model / "ranks.tiktoken").write_text("Yg== 1\n\nYQ== 0\n\n")
    for path in model.iterdir():
        text = path.read_text("utf-8")
        text = json.dumps(json.loads(text), indent=1, sort_keys=True) if path.suffix == ".json" else text
        path.write_text(text, "utf-8-sig", newline="\r\n")
    assert read_declarations(model) == expected
    assert {"merges.txt", "ranks.tiktoken", "chat template: default"} <= expected.keys()


def test_saved_copy_passes(tmp_path, fixtures):
    suite = write_fingerprint_suite(tmp_path, fixtures / "wordpiece")
    Source(str(fixtures / "wordpiece")).load().save(str(tmp_path / "saved"))
    assert check(suite, tokenizer=tmp_path / "saved")["fingerprint"].status == "passed"


def test_binary_files_and_named_templates_are_read(tmp_path, fixtures, model):
    shutil.copy(fixtures / "sentencepiece/unigram.model", model / "source.spm")
    (model / "additional_chat_templates").mkdir()
    (model / "additional_chat_templates/tool_use.jinja").write_text("tools\n")
    entries = read_declarations(model)
    assert (entries["chat template: tool_use"], len(entries["source.spm"])) == ("tools", 64)
    metadata = read_declarations(write_gguf(model / "tokenizer.json", tmp_path / "a.gguf", pre="qwen2"))
    assert metadata["model.gguf: tokenizer.ggml.pre"] == "qwen2"
    assert len(metadata["model.gguf: tokenizer.ggml.tokens"]) == 660


@pytest.mark.parametrize(
    ("spec", "expected_names"),
    [
        ("cmd:node port.js --fast t.json", {"tokenizer.json"}),
        ("cmd:node port.js --tokenizer=t.json", {"tokenizer.json"}),
        ("cmd:node . t.json", {"tokenizer.json"}),
        ("cmd:port t.json tokenizer.json", {"tokenizer.json", "2/tokenizer.json"}),
        ("py:w.py:T vocab.json merges.txt", {"vocab.json", "merges.txt"}),
    ],
)
def test_files_passed_to_user_code_are_read(model, spec, expected_names):
    shutil.copy(model / "tokenizer.json", model / "t.json")
    (model / "vocab.json").write_text('{"a": 0}')
    (model / "merges.txt").write_text("a b")
    entries = read_declared_entries(Adapter(), Source(spec, base=model))
    assert {origin.partition(": ")[0] for origin in entries} == expected_names


def test_object_is_not_compared_by_suite_files(tmp_path, model):
    suite, tokenizer = (
        write_fingerprint_suite(tmp_path, model / "tokenizer.json"),
        Source(str(model / "tokenizer.json")).load(),
    )
    shutil.rmtree(model)
    result = check(suite, tokenizer=tokenizer.wrapped)["fingerprint"]
    assert (result.status, "could not be compared: tokenizer.json" in result.findings[0].message) == ("warned", True)


def test_unreadable_file_is_reported(model):
    (model / "generation_config.json").write_text("{")
    with pytest.raises(LoadError, match=r"cannot read .*generation_config\.json: Expecting"):
        read_declarations(model)


@pytest.mark.parametrize("version", [1, 2])
def test_class_rename_neither_fails_nor_hides_a_change(tmp_path, version):
    renamed = WRAPPER_SOURCE.replace("ByteTokenizer", "Renamed")
    sources = {"original": WRAPPER_SOURCE, "renamed": renamed, "changed": renamed.replace("eos_token_id", "size")}
    for name, code in sources.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "wrapper.py").write_text(code)
    suite = write_fingerprint_suite(tmp_path / "original", "py:wrapper.py:create", version)
    assert check(shutil.copy(suite, tmp_path / "renamed"))["fingerprint"].status == "passed"
    assert "eos-id (removed)" in check(shutil.copy(suite, tmp_path / "changed"))["fingerprint"].findings[0].message


@pytest.mark.parametrize(
    ("recorded_effort", "effort", "expected_status"),
    [("quick", "quick", "error"), ("quick", "standard", "error"), ("standard", "quick", "skipped")],
)
def test_evaluated_property_cannot_become_a_skip(tmp_path, model, recorded_effort, effort, expected_status):
    suite = write_fingerprint_suite(
        tmp_path, model / "tokenizer.json", extra_keys="", evaluated={"chat-prefix": recorded_effort}
    )
    assert check(suite, only="chat-prefix", effort=effort)["chat-prefix"].status == expected_status


def test_other_implementation_may_skip_an_evaluated_property(tmp_path, model):
    suite = write_fingerprint_suite(tmp_path, model, extra_keys="", evaluated={"chat-prefix": "quick"})
    assert check(suite, only="chat-prefix", tokenizer=model / "tokenizer.json")["chat-prefix"].status == "skipped"


def test_evaluated_property_cannot_disappear(tmp_path, model):
    suite = write_fingerprint_suite(
        tmp_path, model / "tokenizer.json", extra_keys="", evaluated={"no-longer-imported": "quick"}
    )
    result = check(suite, only="fingerprint")["fingerprint"]
    assert (result.status, "no longer exist: no-longer-imported" in result.reason) == ("error", True)
