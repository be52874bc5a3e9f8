"""Convert a byte-level tokenizer.json or a BPE .model: python -m tests.gguf_files SOURCE OUT.gguf [PRE]"""

import json
import sys
from pathlib import Path

import gguf
import numpy
from sentencepiece.sentencepiece_model_pb2 import ModelProto

_HIDDEN_SIZE = 32


def write_gguf(source, path, pre="default", add_bos=False, chat_template=None):
    """Convert `source` to a GGUF file at `path`, and return `path`.

    `pre` is llama.cpp's name for the pre-tokenizer. The weights are zeros, and only llama-server requires them.
    """
    writer = gguf.GGUFWriter(path, "llama")
    add_tokenizer = _add_sentencepiece_tokenizer if Path(source).suffix == ".model" else _add_byte_level_tokenizer
    tokens = add_tokenizer(writer, source)
    writer.add_token_list(tokens)
    writer.add_tokenizer_pre(pre)
    writer.add_add_bos_token(add_bos)
    if chat_template:
        writer.add_chat_template(chat_template)
    _add_model(writer, len(tokens))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _add_byte_level_tokenizer(writer, source):
    document = json.loads(Path(source).read_bytes())
    added_tokens = {token["id"]: token for token in document["added_tokens"]}
    ids = document["model"]["vocab"] | {token["content"]: id for id, token in added_tokens.items()}
    token_types = {id: "CONTROL" if token["special"] else "USER_DEFINED" for id, token in added_tokens.items()}
    writer.add_tokenizer_model("gpt2")
    writer.add_token_types([gguf.TokenType[token_types.get(id, "NORMAL")] for id in range(len(ids))])
    writer.add_token_merges(
        [merge if isinstance(merge, str) else " ".join(merge) for merge in document["model"]["merges"]]
    )
    writer.add_bos_token_id(min(added_tokens))
    writer.add_eos_token_id(min(added_tokens))
    return sorted(ids, key=ids.get)


def _add_sentencepiece_tokenizer(writer, source):
    """GGUF and SentencePiece use the same numeric values for token types."""
    model = ModelProto.FromString(Path(source).read_bytes())
    writer.add_tokenizer_model("llama")
    writer.add_token_types([piece.type for piece in model.pieces])
    writer.add_token_scores([piece.score for piece in model.pieces])
    return [piece.piece for piece in model.pieces]


def _add_model(writer, vocabulary_size):
    writer.add_context_length(256)
    writer.add_embedding_length(_HIDDEN_SIZE)
    writer.add_feed_forward_length(_HIDDEN_SIZE)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_head_count_kv(1)
    writer.add_layer_norm_rms_eps(1e-5)
    square_tensors = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    shapes = {
        "token_embd": (vocabulary_size, _HIDDEN_SIZE),
        "output_norm": _HIDDEN_SIZE,
        "blk.0.attn_norm": _HIDDEN_SIZE,
        "blk.0.ffn_norm": _HIDDEN_SIZE,
    }
    for name, shape in (shapes | {f"blk.0.{name}": (_HIDDEN_SIZE, _HIDDEN_SIZE) for name in square_tensors}).items():
        writer.add_tensor(f"{name}.weight", numpy.zeros(shape, numpy.float32))


if __name__ == "__main__":
    write_gguf(*sys.argv[1:])
