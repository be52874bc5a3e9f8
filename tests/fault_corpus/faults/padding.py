"""Faults in padding and attention masks."""

from transformers import BatchEncoding, BertTokenizer, GPT2Tokenizer, TokenizersBackend

from tests.fault_corpus.conforming.models import build_bert, build_gpt2, build_roberta
from tests.fault_corpus.conforming.wrappers import BatchingWrapper, build_batching_wrapper
from tests.fault_corpus.fixture_files import load_fixture
from tests.fault_corpus.overrides import OutputMutationMixin, get_rows, is_text_batch
from tests.fault_corpus.predicates import LONG_TEXT
from tests.fault_corpus.registry import register_fault

RAGGED_BATCH = ["the", "the cat and the dog"]


class ExtraPaddingBlockTokenizer(BertTokenizer):
    def _pad(self, encoded_inputs, max_length=None, pad_to_multiple_of=None, **kwargs):
        if max_length and pad_to_multiple_of:
            max_length = (max_length // pad_to_multiple_of + 1) * pad_to_multiple_of
        return super()._pad(encoded_inputs, max_length=max_length, **kwargs)


@register_fault(
    detected_by="padding",
    is_present=lambda tokenizer: (
        len(tokenizer.pad([{"input_ids": [9] * 8}], pad_to_multiple_of=8)["input_ids"][0]) != 8
    ),
)
def build_extra_padding_block(directory):
    """Add a whole block in `pad` when the length is already a multiple of `pad_to_multiple_of`."""
    return build_bert(directory, ExtraPaddingBlockTokenizer)


class IgnoredPaddingMultipleTokenizer(BertTokenizer):
    def set_truncation_and_padding(self, **options):
        super().set_truncation_and_padding(**options)
        if padding := self._tokenizer.padding:
            self._tokenizer.enable_padding(**{**padding, "pad_to_multiple_of": None})


@register_fault(
    detected_by="padding",
    is_present=lambda tokenizer: (
        len(tokenizer(RAGGED_BATCH, padding=True, pad_to_multiple_of=16)["input_ids"][0]) % 16 != 0
    ),
)
def build_ignored_padding_multiple(directory):
    """Accept `pad_to_multiple_of` without passing it to the backend."""
    return build_bert(directory, IgnoredPaddingMultipleTokenizer)


class ZeroPaddingTokenizer(TokenizersBackend):
    def _pad(self, encoded_inputs, **options):
        ids = list(encoded_inputs["input_ids"])
        output = super()._pad(encoded_inputs, **options)
        padding = [0] * (len(output["input_ids"]) - len(ids))
        left = (options.get("padding_side") or self.padding_side) == "left"
        output["input_ids"] = padding + ids if left else ids + padding
        return output


@register_fault(
    detected_by="padding",
    is_present=lambda tokenizer: tokenizer.pad(tokenizer(RAGGED_BATCH))["input_ids"][0][-1] != tokenizer.pad_token_id,
)
def build_zero_padding(directory):
    """Fill with id 0 in `pad`, although id 0 is not the pad token."""
    return build_roberta(directory, ZeroPaddingTokenizer)


class IdBasedAttentionMaskTokenizer(GPT2Tokenizer):
    def _convert_encoding(self, encoding, **kwargs):
        fields, encodings = super()._convert_encoding(encoding, **kwargs)
        if "attention_mask" in fields:
            fields["attention_mask"] = [
                [int(token_id != self.pad_token_id) for token_id in row] for row in fields["input_ids"]
            ]
        return fields, encodings


@register_fault(detected_by="padding", is_present=lambda tokenizer: 0 in tokenizer("a<|pad|>b")["attention_mask"])
def build_id_based_attention_mask(directory):
    """Compute the attention mask as `ids != pad_token_id`, which also masks a pad token in the text."""
    return build_gpt2(directory, IdBasedAttentionMaskTokenizer)


class RightPaddedMaskTokenizer(OutputMutationMixin, BertTokenizer):
    def mutate_output(self, encoded, texts, options):
        for mask in get_rows(encoded, "attention_mask"):
            mask.sort(reverse=True)


@register_fault(detected_by="padding")
def build_right_padded_mask(directory):
    """Pad the attention mask on the right even when the ids are padded on the left."""
    return load_fixture("wordpiece", directory, RightPaddedMaskTokenizer)


class RightPaddedWrapperMaskTokenizer(BatchingWrapper):
    def build_attention_mask(self, row, width):
        return [1] * len(row) + [0] * (width - len(row))


@register_fault(
    detected_by="padding",
    is_present=lambda tokenizer: tokenizer(["a", "a b c"], padding=True)["attention_mask"][0][0] == 1,
)
def build_right_padded_wrapper_mask(directory):
    """Pad the ids on the left and the attention mask on the right, in a wrapper."""
    return build_batching_wrapper(directory, RightPaddedWrapperMaskTokenizer)


class UnmaskedLeftPaddingTokenizer(GPT2Tokenizer):
    def _convert_encoding(self, encoding, **options):
        fields, encodings = super()._convert_encoding(encoding, **options)
        for mask in fields.get("attention_mask", []):
            if mask[-1:] == [1]:
                mask[:] = [1] * len(mask)
        return fields, encodings


def encode_with_left_padding(tokenizer):
    return tokenizer("the", "dog", padding="max_length", max_length=8, padding_side="left")


@register_fault(
    detected_by="padding",
    is_present=lambda tokenizer: encode_with_left_padding(tokenizer)["attention_mask"][0] == 1,
    report_url="https://github.com/NVIDIA-NeMo/Automodel/pull/3704",
)
def build_unmasked_left_padding(directory):
    """Mask only trailing padding in the attention mask."""
    return build_gpt2(directory, UnmaskedLeftPaddingTokenizer)


class RightPaddedTypeIdsTokenizer(BertTokenizer):
    def _convert_encoding(self, encoding, **options):
        output, encodings = super()._convert_encoding(encoding, **options)
        for row, window in zip(output.get("token_type_ids", []), encodings, strict=False):
            padding = [*window.attention_mask, 1].index(1)
            row[:] = row[padding:] + row[:padding]
        return output, encodings


@register_fault(
    detected_by="padding",
    is_present=lambda tokenizer: (
        tokenizer("a", "a", padding="max_length", max_length=9, padding_side="left")["token_type_ids"][-1] != 1
    ),
)
def build_right_padded_type_ids(directory):
    """Pad the token type ids on the right even when the ids are padded on the left."""
    return build_bert(directory, RightPaddedTypeIdsTokenizer)


class UnshiftedEncoding:
    def __init__(self, encoding):
        self.encoding = encoding

    def __getattr__(self, name):
        return getattr(super().__getattribute__("encoding"), name)

    def __len__(self):
        return len(self.encoding)

    @property
    def sequence_ids(self):
        ids, padding = self.encoding.sequence_ids, [*self.attention_mask, 1].index(1)
        return ids[padding:] + ids[:padding]


class UnshiftedSequenceIdsTokenizer(GPT2Tokenizer):
    def _convert_encoding(self, encoding, **options):
        fields, encodings = super()._convert_encoding(encoding, **options)
        return fields, [
            UnshiftedEncoding(window) if window.attention_mask[:1] == [0] else window for window in encodings
        ]


@register_fault(
    detected_by="padding",
    is_present=lambda tokenizer: encode_with_left_padding(tokenizer).sequence_ids()[0] is not None,
    report_url="https://github.com/huggingface/tokenizers/issues/1229",
)
def build_unshifted_sequence_ids(directory):
    """Leave the sequence ids unshifted when left padding shifts the tokens."""
    return build_gpt2(directory, UnshiftedSequenceIdsTokenizer)


class PerShardPaddingTokenizer(BertTokenizer):
    def _encode_plus(self, text, text_pair=None, **kwargs):
        is_plain_batch = text_pair is None and not kwargs.get("return_tensors") and is_text_batch(text, kwargs)
        if not is_plain_batch or len(text) <= 64:
            return super()._encode_plus(text, text_pair, **kwargs)
        encode = super()._encode_plus
        shards = [encode(text[start : start + 64], **kwargs) for start in range(0, len(text), 64)]
        fields = {key: [row for shard in shards for row in shard[key]] for key in shards[0]}
        return BatchEncoding(fields, [encoding for shard in shards for encoding in shard.encodings])


@register_fault(
    detected_by="padding",
    is_present=lambda tokenizer: len(set(map(len, tokenizer(["a"] * 64 + [LONG_TEXT], padding=True)["input_ids"]))) > 1,
)
def build_per_shard_padding(directory):
    """Encode a batch in shards of 64 rows, and pad every shard to its own longest row."""
    return build_bert(directory, PerShardPaddingTokenizer)
