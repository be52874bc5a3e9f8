"""The two sides of a diff, which is a suite with a `reference` and nothing else."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import TokconformError
from tokconform.adapter_runtime.inputs import Options
from tokconform.adapter_runtime.interpreter import get_executable
from tokconform.adapter_runtime.loading.credentials import remove_credentials
from tokconform.adapter_runtime.model_files import MAX_FILE_BYTES, WEIGHT_SUFFIXES
from tokconform.adapter_runtime.outputs import convert_to_plain_data
from tokconform.adapter_runtime.python_spec import get_base_import_path, split_words
from tokconform.corpus.stored import ColumnSource
from tokconform.remote.environment import Environment, build_bootstrap_command
from tokconform.results import TokenizerDescription
from tokconform.runner.revision import check_out_revision, find_import_directories
from tokconform.runner.settings import Settings
from tokconform.source import Source
from tokconform.suite.model import Suite, is_suite_name
lazy from tokconform.remote.protocol_adapter import ProtocolAdapter

_SERVER_MODULE = "tokconform.adapter_runtime.protocol.stdio"


@dataclass(frozen=True)
class Side:
    """One side of a diff, as the user specifies it."""

    tokenizer: str | Adapter
    environment: Environment = field(default_factory=Environment)
    args: Options = field(default_factory=dict)
    revision: str = ""


@dataclass(frozen=True)
class ConfiguredSource(Source):
    """A tokenizer in another environment, of another revision, or already loaded."""

    label: str = ""
    command: Sequence[str] = ()
    """The command that starts the line protocol's server in its environment."""
    is_isolated: bool = False
    """Whether, with no `command`, it runs in another process of the interpreter that loads it."""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The environment variables to set for the program of a `cmd:` spec."""
    timeout: float = 0
    loaded_adapter: Adapter | None = None
    is_distributed: bool = False
    """Whether `base` is an archive that was sent to Spark's executors."""

    @property
    def name(self) -> str:
        return self.label

    @property
    def identity(self) -> str:
        return repr((super().identity, list(self.command), self.is_isolated, id(self.loaded_adapter)))

    def load(self) -> Adapter:
        return self.loaded_adapter or super().load()

    def _run_loader(self) -> Adapter:
        if self.variables:
            return ProtocolAdapter(split_words(self.target), {**os.environ, **self.variables}, self.base, **self.args)
        if not (self.command or self.is_isolated):
            return super()._run_loader()
        command = self.command or build_bootstrap_command(get_executable(), _SERVER_MODULE, get_base_import_path())
        return ProtocolAdapter([*command, self.spec, json.dumps(self.args)], cwd=self.base, timeout=self.timeout)


def label_source(source: Source, label: str) -> Source:
    """Return `source` under the name `label`."""
    return ConfiguredSource(**{field.name: getattr(source, field.name) for field in fields(Source)}, label=label)


def isolate_reference(suite: Suite, settings: Settings) -> Suite:
    """Return `suite` with a `py:` reference in a process of its own, if the tokenizer is the user's Python code too.

    In one process, the two would share each module that both import, and its state.
    """
    reference, source = suite.reference, suite.tokenizer
    is_object = source is None or (isinstance(source, ConfiguredSource) and source.loaded_adapter)
    if not (reference and reference.scheme == "py" and (is_object or (source and source.scheme == "py"))):
        return suite
    is_separate = any(isinstance(side, ConfiguredSource) and side.command for side in (reference, source))
    is_same = source and source.identity == reference.identity
    if is_separate or is_same or convert_to_plain_data(reference.args) != reference.args:
        return suite
    timeout = _get_process_timeout(settings)
    isolated = ConfiguredSource(
        reference.spec, reference.args, reference.base, label=reference.name, is_isolated=True, timeout=timeout
    )
    return replace(suite, reference=isolated)


def _get_process_timeout(settings: Settings) -> float:
    """Return the timeout of a side's own process, which must expire before the supervisor's."""
    return settings.timeout * 2 / 3


@contextmanager
def open_diff_suite(old: Side, new: Side, settings: Settings) -> Iterator[Suite]:
    loadable_sides = [
        side
        for side in (old, new)
        if isinstance(side.tokenizer, str) and not side.tokenizer.lower().startswith("column:")
    ]
    for name in settings.args:
        if all(name in side.args for side in loadable_sides):
            raise TokconformError(
                f"the argument {name!r} reaches neither side: each is loaded already, or has its own."
            )
    with tempfile.TemporaryDirectory(prefix="tokconform-") as temporary_directory:
        reference, tokenizer = (_create_side_source(side, settings, Path(temporary_directory)) for side in (old, new))
        has_ambiguous_name = reference.name == tokenizer.name and reference.identity != tokenizer.identity
        if isinstance(reference, ConfiguredSource) and has_ambiguous_name:
            reference = replace(reference, label=f"the old {reference.name}")
        yield isolate_reference(Suite(tokenizer, properties=[], reference=reference), settings)


