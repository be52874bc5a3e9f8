"""The further comparisons of `diff --allow-new-tokens`, for a tokenizer that extends the vocabulary of its base."""

from collections.abc import Iterator
from functools import partial
lazy from pydoc_data.topics import topics

from tokconform.adapter_runtime.declarations.settings import get_file_entries
from tokconform.adapter_runtime.errors import NotEvaluated
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.id_mapping import get_comparable_vocabularies
from tokconform.comparison.pair import Pair
from tokconform.comparison.reachability import find_unreachable_ids, format_examples
from tokconform.comparison.workload import PairWorkload
from tokconform.generators.effort import EFFORTS
from tokconform.properties.registry import assume

_SAMPLE_PARAGRAPH_COUNT = 300


def check_reachability(pair: Pair, input: Input) -> Iterator[Finding]:
    vocabularies = call_if_supported(lambda: get_comparable_vocabularies(pair.old, pair.new))
    if not vocabularies:
        raise NotEvaluated("--allow-new-tokens needs two readable vocabularies that write their tokens in the same way")
    old_vocabulary, pieces = vocabularies[0], pair.new.adapter.pieces
    unreachable_ids = find_unreachable_ids(pair.new, list(pieces))
    old_ids = {old_vocabulary[pieces[id]] for id in unreachable_ids if pieces[id] in old_vocabulary}
    if lost_ids := sorted(old_ids.difference(find_unreachable_ids(pair.old, list(old_ids)))):
        examples = format_examples(pair.old, lost_ids)
        message = f"no text encodes any longer to {len(lost_ids):,} of the tokens of {pair.old_name}: {examples}"
        if _has_early_merges(pair):
            message += ". Some new merges precede old ones; move them to the end"
        yield Finding(input, message, cause="old-tokens-unreachable")
    if new_ids := [id for id in unreachable_ids if pieces[id] not in old_vocabulary]:
        message = f"no text encodes to {len(new_ids):,} of the new tokens: {format_examples(pair.new, new_ids)}"
        yield Finding(input, message, cause="new-tokens-unreachable")


def _has_early_merges(pair: Pair) -> bool:
    old, new = pair.old.adapter.pipeline, pair.new.adapter.pipeline
    return bool(old and new and not set(old.merges).issuperset(new.merges[: len(old.merges)]))


def check_same_file_pipeline(pair: Pair, input: Input) -> Iterator[Finding]:
    """Compare the tokenizer.json files. A class that rebuilds a stage on loading hides their difference from `pair`."""
    old, new = _get_file_tokenizer(pair.old), _get_file_tokenizer(pair.new)
    if not (old.adapter.in_process and new.adapter.in_process) and _have_different_file_stages(pair):
        raise NotEvaluated(
            "the two tokenizer.json files differ in their normalizer or pre_tokenizer, and a side runs in another "
            "environment. Pass those two files to diff"
        )
    assume(old is not pair.old or new is not pair.new, "neither side has a separate tokenizer.json")
    file_pair = Pair(old, new, "the base's tokenizer.json", allows_new_tokens=True)
    workload = PairWorkload(file_pair, EFFORTS["quick"], seed=0)
    texts = [text for samples in workload.iterate_batches(bulk=True) for text in samples.texts]
    # A config may override the added tokens of its file, so only `pair` compares those.
    texts = [text for text in [*texts, *_list_sample_paragraphs()] if not pair.new.reserved_tokens.has_match(text)]
    yield from file_pair.find_causes(texts)


def _have_different_file_stages(pair: Pair) -> bool:
    old, new = (
        call_if_supported(partial(get_file_entries, side.adapter, "tokenizer.json")) for side in (pair.old, pair.new)
    )
    return bool(old and new and any(old.get(key) != new.get(key) for key in ("normalizer", "pre_tokenizer")))


def _get_file_tokenizer(tokenizer: TokenizerUnderTest) -> TokenizerUnderTest:
    """Return the tokenizer that the tokenizer.json of `tokenizer` defines, or else `tokenizer`."""
    references = (side for reference, side in tokenizer.reference_tokenizers if reference.is_authoritative)
    return next((side for side in references if side.adapter.pipeline), tokenizer)


def _list_sample_paragraphs() -> list[str]:
    """Return English prose and some code, from the language reference in Python's standard library."""
    paragraphs = [" ".join(paragraph.split()) for topic in topics.values() for paragraph in topic.split("\n\n")]
    return paragraphs[:: len(paragraphs) // _SAMPLE_PARAGRAPH_COUNT]


def describe_split_changes(pair: Pair) -> str:
    """Return the report's note on how much ordinary text the new tokenizer splits differently."""
    paragraphs = _list_sample_paragraphs()
    words = [f" {word}" for paragraph in paragraphs for word in paragraph.split()]
    changed_count = sum(row.is_different for row in pair.encode_texts(words))
    rows = [row for row in pair.encode_texts(paragraphs) if row.has_outputs]
    old_count, new_count = sum(len(row.old) for row in rows), sum(len(row.new) for row in rows)
    return (
        f"in a sample of technical English, {changed_count:,} of {len(words):,} words "
        f"({changed_count / len(words):.1%}) are now split differently, and {old_count:,} tokens became {new_count:,}. "
        "--corpus measures your own text"
    )
