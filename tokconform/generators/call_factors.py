"""The dimensions of an encoding call, limited to the values that one tokenizer supports."""

from collections import Counter
from collections.abc import Collection, Hashable

from tokconform.adapter_runtime.calls import CallResult
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.interpreter import is_module_installed
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.call_results import cache_by_owner, get_call
from tokconform.generators.workload import Workload

TEXT_SHAPES = ("text", "batch", "batch-of-one")
PAIR_SHAPES = ("pair", "batch-of-pairs")
WORD_SHAPES = ("words", "batch-of-words", "pair-of-words", "batch-of-pairs-of-words")
QUESTION_SHAPES = ("question-pair", "batch-of-question-pairs")
CHAT_SHAPES = ("chat", "batch-of-chats")
TENSOR_MODULES = frozendict(np="numpy", pt="torch")
_MAX_WORD_COUNT = 6
"""The rest of a text stays in the last of its split words."""
_SIDES = ("left", "right")


def build_input(shape: str, rows: list[list[str]]) -> Input:
    """Return an input of `shape`. Each of `rows` has two texts; a shape uses as many rows and texts as it needs."""

    def build_row(first: str, second: str) -> Input:
        if "chat" in shape:
            return Input(messages=[{"role": "user", "content": first}, {"role": "assistant", "content": second}])
        if "question" in shape:
            return Input(first, pair_words=_split_words(second))
        if "words" in shape:
            return Input(words=_split_words(first), pair_words=_split_words(second) if "pair" in shape else None)
        return Input(first, second if "pair" in shape else None)

    if "batch" not in shape:
        return build_row(*rows[0])
    return Input().with_rows([build_row(*row) for row in (rows[:1] if shape == "batch-of-one" else rows)])


def _split_words(text: str) -> list[str]:
    """Split `text` at single spaces. Each further space of a run stays in a word, which then has outer whitespace."""
    words = text.replace("  ", "\ud800 ").split(" ", _MAX_WORD_COUNT - 1)
    return [word.replace("\ud800", " ") for word in words]


@cache_by_owner
def is_shape_supported(tokenizer: TokenizerUnderTest, shape: str) -> bool:
    """Return whether the tokenizer does not reject `shape`. Any other exception is for a property to report."""
    with ExceptionCapture() as capture:
        get_call(tokenizer, build_input(shape, [[tokenizer.tokens.sample_word] * 2] * 2)).run(())
    return not isinstance(capture.error, Unsupported | NotImplementedError)


def run_padded_sample(tokenizer: TokenizerUnderTest) -> tuple[Input, CallResult | None]:
    """Return a batch whose first row needs padding, and its result, or None if the call raises."""
    word = tokenizer.tokens.sample_word
    input = Input(batch=[word, f"{word} {word} {word}"], options={"padding": True})
    with ExceptionCapture():
        return input, get_call(tokenizer, input).run(())
    return input, None


@cache_by_owner
def find_pad_id(tokenizer: TokenizerUnderTest) -> int | None:
    """Return the declared padding id, or else the one valid id with which the tokenizer pads a sample."""
    if "pad" in tokenizer.adapter.special_ids:
        return tokenizer.adapter.special_ids["pad"]
    input, result = run_padded_sample(tokenizer)
    if result is None or len({len(row["ids"]) for row in result.rows}) != 1:
        return None
    padded_ids: list[int] = result.rows[0]["ids"]
    added_ids = list(Counter(padded_ids) - Counter(tokenizer.ids_of(input.texts[0])))
    return added_ids[0] if len(added_ids) == 1 and isinstance(added_ids[0], int) and added_ids[0] >= 0 else None


def list_factors(workload: Workload, shapes: tuple[str, ...]) -> dict[str, list[Hashable]]:
    """Return the values of each factor. The first value is the simplest, and a repetition is a weight."""
    tokenizer = workload.tokenizer
    adapter, is_chat = tokenizer.adapter, shapes == CHAT_SHAPES
    options, settings = adapter.chat_options if is_chat else adapter.options, adapter.get_settings()
    is_standard = adapter.follows_transformers_options
    has_max_length = "max_length" in options
    can_pad = "padding" in options and find_pad_id(tokenizer) is not None
    can_overflow = "return_overflowing_tokens" in options
    adds_tokens = bool(workload.effort.edge_case_rounds) and not is_chat

    def select_values(*groups: tuple[object, tuple[Hashable, ...]]) -> list[Hashable]:
        return [value for is_supported, values in groups if is_supported for value in values]

    def enable_values(is_supported: object, *values: Hashable) -> list[Hashable]:
        return [None, *values] if is_supported else [None]

    return {
        "shape": [shape for shape in shapes if is_shape_supported(tokenizer, shape)],
        "texts": ["words", "drawn", "empty", "duplicates", "special-tokens", "long-tokens"],
        "add_special_tokens": enable_values("add_special_tokens" in options, None, False),
        "truncation": select_values(
            (True, (None,)),
            (has_max_length, (True, True)),
            (has_max_length and "truncation" in options and not is_chat, ("only_first", "only_second")),
        ),
        "length": ["half", "half", "minimum", "one-less", "equal", "one-more", "more"],
        "length_source": select_values(
            (True, ("option", "option")), ("model_max_length" in settings, ("setting", "both")), (is_standard, (None,))
        ),
        "truncation_side": _list_sides("truncation_side", options, settings),
        "overflow": enable_values(can_overflow, None, True),
        "stride": enable_values(can_overflow and "stride" in options, "one", "half", "maximum"),
        "padding": select_values((True, (None,)), (can_pad, (True,)), (can_pad and has_max_length, ("max_length",))),
        "pad_to_multiple_of": enable_values(can_pad and "pad_to_multiple_of" in options, None, 8, 3),
        "padding_side": _list_sides("padding_side", options, settings) if can_pad else [None],
        "spelling": enable_values(is_standard, None, "boolean", "name", "implicit"),
        "fields": enable_values(adapter.default_outputs and not is_chat, "requested", "refused", "mixed"),
        "return_tensors": enable_values(
            "return_tensors" in options,
            None,
            *(name for name, module in TENSOR_MODULES.items() if is_module_installed(module)),
        ),
        "split_special_tokens": enable_values("split_special_tokens" in options, None, None, True, False),
        "added_tokens": enable_values(adds_tokens, *[None] * 6, True),
    }


def _list_sides(name: str, options: Collection[str], settings: Collection[str]) -> list[Hashable]:
    """Return the values of a side as (option, setting). With both, the option overrides the opposite setting."""
    sides: list[Hashable] = [None]
    if name in options:
        sides += [(side, None) for side in _SIDES]
    if name in settings:
        sides += [(None, side) for side in _SIDES]
    if name in options and name in settings:
        sides += [_SIDES, _SIDES[::-1]]
    return sides
