"""Create copies and variants of an instance, and check them against their source."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.interface.vocabulary import SPECIAL_TOKEN_ROLES
from tokconform.adapter_runtime.probes import call_if_supported, try_call_on_text
from tokconform.adapter_runtime.step_types import CopyKind
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.call_results import cache_by_owner
from tokconform.properties.state_machine.effects import check_argument, list_broken_invariants
from tokconform.properties.state_machine.instances import Instance, Record
lazy from tokconform.adapter_runtime.library_class import reduce_vocabulary

_ROLE_SETTINGS = frozenset(f"{role}_token" for role in SPECIAL_TOKEN_ROLES)
"""These are compared as special tokens."""
_FORMER_CAUSE_GLOBS = ("*:*added-tokens*", "*:*loader-arguments*")
"""Stored known failures name an output of a modified tokenizer's copy together with its trigger."""


def create_copy(source: Adapter, kind: CopyKind, create_directory: Callable[[], str], earlier: Adapter) -> Adapter:
    """Return a copy of `source`. For the kind `overwritten`, `earlier` is saved to the same directory first."""
    if kind in ("shallow", "deep"):
        copy = source.copy_with_module(is_deep=kind == "deep")
    elif kind == "pickled":
        copy = source.pickled()
    else:
        directory = create_directory()
        if kind == "overwritten":
            copy_for_saving(earlier).save(directory)
        _save_after_plain_call(source, directory)
        copy = source.restore(directory)
        settings, copy_settings, saved_names = source.get_settings(), copy.get_settings(), source.saved_settings()
        for name in source.get_alternative_settings():
            if name not in saved_names and settings.get(name) != copy_settings.get(name):
                copy.set_settings({name: settings.get(name)})
    copy.original = source.original
    return copy


def get_reduced_copy(tokenizer: TokenizerUnderTest) -> TokenizerUnderTest | None:
    """Return a copy of a library's large tokenizer that has a small vocabulary, and so is fast to save and load."""
    return _create_reduced_copy(tokenizer, repr(tokenizer.adapter.get_settings()))


@cache_by_owner
def _create_reduced_copy(tokenizer: TokenizerUnderTest, settings_key: str) -> TokenizerUnderTest | None:
    adapter = reduce_vocabulary(tokenizer.adapter)
    return TokenizerUnderTest(adapter) if adapter else None


def copy_for_saving(adapter: Adapter) -> Adapter:
    """Return a copy of `adapter` if possible, so that a save method that corrupts it does not affect other checks.

    A tokenizer with a pipeline is saved by its library, and is slow to copy.
    """
    if adapter.pipeline is None:
        with ExceptionCapture():  # `pickle` reports an exception
            copy = adapter.copy()
            copy.original = adapter.original
            return copy
    return adapter


def _save_after_plain_call(adapter: Adapter, directory: str) -> None:
    """transformers saves the options of the last call, which `stateless` reports."""
    try_call_on_text(adapter.ids_of, "a")
    adapter.save(directory)


def load_variant(adapter: Adapter, args: Options, create_directory: Callable[[], str]) -> Adapter:
    """Return a new instance that is loaded with `args`."""
    if adapter.restores_with_args:
        directory = create_directory()
        _save_after_plain_call(copy_for_saving(adapter), directory)
        return adapter.restore(directory, **args)
    if adapter.reload is None:
        raise Unsupported("the tokenizer cannot be loaded again with other arguments")
    return adapter.reload(args)


def read_declarations(adapter: Adapter, source: Adapter, kind: CopyKind) -> Record:
    """Return what a copy of `kind` must preserve besides its outputs. `adapter` is `source` or that copy."""
    settings = adapter.get_settings()
    names = source.saved_settings() if kind in ("saved", "overwritten") else source.get_settings()
    return {
        "special tokens": adapter.special_ids,
        "added tokens": adapter.added_tokens,
        "settings": {name: settings.get(name) for name in names if name not in _ROLE_SETTINGS},
    }


def compare_copy(source: Instance, copy: Instance, kind: CopyKind) -> list[Finding]:
    """Take the first record of `copy`. Return each declaration that differs from `source`, or else the first output."""
    copy.update_record()
    message = f"the {kind} copy is not the same as its source"
    expected, actual = (
        {
            "tokens": call_if_supported(lambda: adapter.vocabulary) or {},  # noqa: B023
            **read_declarations(adapter, source.adapter, kind),
        }
        for adapter in (source.adapter, copy.adapter)
    )
    findings = [
        finding for name in expected for finding in source.compare_records({name: expected[name]}, actual, message)
    ]
    if len(findings) > 1:  # a lost token or setting also changes the ids of the roles
        findings = [finding for finding in findings if finding.cause != "special-tokens"]
    outputs: Record = {key: values for key, values in source.record.items() if key != "settings"}
    if not (output_findings := source.compare_records(outputs, copy.record, message)):
        return findings
    if not findings and _loses_split_special_tokens(source.adapter, copy.adapter):
        finding = output_findings[0]
        findings = [replace(finding, cause="loses-split_special_tokens", former_causes=(finding.cause,))]
    return [replace(finding, former_cause_globs=_FORMER_CAUSE_GLOBS) for finding in findings or output_findings]


def _loses_split_special_tokens(source: Adapter, copy: Adapter) -> bool:
    """Return whether `copy` matches a special token that `source` splits because of its setting."""
    if not source.get_settings().get("split_special_tokens"):
        return False
    text = " ".join(source.special_tokens.values())
    source_ids, copy_ids = (set(try_call_on_text(adapter.ids_of, text) or ()) for adapter in (source, copy))
    return not (copy_ids - source_ids).isdisjoint(source.special_ids.values())


def check_variant(original: Adapter, variant: Adapter, args: Options, word: str) -> Iterator[Finding]:
    """Check that `variant` obeys `args`, and keeps the basic invariants that `original` has."""
    for name, value in args.items():
        for finding in check_argument(original, variant, name, value, word):
            message = f"{name}={value!r} was passed to the loader, but {finding.message}"
            yield replace(finding, message=message, cause="side-ignored" if "_side" in name else f"ignores-{name}")
            break
    text = f"{word} {word.upper()}, {word}"
    broken = list_broken_invariants(variant, text)
    if broken and len({str(try_call_on_text(variant.ids_of, text * 20)) for _ in range(2)}) == 1:
        already_broken = list_broken_invariants(original, text)
        for cause, description in broken.items():
            if cause not in already_broken:
                yield Finding(Input(), f"after loading with {dict(args)}, {description}: {text!r}", cause=cause)
