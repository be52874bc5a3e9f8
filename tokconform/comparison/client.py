"""Query a tokenizer on a batch of inputs, some of which may raise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.errors import NotEvaluated, TooLong, Unsupported, describe_error
from tokconform.adapter_runtime.outputs import require_row_per_input
from tokconform.adapter_runtime.protocol.wire import ProtocolError
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.triage.bisection import bisect_batch

type BatchQuery[T, R] = Callable[[TokenizerUnderTest, Sequence[T]], Sequence[R]]

_MAX_CRASH_COUNT = 3
"""Isolating the input that crashes a program costs a new process for each bisection step."""


@dataclass(frozen=True)
class RaisedException:
    """The result for an input on which the tokenizer raised."""

    name: str
    description: str


DISCARDED = RaisedException("", "")
"""The result for an input that was not evaluated."""


class TokenizerClient:
    """Runs queries on one tokenizer, and bisects a batch to isolate the inputs that raise."""

    def __init__(self, tokenizer: TokenizerUnderTest) -> None:
        self.tokenizer = tokenizer
        self._crash_count = 0

    def run_query[T, R](self, query: BatchQuery[T, R], inputs: Sequence[T]) -> list[R | RaisedException]:
        def query_batch(batch: Sequence[T]) -> Sequence[R]:
            journal.record_heartbeat()
            return require_row_per_input(list(query(self.tokenizer, batch)), batch)

        results: list[R | RaisedException] = []
        for batch, outcome in bisect_batch(inputs, query_batch, self._should_split) if inputs else ():
            if not isinstance(outcome, BaseException):
                results += outcome
            elif _is_rejected_query(outcome):
                raise outcome
            elif isinstance(outcome, TooLong) or len(batch) > 1:
                results += [DISCARDED] * len(batch)
            else:
                self._crash_count += isinstance(outcome, ProtocolError)
                results.append(RaisedException(type(outcome).__name__, describe_error(outcome)))
        return results

    def _should_split(self, error: BaseException) -> bool:
        if isinstance(error, ProtocolError) and self._crash_count >= _MAX_CRASH_COUNT:
            return False
        return not _is_rejected_query(error)


def _is_rejected_query(error: BaseException) -> bool:
    return isinstance(error, Unsupported | NotEvaluated) and not isinstance(error, TooLong)
