"""Write a command's results to the terminal and to the requested report files."""

import os
import sys
import threading
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module

lazy from rich import progress
lazy from rich.console import Console
lazy from rich.text import Text

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.cli.report_files import FORMATS, ROW_REPORT, get_report_paths, write_report
from tokconform.results import Report
from tokconform.suite.write import escape_invisible_characters
lazy from tokconform.isolation.supervisor import ProgressCallback
lazy from tokconform.reports import github, rows, terminal

_PROGRESS_DELAY_SECONDS = 1
_MAX_PROGRESS_LABEL_LENGTH = 40


def add_report_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument_group("reports").add_argument
    add_argument("-v", "--verbose", action="store_true", help="show every check")
    for name, help_text in FORMATS.items():
        add_argument(f"--{name}", metavar="FILE", help=help_text)
    add_argument(
        "--annotations",
        action=BooleanOptionalAction,
        help="emit GitHub annotations for failures (default: enabled under GitHub Actions)",
    )


def write_reports(report: Report, arguments: Namespace) -> None:
    """Write every requested report, even if writing one of the files fails."""
    error_messages = []
    for format_name, path in get_report_paths(arguments).items():
        if format_name == ROW_REPORT:
            text = partial(rows.render_lines, report)
        else:
            text = import_module(f"tokconform.reports.{format_name}").render_report(report)
        try:
            write_report(format_name, path, text, arguments.report_modes.get(path))
        except TokconformError as error:
            error_messages.append(str(error))
    if arguments.annotations or (arguments.annotations is None and os.environ.get("GITHUB_ACTIONS") == "true"):
        write_stdout(github.render_report(report))
    print_lines(terminal.render_report(report, arguments.verbose))
    if error_messages:
        raise TokconformError(" ".join(error_messages))


def print_lines(lines: Iterable[Text]) -> None:
    """Print `lines` without wrapping, so that a case can be pasted into a suite."""
    console = Console(soft_wrap=True, highlight=False)
    if console.no_color or not console.color_system:
        write_stdout("".join(f"{line.plain}\n" for line in lines))
        return
    with console.capture() as captured:
        for line in lines:
            console.print(line)
    write_stdout(captured.get())


def write_stdout(text: str) -> None:
    try:
        print(text, end="", flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # a closed pipe does not change the exit status
            raise TokconformError(f"cannot write to stdout: {error.strerror}.") from None


@contextmanager
def show_progress_bar() -> Iterator[ProgressCallback]:
    """Yield a callback that updates a progress bar, which appears after a delay if stderr is a terminal."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda *_: None
        return
    bar = progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
    )
    task = bar.add_task("loading", total=None)
    timer = threading.Timer(_PROGRESS_DELAY_SECONDS, bar.start)
    timer.start()
    try:
        yield lambda completed, total, label: bar.update(
            task,
            completed=completed,
            total=total or None,
            description=escape_invisible_characters(label)[:_MAX_PROGRESS_LABEL_LENGTH],
        )
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
