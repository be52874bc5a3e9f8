"""Find the rules in which two pipelines differ, and generate texts that exercise them."""

import json
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice, permutations
from typing import Any

from tokconform.adapter_runtime.declarations.file_entries import remove_defaults
from tokconform.adapter_runtime.inference.token_text import decode_byte_alphabet
from tokconform.adapter_runtime.pipeline import Pipeline
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.own_constants import NON_TEXT_KEYS
from tokconform.generators.regex_examples import generate_matches

_MAX_TABLE_ENTRIES = 300
_MAX_OVERLAPPING_PIECES = 30
_MAX_WORD_LENGTH = 100_000
_CONTEXT_FORMATS = ("{0}", "{1} {0} {1}", "{1}{0}{1}", "{0}{0}", "{1} {0}", "{0} {1}")
_UNUSED_OPTIONS = {
    ("pre_tokenizer", "ByteLevel"): ("trim_offsets",),
    ("decoder", "ByteLevel"): ("trim_offsets", "add_prefix_space", "use_regex"),
    ("decoder", "Metaspace"): ("split",),
}
_BYTE_MAPPINGS = {
    "normalizer": {"type": "ByteLevel"},
    "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False},
}
"""These two rules are interchangeable, so they are ignored. If a pipeline has neither, any space exposes that."""
_IDEMPOTENT_TYPES = ("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "Strip", "StripAccents", "Fuse")


@dataclass(frozen=True)
class RuleDifference:
    """The rules under one key of a tokenizer.json that only the old pipeline has, and that only the new one has."""

    key: str
    """`normalizer`, `pre_tokenizer`, `decoder`, `model`, `model.merges` or `model.vocab`."""
    old: Sequence[Any]
    new: Sequence[Any]

    @property
    def stage(self) -> str:
        return self.key.partition(".")[0]


def find_rule_differences(old: Pipeline, new: Pipeline) -> list[RuleDifference]:
    """Return the differences that remain after equivalent representations of a rule are normalized.

    The post-processor is omitted: it does not depend on the text, so any text exposes a difference in it.
    """
    differences = [
        _diff_rules(stage, _get_rules(old, stage), _get_rules(new, stage))
        for stage in ("normalizer", "pre_tokenizer", "decoder")
    ]
    old_options, new_options = map(_get_model_options, (old, new))
    differences.append(_diff_rules("model", [old_options], [new_options]))
    if old.model.get("merges") != new.model.get("merges") and old.merges != new.merges:
        differences.append(_diff_tables("model.merges", old.merges, new.merges))
    if old_options["type"] == new_options["type"] == "Unigram" and old.model["vocab"] != new.model["vocab"]:
        old_scores, new_scores = map(_get_scores, (old, new))
        pieces = [piece for piece, score in old_scores.items() if new_scores.get(piece, score) != score]
        old_rows, new_rows = ([(piece, scores[piece]) for piece in pieces] for scores in (old_scores, new_scores))
        differences.append(RuleDifference("model.vocab", old_rows, new_rows))
    return [difference for difference in differences if difference.old or difference.new]


def _get_rules(pipeline: Pipeline, stage: str) -> list[Mapping[str, Any]]:
    rules: list[Mapping[str, Any]] = []
    for component in pipeline.get_components(stage):
        unused_keys = _UNUSED_OPTIONS.get((stage, component["type"]), ())
        rule = remove_defaults({key: value for key, value in component.items() if key not in unused_keys})
        if rule["type"] == "BertNormalizer":
            rule.setdefault("strip_accents", rule.get("lowercase"))
        elif rule["type"] == "Metaspace":  # before tokenizers 0.19, it had only add_prefix_space
            rule.setdefault("prepend_scheme", "always" if rule.pop("add_prefix_space", True) else "never")
            rule["split"] = rule.get("split", True)
        is_repeated = rules[-1:] == [rule] and rule["type"] in _IDEMPOTENT_TYPES
        if not is_repeated and rule != _BYTE_MAPPINGS.get(stage):
            rules.append(rule)
    return rules


def _get_model_options(pipeline: Pipeline) -> Mapping[str, Any]:
    """Return the options of the model that affect its output, other than its vocabulary and merges."""
    # `unk_id` is compared with the vocabulary, and a model that covers every byte never emits the unknown token.
    unused_keys = {"vocab", "merges", "unk_id"}
    if pipeline.uses_byte_alphabet or pipeline.model.get("byte_fallback"):
        unused_keys |= {"unk_token", "fuse_unk"}
    options = {key: value for key, value in pipeline.model.items() if key not in unused_keys and value}
    return dict(remove_defaults(options))


def _get_scores(pipeline: Pipeline) -> dict[str, float]:
    """Return each piece's score as a 32-bit float, since JSON readers round the last digits differently."""
    return {
        piece: struct.unpack("f", struct.pack("f", max(score, -3e38)))[0] for piece, score in pipeline.model["vocab"]
    }


def _diff_rules(key: str, old: Sequence[Any], new: Sequence[Any]) -> RuleDifference:
    """Return the rules that were removed, added or moved."""
    old_texts, new_texts = ([json.dumps(rule, sort_keys=True) for rule in rules] for rules in (old, new))
    edits = [edit for edit in SequenceMatcher(None, old_texts, new_texts).get_opcodes() if edit[0] != "equal"]
    removed = [rule for _, start, end, _, _ in edits for rule in old[start:end]]
    return RuleDifference(key, removed, [rule for _, _, _, start, end in edits for rule in new[start:end]])


def _diff_tables(key: str, old: Sequence[Any], new: Sequence[Any]) -> RuleDifference:
    """Return the rows that were removed, added or moved. Unlike `_diff_rules`, this takes linear time."""
    old_rows, new_rows = set(old), set(new)
    removed, added = [row for row in old if row not in new_rows], [row for row in new if row not in old_rows]
    shared = zip((row for row in old if row in new_rows), (row for row in new if row in old_rows), strict=False)
    moved = [(old_row, new_row) for old_row, new_row in shared if old_row != new_row]
    return RuleDifference(key, removed + [row for row, _ in moved], added + [row for _, row in moved])


def generate_rule_texts(differences: Iterable[RuleDifference], tokenizer: TokenizerUnderTest) -> list[str]:
    """Return texts that contain what the differing rules match, alone and next to a word of `tokenizer`."""
    fragments = [fragment for difference in differences for fragment in _generate_fragments(difference)]
    fragments += [fragment.replace("▁", " ").removeprefix("##").removesuffix("</w>") for fragment in fragments]
    if tokenizer.adapter.pipeline and tokenizer.adapter.pipeline.uses_byte_alphabet:
        fragments += list(map(decode_byte_alphabet, fragments))
    word = tokenizer.tokens.sample_word
    return [
        context.format(fragment, word)
        for fragment in dict.fromkeys(fragments)
        if fragment
        for context in _CONTEXT_FORMATS
    ]


def _generate_fragments(difference: RuleDifference) -> Iterator[str]:
    if difference.key in ("model.merges", "model.vocab"):
        for rows in (difference.old, difference.new):
            pieces = [
                "".join(row) if difference.key == "model.merges" else row[0] for row in islice(rows, _MAX_TABLE_ENTRIES)
            ]
            yield from pieces
            # The order of two merges matters where they compete for the same characters.
            for first, second in permutations(pieces[:_MAX_OVERLAPPING_PIECES], 2):
                yield from (first + second[size:] for size in range(1, len(second)) if first.endswith(second[:size]))
        return
    for rule in (*difference.old, *difference.new):
        for name, value in rule.items():
            if name == "pattern":
                yield from generate_matches(value)
            elif isinstance(value, str) and name not in NON_TEXT_KEYS:
                yield value
            elif type(value) is int and value < _MAX_WORD_LENGTH:
                yield from ("a" * value, "a" * (value + 1))
