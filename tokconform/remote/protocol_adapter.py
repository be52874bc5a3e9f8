"""A tokenizer in another process, in any language. docs/protocol.md specifies the messages."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import LoadError, NotEvaluated, Unsupported
from tokconform.adapter_runtime.inputs import AddedToken, Input
from tokconform.adapter_runtime.options import select_supported_options
from tokconform.adapter_runtime.outputs import Outputs, convert_to_list
from tokconform.adapter_runtime.pipeline import Pipeline
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.protocol import wire
from tokconform.adapter_runtime.protocol.wire import Message, ProtocolError
from tokconform.adapter_runtime.proxy import ProxyAdapter
from tokconform.remote.connection import Connection
from tokconform.remote.program import Program

_OFFSET_UNIT_ENCODINGS = {"code_points": "", "utf-8": "utf-8", "utf-16": "utf-16-le"}
_OUTPUT_SHAPES = {"ids": [[int]], "tokens": [[str]], "offsets": [[[int]]]}
_UNSUPPORTED_OP_MESSAGES = {
    "decode": "the tokenizer cannot decode",
    "vocabulary": "the tokenizer's vocabulary cannot be read",
    "chat": "the tokenizer has no chat template",
}


class ProtocolAdapter(ProxyAdapter):
    """Starts `argv`, which must respond within `timeout` seconds. The process is terminated with the adapter."""

    in_process = False
    _request_fields: Mapping[str, object] = {}
    """Added to every request."""

    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        cwd: Path | str | None = None,
        timeout: float = wire.TIMEOUT_SECONDS,
    ) -> None:
        try:
            self._connection = Connection(partial(Program, argv, env, cwd), timeout)
        except ProtocolError as error:
            raise LoadError(str(error)) from None
        try:
            self._read_hello(self._connection.hello)
        except ProtocolError as error:
            self.close()
            raise LoadError(str(error)) from None

    def _read_hello(self, hello: Message) -> None:
        get_field = partial(self._read_field, hello)
        self._ops, self._inputs = get_field("ops", [str], []), get_field("inputs", [str], [])
        self.optional_input_fields = self._inputs
        self._versions: Mapping[str, str] = get_field("versions", {str: str}, {})
        self._offset_unit = get_field("offset_unit", str, "code_points")
        if self._offset_unit not in _OFFSET_UNIT_ENCODINGS:
            unit, choices = wire.format_excerpt(self._offset_unit), ", ".join(_OFFSET_UNIT_ENCODINGS)
            raise ProtocolError(f"'offset_unit' is {unit}, and not one of {choices}")
        self.library, self.compiled = get_field("library", str, ""), get_field("compiled", bool, False)
        self.options, self.decode_options = get_field("options", [str], []), get_field("decode_options", [str], [])
        self.chat_options = get_field("chat_options", [str], [])
        self._accepts_chat_variables = get_field("chat_variables", bool, False)
        self.has_vocabulary = get_field("has_vocabulary", bool, True)
        self.vocabulary_error = get_field("vocabulary_error", str, "")
        self.plain_options = get_field("plain_options", dict, {})
        self.plain_decode_options = get_field("plain_decode_options", dict, {})
        self.padding_side = get_field("padding_side", str, "right")
        self.truncation_side = get_field("truncation_side", str, "right")
        self.pad_type_id = get_field("pad_type_id", int, 0)

    def get_library_tokenizer(self, keeps_model: bool) -> Adapter:
        """Return the library's own class, if `tokconform serve` runs the user's code around it; otherwise `self`."""
        if not self._connection.hello.get("has_user_code"):
            return self
        library_tokenizer = object.__new__(type(self))
        library_tokenizer._connection = self._connection
        library_tokenizer._request_fields = request_fields = {"library_class": {"keeps_model": keeps_model}}
        hello = self._connection.send_request({"op": "hello", "protocol": wire.VERSION, **request_fields})
        library_tokenizer._read_hello(hello)
        return library_tokenizer

    def close(self) -> None:
        """Terminate the process. The next call restarts it."""
        self._connection.close()

    def _send_request(self, op: str, **request: Any) -> Message:
        if op != "encode" and op not in self._ops:
            raise Unsupported(_UNSUPPORTED_OP_MESSAGES.get(op, f"the program does not support the op {op!r}"))
        if op == "encode" and not self.has_vocabulary:
            raise Unsupported("a bare chat template has no vocabulary")
        return self._connection.send_request({"op": op, **request, **self._request_fields})

    def _create_response_error(self, reason: object) -> ProtocolError:
        return ProtocolError(self._connection.append_stderr_tail(f"invalid response: {reason}"))

    def _call_reader(self, reader: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return reader(*arguments)
        except ProtocolError as error:
            raise self._create_response_error(error) from None

    def _read_field(self, response: Message, name: str, shape: Any, default: Any = ...) -> Any:
        return self._call_reader(wire.read_field, response, name, shape, default)

    def _read_rows(self, response: Message, name: str, shape: Any, row_count: int) -> list[Any]:
        return self._require_row_count(name, self._read_field(response, name, shape), row_count)

    def _require_row_count(self, name: str, rows: list[Any], row_count: int) -> list[Any]:
        if len(rows) != row_count:
            raise self._create_response_error(f"{name!r} has {len(rows)} rows, for a batch of {row_count}")
        return rows

    # Encoding and decoding

    def encode(self, text: str, **options: Any) -> list[int]:
        return convert_to_list(self._encode_input(Input(text, options=options), (), is_plain=True)["ids"])

    def encode_batch(self, texts: Sequence[str], **options: Any) -> list[list[int]]:
        return convert_to_list(self._encode_input(Input(batch=texts, options=options), (), is_plain=True)["ids"])

    def call(self, input: Input, outputs: Collection[str] = ()) -> Outputs:
        return self._encode_input(input, ["ids", *outputs], is_plain=False)

    def run_plain(self, input: Input, *outputs: str) -> Outputs:
        if input.messages is not None:
            return super().run_plain(input, *outputs)
        options = select_supported_options({**self.plain_options, **input.options}, self.options)
        return self._encode_input(replace(input, options=options), ["ids", *outputs], is_plain=True)

    def _encode_input(self, input: Input, outputs: Sequence[str], is_plain: bool) -> Outputs:
        is_single = input.row_count is None
        texts = [input.text] if is_single else input.batch
        pairs = input.pairs if input.pair is None else [input.pair]
        request: Message = {"texts": texts}
        if input.is_split_into_words:
            keys = ("words", "pair_words") if is_single else ("batch_words", "batch_pair_words")
            request = dict(zip(keys, input.sequences, strict=False))
        if pairs is not None:
            request["pairs"] = pairs
        for key, description in (("pairs", "pairs"), ("words", "split words")):
            if key in request and key not in self._inputs:
                raise Unsupported(f"the tokenizer takes no {description}")
        hints = {"single": is_single, "plain": is_plain, "packed": not outputs}
        response = self._send_request("encode", **request, options=dict(input.options), outputs=outputs, **hints)
        row_count = 1 if input.row_count is None else input.row_count
        if response.get("packed_ids") is not None:
            ids = self._call_reader(wire.unpack_ids, response)
            result = {"ids": self._require_row_count("lengths", ids, row_count)}
        else:
            result = {
                name: self._read_rows(response, name, _OUTPUT_SHAPES.get(name, [object]), row_count)
                for name in sorted({"ids", *_get_outputs(response)})
            }
        if offsets := result.pop("offsets", None):
            result |= self._convert_offsets(offsets, input)
        return {name: rows[0] for name, rows in result.items()} if is_single else result

    def _convert_offsets(self, rows: list[Any], input: Input) -> Outputs:
        if any(len(span) != 2 for row in rows for span in row):
            raise self._create_response_error("each of 'offsets' should be [start, end]")
        if (encoding := _OFFSET_UNIT_ENCODINGS[self._offset_unit]) and not all(map(str.isascii, input.texts)):
            if len(input.texts) != len(rows):  # the response does not say to which text of a pair a span belongs
                return {}
            rows = [
                _convert_to_code_point_offsets(row, text, encoding) for row, text in zip(rows, input.texts, strict=True)
            ]
        return {"offsets": [list(map(tuple, row)) for row in rows]}

    def decode(self, ids: Sequence[int], **options: Any) -> str:
        return self._decode_rows([ids], options, is_single=True)[0]

    def decode_batch(self, rows: Sequence[Sequence[int]], **options: Any) -> list[str]:
        return self._decode_rows(rows, options, is_single=False)

    def _decode_rows(self, rows: Sequence[Sequence[int]], options: Mapping[str, Any], is_single: bool) -> list[str]:
        wire.check_ids(rows)
        response = self._send_request("decode", ids=rows, options=options, single=is_single)
        return self._read_rows(response, "texts", [str], len(rows))

    def chat(self, input: Input, outputs: Collection[str] = ()) -> Outputs:
        if "chat" in self._ops and not self._accepts_chat_variables:
            select_supported_options(input.options, [*self.chat_options, "add_generation_prompt"])
        response = self._send_request(
            "chat", messages=input.messages, options=dict(input.options), outputs=list(outputs)
        )
        validated_fields = {"rendered": self._read_field(response, "rendered", str)}
        if self.has_vocabulary:
            validated_fields["ids"] = self._read_field(response, "ids", [int])
        return _get_outputs(response) | validated_fields

    # Declarations

    @cached_property
    def _vocabulary_response(self) -> Message:
        return self._send_request("vocabulary")

    def get_vocab(self) -> Mapping[str, int]:
        return dict(self._read_field(self._vocabulary_response, "vocabulary", {str: int}))

    def size(self) -> int:
        return int(self._read_field(self._vocabulary_response, "size", int, None) or len(self.vocabulary))

    @cached_property
    def _description(self) -> Message:
        return call_if_supported(lambda: self._send_request("describe")) or {}

    @cached_property
    def special_ids(self) -> Mapping[str, int]:
        return dict(self._read_field(self._description, "special_ids", {str: int}, {}))

    @cached_property
    def special_tokens(self) -> Mapping[str, str]:
        return dict(self._read_field(self._description, "special_tokens", {str: str}, {}))

    @cached_property
    def added_tokens(self) -> Mapping[int, AddedToken]:
        return {
            self._read_field(token, "id", int): AddedToken(
                self._read_field(token, "content", str),
                *(self._read_field(token, flag.name, bool, False) for flag in fields(AddedToken)[1:]),
            )
            for token in self._read_field(self._description, "added_tokens", [dict], [])
        }

    @cached_property
    def declared_settings(self) -> Mapping[str, Any]:
        """The `settings` of `describe`, or else the sides that `hello` states."""
        hello = self._connection.hello
        sides = {name: hello[name] for name in ("padding_side", "truncation_side") if hello.get(name)}
        return dict(self._read_field(self._description, "settings", dict, sides))

    def get_file_entries(self, name: str) -> Mapping[str, Any] | None:
        try:
            response = self._send_request("file", name=name)
        except Exception as error:
            if type(error).__name__ == NotEvaluated.__name__:  # a remote exception keeps only its name
                raise NotEvaluated(str(error)) from None
            raise
        entries: Mapping[str, Any] | None = self._read_field(response, "entries", dict, None)
        return entries

    @cached_property
    def byte_level(self) -> bool:
        return bool(self._read_field(self._description, "byte_level", bool, False))

    def normalize(self, text: str) -> str:
        if "normalize" not in self._ops:
            return super().normalize(text)
        return str(self._read_field(self._send_request("normalize", text=text), "text", str))

    @cached_property
    def pipeline(self) -> Pipeline | None:
        response = call_if_supported(lambda: self._send_request("pipeline"))
        if response is None:
            return None
        document = self._read_field(response, "document", dict)
        self._read_field(document, "model", dict)
        return Pipeline(self._create_backend_proxy(document), document)

    def _create_backend_proxy(self, document: Message) -> SimpleNamespace:
        """Return the part of a `tokenizers.Tokenizer` that `Pipeline` uses. Every stage runs in the program."""

        def run_stage(stage: str, shape: Any, text: str) -> Any:
            return self._read_field(self._send_request("stage", stage=stage, text=text), "result", shape)

        def pre_tokenize_text(text: str) -> list[tuple[str, None]]:
            return [(word, None) for word in run_stage("pre_tokenizer", [str], text)]

        def tokenize_word(word: str) -> list[SimpleNamespace]:
            return [SimpleNamespace(id=id) for id in run_stage("model", [int], word)]

        backend = SimpleNamespace(normalizer=None, pre_tokenizer=None, model=SimpleNamespace(tokenize=tokenize_word))
        if document.get("normalizer"):
            backend.normalizer = SimpleNamespace(normalize_str=partial(run_stage, "normalizer", str))
        if document.get("pre_tokenizer"):
            backend.pre_tokenizer = SimpleNamespace(pre_tokenize_str=pre_tokenize_text)
        if "stage" in self._ops:
            backend.encode_batch_fast = self.encode_batch
        return backend

    @property
    def versions(self) -> Mapping[str, str]:
        return self._versions

    @property
    def notes(self) -> Sequence[str]:
        failures = self._connection.failures
        return [f"the program failed {len(failures)} times, first because {failures[0]}"] if failures else []


def _get_outputs(response: Message) -> Outputs:
    return {name: value for name, value in response.items() if name != "seq" and value is not None}


def _convert_to_code_point_offsets(spans: list[list[int]], text: str, encoding: str) -> list[tuple[int, int]]:
    """Convert `spans` to code points. A partial character counts as covered, and an out-of-range span remains so."""
    unit_size = len("a".encode(encoding))
    boundaries = [0, *accumulate(len(character.encode(encoding)) // unit_size for character in text)]
    return [(bisect_right(boundaries, start) - 1, bisect_left(boundaries, end)) for start, end in spans]
