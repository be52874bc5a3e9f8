"""The row report: JSON Lines with one object for each finding on each row of a corpus. It contains no text."""

import heapq
import json
import re
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.atomic import open_replacement
from tokconform.results import Report

SIGNATURE = r'\{"file": ".*", "row": \d+, "check": '


def render_lines(report: Report) -> Iterator[str]:
    """Yield the lines, sorted by file and row."""
    causes = report.corpus.causes if report.corpus else ()
    has_several_tokenizers = len({result.tokenizer for result in report.results}) > 1
    for file in sorted({file for cause in causes for file in cause.rows}):
        row_lists = (zip(cause.rows.get(file, ()), repeat(index)) for index, cause in enumerate(causes))
        for row, index in heapq.merge(*row_lists):
            cause = causes[index]
            entry = {"file": file, "row": row, "check": cause.check, "cause": cause.cause, "status": cause.status}
            yield json.dumps(entry | ({"tokenizer": cause.tokenizer} if has_several_tokenizers else {})) + "\n"


def save_row_report(report: Report, file_name: str | Path | None) -> Report:
    """Write the `row_report` of the Python API, if there is one, and return `report`."""
    if file_name is None:
        return report
    path = Path(file_name)
    try:
        if path.exists():
            with path.open(errors="replace") as file:
                if (head := file.read(1000)) and not re.match(SIGNATURE, head):
                    raise TokconformError(f"row_report= would overwrite {path}, which is not a row report.")
        with open_replacement(path) as output:
            output.writelines(map(str.encode, render_lines(report)))
    except OSError as error:
        raise TokconformError(f"row_report=: cannot write to {path}: {error.strerror}.") from None
    return report
