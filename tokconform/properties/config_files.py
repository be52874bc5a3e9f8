"""Clauses of `files-agree` for the fields that a converter or a runtime reads from one file alone."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.model_files import MODEL_CONFIGS, ModelFiles, get_token_text
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.outputs import compare_entries
from tokconform.generators.chat_templates import ChatTemplate, list_templates
from tokconform.generators.conversations import list_shapes
from tokconform.properties.registry import assume, list_empty_input
from tokconform.properties.vocabulary_files import check_files_agree
from tokconform.reference_model.chat import try_run_chat

_ADDED_TOKEN_FLAGS = ("special", "lstrip", "rstrip", "single_word")
_UNLIMITED_LENGTH = 10**9
"""transformers saves a larger `model_max_length` if there is no limit."""


def _require_files(tokenizer: TokenizerUnderTest) -> ModelFiles:
    if tokenizer.adapter.files is None:
        raise Unsupported("the tokenizer was not loaded from a directory")
    return tokenizer.adapter.files


def _create_warning(cause: str, message: str, affects: str, origin: str) -> Finding:
    return Finding(Input(), message, cause=cause, severity="warned", affects=affects, origin=origin)


@check_files_agree.also(inputs=list_empty_input, shrinks=False)
def check_added_tokens_agree(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Compare the configs with tokenizer.json. transformers merges them, but other runtimes read only one."""
    files = _require_files(tokenizer)
    config = files.read_document("tokenizer_config.json")
    config_tokens = config.get("added_tokens_decoder") or {}
    config_ids = {token["content"]: int(id) for id, token in config_tokens.items()}
    added_ids = files.read_document("added_tokens.json")
    assume(config or added_ids)
    for name, ids in (("tokenizer_config.json", config_ids), ("added_tokens.json", added_ids)):
        actual = {token: tokenizer.adapter.vocabulary.get(token) for token in ids}
        message = f"the ids of added tokens differ from those in {name}"
        yield from compare_entries(input, ids, actual, message, "added-token-ids", name)
    for reference in tokenizer.adapter.references:
        if reference.name == "tokenizer.json":
            yield from _compare_with_tokenizer_json(config, reference.tokenizer)


def _compare_with_tokenizer_json(config: Mapping[str, Any], file_tokenizer: Adapter) -> Iterator[Finding]:
    config_tokens = {token["content"]: token for token in (config.get("added_tokens_decoder") or {}).values()}
    affects, origin = "runtimes that read only tokenizer.json", "tokenizer.json: added_tokens"
    for token, flag in product(file_tokenizer.added_tokens.values(), _ADDED_TOKEN_FLAGS):
        if (value := getattr(token, flag)) != config_tokens.get(token.content, {}).get(flag, value):
            message = f"{token.content} has {flag}={value} in tokenizer.json, but not in tokenizer_config.json"
            yield _create_warning("added-token-flags", message, affects, origin)
    eos, bos, pad = (get_token_text(config.get(f"{role}_token")) for role in ("eos", "bos", "pad"))
    for text in filter(None, (eos, bos, pad, *config_tokens)):
        if text not in file_tokenizer.vocabulary:
            message = f"tokenizer_config.json names {text}, which tokenizer.json lacks"
            finding = _create_warning("token-not-in-tokenizer.json", message, affects, origin)
            yield replace(finding, severity="failed", affects="") if text == eos else finding
            return


