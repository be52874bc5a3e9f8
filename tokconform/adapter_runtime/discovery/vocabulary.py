"""The contracts of methods that look up tokens and ids, or that add tokens."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tokconform.adapter_runtime.discovery.contract import Baseline, Contract
from tokconform.adapter_runtime.discovery.methods import Method, MethodError
from tokconform.adapter_runtime.discovery.names import has_only_words, has_word
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.probes import call_if_supported

_MAX_LOOKUP_COUNT = 5_000
_LOOKUP_WORDS = "get|lookup|look|up|find|convert|to|for|of|from|by|ids?|index|tokens?|pieces?|vocab"
_NEW_TOKENS = ("<|first|>", "<|new|>", "<|new|>x", "[a+b]", "$end.", "<|last|>")
"""One is a prefix of another, and some have the metacharacters of a regular expression."""


def _sample_ids(table: Mapping[int, Any]) -> list[int]:
    ids = sorted(table)
    return sorted({*ids[:: len(ids) // _MAX_LOOKUP_COUNT + 1], *ids[:300], *ids[-300:]})


def _select_ordinary_entries(baseline: Baseline, table: Mapping[int, str]) -> dict[int, str]:
    """Omit special tokens, which a lookup may not know, and the parts of characters, which it cannot tell apart."""
    counts = Counter(table.values())
    return {
        id: token
        for id, token in table.items()
        if id not in baseline.special_ids and counts[token] == 1 and "\ufffd" not in token
    }


@dataclass
class LookupContract(Contract):
    table: Mapping[int, str]
    returns_ids: bool

    shape = "tokenizer"
    summary = "looks up the vocabulary"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        if not has_only_words(method.name.replace("2", "_to_"), _LOOKUP_WORDS):
            return
        ids = sorted({id for text in baseline.probe_texts for id in baseline.encode(text)})
        if baseline.tokenizer.tokens.is_declared:
            table = baseline.tokenizer.adapter.pieces
            for returns_ids in (False, True):
                yield cls(baseline, method, {id: table[id] for id in ids if id in table}, returns_ids)

    def check(self, input: Input) -> Iterator[Finding]:
        table = self.table
        if input.text is None:  # not a probe
            table = _select_ordinary_entries(self.baseline, self.baseline.tokenizer.adapter.pieces)
        for id in _sample_ids(table):
            key, expected = (table[id], id) if self.returns_ids else (id, table[id])
            if (actual := self.baseline.call(self.method, key)) != expected:
                yield self.create_finding(input, f"disagrees with the vocabulary on {key!r}", expected, actual)
                return


@dataclass
class AddTokensContract(Contract):
    takes_list: bool

    shape = "tokenizer"
    summary = "adds tokens"

    @staticmethod
    def matches_name(name: str) -> bool:
        is_addition = has_word(name, "add|register") and has_word(name, "tokens?")
        return is_addition and has_only_words(name, "add|register|new|custom|user|special|tokens?")

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        yield cls(baseline, method, takes_list=has_word(method.name, "tokens"))

    def check(self, input: Input) -> Iterator[Finding]:
        baseline = self.baseline
        tokenizer, word = baseline.create_copy(), baseline.probe_texts[2]
        tokens = _NEW_TOKENS if input.text is None else _NEW_TOKENS[:1]
        texts = {token: f"{word}{token} {word}" for token in tokens}
        if input.text is None:
            for text in texts.values():  # fill any cache
                tokenizer.encode_content(text)
        self._add_tokens(tokenizer.adapter.wrapped, tokens[:2])
        for token in tokens[1:]:  # the first of these is added twice
            try:
                self._add_tokens(tokenizer.adapter.wrapped, [token])
            except MethodError as error:
                if token != _NEW_TOKENS[1] and not isinstance(error.error, (ValueError, KeyError, AssertionError)):
                    raise
                del texts[token]  # it may reject a duplicate, or a spelling
        old_ids = {*baseline.tokenizer.tokens.texts_by_id, *baseline.special_ids}
        size = call_if_supported(tokenizer.adapter.around(tokenizer.adapter.wrapped).size)
        for token, text in texts.items():
            ids = tokenizer.encode_content(text)
            new_ids = [id for id in ids if id not in old_ids and id not in baseline.encode(f"{word} {word}")]
            if len(new_ids) != 1:
                yield self.create_finding(input, f"does not make {token!r} one new id in {text!r}", None, ids, "ids")
                return
            decoded = call_if_supported(lambda: tokenizer.decode_without_cleanup(new_ids))  # noqa: B023
            if input.text is None and decoded and decoded.strip() != token:
                yield self.create_finding(input, "adds a token that decodes to other text", token, decoded, "decoded")
                return
            old_ids.update(new_ids)
            if input.text is None and size and new_ids[0] >= size and "special" not in self.method.name:
                yield self.create_finding(input, f"gives {token!r} an id that exceeds the size", size, new_ids[0])
                return

    def _add_tokens(self, owner: Any, tokens: Sequence[str]) -> None:
        for argument in [list(tokens)] if self.takes_list else tokens:
            self.baseline.call_on(owner, self.method, argument)
