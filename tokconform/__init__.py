"""The conformance test framework for tokenizers.

pytest imports this package in every run, so every public name is imported lazily.
"""

lazy from tokconform.adapter_runtime.adapter import Adapter
lazy from tokconform.adapter_runtime.errors import LoadError, SuiteError, TokconformError, Unsupported
lazy from tokconform.adapter_runtime.findings import Finding
lazy from tokconform.adapter_runtime.inputs import AddedToken, Input
lazy from tokconform.api import check, diff, try_property
lazy from tokconform.generators.samples import Samples
lazy from tokconform.mixin import TokenizerTesterMixin
lazy from tokconform.properties import assume, register_property
lazy from tokconform.results import Report, Result
lazy from tokconform.source import load
lazy from tokconform.version import __version__ as __version__

__all__ = [
    "Adapter",
    "AddedToken",
    "Finding",
    "Input",
    "LoadError",
    "Report",
    "Result",
    "Samples",
    "SuiteError",
    "TokconformError",
    "TokenizerTesterMixin",
    "Unsupported",
    "assume",
    "check",
    "diff",
    "load",
    "register_property",
    "try_property",
]
