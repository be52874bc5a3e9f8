"""The property of `text_target`. The properties of calls evaluate a target's truncation, padding and batches."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import BadOutput, ExceptionCapture
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.libraries.sentencepiece_model import load_sentencepiece_model
from tokconform.adapter_runtime.outputs import convert_to_plain_data
from tokconform.adapter_runtime.step_types import Call, CallMethod
from tokconform.adapter_runtime.steps import run_step, run_step_copy
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.outputs import compare_outputs, compare_values
from tokconform.generators.call_results import cache_by_owner
from tokconform.generators.calls import convert_to_target, list_calls
from tokconform.generators.step_sequences import create_failing_call
from tokconform.generators.workload import Workload
from tokconform.properties.calls import SHARES_CALLS, discard_on_error
from tokconform.properties.registry import assume, list_empty_input, register_property

_TARGET_OPTIONS = ("text_target", "text_pair_target", "max_target_length")
_IGNORED_LABEL = -100
"""A loss ignores this label, so a class may pad `labels` with it."""
_CALL_COUNT_WITHOUT_TARGET_MODE = 8
_MAX_ROW_COUNT = 300
_NO_TARGET_MODE_REASON = "the tokenizer encodes a target as any other text"


def _generate_joint_calls(workload: Workload) -> Iterator[Input]:
    """Yield the generated calls, each with targets that differ from its texts in length and in shape."""
    tokenizer, pools = workload.tokenizer, workload.pools
    assume(tokenizer.adapter.takes_targets, "the tokenizer takes no text_target")
    calls = [call for call in list_calls(workload) if not (call.is_split_into_words or call.added_tokens)]
    calls = [call.without_options("as_target", "return_overflowing_tokens", "stride") for call in calls]
    calls = [call for call in calls if (call.row_count or 0) <= _MAX_ROW_COUNT]
    if not tokenizer.adapter.has_target_mode:
        calls = calls[:_CALL_COUNT_WITHOUT_TARGET_MODE]
    for index, call in enumerate([Input(pools.words[0]), *calls]):
        texts = call.texts[::-1]
        target = call.map_texts(lambda row, _: f"{texts[row]} {pools.build_sentence((index + row) % 4, row)}".strip())  # noqa: B023
        sequences = [*target.sequences, target.sequences[0]][: 2 if index % 3 == 2 else 1]
        options: dict[str, object] = dict(zip(_TARGET_OPTIONS, sequences, strict=False))
        if index % 2 and "max_length" in call.options and "max_target_length" in tokenizer.adapter.options:
            options["max_target_length"] = 2 * call.options["max_length"]
        yield convert_to_target(tokenizer.adapter, call).without_options("as_target").with_options(**options)


@register_property("text-target", requirements=SHARES_CALLS, inputs=_generate_joint_calls, takes=("text", "batch"))
def check_labels(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """`labels` are the ids of `text_target` alone, from the target's model, and a target changes no other result."""
    first, second, max_length = (input.options.get(name) for name in _TARGET_OPTIONS)
    source = input.without_options(*_TARGET_OPTIONS)
    assume(first is not None and isinstance(first, str) == (input.row_count is None))
    assume(isinstance(first, str) or all(len(rows) == input.row_count for rows in (first, second) if rows is not None))
    fields = ("text", "pair") if isinstance(first, str) else ("batch", "pairs")
    target = source.with_fields(**dict(zip(fields, (first, second), strict=True)))
    if max_length is not None:
        assume("max_length" in input.options)
        target = target.with_options(max_length=max_length)
    with discard_on_error():  # the options are invalid for these texts on any side
        expected = convert_to_plain_data(tokenizer.run_plain(source))
        tokenizer.run_plain(target)
    with ExceptionCapture() as capture:
        expected["labels"] = convert_to_plain_data(tokenizer.run_plain(target.with_options(as_target=True))["ids"])
    if capture.error:
        tokenizer.run_plain(target.with_fields(options={"as_target": True}))
        assume(False)  # the property of the option that raises reports it
    outputs = tokenizer.run(input.with_fields(options={**tokenizer.adapter.plain_options, **input.options}))
    if "labels" not in outputs:
        raise BadOutput("a call with text and text_target returns no labels", "no-labels")
    if input.options.get("return_tensors") and not hasattr(outputs["labels"], "dtype"):
        yield Finding(input, "labels is not a tensor, contrary to return_tensors", symptom="labels-type")
    actual = convert_to_plain_data(outputs)
    actual["labels"] = _restore_padding(actual["labels"], tokenizer.adapter.special_ids.get("pad"))
    message = "a call with text and text_target differs from the calls with each alone"
    yield from compare_outputs(input, expected, actual, message)


def _restore_padding(labels: object, pad_id: int | None) -> object:
    if isinstance(labels, list):
        return [_restore_padding(label, pad_id) for label in labels]
    return pad_id if labels == _IGNORED_LABEL else labels


