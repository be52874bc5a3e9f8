"""The contracts of methods that count tokens."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tokconform.adapter_runtime.discovery.contract import Baseline, Contract
from tokconform.adapter_runtime.discovery.methods import Method
from tokconform.adapter_runtime.discovery.names import has_word
from tokconform.adapter_runtime.errors import BadOutput
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import convert_to_list, is_sequence


@dataclass
class CountContract(Contract):
    special_count: int

    summary = "counts tokens"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        text = baseline.probe_texts[0]
        count = cls._count_tokens(baseline, method, [text])
        if type(count) is int and not has_word(method.name, "words?|char(acter)?s?|unk(nown)?|bytes"):
            special_count = count - len(baseline.encode(text))
            yield cls(baseline, method, special_count if 0 <= special_count <= 4 else len(baseline.tokenizer.template))

    @staticmethod
    def _count_tokens(baseline: Baseline, method: Method, texts: list[str]) -> Any:
        return baseline.call(method, texts[0])

    @property
    def is_conventional(self) -> bool:
        takes_text = self.shape == "text" and next(iter(self.method.parameters)) in ("text", "s", "string", "prompt")
        return takes_text and self.method.label in ("count_tokens", "token_count", "num_tokens")

    def check(self, input: Input) -> Iterator[Finding]:
        expected = sum(len(self.baseline.encode(text)) + self.special_count for text in input.texts)
        actual = self._count_tokens(self.baseline, self.method, input.texts)
        if not hasattr(actual, "__index__"):
            raise BadOutput(f"returned {actual!r:.80} instead of a number")
        if actual != expected and not any(
            actual <= limit * len(input.texts) < expected for limit in self.length_limits
        ):
            yield self.create_finding(input, "differs from the number of ids that encode returns", expected, actual)


@dataclass
class BatchCountContract(CountContract):
    shape = "batch"
    summary = "counts the tokens of a batch"

    @staticmethod
    def _count_tokens(baseline: Baseline, method: Method, texts: list[str]) -> Any:
        counts = baseline.call(method, texts)
        return sum(convert_to_list(counts)) if is_sequence(counts) else counts
