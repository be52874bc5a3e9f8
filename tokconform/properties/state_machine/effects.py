"""The documented effects of adding tokens and of loader arguments."""

from collections.abc import Iterator, Sequence
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import AddedToken, Input
from tokconform.adapter_runtime.probes import call_if_supported, try_call_on_text
from tokconform.adapter_runtime.step_types import CallMethod, TokenAddition
from tokconform.adapter_runtime.steps import run_steps
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.outputs import compare_entries, compare_values

_ENCODED_TOKEN_COUNT = 8


def look_up_ids(adapter: Adapter, contents: Sequence[str]) -> dict[str, int]:
    """Return the id of each of `contents` that is in the vocabulary."""
    calls = [CallMethod("token_to_id", [content]) for content in ("no such token", *contents)]
    unknown_id, *ids = (outputs.get("token_to_id") for outputs in run_steps(adapter, calls))
    unknown_token = adapter.get_settings().get("unk_token")
    pairs = zip(contents, ids, strict=True)
    return {content: id for content, id in pairs if id is not None and (id != unknown_id or content == unknown_token)}


def is_stable_token(token: AddedToken) -> bool:
    """Return whether no common normalizer changes `token`, which a tokenizer could then store under another text."""
    return not token.normalized or (token.content.isascii() and token.content.islower())


class VocabularySnapshot:
    """The size of a vocabulary, and the ids of those `contents` that it has."""

    def __init__(self, adapter: Adapter, contents: Sequence[str]) -> None:
        self.size = call_if_supported(adapter.size)
        self.ids = look_up_ids(adapter, contents)


def check_vocabulary_growth(
    addition: TokenAddition, old: VocabularySnapshot, new: VocabularySnapshot, reported_count: int | None
) -> Iterator[Finding]:
    """Check that old ids stay, that each new token gets an unused id, and that the size and the count agree."""
    assert old.size is not None and new.size is not None
    kept_ids = {content: new.ids.get(content) for content in old.ids}
    message = "adding tokens changes the id of a token that is already in the vocabulary"
    yield from compare_entries(Input(), old.ids, kept_ids, message, "existing-token-id")
    tokens = {token.content: token for token in addition.tokens if token.content not in old.ids}
    new_ids = {content: new.ids.get(content, -1) for content, token in tokens.items() if is_stable_token(token)}
    if min(new_ids.values(), default=old.size) < old.size or len(set(new_ids.values())) < len(new_ids):
        shown_ids = dict(sorted(new_ids.items(), key=lambda item: item[1])[:8])
        yield Finding(Input(), "added tokens do not each get a new id", actual=shown_ids, cause="added-token-ids")
    growth = new.size - old.size
    if not len(new_ids) <= growth <= len(tokens):
        message = f"adding {len(tokens)} new tokens changes the size by {growth}"
        yield Finding(Input(), message, old.size + len(tokens), new.size, "size", cause="added-tokens-not-counted")
    # tokenizers also counts a token that was already in the vocabulary.
    if reported_count is not None and not growth <= reported_count <= len(addition.tokens):
        message = "the returned count is not the number of tokens that were added"
        yield Finding(Input(), message, growth, reported_count, cause="returned-count")


