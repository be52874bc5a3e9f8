"""Build reference tokenizers from the files of a transformers tokenizer, with its config and loader overrides."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import tokenizers
from transformers.tokenization_utils_base import get_fast_tokenizer_file

from tokconform.adapter_runtime.adapter import Adapter, Reference
from tokconform.adapter_runtime.inputs import AddedToken, Options
from tokconform.adapter_runtime.large_models import build_backend, find_large_backend, read_pipeline
from tokconform.adapter_runtime.libraries.hub import find_snapshot
from tokconform.adapter_runtime.libraries.sentencepiece_model import load_sentencepiece_model
from tokconform.adapter_runtime.libraries.tokenizers import TokenizersAdapter
from tokconform.adapter_runtime.model_files import ModelFiles, get_token_text
from tokconform.adapter_runtime.pipeline import Component, flatten_components
from tokconform.adapter_runtime.signatures import get_signature
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest

_NORMALIZER_SETTINGS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}
_TEMPLATE_SETTINGS = ("language", "task", "predict_timestamps", "src_lang", "tgt_lang", "legacy_behaviour")
_TEMPLATE_TOKEN_KEYS = ("bos_token", "eos_token", "cls_token", "sep_token")


def find_model_files(tokenizer: Any, args: Options | None) -> ModelFiles | None:
    name = str(tokenizer.name_or_path)
    if not name:
        return None
    directory = Path(name, (args or {}).get("subfolder") or "")
    files = ModelFiles(directory) if directory.is_dir() else find_snapshot(tokenizer, args)
    if files is None:
        return None
    if args is None:
        config = dict(files.config)
        if tokenizer.chat_template and (path := files.find_path("chat_template.jinja")):  # it overrides the config
            config["chat_template"] = path.read_text("utf-8")
        args = _infer_args(tokenizer, config)
    return replace(files, overrides=args)


def _infer_args(tokenizer: Any, config: Options) -> Options:
    """Infer the loader arguments of `tokenizer`: the `init_kwargs` that differ from `config` and the defaults."""
    defaults = {
        name: parameter.default
        for cls in reversed(type(tokenizer).__mro__[:-1])
        for name, parameter in get_signature(cls).parameters.items()
        if parameter.default is not parameter.empty
    }
    expected = {**defaults, **config}
    return {
        name: value
        for name, value in tokenizer.init_kwargs.items()
        if get_token_text(value) != get_token_text(expected.get(name))
        and (value or name in (*expected, "add_bos_token", "add_eos_token"))
    }


def load_references(loaded: Adapter, files: ModelFiles) -> list[Reference]:
    """Load the tokenizer.json and the SentencePiece model of `files`, if present, as references for `loaded`."""
    references = []
    # The config may list a separate file for each version of transformers.
    if path := files.find_path(get_fast_tokenizer_file(files.config.get("fast_tokenizer_files") or [])):
        references.append(_load_json_reference(loaded, files, path))
    if reference := _load_sentencepiece_reference(loaded, files):
        references.append(reference)
    return references


def _load_sentencepiece_reference(loaded: Adapter, files: ModelFiles) -> Reference | None:
    name = loaded.wrapped.vocab_files_names.get("vocab_file", "")
    path = files.find_path(name) if name.endswith(".model") else None
    if not (path and (adapter := load_sentencepiece_model(str(path)))):
        return None
    reserved_texts = TokenizerUnderTest(loaded).reserved_tokens.texts
    return Reference(name, adapter, has_same_template=False, overridden_tokens=reserved_texts, is_authoritative=False)


def _load_json_reference(loaded: Adapter, files: ModelFiles, path: Path) -> Reference:
    config = files.config
    document = json.loads(path.read_bytes())
    _apply_config_overrides(document, config)
    shared_model = _find_equal_model(loaded, document)
    if shared_model:
        entries = document.get("added_tokens", ())
        tokens = [tokenizers.AddedToken(**{key: entry[key] for key in entry if key != "id"}) for entry in entries]
        declared = TokenizersAdapter(build_backend(find_large_backend(loaded.wrapped), document, tokens))
        declared.pipeline = read_pipeline(declared.wrapped, shared_model)
        if isinstance(vocabulary := shared_model["vocab"], dict):
            declared.vocabulary = vocabulary | {token.content: id for id, token in declared.added_tokens.items()}
    else:
        declared = TokenizersAdapter(tokenizers.Tokenizer.from_str(json.dumps(document)))
    declared.wrapped.encode_special_tokens = bool(config.get("split_special_tokens"))
    origin = _apply_bos_eos_settings(declared, loaded, files) or f"{path.name}: post_processor"

    file_tokens = {token.content: token for token in declared.added_tokens.values()}
    config_texts = {get_token_text(token) for token in config.get("added_tokens_decoder", {}).values()}
    config_texts |= {
        get_token_text(value)
        for key, value in config.items()
        if key.endswith("_token") and not isinstance(value, str | bool)
    }

    def is_token_overridden(token: AddedToken) -> bool:
        if token.content not in file_tokens:
            return True
        return token != file_tokens[token.content] and token.content in config_texts

    has_template_setting = any(config.get(name) for name in _TEMPLATE_SETTINGS)
    overrides_template_token = any(name in files.overrides for name in _TEMPLATE_TOKEN_KEYS)
    return Reference(
        path.name,
        declared,
        has_same_template=not (has_template_setting or overrides_template_token),
        overridden_tokens=[token.content for token in loaded.added_tokens.values() if is_token_overridden(token)],
        special_tokens_origin=origin,
    )


def _find_equal_model(loaded: Adapter, document: Options) -> Component | None:
    """Return the model of `loaded` if it is large and equals that of `document`, so that it need not be built again."""
    if not (find_large_backend(loaded.wrapped) and loaded.pipeline and isinstance(document.get("model"), dict)):
        return None
    model = loaded.pipeline.model
    defaults = {"type": model["type"], "byte_fallback": False, "ignore_merges": False}  # older files omit these
    file_model = {key: value for key, value in defaults.items() if key in model} | document["model"]
    if file_model.get("merges") and isinstance(file_model["merges"][0], str):
        file_model["merges"] = [merge.split(" ") for merge in file_model["merges"]]
    return model if file_model == model else None


def _apply_config_overrides(document: dict[str, Any], config: Options) -> None:
    for normalizer in flatten_components(document.get("normalizer")):
        if normalizer["type"] == "BertNormalizer":
            for config_key, normalizer_key in _NORMALIZER_SETTINGS.items():
                if config_key in config:
                    normalizer[normalizer_key] = config[config_key]
    prefix_space = config.get("add_prefix_space")
    for stage in ("pre_tokenizer", "decoder"):
        for component in flatten_components(document.get(stage)):
            if component["type"] == "ByteLevel" and prefix_space is not None:
                component["add_prefix_space"] = prefix_space
            elif component["type"] == "Metaspace" and prefix_space is False:
                component.pop("add_prefix_space", None)
                component["prepend_scheme"] = "never"


def _apply_bos_eos_settings(declared: TokenizersAdapter, loaded: Adapter, files: ModelFiles) -> str:
    """Apply the config's `add_bos_token` and `add_eos_token` to the post-processor of `declared`.

    Return the file and key of the setting that changed the post-processor, or an empty string if none did.
    """
    config = files.config
    settings = {role: config.get(f"add_{role}_token") for role in ("bos", "eos") if role in loaded.special_ids}
    if all(value is None for value in settings.values()):
        return ""
    template = TokenizerUnderTest(declared).template
    ids_by_role = {"bos": template.prefix, "eos": template.suffix}
    for role, is_enabled in settings.items():
        if is_enabled and not ids_by_role[role]:
            ids_by_role[role] = [loaded.special_ids[role]]
        elif is_enabled is False and loaded.special_ids[role] in ids_by_role[role]:
            ids_by_role[role] = []
    prefix, suffix = ids_by_role["bos"], ids_by_role["eos"]
    if (prefix, suffix) == (template.prefix, template.suffix):
        return ""
    single = [*map(_format_placeholder_token, prefix), "$A", *map(_format_placeholder_token, suffix)]
    declared.wrapped.post_processor = tokenizers.processors.TemplateProcessing(
        single=single,
        pair=single + [f"{piece.replace('$A', '$B')}:1" for piece in single],
        special_tokens=[(_format_placeholder_token(id), id) for id in (*prefix, *suffix)],
    )
    changed_key = "add_bos_token" if prefix != template.prefix else "add_eos_token"
    return TokenizerUnderTest(loaded).find_origin(changed_key)


def _format_placeholder_token(id: int) -> str:
    return f"<{id}>"
