"""The loaders of the schemes that run in this process.

A loader imports its library only when called, because the import is slow and the library may not be installed.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.errors import LoadError
from tokconform.adapter_runtime.inputs import Options
from tokconform.adapter_runtime.interpreter import is_module_installed
from tokconform.adapter_runtime.loading.directories import list_native_files
from tokconform.adapter_runtime.loading.file_formats import SCHEMES_BY_SUFFIX, get_file_scheme
from tokconform.adapter_runtime.loading.spec import TokenizerSpec
from tokconform.adapter_runtime.python_spec import load_object

_HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?(@.+)?")


@dataclass(frozen=True)
class Loader:
    load: Callable[[TokenizerSpec, Options], Any]
    library: str = ""
    """The module that `load` requires."""
    packages: str = ""
    """The arguments of `pip install`, if they differ from `library`."""
    accepted_args: Sequence[str] | None = ()
    """The names of the loader arguments, or None if any argument is forwarded to the tokenizer."""
    can_resolve_name: Callable[[str], bool] = lambda target: True
    """Whether `load` accepts a target that is not an existing file or directory."""

    def require_library(self) -> None:
        if self.library and not is_module_installed(self.library):
            packages = self.packages or self.library
            raise LoadError(f"the loader needs {packages.split()[0]}. Install it with: pip install {packages}")

    def validate_args(self, args: Options) -> None:
        if self.accepted_args is None:
            return
        if unknown_names := [name for name in args if name not in self.accepted_args]:
            accepted_names = ", ".join(self.accepted_args) or "none"
            raise LoadError(f"unknown loader arguments: {', '.join(unknown_names)} (accepted: {accepted_names})")
        if "timeout" in args and not (type(args["timeout"]) in (int, float) and args["timeout"] > 0):
            raise LoadError(f"timeout must be a positive number of seconds, not {args['timeout']!r}")


def _is_valid_hub_name(name: str) -> bool:
    return not name.lower().endswith(".json") and bool(_HUB_NAME.fullmatch(name))


def _load_transformers(spec: TokenizerSpec, args: Options) -> Any:
    """Use `spec.args`, because `args` omits `trust_remote_code`."""
    if spec.vocab is None and spec.path:
        if spec.path.is_file():
            suffixes = ", ".join(SCHEMES_BY_SUFFIX)
            raise LoadError(
                f"unknown file extension: a tokenizer file ends in {suffixes}, and a suite in .tok.yaml. "
                "Name a tokenizer in Python as py:FILE:NAME, and data as TOKENIZER --corpus FILE"
            )
        # An explicit class or remote code may read files that AutoTokenizer does not discover.
        has_custom_class = spec.class_name or spec.args.get("trust_remote_code")
        if not has_custom_class and (paths := list_native_files(spec.path)):
            raise LoadError(
                f"transformers cannot load this directory. Specify the file: {' or '.join(map(str, paths))}"
            )

    from tokconform.adapter_runtime.libraries.transformers_loading import load_inline_vocabulary, load_pretrained

    if spec.vocab is not None:
        return load_inline_vocabulary(spec.vocab, spec.merges, spec.class_name, spec.args)
    return load_pretrained(str(spec.path or spec.target), spec.class_name, spec.args)


def _load_tokenizers(spec: TokenizerSpec, args: Options) -> Any:
    from tokconform.adapter_runtime.libraries.tokenizers import load_tokenizer

    return load_tokenizer(spec.path or spec.target)


def _load_sentencepiece(spec: TokenizerSpec, args: Options) -> Any:
    from tokconform.adapter_runtime.libraries.sentencepiece import load_file

    return load_file(_get_model_path(spec), args)


def _load_tiktoken(spec: TokenizerSpec, args: Options) -> Any:
    if spec.file and spec.file.is_file():
        from tokconform.adapter_runtime.libraries.tiktoken import load_rank_file

        return load_rank_file(spec.file, **args)
    if get_file_scheme(Path(spec.target)):
        raise LoadError("there is no such file")
    if args:
        raise LoadError(f"only a rank file accepts the loader arguments {', '.join(args)}")

    import tiktoken

    return tiktoken.get_encoding(spec.target)


def _load_tekken(spec: TokenizerSpec, args: Options) -> Any:
    from tokconform.adapter_runtime.libraries.tekken import load_file

    return load_file(_get_model_path(spec))


def _load_gguf(spec: TokenizerSpec, args: Options) -> Any:
    assert spec.path  # `can_resolve_name` is false
    if is_module_installed("llama_cpp"):
        from tokconform.adapter_runtime.libraries.gguf import GgufAdapter

        return GgufAdapter(spec.path)
    message = "the vocabulary of a GGUF file needs llama-cpp-python. Install it with: pip install llama-cpp-python"
    adapter = _load_gguf_template(spec.path, message)
    adapter.vocabulary_error = f"{message}. To evaluate only the chat template, name the file as jinja:{spec.target}"
    return adapter


def _load_gguf_template(path: Path, missing_template_message: str) -> Any:
    from tokconform.adapter_runtime.libraries.gguf_template import GgufTemplateAdapter

    if not (adapter := GgufTemplateAdapter(path)).templates:
        raise LoadError(missing_template_message)
    return adapter


def _load_jinja(spec: TokenizerSpec, args: Options) -> Any:
    from tokconform.adapter_runtime.libraries.jinja import JinjaAdapter

    assert spec.path  # `can_resolve_name` is false
    if spec.path.suffix.lower() == ".gguf":
        return _load_gguf_template(spec.path, "the file has no tokenizer.chat_template")
    return JinjaAdapter(spec.path, args)


def _load_python_object(spec: TokenizerSpec, args: Options) -> Any:
    return load_object(spec.target, spec.base, args)


def _get_model_path(spec: TokenizerSpec) -> Path:
    assert spec.path  # `can_resolve_name` is false
    return spec.file or spec.path


LOCAL_LOADERS = {
    "hf": Loader(
        _load_transformers,
        "transformers",
        "transformers jinja2 protobuf sentencepiece",
        accepted_args=None,
        can_resolve_name=_is_valid_hub_name,
    ),
    "tokenizers": Loader(_load_tokenizers, "tokenizers", can_resolve_name=_is_valid_hub_name),
    "spm": Loader(_load_sentencepiece, "sentencepiece", accepted_args=None, can_resolve_name=lambda target: False),
    "tiktoken": Loader(
        _load_tiktoken, "tiktoken", accepted_args=("pattern", "special_tokens"), can_resolve_name=_is_valid_hub_name
    ),
    "tekken": Loader(_load_tekken, "mistral_common", "mistral-common", can_resolve_name=lambda target: False),
    "py": Loader(_load_python_object, accepted_args=None),
    "gguf": Loader(_load_gguf, can_resolve_name=lambda target: False),
    "jinja": Loader(_load_jinja, "jinja2", accepted_args=("bos_token", "eos_token"), can_resolve_name=lambda _: False),
}
