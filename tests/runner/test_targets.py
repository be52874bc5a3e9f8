"""Resolving targets to suites."""

import os
import shutil

import pytest

from tokconform import check
from tokconform.runner.targets import resolve_targets

PASSING_SUITE_BODY = "properties: none\ncases: [{name: c, text: a, expect: {ids: [64]}}]\n"


@pytest.fixture
def project_directory(tmp_path, fixtures, monkeypatch):
    """The current directory, which contains a tokenizer."""
    (directory := tmp_path / "project/tests").mkdir(parents=True)
    shutil.copy(fixtures / "byte-bpe/tokenizer.json", directory.parent)
    shutil.copy(fixtures / "wordpiece/tokenizer.json", tmp_path)
    monkeypatch.chdir(directory.parent)
    return directory.parent


def list_suite_paths(*targets):
    return [str(suite.path) for suite in resolve_targets(targets).suites]


def test_trusted_suite_runs_with_default_suite(project_directory):
    (project_directory / "tests/s.tok.yaml").write_text(
        f"tokenizer: ../tokenizer.json\n{PASSING_SUITE_BODY.replace('64', '1')}"
    )
    report = check(".", only=["c", "ids-in-range"], effort="quick")
    assert (report["ids-in-range"].status, report["c"].status) == ("passed", "failed")


def test_suite_that_runs_every_property_replaces_default_suite(project_directory):
    (project_directory / "tests/s.tok.yaml").write_text("tokenizer: ../tokenizer.json")
    assert list_suite_paths(".") == ["tests/s.tok.yaml"]


@pytest.mark.parametrize(
    "content",
    [
        "tokenizer: py:untrusted.py:create_tokenizer",
        "tokenizer: cmd:./untrusted",
        "tokenizer: http://127.0.0.1:1",
        "tokenizer: org/model",
        "tokenizer: tiktoken:tests",
        "tokenizer: tokenizers:../private.txt",
        "tokenizer: tokenizers:outside",
        "tokenizer: ../elsewhere",
        "reference: py:untrusted.py:create_tokenizer",
        "imports: untrusted.py",
        "tokenizer: {load: tokenizer.json, normalizer: 'py:untrusted.py:clean'}",
        "tokenizer: {load: ., args: {trust_remote_code: true}}",
        "tokenizer: {load: ., args: {tokenizer_file: ../tokenizer.json}}",
        "tokenizer: {load: ., class: AutoModel}",
        "cases: [{text: a, tokenizer_args: {trust_remote_code: 1}}]",
        "cases: [{text: a, settings: {vocab_file: ../tokenizer.json}}]",
    ],
)
def test_untrusted_suite_runs_only_if_passed_explicitly(project_directory, content):
    (project_directory.parent / "private.txt").touch()
    (project_directory.parent / "elsewhere").mkdir()
    (project_directory / "outside").symlink_to("../private.txt")
    (project_directory / "s.tok.yaml").write_text(content)
    targets = resolve_targets(["."])
    assert [suite.path for suite in targets.suites] == [None]
    assert ["tokconform check . s.tok.yaml" in error.reason for error in targets.errors] == [True]
    assert (list_suite_paths(".", "s.tok.yaml"), resolve_targets([".", "s.tok.yaml"]).errors) == (
        ["None", "s.tok.yaml"],
        [],
    )


@pytest.mark.parametrize("reference", ["../tokenizer.json", ".."])
def test_tokenizer_outside_the_directory_is_trusted(project_directory, reference):
    (project_directory / "s.tok.yaml").write_text(f"tokenizer: tokenizer.json\nreference: {reference}")
    assert list_suite_paths(".") == ["s.tok.yaml"]


def test_data_only_arguments_are_trusted(project_directory):
    (project_directory / "s.tok.yaml").write_text("tokenizer: {vocab: [a], args: {unk_token: a, do_lower_case: false}}")
    assert list_suite_paths(".") == ["None", "s.tok.yaml"]


def test_symlinked_suite_resolves_paths_from_link_directory(project_directory):
    (project_directory / "common.yaml").write_text(f"tokenizer: tokenizer.json\n{PASSING_SUITE_BODY}")
    for directory in (project_directory, project_directory.parent):
        (directory / "s.tok.yaml").symlink_to(project_directory / "common.yaml")
    assert [result.status for result in check("s.tok.yaml", "../s.tok.yaml").results] == ["passed", "failed"]


def test_parent_path_resolves_from_symlink_target(project_directory):
    (target_directory := project_directory.parent / "real").mkdir()
    (target_directory / "s.tok.yaml").write_text(f"tokenizer: ../tokenizer.json\n{PASSING_SUITE_BODY}")
    (project_directory / "linked").symlink_to(target_directory)
    assert check("linked/s.tok.yaml")["c"].status == "failed"


def test_every_entry_except_editor_files_is_run_or_reported(project_directory, tmp_path):
    tests_directory = project_directory / "tests"
    for path in (
        tmp_path / "elsewhere/a.tok.yaml",
        tests_directory / ".hidden/b.tok.yaml",
        tests_directory / "node_modules/c.tok.yaml",
    ):
        path.parent.mkdir()
        path.write_text(PASSING_SUITE_BODY)
    (tests_directory / "._a.tok.yaml").write_bytes(b"\0\5\26\7")
    links = {"linked": tmp_path / "elsewhere", "cycle": ".", ".#a.tok.yaml": "x", "moved.tok.yaml": "x", "gone": "x"}
    for name, target in links.items():
        (tests_directory / name).symlink_to(target)
    os.mkfifo(tests_directory / "pipe.tok.yaml")
    targets = resolve_targets(["tests"])
    assert list_suite_paths("tests") == ["tests/linked/a.tok.yaml"]
    assert sorted(error.tokenizer for error in targets.errors) == ["tests/moved.tok.yaml", "tests/pipe.tok.yaml"]
    assert [note.split()[0] for note in targets.notes] == ["tests/.hidden/b.tok.yaml", "tests/gone"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read any directory")
@pytest.mark.parametrize("mode", [0o000, 0o400])
def test_unreadable_directory_is_not_evaluated(project_directory, mode):
    (project_directory / "tests/s.tok.yaml").touch()
    (project_directory / "tests").chmod(mode)
    report = check(".", only="ids-in-range", effort="quick")
    (project_directory / "tests").chmod(0o700)
    assert (report["ids-in-range"].status, report.exit_status) == ("passed", 2)
    assert "Permission denied" in report["suite"].reason
