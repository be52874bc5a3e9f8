"""The options that several commands share."""

import argparse
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.cli.actions import AddKeywordAction
from tokconform.cli.corpus_options import add_corpus_options, parse_corpus_options
from tokconform.remote.environment import Environment
from tokconform.runner.settings import SeedOption, Settings, generate_seed, parse_seed
lazy from tokconform.suite.format import read_suite

SPECS_HELP = """\
tokenizer specs:
  org/model[@revision], a directory, hf:   transformers
  a .json file, tokenizers:org/model       tokenizers
  a .model or .model.v3 file, spm:...      sentencepiece
  a rank file, tiktoken:NAME               tiktoken; a rank file needs --arg pattern=NAME
  tekken.json, tekken:...                  mistral-common
  a .gguf file                             llama-cpp-python
  a .jinja file                            a chat template alone, for the checks that need no vocabulary
  py:module:name, py:file.py:name [ARG]... a custom factory, class or object
  cmd:COMMAND                              a program that implements the line protocol
  http://host:port                         llama-server, vLLM or SGLang
  column:NAME                              ids stored in the corpus, as one side of a diff

exit status: 0 conforms, 1 does not, 2 something was not evaluated"""
_KEYWORD_LITERALS = frozendict(true=True, false=False, none=None, null=None)
_SECONDS_PER_UNIT = frozendict(s=1, m=60, h=3600)


def add_import_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--import",
        dest="imports",
        action="append",
        default=[],
        metavar="FILE",
        help="a file or module that registers properties",
    )


def add_keyword_option(parser: argparse.ArgumentParser, name: str, help: str) -> None:
    """Add a repeatable `KEY=VALUE` option, whose value is a dict."""
    parser.add_argument(name, type=parse_keyword, action=AddKeywordAction, default={}, metavar="KEY=VALUE", help=help)


def add_loader_options(parser: argparse.ArgumentParser) -> None:
    add_keyword_option(parser, "--arg", "a keyword argument for the loader")
    parser.add_argument("--trust-remote-code", action="store_true", help="allow a model repository to run its own code")


def add_normalizer_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--normalizer",
        metavar="NAME",
        help="declare the normalizer: none if lossless, steps such as NFC+lowercase, or py:module:function",
    )


def add_environment_options(parser: argparse.ArgumentParser, side: str = "") -> None:
    prefix = f"--{side}-" if side else "--"
    tokenizer_label = f"the {side} tokenizer" if side else "the tokenizer"
    parser.add_argument(
        f"{prefix}python", metavar="PATH", help=f"run {tokenizer_label} in this interpreter or virtual environment"
    )
    parser.add_argument(
        f"{prefix}with",
        action="append",
        default=[],
        metavar="REQ",
        help=f"run {tokenizer_label} with this package, which uv installs",
    )


def parse_environment(arguments: argparse.Namespace, side: str = "") -> Environment:
    prefix = f"{side}_" if side else ""
    python = getattr(arguments, f"{prefix}python")
    requirements = getattr(arguments, f"{prefix}with")
    return Environment(python or "", tuple(requirements))


def add_configuration_options(parser: argparse.ArgumentParser) -> None:
    add_argument = parser.add_mutually_exclusive_group().add_argument
    add_argument("--config", metavar="FILE", help="trust and read [tool.tokconform] in FILE (default: pyproject.toml)")
    add_argument("--no-config", action="store_true", help="ignore [tool.tokconform]")


