"""Write report files without overwriting unrelated files or leaving stale reports."""

import errno
import os
import re
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.atomic import open_replacement
lazy from tokconform.reports.rows import SIGNATURE as ROW_SIGNATURE

FORMATS = {
    "json": "write a JSON report",
    "junit": "write a JUnit XML report",
    "markdown": "write a Markdown summary for a pull request",
    "html": "write a self-contained HTML report",
}
"""Help text by format name, which is also the name of an option and of a module in `tokconform.reports`."""
ROW_REPORT = "row-report"
_SIGNATURES = (
    r'\{\s*"format":\s*\d+,\s*"tokconform":\s*"',
    r'<\?xml [^>]*>\s*<testsuites name="tokconform" ',
    r"## \W+ tokconform: [\w ]+\s+\*\*[^*]+\*\*; ",
    r'<!doctype html>\s*<html lang="en"><head>(<meta [^>]*>)+<title>tokconform: ',
)
"""Patterns that match the start of a report of any release. Add a pattern when a format changes."""
_DESCRIPTOR_PATH = re.compile(r"/(?:dev|proc/self)/fd/(\d+)")


def get_report_paths(arguments: Namespace) -> dict[str, Path]:
    paths = {name: getattr(arguments, name.replace("-", "_"), None) for name in (*FORMATS, ROW_REPORT)}
    return {name: Path(path) for name, path in paths.items() if path is not None}


def remove_stale_reports(argv: Sequence[str]) -> dict[Path, int]:
    """Remove each earlier report that `argv` names as an output, and return its file mode by path.

    Call this before argument parsing, which may fail, so that no exit path leaves a stale report.
    """
    modes: dict[Path, int] = {}
    if {"-h", "--help", "--version"}.intersection(argv):
        return modes
    for argument, next_argument in pairwise([*argv, ""]):
        option, _, value = argument.partition("=")
        # argparse accepts prefixes, but --row is an option of its own.
        is_report_option = any(f"--{name}".startswith(option) for name in (*FORMATS, ROW_REPORT))
        if is_report_option and len(option) > 2 and option != "--row":
            path = Path(value or next_argument)
            with suppress(OSError):  # validate_report_paths reports a path that cannot be written
                if not _is_stream(path) and _is_report(path) and os.access(path, os.W_OK):
                    modes[path] = path.stat().st_mode
                    _remove_file(path)
    return modes


def _remove_file(path: Path) -> None:
    try:
        path.resolve().unlink()
    except OSError:  # `path` is a mount point, or its directory is read-only
        os.truncate(path, 0)


def validate_report_paths(arguments: Namespace) -> None:
    """Reject invalid report paths before the run starts, so that its results are not lost."""
    formats_by_path: dict[str, str] = {}
    for format_name, path in get_report_paths(arguments).items():
        if getattr(arguments, format_name.replace("-", "_")).strip() in ("", "-"):
            raise TokconformError(f"--{format_name} needs the name of a file. /dev/stdout names the standard output.")
        existing_path = next(ancestor for ancestor in (path, *path.absolute().parents) if os.path.exists(ancestor))
        has_valid_type = not path.is_dir() if existing_path == path else existing_path.is_dir()
        if not has_valid_type or not os.access(existing_path, os.W_OK):
            raise TokconformError(f"--{format_name}: cannot write to {path}.")
        _reject_overwrite(format_name, path)
        if (other_format := formats_by_path.setdefault(os.path.realpath(path), format_name)) != format_name:
            raise TokconformError(f"--{other_format} and --{format_name} both name {path}.")


def write_report(format_name: str, path: Path, text: str | Callable[[], Iterable[str]], mode: int | None) -> None:
    """Write `text`, or the parts that it yields, to `path`. `mode` is the file mode of the earlier report, if any."""

    def encode_parts() -> Iterable[bytes]:
        return map(str.encode, [text] if isinstance(text, str) else text())

    _reject_overwrite(format_name, path)  # the file may have appeared during the run
    try:
        if _is_stream(path):
            descriptor = _find_descriptor(path)
            with path.open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb") as stream:
                stream.writelines(encode_parts())
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            _write_file(path, encode_parts, mode)
    except OSError as error:
        raise TokconformError(f"--{format_name}: cannot write to {path}: {error.strerror}.") from None


def _write_file(path: Path, encode_parts: Callable[[], Iterable[bytes]], mode: int | None) -> None:
    try:
        with open_replacement(path, mode) as file:
            file.writelines(encode_parts())
    except OSError as error:
        if error.errno not in (errno.EBUSY, errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        with path.open("wb") as file:  # `path` is a mount point, or its directory is read-only
            file.writelines(encode_parts())


def _reject_overwrite(format_name: str, path: Path) -> None:
    if os.path.exists(path) and not _is_stream(path) and path.stat().st_size and not _is_report(path):
        raise TokconformError(
            f"--{format_name} names the file to write, and would overwrite {path}, which is not a tokconform report. "
            "Name another file, or remove this one."
        )


def _is_report(path: Path) -> bool:
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        return bool(re.match("|".join([*_SIGNATURES, ROW_SIGNATURE]), file.read(1000)))
    return False


def _is_stream(path: Path) -> bool:
    return os.path.exists(path) and (not path.is_file() or _find_descriptor(path) is not None)


def _find_descriptor(path: Path) -> int | None:
    """Return the open descriptor that `path` names. The shell may have redirected it to a regular file."""
    if match := _DESCRIPTOR_PATH.fullmatch(str(path)):
        return int(match[1])
    for descriptor in (1, 2):
        with suppress(OSError):  # `descriptor` is closed
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None
