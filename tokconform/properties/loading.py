"""Properties of loading: the loaded tokenizer matches its files, by the comparisons of `diff`."""

from collections.abc import Iterator
from dataclasses import replace

from tokconform.adapter_runtime.adapter import Reference
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inference.token_text import remove_whitespace
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.check_requirements import CheckRequirements
from tokconform.comparison.outputs import compare_values
from tokconform.generators.samples import Samples
from tokconform.generators.workload import Workload
from tokconform.properties.registry import assume, list_empty_input, register_property
lazy from tokconform.adapter_runtime.library_class import has_same_stages, has_user_code
lazy from tokconform.comparison.file_pair import FilePair
lazy from tokconform.comparison.workload import PairWorkload
lazy from tokconform.properties.comparisons.decoding import check_same_decoding
lazy from tokconform.properties.comparisons.runner import run_comparisons


@register_property("knows-words", inputs=list_empty_input, requirements=CheckRequirements(reports_input_format=True))
def check_knows_words(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """The vocabulary contains more than special tokens and whitespace."""
    if not tokenizer.tokens.sample_words and not any(map(remove_whitespace, tokenizer.tokens.texts_by_id.values())):
        message = "the vocabulary has no word or subword tokens. Does the class ignore a constructor argument?"
        yield Finding(input, message, actual=list(tokenizer.adapter.pieces.values())[:8], cause="empty-vocabulary")


def _get_references(
    tokenizer: TokenizerUnderTest, is_authoritative: bool
) -> list[tuple[Reference, TokenizerUnderTest]]:
    references = [
        (reference, reference_tokenizer)
        for reference, reference_tokenizer in tokenizer.reference_tokenizers
        if reference.is_authoritative == is_authoritative
    ]
    if references:
        return references
    raise Unsupported("the tokenizer has no separate tokenizer.json or .model file to compare with")


def _exclude_overridden_tokens(samples: Samples, reference: Reference) -> Samples:
    if not reference.overridden_tokens:
        return samples
    pattern = samples.tokenizer.reserved_tokens.compile_pattern(reference.overridden_tokens)
    return samples.where(
        not (pattern.search(text) or pattern.search(normalized))
        for text, normalized in zip(samples.texts, samples.normalized, strict=True)
    )


def _convert_finding(pair: FilePair, finding: Finding) -> Finding:
    """Return a finding of `diff` with a cause of `matches-files`: the stage that differs, or else the trigger."""
    if not finding.output:
        return finding
    if finding.output == "decoded":
        return replace(finding, cause="", symptom="")
    pipeline, file_pipeline, stage = pair.new.adapter.pipeline, pair.old.adapter.pipeline, ""
    if pipeline and file_pipeline:
        stage = pipeline.find_first_differing_stage(
            file_pipeline, pair.reference.preprocess_text(finding.input.texts[0])
        )
    origin = f"{pair.file_name}: {stage}" if pair.file_name and stage else pair.file_name
    return replace(finding, cause=stage.replace("_", "-"), symptom="", former_causes=(), origin=origin)


def _compare_ids(pair: FilePair, samples: Samples) -> Iterator[Finding]:
    selected = _exclude_overridden_tokens(samples, pair.reference)
    # The ids of `samples` are cached, so find the mismatches here instead of encoding with both sides again.
    expected_rows = pair.old.encode_content_batch(list(map(pair.reference.preprocess_text, selected.texts)))
    texts = [text for (text, ids), expected in zip(selected, expected_rows, strict=True) if ids != expected]
    for finding in run_comparisons(pair, Samples(pair.new, texts), ["same-ids"]) if texts else ():
        yield _convert_finding(pair, finding)


def _get_file_pairs(tokenizer: TokenizerUnderTest) -> list[FilePair]:
    """Return a pair for each authoritative reference. They are stored on `tokenizer`, to which they refer."""
    if "file_pairs" not in vars(tokenizer):
        references = _get_references(tokenizer, is_authoritative=True)
        vars(tokenizer)["file_pairs"] = [FilePair(reference, old, tokenizer) for reference, old in references]
    pairs: list[FilePair] = vars(tokenizer)["file_pairs"]
    return pairs


def _can_differ_from_files(tokenizer: TokenizerUnderTest) -> bool:
    """Return false if the tokenizer and its files run the same library code on the same data."""
    adapter = tokenizer.adapter
    references = [reference for reference, _ in _get_references(tokenizer, is_authoritative=True)]
    return has_user_code(adapter) or not all(has_same_stages(adapter, reference.tokenizer) for reference in references)


@register_property("matches-files", bulk=_can_differ_from_files)
def check_matches_files(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    """The tokenizer encodes and decodes as its `tokenizer.json`, merges or SentencePiece model specify."""
    for pair in _get_file_pairs(tokenizer):
        yield from _compare_ids(pair, samples)


def _generate_rule_inputs(workload: Workload) -> Iterator[Input]:
    """Yield the texts that exercise each rule and added token in which the tokenizer differs from its files."""
    for pair in _get_file_pairs(workload.tokenizer):
        yield from map(Input, PairWorkload(pair, workload.effort, workload.seed).rule_texts)
        yield from map(Input, pair.list_unmatched_tokens())


@check_matches_files.also(inputs=_generate_rule_inputs, takes=("text",), is_replaced_by_corpus=True)
def check_rules_match_files(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    for pair in _get_file_pairs(tokenizer):
        yield from _compare_ids(pair, Samples(tokenizer, input.texts[:1]))


def _generate_file_only_special_tokens(workload: Workload) -> Iterator[Input]:
    """Yield the tokens that are special only in the files. A config may make any other token special."""
    for pair in _get_file_pairs(workload.tokenizer):
        for old, new in pair.changed_added_tokens:
            if old.special and not new.special and old.content not in pair.reference.overridden_tokens:
                yield Input(old.content, decode_options={"skip_special_tokens": True})


@check_matches_files.also(inputs=_generate_file_only_special_tokens, takes=("text",), shrinks=False)
def check_special_flags_match_files(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    assume(input.decode_options)
    for pair in _get_file_pairs(tokenizer):
        yield from run_comparisons(pair, input, ["same-decoding"])


@check_matches_files.also(bulk=False)
def check_decoding_matches_files(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    adapter, pairs = tokenizer.adapter, _get_file_pairs(tokenizer)
    # Otherwise the tokenizer may have its own rules for spaces, and may omit the unknown token.
    has_plain_decoding = bool(adapter.pipeline) and "clean_up_tokenization_spaces" in adapter.decode_options
    selected = samples.without_added_tokens() if has_plain_decoding else samples.clean()
    compares_whitespace = adapter.byte_level or has_plain_decoding
    for pair in pairs:
        rows = zip(selected.texts, selected.decoded, pair.old.decode_batch_without_cleanup(selected.ids), strict=True)
        texts = [
            text
            for text, actual, expected in rows
            if actual != expected and (compares_whitespace or remove_whitespace(actual) != remove_whitespace(expected))
        ]
        decode = TokenizerUnderTest.decode_batch_without_cleanup
        for finding in check_same_decoding(pair, Samples(tokenizer, texts), decode) if texts else ():
            yield _convert_finding(pair, finding)


@check_matches_files.also(bulk=False)
def check_split_matches_sentencepiece(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    """Compare by token, because the ids may be shifted. Only warn, because segmentations can have equal scores."""
    for reference, reference_tokenizer in _get_references(tokenizer, is_authoritative=False):
        clean_samples = samples.clean()
        reference_rows = reference_tokenizer.encode_content_batch(clean_samples.texts)
        for sample, reference_ids in zip(clean_samples, reference_rows, strict=True):
            expected = [tokenizer.adapter.token_to_id(reference_tokenizer.adapter.pieces[id]) for id in reference_ids]
            yield from compare_values(
                sample.text,
                "ids",
                expected,
                sample.ids,
                f"the tokenizer splits this text differently than {reference.name}",
                cause="sentencepiece-model",
                severity="warned",
                affects="anyone who trains or serves the same model with sentencepiece",
                origin=reference.name,
            )
