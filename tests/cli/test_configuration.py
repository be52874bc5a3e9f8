"""`[tool.tokconform]`, and recording several suites."""

import json
import shutil
from pathlib import Path

import pytest

from tests.fingerprint_suites import write_fingerprint_suite
from tests.test_action import commit_all_files
from tokconform import TokconformError, check
from tokconform.cli import parse_arguments
from tokconform.cli.configuration import find_configuration, get_explicit_options, load_configuration
from tokconform.cli.runs import Project
from tokconform.isolation.changed_texts import find_changed_texts
from tokconform.runner.settings import Settings
from tokconform.runner.targets import resolve_targets

BLANK_SUITE = "tokenizer: .\ncases:\n  - name: a letter\n    text: a\n    expect:\n      ids:\n"


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model_factory(tmp_path, fixtures):
    def create_model(name):
        (directory := tmp_path / name).mkdir(parents=True, exist_ok=True)
        shutil.copy(fixtures / "byte-bpe/tokenizer.json", directory)
        return directory

    return create_model


def write_configuration(text):
    Path("pyproject.toml").write_text(f"[tool.tokconform]\n{text}\n")


def plan_runs(*argv):
    arguments = parse_arguments(["check", *argv])
    project = Project(load_configuration(arguments), get_explicit_options(arguments))
    return project.plan_runs(project.resolve_targets(arguments.targets).suites, not arguments.targets)


def swap_two_ids(directory):
    data = json.loads((directory / "tokenizer.json").read_text("utf-8"))
    data["model"]["vocab"].update(a=65, b=64)
    (directory / "tokenizer.json").write_text(json.dumps(data))


def test_ten_models_are_gated_from_one_configuration_and_upgraded_with_one_command(cli, model_factory):
    models = [model_factory(f"models/{index}") for index in range(10)]
    for model in models:
        (model / "gate.tok.yaml").write_text(BLANK_SUITE.replace("ids:", "ids: [64]"))
    Path("models/README.md").touch()
    write_configuration('targets = ["models/*"]\neffort = "quick"\njobs = 1\nonly = ["a letter"]')
    for model in models[3:6]:
        swap_two_ids(model)
    statuses = [result["status"] for result in cli("check").report["results"]]
    assert statuses == ["passed"] * 3 + ["failed"] * 3 + ["passed"] * 4
    run = cli("record", "--overwrite")
    assert (run.status, run.stdout.splitlines()[-1]) == (
        0,
        "Wrote 3 of 10 suites: 10 conform, 0 do not, 0 not evaluated.",
    )
    assert check("models", only="a letter").ok


def test_options_of_one_target_apply_to_it_alone(cli, model_factory):
    for name in ("a", "b"):
        model_factory(name)
    Path("a/s.tok.yaml").write_text(BLANK_SUITE)
    write_configuration(
        'targets = ["a", "b"]\neffort = "quick"\njobs = 1\nonly = "control-token-*"\nskip = "a letter"\n'
        'junit = "out/junit.xml"\nper-target.b = {strict = true}'
    )
    run = cli("check")
    assert [(result["tokenizer"], result["status"]) for result in run.report["results"]] == [
        ("a", "warned"),
        ("b", "failed"),
    ]
    assert run.status == 1 and Path("out/junit.xml").exists()
    assert "Options from pyproject.toml: only, skip, strict, effort, jobs, junit." in run.stdout


def test_command_line_overrides_or_extends_options_and_paths_follow_the_file(model_factory, monkeypatch):
    model_factory("models/a")
    Path("rules.py").touch()
    write_configuration(
        'targets = "models/a"\neffort = "deep"\nskip = ["x"]\nonly = ["y"]\nimport = ["rules.py", "package.rules"]\n'
        'arg = {first = 1}\nfor = "2m"\ncorpus = "data/*.txt"\nmax-skipped-rows = 3\n'
        'per-target."models/*" = {seed = 5, skip = "z", arg = {second = [2]}}'
    )
    monkeypatch.chdir("models")
    [run] = plan_runs("--effort=standard", "--skip=w", "--only=v", "--arg=first=0")
    settings = run.settings
    assert (settings.effort, settings.seed, settings.fuzz_seconds) == ("standard", 5, 120)
    assert (settings.skip, settings.only, settings.args) == (["x", "z", "w"], ["v"], {"first": 0, "second": [2]})
    assert (settings.imports, settings.corpus.paths) == (["../rules.py", "package.rules"], ("../data/*.txt",))
    assert run.suites[0].tokenizer.path.samefile("a")
    assert plan_runs("a")[0].settings.seed == 5
    assert plan_runs("a", "--no-config")[0].settings.effort == "standard"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('target = ["a"]', "unknown key 'target' in .tool.tokconform.. Did you mean 'targets'"),
        ("load_timeout = 5", "Did you mean 'load-timeout'"),
        ('strict = "yes"', "strict must be true or false"),
        ("skip = [1]", "skip must be a string"),
        ('skip = " "', "skip is blank"),
        ("jobs = true", "jobs must be a number"),
        ("jobs = 0", "jobs: '0' is not greater than zero"),
        ('effort = "fast"', "effort must be one of quick"),
        ('arg = ["a=1"]', "arg must be a table"),
        ("targets = []", "targets must be an array"),
        ('targets = ["nowhere/*"]', "matches no directory"),
        ('targets = ["org/model"]\nper-target."org/modle" = {}', "neither a target nor a path. Did you mean"),
        ('per-target.".".efort = "deep"', "per-target.\".\".. Did you mean 'effort'"),
        ('per-target.".".json = "a.json"', "applies to the whole run"),
        ("effort = quick", "not valid TOML.*line 2"),
    ],
)
def test_invalid_configuration_is_an_error_that_names_the_key(text, message):
    write_configuration(text)
    with pytest.raises(TokconformError, match=f"^pyproject.toml: .*{message}"):
        plan_runs()


