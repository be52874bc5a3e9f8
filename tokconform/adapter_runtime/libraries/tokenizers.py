"""The adapters for the tokenizers library: 0.2x, and 1.x with its `CompiledTokenizer`."""

from __future__ import annotations

import re
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import tokenizers

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import LoadError, Unsupported
from tokconform.adapter_runtime.inputs import AddedToken, Input, Options
from tokconform.adapter_runtime.interface.extensions import EntryPoint
from tokconform.adapter_runtime.outputs import Outputs
from tokconform.adapter_runtime.pipeline import Pipeline
from tokconform.adapter_runtime.sequences import split_into_batches

_PAD_TOKEN = re.compile(r"\W+pad(ding)?\W+", re.IGNORECASE)
_OPTIONAL_OUTPUTS = (
    "tokens",
    "offsets",
    "word_ids",
    "sequence_ids",
    "type_ids",
    "attention_mask",
    "special_tokens_mask",
)
_OPTIONS = (
    *("add_special_tokens", "split_special_tokens"),
    *("padding", "padding_side", "pad_to_multiple_of", "truncation", "truncation_side", "max_length"),
)


def load_tokenizer(location: Path | str) -> Adapter:
    """Load a tokenizer.json. `location` is the path of the file or its directory, or a string `org/model@revision`."""
    if isinstance(location, str):
        return create_adapter(tokenizers.Tokenizer.from_pretrained(*location.split("@", 1)))
    path = location / "tokenizer.json" if location.is_dir() else location
    text = path.read_bytes().decode("utf-8-sig")
    if '"model"' not in text:
        raise LoadError(
            "the file is not a tokenizer.json: it has no 'model' key. To load other files, specify their directory"
        )
    return create_adapter(tokenizers.Tokenizer.from_str(text))


def create_adapter(tokenizer: Any) -> Adapter:
    return TokenizersAdapter(tokenizer) if hasattr(tokenizer, "encode_batch_fast") else CompiledAdapter(tokenizer)


def decode_stream(
    backend: Any, prompt: Sequence[int], steps: Sequence[Any], skips_special_tokens: bool = False
) -> list[str]:
    """Pass each of `steps`, which is an id or a list of ids, to a `DecodeStream`."""
    if tuple(map(int, tokenizers.__version__.split(".")[:2])) < (0, 22):
        raise Unsupported("streaming decoding after a prompt requires tokenizers 0.22 or later")
    decoder = tokenizers.decoders.DecodeStream(ids=list(prompt), skip_special_tokens=skips_special_tokens)
    return [decoder.step(backend, step) or "" for step in steps]


def list_stream_entry_points(adapter: Adapter, backend: Any) -> list[EntryPoint]:
    implied_options = adapter.plain_decode_options

    def stream_ids(step_size: int, ids: Sequence[int], skip_special_tokens: bool = False) -> list[str]:
        text = backend.decode(ids, skip_special_tokens=skip_special_tokens)
        if text.endswith("\ufffd"):
            raise Unsupported("a DecodeStream cannot be flushed")
        if text != adapter.run_decode(ids, **implied_options, skip_special_tokens=skip_special_tokens):
            raise Unsupported("a DecodeStream bypasses what the class adds to decode")
        steps = ids if step_size == 1 else list(split_into_batches(ids, step_size))
        return decode_stream(backend, [], steps, skip_special_tokens)

    return [
        EntryPoint(name, "stream", partial(stream_ids, step_size), False, ("skip_special_tokens",), implied_options)
        for name, step_size in (("DecodeStream", 1), ("DecodeStream-several-ids", 3))
    ]


def _get_batch_rows(input: Input) -> list[Any]:
    sequences = input.sequences
    return list(zip(*sequences, strict=True) if len(sequences) == 2 else sequences[0])


