"""The top-level schema of a suite. Both the parser and the published JSON Schema are derived from it."""

from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.memory import pause_garbage_collection
from tokconform.suite.baseline_schema import FINGERPRINT, KNOWN_FAILURE
from tokconform.suite.case_schema import CASES
from tokconform.suite.chat_schema import FORMAT_VERSION
from tokconform.suite.model import Suite
from tokconform.suite.nodes import Document, get_child, is_list
from tokconform.suite.source_schema import REFERENCE, TOKENIZER
from tokconform.suite.types import (
    NONBLANK_TEXT,
    TEXT,
    Choice,
    Converted,
    Either,
    ListOf,
    Record,
    allow_null,
    allow_one_or_more,
    attach_location,
)


def _reject_empty_list(sources: list[Any], *_: Any) -> list[Any]:
    if not sources:
        raise ValueError("the list of tokenizers is empty.")
    return sources


_TOKENIZERS = Converted(allow_one_or_more(TOKENIZER), _reject_empty_list)
_PROPERTIES = Either(
    is_list,
    ListOf(attach_location(TEXT)),
    Converted(Choice("all", "none"), lambda keyword, *_: None if keyword == "all" else []),
)
_SUITE = Record(
    {
        "format": (FORMAT_VERSION, "The version of the format: 1, or 2, in which messages have the types of JSON."),
        "tokenizer": (_TOKENIZERS, "The tokenizer to check, or a list of them. The first is the one that is recorded."),
        "properties": (_PROPERTIES, "The properties to check: all (the default), none, or a list of ids."),
        "require": (
            allow_one_or_more(attach_location(NONBLANK_TEXT)),
            "The checks that must be evaluated, by name or glob.",
        ),
        "imports": (allow_one_or_more(NONBLANK_TEXT), "Python files or modules that register custom properties."),
        "known_failures": (allow_null(ListOf(KNOWN_FAILURE)), "Expected failures, which do not fail the run."),
        "reference": (REFERENCE, "A second tokenizer, whose outputs 'tokenizer' must match."),
        "fingerprint": (FINGERPRINT, "Digests of the tokenizer. If blank, `tokconform record` fills them in."),
        "cases": (allow_null(CASES), "The golden cases."),
    }
)


def read_suite(path: Path) -> Suite:
    with pause_garbage_collection():
        return parse_document(Document.read(path))


def parse_document(document: Document) -> Suite:
    # Validate the version first, so that a newer format is not reported as an unknown key.
    if version_node := get_child(document.root, "format"):
        FORMAT_VERSION.parse_node(version_node, document, "format")
    values = _SUITE.parse_node(document.root, document, "the suite")
    if sources := values.get("tokenizer"):
        values["tokenizer"], *values["other_tokenizers"] = sources
    return Suite(
        **{key: value for key, value in values.items() if value is not None},
        own_tokenizer=values.get("tokenizer"),
        path=Path(document.path),
        location=document.locate_node(get_child(document.root, "tokenizer") or document.root),
    )


def build_json_schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A tokconform suite",
        **_SUITE.to_json_schema(),
    }
