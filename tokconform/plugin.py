"""The pytest plugin. pytest imports it in every run, so the rest of the package is imported lazily."""

import os
import re
import time
from collections.abc import Generator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any
lazy import secrets

import pytest

lazy from tokconform.adapter_runtime.adapter import Adapter
lazy from tokconform.adapter_runtime.errors import LoadError
lazy from tokconform.cli.options import parse_duration, parse_seed_argument
lazy from tokconform.reports.coverage import describe_uncalled_methods
lazy from tokconform.reports.remarks import summarize_library_bugs
lazy from tokconform.reports.testcases import FailureLog
lazy from tokconform.reports.text import sanitize_text
lazy from tokconform.runner.discovery import is_discoverable_suite
lazy from tokconform.source import Source
lazy from tokconform.suite.model import Suite
lazy from tokconform.testing.collection import ConfigurationFile, RunItem, SuiteFile
lazy from tokconform.testing.outcomes import ALL_SKIPPED_MESSAGE, SETUP_FAILED_MESSAGE, CheckRecord, CoverageRecord
lazy from tokconform.testing.project import PytestProject
lazy from tokconform.testing.updates import update_suite

_PROJECT_KEY: pytest.StashKey[PytestProject] = pytest.StashKey()
_TEST_FILES_KEY: pytest.StashKey[set[str]] = pytest.StashKey()
_RANDOM_SEED_KEY: pytest.StashKey[int] = pytest.StashKey()
_TIME_SHARE_KEY: pytest.StashKey[tuple[float, float]] = pytest.StashKey()
_SINGLE_VALUE_OPTIONS = ("--tokconform-effort", "--tokconform-seed", "--tokconform-for")
_TABLE_PATTERN = re.compile(rb"(?im)tool\W+tokconform|^\s*tokconform\s*(\.|=\s*\{)")
"""Matches `[tool.tokconform]` in any TOML notation, and not a dependency on the package."""


def __dir__() -> list[str]:
    """List only the hooks and the fixtures: pytest reads every listed attribute, which resolves lazy imports."""
    return [name for name in globals() if name.startswith("pytest_") or name in ("tokenizer", "tokconform_spec")]


def pytest_addoption(parser: pytest.Parser) -> None:
    add_option = parser.getgroup("tokconform").addoption
    add_option(
        "--tokconform-tokenizer",
        action="append",
        metavar="SPEC",
        help="a tokenizer for every suite and for the `tokenizer` fixture, repeatable; alias: --tokenizer=SPEC",
    )
    add_option("--tokconform-effort", type=str.lower, choices=["quick", "standard", "deep"], help="the test budget")
    add_option(
        "--tokconform-seed",
        type=lambda text: parse_seed_argument(text),  # a reference would resolve the lazy import
        metavar="N|random",
        help="the random seed for generated inputs",
    )
    add_option("--tokconform-strict", action="store_true", help="fail on warnings too")
    add_option(
        "--tokconform-for",
        type=lambda text: parse_duration(text),
        metavar="10m",
        help="repeat the properties with new seeds until a test fails or this duration elapses",
    )
    add_option("--tokconform-update", action="store_true", help="record the blank and changed values of the suites")


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None]:
    """Add the `--tokenizer` alias after conftest files load, if it is used and the project does not define it."""
    paths = early_config.known_args_namespace.file_or_dir
    for option, value in pairwise(args):
        if option == "--tokenizer" and value in paths:  # pytest parsed the unknown option's value as a test path
            paths.remove(value)
    yield
    is_used = any(argument.partition("=")[0] == "--tokenizer" for argument in args)
    if is_used and not _has_option(parser, "--tokenizer"):
        parser.getgroup("tokconform").addoption("--tokenizer", dest="tokconform_tokenizer", action="append")


