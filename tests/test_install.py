"""The installed package works outside the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")


def build_wheel(output_directory):
    subprocess.run([UV, "build", "--quiet", "--wheel", "--out-dir", output_directory, ROOT], check=True)
    [wheel] = output_directory.glob("*.whl")
    assert wheel.stat().st_size < 2_000_000
    return wheel


@pytest.mark.parametrize("get_requirement", [build_wheel, lambda _: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
def test_package_works_in_fresh_environment(get_requirement, tmp_path, fixtures):
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, tmp_path / "venv"], check=True)
    install_command = [UV, "pip", "install", "--quiet", "--python", tmp_path / "venv"]
    subprocess.run([*install_command, get_requirement(tmp_path / "dist")], check=True)

    def run_cli(*arguments):
        return subprocess.run(
            [tmp_path / "venv/bin/tokconform", *arguments], cwd=tmp_path, capture_output=True, text=True
        )

    process = run_cli("check", fixtures / "wordpiece")
    assert (process.returncode, "pip install transformers" in process.stdout) == (2, True)
    subprocess.run([*install_command, "tokenizers==0.23.3"], check=True)
    assert run_cli("check", "builtin").returncode == 0
    assert (
        run_cli("check", fixtures / "byte-bpe/tokenizer.json", "--only", "word-ids", "--only", "padding").returncode
        == 0
    )
