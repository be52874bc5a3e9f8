"""`tokconform show`."""

import json
import shutil
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.adapter_runtime.inputs import Input
from tokconform.cli.options import (
    SPECS_HELP,
    add_environment_options,
    add_keyword_option,
    add_loader_options,
    parse_environment,
    parse_loader_args,
)
from tokconform.cli.output import print_lines
from tokconform.cli.report_files import write_report
from tokconform.corpus.files import Corpus, create_corpus
from tokconform.isolation.pool import Pool
from tokconform.isolation.worker_process import WorkerCrashError
from tokconform.remote.environment import RUNTIME_MODULE
from tokconform.reports.tokenization import render_html, render_lines
from tokconform.runner.settings import Settings
from tokconform.runner.tokenization import tokenize_input, tokenize_training_row
from tokconform.source import Source
from tokconform.suite.model import Suite
lazy from tokconform.corpus.chunks import read_chunks
lazy from tokconform.corpus.skipping import SKIP_REASONS

_REQUEST_OPTIONS = ("tools", "documents", "add_generation_prompt", "continue_final_message")
"""The keys beside `messages` that are passed to the template. Others, such as `model`, are ignored."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = SPECS_HELP.partition("\n\n")[0]
    add_argument = parser.add_argument
    add_argument("spec", metavar="SPEC", help="the tokenizer")
    inputs = parser.add_mutually_exclusive_group()
    inputs.add_argument("text", nargs="?", action="store", metavar="TEXT", help="the text (default: stdin)")
    inputs.add_argument(
        "--messages",
        metavar="FILE",
        help="a conversation in JSON: a list of messages, or an object with messages and tools; - is stdin",
    )
    inputs.add_argument("--corpus", metavar="PATH", help="a file of texts or of training examples; needs --row")
    add_argument("--row", type=int, metavar="N", help="the number of the row of --corpus, as a report gives it")
    add_argument("--column", metavar="NAME", help="the column that contains the text or the conversation")
    add_argument("--corpus-encoding", metavar="NAME", help="the encoding of the corpus (default: UTF-8)")
    add_argument("--max-length", type=int, metavar="N", help="the length at which training truncates")
    add_keyword_option(
        parser, "--option", "an option of the call or the chat template, such as add_generation_prompt=true"
    )
    add_argument("--ids", action="store_true", help="print the id under each token")
    add_argument("--html", metavar="FILE", help="also write a self-contained HTML page")
    add_loader_options(parser)
    add_environment_options(parser)


def run_command(arguments: Namespace) -> int:
    input = _read_input(arguments)
    if isinstance(input, Input):
        tokenize = partial(tokenize_input, input=input.with_options(**arguments.option))
    elif arguments.option:
        raise TokconformError("--option does not apply to a training row, which has its own chat_template_kwargs.")
    else:
        tokenize = partial(tokenize_training_row, row=input, max_length=arguments.max_length)
    source = Source(arguments.spec, parse_loader_args(arguments))
    environment = parse_environment(arguments).with_required_libraries([source])
    settings = Settings(runtime_command=environment.build_command(RUNTIME_MODULE)) if environment else Settings()
    try:
        with Pool(1) as pool:
            tokenization = pool.call_function(tokenize, Suite(source), settings)
    except WorkerCrashError as crash:
        raise TokconformError(f"{source}: the tokenizer {'timed out' if crash.is_timeout else 'crashed'}.") from None
    print_lines(render_lines(tokenization, shutil.get_terminal_size((120, 0)).columns, arguments.ids))
    if arguments.html:
        path = Path(arguments.html)
        write_report("html", path, render_html(tokenization), arguments.report_modes.get(path))
    return 0


def _read_input(arguments: Namespace) -> Input | str:
    """Return a text or a conversation, or the JSON of a training row."""
    corpus = create_corpus(
        arguments.corpus, arguments.column, encoding=arguments.corpus_encoding, max_length=arguments.max_length
    )
    if (corpus is None) != (arguments.row is None):
        raise TokconformError("--corpus and --row need each other.")
    if corpus:
        return _read_row(replace(corpus, keeps_all_rows=True), arguments.row)
    if arguments.messages:
        name = "stdin" if arguments.messages == "-" else arguments.messages
        try:
            return _parse_conversation(json.loads(_read_bytes(arguments.messages)), name)
        except (ValueError, RecursionError) as error:
            raise TokconformError(f"--messages: {name} is not one JSON value: {error}.") from None
    if arguments.text not in (None, "-"):
        return Input(arguments.text)
    try:
        return Input(_read_bytes("-").decode())
    except UnicodeDecodeError as error:
        raise TokconformError(f"stdin is not UTF-8, at byte {error.start:,}.") from None


def _read_row(corpus: Corpus, row_number: int) -> Input | str:
    files = corpus.list_data_files()
    if len(files) != 1:
        raise TokconformError(f"--corpus: rows are numbered in each file, so name one instead of {len(files):,}.")
    for chunk in read_chunks(files[0], corpus):
        if row_number in chunk.row_numbers:
            text = chunk.texts[chunk.row_numbers.index(row_number)]
            return text if chunk.is_training_set else Input(text)
        for ((_, reason, _), file), row_numbers in chunk.read_totals.rows_by_cause.items():
            if row_number in row_numbers:
                description = SKIP_REASONS[reason][0].format(encoding=corpus.encoding.upper() or "UTF-8")
                raise TokconformError(f"{file}, row {row_number} cannot be read: {description}.")
        for message in chunk.read_totals.unread_files.values():
            raise TokconformError(message)
    raise TokconformError(f"{files[0]} has no row {row_number}, or that row is blank.")


def _read_bytes(path: str) -> bytes:
    """Return the content of `path`, or of stdin for `-`."""
    if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise TokconformError("show needs TEXT, --messages FILE, or a pipe to stdin.")
    try:
        return sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        hint = " To give JSON itself, pipe it to --messages -" if path.startswith(("[", "{")) else ""
        raise TokconformError(f"{path[:200]}: cannot be read: {error.strerror}.{hint}") from None


def _parse_conversation(data: Any, name: str) -> Input:
    request = data if isinstance(data, dict) else {"messages": data}
    messages, template_options = request.get("messages"), request.get("chat_template_kwargs") or {}
    if not (messages and isinstance(messages, list)):
        raise TokconformError(f"--messages: {name} must be a list of messages, or an object with one under 'messages'.")
    for index, message in enumerate(messages):
        if not (isinstance(message, dict) and isinstance(message.get("role"), str)):
            raise TokconformError(f"--messages: in {name}, the message at index {index} has no 'role'.")
    if not isinstance(template_options, dict):
        raise TokconformError(f"--messages: in {name}, 'chat_template_kwargs' is not an object.")
    options = {key: request[key] for key in _REQUEST_OPTIONS if request.get(key) is not None}
    return Input(messages=messages, options={**options, **template_options})
