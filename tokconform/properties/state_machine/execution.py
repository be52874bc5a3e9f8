"""Run one sequence of steps. Each finding belongs to the property that the failing step tests."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import groupby

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.attribution import raise_if_internal_error
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported, describe_error
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.step_types import (
    AddSpecialToken,
    Assign,
    Call,
    Copy,
    EncodeMany,
    InterleaveStreams,
    Load,
    Mutation,
    SelectPrevious,
    Step,
    TokenAddition,
)
from tokconform.properties.state_machine import copying, effects
from tokconform.properties.state_machine.calls import check_calls, check_record
from tokconform.properties.state_machine.instances import Instance, InstanceFactory, Violation

_REJECTION_ERRORS = (NotImplementedError, ValueError, AssertionError)


class _SequenceAborted(Exception):
    """A mutation was rejected, possibly after it had partly changed the instance."""


def _assign_property(property_id: str, findings: Iterable[Finding]) -> list[Violation]:
    return [Violation(property_id, finding) for finding in findings]


def is_read_only(steps: Sequence[Step]) -> bool:
    return all(isinstance(step, Call | EncodeMany | InterleaveStreams | str) for step in steps)


class SequenceRun:
    """With `uses_control`, results are also compared with a control: a copy that has had only the same mutations."""

    def __init__(self, factory: InstanceFactory, uses_control: bool) -> None:
        self._factory, self._uses_control = factory, uses_control
        self._current = factory.root
        self._instances = [factory.root]
        self._directories = ExitStack()
        self.evaluated_ids: set[str] = set()
        """The properties that some step tested."""

    def run(self, steps: Sequence[Step]) -> list[Violation]:
        """Return the violations of the first failing step. Their input ends at that step."""
        if not is_read_only(steps):
            self._factory.root.update_record()
        step_count, violations = 0, []
        with self._directories, suppress(_SequenceAborted):
            for group in _group_calls(steps):
                step_count += len(group)
                journal.record_heartbeat()
                with suppress(Unsupported):
                    violations = list(self._run_group(group))
                next_step = steps[step_count] if step_count < len(steps) else None
                if isinstance(group[0], Mutation | Copy | Load) and not isinstance(next_step, Mutation):
                    violations = violations or list(self._check_other_instances())
                if violations:
                    break
            else:
                violations = _assign_property("stateless", self._compare_with_control())
        if violations:
            self._factory.discard_spares()
            violations = self._attribute_randomness(violations)
        elif is_read_only(steps) and self._current.is_private:
            self._factory.spare = self._current
        input = Input(steps=list(steps[:step_count]))
        return [Violation(id, replace(finding, input_or_text=input)) for id, finding in violations]

    def _run_group(self, group: Sequence[Step]) -> Iterator[Violation]:
        step = group[0]
        if isinstance(step, SelectPrevious):
            self._current = self._instances[max(self._instances.index(self._current) - 1, 0)]
        elif isinstance(step, Call | EncodeMany | InterleaveStreams):
            yield from _assign_property("stateless", self._run_calls(group))
        elif isinstance(step, str):
            settings = self._current.adapter.get_settings()
            if step in settings:
                yield from self._assign_setting(Assign(step, settings[step]), is_mutation=False)
        elif isinstance(step, Assign):
            yield from self._assign_setting(step, is_mutation=True)
        elif isinstance(step, TokenAddition):
            yield from self._add_tokens(step)
        elif isinstance(step, Copy):
            yield from self._copy_instance(step)
        elif isinstance(step, Load):
            yield from self._load_instance(step)

    def _attribute_randomness(self, violations: list[Violation]) -> list[Violation]:
        """Replace `violations` if the results vary by themselves, which a loader argument may request."""
        instance = self._current
        instance.update_record()
        if not (findings := check_record(instance)):
            return violations
        if instance.mutations is None and instance is not self._factory.root:
            return []
        # Random results differ after any assignment, which stored known failures name.
        return [Violation("stateless", replace(findings[0], former_cause_globs=("assigning-*",)))]

    def _use_private_instance(self) -> Instance:
        if not self._current.is_private:
            self._add_instance(self._factory.create_private_copy(self._current))
        return self._current

    def _add_instance(self, instance: Instance) -> None:
        self._instances.append(instance)
        self._current = instance

    def _run_calls(self, steps: Sequence[Step]) -> list[Finding]:
        instance = call_if_supported(self._use_private_instance) or self._current
        if not instance.record:
            instance.update_record()
        self.evaluated_ids.add("stateless")
        has_control = self._uses_control and instance.mutations == [] and len(steps) > 1
        return check_calls(instance, steps, self._factory.get_call_control() if has_control else None)

    def _assign_setting(self, step: Assign, is_mutation: bool) -> Iterator[Violation]:
        instance = self._use_private_instance()
        try:
            if is_mutation:
                instance.apply_mutation(step)
            else:
                instance.adapter.set_settings({step.name: step.value})
        except (AttributeError, *_REJECTION_ERRORS) as error:
            raise Unsupported(f"{step.name} cannot be assigned") from error
        self.evaluated_ids.add("stateless")
        expected = instance.record
        instance.update_record()
        if is_mutation:
            expected = instance.records_by_settings[repr(instance.record["settings"])]
        message = f"{step.name} has a value that it had before, but a result is different"
        findings = instance.compare_records(expected, instance.record, message, f"assigning-{step.name}")
        yield from _assign_property("stateless", findings)
        if is_mutation and step.name == "pad_token" and step.value:
            yield from _assign_property("stateless", effects.check_role(instance.adapter, "pad", step.value))

    def _add_tokens(self, step: TokenAddition) -> Iterator[Violation]:
        # A wrapper with a cache cannot know of tokens that are added directly to its inner tokenizer.
        if not hasattr(self._current.adapter.wrapped, "add_tokens"):
            return
        instance = self._use_private_instance()
        earlier_additions = [mutation for mutation in instance.mutations or () if isinstance(mutation, TokenAddition)]
        contents = [token.content for token in (*step.tokens, *(addition.tokens[0] for addition in earlier_additions))]
        old = effects.VocabularySnapshot(instance.adapter, contents)
        with ExceptionCapture() as capture:
            reported_count = instance.apply_mutation(step)
        if isinstance(capture.error, Unsupported) and isinstance(step, AddSpecialToken):
            return
        if isinstance(capture.error, (Unsupported, *_REJECTION_ERRORS)):
            raise _SequenceAborted
        if capture.error:
            self.evaluated_ids.add("vocabulary-size")
            yield Violation("vocabulary-size", _create_exception_finding("adding tokens", capture.error))
            return
        self.evaluated_ids.update(("stateless", "added-token-atomic"))
        if instance.has_mutated_token_list and self._uses_control:  # only then is `stateless` being evaluated
            message = "add_tokens mutated the list that was passed to it"
            yield Violation("stateless", Finding(Input(), message, cause="add-tokens-mutates-list"))
        if isinstance(step, AddSpecialToken) and step.role and (errors := self._check_encoding(step.role)):
            yield from _assign_property("added-token-atomic", errors)
            return
        instance.update_record()
        adapter, new = instance.adapter, effects.VocabularySnapshot(instance.adapter, contents)
        if old.size is not None and new.size is not None and (new.ids or reported_count is not None):
            self.evaluated_ids.add("vocabulary-size")
            findings = effects.check_vocabulary_growth(step, old, new, reported_count)
            yield from _assign_property("vocabulary-size", findings)
        new_tokens = [token for token in step.tokens if token.content not in old.ids]
        findings = effects.check_tokens_usable(adapter, new_tokens, checks_skipping=reported_count is not None)
        yield from _assign_property("added-token-atomic", findings)
        if isinstance(step, AddSpecialToken) and step.role:
            yield from _assign_property("added-token-atomic", effects.check_role(adapter, step.role, step.content))

    def _check_encoding(self, role: str) -> list[Finding]:
        """Check that a word still encodes after the token of `role` was replaced."""
        with ExceptionCapture() as capture, suppress(Unsupported):
            self._current.adapter.ids_of(self._factory.word)
        if not capture.error:
            return []
        finding = _create_exception_finding(f"after replacing the {role} token, encoding", capture.error)
        return [replace(finding, cause=f"{finding.cause}:replaced-role", former_causes=(finding.cause,))]

    def _copy_instance(self, step: Copy) -> Iterator[Violation]:
        is_saved = step.kind in ("saved", "overwritten")
        property_id = "save-load" if is_saved else "pickle"
        if step.kind == "deep":  # a deep copy may share state with its source
            self._use_private_instance()
        elif is_saved and self._current.adapter.pipeline is None:  # saving may corrupt the source
            call_if_supported(self._use_private_instance)
        source = self._current
        with ExceptionCapture() as capture:
            adapter = copying.create_copy(source.adapter, step.kind, self._create_directory, self._factory.root.adapter)
        if isinstance(capture.error, Unsupported):
            return
        self.evaluated_ids.add(property_id)
        if capture.error:
            yield Violation(property_id, _create_exception_finding(f"creating a {step.kind} copy", capture.error))
            return
        if is_saved:
            message, cause = "saving changes the tokenizer that is saved", "changed-by-saving"
            if findings := source.compare_records(source.record, source.read_record(), message, cause):
                yield from _assign_property(property_id, findings)
                return
        copy = Instance(adapter, source.probes, is_deep_copy=step.kind == "deep")
        copy.mutations = None if is_saved else source.mutations
        yield from _assign_property(property_id, copying.compare_copy(source, copy, step.kind))
        if step.kind != "shallow":
            self._add_instance(copy)

    def _load_instance(self, step: Load) -> Iterator[Violation]:
        root = self._factory.root.adapter
        with ExceptionCapture() as capture:
            adapter = copying.load_variant(root, step.args, self._create_directory)
        if capture.error:  # a class may reject any argument
            raise_if_internal_error(capture.error)
            return
        with ExceptionCapture() as capture:
            adapter.ids_of(self._factory.word)
        if isinstance(capture.error, Unsupported | NotImplementedError | ImportError | OSError):
            return  # the argument is rejected on first use, or needs a package or a file that is not installed
        self._add_instance(Instance(adapter, self._factory.probes, is_private=root.restores_with_args))
        self._current.update_record()
        if step.args:
            self.evaluated_ids.add("save-load")
            yield from _assign_property(
                "save-load", copying.check_variant(root, adapter, step.args, self._factory.word)
            )

    def _create_directory(self) -> str:
        return self._directories.enter_context(tempfile.TemporaryDirectory())

    def _check_other_instances(self) -> Iterator[Violation]:
        for instance in self._instances:
            if instance is self._current:
                continue
            property_id, cause = "stateless", "instances-share-state"
            if instance is not self._factory.root and (instance.is_deep_copy or self._current.is_deep_copy):
                property_id, cause = "pickle", "deep-copy-shares"
            message = "changing or creating one instance changes another"
            findings = instance.compare_records(instance.record, instance.read_record(), message, cause)
            yield from _assign_property(property_id, findings)

    def _compare_with_control(self) -> list[Finding]:
        instance = self._current
        if not (self._uses_control and instance.mutations):
            return []
        control = Instance(self._factory.root.adapter.copy(), instance.probes)
        for mutation in instance.mutations:
            control.apply_mutation(mutation)
        message = "a tokenizer that was used before it was changed differs from one that was not"
        control.update_record()
        findings = instance.compare_records(control.record, instance.record, message, "stale-after-change")
        # If the probes themselves change the state, the mutations are not the cause.
        return findings and (check_record(control) or findings)


def _group_calls(steps: Sequence[Step]) -> Iterator[list[Step]]:
    """Yield each run of consecutive calls as one list, and every other step as a list of its own."""
    for is_call, group in groupby(steps, key=lambda step: isinstance(step, Call)):
        if is_call:
            yield list(group)
        else:
            yield from ([step] for step in group)


def _create_exception_finding(action: str, error: BaseException) -> Finding:
    raise_if_internal_error(error)
    return Finding(Input(), f"{action} raised {describe_error(error)}", cause=f"raises-{type(error).__name__}")
