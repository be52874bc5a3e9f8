"""Clauses that evaluate every generated decoding call, through every entry point that decodes."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial

from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inference.token_text import remove_whitespace
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.interface.extensions import EntryPoint
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.decoding_calls import list_batches, list_decoding_calls
from tokconform.properties.entry_points import call_on_rows, select_entry_points, select_options
from tokconform.properties.registry import PROPERTIES, InputDiscarded, assume
from tokconform.properties.robustness import check_any_ids_decode
from tokconform.properties.special_tokens_mask import create_skipping_finding
from tokconform.properties.streams import MAX_STREAMED_IDS, check_stream_equals_decode
from tokconform.properties.vocabulary import compare_joined_tokens

_BRACKETED_PATTERN = re.compile(r"<.+>|\[.+\]")


def _require_decoded_text(tokenizer: TokenizerUnderTest, ids: Sequence[int], options: Options) -> str:
    """Return the text of `ids`. Discard the input if `decode` raises, which `never-crashes` reports."""
    with ExceptionCapture():
        return tokenizer.run_decode(list(ids), **options)
    raise InputDiscarded("the tokenizer cannot decode")


PROPERTIES["never-crashes"].also(inputs=list_decoding_calls, takes=("ids",))(check_any_ids_decode)


@PROPERTIES["batch-equals-single"].also(inputs=list_decoding_calls, takes=("ids",))
def check_decoders_agree(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    adapter, ids = tokenizer.adapter, list(input.ids or ())
    batch_decoder = EntryPoint("batch_decode", "decode", tokenizer.run_decode_batch, True, adapter.decode_options)
    entry_points = [entry_point for entry_point in adapter.entry_points if entry_point.operation == "decode"]
    batches = list_batches(ids, adapter.special_ids.get("pad"))

    @cache
    def decode_row(options: frozendict[str, object], row: tuple[int, ...]) -> str:
        return _require_decoded_text(tokenizer, row, options)

    for entry_point in (batch_decoder, *entry_points):
        own_options, options = select_options(entry_point, input.decode_options)
        for rows in batches if entry_point.is_batched else [[ids]]:
            expected = list(map(partial(decode_row, frozendict(options)), map(tuple, rows)))
            actual = call_on_rows(entry_point, [list(row) for row in rows], own_options)
            for row, expected_text, actual_text in zip(rows, expected, actual, strict=False):
                if actual_text != expected_text:
                    message = f"{entry_point.name} returns different text than decode does for the list {row[:12]}"
                    if entry_point.is_batched:
                        message += f", in a batch of {len(rows)}"
                    kept_text = decode_row(frozendict(options, skip_special_tokens=False), tuple(row))
                    cause = f"{entry_point.name}-keeps-special-token" if actual_text == kept_text else ""
                    yield Finding(input, message, expected_text, actual_text, "decoded", entry_point.name, cause)
                    return


def _is_ordinary_id(tokenizer: TokenizerUnderTest, id: int) -> bool:
    """Return whether `id` is a token of text. One that looks like `[control_8]` may be an undeclared special token."""
    text = tokenizer.tokens.texts_by_id.get(id)
    return text is not None and not _BRACKETED_PATTERN.fullmatch(text.strip())


@PROPERTIES["special-tokens-mask"].also(inputs=list_decoding_calls, takes=("ids",))
def check_special_ids_skipped(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    adapter, tokens = tokenizer.adapter, tokenizer.tokens
    assume(tokens.control_ids and "skip_special_tokens" in adapter.decode_options)
    ids = [
        id
        for id in input.ids or ()
        if id != tokens.unknown_id  # whether it is skipped is a matter of design
        and (id in tokens.control_ids or id in adapter.added_tokens or _is_ordinary_id(tokenizer, id))
    ]
    assume(not (adapter.skips_prompt and tokens.control_ids.intersection(ids[:1])))
    decode = partial(_require_decoded_text, tokenizer)
    expected = decode([id for id in ids if id not in tokens.control_ids], adapter.plain_decode_options)
    actual = decode(ids, {**adapter.plain_decode_options, "skip_special_tokens": True})
    if actual == expected or (not adapter.byte_level and remove_whitespace(actual) == remove_whitespace(expected)):
        return
    assume("\ufffd" not in actual or tokens.control_ids.isdisjoint(ids))  # a special id may be inside a character
    yield create_skipping_finding(input, expected, actual)


@PROPERTIES["tokens-match-ids"].also(inputs=list_decoding_calls, takes=("ids",))
def check_any_tokens_join(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    assume(tokenizer.tokens.is_declared)
    ids = [id for id in input.ids or () if _is_ordinary_id(tokenizer, id)]
    decoded = _require_decoded_text(tokenizer, ids, tokenizer.adapter.plain_decode_options)
    yield from compare_joined_tokens(tokenizer, input, ids, decoded)


def _is_decoded_incrementally(tokenizer: TokenizerUnderTest, ids: Sequence[int], options: Options, text: str) -> bool:
    """Return whether no id changes the text of the ids before it. No stream can take back what it has emitted."""
    prefixes = (_require_decoded_text(tokenizer, ids[:length], options) for length in range(1, len(ids)))
    return all(text.startswith(prefix.rstrip("\ufffd")) for prefix in prefixes)


@check_stream_equals_decode.also(inputs=list_decoding_calls, takes=("ids",))
def check_streamers_agree(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    ids = list(input.ids or ())
    assume(len(ids) <= MAX_STREAMED_IDS)
    for entry_point in select_entry_points(tokenizer, "stream"):
        own_options, options = select_options(entry_point, input.decode_options)
        expected = _require_decoded_text(tokenizer, ids, options)
        with ExceptionCapture() as capture:
            actual = "".join(next(iter(call_on_rows(entry_point, [ids], own_options)), [expected]))
            if actual == expected:
                continue
        if not _is_decoded_incrementally(tokenizer, ids, options, expected):
            continue
        if capture.error:
            raise capture.error
        first_line, newline, _ = expected.partition("\n")
        is_later_line = newline and actual.startswith(first_line + newline)
        cause = f"{entry_point.name.partition('-')[0]}-after-newline" if is_later_line else ""
        message = f"{entry_point.name} emits different text than decode returns"
        yield Finding(input, message, expected, actual, "decoded", entry_point.name, cause)
