"""A batch of texts, encoded and decoded once and shared by all properties."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest


class Sample(NamedTuple):
    text: str
    ids: list[int]
    """The ids without special tokens."""


class Samples:
    """Texts to evaluate. A property discards those that fail its preconditions with `where` or `clean`."""

    def __init__(
        self,
        tokenizer: TokenizerUnderTest,
        texts: Sequence[str],
        parent: Samples | None = None,
        indices: Sequence[int] = (),
    ) -> None:
        self.tokenizer = tokenizer
        self.texts = texts
        self.evaluated_texts = texts
        """The texts that the most recent filter kept."""
        self._parent, self._indices = parent, indices
        self._columns: dict[object, Any] = {}
        self._sub_batches: dict[tuple[str, ...], Samples] = {}

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[Sample]:
        return map(Sample, self.texts, self.ids, strict=False)

    def get_column[T](self, name: object, compute: Callable[[Samples], Sequence[T]]) -> Sequence[T]:
        """Return one value per text. `compute` runs on the unfiltered batch; its result or exception is cached."""
        if name not in self._columns:
            with ExceptionCapture() as capture:
                if self._parent is None:
                    values = compute(self) if self.texts else []
                else:
                    values = list(map(self._parent.get_column(name, compute).__getitem__, self._indices))
            self._columns[name] = capture.error or values
        if isinstance(column := self._columns[name], BaseException):
            raise column
        return column  # type: ignore[no-any-return]

    def where(self, keep: Iterable[object]) -> Samples:
        """Return the samples whose element of `keep` is true."""
        indices = [index for index, is_kept in enumerate(keep) if is_kept]
        if len(indices) == len(self):
            return self
        subset = Samples(self.tokenizer, [self.texts[index] for index in indices], self, indices)
        ancestor: Samples | None = self
        while ancestor is not None:
            ancestor.evaluated_texts = subset.texts
            ancestor = ancestor._parent
        return subset

    def get_sub_batch(self, texts: Sequence[str]) -> Samples:
        """Return a batch that encodes only `texts`, a part of this one. It is cached, as are its columns."""
        if texts is self.texts:
            return self
        if (key := tuple(texts)) not in self._sub_batches:
            self._sub_batches[key] = Samples(self.tokenizer, texts)
        return self._sub_batches[key]

    @property
    def ids(self) -> Sequence[list[int]]:
        """The ids of each text, without special tokens."""
        return self.get_column("ids", lambda batch: self.tokenizer.encode_content_batch(batch.texts))

    @property
    def framed(self) -> Sequence[list[int]]:
        """The ids of each text, with special tokens."""
        return self.get_column("framed", lambda batch: self.tokenizer.encode_plain_batch(batch.texts))

    @property
    def decoded(self) -> Sequence[str]:
        return self.get_column("decoded", lambda batch: self.tokenizer.decode_batch_without_cleanup(batch.ids))

    @property
    def normalized(self) -> Sequence[str]:
        return self.get_column("normalized", lambda batch: self.tokenizer.normalizer.normalize_batch(batch.texts))

    def without_added_tokens(self) -> Samples:
        search = self.tokenizer.reserved_tokens.pattern.search

        def compute_mask(batch: Samples) -> list[bool]:
            return [
                not search(text) and (normalized is text or not search(normalized))
                for text, normalized in zip(batch.texts, batch.normalized, strict=True)
            ]

        return self.where(self.get_column("has_no_added_token", compute_mask))

    def clean(self) -> Samples:
        """Return the samples that contain no added token, and encode with no unknown token and no missing byte."""
        tokens = self.tokenizer.tokens
        samples = self.without_added_tokens()
        if tokens.missing_bytes:
            samples = samples.where(not tokens.has_missing_bytes(text) for text in samples.texts)
        if (empty_cell_id := self.tokenizer.adapter.input_format.empty_cell_id) is not None:
            samples = samples.where(empty_cell_id not in ids for ids in samples.ids)
        unknown_id = tokens.unknown_id
        return samples if unknown_id is None else samples.where(unknown_id not in ids for ids in samples.ids)


class BulkSamples(Samples):
    """Texts that bypass a class that adds nothing to its backend. The other samples evaluate the class itself."""

    def get_column[T](self, name: object, compute: Callable[[Samples], Sequence[T]]) -> Sequence[T]:
        if name in ("ids", "decoded") and "ids" not in self._columns:
            with ExceptionCapture():  # `compute` then calls the class, and raises what a user would see
                self._columns["ids"], self._columns["decoded"] = self.tokenizer.adapter.round_trip_batch(self.texts)
        return super().get_column(name, compute)
