"""The old side of a diff never runs the code of the new side."""

import subprocess
import sys

import pytest

from tests.comparison.quick_diffs import get_causes, run_quick_diff
from tokconform import check, load
from tokconform.adapter_runtime.errors import TokconformError

WRAPPER_TEMPLATE = """
class ByteTokenizer:
    eos_token_id = 256
    def encode(self, text):
        from {module} import prepare
        return list(prepare(text).encode())
    def decode(self, ids): return bytes(ids).decode(errors="replace")
"""
IDENTITY_SOURCE, LOWERCASE_SOURCE = "prepare = str", "prepare = str.lower"
EDITABLE_FINDER_TEMPLATE = """
import importlib.machinery, sys
class Finder:
    def find_spec(name, path, target=None):
        return importlib.machinery.PathFinder.find_spec(name, [{directory!r}]) if name.startswith("custom") else None
sys.meta_path.append(Finder)
"""


def write_modules(directory, **modules):
    directory.mkdir(parents=True, exist_ok=True)
    for name, code in modules.items():
        (directory / f"{name}.py").write_text(code)


def commit_files(directory):
    for command in ("init -q", "add .", "-c user.name=a -c user.email=a@example.org commit -qm first"):
        subprocess.run(["git", *command.split()], cwd=directory, check=True)


@pytest.fixture
def specs(tmp_path):
    for name, code in (("old", IDENTITY_SOURCE), ("new", LOWERCASE_SOURCE)):
        write_modules(tmp_path / name, wrapper=WRAPPER_TEMPLATE.format(module="preparation"), preparation=code)
    return [f"py:{tmp_path / name / 'wrapper.py'}:ByteTokenizer" for name in ("old", "new")]


def test_two_python_sides_import_their_own_modules(specs, tmp_path):
    expected = {"same-ids": ["ids:uppercase"]}
    assert get_causes(run_quick_diff(*specs, only="same-ids")) == expected
    assert get_causes(run_quick_diff(specs[0], load(specs[1]), only="same-ids")) == expected
    (suite := tmp_path / "a.tok.yaml").write_text(f"reference: {specs[0]}\ntokenizer: {specs[1]}\nproperties: none")
    assert get_causes(check(suite, only="same-ids", effort="quick")) == expected


def test_later_load_does_not_reuse_the_module_of_another_directory(specs):
    assert [load(spec).ids_of("A") for spec in specs] == [[65], [97]]


def test_removed_wrapper_feature_is_a_difference(specs, tmp_path):
    code = (
        WRAPPER_TEMPLATE.format(module="preparation")
        .replace("eos_token_id", "size")
        .replace("def decode", "def _unused")
    )
    write_modules(tmp_path / "new", wrapper=code, preparation=IDENTITY_SOURCE)
    assert get_causes(run_quick_diff(*specs)) == {"same-decoding": ["feature-lost"], "same-special-ids": ["eos-token"]}


@pytest.mark.parametrize("mechanism", ["PYTHONPATH", "finder", "sys.path", "cmd"])
def test_old_revision_imports_nothing_from_working_tree(cli, tmp_path, tmp_path_factory, mechanism):
    directory, site_directory = tmp_path / "python", tmp_path_factory.mktemp("site")
    write_modules(
        directory, custom=WRAPPER_TEMPLATE.format(module="custom_preparation"), custom_preparation=IDENTITY_SOURCE
    )
    write_modules(
        tmp_path, entry=f"import sys\nsys.path.insert(0, {str(directory)!r})\nfrom custom import ByteTokenizer"
    )
    commit_files(tmp_path)
    write_modules(directory, custom_preparation=LOWERCASE_SOURCE)
    write_modules(site_directory, sitecustomize=EDITABLE_FINDER_TEMPLATE.format(directory=str(directory)))
    specs = {
        "sys.path": "py:entry.py:ByteTokenizer",
        "cmd": f"cmd:{sys.executable} -m tokconform serve py:custom:ByteTokenizer",
    }
    variables = {"PYTHONPATH": str({"finder": site_directory, "sys.path": ""}.get(mechanism, directory))}
    spec = specs.get(mechanism, "py:custom:ByteTokenizer")
    run = cli("diff", spec, "--old-rev=HEAD", "--effort=quick", "--only=same-ids", env=variables)
    assert run.get_causes("same-ids") == ["ids:uppercase"]


def test_module_missing_from_revision_is_an_error(tmp_path, monkeypatch):
    write_modules(
        tmp_path, committed=f"import sys\nsys.path.append({str(tmp_path)!r})\nfrom untracked import ByteTokenizer"
    )
    commit_files(tmp_path)
    write_modules(tmp_path, untracked=WRAPPER_TEMPLATE.format(module="untracked") + IDENTITY_SOURCE)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TokconformError, match="untracked is not in that revision"):
        run_quick_diff("py:untracked:ByteTokenizer", None, old_rev="HEAD")
    with pytest.raises(TokconformError, match="untracked is in the working tree, but not in that revision"):
        run_quick_diff("py:committed.py:ByteTokenizer", None, old_rev="HEAD")


def test_credential_is_omitted_from_labels(fixtures):
    report = run_quick_diff(fixtures / "byte-bpe", None, new_args={"token": "private"}, only="same-special-ids")
    assert "private" not in repr(report)
