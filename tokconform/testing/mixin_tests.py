"""Generate the test methods of a mixin class from properties, suites and hooks."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, wraps
from typing import Any

from tokconform.adapter_runtime.inputs import Input
from tokconform.properties import Property
from tokconform.properties.fingerprint import create_fingerprint_check
from tokconform.reports.text import sanitize_text
from tokconform.runner.plan import Check, get_check_name, is_suite_check, list_checks
from tokconform.runner.settings import Settings
from tokconform.source import Source
from tokconform.suite.model import Case, Expectation, Suite
from tokconform.testing.mixin_attributes import find_source, is_overridden, list_suite_paths, read_suites
from tokconform.testing.mixin_base import (
    MixinBase,
    get_default_pretrained_name,
    is_under_pytest,
    list_pretrained_names,
    unwrap_adapter,
)
from tokconform.testing.mixin_state import (
    TRANSFORMERS_TEST_NAMES,
    get_class_properties,
    get_class_state,
    get_test_name,
    list_defining_modules,
)
from tokconform.testing.outcomes import create_test_failure, run_check_as_test, skip_test
from tokconform.testing.updates import update_class_case

__unittest = True  # hides this module's frames in unittest tracebacks

_REMOVED_TEST = object()
"""Masks an inherited test whose suite or id a subclass does not list. Unlike None, it does not disable a check."""

_MISSING_STRING_MESSAGE = """\
integration_test_input_string is not set, and has no default. Add this line to the class, with the text of the \
expected values:
    integration_test_input_string = "..."
