"""The chat templates of a GGUF file, read from its metadata without llama.cpp."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.libraries.gguf_metadata import read_gguf_metadata
from tokconform.adapter_runtime.libraries.jinja import JinjaAdapter
from tokconform.adapter_runtime.outputs import Outputs

ROLE_KEYS = {"bos": "bos", "eos": "eos", "pad": "padding", "unk": "unknown", "sep": "seperator", "mask": "mask"}
"""The name of each special token role in GGUF metadata keys. The typo in `seperator` is part of the format."""
_TEMPLATE_KEY = "tokenizer.chat_template"


class GgufTemplateAdapter(JinjaAdapter):
    type_name = "GGUF chat template"
    chat_options = ("tools", "documents", "chat_template", "add_generation_prompt")

    def __init__(self, path: Path) -> None:
        metadata = read_gguf_metadata(path, errors="backslashreplace")
        self.templates = {
            key[len(_TEMPLATE_KEY) + 1 :] or "default": source
            for key, source in metadata.items()
            if f"{key}.".startswith(f"{_TEMPLATE_KEY}.") and source and isinstance(source, str)
        }
        tokens = metadata.get("tokenizer.ggml.tokens", ())
        ids = {role: metadata.get(f"tokenizer.ggml.{key}_token_id") for role, key in ROLE_KEYS.items()}
        self.special_tokens = {role: tokens[id] for role, id in ids.items() if id in range(len(tokens))}

    def get_settings(self) -> Options:
        if list(self.templates) == ["default"]:
            return {"chat_template": self.templates["default"]}
        return {"chat_template": self.templates} if self.templates else {}

    def chat(self, input: Input, outputs: Collection[str] = ()) -> Outputs:
        uses_tool_template = input.options.get("tools") is not None and "tool_use" in self.templates
        name = input.options.get("chat_template") or ("tool_use" if uses_tool_template else "default")
        if name == "default" and name not in self.templates:
            raise Unsupported("the tokenizer has no chat template")
        return super().chat(input.with_options(chat_template=self.templates.get(name, name)), outputs)

    @property
    def notes(self) -> Sequence[str]:
        return ["only the chat template of the GGUF file is read"]
