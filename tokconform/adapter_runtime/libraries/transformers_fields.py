"""The settings with which transformers classes declare the fields of words, tables and entities."""

from __future__ import annotations

from collections.abc import Collection
from itertools import islice
from typing import Any

from tokconform.adapter_runtime.inputs import Options

_ALTERNATIVE_ARGUMENTS: list[dict[str, Any]] = [
    {
        "cls_token_box": [1, 2, 3, 4],
        "sep_token_box": [5, 6, 7, 8],
        "pad_token_box": [9, 10, 11, 12],
        "pad_token_label": -7,
        "max_depth": 4,
        "max_width": 9,
        "pad_width": 11,
        "cell_trim_length": 2,
        "max_mention_length": 3,
        "max_entity_length": 2,
    },
    {"only_label_first_subword": False, "pad_token_label": 0, "strip_column_names": True},
    *({"task": f"entity_{kind}classification"} for kind in ("span_", "pair_", "")),
]
_SETTING_NAMES = (
    *(name for arguments in _ALTERNATIVE_ARGUMENTS for name in arguments),
    *(f"entity_{role}_token_id" for role in ("unk", "pad", "mask", "mask2")),
    "tags_dict",
)


def read_field_settings(tokenizer: Any) -> Options:
    settings = {name: getattr(tokenizer, name) for name in _SETTING_NAMES if hasattr(tokenizer, name)}
    subclasses = [cls for cls in type(tokenizer).__mro__ if not cls.__module__.startswith("transformers.tokenization_")]
    settings["overrides_pad"] = any(name in vars(cls) for cls in subclasses for name in ("pad", "_pad"))
    if entity_vocab := getattr(tokenizer, "entity_vocab", None):
        settings["entity_vocab_sample"] = dict(islice(reversed(entity_vocab.items()), 5))
        markers = [getattr(tokenizer, f"entity_{number}_token", None) for number in (1, 2)]
        markers = markers if all(markers) else getattr(tokenizer, "additional_special_tokens", [])[:2]
        settings["marker_ids"] = tokenizer.convert_tokens_to_ids(list(map(str, markers)))
    return settings


def list_field_arguments(settings: Options, parameters: Collection[str]) -> list[Options]:
    """Return the alternatives to `settings` that a constructor with `parameters` accepts."""
    alternatives: list[Options] = []
    for arguments in _ALTERNATIVE_ARGUMENTS:
        supported = {name: value for name, value in arguments.items() if name in parameters and name in settings}
        if "only_label_first_subword" in supported:
            supported["only_label_first_subword"] = not settings["only_label_first_subword"]
        if settings.get("task"):  # it may fix the number of entities
            supported.pop("max_entity_length", None)
        if supported:
            alternatives.append(supported)
    return alternatives
