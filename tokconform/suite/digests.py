"""Fingerprint computation. docs/fingerprint.md defines each part, and the data that a part hashes must not change."""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.api_probes.parts import API_PARTS, run_api_probes
from tokconform.adapter_runtime.errors import ExceptionCapture, NotEvaluated, Unsupported
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import convert_to_plain_data
from tokconform.adapter_runtime.sequences import split_into_batches
from tokconform.generators import frozen_inputs
from tokconform.suite.model import Fingerprint
lazy from tokconform.adapter_runtime.declarations.file_entries import Entries, normalize_template
lazy from tokconform.adapter_runtime.declarations.tables import get_merges, get_scores
lazy from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest

VERSION = 3
_MAX_VERBATIM_LENGTH = 40
_VERBATIM_ENTRY = re.compile(r": ((bos|eos|pad|unk|cls|sep|mask)_token|(padding|truncation)_side|tokenizer_class)$")
_BATCH_SIZE = 256
_RAISES = "raises"
"""The result of a probe that raises. It omits the exception type, which differs between libraries."""


class _ProbeRunner:
    """Runs the probe inputs on one tokenizer, and caches the results that several parts share."""

    def __init__(self, tokenizer: TokenizerUnderTest, version: int) -> None:
        self.tokenizer, self.adapter, self.version = tokenizer, tokenizer.adapter, version

    def encode_texts(self, texts: Sequence[str]) -> list[Any]:
        return _run_probes(self.tokenizer.encode_plain_batch, texts)

    def decode_rows(self, rows: Sequence[Any], **options: Any) -> list[Any]:
        valid_rows = [row for row in rows if row != _RAISES]
        options = {**self.adapter.fingerprint_decode_options, **options}
        return _run_probes(partial(self.tokenizer.run_decode_batch, **options), valid_rows)

    def compute_output(self, name: str, inputs: Sequence[Input]) -> list[Any]:
        def encode_input(input: Input) -> Any:
            return convert_to_plain_data(_require_value(self.tokenizer.run_plain(input, name).get(name)))

        return [_run_probe(encode_input, input) for input in inputs]

    @cached_property
    def text_ids(self) -> list[Any]:
        return self.encode_texts(frozen_inputs.list_probe_texts())

    @cached_property
    def vocabulary(self) -> list[tuple[int, str]]:
        return sorted((token_id, token) for token, token_id in self.adapter.vocabulary.items())

    @cached_property
    def added_texts(self) -> list[str]:
        added_tokens = _require_value(self.adapter.added_tokens or None)
        return frozen_inputs.build_texts_with_tokens(token.content for _, token in sorted(added_tokens.items()))

    @cached_property
    def added_ids(self) -> list[Any]:
        return self.encode_texts(self.added_texts)

    @cached_property
    def sample_words(self) -> list[str]:
        return frozen_inputs.list_sample_words([token for _, token in self.vocabulary])

    def get_setting(self, name: str) -> Any:
        return _require_value(self.adapter.get_settings().get(name))

    def get_stage(self, name: str) -> Any:
        return _remove_unset_values(_require_value(self.adapter.pipeline).get_components(name))


def _require_value(value: Any) -> Any:
    if value is None:
        raise Unsupported("the tokenizer has no value for this fingerprint part")
    return value


def _run_probe(function: Callable[[Any], Any], probe: Any) -> Any:
    journal.record_entry([probe] if isinstance(probe, str | Input) else [])
    with ExceptionCapture() as capture:
        return function(probe)
    if isinstance(capture.error, Unsupported | NotImplementedError):
        raise Unsupported(str(capture.error))
    if isinstance(capture.error, NotEvaluated | MemoryError):
        raise capture.error
    return _RAISES


def _run_probes(function: Callable[[Sequence[Any]], list[Any]], probes: Sequence[Any]) -> list[Any]:
    """Call `function` on batches of `probes`, and on each probe of a batch that raises.

    `Unsupported` propagates only from the first probe. For a later probe, the result is `_RAISES`.
    """
    results: list[Any] = []
    for batch in split_into_batches(probes, _BATCH_SIZE):
        journal.record_entry([probe for probe in batch if isinstance(probe, str)])
        with ExceptionCapture():
            results += function(batch)
            continue
        for probe in batch:
            try:
                results.append(_run_probe(lambda value: function([value])[0], probe))
            except Unsupported:
                if not results:
                    raise
                results.append(_RAISES)
    return results


def _create_batches(texts: Sequence[str]) -> list[Input]:
    return [Input(batch=list(batch)) for batch in split_into_batches(texts, _BATCH_SIZE)]


