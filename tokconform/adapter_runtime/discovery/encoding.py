"""The contracts of methods that encode texts, batches and pairs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from tokconform.adapter_runtime.discovery.contract import Baseline, Contract
from tokconform.adapter_runtime.discovery.methods import Generated, Method
from tokconform.adapter_runtime.discovery.names import has_word
from tokconform.adapter_runtime.discovery.rows import Layout, Row, read_row, read_rows
from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inference.token_text import remove_whitespace
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import is_sequence, require_row_per_input
from tokconform.adapter_runtime.sequences import find_sublist
from tokconform.adapter_runtime.signatures import get_named_parameters

_MIN_TRUNCATED_LENGTH = 16
_CHECKED_OFFSET_COUNT = 100
"""The number of tokens at each end of a text whose offsets are checked."""
_BATCH_WORDS = "batch|parallel|many|all|bulk"
_BATCH_NAME_PATTERN = f"encode_({_BATCH_WORDS})|({_BATCH_WORDS})_encode"
_SCALE_WORDS = rf"{_BATCH_WORDS}|long|large|chunked|fast|cached|threaded|iter\w*|stream\w*"


def infer_layout(baseline: Baseline, rows: Sequence[Row]) -> Layout | None:
    """Infer the layout from the rows of the second and third probe. Only special tokens may surround the text."""
    layout = Layout.from_rows(list(map(baseline.encode, baseline.probe_texts[1:3])), [row.ids for row in rows])
    return layout if layout and all(map(baseline.is_special_id, layout.special_ids)) else None


def _infer_option_layout(baseline: Baseline, method: Method) -> Layout | None:
    """Return the layout that `encode` has with the options of its batch form `method`, if it shares all of them."""
    owner = baseline.copy.adapter.wrapped
    parameters = get_named_parameters(owner.encode) if hasattr(owner, "encode") else {}
    if not (method.keywords and method.keywords.keys() <= parameters.keys()):
        return None
    if not re.fullmatch(_BATCH_NAME_PATTERN, method.name) or any(
        parameter.default != method.parameters.get(name, parameter).default for name, parameter in parameters.items()
    ):
        return None
    encode = replace(method, function=lambda owner, /, *arguments, **keywords: owner.encode(*arguments, **keywords))
    return infer_layout(baseline, [read_row(baseline.call(encode, text)) for text in baseline.probe_texts[1:3]])


@dataclass
class EncodeContract(Contract):
    layout: Layout

    summary = "encodes a text"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        results = [baseline.call(method, text) for text in baseline.probe_texts[1:3]]
        yields_windows = isinstance(results[0], Generated) and len(results[0]) == 1
        if not yields_windows and (layout := infer_layout(baseline, list(map(read_row, results)))):
            yield cls(baseline, method, layout)

    def check(self, input: Input) -> Iterator[Finding]:
        return self.check_row(input, input.texts[0], read_row(self.baseline.call(self.method, input.text)))

    def check_row(self, input: Input, text: str, row: Row) -> Iterator[Finding]:
        expected = self.layout.build_row(self.baseline.encode(text), len(row.ids))
        if row.ids == expected:
            if self._has_offsets:
                yield from self._check_offsets(input, text, row)
        elif not self.is_deliberate_truncation(expected, row.ids):
            yield self.create_finding(input, "returns different ids than encode", expected, row.ids, "ids")

    def is_deliberate_truncation(self, expected: list[int], actual: list[int]) -> bool:
        """Return whether `actual` is cut at a declared limit, or by a method that is not named for large inputs."""
        special_count = len(self.layout.special_ids)
        if len(actual) >= len(expected):
            return False
        if any(0 <= len(actual) - limit <= special_count for limit in self.length_limits):
            return True
        if len(actual) < _MIN_TRUNCATED_LENGTH or (self.is_neutral and has_word(self.method.name, _SCALE_WORDS)):
            return False
        length = len(actual) - special_count
        return self.shape == "pair" or actual[:length] == expected[:length] or actual[-length:] == expected[-length:]

    @cached_property
    def _has_offsets(self) -> bool:
        """Whether the method returns spans of characters, which select the decoded token in each probe."""
        if self.shape != "text" or "byte" in f"{self.method.label} {self.method.docstring}".lower():
            return False
        with ExceptionCapture():
            rows = {text: read_row(self.baseline.call(self.method, text)) for text in self.baseline.probe_texts}
            return not any(next(self._check_offsets(Input(text), text, row), None) for text, row in rows.items())
        return False

    def _check_offsets(self, input: Input, text: str, row: Row) -> Iterator[Finding]:
        spans = [list(span) for span in row.offsets]
        if len(spans) != len(row.ids):
            yield self.create_finding(input, "does not return one span for each id", len(row.ids), len(spans))
            return
        baseline, ids = self.baseline, self.baseline.encode(text)
        if not baseline.is_clean_text(text) or baseline.decode(ids) != text:
            return
        tokens = list(zip(ids, spans[len(self.layout.prefix) :], strict=False))
        del tokens[_CHECKED_OFFSET_COUNT:-_CHECKED_OFFSET_COUNT]
        for id, (start, end) in tokens:
            token = remove_whitespace(baseline.decode([id]))
            if token and "\ufffd" not in token and token != remove_whitespace(text[start:end]):
                problem = f"returns the span {start}:{end}, which does not select its token"
                yield self.create_finding(input, problem, token, text[start:end])
                return


@dataclass
class BatchEncodeContract(EncodeContract):
    has_shared_options: bool
    """Whether `encode` takes every option that the method is called with."""

    shape = "batch"
    summary = "encodes a batch"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        texts = baseline.probe_texts[1:3]
        rows = require_row_per_input(read_rows(baseline.call(method, texts)), texts)
        template, layout = baseline.tokenizer.template, infer_layout(baseline, rows)
        option_layout = _infer_option_layout(baseline, method)
        has_shared_options = bool(option_layout) or not method.keywords
        contract = cls(baseline, method, Layout(template.prefix, template.suffix), has_shared_options)
        # The batch form of `encode` must add the same special tokens, unless either has its own default for them.
        names = " ".join([*method.parameters, *baseline.tokenizer.adapter.options])
        is_template_fixed = contract.is_conventional and not has_word(names, "specials?|bos|eos")
        if layout and option_layout:
            contract.layout = replace(layout, prefix=option_layout.prefix, suffix=option_layout.suffix)
        elif layout and not (is_template_fixed and layout.pad_id is None):
            contract.layout = layout
        yield contract

    @property
    def is_conventional(self) -> bool:
        return self.has_shared_options and bool(re.fullmatch(_BATCH_NAME_PATTERN, self.method.name))

    def check(self, input: Input) -> Iterator[Finding]:
        rows = require_row_per_input(read_rows(self.baseline.call(self.method, input.texts)), input.texts)
        for text, row in zip(input.texts, rows, strict=True):
            if finding := next(self.check_row(input, text, row), None):
                yield finding
                return


@dataclass
class ConcatenationContract(Contract):
    joins_texts: bool
    """Whether the texts are chunks of one text, as opposed to being encoded separately."""
    layout: Layout

    shape = "batch"
    summary = "encodes an iterable of texts"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        text = baseline.probe_texts[2]
        ids = read_row(baseline.call(method, [text])).ids
        layout = Layout.from_rows([baseline.encode(text)] * 2, [ids] * 2)
        if layout and all(map(baseline.is_special_id, layout.special_ids)):
            # Splitting words shows which of the two the method does.
            for joins_texts in (False, True):
                contract = cls(baseline, method, joins_texts, layout)
                if not any(contract.check(Input(batch=list(baseline.probe_texts[1])))):
                    yield contract

    def check(self, input: Input) -> Iterator[Finding]:
        texts = ["".join(input.texts)] if self.joins_texts else input.texts
        expected = [id for text in texts for id in self.layout.build_row(self.baseline.encode(text))]
        actual = read_row(self.baseline.call(self.method, input.texts)).ids
        if actual != expected and len(actual) not in self.length_limits:
            yield self.create_finding(input, "returns different ids than encode", expected, actual, "ids")


@dataclass
class PairContract(EncodeContract):
    separator: list[int]

    shape = "pair"
    summary = "encodes a pair"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        names = list(method.parameters)
        if len(names) < 2 or (len(method.required_names) < 2 and not has_word(names[1], "pair|second|b|text2?")):
            return
        first, second = map(baseline.encode, baseline.probe_texts[:2])
        ids = read_row(baseline.call(method, *baseline.probe_texts[:2])).ids
        if (start := find_sublist(first, ids)) is not None:
            rest = ids[start + len(first) :]
            if index := find_sublist(second, rest):
                layout = Layout(ids[:start], rest[index + len(second) :])
                if all(map(baseline.is_special_id, [*layout.special_ids, *rest[:index]])):
                    yield cls(baseline, method, layout, rest[:index])

    def check(self, input: Input) -> Iterator[Finding]:
        first, second = map(self.baseline.encode, input.texts)
        if not second:  # an empty pair may count as no pair
            return
        expected = self.layout.build_row([*first, *self.separator, *second])
        actual = read_row(self.baseline.call(self.method, *input.texts)).ids
        if actual != expected and not self.is_deliberate_truncation(expected, actual):
            yield self.create_finding(input, "returns different ids than encode", expected, actual, "ids")


@dataclass
class TokenizeContract(Contract):
    returns_pieces: bool
    """Whether the tokens are spelled as in the vocabulary. Otherwise only their number is compared."""

    summary = "splits a text into tokens"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        tokens = baseline.call(method, baseline.probe_texts[0])
        if is_sequence(tokens) and isinstance(tokens[0], (str, bytes)):
            if baseline.tokenizer.tokens.is_declared:
                yield cls(baseline, method, returns_pieces=True)
            if has_word(method.name, "tokens|pieces|tokeni[sz]e") and not has_word(method.name, "pre"):
                yield cls(baseline, method, returns_pieces=False)

    def check(self, input: Input) -> Iterator[Finding]:
        if not self.baseline.is_clean_text(input.texts[0]):
            return
        ids, tokens = self.baseline.encode(input.texts[0]), list(self.baseline.call(self.method, input.text))
        expected = list(map(self.baseline.tokenizer.adapter.pieces.get, ids)) if self.returns_pieces else [None]
        if None not in expected and tokens != expected:
            yield self.create_finding(input, "returns other tokens than those of encode", expected, tokens, "tokens")
        elif len(tokens) != len(ids):
            yield self.create_finding(input, "returns another number of tokens than encode", len(ids), len(tokens))
