"""The audit of a training set. Each row is JSON text, and one pass over it evaluates all of these properties."""

import json
from collections.abc import Sequence
from typing import Any

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.attribution import describe_tokenizer_error, raise_if_internal_error
from tokconform.adapter_runtime.errors import ExceptionCapture, NotEvaluated, Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.check_requirements import CheckRequirements
from tokconform.generators.call_results import cache_by_owner
from tokconform.properties.registry import Clause, Property
from tokconform.properties.training.checks import CONTENT, LENGTH, PREFIX, PROMISES, RowAudit, check_truncation
from tokconform.properties.training.examples import ExampleAuditor
from tokconform.properties.training.token_ids import TokenAuditor
from tokconform.reference_model.chat_skeletons import get_text_renderer
from tokconform.reference_model.training_rows import EXAMPLE_COLUMNS, MalformedRow, parse_examples, split_batch

_UNLIMITED_LENGTH = 10**9


@cache_by_owner
def _get_auditors(tokenizer: TokenizerUnderTest) -> tuple[ExampleAuditor, TokenAuditor]:
    renderer = get_text_renderer(tokenizer)
    return ExampleAuditor(renderer), TokenAuditor(renderer)


@cache_by_owner
def find_length_limit(tokenizer: TokenizerUnderTest, max_length: int | None) -> tuple[int | None, str]:
    """Return `max_length`, or else the lowest limit of the model, and its origin."""
    if max_length:
        return max_length, "--max-length"
    limits = {"model_max_length": tokenizer.adapter.get_settings().get("model_max_length")}
    if files := tokenizer.adapter.files:
        limits |= files.get_model_values("config.json", "max_position_embeddings")
    pairs = ((limit, name) for name, limit in limits.items() if type(limit) is int and 0 < limit < _UNLIMITED_LENGTH)
    return min(pairs, default=(None, ""))


def audit_rows(tokenizer: TokenizerUnderTest, texts: Sequence[str], max_length: int | None) -> list[RowAudit]:
    """Return the audit of each row of `texts`. If the tokenizer raises, audit each row alone."""
    if not tokenizer.adapter.has_vocabulary:
        raise NotEvaluated(
            "an audit needs a vocabulary, and a bare chat template has none. Check the model's directory"
        )
    with ExceptionCapture() as capture:
        return _audit_batch(tokenizer, list(map(json.loads, texts)), max_length)
    assert capture.error
    raise_if_internal_error(capture.error)
    if len(texts) > 1:
        return [audit for text in texts for audit in audit_rows(tokenizer, [text], max_length)]
    if isinstance(capture.error, Unsupported):
        return [RowAudit(set(), skip_reason="unsupported")]
    audit, name = RowAudit(set()), type(capture.error).__name__
    description = describe_tokenizer_error(capture.error)
    audit.add_finding(
        CONTENT, Finding(Input(), f"the tokenizer raised {name}", actual=description, cause=f"raises-{name}")
    )
    return [audit]


def _audit_batch(tokenizer: TokenizerUnderTest, rows: Sequence[Any], max_length: int | None) -> list[RowAudit]:
    example_auditor, token_auditor = _get_auditors(tokenizer)
    audits, examples, sources = [RowAudit() for _ in rows], [], []
    for row, audit in zip(rows, audits, strict=True):
        journal.record_heartbeat()
        try:
            if "input_ids" not in row:
                examples += [(example, audit) for example in parse_examples(row)]
                continue
            for tokenized_row in split_batch(row):
                tokenized_row = token_auditor.remove_noncausal_labels(tokenized_row, row["has_class_label"], audit)
                token_auditor.audit_row(tokenized_row, row["blocks"], max_length, audit)
            if any(map(row.get, EXAMPLE_COLUMNS)):
                sources.append((audit, source_audit := RowAudit()))
                examples += [(example, source_audit) for example in parse_examples(row)]
        except MalformedRow as error:
            audit.checks = set()
            audit.add_failure(CONTENT, "malformed-row", str(error))
    example_auditor.audit_examples(examples)
    for audit in audits:
        for sequence in audit.sequences if max_length else ():
            assert max_length
            check_truncation(sequence, token_auditor.stop_ids, max_length, audit)
    for example, audit in examples:
        if example.side == "rejected" and len(audit.sequences) == 2:
            _check_pair(example.has_implicit_prompt and not example.input.is_chat, max_length, audit)
    for audit, source_audit in sources:  # the ids determine all but the content
        audit.findings |= {key: finding for key, finding in source_audit.findings.items() if key[0] == CONTENT}
    return audits


def _check_pair(has_unknown_prompt: bool, max_length: int | None, audit: RowAudit) -> None:
    chosen, rejected = audit.sequences
    prompts = [side.ids[: side.answers[0].start] for side in (chosen, rejected) if side.answers]
    if chosen.ids == rejected.ids:
        audit.add_failure(CONTENT, "pair-equal", "chosen and rejected have the same ids")
    elif max_length and chosen.ids[:max_length] == rejected.ids[:max_length]:
        audit.add_failure(
            LENGTH, "pair-equal-after-truncation", f"chosen and rejected are equal in their first {max_length:,} tokens"
        )
    if len(prompts) == 2 and prompts[0] != prompts[1] and not has_unknown_prompt:
        audit.add_failure(PREFIX, "pair-prompts-differ", "chosen and rejected do not share the ids of their prompt")


def _replay_row(tokenizer: TokenizerUnderTest, input: Input) -> None:
    """Audit one row again, to find the one that crashed a worker. `runner/training_evaluation.py` has the verdicts."""
    audit_rows(tokenizer, input.texts, None)


TRAINING_PROPERTIES = tuple(
    Property(
        id,
        promise,
        clauses=[Clause(_replay_row, inputs=lambda _: (), shrinks=False)],
        requirements=CheckRequirements(takes_training_rows=True, has_input_free_messages=True),
    )
    for id, promise in PROMISES.items()
)
