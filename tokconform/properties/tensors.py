"""The property of `return_tensors`."""

from collections.abc import Iterator

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.interpreter import is_module_installed
from tokconform.adapter_runtime.outputs import PER_TOKEN_OUTPUTS
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.outputs import compare_values
from tokconform.generators.call_factors import TENSOR_MODULES, find_pad_id
from tokconform.generators.call_results import Call
from tokconform.generators.calls import list_calls
from tokconform.generators.workload import Workload
from tokconform.properties.calls import EVERY_CALL, SHARES_CALLS, require_call, require_result
from tokconform.properties.registry import assume, register_property


def _generate_tensor_inputs(workload: Workload) -> Iterator[Input]:
    """Yield the generated calls, and a text with the largest offsets, which is too costly for every property."""
    yield from list_calls(workload)
    if "return_offsets_mapping" in workload.tokenizer.adapter.options:
        text = workload.pools.build_sentence(9) + " " * workload.list_sizes("characters")[-1] + "a"
        yield Input(text, options={"return_tensors": "np"})


@register_property("tensors", requirements=SHARES_CALLS, inputs=_generate_tensor_inputs, takes=EVERY_CALL["takes"])
def check_tensors(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """With `return_tensors`, the NumPy and PyTorch outputs equal the list outputs."""
    if "return_tensors" not in tokenizer.adapter.options:
        raise Unsupported("the tokenizer has no option 'return_tensors'")
    call = require_tensor_call(tokenizer, input)
    findings = list(compare_tensors(tokenizer, call, PER_TOKEN_OUTPUTS))
    yield from findings or compare_tensors(tokenizer, call, ())
    if tokenizer.adapter.has_call and len(input.texts[0]) < 1000:
        yield from _compare_decoded_tensors(tokenizer, call)


def require_tensor_call(tokenizer: TokenizerUnderTest, input: Input) -> Call:
    """Return the call for `input`, with padding if its rows differ in length."""
    module = TENSOR_MODULES.get(input.options.get("return_tensors", ""))
    assume(module and is_module_installed(module))
    call = require_call(tokenizer, input)
    options = tokenizer.adapter.chat_options if input.is_chat else tokenizer.adapter.options
    if _is_ragged(call) and "padding" in options and find_pad_id(tokenizer) is not None:
        call = require_call(tokenizer, input.with_options(padding=True))
    assume(not _is_ragged(call))
    return call


def _is_ragged(call: Call) -> bool:
    return len({len(row["ids"]) for row in require_result(call, "fields", ()).rows}) > 1


def compare_tensors(tokenizer: TokenizerUnderTest, call: Call, outputs: tuple[str, ...]) -> Iterator[Finding]:
    lists = require_result(call, "fields", outputs)
    assume(lists.rows[0]["ids"] and all(len(values) == len(lists.rows[0]["ids"]) for values in lists.rows[0].values()))
    # Python backends cannot convert `overflowing_tokens`, and either omit it or raise.
    may_raise = "overflowing_tokens" in lists.row_fields
    tensors = require_result(call, "tensors", outputs) if may_raise else call.run(outputs)
    message = "the tensor differs from the list output"
    for name in lists.rows[0]:
        expected, actual = [row[name] for row in lists.rows], tensors.get_field(name)
        if name in ("word_ids", "sequence_ids"):
            continue
        if "float" in tensors.dtypes.get(name, "float"):
            yield Finding(call.input, f"{name} is not an integer tensor", output=name, symptom="type")
        elif tensors.has_batch_axis or tokenizer.adapter.follows_transformers_options:
            yield from compare_values(call.input, name, expected, actual, message)
        else:  # a wrapper may omit the batch dimension for a single text
            yield from compare_values(call.input, name, expected, [actual], message)
    name = "overflow_to_sample_mapping"
    if expected_mapping := lists.row_fields.get(name):
        yield from compare_values(call.input, name, expected_mapping, tensors.row_fields.get(name), message)


def _compare_decoded_tensors(tokenizer: TokenizerUnderTest, call: Call) -> Iterator[Finding]:
    rows = [row["ids"] for row in require_result(call, "fields", ()).rows]
    if not require_result(call, "tensors", ()).has_batch_axis:
        return
    tensor = tokenizer.run_plain(call.input)["ids"]
    expected = tokenizer.decode_batch_without_cleanup(rows)
    batch_decoded = tokenizer.decode_batch_without_cleanup(tensor)
    row_decoded = [tokenizer.decode_without_cleanup(ids) for ids in tensor]
    for actual in (batch_decoded, row_decoded):
        message = "a tensor decodes differently than the same ids in a list"
        yield from compare_values(call.input, "decoded", expected, actual, message)
