"""Properties of the special tokens that are added to a text or a text pair."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from tokconform.adapter_runtime.adapter import Reference
from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import Outputs
from tokconform.adapter_runtime.sequences import find_sublist
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.check_requirements import CheckRequirements
from tokconform.comparison.outputs import compare_outputs, compare_values
from tokconform.generators.call_results import Call, get_call
from tokconform.generators.samples import Samples
from tokconform.generators.workload import Workload
from tokconform.properties.calls import (
    EVERY_CALL,
    SHARES_CALLS,
    evaluate_rows,
    require_result,
    require_row_outputs,
    require_sequences,
)
from tokconform.properties.registry import assume, list_empty_input, register_property
from tokconform.reference_model.template import get_row_template, get_sample_pair


def _find_post_processor_origin(tokenizer: TokenizerUnderTest) -> str:
    return tokenizer.find_stage_origin("post_processor") if tokenizer.adapter.is_only_data else ""


@register_property(
    "framing",
    requirements=CheckRequirements(replays_on_base_class=True, shares_calls=True),
    bulk=False,
    get_origin=_find_post_processor_origin,
)
def check_template(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    """Every text gets the same special tokens before and after its ids, as the tokenizer's files declare."""
    template = tokenizer.template
    for (text, content_ids), actual in zip(samples, samples.framed, strict=True):
        expected = template.add_special_tokens(content_ids)
        if actual != expected:
            ends_in_eos = bool(template.suffix) and content_ids[-1:] == template.suffix
            omits_second_eos = ends_in_eos and actual == template.prefix + content_ids
            message = f"this text gets different special tokens than {tokenizer.tokens.sample_word!r}"
            yield Finding(text, message, expected, actual, "ids", cause="eos-not-repeated" if omits_second_eos else "")


@check_template.also(inputs=list_empty_input)
def check_template_matches_declaration(tokenizer: TokenizerUnderTest, _: Input) -> Iterator[Finding]:
    word = tokenizer.tokens.sample_word
    ids = tokenizer.ids_of(word)
    for reference, reference_tokenizer in tokenizer.reference_tokenizers:
        if reference.has_same_template:
            expected = reference_tokenizer.template.add_special_tokens(tokenizer.encode_content(word))
            yield from compare_values(word, "ids", expected, ids, **_describe_mismatch(reference))
    for cause, message in _find_template_errors(tokenizer):
        yield Finding(word, message, actual=ids, output="ids", cause=cause)


def _find_template_errors(tokenizer: TokenizerUnderTest) -> Iterator[tuple[str, str]]:
    """Yield the cause and the message of each error in the special tokens template of a single text."""
    adapter, template, tokens = tokenizer.adapter, tokenizer.template, tokenizer.tokens

    def get_role_ids(*roles: str) -> set[int]:
        return {adapter.special_ids[role] for role in roles if role in adapter.special_ids}

    start_ids, end_ids = get_role_ids("bos", "cls"), get_role_ids("eos", "sep")
    wrong_role_ids = get_role_ids("pad", "unk", "mask") - start_ids - end_ids
    template_ids = template.prefix + template.suffix
    if any(len(set(affix)) < len(affix) <= 4 for affix in (template.prefix, template.suffix)):
        yield "doubled", "a special token is added twice"
    if set(template.prefix) & (end_ids - start_ids) and set(template.suffix) & (start_ids - end_ids):
        yield "swapped", "the opening and closing special tokens are swapped"
    if (start_ids or end_ids) and wrong_role_ids.intersection(template_ids):
        yield "wrong-role", "the padding, unknown or mask token is added to every text"
    has_ordinary_token = any(id in tokens.texts_by_id for id in template_ids)
    if adapter.declares_every_special_token and tokens.control_ids and has_ordinary_token:
        yield "ordinary-token", "a token that is not special is added to every text"
    if adapter.get_special_token_count() not in (None, len(template)):
        yield "miscounted", "num_special_tokens_to_add differs from the number of special tokens added"


def _describe_mismatch(reference: Reference) -> dict[str, Any]:
    """Return the fields of a finding for a template that differs from the one in `reference`."""
    origin = reference.special_tokens_origin
    file_name = origin.partition(":")[0] or reference.name
    message = f"the special tokens added differ from those that {file_name} declares"
    return {"message": message, "cause": "not-as-declared", "origin": origin}


