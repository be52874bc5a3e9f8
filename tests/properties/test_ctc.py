"""The reference model of CTC decoding, and the valid designs of a CTC tokenizer."""

import string
from itertools import groupby

import pytest
from transformers import ParakeetTokenizer, PreTrainedTokenizer, Wav2Vec2CTCTokenizer, Wav2Vec2PhonemeCTCTokenizer

from tests.fault_corpus.fixture_files import FIXTURES, write_json
from tests.fault_corpus.sequence_models import build_wav2vec2
from tokconform import check
from tokconform.reference_model.ctc import Span, collapse_frames, join_words

TOKENS = [*string.ascii_lowercase, "|", "<unk>", "<pad>"]


class CharacterCTCTokenizer(PreTrainedTokenizer):
    """It always merges repeats, and its blank is the last id."""

    word_delimiter_token = "|"
    vocab_size = len(TOKENS)

    def get_vocab(self):
        return {token: id for id, token in enumerate(TOKENS)} | self.added_tokens_encoder

    def _tokenize(self, text):
        return list(text.replace(" ", "|"))

    def _convert_token_to_id(self, token):
        return TOKENS.index(token if token in TOKENS else "<unk>")

    def _convert_id_to_token(self, id):
        return TOKENS[id]

    def _decode(self, token_ids, skip_special_tokens=False, **options):
        ids = [id for id, _ in groupby(token_ids) if id != self.pad_token_id]
        return "".join(self.convert_ids_to_tokens(ids, skip_special_tokens)).replace("|", " ").strip()


def list_outcomes(tokenizer, *property_ids):
    report = check(tokenizer, only=["ctc-decoding", *property_ids], effort="quick")
    assert all(result.checked for result in report.results)
    return [(finding.cause, finding.outcome) for result in report.results for finding in result.findings]


def test_repeats_collapse_except_across_blank():
    spans = collapse_frames("HH_EL_LLO||_A", "_")
    assert "".join(span.value for span in spans) == "HELLO|A"
    assert join_words(spans, "|") == [Span("HELLO", 0, 9), Span("A", 12, 13)]


@pytest.mark.parametrize("args", [{}, {"do_lower_case": True}, {"replace_word_delimiter_char": "_"}])
def test_skipped_blank_is_only_finding_of_wav2vec2(args, tmp_path):
    assert list_outcomes(build_wav2vec2(tmp_path, **args)) == [("blank-skipped-before-merging", "library-bug")]


def test_subword_decoder_passes():
    tokenizer = ParakeetTokenizer(tokenizer_file=str(FIXTURES / "pipelines/t5.json"), pad_token="<pad>")
    assert list_outcomes(tokenizer, "added-token-atomic") == []


def test_phonemes_may_have_spaces_between_them(tmp_path):
    tokenizer = build_wav2vec2(tmp_path, Wav2Vec2PhonemeCTCTokenizer, do_phonemize=False, word_delimiter_token="|")
    failures = [cause for cause, outcome in list_outcomes(tokenizer) if outcome == "failed"]
    assert failures == ["raises-ValueError"]  # it cannot decode an empty list


def test_decoder_without_group_tokens_passes():
    tokenizer = CharacterCTCTokenizer(pad_token="<pad>", unk_token="<unk>")
    assert list_outcomes(tokenizer, "round-trip", "nothing-lost", "special-tokens-mask") == []


def test_each_language_decodes_with_its_own_vocabulary(tmp_path):
    class StaleDecoderTokenizer(Wav2Vec2CTCTokenizer):
        def set_target_lang(self, target_lang):
            decoder = self.decoder
            super().set_target_lang(target_lang)
            self.decoder = decoder

    vocabularies = {"eng": TOKENS, "fra": [*TOKENS[25::-1], *TOKENS[26:]]}
    write_json(
        tmp_path / "vocab.json",
        {name: {token: id for id, token in enumerate(tokens)} for name, tokens in vocabularies.items()},
    )
    valid, stale = (
        list_outcomes(cls.from_pretrained(tmp_path, target_lang="eng"))
        for cls in (Wav2Vec2CTCTokenizer, StaleDecoderTokenizer)
    )
    assert set(stale) - set(valid) == {("decoded:target_lang=fra", "failed")}
    assert [cause for cause, outcome in valid if outcome == "failed"] == []


class SpeechTokenizer:
    """It extends no library's class, and only its blank and its decoder show that it is CTC."""

    blank_id = 0
    tokens = ("<blank>", "<space>", "<unk>", *string.ascii_lowercase)

    def get_vocab(self):
        return {token: id for id, token in enumerate(self.tokens)}

    def encode(self, text):
        ids = self.get_vocab()
        return [ids.get(character.replace(" ", "<space>"), ids["<unk>"]) for character in text]

    def decode(self, ids):
        return self.join_ids(id for id, _ in groupby(ids))

    def join_ids(self, ids):
        return "".join(self.tokens[id] for id in ids if id != self.blank_id).replace("<space>", " ")


class GroupingSpeechTokenizer(SpeechTokenizer):
    def decode(self, ids, group_tokens=True):
        return super().decode(ids) if group_tokens else self.join_ids(ids)


class TransducerTokenizer(SpeechTokenizer):
    def decode(self, ids):
        return self.join_ids(ids)


class BlankIgnoringCTCTokenizer(SpeechTokenizer):
    def decode(self, ids):
        return super().decode([id for id in ids if id != self.blank_id])


@pytest.mark.parametrize(
    ("cls", "expected_outcomes"),
    [
        (SpeechTokenizer, ["passed", "not-applicable"]),
        (GroupingSpeechTokenizer, ["passed", "passed"]),
        (TransducerTokenizer, ["not-applicable", "passed"]),
        (BlankIgnoringCTCTokenizer, ["failed", "not-applicable"]),
    ],
)
def test_class_outside_transformers_may_merge_doubled_letters(cls, expected_outcomes):
    report = check(cls(), only=["ctc-decoding", "round-trip"], effort="quick")
    assert [report[id].outcome for id in ("ctc-decoding", "round-trip")] == expected_outcomes, str(report)
