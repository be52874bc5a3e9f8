"""End-to-end tests of `tokconform record`."""

import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tokconform import check
from tokconform.adapter_runtime.errors import TokconformError
from tokconform.record import files
from tokconform.runner.settings import Settings
from tokconform.suite.format import read_suite

SINGLE_PROPERTY_OPTIONS = ("--effort", "quick", "--only", "nothing-lost")
SUITE_HEADER = "tokenizer: tokenizer.json\nproperties: none\n"
TOKENIZER_SOURCE = """\
import os, time

class ByteTokenizer:
    def encode(self, text):
        print("noise")
        return [byte for byte in text.encode() if byte not in DROPPED_BYTES]

    def decode(self, ids):
        return bytes(ids).decode(errors="replace")

class CrashingTokenizer(ByteTokenizer):
    def encode(self, text):
        if text == "abort":
            os.abort()
        while text == "hang":
            time.sleep(1)
        if text == "raise":
            raise KeyError(text)
        return super().encode(text)

DROPPED_BYTES = b"q"
"""


@pytest.fixture
def suite(tmp_path, fixtures):
    shutil.copy(fixtures / "wordpiece/tokenizer.json", tmp_path)
    (tmp_path / "custom.py").write_text(TOKENIZER_SOURCE)
    return tmp_path / "gate.tok.yaml"


def test_new_suite_passes_and_rerecording_is_idempotent(cli, tmp_path, fixtures):
    shutil.copytree(fixtures / "wordpiece", tmp_path / "model")
    template = "chat_template={% for m in messages %}{{ m.content }}[SEP]{% endfor %}"
    run = cli("record", "tests/gate.tok.yaml", "-t", "model", "--arg", template, *SINGLE_PROPERTY_OPTIONS)
    assert (run.status, run.stderr) == (0, "")
    suite = read_suite(path := tmp_path / "tests/gate.tok.yaml")
    assert f"{len(suite.cases)} cases, the fingerprint." in run.stdout
    assert suite.tokenizer.spec == "../model"
    assert suite.fingerprint.versions.keys() == {"transformers", "tokenizers"}
    assert 150 < len(suite.cases) < 300
    expected_names = {"emoji 1", "[MASK] inside a word", "a pair", "padding on the left", "chat with one turn"}
    assert expected_names <= {case.name for case in suite.cases}
    assert {"offsets", "type_ids", "rendered"} <= {
        expectation.key for case in suite.cases for expectation in case.expect
    }

    original_state = path.read_bytes(), path.stat().st_mtime_ns
    second_run = cli("record", path, *SINGLE_PROPERTY_OPTIONS)
    assert (second_run.status, "is unchanged" in second_run.stdout) == (0, True)
    assert (path.read_bytes(), path.stat().st_mtime_ns) == original_state
    case_names = [case.name for case in suite.cases]
    assert {result.status for result in check(path, only=case_names).results} == {"passed"}
    assert check(path, tokenizer=tmp_path / "model/tokenizer.json", only=case_names).ok


def test_only_missing_values_are_recorded_without_overwrite(cli, suite):
    text = f"""\ufeff# header
{SUITE_HEADER}known_failures:
- {{check: known, reason: not yet}}
cases:
- name: wrong
  text: the cat   # keep this
  expect: {{ids: [1,  2], tokens: , slices: [{{range: [1, 2], decoded: dog}}]}}

- text: the
- {{name: known, text: a, expect: {{ids: [9]}}}}
- {{name: later, when: tokenizers>99, text: a, expect: {{ids: [9]}}}}
- ids: [140]""".replace("\n", "\r\n")
    suite.write_bytes(text.encode())
    run = cli("record", suite)
    expected_text = (
        text.replace("tokens: ,", 'tokens: ["[CLS]", "the", "cat", "[SEP]"],').replace(
            "- text: the\r\n",
            '- text: the\r\n  expect:\r\n    ids: [2, 140, 3]\r\n    tokens: ["[CLS]", "the", "[SEP]"]\r\n'
            '    decoded: "[CLS] the [SEP]"\r\n',
        )
        + '\r\n  expect:\r\n    tokens: ["the"]\r\n    decoded: "the"'
    )
    assert suite.read_bytes().decode() == expected_text
    assert (run.status, "add --overwrite" in run.stdout, "6 new values" in run.stdout) == (1, True, True)

    run = cli("record", suite, "--overwrite")
    assert suite.read_bytes().decode() == expected_text.replace("[1,  2]", "[2, 140, 333, 3]").replace("dog", '"the"')
    assert (run.status, "replaced wrong, ids: [1, 2] -> [2, 140, 333, 3]" in run.stdout) == (0, True)


