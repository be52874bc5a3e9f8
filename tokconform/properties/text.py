"""Properties of encoding and decoding: the text is preserved."""

import re
import string
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inference import normalization_rules
from tokconform.adapter_runtime.inference.token_text import get_piece_texts, remove_whitespace
from tokconform.adapter_runtime.probes import call_if_supported, try_call_on_text
from tokconform.adapter_runtime.sequences import is_subsequence
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.outputs import compare_values
from tokconform.generators.samples import Samples
from tokconform.properties.registry import register_property

_ASCII_WORDS_PATTERN = re.compile("[A-Za-z0-9 ]*")
_ASCII_LINES_PATTERN = re.compile(r"[A-Za-z0-9 \t\n]*")
_TIMESTAMP_PATTERN = re.compile(r"<\|\d+\.\d+\|>")
_NEGATION_PATTERN = re.compile(r"\sn\s*'\s*t")
"""`clean_up_tokenization_spaces` joins this to the previous word, and a wrapper may have no option to disable that."""
_WORD_SEPARATOR_PATTERN = re.compile(rf"[a-z][ \t\n]*(?!{_NEGATION_PATTERN.pattern})[ \t\n](?=[a-z])")


def _select_predictable_samples(samples: Samples) -> Samples:
    """If the normalizer is inferred, keep only the texts whose normalization is stable across Unicode versions."""
    return samples.where(_get_stability_flags(samples)) if samples.tokenizer.normalizer.inferred_rules else samples


def _get_stability_flags(samples: Samples) -> Sequence[bool]:
    def compute_flags(all_samples: Samples) -> list[bool]:
        return [normalization_rules.has_stable_normalization(text) for text in all_samples.texts]

    return samples.get_column("has_stable_normalization", compute_flags)


def _check_predictable_texts(
    check: Callable[[TokenizerUnderTest, Samples], Iterator[Finding]], samples: Samples
) -> Iterator[Finding]:
    """Run `check` on the predictable texts, and on the other texts with their unstable characters removed."""
    tokenizer = samples.tokenizer
    if tokenizer.normalizer.inferred_rules:
        original_by_text = {
            normalization_rules.remove_unstable_characters(text): text
            for text, is_stable in zip(samples.texts, _get_stability_flags(samples), strict=True)
            if not is_stable
        }
        for finding in check(tokenizer, _select_predictable_samples(Samples(tokenizer, list(original_by_text)))):
            yield replace(finding, input_or_text=original_by_text[finding.input.texts[0]])
    yield from check(tokenizer, _select_predictable_samples(samples))


def _normalize_decoded_text(tokenizer: TokenizerUnderTest, decoded: str) -> str:
    if tokenizer.normalizer.is_declared:
        return decoded
    postprocess = tokenizer.adapter.postprocessor
    return tokenizer.normalizer.normalize(postprocess(decoded) if postprocess else decoded)


def _is_round_trip(tokenizer: TokenizerUnderTest, normalized: str, decoded: str) -> bool:
    normalizer = tokenizer.normalizer
    if normalizer.preserves_whitespace:
        return decoded == normalized or normalizer.is_prefix_space_difference(normalized, decoded)
    decoded = _normalize_decoded_text(tokenizer, decoded)
    if normalizer.preserves_inner_whitespace and _ASCII_LINES_PATTERN.fullmatch(normalized):
        return decoded.strip() == normalized.strip()
    if remove_whitespace(decoded) != remove_whitespace(normalized):
        return False
    if not normalizer.preserves_word_boundaries:
        return True
    return len(_WORD_SEPARATOR_PATTERN.findall(decoded)) >= len(_WORD_SEPARATOR_PATTERN.findall(normalized))


def _get_round_trip_flags(samples: Samples) -> Sequence[bool]:
    def compute_flags(all_samples: Samples) -> list[bool]:
        return [
            decoded == normalized or _is_round_trip(samples.tokenizer, normalized, decoded)
            for normalized, decoded in zip(all_samples.normalized, all_samples.decoded, strict=True)
        ]

    return samples.get_column("is_round_trip", compute_flags)


