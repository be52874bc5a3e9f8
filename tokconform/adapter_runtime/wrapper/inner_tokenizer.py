"""The library tokenizer inside a wrapper. It supplies expected values only; actual values come from the wrapper."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from tokconform.adapter_runtime.adapter import Adapter, Reference
from tokconform.adapter_runtime.declared_normalizer import NORMALIZATION_STEPS, NormalizationStep, apply_steps
from tokconform.adapter_runtime.inference.recovered_vocabulary import MARKER_PATTERN
from tokconform.adapter_runtime.libraries.detection import find_library_adapter
from tokconform.adapter_runtime.probes import try_call_on_text
from tokconform.adapter_runtime.sequences import find_sublist
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.adapter_runtime.wrapper.members import Members

NORMALIZATION_PROBES = ("The Cat", "A", " the cat ", "the\n", "the  cat\tin\nit", "É ﬁ ё 12")
_NORMAL_FORM_PROBES = ("cafe\u0301 u\u0308ber", "\u0438\u0306 \u304b\u3099", "\uff41 x\xb2")
_PROBE_SENTENCES = ("the cat sat on the mat", "a quick brown fox jumps over one lazy dog", "water is low in the world")
_PIPELINE_PROBES = ("Hello, World! It's 12345 (or so)...", "the  cat\n\nsat \tthere", "caf\xe9 \ufb01ne")
"""A wrapper that differs on one of these is assumed to use only a part of the file, such as its vocabulary."""
_LOSSLESS_PREPROCESSING_STEPS: dict[str, NormalizationStep] = {"applies NFC to its input": NORMALIZATION_STEPS["nfc"]}
"""The result is canonically equivalent to the text, so a byte-level tokenizer stays lossless."""
_PREPROCESSING_STEPS: dict[str, NormalizationStep] = {
    "lowercases its input": str.lower,
    "strips its input": str.strip,
    "collapses whitespace": NORMALIZATION_STEPS["collapse-whitespace"],
    **_LOSSLESS_PREPROCESSING_STEPS,
    "applies NFKC to its input": NORMALIZATION_STEPS["nfkc"],
}


@dataclass
class InnerTokenizer:
    tokenizer: Adapter
    attribute: str
    """The wrapper's attribute that refers to `tokenizer`; empty if `tokenizer` was loaded from a file."""
    wrapper: Adapter
    members: Members
    is_explicit: bool = True
    """False for a file that the wrapper does not refer to, which is used only as a reference."""
    opened_path: str = ""
    """The file, if it is known only because the wrapper opened it."""

    @classmethod
    def from_wrapper(cls, wrapper: Adapter, members: Members, opened_paths: Sequence[str]) -> InnerTokenizer | None:
        """Find the only tokenizer attribute, or a tokenizer.json that it names, is beside or opened."""
        attributes = members.get_attributes()
        candidates = [
            cls(adapter, name, wrapper, members)
            for name, value in attributes.items()
            if (adapter := find_library_adapter(value))
        ]
        if candidates:
            return candidates[0] if len(candidates) == 1 else None
        paths = (path for value in attributes.values() for path in _find_tokenizer_files(value))
        for path in paths:
            if tokenizer := try_call_on_text(_load_tokenizer_file, path):
                return cls(tokenizer, "", wrapper, members)
        source_file = getattr(sys.modules.get(type(members.owner).__module__), "__file__", None)
        for path in _find_tokenizer_files(Path(source_file).parent if source_file else None):
            if tokenizer := try_call_on_text(_load_tokenizer_file, path):
                return cls(tokenizer, "", wrapper, members, is_explicit=False)
        candidates = [
            cls(tokenizer, "", wrapper, members, is_explicit=False, opened_path=path)
            for path in opened_paths
            if (tokenizer := try_call_on_text(_load_tokenizer_file, path))
        ]
        return candidates[0] if len(candidates) == 1 else None

    @cached_property
    def _prober(self) -> TokenizerUnderTest:
        return TokenizerUnderTest(self.tokenizer)

    @property
    def name(self) -> str:
        if self.attribute:
            return f"the {self.tokenizer.library} tokenizer in .{self.attribute}"
        if self.opened_path:
            return f"the {Path(self.opened_path).name} that it opened"
        return "its tokenizer.json" if self.is_explicit else "the tokenizer.json beside its source file"

    @cached_property
    def is_id_source(self) -> bool:
        """Whether the wrapper's ids for plain text contain this tokenizer's ids."""
        encode_content = self._prober.encode_content
        if not self.is_explicit:
            return all(
                find_sublist(encode_content(text), try_call_on_text(self.wrapper.ids_of, text) or []) is not None
                for text in (*_PROBE_SENTENCES, *(_PIPELINE_PROBES if self.opened_path else ()))
            )
        word = self._prober.tokens.sample_word
        inner_ids = encode_content(word)
        wrapper_ids = try_call_on_text(self.wrapper.ids_of, word)
        return wrapper_ids is None or find_sublist(inner_ids, wrapper_ids) is not None

    @cached_property
    def preprocessing_steps(self) -> dict[str, NormalizationStep]:
        """The steps that the wrapper applies to every text before encoding, keyed by description."""
        if declared := self.wrapper.declared_normalizer:
            return {"has a declared normalizer": declared} if declared.steps else {}
        candidates = dict(_LOSSLESS_PREPROCESSING_STEPS if self.tokenizer.byte_level else _PREPROCESSING_STEPS)
        if "normalizer" in self.members and isinstance(try_call_on_text(self.members["normalizer"], "a"), str):
            candidates = {"has its own normalizer": self.members["normalizer"], **candidates}

        probes = (*NORMALIZATION_PROBES, *_NORMAL_FORM_PROBES)
        wrapper = TokenizerUnderTest(self.wrapper)
        wrapper_rows = [try_call_on_text(wrapper.encode_content, text) for text in probes]

        def count_matches(*steps: NormalizationStep) -> int:
            inner_rows = self._prober.encode_content_batch([apply_steps(steps, text) for text in probes])
            return sum(expected == actual for expected, actual in zip(inner_rows, wrapper_rows, strict=True))

        inferred_steps: dict[str, NormalizationStep] = {}
        for name, step in candidates.items():
            if count_matches(*inferred_steps.values(), step) > count_matches(*inferred_steps.values()):
                inferred_steps[name] = step
        return inferred_steps

    def describe_inference(self) -> str:
        return "; ".join([f"its ids come from {self.name}", *(f"it {name}" for name in self.preprocessing_steps)])

    def preprocess_text(self, text: str) -> str:
        return apply_steps(self.preprocessing_steps.values(), text)

    def get_references(self) -> Sequence[Reference]:
        tokens = self.tokenizer.added_tokens
        # A wrapper may treat control tokens as plain text, for safety. An added word is part of the vocabulary.
        unmatched_tokens = [
            token.content
            for id, token in tokens.items()
            if id not in self.wrapper.added_tokens
            and (token.special or MARKER_PATTERN.fullmatch(token.content) or not self.is_explicit)
        ]
        file_references = [reference for reference in self.tokenizer.references if reference.is_authoritative]
        return [
            replace(
                reference,
                has_same_template=False,
                preprocess_text=self.preprocess_text,
                overridden_tokens=[*reference.overridden_tokens, *unmatched_tokens],
            )
            for reference in file_references or [Reference(self.name, self.tokenizer)]
        ]


def _find_tokenizer_files(value: object) -> list[str]:
    """Return the path of a tokenizer.json, if `value` is the path of one or of its directory."""
    if not (isinstance(value, str | Path) and value):
        return []
    paths = (os.fspath(value), str(Path(value, "tokenizer.json")))
    return [path for path in paths if path.endswith("tokenizer.json") and os.path.exists(path)]


def _load_tokenizer_file(path: str) -> Adapter:
    from tokconform.adapter_runtime.libraries import tokenizers

    return tokenizers.load_tokenizer(Path(path))
