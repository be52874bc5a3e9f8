"""Parse a tokenizer's files into key-value entries, independently of any tokenizer library.

Fingerprints of version 2 store digests of these values, so the rules are frozen. docs/fingerprint.md defines them.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import struct
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.dispatch import run_in_owning_process
from tokconform.adapter_runtime.errors import LoadError
from tokconform.adapter_runtime.libraries.gguf_metadata import read_gguf_metadata
from tokconform.adapter_runtime.loading.file_formats import get_file_scheme
from tokconform.adapter_runtime.loading.source import LocalSource
from tokconform.adapter_runtime.model_files import MAX_FILE_BYTES, ModelFiles
from tokconform.adapter_runtime.pipeline import flatten_components
from tokconform.adapter_runtime.python_spec import split_words

Entries = dict[str, Any]
"""Maps `FILE: KEY`, or `FILE` for a file without keys, to the value."""

_TEMPLATE_PATTERN = "additional_chat_templates/*.jinja"
_FILE_NAMES = (
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("config.json", "generation_config.json", "chat_template.jinja", "chat_template.json"),
    *("vocab.json", "vocab.txt", "merges.txt", "entity_vocab.json", "tekken.json"),
    *("tokenizer.model", "spiece.model", "sentencepiece.bpe.model", "spm.model", "tiktoken.model"),
)
_LOCAL_PATTERNS = ("*.model", "*.model.v[0-9]*", "*.spm", "*.tiktoken", "*.codes", "tokenizer.[0-9]*.json")
"""Applied only to a local directory, because a Hub cache snapshot contains only the files downloaded so far."""
_COMPONENT_FILE_NAME = re.compile(r".*(vocab|merges|encoder).*\.(json|txt)|.*\.(bpe|codes|spm|jinja)", re.IGNORECASE)
"""Matches a vocabulary, merges or template file that is passed as an argument to the user's code."""
_RANK_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*[A-Za-z0-9+/]+=* \d+\s")
_MODEL_KEY = re.compile(r"\w+_token_(ids?|index)|\w*vocab_size|stop_strings|\w*suppress_tokens|\w+_(ids|to_id)")
_LOADER_KEY = re.compile(
    r"_\w*|\w+_file|name_or_path|transformers_version|backend|is_local|local_files_only|cache_dir|revision"
    r"|trust_remote_code|token|use_auth_token"
)
"""Matches the keys in which `save_pretrained` records the loader call."""
_CONFIG_DEFAULTS = {"errors": "replace", "tokenize_chinese_chars": True, "split_special_tokens": False}
_COMPONENT_DEFAULTS = {"byte_fallback": False, "fuse_unk": False, "ignore_merges": False, "use_regex": True}
_TOKEN_FLAGS = ("lstrip", "rstrip", "single_word", "normalized")


@run_in_owning_process
def read_declared_entries(tokenizer: Adapter, source: LocalSource | None) -> Entries:
    """Return the entries of the files of `tokenizer`, which `source` loaded."""
    if tokenizer.files:
        return _read_model_files(tokenizer.files)
    if source is None:
        return {}
    if source.runs_user_code:
        return _read_arguments(source)
    if source.scheme == "tokenizers" and not source.path:
        import huggingface_hub

        repository, _, revision = source.target.partition("@")
        path = Path(huggingface_hub.hf_hub_download(repository, "tokenizer.json", revision=revision or None))
        return read_file("tokenizer.json", path)
    if source.path is None:
        return {}
    if source.path.is_dir():
        return read_directory(source.path)
    return read_file("tekken.json" if source.scheme == "tekken" else _get_format_name(source.path), source.path)


def read_directory(directory: Path) -> Entries:
    return _read_model_files(ModelFiles(directory))


def _get_format_name(path: Path) -> str:
    """Return the conventional file name for the format of `path`, so that entries do not depend on its name."""
    names = {".json": "tokenizer.json", ".gguf": "model.gguf", ".jinja": "chat_template.jinja"}
    return names.get(path.suffix.lower(), "tokenizer.model")


