"""Hypothesis strategies that generate tokenizer inputs, for use in custom tests.

If `tokenizer` (a spec, an object or an adapter) is passed, inputs also include its vocabulary and added tokens.
"""

from dataclasses import replace
from itertools import chain
from typing import Any

from hypothesis import strategies as st

from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.pools import TextPools
from tokconform.generators.text_strategy import build_text_strategy
from tokconform.source import load

__all__ = ["batches", "clean_texts", "conversations", "pairs", "texts"]


def texts(tokenizer: Any = None) -> st.SearchStrategy[str]:
    """Generate texts from edge cases, whitespace runs, arbitrary code points and the tokens of `tokenizer`."""
    if tokenizer is None:
        return build_text_strategy(TextPools())
    return build_text_strategy(TextPools.from_tokenizer(TokenizerUnderTest(load(tokenizer))))


def clean_texts(tokenizer: Any) -> st.SearchStrategy[str]:
    """Generate texts without added tokens that `tokenizer` encodes with no unknown token or missing byte."""
    under_test = TokenizerUnderTest(load(tokenizer))
    pools = TextPools.from_tokenizer(under_test)
    return build_text_strategy(replace(pools, reserved=())).filter(under_test.is_clean_text)


def pairs(tokenizer: Any = None) -> st.SearchStrategy[tuple[str, str]]:
    text_strategy = texts(tokenizer)
    return st.tuples(text_strategy, text_strategy)


def batches(tokenizer: Any = None, max_size: int = 6) -> st.SearchStrategy[list[str]]:
    return st.lists(texts(tokenizer), min_size=1, max_size=max_size)


def conversations(tokenizer: Any = None) -> st.SearchStrategy[list[dict[str, str]]]:
    """Generate up to two system messages, then one to three pairs of a user and an assistant message."""
    text_strategy = texts(tokenizer)
    system, user, assistant = (
        st.fixed_dictionaries({"role": st.just(role), "content": text_strategy})
        for role in ("system", "user", "assistant")
    )
    return st.builds(
        lambda system_messages, turns: [*system_messages, *chain.from_iterable(turns)],
        st.lists(system, max_size=2),
        st.lists(st.tuples(user, assistant), min_size=1, max_size=3),
    )
