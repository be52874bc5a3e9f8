"""Properties of the vocabulary: tokens, ids and the mappings between them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from numbers import Integral

from tokconform.adapter_runtime.declarations.attributes import has_default_special_tokens
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.interface.vocabulary import SPECIAL_TOKEN_ROLES
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.sequences import split_into_batches
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.outputs import compare_values
from tokconform.generators.call_results import cache_by_owner
from tokconform.generators.input_strategies import NEW_TOKENS
from tokconform.generators.samples import Samples
from tokconform.generators.workload import Workload
from tokconform.properties.calls import EVERY_CALL, SHARES_CALLS, discard_on_error, require_call, require_result
from tokconform.properties.registry import assume, list_empty_input, register_property

_NO_SPECIAL_TOKENS_REASON = "the tokenizer declares no special tokens"


@cache_by_owner
def _get_id_limit(tokenizer: TokenizerUnderTest) -> float:
    adapter = tokenizer.adapter
    return call_if_supported(adapter.size) or len(call_if_supported(lambda: adapter.vocabulary) or ()) or math.inf


def _find_out_of_range_ids(
    tokenizer: TokenizerUnderTest, inputs: Sequence[Input | str], rows: Sequence[Sequence[int]]
) -> Iterator[Finding]:
    size = _get_id_limit(tokenizer)
    range_suffix = "" if size == math.inf else f" (0 to {size - 1})"

    def is_valid_id(id: object) -> bool:
        return isinstance(id, Integral) and 0 <= int(id) < size

    invalid_ids = {id for id in set(chain.from_iterable(rows)) if not is_valid_id(id)}
    if not invalid_ids:
        return
    for input, ids in zip(inputs, rows, strict=True):
        for id in ids:
            if id in invalid_ids:
                message = f"{id!r} is not an id of the vocabulary{range_suffix}"
                yield Finding(input, message, actual=ids, output="ids", symptom=_classify_invalid_id(id))
                break


def _classify_invalid_id(id: object) -> str:
    if not isinstance(id, Integral):
        return "not-an-integer"
    return "negative" if int(id) < 0 else "too-large"


@register_property("ids-in-range", requirements=SHARES_CALLS, bulk=False)
def check_ids_in_range(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    """Every id is a non-negative integer less than the vocabulary size."""
    return _find_out_of_range_ids(tokenizer, samples.texts, samples.framed)


@check_ids_in_range.also()
def check_content_ids_in_range(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    return _find_out_of_range_ids(tokenizer, samples.texts, samples.ids)


@check_ids_in_range.also(**EVERY_CALL)
def check_call_ids_in_range(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Check the ids that only a call has, such as those of padding and of the template of a pair."""
    assume(not (input.options.get("as_target") and tokenizer.adapter.target_vocabulary))  # it has another size
    call = require_call(tokenizer, input).get_stage("padding")
    rows = [row["ids"] for row in require_result(call, "padding").rows]
    for finding in islice(_find_out_of_range_ids(tokenizer, [call.input] * len(rows), rows), 1):
        with discard_on_error():
            plain_rows = tokenizer.encode_plain_batch(input.texts)
        assume(not any(_find_out_of_range_ids(tokenizer, input.texts, plain_rows)))  # the first clause reports those
        yield finding


def _generate_vocabulary_inputs(workload: Workload) -> Iterator[Input]:
    tokens = list(workload.tokenizer.adapter.pieces.values())
    if not workload.effort.edge_case_rounds:
        tokens = tokens[:200] + tokens[200:-200:50] + tokens[200:][-200:]
    return (Input(tokens=batch) for batch in split_into_batches(tokens, 500))


