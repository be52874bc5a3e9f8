"""Evaluate one clause on inputs from any source: a generator, a corpus, the shrinker or a replay."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.attribution import describe_tokenizer_error, get_internal_error_message
from tokconform.adapter_runtime.errors import (
    BadOutput,
    ExceptionCapture,
    InternalError,
    NotEvaluated,
    Unsupported,
    describe_error,
)
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.samples import Samples
from tokconform.properties.registry import Clause, InputDiscarded
from tokconform.triage.bisection import bisect_batch
from tokconform.triage.causes import Evaluation

NO_COPIES_REASON = "at quick effort, a bare tokenizer.json is not copied"
_MAX_REJECTED_CALLS = 30
"""A clause is aborted after this many unsupported inputs, unless it has evaluated one."""
_MAX_ERROR_COUNT = 500
"""A clause is aborted after this many exceptions, since isolating each one requires bisecting a batch."""
_BATCH_ERROR_WEIGHT = _MAX_ERROR_COUNT // 5
_FRAMEWORK_ERROR_WEIGHT = _MAX_ERROR_COUNT // 10

type _Outcome = list[Finding] | BaseException
"""The findings of one call to a clause's function, or the exception that it raised."""


def evaluate_clause(clause: Clause, tokenizer: TokenizerUnderTest, inputs: Sequence[Input | str]) -> Evaluation:
    """Evaluate `clause` on `inputs`, without deduplicating or shrinking the findings."""
    run = ClauseRun(clause, tokenizer)
    calls = [Input(input) if isinstance(input, str) else input for input in inputs]
    if clause.takes_samples:
        texts = [call.texts[0] for call in calls if call.is_single_text_only and not journal.is_crashing_input(call)]
        run.evaluate_batches([Samples(tokenizer, texts)] if texts else [])
    else:
        run.evaluate_inputs(calls)
    return Evaluation(run.input_count + len(run.evaluated_texts), run.findings, run.discard_reason, run.error)


