"""The expected values of the fields that follow from the data of each word, such as `bbox` and `labels`."""

import re
from collections.abc import Mapping
from typing import Any
lazy from unittest.mock import ANY

from tokconform.adapter_runtime.inputs import Options


def predict_word_values(name: str, data: Options, token_count: int, settings: Options) -> list[Any] | None:
    """Return the field `name` for the tokens of a word with `data`, or None if `settings` do not determine it."""

    def get_value(keyword: str) -> Any:
        return next((value for parameter, value in data.items() if keyword in parameter), None)

    if _is_box_field(name, settings) and get_value("box") is not None:
        return [get_value("box")] * token_count
    if name == "labels" and (label := get_value("label")) is not None:
        later_labels = {None: ANY, False: label, True: settings.get("pad_token_label", ANY)}
        return [label, *[later_labels[settings.get("only_label_first_subword")]] * token_count][:token_count]
    if get_value("xpath") and (fields := _predict_xpath(get_value("xpath"), settings)).get(name):
        return [fields[name]] * token_count
    return None


def predict_default_value(name: str, token_role: str, settings: Options) -> Any:
    """Return the field `name` for a token that is not in a word. `token_role` is `cls`, `sep` or `pad`."""
    if _is_box_field(name, settings):
        return settings.get(f"{token_role}_token_box", ANY)
    if name == "labels":
        return settings.get("pad_token_label", ANY)
    return _predict_xpath("", settings).get(name, ANY)


def _is_box_field(name: str, settings: Options) -> bool:
    return name == "bbox" or ("box" in name and "pad_token_box" in settings)


def _predict_xpath(xpath: str, settings: Options) -> Mapping[str, list[int]]:
    if not settings.keys() >= {"tags_dict", "max_depth", "max_width", "pad_width"}:
        return {}
    tag_ids, unknown_id = settings["tags_dict"], len(settings["tags_dict"])
    steps = re.findall(r"([^/\[]+)(?:\[(\d+)\])?", xpath)[: settings["max_depth"]]
    pad_count = settings["max_depth"] - len(steps)
    tags = [tag_ids.get(tag, unknown_id) for tag, _ in steps]
    subscripts = [min(int(subscript or 0), settings["max_width"]) for _, subscript in steps]
    return {
        "xpath_tags_seq": tags + [unknown_id + 1] * pad_count,
        "xpath_subs_seq": subscripts + [settings["pad_width"]] * pad_count,
    }