def _has_option(parser: pytest.Parser, name: str) -> bool:
    return any(name in option.names() for group in (parser._anonymous, *parser._groups) for option in group.options)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Send the random seed to an xdist worker, which would otherwise generate a different one."""
    node.workerinput["tokconform_random_seed"] = _get_random_seed(node.config)


def _get_random_seed(config: pytest.Config) -> int:
    """Return the seed for `--tokconform-seed random`, and for a Hypothesis profile that is not derandomized."""
    seed: int | None = getattr(config, "workerinput", {}).get("tokconform_random_seed")
    return config.stash.setdefault(_RANDOM_SEED_KEY, seed or 1 + secrets.randbelow(10**6))


def pytest_report_header(config: pytest.Config) -> list[str]:
    seed = config.option.tokconform_seed
    return [f"tokconform: seed {_get_random_seed(config) if seed == 'random' else seed}"] if seed else []


def _get_search_directory(config: pytest.Config) -> Path:
    directory = config.invocation_params.dir
    return directory if directory.is_relative_to(config.rootpath) else config.rootpath


def _find_configuration_path(config: pytest.Config) -> Path | None:
    """Return the pyproject.toml that lists targets. Import nothing if it has no `[tool.tokconform]`."""
    directory = _get_search_directory(config)
    for ancestor in (directory, *directory.parents):
        with suppress(OSError):
            has_table = _TABLE_PATTERN.search((ancestor / "pyproject.toml").read_bytes())
            has_targets = has_table and _get_project(config).project.configuration.targets
            return ancestor / "pyproject.toml" if has_targets else None
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    """Add the configured targets to `testpaths`."""
    config = session.config
    if config.args_source is pytest.Config.ArgsSource.TESTPATHS and (path := _find_configuration_path(config)):
        config.args.append(str(path))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    try:
        return _create_collector(file_path, parent)
    except pytest.UsageError as error:  # during collection, pytest would print its traceback
        raise pytest.Collector.CollectError(str(error)) from None


def _create_collector(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    # pytest also passes the files beside a selected one, whose run must not depend on the configuration.
    if file_path.name == "pyproject.toml" and any(map(parent.session.isinitpath, (file_path, *file_path.parents))):
        if file_path != _find_configuration_path(parent.config):
            return None
        node_id = Path(os.path.relpath(file_path, parent.config.rootpath)).as_posix()
        return ConfigurationFile.from_parent(
            parent, name=file_path.name, path=file_path, nodeid=node_id, project=_get_project(parent.config)
        )
    if not (file_path.name.lower().endswith((".tok.yaml", ".tok.yml")) and is_discoverable_suite(file_path)):
        return None
    return SuiteFile.from_parent(parent, path=file_path, project=_get_project(parent.config))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    if isinstance(collector, pytest.Module):
        collector.config.stash[_TEST_FILES_KEY].add(os.path.realpath(collector.path))
    report = yield
    if isinstance(collector, pytest.Directory) and report.passed:
        # pytest ignores a broken symlink, which may be a suite that was moved.
        for path in collector.path.glob("*.[tT][oO][kK].*"):
            if os.path.exists(path) or collector.ihook.pytest_ignore_collect(
                collection_path=path, config=collector.config
            ):
                continue
            if suite_file := _create_collector(path, collector):
                report.result.append(suite_file)
    return report


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Reject `--tokenizer` if the run has mixin classes, which ignore the option, and no test that uses it."""
    if not (config.option.tokconform_tokenizer and any(map(_get_mixin_class, items))):
        return
    if not any(isinstance(item, RunItem) or "tokenizer" in getattr(item, "fixturenames", ()) for item in items):
        raise pytest.UsageError(
            "--tokenizer applies to suites and to the `tokenizer` fixture, and this run has neither. "
            "A TokenizerTesterMixin class names its own tokenizer."
        )


def pytest_collection_finish(session: pytest.Session) -> None:
    """Give each test of a property an equal share of `--tokconform-for`. A share that is not used goes to the next."""
    items = [item for item in session.items if getattr(item, "has_properties", False) or _get_mixin_class(item)]
    if items:
        _get_project(session.config)  # an invalid configuration stops the run here, and not in each test
    start_time = time.monotonic()
    for number, item in enumerate(items, 1):
        item.stash[_TIME_SHARE_KEY] = start_time, number / len(items)


def _get_mixin_class(item: pytest.Item) -> Any:
    cls = getattr(item, "cls", None)
    return cls if hasattr(cls, "_tokconform_settings") else None


