"""Validate a mixin class and load its tokenizer, once per class and set of pytest parameters."""

import unittest
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import LoadError, TokconformError, describe_error, format_suggestion
from tokconform.adapter_runtime.loading.source import create_adapter
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.properties import Property
from tokconform.reports.text import sanitize_text
from tokconform.runner.plan import get_check_name, get_properties, list_checks
from tokconform.runner.selection import is_required
from tokconform.runner.session import Session
from tokconform.runner.settings import Settings, convert_to_tuple, parse_known_failures
from tokconform.source import Source
from tokconform.suite.model import Suite
from tokconform.suite.patterns import has_match
from tokconform.testing.mixin_attributes import (
    explain_disabled_test,
    find_normalizer,
    find_source,
    is_overridden,
    validate_attributes,
)
from tokconform.testing.mixin_base import ClassState, MixinBase, is_under_pytest, list_pretrained_names, unwrap_adapter
from tokconform.testing.outcomes import create_test_failure, record_setup_error, skip_test

__unittest = True  # hides this module's frames in unittest tracebacks

TRANSFORMERS_TEST_NAMES = {
    "word-ids": "test_pretokenized_inputs",
    "pickle": "test_pickle_tokenizer",
    "save-load": "test_save_and_load_tokenizer",
}
"""Overriding one of these tests of the transformers mixin disables the test of the corresponding property."""


def get_test_name(check_id: str) -> str:
    return f"test_{check_id.replace('-', '_')}"


def get_class_state(test: MixinBase) -> ClassState:
    """Return the cached state for `test`. If creating it fails, one test fails and the others are skipped."""
    __tracebackhide__ = True
    states, key = test._states, (test._selected_name, test._tokconform_parameters)
    if key not in states:
        states[key] = None
        try:
            states[key] = _create_state(test)
        except unittest.SkipTest:
            raise
        except Exception as error:
            is_tokconform_error = isinstance(error, TokconformError)
            message = sanitize_text(f"{type(test).__name__}: {error if is_tokconform_error else describe_error(error)}")
            record_setup_error(test._tokconform_record, message)
            if not is_tokconform_error:
                raise
            raise create_test_failure(message, is_under_pytest(test)) from None
    if (state := states[key]) is None:
        skip_test("the class could not be set up", is_under_pytest(test))
    if state.is_loaded_by_hooks:
        state.tokenizer.adapter.reload = lambda args: _reload_tokenizer(test, args)
    return state


def _create_state(test: MixinBase) -> ClassState:
    cls = type(test)
    validate_attributes(test)
    normalizer, normalizer_base = find_normalizer(test, cls._suites)
    settings = replace(
        cls._tokconform_settings or Settings(),
        known_failures=parse_known_failures(test.known_failures),
        require=convert_to_tuple(test.require),
        normalizer=normalizer,
        effort="standard" if test.effort is None else str(test.effort).lower(),
        caller_modules=list_defining_modules(cls),
    )
    settings = replace(settings, effort=cls._tokconform_effort or settings.effort)
    names = list_pretrained_names(cls)
    _validate_check_names(cls, settings, get_class_properties(cls, settings, names))
    properties = get_class_properties(cls, settings, [test._selected_name] if test._selected_name else names[:1])
    # A property runs once for all the suites.
    merged_suite = Suite(
        known_failures=[entry for suite in cls._suites for entry in suite.known_failures],
        require=[entry for suite in cls._suites for entry in suite.require],
    )
    for property_id in properties:
        if not is_required(property_id, merged_suite, settings):
            continue
        if reason := _explain_disabled_property(cls, property_id):
            raise TokconformError(f"{property_id} is required, and {reason}.")
    session = Session(settings)
    is_spec = cls.tokenizer_class is None and not is_overridden(cls, "build_call")
    source = find_source(cls, test._selected_name) if is_spec else None
    # A spec's adapter has data that its tokenizer object lacks, such as the files that it was loaded from.
    adapter = session.load_tokenizer(source).adapter if source else create_adapter(_load_tokenizer(test))
    adapter = _apply_call_hook(test, adapter)
    if normalizer is not None:
        adapter.declare_normalizer(normalizer, normalizer_base)
    adapter.sample_texts = _list_sample_texts(test, unwrap_adapter(adapter))
    return ClassState(session, merged_suite, properties, TokenizerUnderTest(adapter), is_loaded_by_hooks=not source)


