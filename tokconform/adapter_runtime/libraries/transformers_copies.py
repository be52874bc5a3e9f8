"""The methods of the transformers adapter that copy, save and modify the tokenizer."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import transformers

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inputs import AddedToken, Options
from tokconform.adapter_runtime.interface.vocabulary import SPECIAL_TOKEN_ROLES
from tokconform.adapter_runtime.large_models import copy_with_model, find_large_backend
from tokconform.adapter_runtime.libraries.transformers_languages import TransformersLanguages
from tokconform.adapter_runtime.signatures import get_parameters

_SETTING_NAMES = (
    *("padding_side", "truncation_side", "model_max_length", "chat_template", "split_special_tokens"),
    *("clean_up_tokenization_spaces", "add_prefix_space", "add_bos_token", "add_eos_token"),
)
IS_VERSION_4 = transformers.__version__.startswith("4.")
_EXTRA_TOKENS_KEY = "additional_special_tokens" if IS_VERSION_4 else "extra_special_tokens"
_CHAT_TEMPLATE = "{% for message in messages %}{{ message['role'] }}: {{ message['content'] }}{% endfor %}"


class TransformersCopies(TransformersLanguages):
    restores_with_args = True

    def __init__(self, tokenizer: Any, args: Options | None = None) -> None:
        self.wrapped = tokenizer
        self._args = args
        self.has_library_constructor = type(tokenizer).__init__.__module__.startswith("transformers.")

    def get_settings(self) -> Options:
        tokens_map = self.wrapped.special_tokens_map
        token_names = [f"{role}_token" for role in SPECIAL_TOKEN_ROLES if f"{role}_token" in tokens_map]
        names = [*_SETTING_NAMES, *token_names]
        settings = {name: getattr(self.wrapped, name) for name in names if hasattr(self.wrapped, name)}
        return {**settings, **self._get_language_settings()}

    def saved_settings(self) -> Collection[str]:
        """Return the settings that `save_pretrained` persists. Most persist only if set by a loader argument."""
        init_kwargs = self.wrapped.init_kwargs
        init_settings = ("padding_side", "truncation_side", "clean_up_tokenization_spaces", "split_special_tokens")
        unchanged_settings = [name for name in init_settings if init_kwargs.get(name) == getattr(self.wrapped, name)]
        return ["chat_template", "model_max_length", "pad_token", *unchanged_settings, *self.language_codes]

    def get_alternative_settings(self) -> Options:
        settings = self.get_settings()
        alternatives: dict[str, Any] = {"model_max_length": 7}
        for name in ("padding_side", "truncation_side"):
            alternatives[name] = "right" if settings[name] == "left" else "left"
        for name in ("split_special_tokens", "clean_up_tokenization_spaces"):
            alternatives[name] = not settings.get(name)
        if not isinstance(settings.get("chat_template"), dict):  # named templates are saved as files of their own
            alternatives["chat_template"] = _CHAT_TEMPLATE
        for name in ("unk_token", "sep_token", "eos_token"):
            if settings.get(name) not in (None, settings.get("pad_token")):
                alternatives["pad_token"] = settings[name]
        used_codes = [settings[name] for name in self.language_codes]
        for name, codes in self.language_codes.items():  # each differs from the others, so that a swap shows
            alternatives[name] = next((code for code in codes if code not in used_codes), codes[0])
            used_codes.append(alternatives[name])
        return {name: value for name, value in alternatives.items() if name in settings or name == "pad_token"}

    def add_tokens(self, tokens: Sequence[AddedToken]) -> int | None:
        added_count = 0
        for special in (False, True):
            if new_tokens := [_convert_added_token(token) for token in tokens if token.special == special]:
                added_count += self._call_add_tokens(self.wrapped.add_tokens, new_tokens, special_tokens=special) or 0
        return added_count

    def add_special_token(self, content: str, role: str) -> int | None:
        if role:
            return self.wrapped.add_special_tokens({f"{role}_token": content}) or 0
        keyword = f"replace_{_EXTRA_TOKENS_KEY}"
        if get_parameters(type(self.wrapped).add_special_tokens).keys().isdisjoint((keyword, "**")):
            raise Unsupported(f"add_special_tokens has no parameter {keyword}")
        return self.wrapped.add_special_tokens({_EXTRA_TOKENS_KEY: [content]}, **{keyword: False}) or 0

    def around(self, wrapped: Any) -> Adapter:
        return type(self)(wrapped, self._args)

    def pickled(self) -> Adapter:
        """Share a large model that was loaded from files. A model that the user's code built may not serialize."""
        backend = find_large_backend(self.wrapped) if self._args is not None else None
        # If the last id is unused, then two tokens have one id, and serialization drops one of them.
        if backend and backend.model.id_to_token(backend.get_vocab_size(with_added_tokens=False) - 1) is not None:
            with suppress(Exception):  # the class's `__getstate__` may replace a custom component
                return self.around(copy_with_model(self.wrapped, backend))
        return super().pickled()

    def save(self, directory: str) -> None:
        try:
            self.wrapped.save_pretrained(directory)
        except NotImplementedError as error:
            raise Unsupported("the tokenizer does not implement save_vocabulary") from error

    def restore(self, directory: str, **args: Any) -> Adapter:
        return type(self)(type(self.wrapped).from_pretrained(directory, **args), args)

    def variant_args(self) -> Options:
        args = {**self.get_alternative_settings(), "pad_token": "zqpad", _EXTRA_TOKENS_KEY: ["zqextra"]}
        args = {name: value for name, value in args.items() if not self._is_set_by_constructor(name)}
        args.update(padding_side="left", truncation_side="left")  # a class may insist on the left, but not the right
        for name, default in self._get_constructor_flags().items():
            args[name] = not self.wrapped.init_kwargs.get(name, getattr(self.wrapped, name, default))
        return args

    def _is_set_by_constructor(self, name: str) -> bool:
        """Return whether a subclass's constructor uses `name` without declaring it, and so may override it."""
        for cls in type(self.wrapped).__mro__:
            code = getattr(vars(cls).get("__init__"), "__code__", None)
            if code is None or cls.__module__.startswith("transformers.tokenization_"):
                continue
            keywords = [keyword for value in code.co_consts if isinstance(value, tuple) for keyword in value]
            is_parameter = name in get_parameters(vars(cls)["__init__"])
            if name in (*code.co_names, *code.co_consts, *keywords) and not is_parameter:
                return True
        return False


def _convert_added_token(token: AddedToken) -> Any:
    """Return `token` as a string if it has the default flags, because most callers pass strings to `add_tokens`."""
    if token == AddedToken(token.content, normalized=True):
        return token.content
    return transformers.AddedToken(**asdict(token))
