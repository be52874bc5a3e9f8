"""Group the targets by their options, run each group, and merge the reports."""

from argparse import Namespace
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.cli.configuration import Configuration, OptionValues
from tokconform.cli.options import parse_environment, parse_settings
from tokconform.remote.environment import RUNTIME_MODULE, Environment
from tokconform.results import Report, Result
from tokconform.runner.settings import Settings, generate_seed
from tokconform.source import Source
from tokconform.suite.model import Suite
from tokconform.suite.patterns import has_match
lazy from tokconform.isolation.changed_texts import add_changed_texts
lazy from tokconform.isolation.corpus_run import run_corpus
lazy from tokconform.isolation.supervisor import ProgressCallback, create_pool, run_supervised_suites
lazy from tokconform.record.files import create_suite_header
lazy from tokconform.record.run import Outcome, record_suite
lazy from tokconform.reports.corpus import describe_corpus
lazy from tokconform.runner.plan import list_check_names
lazy from tokconform.runner.targets import Targets, configure_suites, is_replacement, resolve_targets
lazy from tokconform.runner.trust import find_risks

_NEW_SUITE_NAME = "gate.tok.yaml"


@dataclass(frozen=True)
class Run:
    """Suites that have the same options."""

    suites: list[Suite]
    settings: Settings
    specs: Sequence[str]
    """The values of `-t`."""
    environment: Environment

    @property
    def patterns(self) -> set[str]:
        return {*self.settings.only, *self.settings.skip, *self.settings.require}

    def with_settings(self, **changes: Any) -> Run:
        return replace(self, settings=replace(self.settings, **changes))

    def prepare_environment(self, suites: Sequence[Suite]) -> tuple[Settings, list[str]]:
        """Install the libraries of `suites`, and return the settings that run in that environment, and its notes."""
        if not self.environment:
            return self.settings, []
        sources = (source for suite in suites for source in (suite.tokenizer, suite.reference))
        environment = self.environment.with_required_libraries(sources)
        command = environment.build_command(RUNTIME_MODULE)
        settings = replace(self.settings, runtime_command=command, command_words=environment.format_options())
        return settings, environment.notes

    def check_suites(self, progress: ProgressCallback) -> Report:
        suites = configure_suites(self.suites, self.settings, self.specs)
        settings, notes = self.prepare_environment(suites)
        report = run_suites(suites, settings, progress)
        results = report.results if report.ok else add_changed_texts(report.results, suites, settings)
        return replace(report, results=results, notes=[*notes, *report.notes])

    def record_suite(
        self, overwrite: bool, baseline: bool, progress: ProgressCallback, names: Collection[str] | None = None
    ) -> Outcome:
        """Record the only suite, or its checks `names`. For a model directory, create a suite inside it."""
        [suite] = self.suites
        spec = self.settings.tokenizer or (self.specs[0] if self.specs and not suite.tokenizer else None)
        settings, _ = self.prepare_environment([Suite(Source(spec)) if spec else suite, suite])
        path, header = suite.path, ""
        if path is None:
            assert suite.tokenizer and suite.tokenizer.path
            path = suite.tokenizer.path / _NEW_SUITE_NAME
            header = create_suite_header(path, Settings(tokenizer=suite.tokenizer.rebased_spec))
        specs = () if self.settings.tokenizer else self.specs
        settings = replace(settings, tokenizer=spec)
        return record_suite(
            path, settings, overwrite, baseline, progress, specs=specs, selected_names=names, header=header
        )


@dataclass(frozen=True)
class Project:
    """A configuration, with the options of the command line."""

    configuration: Configuration
    explicit_options: OptionValues
    random_seed: int = field(default_factory=generate_seed)

    def merge_options(self, suite: Suite | None = None) -> Namespace:
        return self.configuration.merge_options(self.explicit_options, suite)

    def resolve_targets(self, names: Sequence[str] = ()) -> Targets:
        """Resolve `names`, by default the configured targets, or else the working directory."""
        configuration, replaces_tokenizers = self.configuration, is_replacement(self.merge_options().specs)
        if names or not configuration.targets:
            return resolve_targets(names or ["."], replaces_tokenizers)
        targets = resolve_targets(configuration.targets, replaces_tokenizers, configuration.directory)
        if configuration.is_trusted:
            return targets
        for suite in targets.suites:
            for risk in find_risks(suite, configuration.directory):
                raise TokconformError(
                    f"{configuration.path} is beside a tokenizer, so its targets run automatically only if they just "
                    f"read local data, unlike {suite.path or suite.tokenizer}: {risk}. "
                    f"If you trust it, pass --config {configuration.path}"
                )
        return replace(targets, suites=[replace(suite, is_untrusted=True) for suite in targets.suites])

    def create_run(self, suite: Suite) -> Run:
        arguments = self.merge_options(suite)
        return Run([suite], parse_settings(arguments, self.random_seed), arguments.specs, parse_environment(arguments))

    def plan_runs(self, suites: Sequence[Suite], are_configured_targets: bool) -> list[Run]:
        """Group `suites`. A pattern needs to match in only one group, and a configured `skip` only in a full run."""
        groups: dict[str, list[Suite]] = {}
        for suite in suites:
            groups.setdefault(repr(self.merge_options(suite)), []).append(suite)
        names = set(list_check_names(suites) if len(groups) > 1 else ())
        runs = []
        for group in groups.values():
            run = replace(self.create_run(group[0]), suites=group)
            patterns = {pattern for pattern in run.patterns if has_match(pattern, names)}
            if not are_configured_targets:
                patterns.update(self.configuration.merge_options({}, group[0]).skip)
            runs.append(
                run.with_settings(matched_patterns=patterns, fuzz_seconds=run.settings.fuzz_seconds / len(groups))
            )
        return runs


def run_suites(suites: Sequence[Suite], settings: Settings, progress: ProgressCallback) -> Report:
    """Run `suites` in worker processes, on generated texts or on the corpus of `settings`."""
    if settings.corpus:
        return run_corpus(suites, settings, progress)
    with create_pool(suites, settings) as pool:
        return run_supervised_suites(suites, settings, pool, progress)


def merge_reports(reports: Sequence[Report]) -> Report:
    if len(reports) <= 1:
        return reports[0] if reports else Report([])
    strict = all(report.strict for report in reports)
    corpus = next((report.corpus for report in reports if report.corpus), None)
    results: list[Result] = []
    notes: list[str] = []
    for report in reports:
        results += map(_fail_warnings, report.results) if report.strict and not strict else report.results
        notes += [*report.notes, *(describe_corpus(report.corpus) if report.corpus and report.corpus != corpus else ())]
    descriptions = {description.tokenizer: description for report in reports for description in report.tokenizers}
    seed = next((report.seed for report in reports if report.exit_status == 1), reports[0].seed)
    seconds = sum(report.seconds for report in reports)
    return Report(results, list(descriptions.values()), strict, seed, seconds, list(dict.fromkeys(notes)), corpus)


def _fail_warnings(result: Result) -> Result:
    """Return `result` with the verdict that it has under `--strict`, for a report that is not strict."""
    if not result.is_failure(strict=True):
        return result
    findings = [
        replace(finding, severity="failed") if finding.outcome == "warned" else finding for finding in result.findings
    ]
    return replace(result, status="failed", findings=findings)
