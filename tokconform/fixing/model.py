"""What the corrections need to know about a tokenizer. A worker reads it from the loaded one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.declarations.settings import get_comparable_settings
from tokconform.adapter_runtime.errors import TokconformError
from tokconform.adapter_runtime.model_files import MAX_FILE_BYTES, WEIGHT_SUFFIXES, ModelFiles
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.runner.session import Session
from tokconform.suite.model import Suite

_PRESERVED_SETTINGS = ("padding_side", "truncation_side", "model_max_length", "clean_up_tokenization_spaces")


@dataclass(frozen=True)
class Model:
    files: ModelFiles
    json_name: str
    """The name of the tokenizer.json, or an empty string if there is none."""
    file_names: Sequence[str]
    """The files to copy, relative to the directory of `files`."""
    settings: Mapping[str, Any]
    """The values in effect for keys of tokenizer_config.json, including the defaults of the class."""
    vocabulary: Mapping[str, int]
    special_ids: Mapping[str, int]
    control_ids: frozenset[int]
    declared_template: tuple[Sequence[int], Sequence[int]] | None
    """The ids before and after a text, according to the files."""


def read_model(suite: Suite, session: Session) -> Model:
    tokenizer, source = session.get_tokenizer(suite), suite.tokenizer
    assert source
    adapter, settings, template = tokenizer.adapter, {}, None
    if source.scheme == "tokenizers" and source.path:
        path = source.path / "tokenizer.json" if source.path.is_dir() else source.path
        directory, json_name = path.parent, path.name
    elif adapter.files:
        adapter.files.require_configs()  # downloads them, for a model of the Hub
        directory = Path(str(adapter.files.directory))
        json_name = "tokenizer.json" if adapter.files.find_path("tokenizer.json") else ""
        values = {name: value for name, value in get_comparable_settings(adapter).items() if value != "unlimited"}
        settings = {name: values[name] for name in (*_PRESERVED_SETTINGS, "model_input_names") if name in values}
        settings |= {f"{role}_token": token for role, token in adapter.special_tokens.items()}
        for reference, declared in call_if_supported(lambda: tokenizer.reference_tokenizers) or ():
            if reference.has_same_template:
                template = list(declared.template.prefix), list(declared.template.suffix)
    else:
        raise TokconformError(f"{source} has no files to copy. Name a directory, a tokenizer.json, or org/model.")
    is_single_file = source.path and source.path.is_file()
    return Model(
        ModelFiles(directory),
        json_name,
        [json_name] if is_single_file else _list_tokenizer_files(directory),
        settings,
        dict(adapter.vocabulary),
        dict(adapter.special_ids),
        frozenset(tokenizer.tokens.control_ids),
        template,
    )


def _list_tokenizer_files(directory: Path) -> list[str]:
    paths = [*directory.glob("[!.]*"), *directory.glob("additional_chat_templates/*")]
    return [
        path.relative_to(directory).as_posix()
        for path in sorted(paths)
        if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES
        if {*WEIGHT_SUFFIXES, ".gguf", ".npz"}.isdisjoint(path.suffixes)
    ]
