"""A contract is the relation between one method and `encode` or `decode` that was inferred from the probes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, ClassVar, Literal, Protocol

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.discovery.methods import Method
from tokconform.adapter_runtime.discovery.names import has_word
from tokconform.adapter_runtime.discovery.sandbox import block_side_effects, copy_object
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inference.recovered_vocabulary import MARKER_PATTERN
from tokconform.adapter_runtime.inference.template import SpecialTokensTemplate
from tokconform.adapter_runtime.inference.vocabulary import VocabularyInfo
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.introspection import get_attributes, get_class_members
from tokconform.adapter_runtime.outputs import convert_to_plain_data
from tokconform.adapter_runtime.probes import try_call_on_text

Shape = Literal["text", "batch", "pair", "tokenizer"]
_MIN_LENGTH_LIMIT = 8


class InferredTokenizer(Protocol):
    """The part of `TokenizerUnderTest` that contracts use."""

    adapter: Adapter
    tokens: VocabularyInfo

    @property
    def template(self) -> SpecialTokensTemplate: ...

    def encode_content(self, text: str) -> list[int]: ...

    def decode_without_cleanup(self, ids: Sequence[int]) -> str: ...

    def is_clean_text(self, text: str) -> bool: ...


def _get_members(owner: Any) -> dict[str, Any]:
    return {**get_class_members(type(owner)), **get_attributes(owner)}


class Baseline:
    """The tokenizer, which provides the expected values, and the copy on which the other methods are called."""

    def __init__(self, tokenizer: InferredTokenizer, create_tokenizer: Callable[[Adapter], InferredTokenizer]) -> None:
        self.tokenizer, self._create_tokenizer = tokenizer, create_tokenizer
        self.encode = lru_cache(256)(lambda text: list(tokenizer.encode_content(text)))
        self._copy: InferredTokenizer | None = None
        self._can_copy = self.is_probing = True
        self._decode_tuple = lru_cache(1024)(lambda ids: tokenizer.decode_without_cleanup(list(ids)))
        self.is_clean_text = lru_cache(256)(
            lambda text: not MARKER_PATTERN.search(text) and tokenizer.is_clean_text(text)
        )

    def decode(self, ids: Sequence[int]) -> str:
        return self._decode_tuple(tuple(ids))

    @property
    def copy(self) -> InferredTokenizer:
        if self._copy is None and self._can_copy:
            self._can_copy = False
            copy = self.create_copy()
            self._can_copy = self._encode_probes(copy) == self._original_rows
            self._copy = copy if self._can_copy else None
        if self._copy is None:
            raise Unsupported("the tokenizer has no copy that encodes as it does")
        return self._copy

    @cached_property
    def shared_attributes(self) -> dict[str, Any]:
        """The attributes of the copy that belong to its class, or that could not be copied."""
        original = _get_members(self.tokenizer.adapter.wrapped)
        return {
            name: value
            for name, value in _get_members(self.copy.adapter.wrapped).items()
            if value is original.get(name)
        }

    def discard_modified_copy(self) -> tuple[object, object] | None:
        """If a call has changed how the copy encodes, discard it and return the expected and the actual ids."""
        if self._copy is None:
            return None
        for expected, actual in zip(self._original_rows, self._encode_probes(self._copy), strict=True):
            if actual != expected:
                self._copy = None
                return expected, actual
        return None

    @cached_property
    def _original_rows(self) -> list[object]:
        return self._encode_probes(self.tokenizer)

    def _encode_probes(self, tokenizer: InferredTokenizer) -> list[object]:
        """Use the tokenizer's own defaults, which a leaked padding or truncation setting changes."""
        long_text = " ".join(self.probe_texts[:1] * 8)  # it exceeds every maximum length that a probe passes
        rows = [try_call_on_text(tokenizer.adapter.encode, text) for text in (*self.probe_texts, long_text)]
        batch = Input(batch=self.probe_texts[1:3])  # padding to the longest row shows only in a batch
        return [*rows, try_call_on_text(lambda _: convert_to_plain_data(tokenizer.adapter.run(batch))["ids"], "")]

    def create_copy(self) -> InferredTokenizer:
        adapter = self.tokenizer.adapter
        return self._create_tokenizer(adapter.around(copy_object(adapter.wrapped)))

    def call(self, method: Method, /, *arguments: Any, **keywords: Any) -> Any:
        return self.call_on(self.copy.adapter.wrapped, method, *arguments, **keywords)

    def call_on(self, owner: Any, method: Method, /, *arguments: Any, **keywords: Any) -> Any:
        with block_side_effects() if self.is_probing else nullcontext():
            return method.call(owner, *arguments, **keywords)

    @cached_property
    def probe_texts(self) -> list[str]:
        """Plain texts of different lengths. The first is the longest."""
        words = self.tokenizer.tokens.sample_words or ["a"]
        sentence = " ".join((words * 14)[:14])
        candidates = ["The quixotic zebra, 42 jukeboxes.", "Hello World", "unbelievably qzxjv"]
        return [f"{sentence} {sentence}", sentence, words[0], *filter(self.is_clean_text, candidates)]

    @cached_property
    def special_ids(self) -> set[int]:
        tokens, template = self.tokenizer.tokens, self.tokenizer.template
        return {*tokens.control_ids, *tokens.added_tokens, *template.prefix, *template.suffix}

    def is_special_id(self, id: int) -> bool:
        if id in self.special_ids:
            return True
        text = self.decode([id])
        return not text or bool(MARKER_PATTERN.fullmatch(text.strip()))

    def list_length_limits(self, method: Method) -> list[int]:
        """Return the maximum lengths that the tokenizer's attributes and the defaults of `method` declare."""
        values = _get_members(self.tokenizer.adapter.wrapped)
        defaults = [(name, parameter.default) for name, parameter in method.parameters.items()]
        return [
            value
            for name, value in (*values.items(), *defaults)
            if type(value) is int
            and value >= _MIN_LENGTH_LIMIT
            and has_word(name, r"max\w*|limit|context|ctx|seq|block|length")
            and not has_word(name, "cache|batch|chunk|word|chars|workers|vocab")
        ]


