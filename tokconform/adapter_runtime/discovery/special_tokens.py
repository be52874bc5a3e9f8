"""The contracts of options that match special tokens in text, or skip them in decoding."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from tokconform.adapter_runtime.discovery.contract import Baseline, Contract
from tokconform.adapter_runtime.discovery.decoding import DecodeContract
from tokconform.adapter_runtime.discovery.methods import Method
from tokconform.adapter_runtime.discovery.names import has_word
from tokconform.adapter_runtime.discovery.rows import read_row
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input


@dataclass
class SkipSpecialTokensContract(DecodeContract):
    """An option, whatever its name, that removes the first special token must remove each of them."""

    shape = "tokenizer"
    summary = "skips special tokens"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        if any(has_word(name, "specials?") for name in method.parameters) and baseline.tokenizer.tokens.control_ids:
            contract = cls(baseline, method)
            if not any(contract._check_ids(Input(), contract._list_ids()[:1])):
                yield contract

    def _list_ids(self) -> list[int]:
        tokens = self.baseline.tokenizer.tokens
        return sorted(tokens.control_ids - {tokens.unknown_id})

    def check(self, input: Input) -> Iterator[Finding]:
        return self._check_ids(input, self._list_ids())

    def _check_ids(self, input: Input, special_ids: list[int]) -> Iterator[Finding]:
        ids = self.baseline.encode(self.baseline.probe_texts[2])
        expected, *texts = self.decode_rows([list(ids), *([*ids, id] for id in special_ids)])
        for id, actual in zip(special_ids, texts, strict=True):
            if actual.strip() != expected.strip():
                yield self.create_finding(input, f"skips other special tokens, but not {id}", expected, actual)
                return


@dataclass
class MatchSpecialTokensContract(Contract):
    """An option, whatever its name, that matches the first special token in text must match each of them anywhere."""

    shape = "tokenizer"
    summary = "matches special tokens"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        if has_word(" ".join(method.keywords), "specials?|allowed|control") and cls._list_tokens(baseline):
            yield cls(baseline, method)

    @staticmethod
    def _list_tokens(baseline: Baseline) -> list[tuple[str, int]]:
        tokens = baseline.tokenizer.tokens
        ids_by_text = {token.content: id for id, token in tokens.added_tokens.items() if token.special}
        ids_by_text.update(baseline.tokenizer.adapter.control_tokens)
        return [(text, id) for text, id in ids_by_text.items() if id != tokens.unknown_id][:300]

    def check(self, input: Input) -> Iterator[Finding]:
        word, tokens = self.baseline.probe_texts[2], self._list_tokens(self.baseline)
        contexts = ["{1} {0} {1}", "{0}", "{1}\n{0}\n", "<{0}>"]
        if input.text is not None:  # a probe
            tokens, contexts = tokens[:1], contexts[:1]
        word_ids = read_row(self.baseline.call(self.method, word)).ids
        for (token, id), context in product(tokens, contexts):
            text = context.format(token, word)
            ids = read_row(self.baseline.call(self.method, text)).ids
            if ids.count(id) <= word_ids.count(id) and (input.text is not None or id not in word_ids):
                yield self.create_finding(input, f"does not match {token!r} in {text!r}", None, ids, "ids")
                return
