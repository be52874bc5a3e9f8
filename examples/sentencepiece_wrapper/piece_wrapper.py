"""A wrapper around a SentencePiece model, BPE or Unigram."""

from sentencepiece import SentencePieceProcessor


class PieceTokenizer:
    def __init__(self, model_path, add_bos=True, add_eos=True):
        self.processor = SentencePieceProcessor(model_file=str(model_path))
        self.add_bos, self.add_eos = add_bos, add_eos
        self.vocab_size = self.processor.get_piece_size()
        self.bos_id, self.eos_id = self.processor.bos_id(), self.processor.eos_id()
        self.pad_id, self.unk_id = self.processor.pad_id(), self.processor.unk_id()

    def __len__(self):
        return self.vocab_size

    def encode(self, text, add_bos=None, add_eos=None):
        if isinstance(text, list):
            return self.encode_batch(text, add_bos, add_eos)
        bos = [self.bos_id] if (self.add_bos if add_bos is None else add_bos) else []  # a bug: it may be -1
        eos = [self.eos_id] if (self.add_eos if add_eos is None else add_eos) else []
        return bos + self.processor.encode(text) + eos

    def encode_batch(self, texts, add_bos=None, add_eos=None):
        return [self.encode(text, add_bos, add_eos) for text in texts]

    def decode(self, ids):
        if isinstance(ids[0], list):  # a bug: there may be no ids
            return self.decode_batch(ids)
        return self.processor.decode(ids)

    def decode_batch(self, rows):
        return [self.decode(ids) for ids in rows]

    def get_piece(self, id):
        return self.processor.id_to_piece(id)

    def get_id(self, piece):
        return self.processor.piece_to_id(piece)


class FixedPieceTokenizer(PieceTokenizer):
    def encode(self, text, add_bos=None, add_eos=None):
        return super().encode(text, add_bos if self.bos_id >= 0 else False, add_eos if self.eos_id >= 0 else False)

    def decode(self, ids):
        return super().decode(ids) if ids else ""
