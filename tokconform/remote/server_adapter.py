"""The tokenize, detokenize and chat template endpoints of llama-server, vLLM and SGLang."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from tokconform.adapter_runtime.errors import LoadError, NotEvaluated, TooLong, Unsupported
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.libraries.llama_cpp_decoding import LlamaCppAdapter
from tokconform.adapter_runtime.outputs import Outputs
from tokconform.adapter_runtime.protocol import wire
from tokconform.adapter_runtime.protocol.wire import HttpStatusError, Message, ProtocolError
from tokconform.remote.http_endpoint import Endpoint


@dataclass(frozen=True)
class Dialect:
    """The paths and JSON keys of one kind of server."""

    name: str
    text_key: str
    add_special_tokens_key: str
    parse_special_tokens_key: str
    version_path: str
    version_key: str
    joins_pieces: bool
    decoded_text_key: str
    decode_options: Sequence[str] = ()


_LLAMA_SERVER = Dialect(
    "llama-server", "content", "add_special", "parse_special", "/props", "build_info", True, "content"
)
_VLLM = Dialect("vllm", "prompt", "add_special_tokens", "", "/version", "version", False, "prompt")
_SGLANG = replace(
    _VLLM, name="sglang", version_path="/server_info", decoded_text_key="text", decode_options=("skip_special_tokens",)
)
_UNSUPPORTED_CHAT_OPTIONS = (
    *("chat_template", "continue_final_message", "return_assistant_tokens_mask"),
    *("truncation", "max_length", "padding", "return_tensors"),
)


class ServerAdapter(LlamaCppAdapter):
    in_process = False
    is_server = True
    chat_options = ("tools", "documents", "add_generation_prompt")

    def __init__(self, url: str, model: str | None = None, timeout: float = wire.TIMEOUT_SECONDS) -> None:
        self._endpoint = Endpoint(url, timeout)
        self._model = {} if model is None else {"model": str(model)}
        try:
            self._dialect = self._detect_dialect()
        except (ProtocolError, NotEvaluated) as error:
            raise LoadError(str(error)) from None
        self.options = ["add_special_tokens"]
        if self._dialect.parse_special_tokens_key:
            self.options = ["add_special_tokens", "split_special_tokens"]
        self.decode_options = self._dialect.decode_options
        self.has_jinja_template = self._dialect.joins_pieces  # the other servers return only the ids of a chat
        self.adds_prefix_space = self._dialect.joins_pieces and self.adds_prefix_space

    def _detect_dialect(self) -> Dialect:
        """Return the dialect that yields tokens. Status 200 is not enough: llama-server returns it for vLLM's too."""
        reason = "/tokenize returns no tokens"
        for dialect in (_LLAMA_SERVER, _VLLM):
            try:
                if ids := self._tokenize_text(dialect, "a the 1", {"add_special_tokens": False}):
                    return self._probe_decoding(dialect, ids)
            except HttpStatusError as error:
                if error.status not in (400, 404, 422):
                    raise
                reason = str(error)
                if "model" in reason:
                    reason += ". Name the model with --arg model=NAME"
        raise LoadError(f"the server is none of llama-server, vLLM and SGLang: {reason}")

    def _probe_decoding(self, dialect: Dialect, ids: list[int]) -> Dialect:
        """Refine `dialect` by the response of /detokenize, which is where SGLang differs from vLLM."""
        try:
            response = self._endpoint.send_request("/detokenize", {"tokens": ids, **self._model})
        except HttpStatusError as error:
            return replace(dialect, decoded_text_key="") if error.status in (404, 405) else dialect
        return _SGLANG if dialect is _VLLM and _SGLANG.decoded_text_key in response else dialect

    def _request_field(self, path: str, request: Message, name: str, shape: Any) -> Any:
        try:
            response = self._endpoint.send_request(path, {**request, **self._model})
        except HttpStatusError as error:
            if error.status == 413 or (error.status == 400 and "context length" in str(error)):
                raise TooLong("the input exceeds the server's length limit") from None
            raise
        try:
            return wire.read_field(response, name, shape)
        except ProtocolError:
            excerpt = self._endpoint.mask_secrets(str(response))[:200]
            raise ProtocolError(f"{path} returned no valid {name!r}: {excerpt}") from None

    def _tokenize_text(self, dialect: Dialect, text: str, options: Mapping[str, Any]) -> list[int]:
        request = {dialect.text_key: text, dialect.add_special_tokens_key: options.get("add_special_tokens", True)}
        if dialect.parse_special_tokens_key:
            request[dialect.parse_special_tokens_key] = not options.get("split_special_tokens")
        return list(self._request_field("/tokenize", request, "tokens", [int]))

    def encode(self, text: str, **options: Any) -> list[int]:
        return self._tokenize_text(self._dialect, text, options)

    def join_pieces(self, ids: Sequence[int], **options: Any) -> str:
        if not self._dialect.decoded_text_key:
            raise Unsupported("the server has no /detokenize")
        wire.check_ids([ids])
        request = {"tokens": list(ids), **{name: options.get(name, False) for name in self.decode_options}}
        return str(self._request_field("/detokenize", request, self._dialect.decoded_text_key, str))

    def chat(self, input: Input, outputs: Collection[str] = ()) -> Outputs:
        """Return the prompt that the model would receive from a chat completion request."""
        request = _build_chat_request(input)
        if not self.has_jinja_template:
            content = f"a{' '.join(input.texts)}a"
            if self.decode(self.encode(content, add_special_tokens=False)) != content:
                raise Unsupported("the server returns only ids, and the messages cannot be decoded from them")
            ids = self._request_field("/tokenize", request, "tokens", [int])
            return {"rendered": self.decode(ids), "ids": ids}
        try:
            prompt = self._request_field("/apply-template", request, "prompt", str)
        except HttpStatusError as error:
            if error.status in (404, 405):
                raise Unsupported("the server has no /apply-template") from None
            raise
        prefix, suffix = self._added_special_tokens
        return {"rendered": prefix + prompt + suffix, "ids": self.encode(prompt)}

    @cached_property
    def _added_special_tokens(self) -> tuple[str, str]:
        """The BOS and EOS text that llama-server strips from a prompt, and adds when it tokenizes any prompt."""
        added_ids, ids = self.encode(""), self.encode("a")
        prefix_length = int(added_ids[:1] == ids[:1])
        return self.join_pieces(added_ids[:prefix_length]), self.join_pieces(added_ids[prefix_length:])

    def is_chat_rejection(self, error: BaseException) -> bool:
        """A server does not distinguish `raise_exception` from other errors of a template."""
        return isinstance(error, HttpStatusError)

    @cached_property
    def versions(self) -> Mapping[str, str]:
        version = "unknown"
        with suppress(ProtocolError, NotEvaluated):  # a gateway may forward only /tokenize and /detokenize
            response = self._endpoint.send_request(self._dialect.version_path)
            version = wire.read_field(response, self._dialect.version_key, str)
        return {self._dialect.name: self._endpoint.mask_secrets(version)[:60]}


def _build_chat_request(input: Input) -> Message:
    """Return the fields that an OpenAI client would send for `input`."""
    variables, messages = dict(input.options), json.loads(wire.encode_line({"": input.messages}))[""]
    # llama-server would continue a final assistant message, and SGLang would give it the role user.
    if not (variables.pop("add_generation_prompt", False) and messages and messages[-1].get("role") != "assistant"):
        raise Unsupported("a server renders only a prompt: add_generation_prompt, and no final assistant message")
    for name in _UNSUPPORTED_CHAT_OPTIONS:
        if variables.pop(name, None):
            raise Unsupported(f"a server has no option {name!r}")
    for message in messages:
        parts = message["content"] if isinstance(message.get("content"), list) else []
        if not all(isinstance(part, dict) and part.get("type") == "text" for part in parts):
            raise Unsupported("only text parts are sent to a server, which would download an image")
        for call in message.get("tool_calls") or ():
            if isinstance(arguments := call.get("function", {}).get("arguments"), dict):
                call["function"]["arguments"] = json.dumps(arguments, ensure_ascii=False)
    tools = variables.pop("tools", None)
    return {"messages": messages, "chat_template_kwargs": variables, **({} if tools is None else {"tools": tools})}
