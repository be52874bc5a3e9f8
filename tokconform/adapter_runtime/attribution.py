"""Distinguish a tokenizer's exceptions from internal errors, which must never be reported as tokenizer bugs."""

from __future__ import annotations

import dis
import errno
import os
import re
import sys
import traceback
from pathlib import Path
from types import CodeType, TracebackType

from tokconform.adapter_runtime.dispatch import run_in_owning_process
from tokconform.adapter_runtime.errors import (
    BadOutput,
    InternalError,
    LoadError,
    NotEvaluated,
    Unsupported,
    describe_error,
)

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_JINJA_FILENAMES = ("<template>", "<unknown>")
"""The file names that Jinja gives the traceback entries of a runtime error and of a syntax error."""
_LIBRARY_CALLER_MODULE = re.compile(
    r"""tokconform\.(
        remote\.(connection|http_endpoint|program|protocol_adapter|server_adapter)
        | adapter_runtime\.(
            adapter|interface|options|outputs|variants|signatures|library_class|model_files|pipeline
            | declared_normalizer|python_spec|loading|wrapper|protocol
            | declarations(?!\.tables) | libraries(?!\.pretrained_files)
        )
    )\b""",
    re.VERBOSE,
)
"""The modules that call a tokenizer's library directly. An exception that any other module raises is internal."""
_RESOURCE_ERROR_PATTERN = re.compile(
    "|".join(
        [
            *(os.strerror(number) for number in (errno.ENOSPC, errno.ENOMEM, errno.EMFILE, errno.EDQUOT)),
            r"\bMemoryError\b|can't start new thread",  # Python
            r"memory allocation of \d+ bytes failed|failed to spawn thread|ThreadPoolBuildError",  # Rust
            "std::bad_alloc|failed to map segment|cannot allocate memory|pthread_create failed",  # C and C++
            "Memory allocation still failed",  # OpenBLAS, which numpy loads
        ]
    )
)


def is_resource_error(message: str) -> bool:
    """Return whether `message`, from an exception or a process's stderr, reports resource exhaustion."""
    return bool(_RESOURCE_ERROR_PATTERN.search(message))


@run_in_owning_process
def get_internal_error_message(error: BaseException, property_code: CodeType | None = None) -> str:
    """Describe `error` if it did not come from the tokenizer; otherwise return an empty string.

    `property_code` is the code object of the running property. A custom property may `assert`, but any other
    exception raised by its own code is a bug in the property.
    """
    if isinstance(error, InternalError):
        return str(error)
    if isinstance(error, MemoryError) or is_resource_error(str(error)):
        return f"the machine ran out of memory, disk space or file descriptors: {describe_error(error)}"
    entries = _list_non_stdlib_entries(error)
    if isinstance(error, BadOutput | LoadError | Unsupported) or not entries:
        return ""
    innermost_entry = entries[-1]
    code = innermost_entry.tb_frame.f_code
    if _is_package_file(code.co_filename):
        is_internal = not _is_library_call(innermost_entry)
    else:
        is_internal = code is property_code and not isinstance(error, AssertionError) and not _is_call(innermost_entry)
    return _describe_with_location(error) if is_internal else ""


def raise_if_internal_error(error: BaseException | None) -> None:
    if isinstance(error, NotEvaluated):
        raise error
    if error and (message := get_internal_error_message(error)):
        raise InternalError(message) from error


def describe_internal_error(error: BaseException) -> str:
    """Describe an exception that escaped every check, which is an internal error wherever it was raised."""
    return get_internal_error_message(error) or _describe_with_location(error)


@run_in_owning_process
def _describe_with_location(error: BaseException) -> str:
    """Describe `error` with the innermost line outside the standard library."""
    entries = _list_non_stdlib_entries(error)
    if not entries:
        return describe_error(error)
    return f"{describe_error(error)} (at {Path(entries[-1].tb_frame.f_code.co_filename).name}:{entries[-1].tb_lineno})"


@run_in_owning_process
def describe_tokenizer_error(error: BaseException) -> str:
    """Describe `error` with the innermost line of a chat template, or else outside this package, if there is one."""
    frames = traceback.extract_tb(error.__traceback__)
    if template_frames := [frame for frame in frames if frame.filename in _JINJA_FILENAMES]:
        return f"{describe_error(error)} (at chat_template:{template_frames[-1].lineno})"
    external_frames = [frame for frame in frames if not _is_package_file(frame.filename)]
    if not external_frames:
        return describe_error(error)
    return f"{describe_error(error)} (at {Path(external_frames[-1].filename).name}:{external_frames[-1].lineno})"


def _list_non_stdlib_entries(error: BaseException) -> list[TracebackType]:
    """Return the traceback entries of `error` that are outside the standard library, outermost first."""
    entries = []
    entry = error.__traceback__
    while entry:
        if not _is_standard_library(entry):
            entries.append(entry)
        entry = entry.tb_next
    return entries


def _is_package_file(filename: str) -> bool:
    return _PACKAGE_DIRECTORY in Path(filename).parents


def _is_standard_library(entry: TracebackType) -> bool:
    """Check the path as well as the name, since a user's module may shadow a standard module."""
    package = entry.tb_frame.f_globals.get("__name__", "").partition(".")[0]
    filename = entry.tb_frame.f_code.co_filename
    return package in sys.stdlib_module_names and filename.startswith((str(Path(os.__file__).parent), "<frozen"))


def _is_library_call(entry: TracebackType) -> bool:
    """Return whether `entry` is an adapter's call into a tokenizer's library.

    Native code has no stack frame, so its exception appears at the adapter's call instruction.
    """
    return bool(_LIBRARY_CALLER_MODULE.match(entry.tb_frame.f_globals["__name__"])) and _is_call(entry)


def _is_call(entry: TracebackType) -> bool:
    """Return whether the instruction at `entry` calls a function, resumes an iterator, or is an explicit `raise`."""
    instructions = dis.get_instructions(entry.tb_frame.f_code)
    opname = [instruction.opname for instruction in instructions if instruction.offset <= entry.tb_lasti][-1]
    return "CALL" in opname or opname in ("RAISE_VARARGS", "RERAISE", "FOR_ITER", "LIST_EXTEND")