class ClauseRun:
    """Evaluates one clause, and accumulates its findings and counts."""

    def __init__(self, clause: Clause, tokenizer: TokenizerUnderTest, makes_copies: bool = True) -> None:
        self.clause, self.tokenizer, self.makes_copies = clause, tokenizer, makes_copies
        self.findings: list[Finding] = []
        self.evaluated_texts: list[str] = []
        self.unsupported_texts: list[str] = []
        """The texts that the tokenizer rejected, although it supports the clause."""
        self.input_count = self.error_count = self.rejection_count = 0
        self.discard_reason = ""
        self.error: InternalError | NotEvaluated | None = None

    @property
    def should_abort(self) -> bool:
        if self.error_count >= _MAX_ERROR_COUNT:
            return True
        is_supported = self.input_count or self.evaluated_texts or self.unsupported_texts
        return self.rejection_count >= _MAX_REJECTED_CALLS and not is_supported

    def evaluate_batches(self, batches: Iterable[Samples]) -> None:
        for samples in self._iterate_until_abort(batches):
            call = partial(self._evaluate_texts, samples)
            for texts, outcome in bisect_batch(samples.texts, call, self._should_split, self._record_batch_error):
                if isinstance(outcome, BaseException):
                    self._record_text_error(texts[0], outcome)
                if self.should_abort:
                    return

    def _evaluate_texts(self, batch: Samples, texts: Sequence[str]) -> None:
        """Evaluate `texts`, a part of `batch`, and record the findings."""
        samples = batch.get_sub_batch(texts)
        journal.record_entry(texts)
        samples.evaluated_texts = texts
        outcome = self._call_clause(self.tokenizer, samples)
        if isinstance(outcome, BaseException):
            raise outcome
        self.evaluated_texts += samples.evaluated_texts
        if outcome:  # a text that failed was evaluated, even if a later precondition discarded it
            failed_texts = {text for finding in outcome for text in finding.input.texts}
            self.evaluated_texts += failed_texts.intersection(texts).difference(samples.evaluated_texts)
        self.findings += outcome

    def _should_split(self, error: BaseException) -> bool:
        return not self._get_framework_error(error)

    def _record_text_error(self, text: str, error: BaseException) -> None:
        self._record_outcome(Input(text), error)
        is_rejection = isinstance(error, Unsupported) and not isinstance(error, InputDiscarded)
        if is_rejection and not isinstance(self._sample_word_error, Unsupported | NotImplementedError):
            self.unsupported_texts.append(text)

    def _record_batch_error(self, texts: Sequence[str], error: BaseException) -> None:
        """Report `texts` as a whole, since no smaller batch raises `error`."""
        if not isinstance(error, Unsupported):
            self.findings.append(_create_exception_finding(Input(batch=texts), error))
            self.error_count += _BATCH_ERROR_WEIGHT

    def evaluate_inputs(self, inputs: Iterable[Input]) -> None:
        for input in self._iterate_until_abort(inputs):
            if not self._is_applicable(input) or journal.is_crashing_input(input):
                continue
            if input.added_tokens and not self.makes_copies:
                self._record_outcome(input, InputDiscarded(NO_COPIES_REASON))
                continue
            journal.record_entry([input])
            try:
                with self.tokenizer.use_variant(input) as tokenizer:
                    self._record_outcome(input, self._call_clause(tokenizer, input))
            except Exception as error:
                self._record_outcome(input, error)

    def _is_applicable(self, input: Input) -> bool:
        fields = self.clause.takes
        return not fields or any(getattr(input, field) not in (None, ()) for field in fields)

    def _iterate_until_abort[T](self, items: Iterable[T]) -> Iterator[T]:
        """Yield `items` until `should_abort`. Generating an item calls the tokenizer, so record what that raises."""
        try:
            for item in items:
                yield item
                if self.should_abort:
                    return
        except Exception as error:
            self._record_outcome(Input(), error)

    def _call_clause(self, tokenizer: TokenizerUnderTest, argument: Samples | Input) -> _Outcome:
        with ExceptionCapture() as capture:
            return self._collect_findings(self.clause.call_function(tokenizer, argument))
        assert capture.error
        if isinstance(capture.error, NotImplementedError) and (
            isinstance(argument, Input) or isinstance(self._sample_word_error, NotImplementedError)
        ):
            return Unsupported(describe_error(capture.error))
        return capture.error

    def _collect_findings(self, return_value: object) -> list[Finding]:
        """Return `return_value` as a list of findings. Raise for any other value, so that `False` does not pass."""
        if return_value is None:
            return []
        items: list[Any] = list(return_value) if isinstance(return_value, Iterable) else [return_value]
        for item in items:
            if not isinstance(item, Finding):
                name = self.clause.function.__name__
                raise NotEvaluated(
                    f"{name} returned a {type(item).__name__}. A property yields a Finding for each failure."
                )
        return items

    @cached_property
    def _sample_word_error(self) -> BaseException | None:
        """What the clause raises on a plain word. A missing feature raises on every text, and a bug only on some."""
        with ExceptionCapture() as capture:
            samples = Samples(self.tokenizer, [self.tokenizer.tokens.sample_word])
            list(self.clause.call_function(self.tokenizer, samples) or ())
        return capture.error

    def _get_framework_error(self, error: BaseException) -> InternalError | NotEvaluated | None:
        """Return `error` as an error of tokconform, or None if the tokenizer raised it."""
        if isinstance(error, NotEvaluated):
            return error
        message = get_internal_error_message(error, getattr(self.clause.function, "__code__", None))
        return InternalError(message) if message else None

    def _record_outcome(self, input: Input, outcome: _Outcome) -> None:
        if isinstance(outcome, list):
            self.input_count += 1
            self.findings += outcome
        elif isinstance(outcome, InputDiscarded):
            self.discard_reason = self.discard_reason or str(outcome)
        elif isinstance(outcome, Unsupported):
            self.rejection_count += 1
            if not self.discard_reason or self.rejection_count == 1:  # it takes precedence over a precondition
                self.discard_reason = str(outcome)
        elif error := self._get_framework_error(outcome):
            self.error = self.error or error
            self.error_count += _FRAMEWORK_ERROR_WEIGHT
        else:
            self.input_count += 1
            self.error_count += 1
            self.findings.append(_create_exception_finding(input, outcome))


def _create_exception_finding(input: Input, error: BaseException) -> Finding:
    if isinstance(error, BadOutput):
        return Finding(input, str(error), symptom=error.symptom)
    return Finding(
        input, f"the tokenizer raised {describe_tokenizer_error(error)}", symptom=f"raises-{type(error).__name__}"
    )
