"""`tokconform check`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.cli.configuration import get_explicit_options, load_configuration
from tokconform.cli.corpus_options import create_spark_scanner
from tokconform.cli.options import SPECS_HELP, add_check_options, add_configuration_options, parse_environment
from tokconform.cli.output import add_report_options, show_progress_bar, write_reports
from tokconform.cli.report_files import get_report_paths, remove_stale_reports, validate_report_paths
from tokconform.cli.runs import Project, Run, merge_reports
from tokconform.isolation.worker_process import start_spare_workers
from tokconform.results import Report
lazy from tokconform.isolation.corpus_run import run_corpus
lazy from tokconform.runner.targets import configure_suites


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = SPECS_HELP
    parser.add_argument(
        "targets",
        nargs="*",
        metavar="TARGET",
        help="a suite, a directory, builtin[:TOPIC], or a tokenizer spec (default: the configured targets, or .)",
    )
    add_configuration_options(parser)
    add_check_options(parser)
    parser.add_argument("--spark", metavar="MASTER", help="evaluate the corpus on this Spark cluster, such as local[8]")
    add_report_options(parser)


def run_command(arguments: Namespace) -> int:
    project = Project(load_configuration(arguments), get_explicit_options(arguments))
    options = project.merge_options()
    options.report_modes |= remove_stale_reports(
        [f"--{name}={path}" for name, path in get_report_paths(options).items()]
    )
    validate_report_paths(options)
    is_one_task = len(arguments.targets) == 1 and arguments.targets[0].endswith(".jinja")
    needs_second_worker = not (is_one_task or options.jobs == 1 or parse_environment(options) or arguments.spark)
    with start_spare_workers(int(needs_second_worker)):  # `main` has started the first
        targets = project.resolve_targets(arguments.targets)
        runs = project.plan_runs(targets.suites, are_configured_targets=not arguments.targets)
        if arguments.spark:  # Spark shows its own progress bar
            report = merge_reports([_check_on_spark(run, arguments.spark) for run in runs])
        else:
            with show_progress_bar() as progress:
                report = merge_reports([run.check_suites(progress) for run in runs])
    report = targets.add_to_report(replace(report, notes=[*project.configuration.describe_options(), *report.notes]))
    write_reports(report, options)
    return report.exit_status


def _check_on_spark(run: Run, master: str) -> Report:
    if run.environment:
        raise TokconformError(
            "Spark runs the tokenizer in its executors' own Python, so it takes no --python or --with."
        )
    scanner = create_spark_scanner(master, run.settings.corpus)
    return run_corpus(configure_suites(run.suites, run.settings, run.specs), run.settings, scan=scanner)
