"""Run the calls of a sequence of steps.

These functions depend on object identity or on threads, so they must run in the tokenizer's process.
"""

from __future__ import annotations

import pickle
import sys
import threading
from collections.abc import Sequence
from itertools import zip_longest
from types import FrameType
from typing import Any

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.dispatch import run_in_owning_process
from tokconform.adapter_runtime.errors import ExceptionCapture, NotEvaluated, Unsupported
from tokconform.adapter_runtime.outputs import Outputs, convert_to_plain_data, is_sequence
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.step_types import Call, CallMethod


@run_in_owning_process
def run_step(adapter: Adapter, call: Call) -> Outputs:
    """Return the outputs of `call` in built-in types, or the name of its exception as the output `raises`.

    Clear the lists that the tokenizer returned, to expose a cache that shares them.
    """
    with ExceptionCapture() as capture:
        outputs = _call_adapter(adapter, call)
        result: Outputs = convert_to_plain_data(outputs)
        _clear_lists(list(outputs.values()), has_rows=any(map(is_sequence, result.get("ids", [])[:1])))
        return result
    if isinstance(capture.error, Unsupported | NotEvaluated | MemoryError):
        raise capture.error
    return {"raises": type(capture.error).__name__}


def _call_adapter(adapter: Adapter, call: Call) -> Outputs:
    if isinstance(call, CallMethod):
        journal.record_heartbeat()
        return {call.name: getattr(adapter, call.name)(*call.args)}
    if call.ids is not None:
        return {"decoded": adapter.run_decode(call.ids, **call.decode_options)}
    outputs = dict(adapter.run(call))
    if call.is_single_text_only:
        outputs["encode"] = adapter.ids_of(call.texts[0])
    if call.decode_options:
        ids = convert_to_plain_data(outputs["ids"])
        outputs["decoded"] = call_if_supported(lambda: adapter.run_decode(ids, **call.decode_options))
    return outputs


def _clear_lists(values: list[Any], has_rows: bool) -> None:
    """Clear each list and its rows, but not the value of one token: transformers shares its padding box."""
    for value in values:
        if isinstance(value, list):
            if has_rows:
                _clear_lists(value, has_rows=False)
            value.clear()


@run_in_owning_process
def run_step_copy(adapter: Adapter, call: Call) -> tuple[Outputs, Call]:
    """Run a deep copy of `call`. Return the outputs, which are empty if it is unsupported, and that copy."""
    call_copy = pickle.loads(pickle.dumps(call))  # several times as fast as `deepcopy`
    return call_if_supported(lambda: run_step(adapter, call_copy)) or {}, call_copy


@run_in_owning_process
def run_steps(adapter: Adapter, calls: Sequence[Call]) -> list[Outputs]:
    return [run_step_copy(adapter, call)[0] for call in calls]


@run_in_owning_process
def encode_texts_twice(adapter: Adapter, texts: Sequence[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the ids of each text, and then again in reverse order, so that a bounded cache has hits and misses."""
    first, second = (
        {text: run_step(adapter, CallMethod("ids_of", [text])) for text in order} for order in (texts, texts[::-1])
    )
    return first, second


@run_in_owning_process
def decode_streams_twice(adapter: Adapter, rows: Sequence[Sequence[int]]) -> tuple[dict[int, str], dict[int, str]]:
    """Return the streamed text by row index: first one stream after the other, then with the streams interleaved."""
    sequential = {index: "".join(adapter.open_stream(list(ids))) for index, ids in enumerate(rows)}
    interleaved = dict.fromkeys(sequential, "")
    for chunks in zip_longest(*(adapter.open_stream(list(ids)) for ids in rows), fillvalue=""):
        for index, chunk in enumerate(chunks):
            interleaved[index] += chunk
    return sequential, interleaved


@run_in_owning_process
def run_interleaved_steps(
    adapter: Adapter, paused_step: Call, concurrent_step: Call, pause_index: int
) -> tuple[list[Any], int]:
    """Pause `paused_step` at function entry or exit number `pause_index`, and run `concurrent_step` in a thread.

    Return both results and the number of entries and exits. `pause_index` counts from 1, so 0 only counts them.
    """
    results: list[Any] = [None, None]
    event_count = 0

    def run_concurrent_step() -> None:
        results[1] = run_step(adapter, concurrent_step)

    thread = threading.Thread(target=run_concurrent_step, daemon=True)

    def handle_profile_event(frame: FrameType, *_: Any) -> None:
        nonlocal event_count
        if not frame.f_globals.get("__name__", "").startswith(("tokconform.", "dataclasses")):
            event_count += 1
            if event_count == pause_index:
                thread.start()
                thread.join(0.01)  # it may be waiting for a lock that the first call has acquired

    profiler = sys.getprofile()
    sys.setprofile(handle_profile_event)
    try:
        results[0] = run_step(adapter, paused_step)
    finally:
        sys.setprofile(profiler if callable(profiler) else None)
    if thread.ident is None:
        thread.start()
    thread.join()
    return results, event_count
