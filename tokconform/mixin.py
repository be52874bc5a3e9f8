"""A mixin that runs every check as a test method, under pytest or unittest."""

import unittest
from functools import partial
from typing import Any

from tokconform.properties.registry import LISTENERS, REGISTRATIONS
from tokconform.runner.plan import get_global_properties
from tokconform.testing.mixin_attributes import inherit_shadowed_hooks
from tokconform.testing.mixin_base import is_under_pytest
from tokconform.testing.mixin_tests import add_additional_id_tests, add_hook_tests, add_property_test, add_suite_tests
from tokconform.testing.mixin_transformers import TransformersMembers
from tokconform.testing.outcomes import fail_if_not_evaluated

__unittest = True  # hides this module's frames in unittest tracebacks


class TokenizerTesterMixin(TransformersMembers):
    """Add one test per property, and one per case in `suites`, to a test class.

    Set `tokenizer_class` and `from_pretrained_id`, or override `get_tokenizer`. `MixinBase` defines all the hooks.
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        inherit_shadowed_hooks(cls)
        cls._states = {}
        add_suite_tests(cls)
        add_hook_tests(cls)
        add_additional_id_tests(cls, [name for name in vars(TokenizerTesterMixin) if name.startswith("test_")])

    @classmethod
    def setUpClass(cls) -> None:
        getattr(super(), "setUpClass", _do_nothing)()

    @classmethod
    def tearDownClass(cls) -> None:
        for state in filter(None, cls._states.values()):
            state.session.close()
        cls._states.clear()
        getattr(super(), "tearDownClass", _do_nothing)()

    def setUp(self) -> None:
        getattr(super(), "setUp", _do_nothing)()

    def tearDown(self) -> None:
        getattr(super(), "tearDown", _do_nothing)()

    def run(self, result: Any = None) -> Any:
        if result is not None and not is_under_pytest(self):
            fail_if_not_evaluated(result)
        return super().run(result)  # type: ignore[misc]

    # pytest does not call unittest's setup and teardown methods on a plain class, so these delegate to them.

    @classmethod
    def setup_class(cls) -> None:
        if not issubclass(cls, unittest.TestCase):
            cls.setUpClass()

    @classmethod
    def teardown_class(cls) -> None:
        if not issubclass(cls, unittest.TestCase):
            cls.tearDownClass()

    def setup_method(self, _: object = None) -> None:
        if not isinstance(self, unittest.TestCase):
            self.setUp()

    def teardown_method(self, _: object = None) -> None:
        if not isinstance(self, unittest.TestCase):
            self.tearDown()


def _do_nothing() -> None:
    pass


def _add_property_tests() -> None:
    """Add a test for each registered property, and for each property that is registered later."""
    properties = list(get_global_properties().values())
    properties += [registration.property for registration in REGISTRATIONS.values()]
    for property in properties:
        add_property_test(TokenizerTesterMixin, property)
    LISTENERS.append(partial(add_property_test, TokenizerTesterMixin))


_add_property_tests()
