"""The contract of a method that renders a conversation."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from tokconform.adapter_runtime.discovery.contract import Baseline, Contract
from tokconform.adapter_runtime.discovery.methods import Method
from tokconform.adapter_runtime.discovery.names import has_word
from tokconform.adapter_runtime.discovery.rows import read_row
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inference.token_text import remove_whitespace
from tokconform.adapter_runtime.inputs import Input


@dataclass
class ChatContract(Contract):
    shape = "batch"
    summary = "renders a conversation"

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        takes_messages = has_word(next(iter(method.parameters)), "messages|conversation|dialog(ue)?|chat|turns|history")
        if takes_messages and not has_word(method.name, r"recent|last|latest|window|trim\w*|truncat\w+|fit"):
            yield cls(baseline, method)

    @property
    def is_neutral(self) -> bool:
        return False  # a template may escape or clean its messages

    def check(self, input: Input) -> Iterator[Finding]:
        baseline = self.baseline
        texts = [text for text in input.texts if text.strip() and baseline.is_clean_text(text)]
        if len(texts) % 2 == 0:  # the last message must be the user's
            texts = texts[:-1]
        if not texts or any(sum(map(len, texts)) + 32 * len(texts) > limit for limit in self.length_limits):
            return
        messages = [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]
        rendered = baseline.call(self.method, messages)
        if not isinstance(rendered, str):
            rendered = baseline.decode(read_row(rendered).ids)
            texts = [text for text in texts if baseline.decode(baseline.encode(text)) == text]
        remainder = remove_whitespace(rendered)
        for content in filter(None, map(remove_whitespace, texts)):
            _, match, remainder = remainder.partition(content)
            if not match:
                problem = "drops, changes or reorders a message, given these texts as alternating turns"
                yield self.create_finding(input, problem, content, rendered)
                return