def _list_sample_texts(test: MixinBase, tokenizer: Any) -> list[str]:
    """Return the texts of the overridden hooks. A hook may be skipped, or return words or a table instead."""
    inputs = []
    for name in ("get_input_output_texts", "get_clean_sequence"):
        if is_overridden(type(test), name):
            with suppress(unittest.SkipTest):
                inputs.append(getattr(test, name)(tokenizer)[0])
    return [text for text in inputs if isinstance(text, str)]


def list_defining_modules(cls: type) -> list[str]:
    """Return the modules that define `cls` and its base classes, except the mixin and `unittest.TestCase`."""
    bases = [base for base in cls.__mro__ if base is not unittest.TestCase]
    return [base.__module__ for base in bases if not base.__module__.startswith("tokconform.")]


def get_class_properties(cls: type[MixinBase], settings: Settings, specs: Sequence[str]) -> dict[str, Property]:
    """Return the properties that exist for any of the class's suites, or for a `py:` spec in `specs`."""
    properties: dict[str, Property] = {}
    for suite in (Suite(), *(Suite(Source(spec)) for spec in specs), *cls._suites):
        properties |= get_properties(suite, settings)
    return properties


def _validate_check_names(cls: type[MixinBase], settings: Settings, properties: Mapping[str, Property]) -> None:
    """Raise if `cls` or its suites name an unknown check, or require a check whose test is disabled."""
    for suite in cls._suites:
        list_checks(suite, settings)
    names = {*properties, *(get_check_name(check) for check, _ in cls._suite_tests.values())}
    names.update(name for name in ("integration", "internal-consistency") if hasattr(cls, get_test_name(name)))
    for entry in settings.known_failures:
        if entry.check not in names:
            raise TokconformError(
                f"known_failures: there is no case or property {entry.check!r}.{format_suggestion(entry.check, names)}"
            )
    for pattern in settings.require:
        if not has_match(pattern, names):
            raise TokconformError(f"require: no check matches {pattern!r}.{format_suggestion(pattern, names)}")
    for test_name, (check, suite) in cls._suite_tests.items():
        if (reason := explain_disabled_test(cls, test_name)) and is_required(get_check_name(check), suite, settings):
            raise TokconformError(f"{get_check_name(check)} is required, and {reason}.")


def _explain_disabled_property(cls: type, property_id: str) -> str:
    if reason := explain_disabled_test(cls, get_test_name(property_id)):
        return reason
    transformers_test_name = TRANSFORMERS_TEST_NAMES.get(property_id)
    if transformers_test_name and hasattr(cls, transformers_test_name):
        return f"{transformers_test_name} is overridden"
    return ""


def _load_tokenizer(test: MixinBase, **args: Any) -> Any:
    tokenizers = test.get_tokenizers(**args)
    if len(tokenizers) != 1:
        raise TokconformError(
            f"get_tokenizers returned {len(tokenizers)} tokenizers instead of one. "
            "List their ids in from_pretrained_id, or write a subclass for each."
        )
    return tokenizers[0]


def _apply_call_hook(test: MixinBase, adapter: Adapter) -> Adapter:
    return adapter.declare_call(test.build_call) if is_overridden(type(test), "build_call") else adapter


def _reload_tokenizer(test: MixinBase, args: Mapping[str, Any]) -> Adapter:
    try:
        return _apply_call_hook(test, create_adapter(_load_tokenizer(test, **args)))
    except Exception as error:
        raise LoadError(f"get_tokenizer raised {describe_error(error)}") from error
