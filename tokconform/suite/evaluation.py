"""Evaluation of a golden case: the comparison of each expected value with the actual output."""

from collections.abc import Callable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from tokconform.adapter_runtime.attribution import describe_tokenizer_error, raise_if_internal_error
from tokconform.adapter_runtime.errors import ExceptionCapture, LoadError, Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import Outputs, convert_to_plain_data
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.suite.model import Expectation

_OPTIONAL_OUTPUTS = {"tokens", "offsets", "word_ids", "type_ids", "attention_mask", "special_tokens_mask"}


class CaseOutputs:
    """The outputs of a tokenizer for one input, by the keys of `expect`."""

    def __init__(self, tokenizer: TokenizerUnderTest, input: Input, output_names: Sequence[str]) -> None:
        self.tokenizer, self.input = tokenizer, input
        self.outputs: Outputs
        if input.ids is not None:
            self.outputs = {"ids": input.ids}
        elif input.tokens is not None:
            self.outputs = {"ids": [tokenizer.adapter.token_to_id(token) for token in input.tokens]}
        else:
            has_words = input.is_split_into_words or input.pair_words is not None
            text_adapter = None if has_words else tokenizer.adapter.text_adapter
            self.outputs = (text_adapter or tokenizer).run(input, *output_names)
        self._has_rows = input.row_count is not None or bool(input.options.get("return_overflowing_tokens"))
        ids = convert_to_plain_data(self.outputs.get("ids", []))  # a bare chat template has none
        # The tensors for a single text have a batch dimension of size 1.
        self._is_batch_of_one = not self._has_rows and len(ids) == 1 and isinstance(ids[0], list)
        self._ids = ids[0] if self._is_batch_of_one else ids

    def get_actual_value(self, expectation: Expectation) -> Any:
        key = expectation.key
        if key == "shapes":
            return _get_shape(self._get_output(expectation.name))
        if key == "decoded":
            return self._map_rows(self._decode_ids)
        if key == "trained":
            return self._decode_trained_spans()
        if key == "slices":
            if not self._has_rows:
                return self._decode_slices(expectation.value, self._ids)
            return [self._decode_slices(slices, ids) for slices, ids in zip(expectation.value, self._ids, strict=False)]
        if key == "tokens" and key not in self.outputs:
            return self._map_rows(lambda ids: [self.tokenizer.adapter.id_to_token(token_id) for token_id in ids])
        value = convert_to_plain_data(self._get_output(expectation.name or key))
        is_nested = self._is_batch_of_one and _get_depth(value) > _get_depth(expectation.value) and len(value) == 1
        return value[0] if is_nested else value

    def _get_output(self, name: str) -> Any:
        if name in self.outputs:
            return self.outputs[name]
        if self.tokenizer.adapter.names_its_outputs and name not in _OPTIONAL_OUTPUTS:
            return f"no such output, only {', '.join(self.outputs)}"
        raise Unsupported(f"the tokenizer returns no {name}")

    def _map_rows(self, function: Callable[[Any], Any]) -> Any:
        self._get_output("ids")
        return list(map(function, self._ids)) if self._has_rows else function(self._ids)

    def _decode_ids(self, ids: Sequence[int]) -> str:
        return self.tokenizer.run_decode(ids, **self.input.decode_options)

    def _decode_trained_spans(self) -> Any:
        """Return the text of each run of tokens whose `assistant_masks` is 1."""
        input = self.input.with_options(return_assistant_tokens_mask=True).without_options("return_tensors")
        outputs = self.tokenizer.run(input, "assistant_masks")
        if "generation_spans" in outputs:
            return [outputs["rendered"][start:end] for start, end in _merge_spans(outputs["generation_spans"])]
        if "assistant_masks" not in outputs:
            raise Unsupported("the tokenizer returns no assistant_masks")

        def decode_spans(ids: Sequence[int], mask: Sequence[int]) -> list[str]:
            runs = (run for is_trained, run in groupby(zip(mask, ids, strict=False), itemgetter(0)) if is_trained)
            return [self.tokenizer.decode_without_cleanup([id for _, id in run]) for run in runs]

        ids, masks = outputs["ids"], outputs["assistant_masks"]
        return list(map(decode_spans, ids, masks, strict=False)) if self._has_rows else decode_spans(ids, masks)

    def _decode_slices(self, slices: Sequence[dict[str, Any]], ids: Sequence[int]) -> list[dict[str, Any]]:
        return [{**entry, "decoded": self._decode_ids(ids[slice(*entry["range"])])} for entry in slices]


