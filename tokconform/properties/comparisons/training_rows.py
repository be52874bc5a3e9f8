"""Compare two tokenizers on the rows of a training set."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import Outputs
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.chat_differences import explain_conversation, resolve_placeholders
from tokconform.comparison.pair import OutputPair, Pair
from tokconform.properties.training.checks import RowAudit
from tokconform.reference_model.chat_skeletons import create_skeleton, parse_skeleton
from tokconform.reference_model.training_rows import MalformedRow, parse_examples
from tokconform.triage.bisection import map_supported_texts


def compare_rows(pair: Pair, texts: Sequence[str], check: str) -> tuple[list[RowAudit], list[list[OutputPair]]]:
    """Return the findings of `check` for each row of `texts`, and the outputs of both sides for its examples."""
    audits, inputs, indexes = [RowAudit({check}) for _ in texts], [], []
    for index, text in enumerate(texts):
        try:
            examples = parse_examples(json.loads(text))
        except MalformedRow:
            audits[index].skip_reason = "malformed"
            continue
        inputs += [example.input for example in examples]
        indexes += [index] * len(examples)

    def query_sides(batch: Sequence[Any]) -> list[OutputPair]:
        return [
            OutputPair("", *sides) for sides in zip(*pair.run_query(partial(_encode_inputs, pair), batch), strict=True)
        ]

    rows: list[list[OutputPair]] = [[] for _ in texts]
    results = map_supported_texts(query_sides, inputs) if inputs else []  # type: ignore[arg-type]
    for index, input, outputs in zip(indexes, inputs, results, strict=True):
        if outputs is None:
            audits[index].skip_reason = "unsupported"
        elif not (outputs.has_outputs or outputs.is_different):
            audits[index].skip_reason = "raised" if outputs.is_evaluated else "unjudged"
        else:
            rows[index].append(outputs)
            for finding in _describe_difference(pair, input, outputs) if outputs.is_different else ():
                audits[index].add_finding(check, finding)
    return audits, rows


def _encode_inputs(pair: Pair, side: TokenizerUnderTest, inputs: Sequence[Input]) -> list[Outputs]:
    """Return the text and the ids of each of `inputs`. A library's conversations are encoded in one batch."""
    adapter, options = side.adapter, resolve_placeholders(side, pair.new if side is pair.old else pair.old)
    has_ids = pair.old.adapter.has_vocabulary and pair.new.adapter.has_vocabulary
    if (
        has_ids
        and adapter.encodes_rendered_chat
        and adapter.has_jinja_template
        and all(input.is_chat for input in inputs)
    ):
        texts = [
            text or side.run(input)["rendered"]
            for input, text in zip(inputs, adapter.render_chats(inputs), strict=True)
        ]
        return [
            {"rendered": text, "ids": ids} for text, ids in zip(texts, side.encode_content_batch(texts), strict=True)
        ]
    rows = (side.run(input.with_options(**options)) if input.is_chat else side.run_plain(input) for input in inputs)
    return [
        {"rendered": row.get("rendered", input.text), "ids": row.get("ids", []) if has_ids else []}
        for input, row in zip(inputs, rows, strict=True)
    ]


def _describe_difference(pair: Pair, input: Input, outputs: OutputPair) -> Iterator[Finding]:
    """Yield a finding for each cause. No message quotes the row."""
    _, old, new = outputs
    if not outputs.has_outputs:
        for finding in pair.compare_exceptions(input, old, new):
            name = pair.old_name if finding.symptom.startswith("old") else "this tokenizer"
            yield Finding(input, f"only {name} raises", actual=finding.message, cause=finding.symptom)
    elif old["rendered"] != new["rendered"]:
        for cause in _list_skeleton_causes(pair, create_skeleton(input)[0]) or _list_causes(pair, input):
            message = f"it renders the row differently from {pair.old_name}"
            yield Finding(input, message, old["rendered"], new["rendered"], "rendered", cause=cause)
    elif pair.allowed_ids.isdisjoint(new["ids"]):
        message = f"it encodes the same text to other ids than {pair.old_name}"
        yield Finding(input, message, old["ids"], new["ids"], "ids", cause="encoding")


@lru_cache(maxsize=2000)
def _list_skeleton_causes(pair: Pair, skeleton: str) -> list[str]:
    return _list_causes(pair, parse_skeleton(skeleton))


def _list_causes(pair: Pair, input: Input) -> list[str]:
    try:
        findings, renderings = explain_conversation(pair, input)
    except Unsupported:
        return ["rendered"]
    return [finding.cause for finding in findings] + (["rendered"] if renderings.distance else [])
