"""The command line."""

import argparse
import atexit
import gc
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from tokconform.adapter_runtime.errors import InternalError, TokconformError
from tokconform.cli.actions import register_strict_actions
from tokconform.cli.report_files import remove_stale_reports, validate_report_paths
from tokconform.isolation.worker_process import start_spare_workers
from tokconform.version import __version__
lazy from tokconform.adapter_runtime.attribution import describe_internal_error
lazy from tokconform.reports.text import sanitize_text

COMMANDS = {
    "check": "run suites, or check a tokenizer against every property",
    "record": "write a suite that records a tokenizer's current behaviour",
    "diff": "compare two tokenizers, two versions or two revisions",
    "fix": "write a corrected copy of a tokenizer's files",
    "bisect": "find the first release of a library that changes a tokenizer's ids or verdict",
    "show": "print a text or a conversation as tokens, and mark those that are trained",
    "list": "list the properties and their descriptions",
    "serve": "serve a tokenizer over the line protocol on stdin and stdout",
    "schema": "print the JSON Schema of a suite, for editors",
}
"""The module of the same name defines `add_arguments` and `run_command`. Only the selected module is imported."""
_WORKER_COMMANDS = ("check", "record", "diff", "fix", "show")
_INTERNAL_ERROR_PREFIX = "Internal error in tokconform, which says nothing about the tokenizer"


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("tokconform", description="Run conformance tests on a tokenizer.")
    parser.add_argument("--version", action="version", version=f"tokconform {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, description in COMMANDS.items():
        subparser = subparsers.add_parser(
            name, help=description, description=description, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if name in argv[:1]:
            module = import_module(f"tokconform.cli.{name}")
            register_strict_actions(subparser)
            module.add_arguments(subparser)
            subparser.set_defaults(command=module.run_command)
    return parser.parse_args(argv)


def _describe_error(error: Exception) -> str:
    try:
        if isinstance(error, TokconformError) and not isinstance(error, InternalError):
            return sanitize_text(str(error))
        return sanitize_text(f"{_INTERNAL_ERROR_PREFIX}: {describe_internal_error(error)}")
    except ImportError, MemoryError, OSError:  # a lazy import fails when resources are exhausted
        return f"{_INTERNAL_ERROR_PREFIX}: the machine ran out of memory or file descriptors: {type(error).__name__}"


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(200_000)  # suites and results are many long-lived objects, so collections free little
    atexit.register(gc.freeze)  # the interpreter would collect them at exit
    # SystemExit unwinds the stack, which stops the workers too.
    signal.signal(signal.SIGTERM, lambda signal_number, _: sys.exit(128 + signal_number))
    for stream in (sys.stdout, sys.stderr):
        if stream is not None:
            stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        argv = sys.argv[1:] if argv is None else argv
        report_modes = remove_stale_reports(argv)
        with start_spare_workers(1 if argv and argv[0] in _WORKER_COMMANDS else 0):
            arguments = parse_arguments(argv)
            arguments.report_modes = report_modes
            validate_report_paths(arguments)
            return int(arguments.command(arguments))
    except Exception as error:  # Python's own exit status, 1, would mean that the tokenizer does not conform
        print(_describe_error(error), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
