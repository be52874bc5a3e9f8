"""Select few combinations of options, such that every two values of different options occur together."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations, product
from random import Random

type Factors = Mapping[str, Sequence[Hashable]]
"""The values of each factor. A repeated value is chosen more often, wherever coverage allows any value."""
type Combination = dict[str, Hashable]


def build_covering_array(factors: Factors, crossed_names: Sequence[str], seed: str) -> list[Combination]:
    """Return combinations that cover every pair of values, and the full product of the factors `crossed_names`."""
    random = Random(seed)
    items_by_name = {name: [(name, value) for value in dict.fromkeys(values)] for name, values in factors.items()}
    pairs = [pair for first, second in combinations(items_by_name.values(), 2) for pair in product(first, second)]
    uncovered = {*pairs, *((second, first) for first, second in pairs)}

    def complete_combination(combination: Combination) -> Combination:
        for name in random.sample(list(factors), len(factors)):
            if name not in combination:
                values = random.sample(factors[name], len(factors[name]))
                gains = [sum(((name, value), item) in uncovered for item in combination.items()) for value in values]
                combination[name] = values[gains.index(max(gains))]
        uncovered.difference_update(product(combination.items(), repeat=2))
        return combination

    array = [complete_combination(dict(items)) for items in product(*map(items_by_name.__getitem__, crossed_names))]
    return array + [complete_combination(dict(pair)) for pair in pairs if pair in uncovered]