@dataclass
class Contract:
    """A subclass has the parameters of one relation. `list_candidates` infers them, and `check` evaluates them."""

    baseline: Baseline
    method: Method

    shape: ClassVar[Shape] = "text"
    summary: ClassVar[str]
    """What the method does, as a verb phrase."""
    cost: ClassVar[int] = 1
    """The work of one check, in calls of `encode`."""

    @classmethod
    def list_candidates(cls, baseline: Baseline, method: Method) -> Iterator[Contract]:
        """Yield the contracts that `method` may have, given its signature and its result for one probe."""
        raise NotImplementedError

    def check(self, input: Input) -> Iterator[Finding]:
        raise NotImplementedError

    @property
    def is_conventional(self) -> bool:
        """Whether the method's name promises this contract, so that a method that fails a probe is broken."""
        return False

    @property
    def is_neutral(self) -> bool:
        return self.method.is_neutral

    @cached_property
    def covers_special_tokens(self) -> bool:
        """Whether a special token in the text must be encoded as `encode` does it."""
        method = self.method
        has_own_policy = any(has_word(name, r"allow\w*|parse|split") for name in method.parameters)
        is_named_for_policy = has_word(method.label, "specials?") or method.name in ("encode_text", "encode_str")
        return self.is_neutral and not (has_own_policy or is_named_for_policy)

    @cached_property
    def length_limits(self) -> list[int]:
        return self.baseline.list_length_limits(self.method)

    def create_finding(self, input: Input, problem: str, expected: Any, actual: Any, output: str = "") -> Finding:
        symptom = "-".join([self.method.name.strip("_"), *self.method.keywords])
        return Finding(input, f"{self.method.label} {problem}", expected, actual, output, symptom)