def check_tokens_usable(adapter: Adapter, tokens: Sequence[AddedToken], checks_skipping: bool) -> Iterator[Finding]:
    """Check that `tokens` encode to their ids, and with `checks_skipping` that only special ones are skipped."""
    splits_special_tokens = adapter.get_settings().get("split_special_tokens")
    tokens = [token for token in tokens if is_stable_token(token) and token.content.isalpha()]
    tokens = [token for token in tokens if not token.single_word]
    tokens = tokens[::-1][:: len(tokens) // _ENCODED_TOKEN_COUNT + 1]
    ids = look_up_ids(adapter, [token.content for token in tokens])
    for token in tokens:
        if (id := ids.get(token.content)) is None or id not in adapter.added_tokens or splits_special_tokens:
            continue
        if id not in (actual := adapter.ids_of(token.content)):
            message = f"the added token {token.content!r} does not encode to its id {id}"
            yield Finding(Input(), message, actual=actual, cause="not-matched-after-adding")
        if checks_skipping and "skip_special_tokens" in adapter.decode_options:
            decoded = adapter.run_decode([id], skip_special_tokens=True).strip()
            if bool(decoded) == token.special:
                verb = "keeps the special" if token.special else "removes the ordinary"
                message = f"skip_special_tokens=True {verb} token {token.content!r}"
                yield Finding(Input(), message, actual=decoded, cause="skipping-after-adding")


def check_role(adapter: Adapter, role: str, content: str) -> Iterator[Finding]:
    """Check that `role` has the token `content` and its id."""
    expected = {"token": content, "id": look_up_ids(adapter, [content]).get(content, adapter.special_ids.get("unk"))}
    actual = {"token": adapter.special_tokens.get(role), "id": adapter.special_ids.get(role)}
    return compare_entries(Input(), expected, actual, f"the {role} token is not the one that was set", "role-not-set")


def check_argument(original: Adapter, variant: Adapter, name: str, value: Any, word: str) -> Iterator[Finding]:
    """Check that `variant`, which is `original` loaded with `name=value`, obeys that argument if it is a known one."""
    if name == "pad_token":
        yield from check_role(variant, "pad", value)
    if name == "pad_token" or (name.endswith("_special_tokens") and isinstance(value, list)):
        content = value if name == "pad_token" else value[0]
        if not look_up_ids(variant, [content]):
            yield Finding(Input(), f"{content!r} is not in the vocabulary")
        yield from check_tokens_usable(variant, [AddedToken(content, special=True)], checks_skipping=True)
    elif name in original.get_alternative_settings():
        yield from compare_values(Input(), "", value, variant.get_settings().get(name), "the attribute differs")
    elif name in ("add_bos_token", "add_eos_token") and (id := variant.special_ids.get(name[4:7])) is not None:
        ids = variant.ids_of(word)
        if (ids[0 if name == "add_bos_token" else -1] == id) != value:
            yield Finding(Input(), f"these are the ids of {word!r}", actual=ids)
    elif name == "do_lower_case" and value and word.upper() != word.lower():
        message = f"{word.upper()!r} does not encode like {word.lower()!r}"
        yield from compare_values(Input(), "", variant.ids_of(word.lower()), variant.ids_of(word.upper()), message)
    elif name == "add_prefix_space" and value and original.byte_level:
        if variant.ids_of(word) == original.ids_of(f" {word}"):  # it may add a space even before another one
            return
        message = f"{word!r} does not encode like {' ' + word!r}"
        yield from compare_values(Input(), "", variant.ids_of(f" {word}"), variant.ids_of(word), message)


def list_broken_invariants(adapter: Adapter, text: str) -> dict[str, str]:
    """Return a description of each basic invariant that does not hold for `text`, keyed by cause."""
    tokenizer = TokenizerUnderTest(adapter)
    ids = try_call_on_text(adapter.ids_of, text)
    if ids is None:
        return {"encode-raises": "encoding raises an exception"}
    broken = {}
    if try_call_on_text(lambda _: adapter.encode_plain_batch([text, text]), text) != [ids, ids]:
        broken["batch-differs"] = "a batch has other ids than a single text"
    if "add_special_tokens" in adapter.options:
        content_ids = try_call_on_text(tokenizer.encode_content, text) or []
        if try_call_on_text(lambda _: adapter.tokens_to_ids(adapter.tokenize(text)), text) != content_ids:
            broken["tokens-differ"] = "tokenize and encode disagree"
        if not any(ids[start : start + len(content_ids)] == content_ids for start in range(len(ids))):
            broken["content-differs"] = "adding special tokens changes the other ids"
        declared_count = try_call_on_text(lambda _: adapter.get_special_token_count(), text)
        if declared_count not in (
            None,
            len(ids) - len(content_ids),
        ):
            broken["special-token-count"] = "num_special_tokens_to_add is not the number that encode adds"
    return broken