def _read_arguments(source: LocalSource) -> Entries:
    """Return the entries of each tokenizer file and directory that `source` passes to the user's code."""
    words = [value for value in (*split_words(source.target)[1:], *source.args.values()) if isinstance(value, str)]
    candidates = (source.base / name for word in words for name in (word, word.partition("=")[2]) if name)
    # Unlike pathlib, os.path accepts a word that is too long to be a path.
    paths = {os.path.realpath(path): path for path in candidates if os.path.exists(path)}
    # In `node . t.json`, the working directory is the program.
    working_directory = paths.pop(os.path.realpath(source.base), None)
    entries: Entries = {}
    for number, path_entries in enumerate(filter(None, map(_read_argument, paths.values())), 1):
        prefix = "" if entries.keys().isdisjoint(path_entries) else f"{number}/"
        entries |= {prefix + origin: value for origin, value in path_entries.items()}
    return entries or (read_directory(working_directory) if working_directory else {})


def _read_argument(path: Path) -> Entries:
    if not path.is_file():
        return read_directory(path)
    scheme = get_file_scheme(path)
    has_known_name = path.name in _FILE_NAMES or _COMPONENT_FILE_NAME.fullmatch(path.name)
    if has_known_name and scheme in (None, "tokenizers", "jinja"):
        return read_file(path.name, path)
    is_tokenizer = scheme and (path.suffix.lower() != ".json" or b'"vocab"' in path.read_bytes())
    return read_file(_get_format_name(path), path) if is_tokenizer else {}


def _read_model_files(files: ModelFiles) -> Entries:
    patterns = [_TEMPLATE_PATTERN] if files.repository else [_TEMPLATE_PATTERN, *_LOCAL_PATTERNS]
    matches = (path for pattern in patterns for path in files.directory.glob(pattern) if path.is_file())
    matched_names = {
        path.relative_to(files.directory).as_posix() for path in matches if path.stat().st_size < MAX_FILE_BYTES
    }
    entries: Entries = {}
    for name in dict.fromkeys([*_FILE_NAMES, *sorted(matched_names)]):
        if path := files.find_path(name):
            entries |= read_file(name, path)
    return _merge_templates(entries)


def read_file(name: str, path: Path) -> Entries:
    try:
        values = _parse_file(name, path)
    except (OSError, ValueError, TypeError, AttributeError, KeyError, LoadError) as error:
        raise LoadError(f"cannot read {path}: {error}") from None
    return {f"{name}: {key}" if key else name: value for key, value in values.items() if value not in (None, [], {})}


def _parse_file(name: str, path: Path) -> Mapping[str, Any]:
    if name.endswith(".gguf"):
        metadata = read_gguf_metadata(path, errors="surrogateescape")
        return {key: value for key, value in metadata.items() if key.startswith("tokenizer.")}
    data = path.read_bytes()
    if name.endswith(".json"):
        document = json.loads(data, parse_float=_parse_number)
        return _JSON_READERS[name](document) if name in _JSON_READERS else {"": document}
    if name.endswith(".jinja"):
        return {"": normalize_template(data.decode("utf-8-sig"))}
    if name.endswith((".txt", ".codes")):
        lines = re.split(r"\r?\n", data.decode("utf-8-sig").rstrip("\r\n"))
        return {"": lines[1:] if lines[0].startswith("#version") else lines}
    if _RANK_LINE.match(data):
        return {"": sorted(line.split() for line in data.decode("utf-8-sig").splitlines() if line.strip())}
    return {"": hashlib.sha256(data).hexdigest()}


def _parse_number(text: str) -> float | int:
    """Parse `text` at float32 precision. JSON writers differ on `1.0` versus `1`, and in a score's last digits."""
    number = float(text)
    if number.is_integer():
        return int(number)
    return float(struct.unpack("f", struct.pack("f", number))[0]) if abs(number) < 3e38 else number


def normalize_template(template: str) -> str:
    """Return `template` as Jinja reads it: any line ending is a newline, and the last one is dropped."""
    return re.sub(r"\r\n?", "\n", template).removesuffix("\n")


