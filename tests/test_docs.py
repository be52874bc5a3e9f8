"""The examples in the docs run, in a directory that contains copies of fixtures/, suites/ and examples/.

A block whose first line is a comment such as `# custom.py` is saved under that name. Other YAML is read as
a suite, and other Python is run. In a console block, each `$` line must exit 0, or N if it ends in `# exits N`.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tokconform.suite.format import parse_document
from tokconform.suite.nodes import Document

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
REQUIRED_TOOLS = {"corpora.md": ["java", "pyspark"]}


def create_page_param(path):
    return pytest.param(path, id=path.name, marks=pytest.mark.needs(*REQUIRED_TOOLS.get(path.name, ())))


@pytest.mark.parametrize("path", list(map(create_page_param, PAGES)))
def test_examples_run(path, tmp_path):
    for directory in ("fixtures", "suites", "examples"):
        shutil.copytree(ROOT / directory, tmp_path / directory, symlinks=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"

    def run_command(command, expected_status=0):
        process = subprocess.run(
            command, shell=isinstance(command, str), cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert process.returncode == expected_status, f"{command}\n{process.stdout}\n{process.stderr}"

    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", path.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        if language != "console" and (name := re.match(r"(?:#|//) ([\w./-]+\.\w+)\n", code)):
            (tmp_path / name[1]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name[1]).write_text(code, "utf-8")
        elif language == "yaml":
            parse_document(Document(path.name, code))
        elif language == "python":
            run_command([sys.executable, "-c", code])
        elif language == "console":
            for command, expected_status in re.findall(r"^\$ (.*?)(?:# exits (\d))?$", code, re.MULTILINE):
                run_command(command, int(expected_status or 0))


def list_anchors(path):
    """Return the anchor that GitHub gives each heading of `path`."""
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("path", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda path: path.name)
def test_relative_links_resolve(path):
    broken_links = []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
        target_path = path.parent / target if target else path
        if not target_path.exists() or (anchor and anchor not in list_anchors(target_path)):
            broken_links.append(f"{target}#{anchor}")
    assert broken_links == []


def test_generated_tables_are_current():
    from scripts.write_properties_page import format_sections

    for name, section in format_sections().items():
        assert (ROOT / "docs" / name).read_text("utf-8").endswith(section)
