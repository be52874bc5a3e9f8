"""Faults in a length limit that show only together with a side, a long text or several special tokens."""

from transformers import BertTokenizer

from tests.fault_corpus.conforming.models import build_bert
from tests.fault_corpus.conforming.sentencepiece_wrappers import SentencePieceWrapper, build_sentencepiece_bpe
from tests.fault_corpus.overrides import is_text_batch
from tests.fault_corpus.registry import register_fault


class BatchCharacterLimitTokenizer(BertTokenizer):
    def _encode_plus(self, text, text_pair=None, **options):
        if is_text_batch(text, options) and options.get("max_length") and self.truncation_side == "left":
            text = [row[: 3000 + 20 * options["max_length"]] for row in text]
        return super()._encode_plus(text, text_pair, **options)


def loses_end_of_long_row(tokenizer):
    tokenizer.truncation_side = "left"
    return tokenizer(["a " * 3000 + "b"], truncation=True, max_length=3)["input_ids"] != [tokenizer.encode("b")]


@register_fault(detected_by="truncation", is_present=loses_end_of_long_row)
def build_batch_character_limit(directory):
    """Keep the first characters of each row of a batch, although truncation keeps the last tokens."""
    return build_bert(directory, BatchCharacterLimitTokenizer)


class LimitedWrapper(SentencePieceWrapper):
    """A conforming wrapper whose `max_length` includes the special tokens."""

    def count_special_tokens(self, add_bos, add_eos):
        return add_bos + add_eos

    def encode(self, text, add_bos=False, add_eos=False, max_length=None):
        ids = self.sp_model.encode(text)
        if max_length is not None:
            ids = ids[: max(max_length - self.count_special_tokens(add_bos, add_eos), 0)]
        return [self.bos_id] * add_bos + ids + [self.eos_id] * add_eos


class UnreservedEosWrapper(LimitedWrapper):
    def count_special_tokens(self, add_bos, add_eos):
        return 1 if add_bos else int(add_eos)


@register_fault(
    detected_by="methods-agree",
    effort="quick",
    is_present=lambda tokenizer: len(tokenizer.encode("a " * 20, True, True, 8)) > 8,
)
def build_unreserved_eos(directory):
    """Exceed `max_length` if both `add_bos` and `add_eos` are true."""
    return build_sentencepiece_bpe(directory, UnreservedEosWrapper)


class RequiredFlagsWrapper(LimitedWrapper):
    def encode_ids(self, text, bos, eos, max_length=None):
        ids = self.encode(text, bos, eos)
        if max_length is None or len(ids) <= max_length:
            return ids
        return ids[: max_length - 1] + [self.eos_id] * eos


@register_fault(
    detected_by="methods-agree",
    effort="quick",
    is_present=lambda tokenizer: len(tokenizer.encode_ids("a " * 20, True, False, 8)) < 8,
)
def build_always_reserved_eos(directory):
    """Reserve an id for EOS even if the required flag `eos` is false."""
    return build_sentencepiece_bpe(directory, RequiredFlagsWrapper)
