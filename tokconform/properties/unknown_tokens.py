"""Properties of the unknown token: it replaces only text that the vocabulary cannot represent."""

from collections.abc import Iterator
from itertools import chain

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inference.token_text import BYTE_ALPHABET, UTF8_BYTES, remove_whitespace
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.sequences import is_subsequence
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.samples import Samples
from tokconform.properties.registry import PROPERTIES, assume, list_empty_input, register_property

_MIN_BYTE_TOKEN_COUNT = 200
"""A vocabulary with this many byte tokens, such as `<0x41>`, is intended for byte fallback."""


@register_property("known-words-known")
def check_known_words_known(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    """Text that the vocabulary or byte fallback covers never encodes to the unknown token."""
    tokens = tokenizer.tokens
    if not tokens.whole_words:
        raise Unsupported("the tokenizer builds words from merges, or has no unknown token")
    words = samples.where(text in tokens.whole_words for text in samples.texts)
    normalized_words = words.where(
        normalized.strip() == text.strip() for text, normalized in zip(words.texts, words.normalized, strict=True)
    )
    for text, ids in normalized_words:
        if tokens.unknown_id in ids:
            message = "this word is in the vocabulary, but encodes to the unknown token"
            yield Finding(text, message, actual=ids, output="ids", symptom="unknown")


def _list_characters_with_byte(byte: int) -> list[str]:
    """Return a few characters, rare where possible, whose UTF-8 encoding contains `byte`."""
    if byte < 0x80:
        return [chr(byte)]
    if byte < 0xC0:
        sequences = [bytes([0xF0, 0x92, 0x80, byte])]
    else:
        sequences = [bytes([byte, second, 0xBD, 0xBD]) for second in (0x8F, 0x9F, 0xAF)]
    return [text[0] for sequence in sequences if (text := sequence.decode(errors="ignore"))]


@check_known_words_known.also(inputs=list_empty_input, shrinks=False)
def check_declared_byte_fallback(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Check that a model with `byte_fallback` has the byte tokens that it needs. The library ignores a missing one."""
    adapter, pipeline = tokenizer.adapter, tokenizer.adapter.pipeline
    assume(pipeline and pipeline.model.get("byte_fallback"), "the model has no byte fallback")
    # Some classes always set byte_fallback, also on a test vocabulary that is too small for the byte tokens.
    assume(adapter.is_only_data or len(adapter.vocabulary) > len(UTF8_BYTES))
    missing_bytes = [byte for byte in UTF8_BYTES if f"<0x{byte:02X}>" not in adapter.vocabulary]
    characters = [character for byte in missing_bytes for character in _list_characters_with_byte(byte)]
    characters.sort(key=lambda character: not character.isprintable())
    for text, ids in Samples(tokenizer, characters):
        if tokenizer.tokens.unknown_id in ids:
            message = (
                f"byte_fallback is true, but the vocabulary lacks {len(missing_bytes)} of the {len(UTF8_BYTES)} byte "
                f"tokens of UTF-8, such as <0x{missing_bytes[0]:02X}>, so this text encodes to the unknown token"
            )
            origin = tokenizer.find_stage_origin("model.vocab")
            yield Finding(text, message, actual=ids, output="ids", cause="no-byte-fallback", origin=origin)
            return


def _has_byte_tokens(tokenizer: TokenizerUnderTest) -> bool:
    """Return whether the vocabulary has byte fallback tokens or, if no pipeline says otherwise, is byte-level."""
    vocabulary = tokenizer.adapter.vocabulary
    if sum(f"<0x{byte:02X}>" in vocabulary for byte in UTF8_BYTES) >= _MIN_BYTE_TOKEN_COUNT:
        return True
    if tokenizer.adapter.pipeline or not all(BYTE_ALPHABET[byte] in vocabulary for byte in UTF8_BYTES):
        return False
    # A vocabulary of characters may have the same tokens, but does not use them for a space.
    word, pieces = tokenizer.tokens.sample_word, tokenizer.adapter.pieces
    return any(BYTE_ALPHABET[ord(" ")] in pieces.get(id, "") for id in tokenizer.encode_content(f"{word} {word}"))


@check_known_words_known.also(bulk=False)
def check_byte_fallback(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    unknown_id = tokenizer.tokens.unknown_id
    if unknown_id is None or not _has_byte_tokens(tokenizer):
        raise Unsupported("the vocabulary has no byte fallback tokens")
    for text, ids in samples.without_added_tokens():
        if unknown_id in ids:
            message = "the vocabulary has byte tokens, but this text encodes to the unknown token"
            origin = tokenizer.find_stage_origin("model.byte_fallback")
            yield Finding(text, message, actual=ids, output="ids", cause="no-byte-fallback", origin=origin)


@PROPERTIES["nothing-lost"].also(bulk=False)
def check_known_words_kept(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    """Check that an unknown token does not absorb a known word that spaces separate from the unknown text."""
    unknown_id, word = tokenizer.tokens.unknown_id, tokenizer.tokens.sample_word
    pipeline = tokenizer.adapter.pipeline
    # These models replace a whole pre-token, which need not end at a space.
    replaces_pre_tokens = pipeline and pipeline.model["type"] in ("WordPiece", "WordLevel")
    if unknown_id is None or replaces_pre_tokens or tokenizer.decode_round_trip(f"{word} {word}") is None:
        raise Unsupported("the tokenizer has no unknown token, or does not split at spaces")
    plain_samples = samples.without_added_tokens()
    selected = plain_samples.where(unknown_id in ids for ids in plain_samples.ids)
    words_by_text = [[part for part in text.split(" ") if part.isascii() and part.isalnum()] for text in selected.texts]
    words = Samples(tokenizer, sorted(set(chain.from_iterable(words_by_text)))).clean()
    # If a space is part of a token, a word may be known only without one.
    spaced_rows = Samples(tokenizer, [f"{word} {text} {word}" for text in words.texts]).ids
    words = words.where(unknown_id not in ids for ids in spaced_rows)
    decoded_words = dict(zip(words.texts, map(remove_whitespace, words.decoded), strict=True))
    for text, text_words, decoded in zip(selected.texts, words_by_text, selected.decoded, strict=True):
        expected = "".join(decoded_words.get(part, "") for part in text_words)
        if not is_subsequence(expected.lower(), decoded.lower()):
            message = "the unknown token also replaces a separate word that the vocabulary can encode"
            yield Finding(text, message, actual=decoded, output="decoded", cause="absorbed-by-unknown")
