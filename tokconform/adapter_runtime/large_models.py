"""Copy a library's tokenizer without serializing its model, which takes seconds if the vocabulary is large."""

from __future__ import annotations

import copy
import io
import json
import pickle
import string
from collections.abc import Callable, Mapping
from typing import Any

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.pipeline import Component, Pipeline

_MIN_LARGE_SIZE = 20_000
_REDUCED_SIZE = 2_000
_EMPTY_MODEL = {"type": "BPE", "vocab": {}, "merges": []}


def find_large_backend(tokenizer: Any) -> Any:
    """Return the `tokenizers.Tokenizer` of `tokenizer` if that is of a library's own class and large, or else None."""
    is_transformers = type(tokenizer).__module__.startswith("transformers.")
    backend = vars(tokenizer).get("_tokenizer") if is_transformers else tokenizer
    is_supported = type(backend).__module__ == "tokenizers" and hasattr(backend, "encode_batch_fast")
    return backend if is_supported and backend.get_vocab_size(with_added_tokens=False) >= _MIN_LARGE_SIZE else None


def _read_stages(backend: Any) -> dict[str, Any]:
    """Return the tokenizer.json of `backend`, with an empty model and no added tokens."""
    stages = type(backend).from_str(json.dumps({"model": _EMPTY_MODEL}))
    for name in ("normalizer", "pre_tokenizer", "post_processor", "decoder"):
        if (component := getattr(backend, name)) is not None:
            setattr(stages, name, component)
    if backend.padding:
        stages.enable_padding(**backend.padding)
    if backend.truncation:
        stages.enable_truncation(**backend.truncation)
    return dict(json.loads(stages.to_str()))


def read_pipeline(backend: Any, model: Component) -> Pipeline:
    """Return the pipeline of `backend`, whose model is known to serialize as `model`."""
    tokens = [{"id": id, **token.__getstate__()} for id, token in sorted(backend.get_added_tokens_decoder().items())]
    return Pipeline(backend, {**_read_stages(backend), "added_tokens": tokens, "model": model})


def build_backend(source: Any, document: Mapping[str, Any], added_tokens: list[Any]) -> Any:
    """Return a tokenizer with the stages of `document` and with `added_tokens`, which shares the model of `source`."""
    backend = type(source).from_str(json.dumps({**document, "added_tokens": [], "model": _EMPTY_MODEL}))
    backend.model = source.model
    backend.add_tokens(added_tokens)
    return backend


def copy_with_model(tokenizer: Any, model_source: Any, copy_table: Callable[[Any], Any] = copy.copy) -> Any:
    """Return a pickled copy of `tokenizer` that shares the model of `model_source`. No library call modifies a model.

    `copy_table` copies the vocabulary and the merges that a class of transformers stores beside its backend.
    """
    backend = find_large_backend(tokenizer)
    added_tokens = [token for _, token in sorted(backend.get_added_tokens_decoder().items())]
    replacements = {id(backend): build_backend(model_source, _read_stages(backend), added_tokens)}
    for value in vars(tokenizer).values():
        if type(value) in (dict, list) and len(value) >= _MIN_LARGE_SIZE:
            replacements[id(value)] = copy_table(value)

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            return id(value) if id(value) in replacements else None

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: int) -> Any:
            return replacements[key]

    buffer = io.BytesIO()
    Pickler(buffer).dump(tokenizer)
    return Unpickler(io.BytesIO(buffer.getvalue())).load()


def copy_with_reduced_model(tokenizer: Any, pipeline: Pipeline) -> Any:
    """Return a copy of `tokenizer` whose model has only its first tokens and their characters, renumbered."""
    model = dict(pipeline.model)
    tokens = list(dict(model["vocab"]))
    kept_tokens = {*tokens[:_REDUCED_SIZE], *"".join(tokens[:_REDUCED_SIZE]), *string.printable, model.get("unk_token")}
    if model["type"] == "Unigram":
        model["vocab"] = [entry for entry in model["vocab"] if entry[0] in kept_tokens]
    elif model["vocab"][tokens[-1]] != len(tokens) - 1:
        raise Unsupported("renumbering would remove the gaps between the ids")
    else:
        model["vocab"] = {token: id for id, token in enumerate(filter(kept_tokens.__contains__, tokens))}
    if "merges" in model:
        prefix = model["continuing_subword_prefix"] or ""
        model["merges"] = [
            (first, second)
            for first, second in model["merges"][: 2 * _REDUCED_SIZE]
            if {first, second, first + second.removeprefix(prefix)} <= model["vocab"].keys()
        ]
    model_source = type(pipeline.backend).from_str(json.dumps({"model": model}))
    return copy_with_model(tokenizer, model_source, lambda table: type(table)())
