"""The expected result of truncation: the tokens that are kept, and those that overflow."""

from collections.abc import Sequence
from itertools import product

from tokconform.adapter_runtime.outputs import Outputs
from tokconform.reference_model.options import Truncation


class UntruncatedRow:
    """The outputs of one row before truncation, with the token indices of the template and of each sequence."""

    def __init__(self, outputs: Outputs, sequence_ids: Sequence[int | None]) -> None:
        self.outputs = {name: values for name, values in outputs.items() if len(values) == len(sequence_ids)}
        self.template_indices, self.first_indices, self.second_indices = (
            [index for index, actual in enumerate(sequence_ids) if actual == sequence_id]
            for sequence_id in (None, 0, 1)
        )

    def select_tokens(self, content_indices: Sequence[int]) -> Outputs:
        """Return the outputs for the template's tokens and the tokens at `content_indices`."""
        kept_indices = sorted([*self.template_indices, *content_indices])
        if len(kept_indices) == len(self.outputs["ids"]):
            return self.outputs
        return {name: list(map(values.__getitem__, kept_indices)) for name, values in self.outputs.items()}


def predict_truncations(row: UntruncatedRow, truncation: Truncation) -> list[Outputs]:
    """Return every valid truncation of `row`. There is none if the strategy cannot reach `max_length`."""
    return [
        row.select_tokens(
            _order_by_priority(row.first_indices, truncation)[:first_length]
            + _order_by_priority(row.second_indices, truncation)[:second_length]
        )
        for first_length, second_length in _list_allowed_lengths(row, truncation)
    ]


def predict_windows(row: UntruncatedRow, truncation: Truncation) -> list[list[Outputs]]:
    """Return every valid list of the windows of `row`. There is none if a window could not advance."""
    candidates = []
    for first_length, second_length in _list_allowed_lengths(row, truncation):
        first = _split_into_windows(row.first_indices, first_length, truncation)
        second = _split_into_windows(row.second_indices, second_length, truncation)
        if not (first and second):
            return []
        windows = [row.select_tokens(head + tail) for head, tail in product(first, second)]
        candidates.append(windows)
        if len(first) > 1 and len(second) > 1:  # tokenizers puts the rest of the first text's first window last
            candidates.append([windows[0], *windows[len(second) :], *windows[1 : len(second)]])
    return candidates


def predict_overflowing_ids(row: UntruncatedRow, truncation: Truncation) -> tuple[list[int], int]:
    """Return the removed ids with the `stride` kept ids next to them, and the number of removed ids."""
    first_length, second_length = _list_allowed_lengths(row, truncation)[0]
    indices, removed_count = [], 0
    for sequence_indices, length in ((row.first_indices, first_length), (row.second_indices, second_length)):
        if length < len(sequence_indices):
            indices += _order_by_priority(sequence_indices, truncation)[length - truncation.stride :]
            removed_count += len(sequence_indices) - length
    return [row.outputs["ids"][index] for index in sorted(indices)], removed_count


def _order_by_priority(indices: list[int], truncation: Truncation) -> list[int]:
    """Return `indices`, starting from the end that truncation keeps."""
    return indices[::-1] if truncation.side == "left" else indices


def _split_into_windows(indices: list[int], length: int, truncation: Truncation) -> list[list[int]]:
    if length == len(indices):
        return [indices]
    if truncation.stride >= length:
        return []
    indices = _order_by_priority(indices, truncation)
    starts = range(0, len(indices) - truncation.stride, length - truncation.stride)
    return [indices[start : start + length] for start in starts]


def _list_allowed_lengths(row: UntruncatedRow, truncation: Truncation) -> list[tuple[int, int]]:
    """Return the valid lengths of the two sequences of `row` after truncation."""
    first_length, second_length = len(row.first_indices), len(row.second_indices)
    if truncation.max_length is None or len(row.outputs["ids"]) <= truncation.max_length:
        return [(first_length, second_length)]
    capacity = truncation.max_length - len(row.template_indices)
    if capacity <= 0:
        return []
    first_truncated = (capacity - second_length, second_length)
    second_truncated = (first_length, capacity - first_length)
    if truncation.strategy == "only_first":
        return [first_truncated] if capacity > second_length else []
    if truncation.strategy == "only_second":
        return [second_truncated] if capacity > first_length and second_length > 0 else []
    if min(first_length, second_length) * 2 <= capacity:
        return [second_truncated if first_length < second_length else first_truncated]
    # With `longest_first` and an odd capacity, libraries differ on which text keeps the extra token.
    half = capacity // 2
    return list(dict.fromkeys([(half, capacity - half), (capacity - half, half)]))
