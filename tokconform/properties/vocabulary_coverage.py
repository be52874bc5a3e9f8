"""Properties of a trained vocabulary: its tokens can occur, and it covers ASCII and the user's corpus."""

import re
import string
from collections.abc import Iterator, Sequence

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.check_requirements import CheckRequirements
from tokconform.comparison.reachability import find_unreachable_ids, format_examples
from tokconform.generators.samples import Samples
from tokconform.properties.registry import assume, list_empty_input, register_property
from tokconform.properties.vocabulary_files import require_complete_vocabulary

_MAX_SAMPLED_TOKEN_COUNT = 10_000
_MIN_UNREACHABLE_COUNT = 3
_MIN_UNREACHABLE_FRACTION = 0.002
"""Published vocabularies that fit their pipeline have a tenth of this."""
_PLACEHOLDER_PATTERN = re.compile(r"<.+>|\[.+\]|[A-Za-z_]+0\d\d+")
"""A marker or a numbered reserved token, which no text is meant to produce."""
_CODE_TOKEN_PATTERN = re.compile(r".*([()\[\]{}=_].|\S[()\[\]{}=_]).*")
_MIN_CODE_TOKEN_FRACTION = 0.01


@register_property(
    "tokens-reachable",
    hazard=True,
    inputs=list_empty_input,
    affects="text that contains them, which is split into other tokens",
)
def check_tokens_reachable(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Some text encodes to each token of the vocabulary, apart from markers and single characters."""
    adapter, pipeline = tokenizer.adapter, tokenizer.adapter.pipeline
    require_complete_vocabulary(tokenizer.adapter.vocabulary)
    # Otherwise the vocabulary may also serve another language or word segmenter, as that of a translation model does.
    is_self_contained = pipeline or call_if_supported(lambda: adapter.normalize("")) is not None
    assume(is_self_contained or tokenizer.normalizer.preserves_whitespace, "the tokenizer's pipeline cannot be read")
    assume(not (pipeline and pipeline.model.get("dropout")), "the model skips merges at random (dropout)")
    ids = [
        id
        for id, text in tokenizer.tokens.texts_by_id.items()
        if len(text.strip()) > 1 and not _PLACEHOLDER_PATTERN.fullmatch(text.strip())
    ]
    assume(ids, "the vocabulary has only single characters")
    step = len(ids) // _MAX_SAMPLED_TOKEN_COUNT + 1
    unmerged_ids = _find_unmerged_ids(tokenizer, ids)
    sampled_ids = find_unreachable_ids(tokenizer, [id for id in ids[::-step] if id not in unmerged_ids])
    count = len(unmerged_ids) + step * len(sampled_ids)
    # Tokens that were appended to a trained vocabulary are meant to occur, however few they are.
    has_appended_tokens = unmerged_ids or ids[-1] in sampled_ids
    is_common = len(sampled_ids) >= max(_MIN_UNREACHABLE_COUNT, _MIN_UNREACHABLE_FRACTION * len(ids) / step)
    if not (has_appended_tokens or is_common):
        return
    examples = format_examples(tokenizer, sorted([*unmerged_ids, *sampled_ids]))
    amount = f"about {count:,}" if step > 1 and sampled_ids else f"{count:,}"
    message = f"no text encodes to {amount} of the {len(adapter.vocabulary):,} tokens: {examples}"
    origin = tokenizer.find_stage_origin("model.merges") if len(unmerged_ids) > count / 2 else ""
    yield Finding(input, message, cause="unreachable", origin=origin)


def _find_unmerged_ids(tokenizer: TokenizerUnderTest, ids: Sequence[int]) -> set[int]:
    """Return the `ids` that a BPE model could produce only by a merge that it lacks."""
    pipeline = tokenizer.adapter.pipeline
    if not pipeline or pipeline.model["type"] != "BPE" or pipeline.model.get("ignore_merges"):
        return set()
    prefix = pipeline.model.get("continuing_subword_prefix") or ""
    merged_tokens = {first + second.removeprefix(prefix) for first, second in pipeline.merges}
    return set(find_unreachable_ids(tokenizer, [id for id in ids if tokenizer.adapter.pieces[id] not in merged_tokens]))


@register_property("ascii-preserved", hazard=True, inputs=list_empty_input)
def check_ascii_preserved(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """No printable ASCII character is unknown, and a vocabulary of source code keeps newlines and indentation."""
    require_complete_vocabulary(tokenizer.adapter.vocabulary)
    pipeline, word = tokenizer.adapter.pipeline, tokenizer.tokens.sample_word
    assume(not (pipeline and pipeline.model["type"] == "WordLevel"), "the vocabulary has only whole words")
    samples = Samples(tokenizer, list(string.ascii_letters + string.digits + string.punctuation))
    unknown_characters = [text for text, ids in samples.without_added_tokens() if tokenizer.tokens.unknown_id in ids]
    assume(len(unknown_characters) < len(samples) / 2, "the vocabulary is not meant for ASCII text")
    line_ids, newline_ids, indented_ids = tokenizer.encode_content_batch(
        [f"{word}{separator}{word}" for separator in (" ", "\n", "\n    ")]
    )
    lost_features = []
    if newline_ids == line_ids or tokenizer.tokens.unknown_id in newline_ids:
        lost_features.append("newlines")
    if indented_ids == newline_ids:
        lost_features.append("indentation")
    loss = f"encoding loses {' and '.join(lost_features)}"
    if unknown_characters:
        message = f"these ASCII characters encode to the unknown token: {' '.join(unknown_characters)}"
        if lost_features:
            message = f"{loss}, and {message}"
        affects = "source code, and any text with these characters"
        yield Finding(input, message, cause="unknown-characters", affects=affects)
    elif lost_features and _is_code_vocabulary(tokenizer):
        message = f"{loss}, although the vocabulary has many tokens of source code"
        yield Finding(input, message, cause="lost-whitespace", affects="source code, and any text whose layout matters")


def _is_code_vocabulary(tokenizer: TokenizerUnderTest) -> bool:
    texts = [text.strip() for text in tokenizer.tokens.texts_by_id.values()]
    code_texts = [
        text for text in filter(_CODE_TOKEN_PATTERN.fullmatch, texts) if not _PLACEHOLDER_PATTERN.search(text)
    ]
    return len(code_texts) > _MIN_CODE_TOKEN_FRACTION * len(texts)


@register_property(
    "unknown-rate",
    inputs=list_empty_input,
    requirements=CheckRequirements(measures_corpus=True, has_input_free_messages=True),
)
def check_unknown_rate(tokenizer: TokenizerUnderTest, input: Input) -> None:
    """In each file of `--corpus`, under 1% of the tokens are the unknown token. From 20% on, it fails."""
    raise Unsupported("it needs --corpus")  # runner/unknown_rate.py evaluates the totals of a corpus
