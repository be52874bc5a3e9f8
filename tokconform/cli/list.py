"""`tokconform list`."""

from argparse import ArgumentParser, Namespace

from tokconform.cli.options import add_import_option
from tokconform.cli.output import print_lines
from tokconform.properties.training import TRAINING_PROPERTIES
from tokconform.reports.failure import build_line
from tokconform.runner.plan import get_properties
from tokconform.runner.settings import Settings
from tokconform.suite.model import Suite


def add_arguments(parser: ArgumentParser) -> None:
    add_import_option(parser)


def run_command(arguments: Namespace) -> int:
    properties = get_properties(Suite(), Settings(imports=arguments.imports))
    properties = properties | {property.id: property for property in TRAINING_PROPERTIES}
    column_width = max(map(len, properties)) + 2
    lines = []
    for property_id, property in properties.items():
        suffix = " (warns)" if property.hazard else ""
        lines.append(build_line((property_id.ljust(column_width), "bold"), property.promise, (suffix, "yellow")))
    print_lines(lines)
    return 0
