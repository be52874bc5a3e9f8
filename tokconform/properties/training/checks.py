"""The checks of a training set, and the outcome of one row."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest

CONTENT, IDS, MASK = "training-content", "training-ids", "training-mask"
PROMPTS, PREFIX, LENGTH = "training-prompts", "training-prefix", "training-length"
PROMISES = frozendict(
    {
        CONTENT: "Everything in a row reaches the model undamaged, and no message has a control token.",
        IDS: "Every id is in the vocabulary, each label is its token's id, and BOS is not doubled.",
        MASK: "Each row trains an answer through its stop token, and no padding.",
        PROMPTS: "The labels or the mask of a tokenized conversation exclude its prompts.",
        PREFIX: "A prompt's ids are a prefix of the training ids, and the sides of a pair share them.",
        LENGTH: "Truncation keeps each answer and its stop token, and the sides of a pair differ.",
    }
)


@dataclass(frozen=True)
class TrainingSequence:
    """The ids that the model receives for one example, before truncation and without padding."""

    ids: list[int]
    trained: Sequence[range]
    answers: Sequence[range]
    """The tokens that the model must generate, through the stop token."""


@dataclass
class RowAudit:
    checks: set[str] = field(default_factory=lambda: {CONTENT, IDS, MASK})
    """The checks that apply to the row."""
    findings: dict[tuple[str, str], Finding] = field(default_factory=dict)
    """The first finding for each check and cause. Its message does not quote the row, but its values may."""
    sequences: list[TrainingSequence] = field(default_factory=list)
    skip_reason: str = ""
    byte_count: int = 0

    def add_finding(self, check: str, finding: Finding) -> None:
        self.checks.add(check)
        self.findings.setdefault((check, finding.cause), finding)

    def add_failure(self, check: str, cause: str, message: str) -> None:
        self.add_finding(check, Finding(Input(), message, cause=cause))


def check_doubled_bos(tokenizer: TokenizerUnderTest, ids: list[int], audit: RowAudit) -> None:
    """If BOS is also EOS, two of them separate packed examples, so only the start counts."""
    special_ids = tokenizer.adapter.special_ids
    bos_id = special_ids.get("bos")
    if bos_id is not None and ids.count(bos_id) > 1:
        indexes = range(1 if bos_id == special_ids.get("eos") else len(ids) - 1)
        if any(ids[index] == ids[index + 1] == bos_id for index in indexes):
            message = "BOS is doubled. A text that has BOS must be encoded with add_special_tokens=False"
            audit.add_failure(IDS, "doubled-bos", message)


def check_truncation(sequence: TrainingSequence, stop_ids: frozenset[int], max_length: int, audit: RowAudit) -> None:
    """Check the first `max_length` tokens of `sequence`."""
    audit.checks.add(LENGTH)
    end = sequence.answers[-1].stop if sequence.answers else 0
    if end > 1 and sequence.ids[end - 2] in stop_ids:  # a mask may include the newline after the stop token
        end -= 1
    if end <= max_length:
        return
    cause, subject = "answer-truncated", "the end of an answer"
    if sequence.answers[0].start >= max_length:
        cause, subject = "all-answers-truncated", "every trained token"
    elif end == max_length + 1 and sequence.ids[max_length] in stop_ids:
        cause, subject = "stop-token-truncated", "the stop token"
    message = f"truncating {len(sequence.ids):,} tokens to {max_length:,} removes {subject}"
    audit.add_failure(LENGTH, cause, message)