def add_check_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `[tool.tokconform]` can set for one target."""
    parser.add_argument(
        "-t",
        "--tokenizer",
        dest="specs",
        action="append",
        default=[],
        metavar="SPEC",
        help="replace each suite's tokenizer; {file} expands to that tokenizer's file; repeat to run several",
    )
    add_normalizer_option(parser)
    add_environment_options(parser)
    add_run_options(parser)


def add_effort_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--effort",
        type=str.lower,
        choices=["quick", "standard", "deep"],
        default="standard",
        help="the test budget (default: standard)",
    )


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add_argument = parser.add_argument
    for option, help_text in {
        "--only": "run only this property or case, or those that a glob such as 'chat-*' matches",
        "--skip": "do not run this check",
        "--require": "exit with status 2 if this check is not evaluated",
    }.items():
        add_argument(option, action="append", default=[], metavar="ID", help=help_text)
    add_argument("--strict", action="store_true", help="fail on warnings too")
    add_effort_option(parser)
    add_argument("--seed", type=parse_seed_argument, metavar="N|random", help="the random seed for generated inputs")
    add_argument(
        "--for",
        dest="fuzz_seconds",
        type=parse_duration,
        default=0,
        metavar="10m",
        help="repeat with new seeds until a check fails or this duration elapses",
    )
    add_argument("--jobs", type=_create_positive_number_parser(int), metavar="N", help="the number of worker processes")
    add_argument(
        "--timeout",
        type=_create_positive_number_parser(float),
        default=30,
        metavar="SECONDS",
        help="the timeout for one call (default: 30)",
    )
    add_argument(
        "--load-timeout",
        type=_create_positive_number_parser(float),
        default=Settings.load_timeout,
        metavar="SECONDS",
        help="the timeout for loading a tokenizer (default: %(default)s)",
    )
    add_argument(
        "--known-failures", action="append", default=[], metavar="FILE", help="read known_failures from this suite"
    )
    add_loader_options(parser)
    add_import_option(parser)
    add_corpus_options(parser)


def parse_loader_args(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.trust_remote_code and not arguments.arg.get("trust_remote_code", True):
        raise TokconformError("--trust-remote-code contradicts --arg trust_remote_code. Choose one.")
    loader_args = dict(arguments.arg)
    if arguments.trust_remote_code:
        loader_args["trust_remote_code"] = True
    return loader_args


def parse_settings(arguments: argparse.Namespace, random_seed: int = 0) -> Settings:
    needs_random_seed = arguments.seed is None and arguments.fuzz_seconds
    return Settings(
        args=parse_loader_args(arguments),
        normalizer=getattr(arguments, "normalizer", None),
        only=arguments.only,
        skip=arguments.skip,
        require=arguments.require,
        known_failures=[entry for path in arguments.known_failures for entry in read_suite(Path(path)).known_failures],
        imports=arguments.imports,
        effort=arguments.effort,
        profile_seed=random_seed or generate_seed(),
        replays_failures=bool(arguments.fuzz_seconds),
        strict=arguments.strict,
        fuzz_seconds=arguments.fuzz_seconds,
        corpus=parse_corpus_options(arguments),
        jobs=arguments.jobs,
        timeout=arguments.timeout,
        load_timeout=arguments.load_timeout,
    ).with_seed("random" if needs_random_seed else arguments.seed)


def parse_keyword(text: str) -> tuple[str, Any]:
    """Parse `KEY=VALUE`. The value is a literal or JSON if possible, and otherwise a string."""
    key, separator, value = text.partition("=")
    if not separator or not key.isidentifier():
        raise argparse.ArgumentTypeError("the argument is not KEY=VALUE")  # `text` may be a credential
    if value.lower() in _KEYWORD_LITERALS:
        return key, _KEYWORD_LITERALS[value.lower()]
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value


def parse_seed_argument(text: str) -> SeedOption:
    try:
        return parse_seed(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number nor 'random'") from None


def parse_duration(text: str) -> float:
    """Return the duration `text` in seconds."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smh])", text.lower())
    if not match or float(match[1]) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration such as 30s, 10m or 2h")
    return float(match[1]) * _SECONDS_PER_UNIT[match[2]]


def _create_positive_number_parser(number_type: Callable[[str], float]) -> Callable[[str], float]:
    def parse_positive_number(text: str) -> float:
        try:
            number = number_type(text)
        except ValueError:
            raise argparse.ArgumentTypeError(f"invalid number value: {text!r}") from None
        if not number > 0:  # also rejects NaN
            raise argparse.ArgumentTypeError(f"{text!r} is not greater than zero")
        return number

    return parse_positive_number
