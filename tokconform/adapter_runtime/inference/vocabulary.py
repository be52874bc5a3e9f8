"""What the tokens of a vocabulary represent, and which texts it can encode."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import islice

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.ctc import find_ctc_tokens
from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.inference.normalizer import NormalizerInfo
from tokconform.adapter_runtime.inference.recovered_vocabulary import (
    MARKER_PATTERN,
    VocabularyScanner,
    recover_added_tokens,
)
from tokconform.adapter_runtime.inference.token_text import BYTE_ALPHABET, UTF8_BYTES, get_piece_texts
from tokconform.adapter_runtime.inputs import AddedToken
from tokconform.adapter_runtime.probes import call_if_supported, try_call_on_text

_COMMON_WORDS = ("a", "the", "and", "low", "in", "one", "is", "water", "cat", "hello", "b", "world")
_RARE_CHARACTERS = ("ᚠ", "ꙮ", "𐌰", "𒀀")
_MAX_PARTIAL_CHARACTERS = 20_000


class VocabularyInfo:
    def __init__(
        self,
        adapter: Adapter,
        encode_content: Callable[[str], list[int]],
        decode_ids: Callable[[Sequence[int]], str],
        normalizer: NormalizerInfo,
        original: VocabularyInfo | None = None,
    ) -> None:
        """`original` is of the tokenizer that `adapter` is a copy of. Added tokens do not change a pipeline's model."""
        self._original = original if original and adapter.pipeline else None
        self._adapter, self._normalizer = adapter, normalizer
        self._encode_content, self._decode_ids = encode_content, decode_ids

    def _probe_ids(self, text: str) -> tuple[int, ...]:
        return tuple(try_call_on_text(self._encode_content, text) or ())

    def _probe_token_text(self, id: int) -> str:
        return try_call_on_text(lambda _: self._decode_ids([id]), "") or ""

    @cached_property
    def unknown_id(self) -> int | None:
        """The id of text that is outside the vocabulary. A complete byte-level vocabulary has none."""
        adapter = self._adapter
        if adapter.byte_level and not self.missing_bytes:
            return None
        if adapter.pipeline:
            return adapter.pipeline.unknown_id
        if "unk" in adapter.special_ids:
            return adapter.special_ids["unk"]
        ids, count = Counter(map(self._probe_ids, _RARE_CHARACTERS)).most_common(1)[0]
        return ids[-1] if ids and count >= 3 else None

    @cached_property
    def unknown_text(self) -> str:
        """The decoded text of the unknown token."""
        return "" if self.unknown_id is None else self._probe_token_text(self.unknown_id)

    @cached_property
    def missing_bytes(self) -> bytes:
        """The UTF-8 bytes for which a byte-level vocabulary has no token."""
        if self._original and not self._original.missing_bytes:
            return b""
        vocabulary = call_if_supported(lambda: self._adapter.vocabulary) if self._adapter.byte_level else None
        return bytes(byte for byte in UTF8_BYTES if vocabulary and BYTE_ALPHABET[byte] not in vocabulary)

    def has_missing_bytes(self, text: str) -> bool:
        return bool(self.missing_bytes) and self._contains_missing_byte(self._normalizer.normalize(text))

    def _contains_missing_byte(self, text: str) -> bool:
        data = text.encode()
        return len(data.translate(None, self.missing_bytes)) < len(data)

    @cached_property
    def control_ids(self) -> set[int]:
        """The ids of the special tokens."""
        return {*self._adapter.control_tokens.values(), *self._adapter.special_ids.values()}

    @cached_property
    def blank_ids(self) -> set[int]:
        """The blank of CTC, or the special id that a speech synthesizer inserts before and after every token."""
        if ctc := find_ctc_tokens(self._adapter):
            return {ctc.blank_id}
        ids = self._probe_ids(self.sample_word * 2)
        is_interspersed = len(ids) > 3 and len(ids) % 2 and len(set(ids[::2])) == 1 and ids[0] not in ids[1::2]
        return self.control_ids.intersection(ids[:1]) if is_interspersed else set()

    @cached_property
    def is_declared(self) -> bool:
        """Whether the tokenizer lists its vocabulary, so that it need not be recovered."""
        if self._original:
            return self._original.is_declared
        return call_if_supported(lambda: self._adapter.vocabulary) is not None

    @cached_property
    def recovered_texts(self) -> Mapping[int, str]:
        """What each id decodes to in the middle of a text, where that is new and has only whole characters."""
        size = None
        with ExceptionCapture():  # vocabulary-size reports an exception
            size = self._adapter.size()
        return VocabularyScanner(self._probe_ids, self._decode_ids).scan_texts(size)

    @cached_property
    def added_tokens(self) -> Mapping[int, AddedToken]:
        """The declared added tokens or, for a tokenizer that has no way to declare any, the recovered ones."""
        adapter = self._adapter
        if adapter.added_tokens or adapter.pipeline or (adapter.library and adapter.in_process):
            return adapter.added_tokens
        texts = adapter.pieces if self.is_declared else self.recovered_texts
        tokens = recover_added_tokens(texts, self._probe_ids, self.sample_word, self._normalizer.preserves_whitespace)
        return {id: token for id, token in tokens.items() if id != self.unknown_id}

    def list_notes(self) -> list[str]:
        """Return the report's note on what was recovered."""
        parts = []
        if not self.is_declared and self.recovered_texts:
            parts.append(f"the texts of {len(self.recovered_texts):,} ids")
        if contents := [token.content for token in self.added_tokens.values() if not self._adapter.added_tokens]:
            remainder = f" and {len(contents) - 5} more" if len(contents) > 5 else ""
            parts.append(f"the special tokens {' '.join(contents[:5])}{remainder}")
        return [f"recovered by probing: {'; '.join(parts)}"] if parts else []

    @cached_property
    def added_ids(self) -> Mapping[str, int]:
        return {token.content: id for id, token in self.added_tokens.items()}

    @cached_property
    def texts_by_id(self) -> Mapping[int, str]:
        """The text that every token represents, except for added and special tokens."""
        adapter = self._adapter
        excluded_ids = {*self.control_ids, *adapter.added_tokens, self.unknown_id}
        if self._original:
            return {id: text for id, text in self._original.texts_by_id.items() if id not in excluded_ids}
        if not self.is_declared:
            return {
                id: text
                for id, text in self.recovered_texts.items()
                if id not in excluded_ids and not MARKER_PATTERN.fullmatch(text.strip())
            }
        pieces = adapter.pieces
        model = adapter.pipeline.model if adapter.pipeline else {}
        affixes = model.get("continuing_subword_prefix"), model.get("end_of_word_suffix")
        return get_piece_texts({id: token for id, token in pieces.items() if id not in excluded_ids}, *affixes)

    @cached_property
    def partial_character_ids(self) -> set[int]:
        """The ids that a vocabulary of decoded strings cannot list, since parts of characters all decode to U+FFFD."""
        if not (self._adapter.spells_tokens_as_text and (pieces := call_if_supported(lambda: self._adapter.pieces))):
            return set()
        missing_ids = islice((id for id in range(max(pieces)) if id not in pieces), _MAX_PARTIAL_CHARACTERS)
        return {id for id in missing_ids if "\ufffd" in self._probe_token_text(id)}

    def is_lossy_token(self, token: str) -> bool:
        return "\ufffd" in token and bool(self.partial_character_ids)

    @cached_property
    def sample_words(self) -> list[str]:
        """A few plain words that encode with no unknown token, however small the vocabulary is."""
        declared_words = [word for text in self._adapter.sample_texts for word in text.split()]
        words = list(filter(self._can_encode, [*_COMMON_WORDS, *declared_words]))
        if len(words) < 4:
            pieces = list(islice(filter(str.isalpha, map(str.strip, self.texts_by_id.values())), 30))
            words += filter(self._can_encode, pieces + [left + right for left in pieces[:8] for right in pieces[:8]])
        return list(dict.fromkeys(words))[:24]

    @property
    def sample_word(self) -> str:
        return self.sample_words[0] if self.sample_words else "a"

    def _can_encode(self, word: str) -> bool:
        ids = self._probe_ids(word)
        if not ids or self.unknown_id in ids:
            return False
        if self._normalizer.is_declared:
            return not self.has_missing_bytes(word)
        return not self._contains_missing_byte(word)  # inferring the normalizer needs a sample word

    @cached_property
    def encodes_outer_whitespace(self) -> bool:
        """Whether leading or trailing whitespace changes the ids of a text."""
        word = self.sample_word
        return len(set(map(self._probe_ids, [word, f" {word}", f"  {word}", f"{word} ", f"{word}\n"]))) > 1

    @cached_property
    def whole_words(self) -> set[str]:
        """The words that the model matches as one token. BPE has none, since it builds a word by merges."""
        pipeline = self._adapter.pipeline
        if self.unknown_id is None or not self.is_declared:
            return set()
        if pipeline.model["type"] == "BPE" if pipeline else len(self.texts_by_id) < 300:
            return set()
        pieces = self._adapter.pieces
        words = {
            text
            for id, text in self.texts_by_id.items()
            if text.strip().isalpha() and text == pieces[id].replace("▁", " ")
        }
        if {"a", "##a"} <= self._adapter.vocabulary.keys():
            words.add("aa")
        return words
