"""Bisect a batch to isolate the items on which a call raises, or a history to find where it changes."""

from collections.abc import Callable, Generator, Sequence
from itertools import groupby

from tokconform.adapter_runtime.errors import ExceptionCapture, TooLong, Unsupported


def bisect_batch[T, R](
    items: Sequence[T],
    call: Callable[[Sequence[T]], R],
    should_split: Callable[[BaseException], bool],
    on_unreproduced: Callable[[Sequence[T], BaseException], None] | None = None,
) -> Generator[tuple[Sequence[T], R | BaseException], None, bool]:
    """Yield consecutive parts of `items`, each with the result of `call` or the exception that it raised.

    A part that raises is split if `should_split` accepts its exception, and then passed to `on_unreproduced` if
    neither half raises. Return whether `call` raised on `items`.
    """
    with ExceptionCapture() as capture:
        result = call(items)
    error = capture.error
    if error is None:
        yield items, result
    elif len(items) == 1 or not should_split(error):
        yield items, error
    elif isinstance(error, TooLong) and any(item in error.texts for item in items):
        for is_too_long, run in groupby(items, error.texts.__contains__):
            if is_too_long:
                yield from (([item], error) for item in run)
            else:
                yield from bisect_batch(list(run), call, should_split, on_unreproduced)
    else:
        middle, is_reproduced = len(items) // 2, False
        for half in (items[:middle], items[middle:]):
            is_reproduced |= yield from bisect_batch(half, call, should_split, on_unreproduced)
        if on_unreproduced and not is_reproduced:
            on_unreproduced(items, error)
    return error is not None


def find_first_change[T](items: Sequence[T], is_changed: Callable[[T], bool | None]) -> tuple[int, int]:
    """Return the indexes of an unchanged item and of a later changed one, with only untestable items between them.

    The first of `items` is unchanged and the last is changed. `is_changed` returns None for an untestable item.
    """
    indexes = list(range(len(items)))
    while len(indexes) > 2:
        middle = len(indexes) // 2
        outcome = is_changed(items[indexes[middle]])
        if outcome is None:
            del indexes[middle]
        else:
            indexes = indexes[: middle + 1] if outcome else indexes[middle:]
    return indexes[0], indexes[1]


def map_supported_texts[R](function: Callable[[Sequence[str]], Sequence[R]], texts: Sequence[str]) -> list[R | None]:
    """Return the result of the batch `function` for each of `texts`, or None where it raises `Unsupported`."""
    results: list[R | None] = []
    for _, outcome in bisect_batch(texts, function, lambda error: isinstance(error, Unsupported)):
        if isinstance(outcome, Unsupported):
            results.append(None)
        elif isinstance(outcome, BaseException):
            raise outcome
        else:
            results += outcome
    return results
