"""Properties of the vocabulary as loaded: it agrees with its files, its merges and the normalizer."""

import string
from collections import defaultdict
from collections.abc import Iterator, Mapping

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.pipeline import Pipeline
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.outputs import compare_entries
from tokconform.properties.registry import assume, list_empty_input, register_property

_MIN_COMPLETE_VOCABULARY_SIZE = 300
"""A smaller vocabulary may be a test fixture, and need not be complete."""
_MIN_SPLIT_WORD_COUNT = 3


def require_complete_vocabulary(vocabulary: Mapping[str, int]) -> None:
    reason = f"the vocabulary has under {_MIN_COMPLETE_VOCABULARY_SIZE} tokens, and may be incomplete"
    assume(len(vocabulary) >= _MIN_COMPLETE_VOCABULARY_SIZE, reason)


@register_property("files-agree", inputs=list_empty_input)
def check_files_agree(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Every file that contains a vocabulary or merges agrees with the loaded tokenizer."""
    adapter, files = tokenizer.adapter, tokenizer.adapter.files
    if files is None:
        raise Unsupported("the tokenizer was not loaded from a directory")
    vocabularies = {
        reference.name: reference.tokenizer.vocabulary for reference in adapter.references if reference.is_authoritative
    }
    vocabularies["vocab.json"] = files.read_document("vocab.json")
    vocabularies["vocab.txt"] = {  # a line cannot store whitespace, so a class may spell such a token differently
        token: id
        for id, token in enumerate(files.read_lines("vocab.txt"))
        if " " not in token and not adapter.pieces.get(id, "").isspace()
    }
    assume(any(vocabularies.values()), "the tokenizer has no vocabulary file")
    for file_name, vocabulary in vocabularies.items():
        if vocabulary == adapter.vocabulary:
            continue
        expected = {token: id for token, id in vocabulary.items() if isinstance(id, int)}
        actual = {token: adapter.vocabulary.get(token) for token in expected}
        message = f"token ids differ from those in {file_name}"
        yield from compare_entries(input, expected, actual, message, file_name, origin=file_name)
    if not adapter.pipeline:
        return
    merges = [line for line in files.read_lines("merges.txt") if line and not line.startswith("#version")]
    rankings: dict[str, Mapping[int, object]] = {"merges.txt": dict(enumerate(merges))}
    for reference in adapter.references:
        if reference.tokenizer.pipeline and reference.tokenizer.pipeline.model != adapter.pipeline.model:
            rankings[reference.name] = _get_ranking(reference.tokenizer.pipeline)
    for file_name, ranking in rankings.items():
        if ranking and (loaded_ranking := _get_ranking(adapter.pipeline)):
            message = f"the merges or scores differ from those in {file_name}"
            cause = f"ranks-in-{file_name}"
            yield from compare_entries(input, ranking, loaded_ranking, message, cause, origin=file_name)


def _get_ranking(pipeline: Pipeline) -> Mapping[int, object]:
    """Return the score of each id for a Unigram model, and otherwise the merge of each rank."""
    if pipeline.model["type"] == "Unigram":
        return {id: round(score, 3) for id, (_, score) in enumerate(pipeline.model["vocab"])}
    return dict(enumerate(map(" ".join, pipeline.merges)))


@register_property("merges-complete", inputs=list_empty_input)
def check_merges_complete(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """In a BPE vocabulary, every token that is the concatenation of two others is produced by a merge."""
    pipeline = tokenizer.adapter.pipeline
    if not pipeline or pipeline.model["type"] != "BPE":
        raise Unsupported("the tokenizer exposes no BPE merges")
    if pipeline.model.get("ignore_merges"):
        raise Unsupported("the model matches whole tokens first (ignore_merges), so a token needs no merge")
    vocabulary: Mapping[str, int] = pipeline.model["vocab"]
    require_complete_vocabulary(vocabulary)
    prefix = pipeline.model.get("continuing_subword_prefix") or ""

    def is_concatenation(token: str) -> bool:
        split_indices = range(len(prefix) + 1, len(token))
        return any(token[:index] in vocabulary and prefix + token[index:] in vocabulary for index in split_indices)

    reachable_tokens = {first + second.removeprefix(prefix) for first, second in pipeline.merges}
    reachable_tokens.update(token.content for token in tokenizer.adapter.added_tokens.values())
    unreachable_tokens = [token for token in vocabulary if token not in reachable_tokens and is_concatenation(token)]
    if count := len(unreachable_tokens):
        message = f"no merge produces {count} of the vocabulary's tokens, so encoding never returns them"
        origin = tokenizer.find_stage_origin("model.merges")
        yield Finding(input, message, actual=unreachable_tokens[:8], cause="missing-merge", count=count, origin=origin)


def _find_lowercasing_origin(tokenizer: TokenizerUnderTest) -> str:
    return tokenizer.find_origin("do_lower_case") or tokenizer.find_stage_origin("normalizer")


@register_property(
    "case-fits-vocabulary",
    inputs=list_empty_input,
    affects="any text with uppercase letters",
    get_origin=_find_lowercasing_origin,
)
def check_case_fits_vocabulary(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """The tokenizer lowercases text if and only if its vocabulary is uncased."""
    words = [text for text in tokenizer.tokens.texts_by_id.values() if len(text.strip()) > 1]
    require_complete_vocabulary(tokenizer.adapter.vocabulary)
    cased_count = sum(word != word.lower() for word in words)
    lowercases = tokenizer.normalizer.normalize("The") == tokenizer.normalizer.normalize("the")
    if lowercases and cased_count > len(words) / 20:
        message = f"the tokenizer lowercases text, so {cased_count} cased tokens can never occur"
        yield Finding("The", message, cause="cased-vocabulary")
    elif _can_encode_only_lowercase(tokenizer):
        pipeline = tokenizer.adapter.pipeline
        yield Finding(
            "The",
            "the tokenizer does not lowercase text, and every uppercase letter is unknown",
            actual=tokenizer.encode_content("The"),
            output="ids",
            cause="uncased-vocabulary",
            severity="failed" if pipeline and pipeline.model["type"] == "WordPiece" else "warned",
        )


def _can_encode_only_lowercase(tokenizer: TokenizerUnderTest) -> bool:
    is_known = tokenizer.is_clean_text
    return all(map(is_known, string.ascii_lowercase)) and not any(map(is_known, string.ascii_uppercase))


@register_property("added-token-splits-words", inputs=list_empty_input, shrinks=False, affects="text with these words")
def check_added_tokens_split_no_words(tokenizer: TokenizerUnderTest, _: Input) -> Iterator[Finding]:
    """An added token does not match inside a word that the vocabulary has a token for."""
    added_tokens = tokenizer.adapter.added_tokens
    word_ids = {id for id, token in added_tokens.items() if _is_cased_word(token.content.strip())}
    assume(added_tokens, "the tokenizer has no added tokens")
    texts = tokenizer.tokens.texts_by_id if word_ids else {}
    words = [text.strip() for id, text in texts.items() if id not in added_tokens and _is_cased_word(text.strip())]
    words_by_id = defaultdict(list)
    for word, ids in zip(words, tokenizer.encode_content_batch(words) if words else (), strict=True):
        for id in word_ids.intersection(ids):
            content = added_tokens[id].content.strip()
            if content.lower() in word.lower() and len(word) > len(content):
                words_by_id[id].append(word)
    for id, split_words in words_by_id.items():
        token, examples = added_tokens[id], sorted(set(split_words))
        is_severe = token.special or len(examples) >= _MIN_SPLIT_WORD_COUNT
        yield Finding(
            examples[0],
            f"the added token {token.content!r} splits {', '.join(examples[:4])}; single_word=True prevents this",
            actual=tokenizer.encode_content(examples[0]),
            output="ids",
            cause="inside-words" if is_severe else "inside-few-words",
            severity="failed" if is_severe else "warned",
            origin=tokenizer.find_stage_origin("added_tokens"),
        )


def _is_cased_word(text: str) -> bool:
    """Return whether `text` is letters of a script with case. Most other scripts do not separate words."""
    return text.isalpha() and text.lower() != text.upper()