def _remove_unset_values(value: Any) -> Any:
    """Recursively remove null and empty-string settings, both of which mean unset. `false` is significant."""
    if isinstance(value, Mapping):
        return {key: _remove_unset_values(item) for key, item in value.items() if item not in (None, "")}
    return list(map(_remove_unset_values, value)) if isinstance(value, list) else value


def _get_model_options(runner: _ProbeRunner) -> Any:
    model = _require_value(runner.adapter.pipeline).model
    return _remove_unset_values({key: value for key, value in model.items() if key not in ("vocab", "merges")})


def _get_added_token_flags(runner: _ProbeRunner) -> Any:
    _require_value(runner.adapter.pipeline)
    return [
        [token_id, token.content, token.special, token.lstrip, token.rstrip, token.single_word, token.normalized]
        for token_id, token in sorted(runner.adapter.added_tokens.items())
    ]


def _probe_default_encoding(runner: _ProbeRunner) -> Any:
    """Encode without options, to detect any padding, truncation or cleanup that is enabled by default."""
    tokenizer = runner.tokenizer
    texts = [*frozen_inputs.SENTENCES, frozen_inputs.LONG_TEXT]
    inputs = [*map(Input, texts), Input(batch=list(frozen_inputs.SENTENCES))]
    return [_run_probe(lambda input: convert_to_plain_data(tokenizer.run(input)["ids"]), input) for input in inputs]


def _probe_default_decoding(runner: _ProbeRunner) -> Any:
    rows = runner.text_ids[: len(frozen_inputs.SENTENCES)]
    return [_run_probe(runner.tokenizer.run_decode, row) for row in rows if row != _RAISES]


def _probe_padding(runner: _ProbeRunner) -> Any:
    _require_value(runner.adapter.special_ids.get("pad"))
    return runner.compute_output("ids", [Input(batch=list(frozen_inputs.SENTENCES), options={"padding": True})])


def _probe_chat(runner: _ProbeRunner) -> Any:
    def encode_chat(input: Input) -> Any:
        outputs = runner.tokenizer.run(input)
        return [outputs["rendered"], convert_to_plain_data(outputs["ids"])]

    options = {}
    if runner.version == 1 and _get_version_1_library(runner.tokenizer) == "transformers":
        # Version 1 pins the date with this argument, even on releases where that makes a template that calls it raise.
        options["strftime_now"] = datetime(2025, 1, 1).strftime
    return [
        _run_probe(encode_chat, Input(messages=messages, options={"add_generation_prompt": add_prompt, **options}))
        for messages in frozen_inputs.CONVERSATIONS
        for add_prompt in (False, True)
    ]


def _get_chat_templates(runner: _ProbeRunner) -> Any:
    templates = runner.get_setting("chat_template")
    templates_by_name = templates if isinstance(templates, Mapping) else {"default": templates}
    return {name: normalize_template(text) for name, text in templates_by_name.items()}


def _get_special_id(role: str, runner: _ProbeRunner) -> Any:
    return _require_value(runner.adapter.special_ids.get(role))


def _probe_api(name: str, runner: _ProbeRunner) -> Any:
    if runner.version < 3:
        raise Unsupported("the part is not in this version of the fingerprint")
    return run_api_probes(runner.adapter, name, runner.sample_words)


_SINGLE_INPUTS = [Input(text) for text in frozen_inputs.SENTENCES]
_PAIR_INPUTS = [Input(text, pair) for text, pair in frozen_inputs.PAIRS]
_TRUNCATED_INPUTS = [input.with_options(truncation=True, max_length=8) for input in _SINGLE_INPUTS]

type PartFunction = Callable[[_ProbeRunner], Any]

FEATURES: dict[str, PartFunction] = {
    **{f"{role}-id": partial(_get_special_id, role) for role in ("bos", "eos", "pad", "unk", "cls", "sep", "mask")},
    "added-tokens": lambda runner: runner.added_ids,
    "chat": _probe_chat,
    "chat-template": _get_chat_templates,
}
"""The optional parts. With the same library, gaining or losing one of them counts as a change."""

DECLARATIONS: dict[str, PartFunction] = {
    "normalizer": lambda runner: runner.get_stage("normalizer"),
    "pre-tokenizer": lambda runner: runner.get_stage("pre_tokenizer"),
    "model-options": _get_model_options,
    "decoder": lambda runner: runner.get_stage("decoder"),
    "added-token-flags": _get_added_token_flags,
}
"""The configuration parts. They cover rules that no probe triggers, but their serialization may vary by release."""