@check_files_agree.also(inputs=list_empty_input, shrinks=False)
def check_model_config_ids(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Check each `*_token_id` of each model config alone. `special-ids` checks the union of the two files."""
    files, adapter = _require_files(tokenizer), tokenizer.adapter
    assume(any(map(files.get_model_config, MODEL_CONFIGS)))
    extra_tokens = files.config.get("extra_special_tokens")
    named_tokens = {**(extra_tokens if isinstance(extra_tokens, Mapping) else {}), **files.config}
    for name in MODEL_CONFIGS:
        config = files.get_model_config(name)
        keys = {key for key in config if key.endswith(("_token_id", "_token_index"))}
        for key in sorted(keys | {"bos_token_id", "eos_token_id", "pad_token_id"}):
            role = key.rpartition("_token_")[0]
            token = adapter.special_tokens.get(role) or get_token_text(named_tokens.get(f"{role}_token"))
            for origin, value in list(files.get_model_values(name, key).items())[:1]:
                token = token or _infer_media_token(adapter, role, value)
                yield from _check_config_id(tokenizer, role, token if isinstance(token, str) else "", value, origin)
    generation_config = files.get_model_config("generation_config.json")
    stop_ids = files.get_role_ids("eos", ["generation_config.json"])
    if suppressed_ids := sorted(stop_ids.keys() & set(generation_config.get("suppress_tokens") or ())):
        message, origin = "generate() suppresses a stop token", "generation_config.json: suppress_tokens"
        yield Finding(input, message, actual=suppressed_ids, output="ids", cause="stop-token-suppressed", origin=origin)


def _infer_media_token(adapter: Adapter, role: str, config_id: Any) -> str:
    """Return the added token that is named for `role`, such as `<image>`, unless `config_id` may be the placeholder.

    A model may use any other added token that has no role, as `<|patch|>` beside `<|image|>`.
    `<image>` and `</image>` are delimiters, between which any token may be the placeholder.
    """
    role_ids = map(adapter.special_ids.get, ("bos", "eos", "pad", "unk"))
    is_stale = isinstance(config_id, int) and (config_id in role_ids or config_id not in adapter.added_tokens)
    if not (is_stale and role in ("image", "video", "audio")):
        return ""
    pattern = re.compile(rf"\W+{role}(_pad|_placeholder|(_soft)?_token)?\W+", re.IGNORECASE)
    texts = [token.content for token in adapter.added_tokens.values() if pattern.fullmatch(token.content)]
    delimiters = {variant for text in texts if "/" in text for variant in (text, text.replace("/", ""))}
    return next((text for text in texts if text not in delimiters), "")


def _check_config_id(
    tokenizer: TokenizerUnderTest, role: str, token: str, value: Any, origin: str
) -> Iterator[Finding]:
    adapter, ids = tokenizer.adapter, value if isinstance(value, list) else [value]
    if not all(isinstance(id, int) for id in ids):
        yield Finding(Input(), f"{origin} is {value!r}, which is not an id", cause="id-type", origin=origin)
        return
    token_id = adapter.vocabulary.get(token) if token else None
    is_standard_role = role in adapter.special_tokens
    if token_id is None or (is_standard_role and token_id not in _require_files(tokenizer).get_role_ids(role)):
        return  # special-ids reports a token that no config has
    # A newline is a deliberate stop token for some models, and attention_mask hides any padding id.
    other_ids = [id for id in ids if id != token_id and id not in adapter.added_tokens and role != "pad"]
    ordinary_ids = [id for id in other_ids if tokenizer.tokens.texts_by_id.get(id, "").strip()]
    is_chat_stop_token = role == "eos" and adapter.get_settings().get("chat_template")  # chat-stop-token checks it
    if ordinary_ids:
        message = f"{origin} has {ordinary_ids[0]}, which is the ordinary token {adapter.pieces[ordinary_ids[0]]!r}"
        yield Finding(Input(), message, cause="id-of-ordinary-token", origin=origin)
    elif token_id not in ids and min(ids, default=-1) >= 0 and not is_chat_stop_token:
        message = f"{origin} is {value}, but {role}_token {token} has the id {token_id}"
        if is_standard_role:
            yield _create_warning("model-configs-differ", message, "runtimes that read only this file", origin)
        else:
            yield Finding(Input(), message, cause="id-of-named-token", origin=origin)


@check_files_agree.also(inputs=list_empty_input, shrinks=False)
def check_tokenizer_config_fields(tokenizer: TokenizerUnderTest, _: Input) -> Iterator[Finding]:
    files = _require_files(tokenizer)
    config = files.read_document("tokenizer_config.json")
    assume(config)
    affects, prefix = "every program that still uses transformers 4", "tokenizer_config.json: "
    if config.get("extra_special_tokens") and isinstance(config["extra_special_tokens"], list):
        message = "transformers 4 raises on a list in extra_special_tokens; additional_special_tokens works in 4 and 5"
        yield _create_warning("extra-special-tokens-list", message, affects, f"{prefix}extra_special_tokens")
    if config.get("tokenizer_class") == "TokenizersBackend":
        message = "transformers 4 has no class TokenizersBackend; PreTrainedTokenizerFast works in 4 and 5"
        yield _create_warning("class-needs-transformers-5", message, affects, f"{prefix}tokenizer_class")
    max_length = config.get("model_max_length")
    position_count = next(iter(files.get_model_values("config.json", "max_position_embeddings").values()), None)
    rope_settings = [files.get_model_values("config.json", key) for key in ("rope_scaling", "rope_parameters")]
    if isinstance(max_length, int) and isinstance(position_count, int) and "factor" not in str(rope_settings):
        is_too_short = max_length * 4 <= position_count and tokenizer.adapter.get_settings().get("chat_template")
        if 0 < position_count < max_length < _UNLIMITED_LENGTH or is_too_short:
            message = f"model_max_length is {max_length}, but the model's max_position_embeddings is {position_count}"
            affects = "code that passes truncation=True without max_length"
            yield _create_warning("max-length", message, affects, f"{prefix}model_max_length")


@check_files_agree.also(inputs=list_empty_input, shrinks=False)
def check_stored_templates_agree(tokenizer: TokenizerUnderTest, _: Input) -> Iterator[Finding]:
    """transformers prefers chat_template.jinja, llama.cpp tokenizer_config.json, and a processor chat_template.json."""
    files = _require_files(tokenizer)
    assume(tokenizer.adapter.get_settings().get("chat_template") and "chat_template" not in files.overrides)
    loaded_templates = {template.name: template for template in list_templates(tokenizer)}
    for file_name in ("tokenizer_config.json", "chat_template.json"):
        stored = files.read_document(file_name).get("chat_template")
        sources = {"default": stored}
        if isinstance(stored, list):
            sources = {str(entry.get("name")): entry.get("template") for entry in stored if isinstance(entry, Mapping)}
        for name, source in sources.items():
            if isinstance(source, str) and name in loaded_templates and loaded_templates[name].source != source:
                yield from _compare_templates(tokenizer, loaded_templates[name], source, file_name)


def _compare_templates(
    tokenizer: TokenizerUnderTest, loaded: ChatTemplate, source: str, file_name: str
) -> Iterator[Finding]:
    """Yield the first difference on the most common kind of shape. A processor's template may lack tools."""
    failing_usages = ("plain",) if file_name == "chat_template.json" else ("plain", "simplest")
    shapes = [shape for shape in list_shapes(loaded) if shape.is_claimed_by(loaded)]
    for shape in sorted(shapes, key=lambda shape: shape.usage not in failing_usages):
        for input in (shape.input, shape.prompt):
            expected = try_run_chat(tokenizer, input).get("rendered")
            actual = try_run_chat(tokenizer, input.with_options(chat_template=source)).get("rendered")
            if expected is not None and actual is not None and expected != actual:
                message = f"the chat template in {file_name} renders differently than the one that the tokenizer loads"
                cause, origin = f"template-in-{file_name}", f"{file_name}: chat_template"
                finding = Finding(input, message, expected, actual, "rendered", cause=cause, origin=origin)
                affects = f"conversations of the shape {shape.name!r}, in runtimes that prefer {file_name}"
                yield finding if shape.usage in failing_usages else replace(finding, severity="warned", affects=affects)
                return
