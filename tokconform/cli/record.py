"""`tokconform record`."""

import os
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rich.text import Text

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.cli.configuration import get_explicit_options, load_configuration
from tokconform.cli.corpus_options import parse_corpus_options
from tokconform.cli.options import (
    SPECS_HELP,
    add_configuration_options,
    add_environment_options,
    add_normalizer_option,
    add_run_options,
    parse_loader_args,
)
from tokconform.cli.output import print_lines, show_progress_bar
from tokconform.cli.runs import Project
from tokconform.properties.fingerprint import FINGERPRINT_CHECK_ID, describe_changes
from tokconform.record.files import read_existing_suite
from tokconform.record.run import Outcome, has_values_to_record
from tokconform.reports import terminal
from tokconform.reports.failure import build_line, render_details, render_error
from tokconform.reports.finding_view import build_finding_view
from tokconform.reports.text import format_count, truncate_text
from tokconform.results import Result
from tokconform.runner.discovery import list_suites
from tokconform.runner.plan import get_global_properties
from tokconform.runner.targets import Targets
from tokconform.source import Source
from tokconform.suite.digests import VERSION
from tokconform.suite.format import read_suite
from tokconform.suite.model import Suite
from tokconform.suite.patterns import has_match
from tokconform.suite.write import format_flow

_MAX_SHOWN_CHANGES = 20
_MAX_VALUE_LENGTH = 120


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = f"{SPECS_HELP}: that of `tokconform check SUITE` after recording"
    add_argument = parser.add_argument
    add_argument(
        "targets",
        nargs="*",
        metavar="SUITE",
        help="a *.tok.yaml file to create or complete, or a directory (default: the configured targets)",
    )
    add_argument("-t", "--tokenizer", metavar="SPEC", help="the tokenizer to record (default: the suite's tokenizer)")
    add_argument("--overwrite", action="store_true", help="also replace the values that have changed")
    add_argument("--baseline", action="store_true", help="record the current failures as known failures")
    add_argument("-v", "--verbose", action="store_true", help="show every check and every replaced value")
    add_configuration_options(parser)
    add_normalizer_option(parser)
    add_environment_options(parser)
    add_run_options(parser)


def run_command(arguments: Namespace) -> int:
    project = Project(load_configuration(arguments), get_explicit_options(arguments))
    if not (arguments.targets or project.configuration.targets):
        raise TokconformError("name a suite or a directory, or list targets under [tool.tokconform] in pyproject.toml.")
    targets = _resolve_suites(project, arguments)
    print_lines(map(build_line, [*project.configuration.describe_options(), *targets.notes]))
    for error in targets.errors:
        print_lines(render_error([error]))
    if len(targets.suites) == 1 and not targets.errors:
        return _record_target(project, targets.suites[0], arguments).report.exit_status
    statuses, written_count = [2] * len(targets.errors), 0
    for suite in targets.suites:
        try:
            outcome = _record_target(project, suite, arguments, is_only_suite=False)
            statuses.append(outcome.report.exit_status)
            written_count += outcome.was_written
        except TokconformError as error:  # the other suites are still recorded
            print_lines([build_line((f"Did not record {suite.path or suite.tokenizer}", "bold red"), f": {error}")])
            statuses.append(2)
        print_lines([build_line()])
    counts = f"{statuses.count(0):,} conform, {statuses.count(1):,} do not, {statuses.count(2):,} not evaluated"
    print_lines(
        [build_line((f"Wrote {written_count:,} of {format_count(len(statuses), 'suite')}", "bold"), f": {counts}.")]
    )
    return 1 if 1 in statuses else max(statuses)


def _resolve_suites(project: Project, arguments: Namespace) -> Targets:
    """Return the suites to record. One without a path represents a model directory that needs a new suite."""
    directories = [name for name in arguments.targets if os.path.isdir(name)]
    paths = [Path(name) for name in arguments.targets if name not in directories]
    if arguments.tokenizer and (len(paths) != 1 or directories):
        raise TokconformError("-t would record one tokenizer into every suite. Name one suite file.")
    suites = [read_suite(path) if read_existing_suite(path).strip() else Suite(path=path) for path in paths]
    targets = project.resolve_targets(directories) if directories or not paths else Targets()
    real_paths = set(map(os.path.realpath, paths))
    for suite in targets.suites:
        directory = suite.tokenizer.path if suite.tokenizer and suite.path is None else None
        listing = list_suites(directory) if directory and directory.is_dir() else None
        if has_values_to_record(suite) or (listing and not (listing.suites or listing.errors)):
            if not (suite.path and os.path.realpath(suite.path) in real_paths):
                suites.append(suite)
        elif suite.path is None:
            command = shlex.join(["tokconform", "record", "NAME.tok.yaml", "-t", str(suite.tokenizer)])
            targets.notes.append(f"{suite.tokenizer} is not a suite, so it was not recorded. To create one: {command}")
    errors = [error for error in targets.errors if os.path.realpath(error.tokenizer) not in real_paths]
    if not (suites or errors):
        raise TokconformError(" ".join(["No target has cases or a fingerprint to record.", *targets.notes]))
    return Targets(suites, errors, targets.notes)


