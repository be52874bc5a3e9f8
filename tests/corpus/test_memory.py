"""The checks of a corpus share the encodings of a chunk, but do not keep all those of a very long row."""

import weakref
from collections import Counter

from tests.corpus.adapters import ByteAdapter
from tests.corpus.inputs import write_lines
from tokconform import check, diff
from tokconform.generators.samples import Samples
from tokconform.runner import chunk_state


class CountingAdapter(ByteAdapter):
    def __init__(self):
        super().__init__()
        self.encode_counts, self.decoded_texts = Counter(), set()

    def encode(self, text):
        self.encode_counts[text] += 1
        return super().encode(text)

    def decode(self, ids):
        self.decoded_texts.add(text := super().decode(ids))
        return text


def test_comparison_of_ids_encodes_each_row_once_and_decodes_none(tmp_path):
    rows, sides = [f"row {index}" for index in range(50)], (CountingAdapter(), CountingAdapter())
    assert diff(*sides, corpus=write_lines(tmp_path / "a.txt", rows), only="same-ids").corpus.differing == 0
    for side in sides:
        assert {side.encode_counts[row] for row in rows} == {1}
        assert side.decoded_texts.isdisjoint(rows)


def test_encodings_of_long_row_are_freed(tmp_path, monkeypatch):
    live_samples, live_counts = weakref.WeakSet(), []

    def create_samples(*args):
        live_samples.add(samples := Samples(*args))
        live_counts.append(len(live_samples))
        return samples

    monkeypatch.setattr(chunk_state, "Samples", create_samples)
    monkeypatch.setattr(chunk_state, "_MAX_BATCH_CHARACTERS", 100_000)
    monkeypatch.setattr(chunk_state, "_MAX_SHARED_CHARACTERS", 100_000)
    corpus = write_lines(tmp_path / "a.txt", ["water " * 150_000])
    assert check(ByteAdapter(), only="round-trip", corpus=corpus, effort="quick")["round-trip"].checked == 1
    assert len(live_counts) > 10 and max(live_counts) <= 5
