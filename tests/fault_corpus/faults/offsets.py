"""Faults in offsets, word ids and entity positions."""

from transformers import BertTokenizer, GPT2Tokenizer, LukeTokenizer, TokenizersBackend

from tests.fault_corpus.conforming.models import build_bert, build_gpt2, build_roberta
from tests.fault_corpus.fixture_files import edit_json, load_fixture
from tests.fault_corpus.registry import register_fault


class Utf16OffsetsTokenizer(GPT2Tokenizer):
    def _encode_plus(self, text, text_pair=None, **options):
        output = super()._encode_plus(text, text_pair, **options)
        if "offset_mapping" in output and isinstance(text, str) and not text_pair and output.encodings:
            spans = output["offset_mapping"]
            for row in spans if spans and isinstance(spans[0], list) else [spans]:
                row[:] = [tuple(len(text[:index].encode("utf-16-le")) // 2 for index in span) for span in row]
        return output


def get_offsets(tokenizer, *texts):
    return tokenizer(*texts, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]


@register_fault(
    detected_by="offsets-ordered", is_present=lambda tokenizer: get_offsets(tokenizer, "😀 the")[-1][1] != 5
)
def build_utf16_offsets(directory):
    """Count offsets in UTF-16 code units instead of code points."""
    return build_gpt2(directory, Utf16OffsetsTokenizer)


class StrippedTextOffsetsTokenizer(BertTokenizer):
    def _encode_plus(self, text, *args, **kwargs):
        return super()._encode_plus(text.strip() if isinstance(text, str) else text, *args, **kwargs)


@register_fault(
    detected_by="offsets-match-text",
    is_present=lambda tokenizer: tokenizer("  dog", return_offsets_mapping=True)["offset_mapping"][1] != (2, 5),
)
def build_stripped_text_offsets(directory):
    """Strip the text before encoding, which shifts the offsets by its leading whitespace."""
    return build_bert(directory, StrippedTextOffsetsTokenizer)


class StrippedPairOffsetsTokenizer(BertTokenizer):
    def _encode_plus(self, text, text_pair=None, **kwargs):
        return super()._encode_plus(text, text_pair.lstrip() if isinstance(text_pair, str) else text_pair, **kwargs)


@register_fault(
    detected_by="offsets-match-text",
    is_present=lambda tokenizer: tokenizer("a", "  b", return_offsets_mapping=True)["offset_mapping"][3] != (2, 3),
)
def build_stripped_pair_offsets(directory):
    """Strip `text_pair` before encoding, which shifts its offsets by its leading whitespace."""
    return build_bert(directory, StrippedPairOffsetsTokenizer)


class CumulativePairOffsetsTokenizer(BertTokenizer):
    def _convert_encoding(self, encoding, **options):
        output, encodings = super()._convert_encoding(encoding, **options)
        for row, window in zip(output.get("offset_mapping", []), encodings, strict=False):
            sequence_ids = window.sequence_ids
            shift = max(
                (end for (_, end), sequence_id in zip(row, sequence_ids, strict=True) if sequence_id == 0), default=0
            )
            for index, (start, end) in enumerate(row):
                if sequence_ids[index] == 1:
                    row[index] = (start + shift, end + shift)
        return output, encodings


@register_fault(
    detected_by="offsets-ordered",
    is_present=lambda tokenizer: get_offsets(tokenizer, "the", "world")[-1] != (0, 5),
    report_url="https://github.com/huggingface/tokenizers/issues/143",
)
def build_cumulative_pair_offsets(directory):
    """Start the offsets of the second text at the end of the first text instead of at 0."""
    return build_bert(directory, CumulativePairOffsetsTokenizer)


class WindowRelativeOffsetsTokenizer(BertTokenizer):
    def _convert_encoding(self, encoding, **kwargs):
        fields, encodings = super()._convert_encoding(encoding, **kwargs)
        for window in fields.get("offset_mapping", [])[1:]:
            base = next((start for start, end in window if end), 0)
            window[:] = [(start - base, end - base) if end else (0, 0) for start, end in window]
        return fields, encodings


def has_window_relative_offsets(tokenizer):
    windows = tokenizer(
        "a b c d", truncation=True, max_length=4, return_overflowing_tokens=True, return_offsets_mapping=True
    )
    return windows["offset_mapping"][1][1] == (0, 1)


@register_fault(detected_by="overflow-windows", is_present=has_window_relative_offsets)
def build_window_relative_offsets(directory):
    """Count the offsets of an overflow window from the start of the window instead of the text."""
    return build_bert(directory, WindowRelativeOffsetsTokenizer)


class ShiftedPostMaskOffsetsTokenizer(TokenizersBackend):
    def _convert_encoding(self, encoding, **options):
        fields, encodings = super()._convert_encoding(encoding, **options)
        for ids, offsets in zip(fields["input_ids"], fields.get("offset_mapping", []), strict=False):
            if self.mask_token_id in ids:
                next_index = ids.index(self.mask_token_id) + 1
                offsets[next_index:] = [(max(start - 1, 0), max(end - 1, 0)) for start, end in offsets[next_index:]]
        return fields, encodings


def get_offset_texts(tokenizer, text):
    output = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
    return [text[start:end] for start, end in output["offset_mapping"]]


@register_fault(
    detected_by="offsets-match-text",
    is_present=lambda tokenizer: get_offset_texts(tokenizer, "the <mask> dog")[-1] != "dog",
    report_url="https://github.com/huggingface/transformers/issues/3796",
)
def build_shifted_post_mask_offsets(directory):
    """Subtract 1 from every offset after the mask token."""
    return build_roberta(directory, ShiftedPostMaskOffsetsTokenizer)


class CleanedTextOffsetsTokenizer(BertTokenizer):
    def _encode_plus(self, text, *args, **options):
        return super()._encode_plus(self.remove_controls(text), *args, **options)

    def remove_controls(self, text):
        if isinstance(text, str):
            return text.translate(dict.fromkeys(range(0x0E, 0x1C)))
        return type(text)(map(self.remove_controls, text))


@register_fault(
    detected_by="offsets-match-text",
    is_present=lambda tokenizer: get_offset_texts(tokenizer, "the \x10\x10 dog")[-1] != "dog",
    report_url="https://github.com/huggingface/tokenizers/issues/663",
)
def build_cleaned_text_offsets(directory):
    """Remove control characters before alignment, which shifts the offsets by 1 for every removed character."""
    return build_bert(directory, CleanedTextOffsetsTokenizer)


@register_fault(
    detected_by="offsets-match-text",
    is_present=lambda tokenizer: "".join(get_offset_texts(tokenizer, "the")) != "the",
    report_url="https://github.com/huggingface/transformers/issues/14305",
)
def build_trimmed_prefix_offset(directory):
    """Trim the added prefix space from the first offset, which excludes the first character."""
    build_roberta(directory)
    with edit_json(directory / "tokenizer.json") as spec:
        spec["pre_tokenizer"]["add_prefix_space"] = True
    with edit_json(directory / "tokenizer_config.json") as config:
        config["add_prefix_space"] = True
    return TokenizersBackend.from_pretrained(directory)


class RejoinedWordsTokenizer(BertTokenizer):
    def _encode_plus(self, text, text_pair=None, is_split_into_words=False, **kwargs):
        if is_split_into_words and text_pair is None and text and isinstance(text[0], str):
            return super()._encode_plus(" ".join(text), **kwargs)
        return super()._encode_plus(text, text_pair, is_split_into_words=is_split_into_words, **kwargs)


@register_fault(
    detected_by="word-ids",
    is_present=lambda tokenizer: tokenizer(["it's", "old"], is_split_into_words=True).word_ids()[-2] != 1,
)
def build_rejoined_words(directory):
    """Join pre-split words with spaces, so that the word ids are too high after a word with punctuation."""
    return build_bert(directory, RejoinedWordsTokenizer)


class ShiftedEntityPositionsTokenizer(LukeTokenizer):
    def _encode_plus(self, text, text_pair=None, **options):
        encoded = super()._encode_plus(text, text_pair, **options)
        if options.get("entity_spans_pair") and isinstance(positions := encoded["entity_position_ids"], list):
            positions[-1] = [position - (position > 0) for position in positions[-1]]
        return encoded


@register_fault(detected_by="entity-spans")
def build_shifted_entity_positions(directory):
    """Subtract 1 from the positions of the last entity of the second text."""
    return load_fixture("luke", directory, ShiftedEntityPositionsTokenizer)
