"""Recover the vocabulary and the special tokens of a tokenizer that declares neither, through `decode`."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.errors import ExceptionCapture, TokconformError, Unsupported
from tokconform.adapter_runtime.inputs import AddedToken, Input

MARKER_PATTERN = re.compile(r"<[|｜]\S+[|｜]>|</?[A-Za-z][\w:-]*>|\[/?[A-Z][A-Z_]+\d*\]")
"""The usual spellings of a special token."""
_CONVENTIONAL_MARKERS = (
    *("<s>", "</s>", "<pad>", "<mask>", "<bos>", "<eos>", "[CLS]", "[SEP]", "[PAD]", "[MASK]"),
    *("<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|begin_of_text|>", "<|end_of_text|>", "<|eot_id|>"),
)
"""`decode` may skip special tokens, so these are also looked up through `encode`."""
_DELIMITERS = ("q7zq", "qzxq", "a the the a")
_RANGE_PROBES = ("a", "the water", "Hello, world 12!", "é")
_MAX_ID = 300_000
_MAX_CODE_POINT_ID = 4_096
"""The ids of a still larger vocabulary are code points or hashes, so only the first are decoded."""
_MAX_CALL_COUNT = 4_000
_MAX_IDS_PER_CALL = 256
_MAX_GAP = 32
"""The scan ends after this many consecutive ids that raise or decode to no new text."""
_MAX_MARKER_COUNT = 300

ProbeIds = Callable[[str], Sequence[int]]
"""Returns the ids of a text without the template's special tokens, or no ids if encoding raises."""


class VocabularyScanner:
    """Decodes many ids per call, with a delimiter between them, which also keeps the leading space of each."""

    def __init__(self, probe_ids: ProbeIds, decode_ids: Callable[[Sequence[int]], str]) -> None:
        self._probe_ids, self._decode_ids = probe_ids, decode_ids
        self._can_decode = True

    def scan_texts(self, size: int | None) -> dict[int, str]:
        """Return the text of each id below `size`, omitting partial characters and repeated texts."""
        known_ids = [id for text in _RANGE_PROBES for id in self._probe_ids(text) if isinstance(id, int)]
        max_known_id = max(known_ids, default=0)
        last_id = size or max_known_id
        id_limit = _MAX_CODE_POINT_ID if (size or 0) > _MAX_ID else size or _MAX_ID
        ids_by_text: dict[str, int] = {}
        start, step = 0, 1
        for _ in range(_MAX_CALL_COUNT):
            ids = range(start, min(start + step, id_limit))
            if not (ids and self._can_decode) or start > last_id + _MAX_GAP:
                break
            texts = self._decode_separately(ids)
            if texts is None and step > 1:
                step = max(step // 4, 1)
                continue
            for id, text in zip(ids, texts or (), strict=False):
                is_placeholder = text.strip() != str(id) and id > 255 and str(id) in text
                if text and text not in ids_by_text and not is_placeholder:
                    ids_by_text[text], last_id = id, max(last_id, id)
                elif "\ufffd" in text and id < max_known_id + 256:  # many single bytes decode alike
                    last_id = max(last_id, id)
            start += step
            if texts is not None and self._delimiter:
                step = min(step * 2, _MAX_IDS_PER_CALL)
        return {id: text for text, id in ids_by_text.items() if not re.search("[\ud800-\udfff\ufffd]", text)}

    @cached_property
    def _delimiter(self) -> tuple[Sequence[int], str, str] | None:
        """The ids and the text of a delimiter that round-trips, and the space that decoding inserts before it."""
        for text in _DELIMITERS:
            ids = self._probe_ids(text)
            parts = (self._try_decode([*ids, *ids]) or "").split(text)
            if len(parts) == 3:
                return ids, text, parts[1]
        return None

    def _decode_separately(self, ids: Sequence[int]) -> list[str] | None:
        if not self._delimiter:
            text = self._try_decode(ids)
            return None if text is None else [text]
        delimiter_ids, delimiter, space = self._delimiter
        row = list(delimiter_ids)
        for id in ids:
            row += (id, *delimiter_ids)
        texts = (self._try_decode(row) or "").split(delimiter)[1:-1]
        return [text.removesuffix(space) for text in texts] if len(texts) == len(ids) else None

    def _try_decode(self, ids: Sequence[int]) -> str | None:
        input = Input(ids=list(ids))
        if journal.is_crashing_input(input):
            self._can_decode = False
        if not self._can_decode:
            return None
        with journal.record_temporary_entry([input]), ExceptionCapture() as capture:
            return self._decode_ids(list(ids))
        # A program that crashed gets no further id. An HTTP status only rejects these ids.
        has_crashed = isinstance(capture.error, TokconformError) and not hasattr(capture.error, "status")
        if has_crashed or isinstance(capture.error, (Unsupported, NotImplementedError)):
            self._can_decode = False
        return None


def recover_added_tokens(
    texts_by_id: Mapping[int, str], probe_ids: ProbeIds, word: str, preserves_whitespace: bool
) -> dict[int, AddedToken]:
    """Return the tokens that are spelled as special tokens are, and that `encode` matches in text."""
    markers = [text.strip() for text in texts_by_id.values() if MARKER_PATTERN.fullmatch(text.strip())]
    tokens = {}
    for marker in dict.fromkeys([*markers[:_MAX_MARKER_COUNT], *_CONVENTIONAL_MARKERS]):
        ids = probe_ids(marker)
        if not 0 < len(ids) <= 2 or texts_by_id.get(ids[-1], marker).strip() != marker:
            continue
        if len(ids) == 2 and texts_by_id.get(ids[0], "").strip(" ▁"):  # only a prefix space may precede it
            continue
        # Only a special token has this spelling. Any other may be a word or a piece, which context can split.
        is_certain = preserves_whitespace and marker[1] in "|｜" and ids[-1] in texts_by_id
        contexts = (f"{word}{marker}{marker}{word}", f">{marker}{marker}<")
        if is_certain or all(probe_ids(text).count(ids[-1]) == 2 for text in contexts):
            tokens[ids[-1]] = AddedToken(
                marker,
                special=True,
                lstrip=probe_ids(f"{word} {marker}") == probe_ids(word + marker),
                rstrip=probe_ids(f"{marker}  {word}") == probe_ids(marker + word),
            )
    if preserves_whitespace:  # a flag belongs to single tokens, so whitespace that every token drops is lost text
        if all(token.lstrip for token in tokens.values()):
            tokens = {id: replace(token, lstrip=False) for id, token in tokens.items()}
        if all(token.rstrip for token in tokens.values()):
            tokens = {id: replace(token, rstrip=False) for id, token in tokens.items()}
    return tokens
