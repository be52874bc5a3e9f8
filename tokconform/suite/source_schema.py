"""The schema of a suite's `tokenizer` and `reference`."""

from collections import Counter
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.declared_normalizer import get_declared_normalizer
from tokconform.adapter_runtime.errors import LoadError
from tokconform.source import Source
from tokconform.suite.nodes import Document, Node, is_list, is_mapping
from tokconform.suite.option_schema import ENTITY_VOCAB, KEYWORD_ARGUMENTS
from tokconform.suite.types import NONBLANK_TEXT, TEXT, TEXT_LIST, Converted, Either, ListOf, Record, allow_null


def _create_source(values: dict[str, Any], node: Node, document: Document) -> Source:
    if ("load" in values) == ("vocab" in values):
        raise ValueError("a tokenizer needs either 'load' or 'vocab'.")
    if "class" in values and values.get("load", "").lower().startswith("py:"):
        raise ValueError("'class' names a transformers class, and has no effect on a py: spec.")
    if "merges" in values and "vocab" not in values:
        raise ValueError("'merges' requires 'vocab'.")
    for token, count in Counter(values.get("vocab", ())).items():
        if count > 1:
            raise ValueError(f"the token {token!r} is in 'vocab' {count} times.")
    args = values.get("args") or {}
    if "entity_vocab" in values and "entity_vocab" in args:
        raise ValueError("'entity_vocab' is also under 'args'.")
    if entities := values.get("entity_vocab"):
        if not isinstance(entities, dict):
            entities = {name: index for index, name in enumerate(entities)}
        args["entity_vocab"] = entities
    base_directory = Path(document.path).parent
    vocab, merges, normalizer = map(values.get, ("vocab", "merges", "normalizer"))
    return Source(values.get("load", ""), args, base_directory, values.get("class", ""), vocab, merges, normalizer)


def _validate_reference(source: Source, *_: Any) -> Source:
    if source.normalizer is not None:
        raise ValueError("'normalizer' is for the properties of 'tokenizer', and has no effect on a reference.")
    return source


def _validate_normalizer(name: str, *_: Any) -> str:
    if not name.lower().startswith("py:"):  # parsing a suite must not execute user code
        try:
            get_declared_normalizer(name)
        except LoadError as error:
            raise ValueError(str(error)) from None
    return name


def _validate_merge(merge: str, *_: Any) -> str:
    if len(merge.split(" ")) != 2:
        raise ValueError(f"a merge must be two tokens separated by one space, not {merge!r}.")
    return merge


_SOURCE_MAPPING = Record(
    {
        "load": (NONBLANK_TEXT, "A tokenizer spec. Paths are relative to the suite."),
        "class": (NONBLANK_TEXT, "The transformers class that loads the tokenizer."),
        "args": (allow_null(KEYWORD_ARGUMENTS), "Arguments for the loader or factory."),
        "normalizer": (
            Converted(TEXT, _validate_normalizer),
            "The expected normalization: none, steps such as NFC+lowercase, or py:module:name.",
        ),
        "vocab": (TEXT_LIST, "An inline vocabulary, instead of 'load'. The id of a token is its index."),
        "merges": (ListOf(Converted(TEXT, _validate_merge)), "The BPE merges of 'vocab', highest priority first."),
        "entity_vocab": (Either(is_list, TEXT_LIST, ENTITY_VOCAB), "The entity vocabulary."),
    }
)
TOKENIZER = Either(
    is_mapping,
    Converted(_SOURCE_MAPPING, _create_source),
    Converted(NONBLANK_TEXT, lambda spec, node, document: _create_source({"load": spec}, node, document)),
)
REFERENCE = Converted(TOKENIZER, _validate_reference)
