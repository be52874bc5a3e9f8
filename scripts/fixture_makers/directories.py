"""Model directories, which transformers 4 and 5 both load with `from_pretrained`."""

from collections.abc import Iterator

from tokenizers import decoders, models, normalizers, pre_tokenizers, processors

from .parts import assemble_tokenizer, build_bert
from .vocabularies import BYTE_ALPHABET, assign_ids, learn_byte_merges, list_merged_tokens


def generate_byte_bpe_files() -> Iterator[tuple[str, object]]:
    merges = learn_byte_merges(400)
    special_tokens = ["<|endoftext|>", "<|pad|>", "<|im_start|>", "<|im_end|>"]
    vocab = assign_ids(BYTE_ALPHABET + list_merged_tokens(merges) + special_tokens)
    tokenizer = assemble_tokenizer(
        models.BPE(vocab, merges, continuing_subword_prefix="", end_of_word_suffix=""),
        special_tokens,
        pre_tokenizer=pre_tokenizers.ByteLevel(add_prefix_space=False),
        post_processor=processors.ByteLevel(trim_offsets=False),
        decoder=decoders.ByteLevel(),
    )
    config = {
        "tokenizer_class": "GPT2Tokenizer",
        "model_max_length": 1024,
        "add_prefix_space": False,
        "clean_up_tokenization_spaces": False,
        **dict.fromkeys(["bos_token", "eos_token", "unk_token"], "<|endoftext|>"),
        "pad_token": "<|pad|>",
        "additional_special_tokens": ["<|im_start|>", "<|im_end|>"],
    }
    yield "byte-bpe/tokenizer.json", tokenizer
    yield "byte-bpe/tokenizer_config.json", config


def generate_wordpiece_files() -> Iterator[tuple[str, object]]:
    special_tokens = {f"{role}_token": f"[{role.upper()}]" for role in ["pad", "unk", "cls", "sep", "mask"]}
    config = {"tokenizer_class": "BertTokenizer", "model_max_length": 512, "do_lower_case": True, **special_tokens}
    yield "wordpiece/tokenizer.json", build_bert(normalizers.BertNormalizer())
    yield "wordpiece/tokenizer_config.json", config


def generate_luke_files() -> Iterator[tuple[str, object]]:
    merges = learn_byte_merges(200)
    vocab = assign_ids(["<s>", "<pad>", "</s>", "<unk>", *BYTE_ALPHABET, *list_merged_tokens(merges), "<mask>"])
    entities = ["Marie Curie", "Warsaw", "Paris", "Ada Lovelace", "London"]
    # Without this entry, transformers 5 leaves the space before a mask as a token of its own.
    mask = {"content": "<mask>", "lstrip": True, "normalized": False, "special": True}
    config = {
        "tokenizer_class": "LukeTokenizer",
        "model_max_length": 512,
        "added_tokens_decoder": {vocab["<mask>"]: mask},
    }
    yield "luke/vocab.json", vocab
    yield "luke/merges.txt", "#version: 0.2\n" + "".join(f"{left} {right}\n" for left, right in merges)
    yield "luke/entity_vocab.json", assign_ids(["[PAD]", "[UNK]", "[MASK]", "[MASK2]", *entities])
    yield "luke/tokenizer_config.json", config


def generate_files() -> Iterator[tuple[str, object]]:
    yield from generate_byte_bpe_files()
    yield from generate_wordpiece_files()
    yield from generate_luke_files()
