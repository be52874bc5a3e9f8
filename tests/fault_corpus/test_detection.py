"""Every fault in the corpus is detected at the default effort or below, and every conforming tokenizer passes."""

import math
import os
from functools import cached_property, partial
from zlib import crc32

import pytest

from tests.fault_corpus import CONFORMING, FAULTS
from tokconform import check
from tokconform.generators.workload import Workload
from tokconform.properties import PROPERTIES

MAX_FLAKE_PROBABILITY = 1e-7
BULK_SHARD_COUNT = 6
"""Each conforming tokenizer gets one shard of the bulk texts. FULL_CONFORMING_TESTS=1 runs the whole default check."""
TEXT_PROPERTIES = [
    "matches-files",
    "round-trip",
    "nothing-lost",
    "reencode-stable",
    "offsets-*",
    "stream-*",
    "length-*",
]
TOKEN_PROPERTIES = ["added-token-*", "*special*", "vocabulary-*", "round-trip"]
STATE_PROPERTIES = ["stateless", "pickle", "save-load", "thread-safe", "methods-agree"]
VARIANT_PROPERTIES = {
    **dict.fromkeys(["build_gpt2_chat", "build_renamed_roles_chat", "build_alternating_roles_chat"], ("chat-*",)),
    **dict.fromkeys(["build_right_aligned_digit_groups", "build_cross_word_merges"], TEXT_PROPERTIES),
    **dict.fromkeys(
        ["build_llama_3", "build_qwen", "build_gemma", "build_t5", "build_byte_bpe_backend"], TEXT_PROPERTIES
    ),
    **dict.fromkeys(["build_gpt2_with_added_words", "build_gpt2_with_split_special_tokens"], TOKEN_PROPERTIES),
    **dict.fromkeys(["build_call_counting_tokenizer", "build_locking_proxy"], STATE_PROPERTIES),
    "build_classifier_last_tokenizer": ("padding", "truncation", "*framing", "overflow-windows"),
    **dict.fromkeys(["build_left_sided_qwen", "build_wordpiece_backend"], ("padding", "truncation", "*framing")),
}
"""The properties in which a tokenizer differs from another of the corpus. The rest run on it at quick effort."""


def is_reproduced(fault, predicate):
    """Call `predicate` until it is true, often enough that a chance miss is below `MAX_FLAKE_PROBABILITY`."""
    max_attempts = 1
    if fault.min_reproduction_probability < 1:
        max_attempts = math.ceil(math.log(MAX_FLAKE_PROBABILITY, 1 - fault.min_reproduction_probability))
    return any(predicate() for _ in range(max_attempts))


@pytest.mark.parametrize("name", CONFORMING)
def test_conforming_tokenizer_passes(name, tmp_path, monkeypatch):
    tokenizer = CONFORMING[name](tmp_path)
    if os.environ.get("FULL_CONFORMING_TESTS"):
        results = check(tokenizer).results
    else:
        batch_slice = slice(crc32(name.encode()) % BULK_SHARD_COUNT, None, BULK_SHARD_COUNT)
        get_batches = Workload.bulk_batches.func
        bulk_batches = cached_property(lambda workload: get_batches(workload)[batch_slice])
        bulk_batches.__set_name__(Workload, "bulk_batches")
        monkeypatch.setattr(Workload, "bulk_batches", bulk_batches)
        results = check(tokenizer, only=VARIANT_PROPERTIES.get(name, ())).results
        if name in VARIANT_PROPERTIES:
            results = [*results, *check(tokenizer, effort="quick").results]
    assert [(result.id, result.findings[0].cause) for result in results if result.is_failure()] == []
    assert [(result.id, result.reason) for result in results if result.status == "error"] == []
    assert sum(bool(result.checked) for result in results) >= 10


@pytest.mark.parametrize("name", [name for name, fault in FAULTS.items() if fault.is_present])
def test_fault_is_present(name, tmp_path):
    fault = FAULTS[name]
    tokenizer = fault.build(tmp_path)
    assert is_reproduced(fault, lambda: fault.is_present(tokenizer))


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_detected_and_its_case_reproduces_it(name, tmp_path, monkeypatch):
    fault = FAULTS[name]
    tokenizer_directory = tmp_path / "tokenizer"
    tokenizer_directory.mkdir()
    tokenizer = fault.build(tokenizer_directory)
    expected_status = "warned" if fault.is_warning or PROPERTIES[fault.detected_by].hazard else "failed"
    run_check = partial(check, tokenizer, only=fault.detected_by, effort=fault.effort)
    with monkeypatch.context() as patch:  # a subset of the inputs detects most faults, in a fraction of the time
        patch.setattr(Workload, "bulk_batches", [])
        result = run_check()[fault.detected_by]
    if result.status != expected_status:
        result = run_check()[fault.detected_by]
    assert result.status == expected_status

    finding = result.findings[0]
    if finding.case and "only-among-other-texts" not in finding.cause:
        suite_path = tmp_path / "finding.tok.yaml"
        suite_path.write_text(f"properties: none\ncases:\n{finding.case}", "utf-8")
        assert is_reproduced(fault, lambda: check(suite_path, tokenizer=tokenizer).exit_status == 1)


def test_every_property_detects_a_fault():
    """Hazards, which only warn, are tested on real models, and the properties of a corpus in tests/corpus."""
    required_ids = {
        property_id
        for property_id, definition in PROPERTIES.items()
        if not (definition.hazard or definition.requirements.measures_corpus)
    }
    assert {fault.detected_by for fault in FAULTS.values()} >= required_ids
