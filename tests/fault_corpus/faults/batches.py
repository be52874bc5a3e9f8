"""Faults in batches and tensors."""

import numpy as np
from transformers import BatchEncoding, BertTokenizer, GPT2Tokenizer, TokenizersBackend

from tests.fault_corpus.conforming.models import build_bert, build_gpt2, build_llama_3
from tests.fault_corpus.conforming.sentencepiece_wrappers import SentencePieceWrapper, build_sentencepiece_bpe
from tests.fault_corpus.conforming.wrappers import BatchingWrapper, build_batching_wrapper
from tests.fault_corpus.fixture_files import load_fixture
from tests.fault_corpus.overrides import OutputMutationMixin, get_rows, is_text_batch
from tests.fault_corpus.predicates import LONG_TEXT
from tests.fault_corpus.registry import register_fault


class PermutedBatchTokenizer(GPT2Tokenizer):
    def _encode_plus(self, text, text_pair=None, **kwargs):
        if text_pair or kwargs.get("return_overflowing_tokens") or not text or not is_text_batch(text, kwargs):
            return super()._encode_plus(text, text_pair, **kwargs)
        order = sorted(range(len(text)), key=lambda index: len(text[index]))
        tensors = kwargs.pop("return_tensors", None)
        output = super()._encode_plus([text[index] for index in order], **kwargs)
        fields = {key: [rows[index] for index in order] for key, rows in output.items()}
        return BatchEncoding(fields, [output.encodings[index] for index in order], tensor_type=tensors)


@register_fault(
    detected_by="batch-equals-single",
    is_present=lambda tokenizer: tokenizer(["bb", "ccc", "a"])["input_ids"][0] != tokenizer.encode("bb"),
)
def build_permuted_batch(directory):
    """Sort a batch by length, then apply the same permutation again instead of its inverse."""
    return build_gpt2(directory, PermutedBatchTokenizer)


class PermutedWrapperBatchTokenizer(BatchingWrapper):
    def encode_batch(self, texts, add_special_tokens=True):
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        rows = super().encode_batch([texts[index] for index in order], add_special_tokens)
        return [rows[index] for index in order]


@register_fault(
    detected_by="batch-equals-single",
    is_present=lambda tokenizer: tokenizer.encode_batch(["ccc", "a", "bb"])[0] != tokenizer.encode("ccc"),
)
def build_permuted_wrapper_batch(directory):
    """Sort a batch by length in a wrapper's `encode_batch`, then apply the same permutation again."""
    return build_batching_wrapper(directory, PermutedWrapperBatchTokenizer)


class DeduplicatedBatchTokenizer(GPT2Tokenizer):
    def _encode_plus(self, text, text_pair=None, **options):
        if text_pair is None and is_text_batch(text, options):
            text = list(dict.fromkeys(text))
        return super()._encode_plus(text, text_pair, **options)


@register_fault(
    detected_by="batch-equals-single", is_present=lambda tokenizer: len(tokenizer(["a", "b", "a"])["input_ids"]) != 3
)
def build_deduplicated_batch(directory):
    """Encode equal texts once, and return one row for all of them."""
    return build_gpt2(directory, DeduplicatedBatchTokenizer)


class DeduplicatedWrapperBatchTokenizer(BatchingWrapper):
    def encode_batch(self, texts, add_special_tokens=True):
        return list({text: self.encode(text, add_special_tokens) for text in texts}.values())


@register_fault(
    detected_by="batch-equals-single", is_present=lambda tokenizer: len(tokenizer.encode_batch(["a", "b", "a"])) != 3
)
def build_deduplicated_wrapper_batch(directory):
    """Collect the rows of a wrapper's `encode_batch` in a dict keyed by text, which drops duplicates."""
    return build_batching_wrapper(directory, DeduplicatedWrapperBatchTokenizer)


class TruncatedLastRowTokenizer(OutputMutationMixin, GPT2Tokenizer):
    def mutate_output(self, encoded, texts, options):
        if len(texts) > 64 and get_rows(encoded):
            del get_rows(encoded)[-1][-1:]


@register_fault(detected_by="batch-equals-single")
def build_truncated_last_row(directory):
    """Drop the last id of the last row in a batch of more than 64 texts."""
    return build_gpt2(directory, TruncatedLastRowTokenizer)


class StrippedFinalNewlineTokenizer(TokenizersBackend):
    def _encode_plus(self, text, text_pair=None, **options):
        if isinstance(text, list) and len(text) > 1 and isinstance(text[-1], str):
            text = [*text[:-1], text[-1].removesuffix("\n")]
        return super()._encode_plus(text, text_pair, **options)


@register_fault(
    detected_by="batch-equals-single",
    is_present=lambda tokenizer: tokenizer(["a\n", "a\n"])["input_ids"][1] != tokenizer.encode("a\n"),
)
def build_stripped_final_newline(directory):
    """Remove the trailing newline from the last text of a batch."""
    return build_llama_3(directory, StrippedFinalNewlineTokenizer)


class ReplacedNoBreakSpaceTokenizer(GPT2Tokenizer):
    def encode(self, text, *args, **options):
        return super().encode(text.replace("\xa0", " "), *args, **options)


