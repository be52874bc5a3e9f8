"""Faults in the fields of words, tables and entities."""

from transformers import LayoutLMv2Tokenizer, LukeTokenizer, TapasTokenizer

from tests.fault_corpus import documents
from tests.fault_corpus.registry import register_fault


class FirstRowBoxesTokenizer(LayoutLMv2Tokenizer):
    def _batch_encode_plus(self, batch_text_or_text_pairs, boxes, **options):
        boxes = [[*boxes[0], *row_boxes[len(boxes[0]) :]] for row_boxes in boxes]
        return super()._batch_encode_plus(batch_text_or_text_pairs, boxes=boxes, **options)


@register_fault(detected_by="word-fields", effort="quick")
def build_first_row_boxes(directory):
    """Give the words of every row the boxes of the first row."""
    return documents.build_layoutlmv2(directory, FirstRowBoxesTokenizer)


class UnsavedLabelSettingTokenizer(LayoutLMv2Tokenizer):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        del self.init_kwargs["only_label_first_subword"]


@register_fault(detected_by="word-fields", effort="quick")
def build_unsaved_label_setting(directory):
    """Omit only_label_first_subword from the saved config."""
    return documents.build_layoutlmv2(directory, UnsavedLabelSettingTokenizer)


class SwappedRanksTokenizer(TapasTokenizer):
    def _get_numeric_column_ranks(self, *args):
        return super()._get_numeric_column_ranks(*args)[::-1]


@register_fault(detected_by="table-fields", effort="quick")
def build_swapped_ranks(directory):
    """Swap the ranks and the inverse ranks of a numeric column."""
    return documents.build_tapas(directory, SwappedRanksTokenizer)


class ExclusiveEndPositionsTokenizer(LukeTokenizer):
    def prepare_for_model(self, *args, return_tensors=None, prepend_batch_axis=False, **options):
        encoded = super().prepare_for_model(*args, **options)
        if "entity_end_positions" in encoded:
            encoded["entity_end_positions"] = [end and end + 1 for end in encoded["entity_end_positions"]]
        return encoded.convert_to_tensors(return_tensors, prepend_batch_axis)


@register_fault(detected_by="entity-spans", effort="quick")
def build_exclusive_end_positions(directory):
    """For span classification, return the position after each entity as its end."""
    return documents.build_luke(directory, ExclusiveEndPositionsTokenizer)
