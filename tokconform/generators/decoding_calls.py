"""The inputs of every check of decoding: lists of ids with options, and the batches that are made from them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice

from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.probes import try_call_on_text
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.call_results import cache_by_owner
from tokconform.generators.drawing import Draw, generate_with_texts
from tokconform.generators.workload import Workload

_OPTION_NAMES = ("skip_special_tokens", "clean_up_tokenization_spaces", "spaces_between_special_tokens")
_MIXED_TEXT = "It isn't one , is it ? I do n't know . Café 你好世界\n two\n\n\U0001f469\u200d\U0001f4bb don ' t !"
"""It has spaces that clean-up removes, line breaks, and characters that are usually split into several ids."""
_MAX_TEXT_LENGTH = 200
_MAX_PADDED_LENGTH = 200
_MAX_ROW_COUNT = 2500


def _draw_options(draw: Draw, tokenizer: TokenizerUnderTest) -> Options:
    names = [name for name in _OPTION_NAMES if name in tokenizer.adapter.decode_options]
    options = {name: draw.choose_item([None, True, False]) for name in names}
    return {name: value for name, value in options.items() if value is not None}


def _list_reserved_ids(tokenizer: TokenizerUnderTest) -> list[int]:
    """Return the ids of the tokens with a role, and of the first and last added tokens."""
    added_ids = sorted({*tokenizer.tokens.added_tokens, *tokenizer.tokens.control_ids})
    return [*tokenizer.adapter.special_ids.values(), *added_ids[:6], *added_ids[-6:]]


def _try_encode(encode: Callable[[str], list[int]], text: str) -> list[int]:
    """Return no ids if encoding raises, which other checks report."""
    return list(try_call_on_text(encode, text) or ())


def _draw_ids(draw: Draw, tokenizer: TokenizerUnderTest, reserved_ids: Sequence[int]) -> list[int]:
    """Draw the ids of a text or arbitrary ids, with runs of special or added ids at either end or inside."""
    text = draw.text()[:_MAX_TEXT_LENGTH]
    match draw.choose_item(["content", "encoding", "mixed", "arbitrary", "single"]):
        case "arbitrary" if draw.pools.ids:
            ids = draw.draw_list(lambda: draw.choose_item(draw.pools.ids), 1, 8)
        case "single":
            candidates = draw.choose_item([reserved_ids, draw.pools.ids]) or _try_encode(tokenizer.ids_of, "a")
            return [draw.choose_item(candidates or [0])]
        case "encoding":
            ids = _try_encode(tokenizer.ids_of, text)
        case "mixed":
            ids = _try_encode(tokenizer.encode_content, _MIXED_TEXT[draw.draw_integer(0, 60) :])
        case _:
            ids = _try_encode(tokenizer.encode_content, text)
    for _ in range(draw.choose_item([0, 0, 1, 1, 2, 3]) if reserved_ids else 0):
        index = draw.choose_item([0, len(ids), draw.draw_integer(0, len(ids))])
        ids[index:index] = [draw.choose_item(reserved_ids)] * draw.choose_item([1, 1, 2, 3])
    return ids


@cache_by_owner
def list_decoding_calls(workload: Workload) -> list[Input]:
    return list(_generate_calls(workload))


def _generate_calls(workload: Workload) -> Iterator[Input]:
    tokenizer, rounds = workload.tokenizer, workload.effort.edge_case_rounds
    reserved_ids = _list_reserved_ids(tokenizer)

    def draw_call(draw: Draw) -> Input:
        return Input(ids=_draw_ids(draw, tokenizer, reserved_ids), decode_options=_draw_options(draw, tokenizer))

    yield Input(ids=[])
    texts = workload.edge_case_texts * rounds if rounds else workload.edge_case_texts[::24]
    yield from generate_with_texts(draw_call, workload.pools, texts, f"{workload.seed} decoding")
    sentence = workload.pools.build_sentence(3)
    mixed_ids = _try_encode(tokenizer.encode_content, f"{sentence} {_MIXED_TEXT}")
    mixed_ids = mixed_ids or _try_encode(tokenizer.encode_content, sentence)
    for size in sorted({*workload.list_sizes("ids"), *workload.list_sizes("rows")}):
        yield Input(ids=list(islice(cycle(mixed_ids), size)))
        if "skip_special_tokens" in tokenizer.adapter.decode_options:
            ids = list(islice(cycle([*mixed_ids, *reserved_ids[:2]]), size))
            yield Input(ids=ids, decode_options={"skip_special_tokens": True})


def list_batches(ids: Sequence[int], pad_id: int | None) -> list[list[list[int]]]:
    """Return batches with rows from `ids`: one row, empty and repeated rows, padded rows, and a row for each id."""
    row, middle = list(ids), len(ids) // 2
    padding = row[:middle] if pad_id is None else [pad_id] * middle
    batches = [[row], [[], row[middle:], [], row, row[middle:]]]
    if len(row) <= _MAX_PADDED_LENGTH:
        batches.append([row[middle:] + padding, row, padding + row[middle:]])
    if 0 < len(row) <= _MAX_ROW_COUNT:
        batches.append([row[index : index + 1 + index % 3] for index in range(len(row))])
    return batches
