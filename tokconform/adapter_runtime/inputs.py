"""The input of a tokenizer call, shared by golden cases, properties and findings."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any

Options = Mapping[str, Any]

BATCH_FIELDS = {
    "text": "batch",
    "pair": "pairs",
    "words": "batch_words",
    "pair_words": "batch_pair_words",
    "messages": "conversations",
}
"""Each field of a single row, and the field that has one such value for each row of a batch."""
OPTIONAL_FIELDS = {
    "pair_words": "pairs of split words",
    "batch_words": "batches of split words",
    "batch_pair_words": "batches of pairs of split words",
    "conversations": "batches of conversations",
}
"""The fields that an adapter receives only if it declares them, and their descriptions."""
_TEXT_FIELDS = ("text", "pair", "batch", "pairs", "words", "messages", *OPTIONAL_FIELDS)


@dataclass(frozen=True)
class AddedToken:
    """A token that is matched in the text before the model runs."""

    content: str
    special: bool = False
    lstrip: bool = False
    rstrip: bool = False
    single_word: bool = False
    normalized: bool = False

    @classmethod
    def from_token(cls, token: Any) -> AddedToken:
        """Convert a library's added token object."""
        return cls(*(getattr(token, flag.name) for flag in fields(cls)))


class Operation:
    """A step of a sequence that is not an encode or decode call. `step_types.py` defines the subclasses."""

    def as_data(self) -> dict[str, Any]:
        raise NotImplementedError


@dataclass(frozen=True)
class Input:
    """The arguments and options of a call. The fields are the keys of a case, apart from `steps`."""

    text: str | None = None
    pair: str | None = None
    batch: Sequence[str] | None = None
    pairs: Sequence[str] | None = None
    words: Sequence[str] | None = None
    messages: Sequence[Mapping[str, Any]] | None = None
    ids: Sequence[int] | None = None
    tokens: Sequence[str] | None = None
    options: Options = field(default_factory=dict)
    decode_options: Options = field(default_factory=dict)
    tokenizer_args: Options = field(default_factory=dict)
    settings: Options = field(default_factory=dict)
    added_tokens: Sequence[AddedToken] = ()
    steps: Sequence[Input | Operation | str] = ()
    """A sequence of calls. A string names a setting that is assigned its own value."""
    pair_words: Sequence[str] | None = None
    batch_words: Sequence[Sequence[str]] | None = None
    batch_pair_words: Sequence[Sequence[str]] | None = None
    conversations: Sequence[Sequence[Mapping[str, Any]]] | None = None

    @property
    def texts(self) -> list[str]:
        """Every text in the input."""
        return _collect_texts([value for name in _TEXT_FIELDS if (value := getattr(self, name)) is not None])

    @property
    def row_count(self) -> int | None:
        """The number of rows of a batch of any kind, or None if this is not a batch."""
        batches = (self.batch, self.batch_words, self.conversations)
        return next((len(batch) for batch in batches if batch is not None), None)

    @property
    def sequences(self) -> list[Any]:
        """The positional arguments of an encoding call: the first sequence or batch, and the second if there is one."""
        values = (self.text, self.batch, self.words, self.batch_words)
        pair_values = (self.pair, self.pairs, self.pair_words, self.batch_pair_words)
        return [value for value in (*values, *pair_values) if value is not None]

    @property
    def is_split_into_words(self) -> bool:
        return self.words is not None or self.batch_words is not None

    @property
    def is_chat(self) -> bool:
        return self.messages is not None or self.conversations is not None

    @property
    def is_single_text_only(self) -> bool:
        """Whether `text` is set, and no other field or option."""
        return self.text is not None and self == Input(self.text)

    def map_texts(self, transform: Callable[[int, str], str]) -> Input:
        """Return a copy with each text replaced by `transform(index, text)`, where `index` is into `texts`."""
        new_texts = (transform(index, text) for index, text in enumerate(self.texts))
        values = {name: value for name in _TEXT_FIELDS if (value := getattr(self, name)) is not None}
        return self.with_fields(**{name: _replace_texts(value, new_texts) for name, value in values.items()})

    def with_fields(self, **changes: Any) -> Input:
        """Return a copy with `changes`, several times as fast as `dataclasses.replace`, which every call would run."""
        copy = object.__new__(Input)
        vars(copy).update(vars(self), **changes)
        return copy

    def with_options(self, **options: Any) -> Input:
        return self.with_fields(options={**self.options, **options})

    def without_options(self, *names: str) -> Input:
        return self.with_fields(options={key: value for key, value in self.options.items() if key not in names})

    def split_rows(self) -> list[Input]:
        """Return one input per row of a batch, or `[self]` if this is not a batch."""
        if self.row_count is None:
            return [self]
        return [self.get_row(index) for index in range(self.row_count)]

    def get_row(self, index: int) -> Input:
        """Return the row at `index` of a batch, as an input that is not a batch."""
        changes: dict[str, Any] = dict.fromkeys(BATCH_FIELDS.values())
        for row_field, batch_field in BATCH_FIELDS.items():
            if rows := getattr(self, batch_field):
                changes[row_field] = rows[index]
        return self.with_fields(**changes)

    def with_rows(self, rows: Sequence[Input]) -> Input:
        """Return a batch with the options of this input, and the texts of `rows`, which all have the same shape."""
        changes: dict[str, Any] = {}
        for row_field, batch_field in BATCH_FIELDS.items():
            changes[row_field] = None
            changes[batch_field] = [value for row in rows if (value := getattr(row, row_field)) is not None] or None
        if not rows:
            changes["batch"] = []
        return self.with_fields(**changes)

    def list_simpler_shapes(self) -> Iterator[Input]:
        """Yield this input without its second sequences, with its split words joined, and with fewer of them."""
        yield self.with_fields(pair=None, pairs=None, pair_words=None, batch_pair_words=None)
        if self.is_split_into_words:
            rows = [_join_words(row) for row in self.split_rows()]
            yield rows[0] if self.row_count is None else self.with_rows(rows)
        for name in ("batch_words", "batch_pair_words"):
            batch = list(getattr(self, name) or ())
            for index, words in enumerate(batch[:8]):
                for kept_words in (words[:1], words[1:], words[:-1]):
                    if 0 < len(kept_words) < len(words):
                        yield self.with_fields(**{name: [*batch[:index], kept_words, *batch[index + 1 :]]})

    def as_data(self) -> dict[str, Any]:
        """Return the fields that are set, as JSON-compatible data."""
        data = {key: value for key, value in vars(self).items() if value not in (None, {}, ())}
        if self.added_tokens:
            data["added_tokens"] = [
                {flag: value for flag, value in asdict(token).items() if value} for token in self.added_tokens
            ]
        if self.steps:
            data["steps"] = [step if isinstance(step, str) else step.as_data() for step in self.steps]
        return data

    def as_python(self) -> str:
        """Return a Python expression that constructs this input."""
        arguments = (f"{key}={format_python_literal(getattr(self, key))}" for key in self.as_data())
        return f"Input({', '.join(arguments)})"


