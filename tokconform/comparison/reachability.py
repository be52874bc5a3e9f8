"""Find the tokens that no text encodes to."""

from collections.abc import Mapping, Sequence
from functools import partial

from tokconform.adapter_runtime.probes import try_call_on_text
from tokconform.adapter_runtime.sequences import split_into_batches
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.client import RaisedException, TokenizerClient
from tokconform.generators.workload import get_batch_size

_CONTEXT_FORMATS = (
    *("{text}", "{word}{text}", "{word} {text}", "{word}{text} {word}", "{word} {text} {word}"),
    *(f"{prefix}{{text}}" for prefix in ("0", ".", "\n", "q", "zx", "{first}", "{last}", "{last}{last}")),
    *(f"{{text}}{suffix}" for suffix in ("q", "zx", "~", "0", "{first}", "{last}")),
    *(f"{affix}{{text}}{affix}" for affix in ("0", ".", "\n", "q", "{word}")),
)
"""A subword may occur only after, or only before, another token, with which it must not merge."""
_EXAMPLE_COUNT = 5


def find_unreachable_ids(tokenizer: TokenizerUnderTest, ids: Sequence[int]) -> list[int]:
    """Return the `ids` that the tokenizer does not produce from their own text, alone or in any context."""
    texts = _get_token_texts(tokenizer)
    remaining = {id: texts[id] for id in ids if texts.get(id)}
    for context_format in _CONTEXT_FORMATS:
        remaining = _remove_produced_tokens(tokenizer, remaining, context_format)
    if not tokenizer.adapter.pipeline:  # the vocabulary may spell its tokens in an unknown notation
        remaining = {id: text for id, text in remaining.items() if text.strip() in _decode_id(tokenizer, id)}
    return sorted([*remaining, *_find_unreachable_partial_characters(tokenizer, [id for id in ids if id not in texts])])


def format_examples(tokenizer: TokenizerUnderTest, ids: Sequence[int]) -> str:
    """Return the quoted texts of a few evenly spaced `ids`."""
    texts = _get_token_texts(tokenizer)
    example_ids = ids[:: max(len(ids) // _EXAMPLE_COUNT, 1)][:_EXAMPLE_COUNT]
    examples = ", ".join(repr(texts.get(id) or tokenizer.adapter.pieces[id]) for id in example_ids)
    return examples if len(example_ids) == len(ids) else f"{examples} and others"


def _get_token_texts(tokenizer: TokenizerUnderTest) -> Mapping[int, str]:
    tokens = tokenizer.tokens
    return {**tokens.texts_by_id, **{id: token.content for id, token in tokens.added_tokens.items()}}


def _decode_id(tokenizer: TokenizerUnderTest, id: int) -> str:
    return try_call_on_text(lambda _: tokenizer.decode_without_cleanup([id]), "") or ""


def _remove_produced_tokens(
    tokenizer: TokenizerUnderTest, texts_by_id: Mapping[int, str], context_format: str
) -> dict[int, str]:
    client, remaining = TokenizerClient(tokenizer), {}
    build_text = partial(context_format.format, word=tokenizer.tokens.sample_word)
    for batch in split_into_batches(list(texts_by_id.items()), get_batch_size(tokenizer)):
        texts = [build_text(text=text, first=text[0], last=text[-1]) for _, text in batch]
        rows = client.run_query(TokenizerUnderTest.encode_content_batch, texts)
        for (id, text), row in zip(batch, rows, strict=True):
            if not isinstance(row, RaisedException) and id not in row:  # another check reports an exception
                remaining[id] = text
    return remaining


def _find_unreachable_partial_characters(tokenizer: TokenizerUnderTest, ids: Sequence[int]) -> list[int]:
    """A token with a partial character has no text. BPE produces it only if the token's own bytes merge into it."""
    pipeline, pieces = tokenizer.adapter.pipeline, tokenizer.adapter.pieces if ids else {}
    if not (pipeline and pipeline.byte_level and hasattr(pipeline.backend, "encode_batch_fast")):
        return []
    if pipeline.model["type"] != "BPE" or pipeline.model.get("continuing_subword_prefix"):
        return []
    return [id for id in ids if [token.id for token in pipeline.backend.model.tokenize(pieces[id])] != [id]]