PARTS: dict[str, PartFunction] = {
    "vocabulary": lambda runner: runner.vocabulary,
    "merges": lambda runner: get_merges(runner.adapter),
    "scores": lambda runner: sorted(get_scores(runner.adapter).items()),
    **DECLARATIONS,
    **FEATURES,
    "texts": lambda runner: runner.text_ids,
    "characters": lambda runner: runner.encode_texts(frozen_inputs.list_character_probes()),
    "words": lambda runner: runner.encode_texts(
        frozen_inputs.list_vocabulary_probes(token for _, token in runner.vocabulary)
    ),
    "unframed": lambda runner: runner.compute_output(
        "ids", [input.with_options(add_special_tokens=False) for input in _SINGLE_INPUTS]
    ),
    "pairs": lambda runner: runner.compute_output("ids", _PAIR_INPUTS),
    "type-ids": lambda runner: runner.compute_output("type_ids", _SINGLE_INPUTS + _PAIR_INPUTS),
    "offsets": lambda runner: runner.compute_output(
        "offsets", _create_batches(frozen_inputs.list_probe_texts()) + _PAIR_INPUTS
    ),
    "word-ids": lambda runner: runner.compute_output("word_ids", _create_batches(frozen_inputs.list_probe_texts())),
    "added-token-offsets": lambda runner: runner.compute_output("offsets", _create_batches(runner.added_texts)),
    "padding": _probe_padding,
    "truncation": lambda runner: runner.compute_output("ids", _TRUNCATED_INPUTS),
    "max-length": lambda runner: int(min(runner.get_setting("model_max_length"), 10**9)),
    "defaults": _probe_default_encoding,
    "decoding": lambda runner: runner.decode_rows(runner.text_ids),
    "default-decoding": _probe_default_decoding,
    "vocabulary-decoding": lambda runner: runner.decode_rows(
        list(split_into_batches([token_id for token_id, _ in runner.vocabulary], 16))
    ),
    "special-decoding": lambda runner: runner.decode_rows(runner.added_ids, skip_special_tokens=True),
    **{name: partial(_probe_api, name) for name in API_PARTS},
}


def compute_fingerprint(
    tokenizer: TokenizerUnderTest, names: Collection[str] = PARTS, version: int = VERSION, files: Entries | None = None
) -> Fingerprint:
    """Return the fingerprint with the parts in `names` that `tokenizer` supports, and the digests of `files`."""
    revision = tokenizer.adapter.files.revision if tokenizer.adapter.files else ""
    text_adapter = tokenizer.adapter.text_adapter
    runner = _ProbeRunner(TokenizerUnderTest(text_adapter) if text_adapter else tokenizer, version)
    parts = {}
    for name, compute_part in PARTS.items():
        if name in names:
            with suppress(Unsupported):
                parts[name] = _compute_digest(_run_probe(compute_part, runner))
    library = _get_version_1_library(tokenizer) if version == 1 else get_library(tokenizer)
    return Fingerprint(version, library, dict(tokenizer.adapter.versions), revision, parts, digest_entries(files or {}))


def get_library(tokenizer: TokenizerUnderTest) -> str:
    """Return the `library` from version 2 on, which contains no class name, since renaming a class changes nothing."""
    if tokenizer.adapter.wrapped is None and not tokenizer.adapter.in_process:
        return f"external {tokenizer.adapter.library}".strip()
    return tokenizer.adapter.library or "python"


def digest_entries(files: Entries) -> dict[str, str]:
    return {origin: _digest_entry(origin, value) for origin, value in files.items()}


def _digest_entry(origin: str, value: Any) -> str:
    """Return a short public setting verbatim, so that a diff is readable. Hash other values, which may be private."""
    if isinstance(value, str) and _VERBATIM_ENTRY.search(origin) and len(value) <= _MAX_VERBATIM_LENGTH:
        return value
    items = value if isinstance(value, list) else [value]
    if all(isinstance(item, int) for item in items) and len(text := json.dumps(value)) <= _MAX_VERBATIM_LENGTH:
        return text
    return _compute_digest(value)


def _get_version_1_library(tokenizer: TokenizerUnderTest) -> str:
    """Return the `library` of version 1. Out of process, a library exposes fewer parts, so its name differs."""
    if tokenizer.adapter.wrapped is None:
        return f"{type(tokenizer.adapter).__name__} {tokenizer.adapter.library}".strip()
    return tokenizer.adapter.library or type(tokenizer.adapter.wrapped).__name__


def _compute_digest(value: Any) -> str:
    """Return a hash of `value`. A non-negative integer is returned verbatim, so that a diff is readable."""
    text = json.dumps(value, separators=(",", ":"), sort_keys=True, check_circular=False, default=convert_to_plain_data)
    return text if text.isdigit() else hashlib.sha256(text.encode()).hexdigest()[:16]