def _merge_templates(entries: Entries) -> Entries:
    """Store each chat template under its name, so that moving it from the config to its own file changes nothing."""
    from_files = {
        "default" if name == "chat_template.jinja" else Path(name).stem: entries.pop(name)
        for name in list(entries)
        if name.endswith(".jinja")
    }
    from_config = entries.pop("tokenizer_config.json: chat_template", {})
    # Older releases and other programs still read a template of the config that a file overrides.
    if overridden := {name: text for name, text in from_config.items() if from_files.get(name, text) != text}:
        entries["tokenizer_config.json: chat_template"] = overridden
    return entries | {f"chat template: {name}": text for name, text in sorted((from_config | from_files).items())}


def remove_defaults(value: Any) -> Any:
    """Return a component of a tokenizer.json without the options that only some releases write."""
    if isinstance(value, Mapping):
        return {
            key: remove_defaults(option)
            for key, option in value.items()
            if option not in (None, "") and _COMPONENT_DEFAULTS.get(key) is not option
        }
    return list(map(remove_defaults, value)) if isinstance(value, list) else value


def _read_tokenizer_json(document: Mapping[str, Any]) -> Mapping[str, Any]:
    if "model" not in document:  # an argument of the user's code may have another format
        return {"": document}
    model = dict(document["model"])
    vocabulary, merges = model.pop("vocab", None), model.pop("merges", None) or ()
    stages = ("normalizer", "pre_tokenizer", "post_processor", "decoder")
    return {
        **{key: remove_defaults(value) for key, value in sorted(document.items()) if key not in ("version", "model")},
        **{stage: remove_defaults(list(flatten_components(document.get(stage)))) for stage in stages},
        "added_tokens": sorted(document.get("added_tokens") or (), key=lambda token: token["id"]),
        "model": remove_defaults(model),
        "model.vocab": vocabulary,
        "model.merges": [merge.split(" ") if isinstance(merge, str) else merge for merge in merges],
    }


def _read_tokenizer_config(document: Mapping[str, Any]) -> Mapping[str, Any]:
    values = {
        key: _normalize_tokens(value) if key.endswith(("_token", "_tokens")) else value
        for key, value in sorted(document.items())
        if not _LOADER_KEY.fullmatch(key) and _CONFIG_DEFAULTS.get(key) != value
    }
    if isinstance(values.get("extra_special_tokens"), list) and not values.get("additional_special_tokens"):
        values["additional_special_tokens"] = values.pop("extra_special_tokens")
    if isinstance(values.get("model_max_length"), int) and values["model_max_length"] >= 10**9:
        del values["model_max_length"]
    if templates := values.get("chat_template"):
        if isinstance(templates, list):
            templates = {template["name"]: template["template"] for template in templates}
        templates = templates if isinstance(templates, Mapping) else {"default": templates}
        values["chat_template"] = {name: normalize_template(text) for name, text in templates.items()}
    elif "chat_template" in values:
        del values["chat_template"]
    return dict(sorted(values.items()))


def _normalize_tokens(value: Any) -> Any:
    """Replace each token object in `value` with its text if no flag is set, or else with its text and flags."""
    if isinstance(value, Mapping) and "content" in value:
        flags = [flag for flag in _TOKEN_FLAGS if value.get(flag)]
        return {"content": value["content"], "flags": flags} if flags else value["content"]
    return list(map(_normalize_tokens, value)) if isinstance(value, list) else value


def _read_model_config(document: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the keys that contain token ids, stop strings or the vocabulary size."""
    values = {}
    for key, value in sorted(document.items()):
        if key.endswith("_token_id") and isinstance(value, list):
            ids = sorted(set(value))
            values[key] = ids[0] if len(ids) == 1 else ids
        elif _MODEL_KEY.fullmatch(key):
            values[key] = value
        elif isinstance(value, Mapping):
            values |= {f"{key}.{name}": nested for name, nested in _read_model_config(value).items()}
    return values


_JSON_READERS: dict[str, Callable[[Any], Mapping[str, Any]]] = {
    "tokenizer.json": _read_tokenizer_json,
    **dict.fromkeys(("tokenizer_config.json", "special_tokens_map.json", "chat_template.json"), _read_tokenizer_config),
    **dict.fromkeys(("config.json", "generation_config.json"), _read_model_config),
}