def _generate_bos_eos_inputs(workload: Workload) -> Iterator[Input]:
    word = workload.pools.words[0]
    for add_bos, add_eos in product((True, False), repeat=2):
        yield Input(word, options={"add_bos": add_bos, "add_eos": add_eos})
    yield Input(word)
    # Each call of a translation tokenizer rebuilds its template from its languages.
    if workload.effort.edge_case_rounds and not workload.tokenizer.adapter.has_target_mode:
        yield Input(word, settings={"add_bos_token": True, "add_eos_token": True})


@check_template.also(inputs=_generate_bos_eos_inputs, takes=("text",), shrinks=False)
def check_bos_eos_options(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Check that `add_bos` and `add_eos` add or omit the token. `add_*_token` is checked only when true."""
    settings, special_ids = tokenizer.adapter.get_settings(), tokenizer.adapter.special_ids
    assume(input.pair is None and tokenizer.is_clean_text(input.texts[0]) and tokenizer.encode_content(input.texts[0]))
    enabled_by_role = {
        role: input.options.get(f"add_{role}", settings.get(f"add_{role}_token") or None) for role in ("bos", "eos")
    }
    assume(any(role in special_ids and enabled is not None for role, enabled in enabled_by_role.items()))
    assume(all(role in special_ids or not input.options.get(f"add_{role}") for role in enabled_by_role))
    ids = tokenizer.run_plain(input)["ids"]
    content_start = find_sublist(tokenizer.encode_content(input.texts[0]), ids) or 0
    for role, searched_ids in (("bos", ids[:content_start]), ("eos", ids[content_start:])):
        enabled = enabled_by_role[role]
        if role in special_ids and enabled not in (None, special_ids[role] in searched_ids):
            message = f"the {role.upper()} token is {'enabled but missing' if enabled else 'disabled but present'}"
            origin = "" if input.options or input.settings else tokenizer.find_origin(f"add_{role}_token")
            yield Finding(input, message, actual=ids, output="ids", cause=f"{role}-switch", origin=origin)


@check_template.also(**EVERY_CALL)
def check_template_with_options(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    assume(len(input.sequences) == 1 and not input.is_split_into_words)
    return evaluate_rows(tokenizer, input, _check_single_row)


def _check_single_row(tokenizer: TokenizerUnderTest, row: Call) -> Iterator[Finding]:
    """Check the type ids of a text, and what its options do to its ids. The first clause checks the default ids."""
    assume(row.input.options.keys() <= {"add_special_tokens", "split_special_tokens", "as_target"})
    default_row = get_call(tokenizer, replace(row.input, options={}))
    if row is not default_row:
        require_result(default_row, "encoding", ())
        row.run(())
    actual = require_row_outputs(row, "type_ids")
    template, sequences = require_sequences(tokenizer, row)
    expected_ids = template.predict_field("ids", sequences)
    if actual["ids"] != expected_ids:
        default_template, default_sequences = require_sequences(tokenizer, default_row)
        assume(default_row.run(()).rows[0]["ids"] == default_template.predict_field("ids", default_sequences))
        message = "with these options, the ids are not those of the text inside the special tokens template"
        yield Finding(row.input, message, expected_ids, actual["ids"], "ids")
    elif "type_ids" in template.outputs and "type_ids" in actual:
        message = f"this text gets different token_type_ids than {tokenizer.tokens.sample_word!r}"
        expected = template.predict_field("type_ids", sequences)
        yield from compare_values(row.input, "type_ids", expected, actual["type_ids"], message)
    elif "type_ids" in (tokenizer.adapter.default_outputs or ()):
        yield from _check_type_id_count(tokenizer, row.input, actual)


def _check_type_id_count(tokenizer: TokenizerUnderTest, input: Input, actual: Outputs) -> Iterator[Finding]:
    if "type_ids" in actual and len(actual["type_ids"]) != len(actual["ids"]):
        is_returned = "type_ids" in (tokenizer.adapter.default_outputs or ["type_ids"])
        cause = "type-ids-count" if is_returned else "unused-type-ids-count"
        message = "token_type_ids does not have one value for each id"
        finding = Finding(input, message, actual=actual["type_ids"], output="type_ids", cause=cause)
        yield replace(finding, former_causes=("type-ids:pair",))


@register_property(
    "pair-framing",
    requirements=SHARES_CALLS,
    inputs=EVERY_CALL["inputs"],
    takes=("pair", "pairs", "pair_words", "batch_pair_words"),
    get_origin=_find_post_processor_origin,
)
def check_pair_template(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """A text pair encodes to the ids of each text alone, with fixed special tokens and `token_type_ids`."""
    return evaluate_rows(tokenizer, input, _check_pair_row)


def _check_pair_row(tokenizer: TokenizerUnderTest, row: Call) -> Iterator[Finding]:
    template, sequences = require_sequences(tokenizer, row)
    expected = {name: template.predict_field(name, sequences) for name in template.outputs}
    calls = [row]
    if row.input.pair == "":  # transformers encodes it as a pair only in a batch
        calls.append(get_call(tokenizer, row.input.with_rows([row.input])))
    for call in calls:
        with ExceptionCapture() as capture:
            actual = call.run().rows[0]
        if capture.error:
            actual = call.run(("type_ids",)).rows[0]
        single = None if sequences[1] else get_row_template(tokenizer, Input("", options=row.input.options))
        is_encoded_as_single = single and actual["ids"] == single.predict_field("ids", sequences[:1])
        cause = "empty-pair-is-no-pair" if is_encoded_as_single else ""
        message = "this pair gets different special tokens or token_type_ids than a pair of words"
        yield from compare_outputs(call.input, expected, actual, message, cause=cause)


@check_pair_template.also(inputs=list_empty_input)
def check_pair_template_matches_declaration(tokenizer: TokenizerUnderTest, _: Input) -> Iterator[Finding]:
    adapter, input = tokenizer.adapter, get_sample_pair(tokenizer)
    template, single_template = get_row_template(tokenizer, input), tokenizer.template
    if template is None:
        message = "the ids of a pair do not contain both texts in order"
        yield Finding(input, message, actual=tokenizer.run_plain(input)["ids"], output="ids", cause="text-missing")
        return
    actual = get_call(tokenizer, input).run(("type_ids",)).rows[0]
    yield from _check_type_id_count(tokenizer, input, actual)
    for reference in adapter.references:
        if reference.has_same_template:
            declared = reference.tokenizer.run_plain(input, "type_ids")
            if not adapter.pipeline:  # without a post-processor, type ids are arbitrary if the model uses none
                declared.pop("type_ids", None)
            yield from compare_outputs(input, declared, actual, **_describe_mismatch(reference))

    ids, (first, second) = template.outputs["ids"], template.slices
    prefix, separator, suffix = ids[: first.start], ids[first.stop : second.start], ids[second.stop :]
    single_suffix = single_template.suffix
    if prefix != single_template.prefix or suffix[len(suffix) - len(single_suffix) :] != single_suffix:
        message = "a pair starts or ends with different special tokens than a single text"
        yield Finding(input, message, actual=ids, output="ids", cause="unlike-single")
    elif not separator and _needs_separator(tokenizer):
        yield Finding(input, "no token separates the two texts", actual=ids, output="ids", cause="no-separator")
    if adapter.get_special_token_count(pair=True) not in (None, len(prefix) + len(separator) + len(suffix)):
        message = "num_special_tokens_to_add(pair=True) differs from the number of special tokens added"
        yield Finding(input, message, actual=ids, output="ids", cause="miscounted")
    type_ids = template.outputs.get("type_ids", [0])
    if any(type_ids) and (type_ids[first.start], type_ids[second.start]) != (0, 1):
        message = "token_type_ids is not 0 for the first text and 1 for the second"
        yield Finding(input, message, actual=type_ids, output="type_ids", cause="segments")
    elif "type_ids" in template.outputs:
        yield from _check_single_text_segment(tokenizer)
    ends_in_first_segment = list(type_ids[second.stop - 1 : second.stop + 1]) == [1, 0] and suffix[:1] == separator[:1]
    if ends_in_first_segment and "type_ids" in tokenizer.run_plain(input):  # a model may use no type ids
        message = "the separator that ends the second text has the token_type_ids of the first text"
        yield Finding(input, message, actual=type_ids, output="type_ids", cause="last-separator-segment")


def _check_single_text_segment(tokenizer: TokenizerUnderTest) -> Iterator[Finding]:
    input = Input(tokenizer.tokens.sample_word)
    template = get_row_template(tokenizer, input)
    if template and any((type_ids := template.outputs.get("type_ids", []))[template.slices[0]]):
        message = "token_type_ids is 0 for the first text of a pair, but not for a single text"
        yield Finding(input, message, actual=type_ids, output="type_ids", cause="single-segment")


def _needs_separator(tokenizer: TokenizerUnderTest) -> bool:
    """Return whether a text ends in SEP. A SEP that is also EOS only ends the input, unless CLS or BOS opens it."""
    special_ids, template = tokenizer.adapter.special_ids, tokenizer.template
    has_opening_token = any(special_ids.get(role) in template.prefix for role in ("cls", "bos"))
    sep_id = special_ids.get("sep")
    return sep_id in template.suffix and (has_opening_token or sep_id != special_ids.get("eos"))
