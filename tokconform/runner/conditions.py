"""Evaluate a case's `when`."""

from collections.abc import Mapping
from functools import cache

lazy from packaging.requirements import Requirement
lazy from packaging.utils import canonicalize_name

from tokconform.adapter_runtime.interpreter import get_installed_version, get_marker_variables
from tokconform.adapter_runtime.libraries.detection import LIBRARIES
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest


def is_condition_met(condition: str, tokenizer: TokenizerUnderTest | None = None) -> bool:
    """Evaluate `condition`. The versions that `tokenizer` reports take precedence over the installed ones."""
    requirement, name = _parse_condition(condition)
    if requirement.marker and not requirement.marker.evaluate(get_marker_variables()):
        return False
    versions = _canonicalize_names(tokenizer.adapter.versions) if tokenizer else {}
    if tokenizer and tokenizer.adapter.library and name in LIBRARIES - versions.keys():
        # With `-t`, a case for one release of transformers may run on a tokenizer of another library.
        return False
    version = versions.get(name) or get_installed_version(name)
    if version is None:
        return False
    return not requirement.specifier or requirement.specifier.contains(version, prereleases=True)


@cache
def _parse_condition(condition: str) -> tuple[Requirement, str]:
    requirement = Requirement(condition)
    return requirement, canonicalize_name(requirement.name)


def _canonicalize_names(versions: Mapping[str, str]) -> dict[str, str]:
    return {canonicalize_name(name): version for name, version in versions.items()}