@register_property("round-trip")
def check_round_trip(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    """`decode(encode(text))` returns the text: exactly for a byte-level tokenizer, and otherwise as normalized."""
    return _check_predictable_texts(_check_decoded_texts, samples)


def _check_decoded_texts(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    is_lossless = tokenizer.normalizer.is_declared_lossless  # an unknown token is then a failure too
    selected = samples.without_added_tokens() if is_lossless else samples.clean()
    for text, normalized, decoded, is_round_trip in zip(
        selected.texts, selected.normalized, selected.decoded, _get_round_trip_flags(selected), strict=True
    ):
        if is_round_trip:
            continue
        finding = Finding(text, "the decoded text differs from the input", normalized, decoded, "decoded")
        if _is_changed_by_cleanup(tokenizer, text, decoded):
            message = (
                f"the tokenizer applies undeclared normalization ({', '.join(tokenizer.normalizer.cleanups)}), "
                "which is indistinguishable from corruption; "
                "to declare it, pass --normalizer py:module:function or define a method normalize(text)"
            )
            affects = "this check, which cannot verify the texts that the normalization changes"
            finding = replace(
                finding, message=message, cause="undeclared-normalizer", severity="warned", affects=affects
            )
        yield finding


def _is_changed_by_cleanup(tokenizer: TokenizerUnderTest, text: str, decoded: str) -> bool:
    """Return whether a detected cleanup step changed `text` before encoding, as opposed to the decoder changing it."""
    normalizer = tokenizer.normalizer
    if not normalizer.cleanups or tokenizer.encode_content(decoded) != tokenizer.encode_content(text):
        return False
    # No cleanup step changes ASCII words, or deletes a text that is a single letter or digit.
    alphanumerics = (
        character for character in set(text) if character.isalnum() and normalizer.normalize_for_comparison(character)
    )
    return not _ASCII_WORDS_PATTERN.fullmatch(text) and all(map(tokenizer.encode_content, alphanumerics))


def has_timestamp(tokenizer: TokenizerUnderTest, text: str) -> bool:
    """Return whether `text` has a timestamp, which a speech tokenizer's decoder removes or shifts by design."""
    return "decode_with_timestamps" in tokenizer.adapter.decode_options and bool(_TIMESTAMP_PATTERN.search(text))


@check_round_trip.also(bulk=False)
def check_default_decoding(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    """Check `decode` with its default options.

    Spaces that `clean_up_tokenization_spaces` removes are a warning, and only for a byte-level tokenizer.
    """
    adapter = tokenizer.adapter
    has_defaults = not adapter.plain_decode_options.keys().isdisjoint(adapter.decode_options)
    if not has_defaults or "group_tokens" in adapter.decode_options:
        raise Unsupported("the tokenizer has no decoding defaults that change the text")
    selected = samples.without_added_tokens()
    selected = selected.where(not has_timestamp(tokenizer, text) for text in selected.texts)
    cleans_up_spaces = adapter.get_settings().get("clean_up_tokenization_spaces", True)
    for (text, ids), expected in zip(selected, selected.decoded, strict=True):
        actual = tokenizer.run_decode(ids)
        if not cleans_up_spaces or remove_whitespace(actual) != remove_whitespace(expected):
            message = "decode returns different text with its default options than with cleanup disabled"
            yield from compare_values(text, "decoded", expected, actual, message, symptom="default")
        elif adapter.byte_level:
            yield from compare_values(
                text,
                "decoded",
                expected,
                actual,
                "by default, decoding removes spaces; clean_up_tokenization_spaces=False prevents this",
                cause="clean-up",
                severity="warned",
                affects="generated code, and any output whose spaces matter",
                origin=tokenizer.find_origin("clean_up_tokenization_spaces"),
            )


@register_property("nothing-lost")
def check_nothing_lost(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    """No character is dropped, unless the unknown token replaces it or the normalizer removes it."""
    return _check_predictable_texts(_check_characters_kept, samples)


def _check_characters_kept(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    tokens = tokenizer.tokens
    selected = samples.without_added_tokens()
    if call_if_supported(lambda: selected.decoded) is None:
        yield from _check_ids_not_empty(selected)
        return
    for (text, ids), normalized, decoded, is_round_trip in zip(
        selected, selected.normalized, selected.decoded, _get_round_trip_flags(selected), strict=True
    ):
        if is_round_trip or _is_changed_by_cleanup(tokenizer, text, decoded):  # round-trip reports a cleanup step
            continue
        has_unknown_token = tokens.unknown_id in ids
        if not has_unknown_token and tokens.has_missing_bytes(text):
            count, examples = len(tokens.missing_bytes), tokens.missing_bytes[:12].hex(" ")
            message = f"text is dropped: the vocabulary has no token for {count} bytes ({examples})"
            origin = tokenizer.find_stage_origin("model.vocab")
            finding = Finding(text, message, normalized, decoded, "decoded", cause="missing-byte", origin=origin)
            if len(tokenizer.adapter.vocabulary) < len(string.printable):  # too small for ASCII, so made for a test
                finding = replace(finding, severity="warned", affects="any use of this vocabulary outside a test")
            yield finding
            continue
        expected = remove_whitespace(normalized)
        actual = remove_whitespace(_normalize_decoded_text(tokenizer, decoded))
        if has_unknown_token:
            if tokens.has_missing_bytes(text) or _is_match_with_unknowns(tokenizer, expected, decoded):
                continue
            escaped = try_call_on_text(partial(_escape_text, tokenizer), text)
            if not (escaped and _is_match_with_unknowns(tokenizer, escaped, decoded)):
                message = "the decoded text differs from the input outside the unknown tokens"
                yield Finding(text, message, normalized, decoded, "decoded", "beside-unknown")
        elif len(actual) < len(expected) and is_subsequence(actual, expected):
            yield Finding(text, "text is dropped with no unknown token", normalized, decoded, "decoded", "dropped")


def _escape_text(tokenizer: TokenizerUnderTest, text: str) -> str:
    """Return what the tokens of `text` spell, such as `&amp;` for `&`, if joining them restores `text`.

    The decoder cannot undo an escape sequence of which some tokens are unknown.
    """
    tokens, normalize = tokenizer.adapter.tokenize(text), tokenizer.normalizer.normalize_for_comparison
    is_reversible = normalize(tokenizer.adapter.join_tokens(tokens)) == normalize(text)
    return normalize("".join(get_piece_texts(dict(enumerate(tokens))).values())) if is_reversible else ""


def _check_ids_not_empty(samples: Samples) -> Iterator[Finding]:
    """Check, for a tokenizer without a decoder, that a short text with a letter or digit has at least one id."""
    short_samples = samples.where(
        len(text) <= 3 and any(map(str.isalnum, normalized)) and normalization_rules.has_stable_normalization(text)
        for text, normalized in zip(samples.texts, samples.normalized, strict=True)
    )
    for text, ids in short_samples:
        if not ids:
            yield Finding(text, "the text encodes to no ids", actual=ids, output="ids", symptom="dropped")


def _is_match_with_unknowns(tokenizer: TokenizerUnderTest, text: str, decoded: str) -> bool:
    """Return whether `decoded` is `text`, which is normalized, with some substrings replaced by the unknown token."""
    # Split before normalizing, which may turn the text of the unknown token into ordinary characters.
    unknown_text = tokenizer.tokens.unknown_text.strip()
    parts = decoded.split(unknown_text) if remove_whitespace(unknown_text) else [decoded]
    parts = [remove_whitespace(_normalize_decoded_text(tokenizer, part)) for part in parts]
    if len(parts) == 1:  # the decoder omits unknown tokens
        return is_subsequence(parts[0], text)
    prefix, *segments, suffix = parts
    index = len(prefix)
    for segment in segments:
        index = text.find(segment, index)
        if index < 0:
            return False
        index += len(segment)
    return text.startswith(prefix) and text.endswith(suffix) and index <= len(text) - len(suffix)


@register_property("reencode-stable")
def check_reencode_stable(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    """Encoding the decoded text returns the same ids."""
    clean_samples = _select_predictable_samples(samples).clean()
    selected = clean_samples.where(_get_round_trip_flags(clean_samples))
    changed_samples = [
        (sample, decoded)
        for sample, decoded in zip(selected, selected.decoded, strict=True)
        if decoded != sample.text
        and tokenizer.normalizer.normalize_for_comparison(decoded) == remove_whitespace(decoded)
        and _has_same_words(tokenizer, sample.text, decoded)
    ]
    if not changed_samples:
        return
    reencoded_rows = tokenizer.encode_content_batch([decoded for _, decoded in changed_samples])
    for ((text, ids), decoded), reencoded_ids in zip(changed_samples, reencoded_rows, strict=True):
        if ids != reencoded_ids:
            cause = "leading-space-taken-for-prefix" if _is_space_taken_as_prefix(tokenizer, text, decoded) else ""
            message = f"the ids decode to {decoded[:40]!r}, which encodes to different ids"
            yield from compare_values(text, "ids", ids, reencoded_ids, message, cause=cause)


def _is_space_taken_as_prefix(tokenizer: TokenizerUnderTest, text: str, decoded: str) -> bool:
    """Return whether `decoded` lacks only a leading space, which Metaspace treated as its own prefix."""
    pipeline = tokenizer.adapter.pipeline
    pre_tokenizers = pipeline.get_components("pre_tokenizer") if pipeline else ()
    prepends_space = any(
        component["type"] == "Metaspace" and component.get("prepend_scheme") != "never" for component in pre_tokenizers
    )
    return prepends_space and tokenizer.normalizer.normalize(text).replace("▁", " ") == f" {decoded}"


def _has_same_words(tokenizer: TokenizerUnderTest, text: str, decoded: str) -> bool:
    """Return whether `decoded` should encode as `text` does.

    It need not if the decoder strips outer whitespace that the encoder has tokens for, or turns "▁" into a space.
    """
    normalizer, word = tokenizer.normalizer, tokenizer.tokens.sample_word
    if normalizer.preserves_whitespace:
        return normalizer.normalize(decoded) == decoded
    if _NEGATION_PATTERN.search(normalizer.normalize(text)):
        return False
    if "moses_pipeline" in tokenizer.adapter.preprocessors and not remove_whitespace(text).isalnum():
        return False  # Moses splits punctuation by the case and the spaces around it
    prefix = " " if tokenizer.adapter.pipeline or normalizer.normalize(word) != word else ""
    is_complete = normalizer.normalize(text).replace("▁", " ") in (decoded, prefix + decoded)
    return "▁" not in text and (is_complete or not tokenizer.tokens.encodes_outer_whitespace)