def test_changed_tokenizer_fails_fingerprint_until_overwritten(cli, suite):
    suite.write_text(f"{SUITE_HEADER}fingerprint:  # a comment\n")
    assert cli("record", suite).status == 0
    recorded_text, tokenizer_path = suite.read_text("utf-8"), suite.with_name("tokenizer.json")
    document = json.loads(tokenizer_path.read_text("utf-8"))
    document["normalizer"]["lowercase"] = False
    tokenizer_path.write_text(json.dumps(document))
    run = cli("record", suite, "--baseline")
    assert (run.status, "changed: normalizer," in run.stdout) == (1, True)
    suite.write_text(recorded_text, "utf-8")
    run = cli("record", suite, "--overwrite")
    assert (run.status, "replaced fingerprint: normalizer," in run.stdout) == (0, True)
    assert "fingerprint:  # a comment\n" in suite.read_text("utf-8")
    assert check(suite).ok


def test_baseline_accepts_existing_failures_and_rejects_new_ones(cli, suite):
    suite.write_text(
        "tokenizer: py:custom.py:ByteTokenizer\nproperties: [nothing-lost]\ncases:\n- {name: quiz, text: a quiz}\n"
    )
    unrecorded_text = suite.read_text()
    run = cli("record", suite, "--effort", "quick")
    assert (run.status, "noise" in run.stdout, "add --baseline" in run.stdout) == (1, False, True)
    assert "These values come from a broken tokenizer: it fails nothing-lost." in run.stdout
    assert "so review them: quiz" in run.stdout

    suite.write_text(unrecorded_text)
    assert cli("record", suite, "--effort", "quick", "--baseline").status == 0
    entries = read_suite(suite).known_failures
    assert entries and all(entry.check == "nothing-lost" and entry.cause for entry in entries)
    assert cli("check", suite, "--effort", "quick").status == 0
    assert "is unchanged" in cli("record", suite, "--effort", "quick", "--baseline").stdout
    suite.with_name("custom.py").write_text(TOKENIZER_SOURCE.replace('b"q"', 'b"q%"'))
    assert cli("check", suite, "--effort", "quick").results["nothing-lost"]["status"] == "failed"


def test_exception_is_recorded_only_for_case_without_expectations(cli, suite):
    cases = "- {text: raise}\n- {name: b, text: raise, expect: {ids: }}\n- {name: c, text: a, expect: {offsets: }}\n"
    suite.write_text(f"tokenizer: py:custom.py:CrashingTokenizer\nproperties: none\ncases:\n{cases}")
    run = cli("record", suite)
    assert suite.read_text().endswith(cases.replace("raise}", 'raise, expect: {raises: ["KeyError"]}}', 1))
    assert (run.status, "'offsets' has no expected value" in run.stdout) == (2, True)


