"""The steps of a sequence. The `repr` of a step constructs it, so that a finding can be replayed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from string import ascii_lowercase
from typing import Any, Literal

from tokconform.adapter_runtime.inputs import AddedToken, Input, Operation, Options

CopyKind = Literal["shallow", "deep", "pickled", "saved", "overwritten"]
"""An overwritten copy is saved over an earlier checkpoint, and then loaded."""


@dataclass(frozen=True)
class _Operation(Operation):
    def as_data(self) -> dict[str, Any]:
        return {re.sub(r"(?<=.)(?=[A-Z])", "_", type(self).__name__).lower(): asdict(self)}


@dataclass(frozen=True)
class CallMethod(_Operation):
    """Call the method `name` of the adapter."""

    name: str
    args: Sequence[Any] = ()


@dataclass(frozen=True)
class EncodeMany(_Operation):
    """Encode `count` distinct texts that start with `prefix`, then encode them all again."""

    prefix: str
    count: int

    @property
    def texts(self) -> list[str]:
        return [f"{self.prefix} {_format_as_letters(index)}" for index in range(self.count)]


@dataclass(frozen=True)
class InterleaveStreams(_Operation):
    """Decode each of `rows` with its own stream, advancing the streams in turn."""

    rows: Sequence[Sequence[int]]


@dataclass(frozen=True)
class Assign(_Operation):
    name: str
    value: Any


@dataclass(frozen=True)
class AddTokens(_Operation):
    tokens: Sequence[AddedToken]


@dataclass(frozen=True)
class AddManyTokens(_Operation):
    """Add `count` plain tokens in one call."""

    count: int

    @property
    def tokens(self) -> list[AddedToken]:
        prefix = f"zq{_format_as_letters(self.count)}"
        return [AddedToken(prefix + _format_as_letters(index), normalized=True) for index in range(self.count)]


@dataclass(frozen=True)
class AddSpecialToken(_Operation):
    """Call `add_special_tokens`. `role` is one of `SPECIAL_TOKEN_ROLES`, or empty for an extra special token."""

    content: str
    role: str = ""

    @property
    def tokens(self) -> list[AddedToken]:
        return [AddedToken(self.content, special=True)]


@dataclass(frozen=True)
class Copy(_Operation):
    """Copy the current instance. Unless it is shallow, the copy becomes the current instance."""

    kind: CopyKind


@dataclass(frozen=True)
class Load(_Operation):
    """Load the unmodified tokenizer again with `args`, as the current instance."""

    args: Options = field(default_factory=dict)


@dataclass(frozen=True)
class SelectPrevious(_Operation):
    """Make the instance that was created before the current one current."""


Step = Input | Operation | str
Call = Input | CallMethod
TokenAddition = AddTokens | AddManyTokens | AddSpecialToken
Mutation = Assign | TokenAddition


def _format_as_letters(number: int) -> str:
    """Return `number` as three digits in base 26. Unlike decimal digits, few normalizers change letters."""
    return "".join(ascii_lowercase[number // 26**exponent % 26] for exponent in (2, 1, 0))
