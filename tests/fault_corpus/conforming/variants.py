"""Unusual subclasses, settings and pipelines of the common models."""

from tokenizers import Tokenizer, processors
from transformers import BertTokenizer, TokenizersBackend

from tests.fault_corpus.conforming.models import build_bert, build_qwen
from tests.fault_corpus.fixture_files import copy_pipeline, edit_json
from tests.fault_corpus.registry import register_conforming_tokenizer


class CallCountingTokenizer(BertTokenizer):
    call_count = 0

    def __init__(self, *args, task="search", **kwargs):
        super().__init__(*args, task=task, **kwargs)
        self.task = task

    def _encode_plus(self, *args, **kwargs):
        self.call_count += 1
        return super()._encode_plus(*args, **kwargs)


@register_conforming_tokenizer
def build_call_counting_tokenizer(directory):
    """Subclass with a saved custom setting, and a call counter that affects no result."""
    return build_bert(directory, CallCountingTokenizer)


class ClassifierLastTokenizer(TokenizersBackend):
    padding_side = "left"
    model_input_names = ["input_ids", "token_type_ids", "attention_mask"]

    @property
    def pad_token_type_id(self):
        return 3


@register_conforming_tokenizer
def build_classifier_last_tokenizer(directory):
    """Put the classifier token last with type 2, and pad on the left with type 3, as XLNet does."""
    build_bert(directory)
    backend = Tokenizer.from_file(str(directory / "tokenizer.json"))
    backend.post_processor = processors.TemplateProcessing(
        single="$A [SEP] [CLS]:2", pair="$A [SEP] $B:1 [SEP]:1 [CLS]:2", special_tokens=[("[CLS]", 2), ("[SEP]", 3)]
    )
    backend.save(str(directory / "tokenizer.json"))
    with edit_json(directory / "tokenizer_config.json") as config:
        config["tokenizer_class"] = "TokenizersBackend"
    return ClassifierLastTokenizer.from_pretrained(directory)


@register_conforming_tokenizer
def build_left_sided_qwen(directory):
    """Pad and truncate on the left, and use the EOS token as the pad token, as is usual for generation."""
    build_qwen(directory)
    with edit_json(directory / "tokenizer_config.json") as config:
        config.update(padding_side="left", truncation_side="left", pad_token="<|endoftext|>", eos_token="<|endoftext|>")
    return TokenizersBackend.from_pretrained(directory)


@register_conforming_tokenizer
def build_right_aligned_digit_groups(directory):
    """Split numbers into groups of three from the right, so that an extra digit changes the earlier tokens."""
    copy_pipeline(
        directory, "llama-3", bos_token="<|begin_of_text|>", eos_token="<|eot_id|>", pad_token="<|end_of_text|>"
    )
    with edit_json(directory / "tokenizer.json") as spec:
        pattern = {"Regex": r"[0-9]{1,3}(?=(?:[0-9]{3}){0,20}(?![0-9]))"}
        split = {"type": "Split", "pattern": pattern, "behavior": "Isolated", "invert": False}
        spec["pre_tokenizer"]["pretokenizers"].insert(0, split)
    return TokenizersBackend.from_pretrained(directory)


@register_conforming_tokenizer
def build_cross_word_merges(directory):
    """Use byte-level BPE without a split pattern, with final merges that join words, as SuperBPE does."""
    copy_pipeline(directory, "roberta", bos_token="<s>", eos_token="</s>", pad_token="<pad>", mask_token="<mask>")
    with edit_json(directory / "tokenizer.json") as spec:
        spec["pre_tokenizer"]["use_regex"] = False
        vocab = spec["model"]["vocab"]
        for left, right in [("Ġof", "Ġthe"), ("Ġin", "Ġthe"), (",", "Ġand"), (".", "ĊĊ")]:
            vocab[left + right] = len(vocab)
            spec["model"]["merges"].append([left, right])
        for token_id, token in enumerate(spec["added_tokens"], len(vocab)):
            token["id"] = token_id
        ids = {token["content"]: token["id"] for token in spec["added_tokens"]}
        spec["post_processor"].update(cls=["<s>", ids["<s>"]], sep=["</s>", ids["</s>"]])
    return TokenizersBackend.from_pretrained(directory)
