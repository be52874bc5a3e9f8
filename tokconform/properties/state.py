"""Properties of state: no call affects the result of a later or a concurrent call."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.steps import run_interleaved_steps, run_step
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.check_requirements import CheckRequirements
from tokconform.comparison.outputs import compare_entries
from tokconform.generators.workload import Workload
from tokconform.properties.added_tokens import check_added_token_atomic
from tokconform.properties.registry import assume, register_property
from tokconform.properties.state_machine.clauses import add_sequence_clause, check_sequence, generate_sequences
from tokconform.properties.state_machine.copying import copy_for_saving, get_reduced_copy
from tokconform.properties.vocabulary import check_vocabulary_size

_MAX_INTERLEAVINGS = 120


@register_property(
    "stateless",
    inputs=partial(generate_sequences, "stateless"),
    takes=("steps",),
    copies=True,
    requirements=CheckRequirements(needs_unmodified_tokenizer=True, is_reported_last=True),
)
def check_stateless(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Results and saved files depend only on the settings and tokens, not on earlier calls or on other instances."""
    return check_sequence("stateless", tokenizer, input)


add_sequence_clause(check_vocabulary_size)
add_sequence_clause(check_added_token_atomic)


def _save_and_read_files(adapter: Adapter) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as directory:
        adapter.save(directory)
        return {path.name: path.read_bytes() for path in Path(directory).iterdir() if path.is_file()}


def _parse_saved_file(files: dict[str, bytes], name: str) -> Any:
    return json.loads(files[name]) if name.endswith(".json") else {"content": files.get(name)}


def _generate_truncating_step(workload: Workload) -> Iterator[Input]:
    yield Input(steps=[Input(workload.pools.build_sentence(12), options={"truncation": True, "max_length": 6})])


@check_stateless.also(inputs=_generate_truncating_step, takes=("steps",), shrinks=False, copies=True)
def check_saved_files_unchanged(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    calls = [step for step in input.steps if isinstance(step, Input) and step.text is not None]
    assume(calls and len(calls) == len(input.steps))
    adapter = copy_for_saving((get_reduced_copy(tokenizer) or tokenizer).adapter)
    adapter.run(Input(tokenizer.tokens.sample_word))
    files_before = _save_and_read_files(adapter)
    for call in calls:
        adapter.run(call)
    files_after = _save_and_read_files(adapter)
    adapter.run(Input(tokenizer.tokens.sample_word))
    for name, content in files_before.items():
        if content == files_after.get(name):
            continue
        expected, actual = _parse_saved_file(files_before, name), _parse_saved_file(files_after, name)
        changed_keys = [key for key in {**expected, **actual} if expected.get(key) != actual.get(key)]
        cause = "-".join(["saves", *changed_keys])
        yield from compare_entries(input, expected, actual, f"this call changes the saved {name}", cause)


def _generate_concurrent_calls(workload: Workload) -> Iterator[Input]:
    tokenizer = workload.tokenizer
    first = Input(workload.pools.build_sentence(12, 0), options=tokenizer.adapter.plain_options)
    second = Input(workload.pools.build_sentence(9, 1), options=tokenizer.adapter.plain_options)
    yield Input(steps=[first, second])
    yield Input(steps=[replace(call, text=None, batch=call.texts * 2) for call in (first, second)])
    yield Input(steps=[Input(ids=tokenizer.encode_content(call.texts[0])) for call in (first, second)])
    yield Input(steps=[first.with_options(truncation=True, max_length=length) for length in (6, 8)])
    yield Input(steps=[first, first.with_options(padding="max_length", max_length=60)])
    yield Input(steps=[first, first.with_options(add_special_tokens=False)])
    if workload.effort.edge_case_rounds:
        yield Input(steps=[Input(messages=[{"role": "user", "content": call.text}]) for call in (first, second)])


@register_property(
    "thread-safe",
    requirements=CheckRequirements(is_timing_dependent=True),
    inputs=_generate_concurrent_calls,
    takes=("steps",),
    shrinks=False,
)
def check_thread_safe(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Concurrent calls from two threads return the same results as sequential calls."""
    assume(tokenizer.adapter.in_process, "the tokenizer runs in another process, whose threads cannot be paused")
    first, second = (step for step in input.steps if isinstance(step, Input))
    expected = [run_step(tokenizer.adapter, step) for step in (first, second)]
    assume(expected == [run_step(tokenizer.adapter, step) for step in (first, second)])
    assume(not any("raises" in outputs for outputs in expected))
    _, event_count = run_interleaved_steps(tokenizer.adapter, first, second, pause_index=0)
    pause_indices = set(range(1, event_count + 1, event_count // _MAX_INTERLEAVINGS + 1))
    if tokenizer.adapter.input_format.word_parameters:  # most events are in its loop over the tokens, after the setup
        pause_indices.update(range(1, min(event_count, _MAX_INTERLEAVINGS)))
    for pause_index in sorted(pause_indices):
        actual, _ = run_interleaved_steps(tokenizer.adapter, first, second, pause_index)
        if actual != expected:
            message = "a result changes when a second thread calls the tokenizer during the first call"
            yield Finding(input, message, expected, actual, cause=_get_race_cause(first, second))
            return


def _get_race_cause(first: Input, second: Input) -> str:
    """Return the option that `second` sets, or else the operation of `first`."""
    for name, value in second.options.items():
        if name == "add_special_tokens" or (value and name != "max_length"):
            return name
    if first.messages:
        return "chat"
    return "encode" if first.ids is None else "decode"
