"""Expected errors, which are reported as a message without a traceback."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class TokconformError(Exception):
    """Something could not be evaluated. The message says where, what, and what to do."""


class SuiteError(TokconformError):
    """A suite cannot be read. The message begins with its file, line and column."""


class LoadError(TokconformError):
    """A tokenizer failed to load."""

    was_reported = False
    """Whether this run has already reported the same failure."""


class InternalError(TokconformError):
    """An exception that did not come from the tokenizer: a bug in tokconform, or resource exhaustion."""


class NotEvaluated(TokconformError):
    """One check cannot be evaluated; the others are unaffected. The message says how to resolve the problem."""


class Unsupported(Exception):
    """The tokenizer does not support the operation, or a precondition discarded the input. The message says why."""


class TooLong(Unsupported):
    """`texts` exceed the tokenizer's length limit. The rest of the batch can be retried without them."""

    def __init__(self, reason: str, texts: Collection[str] = ()) -> None:
        super().__init__(reason)
        self.texts = texts


class BadOutput(Exception):
    """A tokenizer's output or file is malformed, such as a batch with too few rows."""

    def __init__(self, message: str, symptom: str = "raises-BadOutput") -> None:
        super().__init__(message)
        self.symptom = symptom


class ExceptionCapture:
    """A context manager that stores an exception in `error`, including a Rust panic, which is not an Exception."""

    error: BaseException | None = None

    def __enter__(self) -> ExceptionCapture:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, Exception | SystemExit) or type(error).__name__ == "PanicException":
            self.error = error
        return self.error is not None


def describe_error(error: BaseException | None) -> str:
    """Format `error` as one line, truncating a long message."""
    message = " ".join(str(error).split())
    if len(message) > 400:  # keep the end, which often states the fix
        message = f"{message[:270]} ... {message[-125:]}"
    return f"{type(error).__name__}: {message}".removesuffix(": ")


def format_suggestion(word: str, choices: Iterable[str]) -> str:
    """Return a "Did you mean" sentence to append to a message, or "" if none of `choices` is close to `word`."""
    matches = get_close_matches(word, list(choices), n=1)
    return f" Did you mean {matches[0]!r}?" if matches else ""
