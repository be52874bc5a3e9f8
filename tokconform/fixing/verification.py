"""Apply corrections to copies of a tokenizer's files, and keep those that `check` and `diff` verify."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.errors import LoadError, TokconformError
from tokconform.adapter_runtime.findings import Finding, get_cause_kind
from tokconform.fixing.corrections import CONFIG, Correction, Edits, create_chosen_correction, list_corrections
from tokconform.fixing.json_edits import set_member
from tokconform.fixing.model import Model, read_model
from tokconform.isolation.pool import Pool
from tokconform.isolation.supervisor import ProgressCallback, run_supervised_suites
from tokconform.results import Report, Result
from tokconform.runner.settings import Settings
from tokconform.source import Source
from tokconform.suite.model import Suite

type FindingKey = tuple[str, str]
"""A check's id and a cause."""


class CorrectionRejected(TokconformError):
    """A correction failed its verification. The message says why."""


@dataclass(frozen=True)
class Revision:
    """The original files or a copy, with the results of `check`."""

    source: Source
    model: Model
    report: Report

    @property
    def findings(self) -> dict[FindingKey, tuple[Result, Finding]]:
        """The failures, and then the warnings."""
        return {
            (result.id, finding.cause): (result, finding)
            for outcome in ("failed", "warned")
            for result in self.report.results
            for finding in result.findings
            if finding.outcome == outcome
        }


