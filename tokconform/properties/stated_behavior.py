"""Clauses that check an inferred normalizer or special tokens template against what the tokenizer states.

Other properties accept the inferred behavior, so a bug that affects every text alike is reported only here.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from tokconform.adapter_runtime.declarations.attributes import (
    find_stated_option,
    has_constructor_parameter,
    has_inherited_role,
    is_option_none,
)
from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.probes import try_call_on_text
from tokconform.adapter_runtime.sequences import find_sublist
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.properties.registry import PROPERTIES, assume, list_empty_input, require_value
lazy from tokconform.adapter_runtime.library_class import get_library_tokenizer

_MIN_UNREACHABLE_TOKEN_COUNT = 3
_PLACEHOLDER_PATTERN = re.compile(r"<.+>|\[.+\]")
_LOWERCASE_OPTIONS = ("do_lower_case", "do_lowercase", "lower_case", "lowercase")


@dataclass(frozen=True)
class _Normalization:
    name: str
    cause: str
    probes: Sequence[tuple[str, str]]
    """Pairs of texts that it makes equal. `{}` is a placeholder for a word of the vocabulary."""
    changes_token: Callable[[str], object]
    """Whether a token is evidence that the vocabulary was trained without it."""
    find_option: Callable[[TokenizerUnderTest], tuple[str, bool] | None] = lambda _: None
    """Returns the option that enables or disables it, and whether it is enabled."""


def _find_lowercase_option(tokenizer: TokenizerUnderTest) -> tuple[str, bool] | None:
    return find_stated_option(tokenizer.adapter, *_LOWERCASE_OPTIONS)


def _find_accent_option(tokenizer: TokenizerUnderTest) -> tuple[str, bool] | None:
    adapter = tokenizer.adapter
    if find_stated_option(adapter, "do_basic_tokenize") == ("do_basic_tokenize", False):
        return None
    if option := find_stated_option(adapter, "strip_accents"):
        return option
    if find_stated_option(adapter, "keep_accents") == ("keep_accents", True):  # false is a default that may be unused
        return "keep_accents", False
    # In BERT's basic tokenization, strip_accents=None follows do_lower_case.
    return find_stated_option(adapter, "do_lower_case") if is_option_none(adapter, "strip_accents") else None


_NORMALIZATIONS = (
    _Normalization(
        "lowercases text",
        "lowercasing",
        (("A", "a"), ("E", "e"), ("T", "t")),
        lambda _: False,  # case-fits-vocabulary compares it with the vocabulary
        _find_lowercase_option,
    ),
    _Normalization(
        "strips accents",
        "accent-stripping",
        (("é", "e"), ("ü", "u"), ("à", "a")),
        re.compile("[à-åç-ïñ-öù-ý]").search,
        _find_accent_option,
    ),
    _Normalization(
        "applies NFKC",
        "compatibility-folding",
        (("ａ", "a"), ("ﬁ", "fi"), ("²", "2")),
        lambda text: unicodedata.normalize("NFKC", text) != unicodedata.normalize("NFC", text),
    ),
    _Normalization("replaces newlines", "newline-replacement", (("{0}\n{0}", "{0} {0}"),), re.compile("\n").search),
    _Normalization("collapses spaces", "space-collapsing", (("{0}   {0}", "{0} {0}"),), re.compile("  ").search),
)


def _probe_normalization(tokenizer: TokenizerUnderTest, normalization: _Normalization) -> tuple[str, bool] | None:
    """Return a probe text and whether `tokenizer` normalizes it, or None if the probes are unknown or disagree."""
    results = {}
    for probe in normalization.probes:
        text, normalized = (template.format(tokenizer.tokens.sample_word) for template in probe)
        ids, normalized_ids = (try_call_on_text(tokenizer.encode_content, item) for item in (text, normalized))
        if ids is not None and normalized_ids and tokenizer.tokens.unknown_id not in normalized_ids:
            results[text] = ids == normalized_ids
    return next(iter(results.items())) if len(set(results.values())) == 1 else None


def _is_stated_by_files(tokenizer: TokenizerUnderTest, normalization: _Normalization, is_applied: bool) -> bool:
    """Return whether a file supersedes the option. A SentencePiece model can only add a normalization."""
    for reference, reference_tokenizer in tokenizer.reference_tokenizers:
        probe = _probe_normalization(reference_tokenizer, normalization)
        if probe and probe[1] == is_applied and (is_applied or reference.is_authoritative):
            return True
    return False


@PROPERTIES["round-trip"].also(inputs=list_empty_input, shrinks=False)
def check_normalization_is_intended(tokenizer: TokenizerUnderTest, _: Input) -> list[Finding]:
    """Check each common normalization against the option that controls it, or else against the vocabulary."""
    assume(not tokenizer.adapter.declared_normalizer)
    findings = [finding for item in _NORMALIZATIONS for finding in _check_normalization(tokenizer, item)]
    if not tokenizer.normalizer.is_declared:
        findings += _check_whitespace(tokenizer)
    assume(findings)  # the probes alone must not make round-trip pass
    return findings


def _check_normalization(tokenizer: TokenizerUnderTest, normalization: _Normalization) -> Iterator[Finding]:
    if not (probe := _probe_normalization(tokenizer, normalization)):
        return
    text, is_applied = probe
    if option := normalization.find_option(tokenizer):
        name, is_enabled = option
        # A config may have a key that the class does not take.
        is_binding = is_applied or has_constructor_parameter(tokenizer.adapter, name)
        if is_applied != is_enabled and is_binding and not _is_stated_by_files(tokenizer, normalization, is_applied):
            frequency = "always" if is_applied else "never"
            message = f"the tokenizer {frequency} {normalization.name}, contrary to its {name}"
            ids, origin = tokenizer.encode_content(text), tokenizer.find_origin(name)
            yield Finding(text, message, actual=ids, output="ids", cause=f"ignores-{name}", origin=origin)
    elif is_applied:
        yield from _check_tokens_reachable(tokenizer, normalization, text)


def _check_tokens_reachable(
    tokenizer: TokenizerUnderTest, normalization: _Normalization, text: str
) -> Iterator[Finding]:
    """Report an inferred normalization if the vocabulary was trained on text without it."""
    if tokenizer.normalizer.is_declared and not tokenizer.adapter.pipeline:
        return
    # A single character may come from a fixed alphabet, and not from training.
    token_texts = (token for token in tokenizer.tokens.texts_by_id.values() if len(token) > 1)
    tokens = [
        token for token in token_texts if normalization.changes_token(token) and not _PLACEHOLDER_PATTERN.search(token)
    ]
    if len(tokens) < _MIN_UNREACHABLE_TOKEN_COUNT:
        return
    examples = ", ".join(map(repr, tokens[:3]))
    yield Finding(
        text,
        f"the tokenizer {normalization.name}, so {len(tokens):,} tokens of its vocabulary, such as {examples}, "
        "can never occur; if that is intended, declare it with --normalizer",
        actual=tokenizer.encode_content(text),
        output="ids",
        cause=f"undeclared-{normalization.cause}",
        severity="warned" if tokenizer.normalizer.is_declared else "failed",
        affects="a model that was trained with those tokens",
    )


def _check_whitespace(tokenizer: TokenizerUnderTest) -> Iterator[Finding]:
    """Check the whitespace that an inferred normalizer is assumed to add or remove."""
    word = tokenizer.tokens.sample_word
    option = find_stated_option(tokenizer.adapter, "add_prefix_space")
    if option and not option[1] and tokenizer.decode_round_trip(word) == f" {word}":
        message = "the tokenizer adds a leading space, contrary to its add_prefix_space"
        yield Finding(word, message, word, f" {word}", "decoded", cause="ignores-add_prefix_space")
    if tokenizer.normalizer.preserves_whitespace:
        return
    spaced_text = f"{word} {word}"
    for text in (f"{word}\n{word}", f"{word}\t{word}", f"{word}  {word}"):
        decoded = tokenizer.decode_round_trip(text)
        is_collapsed = decoded is not None and decoded == tokenizer.decode_round_trip(spaced_text) == spaced_text
        # A newline may be encoded as EOS, which decoding skips.
        if is_collapsed and _get_ordinary_ids(tokenizer, text) != _get_ordinary_ids(tokenizer, spaced_text):
            message = "the ids preserve this whitespace, but decoding replaces it with one space"
            yield Finding(text, message, text, decoded, "decoded", cause="decoder-collapses-whitespace")


def _get_ordinary_ids(tokenizer: TokenizerUnderTest, text: str) -> list[int]:
    return [id for id in tokenizer.encode_content(text) if id not in tokenizer.tokens.control_ids]


def _get_affixes(tokenizer: TokenizerUnderTest, word: str) -> tuple[list[int], list[int], list[int]]:
    """Return the ids before, of and after `word` when special tokens are requested."""
    options = {"add_special_tokens": True} if "add_special_tokens" in tokenizer.adapter.options else {}
    ids, content_ids = tokenizer.ids_of(word, **options), tokenizer.encode_content(word)
    assume(content_ids)
    start = require_value(find_sublist(content_ids, ids))
    return ids[:start], content_ids, ids[start + len(content_ids) :]


@PROPERTIES["framing"].also(inputs=list_empty_input, shrinks=False)
def check_no_special_token_omitted(tokenizer: TokenizerUnderTest, _: Input) -> Iterator[Finding]:
    """Check a side of the text that gets no special token against the config, the roles and the base class."""
    adapter, word = tokenizer.adapter, tokenizer.tokens.sample_word
    prefix, content_ids, suffix = _get_affixes(tokenizer, word)
    ids = [*prefix, *content_ids, *suffix]
    has_file_template = any(reference.has_same_template for reference in adapter.references)
    has_option = "add_special_tokens" in adapter.options
    for side, affix, role, bert_role, other_role in (
        ("before", prefix, "bos", "cls", "sep"),
        ("after", suffix, "eos", "sep", "cls"),
    ):
        option = find_stated_option(adapter, f"add_{role}_token", f"add_{role}")
        if affix or f"add_{role}" in adapter.options or (option and not option[1]):
            continue
        finding = Finding(word, f"no special token is added {side} the text, although", actual=ids, output="ids")
        if option and role in adapter.special_ids and (prefix or suffix or has_option) and not has_file_template:
            yield replace(finding, message=f"{finding.message} {option[0]} is true", cause=f"{role}-switch")
        elif _is_bert_role_omitted(tokenizer, bert_role, other_role, ids):
            message = f"{finding.message} the tokenizer has a {bert_role}_token and adds its {other_role}_token"
            yield replace(finding, message=message, cause=f"no-{bert_role}-token")
        elif has_option and not has_file_template and _is_added_by_library(tokenizer, content_ids, side):
            yield replace(
                finding,
                message=f"{finding.message} the tokenizer that it extends or wraps adds one",
                cause=f"omits-inherited-{role}",
                severity="warned",
                affects=f"a model that was trained with that token; if this is intended, set add_{role}_token = False",
            )


def _is_added_by_library(tokenizer: TokenizerUnderTest, content_ids: list[int], side: str) -> bool:
    """Return whether a subclass's base class, or a wrapper's inner tokenizer, adds a token on `side` of the text."""
    with ExceptionCapture():  # an abstract base class cannot encode
        if library_adapter := get_library_tokenizer(tokenizer.adapter, keeps_model=False):
            prefix, ids, suffix = _get_affixes(TokenizerUnderTest(library_adapter), tokenizer.tokens.sample_word)
            return ids == content_ids and bool(prefix if side == "before" else suffix)
    return False


def _is_bert_role_omitted(tokenizer: TokenizerUnderTest, role: str, other_role: str, ids: Sequence[int]) -> bool:
    """Return whether `ids` has only one of CLS and SEP. A token that is also BOS or EOS may be added as that."""
    special_ids = tokenizer.adapter.special_ids
    if role not in special_ids or other_role not in special_ids or has_inherited_role(tokenizer.adapter, role):
        return False
    is_bos_or_eos = special_ids[other_role] in (special_ids.get("bos"), special_ids.get("eos"))
    return special_ids[other_role] in ids and special_ids[role] not in ids and not is_bos_or_eos