def _get_parameters_id(item: pytest.Item) -> str:
    return item.name.partition("[")[2]


def pytest_runtest_setup(item: pytest.Item) -> None:
    """Pass the run's options and an empty `CheckRecord` to the mixin class of `item`, and its time share."""
    if cls := _get_mixin_class(item):
        cls._tokconform_settings = _get_project(item.config).get_session().settings
        cls._tokconform_effort = item.config.option.tokconform_effort
        cls._tokconform_parameters = _get_parameters_id(item)
        cls._tokconform_record = item.tokconform_record = {}  # type: ignore[attr-defined]
    if (record := getattr(item, "tokconform_record", None)) is not None:
        record["allows_update"] = item.config.option.tokconform_update
        if _TIME_SHARE_KEY in item.stash and not item.session.testsfailed:
            record["time_share"] = item.stash[_TIME_SHARE_KEY]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.when == "call" and (record := getattr(item, "tokconform_record", None)):
        if "failure" in record and (cls := getattr(item, "cls", None)):  # classes may share a tokenizer type
            record["failure"]["tokenizer"] = f"{item.path}::{cls.__qualname__}[{_get_parameters_id(item)}]"
        report.tokconform_record = dict(record)  # type: ignore[attr-defined]
    return report


def _validate_options(config: pytest.Config) -> None:
    """Reject blank and conflicting options. The command line may still override `addopts`."""
    values: dict[str, str] = {}
    spec_count = 0
    for argument, next_argument in pairwise([*map(str, config.invocation_params.args), ""]):
        name, separator, value = argument.partition("=")
        value = value if separator else next_argument
        spec_count += name in ("--tokenizer", "--tokconform-tokenizer")
        if name in _SINGLE_VALUE_OPTIONS and values.setdefault(name, value) != value:
            raise pytest.UsageError(f"{name} is repeated with another value. Run pytest once for each.")
    if specs := config.option.tokconform_tokenizer:
        specs = config.option.tokconform_tokenizer = list(dict.fromkeys(specs[-spec_count:]))
        if not all(map(str.strip, specs)):
            raise pytest.UsageError("--tokenizer is blank.")
        if len(specs) > 1 and config.option.tokconform_update:
            raise pytest.UsageError("--tokconform-update records one tokenizer, and --tokenizer is repeated.")


def pytest_configure(config: pytest.Config) -> None:
    _validate_options(config)
    config.stash[_TEST_FILES_KEY] = set()
    if not hasattr(config, "workerinput"):  # under xdist, only the controller sees every report
        config.pluginmanager.register(_SummaryReporter(config))


