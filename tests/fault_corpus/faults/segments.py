"""Faults that give every token the same wrong type id, in a class whose files declare none."""

from transformers.models.bert.tokenization_bert_legacy import BertTokenizerLegacy

from tests.fault_corpus.registry import register_fault


class SingleInSecondSegmentTokenizer(BertTokenizerLegacy):
    def create_token_type_ids_from_sequences(self, token_ids_0, token_ids_1=None):
        type_ids = super().create_token_type_ids_from_sequences(token_ids_0, token_ids_1)
        return [1] * len(type_ids) if token_ids_1 is None else type_ids


class PairInSecondSegmentTokenizer(BertTokenizerLegacy):
    def create_token_type_ids_from_sequences(self, token_ids_0, token_ids_1=None):
        type_ids = super().create_token_type_ids_from_sequences(token_ids_0, token_ids_1)
        return type_ids if token_ids_1 is None else [1] * len(type_ids)


def build_tokenizer(directory, cls):
    path = directory / "vocab.txt"
    path.write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "the", "cat"]))
    return cls(str(path))


@register_fault(
    detected_by="pair-framing",
    is_present=lambda tokenizer: all(tokenizer("a", return_token_type_ids=True)["token_type_ids"]),
)
def build_single_text_in_second_segment(directory):
    return build_tokenizer(directory, SingleInSecondSegmentTokenizer)


@register_fault(
    detected_by="pair-framing",
    is_present=lambda tokenizer: all(tokenizer("a", "cat", return_token_type_ids=True)["token_type_ids"]),
)
def build_pair_in_second_segment(directory):
    return build_tokenizer(directory, PairInSecondSegmentTokenizer)