If they are for the default text of the transformers mixin, add this line instead, in the transformers repository:
    from tests.test_tokenization_common import input_string as integration_test_input_string"""


def add_property_test(cls: type[MixinBase], property: Property) -> None:
    def run_test(self: MixinBase) -> None:
        __tracebackhide__ = True
        state = get_class_state(self)
        if property.id not in state.properties:
            skip_test("another suite or test module registered this property", is_under_pytest(self))
        transformers_test_name = TRANSFORMERS_TEST_NAMES.get(property.id)
        if transformers_test_name and hasattr(self, transformers_test_name):
            skip_test(f"{transformers_test_name} is overridden", is_under_pytest(self))
        # A fingerprint requires the properties that were evaluated when it was recorded, of the first tokenizer.
        suites = [] if self._selected_name else self._suites
        recorded_suites = (
            suite for suite in suites if suite.fingerprint and property.id in suite.fingerprint.evaluated
        )
        suite = replace(
            next(recorded_suites, Suite()),
            known_failures=state.suite.known_failures,
            require=state.suite.require,
            other_tokenizers=[Source(name) for name in self._additional_names],  # so that no known failure is stale
        )
        _run_check(self, state.properties[property.id], suite)

    run_test.__name__ = get_test_name(property.id)
    run_test.__doc__ = property.promise
    setattr(cls, run_test.__name__, run_test)
    _add_id_tests(cls, run_test.__name__)


def add_additional_id_tests(cls: type[MixinBase], test_names: Sequence[str]) -> None:
    """Repeat each test in `test_names` for each element of `from_pretrained_id` after the first."""
    cls._additional_names = list_pretrained_names(cls)[1:]
    for test_name in test_names:
        _add_id_tests(cls, test_name)


def _add_id_tests(cls: type[MixinBase], test_name: str) -> None:
    """Add `test_name[ID]` for each additional id, to `cls` and its subclasses. pytest cannot parametrize a TestCase."""
    test = getattr(cls, test_name)
    for name in {name: None for base in cls.__mro__ for name in vars(base).get("_additional_names", ())}:
        id_test = _create_id_test(test, name) if callable(test) and name in cls._additional_names else _REMOVED_TEST
        setattr(cls, f"{test_name}[{sanitize_text(str(Source(name)))}]", id_test)
    for subclass in cls.__subclasses__():
        _add_id_tests(subclass, test_name)


def _create_id_test(test: Callable[..., None], name: str) -> Callable[..., None]:
    @wraps(test)  # copies its marks, and exposes its fixture parameters
    def run_test(self: MixinBase, **fixtures: Any) -> None:
        __tracebackhide__ = True
        _select_tokenizer(self, name)
        test(self, **fixtures)

    return run_test


def _select_tokenizer(test: MixinBase, name: str) -> None:
    """Make the checks and `get_tokenizer` load `name`, for the instance `test` only."""
    get_tokenizer = test.get_tokenizer
    test._selected_name = name
    vars(test)["get_tokenizer"] = lambda pretrained_name=None, **kwargs: get_tokenizer(
        pretrained_name=pretrained_name or name, **kwargs
    )


def _create_suite_test(name: str, check: Check) -> Callable[[MixinBase], None]:
    def run_test(self: MixinBase) -> None:
        __tracebackhide__ = True
        class_check, suite = self._suite_tests[name]
        if not isinstance(class_check, Case) and class_check.requirements.compares_fingerprint:
            # The fingerprint covers the files of this class's tokenizer.
            class_check = create_fingerprint_check(replace(suite, tokenizer=find_source(type(self))))
        _run_check(self, class_check, suite)

    run_test.__name__ = name
    run_test.__doc__ = sanitize_text(check.name if isinstance(check, Case) else check.promise)
    return run_test


def add_suite_tests(cls: type[MixinBase]) -> None:
    cls._suite_paths = list_suite_paths(cls)
    cls._suites = list(read_suites(cls._suite_paths))
    cls._suite_tests = {}
    settings = Settings(caller_modules=list_defining_modules(cls))
    get_class_properties(cls, settings, list_pretrained_names(cls))  # importing a property adds its test
    duplicate_counts: Counter[str] = Counter()
    for suite in cls._suites:
        for check in filter(is_suite_check, list_checks(suite, settings)):
            slug = re.sub(r"[^a-z0-9]+", "_", get_check_name(check).lower()).strip("_")
            name = stem = f"test_case_{slug}" if isinstance(check, Case) else f"test_{slug}"
            while name in cls._suite_tests:
                duplicate_counts[stem] += 1
                name = f"{stem}_{duplicate_counts[stem] + 1}"
            cls._suite_tests[name] = check, suite
    inherited_names = {name for base in cls.__bases__ for name in getattr(base, "_suite_tests", ())}
    for name in inherited_names - cls._suite_tests.keys():  # tests of the suites that this class replaces
        if getattr(getattr(cls, name), "__module__", None) == __name__:
            setattr(cls, name, _REMOVED_TEST)
    for name, (check, _) in cls._suite_tests.items():
        if getattr(cls, name, _REMOVED_TEST) is _REMOVED_TEST:
            setattr(cls, name, _create_suite_test(name, check))


def add_hook_tests(cls: type[MixinBase]) -> None:
    """Add `test_integration` and `test_internal_consistency` to `cls` if it overrides the hooks that they use."""
    has_integration = _get_integration_expectations(cls) or cls.integration_test_input_string is not None
    if has_integration and not hasattr(cls, "test_integration"):
        cls.test_integration = _test_integration  # type: ignore[attr-defined]
    if is_overridden(cls, "get_input_output_texts") and not hasattr(cls, "test_internal_consistency"):
        cls.test_internal_consistency = _test_internal_consistency  # type: ignore[attr-defined]


def _get_integration_expectations(cls: type[MixinBase]) -> list[Expectation]:
    values = {
        "tokens": cls.integration_expected_tokens,
        "ids": cls.integration_expected_token_ids,
        "decoded": cls.integration_expected_decoded_text,
    }
    return [Expectation(key, value) for key, value in values.items() if value is not None]


def _run_text_case(test: MixinBase, name: str, text: str, expectations: Sequence[Expectation]) -> None:
    __tracebackhide__ = True
    adapter = get_class_state(test).tokenizer.adapter
    options = dict(adapter.plain_options)
    if "add_special_tokens" in adapter.options:
        options["add_special_tokens"] = False
    decode_options = adapter.plain_decode_options if name == "integration" else {}
    _run_check(test, Case(name, Input(text, options=options, decode_options=decode_options), expectations))


def _test_integration(self: MixinBase) -> None:
    """`integration_test_input_string` produces the expected tokens, ids and decoded text."""
    __tracebackhide__ = True
    cls = type(self)
    names = list_pretrained_names(cls)
    if names and not is_overridden(cls, "get_tokenizer") and get_default_pretrained_name(cls) != names[0]:
        _select_tokenizer(self, names[0])  # the values are for the first id, even if `tmpdirname` has other files
    if run_own_checks := getattr(self, "_run_integration_checks", None):  # a hook of the transformers mixin
        run_own_checks(self.get_tokenizer(), "original")
    elif self.integration_test_input_string is None:
        raise create_test_failure(_MISSING_STRING_MESSAGE, is_under_pytest(self))
    else:
        _run_text_case(self, "integration", self.integration_test_input_string, _get_integration_expectations(cls))


def _test_internal_consistency(self: MixinBase) -> None:
    """The first text of get_input_output_texts decodes to the second."""
    __tracebackhide__ = True
    adapter = get_class_state(self).tokenizer.adapter
    text, decoded = self.get_input_output_texts(unwrap_adapter(adapter))
    _run_text_case(self, "internal-consistency", text, [Expectation("decoded", decoded)])


def _run_check(test: MixinBase, check: Check, suite: Suite | None = None) -> None:
    """Run `check` as the body of `test`. `suite` is the suite that defines `check`, if any."""
    __tracebackhide__ = True
    state = get_class_state(test)
    test_name, record = getattr(test, "_testMethodName", ""), test._tokconform_record
    revise_result = partial(update_class_case, record, state, suite, check) if record and suite else None
    run_check_as_test(state.session, check, suite or state.suite, record, state.tokenizer, test_name, revise_result)