class _SummaryReporter:
    """Report each bug in full once, and print the inferred settings and the library bugs in the terminal summary."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._failures: FailureLog | None = None
        self._notes: dict[str, None] = {}
        self._coverage: dict[str, CoverageRecord] = {}
        self._library_bugs: set[str] = set()
        self._evaluated_flags: set[bool] = set()
        self._setup_errors: dict[str, None] = {}
        self._has_passed_test = False
        self._update_reports: dict[str, list[pytest.TestReport]] = {}
        self._update_messages: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._has_passed_test |= report.when == "call" and report.passed
        record: CheckRecord | None = getattr(report, "tokconform_record", None)
        if record is None:
            return
        self._notes.update(dict.fromkeys(record.get("notes", ())))
        self._library_bugs.update(record.get("library_bugs", ()))
        for label, coverage in record.get("coverage", {}).items():
            merged = self._coverage.setdefault(label, coverage.copy())
            for key in ("uncalled_methods", "pending_ids"):
                merged[key] = [name for name in merged[key] if name in coverage[key]]
        if "update" in record:
            self._update_reports.setdefault(os.path.relpath(record["update"][0]), []).append(report)
        if "setup_error" in record:
            self._setup_errors[record["setup_error"]] = None
        if "is_evaluated" in record:
            self._evaluated_flags.add(record["is_evaluated"])
        if report.failed and (seed := record.get("seed")):  # -q omits the header
            self._notes[f"seed {seed}"] = None
        if report.failed and "failure" in record:
            self._failures = self._failures or FailureLog()
            full_text = FailureLog().format_failure(record["failure"], report.nodeid)
            deduplicated_text = self._failures.format_failure(record["failure"], report.nodeid)
            # An overriding test may have caught the check's failure and then failed for another reason.
            if deduplicated_text != full_text and full_text.partition("\n")[0] in report.longreprtext:
                report.longrepr = deduplicated_text.replace(f"{self._config.invocation_params.dir}{os.sep}", "")

    def _update_suites(self, session: pytest.Session) -> None:
        """Write each suite. A failure is an error in the teardown of a test that requested the update."""
        for path, reports in sorted(self._update_reports.items()):
            reports.sort(key=lambda report: report.nodeid)
            project, records = _get_project(self._config).project, [report.tokconform_record for report in reports]
            output, error = update_suite(project, Path(path), records, self._config.get_verbosity() > 0)
            self._update_messages += output.splitlines()
            if error:
                location = path, 0, f"--tokconform-update of {path}"
                error_report = pytest.TestReport(reports[0].id, location, {}, "failed", error, "teardown")
                self._config.hook.pytest_runtest_logreport(report=error_report)
                session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(tryfirst=True)  # before the JUnit report is written
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._update_reports and session.exitstatus == pytest.ExitCode.INTERRUPTED:
            self._notes["the run was interrupted, so no suite was updated"] = None
        else:
            self._update_suites(session)
        is_all_skipped = self._evaluated_flags == {False} and not self._has_passed_test
        if (self._setup_errors or is_all_skipped) and session.exitstatus == pytest.ExitCode.OK:
            message = SETUP_FAILED_MESSAGE if self._setup_errors else f"{ALL_SKIPPED_MESSAGE}. -rs shows why."
            self._notes[message] = None
            self._notes |= self._setup_errors
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._update_messages:
            terminalreporter.section("tokconform update")
            terminalreporter.write_line("\n".join(self._update_messages))
        if self._evaluated_flags:
            self._notes |= dict.fromkeys(_get_project(self._config).project.configuration.describe_options())
        for label, coverage in self._coverage.items():
            if not coverage["pending_ids"]:
                for line in describe_uncalled_methods(coverage["uncalled_methods"]):
                    self._notes[f"{label}: {line}"] = None
        if self._notes or self._library_bugs:
            lines = list(self._notes)
            if self._config.get_verbosity() > 0:
                lines += [f"library bug in {reason}" for reason in sorted(self._library_bugs)]
            elif self._library_bugs:
                lines.append(summarize_library_bugs(self._library_bugs))
            for line in lines:
                terminalreporter.write_line(sanitize_text(f"tokconform: {line}"))


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    specs = metafunc.config.option.tokconform_tokenizer or ()
    if len(specs) > 1 and "tokconform_spec" in metafunc.fixturenames:  # a project may define its own `tokenizer`
        ids = [str(Source(spec)) for spec in specs]
        metafunc.parametrize("tokconform_spec", specs, indirect=True, ids=ids, scope="session")


@pytest.fixture(scope="session")
def tokconform_spec(request: pytest.FixtureRequest) -> str:
    """Each value of `--tokenizer`."""
    if not (specs := request.config.option.tokconform_tokenizer):
        pytest.skip("the tokenizer fixture requires --tokenizer=SPEC")
    return str(getattr(request, "param", specs[0]))


# The return type is quoted because pytest evaluates a fixture's annotations, which would resolve the lazy import.
@pytest.fixture(scope="session")
def tokenizer(pytestconfig: pytest.Config, tokconform_spec: str) -> "Adapter":  # noqa: UP037
    """The `Adapter` for each `--tokenizer`. Its `wrapped` attribute is the library's tokenizer object."""
    try:
        return _get_project(pytestconfig).get_session().get_tokenizer(Suite(Source(tokconform_spec))).adapter
    except LoadError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None


def _get_project(config: pytest.Config) -> PytestProject:
    if _PROJECT_KEY not in config.stash:
        config.stash[_PROJECT_KEY] = PytestProject(
            config, _get_search_directory(config), _get_random_seed(config), config.stash[_TEST_FILES_KEY]
        )
    return config.stash[_PROJECT_KEY]
