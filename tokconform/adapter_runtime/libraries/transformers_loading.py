"""Load a transformers tokenizer, and select the adapter for its backend."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import transformers

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import LoadError, format_suggestion
from tokconform.adapter_runtime.inputs import Options
from tokconform.adapter_runtime.libraries.loader_arguments import reject_unknown_arguments
from tokconform.adapter_runtime.libraries.transformers import TransformersAdapter
from tokconform.adapter_runtime.libraries.transformers_inputs import CustomCallAdapter
from tokconform.adapter_runtime.signatures import get_parameters

_MISTRAL_MODULE = "transformers.tokenization_mistral_common"


def create_adapter(tokenizer: Any, args: Options | None = None) -> Adapter:
    """Return the adapter for `tokenizer`. `args` are its loader arguments, or None if they are unknown."""
    if isinstance(tokenizer, getattr(sys.modules.get(_MISTRAL_MODULE), "MistralCommonBackend", ())):
        from tokconform.adapter_runtime.libraries.mistral import MistralCommonAdapter  # an optional dependency

        return MistralCommonAdapter(tokenizer, args)
    if type(tokenizer).__call__ is not transformers.PreTrainedTokenizerBase.__call__:
        return CustomCallAdapter(tokenizer, args)
    return TransformersAdapter(tokenizer, args)


def load_pretrained(name: str, class_name: str, args: Options) -> Adapter:
    """Load `name`, which is a directory or a Hub repository with an optional `@revision`."""
    tokenizer_class = _get_tokenizer_class(class_name or "AutoTokenizer")
    if "@" in name and not Path(name).exists():
        name, revision = name.rsplit("@", 1)
        args = {**args, "revision": revision}
    kwargs = {"trust_remote_code": False, **args}
    with tempfile.TemporaryDirectory() as directory:
        if "entity_vocab" in kwargs and "entity_vocab" not in get_parameters(tokenizer_class.__init__):
            path = Path(directory, "entity_vocab.json")
            path.write_text(json.dumps(kwargs.pop("entity_vocab")), "utf-8")
            kwargs["entity_vocab_file"] = str(path)
        tokenizer = tokenizer_class.from_pretrained(name, **kwargs)
    reject_unknown_arguments(tokenizer, kwargs)
    return create_adapter(tokenizer, args)


def load_inline_vocabulary(
    vocab: Sequence[str], merges: Sequence[str] | None, class_name: str, args: Options
) -> Adapter:
    """Load a tokenizer from the `vocab` and `merges` of a suite.

    They are written to temporary files, the only input that transformers 4 and 5 interpret identically.
    """
    class_name = class_name or ("BertTokenizer" if merges is None else "GPT2Tokenizer")
    file_names = _get_tokenizer_class(class_name).vocab_files_names
    directory = tempfile.TemporaryDirectory()
    vocab_path = Path(directory.name, file_names.get("vocab_file", "vocab.json"))
    if vocab_path.suffix == ".json":
        vocab_text = json.dumps({token: id for id, token in enumerate(vocab)})
    else:
        vocab_text = "\n".join([*vocab, ""])
    vocab_path.write_bytes(vocab_text.encode())
    merges_text = "\n".join(["#version: 0.2", *(merges or ()), ""])
    Path(directory.name, file_names.get("merges_file", "merges.txt")).write_bytes(merges_text.encode())
    adapter = load_pretrained(directory.name, class_name, args)
    vars(adapter)["directory"] = directory  # deleted when the adapter is garbage-collected
    return adapter


def _get_tokenizer_class(name: str) -> Any:
    if not hasattr(transformers, name):
        raise LoadError(f"transformers has no class {name!r}.{format_suggestion(name, dir(transformers))}")
    return getattr(transformers, name)
