"""The contracts of methods that decode ids: at once, in batches, to bytes, or as a stream."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tokconform.adapter_runtime.discovery.contract import Baseline, Contract
from tokconform.adapter_runtime.discovery.methods import Method, is_stream_object, list_methods
from tokconform.adapter_runtime.discovery.names import has_word
from tokconform.adapter_runtime.discovery.sandbox import CallBlocked
from tokconform.adapter_runtime.discovery.side_effects import has_side_effect_name
from tokconform.adapter_runtime.errors import BadOutput, Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import require_row_per_input

_STREAM_WORDS = r"stream\w*|incremental\w*|iter\w*"


def read_text(result: Any) -> str:
    """Read a text, its UTF-8 bytes, or chunks of either."""
    chunks = [chunk for chunk in result if chunk is not None] if isinstance(result, list) else [result]
    if all(isinstance(chunk, str) for chunk in chunks):
        return "".join(chunks)
    if all(isinstance(chunk, (bytes, bytearray)) for chunk in chunks):
        return b"".join(chunks).decode("utf-8", "replace")
    raise BadOutput(f"returned {result!r:.80} instead of text")


@dataclass
class DecodeContract(Contract):
    is_chunked: bool = False

    summary = "decodes ids"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        result = baseline.call(method, list(baseline.encode(baseline.probe_texts[0])))
        read_text(result)
        yield cls(baseline, method, isinstance(result, list) and isinstance(result[0], str))

    @property
    def is_neutral(self) -> bool:
        """The text of each token, unlike a stream, is not meant to keep a character that spans two tokens."""
        return self.method.is_neutral and (not self.is_chunked or has_word(self.method.name, _STREAM_WORDS))

    def decode_rows(self, rows: list[list[int]]) -> list[str]:
        return [read_text(self.baseline.call(self.method, ids)) for ids in rows]

    def is_applicable(self, decoded: str) -> bool:
        return True

    def check(self, input: Input) -> Iterator[Finding]:
        baseline = self.baseline
        rows = [baseline.encode(text) for text in input.texts if baseline.is_clean_text(text)]
        if not rows or not self.is_applicable(baseline.decode(rows[0])):
            return
        for ids, actual in zip(rows, self.decode_rows(list(map(list, rows))), strict=True):
            expected = baseline.decode(ids)
            if actual != expected and actual != baseline.tokenizer.adapter.run_decode(ids):
                yield self.create_finding(input, "returns different text than decode", expected, actual, "decoded")
                return


@dataclass
class JoinTokensContract(DecodeContract):
    summary = "joins tokens into a text"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        if baseline.tokenizer.tokens.is_declared:
            yield cls(baseline, method)

    def decode_rows(self, rows: list[list[int]]) -> list[str]:
        token_rows = [list(map(self.baseline.tokenizer.adapter.pieces.get, ids)) for ids in rows]
        if any(None in tokens for tokens in token_rows):
            raise Unsupported("an id has no token in the vocabulary")
        return [read_text(self.baseline.call(self.method, tokens)) for tokens in token_rows]


@dataclass
class BatchDecodeContract(DecodeContract):
    shape = "batch"
    summary = "decodes a batch"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        yield cls(baseline, method)

    @property
    def is_conventional(self) -> bool:
        return bool(re.fullmatch("decode_(batch|parallel|many)|(batch|parallel)_decode", self.method.label))

    def decode_rows(self, rows: list[list[int]]) -> list[str]:
        return list(map(read_text, require_row_per_input(self.baseline.call(self.method, rows), rows)))


@dataclass
class TokenBytesContract(DecodeContract):
    summary = "returns the bytes of a token"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        if isinstance(baseline.call(method, baseline.encode(baseline.probe_texts[0])[0]), bytes):
            yield cls(baseline, method)

    def decode_rows(self, rows: list[list[int]]) -> list[str]:
        call = partial(self.baseline.call, self.method)
        bytes_by_id = {id: call(id) for id in sorted({id for ids in rows for id in ids})}
        return [read_text([bytes_by_id[id] for id in ids]) for ids in rows]


@dataclass
class StreamContract(DecodeContract):
    """`method` creates an object, whose `step` takes each id and returns the new text, and whose `flush` ends it."""

    step: Method | None = None
    flush: Method | None = None
    takes_list: bool = False

    summary = "creates a streaming decoder"
    cost = 3

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        stream = baseline.call(method)
        if not is_stream_object(stream) or hasattr(stream, "encode"):
            return
        methods = list_methods(stream)
        if any(has_side_effect_name(stream_method.reachable_functions) for stream_method in methods):
            raise CallBlocked(method.name)
        flushes = [flush for flush in methods if has_word(flush.name, r"flush|finish|final\w*|close|end")]
        flush = next((flush for flush in flushes if not flush.required_names), None)
        for step in methods:
            if len(step.required_names) == 1 and has_word(step.required_names[0], "ids?|tokens?|tok|tid|t|i"):
                for takes_list in (False, True):
                    named_method = replace(method, name=f"{method.name}.{step.name}")
                    yield cls(baseline, named_method, False, step, flush, takes_list)

    @property
    def is_neutral(self) -> bool:
        return True

    def is_applicable(self, decoded: str) -> bool:
        return bool(self.flush) or not decoded.endswith("\ufffd")

    def decode_rows(self, rows: list[list[int]]) -> list[str]:
        texts = []
        for ids in rows:
            self._feed_stream(ids[:1])  # an abandoned stream must not affect the next one
            stream, chunks = self._feed_stream(ids)
            texts.append(read_text([*chunks, self.baseline.call_on(stream, self.flush) if self.flush else None]))
        return texts

    def _feed_stream(self, ids: Sequence[int]) -> tuple[Any, list[Any]]:
        assert self.step
        stream = self.baseline.call(self.method)
        return stream, [self.baseline.call_on(stream, self.step, [id] if self.takes_list else id) for id in ids]
