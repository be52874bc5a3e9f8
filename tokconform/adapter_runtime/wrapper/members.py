"""Find a wrapper's methods by their conventional names, and convert their return values."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from tokconform.adapter_runtime.errors import BadOutput, Unsupported
from tokconform.adapter_runtime.interface.vocabulary import SPECIAL_TOKEN_ROLES
from tokconform.adapter_runtime.introspection import get_attributes
from tokconform.adapter_runtime.outputs import CANONICAL_OUTPUT_NAMES, Outputs, convert_to_list
from tokconform.adapter_runtime.signatures import get_parameters, get_signature

MEMBER_ALIASES = {
    "encode": ("encode",),
    "batch encoding": ("encode_batch", "batch_encode", "encode_all", "encode_many"),
    "decode": ("decode", "detokenize"),
    "batch decoding": ("decode_batch", "batch_decode", "decode_all", "decode_many"),
    "tokenize": ("tokenize", "encode_as_pieces", "encode_pieces"),
    "vocabulary": ("get_vocab", "vocab", "vocabulary"),
    "size": (
        *("get_vocab_size", "__len__", "vocab_size", "n_vocab", "n_words", "get_piece_size"),
        *("vocabulary_size", "get_vocabulary_size", "num_vocab", "vocab_len", "vocab_length"),
    ),
    "token lookup": ("token_to_id", "piece_to_id", "get_id", "convert_tokens_to_ids"),
    "id lookup": ("id_to_token", "id_to_piece", "get_piece", "convert_ids_to_tokens", "get_token_info"),
    "table of special tokens": ("get_special_tokens", "special_tokens", "special_ids"),
    "streaming decoder": ("decode_stream", "stream_decode", "decode_incrementally"),
    "chat template": ("apply_chat_template", "encode_chat"),
    "add_tokens": ("add_tokens",),
    "normalizer": ("normalize", "normalize_text", "preprocess"),
}
"""The attribute names for each capability, in order of precedence."""
_OUTPUT_ATTRIBUTES = ("ids", "input_ids", "type_ids", "attention_mask")


class Members:
    """The members of `owner`, keyed by capability."""

    def __init__(self, owner: Any, aliases: Mapping[str, Sequence[str]] = MEMBER_ALIASES) -> None:
        self.owner = owner
        self.names: dict[str, str] = {}
        for capability, names in aliases.items():
            for name in reversed(names):
                member = getattr(owner, name, None)
                if member is not None and _has_expected_signature(member, capability):
                    self.names[capability] = name

    def __contains__(self, capability: str) -> bool:
        return capability in self.names

    def __getitem__(self, capability: str) -> Any:
        if capability not in self:
            raise Unsupported(f"the tokenizer has no {capability}")
        return getattr(self.owner, self.names[capability])

    def get_value(self, capability: str) -> Any:
        return _resolve_member(self[capability])

    def look_up_key(self, capability: str, key: Any) -> Any:
        table = self[capability]
        if callable(table):
            return _resolve_member(table, key)
        return table.get(key) if isinstance(table, Mapping) else table[key]

    def get_parameters(self, capability: str) -> Mapping[str, inspect.Parameter]:
        """Return the method's parameters after the first. Any `**kwargs` is under the name `**`."""
        return get_parameters(self[capability]) if capability in self else {}

    def get_declared_ids(self) -> dict[str, int]:
        """Return the declared id for each special token role. By convention, -1 means that the role is unset."""
        table = self.get_value("table of special tokens") if "table of special tokens" in self else {}
        table = table if isinstance(table, Mapping) else {}
        declared_ids = {}
        for role in SPECIAL_TOKEN_ROLES:
            for name in (f"{role}_token_id", f"{role}_id"):
                id = table.get(name, table.get(role)) if table else None
                if id is None:
                    id = _resolve_member(getattr(self.owner, name, None))
                if isinstance(id, int) and id >= 0:
                    declared_ids[role] = id
        return declared_ids

    def get_attributes(self) -> dict[str, Any]:
        return get_attributes(self.owner)


def _resolve_member(member: Any, *arguments: Any) -> Any:
    try:
        return member(*arguments) if callable(member) else member
    except NotImplementedError as error:
        raise Unsupported(f"the wrapper does not implement {getattr(member, '__name__', 'the method')}") from error


def _has_expected_signature(member: Any, capability: str) -> bool:
    """Reject a method that requires extra arguments, except an encode method, whose arguments are inferred."""
    if not inspect.ismethod(member) or capability in ("encode", "batch encoding"):
        return True
    arguments = [] if capability in ("vocabulary", "size", "table of special tokens") else [None]
    try:
        get_signature(member).bind(*arguments)
    except TypeError:
        return False
    return True


def convert_to_outputs(result: Any) -> Outputs:
    """Convert the `result` of `encode`, which may be ids, a mapping or an object, to outputs."""
    if isinstance(result, Mapping):
        outputs = dict(result)
    else:
        outputs = {name: getattr(result, name) for name in _OUTPUT_ATTRIBUTES if hasattr(result, name)}
        if not outputs:
            outputs = {"ids": result}
    outputs = {CANONICAL_OUTPUT_NAMES.get(name, name): value for name, value in outputs.items()}
    if not hasattr(outputs.get("ids"), "__iter__") or isinstance(outputs["ids"], str):
        raise BadOutput(f"expected ids, but the tokenizer returned {result!r:.80}")
    return outputs


def unwrap_single_row(value: Any) -> Any:
    """Convert the list or tensor for one text to a list, removing a batch dimension of size 1."""
    if not hasattr(value, "__iter__") or isinstance(value, str | Mapping):
        return value
    items = convert_to_list(value)
    return convert_to_list(items[0]) if len(items) == 1 and isinstance(items[0], list) else items
