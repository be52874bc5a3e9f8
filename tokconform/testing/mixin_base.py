"""The attributes and hooks that a subclass of `TokenizerTesterMixin` can override."""

import atexit
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import LoadError
from tokconform.adapter_runtime.loading.source import create_adapter
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.properties import Property
from tokconform.runner.plan import Check
from tokconform.runner.session import Session
from tokconform.runner.settings import Normalizer, Settings, convert_to_tuple
from tokconform.source import load
from tokconform.suite.model import Suite
from tokconform.testing.outcomes import CheckRecord

__unittest = True  # hides this module's frames in unittest tracebacks


class _ClassTemporaryDirectory:
    """A descriptor that creates one temporary directory per class, on first access."""

    def __get__(self, _: object, owner: type) -> str:
        if "_temporary_directory" not in vars(owner):
            owner._temporary_directory = tempfile.mkdtemp(prefix="tokconform-")  # type: ignore[attr-defined]
            atexit.register(shutil.rmtree, vars(owner)["_temporary_directory"], ignore_errors=True)
        return str(vars(owner)["_temporary_directory"])


@dataclass
class ClassState:
    """The state that the tests of one class share, for one tokenizer and one set of pytest parameters."""

    session: Session
    suite: Suite
    """The merged `known_failures` and `require` of the class's suites."""
    properties: dict[str, Property]
    tokenizer: TokenizerUnderTest
    is_loaded_by_hooks: bool


class MixinBase:
    """The base class of `TokenizerTesterMixin`. Every public member is a hook."""

    tokenizer_class: ClassVar[Any] = None
    from_pretrained_id: ClassVar[str | Sequence[str] | None] = None
    from_pretrained_kwargs: ClassVar[Mapping[str, Any] | None] = None
    suites: ClassVar[Sequence[str | Path]] = ()
    """Files or directories, relative to the file that defines the class. Their cases run on this class's tokenizer."""
    known_failures: ClassVar[Mapping[str, str] | Sequence[Mapping[str, str]]] = ()
    require: ClassVar[Sequence[str]] = ()
    """Names or globs of the checks that must be evaluated."""
    normalizer: ClassVar[Normalizer | None] = None
    effort: ClassVar[str | None] = None
    tmpdirname = _ClassTemporaryDirectory()

    integration_test_input_string: ClassVar[str | None] = None
    integration_expected_tokens: ClassVar[Sequence[str] | None] = None
    integration_expected_token_ids: ClassVar[Sequence[int] | None] = None
    integration_expected_decoded_text: ClassVar[str | None] = None

    # The pytest plugin sets these before each test.
    _tokconform_settings: ClassVar[Settings | None] = None
    _tokconform_record: ClassVar[CheckRecord | None] = None
    _tokconform_effort: ClassVar[str | None] = None
    _tokconform_parameters: ClassVar[str] = ""

    _suite_paths: ClassVar[list[Path]] = []
    _suites: ClassVar[list[Suite]] = []
    _suite_tests: ClassVar[dict[str, tuple[Check, Suite]]] = {}
    """The cases, comparisons and fingerprints of `_suites`, by test name."""
    _additional_names: ClassVar[list[str]] = []
    """The elements of `from_pretrained_id` after the first, when the class was defined."""
    _states: ClassVar[dict[tuple[str | None, str], ClassState | None]]
    """The state for each `_selected_name` and pytest parameter id, or None if setup failed."""
    _selected_name: str | None = None
    """The element of `from_pretrained_id` that this test loads instead of the default tokenizer."""

    @classmethod
    def get_tokenizer(cls, pretrained_name: str | None = None, **kwargs: Any) -> Any:
        """Load from `tmpdirname` if anything has been written there, and otherwise from `from_pretrained_id`."""
        name = pretrained_name or get_default_pretrained_name(cls)
        kwargs = {**(cls.from_pretrained_kwargs or {}), **kwargs}
        if cls.tokenizer_class is not None:
            return cls.tokenizer_class.from_pretrained(name, **kwargs) if name else cls.tokenizer_class(**kwargs)
        if name is None:
            raise LoadError("set tokenizer_class or from_pretrained_id, or override get_tokenizer")
        return unwrap_adapter(load(name, **kwargs))

    def get_tokenizers(self, **kwargs: Any) -> list[Any]:
        return [self.get_tokenizer(**kwargs)]

    def build_call(self, words: list[str]) -> dict[str, Any]:
        """Return the keyword arguments that encode `words`, for a class whose inputs cannot be discovered."""
        raise NotImplementedError

    def get_input_output_texts(self, tokenizer: Any) -> tuple[str, str]:
        """Return an input text and the expected result of decoding its ids."""
        text = self.get_clean_sequence(tokenizer)[0]
        return text, text

    def get_clean_sequence(
        self, tokenizer: Any, with_prefix_space: bool = False, max_length: int | None = 20, min_length: int = 5
    ) -> tuple[str, list[int]]:
        """Return a text that `tokenizer` can represent, and its ids without special tokens."""
        tokenizer_under_test = TokenizerUnderTest(create_adapter(tokenizer))
        sample_words = tokenizer_under_test.tokens.sample_words
        words = (sample_words * min_length)[: max(min_length, len(sample_words))]
        prefix = " " if with_prefix_space else ""
        texts = [prefix + " ".join(words[:word_count]) for word_count in range(len(words), -1, -1)]
        candidates = zip(texts, tokenizer_under_test.encode_content_batch(texts), strict=True)
        return next((text, ids) for text, ids in candidates if max_length is None or len(ids) <= max_length)


def is_under_pytest(test: MixinBase) -> bool:
    return test._tokconform_settings is not None


def get_default_pretrained_name(cls: type[MixinBase]) -> str | None:
    """Return `tmpdirname` if it is not empty, and otherwise the first `from_pretrained_id`, if any."""
    if any(Path(cls.tmpdirname).iterdir()):
        return cls.tmpdirname
    return next(iter(list_pretrained_names(cls)), None)


def list_pretrained_names(cls: type[MixinBase]) -> list[str]:
    """Return the distinct elements of `from_pretrained_id`."""
    return list(dict.fromkeys(map(str, convert_to_tuple(cls.from_pretrained_id or ()))))


def unwrap_adapter(adapter: Adapter) -> Any:
    """Return the tokenizer object of a built-in `adapter`. A program, a server or a user's adapter stays an adapter."""
    is_builtin = type(adapter).__module__.startswith("tokconform.")
    return adapter.wrapped if is_builtin and adapter.wrapped is not None else adapter
