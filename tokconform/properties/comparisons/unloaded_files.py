"""Compare the files next to a tokenizer.json that has no config. The tokenizers library does not load them."""

from collections.abc import Iterator
from typing import Any

from tokconform.adapter_runtime.declarations.file_entries import read_directory
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.comparison.chat_templates import find_template_differences
from tokconform.properties.registry import Clause, assume, list_empty_input
from tokconform.source import Source

_TEMPLATE_PREFIX = "chat template: "


def create_file_clauses(old: Source, new: Source) -> dict[str, list[Clause]]:
    """Return the additional clauses of each comparison, keyed by its id."""
    directories = [source.path for source in (old, new) if source.path and source.path.is_dir()]
    if len(directories) < 2 or not (old.loads_only_tokenizer_json or new.loads_only_tokenizer_json):
        return {}

    def create_clause(*prefixes: str) -> Clause:
        def compare_files(pair: Any, input: Input) -> Iterator[Finding]:
            old_entries, new_entries = map(read_directory, directories)
            origins = [origin for origin in old_entries | new_entries if origin.startswith(prefixes)]
            assume(origins)
            for origin in origins:
                if _is_different(origin, old_entries.get(origin), new_entries.get(origin)):
                    cause = origin.replace(_TEMPLATE_PREFIX, "template:").replace(": ", ":")
                    yield Finding(input, f"its {origin} is not that of {pair.old_name}", cause=cause, origin=origin)

        return Clause(compare_files, inputs=list_empty_input, shrinks=False)

    clauses = {"same-chat": [create_clause(_TEMPLATE_PREFIX, "chat_template.json")]}
    # A config may declare the same tokens instead of these files, so compare them only if neither side has one.
    if old.loads_only_tokenizer_json and new.loads_only_tokenizer_json:
        clauses["same-special-ids"] = [create_clause("special_tokens_map.json")]
        clauses["same-vocabulary"] = [create_clause("added_tokens.json")]
    return clauses


def _is_different(origin: str, old: Any, new: Any) -> bool:
    is_template = origin.startswith(_TEMPLATE_PREFIX) and old and new
    return bool(find_template_differences(old, new) if is_template else old != new)
