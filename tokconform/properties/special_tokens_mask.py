"""The property of the tokens that `special_tokens_mask` marks and that `skip_special_tokens` removes."""

from collections.abc import Iterator
from itertools import compress

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inference.token_text import remove_whitespace
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.outputs import compare_values
from tokconform.generators import input_strategies
from tokconform.generators.call_results import Call
from tokconform.generators.workload import Workload
from tokconform.properties.calls import (
    EVERY_CALL,
    SHARES_CALLS,
    evaluate_rows,
    require_call,
    require_result,
    require_row_outputs,
    require_sequence_ids,
)
from tokconform.properties.registry import assume, register_property


@register_property("special-tokens-mask", requirements=SHARES_CALLS, **EVERY_CALL)
def check_special_tokens_mask(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """`special_tokens_mask` marks exactly the added special tokens, and `skip_special_tokens` removes exactly those."""
    return evaluate_rows(tokenizer, input, _check_row_mask)


def _check_row_mask(tokenizer: TokenizerUnderTest, row: Call) -> Iterator[Finding]:
    actual = require_row_outputs(row, "special_tokens_mask")
    can_skip = "skip_special_tokens" in tokenizer.adapter.decode_options
    if not can_skip and "special_tokens_mask" not in actual:
        raise Unsupported("the tokenizer supports neither special_tokens_mask nor skip_special_tokens")
    ids = actual["ids"]
    mask = _require_special_tokens_mask(tokenizer, row, len(ids))
    if (actual_mask := actual.get("special_tokens_mask", mask)) != mask:
        expected = _allow_reserved_ids(tokenizer, ids, mask, actual_mask)
        message = "special_tokens_mask does not mark exactly the added special tokens"
        yield from compare_values(row.input, "special_tokens_mask", expected, actual_mask, message)
    content_ids = [id for id, is_added in zip(ids, mask, strict=True) if not is_added]
    is_skippable = can_skip and tokenizer.tokens.control_ids.issuperset(compress(ids, mask))
    if is_skippable and _is_clean_row(tokenizer, row, content_ids):
        decoded = tokenizer.decode_without_cleanup(ids, skip_special_tokens=True)
        message = "decoding with skip_special_tokens=True differs from decoding only the ids of the text"
        yield from compare_values(row.input, "decoded", tokenizer.decode_without_cleanup(content_ids), decoded, message)


def _require_special_tokens_mask(tokenizer: TokenizerUnderTest, row: Call, token_count: int) -> list[int]:
    return [int(sequence_id is None) for sequence_id in require_sequence_ids(tokenizer, row, token_count)]


def _allow_reserved_ids(tokenizer: TokenizerUnderTest, ids: list[int], mask: list[int], actual: list[int]) -> list[int]:
    """Return `mask` with the special tokens of the text itself as in `actual`, since those may be marked or not."""
    values = zip(ids, mask, actual, strict=False)
    expected = [int(is_added or (value and _is_reserved(tokenizer, id))) for id, is_added, value in values]
    return expected + mask[len(expected) :]


def _is_reserved(tokenizer: TokenizerUnderTest, id: int) -> bool:
    adapter, tokens = tokenizer.adapter, tokenizer.tokens
    return id in tokens.control_ids or id == tokens.unknown_id or id in adapter.special_ids.values()


def _is_clean_row(tokenizer: TokenizerUnderTest, row: Call, content_ids: list[int]) -> bool:
    """Return `is_clean_text` for the texts of `row`, without encoding them again."""
    if any(_is_reserved(tokenizer, id) for id in set(content_ids)):
        return False
    has_match, has_missing_bytes = tokenizer.reserved_tokens.has_match, tokenizer.tokens.has_missing_bytes
    return not any(has_match(text) or has_missing_bytes(text) for text in row.input.texts)


@check_special_tokens_mask.also(inputs=EVERY_CALL["inputs"], takes=("text",))
def check_mask_from_ids(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    row = require_call(tokenizer, input).get_stage("encoding")
    ids = require_result(row, "encoding").rows[0]["ids"]
    expected = _require_special_tokens_mask(tokenizer, row, len(ids))
    ordinary_ids = tokenizer.tokens.texts_by_id
    assume(not any(id in ordinary_ids for id in compress(ids, expected)))  # an id alone cannot show that it was added
    actual = tokenizer.adapter.mark_special_tokens(ids)
    expected = _allow_reserved_ids(tokenizer, ids, expected, actual)
    message = "get_special_tokens_mask does not mark exactly the added special tokens"
    yield from compare_values(row.input, "special_tokens_mask", expected, actual, message, symptom="from-ids")


def _generate_special_id_inputs(workload: Workload) -> Iterator[Input]:
    tokenizer = workload.tokenizer
    word_ids = tokenizer.encode_content(tokenizer.tokens.sample_word)
    added_ids = list(tokenizer.adapter.added_tokens)
    for id in dict.fromkeys([*tokenizer.adapter.special_ids.values(), *added_ids[:20], *added_ids[-5:]]):
        yield Input(ids=[*word_ids, id, *word_ids])
    for token in input_strategies.SAMPLE_NEW_TOKENS:
        yield Input(tokens=[token.content], added_tokens=input_strategies.NEW_TOKENS)


@check_special_tokens_mask.also(inputs=_generate_special_id_inputs, takes=("ids", "tokens"), shrinks=False)
def check_only_special_tokens_skipped(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    control_ids = tokenizer.tokens.control_ids
    ids = input.ids or [tokenizer.adapter.vocabulary[token] for token in input.tokens or ()]
    assume(control_ids and (tokenizer.adapter.declares_every_special_token or tokenizer.tokens.unknown_id not in ids))
    expected = tokenizer.decode_without_cleanup([id for id in ids if id not in control_ids])
    actual = tokenizer.decode_without_cleanup(ids, skip_special_tokens=True)
    if remove_whitespace(actual) != remove_whitespace(expected):
        yield create_skipping_finding(input, expected, actual)


def create_skipping_finding(input: Input, expected: str, actual: str) -> Finding:
    cause = "special-token-kept" if len(actual) > len(expected) else "ordinary-token-skipped"
    message = "skip_special_tokens=True does not remove exactly the special tokens"
    return Finding(input, message, expected, actual, "decoded", cause=cause)
