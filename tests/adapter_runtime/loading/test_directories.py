"""A directory with no config is loaded as one file, and its other files are not silently ignored."""

import shutil

import pytest

from tests.fingerprint_suites import write_fingerprint_suite
from tokconform import check, diff, load
from tokconform.adapter_runtime.errors import LoadError
from tokconform.source import Source


@pytest.fixture
def directories(tmp_path, fixtures):
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        shutil.copy(fixtures / "byte-bpe/tokenizer.json", tmp_path / name)
    return tmp_path / "old", tmp_path / "new"


@pytest.mark.parametrize(
    ("name", "content", "check_id"),
    [
        ("chat_template.jinja", "{{ messages[0].content }}X", "same-chat"),
        ("special_tokens_map.json", '{"eos_token": "X"}', "same-special-ids"),
        ("added_tokens.json", '{"X": 660}', "same-vocabulary"),
    ],
)
def test_edit_of_unloaded_file_fails(directories, tmp_path, name, content, check_id):
    old, new = directories
    for directory in directories:
        (directory / name).write_text(content)
    assert diff(old, new, only=check_id, effort="quick")[check_id].status == "passed"
    suite = write_fingerprint_suite(tmp_path, new)
    (new / name).write_text(content.replace("X", "Y"))
    assert check(suite)["fingerprint"].status == "failed"
    report = diff(old, new, only=check_id, effort="quick")
    assert (report[check_id].status, "same files" in str(report.notes)) == ("failed", False)
    assert f"no property evaluated {name}" in check(new, only="ids-in-range", effort="quick").notes[0]


@pytest.mark.parametrize("spec", ["tokenizer.json", "."])
def test_unloaded_file_is_noted_once_beside_a_suite(directories, spec):
    (directories[0] / "chat_template.jinja").write_text("a")
    (directories[0] / "s.tok.yaml").write_text(f"tokenizer: {spec}")
    [note] = check(directories[0], only="ids-in-range", effort="quick").notes
    assert "no property evaluated chat_template.jinja" in note


def test_single_native_file_is_loaded(tmp_path, fixtures):
    path = shutil.copy(fixtures / "sentencepiece/unigram.model", tmp_path / "tokenizer.model.v3")
    assert load(tmp_path).encode("a b") == load(path).encode("a b")
    (tmp_path / "ranks.tiktoken").write_text("YQ== 0\n")
    with pytest.raises(LoadError, match=r"Specify the file: .*model\.v3 or .*ranks\.tiktoken"):
        load(tmp_path)
    path.unlink()
    assert Source(str(tmp_path)).scheme == "tiktoken"
    (tmp_path / "tokenizer.model").touch()
    assert Source(str(tmp_path)).scheme == "hf"
