"""Run the comparisons of `diff` inside another property, on a tokenizer and its copy or its files."""

from collections.abc import Collection, Iterator
from functools import partial

from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.comparison.pair import Pair
from tokconform.generators.samples import Samples
from tokconform.properties.comparisons import COMPARISONS
from tokconform.properties.registry import Clause, list_empty_input


def run_comparisons(pair: Pair, argument: Samples | Input, names: Collection[str] = ()) -> Iterator[Finding]:
    """Yield the findings of each clause that applies to `argument`, in the comparisons `names` or else in all.

    An empty `Input` selects the clauses that compare declarations, such as the vocabulary and the settings.
    """
    for comparison in COMPARISONS:
        if names and comparison.id not in names:
            continue
        for clause in comparison.clauses:
            if _is_applicable(clause, argument):
                yield from call_if_supported(partial(_collect_findings, clause, pair, argument)) or ()


def _is_applicable(clause: Clause, argument: Samples | Input) -> bool:
    if isinstance(argument, Samples):
        return clause.takes_samples
    if clause.inputs is list_empty_input:
        return not argument.texts
    if clause.takes == ("text",) and argument.pair is not None:
        return False
    return any(getattr(argument, field) is not None for field in clause.takes)


def _collect_findings(clause: Clause, pair: Pair, argument: Samples | Input) -> list[Finding]:
    return list(clause.function(pair, argument) or ())
