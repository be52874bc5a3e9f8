"""Fixtures that register a property, and load a Hypothesis profile, for one test."""

import pytest
from hypothesis import settings

from tokconform.properties import registry


@pytest.fixture
def register_temporary_property(monkeypatch):
    monkeypatch.setattr(registry, "LISTENERS", [])
    yield lambda function, **options: registry.register_property("temporary", **options)(function)
    registry.PROPERTIES.pop("temporary", None)
    for key in [key for key in registry.REGISTRATIONS if key[0] == "temporary"]:
        del registry.REGISTRATIONS[key]


@pytest.fixture
def load_profile():
    def load_settings(**values):
        settings.register_profile("temporary", settings.get_profile(original_name), **values)
        settings.load_profile("temporary")

    original_name = settings.get_current_profile_name()
    yield load_settings
    settings.load_profile(original_name)
