"""Build translation and speech tokenizers with small vocabularies. A builder takes a directory and a subclass."""

import shutil
import string

from sentencepiece import SentencePieceProcessor
from transformers import (
    M2M100Tokenizer,
    MarianTokenizer,
    MBartTokenizer,
    NllbTokenizer,
    Wav2Vec2CTCTokenizer,
    WhisperTokenizer,
)
from transformers.models.whisper.tokenization_whisper import LANGUAGES

from tests.fault_corpus.fixture_files import FIXTURES, read_json, write_json

FAIRSEQ_TOKENS = ("<s>", "<pad>", "</s>", "<unk>")


def copy_model(name, path):
    """Copy the SentencePiece model `name` to `path`, and return its ordinary pieces."""
    shutil.copy(FIXTURES / "sentencepiece" / f"{name}.model", path)
    model = SentencePieceProcessor(model_file=str(path))
    return model.id_to_piece(list(range(3, len(model))))


def write_vocabulary(path, *tokens):
    write_json(path, {token: id for id, token in enumerate(dict.fromkeys(tokens))})


def build_marian(directory, cls=MarianTokenizer, separate_vocabs=False):
    source_pieces = copy_model("unigram", directory / "source.spm")
    target_pieces = copy_model("bpe-unknown", directory / "target.spm")
    special_tokens = ("</s>", "<unk>", "<pad>")
    if separate_vocabs:
        write_vocabulary(directory / "vocab.json", *special_tokens, *source_pieces)
        write_vocabulary(directory / "target_vocab.json", *special_tokens, *target_pieces)
    else:
        write_vocabulary(directory / "vocab.json", *special_tokens, *source_pieces, *target_pieces, ">>fr<<", ">>de<<")
    return cls.from_pretrained(directory, separate_vocabs=separate_vocabs)


def build_m2m100(directory, cls=M2M100Tokenizer):
    pieces = copy_model("unigram", directory / "sentencepiece.bpe.model")
    write_vocabulary(directory / "vocab.json", *FAIRSEQ_TOKENS, *pieces)
    tokens = M2M100Tokenizer.from_pretrained(directory).lang_token_to_id
    return cls.from_pretrained(directory, src_lang="en", tgt_lang="fr", extra_special_tokens=list(tokens))


def build_nllb(directory, cls=NllbTokenizer, **args):
    copy_model("bpe-unknown", directory / "sentencepiece.bpe.model")
    codes = ["ace_Arab", "deu_Latn", "eng_Latn", "fra_Latn", "zho_Hans", "zho_Hant"]
    return cls.from_pretrained(directory, src_lang="eng_Latn", tgt_lang="fra_Latn", extra_special_tokens=codes, **args)


def build_mbart(directory, cls=MBartTokenizer):
    copy_model("unigram", directory / "sentencepiece.bpe.model")
    return cls.from_pretrained(directory, src_lang="en_XX", tgt_lang="fr_XX")


def build_whisper(directory, cls=WhisperTokenizer, **args):
    model = read_json(FIXTURES / "byte-bpe/tokenizer.json")["model"]
    controls = ("translate", "transcribe", "startoflm", "startofprev", "nospeech", "notimestamps")
    tokens = [f"<|{name}|>" for name in ("startoftranscript", *LANGUAGES, *controls)]
    return cls(model["vocab"], list(map(tuple, model["merges"])), extra_special_tokens=tokens, **args)


def build_wav2vec2(directory, cls=Wav2Vec2CTCTokenizer, **args):
    write_vocabulary(directory / "vocab.json", "<pad>", "<s>", "</s>", "<unk>", "|", *string.ascii_uppercase, "'")
    return cls.from_pretrained(directory, **args)
