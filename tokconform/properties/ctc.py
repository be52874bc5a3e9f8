"""The property of decoding the frames of a CTC model."""

import random
from collections.abc import Iterator, Sequence
from itertools import cycle, islice, product
from typing import Any

from tokconform.adapter_runtime.ctc import CtcTokens, find_ctc_tokens
from tokconform.adapter_runtime.errors import BadOutput, Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inference.token_text import remove_whitespace
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.outputs import convert_to_plain_data
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.call_results import cache_by_owner
from tokconform.generators.decoding_calls import list_batches
from tokconform.generators.workload import Workload
from tokconform.properties.decoding import check_decoders_agree
from tokconform.properties.registry import PROPERTIES, assume, register_property
from tokconform.reference_model.ctc import Span, collapse_frames, join_words

_OPTIONS = ({"group_tokens": True}, {"group_tokens": False}, {"skip_special_tokens": True})
_OFFSET_UNITS = ("char", "word")
_MAX_BATCHED_FRAMES = 40
_RANDOM_INPUT_COUNT = 40


@cache_by_owner
def _require_ctc_tokens(tokenizer: TokenizerUnderTest) -> CtcTokens:
    if ctc := find_ctc_tokens(tokenizer.adapter):
        return ctc
    raise Unsupported("the tokenizer does not decode CTC frames")


