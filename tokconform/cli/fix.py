"""`tokconform fix`."""

import os
import shlex
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rich.text import Text

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.cli.options import (
    add_effort_option,
    add_environment_options,
    add_keyword_option,
    add_loader_options,
    parse_environment,
    parse_loader_args,
)
from tokconform.cli.output import print_lines, show_progress_bar
from tokconform.cli.runs import Run
from tokconform.fixing.json_edits import diff_documents
from tokconform.fixing.verification import Fixer, copy_files, read_json_text
from tokconform.isolation.supervisor import create_pool
from tokconform.isolation.worker_process import WorkerCrashError
from tokconform.reports.advice import get_advice
from tokconform.reports.duplicates import group_errors
from tokconform.reports.failure import OUTCOME_STYLES, build_line, render_advice, render_error
from tokconform.reports.text import format_count, truncate_text
from tokconform.runner.settings import Settings
from tokconform.source import Source
from tokconform.suite.model import Suite

_DIFF_STYLES = {"+": "green", "-": "red"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "exit status: 0 the copy conforms, 1 it still has a failure, 2 something was not evaluated"
    add_argument = parser.add_argument
    add_argument("spec", metavar="SPEC", help="a model's directory, org/model[@revision], or a tokenizer.json")
    add_argument("-o", "--output", required=True, metavar="DIR", help="a new or empty directory for the copy")
    add_keyword_option(
        parser,
        "--set",
        "a value that is your choice: a token such as pad_token, add_bos_token, add_eos_token or model_max_length",
    )
    add_effort_option(parser)
    add_loader_options(parser)
    add_environment_options(parser)


def run_command(arguments: Namespace) -> int:
    source, output_directory = Source(arguments.spec, parse_loader_args(arguments)), Path(arguments.output)
    if source.scheme not in ("hf", "tokenizers"):
        raise TokconformError(f"{source}: fix edits only the JSON files of transformers and tokenizers.")
    _validate_output_directory(output_directory, source)
    suites = [Suite(source)]
    run = Run(suites, Settings(effort=arguments.effort), (), parse_environment(arguments))
    settings, _ = run.prepare_environment(suites)
    with tempfile.TemporaryDirectory(prefix="tokconform-") as temporary_directory:
        try:
            with create_pool(suites, settings) as pool, show_progress_bar() as progress:
                fixer = Fixer(settings, pool, progress, Path(temporary_directory))
                fixer.apply_corrections(source, arguments.set)
        except WorkerCrashError as crash:
            raise TokconformError(
                f"{source}: the tokenizer {'timed out' if crash.is_timeout else 'crashed'}."
            ) from None
        _write_output(fixer, output_directory)
        print_lines(_render_outcome(fixer, output_directory))
    return fixer.current.report.exit_status


def _validate_output_directory(directory: Path, source: Source) -> None:
    if source.path and source.path.resolve() == directory.resolve():
        raise TokconformError(f"-o {directory} is the original, which fix never modifies. Name a new directory.")
    ancestor = next(path for path in (directory, *directory.absolute().parents) if os.path.lexists(path))
    if not (ancestor.is_dir() and os.access(ancestor, os.R_OK | os.W_OK)):
        raise TokconformError(f"-o {directory}: {ancestor} is not a writable directory.")
    if ancestor == directory and any(directory.iterdir()):
        raise TokconformError(f"-o {directory} is not empty. Name a new or empty directory.")


def _write_output(fixer: Fixer, directory: Path) -> None:
    """Create `directory` with one rename, so that it has either every file or none."""
    target = directory.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".tokconform-", dir=target.parent) as staging_directory:
            copy_files(fixer.current.model, Path(staging_directory, "copy"))
            if target.exists():
                Path(staging_directory, "copy").chmod(target.stat().st_mode)
                target.rmdir()
            Path(staging_directory, "copy").rename(target)
    except OSError as error:
        raise TokconformError(f"-o: cannot write to {directory}: {error.strerror}.") from None


def _render_outcome(fixer: Fixer, directory: Path) -> Iterator[Text]:
    original, current = fixer.original, fixer.current
    for correction, keys in fixer.applied:
        yield build_line(("FIXED", "bold green"), f" {correction.description}")
        yield from (build_line("  ", (check_id, "bold"), f" [{cause}] is gone") for check_id, cause in keys)
    for name in current.model.file_names if fixer.applied else ():
        if name.endswith(".json"):
            old, new = (read_json_text(revision.model.files.directory / name) for revision in (original, current))
            if old != new:
                yield build_line()
                for line in diff_documents(name, old, new):
                    yield build_line((truncate_text(line), _DIFF_STYLES.get(line[0], "")))
    for key, (result, finding) in current.findings.items():
        label = "NOT FIXED" if key in original.findings else "NEW IN THE COPY"
        title = f" {result.id} [{finding.cause}], {'a failure' if finding.outcome == 'failed' else 'a warning'}"
        yield build_line()
        yield build_line((label, OUTCOME_STYLES[finding.outcome]), title, f": {truncate_text(finding.message)}")
        fix = get_advice(finding, replace(result, tokenizer=str(original.source))).fix
        if key in fixer.rejections:
            yield from render_advice([("rejected", truncate_text(fixer.rejections[key], 500))])
        if key not in fixer.rejections or "--set" in fix or "tokconform fix" not in fix:
            yield from render_advice([("fix", fix)])
    for results in group_errors(current.report):
        yield from render_error(results)
    yield build_line()
    if fixer.changes_ids:
        location = directory / current.model.json_name if current.source.scheme == "tokenizers" else directory
        yield build_line(
            ("WARNING", "bold yellow"),
            " The copy gives other ids. A model that was already trained on the wrong ids may need to keep them.",
        )
        command = shlex.join(["tokconform", "diff", original.source.standalone_spec, str(location)])
        yield from render_advice([("measure", f"{command} --corpus YOUR_DATA")])
    summary = f"with {format_count(len(fixer.applied), 'verified correction')}" if fixer.applied else "unchanged"
    file_count = format_count(len(current.model.file_names), "file")
    yield build_line(f"Copied {file_count} to {directory}, {summary}. Weights are not copied.")
