"""The source of each token of a call's result: its row, and its index before truncation and padding."""

from collections.abc import Sequence
from dataclasses import dataclass

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.calls import CallResult
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import Outputs
from tokconform.reference_model.options import read_padding, read_truncation
from tokconform.reference_model.padding import predict_padded_rows
from tokconform.reference_model.truncation import UntruncatedRow, predict_truncations, predict_windows

type TokenRow = tuple[list[int], Sequence[int | None]]
"""The ids and the sequence ids of a row before truncation."""


@dataclass(frozen=True)
class Window:
    row_index: int
    ids: list[int]
    indices: list[int | None]
    """The index of each token in the untruncated row, or None for padding."""


def predict_sources(
    adapter: Adapter, input: Input, rows: Sequence[TokenRow], actual: CallResult | None
) -> list[Window]:
    """Return the expected windows of `rows`. Among several valid results, select the one with the ids of `actual`.

    Return no windows if no result is valid, or if the ids do not determine the sources.
    """
    truncation, padding = read_truncation(adapter, input), read_padding(adapter, input)
    if truncation is None or (padding is None and input.options.get("padding")):
        return []
    has_windows = "overflow_to_sample_mapping" in actual.row_fields if actual else truncation.stride > 0
    windows: list[Outputs] = []
    row_indices: list[int] = []
    for row_index, (ids, sequence_ids) in enumerate(rows):
        row = UntruncatedRow({"ids": ids, "word_ids": list(range(len(ids)))}, sequence_ids)  # padded with None
        candidates = [[window] for window in predict_truncations(row, truncation)]
        if has_windows:
            candidates = predict_windows(row, truncation)
        actual_rows = actual.rows[len(windows) :] if actual else []
        is_left_padded = bool(padding and padding.side == "left")
        matching = [candidate for candidate in candidates if _has_same_ids(candidate, actual_rows, is_left_padded)]
        matching = matching or candidates[:1]
        if not matching or (actual and matching.count(matching[0]) < len(matching)):
            return []
        windows += matching[0]
        row_indices += [row_index] * len(matching[0])
    if padding:
        windows = predict_padded_rows(windows, padding, adapter.special_ids.get("pad", 0), 0)
    return [
        Window(index, window["ids"], window["word_ids"]) for index, window in zip(row_indices, windows, strict=True)
    ]


def _has_same_ids(windows: Sequence[Outputs], actual_rows: Sequence[Outputs], is_left_padded: bool) -> bool:
    step = -1 if is_left_padded else 1
    pairs = zip(windows, actual_rows, strict=False)
    return all(window["ids"][::step] == actual["ids"][::step][: len(window["ids"])] for window, actual in pairs)
