"""Properties of added tokens: the tokenizer's own, and new ones that are added to a copy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inference.token_text import decode_byte_alphabet, remove_whitespace
from tokconform.adapter_runtime.inputs import AddedToken, Input
from tokconform.adapter_runtime.probes import call_if_supported, try_call_on_text
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.outputs import compare_values
from tokconform.generators import edge_cases
from tokconform.generators.drawing import Draw
from tokconform.generators.input_strategies import NEW_TOKENS
from tokconform.generators.workload import Workload
from tokconform.properties.alignment import align_input, check_alignment
from tokconform.properties.registry import assume, register_property, require_value
from tokconform.properties.text import check_round_trip, has_timestamp

_SEPARATORS = ("", " ", "  ", "\n")


@dataclass(frozen=True)
class _TokenOccurrence:
    """The only added token in a text, and the text on each side of it."""

    left: str
    id: int
    token: AddedToken
    right: str

    @classmethod
    def from_input(cls, tokenizer: TokenizerUnderTest, input: Input) -> _TokenOccurrence:
        text, pattern, normalizer = input.texts[0], tokenizer.reserved_tokens.pattern, tokenizer.normalizer
        reason = "the tokenizer has no added tokens"
        match = require_value(pattern.search(text), reason)
        assume(match[0] in tokenizer.tokens.added_ids and input.pair is None, reason)
        left, right = text[: match.start()], text[match.end() :]
        id = tokenizer.tokens.added_ids[match[0]]
        new_tokens = (token for token in input.added_tokens if token.content == match[0])
        token = next(new_tokens, tokenizer.tokens.added_tokens[id])
        normalize = normalizer.normalize_for_comparison
        assume(normalize(token.content) and id not in tokenizer.tokens.blank_ids)
        assume(not any(map(tokenizer.reserved_tokens.has_match, (left, right))))
        if id == tokenizer.tokens.unknown_id:  # the text beside it could produce the same id
            assume(tokenizer.is_clean_text(left) and tokenizer.is_clean_text(right))
        # Normalization must not combine the token with an adjacent character, or produce another added token.
        assume(normalize(text) == normalize(left) + normalize(token.content) + normalize(right))
        assume(not token.normalized or len(pattern.findall(normalizer.normalize(text))) == 1)
        return cls(left, id, token, right)

    @property
    def is_inside_word(self) -> bool | None:
        """None if libraries differ on whether the adjacent characters are word characters."""
        adjacent_characters = self.left[-1:] + self.right[:1]
        if not adjacent_characters.strip(" "):
            return False
        if any(character.isascii() and character.isalnum() for character in adjacent_characters):
            return True
        return None


def _draw_added_token_text(draw: Draw) -> Input:
    is_new = not draw.pools.reserved or draw.draw_boolean()
    token = draw.choose_item(NEW_TOKENS).content if is_new else draw.choose_item(draw.pools.reserved)
    left, right = draw.draw_texts(2, 2)
    text = left + draw.choose_item(_SEPARATORS) + token + draw.choose_item(_SEPARATORS) + right
    return Input(text, added_tokens=NEW_TOKENS if is_new else ())


def _generate_added_token_texts(workload: Workload) -> Iterator[Input]:
    word, existing_tokens = workload.pools.words[0], workload.pools.reserved
    for token in [*existing_tokens[:6], *existing_tokens[6:][-6:]]:
        yield from (Input(text) for text in edge_cases.build_texts_with_token(token, word))
    for token in existing_tokens[6:-6][: 2000 * workload.effort.edge_case_rounds]:
        yield Input(token)
    for new_token in NEW_TOKENS:
        for text in edge_cases.build_texts_with_token(new_token.content, word):
            yield Input(text, added_tokens=NEW_TOKENS)


@register_property(
    "added-token-atomic",
    inputs=_generate_added_token_texts,
    draw=_draw_added_token_text,
    seed_key="added_token_atomic",
    takes=("text",),
)
def check_added_token_atomic(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """An added token encodes to a single id in any context, and that id decodes to the token."""
    occurrence = _TokenOccurrence.from_input(tokenizer, input)
    adapter, normalizer, token = tokenizer.adapter, tokenizer.normalizer, occurrence.token
    assume(not token.single_word or occurrence.is_inside_word is False)
    assume(not (token.special and adapter.get_settings().get("split_special_tokens")))
    ids = tokenizer.encode_content(input.texts[0])
    if ids.count(occurrence.id) != 1:
        has_prefix_space = token.normalized and normalizer.normalize(token.content).startswith("▁")
        cause = "normalized-with-prefix" if has_prefix_space else ""
        message = f"the added token {token.content!r} does not encode to the single id {occurrence.id}"
        yield Finding(input, message, actual=ids, output="ids", cause=cause)
    decode_token = partial(_decode_token, tokenizer, occurrence.id)
    if token.special and "skip_special_tokens" not in adapter.decode_options:
        # Without that option, a tokenizer may always skip or reject special tokens.
        decoded = (try_call_on_text(decode_token, token.content) or "").strip() or None
    else:
        decoded = call_if_supported(decode_token)
    normalize = normalizer.normalize_for_comparison
    if decoded is None or normalize(decoded) == normalize(token.content):
        return
    is_new = token in input.added_tokens
    byte_decodings = map(decode_byte_alphabet, (token.content, normalizer.normalize(token.content)))
    cause = ""
    if not token.content.isascii() and decoded in byte_decodings:
        # This is a library bug, but the tokenizer's author can avoid it for a token in the tokenizer's files.
        cause = "read-as-bytes" if is_new else "own-token-read-as-bytes"
    origin = "" if is_new else tokenizer.find_stage_origin("added_tokens")
    message = "the added token's id does not decode to the token"
    yield Finding(input, message, token.content, decoded, "decoded", cause=cause, origin=origin)


def _decode_token(tokenizer: TokenizerUnderTest, id: int, _: str = "") -> str:
    return tokenizer.decode_without_cleanup([id])


def _generate_adjacent_tokens(workload: Workload) -> Iterator[Input]:
    new_contents = [token.content for token in NEW_TOKENS[:6]]
    for contents, added_tokens in ((workload.pools.reserved[:4], ()), (new_contents, NEW_TOKENS)):
        for first, second, separator in product(contents, contents, _SEPARATORS[:2]):
            yield Input(first + separator + second, added_tokens=added_tokens)
        for content in contents:
            yield Input(content * 300, added_tokens=added_tokens)


def _split_at_added_tokens(tokenizer: TokenizerUnderTest, text: str) -> tuple[list[int], list[str]]:
    """Return the ids of the added tokens in `text`, and the texts around them. Discard an ambiguous `text`."""
    pattern, added_ids = tokenizer.reserved_tokens.pattern, tokenizer.tokens.added_ids
    contents, segments = pattern.findall(text), pattern.split(text)
    assume(contents and all(content in added_ids for content in contents))
    assume(not tokenizer.adapter.get_settings().get("split_special_tokens"))
    assume(not any(map(tokenizer.reserved_tokens.has_match, set(segments))))
    ids = [added_ids[content] for content in contents]
    for token in map(tokenizer.tokens.added_tokens.__getitem__, set(ids)):
        assume(not token.single_word and (not token.normalized or tokenizer.normalizer.normalize(text) == text))
        # Another token may strip this one's whitespace.
        assume(token.content == token.content.strip() or (not "".join(segments) and len(set(ids)) == 1))
    return ids, segments


@check_added_token_atomic.also(
    inputs=_generate_adjacent_tokens, draw=_draw_added_token_text, seed_key="added_token_atomic", takes=("text",)
)
def check_several_tokens_atomic(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    expected, segments = _split_at_added_tokens(tokenizer, input.texts[0])
    assume(len(expected) > 1 and tokenizer.tokens.blank_ids.isdisjoint(expected))
    assume(tokenizer.tokens.unknown_id not in expected or not any(segments))  # even a space may be unknown
    actual = [id for id in tokenizer.encode_content(input.texts[0]) if id in expected]
    message = "several added tokens do not encode to one id each"
    yield from compare_values(input, "ids", expected, actual, message, symptom="several")


@register_property(
    "added-token-spacing",
    inputs=_generate_added_token_texts,
    draw=_draw_added_token_text,
    seed_key="added_token_spacing",
    takes=("text",),
)
def check_added_token_spacing(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """An added token obeys `lstrip`, `rstrip` and `single_word`, and adjacent text keeps its ids and offsets."""
    occurrence = _TokenOccurrence.from_input(tokenizer, input)
    token, ids = occurrence.token, tokenizer.encode_content(input.texts[0])
    if token.single_word and occurrence.is_inside_word:
        if occurrence.id in ids:
            message = f"the added token {token.content!r} has single_word=True, but matches inside a word"
            # transformers' Python backend joins the token to preceding whitespace other than a space.
            is_after_line_break = occurrence.left[-1:].strip(" ").isspace() and not tokenizer.adapter.pipeline
            cause = "single-word-after-line-break" if is_after_line_break else ""
            yield Finding(input, message, actual=ids, output="ids", symptom="single-word", cause=cause)
        return
    assume(occurrence.id in ids)  # added-token-atomic reports a missing id
    index = ids.index(occurrence.id)
    left_ids, right_ids = ids[:index], ids[index + 1 :]
    yield from _check_adjacent_text(tokenizer, input, "before", occurrence.left, token.lstrip, left_ids)
    yield from _check_adjacent_text(tokenizer, input, "after", occurrence.right, token.rstrip, right_ids)
    if _decodes_by_concatenation(tokenizer):
        expected = "".join(tokenizer.decode_batch_without_cleanup([left_ids, [occurrence.id], right_ids]))
        message = "decoding changes the text around the added token"
        yield from compare_values(input, "decoded", expected, tokenizer.decode_without_cleanup(ids), message)
    if not (tokenizer.is_clean_text(occurrence.left) and tokenizer.is_clean_text(occurrence.right)):
        return
    for aligned in call_if_supported(lambda: list(align_input(tokenizer, input))) or ():
        yield from check_alignment(tokenizer, aligned)


def _decodes_by_concatenation(tokenizer: TokenizerUnderTest) -> bool:
    return tokenizer.adapter.byte_level and "spaces_between_special_tokens" not in tokenizer.adapter.decode_options


@check_round_trip.also(
    inputs=_generate_adjacent_tokens,
    draw=_draw_added_token_text,
    seed_key="added_token_round_trip",
    takes=("text",),
    is_replaced_by_corpus=True,
)
def check_round_trip_with_added_tokens(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Check that a text decodes as its parts do, without the whitespace that `lstrip` and `rstrip` remove."""
    text, word = input.texts[0], tokenizer.tokens.sample_word
    token_ids, segments = _split_at_added_tokens(tokenizer, text)
    assume(all(map(tokenizer.is_clean_text, set(segments))) and not has_timestamp(tokenizer, text))
    for index, id in enumerate(token_ids):
        token = tokenizer.tokens.added_tokens[id]
        if token.lstrip:
            segments[index] = _strip_whitespace(segments[index], str.rstrip)
        if token.rstrip:
            segments[index + 1] = _strip_whitespace(segments[index + 1], str.lstrip)
    ids = tokenizer.encode_content(text)
    assume([id for id in ids if id in token_ids] == token_ids)  # added-token-atomic reports a mismatch
    assume(tokenizer.tokens.unknown_id in token_ids or tokenizer.tokens.unknown_id not in ids)
    decode, normalize = tokenizer.decode_without_cleanup, tokenizer.normalizer.normalize_for_comparison
    parts = {segment: tokenizer.decode_round_trip(segment) or "" for segment in set(segments)}
    contents = {id: try_call_on_text(partial(_decode_token, tokenizer, id), text) for id in set(token_ids)}
    assume(all(content == tokenizer.tokens.added_tokens[id].content for id, content in contents.items()))
    expected = parts[segments[0]]
    for id, segment in zip(token_ids, segments[1:], strict=True):
        expected += f"{contents[id]}{parts[segment]}"
    actual = decode(ids)
    is_lossless = tokenizer.decode_round_trip(word) == word and all(segment == part for segment, part in parts.items())
    is_exact = is_lossless and _decodes_by_concatenation(tokenizer)
    if actual == expected:
        return
    if is_exact or normalize(remove_whitespace(actual)) != normalize(remove_whitespace(expected)):
        message = "the decoded text differs from the added tokens and the decoded texts between them"
        yield Finding(input, message, expected, actual, "decoded", "with-added-tokens")


