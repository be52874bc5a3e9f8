"""Faults in the encoding of text pairs."""

from transformers import BertTokenizer, GPT2Tokenizer, TokenizersBackend

from tests.fault_corpus.conforming.models import build_bert, build_gpt2, build_roberta, build_t5
from tests.fault_corpus.conforming.ports import PortedWordPieceTokenizer, build_ported_wordpiece
from tests.fault_corpus.fixture_files import edit_json, load_fixture
from tests.fault_corpus.overrides import OutputMutationMixin, get_rows
from tests.fault_corpus.registry import register_fault


class StrippedPairTextTokenizer(GPT2Tokenizer):
    def _encode_plus(self, text, text_pair=None, **options):
        return super()._encode_plus(
            text, text_pair=text_pair.lstrip() if isinstance(text_pair, str) else text_pair, **options
        )


@register_fault(detected_by="pair-framing")
def build_stripped_pair_text(directory):
    """Strip leading whitespace from `text_pair`."""
    return build_gpt2(directory, StrippedPairTextTokenizer)


@register_fault(detected_by="pair-framing")
def build_missing_pair_separator(directory):
    """Remove the middle separator from the pair template."""
    return load_fixture("wordpiece", directory, tokenizer=lambda spec: spec["post_processor"]["pair"].pop(2))


@register_fault(detected_by="pair-framing", effort="quick")
def build_last_separator_in_first_segment(directory):
    """Give the last separator of a pair the type id 0."""

    def reset_type_id(spec):
        spec["post_processor"]["pair"][-1]["SpecialToken"]["type_id"] = 0

    def use_type_ids(config):
        config["model_input_names"] = ["input_ids", "token_type_ids", "attention_mask"]

    return load_fixture(
        "wordpiece", directory, TokenizersBackend, tokenizer=reset_type_id, tokenizer_config=use_type_ids
    )


@register_fault(
    detected_by="special-ids",
    is_present=lambda tokenizer: tokenizer.encode("a", "b").count(tokenizer.eos_token_id) != 3,
)
def build_stale_pair_separator_id(directory):
    """Use id 2 of the source model for the middle separator, although id 2 is "#" in this vocabulary."""

    def build_special_piece(name):
        return {"SpecialToken": {"id": name, "type_id": 0}}

    build_roberta(directory)
    with edit_json(directory / "tokenizer.json") as spec:
        first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
        marks = [("cls", "<s>", 656), ("eos", "</s>", 658), ("sep", "</s>", 2)]
        spec["post_processor"] = {
            "type": "TemplateProcessing",
            "single": [build_special_piece("cls"), first, build_special_piece("eos")],
            "pair": [
                build_special_piece("cls"),
                first,
                build_special_piece("eos"),
                build_special_piece("sep"),
                second,
                build_special_piece("eos"),
            ],
            "special_tokens": {
                name: {"id": name, "ids": [token_id], "tokens": [text]} for name, text, token_id in marks
            },
        }
    return TokenizersBackend.from_pretrained(directory)


@register_fault(
    detected_by="pair-framing",
    is_present=lambda tokenizer: tokenizer.encode("the", "world") == tokenizer.encode("the", "the"),
)
def build_repeated_first_sequence(directory):
    """Use sequence A in place of sequence B in the pair template."""
    build_t5(directory)
    with edit_json(directory / "tokenizer.json") as spec:
        spec["post_processor"]["pair"][2]["Sequence"].update(id="A")
    return TokenizersBackend.from_pretrained(directory)


class UndercountedPairTemplateTokenizer(TokenizersBackend):
    def num_special_tokens_to_add(self, pair=False):
        return super().num_special_tokens_to_add() + int(pair)


@register_fault(
    detected_by="pair-framing",
    is_present=lambda tokenizer: tokenizer.num_special_tokens_to_add(pair=True) != len(tokenizer.encode("a", "a")) - 2,
)
def build_undercounted_pair_template(directory):
    """Count one middle separator in `num_special_tokens_to_add`, although the pair template has two."""
    return build_roberta(directory, UndercountedPairTemplateTokenizer)


class SeparatorBasedTypeIdsTokenizer(BertTokenizer):
    def _convert_encoding(self, encoding, **kwargs):
        fields, encodings = super()._convert_encoding(encoding, **kwargs)
        for row, types in zip(fields["input_ids"], fields.get("token_type_ids", []), strict=False):
            if self.sep_token_id in row and 1 in types:
                start, end = row.index(self.sep_token_id) + 1, len(types) - types[::-1].index(1)
                types[start:end] = [1] * (end - start)
        return fields, encodings


@register_fault(
    detected_by="pair-framing",
    is_present=lambda tokenizer: tokenizer("a [SEP] b", "c")["token_type_ids"] != [0, 0, 0, 0, 0, 1, 1],
)
def build_separator_based_type_ids(directory):
    """Switch the token type ids at the first [SEP], even one inside the first text."""
    return build_bert(directory, SeparatorBasedTypeIdsTokenizer)


class EarlyTypeIdSwitchTokenizer(PortedWordPieceTokenizer):
    def create_token_type_ids_from_sequences(self, token_ids_0, token_ids_1=None):
        if token_ids_1 is None:
            return [0] * (len(token_ids_0) + 2)
        return [0] * len(token_ids_0) + [1] * (len(token_ids_1) + 3)


@register_fault(
    detected_by="pair-framing", is_present=lambda tokenizer: tokenizer("the old dog", "cat")["token_type_ids"][3] == 1
)
def build_early_type_id_switch(directory):
    """Omit special tokens from the first segment's length, so that the first text's last token has type 1."""
    return build_ported_wordpiece(directory, EarlyTypeIdSwitchTokenizer)


class UnmaskedMiddleSeparatorTokenizer(OutputMutationMixin, BertTokenizer):
    def mutate_output(self, encoded, texts, options):
        for mask in get_rows(encoded, "special_tokens_mask"):
            mask[1:-1] = [0] * len(mask[1:-1])


@register_fault(detected_by="special-tokens-mask")
def build_unmasked_middle_separator(directory):
    """Leave the middle separator out of `special_tokens_mask`."""
    return load_fixture("wordpiece", directory, UnmaskedMiddleSeparatorTokenizer)


class DoubleSeparatorMaskTokenizer(PortedWordPieceTokenizer):
    def get_special_tokens_mask(self, token_ids_0, token_ids_1=None, already_has_special_tokens=False):
        mask = super().get_special_tokens_mask(token_ids_0, token_ids_1, already_has_special_tokens)
        if token_ids_1 is not None:
            mask.insert(len(token_ids_0) + 1, 1)
        return mask


@register_fault(
    detected_by="special-tokens-mask",
    is_present=lambda tokenizer: len(tokenizer("a", "b", return_special_tokens_mask=True)["special_tokens_mask"]) != 5,
)
def build_double_separator_mask(directory):
    """Count two middle separators in `special_tokens_mask`, although the ids contain one."""
    return build_ported_wordpiece(directory, DoubleSeparatorMaskTokenizer)