def _generate_targets(workload: Workload) -> Iterator[Input]:
    tokenizer = workload.tokenizer
    assume(tokenizer.adapter.has_target_mode, _NO_TARGET_MODE_REASON)
    sentences = [workload.pools.build_sentence(length, length) for length in range(1, 12)]
    words = [piece.strip() for piece in workload.pools.pieces[:: len(workload.pools.pieces) // 200 + 1]]
    for text in dict.fromkeys([*sentences, *words, *workload.edge_case_texts]):
        yield convert_to_target(tokenizer.adapter, Input(text))


@cache_by_owner
def _load_side_model(tokenizer: TokenizerUnderTest, side: str) -> tuple[str, Adapter, Mapping[str, int]] | None:
    """Return the file name, the SentencePiece model and the vocabulary of `side`, if it has a model of its own."""
    adapter = tokenizer.adapter
    path = adapter.find_side_file(side, ".spm", ".model")
    if not (path and (model := load_sentencepiece_model(path))):
        return None
    return Path(path).name, model, (adapter.target_vocabulary if side == "target" else None) or adapter.vocabulary


@check_labels.also(inputs=_generate_targets, takes=("text",))
def check_target_ids(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Compare each side with its own model, or else the target with the source, and decode the target."""
    adapter, text = tokenizer.adapter, input.texts[0]
    assume(adapter.has_target_mode and input.options == {"as_target": True} and input.pair is None)
    with discard_on_error():
        ids = {"source": tokenizer.encode_content(text)}
    ids["target"] = tokenizer.run_plain(input.with_options(add_special_tokens=False))["ids"]
    if not adapter.has_target_model:
        message = "the tokenizer has one model, but a text has other ids as a target than as a source"
        yield from compare_values(input, "ids", ids["source"], ids["target"], message, symptom="unlike-source")
        return
    # A class may normalize any other text before its model does.
    assume(text.isascii() and text.islower() and all(map(str.isalpha, text.split(" "))))
    assume(not tokenizer.reserved_tokens.has_match(text))
    for side, actual in ids.items():
        if side_model := _load_side_model(tokenizer, side):
            name, model, vocabulary = side_model
            expected = [vocabulary.get(token, tokenizer.tokens.unknown_id) for token in model.tokenize(text)]
            message = f"the ids of this {side} text are not those of the pieces of {name}"
            yield from compare_values(input, "", expected, actual, message, cause=f"{side}-model")
    if tokenizer.tokens.unknown_id not in ids["target"]:
        decoded = tokenizer.run_decode(ids["target"]).strip().lower()
        yield from compare_values(input, "decoded", text, decoded, "a target does not decode to its text")


def _check_pair_length(adapter: Adapter, target: Input) -> Iterator[Finding]:
    """Check that a pair has both texts, without which the properties of calls cannot infer its template."""
    single = target.with_options(add_special_tokens=False)
    pair = single.with_fields(pair=single.text)
    if "ids" not in run_step_copy(adapter, pair.without_options("as_target"))[0]:  # it takes no pairs
        return
    expected, actual = adapter.run_plain(single)["ids"] * 2, adapter.run_plain(pair)["ids"]
    yield from compare_values(pair, "ids", expected, actual, "a target pair lacks a text", cause="text-missing")


@check_labels.also(inputs=list_empty_input, shrinks=False, copies=True)
def check_target_mode(tokenizer: TokenizerUnderTest, _: Input) -> Iterator[Finding]:
    """Check that a target ends as a source does, and that no call leaves the tokenizer in target mode."""
    assume(tokenizer.adapter.has_target_mode, _NO_TARGET_MODE_REASON)
    text = " ".join([tokenizer.tokens.sample_word] * 5)
    target, adapter = convert_to_target(tokenizer.adapter, Input(text)), tokenizer.adapter.copy()
    adapter.set_settings(target.settings)
    source_ids, target_ids = (adapter.run_plain(call)["ids"] for call in (Input(text), target))
    eos_id = adapter.special_ids.get("eos")
    if eos_id in tokenizer.template.suffix and eos_id not in target_ids[-len(tokenizer.template.suffix) - 1 :]:
        message = "a source ends in EOS, but a target does not"
        yield Finding(target, message, actual=target_ids, output="ids", cause="no-eos")
    yield from _check_pair_length(adapter, target)
    probes: dict[str, Call] = {
        "encode": CallMethod("ids_of", [text]),
        "a call": Input(text, options=adapter.plain_options),
    }
    joint_call, failing_call = Input(text, options={"text_target": text}), create_failing_call(text, target.options)
    for cause, call in (("kept", target), ("kept", joint_call), ("after-error", failing_call)):
        for name, probe in probes.items():
            run_step(adapter, replace(call, settings={}))
            if (actual := next(iter(run_step(adapter, probe).values()))) != source_ids:
                message = f"after {call.as_python()}, {name} does not return the ids of a source"
                full_cause = f"target-mode-{cause}" if name == "encode" else f"call-in-target-mode-{cause}"
                yield Finding(target.without_options("as_target"), message, source_ids, actual, "ids", cause=full_cause)
