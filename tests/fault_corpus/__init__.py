"""The fault corpus: faulty tokenizers, and conforming tokenizers that guard against false positives."""

import importlib
import pkgutil

from tests.fault_corpus import conforming, faults
from tests.fault_corpus.registry import CONFORMING, FAULTS

__all__ = ["CONFORMING", "FAULTS"]

# Importing a module registers its builders.
for package in (conforming, faults):
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
