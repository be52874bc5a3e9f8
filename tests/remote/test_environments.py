"""Running in other interpreters, with other library releases, and at other git revisions."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tokconform import diff
from tokconform.record.run import record_suite
from tokconform.remote.environment import RUNTIME_MODULE, Environment
from tokconform.runner.settings import Settings

QUICK = "--effort=quick"
OLD_TOKENIZERS = "tokenizers==0.21.4"
SENTENCEPIECE_VERSION = "0.2.1" if "OLDEST_PYTHON" in os.environ else "0.2.3"
needs_oldest_python = pytest.mark.needs("OLDEST_PYTHON")


def run_command(*command, cwd=None):
    return subprocess.run(list(map(str, command)), cwd=cwd, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def minimal_environment(tmp_path_factory):
    """An environment with only sentencepiece, on Python 3.10 if OLDEST_PYTHON is set, and otherwise on 3.15."""
    directory = tmp_path_factory.mktemp("an environment")
    run_command(find_uv_bin(), "venv", "--python", os.environ.get("OLDEST_PYTHON", sys.executable), directory)
    run_command(find_uv_bin(), "pip", "install", "--python", directory, f"sentencepiece=={SENTENCEPIECE_VERSION}")
    return directory


@pytest.fixture
def model(fixtures):
    return fixtures / "sentencepiece/unigram.model"


def get_versions(run):
    return [tokenizer["versions"] for tokenizer in run.report["tokenizers"]]


def test_check_runs_in_minimal_environment_without_modifying_it(cli, minimal_environment, model):
    before = sorted(minimal_environment.glob("lib/*/site-packages/[!_]*"))
    run = cli("check", model, "--python", minimal_environment, "--only=round-trip", "--only=pickle", "--only=stateless")
    assert run.status == 0
    assert all(result["checked"] for result in run.report["results"])
    assert get_versions(run) == [{"sentencepiece": SENTENCEPIECE_VERSION}]
    assert sorted(minimal_environment.glob("lib/*/site-packages/[!_]*")) == before


def test_suites_run_in_minimal_environment(cli, minimal_environment):
    run = cli("check", "builtin:sentencepiece", "--python", minimal_environment / "bin/python", QUICK)
    assert (run.status, set(run.report["counts"])) == (0, {"passed"})


@pytest.mark.parametrize(
    ("command", "option"), [("check", "--python"), ("diff", "--old-python"), ("diff", "--new-python")]
)
def test_host_libraries_are_not_importable(cli, minimal_environment, fixtures, command, option):
    run = cli(command, fixtures / "byte-bpe/tokenizer.json", option, minimal_environment, QUICK)
    assert run.status == 2
    assert "the loader needs tokenizers" in run.results["load"]["reason"]


@needs_oldest_python
def test_diff_reports_library_versions(cli, minimal_environment, model):
    run = cli("diff", model, "--old-python", minimal_environment, QUICK)
    assert run.status == 0
    assert get_versions(run) == [{"sentencepiece": "0.2.1"}, {"sentencepiece": "0.2.3"}]
    assert "sentencepiece 0.2.1" in run.stdout
    assert "same code" not in run.stdout
    assert (
        "same code"
        in diff(model, old_python=minimal_environment, new_python=minimal_environment, effort="quick").notes[0]
    )


def test_with_option_runs_every_property_and_reruns_offline(cli, fixtures):
    command = ("check", fixtures / "wordpiece/tokenizer.json", "--with", OLD_TOKENIZERS)
    first_run = cli(*command, QUICK)
    assert (first_run.status, get_versions(first_run)) == (0, [{"tokenizers": "0.21.4"}])
    copying_run = cli(*command, "--only=stateless", "--only=added-token-atomic", "--only=save-load")
    assert copying_run.status == 0 and all(result["checked"] for result in copying_run.report["results"])
    offline_run = cli(*command, QUICK, "--only=padding", "--only=round-trip", env={"UV_OFFLINE": "1"})
    assert offline_run.results == {id: first_run.results[id] for id in ("padding", "round-trip")}
    assert get_versions(offline_run) == get_versions(first_run)


def test_with_option_extends_named_interpreter(cli, minimal_environment, fixtures, model):
    targets = (fixtures / "wordpiece/tokenizer.json", model)
    run = cli("check", *targets, "--python", minimal_environment, "--with", OLD_TOKENIZERS, "--only=round-trip", QUICK)
    assert get_versions(run) == [{"tokenizers": "0.21.4"}, {"sentencepiece": SENTENCEPIECE_VERSION}]


@needs_oldest_python
def test_results_are_same_on_python_3_10(cli, fixtures):
    command = "check", fixtures / "wordpiece/tokenizer.json", QUICK
    oldest_run = cli(*command, "--python", os.environ["OLDEST_PYTHON"], "--with", "tokenizers==0.23.3")
    assert oldest_run.status == 0, oldest_run.stdout
    assert oldest_run.results == cli(*command).results


@needs_oldest_python
def test_suite_recorded_on_either_python_passes_on_the_other(cli, minimal_environment, model, tmp_path):
    assert cli("record", "new.tok.yaml", "-t", model, QUICK).status == 0
    oldest_run = cli("check", "new.tok.yaml", "--python", minimal_environment, QUICK)
    assert (oldest_run.status, oldest_run.results["fingerprint"]["status"]) == (2, "passed"), oldest_run.stdout
    # sentencepiece 0.2.1 returns no offsets, and a property that was evaluated must not become a skip.
    errors = [result for result in oldest_run.report["results"] if result["status"] == "error"]
    assert {result["id"] for result in errors if result["kind"] == "property"} == {
        "offsets-ordered",
        "offsets-match-text",
    }
    assert all("offsets" in result["reason"] for result in errors)

    # `record` has no `--python`, so the test passes the runtime's command itself.
    runtime_command = Environment(str(minimal_environment)).build_command(RUNTIME_MODULE)
    settings = Settings(tokenizer=str(model), effort="quick", runtime_command=runtime_command)
    record_suite(tmp_path / "old.tok.yaml", settings, False, False, lambda *_: None)
    assert "0.2.1" in (tmp_path / "old.tok.yaml").read_text("utf-8")
    newest_run = cli("check", "old.tok.yaml", QUICK)
    assert (newest_run.status, newest_run.results["fingerprint"]["status"]) == (0, "passed"), newest_run.stdout


@needs_oldest_python
def test_requirement_without_wheel_selects_older_python(cli, model):
    """sentencepiece 0.2.0 has wheels up to Python 3.12, and docopt has only an sdist."""
    diff_run = cli("diff", model, "--old-with=sentencepiece==0.2.0", "--old-with=docopt==0.6.2", QUICK)
    assert (diff_run.status, get_versions(diff_run)) == (0, [{"sentencepiece": "0.2.0"}, {"sentencepiece": "0.2.3"}])
    assert re.search(r"docopt==0\.6\.2 on Python 3\.1[012]\b", diff_run.stdout)

    command = "check", model, "--with=sentencepiece==0.2.0", "--only=round-trip", QUICK
    check_run = cli(*command)
    assert (check_run.status, get_versions(check_run)) == (0, [{"sentencepiece": "0.2.0"}])
    assert re.search(r"on Python 3\.1[012], since a package has no wheel for Python 3\.15", check_run.stdout)
    assert cli(*command, env={"UV_OFFLINE": "1"}).report == check_run.report


@needs_oldest_python
@pytest.mark.parametrize(
    ("requirement", "expected"), [("tokie==0.1.4", "3.14"), ("docopt==0.6.2", ""), (OLD_TOKENIZERS, "")]
)
def test_newest_python_with_wheels_is_selected(requirement, expected):
    assert Environment(requirements=(requirement,)).with_required_libraries([]).fallback_version == expected


def test_missing_older_python_is_named(cli, model, tmp_path):
    env = {"PATH": str(tmp_path), "UV_PYTHON_INSTALL_DIR": str(tmp_path), "UV_PYTHON_DOWNLOADS": "never"}
    result = cli("diff", model, "--old-with=sentencepiece==0.2.0", env=env)
    assert result.status == 2
    assert "wheels for Python 3.12, 3.11, 3.10 but not 3.15" in result.stderr


@pytest.mark.parametrize("has_interpreter", [False, True])
def test_requirement_is_installed_without_uv_cache(cli, fixtures, tmp_path, has_interpreter):
    (temporary_directory := tmp_path / "tmp").mkdir()
    options = [f"--old-python={sys.executable}"] if has_interpreter else []
    env = {"UV_NO_CACHE": "1", "TMPDIR": str(temporary_directory)}
    result = cli("diff", fixtures / "wordpiece/tokenizer.json", "--old-with", OLD_TOKENIZERS, *options, QUICK, env=env)
    assert (result.status, get_versions(result)) == (0, [{"tokenizers": "0.21.4"}, {"tokenizers": "0.23.3"}])
    assert not list(temporary_directory.glob("tokconform-*"))


def test_conflict_with_implied_transformers_is_an_error(cli, fixtures):
    result = cli("diff", fixtures / "wordpiece", "--new-with=tokenizers==1.0.1")
    assert result.status == 2
    assert "transformers>=4.34" in result.stderr and "unsatisfiable" in result.stderr


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--old-python=missing/python", "neither a Python interpreter nor"),
        ("--old-python=true", "not a Python interpreter"),
        ("--old-with=tokenizers==0.0.0.1", "cannot install tokenizers==0.0.0.1"),
        ("--old-rev=HEAD", "not a git repository"),
    ],
)
def test_unavailable_environment_is_one_line_error(cli, model, tmp_path, option, message):
    shutil.copy(model, tmp_path)
    run = cli("diff", model.name, option, env={"LC_ALL": "C", "GIT_CEILING_DIRECTORIES": str(tmp_path.parent)})
    assert run.status == 2
    assert message in run.stderr
    assert len(run.stderr.splitlines()) == 1


@pytest.fixture
def repository(tmp_path, fixtures):
    """A git repository whose committed tokenizer preserves case, and whose working tree's tokenizer lowercases."""
    shutil.copytree(fixtures / "byte-bpe", tmp_path / "my model")
    (tmp_path / "my model/tokenizer_config.json").unlink()
    (tmp_path / "rules.py").write_text("prepare = str\n")
    (tmp_path / "custom.py").write_text(
        "import rules\nclass CustomTokenizer:\n    def encode(self, text): return list(map(ord, rules.prepare(text)))\n"
    )
    (tmp_path / ".gitattributes").write_text("* export-ignore\n")
    run_command("git", "init", tmp_path)
    run_command("git", "add", ".", cwd=tmp_path)
    run_command("git", "-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-m", "a", cwd=tmp_path)
    path = tmp_path / "my model/tokenizer.json"
    path.write_text(json.dumps({**json.loads(path.read_bytes()), "normalizer": {"type": "Lowercase"}}))
    (tmp_path / "rules.py").write_text("prepare = str.lower\n")
    run_command("git", "add", "rules.py", cwd=tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("my model/tokenizer.json", "normalizer:Lowercase"),
        ("{}/my model", "normalizer:Lowercase"),
        ("py:custom.py:CustomTokenizer", "ids:uppercase"),
        ("py:custom:CustomTokenizer", "ids:uppercase"),
    ],
)
def test_old_rev_does_not_modify_repository(cli, repository, spec, cause):
    def get_git_state():
        return run_command("git", "status", "--porcelain", cwd=repository), run_command(
            "git", "diff", "HEAD", cwd=repository
        )

    before = get_git_state()
    run = cli("diff", spec.format(repository), "--old-rev=HEAD", QUICK, env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert run.get_causes("same-ids") == [cause]
    assert run.report["tokenizers"][0]["tokenizer"] == f"{spec.format(repository)} at HEAD"
    assert get_git_state() == before


def test_old_rev_handles_moved_file_and_unknown_revision(cli, repository):
    (repository / "my model/tokenizer.json").rename(repository / "moved.json")
    assert cli("diff", "my model/tokenizer.json", "moved.json", "--old-rev=HEAD", QUICK).status == 1
    for arguments, message in (
        (["moved.json", "--old-rev=HEAD"], "has no moved.json"),
        (["my model", "--old-rev=v9"], "at v9"),
    ):
        run = cli("diff", *arguments)
        assert run.status == 2
        assert message in run.stderr
