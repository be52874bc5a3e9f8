"""Tokenizers with a correct cache, and with constructor arguments."""

from tests.fault_corpus.conforming.character_level import (
    CodePointTokenizer,
    PrintableAsciiTokenizer,
    build_printable_ascii_tokenizer,
)
from tests.fault_corpus.registry import register_conforming_tokenizer


class BoundedCacheTokenizer(CodePointTokenizer):
    def __init__(self):
        self.cache = {}

    def get_key(self, text):
        return text

    def encode(self, text):
        key = self.get_key(text)
        if key not in self.cache:
            if len(self.cache) == 100:
                del self.cache[next(iter(self.cache))]
            self.cache[key] = super().encode(text)
        return list(self.cache[key])


class CaseOptionTokenizer(PrintableAsciiTokenizer):
    def __init__(self, vocab_file, do_lower_case=False, **options):
        self.do_lower_case = do_lower_case
        options["clean_up_tokenization_spaces"] = False
        super().__init__(vocab_file, do_lower_case=do_lower_case, **options)

    def _tokenize(self, text):
        return super()._tokenize(text.lower() if self.do_lower_case else text)


def build_with_class(directory, cls):
    build_printable_ascii_tokenizer(directory)
    return cls.from_pretrained(directory)


@register_conforming_tokenizer
def build_case_option_tokenizer(directory):
    """Save a constructor's flag, and override `clean_up_tokenization_spaces` by design."""
    return build_with_class(directory, CaseOptionTokenizer)
