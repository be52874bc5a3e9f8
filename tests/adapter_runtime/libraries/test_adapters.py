"""Tokenizer specs and the library adapters that they select."""

import json
import os
import subprocess
import sys

import pytest
import tiktoken

from tokconform import Adapter, Input, LoadError, Unsupported, check, load


def get_evaluated_ids(report):
    return {result.id for result in report.results if result.checked}


@pytest.mark.parametrize(
    ("spec", "library"),
    [
        ("{}/wordpiece", "transformers"),
        ("hf:{}/wordpiece", "transformers"),
        ("{}/wordpiece/tokenizer.json", "tokenizers"),
        ("tokenizers:{}/wordpiece", "tokenizers"),
        ("{}/sentencepiece/bpe.model", "sentencepiece"),
        ("spm:{}/sentencepiece/bpe.model", "sentencepiece"),
        ("py:tokenizers:Tokenizer.from_file {}/wordpiece/tokenizer.json", "tokenizers"),
        ("py:sentencepiece:SentencePieceProcessor {}/sentencepiece/bpe.model", "sentencepiece"),
        ("tokenizers:openai-community/gpt2", "tokenizers"),
        ("openai-community/gpt2@main", "transformers"),
    ],
)
def test_spec_selects_library(spec, library, fixtures):
    tokenizer = load(spec.format(fixtures))
    assert tokenizer.library == library
    assert tokenizer.run_decode(tokenizer.encode("the cat"), skip_special_tokens=True) == "the cat"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("missing.json", "no such file"),
        ("./missing", "no such file"),
        ("tiktoken:nothing", "Unknown encoding"),
        ("py:json", "py:package.module:name"),
        ("py:json:lods", "Did you mean 'loads'?"),
        ("py:missing.py:create_tokenizer", "there is no file"),
        ("py:builtins:dict", "no encode method"),
        ("py:sys:exit 3", "SystemExit"),
    ],
)
def test_load_error_names_cause(spec, message):
    with pytest.raises(LoadError, match="cannot load") as raised:
        load(spec)
    assert message in str(raised.value)


def test_missing_library_error_has_install_command(fixtures):
    program = "import sys, tokconform; sys.modules['sentencepiece'] = None; tokconform.load(sys.argv[1])"
    process = subprocess.run(
        [sys.executable, "-c", program, fixtures / "sentencepiece/bpe.model"], capture_output=True, text=True
    )
    assert "pip install sentencepiece" in process.stderr


def test_remote_code_requires_trust_flag(tmp_path, fixtures):
    (tmp_path / "tokenizer.json").write_bytes((fixtures / "wordpiece/tokenizer.json").read_bytes())
    auto_map = {"AutoTokenizer": ["remote_tokenizer.RemoteTokenizer"] * 2}
    config = json.dumps({"tokenizer_class": "RemoteTokenizer", "auto_map": auto_map})
    (tmp_path / "tokenizer_config.json").write_text(config)
    (tmp_path / "remote_tokenizer.py").write_text("raise RuntimeError('remote code was executed')")
    with pytest.raises(LoadError, match="trust_remote_code"):
        load(tmp_path)
    with pytest.raises(LoadError, match="remote code was executed"):
        load(tmp_path, trust_remote_code=True)


def test_sentencepiece_decodes_special_tokens_by_default(fixtures):
    tokenizer = load(fixtures / "sentencepiece/unigram.model", add_bos=True, add_eos=True)
    ids = tokenizer.encode("the cat")
    assert ids[1:-1] == tokenizer.encode("the cat", add_special_tokens=False)
    assert (tokenizer.decode(ids), tokenizer.decode(ids, skip_special_tokens=True)) == ("<s>the cat</s>", "the cat")
    assert tokenizer.run(Input("é a"), "offsets")["offsets"][-2:] == [(1, 3), (0, 0)]


def test_tiktoken_conforms_and_uses_byte_level_tokens():
    ranks = {bytes([byte]): byte for byte in range(256)} | {b" a": 256}
    encoding = tiktoken.Encoding("tiny", pat_str=r" ?\S+|\s+", mergeable_ranks=ranks, special_tokens={"<|end|>": 257})
    tokenizer = load(encoding)
    assert list(map(tokenizer.id_to_token, tokenizer.encode(" a\n<|end|>"))) == ["Ġa", "Ċ", "<|end|>"]
    report = check(encoding, effort="quick")
    assert report.ok
    assert len(get_evaluated_ids(report)) >= 15