class TokenizersAdapter(Adapter):
    """The adapter for tokenizers 0.2x, where padding and truncation are tokenizer state instead of call arguments."""

    library = "tokenizers"
    compiled = True
    is_only_data = True
    flushes_stream = False
    optional_input_fields: Collection[str] = ("pair_words", "batch_words", "batch_pair_words")
    split_special_tokens_usage = "encode_special_tokens = True"
    plain_options: Options = {"padding": False, "truncation": False}
    options: Collection[str] = (*_OPTIONS, "stride", "return_overflowing_tokens")
    decode_options: Collection[str] = ("skip_special_tokens",)

    def __init__(self, tokenizer: Any) -> None:
        self.wrapped = tokenizer
        self._lock = threading.Lock()
        self._padding = self._read_setting(getattr(tokenizer, "padding", None))
        self._truncation = self._read_setting(getattr(tokenizer, "truncation", None))
        self.padding_side = self._padding.get("direction", "right")
        self.truncation_side = self._truncation.get("direction", "right")
        self.pad_type_id = self._padding.get("pad_type_id", 0)

    @staticmethod
    def _read_setting(setting: Any) -> dict[str, Any]:
        return dict(setting or {})

    @property
    def engine(self) -> Any:
        """The object that encodes and decodes."""
        return self.wrapped

    def encode_batch(self, texts: Sequence[str], **options: Any) -> list[list[int]]:
        encodings = self._encode_input(Input(batch=texts, options=options), ids_only=True)
        return [encoding.ids for encoding in encodings]

    def call(self, input: Input, outputs: Collection[str] = ()) -> Outputs:
        encodings = self._encode_input(input, ids_only=False)
        result: Outputs = {}
        returns_overflow = input.options.get("return_overflowing_tokens")
        if returns_overflow:
            windows_by_row = [[encoding, *encoding.overflowing] for encoding in encodings]
            result["overflow_to_sample_mapping"] = [row for row, windows in enumerate(windows_by_row) for _ in windows]
            encodings = [window for windows in windows_by_row for window in windows]
        for name in ("ids", *outputs):
            if name == "ids" or (name in _OPTIONAL_OUTPUTS and self._has_output(name)):
                rows = [self._get_output(encoding, name) for encoding in encodings]
                result[name] = rows if input.row_count is not None or returns_overflow else rows[0]
        return result

    def _has_output(self, name: str) -> bool:
        return True

    def _get_output(self, encoding: Any, name: str) -> Any:
        return getattr(encoding, name)

    def _encode_input(self, input: Input, ids_only: bool) -> list[Any]:
        with self.use_options(input.options):
            return self._encode_with_current_settings(input, ids_only)

    @contextmanager
    def use_options(self, options: Options) -> Iterator[None]:
        """Lock the tokenizer, and set its padding, truncation and `encode_special_tokens` from `options`."""
        backend = self.wrapped
        with self._lock:
            original_state = backend.padding, backend.truncation, backend.encode_special_tokens
            requested_state = (
                self._resolve_padding(options),
                self._resolve_truncation(options),
                options.get("split_special_tokens", backend.encode_special_tokens),
            )
            if requested_state == original_state:
                yield
                return
            try:
                self._configure_backend(*requested_state)
                yield
            finally:
                self._configure_backend(*original_state)

    def _encode_with_current_settings(self, input: Input, ids_only: bool) -> list[Any]:
        backend = self.wrapped
        if input.is_split_into_words and not find_spec("numpy"):  # tokenizers panics without numpy
            raise Unsupported("tokenizers requires numpy for is_pretokenized=True")
        kwargs = {
            "add_special_tokens": input.options.get("add_special_tokens", True),
            "is_pretokenized": input.is_split_into_words,
        }
        if input.row_count is None:
            return [backend.encode(*input.sequences, **kwargs)]
        encode = backend.encode_batch_fast if ids_only else backend.encode_batch
        return list(encode(_get_batch_rows(input), **kwargs))

    def _configure_backend(self, padding: Any, truncation: Any, split_special_tokens: bool | None) -> None:
        backend = self.wrapped
        if padding:
            backend.enable_padding(**padding)
        else:
            backend.no_padding()
        if truncation:
            backend.enable_truncation(**truncation)
        else:
            backend.no_truncation()
        if split_special_tokens is not None:
            backend.encode_special_tokens = split_special_tokens

    def _resolve_padding(self, options: Options) -> dict[str, Any] | None:
        strategy = options.get("padding", bool(self._padding))
        if strategy in (False, "do_not_pad"):
            return None
        if "pad" not in self.special_ids:
            raise Unsupported("the tokenizer has no padding token")
        if strategy == "max_length" and "max_length" not in options:
            raise Unsupported("the tokenizer has no default max_length")
        defaults = {} if "padding" in options else self._padding
        return {
            "direction": options.get("padding_side", self.padding_side),
            "pad_id": self.special_ids["pad"],
            "pad_token": self.special_tokens["pad"],
            "pad_type_id": self.pad_type_id,
            "length": options["max_length"] if strategy == "max_length" else defaults.get("length"),
            "pad_to_multiple_of": options.get("pad_to_multiple_of", defaults.get("pad_to_multiple_of")),
        }

    def _resolve_truncation(self, options: Options) -> dict[str, Any] | None:
        truncates_by_default = "max_length" in options and not options.get("padding")
        strategy = options.get("truncation", self._truncation.get("strategy", truncates_by_default))
        if strategy in (False, "do_not_truncate"):
            return None
        truncation = {**self._truncation, **{key: options[key] for key in ("max_length", "stride") if key in options}}
        if "max_length" in options and not options.keys() & {"stride", "return_overflowing_tokens"}:
            truncation.pop("stride", None)  # the file's stride applies only to the file's max_length
        if "max_length" not in truncation:
            raise Unsupported("the tokenizer has no default max_length")
        truncation["strategy"] = "longest_first" if strategy is True else strategy
        return {**truncation, "direction": options.get("truncation_side", self.truncation_side)}

    def decode(self, ids: Sequence[int], **options: Any) -> str:
        return str(self.engine.decode(ids, **{"skip_special_tokens": False, **options}))

    def decode_batch(self, rows: Sequence[Sequence[int]], **options: Any) -> list[str]:
        return list(self.engine.decode_batch(rows, **{"skip_special_tokens": False, **options}))

    @cached_property
    def plain_decode_options(self) -> Options:  # type: ignore[override]
        """A CTC decoder always merges repeated tokens, so the unsupported `group_tokens` skips round-trip checks."""
        if self.pipeline and "CTC" in self.pipeline.get_component_types("decoder"):
            return {"group_tokens": False}
        return {}

    def stream(self, prompt: Sequence[int], ids: Sequence[int]) -> list[str]:
        return decode_stream(self.wrapped, prompt, ids)

    @cached_property
    def entry_points(self) -> Sequence[EntryPoint]:
        parameters = ("add_special_tokens", "split_special_tokens")
        tokens = EntryPoint("tokens", "tokenize", self._get_batch_tokens, True, parameters)
        has_decode_stream = hasattr(self.wrapped, "encode_batch_fast")
        return [
            tokens,
            *(list_stream_entry_points(self, self.wrapped) if has_decode_stream else ()),
        ]

    def _get_batch_tokens(self, texts: Sequence[str], **options: Any) -> list[list[str]]:
        return list(self.run_plain(Input(batch=texts, options=options), "tokens")["tokens"])

    def tokenize(self, text: str) -> list[str]:
        return list(self.run_plain(Input(text, options={"add_special_tokens": False}), "tokens")["tokens"])

    def get_vocab(self) -> Mapping[str, int]:
        return dict(self.engine.get_vocab())

    def size(self) -> int:
        return int(self.engine.get_vocab_size())

    def token_to_id(self, token: str) -> int | None:
        id: int | None = self.engine.token_to_id(token)
        return self.special_ids.get("unk") if id is None else id

    def id_to_token(self, id: int) -> str | None:
        return self.engine.id_to_token(id)  # type: ignore[no-any-return]

    @cached_property
    def added_tokens(self) -> Mapping[int, AddedToken]:
        tokens = self.engine.get_added_tokens_decoder()
        return {id: AddedToken.from_token(tokens[id]) for id in sorted(tokens)}

    @cached_property
    def special_tokens(self) -> Mapping[str, str]:
        """The padding token. A file declares it only if padding is enabled; otherwise it is matched by its text."""
        candidates = (token.content for token in self.added_tokens.values() if _PAD_TOKEN.fullmatch(token.content))
        pad = self._padding.get("pad_token") or next(candidates, None)
        return {"pad": pad} if pad else {}

    @cached_property
    def special_ids(self) -> Mapping[str, int]:
        ids = {role: self.engine.token_to_id(token) for role, token in self.special_tokens.items()}
        ids["pad"] = self._padding.get("pad_id", ids.get("pad"))
        ids["unk"] = self.pipeline.unknown_id if self.pipeline else None
        return {role: id for role, id in ids.items() if id is not None}

    @cached_property
    def pipeline(self) -> Pipeline | None:
        return Pipeline.from_backend(self.wrapped)

    def get_settings(self) -> Options:
        return {"padding_side": self.padding_side, "truncation_side": self.truncation_side}

    def set_settings(self, settings: Options) -> None:
        vars(self).update(settings)

    @property
    def versions(self) -> Mapping[str, str]:
        return {"tokenizers": tokenizers.__version__}

    def add_tokens(self, tokens: Sequence[AddedToken]) -> int | None:
        return self.wrapped.add_tokens([tokenizers.AddedToken(**asdict(token)) for token in tokens])  # type: ignore[no-any-return]

    def around(self, wrapped: Any) -> Adapter:
        return type(self)(wrapped)

    def save(self, directory: str) -> None:
        self.wrapped.save(str(Path(directory, "tokenizer.json")))

    def restore(self, directory: str, **args: Any) -> Adapter:
        return load_tokenizer(Path(directory))


