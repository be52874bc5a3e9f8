"""A report overwrites only an empty file or an earlier report, and a run leaves no stale report."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.cli import main, report_files

OLD_REPORTS_DIRECTORY = Path(__file__).parents[1] / "recorded/reports-0.2.0"
FILE_NAMES = {"json": "report.json", "junit": "junit.xml", "markdown": "report.md", "html": "report.html"}
REPORT_OPTIONS = [argument for name, file_name in FILE_NAMES.items() for argument in (f"--{name}", file_name)]
CHECK_COMMAND = (sys.executable, "-m", "tokconform", "check", "a.tok.yaml")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gc.set_threshold", lambda *_: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    Path("custom.py").write_text("class ByteTokenizer:\n    def encode(self, text): return list(text.encode())\n")
    Path("a.tok.yaml").write_text(
        "tokenizer: py:custom.py:ByteTokenizer\nproperties: none\ncases: [{text: a, expect: {ids: [97]}}]"
    )


def copy_old_reports():
    shutil.copytree(OLD_REPORTS_DIRECTORY, ".", dirs_exist_ok=True)


def list_reports():
    return [name for name in FILE_NAMES.values() if Path(name).exists()]


@pytest.mark.parametrize("option", FILE_NAMES)
@pytest.mark.parametrize(
    "content",
    [
        b'{"format": 1, "model": {}}',
        b'<?xml version="1.0"?>\n<testsuites name="pytest" />',
        b"## tokconform",
        b"\xff\n",
    ],
)
def test_unrelated_file_is_not_overwritten(capsys, option, content):
    (path := Path(FILE_NAMES[option])).write_bytes(content)
    assert main(["check", "a.tok.yaml", f"--{option}", str(path)]) == 2
    assert f"would overwrite {path}" in capsys.readouterr().err
    assert path.read_bytes() == content


def test_file_created_during_run_is_not_overwritten():
    Path("created_later.json").write_text("custom")
    with pytest.raises(TokconformError, match="would overwrite"):
        report_files.write_report("json", Path("created_later.json"), "{}", None)


def test_reports_of_0_2_0_and_of_this_release_are_replaced():
    copy_old_reports()
    for _ in range(2):
        assert main(["check", "a.tok.yaml", *REPORT_OPTIONS]) == 0
    assert all("custom.py" in Path(name).read_text() for name in FILE_NAMES.values())


def test_report_saved_with_a_bom_and_crlf_is_replaced():
    for name in FILE_NAMES.values():
        Path(name).write_text((OLD_REPORTS_DIRECTORY / name).read_text(), "utf-8-sig", newline="\r\n")
    assert main(["check", "a.tok.yaml", *REPORT_OPTIONS]) == 0


def test_symlink_and_file_mode_are_preserved():
    copy_old_reports()
    Path("report.json").chmod(0o600)
    Path("link").symlink_to("report.json")
    Path("empty").touch(0o640)
    assert main(["check", "a.tok.yaml", "--json", "link", "--html", "empty"]) == 0
    assert Path("link").is_symlink()
    assert "custom.py" in Path("report.json").read_text()
    assert [Path(name).stat().st_mode & 0o777 for name in ("report.json", "empty")] == [0o600, 0o640]


@pytest.mark.parametrize(
    "arguments",
    [["check", "missing.tok.yaml"], ["check", "a.tok.yaml", "--effort=none"], ["chek"], ["diff", "--j"]],
)
def test_error_leaves_no_stale_report(arguments):
    copy_old_reports()
    with pytest.raises(SystemExit, match="2"):
        sys.exit(main([*arguments, "--js=report.json", *REPORT_OPTIONS[2:]]))
    assert list_reports() == []


def test_help_removes_no_report():
    copy_old_reports()
    with pytest.raises(SystemExit, match="0"):
        main(["check", *REPORT_OPTIONS, "--help"])
    assert len(list_reports()) == 4


def test_sigkill_leaves_no_stale_report():
    copy_old_reports()
    Path("custom.py").write_text("import time\nopen('started', 'w')\ntime.sleep(60)")
    with subprocess.Popen([*CHECK_COMMAND, *REPORT_OPTIONS], env={**os.environ, "TMPDIR": str(Path.cwd())}) as process:
        while not Path("started").exists() and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    assert (process.returncode, list_reports()) == (-signal.SIGKILL, [])


def test_failed_write_leaves_no_partial_report():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    original_paths = set(Path().iterdir())
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**8, limits[1]))
    try:
        with pytest.raises(TokconformError, match="File too large"):
            report_files.write_report("json", Path("report.json"), " " * (10**8 + 1), None)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert set(Path().iterdir()) == original_paths


def test_report_is_appended_to_redirected_output():
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        subprocess.run([*CHECK_COMMAND, "--json", "/dev/stdout"], stdout=log, check=True)
    first_line, _, output = Path("log").read_text().partition("\n")
    report, end_index = json.JSONDecoder().raw_decode(output)
    assert (first_line, report["exit_status"], "Conforms" in output[end_index:]) == ("earlier", 0, True)


def test_report_is_written_to_a_named_pipe():
    os.mkfifo("pipe")
    with subprocess.Popen([*CHECK_COMMAND, "--json", "pipe"]):
        assert json.loads(Path("pipe").read_text())["exit_status"] == 0
    assert Path("pipe").is_fifo()
