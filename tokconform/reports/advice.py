"""What to do about a finding. The texts are in advice.toml."""

import shlex
import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.findings import Finding, Row
from tokconform.results import Result


@dataclass(frozen=True)
class Advice:
    impact: str
    fix: str
    command: str
    """The command that measures the finding on the user's data, if it depends on data."""


@cache
def read_advice_table() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def get_advice(finding: Finding, result: Result) -> Advice:
    table = read_advice_table()
    if result.kind == "case":
        entry = table["_builtin_case" if result.topic else "_case"]
    else:
        entry = table.get(result.id, table["_user_property"])
    general_entry = next((item for glob, item in table["_causes"].items() if fnmatchcase(finding.cause, glob)), None)
    fixes = (text for glob, text in entry.get("causes", {}).items() if fnmatchcase(finding.cause, glob))
    if finding.outcome == "library-bug":
        general_entry = table["_library_bug"]
    fix = general_entry["fix"] if general_entry else next(fixes, entry["fix"])
    impact = f"It affects {finding.affects}." if finding.affects else (general_entry or entry)["impact"]
    # The name of an object, or of a side in another environment, is not a spec.
    name = result.tokenizer
    if shlex.quote(name) == name and ("/" in name or Path(name).is_dir()):
        fix = fix.replace("SPEC", name)
    if isinstance(row := finding.location, Row) and Path(row.path).is_file():
        fix = fix.replace("--corpus FILE --row N", f"--corpus {shlex.quote(str(row.path))} --row {row.line}")
    is_measurable = not (general_entry is table["_library_bug"] or isinstance(finding.location, Row))
    has_matching_input = finding.input.is_chat or not result.measure_command.startswith("tokconform show")
    command = result.measure_command if is_measurable and has_matching_input else ""
    return Advice(impact, fix, command)
