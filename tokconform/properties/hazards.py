"""Properties that only warn: the tokenizer behaves as configured, but the configuration often causes bugs."""

import unicodedata
from collections.abc import Iterator
from functools import partial

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.probes import call_if_supported, try_call_on_text
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.samples import Samples
from tokconform.generators.workload import Workload
from tokconform.properties.conversations import (
    apply_template,
    find_template_markers,
    register_chat_property,
)
from tokconform.properties.registry import assume, list_empty_input, register_property
from tokconform.reference_model.chat import MARKER_PATTERN


def _create_user_message(text: str) -> Input:
    return Input(messages=[{"role": "user", "content": text}])


@register_chat_property(
    "double-bos",
    hazard=True,
    inputs=lambda workload: [_create_user_message(workload.pools.words[0])],
    affects="code that encodes a rendered chat without add_special_tokens=False",
)
def check_double_bos(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Rendering a chat and then encoding it does not add BOS twice."""
    outputs, prefix = apply_template(tokenizer, input), tokenizer.template.prefix
    ids = tokenizer.ids_of(outputs["rendered"])
    if prefix and ids[: 2 * len(prefix)] == prefix * 2:
        message = "the chat template and encode both add BOS"
        yield Finding(input, message, outputs["ids"], ids, "ids", cause="template-and-frame")


@register_chat_property(
    "chat-markers-known",
    hazard=True,
    inputs=list_empty_input,
    takes=(),
    affects="every conversation that needs this marker",
)
def check_chat_markers_known(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """If most of the chat template's markers, such as `<|end|>`, are in the vocabulary, all of them are."""
    assume(tokenizer.adapter.get_settings().get("chat_template"), "the tokenizer has no Jinja chat template")
    prompt_input = _create_user_message(tokenizer.tokens.sample_word).with_options(add_generation_prompt=True)
    prompt = call_if_supported(lambda: apply_template(tokenizer, prompt_input)["rendered"])
    markers = [marker for marker in find_template_markers(tokenizer) if marker.startswith(("<|", "<｜"))]
    if not markers:
        # Search only the prompt: elsewhere in the template, a tag such as <tools> may be ordinary text.
        markers = list(dict.fromkeys(MARKER_PATTERN.findall(prompt or "")))
    assume(markers, "the chat template has no markers such as <|end|>")
    missing_markers = [marker for marker in markers if marker not in tokenizer.adapter.vocabulary]
    if 0 < len(missing_markers) <= len(markers) / 2:
        message = f"the chat template uses {', '.join(missing_markers)}, which is not in the vocabulary"
        yield Finding(input, message, cause="no-token")


@register_property(
    "pad-is-eos",
    hazard=True,
    inputs=list_empty_input,
    affects="fine-tuning with a collator that masks labels by pad_token_id: the model never learns to stop",
    get_origin=lambda tokenizer: tokenizer.find_origin("pad_token"),
)
def check_pad_is_eos(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """`pad_token_id` differs from `eos_token_id`, so masking padding in the labels does not mask EOS."""
    special_ids = tokenizer.adapter.special_ids
    assume("pad" in special_ids and "eos" in special_ids, "the tokenizer lacks a padding token or an EOS token")
    if special_ids["pad"] == special_ids["eos"]:
        yield Finding(input, f"pad_token and eos_token are both id {special_ids['pad']}", cause="same-id")


@register_property(
    "truncates-unasked",
    hazard=True,
    inputs=lambda workload: [Input(workload.pools.build_sentence(workload.limit_size("ids", 20_000)))],
    takes=("text",),
    shrinks=False,
    affects="anyone who loads this file with the tokenizers library and encodes long texts",
    get_origin=lambda tokenizer: tokenizer.find_stage_origin("truncation"),
)
def check_implicit_truncation(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """The tokenizer's file does not enable truncation by default."""
    assume(tokenizer.adapter.plain_options, "the tokenizer has no option that disables truncation")
    default_length = len(tokenizer.run(input)["ids"])
    if default_length < len(tokenizer.ids_of(input.texts[0])):
        message = f"unless truncation is disabled, every text is truncated to {default_length} ids"
        yield Finding(Input(), message, cause="in-file")


def _generate_injection_inputs(workload: Workload) -> Iterator[Input]:
    tokenizer, adapter = workload.tokenizer, workload.tokenizer.adapter
    tokens = [adapter.special_tokens[role] for role in ("eos", "sep") if role in adapter.special_tokens]
    tokens += [token for token, id in adapter.control_tokens.items() if id != tokenizer.tokens.unknown_id]
    if not tokens:
        raise Unsupported("the tokenizer has no special tokens")
    if call_if_supported(lambda: apply_template(tokenizer, _create_user_message(tokenizer.tokens.sample_word))):
        yield _create_user_message(tokens[0])
    else:
        yield Input(tokens[0])


@register_property(
    "control-token-injection",
    hazard=True,
    inputs=_generate_injection_inputs,
    takes=("text", "messages"),
    shrinks=False,
    affects="services that encode untrusted text",
)
def check_control_token_injection(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """A control token's string in user text does not encode to that token's id."""
    adapter, tokens = tokenizer.adapter, tokenizer.tokens
    encode = partial(apply_template, tokenizer) if input.messages else tokenizer.run_plain
    ids = encode(input)["ids"]
    baseline_ids = encode(input.map_texts(lambda *_: tokens.sample_word))["ids"]

    def has_control_token(ids: list[int]) -> bool:
        return any(ids.count(id) > baseline_ids.count(id) for id in tokens.control_ids - {tokens.unknown_id})

    def is_split_on_request(text: str) -> bool:
        return not has_control_token(tokenizer.ids_of(text, split_special_tokens=True))

    if has_control_token(ids):
        cause = "message" if input.messages else "text"
        message = f"{input.texts[0]} in a user's {cause} encodes to that control token"
        if input.messages and "sanitize_control_tokens" in adapter.chat_options:
            message += "; sanitize_control_tokens=True prevents this"
        elif (
            not input.messages
            and "split_special_tokens" in adapter.options
            and try_call_on_text(is_split_on_request, input.texts[0])
        ):
            message += f"; {adapter.split_special_tokens_usage} prevents this"
        yield Finding(input, message, actual=ids, output="ids", cause=cause)


@register_property(
    "unicode-forms",
    hazard=True,
    bulk=False,
    affects="text in decomposed form, such as file names from macOS",
    get_origin=lambda tokenizer: tokenizer.find_stage_origin("normalizer"),
)
def check_unicode_forms(tokenizer: TokenizerUnderTest, samples: Samples) -> Iterator[Finding]:
    """If the normalizer unifies the NFC and NFD forms of é and ü, every text has the same ids in both forms."""
    normalize = tokenizer.normalizer.normalize_for_comparison
    if any(normalize(letter) != normalize(unicodedata.normalize("NFD", letter)) for letter in "éü"):
        raise Unsupported("the normalizer does not unify NFC and NFD")
    convert_form = unicodedata.ucd_3_2_0.normalize  # the normalizer may predate characters of later Unicode versions
    selected = samples.where(convert_form("NFC", text) != convert_form("NFD", text) for text in samples.texts)
    texts = selected.without_added_tokens().texts
    nfc_rows = Samples(tokenizer, [convert_form("NFC", text) for text in texts]).ids
    nfd_rows = Samples(tokenizer, [convert_form("NFD", text) for text in texts]).ids
    for text, nfc_ids, nfd_ids in zip(texts, nfc_rows, nfd_rows, strict=True):
        if nfc_ids != nfd_ids and tokenizer.tokens.unknown_id not in nfc_ids:
            message = "some texts have different ids in NFD than in NFC"
            yield Finding(text, message, nfc_ids, nfd_ids, "ids", cause="nfd-unlike-nfc")
