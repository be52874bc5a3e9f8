"""Run checks in this process. Every front end uses `Session`, so a check behaves the same in all of them."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from copy import copy
from dataclasses import replace

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.attribution import describe_internal_error
from tokconform.adapter_runtime.errors import ExceptionCapture, InternalError, LoadError, NotEvaluated, TokconformError
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.memory import collect_garbage
from tokconform.adapter_runtime.process_state import suppress_diagnostics
from tokconform.adapter_runtime.proxy import ProxyAdapter
from tokconform.adapter_runtime.scopes import enter_scope, list_source_imports
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.results import Result, Status, TokenizerDescription
from tokconform.runner import cases, known_failures, recorded_properties, reproduction
from tokconform.runner.conditions import is_condition_met
from tokconform.runner.example_database import FailureHistory, open_history
from tokconform.runner.generation import GenerationPlan, plan_generation
from tokconform.runner.library_replay import attribute_to_library
from tokconform.runner.plan import Check, get_check_name, list_imports, load_installed_properties
from tokconform.runner.selection import apply_requirement, report_deselection
from tokconform.runner.settings import Settings
from tokconform.source import Source
from tokconform.suite.model import Case, Suite
lazy from tokconform.comparison.pair import Pair
lazy from tokconform.comparison.workload import PairWorkload
lazy from tokconform.generators.workload import Workload
lazy from tokconform.properties.chat_shapes import get_shape_tables
lazy from tokconform.properties.comparisons import bind_pair
lazy from tokconform.properties.comparisons.new_tokens import describe_split_changes
lazy from tokconform.properties.registry import ALL_DISCARDED_REASON, Property
lazy from tokconform.runner.baseline import Baseline
lazy from tokconform.runner.extent import ExtentProbe
lazy from tokconform.runner.property_evaluation import check_property

_MAX_LOADED_TOKENIZERS = 16
_MAX_CACHED_VOCABULARY_SIZE = 100_000
"""The tables that properties build take about 4 kB for each token."""


class Session:
    """Runs checks. Caches the loaded tokenizers, and the workload of the most recent one for all its properties."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._loaded_tokenizers: dict[object, TokenizerUnderTest | LoadError] = {}
        """An LRU cache, keyed by `Source.identity`."""
        self._workloads: dict[object, Workload] = {}
        self._known_failures = known_failures.KnownFailureIndex()
        self._baselines: dict[TokenizerUnderTest, dict[object, Baseline]] = {}

    @property
    def generation_plan(self) -> GenerationPlan:
        """It is not cached, since importing a suite's code may load a Hypothesis profile."""
        return plan_generation(self.settings)

    def get_tokenizer(self, suite: Suite) -> TokenizerUnderTest:
        assert suite.tokenizer
        return self.load_tokenizer(suite.tokenizer)

    def load_tokenizer(self, source: Source) -> TokenizerUnderTest:
        """Return the tokenizer of `source`. The result is cached, and so is a `LoadError`."""
        tokenizer = self._loaded_tokenizers.get(source.identity)
        if tokenizer is None:
            self._evict_tokenizers()
        if isinstance(tokenizer, LoadError):
            tokenizer.was_reported = True
            raise tokenizer.with_traceback(None)
        try:
            self._loaded_tokenizers.pop(source.identity, None)  # reinserting marks it as most recently used
            tokenizer = self._loaded_tokenizers[source.identity] = tokenizer or self._load_in_scope(source)
        except LoadError as error:
            self._loaded_tokenizers[source.identity] = error
            raise
        return tokenizer

    def _evict_tokenizers(self) -> None:
        """Free memory for another tokenizer. The most recent one stays, since it may be the other side of a pair."""
        loaded = self._loaded_tokenizers
        older_keys = list(loaded)[:-1]
        if sum(_count_cached_tokens(loaded[key]) for key in older_keys) > _MAX_CACHED_VOCABULARY_SIZE:
            for key in older_keys:
                del loaded[key]
            collect_garbage()
        elif len(loaded) >= _MAX_LOADED_TOKENIZERS:
            del loaded[older_keys[0]]

    def _load_in_scope(self, source: Source) -> TokenizerUnderTest:
        if imports := list_source_imports(source):
            load_installed_properties()  # they are global, even if this suite's code would import them first
        with enter_scope(imports, self.settings.test_files):
            return TokenizerUnderTest(source.load())

    def run_check(
        self,
        check: Check,
        suite: Suite,
        tokenizer: TokenizerUnderTest | None = None,
        crashes: Sequence[Finding] = (),
        rerun: bool = True,
    ) -> Result:
        """Run `check` on `tokenizer`, by default the tokenizer of `suite`.

        `crashes` are the findings of earlier workers that crashed during `check`. With `rerun=False`, report only
        those and do not evaluate `check`.
        """
        tokenizer_name = str(suite.tokenizer or (tokenizer.adapter.type_name if tokenizer else None))
        if check.deselected_by:
            placeholder = _create_result(check, suite, tokenizer_name)
            return report_deselection(placeholder, check.deselected_by, suite, self.settings)
        with enter_scope([*list_imports(suite, self.settings), *list_source_imports(suite.tokenizer)]):
            result = self._evaluate_condition(check, suite, tokenizer_name, tokenizer)
            if result is None:
                tokenizer = tokenizer or self.get_tokenizer(suite)
                result = self._run_selected_check(check, suite, tokenizer_name, tokenizer, crashes, rerun)
        if self.settings.is_additional_seed and not isinstance(check, Case):  # this run covers only some of its inputs
            return result
        return apply_requirement(result, suite, self.settings)

    def _evaluate_condition(
        self, check: Check, suite: Suite, tokenizer_name: str, tokenizer: TokenizerUnderTest | None
    ) -> Result | None:
        """Return the result of a case whose `when` condition is not met, or None if `check` should run."""
        if not (isinstance(check, Case) and check.when):
            return None
        # A local tokenizer may need the package that the condition names, so load it only if that is installed.
        is_remote = suite.tokenizer and suite.tokenizer.scheme in ("cmd", "http", "https")
        try:
            may_be_met = tokenizer or is_remote or is_condition_met(check.when)
            if may_be_met and is_condition_met(check.when, tokenizer or self.get_tokenizer(suite)):
                return None
        except NotEvaluated as error:
            return cases.create_case_result(check, suite, tokenizer_name, "error", reason=str(error))
        return cases.create_case_result(check, suite, tokenizer_name, "skipped", reason=f"it needs {check.when}")

    def _run_selected_check(
        self,
        check: Check,
        suite: Suite,
        tokenizer_name: str,
        tokenizer: TokenizerUnderTest,
        crashes: Sequence[Finding],
        rerun: bool,
    ) -> Result:
        start_time = time.perf_counter()
        entries = self._known_failures.get_entries(
            get_check_name(check), suite.known_failures, self.settings.known_failures
        )
        history = FailureHistory()
        if not isinstance(check, Case):
            history = open_history(check.id, suite, tokenizer, self.settings, self.generation_plan)
        if rerun:
            with tokenizer.coverage_monitor or nullcontext():
                result = self._evaluate_check(check, suite, tokenizer_name, tokenizer, history)
        else:
            result = _create_result(check, suite, tokenizer_name)
        if suite.other_tokenizers and not (result.findings or crashes):
            entries = []  # they may be for another of the suite's tokenizers, so they are not stale
        if isinstance(check, Case) and not (result.findings or entries or crashes):
            return result  # fast path: a suite may have thousands of passing cases

        first_crash_by_cause = {crash.cause: crash for crash in reversed(crashes)}
        findings = [*first_crash_by_cause.values(), *result.findings]
        result = replace(
            result,
            status="failed" if crashes else result.status,
            checked=result.checked + len(crashes),
            findings=[self._add_finding_details(finding, check, suite, tokenizer) for finding in findings],
            seconds=time.perf_counter() - start_time,
        )
        is_thorough = self.settings.effort != "quick" and not self.settings.is_additional_seed
        if isinstance(check, Case):
            return known_failures.apply_known_failures(result, entries, is_thorough)
        findings = [attribute_to_library(finding, check, tokenizer) for finding in result.findings]
        if findings:
            result = replace(result, measure_command=reproduction.format_corpus_command(check, suite, self.settings))
        baseline = self.get_baseline(check, suite, tokenizer) if any(entry.observed for entry in entries) else None
        is_thorough = is_thorough and not self.generation_plan.is_reduced
        result = known_failures.apply_known_failures(replace(result, findings=findings), entries, is_thorough, baseline)
        failing_outcomes = ("failed", "warned") if self.settings.strict else ("failed",)
        failing_causes = {finding.cause for finding in result.findings if finding.outcome in failing_outcomes}
        history.commit_failures(failing_causes, is_complete=not result.has_error)
        return result

    def get_baseline(self, property: Property, suite: Suite, tokenizer: TokenizerUnderTest) -> Baseline:
        """Return the baseline of `property`. It is cached for the latest `tokenizer`: every corpus chunk needs it."""

        def run_property(effort: str, seed: int) -> Result:
            session = copy(self)
            session.apply_settings(
                replace(
                    self.settings, effort=effort, seed=seed, is_additional_seed=False, corpus=None, uses_profile=False
                )
            )
            return session._evaluate_check(property, suite, "", tokenizer, FailureHistory())

        baselines = self._baselines.get(tokenizer, {})
        self._baselines = {tokenizer: baselines}
        key = property.id, str(property.reference), len(property.clauses)
        if key not in baselines:
            baselines[key] = Baseline(ExtentProbe(self.bind_property(property, tokenizer), tokenizer), run_property)
        return baselines[key]

    def _evaluate_check(
        self, check: Check, suite: Suite, tokenizer_name: str, tokenizer: TokenizerUnderTest, history: FailureHistory
    ) -> Result:
        try:
            if isinstance(check, Case):
                return cases.evaluate_case(check, suite, tokenizer_name, tokenizer, self.settings)
            result = self._evaluate_property(check, tokenizer, _create_result(check, suite, tokenizer_name), history)
            return recorded_properties.require_evaluation(result, suite, tokenizer, self.settings)
        except NotEvaluated as error:
            return replace(_create_result(check, suite, tokenizer_name), status="error", reason=str(error))
        except Exception as error:
            if isinstance(error, TokconformError) and not isinstance(error, InternalError):
                raise
            result = _create_result(check, suite, tokenizer_name)
            return replace(result, status="error", reason=describe_internal_error(error), is_internal_error=True)

    def _add_finding_details(
        self, finding: Finding, check: Check, suite: Suite, tokenizer: TokenizerUnderTest
    ) -> Finding:
        finding = reproduction.add_pieces(finding, tokenizer)
        if isinstance(check, Case):
            return finding
        source, reference = suite.tokenizer, check.reference
        if reference:
            finding = reproduction.add_comparison_case(finding, check.id, tokenizer, self.load_tokenizer(reference))
        else:
            finding = reproduction.add_reproduction(finding, check.id, tokenizer, source)
        # A difference between two models is not a bug of their library.
        compares_models = (
            source and reference and (reference.rebased_spec, reference.args) != (source.rebased_spec, source.args)
        )
        if source is None or compares_models or check.requirements.is_timing_dependent:
            return finding
        return reproduction.add_library_program(finding, check.id, tokenizer, source)

    def _evaluate_property(
        self, property: Property, tokenizer: TokenizerUnderTest, result: Result, history: FailureHistory
    ) -> Result:
        if problem := tokenizer.adapter.input_format.problem:
            is_reported = property.requirements.reports_input_format or property.reference or self.settings.only
            return replace(result, status="error" if is_reported else "skipped", reason=problem)
        sides = [tokenizer, self.load_tokenizer(property.reference)] if property.reference else [tokenizer]
        for side in sides:
            if property.requirements.needs_vocabulary and not side.adapter.has_vocabulary:
                if side.adapter.vocabulary_error:
                    raise NotEvaluated(side.adapter.vocabulary_error)
                return replace(result, status="skipped", reason="a bare chat template has no vocabulary")
        workload = self.get_workload(property, tokenizer)
        with suppress_diagnostics():
            if not (property.requirements.is_timing_dependent or property.reference or self.settings.corpus):
                workload.require_speed()
            evaluation = check_property(
                self.bind_property(property, tokenizer), workload, self.generation_plan, history
            )
        findings = evaluation.findings
        if evaluation.error:
            status: Status = "failed" if any(finding.severity == "failed" for finding in findings) else "error"
            is_internal = isinstance(evaluation.error, InternalError)
            result = replace(result, status=status, reason=str(evaluation.error), is_internal_error=is_internal)
        elif not evaluation.checked and not findings:
            if property.requirements.must_evaluate_input and not self.settings.corpus:
                reason = evaluation.discard_reason or "neither tokenizer encoded any text"
                return replace(result, status="error", reason=reason)
            return replace(result, status="skipped", reason=evaluation.discard_reason or ALL_DISCARDED_REASON)
        if pair := self.get_pair(property, tokenizer):
            return replace(result, checked=evaluation.checked, findings=pair.prepare_findings(findings))
        return replace(result, checked=evaluation.checked, findings=findings)

    def get_workload(self, property: Property, tokenizer: TokenizerUnderTest) -> Workload:
        reference = self.load_tokenizer(property.reference) if property.reference else None
        plan = self.generation_plan
        effort, seed = plan.effort, plan.seed
        key = tokenizer, reference, effort, seed
        if key not in self._workloads:
            workload: Workload
            if reference:
                pair = Pair(reference, tokenizer, str(property.reference), self.settings.allows_new_tokens)
                workload = PairWorkload(pair, effort, seed)
            else:
                workload = Workload(tokenizer, effort, seed)
            workload.is_additional_seed = self.settings.is_additional_seed
            self._workloads = {key: workload}
        return self._workloads[key]

    def get_pair(self, property: Property, tokenizer: TokenizerUnderTest) -> Pair | None:
        """Return the two tokenizers that `property` compares, or None if it has no reference."""
        if not property.reference:
            return None
        workload = self.get_workload(property, tokenizer)
        assert isinstance(workload, PairWorkload)
        return workload.pair

    def bind_property(self, property: Property, tokenizer: TokenizerUnderTest) -> Property:
        """Return `property` as a property of `tokenizer` alone, by binding a comparison to its pair."""
        pair = self.get_pair(property, tokenizer)
        return bind_pair(property, pair) if pair else property

    def describe_tokenizers(self, suite: Suite, tokenizer: TokenizerUnderTest) -> list[TokenizerDescription]:
        """Describe the reference of `suite`, if it has been loaded, and `tokenizer`."""
        description = describe_tokenizer(tokenizer, str(suite.tokenizer or ""))
        if suite.properties != []:
            with ExceptionCapture():  # the checks have already reported any exception that this raises
                description = replace(description, notes=[*description.notes, *tokenizer.inference_notes])
            description = replace(description, notes=[*description.notes, *self.generation_plan.notes])
            description = replace(description, chat_template=get_shape_tables(tokenizer))
        is_partial_run = (
            suite.properties is not None or self.settings.only or self.settings.skip or self.settings.corpus
        )
        # The coverage data of a crashed worker is lost.
        if tokenizer.coverage_monitor and not (is_partial_run or journal.crash_predicates):
            description = replace(description, unreached_code=tokenizer.coverage_monitor.list_unreached_code())
        reference_tokenizer = self._loaded_tokenizers.get(suite.reference.identity) if suite.reference else None
        if not isinstance(reference_tokenizer, TokenizerUnderTest):
            return [description]
        reference = describe_tokenizer(reference_tokenizer, str(suite.reference))
        versions = "".join(f", {library} {version}" for library, version in reference.versions.items())
        note = f"expected values come from {reference.tokenizer} ({reference.type}{versions})"
        notes = [*description.notes, note]
        if self.settings.allows_new_tokens and not self.settings.corpus:
            with ExceptionCapture():  # the comparisons have already reported any exception that this raises
                notes.append(describe_split_changes(Pair(reference_tokenizer, tokenizer)))
        return [reference, replace(description, notes=notes)]

    def close(self) -> None:
        """Terminate the processes of the tokenizers that run outside this one."""
        for tokenizer in self._loaded_tokenizers.values():
            if isinstance(tokenizer, TokenizerUnderTest) and isinstance(tokenizer.adapter, ProxyAdapter):
                tokenizer.adapter.close()

    def apply_settings(self, settings: Settings) -> None:
        """Apply `settings` and keep the loaded tokenizers. Workloads are rebuilt: the crashing inputs may differ."""
        self.settings, self._workloads = settings, {}


def _count_cached_tokens(tokenizer: TokenizerUnderTest | LoadError) -> int:
    return 0 if isinstance(tokenizer, LoadError) else len(vars(tokenizer.adapter).get("vocabulary", ()))


def _create_result(check: Check, suite: Suite, tokenizer_name: str) -> Result:
    """Return a passing result for `check`."""
    if isinstance(check, Case):
        return cases.create_case_result(check, suite, tokenizer_name, "passed")
    return Result(
        check.id,
        tokenizer_name,
        "passed",
        promise=check.promise,
        location=suite.location,
        requirements=check.requirements,
    )


def describe_tokenizer(tokenizer: TokenizerUnderTest, name: str) -> TokenizerDescription:
    adapter = tokenizer.adapter
    return TokenizerDescription(name or adapter.type_name, adapter.type_name, adapter.versions, adapter.notes)
