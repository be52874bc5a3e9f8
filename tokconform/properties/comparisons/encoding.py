"""Compare how two tokenizers encode: ids, special tokens, default lengths, offsets and text pairs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.errors import NotEvaluated, Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.client import RaisedException
from tokconform.comparison.pair import Pair
from tokconform.comparison.workload import PairWorkload
from tokconform.generators.drawing import Draw
from tokconform.generators.samples import Samples
from tokconform.properties.comparisons.output_pairs import (
    compare_output,
    compare_shared_outputs,
    get_id_rows,
    get_matching_rows,
)
from tokconform.properties.registry import assume

_MIN_SUPPORTED_FRACTION = 0.5
_MIN_COMPARED_FRACTION = 0.1
"""Lower than `_MIN_SUPPORTED_FRACTION`, because a text on which both sides raise is evidence that they agree."""
_MAX_TRUNCATION_LENGTH = 300_000


def check_same_ids(pair: Pair, samples: Samples) -> Iterator[Finding]:
    comparable = samples.where(row.has_outputs or row.is_different for row in get_id_rows(pair, samples))
    yield from pair.explain_differences(get_id_rows(pair, comparable))


def _list_edge_case_texts(workload: PairWorkload) -> list[str]:
    return [text for text in workload.edge_case_texts if not journal.is_crashing_input(text)]


def list_edge_case_inputs(workload: PairWorkload) -> list[Input]:
    return [Input(batch=_list_edge_case_texts(workload))]


def list_rule_inputs(workload: PairWorkload) -> list[Input]:
    return [Input(batch=[*_list_edge_case_texts(workload), *workload.rule_texts])]


def require_coverage(pair: Pair, input: Input) -> None:
    """Raise `NotEvaluated` if too few texts of `input` can be compared to show that the two sides agree."""
    rows = call_if_supported(lambda: pair.encode_texts(input.texts))
    if rows is None or not all(row.is_evaluated for row in rows):  # one text may have discarded its whole batch
        rows = []
        for text in input.texts:
            rows += call_if_supported(partial(pair.encode_texts, [text])) or []
    text_count = len(input.texts)
    supported_rows = [row for row in rows if row.is_evaluated]
    exceptions = [row.new for row in supported_rows if not (row.has_outputs or row.is_different)]
    if len(supported_rows) < text_count * _MIN_SUPPORTED_FRACTION:
        unsupported_count = text_count - len(supported_rows)
        raise NotEvaluated(f"a side does not support {unsupported_count:,} of {text_count:,} sample texts")
    if len(supported_rows) - len(exceptions) < text_count * _MIN_COMPARED_FRACTION:
        raise NotEvaluated(
            f"both sides raise on {len(exceptions):,} of {text_count:,} sample texts ({exceptions[0].description}). "
            "If they only take a special kind of text, compare them on that with --corpus"
        )
    assume(False)  # check_same_ids has already counted these texts


def check_same_template_ids(pair: Pair, samples: Samples) -> Iterator[Finding]:
    """Compare the ids with special tokens. Where the content ids differ, compare only the added ones."""
    rows = get_id_rows(pair, samples.where(row.has_outputs for row in get_id_rows(pair, samples)))
    if pair.are_files_equal_in("post_processor") and not pair.id_mapping:
        return
    outputs = pair.run_query(lambda side, texts: side.encode_plain_batch(texts), [row.text for row in rows])
    for row, old, new in zip(rows, *outputs, strict=True):
        if not (pair.has_same_tokens(row) or isinstance(old, RaisedException) or isinstance(new, RaisedException)):
            old_added_ids = Counter(pair.id_mapping(old)) - Counter(pair.id_mapping(row.old))
            new_added_ids = Counter(new) - Counter(row.new)
            if old_added_ids == new_added_ids:
                continue
        yield from compare_output(pair, row.text, "ids", old, new, "adds special tokens", symptom="frame")


def list_length_inputs(workload: PairWorkload) -> list[Input]:
    """Return texts of several lengths, including one that exceeds the truncation limit of each tokenizer.json."""
    lengths = {1, 600, 40_000 if workload.effort.edge_case_rounds else 5_000}
    for side in (workload.pair.old, workload.pair.new):
        pipeline = side.adapter.pipeline
        if pipeline and (truncation := pipeline.document.get("truncation")):
            lengths.add(min(truncation["max_length"], _MAX_TRUNCATION_LENGTH) + 1)
    return [Input(workload.pools.build_sentence(workload.limit_size("ids", length))) for length in sorted(lengths)]


def check_same_default_length(pair: Pair, input: Input) -> Iterator[Finding]:
    """Compare the default padding and truncation, which every other comparison disables."""
    if pair.are_files_equal_in("post_processor", "truncation", "padding"):
        return
    plain_length, new_plain_length = pair.query_both_sides(lambda side: len(side.ids_of(input.texts[0])))
    assume(plain_length == new_plain_length and not isinstance(plain_length, RaisedException))
    old, new = pair.query_both_sides(lambda side: side.run(input)["ids"])
    assume(not isinstance(old, RaisedException) and not isinstance(new, RaisedException))
    if len(old) != len(new):
        setting = "truncation" if min(len(old), len(new)) < plain_length else "padding"
        message = f"by default it returns {len(new):,} ids, and {pair.old_name} returns {len(old):,}"
        yield Finding(input, message, old, new, "ids", cause=f"default-{setting}")


def get_offsets(tokenizer: TokenizerUnderTest, texts: Sequence[str]) -> list[Any]:
    """Return the offsets of each text, without those of the special tokens template."""
    can_omit_template = "add_special_tokens" in tokenizer.adapter.options
    options = {"add_special_tokens": False} if can_omit_template else {}
    outputs = tokenizer.run_plain(Input(batch=texts, options=options), "offsets")
    if "offsets" not in outputs:
        raise Unsupported("one of the two tokenizers returns no offsets")
    rows: list[Any] = outputs["offsets"]
    if not can_omit_template:
        rows = list(map(tokenizer.template.strip_special_tokens, rows))
    return [list(map(list, row)) for row in rows]


def check_same_offsets(pair: Pair, samples: Samples) -> Iterator[Finding]:
    texts = [row.text for row in get_matching_rows(pair, samples)]
    action = "computes the offsets of the same tokens"
    for text, old, new in zip(texts, *pair.run_query(get_offsets, texts), strict=True):
        if old != new:  # finding the cause serializes both pipelines
            cause = pair.find_cause_in_stages("normalizer", "pre-tokenizer", "post-processor")
            yield from compare_output(pair, text, "offsets", old, new, action, cause=cause, exact=True)


def draw_text_pair(draw: Draw) -> Input:
    first, second = draw.draw_texts(2, 2)
    return Input(first, second)


def check_same_pairs(pair: Pair, input: Input) -> Iterator[Finding]:
    # An empty second text is discarded: whether it counts as a pair depends on how a library is called.
    assume(input.pair and all(map(pair.has_same_tokens, pair.encode_texts(input.texts))))
    old, new = pair.query_both_sides(lambda side: side.run_plain(input, "type_ids"))
    yield from compare_shared_outputs(pair, input, old, new, ("ids", "type_ids"), "encodes a text pair")