def _generate_frames(workload: Workload, tokenizer: TokenizerUnderTest) -> Iterator[list[int]]:
    """Yield every short sequence of the kinds of frames, every token repeated, random runs, and every size."""
    ctc, tokens, rounds = _require_ctc_tokens(tokenizer), tokenizer.tokens, workload.effort.edge_case_rounds
    token_ids = [id for id in {**tokens.texts_by_id, **tokens.added_tokens} if id not in tokens.control_ids]
    token_ids = [id for id in token_ids if id not in (ctc.blank_id, ctc.delimiter_id)]
    assume(len(token_ids) > 1)
    first, second = token_ids[:2]
    kinds = [id for id in (first, ctc.blank_id, second, ctc.delimiter_id) if id is not None]
    for length in range(5 if rounds else 4):
        yield from map(list, product(kinds, repeat=length))
    for id in [*token_ids[:: len(token_ids) // 200 + 1], *sorted(tokens.control_ids)[:8]]:
        yield [first, id, id, ctc.blank_id, id, first]
    generator = random.Random(workload.seed)
    for _ in range(_RANDOM_INPUT_COUNT * max(rounds, 1)):
        ids = generator.choices([*kinds * 2, *generator.choices(token_ids, k=4)], k=generator.randint(4, 12))
        yield [id for id in ids for _ in range(generator.randint(1, 4))]
    period = [first, first, first, ctc.blank_id, ctc.blank_id, first, first, *kinds[2:]]
    for size in workload.list_sizes("ids"):  # a run crosses each index, at which a decoder may split its input
        yield from ([second, *[id] * size, second] for id in kinds[:2])
        yield list(islice(cycle(period), size))


@cache_by_owner
def _list_inputs(workload: Workload) -> list[Input]:
    tokenizer = workload.tokenizer
    inputs: list[Input] = []
    if not find_ctc_tokens(tokenizer.adapter):
        return []
    option_sets = [options for options in _OPTIONS if options.keys() <= set(tokenizer.adapter.decode_options)]
    for index, ids in enumerate(_generate_frames(workload, tokenizer)):
        selected_options = option_sets if len(ids) <= _MAX_BATCHED_FRAMES else option_sets[index % 3 :][:1]
        inputs += (Input(ids=ids, decode_options=options) for options in ({}, *selected_options))
    for language in tokenizer.adapter.vocabulary_languages[:4]:
        input = Input(settings={"target_lang": language})
        with tokenizer.use_variant(input) as variant:
            inputs += (input.with_fields(ids=ids) for ids in _generate_frames(workload, variant) if len(ids) == 6)
    return inputs


def _generate_inputs(workload: Workload) -> list[Input]:
    _require_ctc_tokens(workload.tokenizer)
    return _list_inputs(workload)


def _decode_spans(tokenizer: TokenizerUnderTest, spans: Sequence[Span[int]]) -> list[Span[str]]:
    """Replace each id with its text, in lowercase, since a class may change the case of its output."""
    ctc, texts, pieces = _require_ctc_tokens(tokenizer), tokenizer.tokens.texts_by_id, tokenizer.adapter.pieces
    assume(all(span.value in pieces for span in spans))
    return [
        Span(ctc.delimiter_text if id == ctc.delimiter_id else texts.get(id, pieces[id]).lower(), start, end)
        for id, start, end in spans
    ]


def _is_text_of_spans(tokenizer: TokenizerUnderTest, spans: Sequence[Span[int]], decoded: str) -> bool:
    """Compare the spaces between words only if the encoder agrees with them: a class may put one after each token."""
    expected = "".join(span.value for span in _decode_spans(tokenizer, spans))
    if decoded.lower().split() == expected.split():
        return True
    if remove_whitespace(decoded.lower()) != remove_whitespace(expected):
        return False
    delimiter_id = _require_ctc_tokens(tokenizer).delimiter_id
    ids = [span.value for span in spans if span.value != delimiter_id]
    if not all(id in tokenizer.tokens.texts_by_id for id in ids):
        return True
    text = "".join(tokenizer.tokens.texts_by_id.get(span.value, " ") for span in spans)
    is_reencoded = [id for id in tokenizer.encode_content(text.strip()) if id != delimiter_id] == ids
    return not is_reencoded or "filter_word_delimiter_token" in tokenizer.adapter.decode_options


@register_property("ctc-decoding", inputs=_generate_inputs, takes=("ids",))
def check_ctc_decoding(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """CTC decoding merges repeated tokens unless a blank separates them, and its offsets are their frames."""
    ctc, ids = _require_ctc_tokens(tokenizer), list(input.ids or ())
    options = {**tokenizer.adapter.plain_decode_options, **input.decode_options}
    if "group_tokens" not in input.decode_options:
        options.pop("group_tokens", None)
    skipped_ids = tokenizer.tokens.control_ids - {ctc.delimiter_id} if options.get("skip_special_tokens") else set()

    def predict_spans(ids_removed_first: set[int]) -> list[Span[int]]:
        frames = [id for id in ids if id not in ids_removed_first]
        spans = collapse_frames(frames, ctc.blank_id, options.get("group_tokens", True))
        return [span for span in spans if span.value not in skipped_ids]

    decoded, spans = tokenizer.run_decode(ids, **options), predict_spans(set())
    # Whether a skipped token other than the blank separates a repetition is a matter of design.
    candidates = spans, predict_spans(skipped_ids - {ctc.blank_id})
    if any(_is_text_of_spans(tokenizer, candidate, decoded) for candidate in candidates):
        if not skipped_ids:
            yield from islice(_check_offsets(tokenizer, input, options), 1)
        return
    is_blank_skipped = ctc.blank_id in skipped_ids and _is_text_of_spans(tokenizer, predict_spans(skipped_ids), decoded)
    pieces = tokenizer.adapter.pieces
    expected = "".join(ctc.delimiter_text if span.value == ctc.delimiter_id else pieces[span.value] for span in spans)
    message = f"the frames {' '.join(pieces.get(id, str(id)) for id in ids[:12])} do not decode to their CTC transcript"
    cause = "blank-skipped-before-merging" if is_blank_skipped else ""
    yield Finding(input, message, expected.replace("▁", " ").strip(), decoded, "decoded", cause=cause)


def _predict_offsets(tokenizer: TokenizerUnderTest, ids: Sequence[int], unit: str, options: Options) -> list[Any]:
    ctc = _require_ctc_tokens(tokenizer)
    spans = collapse_frames(ids, ctc.blank_id, options.get("group_tokens", True))
    if "filter_word_delimiter_token" in tokenizer.adapter.decode_options:
        spans = [span for span in spans if span.value != ctc.delimiter_id]
    characters = _decode_spans(tokenizer, spans)
    return list(map(list, characters if unit == "char" else join_words(characters, ctc.delimiter_text)))


def _read_offsets(offsets: Any, unit: str) -> list[Any]:
    try:
        return [[entry[unit].lower(), entry["start_offset"], entry["end_offset"]] for entry in offsets]
    except KeyError, TypeError:
        raise BadOutput(f"{unit}_offsets is not a list of {unit}, start_offset and end_offset", "offsets") from None


def _check_offsets(tokenizer: TokenizerUnderTest, input: Input, options: Options) -> Iterator[Finding]:
    """Request each kind of offsets alone and together, from `decode` and from `batch_decode`."""
    adapter, ids = tokenizer.adapter, list(input.ids or ())
    units = [unit for unit in _OFFSET_UNITS if f"output_{unit}_offsets" in adapter.decode_options]
    if not (units and adapter.names_its_outputs):
        return
    batch = list_batches(ids, _require_ctc_tokens(tokenizer).blank_id)[2] if len(ids) <= _MAX_BATCHED_FRAMES else [ids]
    texts = tokenizer.run_decode_batch(batch, **options)
    for requested_units in dict.fromkeys([*((unit,) for unit in units), tuple(units)]):
        all_options = {**options, **{f"output_{unit}_offsets": True for unit in requested_units}}
        single = convert_to_plain_data(adapter.decode(ids, **all_options))
        batched = convert_to_plain_data(adapter.decode_batch(batch, **all_options))
        if not (isinstance(single, dict) and isinstance(batched, dict)):
            raise BadOutput(f"decoding with output_{requested_units[0]}_offsets returns no offsets", "offsets")
        if batched.get("text") != texts:
            message = "requesting offsets changes the text"
            yield Finding(input, message, texts, batched.get("text"), cause="offsets-text")
        for unit in requested_units:
            name = f"{unit}_offsets"
            results = ("decode", [ids], [single.get(name)]), ("batch_decode", batch, batched.get(name) or ())
            for method, rows, offsets in results:
                expected = [_predict_offsets(tokenizer, row, unit, options) for row in rows]
                if (actual := [_read_offsets(row, unit) for row in offsets]) != expected:
                    message = f"the {name} that {method} returns for {str(rows)[:80]} are not the frames of each {unit}"
                    yield Finding(input, message, expected, actual, symptom=f"{unit}-offsets")


PROPERTIES["batch-equals-single"].also(inputs=_list_inputs, takes=("ids",))(check_decoders_agree)
