"""Read `[tool.tokconform]` from pyproject.toml. Its keys are the options of `check`, which argparse defines once."""

import glob
import os
import re
import tomllib
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace, _AppendAction
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.errors import TokconformError, format_suggestion
from tokconform.adapter_runtime.loading.directories import contains_tokenizer
from tokconform.adapter_runtime.loading.file_formats import get_file_scheme
from tokconform.cli.options import add_check_options
from tokconform.cli.output import add_report_options
from tokconform.cli.report_files import FORMATS
from tokconform.source import Source
from tokconform.suite.model import Suite, is_suite_name

type OptionValues = Mapping[str, Any]
"""Parsed values, by the `dest` of their option."""

_REPORT_KEYS = frozenset({*FORMATS, "row-report", "verbose", "annotations"})
_SAFE_KEYS = frozenset(
    {
        "only",
        "skip",
        "require",
        "strict",
        "effort",
        "seed",
        "for",
        "jobs",
        "timeout",
        "load-timeout",
        "verbose",
        "max-length",
    }
)
"""The options that cannot run code, contact a host, or read or write a file."""
_CUMULATIVE_OPTIONS = frozenset({"skip", "require", "imports", "known_failures", "with"})


@dataclass(frozen=True)
class Configuration:
    path: Path | None = None
    """None if there is no `[tool.tokconform]`."""
    targets: Sequence[str] = ()
    """Relative to `directory`, as are the keys of `per_target_options`. The paths in options are already rebased."""
    options: OptionValues = field(default_factory=dict)
    per_target_options: Sequence[tuple[str, OptionValues]] = ()
    is_trusted: bool = True

    @property
    def directory(self) -> Path:
        return self.path.parent if self.path else Path()

    def merge_options(self, explicit_options: OptionValues, suite: Suite | None = None) -> Namespace:
        """Apply the defaults, the options for all targets, those for `suite`, and `explicit_options`, in that order."""
        tables = [options for target, options in self.per_target_options if suite and self._has_suite(target, suite)]
        merged = _get_defaults()
        for options in (self.options, *tables, explicit_options):
            for name, value in options.items():
                if name in _CUMULATIVE_OPTIONS:
                    value = list(dict.fromkeys([*merged[name], *value]))
                merged[name] = merged[name] | value if name == "arg" else value
        return Namespace(**merged)

    def _has_suite(self, target: str, suite: Suite) -> bool:
        """Return whether `target` names or contains `suite` or its tokenizer."""
        if suite.topic:
            return target.lower() in ("builtin", f"builtin:{suite.topic}")
        if suite.tokenizer and suite.path is None and suite.tokenizer.spec == target:
            return True
        paths = filter(None, (suite.path, suite.tokenizer.path if suite.tokenizer else None))
        target_path = os.path.realpath(self.directory / target)
        return any(Path(os.path.realpath(path)).is_relative_to(target_path) for path in paths)

    def describe_options(self) -> list[str]:
        """Return a note that names the options, without their values, which may be credentials."""
        names = {*self.options, *(name for _, options in self.per_target_options for name in options)}
        keys = [key for key, action in _get_actions().items() if action.dest in names]
        return [f"Options from {self.path}: {', '.join(keys)}."] if keys else []


@cache
def _get_actions() -> dict[str, Action]:
    """Return the action for each key, which is the name of a long option."""
    parser = ArgumentParser(add_help=False)
    add_check_options(parser)
    add_report_options(parser)
    return {next(name[2:] for name in action.option_strings if name[1] == "-"): action for action in parser._actions}


def _get_defaults() -> dict[str, Any]:
    return {action.dest: action.default for action in _get_actions().values()}


def get_explicit_options(arguments: Namespace) -> OptionValues:
    """Return the values of `arguments` that the command line specifies."""
    defaults, stored_names = _get_defaults(), getattr(arguments, "_explicit_values", ())
    return {
        name: value for name, value in vars(arguments).items() if name in stored_names or value != defaults.get(name)
    }


def load_configuration(arguments: Namespace) -> Configuration:
    """Return the configuration that `--config` or `--no-config` selects, by default the working directory's."""
    if arguments.no_config:
        return Configuration()
    if arguments.config is None:
        return find_configuration(Path.cwd())
    configuration = _read_configuration(Path(arguments.config), is_trusted=True)
    if configuration.path is None:
        raise TokconformError(f"--config: {arguments.config} has no [tool.tokconform] table.")
    return configuration


def find_configuration(directory: Path, is_trusted: bool = False) -> Configuration:
    """Read the nearest pyproject.toml."""
    for ancestor in (directory, *directory.parents):
        if (path := ancestor / "pyproject.toml").is_file():
            return _read_configuration(Path(os.path.relpath(path)), is_trusted or not _may_be_model(ancestor))
    return Configuration()


def _may_be_model(directory: Path) -> bool:
    """Return whether `directory` has a tokenizer, or came from the hub, where one may be in a subdirectory."""
    git_config = directory / ".git/config"
    is_hub_clone = git_config.is_file() and re.search(rb"huggingface\.co|hf\.co", git_config.read_bytes())
    is_download = (directory / ".cache/huggingface/download").is_dir() or directory.parent.name == "snapshots"
    return bool(is_hub_clone or is_download or contains_tokenizer(directory))