@pytest.mark.parametrize(("text", "message"), [("abort", "tokenizer crashed"), ("hang", "timed out after 3 s")])
def test_crash_is_reported_and_suite_is_unchanged(cli, suite, text, message):
    original_text = f"tokenizer: py:custom.py:CrashingTokenizer\nproperties: none\ncases:\n- text: a\n- text: {text}\n"
    suite.write_text(original_text)
    run = cli("record", suite, "--timeout", "3")
    assert (run.status, suite.read_text()) == (2, original_text)
    assert f"{message} on '{text}'" in run.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gate.tok.yaml"], "needs a tokenizer"),
        (["tokenizer.json", "-t", "tokenizer.json"], "is not a suite's name"),
        (["gate.tok.yaml", "-t", "absent.json"], "cannot load absent.json"),
        (["custom.py/gate.tok.yaml", "-t", "tokenizer.json"], "Not a directory"),
        (["gate.tok.yaml", "-t", "tokenizer.json", "--corpus", "custom.py"], "record takes no --corpus"),
        (["gate.tok.yaml", "-t", "tokenizer.json", "--only", "fingerprint"], "cannot select 'fingerprint'"),
        (["gate.tok.yaml", "-t", "cmd:port --api-key private"], "contains a credential"),
    ],
)
def test_invalid_usage_writes_nothing(cli, suite, arguments, message):
    original_contents = {path: path.read_bytes() for path in suite.parent.iterdir()}
    run = cli("record", *arguments)
    assert (run.status, message in run.stderr, "Traceback" in run.stderr) == (2, True, False)
    assert {path: path.read_bytes() for path in suite.parent.iterdir()} == original_contents


@pytest.mark.parametrize(
    ("spec", "expected_spec"),
    [
        ("tokenizer.json", "../tokenizer.json"),
        ("tokenizers:.", ".."),
        ("org/model@main", "org/model@main"),
        ("py:custom.py:ByteTokenizer tokenizer.json", "py:../custom.py:ByteTokenizer ../tokenizer.json"),
        ("cmd:python custom.py 'a b'", "cmd:python ../custom.py 'a b'"),
    ],
)
def test_paths_are_written_relative_to_suite(suite, monkeypatch, spec, expected_spec):
    monkeypatch.chdir(suite.parent)
    assert f'tokenizer: "{expected_spec}"\n' in files.create_suite_header(
        suite.parent / "in/a.tok.yaml", Settings(tokenizer=spec)
    )


def test_symlink_and_file_mode_are_preserved(suite):
    suite.write_text("old")
    suite.chmod(0o640)
    (link := suite.with_name("link.tok.yaml")).symlink_to(suite.name)
    files.write_suite(link, "new", "old")
    assert (link.is_symlink(), suite.read_text(), suite.stat().st_mode & 0o777) == (True, "new", 0o640)


def test_concurrent_edit_is_not_overwritten(suite):
    suite.write_text("edited")
    with pytest.raises(TokconformError, match="changed while it was being recorded"):
        files.write_suite(suite, "new", "old")
    assert suite.read_text() == "edited"


@pytest.mark.parametrize("signal_handler", ["SIG_IGN", "SIG_DFL"], ids=["full", "killed"])
def test_interrupted_write_preserves_old_file(suite, signal_handler):
    """A write beyond `RLIMIT_FSIZE` fails as on a full disk with `SIG_IGN`, and kills the process with `SIG_DFL`."""
    suite.write_text("old")
    original_names = {path.name for path in suite.parent.iterdir()}
    source_code = (
        "import pathlib, resource, signal, sys; from tokconform.record.files import write_suite\n"
        f"signal.signal(signal.SIGXFSZ, signal.{signal_handler}); resource.setrlimit({resource.RLIMIT_CORE}, (0, 0))\n"
        f"resource.setrlimit({resource.RLIMIT_FSIZE}, (500, 500))\n"
        "write_suite(pathlib.Path(sys.argv[1]), 'x' * 999, 'old')"
    )
    process = subprocess.run([sys.executable, "-c", source_code, suite], capture_output=True, text=True)
    assert suite.read_text() == "old"
    if signal_handler == "SIG_IGN":
        assert "Nothing was changed" in process.stderr
        assert {path.name for path in suite.parent.iterdir()} == original_names
    else:
        assert process.returncode < 0


