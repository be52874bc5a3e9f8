"""`tokconform serve`."""

from argparse import ArgumentParser, Namespace

from tokconform.adapter_runtime.protocol.stdio import serve_source
from tokconform.cli.options import add_loader_options, parse_loader_args
from tokconform.source import Source


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", help="the tokenizer to serve")
    add_loader_options(parser)


def run_command(arguments: Namespace) -> int:
    serve_source(Source(arguments.spec, parse_loader_args(arguments)))
    return 0