def test_padding_from_file_applies_only_to_cases(fixtures):
    tokenizer = load(fixtures / "wordpiece/tokenizer.json").wrapped
    tokenizer.enable_padding(length=9)
    tokenizer.enable_truncation(9)
    assert len(load(tokenizer).encode("a")) == 9
    assert check(tokenizer, effort="quick").ok
    assert (tokenizer.padding["length"], tokenizer.truncation["max_length"]) == (9, 9)


def test_check_does_not_mutate_tokenizer(fixtures):
    tokenizer = load(fixtures / "wordpiece").wrapped
    before = len(tokenizer), tokenizer.padding_side, tokenizer.truncation_side, tokenizer("a b", "c")
    assert check(tokenizer, effort="quick").ok
    assert (len(tokenizer), tokenizer.padding_side, tokenizer.truncation_side, tokenizer("a b", "c")) == before


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("byte-bpe", {"add_prefix_space": True}),
        ("byte-bpe", {"add_eos_token": True}),
        ("wordpiece", {"strip_accents": False}),
    ],
)
@pytest.mark.parametrize("as_object", [False, True])
def test_loader_overrides_are_not_findings(fixtures, name, args, as_object):
    only = ["matches-files", "framing", "pair-framing", "round-trip"]
    target, args = (load(fixtures / name, **args).wrapped, {}) if as_object else (fixtures / name, args)
    report = check(target, args=args, only=only, effort="quick")
    assert report.ok
    assert get_evaluated_ids(report) == set(only)


class ByteAdapter(Adapter):
    """A minimal custom adapter, for a tokenizer whose interface cannot be inferred."""

    special_ids = {"eos": 256}

    def encode(self, text, add_special_tokens=True):
        ids = list(text.encode())
        return [*ids, 256] if add_special_tokens else ids

    def decode(self, ids):
        return b"".join(bytes([id]) if id < 256 else b"<eos>" for id in ids).decode(errors="replace")

    def get_vocab(self):
        return {f"<0x{byte:02X}>": byte for byte in range(256)} | {"<eos>": 256}


def test_custom_adapter_conforms():
    report = check(ByteAdapter(), effort="quick")
    assert report.ok
    assert get_evaluated_ids(report) >= {"round-trip", "framing", "ids-in-range", "vocabulary-bijective", "special-ids"}
    with pytest.raises(Unsupported, match="no option 'max_length'"):
        ByteAdapter().run(Input("a", options={"max_length": 1}))


@pytest.mark.needs("PORTS_PYTHON")
def test_tokenizers_1(cli, fixtures):
    command = "check", fixtures / "byte-bpe/tokenizer.json", "--python", os.environ["PORTS_PYTHON"]
    run, copying_run = cli(*command, "--effort=quick"), cli(*command, "--only=added-token-local", "--only=save-load")
    assert run.status == copying_run.status == 0, run.stdout + copying_run.stdout
    assert run.report["tokenizers"][0]["versions"]["tokenizers"].startswith("1.")
    results = run.results | copying_run.results
    assert {results[id]["status"] for id in ("round-trip", "padding", "added-token-local", "save-load")} == {"passed"}
    assert run.results["offsets-ordered"]["reason"] == "the tokenizer does not return offsets"


@pytest.mark.needs("TRANSFORMERS4_PYTHON")
@pytest.mark.parametrize(
    ("options", "names"),
    [
        (["--effort=quick"], ["byte-bpe", "luke", "wordpiece"]),
        (["--only=padding", "--only=truncation", "--only=stateless"], ["wordpiece"]),
    ],
)
def test_transformers_4(cli, fixtures, options, names):
    targets = [fixtures / name for name in names]
    run = cli("check", *targets, *options, python=os.environ["TRANSFORMERS4_PYTHON"])
    assert run.status == 0, run.stdout
    assert {tokenizer["versions"]["transformers"] for tokenizer in run.report["tokenizers"]} == {"4.57.6"}
