"""Collect suites and the configured targets as pytest items, one per case and one per property."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.cli.runs import Run
from tokconform.reports.failure import join_plain_text
from tokconform.reports.text import sanitize_text
from tokconform.results import Result
from tokconform.runner.plan import Check, finish_selection, get_check_name, get_properties, list_checks
from tokconform.runner.session import Session
from tokconform.runner.targets import configure_suites
from tokconform.suite.format import read_suite
from tokconform.suite.model import Case, Suite
from tokconform.suite.write import escape_invisible_characters
from tokconform.testing.outcomes import CheckRecord, run_check_as_test
from tokconform.testing.project import PytestProject
from tokconform.testing.updates import can_be_recorded, request_update
lazy from tokconform.isolation.changed_texts import add_changed_texts
lazy from tokconform.reports.terminal import render_report


def _escape_name(name: str) -> str:
    """Escape "::" and "[", which are delimiters in a pytest node id."""
    return escape_invisible_characters(name).replace("::", ":\\x3a").replace("[", "\\x5b")


def _get_tokenizer_id(suite: Suite, directory: Path) -> str:
    """Return the name of the tokenizer without the path of `directory`, so that it is the same on every machine."""
    source = suite.tokenizer
    name = str(source)
    if source and source.path and source.base != Path():
        name = name.replace(str(source.path), os.path.relpath(source.path, directory))
    return _escape_name(name.replace(f"{directory}{os.sep}", ""))


@contextmanager
def _convert_collection_errors() -> Iterator[None]:
    try:
        yield
    except TokconformError as error:
        raise pytest.Collector.CollectError(sanitize_text(str(error))) from None


class ConfigurationFile(pytest.Collector):
    """The targets of `[tool.tokconform]`. It is no `pytest.File`, which `--lf` would skip."""

    def __init__(self, *, project: PytestProject, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._project = project

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        project = self._project.project
        with _convert_collection_errors():
            targets = project.resolve_targets()
            for error in targets.errors:
                raise TokconformError(f"{error.tokenizer}: {error.reason}")
            for run in project.plan_runs(targets.suites, are_configured_targets=True):
                if run.patterns and not run.environment:  # a pattern that matches no check is an error
                    settings = self._project.get_session(run.settings).settings
                    ids = {id for suite in run.suites for id in get_properties(suite, settings)}
                    finish_selection(settings, [Result(id, "", "passed") for id in ids], run.suites)
                if builtin_suites := [suite for suite in run.suites if suite.topic]:
                    yield RunItem.from_parent(self, name="builtin", run=replace(run, suites=builtin_suites))
        for suite in targets.suites:
            if suite.path is None:
                name = _get_tokenizer_id(suite, self.path.parent)
                yield SuiteFile.from_parent(
                    self, project=self._project, path=self.path, suite=suite, name=name, nodeid=f"{self.nodeid}::{name}"
                )
            elif not suite.topic:
                path = Path(os.path.abspath(suite.path))  # noqa: PTH100
                yield SuiteFile.from_parent(self, project=self._project, path=path)


class SuiteFile(pytest.File):
    """A suite file, or the bare tokenizer of `suite`."""

    def __init__(self, *, project: PytestProject, suite: Suite | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._project, self._suite = project, suite

    def collect(self) -> Iterator[pytest.Item]:
        is_configured = isinstance(self.parent, ConfigurationFile)
        if self._project.collected_suites.setdefault(self.path, is_configured) != is_configured:
            return
        with _convert_collection_errors():
            run = self._project.project.create_run(self._suite or read_suite(self.path))
            if run.environment or run.settings.corpus:
                yield RunItem.from_parent(self, name="checks", run=run.with_settings(matched_patterns=run.patterns))
                return
            session = self._project.get_session(run.settings)
            suites = configure_suites(run.suites, session.settings, run.specs)
            for suite in suites:
                suffix = f"[{_get_tokenizer_id(suite, self.path.parent)}]" if len(suites) > 1 else ""
                for check in list_checks(suite, session.settings):
                    name = _escape_name(get_check_name(check)) + suffix
                    yield CheckItem.from_parent(
                        self, name=name, run=run, tokconform_session=session, suite=suite, check=check
                    )


class RunItem(pytest.Item):
    """All the checks of `run` as one test, in the worker processes that `python`, `with` and `corpus` need."""

    def __init__(self, *, run: Run, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.run = run
        self.tokconform_record: CheckRecord = {}
        self.has_properties = True

    def runtest(self) -> None:
        start_time, fraction = self.tokconform_record.get("time_share", (0, 0))
        seconds = max(start_time + fraction * self.run.settings.fuzz_seconds - time.monotonic(), 0)
        try:
            report = self.run.with_settings(fuzz_seconds=seconds).check_suites(lambda *_: None)
        except TokconformError as error:
            raise pytest.fail.Exception(sanitize_text(str(error)), pytrace=False) from None
        self.tokconform_record["is_evaluated"] = True
        failures = [result for result in report.results if result.has_error or result.is_failure(report.strict)]
        are_values = all(result.kind == "case" or result.requirements.compares_fingerprint for result in failures)
        record, names = self.tokconform_record, [result.id for result in failures]
        is_updated = failures and are_values and request_update(record, self.run.suites[0], names)
        if not (report.ok or is_updated):
            pytest.fail(join_plain_text(render_report(report)) + record.get("update_hint", ""), pytrace=False)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, pytest.fail.Exception):
            return str(excinfo.value).replace(f"{self.config.invocation_params.dir}{os.sep}", "")
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.parent and self.parent.name}: {self.name}"


class CheckItem(RunItem):
    """One check, in this process."""

    def __init__(self, *, tokconform_session: Session, suite: Suite, check: Check, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.tokconform_session = tokconform_session
        self.suite = suite
        self.check = check
        self.has_properties = not isinstance(check, Case)

    def runtest(self) -> None:
        if self.config.option.tokconform_update and not (self.suite.cases or self.suite.fingerprint):
            request_update(self.tokconform_record, self.suite, [])
        run_check_as_test(
            self.tokconform_session, self.check, self.suite, self.tokconform_record, revise_result=self._revise_result
        )

    def _revise_result(self, result: Result) -> Result:
        """Return `result`, or a pass if its values will be recorded."""
        if can_be_recorded(self.check, result) and request_update(self.tokconform_record, self.suite, [result.id]):
            return Result(result.id, result.tokenizer, "passed", "case")
        return add_changed_texts([result], [self.suite], self.run.settings)[0] if result.findings else result

    def reportinfo(self) -> tuple[Path, int, str]:
        path, _, description = super().reportinfo()
        location = self.check.location if isinstance(self.check, Case) else self.suite.location
        return path, location.line - 1 if location else 0, description
