"""A user-specified normalizer, which overrides the normalizer that is read from the files or inferred."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tokconform.adapter_runtime.errors import LoadError, format_suggestion
from tokconform.adapter_runtime.python_spec import import_code

NormalizationStep = Callable[[str], str]


def _strip_accents(text: str) -> str:
    return "".join(
        character for character in unicodedata.normalize("NFD", text) if unicodedata.category(character) != "Mn"
    )


NORMALIZATION_STEPS: dict[str, NormalizationStep] = {
    "nfc": partial(unicodedata.normalize, "NFC"),
    "nfd": partial(unicodedata.normalize, "NFD"),
    "nfkc": partial(unicodedata.normalize, "NFKC"),
    "nfkd": partial(unicodedata.normalize, "NFKD"),
    "lowercase": str.lower,
    "strip-accents": _strip_accents,
    "strip": str.strip,
    "collapse-whitespace": lambda text: " ".join(text.split()),
}


@dataclass(frozen=True)
class DeclaredNormalizer:
    name: str
    steps: Sequence[NormalizationStep]
    """Empty for a lossless tokenizer."""

    def __call__(self, text: str) -> str:
        return apply_steps(self.steps, text)


def apply_steps(steps: Iterable[NormalizationStep], text: str) -> str:
    for step in steps:
        text = step(text)
    return text


def get_declared_normalizer(value: str | NormalizationStep, base: Path = Path()) -> DeclaredNormalizer:
    """Parse `value`: `none`, step names joined by `+`, `py:module:function` relative to `base`, or a function."""
    if callable(value):
        return DeclaredNormalizer(getattr(value, "__name__", "a function"), [value])
    if str(value).lower().startswith("py:"):
        module, _, name = value[3:].rpartition(":")
        function = getattr(import_code(module, base), name, None) if module else None
        if not callable(function):
            raise LoadError(f"the normalizer {value!r} is not a function. Expected py:module:function")
        return DeclaredNormalizer(value, [function])
    names = [name.strip().lower().replace("_", "-") for name in str(value).split("+")]
    if names == ["none"]:
        return DeclaredNormalizer("none, so it must be lossless", [])
    for name in names:
        if name not in NORMALIZATION_STEPS:
            choices = f"Specify none, py:module:function, or any of {', '.join(NORMALIZATION_STEPS)} joined by +"
            raise LoadError(f"no normalizer is named {name!r}.{format_suggestion(name, NORMALIZATION_STEPS)} {choices}")
    return DeclaredNormalizer(value, [NORMALIZATION_STEPS[name] for name in names])
