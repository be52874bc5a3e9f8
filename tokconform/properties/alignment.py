"""Properties of alignment: offsets, word ids and sequence ids map each token to its source text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress, islice, pairwise
from typing import NamedTuple

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inference.token_text import remove_whitespace
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import Outputs
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.outputs import compare_values
from tokconform.generators.call_factors import is_shape_supported
from tokconform.generators.call_results import Call, encode_sequences, get_call
from tokconform.generators.samples import Samples
from tokconform.properties.calls import (
    EVERY_CALL,
    SHARES_CALLS,
    discard_on_error,
    evaluate_rows,
    list_distinct_rows,
    require_row_outputs,
    require_sequence_ids,
    require_sequences,
)
from tokconform.properties.registry import assume, register_property

type Offsets = Sequence[Sequence[int]]

_NO_OFFSETS_REASON = "the tokenizer does not return offsets"


class AlignedText(NamedTuple):
    """One text of an input, with the ids and offsets of its tokens."""

    input: Input | str
    text: str
    ids: Sequence[int]
    offsets: Offsets


def _align_samples(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[AlignedText]:
    def encode_with_offsets(all_samples: Samples) -> list[tuple[Sequence[int], Offsets]]:
        if "offsets" not in tokenizer.run_plain(Input(tokenizer.tokens.sample_word), "offsets"):
            raise Unsupported(_NO_OFFSETS_REASON)
        outputs = tokenizer.run_plain(Input(batch=all_samples.texts, options={"add_special_tokens": False}), "offsets")
        return list(zip(outputs["ids"], outputs["offsets"], strict=True))

    for text, (ids, offsets) in zip(samples.texts, samples.get_column("offsets", encode_with_offsets), strict=True):
        yield AlignedText(text, text, ids, offsets)


def align_input(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[AlignedText]:
    for row in list_distinct_rows(tokenizer, input):
        yield from _align_row(tokenizer, row)


def _align_row(tokenizer: TokenizerUnderTest, row: Call) -> Iterator[AlignedText]:
    """Yield each text or split word of `row` with its tokens. The added special tokens get an empty text."""
    actual = require_row_outputs(row, "offsets")
    if "offsets" not in actual:
        raise Unsupported(_NO_OFFSETS_REASON)
    ids, offsets = actual["ids"], actual["offsets"]
    if len(offsets) != len(ids):
        yield AlignedText(row.input, "".join(row.input.texts), ids, offsets)
        return
    template, sequences = require_sequences(tokenizer, row)
    with discard_on_error():
        ids_by_text = [[ids] for ids in sequences] if row.input.words is None else _encode_words(tokenizer, row)
    lengths = [[len(text_ids) for text_ids in texts] for texts in ids_by_text]
    is_content = template.surround_values([[True] * sum(text_lengths) for text_lengths in lengths])
    assume(len(is_content) == len(ids))
    is_special = [not value for value in is_content]
    yield AlignedText(row.input, "", list(compress(ids, is_special)), list(compress(offsets, is_special)))
    content_ids, content_offsets = compress(ids, is_content), compress(offsets, is_content)
    for text, length in zip(row.input.texts, chain.from_iterable(lengths), strict=True):
        yield AlignedText(row.input, text, list(islice(content_ids, length)), list(islice(content_offsets, length)))


def _encode_words(tokenizer: TokenizerUnderTest, row: Call) -> list[list[list[int]]]:
    """Return, for each sequence of `row`, the ids of each of its split words alone."""
    return [[encode_sequences(tokenizer, word)[0] for word in sequence.words] for sequence in row.sequences]


def _check_offset_order(aligned: AlignedText) -> Iterator[Finding]:
    input, text, ids, offsets = aligned
    if len(offsets) != len(ids):
        symptom, message = "count", f"there are {len(ids)} ids but {len(offsets)} offsets"
    elif not all(0 <= start <= end <= len(text) for start, end in offsets):
        symptom, message = "outside", f"an offset span is reversed or exceeds the text's {len(text)} characters"
    elif not _is_monotonic(offsets):
        symptom, message = "backwards", "the offsets decrease"
    else:
        return
    yield Finding(input, message, actual=offsets, output="offsets", symptom=symptom)


def _is_monotonic(offsets: Offsets) -> bool:
    non_empty_spans = (span for span in offsets if span[0] < span[1])
    return all(left[0] <= right[0] and left[1] <= right[1] for left, right in pairwise(non_empty_spans))


@register_property("offsets-ordered", requirements=SHARES_CALLS, bulk=False)
def check_offsets_ordered(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    """The spans in `offset_mapping` are within the text, and never decrease."""
    for aligned in _align_samples(tokenizer, samples):
        yield from _check_offset_order(aligned)


@check_offsets_ordered.also(**EVERY_CALL)
def check_offsets_ordered_in_call(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    def check_row(_: TokenizerUnderTest, row: Call) -> Iterator[Finding]:
        for aligned in _align_row(tokenizer, row):
            yield from _check_offset_order(aligned)

    return evaluate_rows(tokenizer, input, check_row)


def check_alignment(tokenizer: TokenizerUnderTest, aligned: AlignedText) -> Iterator[Finding]:
    """Check that each token matches the text at its offsets, and that the offsets cover every letter and digit."""
    input, text, ids, offsets = aligned
    # If normalization depends on context, a slice normalized alone can differ from the text of its token.
    if not text or any(_check_offset_order(aligned)) or not _is_normalized_per_character(tokenizer, text):
        return
    adapter, tokens = tokenizer.adapter, tokenizer.tokens
    normalize = tokenizer.normalizer.normalize_for_comparison
    covered_indices: set[int] = set()
    for index, (id, (start, end)) in enumerate(zip(ids, offsets, strict=True)):
        covered_indices.update(range(start, end))
        added_token = adapter.added_tokens.get(id)
        if id == tokens.unknown_id or not (added_token or tokens.texts_by_id.get(id, "").strip()):
            continue
        token_text = normalize(added_token.content) if added_token else remove_whitespace(tokens.texts_by_id[id])
        if _is_span_of_token(tokenizer, text, text[start:end], token_text):
            continue
        # SentencePiece assigns a character that expands, as a ligature does, only to the token with its last part.
        if len(normalize(text[end : end + 1])) > 1 and token_text in normalize(text[start : end + 1]):
            continue
        follows_added_token = index > 0 and ids[index - 1] in adapter.added_tokens
        starts_late = follows_added_token and token_text == normalize(text[start - 1 : end])
        is_prefix_space_bug = starts_late and adapter.pipeline and adapter.pipeline.adds_prefix_space
        cause = "prefix-space-after-added-token" if is_prefix_space_bug else ""
        cause = _find_removal_cause(tokenizer, text) or cause
        message = f"the offsets of the token {adapter.pieces.get(id)!r} select {text[start:end]!r}"
        yield Finding(input, message, actual=offsets, output="offsets", cause=cause)
        return
    if not tokens.has_missing_bytes(text) and any(
        index not in covered_indices and character.isalnum() and normalize(character)
        for index, character in enumerate(text)
    ):
        message, cause = "a letter or digit is not covered by any token's offsets", _find_removal_cause(tokenizer, text)
        yield Finding(input, message, actual=offsets, output="offsets", symptom="uncovered", cause=cause)


def _find_removal_cause(tokenizer: TokenizerUnderTest, text: str) -> str:
    """Return the cause of a library bug if the Precompiled normalizer removes a character of `text`."""
    pipeline, normalize = tokenizer.adapter.pipeline, tokenizer.normalizer.normalize
    if not (pipeline and "Precompiled" in pipeline.get_component_types("normalizer")):
        return ""
    if not normalize(text[0]):
        return "first-character-removed"
    return "character-removed" if any(normalize(f"a{item}a") == normalize("aa") for item in set(text)) else ""


def _is_span_of_token(tokenizer: TokenizerUnderTest, text: str, span_text: str, token_text: str) -> bool:
    """Return whether `span_text` equals `token_text`, or contains it if normalization changes the span or `text`."""
    normalize = tokenizer.normalizer.normalize_for_comparison
    normalized_span = normalize(span_text)
    if token_text in (normalized_span, remove_whitespace(span_text)):
        return True
    if token_text not in normalized_span:
        return False
    if tokenizer.normalizer.normalize(span_text[:1]).endswith(f"{span_text[:1]} "):  # the token has an inserted space
        return True
    return normalized_span != remove_whitespace(span_text) or normalize(text) != remove_whitespace(text)


def _is_normalized_per_character(tokenizer: TokenizerUnderTest, text: str) -> bool:
    if tokenizer.tokens.has_missing_bytes(text):
        return False
    pipeline = tokenizer.adapter.pipeline
    normalized = tokenizer.normalizer.normalize_for_comparison(text)
    is_unchanged = normalized == remove_whitespace(text)
    if is_unchanged or (pipeline and "BertNormalizer" in pipeline.get_component_types("normalizer")):
        return True
    if tokenizer.normalizer.inferred_rules:  # these are exact only for ASCII: "lowercases" also folds ß
        return text.isascii() and text.isprintable() and normalized == remove_whitespace(text.lower())
    return normalized == remove_whitespace("".join(tokenizer.normalizer.normalize_batch(text)))


@register_property("offsets-match-text", requirements=SHARES_CALLS, bulk=False)
def check_offsets_match_text(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    """Each token matches the slice of the text that its span in `offset_mapping` selects."""
    selected = samples.where(
        len(text) < 2000 and _is_normalized_per_character(tokenizer, text) for text in samples.texts
    )
    for aligned in _align_samples(tokenizer, selected):
        yield from check_alignment(tokenizer, aligned)


@check_offsets_match_text.also(**EVERY_CALL)
def check_offsets_match_in_call(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    def check_row(_: TokenizerUnderTest, row: Call) -> Iterator[Finding]:
        for aligned in _align_row(tokenizer, row):
            yield from check_alignment(tokenizer, aligned)

    return evaluate_rows(tokenizer, input, check_row)


@register_property("word-ids", requirements=SHARES_CALLS, **EVERY_CALL)
def check_word_ids(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """With `is_split_into_words`, each word encodes as it does alone, and `word_ids` maps its tokens to it."""
    sample = get_call(tokenizer, Input(tokenizer.tokens.sample_word))
    if not is_shape_supported(tokenizer, "words") and "word_ids" not in require_row_outputs(sample, "word_ids"):
        raise Unsupported("the tokenizer takes no split words, and does not return word ids")
    return evaluate_rows(tokenizer, input, _check_split_words if input.is_split_into_words else _check_text_word_ids)


def _check_split_words(tokenizer: TokenizerUnderTest, row: Call) -> Iterator[Finding]:
    input, is_pair = row.input, len(row.sequences) == 2
    with discard_on_error():  # never-crashes reports a text that raises in any form
        text_ids = [
            encode_sequences(tokenizer, get_call(tokenizer, _create_text_input(input, text)))[0]
            for text in (input.texts[0], f" {input.texts[0]}")
        ]
    ids_by_word = _encode_words(tokenizer, row)
    if not is_pair:
        row.run(())
    actual = require_row_outputs(row, "word_ids", "sequence_ids")
    template, alone = require_sequences(tokenizer, row)
    sequences = [[id for ids in words for id in ids] for words in ids_by_word]
    expected_ids = template.predict_field("ids", sequences)
    if actual["ids"] != expected_ids:
        assume(not is_pair or sequences != alone)  # then pair-framing reports it
        message = "the pre-split words encode differently than each word alone"
        yield Finding(input, message, expected_ids, actual["ids"], "ids")
    elif "word_ids" in actual:
        word_ids = template.surround_values(
            [[index for index, ids in enumerate(words) for _ in ids] for words in ids_by_word]
        )
        message = "word_ids does not map each token to its word"
        yield from compare_values(input, "word_ids", word_ids, actual["word_ids"], message)
        yield from _compare_sequence_ids(input, template.predict_sequence_ids(sequences), actual)
    if input.texts[0] == input.texts[0].strip() and ids_by_word[0][0] not in text_ids:
        message = "a pre-split word encodes differently than the same string passed as text"
        yield Finding(input, message, text_ids[0], ids_by_word[0][0], "ids", "unlike-text")


def _create_text_input(row: Input, text: str) -> Input:
    return replace(row, text=text, words=None, pair_words=None)


def _check_text_word_ids(tokenizer: TokenizerUnderTest, row: Call) -> Iterator[Finding]:
    actual = require_row_outputs(row, "word_ids", "sequence_ids")
    assume("word_ids" in actual)
    word_ids = actual["word_ids"]
    sequence_ids = require_sequence_ids(tokenizer, row, len(word_ids))
    positions = list(zip(sequence_ids, word_ids, strict=True))
    has_wrong_none = any((sequence_id is None) != (word_id is None) for sequence_id, word_id in positions)
    word_positions = [(sequence_id, word_id) for sequence_id, word_id in positions if word_id is not None]
    if has_wrong_none or word_positions != sorted(word_positions):
        message = "word_ids decreases, or is not None for exactly the added special tokens"
        yield Finding(row.input, message, actual=word_ids, output="word_ids", symptom="order")
    yield from _compare_sequence_ids(row.input, sequence_ids, actual)


def _compare_sequence_ids(input: Input, expected: list[int | None], actual: Outputs) -> Iterator[Finding]:
    message = "sequence_ids does not map each token to its text"
    return compare_values(input, "sequence_ids", expected, actual.get("sequence_ids", expected), message)