def _read_configuration(path: Path, is_trusted: bool) -> Configuration:
    try:
        data = path.read_bytes()
        if b"tokconform" not in data.lower().replace(b"\0", b""):  # another tool's errors are not ours to report
            return Configuration()
        tools = tomllib.loads(data.decode("utf-8-sig")).get("tool", {})
    except OSError as error:
        raise TokconformError(f"{path}: cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise TokconformError(f"{path}: is not valid TOML in UTF-8: {error}") from None
    try:
        if "tokconform" in _require_table("tool", tools):
            return _parse_configuration(path, tools["tokconform"], is_trusted)
        if names := [name for name in tools if name.lower() == "tokconform"]:
            raise ValueError(f"unknown table [tool.{names[0]}]. Did you mean [tool.tokconform]?")
    except ValueError as error:
        raise TokconformError(f"{path}: {error}") from None
    return Configuration()


def _parse_configuration(path: Path, table: Any, is_trusted: bool) -> Configuration:
    table = dict(_require_table("tool.tokconform", table))
    patterns = table.pop("targets", None)
    if isinstance(patterns, str):
        patterns = [patterns]
    elif patterns is None:
        patterns = []
    elif not (patterns and isinstance(patterns, list) and all(isinstance(item, str) and item for item in patterns)):
        raise ValueError("tool.tokconform.targets must be an array of one or more strings that are not blank.")
    targets = [target for pattern in patterns for target in _expand_glob(pattern, path.parent)]
    per_target_options = []
    for pattern, options in _require_table("tool.tokconform.per-target", table.pop("per-target", {})).items():
        name = f'tool.tokconform.per-target."{pattern}"'
        if report_keys := _REPORT_KEYS.intersection(_require_table(name, options)):
            raise ValueError(f"{name}.{min(report_keys)} applies to the whole run. Move it to [tool.tokconform].")
        for target in _expand_glob(pattern, path.parent):
            if not (target in targets or (target and os.path.exists(path.parent / target))):
                raise ValueError(f"{name} is neither a target nor a path.{format_suggestion(target, targets)}")
            per_target_options.append((target, _parse_options(name, options, path, is_trusted)))
    options = _parse_options("tool.tokconform", table, path, is_trusted)
    return Configuration(path, targets, options, per_target_options, is_trusted)


def _require_table(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{name} must be a table, and is of type {type(value).__name__}.")
    return value


def _expand_glob(pattern: str, directory: Path) -> list[str]:
    """Return the directories, suites and tokenizer files that `pattern` matches, or `pattern` if it is not a glob."""
    if ":" in pattern or not re.search(r"[*?[]", pattern) or os.path.exists(directory / pattern):
        return [pattern]
    paths = map(Path, sorted(glob.glob(pattern, root_dir=directory, recursive=True)))  # noqa: PTH207
    names = [
        f"./{path}" if ":" in path.as_posix() else path.as_posix()  # a file name must not be parsed as a py: spec
        for path in paths
        if (directory / path).is_dir() or is_suite_name(path) or get_file_scheme(directory / path)
    ]
    if not names:
        raise ValueError(f"the target {pattern!r} matches no directory, suite or tokenizer file.")
    return names


def _parse_options(table_name: str, table: Mapping[str, Any], path: Path, is_trusted: bool) -> OptionValues:
    actions = _get_actions()
    options: dict[str, Any] = {}
    for key, value in table.items():
        if key not in actions:
            keys = [*actions, "targets", "per-target"] if table_name == "tool.tokconform" else actions
            hint = format_suggestion(key.lower(), keys) or " The keys are the long options of `tokconform check`."
            raise ValueError(f"unknown key {key!r} in [{table_name}].{hint}")
        action, name = actions[key], f"{table_name}.{key}"
        if not (is_trusted or key in _SAFE_KEYS or value is False):
            raise ValueError(
                f"{name} could run code or access other files, and this file may have been downloaded with a "
                f"model. If you trust it, pass --config {path}. To ignore it, pass --no-config."
            )
        if key == "arg":
            options[action.dest] = _require_table(name, value)
        elif action.nargs == 0:
            if not isinstance(value, bool):
                raise ValueError(f"{name} must be true or false, without quotes.")
            options[action.dest] = value
        elif isinstance(action, _AppendAction):
            items = value if isinstance(value, list) else [value]
            options[action.dest] = [_parse_value(name, item, action, path.parent) for item in items]
        else:
            options[action.dest] = _parse_value(name, value, action, path.parent)
    return options


def _parse_value(name: str, value: Any, action: Action, directory: Path) -> Any:
    """Parse `value` as the command line would, and rebase its paths from `directory` to the working directory."""
    is_numeric = bool(re.match(r"N\b|SECONDS", str(action.metavar)))
    if not (isinstance(value, str) or (is_numeric and type(value) in (int, float))):
        expected = "a number" if is_numeric else "a string"
        raise ValueError(f"{name} must be {expected}, and is of type {type(value).__name__}.")
    if not (text := str(value)).strip():
        raise ValueError(f"{name} is blank.")
    if action.metavar == "SPEC" or (action.dest == "normalizer" and text.lower().startswith("py:")):
        return Source(text, base=directory).rebased_spec
    is_name = action.dest in ("python", "imports") and not os.path.exists(directory / text)
    if action.metavar in ("FILE", "PATH") and text != "-" and not is_name:
        return os.path.join(directory, os.path.expanduser(text)) if directory != Path() else text  # noqa: PTH118
    try:
        parsed = action.type(text) if callable(action.type) else text
    except (ArgumentTypeError, ValueError) as error:
        raise ValueError(f"{name}: {error}.") from None
    if action.choices and parsed not in action.choices:
        raise ValueError(f"{name} must be one of {', '.join(action.choices)}, and is {value!r}.")
    return parsed
