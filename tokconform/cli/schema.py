"""`tokconform schema`."""

import json
from argparse import ArgumentParser, Namespace

from tokconform.cli.output import write_stdout
from tokconform.suite.format import build_json_schema


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Save the output as FILE, and begin a suite with: # yaml-language-server: $schema=FILE"


def run_command(_: Namespace) -> int:
    write_stdout(json.dumps(build_json_schema(), indent=1) + "\n")
    return 0
