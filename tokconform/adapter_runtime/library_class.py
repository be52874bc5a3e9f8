"""Remove the user's code from a tokenizer, leaving the library's own class with the same state."""

from __future__ import annotations

import inspect
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.dispatch import run_in_owning_process
from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.introspection import get_attributes, get_class_members
from tokconform.adapter_runtime.large_models import copy_with_reduced_model, find_large_backend
from tokconform.adapter_runtime.libraries.detection import LIBRARIES, find_library_adapter
from tokconform.adapter_runtime.proxy import ProxyAdapter
from tokconform.adapter_runtime.wrapper.adapter import WrapperAdapter

_ENCODING_STAGES = ("normalizer", "pre_tokenizer", "model")
_STATE_METHODS = frozenset(("__init__", "__getstate__", "__setstate__", "__getattr__", "__dict__", "__weakref__"))
_MODEL_METHODS = frozenset(
    (
        *("_tokenize", "_convert_token_to_id", "_convert_id_to_token", "convert_tokens_to_string"),
        *("get_vocab", "vocab_size", "save_vocabulary"),
        *("build_inputs_with_special_tokens", "create_token_type_ids_from_sequences", "get_special_tokens_mask"),
    )
)
"""A subclass of transformers' Python backend defines its model in these methods instead of a tokenizer.json."""


@run_in_owning_process
def get_library_tokenizer(tokenizer: Adapter, keeps_model: bool) -> Adapter | None:
    """Return the library's tokenizer that underlies `tokenizer`, without the user's overrides.

    Return `tokenizer` itself if it runs none of the user's code, and None if it is not based on a library's tokenizer.
    `keeps_model` keeps the methods without which a tokenizer in pure Python has no vocabulary or special tokens.
    """
    if isinstance(tokenizer, ProxyAdapter):
        return tokenizer.get_library_tokenizer(keeps_model)
    if not type(tokenizer).__module__.startswith("tokconform.") or isinstance(tokenizer, WrapperAdapter):
        attributes = (*get_attributes(tokenizer.wrapped).values(), *vars(tokenizer).values())
        for candidate in (tokenizer.wrapped, *attributes):
            if not isinstance(candidate, Adapter) and (library_adapter := find_library_adapter(candidate)):
                return get_library_tokenizer(library_adapter, keeps_model)
        return None
    kept_names = _STATE_METHODS | _MODEL_METHODS if keeps_model and not tokenizer.compiled else _STATE_METHODS
    original = _remove_overrides(tokenizer.wrapped, kept_names, _find_library_class(type(tokenizer.wrapped)))
    return tokenizer if original is tokenizer.wrapped else tokenizer.around(original)


@run_in_owning_process
def list_base_class_tokenizers(tokenizer: Adapter) -> list[Adapter]:
    """Return `tokenizer` with the methods of each user-defined class between its own class and the library's."""
    instance, kept_names = tokenizer.wrapped, _STATE_METHODS | _MODEL_METHODS
    bases = [cls for cls in type(instance).__mro__[1:] if _find_library_class(cls) not in (None, cls)]
    copies = (_remove_overrides(instance, kept_names, base) for base in bases)
    return [tokenizer.around(copy) for copy in copies if copy is not instance]


def has_user_code(tokenizer: Adapter) -> bool:
    with ExceptionCapture():  # a class may forbid the subclass that removes its overrides
        return get_library_tokenizer(tokenizer, keeps_model=False) is not tokenizer
    return True


@run_in_owning_process
def reduce_vocabulary(tokenizer: Adapter) -> Adapter | None:
    """Return a copy with a small vocabulary, if `tokenizer` is a library's own and has a large one with no gap."""
    if find_large_backend(tokenizer.wrapped) and tokenizer.pipeline and not has_user_code(tokenizer):
        with ExceptionCapture():
            return tokenizer.around(copy_with_reduced_model(tokenizer.wrapped, tokenizer.pipeline))
    return None


@run_in_owning_process
def has_same_stages(tokenizer: Adapter, other: Adapter) -> bool:
    """Return whether both tokenizers have a pipeline, with equal data for the stages that determine a text's ids."""
    if not (tokenizer.pipeline and other.pipeline):
        return False
    stages, other_stages = (
        [[{**rule, "trim_offsets": None} for rule in pipeline.get_components(stage)] for stage in _ENCODING_STAGES]
        for pipeline in (tokenizer.pipeline, other.pipeline)
    )
    return stages == other_stages


def _find_library_class(subclass: type) -> type | None:
    return next((cls for cls in subclass.__mro__ if cls.__module__.partition(".")[0] in LIBRARIES), None)


def _remove_overrides(instance: Any, kept_names: frozenset[str], base: type | None) -> Any:
    """Return a shallow copy of `instance` with the methods of `base`, or `instance` if it overrides none."""
    if base is None or not hasattr(instance, "__dict__"):
        return instance
    members = get_class_members(base)
    methods = {name: value for name, value in members.items() if hasattr(value, "__get__") and name not in kept_names}
    patched_names = {
        name for name, value in vars(instance).items() if inspect.isroutine(methods.get(name)) and callable(value)
    }
    restored_methods = {}
    for cls in type(instance).__mro__:
        if cls not in base.__mro__:
            restored_methods.update({name: methods[name] for name in methods.keys() & vars(cls)})
    if not (patched_names or restored_methods):
        return instance
    subclass = type(base.__name__, (type(instance),), restored_methods)
    subclass.__qualname__ = f"{base.__name__}_{id(type(instance))}"
    globals()[subclass.__qualname__] = subclass  # pickle looks up a class by its qualified name
    copy: Any = object.__new__(subclass)
    vars(copy).update({name: value for name, value in vars(instance).items() if name not in patched_names})
    return copy
