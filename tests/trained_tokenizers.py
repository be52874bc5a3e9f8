"""Train small tokenizers on the source code of the standard library, and edit their tokenizer.json."""

import argparse
import inspect
import io
import json
import tarfile
from functools import cache

import sentencepiece
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers


@cache
def read_source_lines():
    return [line for module in (argparse, tarfile) for line in inspect.getsource(module).splitlines(keepends=True)]


@cache
def train_serialized_model(kind):
    """Return the tokenizer.json of a `byte-level`, `metaspace` or `wordpiece` tokenizer with 2,000 tokens."""
    options = {"vocab_size": 2000, "show_progress": False}
    alphabet_options = {"special_tokens": ["<unk>"], "initial_alphabet": list(map(chr, range(33, 127)))}
    if kind == "byte-level":
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = decoders.ByteLevel()
        trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **options)
    elif kind == "metaspace":
        tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
        trainer = trainers.BpeTrainer(**options, **alphabet_options)
    else:
        tokenizer = Tokenizer(models.WordPiece(unk_token="<unk>"))
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
        trainer = trainers.WordPieceTrainer(**options, **alphabet_options)
    tokenizer.train_from_iterator(read_source_lines(), trainer)
    return tokenizer.to_str()


def build_trained_tokenizer(kind, edit=lambda document: None):
    """Return a trained tokenizer, after `edit` has mutated its tokenizer.json."""
    document = json.loads(train_serialized_model(kind))
    edit(document)
    return Tokenizer.from_str(json.dumps(document))


def train_sentencepiece(**options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(read_source_lines()), model_writer=model, vocab_size=1000, minloglevel=2, **options
    )
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


def append_tokens(document, tokens):
    vocabulary = document["model"]["vocab"]
    for token in tokens:
        vocabulary.setdefault(token, len(vocabulary))


def prepend_pre_tokenizer(document, pre_tokenizer):
    document["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": [pre_tokenizer, document["pre_tokenizer"]]}


def enable_byte_fallback(document, byte_values):
    document["model"]["byte_fallback"] = True
    append_tokens(document, [f"<0x{byte:02X}>" for byte in byte_values])