def _record_target(project: Project, suite: Suite, arguments: Namespace, is_only_suite: bool = True) -> Outcome:
    run = project.create_run(suite)
    patterns = run.patterns.difference(arguments.only, arguments.skip, arguments.require)
    if not is_only_suite:  # some of the suites may run no property
        patterns.update(pattern for pattern in run.patterns if has_match(pattern, get_global_properties().keys()))
    corpus = parse_corpus_options(arguments)  # a configured corpus is for `check` alone
    run = run.with_settings(tokenizer=arguments.tokenizer, corpus=corpus, matched_patterns=patterns)
    with show_progress_bar() as progress:
        outcome = run.record_suite(arguments.overwrite, arguments.baseline, progress)
    verbose = project.merge_options().verbose
    print_lines(
        [
            *terminal.render_report(outcome.report, verbose),
            build_line(),
            *render_outcome(outcome, verbose),
            *map(build_line, _generate_hints(outcome, arguments)),
        ]
    )
    return outcome


def render_outcome(outcome: Outcome, verbose: bool) -> Iterator[Text]:
    yield from _render_replacements(outcome, verbose)
    for finding in outcome.changed_texts:
        yield from render_details(build_finding_view(finding, Result(FINGERPRINT_CHECK_ID, "", "passed")))
    yield from _render_affected_cases(outcome.affected_cases)
    yield _render_summary(outcome)


def _render_replacements(outcome: Outcome, verbose: bool) -> Iterator[Text]:
    changes = outcome.recording.replaced
    shown_changes = changes if verbose else changes[:_MAX_SHOWN_CHANGES]
    for change in shown_changes:
        values = f"{_format_value(change.old.value)} -> {_format_value(change.new)}"
        yield build_line(
            ("replaced ", "yellow"), (truncate_text(change.case.name), "bold"), f", {change.old.label}: {values}"
        )
    if hidden_count := len(changes) - len(shown_changes):
        yield build_line(f"and {hidden_count:,} more. --verbose shows them all.")
    recorded, current = outcome.original_suite.fingerprint, outcome.recording.fingerprint
    if recorded and recorded.parts and current and (descriptions := describe_changes(recorded, current)):
        yield build_line(("replaced ", "yellow"), ("fingerprint", "bold"), f": {', '.join(descriptions)}")


def _format_value(value: object) -> str:
    return truncate_text(format_flow(value, bare=False), _MAX_VALUE_LENGTH)


def _render_affected_cases(case_names_by_property: Mapping[str, Sequence[str]]) -> Iterator[Text]:
    if case_names_by_property:
        yield build_line(
            ("These values come from a broken tokenizer", "bold red"),
            f": it fails {', '.join(case_names_by_property)}.",
        )
    for property_id, case_names in case_names_by_property.items():
        if case_names:
            names = truncate_text(", ".join(case_names))
            yield build_line(f"  {property_id} fails on the text of these cases, so review them: {names}")


def _render_summary(outcome: Outcome) -> Text:
    recording, original_suite = outcome.recording, outcome.original_suite
    if not outcome.was_written:
        return build_line((f"{original_suite.path} is unchanged.", "bold"))
    counts = {"new value": recording.filled_count} if original_suite.cases else {"case": len(recording.cases)}
    counts["replaced value"] = len(recording.replaced)
    counts["known failure"] = len(outcome.baseline)
    written_items = [format_count(count, noun) for noun, count in counts.items() if count]
    if recording.fingerprint != original_suite.fingerprint:
        written_items.append("the fingerprint")
    return build_line((f"Wrote {original_suite.path}", "bold"), f": {', '.join(written_items)}.")


def _generate_hints(outcome: Outcome, arguments: Namespace) -> Iterator[str]:
    failures = [result for result in outcome.report.results if result.status == "failed"]
    value_mismatches = [
        result for result in failures if result.kind == "case" or result.requirements.compares_fingerprint
    ]
    if value_mismatches and not arguments.overwrite:
        yield "Some recorded values differ from the tokenizer's. If the change is intended, add --overwrite."
    if len(failures) > len(value_mismatches):
        yield "To accept the current failures, so that only new ones fail the run, add --baseline."
    if options := _list_unstored_options(outcome, arguments):
        yield (
            f"The suite does not store {', '.join(options)}, which this run used. "
            "Pass the same options to tokconform check, or add them to the suite unless they are credentials."
        )
    if not (fingerprint := outcome.recording.fingerprint):
        yield "The suite has no fingerprint. To record one, add a line `fingerprint:` and run this again."
    elif fingerprint.version < VERSION:
        yield f"The fingerprint is of version {fingerprint.version}. --overwrite upgrades it to cover more behavior."


def _list_unstored_options(outcome: Outcome, arguments: Namespace) -> list[str]:
    """Return the command line's options that determined the values and are not in the suite, without their values."""
    settings, suite_source = outcome.settings, outcome.original_suite.tokenizer
    stored_args = suite_source.args if suite_source and not settings.tokenizer else {}
    names = [name for name in parse_loader_args(arguments) if name in settings.args]
    options = [f"--arg {name}" for name in names if (name, settings.args[name]) not in stored_args.items()]
    imports = [name for name in settings.imports if name in arguments.imports]
    options += (f"--import {name}" for name in imports if name not in outcome.original_suite.imports)
    options += (f"--{name}" for name in ("python", "with") if getattr(arguments, name))
    if arguments.normalizer and settings.normalizer not in (None, suite_source and suite_source.normalizer):
        options.append("--normalizer")
    if arguments.tokenizer and settings.tokenizer:
        source = Source(settings.tokenizer)
        if not (suite_source and suite_source.standalone_spec == source.standalone_spec):
            options.insert(0, f"-t {source}")
    return options