@pytest.mark.parametrize(
    "text",
    ['import = "a.py"', 'with = "a"', "trust-remote-code = true", 'targets = "py:a.py:b"', 'targets = "s.tok.yaml"'],
)
def test_configuration_beside_a_tokenizer_runs_code_only_if_it_is_named(model_factory, text):
    model_factory(".")
    write_configuration('effort = "quick"')
    assert plan_runs()[0].settings.effort == "quick"
    Path("s.tok.yaml").write_text("tokenizer: [., 'py:a.py:b']")
    assert "py: spec" in resolve_targets(["."]).errors[0].reason
    write_configuration(text)
    with pytest.raises(TokconformError, match=r"pass --config pyproject\.toml"):
        plan_runs()
    assert plan_runs("--config", "pyproject.toml")


def test_suite_checks_each_tokenizer_and_records_the_first(cli, model_factory):
    model_factory("a")
    swap_two_ids(model_factory("b"))
    suite = Path("s.tok.yaml")
    suite.write_text(BLANK_SUITE.replace(".", "[a, a, b]\nproperties: none"))
    assert cli("record", suite, "--jobs", "1").status == 1 and "ids: [64]" in suite.read_text()
    results = [(result.tokenizer, result.status) for result in check(suite).results]
    assert results == [("a", "passed"), ("a #2", "passed"), ("b", "failed")]
    suite.write_text(f"{suite.read_text()}known_failures: [{{check: a letter, reason: only b differs}}]")
    assert [result.status for result in check(suite).results] == ["passed", "passed", "known"]


def test_record_creates_a_suite_in_a_model_directory_and_continues_after_an_error(cli, model_factory, fixtures):
    shutil.copy(fixtures / "models/word-level.json", model_factory("models/b") / "tokenizer.json")
    (model_factory("models/c") / "gate.tok.yaml").symlink_to("../../elsewhere")
    Path("broken.tok.yaml").write_text(BLANK_SUITE.replace(".", "nowhere.json"))
    Path("properties.tok.yaml").write_text("tokenizer: models/b\nproperties: [padding]\n")
    write_configuration('targets = ["*.tok.yaml", "models/*"]\neffort = "quick"\nonly = "ids-in-range"\njobs = 1')
    run = cli("record")
    assert run.status == 2 and "Did not record broken.tok.yaml" in run.stdout and "Wrote 1 of 3 suites" in run.stdout
    assert not Path("elsewhere").exists()
    [suite] = resolve_targets(["models/b"]).suites
    assert suite.path == Path("models/b/gate.tok.yaml") and suite.fingerprint.parts and suite.cases
    assert "-t would record one tokenizer into every suite" in cli("record", "models", "-t", "models/b").stderr


def test_changed_fingerprint_shows_texts_from_git(cli, tmp_path, fixtures):
    path = Path(shutil.copy(fixtures / "wordpiece/tokenizer.json", tmp_path))
    suite = write_fingerprint_suite(tmp_path, "tokenizer.json")
    revision = commit_all_files(tmp_path)
    data = json.loads(path.read_text("utf-8"))
    data["normalizer"]["handle_chinese_chars"] = False
    path.write_text(json.dumps(data))
    suite.write_text(f"# a later edit\n{suite.read_text()}")
    commit_all_files(tmp_path)
    digest_finding, example, *_ = cli("check", suite, "--jobs", "1").results["fingerprint"]["findings"]
    assert "normalizer" in digest_finding["cause"] and example["message"].startswith(f"since commit {revision[:7]}")
    assert "中" in example["input"]["text"] and example["expected"] != example["actual"]
    [discovered_suite, _] = resolve_targets(["."]).suites
    assert find_changed_texts(discovered_suite, Settings()) == []  # this .git may have been downloaded


def test_configuration_of_a_hub_clone_is_not_trusted(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.tokconform]\nimport = "a.py"\n')
    assert find_configuration(tmp_path).options
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git/config").write_text('[remote "origin"]\nurl = git@hf.co:org/model\n')
    with pytest.raises(TokconformError, match="could run code"):
        find_configuration(tmp_path)
