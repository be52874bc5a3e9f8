"""Compare the vocabularies and the special tokens of two tokenizers."""

from collections.abc import Iterator, Mapping

from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.comparison.id_mapping import get_comparable_vocabularies
from tokconform.comparison.outputs import compare_entries
from tokconform.comparison.pair import Pair
from tokconform.properties.registry import assume


def check_same_vocabulary(pair: Pair, input: Input) -> Iterator[Finding]:
    if pair.id_mapping.has_equal_vocabularies:
        return
    if pair.old.tokens.is_declared and pair.new.tokens.is_declared:
        old, new = get_comparable_vocabularies(pair.old, pair.new)
        renumbering = pair.id_mapping.message, pair.id_mapping.cause
    else:
        old, new = _get_recovered_differences(pair)
        renumbering = "some tokens have other ids", pair.id_mapping.cause

    def compare_token_ids(tokens: list[str], message: str, cause: str) -> Iterator[Finding]:
        expected = {token: old.get(token) for token in tokens}
        actual = {token: new.get(token) for token in tokens}
        return compare_entries(input, expected, actual, message, cause)

    missing = sorted(old.keys() - new.keys(), key=lambda token: (old[token], token))
    extra = sorted(new.keys() - old.keys(), key=lambda token: (new[token], token))
    shared = sorted(old.keys() & new.keys(), key=lambda token: (old[token], token))
    name = pair.old_name
    yield from compare_token_ids(missing, f"it lacks {len(missing):,} of the tokens of {name}", "missing-tokens")
    if pair.allows_new_tokens:
        used_ids = {new[token] for token in shared}
        colliding = [token for token in extra if new[token] in used_ids]
        yield from compare_token_ids(colliding, f"{len(colliding):,} new tokens have the id of an old one", "shared-id")
    else:
        yield from compare_token_ids(extra, f"{name} lacks {len(extra):,} of its tokens", "extra-tokens")
    yield from compare_token_ids(shared, *renumbering)


def _get_recovered_differences(pair: Pair) -> tuple[Mapping[str, int], Mapping[str, int]]:
    """Return the recovered tokens in which the sides differ.

    Their decoders may differ too, so a token counts only if one side encodes its text to its id and the other does not.
    """
    old, new = ({text: id for id, text in side.tokens.recovered_texts.items()} for side in (pair.old, pair.new))
    assume(old and new, "the tokenizer's vocabulary cannot be read")
    differing_texts = [text for text in old | new if old.get(text) != new.get(text)]
    texts = []
    for text, old_ids, new_ids in pair.encode_texts(differing_texts):
        if not (isinstance(old_ids, list) and isinstance(new_ids, list)):
            continue
        is_old_token = old.get(text) in old_ids and old[text] not in new_ids
        is_new_token = new.get(text) in new_ids and new[text] not in old_ids
        if is_old_token or is_new_token:
            texts.append(text)
    return {text: old[text] for text in texts if text in old}, {text: new[text] for text in texts if text in new}


def check_same_special_ids(pair: Pair, input: Input) -> Iterator[Finding]:
    old, new = pair.old.adapter.special_ids, pair.new.adapter.special_ids
    roles = old.keys() | new.keys() if pair.has_comparable_features else old.keys() & new.keys()
    assume(roles, "there is no special token that both name")
    for role in sorted(roles):
        expected_id = pair.id_mapping([old[role]])[0] if role in old else None
        is_new_role = role not in old and new[role] in pair.allowed_ids
        if expected_id != new.get(role) and not is_new_role:
            message = f"its {role} token is not that of {pair.old_name}"
            yield Finding(input, message, {role: old.get(role)}, {role: new.get(role)}, cause=f"{role}-token")
