"""Faults in truncation and overflow windows."""

from transformers import BertTokenizer, TokenizersBackend
from transformers.tokenization_utils_base import TruncationStrategy

from tests.fault_corpus.conforming.models import build_bert, build_roberta
from tests.fault_corpus.conforming.ports import PortedWordPieceTokenizer, build_ported_wordpiece
from tests.fault_corpus.conforming.wrappers import BatchingWrapper, build_batching_wrapper
from tests.fault_corpus.fixture_files import load_fixture
from tests.fault_corpus.predicates import LONG_TEXT, SENTENCE
from tests.fault_corpus.registry import register_fault


class CharacterPretruncationTokenizer(TokenizersBackend):
    def _encode_plus(self, text, **kwargs):
        limit = kwargs.get("max_length")
        is_longest_first = kwargs.get("truncation_strategy") == TruncationStrategy.LONGEST_FIRST
        needs_full_text = kwargs.get("return_overflowing_tokens") or self.truncation_side == "left"
        if limit and is_longest_first and not needs_full_text and isinstance(text, str):
            text = text[: limit * 5]
        return super()._encode_plus(text, **kwargs)


@register_fault(
    detected_by="batch-equals-single",
    is_present=lambda tokenizer: len(tokenizer.encode(" Lovelace" * 60, truncation=True, max_length=32)) < 32,
)
def build_character_pretruncation(directory):
    """Truncate the text to `5 * max_length` characters first, so that long words yield too few tokens."""
    return build_roberta(directory, CharacterPretruncationTokenizer)


class IgnoredTruncationSideTokenizer(BertTokenizer):
    def set_truncation_and_padding(self, **options):
        super().set_truncation_and_padding(**options)
        if self._tokenizer.truncation:
            self._tokenizer.enable_truncation(**{**self._tokenizer.truncation, "direction": "right"})


@register_fault(detected_by="truncation")
def build_ignored_truncation_side(directory):
    """Truncate on the right regardless of `truncation_side`."""
    return load_fixture("wordpiece", directory, IgnoredTruncationSideTokenizer)


class RightOnlyPairTruncationTokenizer(PortedWordPieceTokenizer):
    def truncate_sequences(
        self, ids, pair_ids=None, num_tokens_to_remove=0, truncation_strategy="longest_first", stride=0
    ):
        if truncation_strategy == "only_second" and pair_ids and num_tokens_to_remove > 0:
            return ids, pair_ids[:-num_tokens_to_remove], pair_ids[-num_tokens_to_remove - stride :]
        return super().truncate_sequences(ids, pair_ids, num_tokens_to_remove, truncation_strategy, stride)


def keeps_start_of_second_text(tokenizer):
    side, tokenizer.truncation_side = tokenizer.truncation_side, "left"
    ids = tokenizer.encode("a", "b c d e", truncation="only_second", max_length=6)
    tokenizer.truncation_side = side
    return tokenizer.convert_tokens_to_ids("b") in ids


@register_fault(detected_by="truncation", is_present=keeps_start_of_second_text)
def build_right_only_pair_truncation(directory):
    """Ignore `truncation_side` for the strategy "only_second"."""
    return build_ported_wordpiece(directory, RightOnlyPairTruncationTokenizer)


class IgnoredTruncationStrategyTokenizer(TokenizersBackend):
    def set_truncation_and_padding(self, **options):
        super().set_truncation_and_padding(**options)
        truncation = self._tokenizer.truncation
        if truncation and truncation["strategy"] == "only_second":
            self._tokenizer.enable_truncation(**{**truncation, "strategy": "longest_first"})


@register_fault(
    detected_by="truncation",
    is_present=lambda tokenizer: (
        tokenizer(" the" * 8, " the" * 8, truncation="only_second", max_length=14).sequence_ids().count(0) != 8
    ),
)
def build_ignored_truncation_strategy(directory):
    """Replace the strategy "only_second" with "longest_first", which also truncates the first text."""
    return build_roberta(directory, IgnoredTruncationStrategyTokenizer)


class SlicedSeparatorTokenizer(BatchingWrapper):
    def truncate_ids(self, ids, max_length):
        return ids[:max_length]


