"""`tokconform diff`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.adapter_runtime.loading.credentials import remove_credentials
from tokconform.cli.corpus_options import create_spark_scanner
from tokconform.cli.options import (
    SPECS_HELP,
    add_environment_options,
    add_keyword_option,
    add_run_options,
    parse_environment,
    parse_settings,
)
from tokconform.cli.output import add_report_options, show_progress_bar, write_reports
from tokconform.cli.runs import run_suites
from tokconform.isolation.corpus_run import run_corpus
from tokconform.runner.reproduction import format_keyword_options
from tokconform.runner.settings import Settings
from tokconform.runner.sides import Side, open_diff_suite
from tokconform.source import Source


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = SPECS_HELP
    add_argument = parser.add_argument
    add_argument("old", metavar="OLD", help="the tokenizer that produces the expected values")
    add_argument("new", metavar="NEW", nargs="?", help="the tokenizer to compare with OLD (default: OLD)")
    for side in ("old", "new"):
        add_environment_options(parser, side)
        add_keyword_option(parser, f"--{side}-arg", f"a keyword argument for the {side} tokenizer's loader only")
    add_argument(
        "--old-rev", default="", metavar="GIT_REV", help="read the old tokenizer's files from this git revision"
    )
    add_argument(
        "--allow-new-tokens",
        action="store_true",
        help="accept added tokens and merges, if every token is reachable and the rest of OLD is unchanged",
    )
    add_argument("--spark", metavar="MASTER", help="compare the corpus on this Spark cluster, such as local[8] or yarn")
    add_run_options(parser)
    add_report_options(parser)


def run_command(arguments: Namespace) -> int:
    if arguments.imports:
        raise TokconformError("--import registers properties, and diff runs none. Use tokconform check.")
    settings = replace(parse_settings(arguments), allows_new_tokens=arguments.allow_new_tokens)
    old = Side(arguments.old, parse_environment(arguments, "old"), arguments.old_arg, arguments.old_rev)
    new = Side(arguments.new or arguments.old, parse_environment(arguments, "new"), arguments.new_arg)
    settings = replace(settings, command_words=format_diff_words(old, new, settings))
    with open_diff_suite(old, new, settings) as suite:
        if arguments.spark:  # Spark shows its own progress bar
            report = run_corpus([suite], settings, scan=create_spark_scanner(arguments.spark, settings.corpus))
        else:
            with show_progress_bar() as progress:
                report = run_suites([suite], settings, progress)
    write_reports(report, arguments)
    return report.exit_status


def format_diff_words(old: Side, new: Side, settings: Settings) -> list[str]:
    """Return the arguments of the `diff` command that compares `old` and `new`, without credentials."""
    specs = [Source(str(side.tokenizer)).standalone_spec for side in (old, new)]
    words = ["diff", *dict.fromkeys(specs), *format_keyword_options("--arg", remove_credentials(settings.args))]
    for prefix, side in (("--old-", old), ("--new-", new)):
        words += side.environment.format_options(prefix)
        words += format_keyword_options(f"{prefix}arg", remove_credentials(side.args))
    if old.revision:
        words.append(f"--old-rev={old.revision}")
    return [*words, "--allow-new-tokens"] if settings.allows_new_tokens else words
