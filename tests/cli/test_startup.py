"""A run of golden cases imports only what it needs."""

import os
import subprocess
import sys

from tests.fault_corpus.fixture_files import FIXTURES

SITE_MODULE = """
import sys

def log_import(event, arguments):
    if event == "import":
        print(arguments[0], file=log)

log = open({path!r}, "a", buffering=1)
sys.addaudithook(log_import)
"""


def test_cases_import_neither_the_properties_nor_hypothesis_in_any_process(tmp_path):
    log_path, suite_path = tmp_path / "imports.txt", tmp_path / "cases.tok.yaml"
    (tmp_path / "sitecustomize.py").write_text(SITE_MODULE.format(path=str(log_path)))
    case = "{text: a, expect: {decoded: a}}"
    suite_path.write_text(f"tokenizer: {FIXTURES / 'byte-bpe/tokenizer.json'}\nproperties: none\ncases: [{case}]")
    command = [sys.executable, "-m", "tokconform", "check", suite_path]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": str(tmp_path)}, check=True)
    names = set(log_path.read_text().split())
    assert {"yaml", "tokenizers"} <= names  # from the supervisor and from a worker
    assert not names & {"hypothesis", "jinja2", "tokconform.properties", "tokconform.adapter_runtime.wrapper.adapter"}