@register_fault(
    detected_by="truncation",
    is_present=lambda tokenizer: (
        tokenizer("a b c d", truncation=True, max_length=4)["input_ids"][-1] != tokenizer.sep_token_id
    ),
)
def build_sliced_separator(directory):
    """Truncate by slicing the final ids, which removes the closing special token."""
    return build_batching_wrapper(directory, SlicedSeparatorTokenizer)


class LateTruncationTokenizer(BertTokenizer):
    def set_truncation_and_padding(self, padding_strategy, truncation_strategy, max_length, **options):
        is_unpadded_truncation = truncation_strategy != "do_not_truncate" and padding_strategy == "do_not_pad"
        self.slice_length = max_length if is_unpadded_truncation else None
        backend_max_length = max_length + 1 if self.slice_length else max_length
        super().set_truncation_and_padding(padding_strategy, truncation_strategy, backend_max_length, **options)

    def _convert_encoding(self, encoding, **options):
        fields, encodings = super()._convert_encoding(encoding, **options)
        for name in fields.keys() - {"length"}:
            fields[name] = [row[: self.slice_length] for row in fields[name]]
        return fields, encodings


@register_fault(
    detected_by="truncation",
    is_present=lambda tokenizer: (
        tokenizer.encode(SENTENCE, truncation=True, max_length=6)[-1] != tokenizer.sep_token_id
    ),
    report_url="https://github.com/pytorch-ignite/trainite/pull/161",
)
def build_late_truncation(directory):
    """Truncate unpadded output after adding special tokens, which removes the last special token."""
    return build_bert(directory, LateTruncationTokenizer)


class IgnoredPairStrideTokenizer(BertTokenizer):
    def _encode_plus(self, text, text_pair=None, stride=0, **kwargs):
        if text_pair is None:
            return super()._encode_plus(text, stride=stride, **kwargs)
        return super()._encode_plus(text, text_pair, **kwargs)


def ignores_pair_stride(tokenizer):
    options = {"truncation": "only_second", "max_length": 16, "return_overflowing_tokens": True}
    return (
        tokenizer("who", LONG_TEXT, stride=4, **options)["input_ids"]
        == tokenizer("who", LONG_TEXT, **options)["input_ids"]
    )


@register_fault(detected_by="overflow-windows", is_present=ignores_pair_stride)
def build_ignored_pair_stride(directory):
    """Drop `stride` for pairs, so that the overflow windows do not overlap."""
    return build_bert(directory, IgnoredPairStrideTokenizer)


class ShortStrideTokenizer(TokenizersBackend):
    def set_truncation_and_padding(self, stride, **kwargs):
        super().set_truncation_and_padding(stride=max(stride - 1, 0), **kwargs)


def has_short_overlap(tokenizer):
    first, second, *_ = tokenizer(
        "a b c d e f g h", truncation=True, max_length=6, stride=2, return_overflowing_tokens=True
    )["input_ids"]
    return first[-3:-1] != second[1:3]


@register_fault(detected_by="overflow-windows", is_present=has_short_overlap)
def build_short_stride(directory):
    """Overlap the overflow windows by `stride - 1` tokens."""
    return build_roberta(directory, ShortStrideTokenizer)


class IncompleteOverflowTokenizer(BertTokenizer):
    def _convert_encoding(self, encoding, **options):
        fields, encodings = super()._convert_encoding(encoding, **options)
        return {name: rows[:2] for name, rows in fields.items()}, encodings[:2]


def loses_overflow_tokens(tokenizer):
    windows = tokenizer(SENTENCE, truncation=True, max_length=6, return_overflowing_tokens=True)["input_ids"]
    return [token_id for window in windows for token_id in window[1:-1]] != tokenizer.encode(SENTENCE)[1:-1]


@register_fault(
    detected_by="overflow-windows",
    is_present=loses_overflow_tokens,
    report_url="https://github.com/huggingface/tokenizers/pull/2098",
)
def build_incomplete_overflow(directory):
    """Return at most two overflow windows, which do not cover the text."""
    return build_bert(directory, IncompleteOverflowTokenizer)
