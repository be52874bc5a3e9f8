"""Score each port on the built-in suites, and reproduce every wrong output without tokconform.

It needs uv, Python 3.14, node and npm.
"""

import json
import shlex
import shutil
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import yaml

from benchmarks.timing import TOKCONFORM

ROOT = Path(__file__).parents[1]
COLUMNS = ("passed", "wrong", "unsupported")


@dataclass(frozen=True)
class Port:
    requirement: str
    spec: str
    load: str
    """This, `encode` and `decode` are code in the port's language, which sees `file`, `port`, `text` and `ids`."""
    encode: str
    decode: str

    @property
    def is_python(self):
        return "==" in self.requirement


PORTS = (
    Port(
        "tokenizers==1.0.1",
        "tokenizers:{file}",
        "import tokenizers; port = tokenizers.Tokenizer.from_file(file).compile()",
        "port.encode(text).ids",
        "port.decode(ids, skip_special_tokens=False)",
    ),
    Port(
        "tokie==0.3.0",
        f"py:{shlex.quote(str(ROOT / 'examples/port/tokie_adapter.py'))}:Tokie {{file}}",
        "import numpy, tokie; port = tokie.Tokenizer.from_json(file)",
        "port.encode_plus(text).tolist()",
        "port.decode(numpy.array(ids, numpy.uint32))",
    ),
    Port(
        "kitoken==0.11.1",
        "py:kitoken:Kitoken.from_file {file}",
        "import kitoken; port = kitoken.Kitoken.from_file(file)",
        "port.encode(text, True)",
        "port.decode(ids, True).decode(errors='replace')",
    ),
    Port(
        "fastokens==0.3.5",
        "py:fastokens:Tokenizer.from_file {file}",
        "import fastokens; port = fastokens.Tokenizer.from_file(file)",
        "port.encode(text, add_special_tokens=True).ids",
        "port.decode(ids)",
    ),
    Port(
        "splintr-rs==0.22.0",
        f"py:{shlex.quote(str(ROOT / 'examples/port/splintr_adapter.py'))}:Splintr {{file}}",
        "import splintr; port = splintr.from_json(file)",
        "port.encode(text)",
        "port.decode_with_special(ids)",
    ),
    Port(
        "@huggingface/tokenizers@0.3.0",
        "cmd:node port.mjs {file}",
        'const port = new (require("@huggingface/tokenizers").Tokenizer)(require(file), {})',
        "port.encode(text).ids",
        "port.decode(ids, { clean_up_tokenization_spaces: false })",
    ),
)


def install_ports(directory):
    for name in ("port.mjs", "package.json"):
        shutil.copy(ROOT / "examples/port" / name, directory)
    python = directory / "venv/bin/python"
    for arguments in (
        ["uv", "venv", "--quiet", "--python", "3.14", "venv"],  # tokie has no wheel for Python 3.15
        [
            "uv",
            "pip",
            "install",
            "--quiet",
            "--python",
            python,
            *(port.requirement for port in PORTS if port.is_python),
        ],
        ["npm", "install", "--silent", "--prefix", "."],
    ):
        subprocess.run(arguments, cwd=directory, check=True)
    return python


def check_port(port, python, directory):
    report = directory / "report.json"
    report.unlink(missing_ok=True)
    arguments = ["check", "builtin", "-t", port.spec, "--json", report]
    if port.is_python:
        arguments += ["--python", python]
    process = subprocess.run([*TOKCONFORM, *arguments], cwd=directory, capture_output=True, text=True)
    assert process.returncode in (0, 1), process.stdout[-2000:] + process.stderr[-2000:]
    return json.loads(report.read_text())


def list_wrong_outputs(report, directory):
    """Yield the file, input and reported output of every finding that one plain call reproduces."""
    for result in report["results"]:
        for finding in result["findings"] if result.get("topic") else ():
            (name, *other_keys), output = finding["input"], finding.get("output")
            if not other_keys and (name, output) in (("text", "ids"), ("ids", "decoded")):
                suite = directory / result["file"]
                file = suite.parent / yaml.safe_load(suite.read_bytes())["tokenizer"]
                yield file / "tokenizer.json" if file.is_dir() else file, finding["input"], finding["actual"]


def run_port_directly(port, python, directory, file, input):
    call = port.encode if "text" in input else port.decode
    values = [
        f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in {"file": str(file), **input}.items()
    ]
    if port.is_python:
        arguments, print_statement = [python, "-I", "-c"], f"import json; print(json.dumps({call}))"
    else:
        arguments, print_statement = ["node", "-e"], f"console.log(JSON.stringify({call}))"
    program = "; ".join([*values, port.load, print_statement])
    return json.loads(subprocess.run([*arguments, program], cwd=directory, capture_output=True, check=True).stdout)


def classify_result(result):
    """Return the scorecard column of `result` on ids and decoded text only, since the ports' pieces differ."""
    if result["status"] == "skipped":
        return "unsupported"
    outputs = {finding.get("output", "raised") for finding in result["findings"]}
    return "wrong" if result["status"] == "error" or outputs & {"ids", "decoded", "raised"} else "passed"


def count_results(report):
    cases = [result for result in report["results"] if result.get("topic")]
    return Counter((topic, classify_result(case)) for case in cases for topic in (case["topic"], "**all**"))


def format_table(scores):
    rows = [["Topic", *(f"`{port.requirement}`" for port in PORTS)], ["---"] * (len(PORTS) + 1)]
    for topic in sorted({topic for topic, _ in scores[0]}, key=lambda topic: (topic == "**all**", topic)):
        rows.append([topic, *(" / ".join(str(counts[topic, name]) for name in COLUMNS) for counts in scores)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main():
    scores = []
    with tempfile.TemporaryDirectory() as name:
        python = install_ports(directory := Path(name))
        for port in PORTS:
            report = check_port(port, python, directory)
            scores.append(count_results(report))
            wrong_outputs = list(list_wrong_outputs(report, directory))
            for file, input, actual in wrong_outputs:
                direct_output = run_port_directly(port, python, directory, file, input)
                assert direct_output == actual, (
                    f"alone, {port.requirement} returns {direct_output} for {input} with {file}, not {actual}"
                )
            print(f"  {port.requirement}: {len(wrong_outputs)} wrong outputs confirmed with the port alone", flush=True)
    print(f"\nEach cell is {' / '.join(COLUMNS)}.\n\n{format_table(scores)}")
