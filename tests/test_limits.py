"""Input that exceeds a limit is rejected, within bounded memory and CPU time."""

import resource
import subprocess
import sys

import pytest

from tokconform.suite import nodes

DOUBLING_ALIASES = "".join(f"  k{level + 1}: &k{level + 1} [*k{level}, *k{level}]\n" for level in range(35))
UNTERMINATED_LINE_SOURCE = "import sys\nwhile True: sys.stdout.write('x' * 2**20)"


def run_with_resource_limits(*arguments):
    def set_resource_limits():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    command = [sys.executable, "-m", "tokconform", *map(str, arguments)]
    process = subprocess.run(command, preexec_fn=set_resource_limits, capture_output=True, text=True)
    return process.returncode, process.stdout + process.stderr


@pytest.mark.parametrize(
    ("create_text", "message"),
    [
        (lambda: "#" * (nodes.MAX_BYTES + 1), "50 MB at most"),
        (lambda: "cases: " + "[" * 10**7, "nested 40 deep at most"),
        (lambda: "- " * 10**7, "nested 40 deep at most"),
        (lambda: f"tokenizer:\n  k0: &k0 [1, 2]\n{DOUBLING_ALIASES}", "aliases may expand to 2,000,000 values at most"),
        (lambda: f"a: &a {'x' * 10**7}\nb: [{'*a, ' * 10**5}]", "aliases may expand to 2,000,000 values at most"),
    ],
    ids=["size", "flow nesting", "block nesting", "aliases of aliases", "aliases of a long text"],
)
def test_suite_over_limit_is_rejected(tmp_path, create_text, message):
    (tmp_path / "s.tok.yaml").write_text(create_text())
    status, output = run_with_resource_limits("check", tmp_path / "s.tok.yaml")
    assert (status, message in output, len(output) < 500) == (2, True, True)


def test_unterminated_protocol_line_is_rejected(tmp_path):
    (tmp_path / "unterminated_line.py").write_text(UNTERMINATED_LINE_SOURCE)
    status, output = run_with_resource_limits("check", f"cmd:{sys.executable} {tmp_path}/unterminated_line.py")
    assert (status, "a line is longer than 268,435,456 bytes" in output) == (2, True)
