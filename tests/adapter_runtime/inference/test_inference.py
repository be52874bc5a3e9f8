"""What is inferred about a wrapper is printed, and hides no bug."""

import json
import shutil
import unicodedata

import ftfy
import pytest
from tokenizers import Tokenizer

from tokconform import LoadError, check, load
from tokconform.adapter_runtime.inference.token_text import get_piece_texts


class ByteTokenizer:
    def encode(self, text):
        return list(text.encode())

    def decode(self, ids):
        return bytes(ids).decode(errors="replace")


class CleaningTokenizer(ByteTokenizer):
    def encode(self, text):
        return super().encode(ftfy.fix_text(text))


class DeclaredCleaningTokenizer(CleaningTokenizer):
    def normalize(self, text):
        return ftfy.fix_text(text)


class BrokenDecoderTokenizer(CleaningTokenizer):
    def decode(self, ids):
        return super().decode(ids).replace("7", "1")


class DigitDroppingTokenizer(CleaningTokenizer):
    def encode(self, text):
        return super().encode(text.replace("7", ""))


class QuoteReplacingTokenizer(ByteTokenizer):
    def encode(self, text):
        return super().encode(text.replace("“", '"').replace("”", '"'))


class PreprocessingWrapper:
    def __init__(self, path, preprocess):
        self.tokenizer, self._preprocess = Tokenizer.from_file(str(path)), preprocess

    def encode(self, text):
        return self.tokenizer.encode(self._preprocess(text)).ids


@pytest.mark.parametrize(
    ("tokenizer", "expected"),
    [
        (CleaningTokenizer(), {"warned"}),
        (DeclaredCleaningTokenizer(), set()),
        (BrokenDecoderTokenizer(), {"warned", "failed"}),
        (DigitDroppingTokenizer(), {"warned", "failed"}),
        (QuoteReplacingTokenizer(), {"failed"}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_undeclared_text_cleaning_warns_once(tokenizer, expected):
    findings = check(tokenizer, only="round-trip", effort="quick")["round-trip"].findings
    assert {finding.severity for finding in findings} == expected
    assert sum(finding.severity == "warned" for finding in findings) <= 1


@pytest.mark.parametrize(
    ("preprocess", "exit_status"),
    [
        (lambda text: unicodedata.normalize("NFC", text), 0),
        (lambda text: unicodedata.normalize("NFKC", text), 1),
        (lambda text: unicodedata.normalize("NFC", text) if text.isprintable() else text + "!", 1),
    ],
    ids=["NFC", "NFKC", "NFC with a bug"],
)
def test_byte_level_wrapper_may_apply_only_nfc(fixtures, preprocess, exit_status):
    wrapper = PreprocessingWrapper(fixtures / "byte-bpe/tokenizer.json", preprocess)
    assert check(wrapper, only="matches-files", effort="quick").exit_status == exit_status


class LowercasingTokenizer(ByteTokenizer):
    def encode(self, text):
        return super().encode(text.lower())


def check_with_normalizer(tokenizer, normalizer, only="round-trip"):
    adapter = load(tokenizer)
    adapter.declare_normalizer(normalizer)
    return check(adapter, only=only, effort="quick").exit_status


@pytest.mark.parametrize(
    ("tokenizer", "normalizer", "exit_status"),
    [
        (ByteTokenizer(), "none", 0),
        (LowercasingTokenizer(), "None", 1),
        (LowercasingTokenizer(), "lowercase", 0),
        (LowercasingTokenizer(), "NFC + lowercase", 1),
        (CleaningTokenizer(), "py:ftfy:fix_text", 0),
        (CleaningTokenizer(), ftfy.fix_text, 0),
    ],
)
def test_declared_normalizer_overrides_inferred_normalizer(tokenizer, normalizer, exit_status):
    assert check_with_normalizer(tokenizer, normalizer) == exit_status


def test_lossless_tokenizer_may_not_normalize_or_have_unknown_tokens(fixtures):
    wrapper = PreprocessingWrapper(
        fixtures / "byte-bpe/tokenizer.json", lambda text: unicodedata.normalize("NFC", text)
    )
    assert check_with_normalizer(wrapper, "none", only="matches-files") == 1
    assert check_with_normalizer(fixtures / "wordpiece/tokenizer.json", "none") == 1


@pytest.mark.parametrize(
    ("normalizer", "message"),
    [("lowercas", "Did you mean 'lowercase'"), ("", "Specify none"), ("py:os:nope", "is not a function")],
)
def test_unknown_normalizer_is_rejected(normalizer, message):
    with pytest.raises(LoadError, match=message):
        load(ByteTokenizer()).declare_normalizer(normalizer)


def test_exception_on_empty_text_hides_no_other_bug():
    class BrokenTokenizer(ByteTokenizer):
        def encode(self, text):
            return [256, ord(text[0]) * 0 + 257, *super().encode(text)]

        def decode(self, ids):
            return super().decode([id for id in ids if id < 256]).replace("7", "1")

    findings = check(BrokenTokenizer(), only="round-trip", effort="quick")["round-trip"].findings
    assert {finding.input.text for finding in findings} == {"", "7"}


def test_inferred_normalizer_is_printed():
    notes = check(LowercasingTokenizer(), only="round-trip", effort="quick").tokenizers[0].notes
    assert any(note.startswith("inferred normalizer: it lowercases") for note in notes)


@pytest.mark.parametrize(("fixture", "status"), [("byte-bpe", "failed"), ("wordpiece", "skipped")])
def test_adjacent_file_is_reference_only_if_ids_match(fixtures, tmp_path, fixture, status):
    shutil.copy(fixtures / fixture / "tokenizer.json", tmp_path)
    (tmp_path / "port.py").write_text(f"""
from tokenizers import Tokenizer
BACKEND = Tokenizer.from_file({str(fixtures / "byte-bpe/tokenizer.json")!r})
class Port:
    def encode(self, text): return BACKEND.encode(text.replace("\\t", " ")).ids
""")
    assert check(f"py:{tmp_path}/port.py:Port", only="matches-files", effort="quick")["matches-files"].status == status


def test_unresolvable_annotation_is_accepted():
    class AnnotatedTokenizer(ByteTokenizer):
        def encode(self, text: str) -> OnlyForTypeChecking:  # noqa: F821
            return super().encode(text)

    assert check(AnnotatedTokenizer(), only="round-trip", effort="quick").ok


def test_broken_streaming_decoder_fails_instead_of_skipping():
    class StreamingTokenizer(ByteTokenizer):
        def decode_stream(self, ids):
            return (chr(id) for id in ids[1:])

    assert check(StreamingTokenizer(), only="stream-equals-decode", effort="quick").exit_status == 1


@pytest.mark.parametrize("prefix", ["##", "++"])
def test_subword_prefix_is_recognized_among_many_whole_words(fixtures, tmp_path, prefix):
    document = json.loads((fixtures / "wordpiece/tokenizer.json").read_text("utf-8").replace('"##', f'"{prefix}'))
    vocabulary = document["model"]["vocab"]
    vocabulary |= {f"word{number}": id for number, id in enumerate(range(len(vocabulary), 30_000))}
    (tmp_path / "tokenizer.json").write_text(json.dumps(document))
    assert check(tmp_path, only="offsets-match-text", effort="quick")["offsets-match-text"].status == "passed"


def test_undeclared_subword_prefix_is_inferred_from_the_letters():
    tokens = [*(f"##{letter}" for letter in "aeinost"), *(f"word{number}" for number in range(1000))]
    assert get_piece_texts(dict(enumerate(tokens)))[0] == "a"
