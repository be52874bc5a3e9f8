"""Describe the code of the user's own class that no check executed."""

from collections.abc import Sequence

from tokconform.adapter_runtime.code_coverage import UnreachedCode
from tokconform.reports.text import format_list


def describe_unreached_code(unreached_code: Sequence[UnreachedCode], verbose: bool) -> list[str]:
    """Return one line with the public methods that were never called or, if `verbose`, one line per method."""
    if verbose:
        return [
            f"no check {'reached these lines of' if code.is_called else 'called'} {code.method}: "
            f"{code.file}:{_format_line_ranges(code.lines)}"
            for code in unreached_code
        ]
    return describe_uncalled_methods(list_uncalled_methods(unreached_code))


def list_uncalled_methods(unreached_code: Sequence[UnreachedCode]) -> list[str]:
    """Return the names of the public methods that were never called."""
    names = [code.method.rpartition(".")[2] for code in unreached_code if not code.is_called]
    return [name for name in names if name == "__call__" or not name.startswith("_")]


def describe_uncalled_methods(names: Sequence[str]) -> list[str]:
    return [f"no check called: {format_list(names, 100)}"] if names else []


def _format_line_ranges(lines: Sequence[int]) -> str:
    starts = [line for line in lines if line - 1 not in lines]
    ends = [line for line in lines if line + 1 not in lines]
    return ",".join(f"{start}-{end}" if start < end else str(start) for start, end in zip(starts, ends, strict=True))
