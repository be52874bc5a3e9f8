"""Tokenize one text or conversation for display."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tokconform.adapter_runtime.attribution import describe_tokenizer_error, raise_if_internal_error
from tokconform.adapter_runtime.errors import ExceptionCapture, TokconformError, Unsupported
from tokconform.adapter_runtime.inference.token_text import BYTE_ALPHABET
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import convert_to_plain_data
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.reference_model.chat import build_training_example
from tokconform.runner.session import Session
from tokconform.suite.model import Suite
from tokconform.suite.write import escape_invisible_characters
lazy from tokconform.properties.training import audit_rows, find_length_limit

_BYTES_BY_CHARACTER = {character: byte for byte, character in BYTE_ALPHABET.items()}


@dataclass(frozen=True)
class DisplayToken:
    id: int
    text: str
    """The token, with its backslashes, invisible characters and partial characters escaped."""
    is_trained: bool
    ends_line: bool


@dataclass(frozen=True)
class Tokenization:
    tokenizer: str
    tokens: Sequence[DisplayToken]
    mask_note: str
    """The origin of the loss mask. Empty if the input has no assistant message."""
    findings: Sequence[str] = ()


def tokenize_input(suite: Suite, session: Session, input: Input) -> Tokenization:
    """Return the tokens of `input`, with the tokenizer of `suite`."""
    tokenizer = session.get_tokenizer(suite)
    with ExceptionCapture() as capture:
        ids, mask, mask_note = _encode_with_mask(tokenizer, input)
        return Tokenization(str(suite.tokenizer), _create_tokens(tokenizer, ids, mask), mask_note)
    if isinstance(capture.error, Unsupported):
        raise TokconformError(f"{suite.tokenizer}: {capture.error}.")
    assert capture.error
    raise_if_internal_error(capture.error)
    raise TokconformError(f"{suite.tokenizer}: the tokenizer raised {describe_tokenizer_error(capture.error)}")


def tokenize_training_row(suite: Suite, session: Session, row: str, max_length: int | None) -> Tokenization:
    """Return the tokens of each sequence of `row`, which is JSON, and the findings of its audit."""
    tokenizer = session.get_tokenizer(suite)
    max_length, _ = find_length_limit(tokenizer, max_length)
    [audit], tokens = audit_rows(tokenizer, [row], max_length), list[DisplayToken]()
    if audit.skip_reason:
        raise TokconformError(f"{suite.tokenizer} does not support this row.")
    for sequence in audit.sequences:
        indexes = {index for span in sequence.trained for index in span if index < (max_length or span.stop)}
        tokens += _create_tokens(tokenizer, sequence.ids, [index in indexes for index in range(len(sequence.ids))])
        tokens[-1:] = [replace(token, ends_line=True) for token in tokens[-1:]]
    findings = []
    for (check, cause), finding in audit.findings.items():
        value = f": {finding.actual}" if isinstance(finding.actual, str) and finding.expected is None else ""
        findings.append(f"{finding.severity} {check} [{cause}]: {finding.message}{value}")
    count = len(audit.sequences)
    note = f"The row has {count} sequences. " if count > 1 else ""
    return Tokenization(str(suite.tokenizer), tokens, f"{note}The loss mask is as in check --corpus.", findings)


def _create_tokens(tokenizer: TokenizerUnderTest, ids: Sequence[int], mask: Sequence[int]) -> list[DisplayToken]:
    texts = [_get_token_text(tokenizer, id) for id in ids]
    return [
        DisplayToken(id, _escape_token_text(text), bool(flag), ends_line=text.endswith(("\n", "<0x0A>")))
        for id, text, flag in zip(ids, texts, mask, strict=True)
    ]


def _encode_with_mask(tokenizer: TokenizerUnderTest, input: Input) -> tuple[Sequence[int], Sequence[int], str]:
    """Return the ids of `input`, their loss mask, and a note on its origin."""
    if not tokenizer.adapter.has_vocabulary:
        raise Unsupported("a bare chat template has no tokens to show. Pass the model's directory")
    ids = convert_to_plain_data(tokenizer.run(input)["ids"])
    if not all(isinstance(id, int) for id in ids):
        raise Unsupported("show takes one sequence of ids, and these options return a batch")
    if not any(message.get("role") == "assistant" for message in input.messages or ()):
        return ids, [0] * len(ids), ""
    example = call_if_supported(lambda: build_training_example(tokenizer, input))
    if example is None or len(example.mask) != len(ids):
        return ids, [0] * len(ids), "The tokenizer returns no loss mask for this conversation and these options."
    if example.has_generation_tags:
        return ids, example.mask, "The loss mask is the tokenizer's assistant_masks."
    note = "The loss mask is derived from the prompts: without {% generation %} tags, assistant_masks is all zeros."
    return ids, example.mask, note


def _get_token_text(tokenizer: TokenizerUnderTest, id: int) -> str:
    """Return the vocabulary entry of `id`. A byte-level one is decoded, with a surrogate for each invalid byte."""
    adapter = tokenizer.adapter
    piece = call_if_supported(lambda: adapter.id_to_token(id))
    if piece is None:
        return call_if_supported(lambda: tokenizer.decode_without_cleanup([id])) or f"<id {id}>"
    if adapter.byte_level and id not in adapter.added_tokens and _BYTES_BY_CHARACTER.keys() >= set(piece):
        return bytes(map(_BYTES_BY_CHARACTER.__getitem__, piece)).decode(errors="surrogateescape")
    return piece


def _escape_token_text(text: str) -> str:
    text = re.sub("[\udc80-\udcff]", lambda match: f"<0x{ord(match[0]) - 0xDC00:02X}>", text)
    return escape_invisible_characters(text.replace("\\", "\\\\"))
