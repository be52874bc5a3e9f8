"""The members of `Adapter` that describe the tokenizer's library, files and defaults."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inputs import Options
from tokconform.adapter_runtime.model_files import ModelFiles
from tokconform.adapter_runtime.pipeline import Pipeline


class DeclarationsInterface:
    library = ""
    """The name of the library that this adapter calls directly, if any."""
    compiled = False
    """Whether the tokenizer is fast enough for the full budget of texts."""
    in_process = True
    """Whether the tokenizer runs in a process whose threads can be paused and whose CPU time can be read."""
    is_server = False
    """Whether every input is sent over the network."""
    is_only_data = False
    """Whether the tokenizer is a file with no code, so that checks of its copies mostly test the library."""
    names_its_outputs = False
    """Whether `call` returns every output of the tokenizer, so that a missing output is a bug."""
    has_call = False
    """Whether `call` and `encode` are different entry points."""
    has_vocabulary = True
    """Whether there are ids. A bare chat template only renders text."""
    has_jinja_template = True
    """Whether a conversation is rendered as text and then encoded, instead of being built from ids."""
    split_special_tokens_usage = "split_special_tokens=True"
    """That option in the syntax of the tokenizer's library."""
    plain_options: Options = {}
    """The options that disable any default padding and truncation."""
    postprocessor: Callable[[str], str] | None = None
    """The library's own function for a decoded text, if it also replaces tokens such as `[SPACE]`."""
    plain_decode_options: Options = {}
    """The options that disable any clean-up of decoded text."""
    padding_side = "right"
    truncation_side = "right"
    pad_type_id = 0

    @property
    def encodes_rendered_chat(self) -> bool:
        """Whether the ids of a chat are known to be those of its rendered text."""
        return bool(self.library)

    @property
    def declares_every_special_token(self) -> bool:
        """Whether a token that the tokenizer does not declare as special is known to be ordinary."""
        return bool(self.library)

    def normalize(self, text: str) -> str:
        """Return `text` after normalization. If this is unsupported, the normalizer is inferred."""
        if self.pipeline is None:
            raise Unsupported("the tokenizer's normalizer cannot be read")
        return self.pipeline.normalize_text(text)

    @property
    def fingerprint_decode_options(self) -> Options:
        """The `plain_decode_options` of stored fingerprints, which must not change."""
        return self.plain_decode_options

    @property
    def class_names(self) -> Sequence[str]:
        """The names of the tokenizer's class and of its base classes."""
        return [cls.__name__ for cls in type(getattr(self, "wrapped", None)).__mro__]

    @cached_property
    def preprocessors(self) -> Mapping[str, Callable[[str], str]]:
        """The library's own functions that change a text on purpose before it is encoded, by name."""
        return {}

    @cached_property
    def byte_level(self) -> bool:
        """Whether the pieces are bytes, so that every text should round-trip exactly."""
        return bool(self.pipeline and self.pipeline.byte_level)

    @cached_property
    def pipeline(self) -> Pipeline | None:
        return None

    @cached_property
    def files(self) -> ModelFiles | None:
        return None

    @property
    def versions(self) -> Mapping[str, str]:
        """The version of every library that the tokenizer uses."""
        return {}

    @property
    def notes(self) -> Sequence[str]:
        """What the adapter inferred by probing the tokenizer."""
        return ()
