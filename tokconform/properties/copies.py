"""Properties of saved, pickled and deep copies of a tokenizer."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary, proxy

from tokconform.adapter_runtime.attribution import raise_if_internal_error
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported, describe_error
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.step_types import CopyKind
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.outputs import compare_entries
from tokconform.generators.samples import Samples
from tokconform.generators.workload import Workload
from tokconform.properties.registry import assume, register_property
from tokconform.properties.state_machine.clauses import add_sequence_clause
from tokconform.properties.state_machine.copying import copy_for_saving, create_copy, read_declarations
lazy from tokconform.comparison.pair import Pair
lazy from tokconform.properties.comparisons.runner import run_comparisons
lazy from tokconform.properties.conversations import adapt_conversation

_CONVERSATION = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Hello"},
]
_MAX_SPECIAL_TOKENS = 20
_OFFSETS_STRIDE = 5
"""Offsets are compared on every fifth text."""

_pairs: WeakKeyDictionary[TokenizerUnderTest, dict[tuple[str, CopyKind], Pair | BaseException]] = WeakKeyDictionary()
"""Keyed by tokenizer, then by its settings and the kind of copy."""


def _create_pair(tokenizer: TokenizerUnderTest, kind: CopyKind) -> Pair:
    directory = tempfile.TemporaryDirectory()
    earlier = (tokenizer.original or tokenizer).adapter
    overwrites = kind == "saved" and tokenizer.original
    source = copy_for_saving(tokenizer.adapter) if kind == "saved" else tokenizer.adapter
    adapter = create_copy(source, "overwritten" if overwrites else kind, lambda: directory.name, earlier)
    # A strong reference to `tokenizer` would keep it in `_pairs` forever.
    pair = Pair(TokenizerUnderTest(adapter), proxy(tokenizer), f"the {kind} copy")
    vars(pair)["directory"] = directory  # deleted when the pair is garbage-collected
    return pair


def _get_pair(tokenizer: TokenizerUnderTest, kind: CopyKind) -> Pair | BaseException:
    """Return the cached pair of a copy and `tokenizer`, or the exception that creating the copy raised."""
    pairs, key = _pairs.setdefault(tokenizer, {}), (repr(tokenizer.adapter.get_settings()), kind)
    if key not in pairs:
        with ExceptionCapture() as capture:
            pairs[key] = _create_pair(tokenizer, kind)
        if capture.error:
            raise_if_internal_error(capture.error)
            pairs[key] = capture.error.with_traceback(None)
    if isinstance(pairs[key], Unsupported):
        raise Unsupported(str(pairs[key]))
    return pairs[key]


def _compare_outputs(pair: Pair, argument: Samples | Input, *names: str) -> Iterator[Finding]:
    """Run the comparisons of `diff`. A cause names the output and its trigger, and neither side is the right one."""
    for finding in run_comparisons(pair, argument, names):
        yield replace(finding, cause="", symptom="", exact=False) if finding.output else finding


def _compare_copy_on_texts(tokenizer: TokenizerUnderTest, samples: Samples, kind: CopyKind) -> Iterator[Finding]:
    pair = _get_pair(tokenizer, kind)
    if isinstance(pair, BaseException):
        raise Unsupported("the tokenizer could not be copied")
    copy, message = pair.old, f"the ids are not those of {pair.old_name}"
    findings = _compare_columns(samples, "ids", copy.encode_plain_batch(samples.texts), samples.framed, message)
    if not findings:
        findings += _compare_outputs(pair, Samples(tokenizer, samples.texts[::_OFFSETS_STRIDE]), "same-offsets")
    with suppress(Unsupported):  # unlike `diff`, decode the same ids with both, since a checkpoint outputs those
        message = f"the same ids decode to another text with {pair.old_name}"
        expected = copy.decode_batch_without_cleanup(samples.ids)
        findings += _compare_columns(samples, "decoded", expected, samples.decoded, message)
    yield from findings


def _compare_columns(
    samples: Samples, output: str, expected_values: Sequence[Any], actual_values: Sequence[Any], message: str
) -> list[Finding]:
    rows = zip(samples.texts, expected_values, actual_values, strict=True)
    return [Finding(text, message, expected, actual, output) for text, expected, actual in rows if expected != actual]


def _generate_calls(workload: Workload) -> Iterator[Input]:
    text = workload.pools.build_sentence(3)
    yield from (Input(), Input(text, text), Input(messages=_CONVERSATION[1:]))
    if workload.effort.edge_case_rounds:
        yield Input(messages=_CONVERSATION[:2], options={"add_generation_prompt": True})
        for token in workload.pools.reserved[-_MAX_SPECIAL_TOKENS:]:
            yield Input(f"{text} {token}", decode_options={"skip_special_tokens": True})


def _compare_copy_on_input(tokenizer: TokenizerUnderTest, input: Input, kind: CopyKind) -> Iterator[Finding]:
    """Compare the outputs for `input`, or the vocabulary and settings if `input` has no text."""
    assume(not input.steps)
    pair = _get_pair(tokenizer, kind)
    if isinstance(pair, BaseException):
        message = f"creating a {kind} copy raised {describe_error(pair)}"
        yield Finding(input, message, cause=f"raises-{type(pair).__name__}")
    elif any(input.texts):
        call = adapt_conversation(tokenizer, input) if input.messages else input
        yield from (replace(finding, input_or_text=input) for finding in _compare_outputs(pair, call))
    else:
        for finding in run_comparisons(pair, Input(), ["same-vocabulary"]):
            yield replace(finding, input_or_text=input, cause="tokens")
        expected, actual = (read_declarations(side.adapter, tokenizer.adapter, kind) for side in (pair.new, pair.old))
        for name, entries in expected.items():
            message = f"the {kind} copy has different {name}"
            yield from compare_entries(input, entries, actual[name], message, str(name).replace(" ", "-"))


@register_property("save-load", bulk=False, copies=True)
def check_save_load(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    """A tokenizer obeys its loader's arguments, and has the same outputs, vocabulary and settings once reloaded."""
    return _compare_copy_on_texts(tokenizer, samples, "saved")


@check_save_load.also(inputs=_generate_calls, copies=True)
def check_saved_copy(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    return _compare_copy_on_input(tokenizer, input, "saved")


@register_property("pickle", bulk=False, copies=True)
def check_pickle(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    """A pickled or copied tokenizer has the same outputs, vocabulary and settings, and a deep copy is independent."""
    return _compare_copy_on_texts(tokenizer, samples, "pickled")


@check_pickle.also(inputs=_generate_calls, copies=True)
def check_pickled_copy(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    return _compare_copy_on_input(tokenizer, input, "pickled")


add_sequence_clause(check_save_load)
add_sequence_clause(check_pickle)
