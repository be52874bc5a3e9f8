"""Read a suite file, create its header, and replace it atomically."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.adapter_runtime.loading.credentials import mask_command, redact_url
from tokconform.adapter_runtime.python_spec import split_words
from tokconform.atomic import open_replacement
from tokconform.runner.settings import Settings
from tokconform.source import Source
from tokconform.suite.chat_schema import FORMAT
from tokconform.suite.format import read_suite
from tokconform.suite.model import is_suite_name
from tokconform.suite.write import format_block

_HEADER = (
    "# Recorded by tokconform. These values are what the tokenizer did, which may not be what it should do.",
    "# To accept a change: tokconform record --overwrite, with the name of this file.",
)


def _read_stored_bytes(path: Path) -> bytes:
    """Return the content of `path`, which is empty if the file does not exist."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise TokconformError(f"{path}: cannot be read: {error.strerror}.") from None


def read_existing_suite(path: Path) -> str:
    """Validate and return the text of the suite at `path`, which is empty if the file does not exist."""
    if not is_suite_name(path) and not (os.path.exists(path) and path.suffix.lower() in (".yaml", ".yml")):
        raise TokconformError(f"{path} is not a suite's name. Try: tokconform record gate.tok.yaml -t TOKENIZER")
    if (data := _read_stored_bytes(path)).strip():
        read_suite(path)  # raises if the suite is invalid
    return data.decode()


def create_suite_header(path: Path, settings: Settings) -> str:
    """Return the header of a new suite. Create its directory, since the tokenizer spec is resolved relative to it."""
    if not settings.tokenizer:
        raise TokconformError(f"{path} is a new suite, so it needs a tokenizer. Name one with -t.")
    source = Source(_remove_url_credentials(settings.tokenizer), settings.args)
    if source.runs_user_code and mask_command(source.target) != source.target:
        raise TokconformError(
            "-t: the command contains a credential, which must not be written to a suite. "
            "Have the program read it from an environment variable."
        )
    with _convert_write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    spec = _rebase_spec(path.parent, source)
    normalizer = settings.normalizer
    if replace(source, normalizer=normalizer).has_code_normalizer:
        normalizer = _rebase_spec(path.parent, Source(str(normalizer)))
    options = {"args": source.public_args, "normalizer": normalizer}
    load_options = {key: value for key, value in options.items() if value}
    tokenizer = {"load": spec, **load_options} if load_options else spec
    keys: dict[str, object] = {"format": FORMAT, "tokenizer": tokenizer}
    if settings.imports:
        keys["imports"] = [
            _rebase_path(name, path.parent) if name.endswith(".py") else name for name in settings.imports
        ]
    return "\n".join([*_HEADER, *format_block("", keys), ""])


def remove_stored_settings(settings: Settings) -> Settings:
    """Return `settings` without the values in the header, so that the tokenizer is loaded as `check` will load it."""
    assert settings.tokenizer
    source = Source(settings.tokenizer, settings.args)
    is_stored = _remove_url_credentials(source.spec) == source.spec
    return replace(
        settings,
        tokenizer=None if is_stored else source.spec,
        normalizer=None if is_stored else settings.normalizer,
        args={name: value for name, value in source.args.items() if name not in source.public_args},
        imports=(),
    )


def _remove_url_credentials(spec: str) -> str:
    """Return `spec` without the user, password and query of a server's URL."""
    return redact_url(spec) if Source(spec).scheme in ("http", "https") else spec


def _rebase_path(word: str, directory: Path) -> str:
    """Return `word` relative to `directory`, if it is a path that exists."""
    path = Path(word)
    if not (word and os.path.exists(word)) or (path.is_absolute() and not path.is_relative_to(Path.cwd())):
        return word
    relative_path = Path(os.path.relpath(path, directory)).as_posix()
    rebased_path = directory / relative_path
    is_same_file = os.path.exists(rebased_path) and path.samefile(rebased_path)  # false across a symlink
    return relative_path if is_same_file else str(path.absolute())


def _rebase_spec(directory: Path, source: Source) -> str:
    """Return the spec of `source` with its paths relative to `directory`, which contains the suite."""
    if source.runs_user_code and directory != Path():
        with suppress(ValueError):  # an unclosed quote, which loading reports
            words = []
            for word in split_words(source.target):
                file, *attribute = re.split(r"(?<=\.py)(?=:\w)", word, maxsplit=1)
                words.append(_rebase_path(file, directory) + "".join(attribute))
            return f"{source.scheme}:{shlex.join(words)}"
    if not source.path:
        return source.spec
    spec = _rebase_path(str(source.path), directory)
    return spec if Source(spec, base=directory).scheme == source.scheme else f"{source.scheme}:{spec}"


def write_suite(path: Path, text: str, original_text: str) -> None:
    """Replace `path` atomically if it still contains `original_text`. Symlinks and the file mode are preserved."""
    if path.exists() and not os.access(path, os.W_OK):
        raise TokconformError(f"cannot write {path}: it is read-only.")
    with _convert_write_errors(path), open_replacement(path) as file:
        file.write(text.encode())
        if _read_stored_bytes(path) != original_text.encode():
            raise TokconformError(f"{path} changed while it was being recorded, and was not overwritten. Record again.")


@contextmanager
def _convert_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TokconformError(f"cannot write {path}: {error.strerror}. Nothing was changed.") from None
