"""`tokconform bisect`."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import metadata

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.cli.diff import format_diff_words
from tokconform.cli.options import add_environment_options, add_run_options, parse_environment, parse_settings
from tokconform.cli.output import print_lines, show_progress_bar
from tokconform.cli.runs import Run, run_suites
from tokconform.properties.comparisons import COMPARISONS
from tokconform.remote import installer
from tokconform.remote.environment import Environment
from tokconform.reports.failure import MAX_FINDINGS, build_line
from tokconform.reports.selection import render_findings
from tokconform.results import Report, Result
from tokconform.runner.settings import Settings
from tokconform.runner.sides import Side, open_diff_suite
from tokconform.source import Source
from tokconform.suite.model import Suite
from tokconform.suite.patterns import has_match
from tokconform.triage.bisection import find_first_change

type Changes = dict[tuple[str, str], Result]
"""The results that differ from those of the good release, by check id and by the output that differs."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "exit status: 0 a release was named, 1 --good and --bad behave alike, 2 one was not evaluated"
    add_argument = parser.add_argument
    add_argument("spec", metavar="SPEC", help="the tokenizer")
    add_argument("--good", required=True, metavar="REQ", help="a release that works, such as transformers==4.57.6")
    add_argument(
        "--bad", metavar="REQ", help="a release that differs (default: the installed one if newer, or the newest)"
    )
    add_environment_options(parser)
    add_run_options(parser)


@dataclass
class _Bisection:
    spec: str
    settings: Settings
    environment: Environment
    good_release: str
    compares_verdicts: bool = False
    """Whether each release runs `check`, instead of a diff with the good release."""
    good_report: Report = field(init=False)

    def select_changes(self, bad_release: str) -> Changes:
        """Return the changes to bisect: the differing ids, or else the other outputs, or else the failing properties.

        Set `settings` to the checks that show it, at quick effort if that suffices to show different ids.
        """
        settings = self.settings
        comparison_ids = {comparison.id for comparison in COMPARISONS}
        stages = [(False, settings.effort), (True, settings.effort)]
        if not (settings.effort == "quick" or settings.corpus):
            stages.insert(0, (False, "quick"))
        for compares_verdicts, effort in stages:
            self.compares_verdicts = compares_verdicts
            only, skip = (
                [pattern for pattern in patterns if has_match(pattern, comparison_ids) != self.compares_verdicts]
                for patterns in (settings.only, settings.skip)
            )
            if settings.only and not only:
                continue
            self.settings = replace(settings, only=only, skip=skip, effort=effort)
            if self.compares_verdicts:
                self.good_report = self._run_checks(self.good_release)
            changes = self.find_changes(bad_release)
            id_changes = {key: result for key, result in changes.items() if key[1] == "ids"}
            if changes := id_changes or (changes if effort == settings.effort else {}):
                self.settings = replace(self.settings, only=sorted({check_id for check_id, _ in changes}), skip=())
                return changes
        return {}

    def find_changes(self, release: str) -> Changes:
        """Raise `TokconformError` if `release` does not install or load, or a check of it gets no verdict."""
        report = self._run_checks(release)
        if self.compares_verdicts:
            failed_ids = {result.id for result in self.good_report.results if result.is_failure(report.strict)}
            changes = {
                (result.id, ""): result
                for result in report.results
                if result.is_failure(report.strict) != (result.id in failed_ids) and not result.has_error
            }
        else:
            failures = [result for result in report.results if result.is_failure(report.strict)]
            changes = {(result.id, finding.output): result for result in failures for finding in result.findings}
        for result in report.results:
            if result.has_error and not changes:
                raise TokconformError(f"{result.id} was not evaluated with {release}: {result.reason}")
        return changes

    def _run_checks(self, release: str) -> Report:
        old, new = (
            Side(self.spec, replace(self.environment, requirements=(name, *self.environment.requirements)))
            for name in (self.good_release, release)
        )
        with show_progress_bar() as progress:
            if self.compares_verdicts:
                report = Run([Suite(Source(self.spec))], self.settings, (), new.environment).check_suites(progress)
            else:
                settings = replace(self.settings, imports=(), command_words=format_diff_words(old, new, self.settings))
                with open_diff_suite(old, new, settings) as suite:
                    report = run_suites([suite], settings, progress)
        for result in report.results:
            if result.id == "load":
                raise TokconformError(result.reason)
        return report


