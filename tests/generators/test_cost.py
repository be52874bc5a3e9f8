"""The inputs that `linear-time` measures."""

import time

from tests.byte_tokenizer import ByteTokenizer
from tokconform import check, load
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators import cost


def test_cache_cannot_serve_a_batch_from_an_earlier_one():
    batches = []

    class RecordingTokenizer(ByteTokenizer):
        def encode_batch(self, texts):
            batches.append(texts)
            return list(map(self.encode, texts))

    cost.measure_cost(TokenizerUnderTest(load(RecordingTokenizer())), "encode", cost.ROWS_UNIT)
    first, second = [batch for batch in batches if len(batch) > 10][:2]
    assert set(first).isdisjoint(second)


def measure_with_simulated_clock(monkeypatch, operation, get_seconds, resolution):
    """Return the measurement and the longest text, if encoding a text takes `get_seconds(length)`."""
    lengths = []

    class RecordingTokenizer(ByteTokenizer):
        def encode(self, text):
            lengths.append(len(text))
            return super().encode(text)

    tokenizer = TokenizerUnderTest(load(RecordingTokenizer()))
    assert tokenizer.ids_of(tokenizer.tokens.sample_word)
    lengths.clear()
    monkeypatch.setattr(time, "process_time", lambda: sum(map(get_seconds, lengths)) // resolution * resolution)
    return cost.measure_cost(tokenizer, operation, cost.LETTERS_UNIT), max(lengths)


def test_slow_encode_ends_the_measurement_of_decode(monkeypatch):
    _, max_length = measure_with_simulated_clock(monkeypatch, "decode", lambda length: length**2 / 1e6, 1e-9)
    assert max_length < 4_000


def test_coarse_clock_does_not_prolong_the_measurement(monkeypatch):
    measurement, max_length = measure_with_simulated_clock(monkeypatch, "encode", lambda length: length / 5e5, 1 / 64)
    assert measurement.superlinear_size is None
    assert max_length < 40_000


def test_coarse_clock_shows_quadratic_time(monkeypatch):
    measurement, _ = measure_with_simulated_clock(monkeypatch, "encode", lambda length: length**2 / 4e8, 1 / 64)
    assert measurement.superlinear_size


def test_slow_tokenizer_fails_without_the_other_checks(monkeypatch):
    id_counts = []

    class RecordingTokenizer(ByteTokenizer):
        def decode(self, ids):
            id_counts.append(len(ids))
            return super().decode(ids)

    monkeypatch.setattr(time, "process_time", lambda: sum(id_counts) / 1_000)
    report = check(RecordingTokenizer())
    assert (report.exit_status, [finding.cause for finding in report["linear-time"].findings]) == (1, ["decode-slow"])
    assert "decode is too slow" in report["round-trip"].reason
    assert sum(id_counts) < 20_000
    assert check(RecordingTokenizer(), only="round-trip", effort="quick").exit_status == 0
