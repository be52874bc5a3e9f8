"""The components that several fixtures share."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from .vocabularies import BYTE_ALPHABET, Merge, assign_ids, learn_byte_merges, learn_word_pieces, list_merged_tokens

BERT_SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def assemble_tokenizer(model: models.Model, added: Iterable[str | AddedToken] = (), **stages: Any) -> Tokenizer:
    """Return a tokenizer with `stages`. A plain string in `added` is a special token."""
    tokenizer = Tokenizer(model)
    for stage, component in stages.items():
        setattr(tokenizer, stage, component)
    tokenizer.add_tokens([create_special_token(token) if isinstance(token, str) else token for token in added])
    return tokenizer


def create_special_token(content: str, **flags: bool) -> AddedToken:
    return AddedToken(content, special=True, **{"normalized": False} | flags)


def build_bpe(alphabet: Iterable[str], merges: Sequence[Merge], **options: Any) -> models.BPE:
    return models.BPE(assign_ids([*alphabet, *list_merged_tokens(merges)]), list(merges), **options)


def build_byte_level(added: Iterable[str | AddedToken] = (), merges: int = 40, **stages: Any) -> Tokenizer:
    """Return a byte-level BPE, whose ids represent its input exactly."""
    default_stages = {
        "pre_tokenizer": pre_tokenizers.ByteLevel(add_prefix_space=False),
        "decoder": decoders.ByteLevel(),
    }
    return assemble_tokenizer(build_bpe(BYTE_ALPHABET, learn_byte_merges(merges)), added, **default_stages | stages)


def pair_with_ids(tokenizer: Tokenizer, *tokens: str) -> list[tuple[str, int]]:
    return [(token, tokenizer.token_to_id(token)) for token in tokens]


def set_template(tokenizer: Tokenizer, single: str, pair: str) -> Tokenizer:
    """Set the special tokens template of `tokenizer`, which may use any of its added tokens."""
    tokens = {piece.partition(":")[0] for piece in f"{single} {pair}".split() if piece[0] != "$"}
    tokenizer.post_processor = processors.TemplateProcessing(single, pair, pair_with_ids(tokenizer, *tokens))
    return tokenizer


def build_bert(normalizer: normalizers.Normalizer) -> Tokenizer:
    tokenizer = assemble_tokenizer(
        models.WordPiece(assign_ids(BERT_SPECIAL_TOKENS + learn_word_pieces(normalizer))),
        BERT_SPECIAL_TOKENS,
        normalizer=normalizer,
        pre_tokenizer=pre_tokenizers.BertPreTokenizer(),
        decoder=decoders.WordPiece(),
    )
    return set_template(tokenizer, "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1")


def build_letter_tokenizer() -> Tokenizer:
    """Return a BERT whose words are single letters, so that tokens are easy to count."""
    tokenizer = build_bert(normalizers.BertNormalizer())
    tokenizer.model = models.WordPiece(assign_ids([*BERT_SPECIAL_TOKENS, *"abcdefghijklmnopqrstuvwxyz"]))
    return tokenizer


def convert_to_json_data(tokenizer: Tokenizer) -> dict[str, Any]:
    return json.loads(tokenizer.to_str())
