"""Check out a tokenizer's files and code at a git revision, without changing the working tree or the index."""

import os
import re
import shlex
import subprocess
from dataclasses import replace
from pathlib import Path

from tokconform.adapter_runtime.checkout import Checkout
from tokconform.adapter_runtime.errors import TokconformError
from tokconform.adapter_runtime.loading.directories import contains_tokenizer
from tokconform.adapter_runtime.model_files import WEIGHT_SUFFIXES
from tokconform.adapter_runtime.python_spec import split_words
from tokconform.source import Source
from tokconform.suite.model import Suite

_GIT = ("git", "-c", "safe.bareRepository=explicit")
"""A bare repository may be among a model's files, and git would run the commands in its configuration."""


def find_recorded_revision(suite: Suite) -> str:
    """Return the commit that last changed the fingerprint of `suite`, if its tokenizer is in the same repository."""
    tokenizer_path = suite.tokenizer.path if suite.tokenizer else None
    if not (suite.path and tokenizer_path and suite.fingerprint and suite.fingerprint.parts):
        return ""
    root = _find_repository_root(suite.path)
    if root is None or root != _find_repository_root(tokenizer_path):
        return ""
    # A .git directory that was downloaded with a model could make git run commands.
    if suite.is_untrusted and (contains_tokenizer(root) or not Path.cwd().is_relative_to(root)):
        return ""
    digests = "|".join(filter(str.isalnum, [*suite.fingerprint.parts.values(), *suite.fingerprint.files.values()]))
    command = [*_GIT, "--literal-pathspecs", "log", "-1", "--format=%h", f"-G{digests}", "--"]
    try:
        return subprocess.run([*command, suite.path.resolve()], cwd=root, capture_output=True, text=True).stdout.strip()
    except OSError:
        return ""


def _find_repository_root(path: Path) -> Path | None:
    path = path.resolve()
    return next((ancestor for ancestor in (path, *path.parents) if os.path.exists(ancestor / ".git")), None)


def check_out_revision(source: Source, revision: str, temporary_directory: Path) -> tuple[Source, Checkout]:
    """Return `source` rebased on a copy in `temporary_directory`. The user's code needs the whole tree."""
    target = source.spec.removeprefix(f"{source.scheme}:")
    path = Path.cwd() if source.runs_user_code else Path(os.path.abspath(source.path or target))  # noqa: PTH100
    directory = next(ancestor for ancestor in (path, *path.parents) if ancestor.is_dir())

    def run_git(cwd: Path, *arguments: str, input: bytes = b"") -> bytes:
        environment = {**os.environ, "GIT_INDEX_FILE": str(temporary_directory / "index"), "GIT_LITERAL_PATHSPECS": "1"}
        try:
            process = subprocess.run([*_GIT, *arguments], cwd=cwd, input=input, capture_output=True, env=environment)
        except OSError as error:
            raise TokconformError(f"--old-rev needs git: {error.strerror}.") from None
        if process.returncode:
            stderr = process.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            raise TokconformError(f"cannot read {source} at {revision}: {stderr}")
        return process.stdout

    root = Path(os.fsdecode(run_git(directory, "rev-parse", "--show-toplevel").removesuffix(b"\n")))
    relative_path = directory.resolve().relative_to(root.resolve()) / path.relative_to(directory)
    run_git(root, "read-tree", "--no-sparse-checkout", "--end-of-options", revision)
    pathspec = "." if source.runs_user_code else str(relative_path)
    file_names = run_git(root, "ls-files", "-z", "--", pathspec).split(b"\0")[:-1]
    if not file_names:
        raise TokconformError(f"the revision {revision} of {root} has no {relative_path}.")
    if not source.runs_user_code and len(file_names) > 1:
        file_names = [name for name in file_names if not os.fsdecode(name).endswith(WEIGHT_SUFFIXES)]
    prefix_option = f"--prefix={temporary_directory / 'tree'}/"
    run_git(root, "checkout-index", prefix_option, "-z", "--stdin", input=b"\0".join(file_names))
    checkout = Checkout(root.resolve(), temporary_directory.resolve() / "tree")
    copied_path = checkout.directory / relative_path
    if not source.runs_user_code:
        return replace(source, spec=source.spec.removesuffix(target) + str(copied_path)), checkout
    copied_path.mkdir(parents=True, exist_ok=True)
    args = {
        key: checkout.translate_path(value) if isinstance(value, str) else value for key, value in source.args.items()
    }
    words = _translate_words(source, checkout)
    return replace(source, spec=f"{source.scheme}:{shlex.join(words)}", args=args, base=copied_path), checkout


def _translate_words(source: Source, checkout: Checkout) -> list[str]:
    """Return the words of a `py:` or `cmd:` spec, with each absolute path in the working tree moved to the copy."""
    try:
        words = split_words(source.target)
    except ValueError as error:
        raise TokconformError(f"cannot load {source}: {error}") from None
    translated = [
        re.sub(r"(?:^|(?<==))([A-Z]:)?[/\\][^:]*", lambda path: checkout.translate_path(path[0]), word)
        for word in words
    ]
    if source.scheme == "cmd" and words and not os.path.exists(translated[0]):
        translated[0] = words[0]  # an interpreter in a virtual environment is not in git
    return translated


def find_import_directories(source: Source, checkout: Checkout) -> list[str]:
    """Return the directories of the copy from which the `py:` spec `source` imports, ahead of any installed release."""
    first_word, *arguments = split_words(source.target) or [""]
    module = first_word.rpartition(":")[0]
    directories = [source.base, source.base / "src"]
    if module.endswith(".py"):
        is_in_revision = (source.base / module).resolve().is_relative_to(checkout.directory)
    else:
        package = module.partition(".")[0]
        matches = [path for path in checkout.directory.rglob(f"{package}*") if path.name in (package, f"{package}.py")]
        roots = [path.parent for path in matches if (path / "__init__.py").exists()]
        directories += sorted(
            (root for root in roots if not (root / "__init__.py").exists()), key=lambda root: len(root.parts)
        )[:1]
        is_in_revision = bool(matches)
    # A factory from elsewhere may still read the revision's files through its arguments.
    if module and not (is_in_revision or arguments or source.args):
        raise TokconformError(f"--old-rev: {module} is not in that revision of {checkout.working_tree}.")
    return list(map(str, directories))
