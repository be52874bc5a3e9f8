"""Redact corpus data from findings. Every finding on a corpus is redacted before it leaves the worker."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.probes import try_call_on_text
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.check_requirements import CheckRequirements
from tokconform.corpus.statistics import is_crash
from tokconform.generators.character_classes import classify_character, get_narrowest_class
from tokconform.triage.causes import Evaluator

_MAX_ORIGINAL_CHARACTERS = 3
_MAX_EXAMPLE_LENGTH = 256
"""Even a rewritten text reveals the lengths of its words."""


def rewrite_example(finding: Finding, evaluate: Evaluator) -> Finding:
    """Return `finding` reproduced on a masked text, or unchanged if no masked text reproduces it."""
    if not finding.input.is_single_text_only:
        return finding
    text, kind = finding.input.texts[0], replace(finding, cause="").kind
    for masked_text in _list_masked_texts(text):
        if masked_text == text:
            break
        for reproduced in evaluate([masked_text]).findings:
            if reproduced.input == Input(masked_text) and reproduced.kind in (kind, *finding.cause_names):
                return replace(
                    reproduced,
                    cause=finding.cause,
                    mechanism=finding.mechanism,
                    former_causes=finding.former_causes,
                    count=finding.count,
                    severity=finding.severity,
                    location=finding.location,
                )
    return finding


def _list_masked_texts(text: str) -> list[str]:
    """Return `text` with every character replaced by a fixed representative of its character class.

    A second variant keeps the punctuation, on which a pattern for a date or an account number depends.
    """
    if len(text) > _MAX_EXAMPLE_LENGTH:
        return []
    variants = ["".join(get_narrowest_class(character).examples for character in text)]
    if 0 < sum(classify_character(character) == "punctuation" for character in text) <= _MAX_ORIGINAL_CHARACTERS:
        variants.append(
            "".join(original if masked == "." else masked for original, masked in zip(text, variants[0], strict=True))
        )
    return variants


def redact_finding(
    finding: Finding, requirements: CheckRequirements, tokenizers: Sequence[TokenizerUnderTest]
) -> Finding:
    """Remove anything that could quote the corpus. `tokenizers` produced the expected and the actual value."""
    if is_crash(finding) and "raises-" in finding.cause:  # its message may quote any row that the tokenizer has seen
        side_prefix, _, exception_name = finding.cause.partition(":")[0].partition("raises-")
        subject = "the old tokenizer" if side_prefix else "the tokenizer"
        finding = replace(finding, message=f"{subject} raised {exception_name}")
    example, redacted = "".join(finding.input.texts), remove_finding_text(finding, requirements)
    if len(example) > _MAX_ORIGINAL_CHARACTERS and example not in _list_masked_texts(example):
        return replace(
            redacted, message=f"{redacted.message} (the example would quote the corpus; --show-text shows it)"
        )
    for value, tokenizer in zip((finding.expected, finding.actual), tokenizers, strict=True):
        if _has_extra_text(value, finding, tokenizer):
            message = f"{redacted.message} (the values may quote the corpus; --show-text shows them)"
            return replace(redacted, input_or_text=finding.input_or_text, message=message)
    return finding


def redact_error(description: str) -> str:
    """Keep the type and the location of an internal error, and drop its message."""
    return re.sub(r"(?s): .*?( \(at [\w.-]+:\d+\))?$", r"\1", description, count=1)


def _has_extra_text(value: Any, finding: Finding, tokenizer: TokenizerUnderTest) -> bool:
    """Return whether `value` contains text that is not in the example, as stored ids or a faulty cache can."""
    example = "".join(finding.input.texts)
    if finding.output == "ids" and isinstance(value, int | list):
        ids = value if isinstance(value, list) else [value]
        if (value := try_call_on_text(lambda _: tokenizer.decode_without_cleanup(ids), example)) is None:
            return not finding.input.texts or len(ids) > len(example.encode()) + 8  # room for special tokens
    if isinstance(value, list):
        value = "".join(item for item in value if isinstance(item, str))
    if not isinstance(value, str):
        return False
    example_text = unicodedata.normalize("NFKD", example).casefold()
    value_text = unicodedata.normalize("NFKD", tokenizer.reserved_tokens.pattern.sub("", value)).casefold()
    extra_count = sum(character.isalnum() and character not in example_text for character in value_text)
    return extra_count > _MAX_ORIGINAL_CHARACTERS


def remove_finding_text(finding: Finding, requirements: CheckRequirements) -> Finding:
    """Return `finding` without its input, and without its ids and tokens, which decode to the input."""
    is_message_safe = requirements.has_input_free_messages or (is_crash(finding) and finding.location)
    return Finding(
        Input(),
        finding.message if is_message_safe else "the property is violated",
        output=finding.output,
        cause=finding.cause,
        severity=finding.severity,
        affects=finding.affects,
        origin=finding.origin,
        count=finding.count,
        reason=finding.reason,
        location=finding.location,
    )
