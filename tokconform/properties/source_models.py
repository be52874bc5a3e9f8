"""Compare a tokenizer that has no tokenizer.json with the merges, ranks, scores, word pieces or model that it has.

Those do not specify a normalizer or a pre-tokenizer, so only words of lowercase ASCII letters are compared,
and the tokens of ASCII punctuation that merges or scores produce.
"""

import base64
import math
import random
import re
import string
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.declarations.attributes import find_merge_table, find_score_table, list_source_files
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.libraries.sentencepiece_model import load_sentencepiece_model
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.reachability import find_unreachable_ids, format_examples
from tokconform.comparison.segmentation import (
    CONTINUATION_PREFIX,
    END_OF_WORD,
    MergeTable,
    split_with_unigram,
    split_with_wordpiece,
)
from tokconform.generators.call_results import cache_by_owner
from tokconform.generators.workload import Workload
from tokconform.properties.registry import PROPERTIES, assume, list_empty_input
from tokconform.properties.vocabulary_files import check_merges_complete

_WORD_PATTERN = re.compile(" ?[a-z]{1,24}")
_PUNCTUATION_PATTERN = re.compile(f" ?[{re.escape(string.punctuation)}]{{1,24}}")
_MERGES_FILE_PATTERN = re.compile(r".*merges\.txt|.*\.bpe|.*\.codes")
_SPACE_MARKERS = str.maketrans("Ġ▁", "  ")
_WORD_COUNT = 600
_MIN_SHARED_FRACTION = 0.9
"""A file with fewer of its words in the vocabulary belongs to another tokenizer."""


@dataclass(frozen=True)
class _SourceModel:
    name: str
    cause: str
    predict_split: Callable[[list[str]], list[str] | None]
    """Takes the actual tokens of a word. Returns the expected ones, or None if the model does not determine them."""
    tokens: Mapping[int, str]
    """The token of each id, as `predict_split` represents it."""


@cache_by_owner
def _find_source_model(tokenizer: TokenizerUnderTest) -> _SourceModel | None:
    adapter = tokenizer.adapter
    has_reference = adapter.is_only_data or any(reference.is_authoritative for reference in adapter.references)
    return None if has_reference else next(_generate_source_models(tokenizer), None)


def _get_source_model(tokenizer: TokenizerUnderTest) -> _SourceModel:
    if model := _find_source_model(tokenizer):
        return model
    raise Unsupported("the tokenizer has no merges, ranks, scores or word pieces to compare with")


def _generate_source_models(tokenizer: TokenizerUnderTest) -> Iterator[_SourceModel]:
    """Yield the models that fit the vocabulary of `tokenizer`. A file precedes what the tokenizer loaded from it."""
    adapter, texts = tokenizer.adapter, tokenizer.tokens.texts_by_id
    paths = list(map(Path, list_source_files(adapter)))
    tables = [(path.name, entries) for path in paths if (entries := _read_merges(path))]
    if loaded_table := _read_loaded_merges(tokenizer):
        tables.append(loaded_table)
    for name, entries in tables:
        table = MergeTable(entries)
        if _fits_vocabulary([symbol.removesuffix(END_OF_WORD) for symbol in table.symbols], texts):
            yield _SourceModel(name, "merge-order", partial(_predict_merges, table, set(texts.values())), texts)
    if not adapter.pipeline:  # a converted model may break ties differently, which is only a warning
        for path in paths:
            model = load_sentencepiece_model(str(path)) if path.suffix == ".model" else None
            if model and _fits_vocabulary([piece.translate(_SPACE_MARKERS) for piece in model.vocabulary], texts):
                yield _SourceModel(path.name, "segmentation", partial(_predict_pieces, model), texts)
        if score_table := find_score_table(adapter):
            scores = {piece.replace("▁", " "): score for piece, score in score_table[1].items()}
            if _fits_vocabulary(list(scores), texts):
                yield _SourceModel(f"its {score_table[0]}", "best-score", partial(_predict_best_split, scores), texts)
    is_wordpiece = adapter.pipeline.model["type"] == "WordPiece" if adapter.pipeline else not tables
    vocabulary = call_if_supported(lambda: adapter.vocabulary) or {}
    if is_wordpiece and any(token.startswith(CONTINUATION_PREFIX) and token[2:].isalpha() for token in vocabulary):
        yield _SourceModel("WordPiece", "longest-match", partial(_predict_word_pieces, vocabulary), adapter.pieces)


def _read_merges(path: Path) -> list[list[str]]:
    """Return the entries of a merges file or a tiktoken rank file, or none if `path` is neither."""
    is_merges_file = _MERGES_FILE_PATTERN.fullmatch(path.name)
    if not (path.is_file() and (is_merges_file or path.suffix in (".tiktoken", ".model"))):
        return []
    rows = [line.split(" ") for line in path.read_text("utf-8", "replace").split("\n") if " " in line]
    if is_merges_file:
        return [[token.translate(_SPACE_MARKERS) for token in row[:2]] for row in rows if row[0] != "#version:"]
    try:
        ranks = {base64.b64decode(token, validate=True): int(rank) for token, rank in rows}
    except ValueError:
        return []
    return [[token.decode("latin-1")] for token in sorted(ranks, key=ranks.__getitem__)]


def _read_loaded_merges(tokenizer: TokenizerUnderTest) -> tuple[str, list[list[str]]] | None:
    """Return a description and the entries of the attribute that holds the tokenizer's merges, if it has one."""
    if not (attribute := find_merge_table(tokenizer.adapter)):
        return None
    name, entries = attribute
    rows = [[entry] if isinstance(entry, bytes) else entry for entry in entries]
    texts = tokenizer.tokens.texts_by_id
    return f"its {name}", [[_get_symbol(token, texts) for token in row] for row in rows if row]


