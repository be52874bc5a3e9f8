"""Lint the GitHub action and the pre-commit hooks, and run their commands."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
SUITE = "tokenizer: tokenizer.json\nproperties: none\ncases:\n  - {name: a letter, text: a, expect: {ids: [64]}}\n"
BASE_ENV = {name: value for name, value in os.environ.items() if not name.startswith(("GITHUB_", "GIT_"))}


def run_command(*command, cwd=ROOT, **env):
    return subprocess.run(
        command, cwd=cwd, env={**BASE_ENV, **env}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def commit_all_files(directory):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.com"
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "test"]):
        run_command("git", *command, cwd=directory).check_returncode()
    return run_command("git", "rev-parse", "HEAD", cwd=directory).stdout.strip()


def read_documented_example(name):
    """Return the example in docs/ci.md whose first line is the comment `# {name}`."""
    return re.search(rf"```text\n# {re.escape(name)}\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)[1]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A copy of the project files that a user's CI fetches."""
    directory = tmp_path_factory.mktemp("release")
    for name in ("tokconform", "suites", "fixtures"):
        shutil.copytree(ROOT / name, directory / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "action.yml", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, directory)
    return directory


@pytest.fixture
def project(tmp_path, fixtures):
    directory = tmp_path / "project"
    directory.mkdir()
    shutil.copy(fixtures / "byte-bpe/tokenizer.json", directory / "tiny-tokenizer.json")
    (directory / "my suite.tok.yaml").write_text(SUITE.replace("tokenizer.json", "tiny-tokenizer.json"))
    return directory


def swap_two_ids(project):
    path = project / "tiny-tokenizer.json"
    data = json.loads(path.read_text("utf-8"))
    data["model"]["vocab"].update(a=65, b=64)
    path.write_text(json.dumps(data))


def run_step(step, python, project, action=ROOT, **input_overrides):
    """Run `step` as the GitHub runner does: pass the inputs through `env`, and the script as a file."""
    inputs = {name: declaration["default"] for name, declaration in ACTION["inputs"].items()} | input_overrides
    env = {
        key: re.sub(r"\$\{\{ inputs\.(\w+) }}", lambda match: inputs[match[1]], value)
        for key, value in step["env"].items()
    }
    assert step["shell"] == "python"
    assert "${{" not in step["run"]
    runner_temp = project.parent
    for name, content in {"step.py": step["run"], "output": "", "summary": ""}.items():
        (runner_temp / name).write_text(content)
    paths = {
        "ACTION_PATH": action,
        "WORKSPACE": project,
        "OUTPUT": runner_temp / "output",
        "STEP_SUMMARY": runner_temp / "summary",
    }
    env |= {f"GITHUB_{name}": str(path) for name, path in paths.items()}
    if python != sys.executable:
        env["PYTHONPATH"] = ""
    return run_command(
        python, runner_temp / "step.py", cwd=project, GITHUB_ACTIONS="true", RUNNER_TEMP=str(runner_temp), **env
    )


def test_action_matches_schema():
    process = run_command(sys.executable, "-m", "check_jsonschema", "--builtin-schema", "github-actions", "action.yml")
    assert process.returncode == 0, process.stdout


@pytest.mark.needs("actionlint")
def test_actionlint_accepts_action_and_documented_workflow(tmp_path):
    workflow = tmp_path / ".github/workflows/tokenizer.yml"
    workflow.parent.mkdir(parents=True)
    text = re.sub(r"OWNER/tokconform@\S+", "./", read_documented_example(".github/workflows/tokenizer.yml"))
    workflow.write_text(text)
    shutil.copy(ROOT / "action.yml", tmp_path)
    commit_all_files(tmp_path)
    process = run_command("actionlint", cwd=tmp_path)
    assert process.returncode == 0, process.stdout
    workflow.write_text(text.replace("targets:", "target:"))
    assert 'input "target" is not defined' in run_command("actionlint", cwd=tmp_path).stdout


def test_action_installs_package_and_fails_on_changed_tokenizer(release, project, tmp_path):
    run_command(sys.executable, "-m", "venv", tmp_path / "venv").check_returncode()
    python = tmp_path / "venv/bin/python"
    install, check = ACTION["runs"]["steps"]
    process = run_step(install, python, project, release, extras="tokenizers, sentencepiece")
    assert process.returncode == 0, process.stdout
    process = run_step(check, python, project)
    assert process.returncode == 0, process.stdout

    swap_two_ids(project)
    process = run_step(check, python, project, targets="'my suite.tok.yaml'", args="--only 'a letter'\n--strict")
    assert process.returncode == 1
    assert "::error file=my suite.tok.yaml,line=4," in process.stdout
    assert "Does not conform" in (tmp_path / "summary").read_text()
    reports = Path((tmp_path / "output").read_text().strip().removeprefix("reports="))
    assert sorted(path.name for path in reports.iterdir()) == ["junit.xml", "report.html", "report.json", "report.md"]
    assert len(list(project.iterdir())) == 2


def test_action_input_is_not_executed(project):
    process = run_step(ACTION["runs"]["steps"][1], sys.executable, project, targets="'$(touch made).tok.yaml'")
    assert process.returncode == 2
    assert process.stdout.startswith("$(touch made).tok.yaml")
    assert not (project / "made").exists()


def test_report_path_in_args_overrides_default(project, tmp_path):
    process = run_step(
        ACTION["runs"]["steps"][1], sys.executable, project, args="--markdown custom.md --junit=custom.xml"
    )
    assert process.returncode == 0, process.stdout
    assert (project / "custom.xml").exists() and "Conforms" in (tmp_path / "summary").read_text()


def test_pre_commit_manifest_is_valid(tmp_path):
    process = run_command(
        sys.executable, "-m", "pre_commit", "validate-manifest", ".pre-commit-hooks.yaml", PRE_COMMIT_HOME=str(tmp_path)
    )
    assert process.returncode == 0, process.stdout


def test_hooks_fail_on_changed_tokenizer(release, project, tmp_path):
    config = yaml.safe_load(read_documented_example(".pre-commit-config.yaml"))
    [repo] = config["repos"]
    repo.update(repo=str(release), rev=commit_all_files(release))
    repo["hooks"][0]["additional_dependencies"] = ["tokenizers"]  # quicker to install
    repo["hooks"].append({"id": "tokconform-system"})
    (project / ".pre-commit-config.yaml").write_text(yaml.dump(config))
    (project / "README.md").touch()
    commit_all_files(project)

    def run_hooks(file):
        path = os.pathsep.join([str(Path(sys.executable).parent), BASE_ENV["PATH"]])
        command = sys.executable, "-m", "pre_commit", "run", "--files", file
        process = run_command(*command, cwd=project, PRE_COMMIT_HOME=str(tmp_path / "cache"), PATH=path)
        print(process.stdout)
        return re.findall(r"^tokconform\.+(?:\(.*\))?(\w+)$", process.stdout, re.MULTILINE), process.stdout.count(
            "wrong ids"
        )

    assert run_hooks("my suite.tok.yaml") == (["Passed"] * 2, 0)
    swap_two_ids(project)
    assert run_hooks("tiny-tokenizer.json") == (["Failed"] * 2, 2)
    assert run_hooks("README.md") == (["Skipped"] * 2, 0)
