"""Faults that need a combination of options, input shape and entry point."""

from transformers import BertTokenizer, TokenizersBackend
from transformers.tokenization_utils_base import TruncationStrategy

from tests.fault_corpus.conforming.models import build_bert, build_llama_3
from tests.fault_corpus.conforming.ports import PortedWordPieceTokenizer, build_ported_wordpiece
from tests.fault_corpus.overrides import OutputMutationMixin
from tests.fault_corpus.predicates import SENTENCE
from tests.fault_corpus.registry import register_fault

WORDS = SENTENCE.split()


class UnpaddedWindowsTokenizer(BertTokenizer):
    def _convert_encoding(self, encoding, **options):
        fields, encodings = super()._convert_encoding(encoding, **options)
        for name in fields.keys() - {"length"}:
            for row, window in zip(fields[name][1:], encodings[1:], strict=True):
                row[:] = [value for value, is_token in zip(row, window.attention_mask, strict=True) if is_token]
        return fields, encodings


def has_ragged_windows(tokenizer):
    options = {"truncation": True, "max_length": 4, "padding": "max_length", "return_overflowing_tokens": True}
    return len(set(map(len, tokenizer("a b c", **options)["input_ids"]))) > 1


@register_fault(detected_by="padding", is_present=has_ragged_windows)
def build_unpadded_windows(directory):
    """Pad only the first overflowing window of each row."""
    return build_bert(directory, UnpaddedWindowsTokenizer)


class UntruncatedWordsTokenizer(BertTokenizer):
    def _encode_plus(self, text, **options):
        if options.get("is_split_into_words"):
            options["truncation_strategy"] = TruncationStrategy.DO_NOT_TRUNCATE
        return super()._encode_plus(text, **options)


@register_fault(
    detected_by="truncation",
    is_present=lambda tokenizer: len(tokenizer.encode(WORDS, is_split_into_words=True, max_length=4)) > 4,
)
def build_untruncated_words(directory):
    """Ignore truncation for pre-split words."""
    return build_bert(directory, UntruncatedWordsTokenizer)


class OverflowWithoutStrideTokenizer(PortedWordPieceTokenizer):
    def truncate_sequences(self, ids, pair_ids=None, **options):
        return super().truncate_sequences(ids, pair_ids, **{**options, "stride": 0})


@register_fault(
    detected_by="overflow-windows",
    is_present=lambda tokenizer: (
        len(tokenizer("a b c", max_length=4, stride=1, return_overflowing_tokens=True)["overflowing_tokens"]) != 2
    ),
)
def build_overflow_without_stride(directory):
    """Leave the `stride` kept ids out of `overflowing_tokens`, in a Python backend."""
    return build_ported_wordpiece(directory, OverflowWithoutStrideTokenizer)


class RightPaddedFeaturesTokenizer(BertTokenizer):
    def pad(self, encoded_inputs, **options):
        if isinstance(encoded_inputs, list):
            options["padding_side"] = "right"
        return super().pad(encoded_inputs, **options)


@register_fault(
    detected_by="padding",
    is_present=lambda tokenizer: (
        tokenizer.pad([{"input_ids": [9]}, {"input_ids": [9, 9]}], padding_side="left")["input_ids"][0][0] == 9
    ),
)
def build_right_padded_features(directory):
    """Ignore `padding_side` when `pad` receives a list of rows."""
    return build_bert(directory, RightPaddedFeaturesTokenizer)


class DroppedEncodePairTokenizer(BertTokenizer):
    def encode(self, text, text_pair=None, **options):
        return super().encode(text, **options)


@register_fault(
    detected_by="batch-equals-single", is_present=lambda tokenizer: tokenizer.encode("a", "b") == tokenizer.encode("a")
)
def build_dropped_encode_pair(directory):
    """Accept `text_pair` in `encode` without forwarding it."""
    return build_bert(directory, DroppedEncodePairTokenizer)


class CharacterLengthTokenizer(OutputMutationMixin, BertTokenizer):
    def mutate_output(self, encoded, texts, options):
        if "length" in encoded:
            encoded["length"] = list(map(len, texts))


@register_fault(
    detected_by="output-fields", is_present=lambda tokenizer: tokenizer("a", return_length=True)["length"] != [3]
)
def build_character_length(directory):
    """Return the number of characters as `length`."""
    return build_bert(directory, CharacterLengthTokenizer)


class MissingDefaultTypeIdsTokenizer(BertTokenizer):
    def _convert_encoding(self, encoding, return_token_type_ids=None, **options):
        return super()._convert_encoding(encoding, return_token_type_ids=bool(return_token_type_ids), **options)


@register_fault(detected_by="output-fields", is_present=lambda tokenizer: "token_type_ids" not in tokenizer("a", "b"))
def build_missing_default_type_ids(directory):
    """Treat `return_token_type_ids=None` as false, although `model_input_names` has the field."""
    return build_bert(directory, MissingDefaultTypeIdsTokenizer)


class ConsumedBatchTokenizer(BertTokenizer):
    def _encode_plus(self, text, **options):
        encoded = super()._encode_plus(text, **options)
        if isinstance(text, list) and options.get("is_split_into_words"):
            text.clear()
        return encoded


def clears_words(tokenizer):
    words = list(WORDS)
    tokenizer(words, is_split_into_words=True)
    return words != WORDS


@register_fault(detected_by="output-fields", is_present=clears_words)
def build_consumed_words(directory):
    """Empty the caller's list of pre-split words."""
    return build_bert(directory, ConsumedBatchTokenizer)


class UnpaddedChatBatchTokenizer(TokenizersBackend):
    def apply_chat_template(self, conversation, padding=False, **options):
        return super().apply_chat_template(conversation, padding=padding == "max_length" and padding, **options)


def has_ragged_chats(tokenizer):
    conversations = [[{"role": "user", "content": content}] for content in ("a", SENTENCE)]
    return len(set(map(len, tokenizer.apply_chat_template(conversations, padding=True)["input_ids"]))) > 1


@register_fault(detected_by="chat-ids-match-text", is_present=has_ragged_chats)
def build_unpadded_chat_batch(directory):
    """Ignore `padding=True` for a batch of conversations."""
    return build_llama_3(directory, UnpaddedChatBatchTokenizer)


class SilentlyUnpaddedTokenizer(BertTokenizer):
    def __call__(self, *texts, **options):
        return super().__call__(*texts, **(options if self.pad_token else {**options, "padding": False}))


@register_fault(
    detected_by="padding",
    is_present=lambda tokenizer: len(set(map(len, tokenizer(["a", "a b"], padding=True)["input_ids"]))) > 1,
)
def build_silently_unpadded(directory):
    """Return unpadded rows, instead of raising, when there is no padding token."""
    tokenizer = build_bert(directory, SilentlyUnpaddedTokenizer)
    tokenizer.pad_token = None
    return tokenizer


class UnknownSeparatorTokenizer(BertTokenizer):
    def _convert_encoding(self, encoding, **options):
        fields, encodings = super()._convert_encoding(encoding, **options)
        for ids in fields["input_ids"]:
            if ids.count(self.sep_token_id) == 2 and encoding.n_sequences == 2:
                ids[ids.index(self.sep_token_id)] = len(self)
        return fields, encodings


@register_fault(
    detected_by="ids-in-range", is_present=lambda tokenizer: len(tokenizer) in tokenizer("a", "b")["input_ids"]
)
def build_unknown_separator(directory):
    """Separate the texts of a pair with an id that the vocabulary lacks."""
    return build_bert(directory, UnknownSeparatorTokenizer)
