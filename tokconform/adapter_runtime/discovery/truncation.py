"""The contracts of methods that take a text and a maximum number of tokens."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from tokconform.adapter_runtime.discovery.contract import Baseline, Contract
from tokconform.adapter_runtime.discovery.decoding import read_text
from tokconform.adapter_runtime.discovery.encoding import infer_layout
from tokconform.adapter_runtime.discovery.methods import Method
from tokconform.adapter_runtime.discovery.names import has_word, is_unsafe_name
from tokconform.adapter_runtime.discovery.rows import Layout, read_row, read_rows
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inference.token_text import remove_whitespace
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import require_row_per_input
from tokconform.adapter_runtime.sequences import is_subsequence

_MIN_CONTENT_LENGTH = 4
"""One character may need this many ids, so a method may reject a smaller limit."""
_SHORT_LIMIT, _LONG_LIMIT = 9, 200
"""The limits that a probe text exceeds, and that it fits in."""
_TEXT_RESERVES = (3, 2, 1, 0)
"""The numbers of tokens that a method may reserve. One that is too large fails the probes."""


def _list_limit_parameters(method: Method) -> list[str]:
    """Return the parameters after the text that may take a number, if `method` requires no other."""
    names = [
        name
        for name, parameter in list(method.parameters.items())[1:]
        if type(parameter.default) in (int, type(None)) and not has_word(name, r"workers|threads|jobs|proc\w*|id")
    ]
    required_names = method.required_names[1:]
    if len(required_names) > 1 or has_word(" ".join([method.name, *method.parameters]), "char(acter)?s?|words|bytes"):
        return []
    return [name for name in required_names or names if name not in method.keywords and not is_unsafe_name(name)]


@dataclass
class _LimitContract(Contract):
    parameter: str
    keeps_end: bool
    special_count: int
    """The part of the limit that is reserved for special tokens."""

    cost = 3

    def call_with_limit(self, text: str, content_length: int) -> Any:
        return self.baseline.call(self.method, text, **{self.parameter: content_length + self.special_count})

    def check(self, input: Input) -> Iterator[Finding]:
        ids = self.baseline.encode(input.texts[0])
        # The probes stay away from the boundary, so that a bug there does not hide the method.
        lengths = [len(ids) + _MIN_CONTENT_LENGTH] if self.baseline.is_probing else [len(ids) - 1, len(ids)]
        for length in sorted({max(length, _MIN_CONTENT_LENGTH) for length in (len(ids) // 2, *lengths)}):
            kept_ids = ids[-length:] if self.keeps_end else ids[:length]
            for finding in self.check_length(input, length, kept_ids):
                limit = length + self.special_count
                yield replace(finding, message=f"with {self.parameter}={limit}, {finding.message}")
                return

    def check_length(self, input: Input, length: int, kept_ids: list[int]) -> Iterator[Finding]:
        raise NotImplementedError


@dataclass
class TruncatedIdsContract(_LimitContract):
    layout: Layout
    drops_prefix: bool = False
    """Whether the probe was sliced after its special tokens were added, which removes BOS."""

    summary = "truncates ids"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        for name in _list_limit_parameters(method):
            rows = [read_row(baseline.call(method, text, **{name: _LONG_LIMIT})) for text in baseline.probe_texts[1:3]]
            truncated_ids = read_row(baseline.call(method, baseline.probe_texts[1], **{name: _SHORT_LIMIT})).ids
            layout = infer_layout(baseline, rows)
            full_row = layout.build_row(baseline.encode(baseline.probe_texts[1])) if layout else []
            if not layout or len(truncated_ids) >= len(full_row):
                continue
            if layout.prefix and truncated_ids == full_row[-_SHORT_LIMIT:]:
                yield cls(baseline, method, name, True, len(layout.special_ids), layout, drops_prefix=True)
            special_counts = [len(layout.special_ids)] if has_word(name, "len|length") else [len(layout.special_ids), 0]
            for special_count, keeps_end in product(special_counts, (False, True)):
                yield cls(baseline, method, name, keeps_end, special_count, layout)

    @property
    def is_conventional(self) -> bool:
        is_limit = self.parameter in ("max_length", "max_len", "max_tokens", "max_seq_len", "max_seq_length")
        # Padding with EOS hides the EOS token of the layout.
        return self.drops_prefix or (is_limit and self.method.is_neutral and self.layout.pad_id is None)

    def check_length(self, input: Input, length: int, kept_ids: list[int]) -> Iterator[Finding]:
        expected = self.layout.build_row(kept_ids, length + len(self.layout.special_ids))
        actual = read_row(self.call_with_limit(input.texts[0], length)).ids
        if actual != expected and not (len(actual) < len(expected) and len(actual) in self.length_limits):
            problem = "does not return the special tokens and the ids that fit"
            yield self.create_finding(input, problem, expected, actual, "ids")


@dataclass
class TruncatedBatchContract(TruncatedIdsContract):
    summary = "truncates the rows of a batch"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        def encode_last_row(owner: Any, text: str, /, **keywords: Any) -> list[int]:
            texts = [text, text]
            return require_row_per_input(read_rows(method.function(owner, texts, **keywords)), texts)[-1].ids

        return super().list_candidates(baseline, replace(method, function=encode_last_row))


@dataclass
class TruncatedTextContract(_LimitContract):
    summary = "truncates a text to a number of tokens"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        text = baseline.probe_texts[0]
        for name in _list_limit_parameters(method):
            result = baseline.call(method, text, **{name: _SHORT_LIMIT})
            if isinstance(result, str) and result and len(result) < len(text):
                for special_count, keeps_end in product(_TEXT_RESERVES, (False, True)):
                    if text.endswith(result) if keeps_end else text.startswith(result):
                        yield cls(baseline, method, name, keeps_end, special_count)

    @property
    def is_conventional(self) -> bool:
        has_conventional_names = has_word(self.method.name, "truncate") and self.parameter == "max_tokens"
        return has_conventional_names and self.method.is_neutral and not self.special_count

    @property
    def is_neutral(self) -> bool:
        return True  # the result is a part of the text, whatever the name

    def check_length(self, input: Input, length: int, kept_ids: list[int]) -> Iterator[Finding]:
        baseline, text = self.baseline, input.texts[0]
        ids = baseline.encode(text)
        decoded = baseline.decode(ids)
        if not baseline.is_clean_text(text) or remove_whitespace(decoded) != remove_whitespace(text):
            return
        actual = read_text(self.call_with_limit(text, length))
        if len(ids) <= length:
            if actual not in (text, decoded):
                yield self.create_finding(input, "changes a text that fits", text, actual, "decoded")
        elif not self._is_part(actual, text):
            problem = f"returns text that is not the {'end' if self.keeps_end else 'start'} of its input"
            yield self.create_finding(input, problem, None, actual, "decoded")
        elif not self._is_part(actual, baseline.decode(kept_ids)):
            limit = length if baseline.is_probing else length + self.special_count
            if len(baseline.encode(actual)) > limit:
                yield self.create_finding(input, "returns too many tokens", limit, len(baseline.encode(actual)))

    def _is_part(self, part: str, text: str) -> bool:
        part, text = remove_whitespace(part), remove_whitespace(text)
        return text.endswith(part) if self.keeps_end else text.startswith(part)


@dataclass
class TextChunksContract(_LimitContract):
    summary = "splits a text into chunks"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        for name in _list_limit_parameters(method):
            chunks = baseline.call(method, baseline.probe_texts[0], **{name: _SHORT_LIMIT})
            if isinstance(chunks, list) and 1 < len(chunks) < 20 and isinstance(chunks[0], str):
                yield cls(baseline, method, name, False, len(baseline.tokenizer.template))

    def check_length(self, input: Input, length: int, kept_ids: list[int]) -> Iterator[Finding]:
        baseline, text = self.baseline, input.texts[0]
        if baseline.is_clean_text(text) and baseline.decode(baseline.encode(text)) == text:
            chunks = list(self.call_with_limit(text, length))
            if remove_whitespace("".join(chunks)) != remove_whitespace(text):
                yield self.create_finding(input, "returns chunks that do not add up to the text", text, chunks)

    @property
    def is_neutral(self) -> bool:
        return True


@dataclass
class IdWindowsContract(_LimitContract):
    summary = "splits ids into windows"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        text = baseline.probe_texts[0]
        # Packing a training set drops the last, partial block on purpose, so only the name shows the intent.
        if not has_word(" ".join([method.name, *method.parameters]), "windows?|overlap"):
            return
        for name in _list_limit_parameters(method):
            rows = read_rows(baseline.call(method, text, **{name: _SHORT_LIMIT}))
            has_full_window = len(rows) > 1 and len(rows[0].ids) == _SHORT_LIMIT
            if has_full_window and is_subsequence(baseline.encode(text)[:4], rows[0].ids):
                yield cls(baseline, method, name, False, _SHORT_LIMIT)  # a default overlap may need that much

    @property
    def is_conventional(self) -> bool:
        return True

    def check_length(self, input: Input, length: int, kept_ids: list[int]) -> Iterator[Finding]:
        ids = self.baseline.encode(input.texts[0])
        windows = [row.ids for row in read_rows(self.call_with_limit(input.texts[0], length))]
        if not is_subsequence(ids, [id for window in windows for id in window]):
            yield self.create_finding(input, "returns windows that do not cover the ids", ids, windows)
