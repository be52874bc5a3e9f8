"""The report names the code of the user's class that no check reached."""

import json
import subprocess
import sys

from tokconform import check

SOURCE = """\
class Tokenizer:
    def __init__(self):
        self.build_table()

    def build_table(self):
        self.is_strict = False

    def encode(self, text):
        if self.is_strict:
            text = text.strip()
        return list(text.encode())

    def decode(self, ids):
        return bytes(ids).decode(errors="replace")

    def count_tokens(self, text):
        return len(self.encode(text))

    def shout(self, text):
        return text.upper()
"""


def test_unreached_code_is_equal_in_api_and_workers(tmp_path):
    path = tmp_path / "measured.py"
    path.write_text(SOURCE)
    expected = [("Tokenizer.encode", [10], True), ("Tokenizer.shout", [20], False)]

    report = check(f"py:{path}:Tokenizer", effort="quick")
    assert [(code.method, code.lines, code.is_called) for code in report.tokenizers[0].unreached_code] == expected
    assert "tokconform" not in map(sys.monitoring.get_tool, range(6))
    assert check(f"py:{path}:Tokenizer", only="round-trip", effort="quick").tokenizers[0].unreached_code is None

    arguments = ["check", "py:measured.py:Tokenizer", "--effort=quick", "--jobs=2", "--json=report.json"]
    process = subprocess.run(
        [sys.executable, "-m", "tokconform", *arguments], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert "no check called: shout\n" in process.stdout
    entries = json.loads((tmp_path / "report.json").read_text())["tokenizers"][0]["unreached_code"]
    assert [(entry["method"], entry["lines"], entry["is_called"]) for entry in entries] == expected


def test_pytest_reports_coverage_only_after_every_property(pytester):
    pytester.makepyfile(measured=SOURCE)
    pytester.makefile(".tok.yaml", measured="tokenizer: py:measured.py:Tokenizer\n")
    assert "no check called: shout\n" in pytester.runpytest("--tokconform-effort=quick").stdout.str()
    assert "no check called" not in pytester.runpytest("--tokconform-effort=quick", "-k", "round-trip").stdout.str()
