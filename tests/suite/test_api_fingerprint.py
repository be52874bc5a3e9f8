"""Version 3 of the fingerprint detects a change in any public call, and names its part."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from transformers import AutoTokenizer, BatchEncoding, ByT5Tokenizer, PreTrainedTokenizerBase, TokenizersBackend

from tokconform import check, load
from tokconform.adapter_runtime.api_probes.parts import API_PARTS
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.suite.digests import compute_fingerprint
from tokconform.suite.splice import parse_suite, rewrite_suite

RECORDED_SUITE = Path(__file__).parents[1] / "recorded/version-3/byte-bpe.yaml"


def compute_parts(tokenizer, names):
    return compute_fingerprint(TokenizerUnderTest(load(tokenizer)), names).parts


def write_suite(directory, spec, names, **fields):
    path, text = directory / "gate.tok.yaml", f"tokenizer: {json.dumps(str(spec))}\nproperties: none\n"
    roles = [f"{role}-id" for role in ("bos", "eos", "pad", "unk")]
    fingerprint = compute_fingerprint(TokenizerUnderTest(load(spec)), {*names, *roles, "added-tokens"})
    path.write_text(
        rewrite_suite(text, replace(parse_suite(str(path), text), fingerprint=replace(fingerprint, **fields)))
    )
    return path


def list_findings(suite, **options):
    return [(finding.severity, finding.cause) for finding in check(suite, **options)["fingerprint"].findings]


def test_probes_are_frozen():
    """The suite must never be recorded again. With another release of transformers, only its portable parts count."""
    assert API_PARTS.keys() <= parse_suite("", RECORDED_SUITE.read_text("utf-8")).fingerprint.parts.keys()
    assert list_findings(RECORDED_SUITE) in ([], [("warned", "library-api-changed")])


@pytest.mark.parametrize(
    ("part", "cls", "method", "ignored_option"),
    [
        ("text-calls", TokenizersBackend, "_encode_plus", "return_length"),
        ("overflow-windows", TokenizersBackend, "_encode_plus", "stride"),
        ("target-calls", PreTrainedTokenizerBase, "__call__", "text_pair_target"),
        ("pad-calls", PreTrainedTokenizerBase, "_pad", "pad_to_multiple_of"),
        ("alignment-calls", BatchEncoding, "word_to_chars", "sequence_index"),
        ("token-calls", TokenizersBackend, "convert_ids_to_tokens", "skip_special_tokens"),
        ("template-engine", PreTrainedTokenizerBase, "apply_chat_template", "continue_final_message"),
        ("after-add-tokens", PreTrainedTokenizerBase, "add_tokens", "special_tokens"),
        ("loader-arguments", PreTrainedTokenizerBase, "__init__", "truncation_side"),
    ],
)
def test_ignored_option_changes_its_part(fixtures, monkeypatch, part, cls, method, ignored_option):
    tokenizer = AutoTokenizer.from_pretrained(fixtures / "byte-bpe")
    recorded, original_method = compute_parts(tokenizer, [part]), getattr(cls, method)

    def call_without_option(*args, **options):
        options.pop(ignored_option, None)
        return original_method(*args, **options)

    monkeypatch.setattr(cls, method, call_without_option)
    assert compute_parts(tokenizer, [part]).keys() == {part}
    assert compute_parts(tokenizer, [part]) != recorded


def test_parts_do_not_depend_on_earlier_calls_and_leave_no_changes(fixtures):
    names = ["attributes", "token-calls", "after-settings", "after-saving", "after-add-tokens"]
    for tokenizer in (AutoTokenizer.from_pretrained(fixtures / "wordpiece"), ByT5Tokenizer(extra_ids=2)):
        recorded = compute_parts(tokenizer, names)
        tokenizer(["a", "b c"], padding=True, truncation=True, max_length=4, split_special_tokens=True)
        assert recorded.keys() == set(names)
        assert compute_parts(tokenizer, names) == recorded


def test_other_release_fails_only_on_portable_parts(tmp_path, fixtures):
    suite = write_suite(tmp_path, fixtures / "byte-bpe", ["attributes", "batch-options"])
    text = suite.read_text().replace('attributes: "', 'attributes: "x')
    suite.write_text(text)
    assert list_findings(suite) == [("failed", "attributes")]
    suite.write_text(text := text.replace('transformers: "', 'transformers: "0.'))
    assert list_findings(suite) == [("warned", "library-api-changed")]
    suite.write_text(text.replace('batch-options: "', 'batch-options: "x'))
    assert list_findings(suite) == [("failed", "batch-options"), ("warned", "library-api-changed")]


def test_port_is_not_compared_on_api_parts(tmp_path, fixtures):
    suite = write_suite(tmp_path, fixtures / "byte-bpe", ["attributes", "batch-options"])
    result = check(suite, tokenizer=fixtures / "byte-bpe/tokenizer.json")["fingerprint"]
    assert result.checked
    assert not result.is_failure()
    assert not any(name in finding.message for finding in result.findings for name in API_PARTS)


def test_earlier_versions_have_no_api_parts(fixtures):
    tokenizer = TokenizerUnderTest(load(fixtures / "byte-bpe"))
    assert [compute_fingerprint(tokenizer, API_PARTS, version).parts for version in (1, 2)] == [{}, {}]