def _strip_whitespace(text: str, strip: Callable[..., str]) -> str:
    """Return `strip(text)`. Discard `text` if that removes a character that only some libraries treat as whitespace."""
    assume(strip(text) == strip(text, " \t\n"))
    return strip(text)


def _check_adjacent_text(
    tokenizer: TokenizerUnderTest, input: Input, side: str, text: str, strips_whitespace: bool, ids: list[int]
) -> Iterator[Finding]:
    """Check that `ids` encodes `text`, which is on `side` ("before" or "after") of an added token."""
    expected_text = text
    message = f"the text {side} the added token changes, but should be kept with its whitespace"
    if strips_whitespace:
        expected_text = _strip_whitespace(text, str.rstrip if side == "before" else str.lstrip)
        message = f"the text {side} the added token changes, but should only lose the adjacent whitespace"
    expected_ids = tokenizer.encode_content(expected_text)
    if tokenizer.adapter.byte_level and tokenizer.normalizer.normalize(text) == text:
        yield from compare_values(input, "ids", expected_ids, ids, message, symptom=side)
        return
    if tokenizer.tokens.unknown_id in (*ids, *expected_ids):
        return
    # A prefix space may be added at the start of a text but not after a token, so compare the decoded texts.
    if decoded := call_if_supported(lambda: tokenizer.decode_batch_without_cleanup([expected_ids, ids])):
        normalize = tokenizer.normalizer.normalize_for_comparison
        yield from compare_values(input, "decoded", normalize(decoded[0]), normalize(decoded[1]), message, symptom=side)


