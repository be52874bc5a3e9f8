"""Faults in which saving changes the tokenizer that is saved."""

from tests.fault_corpus.conforming.character_level import AlphabetTokenizer, build_alphabet_tokenizer
from tests.fault_corpus.predicates import save_and_reload
from tests.fault_corpus.registry import register_fault


class EscapingInPlaceTokenizer(AlphabetTokenizer):
    def save_pretrained(self, directory):
        super().save_pretrained(directory)
        if " " in self.ids:
            self.ids["<space>"] = self.ids.pop(" ")


def is_changed_by_saving(tokenizer):
    ids = tokenizer.encode("A b")
    save_and_reload(tokenizer)
    return tokenizer.encode("A b") != ids


@register_fault(detected_by="save-load", is_present=is_changed_by_saving)
def build_escaping_in_place(directory):
    """Rename the space in the live vocabulary when saving. A second save changes nothing more."""
    return build_alphabet_tokenizer(directory, EscapingInPlaceTokenizer)


class CaseFoldingAfterSaveTokenizer(AlphabetTokenizer):
    folds_case = False

    def save_pretrained(self, directory):
        super().save_pretrained(directory)
        self.folds_case = True

    def encode(self, text):
        return super().encode(text.lower() if self.folds_case else text)


@register_fault(detected_by="save-load", is_present=is_changed_by_saving)
def build_case_folding_after_save(directory):
    """Leave a flag set after saving, which changes the ids but not the vocabulary or the saved files."""
    return build_alphabet_tokenizer(directory, CaseFoldingAfterSaveTokenizer)
