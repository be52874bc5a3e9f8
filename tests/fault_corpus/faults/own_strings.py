"""Faults that only a string of the tokenizer's own code triggers."""

import re

from transformers import GPT2Tokenizer

from tests.byte_tokenizer import ByteTokenizer
from tests.fault_corpus.conforming.models import build_gpt2
from tests.fault_corpus.registry import register_fault

NEWLINE_PLACEHOLDER = "⟦NL⟧"


class PlaceholderTokenizer(ByteTokenizer):
    def encode(self, text):
        return super().encode(text.replace("\n", NEWLINE_PLACEHOLDER))

    def decode(self, ids):
        return super().decode(ids).replace(NEWLINE_PLACEHOLDER, "\n")


@register_fault(
    detected_by="round-trip", is_present=lambda tokenizer: tokenizer.decode(tokenizer.encode("⟦NL⟧")) == "\n"
)
def build_unescaped_placeholder(directory):
    """Replace a newline with a placeholder, without escaping the placeholder itself."""
    return PlaceholderTokenizer()


class CitationRemovingTokenizer(GPT2Tokenizer):
    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self.citation_pattern = re.compile(r"\[(?:cite|ref):\d{2,}\]")

    def _decode(self, *args, **options):
        return self.citation_pattern.sub("", super()._decode(*args, **options))


@register_fault(
    detected_by="round-trip", is_present=lambda tokenizer: not tokenizer.decode(tokenizer.encode("[ref:42]"))
)
def build_citation_removal(directory):
    """Remove the matches of a pattern from the decoded text."""
    return build_gpt2(directory, CitationRemovingTokenizer)