@register_property(
    "added-token-local",
    draw=lambda draw: Input(draw.text(), added_tokens=NEW_TOKENS),
    seed_key="added_token_local",
    takes=("text",),
)
def check_added_token_local(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """`add_tokens` does not change how a text without the new tokens encodes or decodes."""
    original, text = require_value(tokenizer.original), input.texts[0]
    normalize = tokenizer.normalizer.normalize_for_comparison
    assume(not any(normalize(token.content) in normalize(text) for token in input.added_tokens))
    ids = original.ids_of(text)
    yield from compare_values(input, "ids", ids, tokenizer.ids_of(text), "adding unrelated tokens changes the ids")
    decoded = call_if_supported(lambda: original.decode_without_cleanup(ids)) if original.is_clean_text(text) else None
    if decoded is not None and not has_timestamp(tokenizer, text):
        message = "adding unrelated tokens changes the decoded text"
        yield from compare_values(input, "decoded", decoded, tokenizer.decode_without_cleanup(ids), message)


def _generate_special_token_texts(workload: Workload) -> Iterator[Input]:
    contents = [token.content for token in workload.tokenizer.tokens.added_tokens.values() if token.special]
    for content in contents[:8]:
        for text in edge_cases.build_texts_with_token(content, workload.pools.words[0])[:6]:
            yield Input(text, options={"split_special_tokens": True, "add_special_tokens": False})


@register_property("split-special-tokens", inputs=_generate_special_token_texts, takes=("text",))
def check_split_special_tokens(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """With `split_special_tokens=True`, a special token in the text is encoded as ordinary text."""
    assume(input.options.get("split_special_tokens") and input.options.get("add_special_tokens") is False)
    ids = tokenizer.run_plain(input)["ids"]
    ordinary_ids = {tokenizer.tokens.unknown_id, *tokenizer.tokens.blank_ids}
    special_ids = set(ids).intersection(tokenizer.tokens.control_ids) - ordinary_ids
    if special_ids := {id for id in special_ids if not _is_indivisible(tokenizer, id)}:
        cause = "piece-of-unigram-model" if _is_matched_by_model(tokenizer, input, max(special_ids)) else ""
        message = f"the text encodes to the special token id {min(special_ids)} despite split_special_tokens=True"
        yield Finding(input, message, actual=ids, output="ids", cause=cause)


def _is_indivisible(tokenizer: TokenizerUnderTest, id: int) -> bool:
    """Return whether the added token `id` is one character, or one byte if the tokens are bytes."""
    token = tokenizer.tokens.added_tokens.get(id)
    return token is not None and len(token.content.encode() if tokenizer.adapter.byte_level else token.content) == 1


def _is_matched_by_model(tokenizer: TokenizerUnderTest, input: Input, id: int) -> bool:
    """Return whether `id` comes from the tokenization model, and not from the matching of added tokens.

    A Unigram model matches its tokens anywhere. A word-level model matches them only as whole words.
    """
    adapter, word = tokenizer.adapter, tokenizer.tokens.sample_word
    model = adapter.pipeline.model if adapter.pipeline else {}
    if model.get("type") == "Unigram":
        return id < len(model["vocab"])
    return id not in tokenizer.run_plain(input.map_texts(lambda *_: word + adapter.pieces[id] + word))["ids"]
