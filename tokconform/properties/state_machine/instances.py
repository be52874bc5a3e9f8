"""An instance of the tokenizer, with a record of the behavior that only its own mutations may change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input, format_python_literal
from tokconform.adapter_runtime.probes import try_call_on_text
from tokconform.adapter_runtime.step_types import AddSpecialToken, Assign, Call, CallMethod, Mutation
from tokconform.adapter_runtime.steps import run_steps
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.outputs import compare_entries
from tokconform.generators.pools import TextPools
from tokconform.generators.step_sequences import ADDED_CONTENTS

type Record = dict[int | str, Mapping[Any, Any]]
"""The outputs of each probe, keyed by its index, and the settings under the key `settings`."""


class Violation(NamedTuple):
    property_id: str
    finding: Finding


def list_probes(tokenizer: TokenizerUnderTest, start: int) -> list[Call]:
    """Return the calls that make up a record. Each `start` gives other texts."""
    text = TextPools(tokenizer.tokens.sample_words or ["a"]).build_sentence(12 + start, start)
    word, tokens = tokenizer.tokens.sample_word, tokenizer.reserved_tokens.texts[:2]
    # A token that starts a mode, such as infilling, is left to the steps, so that a finding names the call at fault.
    special_token = max(tokens, key=lambda token: bool(try_call_on_text(tokenizer.ids_of, token)), default="")
    token_text = f"{text} {special_token} {' '.join(ADDED_CONTENTS)} ."
    target_probes = [Input(text, options={"as_target": True})] if tokenizer.adapter.has_target_mode else []
    return [
        Input(text),  # first, because any call may reset the state that the previous step left
        Input(batch=[word, text], options={"padding": True}),
        Input(batch=[text], options={"truncation": True}),
        Input(batch=[word, f"A É {token_text}"]),
        Input(word, text),
        *target_probes,
        Input(messages=[{"role": "user", "content": text}]),
        CallMethod("tokenize", [token_text]),
        CallMethod("tokens_to_ids", [ADDED_CONTENTS[:6]]),
        CallMethod("size"),
        *(Input(token_text, decode_options={"skip_special_tokens": skips}) for skips in (True, False)),
    ]


@dataclass(eq=False)
class Instance:
    adapter: Adapter
    probes: Sequence[Call]
    is_private: bool = True
    """Whether it may be mutated. The user's own object may not, nor anything that may share its state."""
    is_deep_copy: bool = False
    mutations: list[Mutation] | None = None
    """The mutations that turn a copy of the user's object into this instance, or None if it was loaded."""
    has_mutated_token_list: bool = False
    record: Record = field(default_factory=dict)
    records_by_settings: dict[str, Record] = field(default_factory=dict)
    """The records since the vocabulary last changed."""

    def read_record(self) -> Record:
        outputs = run_steps(self.adapter, self.probes)
        record: Record = dict(enumerate(outputs))
        record["settings"] = self.adapter.get_settings()
        return record

    def update_record(self) -> None:
        self.record = self.read_record()
        self.records_by_settings.setdefault(repr(self.record["settings"]), self.record)

    def apply_mutation(self, mutation: Mutation) -> int | None:
        """Return the number of added tokens that the tokenizer reports, if any.

        An adapter caches what it has read, so each mutation needs a new one.
        """
        adapter, added_count = self.adapter, None
        if isinstance(mutation, Assign):
            adapter.set_settings({mutation.name: mutation.value})
        elif isinstance(mutation, AddSpecialToken):
            added_count = adapter.add_special_token(mutation.content, mutation.role)
        else:
            writer = adapter.around(adapter.wrapped)
            added_count = writer.add_tokens(mutation.tokens)
            self.has_mutated_token_list = writer.has_mutated_token_list
        self.adapter = adapter.around(adapter.wrapped)
        self.adapter.original = adapter.original
        if not isinstance(mutation, Assign):
            self.adapter.original = adapter.original or adapter
            self.records_by_settings.clear()
        if self.mutations is not None:
            self.mutations = [*self.mutations, mutation]
        return added_count

    def compare_records(self, expected: Record, actual: Record, message: str, cause: str = "") -> list[Finding]:
        """Return a finding for the first difference. The default `cause` is the name of what differs."""
        for key, values in expected.items():
            if values == actual[key]:
                continue
            if isinstance(key, int):
                return compare_results(self.probes[key], values, actual[key], message, cause)
            cause = cause or key.replace(" ", "-")
            return list(compare_entries(Input(), values, actual[key], f"{message}: its {key} differ", cause))
        return []


class InstanceFactory:
    """Creates the instances on which sequences start. Sequences that change nothing can share the same copies."""

    def __init__(self, tokenizer: TokenizerUnderTest) -> None:
        self.word = tokenizer.tokens.sample_word
        self.probes = list_probes(tokenizer, 0)
        # The root has its own probes, so that its copies have not cached those of the other instances.
        self.root = Instance(tokenizer.adapter, list_probes(tokenizer, 1), is_private=False)
        self.spare: Instance | None = None
        self._call_control: Adapter | None = None

    def create_private_copy(self, source: Instance) -> Instance:
        if source is self.root and self.spare:
            instance, self.spare = self.spare, None
            return instance
        instance = Instance(source.adapter.copy(), self.probes, mutations=[] if source is self.root else None)
        instance.update_record()
        return instance

    def get_call_control(self) -> Adapter:
        if self._call_control is None:
            self._call_control = self.root.adapter.copy()
        return self._call_control

    def discard_spares(self) -> None:
        self.spare = self._call_control = None


def compare_results(
    call: Call, expected: Mapping[str, Any], actual: Mapping[str, Any], message: str, cause: str
) -> list[Finding]:
    """Return a finding for the first output of `call` that differs."""
    for name in sorted({*expected, *actual}, key=lambda name: (name != "raises", name != "ids", name)):
        if expected.get(name) != actual.get(name):
            message = f"{message}: {format_python_literal(call)}"
            finding = Finding(Input(), message, expected.get(name), actual.get(name), name)
            if name == "raises":
                finding = replace(finding, expected=dict(expected), actual=dict(actual))
            return [replace(finding, cause=cause or name.replace("_", "-"))]
    return []
