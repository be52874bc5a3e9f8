"""Find the contract of each method, and evaluate the contracts on generated inputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.attribution import describe_tokenizer_error, raise_if_internal_error
from tokconform.adapter_runtime.code_coverage import pause_coverage
from tokconform.adapter_runtime.discovery import (
    chat,
    counting,
    decoding,
    encoding,
    methods,
    side_effects,
    special_tokens,
    truncation,
    vocabulary,
)
from tokconform.adapter_runtime.discovery.contract import Baseline, Contract, InferredTokenizer, Shape
from tokconform.adapter_runtime.discovery.methods import Method, MethodError
from tokconform.adapter_runtime.discovery.sandbox import CallBlocked
from tokconform.adapter_runtime.dispatch import run_in_owning_process
from tokconform.adapter_runtime.errors import BadOutput, ExceptionCapture, InternalError, Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inference.recovered_vocabulary import MARKER_PATTERN
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.probes import try_call_on_text

_ONE_ARGUMENT_CONTRACTS: tuple[type[Contract], ...] = (
    *(encoding.EncodeContract, counting.CountContract, encoding.TokenizeContract, chat.ChatContract),
    *(encoding.BatchEncodeContract, counting.BatchCountContract, encoding.ConcatenationContract),
    *(decoding.DecodeContract, decoding.BatchDecodeContract, decoding.TokenBytesContract, vocabulary.LookupContract),
    decoding.JoinTokensContract,
)
"""A method has at most one of these."""
_OPTION_CONTRACTS: tuple[type[Contract], ...] = (
    *(truncation.TruncatedIdsContract, truncation.TruncatedTextContract, truncation.TextChunksContract),
    *(truncation.TruncatedBatchContract, truncation.IdWindowsContract, encoding.PairContract),
    *(special_tokens.SkipSpecialTokensContract, special_tokens.MatchSpecialTokensContract),
)
_STANDARD_OPTIONS = ("add_special_tokens", "skip_special_tokens", "padding", "truncation")
"""On a method that the adapter calls, other properties evaluate these."""
_PREPROCESSING_PROBES = (
    *("", " a ", "a  b\tc", "a\nb\r\n\n\nc\n", "a\x00\u200b\xa0b", "Cafe\u0301 é \ufb01 \uff21 “a”", "ᚠ 😀 中文"),
    *("https://example.org/a b@example.org @c #d", "a <b>&amp;</b> *c* \"d\" 'e' {f} \\", "1234567890 sooooo!!!!"),
    *("if a:\n    b\n        c", "camelCase snake_case a-b a's :) {{a}} {0} $a %s `b` [c](d)"),
)
"""A method with an unfamiliar name that differs on one of these is assumed to transform its text on purpose."""


class DiscoveredMethods:
    """The further methods of the user's class that agree with `encode` or `decode`."""

    def __init__(self, adapter: Adapter, create_tokenizer: Callable[[Adapter], InferredTokenizer]) -> None:
        self._baseline = Baseline(create_tokenizer(adapter), create_tokenizer)
        self._contracts: list[Contract] = []
        self._state_findings: list[Finding] = []
        self._blocked_names: list[str] = []
        self._differing_labels: list[str] = []
        with pause_coverage(), ExceptionCapture() as capture:  # other checks report an `encode` that raises
            self._discover_contracts(adapter)
        raise_if_internal_error(capture.error)
        self._baseline.is_probing = False

    def _discover_contracts(self, adapter: Adapter) -> None:
        checked_options = {*adapter.options, *adapter.decode_options}.intersection(_STANDARD_OPTIONS)
        for method in methods.list_methods(adapter.wrapped, adapter.library):
            is_checked = method.name in adapter.checked_members
            if vocabulary.AddTokensContract.matches_name(method.name) and not is_checked:
                if not self._block_if_unsafe(method, side_effects.uses_shared_state):
                    self._probe_method(method, [vocabulary.AddTokensContract])
            elif methods.is_safe_to_probe(method) and not self._block_if_unsafe(method) and method.returns_value:
                for index, variant in enumerate(methods.list_variants(method, checked_options if is_checked else ())):
                    if method.may_create_stream:
                        self._probe_method(variant, [decoding.StreamContract])
                    if method.parameters:
                        if len(variant.required_names) <= 1 and (index or not is_checked):
                            self._probe_method(variant, _ONE_ARGUMENT_CONTRACTS)
                        self._probe_method(variant, _OPTION_CONTRACTS)
        if not any(isinstance(contract, decoding.StreamContract) for contract in self._contracts):
            for method in methods.list_stream_classes(adapter.wrapped, adapter.library):
                if not self._block_if_unsafe(method):
                    self._probe_method(method, [decoding.StreamContract])

    def _block_if_unsafe(
        self, method: Method, affects_original: Callable[..., bool] = side_effects.modifies_shared_state
    ) -> bool:
        """Return whether the code of `method` shows a side effect, even when it is called on the copy."""
        functions = method.reachable_functions
        is_unsafe = bool(functions) and (
            side_effects.has_side_effect_name(functions)
            or affects_original(functions, self._baseline.shared_attributes)
        )
        if is_unsafe:
            self._blocked_names.append(method.name)
        return is_unsafe

    def _probe_method(self, method: Method, contract_classes: Sequence[type[Contract]]) -> None:
        """Record the first contract that `method` meets on the probes, if any."""
        if method.name in self._blocked_names:
            return
        try:
            contract = self._find_contract(method, contract_classes)
        except CallBlocked:
            self._blocked_names.append(method.name)
            contract = None
        if difference := self._baseline.discard_modified_copy():
            if contract:
                problem = "changes what encode returns afterwards"
                finding = contract.create_finding(Input(), problem, *difference)
                self._state_findings.append(replace(finding, cause=f"{finding.symptom}-changes-state"))
        elif contract:
            self._contracts.append(contract)

    def _find_contract(self, method: Method, contract_classes: Sequence[type[Contract]]) -> Contract | None:
        conventional_contracts = []
        for contract_class in contract_classes:
            with ExceptionCapture():
                for contract in contract_class.list_candidates(self._baseline, method):
                    if self._meets_probes(contract, self._baseline.probe_texts):
                        # The sandbox must also see what a neutral method does with a URL or a path.
                        is_plain = self._meets_probes(contract, _PREPROCESSING_PROBES)
                        if is_plain or contract.is_neutral:
                            return contract
                        self._differing_labels.append(method.label)
                        return None
                    if contract.is_conventional:
                        conventional_contracts.append(contract)
        return next(iter(conventional_contracts), None)

    def _meets_probes(self, contract: Contract, texts: Sequence[str]) -> bool:
        if contract.shape == "tokenizer" and texts is _PREPROCESSING_PROBES:
            return True
        texts = [text for text in texts if try_call_on_text(self._baseline.encode, text) is not None]
        inputs = {
            "tokenizer": list(map(Input, texts[:1])),
            "text": list(map(Input, texts)),
            "pair": [Input(text, pair) for text, pair in zip(texts, reversed(texts), strict=True)],
            "batch": [Input(batch=texts), Input(batch=texts[1:])],
        }
        with suppress(InternalError):  # a result of another type than the contract reads
            results = [self._evaluate(contract, input) for input in inputs[contract.shape]]
            return [] in results and not any(results)
        return False

    def _evaluate(self, contract: Contract, input: Input) -> list[Finding] | None:
        """Return None if `input` is discarded. Other properties report what `encode` and `decode` raise."""
        with ExceptionCapture() as capture:
            if not contract.covers_special_tokens:
                input = self._remove_special_texts(input)
            return list(contract.check(input))
        error = capture.error
        if isinstance(error, BadOutput):
            return [contract.create_finding(input, f"returns a malformed result: {error}", None, None)]
        if isinstance(error, MethodError) and not self._is_deliberate_rejection(contract, input, error.error):
            finding = contract.create_finding(input, f"raised {describe_tokenizer_error(error.error)}", None, None)
            return [replace(finding, symptom=f"{finding.symptom}-raises-{type(error.error).__name__}")]
        if not isinstance(error, MethodError):
            raise_if_internal_error(error)
        return None

    def _remove_special_texts(self, input: Input) -> Input:
        added_tokens = self._baseline.tokenizer.tokens.added_tokens

        def is_ordinary(text: str) -> bool:
            return not MARKER_PATTERN.search(text) and added_tokens.keys().isdisjoint(self._baseline.encode(text))

        if input.batch and (texts := list(filter(is_ordinary, input.batch))):
            return replace(input, batch=texts)
        if all(map(is_ordinary, input.texts)):
            return input
        raise Unsupported("the text contains a special token")

    def _is_deliberate_rejection(self, contract: Contract, input: Input, error: BaseException) -> bool:
        """Return whether `encode` raises on `input` too, or the method rejects what exceeds a declared limit."""
        rows = [try_call_on_text(self._baseline.encode, text) for text in input.texts]
        length = sum(len(row or ()) + 2 for row in rows)
        return None in rows or (
            isinstance(error, ValueError) and any(length > limit for limit in contract.length_limits)
        )

    def get_cost(self, shape: Shape) -> int:
        """Return the work of checking one input of `shape`, which is 0 if nothing is checked."""
        cost = sum(contract.cost for contract in self._contracts if contract.shape == shape)
        return cost + len(self._state_findings) if shape == "tokenizer" else cost

    def check_input(self, shape: Shape, input: Input) -> list[Finding]:
        """Return the findings of every contract of `shape`."""
        findings = list(self._state_findings) if shape == "tokenizer" else []
        for contract in self._contracts:
            if contract.shape == shape:
                findings += self._evaluate(contract, input) or ()
        return findings

    def list_notes(self) -> list[str]:
        """Return the report's notes on what was found."""
        labels_by_summary: dict[str, list[str]] = {}
        for contract in self._contracts:
            labels_by_summary.setdefault(contract.summary, []).append(contract.method.label)
        notes = []
        if labels_by_summary:
            groups = (f"{', '.join(labels)} ({summary})" for summary, labels in labels_by_summary.items())
            notes.append(f"found by behavior: {'; '.join(groups)}")
        if self._differing_labels:
            notes.append(f"assumed to change the text on purpose: {', '.join(self._differing_labels)}")
        if self._blocked_names:
            notes.append(f"not probed, because of a possible side effect: {', '.join(self._blocked_names)}")
        return notes


@run_in_owning_process
def discover_methods(adapter: Adapter, create_tokenizer: Callable[[Adapter], InferredTokenizer]) -> DiscoveredMethods:
    return DiscoveredMethods(adapter, create_tokenizer)
