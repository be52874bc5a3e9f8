"""Map ids between two tokenizers that number the same tokens differently, so that other differences stay visible."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_letters

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.probes import call_if_supported, try_call_on_text
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest


@dataclass(frozen=True)
class IdMapping:
    """Converts ids of the old tokenizer to ids of the new one. It is falsy if it is the identity."""

    remapped_ids: Mapping[int, int] = field(default_factory=dict)
    shift: int = 0
    """The offset by which most ids changed."""
    is_complete: bool = False
    """Whether `remapped_ids` was built from both vocabularies, and so lists every changed id."""
    has_equal_vocabularies: bool = False

    def __bool__(self) -> bool:
        return bool(self.remapped_ids or self.shift)

    def __call__(self, ids: Sequence[int]) -> list[int]:
        shift = 0 if self.is_complete else self.shift
        return [self.remapped_ids.get(id, id + shift) for id in ids]

    @property
    def cause(self) -> str:
        return "shifted" if self.shift else "renumbered"

    @property
    def message(self) -> str:
        if self.shift:
            return f"the tokens are the same, but their ids are shifted by {self.shift:+}"
        return f"the tokens are the same, but {len(self.remapped_ids):,} of the vocabulary have other ids"

    @classmethod
    def from_tokenizers(cls, old: TokenizerUnderTest, new: TokenizerUnderTest) -> IdMapping:
        if call_if_supported(lambda: old.adapter.vocabulary == new.adapter.vocabulary):
            return cls(is_complete=True, has_equal_vocabularies=True)
        if vocabularies := call_if_supported(lambda: get_comparable_vocabularies(old, new)):
            old_vocabulary, new_vocabulary = vocabularies
            id_pairs = [(id, new_vocabulary[token]) for token, id in old_vocabulary.items() if token in new_vocabulary]
            remapped_ids = {old_id: new_id for old_id, new_id in id_pairs if old_id != new_id}
            return cls(remapped_ids, _infer_shift(id_pairs), is_complete=True)
        shift = _infer_shift(_find_aligned_ids(old, new, old.tokens.sample_words))
        old_unknown_id, new_unknown_id = old.tokens.unknown_id, new.tokens.unknown_id
        if shift and old_unknown_id is not None and new_unknown_id is not None:
            return cls({old_unknown_id: new_unknown_id}, shift)
        return cls({}, shift)


def get_comparable_vocabularies(
    old: TokenizerUnderTest, new: TokenizerUnderTest
) -> tuple[Mapping[str, int], Mapping[str, int]]:
    """Return both vocabularies. Raise `Unsupported` if they represent tokens differently, as `Ġthe` and ` the`."""
    words = old.tokens.sample_words[:4]
    id_pairs = _find_aligned_ids(old, new, [*words, *(f"{word} {word}" for word in words), "a\nb", "é", "中", "qzjx"])
    shift = _infer_shift(id_pairs)
    for old_id, new_id in id_pairs:
        if new_id - old_id == shift:
            old_piece, new_piece = old.adapter.pieces.get(old_id), new.adapter.pieces.get(new_id)
            if old_piece != new_piece and _extract_ascii_letters(old_piece) == _extract_ascii_letters(new_piece):
                raise Unsupported("the two represent their tokens in different ways")
    return old.adapter.vocabulary, new.adapter.vocabulary


def _extract_ascii_letters(piece: str | None) -> str:
    return "".join(character for character in piece or "" if character in ascii_letters)


def _find_aligned_ids(old: TokenizerUnderTest, new: TokenizerUnderTest, texts: Sequence[str]) -> set[tuple[int, int]]:
    """Return the old and new id at each index of the `texts` that both sides encode to the same length."""
    id_pairs: set[tuple[int, int]] = set()
    for text in texts:
        old_ids, new_ids = (try_call_on_text(side.encode_content, text) or () for side in (old, new))
        if len(old_ids) == len(new_ids):
            id_pairs.update(zip(old_ids, new_ids, strict=True))
    return id_pairs


def _infer_shift(id_pairs: Collection[tuple[int, int]]) -> int:
    """Return the difference that a majority of `id_pairs`, and at least three, share. Return 0 if there is none."""
    if not id_pairs:
        return 0
    shift, count = Counter(new_id - old_id for old_id, new_id in id_pairs).most_common(1)[0]
    return shift if count > max(len(id_pairs) / 2, 2) else 0
