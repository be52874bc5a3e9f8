"""Convert between tokens and text: the byte-level alphabet, space markers and subword affixes."""

from __future__ import annotations

import re
from collections.abc import Mapping

_PRINTABLE_BYTES = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_REMAPPED_BYTES = [byte for byte in range(256) if byte not in _PRINTABLE_BYTES]

BYTE_ALPHABET = {byte: chr(byte) for byte in _PRINTABLE_BYTES} | {
    byte: chr(0x100 + index) for index, byte in enumerate(_REMAPPED_BYTES)
}
"""The character that represents each byte in a byte-level vocabulary."""
_BYTES_BY_CODE_POINT = {ord(character): byte for byte, character in BYTE_ALPHABET.items()}

_ALPHABET_CHARACTERS = frozenset(BYTE_ALPHABET.values())

UTF8_BYTES = [byte for byte in range(0xF5) if byte not in (0xC0, 0xC1)]
BYTE_PIECE = re.compile(r"<0x[0-9A-Fa-f]{2}>")


def encode_byte_alphabet(data: bytes) -> str:
    """Return the byte-level token for `data`."""
    return data.decode("latin-1").translate(BYTE_ALPHABET)


def decode_byte_alphabet(piece: str) -> str:
    """Return the text of the byte-level token `piece`."""
    return piece.translate(_BYTES_BY_CODE_POINT).encode("latin-1", "ignore").decode("utf-8", "replace")


def remove_whitespace(text: str) -> str:
    """Remove whitespace and space markers, which most tokenizers do not preserve exactly."""
    return "".join(text.replace("▁", "").split())


def strip_language_affixes(token: str) -> str:
    """Return the code that a token such as `__en__`, `<|en|>`, `<lang:en>` or `<2en>` names."""
    return re.sub(r"^(<lang[:_]|<2|[\W_]+)|[\W_]+$", "", token) or token


def get_piece_texts(pieces: Mapping[int, str], prefix: str | None = None, suffix: str | None = None) -> dict[int, str]:
    """Return the text of each token in `pieces` by id, omitting tokens that contain a partial character.

    `prefix` and `suffix` are the affixes that the model declares. Common affixes are also inferred.
    """
    tokens = list(pieces.values())
    joined_tokens = "\0" + "\0".join(tokens) + "\0"
    non_alphabet_count = len(tokens) - sum(map(_ALPHABET_CHARACTERS.issuperset, tokens))
    is_byte_level = "\0Ġ" in joined_tokens and non_alphabet_count < len(tokens) / 20
    get_text = decode_byte_alphabet if is_byte_level else _replace_space_markers
    texts = map(get_text, _remove_affixes(tokens, joined_tokens, prefix, suffix))
    return {id: text for id, text in zip(pieces, texts, strict=True) if "\ufffd" not in text}


def _remove_affixes(tokens: list[str], joined_tokens: str, prefix: str | None, suffix: str | None) -> list[str]:
    def is_affix(marker: str, template: str) -> bool:
        """An affix occurs on many tokens or, in a vocabulary of mostly whole words, on most common letters."""
        if marker not in joined_tokens:
            return False
        letter_count = sum(f"\0{template.format(letter)}\0" in joined_tokens for letter in "aeinost")
        return joined_tokens.count(marker) > len(tokens) / 50 or letter_count > 4

    patterns = []
    if prefix or is_affix("\0##", "##{}"):
        patterns.append(rf"^{re.escape(prefix or '##')}(?=.)")
    if is_affix("@@\0", "{}@@"):
        patterns.append("(?<=.)@@$")
    if suffix or is_affix("</w>\0", "{}</w>"):
        patterns.append(f"{re.escape(suffix or '</w>')}$")
    affix_pattern = re.compile("|".join(patterns))
    return [affix_pattern.sub("", token) for token in tokens] if patterns else tokens


def _replace_space_markers(piece: str) -> str:
    """Return the text of a SentencePiece token, or U+FFFD for a byte fallback token."""
    return "\ufffd" if BYTE_PIECE.fullmatch(piece) else piece.replace("▁", " ")