def run_command(arguments: Namespace) -> int:
    settings, environment = parse_settings(arguments), parse_environment(arguments)
    if "-" in (arguments.corpus or ()):
        raise TokconformError("--corpus: bisect reads the corpus once for each release, so it cannot be stdin.")
    releases = _list_releases(arguments.good, arguments.bad)
    bisection = _Bisection(arguments.spec, settings, environment, releases[0])
    print_lines([build_line(f"Bisecting {len(releases)} releases, from {releases[0]} to {releases[-1]}.")])
    target_changes = bisection.select_changes(releases[-1])
    if not target_changes:
        print_lines([build_line(f"No selected check shows a difference between {releases[0]} and {releases[-1]}.")])
        return 1
    has_id_changes = any(output == "ids" for _, output in target_changes)
    label = "the ids" if has_id_changes else f"the result of {', '.join(bisection.settings.only)}"
    changes_by_release = {releases[-1]: target_changes}
    print_lines([build_line(f"  {releases[-1]}: ", (f"changes {label}", "red"))])

    def is_changed(release: str) -> bool | None:
        try:
            changes = {key: result for key, result in bisection.find_changes(release).items() if key in target_changes}
        except TokconformError as error:
            print_lines([build_line(f"  {release}: ", ("skipped", "yellow"), f": {error}")])
            return None
        changes_by_release[release] = changes
        print_lines([build_line(f"  {release}: ", (f"changes {label}", "red") if changes else ("same", "green"))])
        return bool(changes)

    good_index, bad_index = find_first_change(releases, is_changed)
    if bisection.settings.effort != settings.effort and good_index:
        print_lines([build_line(f"Confirming at {settings.effort} effort.")])
        bisection.settings = replace(bisection.settings, effort=settings.effort)
        if is_changed(releases[good_index]):
            good_index, bad_index = find_first_change(releases[: good_index + 1], is_changed)
    lines = [build_line()]
    for result in {result.id: result for result in changes_by_release[releases[bad_index]].values()}.values():
        lines += [*render_findings(result, result.findings[:MAX_FINDINGS], show_tokenizer=False), build_line()]
    lines.append(build_line(f"First release that changes {label}: ", (releases[bad_index], "bold")))
    lines.append(build_line("Last release that does not: ", (releases[good_index], "bold")))
    if skipped_releases := releases[good_index + 1 : bad_index]:
        lines.append(build_line(f"The change may be in a skipped release: {', '.join(skipped_releases)}"))
    print_lines(lines)
    return 0


def _list_releases(good: str, bad: str | None) -> list[str]:
    """Return the pinned requirement of each release from `good` to `bad`, which may be the older one."""
    package, good_version = _resolve_requirement("--good", good)
    if bad is None:
        with suppress(metadata.PackageNotFoundError):
            if (installed_version := Version(metadata.version(package))) > good_version:
                bad = f"{package}=={installed_version}" if not installed_version.is_devrelease else None
    bad_package, bad_version = _resolve_requirement("--bad", bad or package)
    if canonicalize_name(bad_package) != canonicalize_name(package):
        raise TokconformError(f"--good and --bad must name one package, and not {package} and {bad_package}.")
    if bad_version == good_version:
        raise TokconformError(f"--good and --bad are both {package} {good_version}, so there is nothing to bisect.")
    versions = installer.list_releases(package, *sorted((good_version, bad_version)))
    return [f"{package}=={version}" for version in sorted(versions, reverse=bad_version < good_version)]


def _resolve_requirement(option: str, text: str) -> tuple[str, Version]:
    """Return the package of the requirement `text`, and the newest release that satisfies it."""
    with suppress(InvalidRequirement):
        requirement = Requirement(text)
        if not (requirement.url or requirement.marker or requirement.extras or requirement.name[0].isdigit()):
            return requirement.name, Version(installer.resolve_release(text).partition("==")[2])
    raise TokconformError(f"{option} takes a package and its release, such as transformers==4.57.6, and not {text!r}.")
