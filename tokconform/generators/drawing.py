"""Generate structured inputs. The same draw function serves Hypothesis and the seeded edge case generator."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from random import Random

lazy from hypothesis import strategies as st

from tokconform.adapter_runtime.inputs import Options
from tokconform.generators.pools import TextPools
lazy from tokconform.generators.engine import generate_values
lazy from tokconform.generators.text_strategy import build_fragment_strategy, build_text_strategy

_CODE_POINT_RANGES = (range(0x20, 0x7F), range(0x250), range(0x3400), range(0xD800), range(0xE000, 0x110000))
_SEPARATORS = ("", " ", " ", "  ", "\n", "\t")


class Draw:
    """The source of random choices for a draw function. List the simplest choice first."""

    def __init__(
        self, draw_integer_below: Callable[[int], int], pools: TextPools, first_text: str | None = None
    ) -> None:
        self._draw_integer_below = draw_integer_below
        self.pools = pools
        self._first_text = first_text

    def draw_integer(self, min_value: int, max_value: int) -> int:
        return min_value + self._draw_integer_below(max_value - min_value + 1)

    def choose_item[T](self, items: Sequence[T]) -> T:
        return items[self._draw_integer_below(len(items))]

    def choose_options(self, *choices: Options) -> Options:
        return self.choose_item(choices)

    def draw_boolean(self) -> bool:
        return bool(self._draw_integer_below(2))

    def draw_list[T](self, draw_item: Callable[[], T], min_size: int, max_size: int) -> list[T]:
        return [draw_item() for _ in range(self.draw_integer(min_size, max_size))]

    def word(self) -> str:
        """Draw a plain word that the tokenizer can encode."""
        return self.choose_item(self.pools.words)

    def draw_words(self, min_count: int = 1, max_count: int = 8) -> str:
        return " ".join(self.draw_list(self.word, min_count, max_count))

    def draw_fragment(self) -> str:
        """Draw a string from one of the pools, or a single code point if the chosen pool is empty."""
        pool = self.choose_item(self.pools.fragment_pools)
        if pool:
            return self.choose_item(pool)
        return chr(self.choose_item(self.choose_item(_CODE_POINT_RANGES)))

    def text(self) -> str:
        """Draw any text. The first call returns `first_text`, if one was given."""
        if self._first_text is not None:
            text, self._first_text = self._first_text, None
            return text
        if self._draw_integer_below(3) == 0:
            return self.draw_words()
        return "".join(self.draw_list(lambda: self.draw_fragment() + self.choose_item(_SEPARATORS), 0, 5))

    def draw_texts(self, min_count: int, max_count: int) -> list[str]:
        """Draw several texts, and move the first, which may be `first_text`, to a random index."""
        first_text, *texts = self.draw_list(self.text, min_count, max_count)
        texts.insert(self.draw_integer(0, len(texts)), first_text)
        return texts

    def draw_conversation(self) -> list[dict[str, str]]:
        """Draw up to two system messages, then alternating user and assistant turns that end with the assistant."""
        roles = ["system"] * self.choose_item([0, 1, 0, 1, 2]) + ["user", "assistant"] * self.draw_integer(1, 3)
        contents = self.draw_texts(len(roles), len(roles))
        return [{"role": role, "content": content} for role, content in zip(roles, contents, strict=True)]


def generate_with_texts[T](
    draw_value: Callable[[Draw], T], pools: TextPools, first_texts: Sequence[str | None], seed: str
) -> Iterator[T]:
    """Yield one value for each of `first_texts`, with every other choice drawn at random."""
    random = Random(seed)
    return (draw_value(Draw(random.randrange, pools, first_text)) for first_text in first_texts)


class _StrategyDraw(Draw):
    """Draws from Hypothesis strategies."""

    def __init__(self, draw_from: st.DrawFn, pools: TextPools) -> None:
        super().__init__(lambda limit: draw_from(_build_index_strategy(limit)), pools)
        self._draw_from = draw_from

    def draw_fragment(self) -> str:
        return self._draw_from(build_fragment_strategy(self.pools))

    def text(self) -> str:
        return self._draw_from(build_text_strategy(self.pools))


@lru_cache(maxsize=1024)
def _build_index_strategy(length: int) -> st.SearchStrategy[int]:
    return st.integers(0, length - 1)


def build_strategy[T](draw_value: Callable[[Draw], T], pools: TextPools) -> st.SearchStrategy[T]:
    """Return the strategy whose values `draw_value` draws."""

    @st.composite
    def draw_example(draw_from: st.DrawFn) -> T:
        return draw_value(_StrategyDraw(draw_from, pools))

    return draw_example()


def generate_with_hypothesis[T](draw_value: Callable[[Draw], T], pools: TextPools, count: int, seed: str) -> list[T]:
    """Return up to `count` values. They are evaluated later, so that all generators share one shrinker."""
    if not count:
        return []
    return generate_values(build_strategy(draw_value, pools), count, seed)