def _collect_texts(values: Iterable[Any]) -> list[str]:
    """Return the strings, and the texts of the messages and of their content parts, in the nested `values`."""
    texts = []
    for value in values:
        if isinstance(value, str):
            texts.append(value)
        elif isinstance(value, Mapping):
            texts += _collect_texts([value.get("content"), value.get("text")])
        elif isinstance(value, Iterable):
            texts += _collect_texts(value)
    return texts


def _replace_texts(value: Any, new_texts: Iterator[str]) -> Any:
    if isinstance(value, str):
        return next(new_texts)
    if isinstance(value, Mapping):
        return {**value, **{key: _replace_texts(value[key], new_texts) for key in ("content", "text") if key in value}}
    return [_replace_texts(item, new_texts) for item in value] if isinstance(value, Iterable) else value


def _join_words(row: Input) -> Input:
    pair = None if row.pair_words is None else " ".join(row.pair_words)
    return row.with_fields(text=" ".join(row.words or ()), pair=pair, words=None, pair_words=None)


def format_python_literal(value: Any) -> str:
    """Return Python source for `value`, writing a long repetition in a string as a multiplication."""
    if isinstance(value, Input):
        return value.as_python()
    if isinstance(value, list):
        return f"[{', '.join(map(format_python_literal, value))}]"
    if isinstance(value, str) and (run := re.search(r"(..??)\1{30,}", value, re.DOTALL)):
        prefix = format_python_literal(value[: run.start()])
        repetition = f"{run[1]!a} * {len(run[0]) // len(run[1])}"
        suffix = format_python_literal(value[run.end() :])
        return " + ".join(operand for operand in (prefix, repetition, suffix) if operand != "''")
    return ascii(value)
