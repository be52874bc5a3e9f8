"""What the properties of words, tables and entities share: other constructor arguments, copies, `pad` and tensors."""

import reprlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any
lazy from unittest.mock import ANY

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.attribution import raise_if_internal_error
from tokconform.adapter_runtime.calls import CallResult, execute_pad_with_fields, execute_with_fields
from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.outputs import Outputs
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.call_results import STAGE_OPTIONS, cache_by_owner
from tokconform.properties.registry import InputDiscarded, assume
from tokconform.properties.state_machine.copying import create_copy, load_variant

_CALL_SETTINGS = ("padding_side", "truncation_side", "model_max_length")
_MAX_COPIED_VARIANTS = 2
_VALUE_REPR = reprlib.Repr(maxlist=8, maxstring=60)
_INTEGER_FIELD_SUFFIXES = ("ids", "mask", "bbox", "labels", "_seq", "positions")


@dataclass(frozen=True)
class Variant:
    """A tokenizer, and the settings that its fields must follow."""

    tokenizer: TokenizerUnderTest
    settings: Options
    arguments: Options = field(default_factory=dict)
    """The loader arguments that differ from those of the tokenizer under test."""
    copies: dict[str, Adapter] = field(default_factory=dict)


type CompareResult = Callable[[CallResult], Iterator[Finding]]


@cache_by_owner
def _list_variants(tokenizer: TokenizerUnderTest) -> list[Variant]:
    directories = vars(tokenizer).setdefault("variant_directories", [])  # deleted with the tokenizer

    def create_directory() -> str:
        directories.append(tempfile.TemporaryDirectory())
        return str(directories[-1].name)

    variants = []
    for index, arguments in enumerate(tokenizer.adapter.list_field_arguments()):
        with ExceptionCapture():  # save-load and pickle report a tokenizer that cannot be copied
            adapter = load_variant(tokenizer.adapter, arguments, create_directory)
            settings = {**adapter.get_field_settings(), **arguments}
            variants.append(Variant(TokenizerUnderTest(adapter), settings, arguments))
            for kind in ("saved", "deep", "pickled") if index < _MAX_COPIED_VARIANTS else ():
                variants[-1].copies[kind] = create_copy(adapter, kind, create_directory, adapter)
    return variants


def evaluate_variants(
    tokenizer: TokenizerUnderTest, input: Input, check_variant: Callable[[Variant, Input], Iterator[Finding]]
) -> list[Finding]:
    """Return the first finding of each kind, on `tokenizer` and then on instances with other arguments."""
    findings: dict[str, Finding] = {}
    error: BaseException | None = None
    is_evaluated, settings = False, tokenizer.adapter.get_settings()
    for variant in (Variant(tokenizer, tokenizer.adapter.get_field_settings()), *_list_variants(tokenizer)):
        for adapter in (variant.tokenizer.adapter, *variant.copies.values()) if variant.arguments else ():
            adapter.set_settings({name: settings[name] for name in _CALL_SETTINGS})
        prefix = f"after loading with {variant.arguments}, " if variant.arguments else ""
        with ExceptionCapture() as capture, suppress(InputDiscarded):
            for finding in check_variant(variant, input):
                findings.setdefault(finding.kind, replace(finding, message=prefix + finding.message))
            is_evaluated = True
        raise_if_internal_error(capture.error)
        error = error or capture.error
    if error and not findings:  # an exception in one call must not hide the findings of the others
        raise error
    assume(is_evaluated or findings)
    return list(findings.values())


def check_call(variant: Variant, input: Input, data: Options, compare_result: CompareResult) -> list[Finding]:
    """Check the call `input` with the arguments `data`, then the same call on each copy, and then `pad`."""
    adapter, call = variant.tokenizer.adapter, input.with_options(**data)
    actual = execute_with_fields(adapter, call)
    findings = list(compare_result(actual))
    if actual.has_changed_arguments:
        findings.append(Finding(input, "the call modifies the caller's lists", symptom="arguments"))
    if input.options.get("return_tensors"):
        for name, values in actual.rows[0].items():
            dtype = actual.dtypes.get(name)
            if values and (dtype is None or ("float" in dtype and name.endswith(_INTEGER_FIELD_SUFFIXES))):
                findings.append(Finding(input, f"{name} is not an integer tensor", symptom="type"))
    for kind, copy in variant.copies.items() if input.options.get("padding") else ():  # padding uses every setting
        if (rows := execute_with_fields(copy, call).rows) != actual.rows:
            message = f"the {kind} copy returns other fields"
            findings.append(Finding(input, message, actual.rows, rows, symptom=f"{kind}-copy"))
    is_padded = input.options.get("padding") and not input.options.get("return_overflowing_tokens")
    if is_padded and variant.settings.get("overrides_pad"):
        kinds = {finding.kind for finding in findings}
        for finding in compare_result(_pad_separately(adapter, call)):
            if finding.kind not in kinds:
                message = f"after pad(), {finding.message}"
                findings.append(replace(finding, message=message, symptom=f"pad-{finding.kind}"))
    suffix = "".join(f", with {name}={_VALUE_REPR.repr(value)}" for name, value in data.items())
    return [replace(finding, message=finding.message + suffix) for finding in findings]


def _pad_separately(adapter: Adapter, call: Input) -> CallResult:
    """Encode without padding and then call `pad`, as a data collator does."""
    names = (*STAGE_OPTIONS["padding"], "max_length", "max_entity_length", "return_attention_mask")
    unpadded_call = call.without_options(*STAGE_OPTIONS["padding"], "return_tensors")
    if "truncation" not in call.options:
        unpadded_call = unpadded_call.without_options("max_length")
    rows = execute_with_fields(adapter, unpadded_call).rows
    return execute_pad_with_fields(adapter, rows, {name: call.options[name] for name in names if name in call.options})


def compare_field(
    input: Input, name: str, expected: Sequence[Any], actual_row: Outputs, roles: Sequence[str]
) -> Iterator[Finding]:
    """Yield a finding for each of `roles` with a wrong value of the field `name`. `ANY` matches any value."""
    actual, symptom = actual_row.get(name), name.replace("_", "-")
    if actual is None or len(actual) != len(expected):
        message = f"{name} has {'no' if actual is None else len(actual)} values instead of {len(expected)}"
        yield Finding(input, message, actual=actual, symptom=f"{symptom}-count")
    elif expected != actual:
        pairs = zip(expected, actual, strict=True)
        shown = [value if predicted is ANY or predicted == value else predicted for predicted, value in pairs]
        indices = {roles[index]: index for index in reversed(range(len(shown))) if shown[index] != actual[index]}
        for role, index in indices.items():
            message = f"{name} is wrong at index {index} ({role.replace('-', ' ')})"
            yield Finding(input, message, shown, actual, symptom=f"{symptom}-of-{role}")