def test_evaluated_properties_are_recorded_with_their_lowest_effort(cli, suite):
    suite.write_text("tokenizer: tokenizer.json\nproperties: [pickle, special-ids, chat-prefix]\nfingerprint:\n")
    assert cli("record", suite).status == 0
    expected = {"pickle": "standard", "special-ids": "quick"}
    assert read_suite(suite).fingerprint.evaluated == expected
    assert check(suite, effort="quick", only=["pickle", "special-ids"]).ok
    assert "is unchanged" in cli("record", suite, "--overwrite", "--effort", "quick", "--only", "pickle").stdout


def test_overwrite_upgrades_version_1(cli, suite):
    shutil.copy(Path(__file__).parents[1] / "recorded/unigram.json", suite.parent)
    shutil.copy(Path(__file__).parents[1] / "recorded/unigram.yaml", suite)
    old_parts = read_suite(suite).fingerprint.parts
    assert "replaced fingerprint: version (1 to 3)\n" in cli("record", suite, "--overwrite").stdout
    fingerprint = read_suite(suite).fingerprint
    assert (fingerprint.parts, "tokenizer.json: model.vocab" in fingerprint.files) == (old_parts, True)


@pytest.mark.parametrize("hash_seed", ["random", "1"])
def test_ids_that_depend_on_the_hash_seed_are_not_recorded(cli, suite, hash_seed):
    source_code = "class HashTokenizer:\n    def encode(self, text): return [hash(word) % 999 for word in text.split()]"
    suite.with_name("custom.py").write_text(source_code)
    suite.write_text(original_text := "tokenizer: py:custom.py:HashTokenizer\nproperties: none\ncases: [{text: a b}]\n")
    run = cli("record", suite, env={"PYTHONHASHSEED": hash_seed})
    assert (run.status, "PYTHONHASHSEED" in run.stderr, suite.read_text()) == (2, True, original_text)


def test_overwrite_preserves_values_covered_by_known_failures_file(cli, suite):
    fingerprint = "fingerprint: {version: 2, library: tokenizers, parts: {pad-id: 9}}\n"
    suite.write_text(
        original_text := SUITE_HEADER + fingerprint + "cases: [{name: wrong, text: a, expect: {ids: [1]}}]\n"
    )
    entries = "known_failures: [{check: wrong, reason: upstream}, {check: fingerprint, reason: upstream}]"
    suite.with_name("known.yaml").write_text(entries)
    run = cli("record", suite, "--overwrite", "--known-failures", "known.yaml")
    assert (run.status, suite.read_text()) == (0, original_text)


def test_options_that_an_existing_suite_does_not_store_are_reported(cli, suite):
    suite.with_name("custom.py").write_text(f"{TOKENIZER_SOURCE}\ndef create(**args): return ByteTokenizer()")
    suite.write_text("tokenizer: py:custom.py:create\nproperties: none\ncases: [{text: a}]\n")
    run = cli("record", suite, "--arg", "lowercase=true", "--arg", "api_key=private")
    assert "does not store --arg lowercase, --arg api_key," in run.stdout
    assert "private" not in run.stdout + suite.read_text()


@pytest.mark.parametrize(
    ("spec", "expected_spec"),
    [("tokenizer.json", "tokenizer.json"), ("http://user:private@localhost:1/v1?key=private", "http://localhost:1/v1")],
)
def test_new_suite_stores_options_but_no_credential(suite, monkeypatch, spec, expected_spec):
    monkeypatch.chdir(suite.parent)
    credentials = {"token": "private", "proxy": "http://user:private@localhost:1"}
    settings = Settings(tokenizer=spec, args={"pad_token": "[PAD]", **credentials}, imports=["custom.py"])
    suite.write_text(files.create_suite_header(suite, settings))
    source = read_suite(suite).tokenizer
    assert (source.spec, source.args, read_suite(suite).imports) == (
        expected_spec,
        {"pad_token": "[PAD]"},
        ["custom.py"],
    )
    assert files.remove_stored_settings(settings).args == credentials
