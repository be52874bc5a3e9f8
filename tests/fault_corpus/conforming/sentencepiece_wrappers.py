"""Wrappers around SentencePiece."""

import shutil

import sentencepiece

from tests.fault_corpus.fixture_files import FIXTURES
from tests.fault_corpus.registry import register_conforming_tokenizer


class SentencePieceWrapper:
    """A SentencePiece wrapper that is typical of model repositories."""

    def __init__(self, path):
        self.sp_model = sentencepiece.SentencePieceProcessor(model_file=str(path))
        self.bos_id, self.eos_id = self.sp_model.bos_id(), self.sp_model.eos_id()
        self.vocab_size = len(self.sp_model)

    def encode(self, text, add_bos=True, add_eos=False):
        return self.sp_model.encode(text, add_bos=add_bos, add_eos=add_eos)

    def decode(self, ids):
        return self.sp_model.decode(list(ids))

    def batch_decode(self, batch):
        return [self.decode(ids) for ids in batch]

    def get_vocab(self):
        return {self.sp_model.id_to_piece(token_id): token_id for token_id in range(self.vocab_size)}


@register_conforming_tokenizer
def build_sentencepiece_bpe(directory, cls=SentencePieceWrapper):
    return cls(shutil.copy(FIXTURES / "sentencepiece/bpe.model", directory / "tokenizer.model"))


@register_conforming_tokenizer
def build_sentencepiece_unigram(directory, cls=SentencePieceWrapper):
    return cls(shutil.copy(FIXTURES / "sentencepiece/unigram.model", directory / "tokenizer.model"))


class EosTerminatedTokenizer(SentencePieceWrapper):
    def encode(self, text, add_bos=False, add_eos=True):
        return tuple(super().encode(text, add_bos, add_eos))


@register_conforming_tokenizer
def build_eos_terminated_tokenizer(directory):
    """Add an EOS token and no BOS token by default, and return the ids as a tuple."""
    return build_sentencepiece_bpe(directory, EosTerminatedTokenizer)


class FairseqWrapper:
    """Use fairseq's ids 0 to 3 for the control tokens, and add 1 to the id of every ordinary piece."""

    CONTROL_TOKENS = ("<s>", "<pad>", "</s>", "<unk>")
    bos_token_id, pad_token_id, eos_token_id, unk_token_id = range(4)

    def __init__(self, path):
        self.pieces = sentencepiece.SentencePieceProcessor(model_file=str(path))
        self.vocab_size = len(self.pieces) + 1

    def convert_piece_id(self, token_id):
        return self.unk_token_id if token_id == self.pieces.unk_id() else token_id + 1

    def get_vocab(self):
        ordinary = map(self.pieces.id_to_piece, range(3, len(self.pieces)))
        return {token: token_id for token_id, token in enumerate([*self.CONTROL_TOKENS, *ordinary])}

    def encode(self, text, add_special_tokens=True):
        ids = [self.convert_piece_id(token_id) for token_id in self.pieces.encode(text)]
        return [self.bos_token_id, *ids, self.eos_token_id] if add_special_tokens else ids

    def decode(self, ids):
        content_ids = [int(token_id) for token_id in ids if token_id >= self.unk_token_id]
        return self.pieces.decode(
            [self.pieces.unk_id() if token_id == self.unk_token_id else token_id - 1 for token_id in content_ids]
        )


@register_conforming_tokenizer
def build_fairseq_wrapper(directory, cls=FairseqWrapper):
    """Wrap a SentencePiece model with ids that intentionally differ from the model's."""
    return cls(shutil.copy(FIXTURES / "sentencepiece/unigram.model", directory / "tokenizer.model"))


class SentencePieceTemplateWrapper:
    def __init__(self):
        self.model = sentencepiece.SentencePieceProcessor(model_file=str(FIXTURES / "sentencepiece/unigram.model"))

    def encode(self, text, add_special_tokens=True):
        ids = self.model.encode(text)
        return [self.model.bos_id(), *ids, self.model.eos_id()] if add_special_tokens else ids

    def decode(self, ids):
        return self.model.decode(ids)

    def __len__(self):
        return self.model.get_piece_size()
