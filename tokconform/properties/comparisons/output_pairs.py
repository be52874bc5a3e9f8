"""Get the outputs of both sides of a pair, and turn a mismatch into a finding."""

from collections.abc import Iterator, Sequence
from typing import Any

from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import Outputs
from tokconform.comparison.client import RaisedException
from tokconform.comparison.outputs import compare_values
from tokconform.comparison.pair import OutputPair, Pair
from tokconform.generators.samples import Samples


def get_id_rows(pair: Pair, samples: Samples) -> Sequence[OutputPair]:
    """Return the ids of both sides for each text. They are cached in `samples` for the other comparisons."""
    return samples.get_column(pair, lambda batch: pair.encode_texts(batch.texts))


def get_matching_rows(pair: Pair, samples: Samples) -> Sequence[OutputPair]:
    """Return the rows on which both sides produce the same tokens. Only `same-ids` reports the remaining rows."""
    return get_id_rows(pair, samples.where(map(pair.has_same_tokens, get_id_rows(pair, samples))))


def compare_output(
    pair: Pair, input: Input | str, output_name: str, old: Any, new: Any, action: str, **fields: Any
) -> Iterator[Finding]:
    """Yield a finding with `fields` if `old` and `new` differ. `action` is the verb phrase of its message."""
    if isinstance(old, RaisedException) or isinstance(new, RaisedException):
        if isinstance(old, RaisedException) != isinstance(new, RaisedException):
            pair.differing_outputs.add(output_name)
        yield from pair.compare_exceptions(input, old, new)
        return
    expected = pair.id_mapping(old) if output_name == "ids" else old
    if expected != new:
        pair.differing_outputs.add(output_name)
        message = f"it {action} differently from {pair.old_name}"
        yield from compare_values(input, output_name, old, new, message, **fields)


def compare_shared_outputs(
    pair: Pair,
    input: Input,
    old: Outputs | RaisedException,
    new: Outputs | RaisedException,
    output_names: Sequence[str],
    action: str,
) -> Iterator[Finding]:
    """Yield a finding for the first of `output_names` that both sides return and that differs."""
    if isinstance(old, RaisedException) or isinstance(new, RaisedException):
        yield from pair.compare_exceptions(input, old, new)
        return
    for name in output_names:
        if name in old and name in new:
            for finding in compare_output(pair, input, name, old[name], new[name], action):
                yield finding
                return
