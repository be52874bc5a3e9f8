"""The steps that apply to a tokenizer, and the systematic sequences of them, most informative first."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, get_args

from tokconform.adapter_runtime.inputs import AddedToken, Input, Options
from tokconform.adapter_runtime.interface.vocabulary import SPECIAL_TOKEN_ROLES
from tokconform.adapter_runtime.step_types import (
    AddManyTokens,
    AddSpecialToken,
    AddTokens,
    Assign,
    Call,
    CallMethod,
    Copy,
    CopyKind,
    EncodeMany,
    InterleaveStreams,
    Load,
    Mutation,
    Step,
)
from tokconform.generators.input_strategies import NEW_TOKENS
from tokconform.generators.workload import Workload

COPY_KINDS: tuple[CopyKind, ...] = get_args(CopyKind)
COMMON_ARGUMENTS = ("padding_side", "truncation_side", "model_max_length", "add_prefix_space", "do_lower_case")
"""The loader arguments that are tried together, even on the smallest budget."""
CALL_OPTIONS: tuple[dict[str, Any], ...] = (
    {},
    {"truncation": True, "max_length": 6},
    {"truncation": True, "max_length": 8},
    {"padding": "max_length", "max_length": 30},
    {"padding": True, "padding_side": "left"},
    {"padding": True, "pad_to_multiple_of": 8},
    {"add_special_tokens": False},
    {"split_special_tokens": True},
    {"return_tensors": "np"},
    {"truncation": True, "max_length": 12, "stride": 1, "return_overflowing_tokens": True},
)
_OPTION_CHANGES = (
    *(("return_overflowing_tokens", True), ("stride", 2), ("max_length", 10), ("stride", 1), ("padding", True)),
    *(("padding_side", "left"), ("add_special_tokens", False), ("split_special_tokens", True), ("stride", 0)),
    *(("return_overflowing_tokens", False), ("padding", "max_length"), ("truncation", False), ("max_length", 80)),
    *(("pad_to_multiple_of", 7), ("padding", True), ("pad_to_multiple_of", 9), ("return_tensors", "np")),
)
_PLAIN_TOKENS = [AddedToken(content, normalized=True) for content in ("zqplain", "zqone", "zqtwo")]
_SPECIAL_TOKEN = AddedToken("zqspecial", special=True)
_PAD_TOKEN, _EXTRA_TOKEN = AddSpecialToken("zqpad", "pad"), AddSpecialToken("zqextra")
ADDED_CONTENTS = (
    *(token.content for token in (*_PLAIN_TOKENS, _SPECIAL_TOKEN, *_PAD_TOKEN.tokens, *_EXTRA_TOKEN.tokens)),
    *(token.content for token in NEW_TOKENS),
    "aqzalone",
)
"""A text with these shows the effect of every addition. The last has a `single_word` token inside a word."""
_MAX_REMOTE_CALLS = 65


def list_near_duplicates(text: str) -> list[str]:
    """Return `text`, and the texts that a cache with a lossy key would confuse with it."""
    middle = len(text) // 2
    swapped = text[:middle] + text[middle:][:4][::-1] + text[middle + 4 :]
    spaced_texts = f" {text}", f"{text}\n", text.replace(" ", "  ")
    return [text, text.upper(), *spaced_texts, swapped, f"{text} é", f"{text} e\u0301"]


def list_encode_steps(text: str, options: Options) -> list[Call]:
    """Return a call for each input shape. They all have the same characters, which a cache must not confuse."""
    first, _, second = text.partition(" ")
    shapes = [
        Input(text),
        Input(first, second),
        Input(first, text),
        Input(batch=[first, second]),
        Input(batch=[second, first]),
        Input(words=[first, second]),
    ]
    return [shape.with_options(**options) for shape in shapes]


def _generate_adjacent_calls(text: str) -> Iterator[Call]:
    """Yield calls that each differ from the one before in one option, which the key of a cache may omit."""
    first, _, second = text.partition(" ")
    call = Input(batch=[second, first], options={"truncation": True, "max_length": 12})
    yield call
    for name, value in _OPTION_CHANGES:
        call = call.with_options(**{name: value})
        yield call


def list_chat_steps(text: str) -> list[Call]:
    user, reply = {"role": "user", "content": text}, {"role": "assistant", "content": text}
    return [
        Input(messages=[user]),
        Input(messages=[user], options={"add_generation_prompt": True}),
        Input(messages=[user, reply]),
        Input(messages=[{**user, "role": "system"}, user]),
        Input(messages=[reply, reply]),  # many templates reject it
    ]


def list_decode_steps(ids: Sequence[int]) -> list[Call]:
    rows = [list(ids), list(ids[::-1]), list(ids[:-1])]
    return [
        *(Input(ids=row, decode_options={"skip_special_tokens": skips}) for row in rows for skips in (False, True)),
        *(Input(ids=rows[0], decode_options={"clean_up_tokenization_spaces": cleans}) for cleans in (False, True)),
        CallMethod("run_decode_batch", [rows]),
        CallMethod("ids_to_tokens", [rows[0]]),
    ]


def create_failing_call(text: str, options: Options) -> Input:
    """There is no second text to truncate, so the call raises after it has applied `options`."""
    return Input(batch=[text], options={**options, "truncation": "only_second", "max_length": 4})


class StepCatalog:
    """The steps that apply to the tokenizer of `workload`."""

    def __init__(self, workload: Workload) -> None:
        self.workload, self._tokenizer, self._adapter = workload, workload.tokenizer, workload.tokenizer.adapter

    def build_text(self, word_count: int, start: int = 0) -> str:
        """Return a sentence with a special token and a space before punctuation, so that every option matters."""
        special_token = "".join(self._tokenizer.reserved_tokens.texts[:1])
        return f"{self.workload.pools.build_sentence(word_count, start)} {special_token} ."

    def encode_sentence(self, start: int) -> list[int]:
        """Return valid ids with special tokens, and with a character that a byte-level model splits."""
        text = self.workload.pools.build_sentence(3, start)
        if self._adapter.byte_level:
            text += " 龘 ."
        return self._tokenizer.template.add_special_tokens(self._tokenizer.encode_content(text))

    @cached_property
    def assignments(self) -> list[Assign]:
        settings = self._adapter.get_alternative_settings()
        return [Assign(name, value) for name, value in settings.items() if name != "pad_token" or self._saves_new_pad]

    @property
    def _saves_new_pad(self) -> bool:
        """False if a constructor in Python may build the vocabulary from the padding token that it is given."""
        return "pad" not in self._adapter.special_ids or self._adapter.pipeline is not None

    def create_reversal(self, assignment: Assign) -> Assign:
        return Assign(assignment.name, self._adapter.get_settings().get(assignment.name))

    @cached_property
    def additions(self) -> list[Mutation]:
        """The additions that every kind of copy must preserve. Other roles also occur in the template."""
        plain, *others = _PLAIN_TOKENS
        return [
            AddTokens([plain]),
            AddTokens([*NEW_TOKENS, _SPECIAL_TOKEN]),
            _PAD_TOKEN if self._saves_new_pad else AddTokens([_SPECIAL_TOKEN]),
            _EXTRA_TOKEN,
            AddTokens([others[0], plain, others[0], others[1]]),
            AddManyTokens(self.workload.list_sizes("added-tokens")[-1]),
        ]

    @cached_property
    def loads(self) -> list[Load]:
        """A load with all of `COMMON_ARGUMENTS`, and then one for each other argument."""
        args = self._adapter.variant_args()
        common_args = {name: value for name, value in args.items() if name in COMMON_ARGUMENTS}
        return [Load(common_args), *(Load({name: value}) for name, value in args.items() if name not in common_args)]

    def generate_call_sequences(self) -> Iterator[list[Step]]:
        """Yield sequences that change nothing. Each has its own text, so that they can share a copy."""
        text, is_thorough = self.build_text(12), bool(self.workload.effort.edge_case_rounds)
        for options in CALL_OPTIONS:
            calls = [Input(batch=[text], options=options), create_failing_call(text, options)]
            if is_thorough:  # the second call could undo what the first has changed
                for call in calls:
                    yield [call]
            else:
                yield [*calls]
        yield [Input(text), Input(words=text.split()), list_chat_steps(text)[0], Input("qzjx ᛟ龘")]
        yield [*list_decode_steps(self.encode_sentence(0))]
        if is_thorough:
            yield [call for options in CALL_OPTIONS for call in list_encode_steps(self.build_text(10, 1), options)]
            yield [*_generate_adjacent_calls(self.build_text(16, 4))]
            yield [*list_chat_steps(self.build_text(3, 2))]
            for word_count in (1, 300):
                texts = list_near_duplicates(self.workload.pools.build_sentence(word_count, 3))
                yield [call for text in texts for call in (Input(text), CallMethod("tokenize", [text]))]
            yield [InterleaveStreams([self.encode_sentence(start) for start in (1, 2)])]
            call_count = self.workload.list_sizes("rows")[-1] if self._adapter.in_process else _MAX_REMOTE_CALLS
            yield [EncodeMany(self.workload.pools.words[0], call_count)]
            if self._adapter.in_process:  # a lone surrogate fails after the first row
                yield [Input(batch=[text, f"{text}\ud800"])]
        for name in self._adapter.get_settings():
            yield [name]

    def generate_mutation_sequences(self) -> Iterator[list[Step]]:
        """Yield sequences that show stale caches and shared state. A later mutation could refresh a stale cache."""
        reversals = list(map(self.create_reversal, self.assignments))
        yield [*self.assignments, *reversals, *self.additions[:3]]
        yield [*self.assignments]
        yield [*self.loads]
        yield [AddSpecialToken(f"zq{role}", role) for role in SPECIAL_TOKEN_ROLES]
        for mutation in (*self.additions, *self.assignments):
            yield [mutation]

    def generate_copy_sequences(self) -> Iterator[list[Step]]:
        """Yield sequences in which each mutation precedes and follows each other mutation and each kind of copy."""
        mutations: list[Step] = [*self.assignments, *self.additions]
        yield [self.loads[0], *self.additions, Copy("overwritten")]
        yield [*mutations, Copy("pickled")]
        existing_tokens = [AddedToken(self.workload.pools.words[0], normalized=True)]
        roles = [AddSpecialToken(f"zq{role}", role) for role in SPECIAL_TOKEN_ROLES]
        sizes = map(AddManyTokens, self.workload.list_sizes("added-tokens")[:-1])
        yield [self.additions[0], self.additions[0], AddTokens(existing_tokens), *roles, *sizes]
        yield [Copy("deep"), *reversed(mutations), Copy("shallow")]
        yield [*reversed(mutations), Copy("saved"), Copy("saved")]
        for load in self.loads:
            yield [load, Copy("pickled"), Copy("saved")]
        yield [Copy("saved"), *mutations, Copy("deep")]
        yield [Copy("pickled"), *reversed(mutations), Copy("overwritten")]


def count_copies(steps: Iterable[Step]) -> int:
    """Return the number of instances that `steps` create, including the copy on which they start."""
    first_step, *other_steps = steps
    initial_count = 2 if isinstance(first_step, Copy) else 1
    return initial_count + sum(isinstance(step, Copy | Load) for step in other_steps)
