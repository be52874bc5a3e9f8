"""Recognize what a tokenizer does wrong, where the trigger of a failure is misleading or one of many."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Literal, NamedTuple

from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.findings import Finding, get_cause_kind, merge_findings
from tokconform.adapter_runtime.inference.token_text import remove_whitespace
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.triage.shrinking import replace_text

NORMAL_FORMS: tuple[Literal["NFC", "NFD", "NFKC", "NFKD"], ...] = ("NFC", "NFD", "NFKC", "NFKD")
_LENGTH_LABEL = re.compile(r"(?<=[:+])long-(word|text)(?=\+|$)")
_INCIDENTAL_LABELS = re.compile(r"(?<=:)((empty|ascii|alphabetic|alphanumeric|lowercase|long-word|long-text)\+)+")
"""These only describe the texts of an example, if the same call fails on plain words too."""
_SPECIAL_TOKEN = re.compile(r"<[^\s<>]+>|\[[^\s\[\]]+\]")
MAX_LITERAL_LENGTH = 64


class _Transform(NamedTuple):
    name: str
    apply: Callable[[str], str]
    witness: str
    """A text that tells this transform from the others, and from a bug that affects only some of its characters."""


def _remove_accents(text: str) -> str:
    return "".join(part for part in unicodedata.normalize("NFD", text) if unicodedata.category(part) != "Mn")


_TRANSFORMS = (
    *(_Transform(form, partial(unicodedata.normalize, form), "e\u0301ñ²") for form in NORMAL_FORMS),
    _Transform("accent-stripping", _remove_accents, "e\u0301ñ²"),
    _Transform("lowercasing", str.lower, "AÉß"),
    _Transform("case-folding", str.casefold, "AÉß"),
    _Transform("whitespace-stripping", str.strip, "\t a \n"),
    _Transform("whitespace-stripping", str.lstrip, "\t a \n"),
    _Transform("whitespace-stripping", str.rstrip, "\t a \n"),
    _Transform("whitespace-collapsing", lambda text: " ".join(text.split()), "  a \n a  "),
    _Transform("whitespace-collapsing", partial(re.sub, r"\s+", " "), "  a \n a  "),
)
_DESCRIPTIVE_TRIGGERS = frozendict(
    {
        "lowercasing": "uppercase",
        "case-folding": "uppercase",
        "whitespace-stripping": "whitespace",
        "whitespace-collapsing": "whitespace",
    }
)
"""For a transform, a trigger that describes it well enough to name all of its failures."""
_SYMPTOMS = ("inserted-spaces", "replacement-character", "undecoded-byte-tokens")
_MIN_SYMPTOM_CAUSE_COUNT = 3
"""Different bugs may share a symptom, so it replaces the triggers only if there are this many."""


class MechanismFinder:
    """Determines the mechanism of a finding by evaluating variants of its input.

    `evaluate_input` returns the findings for an input, or None if it was not evaluated.
    """

    def __init__(
        self, evaluate_input: Callable[[Input], Sequence[Finding] | None], tokenizer: TokenizerUnderTest
    ) -> None:
        self._evaluate_input, self._tokenizer = evaluate_input, tokenizer

    def find_mechanism(self, example: Finding) -> str:
        """Return a cause that names the mechanism of `example`, which is shrunk and has a cause, or else ""."""
        if cause := self.find_shared_mechanism(example.cause, [example]):
            return cause
        if self._is_token_case_variant(example):
            return f"{get_cause_kind(example.cause)}:case-variant-of-added-token"
        if _LENGTH_LABEL.search(example.cause) and (label := self._classify_long_input(example)):
            return _LENGTH_LABEL.sub(label, example.cause)
        return ""

    def find_shared_mechanism(self, cause: str, findings: Sequence[Finding]) -> str:
        """Return a cause that names the transform or symptom of all `findings`, which may be unshrunk, or else ""."""
        kind = get_cause_kind(cause)
        name = self._find_transform_or_symptom(findings[0], kind)
        if name and all(self._find_transform_or_symptom(finding, kind) == name for finding in findings[1:]):
            return f"{kind}:{name}"
        return ""

    def _find_transform_or_symptom(self, finding: Finding, kind: str) -> str:
        if not finding.input.is_single_text_only or finding.expected is None:
            return ""
        for transform in _TRANSFORMS:
            if direction := self._get_direction(transform, finding, kind):
                witnesses = self._list_findings(Input(transform.witness), kind)
                if any(self._get_direction(transform, witness, kind) == direction for witness in witnesses):
                    return f"{direction}-{transform.name}"
        return self._find_symptom(finding)

    def _get_direction(self, transform: _Transform, finding: Finding, kind: str) -> str:
        """Return whether the tokenizer `applies` or `omits` the transform, or "" if neither explains `finding`."""
        text, expected, actual = finding.input.texts[0], finding.expected, finding.actual
        transformed = transform.apply(text)
        if transformed == text or self._list_findings(Input(transformed), kind):
            return ""
        if isinstance(expected, str) and isinstance(actual, str):
            if transform.apply(expected) == actual:
                return "applies"
            return "omits" if transform.apply(actual) == expected else ""
        encodings = self._list_encodings(transformed) if finding.output == "ids" else []
        if actual in encodings:
            return "applies"
        return "omits" if expected in encodings else ""

    def _find_symptom(self, finding: Finding) -> str:
        expected, actual = finding.expected, finding.actual
        if finding.output == "ids":
            encodings = self._list_encodings("\ufffd")
            if actual not in encodings or set(encodings[0]) <= {self._tokenizer.tokens.unknown_id}:
                return ""  # any removed or unknown character has the same ids
            return "replacement-character"
        if not (isinstance(expected, str) and isinstance(actual, str)):
            return ""
        if actual.count("\ufffd") > expected.count("\ufffd"):
            return "replacement-character"
        if actual.count("<0x") > expected.count("<0x"):
            return "undecoded-byte-tokens"
        has_more_spaces = len(actual) - len(expected) == actual.count(" ") - expected.count(" ") > 0
        return "inserted-spaces" if has_more_spaces and remove_whitespace(actual) == remove_whitespace(expected) else ""

    def _is_token_case_variant(self, finding: Finding) -> bool:
        text, tokens = finding.input.text or "", self._tokenizer.reserved_tokens.texts
        if len(text) < 3 or not finding.input.is_single_text_only or text in tokens:
            return False
        return text.casefold() in map(str.casefold, tokens)

    def _classify_long_input(self, finding: Finding) -> str:
        """Return the label for an input that did not shrink to a few characters, or "" if its label is right."""
        input, kind = finding.input, get_cause_kind(finding.cause)
        long_labels = [match[0] for match in _LENGTH_LABEL.finditer(finding.cause)]
        if len(long_labels) > 1:
            return ""
        if input.is_single_text_only and (change := self._find_special_id_change(finding)):
            return f"{change}-special-token"
        index, text = max(enumerate(input.texts), key=lambda item: len(item[1]))
        word = self._tokenizer.tokens.sample_word
        spaced_texts = (re.sub("(?s)(.{7}).(?=.)", r"\1 ", text), " ".join([word] * len(text)))
        is_literal = len(text) <= MAX_LITERAL_LENGTH and len(set(text)) > len(text) / 3
        for spaced_text in spaced_texts[1:] if is_literal else spaced_texts:
            if spaced_text != text and self._list_findings(replace_text(input, index, spaced_text), kind):
                return "long-text"
        if text.isspace():
            return "long-whitespace"
        if not (is_literal and input.is_single_text_only) or self._list_findings(Input(word[0] * len(text)), kind):
            return ""
        return _describe_token_change(finding) if _SPECIAL_TOKEN.search(text) else "specific-text"

    def _find_special_id_change(self, finding: Finding) -> str:
        """Return `dropped`, `doubled` or `extra` if the ids of `finding` differ only in their special tokens."""
        expected, actual = finding.expected, finding.actual
        if finding.output != "ids" or not (isinstance(expected, list) and isinstance(actual, list)):
            return ""
        special_ids = [*self._tokenizer.tokens.control_ids, *self._tokenizer.adapter.special_ids.values()]
        if [id for id in expected if id not in special_ids] != [id for id in actual if id not in special_ids]:
            return ""
        unknown_id = self._tokenizer.tokens.unknown_id
        if len(actual) == len(expected) or actual.count(unknown_id) != expected.count(unknown_id):
            return ""
        if len(actual) < len(expected):
            return "dropped"
        return "doubled" if set(actual) == set(expected) else "extra"

    def _list_findings(self, input: Input, kind: str) -> list[Finding]:
        findings = self._evaluate_input(input) or ()
        return [finding for finding in findings if get_cause_kind(finding.kind) == kind]

    def _list_encodings(self, text: str) -> list[list[int]]:
        """Return the ids of `text` without and with special tokens, or nothing if the tokenizer raises."""
        if self._evaluate_input(Input(text)) is not None:  # it is not known to crash the tokenizer
            with ExceptionCapture():
                return [self._tokenizer.encode_content(text), self._tokenizer.ids_of(text)]
        return []


def _describe_token_change(finding: Finding) -> str:
    """Return the label for a finding whose text spells a special token that the tokenizer does not declare."""
    expected, actual = finding.expected, finding.actual
    if isinstance(expected, str) and isinstance(actual, str):
        if actual == _SPECIAL_TOKEN.sub("", expected):
            return "dropped-special-token"
        if len(_SPECIAL_TOKEN.findall(actual)) > len(_SPECIAL_TOKEN.findall(expected)):
            return "doubled-special-token"
    elif finding.output == "ids" and isinstance(expected, list) and isinstance(actual, list):
        if len(actual) < len(expected) and set(actual) <= set(expected):
            return "dropped-special-token"
        if len(actual) > len(expected):
            return "doubled-special-token" if set(actual) == set(expected) else "split-special-token"
    return "special-token"


def is_literal_mechanism(cause: str) -> bool:
    """Return whether `cause` names a failure on one particular text, whose length is irrelevant."""
    return cause.endswith(("special-token", "specific-text", "case-variant-of-added-token"))


def merge_by_mechanism(findings: Iterable[Finding]) -> list[Finding]:
    """Return one finding for each cause, after naming the causes for their `mechanism` where that is clearer."""
    findings_by_mechanism = defaultdict(list)
    for finding in findings:
        findings_by_mechanism[finding.mechanism].append(finding)
    findings_by_cause = defaultdict(list)
    for mechanism, group in findings_by_mechanism.items():
        cause = _choose_cause(mechanism, {finding.cause for finding in group})
        for finding in group:
            findings_by_cause[cause or finding.cause].append(_rename_cause(finding, cause or finding.cause))
    for cause in list(findings_by_cause):
        general_cause = _INCIDENTAL_LABELS.sub("", cause)
        is_call = not findings_by_cause[cause][0].input.is_single_text_only
        if is_call and general_cause != cause and general_cause in findings_by_cause:
            group = findings_by_cause.pop(cause)
            findings_by_cause[general_cause] += [_rename_cause(finding, general_cause) for finding in group]
    return [_merge_counts(group) for group in findings_by_cause.values()]


def _choose_cause(mechanism: str, causes: set[str]) -> str:
    """Return the cause of all findings with `mechanism`, or "" if they keep their `causes`."""
    kind, _, name = mechanism.partition(":")
    if name in _SYMPTOMS and len(causes) < _MIN_SYMPTOM_CAUSE_COUNT:
        return ""
    if trigger := _DESCRIPTIVE_TRIGGERS.get(name.partition("-")[2]):
        if len(causes) == 1:
            return ""
        if f"{kind}:{trigger}" in causes:
            return f"{kind}:{trigger}"
    return mechanism


def _rename_cause(finding: Finding, cause: str) -> Finding:
    if cause == finding.cause:
        return finding
    return replace(finding, cause=cause, former_causes=finding.former_causes or (finding.cause,))


def _merge_counts(findings: Sequence[Finding]) -> Finding:
    return replace(reduce(merge_findings, findings), count=sum(finding.count for finding in findings))
