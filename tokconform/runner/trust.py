"""Decide whether a discovered suite is safe to run.

A suite in a model directory may have been downloaded with the model. Unless the user names it, it runs only if it does
nothing but read local data.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from tokconform.adapter_runtime.inputs import Options
from tokconform.adapter_runtime.loading.directories import contains_tokenizer
from tokconform.adapter_runtime.loading.file_formats import get_file_scheme
from tokconform.source import Source
from tokconform.suite.model import Suite

_DIRECTORY_SCHEMES = ("hf", "tokenizers")
_FILE_SCHEMES = (*_DIRECTORY_SCHEMES, "spm", "tiktoken", "tekken", "gguf")
_TOKENIZER_CLASS = re.compile(r"\w*(Tokenizer(Fast)?|Backend)")
_DATA_ARGUMENT = re.compile(
    r"\w+_(tokens?|side|lang|token_\d)|special_tokens|entity_vocab|chat_template|task|language|pattern|errors"
)
"""The loader arguments and settings whose string value is not a path, a URL or the name of code."""


def find_risks(suite: Suite, root: Path) -> Iterator[str]:
    """Yield each way that `suite` could run code, contact a host, or read anything but a tokenizer outside `root`."""
    if suite.imports:
        yield "it has 'imports'"
    for source in (suite.tokenizer, *suite.other_tokenizers, suite.reference):
        if source:
            yield from _find_source_risks(source, root)
    for case in suite.cases:
        yield from _find_argument_risks(case.input.tokenizer_args)
        yield from _find_argument_risks(case.input.settings)


def _find_source_risks(source: Source, root: Path) -> Iterator[str]:
    if source.runs_user_code:
        yield f"it loads a {source.scheme}: spec"
    elif source.vocab is None:
        path = source.path
        is_directory = path and source.scheme in _DIRECTORY_SCHEMES and path.is_dir()
        if not (path and source.scheme in _FILE_SCHEMES and (is_directory or (source.file and source.file.is_file()))):
            yield f"{source} is not a local tokenizer"
        elif not (Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root)) or _is_tokenizer(path)):
            yield f"{source} is outside {root}, and is neither a tokenizer's file nor a model directory"
    if source.has_code_normalizer:
        yield "its normalizer is a py: spec"
    if source.class_name and not _TOKENIZER_CLASS.fullmatch(source.class_name):
        yield f"{source.class_name} is not the name of a tokenizer class"
    yield from _find_argument_risks(source.args)


def _is_tokenizer(path: Path) -> bool:
    return contains_tokenizer(path) if path.is_dir() else bool(get_file_scheme(path))


def _find_argument_risks(args: Options) -> Iterator[str]:
    for name, value in args.items():
        is_data = isinstance(value, int | float | None) or _DATA_ARGUMENT.fullmatch(name)
        if not is_data or (name == "trust_remote_code" and value):
            yield f"it sets {name!r}"