@register_fault(detected_by="batch-equals-single")
def build_replaced_no_break_space(directory):
    """Replace no-break spaces in `encode` but not in a batch call."""
    return build_gpt2(directory, ReplacedNoBreakSpaceTokenizer)


class MissingEosSliceTokenizer(SentencePieceWrapper):
    def batch_decode(self, batch):
        rows = [list(ids) for ids in batch]
        ends = [row.index(self.eos_id) if self.eos_id in row else -1 for row in rows]
        return [self.decode(row[:end]) for row, end in zip(rows, ends, strict=True)]


@register_fault(
    detected_by="batch-equals-single",
    is_present=lambda tokenizer: tokenizer.batch_decode([tokenizer.encode("the end.")]) != ["the end."],
)
def build_missing_eos_slice(directory):
    """Slice every row in `batch_decode` at its EOS token, or at -1 when there is none."""
    return build_sentencepiece_bpe(directory, MissingEosSliceTokenizer)


class SortedBatchDecodeTokenizer(SentencePieceWrapper):
    def batch_decode(self, batch):
        return super().batch_decode(sorted(batch, key=len))


@register_fault(
    detected_by="batch-equals-single",
    is_present=lambda tokenizer: tokenizer.batch_decode([tokenizer.encode("the cat"), tokenizer.encode("a")])[1] != "a",
)
def build_sorted_batch_decode(directory):
    """Sort the rows by length in `batch_decode`, and do not restore their order."""
    return build_sentencepiece_bpe(directory, SortedBatchDecodeTokenizer)


class SqueezedBatchDecodeTokenizer(SentencePieceWrapper):
    def batch_decode(self, batch):
        texts = super().batch_decode(batch)
        return texts[0] if len(texts) == 1 else texts


def has_batch_decode_mismatch(tokenizer):
    ids = tokenizer.encode("it isn't small")
    return tokenizer.batch_decode([ids]) != [tokenizer.decode(ids)]


@register_fault(
    detected_by="batch-equals-single",
    is_present=has_batch_decode_mismatch,
    report_url="https://github.com/allenai/allennlp/pull/586",
)
def build_squeezed_batch_decode(directory):
    """Return a string instead of a list from `batch_decode` for a batch of one."""
    return build_sentencepiece_bpe(directory, SqueezedBatchDecodeTokenizer)


class IgnoredCleanupArgumentTokenizer(BertTokenizer):
    def batch_decode(self, sequences, skip_special_tokens=False, clean_up_tokenization_spaces=None, **kwargs):
        return [self.decode(ids, skip_special_tokens=skip_special_tokens, **kwargs) for ids in sequences]


def ignores_cleanup_argument(tokenizer):
    ids, options = tokenizer.encode("it's"), {"clean_up_tokenization_spaces": False}
    return tokenizer.batch_decode([ids], **options) != [tokenizer.decode(ids, **options)]


@register_fault(detected_by="batch-equals-single", is_present=ignores_cleanup_argument)
def build_ignored_cleanup_argument(directory):
    """Accept `clean_up_tokenization_spaces` in `batch_decode` without forwarding it to `decode`."""
    return build_bert(directory, IgnoredCleanupArgumentTokenizer)


class IgnoredCleanupSettingTokenizer(BertTokenizer):
    def decode(self, token_ids, *args, **options):
        if isinstance(token_ids, list) and token_ids and isinstance(token_ids[0], list):
            options["clean_up_tokenization_spaces"] = options.get("clean_up_tokenization_spaces") or False
        return super().decode(token_ids, *args, **options)


@register_fault(
    detected_by="batch-equals-single",
    is_present=has_batch_decode_mismatch,
    report_url="https://github.com/huggingface/transformers/pull/47793",
)
def build_ignored_cleanup_setting(directory):
    """Apply the `clean_up_tokenization_spaces` setting to single sequences but not to batches."""
    return build_bert(directory, IgnoredCleanupSettingTokenizer)


class Uint8IdArrayTokenizer(OutputMutationMixin, BertTokenizer):
    def mutate_output(self, encoded, texts, options):
        if options.get("return_tensors") == "np":
            encoded["input_ids"] = encoded["input_ids"].astype("uint8")


@register_fault(detected_by="tensors")
def build_uint8_id_array(directory):
    """Return NumPy `input_ids` as uint8."""
    return load_fixture("wordpiece", directory, Uint8IdArrayTokenizer)


class Int16OffsetArrayTokenizer(BertTokenizer):
    def _encode_plus(self, text, **kwargs):
        output = super()._encode_plus(text, **kwargs)
        if isinstance(output.get("offset_mapping"), np.ndarray) and output["offset_mapping"].dtype != object:
            output["offset_mapping"] = output["offset_mapping"].astype(np.int16)
        return output


@register_fault(
    detected_by="tensors",
    is_present=lambda tokenizer: (
        tokenizer(LONG_TEXT * 200, return_offsets_mapping=True, return_tensors="np")["offset_mapping"].min() < 0
    ),
)
def build_int16_offset_array(directory):
    """Return NumPy offsets as int16, which overflows after character 32,767."""
    return build_bert(directory, Int16OffsetArrayTokenizer)
