"""The Hypothesis strategy for texts, which the built-in properties and `tokconform.strategies` share."""

from functools import cache, lru_cache
from tempfile import TemporaryDirectory

from hypothesis import configuration
from hypothesis import strategies as st

from tokconform.generators.pools import TextPools


@cache
def _build_character_strategy() -> st.SearchStrategy[str]:
    """Return the default alphabet of `st.text`, without its slow scan of the UTF-8 codec."""
    home_directory = configuration.storage_directory(intent_to_write=False).home_directory
    with TemporaryDirectory() as cache_directory:  # Hypothesis would write its Unicode table to the user's project
        configuration.set_hypothesis_home_dir(cache_directory)
        try:
            characters = st.characters(exclude_categories=["Cs"])
            characters.validate()
        finally:
            configuration.set_hypothesis_home_dir(home_directory)
    return characters


@lru_cache(maxsize=2)
def build_fragment_strategy(pools: TextPools) -> st.SearchStrategy[str]:
    """Generate arbitrary characters, whitespace or a string from one of the pools."""
    pool_strategies = [st.sampled_from(sorted(pool, key=len)) for pool in ([" "], *pools.fragment_pools) if pool]
    return st.one_of(st.text(_build_character_strategy()), st.text(" \t\r\n"), *pool_strategies)


@lru_cache(maxsize=2)
def build_text_strategy(pools: TextPools) -> st.SearchStrategy[str]:
    """Generate arbitrary characters, joined fragments or a sentence. A text shrinks towards the first of these."""
    fragments = st.lists(build_fragment_strategy(pools), min_size=1, max_size=12).map("".join)
    sentences = st.lists(st.sampled_from(pools.words), min_size=1, max_size=8).map(" ".join)
    return st.one_of(st.text(_build_character_strategy()), fragments, sentences)