def _merge_spans(spans: Sequence[Sequence[int]]) -> list[Sequence[int]]:
    """Merge adjacent spans and remove empty ones, as a mask does."""
    merged: list[Sequence[int]] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        elif start < end:
            merged.append((start, end))
    return merged


def evaluate_expectations(
    tokenizer: TokenizerUnderTest, input: Input, expectations: Sequence[Expectation]
) -> tuple[list[Finding], dict[str, str]]:
    """Return the findings, and the reason for each expectation that was not evaluated, by its label."""
    findings: list[Finding] = []
    skip_reasons: dict[str, str] = {}
    expectation = expectations[0]  # an exception is reported at the expectation that is being evaluated
    output_names = [expectation.name or expectation.key for expectation in expectations]
    with ExceptionCapture() as capture, tokenizer.use_variant(input) as variant:
        outputs = CaseOutputs(variant, input, output_names)
        if expectation.key == "raises":
            key = "decoded" if input.ids is not None or input.decode_options else "ids"
            actual = outputs.get_actual_value(Expectation(key, None))
            return [_create_finding(input, expectation, actual, "nothing was raised")], {}
        for expectation in expectations:
            try:
                actual = outputs.get_actual_value(expectation)
                if actual != expectation.value and actual != convert_to_plain_data(expectation.value):
                    findings.append(_create_finding(input, expectation, actual, f"wrong {expectation.label}"))
            except Unsupported as error:
                skip_reasons[expectation.label] = str(error)
    if isinstance(capture.error, Unsupported):
        return [], {expectation.label: str(capture.error) for expectation in expectations}
    if capture.error:
        findings += _evaluate_exception(capture.error, input, expectation)
    return findings, skip_reasons


def _evaluate_exception(error: BaseException, input: Input, expectation: Expectation) -> list[Finding]:
    """Return a finding for `error`, unless `expectation` names its class or one of its base classes."""
    if isinstance(error, LoadError) and error.__cause__:  # raised while loading with the case's tokenizer_args
        error = error.__cause__
    raise_if_internal_error(error)
    expected_names = expectation.value if expectation.key == "raises" else []
    if any(cls.__name__ == name.rpartition(".")[2] for cls in type(error).__mro__ for name in expected_names):
        return []
    message = f"the tokenizer raised {describe_tokenizer_error(error)}"
    if expected_names:
        message += f", instead of {' or '.join(expected_names)}"
    return [Finding(input, message, cause=f"raises-{type(error).__name__}", location=expectation.location)]


def _create_finding(input: Input, expectation: Expectation, actual: Any, message: str) -> Finding:
    key, expected, location, name = expectation
    output = name if key == "fields" else key
    return Finding(
        input, message, convert_to_plain_data(expected), actual, output, cause=expectation.label, location=location
    )


def _get_depth(value: Any) -> int:
    return 1 + _get_depth(value[0] if value else None) if isinstance(value, list) else 0


def _get_shape(value: Any) -> Any:
    if hasattr(value, "shape"):
        return list(value.shape)
    if not isinstance(value, list | tuple):
        return value if isinstance(value, str) else []
    item_shapes: list[Any] = [[] if isinstance(item, str) else _get_shape(item) for item in value]
    if not item_shapes:
        return [0]
    if item_shapes.count(item_shapes[0]) != len(item_shapes):
        return [len(value), "ragged"]
    return [len(value), *item_shapes[0]]
