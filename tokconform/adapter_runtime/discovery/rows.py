"""Read the ids of one text from any result, and describe the special tokens and padding around them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any

from tokconform.adapter_runtime.discovery.methods import Generated
from tokconform.adapter_runtime.errors import BadOutput, Unsupported
from tokconform.adapter_runtime.outputs import convert_to_list, is_sequence
from tokconform.adapter_runtime.sequences import find_sublist

_FIELD_NAMES = {
    "ids": ("ids", "input_ids", "token_ids", "id", "token_id"),
    "mask": ("attention_mask",),
    "offsets": ("offsets", "offset_mapping", "spans", "span"),
    "start": ("start",),
    "end": ("end",),
}


@dataclass(frozen=True)
class Row:
    ids: list[int]
    """The ids, without those that an attention mask marks as padding."""
    offsets: Sequence[Sequence[int]] = ()


def _read_fields(result: Any) -> dict[str, Any]:
    fields = {}
    for field, names in _FIELD_NAMES.items():
        for name in reversed(names):
            value = result.get(name) if isinstance(result, Mapping) else getattr(result, name, None)
            if value is not None:
                fields[field] = value.tolist() if hasattr(value, "tolist") else value
    return fields


def _is_id_list(value: Any) -> bool:
    return is_sequence(value) and all(hasattr(item, "__index__") for item in convert_to_list(value))


def _transpose_tokens(items: list[Any]) -> dict[str, Any]:
    """Read one item per token: `(id, start, end)`, `(id, (start, end))`, or an object with those fields."""
    ids, offsets = [], []
    for item in items:
        if "ids" in (fields := _read_fields(item)):
            id, span = fields["ids"], fields.get("offsets") or (fields.get("start"), fields.get("end"))
        elif isinstance(item, tuple) and len(item) > 1:
            id, span = item[0], item[-1] if is_sequence(item[-1]) else item[-2:]
        else:
            return {}
        ids.append(id)
        offsets.append(span)
    return {"ids": ids, "offsets": offsets}


def read_row(result: Any) -> Row:
    """Read ids, a mapping or object with ids, a tuple that starts with ids, chunks of ids, or a list of tokens."""
    fields = _read_fields(result)
    if "ids" not in fields and is_sequence(result):
        items = convert_to_list(result)
        if isinstance(result, tuple) and len(items) > 1 and is_sequence(items[0]):
            fields = {"ids": items[0], "offsets": items[-1]}
        elif _is_id_list(items):
            fields = {"ids": items}
        elif isinstance(items[0], list) and isinstance(result, Generated):
            fields = {"ids": list(chain.from_iterable(items))}
        elif isinstance(items[0], list):
            return read_row({"ids": items})
        else:
            fields = _transpose_tokens(items)
    elif is_sequence(ids := fields.get("ids", ())) and len(ids) and is_sequence(ids[0]):
        if len(ids) > 1:
            raise Unsupported("the method returns several windows")
        fields = {name: value[0] for name, value in fields.items()}
    if not _is_id_list(fields.get("ids")):
        raise BadOutput(f"returned {result!r:.80} instead of ids")
    ids = list(map(int, convert_to_list(fields["ids"])))
    if "mask" in fields:
        if len(fields["mask"]) != len(ids):
            raise BadOutput(f"returned {len(ids)} ids and an attention mask of length {len(fields['mask'])}")
        return Row(list(compress(ids, fields["mask"])))
    return Row(ids, fields.get("offsets", ()))


def read_rows(result: Any) -> list[Row]:
    """Read the result for a batch: one item per text, or one column per field."""
    if "ids" in (fields := _read_fields(result)):
        names = [_FIELD_NAMES[field][0] for field in fields]
        return [read_row(dict(zip(names, values, strict=True))) for values in zip(*fields.values(), strict=False)]
    if not is_sequence(result):
        raise BadOutput(f"returned {result!r:.80} instead of one row per text")
    if isinstance(result, tuple) and len(result) > 1 and len(result[0]) and is_sequence(result[0][0]):
        result = result[0]  # the ids and a mask
    return list(map(read_row, convert_to_list(result)))


@dataclass(frozen=True)
class Layout:
    """The ids that a method puts before and after those of the text."""

    prefix: list[int]
    suffix: list[int]
    pad_id: int | None = None
    pads_left: bool = False

    @classmethod
    def from_rows(cls, contents: Sequence[list[int]], rows: Sequence[list[int]]) -> Layout | None:
        """Infer the layout from the `rows` of a long and a short text. Return None if one lacks its content."""
        margins = []
        for content, row in zip(contents, rows, strict=True):
            if (start := find_sublist(content, row)) is None:
                return None
            margins.append((row[:start], row[start + len(content) :]))
        (prefix, suffix), (short_prefix, short_suffix) = margins
        if len(short_prefix) > len(prefix):
            return cls(_strip_leading(prefix, short_prefix[0]), suffix, short_prefix[0], pads_left=True)
        if len(short_suffix) > len(suffix):
            return cls(prefix, _strip_leading(suffix[::-1], short_suffix[-1])[::-1], short_suffix[-1])
        return cls(prefix, suffix)

    @property
    def special_ids(self) -> list[int]:
        return [*self.prefix, *self.suffix]

    def build_row(self, content: Sequence[int], length: int = 0) -> list[int]:
        """Return `content` with the special tokens and, if the method pads, padded to `length`."""
        ids = [*self.prefix, *content, *self.suffix]
        padding = [] if self.pad_id is None else [self.pad_id] * (length - len(ids))
        return padding + ids if self.pads_left else ids + padding


def _strip_leading(ids: list[int], pad_id: int) -> list[int]:
    return ids[next((index for index, id in enumerate(ids) if id != pad_id), len(ids)) :]