@register_property("vocabulary-bijective", inputs=_generate_vocabulary_inputs, takes=("tokens",))
def check_vocabulary_bijective(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """`convert_tokens_to_ids` and `convert_ids_to_tokens` are inverses, and the ids are contiguous."""
    adapter = tokenizer.adapter
    tokens = [
        token
        for token in input.tokens or ()
        if token in adapter.vocabulary and not tokenizer.tokens.is_lossy_token(token)
    ]
    ids = [adapter.vocabulary[token] for token in tokens]
    for actual_tokens in (adapter.ids_to_tokens(ids), list(map(adapter.id_to_token, ids))):
        mismatches = [
            (id, actual) for id, expected, actual in zip(ids, tokens, actual_tokens, strict=False) if actual != expected
        ]
        is_normalized = mismatches and all(_is_normalized_form(tokenizer, id, actual) for id, actual in mismatches)
        cause = "normalized-added-token" if is_normalized else "id-to-token"
        message = "converting an id returns a different token than the vocabulary has"
        yield from compare_values(input, "tokens", tokens, actual_tokens, message, cause=cause)
    message = "converting a token returns a different id than the vocabulary has"
    yield from compare_values(input, "ids", ids, list(map(adapter.token_to_id, tokens)), message, cause="token-to-id")


def _is_normalized_form(tokenizer: TokenizerUnderTest, id: int, text: str | None) -> bool:
    """Return whether `text` is the normalized content of the added token `id`."""
    token = tokenizer.adapter.added_tokens.get(id)
    return bool(token and token.normalized and text == tokenizer.normalizer.normalize(token.content))


@check_vocabulary_bijective.also(inputs=list_empty_input)
def check_ids_are_contiguous(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    adapter = tokenizer.adapter
    ids = {*adapter.vocabulary.values(), *tokenizer.tokens.partial_character_ids}
    aliases = [
        token
        for token, id in adapter.vocabulary.items()
        if adapter.pieces[id] != token and not tokenizer.tokens.is_lossy_token(token)
    ]
    if aliases:
        message = f"some tokens ({len(aliases)}) share their id with another"
        yield Finding(input, message, actual=sorted(aliases)[:8], cause="shared-id")
    if unused_count := max(ids, default=-1) + 1 - len(ids):
        first_unused_id = next(id for id in range(len(ids) + 1) if id not in ids)
        yield Finding(input, f"{unused_count} ids have no token; the first is {first_unused_id}", cause="gap")


@register_property("vocabulary-size", inputs=lambda _: [Input(), Input(added_tokens=NEW_TOKENS)], shrinks=False)
def check_vocabulary_size(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """`len(tokenizer)` equals the vocabulary size, grows with added tokens, and fits the model's `vocab_size`."""
    size, vocabulary = tokenizer.adapter.size(), tokenizer.adapter.vocabulary
    if size not in (len(vocabulary), max(vocabulary.values(), default=-1) + 1):
        cause = "added-tokens-not-counted" if tokenizer.original or size < len(vocabulary) else "size"
        message = "the reported size differs from the number of tokens in the vocabulary"
        yield Finding(input, message, len(vocabulary), size, "size", cause=cause)
    if not tokenizer.original:
        yield from _check_vocabulary_fits_model(tokenizer, input)
        return
    old_vocabulary = tokenizer.original.adapter.vocabulary
    renumbered_tokens = [token for token, id in old_vocabulary.items() if vocabulary.get(token) != id]
    old_ids, tokens_without_new_id = {-1, *old_vocabulary.values()}, []
    for token in input.added_tokens:
        content = token.content
        if token.normalized and content not in vocabulary:
            content = content.lower()  # with `do_lower_case`, the Python backend of transformers 4 stores it so
        if content not in old_vocabulary and vocabulary.get(content, -1) in old_ids:
            tokens_without_new_id.append(token.content)
    if wrong_tokens := renumbered_tokens + tokens_without_new_id:
        yield Finding(input, "added tokens do not each get a new id", actual=wrong_tokens[:8], cause="added-token-ids")


def _check_vocabulary_fits_model(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    files = tokenizer.adapter.files
    if not files or not (embedding_count := files.model_vocabulary_size):
        return
    if excess_tokens := [token for id, token in tokenizer.adapter.pieces.items() if id >= embedding_count]:
        # Code that adds tokens after loading usually resizes the embeddings, so only tokens in the files fail.
        yield Finding(
            input,
            f"the model's vocab_size in config.json is {embedding_count}, so these tokens have no embedding",
            actual=excess_tokens[:8],
            cause="model-too-small",
            severity="failed" if files.contains_token(excess_tokens[0]) else "warned",
            affects="anyone who does not call resize_token_embeddings",
            origin=files.vocabulary_size_origin,
        )


@register_property("tokens-match-ids", bulk=False)
def check_tokens_match_ids(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    """`tokenize` followed by `convert_tokens_to_ids` returns the same ids as `encode` without special tokens."""
    for text, ids in samples:
        yield from compare_tokens_with_ids(tokenizer, text, tokenizer.adapter.tokenize(text), ids)


def compare_tokens_with_ids(
    tokenizer: TokenizerUnderTest, input: Input | str, tokens: Sequence[str], ids: Sequence[int], method_name: str = ""
) -> Iterator[Finding]:
    """Yield a finding unless `tokens` convert to `ids`. `method_name` names an entry point that returned them."""
    actual_ids = tokenizer.adapter.tokens_to_ids(tokens)
    if actual_ids != ids and not any(map(tokenizer.tokens.is_lossy_token, tokens)):
        mismatched_ids = [id for id, actual_id in zip(ids, actual_ids, strict=False) if id != actual_id]
        returns_matched_text = len(actual_ids) == len(ids) and all(
            _can_match_other_text(tokenizer, id) for id in mismatched_ids
        )
        cause = "added-token-as-matched" if returns_matched_text else ""
        message = f"{method_name or 'tokenize'} returns {tokens[:12]}, whose ids differ from those of encode"
        yield Finding(input, message, ids, actual_ids, "ids", method_name, cause)


def _can_match_other_text(tokenizer: TokenizerUnderTest, id: int) -> bool:
    """Return whether `id` is an added token that matches text other than its exact content."""
    if not (token := tokenizer.adapter.added_tokens.get(id)):
        return False
    if token.lstrip or token.rstrip:
        return True
    return token.normalized and tokenizer.normalizer.normalize(token.content) != token.content


@check_tokens_match_ids.also(bulk=False)
def check_joined_tokens_match_decoding(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    clean_samples = samples.clean()
    for sample, decoded in zip(clean_samples, clean_samples.decoded, strict=True):
        yield from compare_joined_tokens(tokenizer, sample.text, sample.ids, decoded)


def compare_joined_tokens(
    tokenizer: TokenizerUnderTest, input: Input | str, ids: Sequence[int], decoded: str
) -> Iterator[Finding]:
    """Yield a finding unless the tokens of `ids` join into `decoded`."""
    adapter = tokenizer.adapter
    assume(not tokenizer.tokens.partial_character_ids, "the token strings cannot represent partial characters")
    if not all(id in adapter.pieces for id in ids):  # ids-in-range or vocabulary-bijective reports these
        return
    joined = adapter.join_tokens([adapter.pieces[id] for id in ids])
    if joined != decoded and (adapter.byte_level or joined.split() != decoded.split()):
        if call_if_supported(lambda: adapter.join_tokens(list(map(str, adapter.ids_to_tokens(ids))))) == decoded:
            return  # the vocabulary has a second token for one of the ids
        message = "convert_tokens_to_string returns different text than decode"
        yield Finding(input, message, decoded, joined, "decoded", "joined")


def _list_declared_ids(tokenizer: TokenizerUnderTest) -> list[tuple[str, str | None, int]]:
    """Return a description, the token and the declared id of each special token."""
    adapter = tokenizer.adapter
    template_tokens = adapter.pipeline.template_tokens if adapter.pipeline else ()
    return [
        *((f"{role} token", adapter.special_tokens.get(role), id) for role, id in adapter.special_ids.items()),
        *(("post-processor token", token, id) for token, id in template_tokens),
        *(("special token", token, id) for token, id in adapter.control_tokens.items()),
    ]


@register_property("special-ids", inputs=list_empty_input)
def check_special_ids(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Each special token's declared id is its id in the vocabulary, and the config files agree on it."""
    adapter = tokenizer.adapter
    declared_ids = _list_declared_ids(tokenizer)
    if not declared_ids and not adapter.special_tokens:
        raise Unsupported(_NO_SPECIAL_TOKENS_REASON)
    vocabulary = adapter.vocabulary
    for description, token, id in declared_ids:
        if id not in adapter.pieces or (token is not None and vocabulary.get(token) != id):
            message = f"the {description} {token!r} is declared with the id {id}, which does not match the vocabulary"
            yield Finding(input, message, vocabulary.get(token or ""), id, "id", cause=description.replace(" ", "-"))
    for id, count in Counter(adapter.control_tokens.values()).items():
        if count > 1:
            yield Finding(input, f"{count} special tokens have the id {id}", cause="shared-id")
    for role in adapter.special_tokens.keys() - adapter.special_ids.keys():
        yield Finding(input, f"the {role} token {adapter.special_tokens[role]!r} has no id", cause=f"{role}-token")
    if "unk" in adapter.special_ids:
        with ExceptionCapture():  # raising an exception is also valid
            actual_id = adapter.token_to_id("no such token")
            if actual_id not in (None, -1, adapter.special_ids["unk"]):
                message = f"a token that is not in the vocabulary converts to the id {actual_id}"
                yield Finding(input, message, cause="lookup-of-unknown")
    if adapter.files:
        yield from _check_configs_agree(tokenizer, input)


@check_special_ids.also(inputs=list_empty_input)
def check_roles_are_named(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Warn if no config names BOS or EOS. transformers loads a tiktoken rank file or a tekken.json without one."""
    adapter = tokenizer.adapter
    assume(adapter.files and not adapter.files.find_path("tokenizer_config.json"), _NO_SPECIAL_TOKENS_REASON)
    assume(adapter.pipeline and not has_default_special_tokens(adapter))  # otherwise the class decides
    assume(adapter.special_ids.keys().isdisjoint(("bos", "eos", "cls", "sep")))
    if adapter.control_tokens:
        cause, message = "no-bos-or-eos", "the tokenizer has no bos_token or eos_token, because no config names them"
    else:
        cause, message = "no-special-tokens", "the tokenizer has no special tokens, because no config lists them"
    affects = "training and generation, where no text can start with BOS or end with EOS"
    yield Finding(
        input, message, cause=cause, severity="warned", affects=affects, origin="tokenizer_config.json (missing)"
    )


def _check_configs_agree(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    adapter, files = tokenizer.adapter, tokenizer.adapter.files
    assert files
    for role in SPECIAL_TOKEN_ROLES:
        origins_by_id = files.get_role_ids(role)
        model_ids = sorted(origins_by_id)
        invalid_ids = [id for id in model_ids if id >= max(len(adapter.vocabulary), files.model_vocabulary_size or 0)]
        if invalid_ids:
            message = f"{role}_token_id in the model's config is outside the vocabulary"
            cause, origin = f"{role}-beyond-vocabulary", origins_by_id[invalid_ids[0]]
            yield Finding(input, message, actual=invalid_ids, output="ids", cause=cause, origin=origin)
        if role not in adapter.special_ids or f"{role}_token" in files.overrides:
            continue
        id = adapter.special_ids[role]
        if role in ("bos", "eos", "pad") and model_ids and id not in model_ids:
            files.require_configs()
            message = f"{role}_token_id is {model_ids[0]} in the model's config, but {id} in the tokenizer"
            cause, origin = f"{role}-in-model-config", origins_by_id[model_ids[0]]
            finding = Finding(input, message, model_ids, [id], "ids", cause=cause, origin=origin)
            if role == "pad" and tokenizer.tokens.control_ids.issuperset(model_ids):  # attention_mask masks either id
                finding = replace(finding, severity="warned", affects="code that finds padding by config.pad_token_id")
            yield finding
        tokens_by_file = files.get_role_tokens(role)
        if len(set(tokens_by_file.values())) > 1:
            message = f"the files name different {role} tokens"
            origin = f"{' and '.join(tokens_by_file)}: {role}_token"
            yield Finding(input, message, actual=tokens_by_file, cause=f"{role}-in-tokenizer-config", origin=origin)
