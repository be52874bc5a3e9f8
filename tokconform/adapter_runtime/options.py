"""Pass the options of a call to a tokenizer."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.outputs import PER_TOKEN_OUTPUTS, Outputs, require_row_per_input

_DEFAULT_OPTIONS = {
    "add_special_tokens": True,
    "padding": False,
    "truncation": False,
    "skip_special_tokens": False,
    "clean_up_tokenization_spaces": False,
}


def select_supported_options(options: Options, supported_names: Collection[str]) -> dict[str, Any]:
    """Return the `options` in `supported_names`. Any other raises `Unsupported`, unless it has its default value."""
    for name, value in options.items():
        if name not in supported_names and (name, value) not in _DEFAULT_OPTIONS.items():
            raise Unsupported(f"the tokenizer has no option {name!r}")
    return {name: value for name, value in options.items() if name in supported_names}


def run_with_defaults(defaults: Options, run: Callable[[Input], Outputs], input: Input) -> Outputs:
    """Call `run` with `defaults` added to the options of `input`. A batch must return one row per text."""
    outputs = run(input.with_fields(options={**defaults, **input.options}))
    row_count = input.row_count
    if row_count is not None and "return_overflowing_tokens" not in input.options:
        for name in ("ids", *PER_TOKEN_OUTPUTS):
            if name in outputs:
                require_row_per_input(outputs[name], range(row_count), name)
    return outputs
