"""The candidate corrections of each finding. `verification.py` decides whether one is applied."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from tokconform.adapter_runtime.errors import TokconformError, format_suggestion
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.interface.vocabulary import SPECIAL_TOKEN_ROLES
from tokconform.adapter_runtime.model_files import MODEL_CONFIGS, get_token_text
from tokconform.adapter_runtime.pipeline import flatten_components
from tokconform.fixing.json_edits import REMOVED
from tokconform.fixing.model import Model

type Edits = dict[str, Any]
"""New values by `file: key`, the format of `Finding.origin`."""

CONFIG = "tokenizer_config.json"
_GENERIC_CLASS = "PreTrainedTokenizerFast"
_TEMPLATE_DIFFERENCES = ("same-framing/frame*", "same-framing/post-processor*", "same-pairs/*", "same-decoding/*")
_STOP_DIFFERENCES = ("same-special-ids/stop-tokens/*",)


@dataclass(frozen=True)
class Correction:
    description: str
    edits: Edits
    intended_differences: Sequence[str] = ()
    """Globs for the `check/cause/output` of each finding that a diff with the uncorrected files may have."""


def _use_file_pipeline(model: Model, _: Finding) -> Iterator[Correction]:
    if model.json_name and model.files.config.get("tokenizer_class") != _GENERIC_CLASS:
        # The generic class of transformers 4 returns token_type_ids by default.
        edits = {"tokenizer_class": _GENERIC_CLASS, "model_input_names": model.settings["model_input_names"]}
        yield Correction(
            f"load with {_GENERIC_CLASS}, which runs the pipeline of tokenizer.json unchanged",
            {f"{CONFIG}: {key}": value for key, value in edits.items()},
            ("same-ids/*", "same-decoding/*", "same-offsets/*", "same-chat/*/ids"),
        )


def _rename_generic_class(model: Model, finding: Finding) -> Iterator[Correction]:
    for correction in _use_file_pipeline(model, finding):
        yield Correction("name a class that transformers 4 and 5 both have", correction.edits)


def _rename_extra_tokens(model: Model, _: Finding) -> Iterator[Correction]:
    config = model.files.config
    tokens = [*(config.get("additional_special_tokens") or ()), *config["extra_special_tokens"]]
    edits = {
        f"{CONFIG}: extra_special_tokens": REMOVED,
        f"{CONFIG}: additional_special_tokens": list({get_token_text(token): token for token in tokens}.values()),
    }
    yield Correction("list the extra special tokens under the key that transformers 4 and 5 both read", edits)


def _remove_truncation(model: Model, _: Finding) -> Iterator[Correction]:
    differences = ["same-framing/default-truncation/*", "same-framing/setting:truncation*"]
    yield Correction("remove the default truncation", {f"{model.json_name}: truncation": None}, differences)


def _write_declared_template(model: Model, _: Finding) -> Iterator[Correction]:
    """Write the special tokens of `add_bos_token` and `add_eos_token` to the post-processor, as transformers 4 does."""
    if not (model.json_name and model.declared_template):
        return
    prefix, suffix = model.declared_template
    tokens = {id: token for token, id in model.vocabulary.items() if id in (*prefix, *suffix)}

    def build_sequence(name: str, type_id: int) -> list[dict[str, Any]]:
        before, after = (
            [{"SpecialToken": {"id": tokens[id], "type_id": type_id}} for id in ids] for ids in (prefix, suffix)
        )
        return [*before, {"Sequence": {"id": name, "type_id": type_id}}, *after]

    processor: dict[str, Any] = {
        "type": "TemplateProcessing",
        "single": build_sequence("A", 0),
        "pair": build_sequence("A", 0) + build_sequence("B", 1),
        "special_tokens": {token: {"id": token, "ids": [id], "tokens": [token]} for id, token in tokens.items()},
    }
    components = flatten_components(model.files.read_document(model.json_name).get("post_processor"))
    if byte_level := [component for component in components if component["type"] == "ByteLevel"]:  # trims offsets
        processor = {"type": "Sequence", "processors": [*byte_level, processor]}
    description = f"add the special tokens that {CONFIG} declares in the post-processor"
    yield Correction(description, {f"{model.json_name}: post_processor": processor}, _TEMPLATE_DIFFERENCES)


def _edit_config_ids(model: Model, role: str, id: int, keeps_stop_ids: bool = True) -> Edits:
    """Return the edits after which each model config that has an id for `role` has `id`, and no invalid one."""
    edits: Edits = {}
    for name in MODEL_CONFIGS:
        for origin, value in list(model.files.get_model_values(name, f"{role}_token_id").items())[:1]:
            old_ids = value if isinstance(value, list) else [value]
            # Many readers of config.json take only one id.
            is_list = role == "eos" and (name == "generation_config.json" or isinstance(value, list))
            kept_ids = [old for old in old_ids if isinstance(old, int) and old in model.control_ids]
            ids = list(dict.fromkeys([*kept_ids, id])) if is_list and keeps_stop_ids else [id]
            if ids != old_ids:
                edits[origin] = ids if len(ids) > 1 or isinstance(value, list) else id
    return edits


def _align_config_ids(model: Model, finding: Finding) -> Iterator[Correction]:
    role, is_token_key, _ = finding.origin.partition(": ")[2].rpartition(".")[2].partition("_token_id")
    if not is_token_key or (id := model.special_ids.get(role)) is None:
        return
    # Where the config names another special token, either may be right. One more stop token is harmless.
    if role != "eos" and model.control_ids.intersection(model.files.get_role_ids(role)) - {id}:
        return
    differences = _STOP_DIFFERENCES if role == "eos" else [f"same-special-ids/generation:{role}_token_id/*"]
    for keeps_stop_ids in (True, False):
        edits = _edit_config_ids(model, role, id, keeps_stop_ids)
        yield Correction(f"give the model's configs the id of the tokenizer's {role}_token", edits, differences)


def _add_stop_token(model: Model, finding: Finding) -> Iterator[Correction]:
    """A finding about one file expects the missing id. Any other has the ids that follow the turn."""
    ids = finding.expected if finding.cause.startswith("stop-token-not-in-") else finding.actual
    for id in [id for id in ids if id in model.control_ids and id != model.special_ids.get("bos")][:1]:
        edits = _edit_config_ids(model, "eos", id)
        name = "generation_config.json"
        if model.files.get_model_config(name) and not model.files.get_role_ids("eos", [name]):
            edits[f"{name}: eos_token_id"] = sorted({id, *model.files.get_role_ids("eos")})
        yield Correction("stop generation at the token that ends the assistant's turn", edits, _STOP_DIFFERENCES)


def _unsuppress_stop_tokens(model: Model, finding: Finding) -> Iterator[Correction]:
    ids = model.files.get_model_config("generation_config.json")["suppress_tokens"]
    edits = {finding.origin: [id for id in ids if id not in finding.actual]}
    yield Correction("let generation produce its stop tokens", edits, ["same-special-ids/generation:suppress_tokens/*"])


_CORRECTORS: Mapping[Callable[[Model, Finding], Iterator[Correction]], Sequence[str]] = {
    _write_declared_template: ["framing/not-as-declared", "pair-framing/not-as-declared"],
    _use_file_pipeline: ["matches-files/*", "knows-words/*", "files-agree/*tokenizer.json", "save-load/*"],
    _rename_generic_class: ["files-agree/class-needs-transformers-5"],
    _rename_extra_tokens: ["files-agree/extra-special-tokens-list"],
    _remove_truncation: ["truncates-unasked/in-file"],
    _align_config_ids: [
        *("special-ids/*-in-model-config", "special-ids/*-beyond-vocabulary"),
        *("files-agree/id-*", "files-agree/model-configs-differ"),
    ],
    _add_stop_token: ["chat-stop-token/stop-token-not-in-*config.json", "chat-stop-token/*-does-not-stop"],
    _unsuppress_stop_tokens: ["files-agree/stop-token-suppressed"],
}
"""Each function, and the globs for the `check/cause` of the findings that it may correct."""


def list_corrections(model: Model, check_id: str, finding: Finding) -> Iterator[Correction]:
    for corrector, globs in _CORRECTORS.items():
        # A class is replaced only for a failure, and a bare tokenizer.json has none.
        if corrector is _use_file_pipeline and (finding.outcome != "failed" or not model.settings):
            continue
        if any(fnmatchcase(f"{check_id}/{finding.cause}", glob) for glob in globs):
            yield from (correction for correction in corrector(model, finding) if correction.edits)


def create_chosen_correction(model: Model, values: Mapping[str, Any]) -> Correction:
    """Return the correction that writes `values`, which the user chose, to every file that declares them."""
    keys = [*(f"{role}_token" for role in SPECIAL_TOKEN_ROLES), "add_bos_token", "add_eos_token", "model_max_length"]
    edits: Edits = {}
    differences: list[str] = []
    for key, value in values.items():
        if key not in keys:
            raise TokconformError(f"--set takes {', '.join(keys)}, and not {key!r}.{format_suggestion(key, keys)}")
        if not model.settings:
            raise TokconformError(f"--set {key} needs a model that transformers loads, not a bare tokenizer.json.")
        edits[f"{CONFIG}: {key}"] = value
        if key == "model_max_length":
            if type(value) is not int or value <= 0:
                raise TokconformError(f"--set {key} takes a positive integer, and not {value!r}.")
            differences.append("same-framing/setting:model_max_length/*")
        elif key.startswith("add_"):
            if not isinstance(value, bool):
                raise TokconformError(f"--set {key} takes true or false, and not {value!r}.")
            differences += _TEMPLATE_DIFFERENCES
        elif isinstance(value, str) and value in model.vocabulary:
            role = key.removesuffix("_token")
            edits |= {f"{name}: {key}": value for name in model.files.get_role_tokens(role)}
            edits |= _edit_config_ids(model, role, model.vocabulary[value])
            differences += ["same-special-ids/*", "same-chat/*"]  # a chat template may print the token
        else:
            raise TokconformError(f"--set {key}: {value!r} is not in the vocabulary, to which fix adds no token.")
    return Correction(f"set {', '.join(values)}", edits, differences)