def _get_symbol(token: str | bytes | int, texts: Mapping[int, str]) -> str:
    if isinstance(token, int):
        return texts.get(token, "\ufffd")
    return token.decode("latin-1") if isinstance(token, bytes) else token.translate(_SPACE_MARKERS)


def _fits_vocabulary(symbols: Sequence[str], texts: Mapping[int, str]) -> bool:
    words = set(filter(_WORD_PATTERN.fullmatch, symbols))
    return bool(words) and len(words.intersection(texts.values())) >= _MIN_SHARED_FRACTION * len(words)


def _predict_merges(table: MergeTable, vocabulary: set[str], tokens: list[str]) -> list[str] | None:
    word = "".join(tokens)
    # A tokenizer may match a whole word first, as tiktoken does.
    if len(tokens) == 1 or not (_WORD_PATTERN.fullmatch(word) or word in table.symbols):
        return None
    expected = table.split_word(word)
    return expected if vocabulary.issuperset(expected) else None  # a port may use only the first merges of a file


def _predict_pieces(model: Adapter, tokens: list[str]) -> list[str] | None:
    word = "".join(tokens)
    expected = [piece.translate(_SPACE_MARKERS) for piece in model.tokenize(word.strip())]
    if "".join(expected) != word:
        return None
    scores = [
        math.fsum(model.wrapped.get_score(model.token_to_id(token.replace(" ", "▁"))) for token in split)
        for split in (expected, tokens)
    ]
    return None if math.isclose(*scores, rel_tol=1e-5) else expected


def _predict_best_split(scores: Mapping[str, float], tokens: list[str]) -> list[str] | None:
    word = "".join(tokens)
    if not (all(token in scores for token in tokens) and (_WORD_PATTERN.fullmatch(word) or word in scores)):
        return None
    expected = split_with_unigram(word, scores)
    totals = [math.fsum(map(scores.__getitem__, split)) for split in (expected, tokens)]
    return tokens if math.isclose(*totals, rel_tol=1e-5) else expected


def _predict_word_pieces(vocabulary: Mapping[str, int], tokens: list[str]) -> list[str] | None:
    if not all(token.startswith(CONTINUATION_PREFIX) for token in tokens[1:]):
        return None  # the pre-tokenizer split the word
    return split_with_wordpiece("".join(token.removeprefix(CONTINUATION_PREFIX) for token in tokens), vocabulary)


def _generate_words(workload: Workload) -> Iterator[Input]:
    """Yield tokens, and concatenations of tokens, in which merges or matches compete for the same letters."""
    tokenizer = workload.tokenizer
    _get_source_model(tokenizer)
    tokens = list(filter(_WORD_PATTERN.fullmatch, tokenizer.tokens.texts_by_id.values()))
    assume(tokens)
    generator = random.Random(workload.seed)
    count = _WORD_COUNT * max(workload.effort.edge_case_rounds, 1)
    words = [*tokens[: count // 2], *sorted(tokens, key=len)[-count // 20 :]]
    words += [token + token[-1] * length for token in tokens[: count // 20] for length in (2, 3)]
    for _ in range(count):
        first, *others = generator.choices(tokens, k=generator.randint(1, 3))
        words.append(first + "".join(map(str.strip, others)))
    words += list(filter(_PUNCTUATION_PATTERN.fullmatch, tokenizer.tokens.texts_by_id.values()))[:count]
    yield from map(Input, dict.fromkeys(words))


@PROPERTIES["matches-files"].also(inputs=_generate_words, takes=("text",), is_replaced_by_corpus=True)
def check_word_matches_source_model(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    model, word = _get_source_model(tokenizer), input.texts[0]
    is_punctuation = model.cause in ("merge-order", "best-score") and _PUNCTUATION_PATTERN.fullmatch(word)
    assume((is_punctuation or _WORD_PATTERN.fullmatch(word)) and tokenizer.is_clean_text(word))
    ids = tokenizer.encode_content(word)
    # A vocabulary that was recovered through `decode` has one id for each text, but a character may also be a byte.
    assume(ids and (not tokenizer.tokens.is_declared or all(id in model.tokens for id in ids)))
    actual = [model.tokens.get(id) or tokenizer.decode_without_cleanup([id]) for id in ids]
    assume(all(id in model.tokens or len(token) == 1 for id, token in zip(ids, actual, strict=True)))
    expected = model.predict_split(actual)
    assume(expected is not None)
    if expected != actual:
        message = f"this word is split into {actual}, but according to {model.name} into {expected}"
        yield Finding(input, message, actual=ids, output="ids", cause=model.cause)


@check_merges_complete.also(inputs=list_empty_input)
def check_loaded_merges_complete(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Check that a port's table has lost no merge. The table may end early, so later tokens are not checked."""
    assume(not tokenizer.adapter.pipeline and tokenizer.normalizer.preserves_whitespace)
    name, entries = _read_loaded_merges(tokenizer) or ("", [])
    texts, merged_texts = tokenizer.tokens.texts_by_id, set(map("".join, entries))
    assume(_fits_vocabulary(list(merged_texts), texts))
    last_merged_id, vocabulary = max(id for id, text in texts.items() if text in merged_texts), set(texts.values())
    unmerged_ids = [
        id
        for id, text in texts.items()
        if id < last_merged_id and text.isascii() and text.isprintable() and text not in merged_texts
        if any(text[:index] in vocabulary and text[index:] in vocabulary for index in range(1, len(text)))
    ]
    if ids := find_unreachable_ids(tokenizer, unmerged_ids):
        examples = format_examples(tokenizer, ids)
        message = f"no merge in {name} produces {len(ids):,} of the tokens, so encoding never returns them: {examples}"
        yield Finding(input, message, cause="missing-merge")