def _create_side_source(side: Side, settings: Settings, temporary_directory: Path) -> Source:
    if not isinstance(side.tokenizer, str):
        if side.environment or side.revision or side.args:
            raise TokconformError("a tokenizer that is already loaded has no other environment, revision or arguments.")
        return ConfiguredSource(label=side.tokenizer.type_name, loaded_adapter=side.tokenizer)
    if side.tokenizer.lower().startswith("column:"):
        if not settings.corpus or side.environment or side.revision or side.args:
            raise TokconformError(f"{side.tokenizer} is stored ids: it needs --corpus, and takes no option of a side.")
        return ColumnSource(side.tokenizer)
    if is_suite_name(Path(side.tokenizer)):
        raise TokconformError(
            f"{side.tokenizer} is a suite, and diff compares tokenizers. A suite names a `reference`."
        )
    source = Source(side.tokenizer, {**settings.args, **side.args}).with_timeout(settings.timeout)
    if side.environment and source.scheme in ("cmd", "http", "https"):
        raise TokconformError(f"{source} is a separate program, so it cannot be run {side.environment}.")
    source_name, environment = source.name, side.environment.with_required_libraries([source])
    command = environment.build_command(_SERVER_MODULE) if environment else []
    variables = {}
    if side.revision:
        source, checkout = check_out_revision(source, side.revision, temporary_directory)
        variables = checkout.get_variables() if source.scheme == "cmd" else {}
        if source.scheme == "py":
            command = environment.build_command(_SERVER_MODULE, find_import_directories(source, checkout))
            command += [str(checkout.working_tree), str(checkout.directory)]
    return ConfiguredSource(
        source.spec,
        source.args,
        source.base,
        label=_format_label(side, source_name, environment),
        command=command,
        variables=variables,
        timeout=_get_process_timeout(settings),
    )


def _format_label(side: Side, source_name: str, environment: Environment) -> str:
    parts = [source_name]
    if side.revision:
        parts.append(f"at {side.revision}")
    if environment:
        parts.append(str(environment))
    if args := remove_credentials(side.args):
        parts.append(f"({', '.join(f'{key}={value}' for key, value in args.items())})")
    return " ".join(parts)


def list_caveats(suites: Sequence[Suite], descriptions: Sequence[TokenizerDescription]) -> Iterator[str]:
    """Yield notes on the limits of a pass: files that were not loaded, and a comparison of identical sides."""
    sources = {str(source): source for suite in suites for source in (suite.reference, suite.tokenizer) if source}
    yield from (f"{name}: {note}" for name, source in sources.items() for note in source.describe_unloaded_files())
    versions = {description.tokenizer: description.versions for description in descriptions}
    for suite in suites:
        old, new = suite.reference, suite.tokenizer
        if not (old and new and old.name in versions and new.name in versions):
            continue
        has_same_versions = bool(versions[old.name]) and versions[old.name] == versions[new.name]
        is_same_code = has_same_versions and not (old.runs_user_code or new.runs_user_code)
        if old.identity == new.identity or (is_same_code and _read_source_contents(old) == _read_source_contents(new)):
            yield f"Both sides are the same code on the same files, so the comparison of {new} shows nothing."


def _list_model_files(directory: Path) -> dict[str, Path]:
    paths = [*directory.iterdir(), *directory.glob("additional_chat_templates/*")]
    return {str(path.relative_to(directory)): path for path in paths if path.is_file()}


def _read_source_contents(source: Source) -> object:
    path = source.path
    if path is None:
        return source.spec or source.identity, source.args, source.class_name
    files = {"": path} if path.is_file() else _list_model_files(path)
    if source.scheme == "tokenizers" and not source.describe_unloaded_files():
        files = {"": files.get("") or path / "tokenizer.json"}
    contents = {
        name: file.resolve() if file.stat().st_size > MAX_FILE_BYTES else file.read_bytes()
        for name, file in files.items()
        if file.suffix not in WEIGHT_SUFFIXES
    }
    return source.scheme, source.args, source.class_name, contents
