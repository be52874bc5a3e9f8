"""Faults in the consistency and loading of a model's files."""

import json

from tokenizers import models
from transformers import BertTokenizer, TokenizersBackend

from tests.fault_corpus.conforming.models import build_gemma, build_gpt2, build_llama_3
from tests.fault_corpus.fixture_files import edit_json, load_backend_fixture, load_fixture, read_json, write_json
from tests.fault_corpus.predicates import get_file_path
from tests.fault_corpus.registry import register_fault


@register_fault(detected_by="knows-words")
def build_ignored_vocab_file(directory):
    """Pass the vocabulary as `vocab_file`, a keyword that the constructor ignores."""
    (directory / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nhello\n")
    return BertTokenizer(vocab_file=str(directory / "vocab.txt"))


@register_fault(detected_by="files-agree")
def build_outdated_vocab_txt(directory):
    """Write a vocab.txt in which two tokens are swapped relative to tokenizer.json."""
    tokenizer = load_fixture("wordpiece", directory)
    tokens = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    tokens[50], tokens[51] = tokens[51], tokens[50]
    (directory / "vocab.txt").write_text("\n".join(tokens), "utf-8")
    return tokenizer


@register_fault(detected_by="merges-complete")
def build_missing_first_merge(directory):
    """Remove the first merge from tokenizer.json, as a converter that expects a header line does."""
    return load_backend_fixture("byte-bpe", directory, lambda spec: spec["model"]["merges"].pop(0))


def is_first_merge_missing(tokenizer):
    loaded_merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    return read_json(get_file_path(tokenizer, "tokenizer.json"))["model"]["merges"][0] not in loaded_merges


@register_fault(
    detected_by="matches-files",
    is_present=is_first_merge_missing,
    report_url="https://github.com/pytorch/text/issues/1632",
)
def build_skipped_first_merge(directory):
    """Skip the first merge on loading, as if it were a header line."""
    tokenizer = build_gpt2(directory)
    model = read_json(directory / "tokenizer.json")["model"]
    merges = [tuple(merge) for merge in model["merges"][1:]]
    tokenizer.backend_tokenizer.model = models.BPE(
        model["vocab"], merges, continuing_subword_prefix="", end_of_word_suffix=""
    )
    return tokenizer


@register_fault(detected_by="vocabulary-size")
def build_undersized_model_config(directory):
    """Declare a `vocab_size` in config.json that is far smaller than the vocabulary."""
    return load_fixture("byte-bpe", directory, config=lambda config: config.update(model_type="gpt2", vocab_size=300))


def exceeds_model_vocabulary(tokenizer):
    config = get_file_path(tokenizer, "config.json")
    return config.exists() and tokenizer.pad_token_id >= read_json(config)["vocab_size"]


@register_fault(detected_by="vocabulary-size", is_present=exceeds_model_vocabulary)
def build_pad_id_beyond_embeddings(directory):
    """Add a pad token without increasing `vocab_size` in config.json."""
    tokenizer = build_gemma(directory)
    write_json(
        directory / "config.json",
        {"model_type": "gemma", "vocab_size": len(tokenizer), "bos_token_id": 1, "eos_token_id": 2},
    )
    tokenizer.add_special_tokens({"pad_token": "[PAD]"})
    tokenizer.save_pretrained(directory)
    return TokenizersBackend.from_pretrained(directory)


@register_fault(detected_by="special-ids")
def build_mismatched_eos_id(directory):
    """Declare an `eos_token_id` in generation_config.json that differs from the tokenizer's."""
    return load_fixture("byte-bpe", directory, generation_config=lambda config: config.update(eos_token_id=7))


@register_fault(
    detected_by="special-ids",
    is_present=lambda tokenizer: (
        max(read_json(get_file_path(tokenizer, "generation_config.json"))["eos_token_id"]) >= len(tokenizer)
    ),
)
def build_out_of_range_stop_id(directory):
    """Declare a stop id in generation_config.json that is outside the vocabulary."""
    build_llama_3(directory)
    with edit_json(directory / "generation_config.json") as config:
        config.update(eos_token_id=[128001, 661])
    return TokenizersBackend.from_pretrained(directory)
