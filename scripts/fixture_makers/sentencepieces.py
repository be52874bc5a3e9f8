"""SentencePiece `.model` files, made by its own trainer."""

import io
import re
from collections.abc import Iterator
from functools import cache

from sentencepiece import SentencePieceNormalizer, SentencePieceTrainer
from sentencepiece.sentencepiece_model_pb2 import ModelProto, NormalizerSpec

from .vocabularies import SENTENCES

NO_NORMALIZATION = {"normalization_rule_name": "identity", "remove_extra_whitespaces": False}
MODELS = {
    "bpe": {"model_type": "bpe", "vocab_size": 700, "byte_fallback": True, **NO_NORMALIZATION},
    "unigram": {},
    "no-bos": {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1},
    "no-dummy-prefix": {"add_dummy_prefix": False, **NO_NORMALIZATION},
    "space-as-suffix": {"treat_whitespace_as_suffix": True, **NO_NORMALIZATION},
    "symbols": {"user_defined_symbols": ["<sep>", "<sep>x", "\n"], "control_symbols": ["<cls>"], **NO_NORMALIZATION},
    "unigram-byte-fallback": {"vocab_size": 550, "byte_fallback": True, **NO_NORMALIZATION},
    "bpe-unknown": {"model_type": "bpe", "vocab_size": 400, "normalization_rule_name": "identity"},
    "char": {"model_type": "char", **NO_NORMALIZATION},
    "word": {"model_type": "word", "vocab_size": 100, "normalization_rule_name": "identity"},
}


@cache
def train_model(name: str) -> bytes:
    """Train in memory, since a model records the paths of any files that it was made from."""
    model = io.BytesIO()
    options = {"vocab_size": 300, "character_coverage": 1.0, "num_threads": 1, "minloglevel": 2}
    SentencePieceTrainer.train(sentence_iterator=iter(SENTENCES), model_writer=model, **options | MODELS[name])
    return model.getvalue()


def list_scored_pieces(name: str) -> list[tuple[str, float]]:
    """Return the pieces of a model, except for unknown and control pieces."""
    pieces = ModelProto.FromString(train_model(name)).pieces
    return [(piece.piece, piece.score) for piece in pieces if piece.type == piece.NORMAL]


def get_nmt_nfkc_charsmap() -> bytes:
    """Return the compiled character map of T5, XLM-R and most other SentencePiece models."""
    return ModelProto.FromString(train_model("unigram")).normalizer_spec.precompiled_charsmap


@cache
def get_reduced_charsmap() -> bytes:
    """Return the rules of that map for common characters. The whole map adds 170 kB to the wheel for each copy."""
    corpus_characters = set("".join(SENTENCES))
    rules = [
        (source, target)
        for source, target in SentencePieceNormalizer(rule_name="nmt_nfkc").decompile()
        if re.fullmatch("[\0-\u10ff\u2000-\u206f]+|[\ufb00-\uffef]", source)
        or (re.fullmatch("[\u1100-\u11ff]+", source) and target in corpus_characters)
    ]
    spec = SentencePieceNormalizer(norm_map=rules).serialized_normalizer_spec()
    return NormalizerSpec.FromString(spec).precompiled_charsmap


def generate_files() -> Iterator[tuple[str, bytes]]:
    for name, options in MODELS.items():
        model = ModelProto.FromString(train_model(name))
        if options and model.normalizer_spec.precompiled_charsmap:  # only the default model keeps the whole map
            model.normalizer_spec.precompiled_charsmap = get_reduced_charsmap()
        yield f"sentencepiece/{name}.model", model.SerializeToString()
