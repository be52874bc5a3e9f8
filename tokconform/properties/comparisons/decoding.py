"""Compare how two tokenizers decode the same tokens."""

from collections.abc import Iterator, Sequence

from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.client import BatchQuery
from tokconform.comparison.pair import OutputPair, Pair
from tokconform.generators.drawing import Draw
from tokconform.generators.samples import Samples
from tokconform.generators.workload import Workload
from tokconform.properties.comparisons.output_pairs import compare_output, get_matching_rows
from tokconform.properties.registry import assume

_CLEAN_UP_SEQUENCES = (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")
"""The strings from which `clean_up_tokenization_spaces` of transformers strips the spaces."""
_MAX_SKIPPED_TOKENS = 2000


def _decode_with_defaults(tokenizer: TokenizerUnderTest, rows: Sequence[Sequence[int]]) -> list[str]:
    return tokenizer.adapter.decode_batch(rows)


def check_same_decoding(
    pair: Pair, samples: Samples, decode: BatchQuery[Sequence[int], str] = _decode_with_defaults
) -> Iterator[Finding]:
    decoded_rows = _decode_rows(pair, get_matching_rows(pair, samples), decode)
    mismatches = [row for row in decoded_rows if row.is_different]
    differs_in_clean_up = any(map(_is_clean_up_difference, mismatches)) and _does_only_one_side_clean_up(pair)
    for row in mismatches:
        action, cause = "decodes the same tokens", pair.find_cause_in_stages("decoder")
        if differs_in_clean_up and _is_clean_up_difference(row):
            action, cause = "cleans up the spaces before punctuation", "decoded:clean-up"
        yield from compare_output(pair, row.text, "decoded", row.old, row.new, action, cause=cause, exact=True)


def _decode_rows(pair: Pair, rows: Sequence[OutputPair], decode: BatchQuery[Sequence[int], str]) -> list[OutputPair]:
    """Decode each side's ids in `rows` with that side."""
    old_texts, new_texts = pair.run_query(decode, [row.old for row in rows], [row.new for row in rows])
    return [OutputPair(row.text, old, new) for row, old, new in zip(rows, old_texts, new_texts, strict=True)]


def _does_only_one_side_clean_up(pair: Pair) -> bool:
    # A decoder that strips a leading space also turns " ." into ".", so the probe starts with a word.
    rows = [row for row in pair.encode_texts([f"{pair.new.tokens.sample_word} ."]) if pair.has_same_tokens(row)]
    return any(map(_is_clean_up_difference, _decode_rows(pair, rows, _decode_with_defaults)))


def _is_clean_up_difference(decoded: OutputPair) -> bool:
    """Return whether `clean_up_tokenization_spaces` turns one decoded text into the other."""
    _, old, new = decoded
    return decoded.has_outputs and old != new and (_clean_up_spaces(old) == new or _clean_up_spaces(new) == old)


def _clean_up_spaces(text: str) -> str:
    for sequence in _CLEAN_UP_SEQUENCES:
        text = text.replace(sequence, sequence.strip())
    return text


def list_skipped_token_inputs(workload: Workload) -> list[Input]:
    tokens = workload.pools.reserved[-_MAX_SKIPPED_TOKENS:]
    return [Input(token, decode_options={"skip_special_tokens": True}) for token in tokens]


def draw_decoding_input(draw: Draw) -> Input:
    return Input(draw.text(), decode_options={"skip_special_tokens": draw.draw_boolean()})


def check_same_special_token_decoding(pair: Pair, input: Input) -> Iterator[Finding]:
    """Compare how special tokens are decoded or skipped, on a text whose content both sides decode equally."""
    text = input.texts[0]
    with_template = OutputPair(text, *pair.query_both_sides(lambda side: side.ids_of(text)))
    content = pair.encode_texts(input.texts)[0]
    assume(pair.has_same_tokens(with_template) and pair.has_same_tokens(content))
    assume(with_template != content or input.decode_options)
    (decoded_content,) = _decode_rows(pair, [content], lambda side, ids: side.decode_batch_without_cleanup(ids))
    assume(not decoded_content.is_different)
    (row,) = _decode_rows(
        pair, [with_template], lambda side, ids: side.decode_batch_without_cleanup(ids, **input.decode_options)
    )
    action = "decodes special tokens"
    yield from compare_output(pair, input, "decoded", row.old, row.new, action, symptom="special-tokens")
