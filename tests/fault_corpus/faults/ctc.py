"""Faults in the decoding of CTC frames."""

from functools import partial
from itertools import groupby

from transformers import Wav2Vec2CTCTokenizer

from tests.fault_corpus.registry import register_fault
from tests.fault_corpus.sequence_models import build_wav2vec2

register_ctc_fault = partial(register_fault, detected_by="ctc-decoding", effort="quick")


def decode_frames(tokenizer, frames):
    return tokenizer.decode(tokenizer.convert_tokens_to_ids(["<pad>" if frame == "_" else frame for frame in frames]))


@register_ctc_fault(is_present=lambda tokenizer: decode_frames(tokenizer, "HHEL_LO") == "HHELLO")
def build_unmerged_frames(directory):
    """Override `_decode` with a method that has no `group_tokens`, and merges nothing."""

    class Tokenizer(Wav2Vec2CTCTokenizer):
        def _decode(self, token_ids, **options):
            return super()._decode(token_ids, **options | {"group_tokens": False})

    return build_wav2vec2(directory, Tokenizer)


@register_ctc_fault(is_present=lambda tokenizer: decode_frames(tokenizer, "HHEL_LO") == "HELO")
def build_frames_merged_across_blank(directory):
    """Remove the blanks before merging."""

    class Tokenizer(Wav2Vec2CTCTokenizer):
        def convert_tokens_to_string(self, tokens, **options):
            return super().convert_tokens_to_string([token for token in tokens if token != "<pad>"], **options)

    return build_wav2vec2(directory, Tokenizer)


@register_ctc_fault(is_present=lambda tokenizer: decode_frames(tokenizer, "A|B") == "A|B")
def build_undecoded_word_delimiter(directory):
    """Keep the word delimiter in the text."""

    class Tokenizer(Wav2Vec2CTCTokenizer):
        def convert_tokens_to_string(self, tokens, **options):
            output = super().convert_tokens_to_string(tokens, **options)
            return output | {"text": output["text"].replace(" ", "|")}

    return build_wav2vec2(directory, Tokenizer)


@register_ctc_fault()
def build_offsets_without_blank_frames(directory):
    """Leave the frames of blanks out of the offsets."""

    class Tokenizer(Wav2Vec2CTCTokenizer):
        def _compute_offsets(self, counts, tokens, blank):
            counts = [0 if token == blank else count for token, count in zip(tokens, counts, strict=True)]
            return super()._compute_offsets(counts, tokens, blank)

    return build_wav2vec2(directory, Tokenizer)


@register_ctc_fault()
def build_word_offsets_without_last_word(directory):
    """Omit a word that no delimiter follows."""

    class Tokenizer(Wav2Vec2CTCTokenizer):
        def _get_word_offsets(self, offsets, delimiter):
            words = super()._get_word_offsets(offsets, delimiter)
            return words if offsets and offsets[-1]["char"] == delimiter else words[:-1]

    return build_wav2vec2(directory, Tokenizer)


@register_fault(detected_by="batch-equals-single", effort="quick")
def build_frames_merged_twice_in_batch(directory):
    """Merge the frames of a batch although `group_tokens` is False."""

    class Tokenizer(Wav2Vec2CTCTokenizer):
        def batch_decode(self, sequences, **options):
            return super().batch_decode([[id for id, _ in groupby(ids)] for ids in sequences], **options)

    return build_wav2vec2(directory, Tokenizer)
