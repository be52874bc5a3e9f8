"""The schema of a suite's recorded baseline: `known_failures` and `fingerprint`."""

from typing import Any

from tokconform.generators.effort import EFFORTS
from tokconform.suite.digests import PARTS, VERSION
from tokconform.suite.model import Fingerprint, KnownFailure, Observation
from tokconform.suite.nodes import Document, Node
from tokconform.suite.types import (
    INTEGER,
    NONBLANK_TEXT,
    TEXT,
    Choice,
    Converted,
    Record,
    allow_null,
    build_version_type,
)


def _create_known_failure(values: dict[str, Any], node: Node, document: Document) -> KnownFailure:
    if "observed" in values and not values.get("cause"):
        raise ValueError("'observed' describes one cause. Add 'cause', or remove 'observed' to cover the whole check.")
    return KnownFailure(**values, location=document.locate_node(node))


def _create_fingerprint(values: dict[str, Any] | None, node: Node, document: Document) -> Fingerprint:
    values = values or {"version": VERSION}
    for key in ("files", "evaluated"):
        if key in values and values["version"] == 1:
            raise ValueError(f"a fingerprint of version 1 has no {key!r}. Record it again with --overwrite.")
    non_null_values = {key: value for key, value in values.items() if value is not None}
    return Fingerprint(**non_null_values, location=document.locate_node(node))


_OBSERVATION = Converted(
    Record(
        {
            "effort": (Choice(*EFFORTS), "The effort of the run that recorded the failure."),
            "seed": (INTEGER, "The seed of that run."),
            "count": (INTEGER, "The number of fixed probe inputs that failed with this cause."),
            "digest": (TEXT, "A digest of those inputs, or of a case's actual value."),
        },
        required=("digest",),
    ),
    lambda values, *_: Observation(**values),
)
KNOWN_FAILURE = Converted(
    Record(
        {
            "check": (TEXT, "The property's id, or the case's name."),
            "reason": (TEXT, "The reason why the failure is accepted."),
            "cause": (NONBLANK_TEXT, "The cause that a finding prints. If set, the entry matches only that cause."),
            "observed": (_OBSERVATION, "Written by `record --baseline`. A failure that exceeds it is a new failure."),
        },
        required=("check", "reason"),
    ),
    _create_known_failure,
)

_TEXT_MAPPING = Record(get_additional_type=lambda _: TEXT)
_FINGERPRINT_MAPPING = Record(
    {
        "version": (build_version_type("fingerprint version", VERSION), "The version of the fingerprint: 1, 2 or 3."),
        "library": (TEXT, "The library that loaded the tokenizer."),
        "versions": (_TEXT_MAPPING, "The version of each library that was used."),
        "revision": (TEXT, "The model's commit on the Hugging Face Hub."),
        "parts": (Record(dict.fromkeys(PARTS, (TEXT, "A digest."))), "Digests of the tokenizer's behavior."),
        "files": (allow_null(_TEXT_MAPPING), "Digests of the entries in the tokenizer's files, by file and key."),
        "evaluated": (
            allow_null(Record(get_additional_type=lambda _: Choice(*EFFORTS))),
            "The properties that must be evaluated, each with the minimum effort at which that applies.",
        ),
    },
    required=("version", "library", "parts"),
)
FINGERPRINT = Converted(allow_null(_FINGERPRINT_MAPPING), _create_fingerprint)