class CompiledAdapter(TokenizersAdapter):
    """The adapter for tokenizers 1.x, where padding and truncation are call arguments and there are no offsets."""

    options = _OPTIONS
    optional_input_fields = ()
    decode_batch = Adapter.decode_batch

    def __init__(self, tokenizer: Any) -> None:
        super().__init__(tokenizer)
        self._is_editable = hasattr(tokenizer, "compile")
        self._engine = tokenizer.compile() if self._is_editable else tokenizer

    @property
    def engine(self) -> Any:
        return self._engine

    @staticmethod
    def _read_setting(setting: Any) -> dict[str, Any]:
        return {name: getattr(setting, name) for name in dir(setting) if not name.startswith("_")}

    def _has_output(self, name: str) -> bool:
        return name in ("tokens", "type_ids", "attention_mask")

    def _get_output(self, encoding: Any, name: str) -> Any:
        return self.engine.decode_tokens(encoding) if name == "tokens" else getattr(encoding, name)

    def _encode_input(self, input: Input, ids_only: bool) -> list[Any]:
        if input.words is not None:
            raise Unsupported("tokenizers 1.x does not support pre-tokenized input")
        options = input.options
        kwargs = {
            "add_special_tokens": options.get("add_special_tokens", True),
            "encode_special_tokens": options.get("split_special_tokens", False),
        }
        padding, truncation = self._resolve_padding(options), self._resolve_truncation(options)
        if padding or "padding" in options:
            kwargs["padding"] = tokenizers.Padding(**padding) if padding else None
        if truncation or "truncation" in options:
            kwargs["truncation"] = tokenizers.Truncation(**truncation) if truncation else None
        if input.batch is None:
            return [self.engine.encode(input.text if input.pair is None else (input.text, input.pair), **kwargs)]
        return list(self.engine.encode_batch(_get_batch_rows(input), **kwargs))

    def stream(self, prompt: Sequence[int], ids: Sequence[int]) -> list[str]:
        decoder = self.engine.decode_stream(prompt)
        return [decoder.step(id) or "" for id in ids]

    def add_tokens(self, tokens: Sequence[AddedToken]) -> int | None:
        if not self._is_editable:
            raise Unsupported("tokens cannot be added to a CompiledTokenizer")
        count = super().add_tokens(tokens)
        self._engine = self.wrapped.compile()
        return count

    def save(self, directory: str) -> None:
        if not self._is_editable:
            raise Unsupported("a CompiledTokenizer cannot be saved")
        super().save(directory)