@dataclass
class Fixer:
    """`original` and `current` are set by `apply_corrections`. The copies are written to `temporary_directory`."""

    settings: Settings
    pool: Pool
    progress: ProgressCallback
    temporary_directory: Path
    original: Revision = field(init=False)
    current: Revision = field(init=False)
    applied: list[tuple[Correction, list[FindingKey]]] = field(default_factory=list)
    """Each verified correction, with the findings that it removed."""
    rejections: dict[FindingKey, str] = field(default_factory=dict)
    changes_ids: bool = False
    _checks_truncation: bool = False

    def apply_corrections(self, source: Source, chosen_values: Mapping[str, Any]) -> None:
        model = self._read_model(source)
        chosen_correction = create_chosen_correction(model, chosen_values)
        has_truncation = model.json_name and model.files.read_document(model.json_name).get("truncation")
        self._checks_truncation = bool(has_truncation) and source.scheme == "hf"
        if self.settings.effort != "quick":
            draft = replace(self, settings=replace(self.settings, effort="quick"), applied=[], rejections={})
            with suppress(CorrectionRejected):  # the corrections are then verified one at a time
                draft.apply_corrections(source, chosen_values)
                if draft.applied:
                    self._verify_draft(draft, may_need_correction=bool(chosen_values))
        if not self.applied:
            self.original = self.current = self._check_revision(source, model)
        if chosen_values and not self.applied:
            try:
                self._verify_correction(chosen_correction, None)
            except CorrectionRejected as error:
                raise CorrectionRejected(f"--set: nothing was written, because {error}.") from None
        attempts: set[str] = set()
        while candidate := next((pair for pair in self._list_candidates() if repr(pair) not in attempts), None):
            correction, key = candidate
            attempts.add(repr(candidate))
            try:
                self._verify_correction(correction, key)
            except CorrectionRejected as error:
                self.rejections[key] = f"{correction.description}, but {error}"

    def _verify_draft(self, draft: Fixer, may_need_correction: bool) -> None:
        """Verify the corrections that `draft` applied at the quick effort together, with one whole check."""
        before, after = draft.original, self._check_revision(draft.current.source, draft.current.model)
        if any(key in after.findings for _, keys in draft.applied for key in keys):
            raise CorrectionRejected("the finding remains")
        if check_ids := sorted({check_id for check_id, _ in after.findings.keys() - before.findings.keys()}):
            results = self._run_suites([Suite(before.source)], only=check_ids).results
            before = replace(before, report=replace(before.report, results=[*before.report.results, *results]))
        _reject_regressions(before, after, may_need_correction)
        globs = [glob for correction, _ in draft.applied for glob in correction.intended_differences]
        # A comparison that may differ in any way can only show that the ids change.
        skipped_ids = [glob.removesuffix("/*") for glob in globs if glob.count("/") == 1 and glob.endswith("/*")]
        changes_ids = self._verify_differences(before, after, globs, skipped_ids if draft.changes_ids else ())
        self.changes_ids = changes_ids or draft.changes_ids
        self.original, self.current, self.applied = before, after, draft.applied

    def _list_candidates(self) -> Iterator[tuple[Correction, FindingKey]]:
        for key, (result, finding) in self.current.findings.items():
            yield from ((correction, key) for correction in list_corrections(self.current.model, result.id, finding))

    def _verify_correction(self, correction: Correction, target: FindingKey | None) -> None:
        """Make the corrected copy current, or raise `CorrectionRejected`."""
        before = self.current
        source, model = self._write_copy(correction.edits)
        # Another class has other defaults, so the config must state the values that were in effect.
        lost_settings = {
            f"{CONFIG}: {key}": value
            for key, value in before.model.settings.items()
            if model.settings.get(key) != value
        }
        if lost_settings.keys() - correction.edits.keys():
            source, model = self._write_copy(lost_settings | correction.edits)
        after = self._check_revision(source, model)
        if target in after.findings:
            raise CorrectionRejected("the finding remains")
        _reject_regressions(before, after, may_need_correction=target is None)
        self.changes_ids |= self._verify_differences(before, after, correction.intended_differences)
        self.applied.append((correction, [key for key in before.findings if key not in after.findings]))
        self.current = after

    def _verify_differences(
        self, before: Revision, after: Revision, intended_globs: Sequence[str], skipped_ids: Sequence[str] = ()
    ) -> bool:
        """Return whether the ids differ. Raise for a difference that matches none of `intended_globs`."""
        comparison = self._run_suites([Suite(after.source, properties=[], reference=before.source)], skip=skipped_ids)
        differences = [(result.id, finding) for result in comparison.results for finding in result.findings]
        for check_id, finding in differences:
            name = f"{check_id}/{finding.cause}/{finding.output}"
            if not any(fnmatchcase(name, glob) for glob in intended_globs):
                raise CorrectionRejected(f"it also changes {check_id} [{finding.cause}]")
        for result in comparison.results:
            if result.has_error:
                raise CorrectionRejected(f"{result.id} could not be evaluated: {result.reason}")
        return any(finding.output in ("ids", "rendered") for _, finding in differences)

    def _write_copy(self, edits: Edits) -> tuple[Source, Model]:
        """Copy the current files to a new directory, since a worker caches a tokenizer by its path, and edit them."""
        source, directory = self.current.source, Path(tempfile.mkdtemp(dir=self.temporary_directory))
        copy_files(self.current.model, directory)
        for origin, value in edits.items():
            name, _, key = origin.partition(": ")
            path = directory / name
            path.write_bytes(set_member(read_json_text(path), key, value).encode())
        location = directory / self.current.model.json_name if source.path and source.path.is_file() else directory
        args = {name: value for name, value in source.args.items() if name != "subfolder"}
        source = Source(f"{source.scheme}:{location}", args)
        try:
            return source, self._read_model(source)
        except LoadError as error:
            raise CorrectionRejected(f"the copy does not load: {str(error).partition(': ')[2]}") from None

    def _read_model(self, source: Source) -> Model:
        return self.pool.call_function(read_model, Suite(source), self.settings)

    def _check_revision(self, source: Source, model: Model) -> Revision:
        suites = [Suite(source)]
        if self._checks_truncation:  # transformers overrides the file's truncation, but other runtimes apply it
            file_source = Source(f"tokenizers:{model.files.directory / model.json_name}")
            suites.append(Suite(file_source, properties=[("truncates-unasked", None)]))
        return Revision(source, model, self._run_suites(suites))

    def _run_suites(self, suites: list[Suite], only: Sequence[str] = (), skip: Sequence[str] = ()) -> Report:
        return run_supervised_suites(suites, replace(self.settings, only=only, skip=skip), self.pool, self.progress)


def _reject_regressions(before: Revision, after: Revision, may_need_correction: bool) -> None:
    """Raise for a new failure, unless `may_need_correction` and it has one, and for a check that no longer runs."""
    old_kinds = {
        (result.id, get_cause_kind(finding.cause))
        for result, finding in before.findings.values()
        if finding.outcome == "failed"
    }
    for result, finding in after.findings.values():
        is_new_failure = finding.outcome == "failed" and (result.id, get_cause_kind(finding.cause)) not in old_kinds
        if is_new_failure and not (may_need_correction and any(list_corrections(after.model, result.id, finding))):
            raise CorrectionRejected(f"the copy fails {result.id} [{finding.cause}]: {finding.message}")
    old_ids, new_ids = (
        {result.id for result in revision.report.results if result.status not in ("skipped", "error")}
        for revision in (before, after)
    )
    if lost_ids := old_ids - new_ids:
        raise CorrectionRejected(f"the copy lacks what {', '.join(sorted(lost_ids))} evaluates")


def read_json_text(path: Path) -> str:
    return path.read_bytes().decode() if path.exists() else "{\n}\n"


def copy_files(model: Model, directory: Path) -> None:
    """Copy the content of each file of `model` to `directory`, so that no link leads back to the original."""
    for name in model.file_names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(model.files.directory / name, directory / name)
