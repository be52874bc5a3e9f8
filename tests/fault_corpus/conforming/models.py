"""Small versions of common models, loaded with transformers or tokenizers."""

from transformers import BertTokenizer, GPT2Tokenizer, TokenizersBackend

from tests.fault_corpus.fixture_files import (
    copy_fixture,
    copy_pipeline,
    edit_json,
    load_backend_fixture,
    load_fixture,
    write_json,
)
from tests.fault_corpus.registry import register_conforming_tokenizer

LLAMA_3_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}"
    "<|start_header_id|>{{ message.role }}<|end_header_id|>{{ '\\n\\n' }}"
    "{% if message.role == 'assistant' %}{% generation %}{{ message.content | trim }}<|eot_id|>{% endgeneration %}"
    "{% else %}{{ message.content | trim }}<|eot_id|>{% endif %}{% endfor %}"
    "{% if add_generation_prompt %}<|start_header_id|>assistant<|end_header_id|>{{ '\\n\\n' }}{% endif %}"
)


@register_conforming_tokenizer
def build_gpt2(directory, cls=GPT2Tokenizer):
    return load_fixture("byte-bpe", directory, cls)


@register_conforming_tokenizer
def build_gpt2_with_added_words(directory, cls=GPT2Tokenizer):
    tokenizer = build_gpt2(directory)
    tokenizer.add_tokens(["<tool>", "<tool>call", "<a<b>>", "<b>", "New York"])
    tokenizer.save_pretrained(directory)
    return cls.from_pretrained(directory)


@register_conforming_tokenizer
def build_gpt2_with_split_special_tokens(directory, cls=GPT2Tokenizer):
    build_gpt2(directory)
    with edit_json(directory / "tokenizer_config.json") as config:
        config["split_special_tokens"] = True
    return cls.from_pretrained(directory)


@register_conforming_tokenizer
def build_bert(directory, cls=BertTokenizer):
    copy_fixture("wordpiece", directory)
    with edit_json(directory / "tokenizer_config.json") as config:
        config["clean_up_tokenization_spaces"] = True
    return cls.from_pretrained(directory)


@register_conforming_tokenizer
def build_roberta(directory, cls=TokenizersBackend):
    copy_pipeline(directory, "roberta", bos_token="<s>", eos_token="</s>", pad_token="<pad>", mask_token="<mask>")
    return cls.from_pretrained(directory)


@register_conforming_tokenizer
def build_t5(directory, cls=TokenizersBackend):
    copy_pipeline(directory, "t5", eos_token="</s>", pad_token="<pad>", unk_token="<unk>")
    return cls.from_pretrained(directory)


@register_conforming_tokenizer
def build_gemma(directory, cls=TokenizersBackend):
    copy_pipeline(directory, "gemma", bos_token="<bos>", eos_token="<eos>", unk_token="<unk>")
    return cls.from_pretrained(directory)


@register_conforming_tokenizer
def build_llama_3(directory, cls=TokenizersBackend):
    copy_pipeline(
        directory, "llama-3", bos_token="<|begin_of_text|>", eos_token="<|eot_id|>", pad_token="<|end_of_text|>"
    )
    (directory / "chat_template.jinja").write_text(LLAMA_3_TEMPLATE)
    write_json(directory / "generation_config.json", {"bos_token_id": 657, "eos_token_id": [658, 661]})
    return cls.from_pretrained(directory)


@register_conforming_tokenizer
def build_qwen(directory, cls=TokenizersBackend):
    """Add merges for an arrow and a Devanagari syllable, so that the split pattern affects the ids."""
    copy_pipeline(directory, "qwen-2", eos_token="<|im_end|>", pad_token="<|endoftext|>")
    with edit_json(directory / "tokenizer.json") as spec:
        vocab, merges = spec["model"]["vocab"], spec["model"]["merges"]
        for left, right in [("-", ">"), ("à", "¤"), ("à¤", "ķ"), ("à¤", "¾"), ("à¤ķ", "à¤¾")]:
            vocab[left + right] = len(vocab)
            merges.append([left, right])
        for token_id, token in enumerate(spec["added_tokens"], len(vocab)):
            token["id"] = token_id
    return cls.from_pretrained(directory)


@register_conforming_tokenizer
def build_luke(directory):
    return load_fixture("luke", directory)


@register_conforming_tokenizer
def build_byte_bpe_backend(directory):
    return load_backend_fixture("byte-bpe", directory)


@register_conforming_tokenizer
def build_wordpiece_backend(directory):
    return load_backend_fixture("wordpiece", directory)
