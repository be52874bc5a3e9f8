"""An exception that did not come from the tokenizer is an internal error, and never a finding."""

import errno
import os
import shutil

import pytest

from tokconform import Adapter, check, load
from tokconform.adapter_runtime.inference.reserved_tokens import ReservedTokens

WORDPIECE = "wordpiece/tokenizer.json"


class ByteAdapter(Adapter):
    def encode(self, text):
        return list(text.encode())

    def decode(self, ids):
        return bytes(ids).decode(errors="replace")


def create_raising_tokenizer(error):
    class RaisingAdapter(ByteAdapter):
        def encode(self, text):
            if "é" in text:
                raise error
            return super().encode(text)

    return RaisingAdapter()


def test_exception_in_analysis_is_internal_error(fixtures, monkeypatch):
    monkeypatch.setattr(ReservedTokens, "pattern", None)
    report = check(fixtures / WORDPIECE, only=["round-trip", "ids-in-range"], effort="quick")
    assert (report.exit_status, report["round-trip"].outcome) == (2, "internal-error")
    assert "AttributeError" in report["round-trip"].reason and not report["round-trip"].findings


def test_adapter_bug_is_internal_error(fixtures, monkeypatch):
    tokenizer = load(fixtures / "wordpiece")
    monkeypatch.setattr(type(tokenizer.wrapped), "added_tokens_decoder", lambda self: {})
    report = check(tokenizer, only=["round-trip", "special-ids"], effort="quick")
    assert {result.outcome for result in report.results} == {"internal-error"}


@pytest.mark.parametrize("error", [MemoryError(), OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))])
def test_resource_exhaustion_is_internal_error(error, tmp_path):
    (suite := tmp_path / "a.tok.yaml").write_text("properties: [round-trip]\ncases: [{text: é, expect: {ids: [1]}}]\n")
    report = check(suite, tokenizer=create_raising_tokenizer(error), effort="quick")
    assert (report.exit_status, [result.outcome for result in report.results]) == (2, ["internal-error"] * 2)


def test_exception_in_python_tokenizer_is_finding():
    report = check(create_raising_tokenizer(AttributeError("no accent")), only="round-trip", effort="quick")
    assert report["round-trip"].findings[0].cause.startswith("raises-AttributeError")


def test_exception_in_native_tokenizer_is_finding(fixtures, tmp_path):
    text = (fixtures / WORDPIECE).read_text("utf-8").replace('"unk_token":"[UNK]"', '"unk_token":"[NONE]"')
    (path := tmp_path / "tokenizer.json").write_text(
        text.replace('"unk_token": "[UNK]"', '"unk_token": "[NONE]"'), "utf-8"
    )
    report = check(path, only="never-crashes", effort="quick")
    assert report["never-crashes"].outcome == "failed" and not report["never-crashes"].is_internal_error


@pytest.mark.parametrize(
    ("statement", "exit_status"),
    [("assert not samples.texts", 1), ("samples.no_such_name", 2), ("return False", 2), ("yield 'bad'", 2)],
)
def test_custom_property_assertion_fails_and_its_bug_is_internal_error(cli, fixtures, tmp_path, statement, exit_status):
    source = (
        "import tokconform\n"
        "@tokconform.register_property('custom')\n"
        f"def check_custom(tokenizer, samples):\n    {statement}\n"
    )
    (tmp_path / "custom.py").write_text(source)
    run = cli("check", fixtures / WORDPIECE, "--import", "custom.py", "--only", "custom", "--effort", "quick")
    assert run.status == exit_status


class DecodesToList(ByteAdapter):
    def decode(self, ids):
        return [super().decode(ids)]


class LosesMaskRows(ByteAdapter):
    def call(self, input, outputs=()):
        result = super().call(input)
        if input.batch is None:
            return result
        return {**result, "attention_mask": [[1] * len(ids) for ids in result["ids"][1:]]}


@pytest.mark.parametrize("tokenizer", [DecodesToList(), LosesMaskRows()], ids=lambda value: type(value).__name__)
def test_malformed_output_is_finding(tokenizer):
    report = check(tokenizer, effort="quick")
    assert report.exit_status == 1 and not any(result.is_internal_error for result in report.results)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("generation_config.json", b"{,}"),
        ("generation_config.json", b'"\xe9"'),
        ("config.json", b'{"vocab_size": "9", "eos_token_id": 1}'),
    ],
)
def test_malformed_config_is_finding_with_file_name(fixtures, tmp_path, name, content):
    shutil.copytree(fixtures / "byte-bpe", tmp_path, dirs_exist_ok=True)
    tokenizer = load(tmp_path)
    (tmp_path / name).write_bytes(content)
    result = check(tokenizer, only="special-ids")["special-ids"]
    assert (result.status, result.is_internal_error) == ("failed", False) and name in result.findings[0].message


def test_uncallable_methods_are_not_findings():
    class UncallableMethodsTokenizer:
        def encode(self, text):
            return list(text.encode())

        def get_vocab(self):
            raise NotImplementedError

        def get_vocab_size(self, with_added_tokens):
            return 256

        def apply_chat_template(self, messages, *, tokenize):
            return ""

        def tokenize(self, text):
            yield from text

    assert check(UncallableMethodsTokenizer(), effort="quick").exit_status == 0
