"""The adapter for a bare chat template, which renders conversations as transformers does and has no vocabulary."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import jinja2

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.libraries.jinja_environment import REASONING_FIELDS, render_template
from tokconform.adapter_runtime.outputs import Outputs

_UNSUPPORTED_OPTIONS = ("continue_final_message", "truncation", "max_length", "padding", "return_tensors")


class JinjaAdapter(Adapter):
    library = "jinja2"
    has_vocabulary = False
    is_only_data = True
    type_name = "Template"

    def __init__(self, path: Path, tokens: Options) -> None:
        """`tokens` may have `bos_token` and `eos_token`. One that the template reads defaults to a placeholder."""
        self._source = path.read_text("utf-8")
        roles = [role for role in ("bos", "eos") if f"{role}_token" in self._source]
        self.special_tokens = {role: str(tokens.get(f"{role}_token", f"<|{role}|>")) for role in roles}
        self.chat_options = {"tools", "documents", "chat_template", "add_generation_prompt"}
        if re.search(r"\{%[-+]?\s*generation\b", self._source):
            self.chat_options.add("return_assistant_tokens_mask")

    def _raise_unsupported(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise Unsupported("a bare chat template has no vocabulary")

    call = get_vocab = decode = _raise_unsupported

    def get_settings(self) -> Options:
        return {"chat_template": self._source}

    def set_settings(self, settings: Options) -> None:
        raise Unsupported("a bare chat template has no settings")

    def chat(self, input: Input, outputs: Collection[str] = ()) -> Outputs:
        for name in _UNSUPPORTED_OPTIONS:
            if input.options.get(name):
                raise Unsupported(f"a bare chat template has no option {name!r}")
        variables = {**{f"{role}_token": token for role, token in self.special_tokens.items()}, **input.options}
        source = variables.pop("chat_template", None) or self._source
        returns_spans = variables.pop("return_assistant_tokens_mask", False)
        rendered, spans = render_template(source, list(map(_normalize_message, input.messages or ())), variables)
        if returns_spans:
            return {"rendered": rendered, "generation_spans": [(span.start, span.stop) for span in spans]}
        return {"rendered": rendered}

    @property
    def notes(self) -> Sequence[str]:
        tokens = "".join(f", and {role}_token is {token}" for role, token in self.special_tokens.items())
        return [f"a bare chat template gets only the checks that need no vocabulary{tokens}"]

    @property
    def versions(self) -> Mapping[str, str]:
        return {"jinja2": jinja2.__version__}


def _normalize_message(message: Mapping[str, Any]) -> dict[str, Any]:
    """Remove the null fields, and copy the reasoning to the names that templates read, as transformers 5 does."""
    fields = {key: value for key, value in message.items() if value is not None}
    if name := next((name for name in REASONING_FIELDS if name in fields), None):
        return {"thinking": fields[name], **fields, "reasoning_content": fields[name]}
    return fields
